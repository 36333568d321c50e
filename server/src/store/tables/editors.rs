//! Who has edited each document: between its versions, and last of all. Deleting counts as editing.

use std::collections::{BTreeMap, HashSet};

use super::checked::CheckedTable;
use super::checked::ColumnType::Text;
use super::log::JOURNAL;
use crate::common::User;
use crate::store::error::StoreError;
use crate::store::sql::{Param, Sql, params};

/// A row for each user's first edit after a version. `at` is a time, written so that it sorts among the versions' ids.
pub static EDITORS: CheckedTable = CheckedTable::new(
    "editors",
    &["doc", "at", "user_id"],
    &[("doc", Text), ("at", Text), ("user_id", Text), ("name", Text)],
);

/// Each document's last editor, unless `journal` names a later one. An erased user is the empty text in both.
pub static LAST_EDITORS: CheckedTable =
    CheckedTable::new("last_editors", &["doc"], &[("doc", Text), ("user_id", Text)]);

/// For each version, those who edited after the one before it and up to it, in the order in which they began. The
/// versions must be neighbours, newest first.
pub fn of_versions(db: &dyn Sql, doc: &str, versions: &[&str]) -> Result<Vec<Vec<String>>, StoreError> {
    let Some((newest, oldest)) = versions.first().zip(versions.last()) else { return Ok(Vec::new()) };
    let between = "AND at <= ?2 AND at > (SELECT coalesce(max(id), '') FROM versions WHERE doc = ?1 AND id < ?3)
        ORDER BY at, user_id";
    let (mut users, mut seen) = (vec![Vec::new(); versions.len()], HashSet::new());
    for (_, at, user) in
        EDITORS.intact::<(String, String, String)>(db, &["doc"], between, params![doc, newest, oldest])?
    {
        let place = versions.partition_point(|version| **version >= *at).saturating_sub(1);
        if seen.insert((place, user.clone())) {
            users[place].push(user);
        }
    }
    Ok(users)
}

/// The latest name of each of the document's editors whose token gave one.
pub fn names(db: &dyn Sql, doc: &str) -> Result<BTreeMap<String, String>, StoreError> {
    let named = "AND name IS NOT NULL ORDER BY at";
    let rows = EDITORS.intact::<(String, String, _, _)>(db, &["doc"], named, params![doc])?;
    Ok(rows.into_iter().map(|(_, _, user, name)| (user, name)).collect())
}

/// The last editor of each document from `first` to `last`.
pub fn last_editors(db: &dyn Sql, first: &str, last: &str) -> Result<BTreeMap<String, String>, StoreError> {
    let mut editors =
        BTreeMap::from_iter(LAST_EDITORS.intact(db, &[], "AND doc BETWEEN ?1 AND ?2", params![first, last])?);
    editors.extend(in_journal(db, first, last)?);
    editors.retain(|_, user: &mut String| !user.is_empty());
    Ok(editors)
}

/// Keeps the last editor that the journal names, before the document's rows there are erased.
pub fn keep_last(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    in_journal(db, doc, doc)?.pop().map_or(Ok(()), |(_, user)| set_last(db, doc, &user))
}

fn in_journal(db: &dyn Sql, first: &str, last: &str) -> Result<Vec<(String, String)>, StoreError> {
    let latest =
        "AND id IN (SELECT max(id) FROM journal WHERE user_id IS NOT NULL AND doc BETWEEN ?1 AND ?2 GROUP BY doc)";
    let rows = JOURNAL.intact::<(_, i64, Vec<u8>, _)>(db, &[], latest, params![first, last])?;
    Ok(rows.into_iter().map(|(doc, _, _, user)| (doc, user)).collect())
}

pub fn set_last(db: &dyn Sql, doc: &str, user: &str) -> Result<(), StoreError> {
    LAST_EDITORS.put(db, params![doc, user])
}

pub fn add(db: &dyn Sql, doc: &str, at: &str, user: &User) -> Result<(), StoreError> {
    EDITORS.put(db, params![doc, at, *user.id, user.name.as_deref()])
}

/// Leaves one row for each user between the versions on either side of `at`, once those that lay there are gone.
pub fn merge_around(db: &dyn Sql, doc: &str, at: &str) -> Result<(), StoreError> {
    // Every version's id sorts before "z". A row with a name is preferred.
    let delete = "DELETE FROM editors WHERE doc = ?1 AND (at, user_id) IN (SELECT at, user_id FROM (
            SELECT at, user_id, row_number() OVER (PARTITION BY user_id ORDER BY name IS NULL, at DESC) AS place
            FROM editors WHERE doc = ?1
                AND at > (SELECT coalesce(max(id), '') FROM versions WHERE doc = ?1 AND id < ?2)
                AND at <= (SELECT coalesce(min(id), 'z') FROM versions WHERE doc = ?1 AND id > ?2)
        ) AS repeated WHERE place > 1)";
    db.execute(delete, params![doc, at])
}

pub fn erase_user(db: &dyn Sql, user: &str) -> Result<(), StoreError> {
    db.execute("DELETE FROM editors WHERE user_id = ?1", params![user])?;
    db.execute("DELETE FROM last_editors WHERE user_id = ?1", params![user])?;
    // An earlier editor must not take their place.
    let rows: Vec<i64> = db.all("SELECT id FROM journal WHERE user_id = ?1", params![user])?;
    rows.iter().try_for_each(|id| {
        let Some(row) = JOURNAL.rows(db, &[], "AND id = ?1", params![id])?.pop() else { return Ok(()) };
        let checksum = row.checksum_with(&[("user_id", Param::Text(Some("")))]);
        db.execute("UPDATE journal SET user_id = '', checksum = ?2 WHERE id = ?1", params![id, checksum])
    })
}

pub fn erase_document(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    EDITORS.erase_document(db, doc)?;
    LAST_EDITORS.erase_document(db, doc)
}
