//! How new updates reach the log. Either way, many become one row for each document.

use std::collections::BTreeMap;

use super::log::JOURNAL;
use super::{documents, editors, record};
use crate::store::error::{StoreError, damaged};
use crate::store::sql::{Sql, params};

/// Every load reads through the journal, so it stays short.
const JOURNAL_ROWS: i64 = 8192;
const JOURNAL_BYTES: i64 = 1 << 20;

pub trait Appends {
    /// `editor` is the document's last editor, if that has changed.
    fn append(
        &mut self,
        db: &dyn Sql,
        doc: &str,
        update: &[u8],
        editor: Option<&str>,
        now: i64,
    ) -> Result<(), StoreError>;

    /// Called at the end of the transaction, and before a document's log is read.
    fn settle(&mut self, db: &dyn Sql) -> Result<(), StoreError>;

    /// Called, once settled, before a document's log is erased.
    fn forget(&mut self, _db: &dyn Sql, _doc: &str) -> Result<(), StoreError> {
        Ok(())
    }
}

/// Gathers one transaction's updates in memory, for a store with several writers.
#[derive(Default)]
pub struct PendingRows(BTreeMap<String, PendingRow>);

#[derive(Default)]
struct PendingRow {
    records: Vec<u8>,
    count: i64,
    updated_at: i64,
    editor: Option<String>,
}

impl PendingRows {
    fn add(&mut self, doc: String, at: i64, record: &[u8], editor: Option<String>) {
        let row = self.0.entry(doc).or_default();
        row.records.extend_from_slice(record);
        row.count += 1;
        row.updated_at = at;
        row.editor = editor.or(row.editor.take());
    }
}

impl Appends for PendingRows {
    fn append(
        &mut self,
        _: &dyn Sql,
        doc: &str,
        update: &[u8],
        editor: Option<&str>,
        now: i64,
    ) -> Result<(), StoreError> {
        self.add(doc.to_owned(), now, &record::write(update), editor.map(String::from));
        Ok(())
    }

    fn settle(&mut self, db: &dyn Sql) -> Result<(), StoreError> {
        let rows = std::mem::take(&mut self.0);
        rows.iter().try_for_each(|(doc, row)| {
            documents::extend_log(db, doc, &row.records, row.count, row.updated_at)?;
            row.editor.iter().try_for_each(|editor| editors::set_last(db, doc, editor))
        })
    }
}

/// Writes updates to the table `journal`, which has no index: a commit then writes a few pages however many documents
/// it touches. Now and then they are filed into the log.
#[derive(Clone, Copy, Default)]
pub struct Journal {
    pub rows: i64,
    /// An upper bound.
    bytes: i64,
}

impl Journal {
    /// Fails if a row does not say whose it is, since any document may then lack an update.
    pub fn measure(db: &dyn Sql) -> Result<Self, StoreError> {
        let mut journal = Self::default();
        JOURNAL.each(db, &[], "", params![], |row| {
            let (_, _, record): (String, i64, Vec<u8>) = row.decode()?;
            journal.count(&record);
            Ok(())
        })?;
        Ok(journal)
    }

    pub fn require_rows(&self, rows: i64) -> Result<(), StoreError> {
        if rows == self.rows { Ok(()) } else { Err(damaged("recent updates are missing from the journal")) }
    }

    /// A record that is damaged is filed as it is, so that only its own document fails to load.
    pub fn file(&mut self, db: &dyn Sql) -> Result<(), StoreError> {
        let (mut pending, mut rows) = (PendingRows::default(), 0);
        JOURNAL.each(db, &[], "ORDER BY id", params![], |row| {
            rows += 1;
            row.decode().map(|(doc, at, record, editor): (_, _, Vec<u8>, _)| pending.add(doc, at, &record, editor))
        })?;
        self.require_rows(rows)?;
        pending.settle(db)?;
        *self = Self::default();
        db.execute("DELETE FROM journal", params![])
    }

    fn count(&mut self, record: &[u8]) {
        self.rows += 1;
        self.bytes += record.len() as i64;
    }
}

impl Appends for Journal {
    fn append(
        &mut self,
        db: &dyn Sql,
        doc: &str,
        update: &[u8],
        editor: Option<&str>,
        now: i64,
    ) -> Result<(), StoreError> {
        let record = record::write(update);
        if record.len() as i64 >= JOURNAL_BYTES {
            // It would be filed at once, and so written twice.
            self.file(db)?;
            editor.iter().try_for_each(|editor| editors::set_last(db, doc, editor))?;
            return documents::extend_log(db, doc, &record, 1, now);
        }
        self.count(&record);
        JOURNAL.insert(db, params![doc, now, record, editor])
    }

    fn settle(&mut self, db: &dyn Sql) -> Result<(), StoreError> {
        if self.rows < JOURNAL_ROWS && self.bytes < JOURNAL_BYTES { Ok(()) } else { self.file(db) }
    }

    fn forget(&mut self, db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
        self.rows -= db.one("SELECT count(*) FROM journal WHERE doc = ?1", params![doc])?.unwrap_or(0);
        Ok(())
    }
}
