//! A document's updates: its rows in `log`, then those in `journal`.
//!
//! Each row of `log` says how many updates come before it, and the document's row says how many there are in all. So a
//! row that is lost or out of place is noticed.

use bytes::Bytes;

use super::checked::CheckedTable;
use super::checked::ColumnType::{Integer, Records, Text};
use super::record;
use crate::store::error::{StoreError, damaged};
use crate::store::sql::{Sql, params};

pub static LOG: CheckedTable =
    CheckedTable::new("log", &["id"], &[("doc", Text), ("position", Integer), ("records", Records)]).numbered_by("id");

/// `user_id` is the update's last editor, unless that is the same as before.
pub static JOURNAL: CheckedTable =
    CheckedTable::new("journal", &["id"], &[("doc", Text), ("at", Integer), ("record", Records), ("user_id", Text)])
        .numbered_by("id");

/// Adds the document's log to `updates`. `filed` is how many of them `log` should hold, if that is known. After an
/// error, `updates` has the intact start of the log.
pub fn read(db: &dyn Sql, doc: &str, filed: Option<i64>, updates: &mut Vec<Bytes>) -> Result<(), StoreError> {
    let lost = || damaged("updates are missing from the log");
    LOG.each(db, &["doc"], "ORDER BY id", params![doc], |row| {
        let (_, position, records): (String, i64, Bytes) = row.decode()?;
        if position == updates.len() as i64 { record::read_all(records, updates) } else { Err(lost()) }
    })?;
    if filed.is_some_and(|filed| filed != updates.len() as i64) {
        return Err(lost());
    }
    JOURNAL.each(db, &["doc"], "ORDER BY id", params![doc], |row| {
        row.decode().and_then(|(_, _, record): (String, i64, Bytes)| record::read_all(record, updates))
    })
}

pub fn has_rows(db: &dyn Sql, doc: &str) -> Result<bool, StoreError> {
    Ok(db.one::<i64>("SELECT 1 FROM log WHERE doc = ?1 LIMIT 1", params![doc])?.is_some())
}

/// Adds a row after the updates that the document's row counts. The caller then counts the new ones there.
pub fn add_row(db: &dyn Sql, doc: &str, records: &[u8]) -> Result<(), StoreError> {
    // With `INSERT … SELECT`, SQLite would keep a copy of each page that the statement changes.
    let insert = "INSERT INTO log (doc, position, records, checksum)
        VALUES (?1, coalesce((SELECT log_length FROM documents WHERE name = ?1), 0),
            ?2, ?3 + coalesce((SELECT log_length FROM documents WHERE name = ?1), 0))";
    db.execute(insert, params![doc, records, LOG.checksum(params![doc, 0_i64, records])])
}

pub fn erase(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    LOG.erase_document(db, doc)?;
    JOURNAL.erase_document(db, doc)
}
