//! One row for each document, and for each name whose document was deleted.

use std::collections::HashMap;
use std::sync::LazyLock;

use bytes::Bytes;

use super::checked::CheckedTable;
use super::checked::ColumnType::{Blob, Integer, Text};
use super::{editors, log, record};
use crate::common::clock;
use crate::common::name::MAX_NAME_BYTES;
use crate::store::error::{StoreError, damaged, unless_damaged};
use crate::store::sql::{Param, Sql, params};
use crate::store::values::{Existence, ListQuery, Listed, Revision, StoredDocument};

pub static DOCUMENTS: CheckedTable = CheckedTable::new(
    "documents",
    &["name"],
    &[
        ("name", Text),
        ("updated_at", Integer),
        ("deleted", Integer),
        ("log_length", Integer),
        ("retired_clients", Blob),
        ("schema", Text),
        ("title", Text),
    ],
);

#[derive(Default)]
pub struct DocumentRow {
    pub updated_at: i64,
    pub deleted: bool,
    /// How many updates its rows in `log` hold.
    pub log_length: i64,
    pub retired: Vec<u8>,
    pub schema: Option<String>,
    pub title: Option<String>,
}

impl DocumentRow {
    /// A log without its document's row counts as damage.
    pub fn read(db: &dyn Sql, doc: &str) -> Result<Option<Self>, StoreError> {
        match DOCUMENTS.one::<(String, _, _, _, _, _, _)>(db, &["name"], params![doc])? {
            Some((_, updated_at, deleted, log_length, retired, schema, title)) => {
                Ok(Some(Self { updated_at, deleted, log_length, retired, schema, title }))
            }
            None if log::has_rows(db, doc)? => Err(damaged("a document's row is missing")),
            None => Ok(None),
        }
    }

    /// None if it is missing or damaged.
    pub fn intact(db: &dyn Sql, doc: &str) -> Result<Option<Self>, StoreError> {
        Ok(unless_damaged(Self::read(db, doc))?.flatten())
    }

    pub fn write(&self, db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
        let Self { updated_at, deleted, log_length, retired, schema, title } = self;
        DOCUMENTS.put(db, params![doc, updated_at, deleted, log_length, retired, schema, title])
    }

    pub fn existence(&self) -> Existence {
        if self.deleted { Existence::Deleted } else { Existence::Present }
    }
}

pub fn document(db: &dyn Sql, doc: &str) -> Result<StoredDocument, StoreError> {
    let Some(row) = DocumentRow::read(db, doc)? else { return Ok(StoredDocument::default()) };
    let mut updates = Vec::new();
    log::read(db, doc, Some(row.log_length), &mut updates)?;
    Ok(StoredDocument {
        existence: row.existence(),
        updates,
        schema: row.schema,
        title: row.title,
        retired: row.retired,
    })
}

/// None unless the document is there, and its row is intact.
pub fn revision(db: &dyn Sql, doc: &str) -> Result<Option<Revision>, StoreError> {
    let Some(row) = DocumentRow::intact(db, doc)?.filter(|row| !row.deleted) else { return Ok(None) };
    let select = "SELECT filed.first_row, filed.bytes + recent.bytes, recent.updates, recent.latest FROM
        (SELECT coalesce(min(id), 0) AS first_row, coalesce(sum(length(records)), 0) AS bytes
            FROM log WHERE doc = ?1) AS filed,
        (SELECT count(*) AS updates, coalesce(max(at), 0) AS latest, coalesce(sum(length(record)), 0) AS bytes
            FROM journal WHERE doc = ?1) AS recent";
    let totals = unless_damaged(db.one::<(i64, i64, i64, i64)>(select, params![doc]))?.flatten();
    Ok(totals.map(|(first_row, log_bytes, recent, latest)| Revision {
        updated_at: row.updated_at.max(latest),
        update_count: row.log_length + recent,
        log_bytes,
        first_row,
        schema: row.schema,
    }))
}

pub fn existence(db: &dyn Sql, doc: &str) -> Result<Existence, StoreError> {
    let row = unless_damaged(DocumentRow::read(db, doc))?;
    Ok(row.map_or(Existence::Present, |row| row.map_or(Existence::Missing, |row| row.existence())))
}

pub fn list(db: &dyn Sql, query: &ListQuery) -> Result<Vec<Listed>, StoreError> {
    let ListQuery { prefix, after, changed_since, include_deleted, limit } = query;
    let wanted = "AND name >= ?1 AND name != ?2 AND name < ?3 AND deleted <= ?6
            AND (updated_at >= ?4 OR name IN (SELECT doc FROM journal WHERE at >= ?4)) ORDER BY name LIMIT ?5";
    // This sorts after every name with the prefix, since it is longer than a name may be.
    let end = prefix.clone() + &char::MAX.to_string().repeat(MAX_NAME_BYTES / char::MAX.len_utf8() + 1);
    let first = prefix.max(after);
    let recent = db.all("SELECT doc, max(at) FROM journal GROUP BY doc", params![])?;
    let (recent, mut listed) = (HashMap::<String, i64>::from_iter(recent), Vec::new());
    DOCUMENTS.each(db, &[], wanted, params![first, after, end, changed_since, limit, include_deleted], |row| {
        let (name, title): (Option<String>, _) = (row.unverified("name"), row.unverified("title"));
        match (row.decode::<(String, i64, bool)>(), name) {
            (Ok((name, at, deleted)), _) => {
                listed.push(Listed {
                    updated_at: recent.get(&name).map_or(at, |edited| at.max(*edited)),
                    name,
                    title,
                    deleted,
                    updated_by: None,
                });
            }
            (Err(_), Some(name)) => listed.push(Listed {
                name,
                title: None,
                updated_at: clock::now_millis(),
                deleted: false,
                updated_by: None,
            }),
            (Err(_), None) => {}
        }
        Ok(())
    })?;
    if let Some((first, last)) = listed.first().zip(listed.last()) {
        let mut editors = editors::last_editors(db, &first.name, &last.name)?;
        listed.iter_mut().for_each(|listed| listed.updated_by = editors.remove(&listed.name));
    }
    Ok(listed)
}

/// As much of the log's start as can be trusted, and the schema if that can be.
pub fn intact_start(db: &dyn Sql, doc: &str) -> Result<(Vec<Bytes>, Option<String>), StoreError> {
    let (row, mut updates) = (DocumentRow::intact(db, doc)?, Vec::new());
    unless_damaged(log::read(db, doc, row.as_ref().map(|row| row.log_length), &mut updates))?;
    Ok((updates, row.and_then(|row| row.schema)))
}

/// Keeps other nodes from changing the document's versions until the transaction ends.
pub fn lock(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    db.all::<i64>("SELECT 1 FROM documents WHERE name = ?1 /* locked */", params![doc]).map(drop)
}

/// Gives the name a fresh row, as a document or as what is left of a deleted one.
pub fn reset(db: &dyn Sql, doc: &str, deleted: bool, retired: &[u8], now: i64) -> Result<(), StoreError> {
    DocumentRow { updated_at: now, deleted, retired: retired.to_vec(), ..DocumentRow::default() }.write(db, doc)
}

pub fn set_schema(db: &dyn Sql, doc: &str, schema: &str) -> Result<(), StoreError> {
    DOCUMENTS.update(db, &["name"], "", params![doc], &[("schema", Param::Text(Some(schema)))])
}

pub fn set_title(db: &dyn Sql, doc: &str, title: Option<&str>, now: i64) -> Result<(), StoreError> {
    let changes = [("title", Param::Text(title)), ("updated_at", Param::Integer(Some(now)))];
    DOCUMENTS.update(db, &["name"], "", params![doc], &changes)
}

/// A damaged row is written afresh, without its schema and title.
pub fn replace_log(db: &dyn Sql, doc: &str, updates: &[Bytes], now: i64) -> Result<(), StoreError> {
    let row = DocumentRow::intact(db, doc)?.unwrap_or_else(|| DocumentRow { updated_at: now, ..Default::default() });
    let recent: Option<Option<i64>> = db.one("SELECT max(at) FROM journal WHERE doc = ?1", params![doc])?;
    log::erase(db, doc)?;
    log::LOG.insert(db, params![doc, 0_i64, record::write_all(updates)])?;
    DocumentRow { updated_at: recent.flatten().unwrap_or(0).max(row.updated_at), log_length: updates.len() as _, ..row }
        .write(db, doc)
}

/// Adds `count` updates to the log, as one row.
pub fn extend_log(db: &dyn Sql, doc: &str, records: &[u8], count: i64, updated_at: i64) -> Result<(), StoreError> {
    log::add_row(db, doc, records)?;
    static COUNT: LazyLock<String> = LazyLock::new(|| {
        // The title may have changed while these updates were in the journal.
        let latest = "CASE WHEN updated_at > ?2 THEN updated_at ELSE ?2 END";
        let changes = DOCUMENTS.set_integers(&[("updated_at", latest), ("log_length", "log_length + ?3")]);
        format!("UPDATE documents SET {changes} WHERE name = ?1")
    });
    db.execute(&COUNT, params![doc, updated_at, count])
}
