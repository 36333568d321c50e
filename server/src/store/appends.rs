//! How new updates reach the log. Either way, many become one row for each document.

use std::collections::BTreeMap;

use super::sql::{FromRow, Sql, params};
use super::{StoreError, documents, record};

/// Every load reads through the journal, so it stays short.
const JOURNAL_ROWS: i64 = 8192;
const JOURNAL_BYTES: i64 = 1 << 20;

pub trait Appends {
    fn append(&mut self, db: &dyn Sql, doc: &str, update: &[u8], now: i64) -> Result<(), StoreError>;

    /// Called before a document's log is replaced, and at the end of the transaction.
    fn settle(&mut self, db: &dyn Sql) -> Result<(), StoreError>;
}

/// Gathers one transaction's updates in memory, for a store with several writers.
#[derive(Default)]
pub struct Gathered(BTreeMap<String, (i64, Vec<u8>)>);

impl Gathered {
    fn add(&mut self, doc: String, at: i64, record: &[u8]) {
        let (updated_at, records) = self.0.entry(doc).or_default();
        *updated_at = at;
        records.extend_from_slice(record);
    }
}

impl Appends for Gathered {
    fn append(&mut self, _: &dyn Sql, doc: &str, update: &[u8], now: i64) -> Result<(), StoreError> {
        self.add(doc.to_owned(), now, &record::write(update));
        Ok(())
    }

    fn settle(&mut self, db: &dyn Sql) -> Result<(), StoreError> {
        std::mem::take(&mut self.0).iter().try_for_each(|(doc, (at, records))| documents::file(db, doc, records, *at))
    }
}

/// Writes updates to the table `journal`, which has no index: a commit then writes a page or two however many documents
/// it touches. Now and then they are filed into the log. The counts are an upper bound on what it holds.
#[derive(Clone, Copy, Default)]
pub struct Journal {
    rows: i64,
    bytes: i64,
}

impl Journal {
    pub fn measure(db: &dyn Sql) -> Result<Self, StoreError> {
        let measured = db.one("SELECT count(*), coalesce(sum(length(record)), 0) FROM journal", params![])?;
        Ok(measured.map_or_else(Self::default, |(rows, bytes)| Self { rows, bytes }))
    }

    pub fn file(&mut self, db: &dyn Sql) -> Result<(), StoreError> {
        let mut gathered = Gathered::default();
        // The cast lets a damaged record through, so that only its own document fails to load.
        db.each("SELECT doc, at, CAST(record AS BLOB) FROM journal ORDER BY id", params![], &mut |row| {
            <(_, _, Vec<u8>)>::from_row(row).map(|(doc, at, record)| gathered.add(doc, at, &record))
        })?;
        gathered.settle(db)?;
        *self = Self::default();
        db.execute("DELETE FROM journal", params![])
    }
}

impl Appends for Journal {
    fn append(&mut self, db: &dyn Sql, doc: &str, update: &[u8], now: i64) -> Result<(), StoreError> {
        if update.len() as i64 >= JOURNAL_BYTES {
            // It would be filed at once, and so written twice.
            self.file(db)?;
            return documents::file(db, doc, &record::write(update), now);
        }
        self.rows += 1;
        self.bytes += update.len() as i64;
        db.execute(
            "INSERT INTO journal (doc, at, record) VALUES (?1, ?2, ?3)",
            params![doc, now, record::write(update)],
        )
    }

    fn settle(&mut self, db: &dyn Sql) -> Result<(), StoreError> {
        if self.rows < JOURNAL_ROWS && self.bytes < JOURNAL_BYTES { Ok(()) } else { self.file(db) }
    }
}
