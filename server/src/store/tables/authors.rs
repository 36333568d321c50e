//! The entries of each document's [`Authorship`].

use yrs::{ClientID, ID};

use super::checked::CheckedTable;
use super::checked::ColumnType::{Integer, Text};
use crate::store::authorship::{Author, AuthoredItems, Authorship};
use crate::store::error::StoreError;
use crate::store::sql::{Param, Sql, ToParam, params};

pub static AUTHORS: CheckedTable = CheckedTable::new(
    "authors",
    &["doc", "client", "clock"],
    &[
        ("doc", Text),
        ("client", Integer),
        ("clock", Integer),
        ("user_id", Text),
        ("agent", Text),
        ("model", Text),
        ("accepted_by", Text),
    ],
)
.counted();

type AuthorRow = (String, u64, u32, Option<String>, Option<String>, Option<String>, Option<String>);

/// Fails if a row is damaged or lost, since its items would go to another author.
pub fn authorship(db: &dyn Sql, doc: &str) -> Result<Authorship, StoreError> {
    let rows = AUTHORS.all(db, &["doc"], "", params![doc])?;
    AUTHORS.require_count(db, Some(doc), || Ok(Some(rows.len() as i64)))?;
    Ok(decode(rows))
}

/// Adds no row if the client's items have this author already, as they do when it returns to a document.
pub fn deliver(db: &dyn Sql, doc: &str, first: ID, author: &Author) -> Result<(), StoreError> {
    let insert = "INSERT INTO authors (doc, client, clock, user_id, agent, model, accepted_by, checksum)
        SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8 WHERE NOT EXISTS (SELECT 1 FROM authors
            WHERE doc = ?1 AND client = ?2
                AND clock = (SELECT max(clock) FROM authors WHERE doc = ?1 AND client = ?2 AND clock <= ?3)
                AND user_id = ?4 AND agent IS NOT DISTINCT FROM ?5 AND model IS NOT DISTINCT FROM ?6
                AND accepted_by IS NOT DISTINCT FROM ?7)
        ON CONFLICT (doc, client, clock)
            DO UPDATE SET user_id = ?4, agent = ?5, model = ?6, accepted_by = ?7, checksum = ?8";
    let row = encode(doc, first, author);
    db.execute(insert, &[&row[..], &[Param::Integer(Some(AUTHORS.checksum(&row)))]].concat())
}

/// Damaged rows are passed over, so that they cannot keep the document's log from being compacted.
pub fn rewrite(db: &dyn Sql, doc: &str, change: &dyn Fn(&mut Authorship)) -> Result<(), StoreError> {
    let before = intact(db, doc)?;
    let mut after = before.clone();
    change(&mut after);
    for id in before.0.keys().filter(|id| !after.0.contains_key(id)) {
        let delete = "DELETE FROM authors WHERE doc = ?1 AND client = ?2 AND clock = ?3";
        db.execute(delete, params![doc, id.client.get(), id.clock])?;
    }
    let mut changed = after.0.iter().filter(|(id, author)| before.0.get(id) != Some(author));
    changed.try_for_each(|(id, author)| AUTHORS.put(db, &encode(doc, *id, author)))
}

/// Gives items the authors that were read from the same document.
pub fn assign(db: &dyn Sql, doc: &str, items: &[AuthoredItems]) -> Result<(), StoreError> {
    rewrite(db, doc, &|authorship| {
        let mut items = items.to_vec();
        authorship.remove_erased(items.iter_mut().map(|(.., author)| author));
        authorship.assign_all(items);
    })
}

/// Gives a document the entries that were read from another, whose items it has.
pub fn inherit(db: &dyn Sql, doc: &str, original: &str, entries: &[(ID, Author)]) -> Result<(), StoreError> {
    let mut entries = entries.to_vec();
    intact(db, original)?.remove_erased(entries.iter_mut().map(|(_, author)| author));
    AUTHORS.erase_document(db, doc)?;
    entries.iter().try_for_each(|(id, author)| AUTHORS.insert(db, &encode(doc, *id, author)))
}

/// Removes the user's name from their text. The record still says which of it an AI wrote.
pub fn erase_user(db: &dyn Sql, user: &str) -> Result<(), StoreError> {
    let erase = |column| AUTHORS.update(db, &[column], "", params![user], &[(column, Param::Text(None))]);
    erase("user_id").and_then(|()| erase("accepted_by"))
}

/// Passes over damaged rows.
pub fn intact(db: &dyn Sql, doc: &str) -> Result<Authorship, StoreError> {
    AUTHORS.intact(db, &["doc"], "", params![doc]).map(decode)
}

fn encode<'a>(doc: &'a str, first: ID, author: &'a Author) -> [Param<'a>; 7] {
    let [user, agent, model, accepted_by] =
        [&author.user, &author.agent, &author.model, &author.accepted_by].map(|name| Param::Text(name.as_deref()));
    let [client, clock] = [first.client.get() as i64, first.clock.into()].map(|number| Param::Integer(Some(number)));
    [doc.to_param(), client, clock, user, agent, model, accepted_by]
}

fn decode(rows: Vec<AuthorRow>) -> Authorship {
    let entry = |(_, client, clock, user, agent, model, accepted_by): AuthorRow| {
        let [user, agent, model, accepted_by] = [user, agent, model, accepted_by].map(|name| name.map(Into::into));
        (ID::new(ClientID::new(client), clock), Author { user, agent, model, accepted_by })
    };
    Authorship(rows.into_iter().map(entry).collect())
}
