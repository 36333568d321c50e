//! Documents and their update logs.
//!
//! New updates go to `journal`, which has no index: a commit then writes a page or two however many documents it
//! touches. Now and then the journal is filed into `log`, with one row for each document.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension, params};

use super::execute;
use crate::store::{Existence, ListQuery, Listed, StoreError, StoredDocument, record};

/// Every load reads through the journal, so it stays short.
const JOURNAL_ROWS: i64 = 8192;
const JOURNAL_BYTES: i64 = 1 << 20;

/// An upper bound on what the journal holds.
#[derive(Clone, Copy, Default)]
pub struct Journal {
    rows: i64,
    bytes: i64,
}

impl Journal {
    pub fn measure(db: &Connection) -> rusqlite::Result<Self> {
        db.query_row("SELECT count(*), coalesce(sum(length(record)), 0) FROM journal", [], |row| {
            Ok(Self { rows: row.get(0)?, bytes: row.get(1)? })
        })
    }

    pub fn append(&mut self, db: &Connection, doc: &str, update: &[u8], now: i64) -> rusqlite::Result<()> {
        if update.len() as i64 >= JOURNAL_BYTES {
            // It would be filed at once, and so written twice.
            self.file(db)?;
            return file(db, doc, &record::write(update), now);
        }
        self.rows += 1;
        self.bytes += update.len() as i64;
        execute(db, "INSERT INTO journal (doc, at, record) VALUES (?, ?, ?)", params![doc, now, record::write(update)])
    }

    pub fn file_if_full(&mut self, db: &Connection) -> rusqlite::Result<()> {
        if self.rows < JOURNAL_ROWS && self.bytes < JOURNAL_BYTES { Ok(()) } else { self.file(db) }
    }

    fn file(&mut self, db: &Connection) -> rusqlite::Result<()> {
        let mut documents = BTreeMap::<String, (i64, Vec<u8>)>::new();
        let mut select = db.prepare_cached("SELECT doc, at, CAST(record AS BLOB) FROM journal ORDER BY id")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let (updated_at, records) = documents.entry(row.get(0)?).or_default();
            *updated_at = row.get(1)?;
            records.extend_from_slice(row.get_ref(2)?.as_blob()?);
        }
        for (doc, (updated_at, records)) in documents {
            file(db, &doc, &records, updated_at)?;
        }
        *self = Self::default();
        execute(db, "DELETE FROM journal", [])
    }
}

/// Gives the name a fresh row, as a document or as the mark of a deleted one.
pub fn reset(db: &Connection, doc: &str, deleted: bool, retired: &[u8], now: i64) -> rusqlite::Result<()> {
    execute(db, "INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?, NULL)", params![doc, now, deleted, retired])
}

pub fn compact(db: &Connection, doc: &str, snapshot: &[u8]) -> rusqlite::Result<()> {
    let keep_time = "UPDATE documents
        SET updated_at = coalesce((SELECT max(at) FROM journal WHERE doc = ?1), updated_at) WHERE name = ?1";
    execute(db, keep_time, [doc])?;
    erase_log(db, doc)?;
    append_to_log(db, doc, &record::write(snapshot))
}

pub fn erase_log(db: &Connection, doc: &str) -> rusqlite::Result<()> {
    execute(db, "DELETE FROM log WHERE doc = ?", [doc])?;
    execute(db, "DELETE FROM journal WHERE doc = ?", [doc])
}

pub fn load(db: &Connection, doc: &str) -> Result<StoredDocument, StoreError> {
    let mut select = db.prepare_cached("SELECT deleted, retired_clients, schema FROM documents WHERE name = ?")?;
    let found = select.query_row([doc], |row| {
        Ok(StoredDocument {
            existence: if row.get(0)? { Existence::Deleted } else { Existence::Present },
            retired: row.get(1)?,
            schema: row.get(2)?,
            updates: Vec::new(),
        })
    });
    let Some(mut stored) = found.optional()? else { return Ok(StoredDocument::default()) };
    for sql in [
        "SELECT CAST(records AS BLOB) FROM log WHERE doc = ? ORDER BY id",
        "SELECT CAST(record AS BLOB) FROM journal WHERE doc = ? ORDER BY id",
    ] {
        for records in db.prepare_cached(sql)?.query_map([doc], |row| row.get::<_, Vec<u8>>(0))? {
            record::read_all(records?.into(), &mut stored.updates)?;
        }
    }
    Ok(stored)
}

pub fn list(db: &Connection, query: &ListQuery) -> rusqlite::Result<Vec<Listed>> {
    // No UTF-8 text holds the byte FF, so it ends the range of a prefix.
    let mut select = db.prepare_cached(
        "SELECT name, coalesce(recent.at, updated_at) AS changed
         FROM documents LEFT JOIN (SELECT doc, max(at) AS at FROM journal GROUP BY doc) AS recent ON recent.doc = name
         WHERE name >= max(?1, ?2) AND name != ?2 AND name < ?1 || CAST(x'FF' AS TEXT) AND NOT deleted AND changed >= ?3
         ORDER BY name LIMIT ?4",
    )?;
    let parameters = params![query.prefix, query.after, query.changed_since, query.limit as i64];
    select.query_map(parameters, |row| Ok(Listed { name: row.get(0)?, updated_at: row.get(1)? }))?.collect()
}

fn file(db: &Connection, doc: &str, records: &[u8], updated_at: i64) -> rusqlite::Result<()> {
    append_to_log(db, doc, records)?;
    execute(db, "UPDATE documents SET updated_at = ?2 WHERE name = ?1", params![doc, updated_at])
}

fn append_to_log(db: &Connection, doc: &str, records: &[u8]) -> rusqlite::Result<()> {
    execute(db, "INSERT INTO log (doc, records) VALUES (?, ?)", params![doc, records])
}
