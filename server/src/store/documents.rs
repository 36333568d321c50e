//! Documents and their update logs. A log is the document's rows in `log`, then those in `journal`.

use bytes::Bytes;

use super::sql::{Sql, params};
use super::{Store, StoreError, record};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Existence {
    #[default]
    Missing,
    Present,
    Deleted,
}

#[derive(Debug, Default)]
pub struct StoredDocument {
    pub existence: Existence,
    /// The log, oldest first. Every checksum has been verified.
    pub updates: Vec<Bytes>,
    pub schema: Option<String>,
    /// The encoded state vector of the deleted documents of this name, or nothing.
    pub retired: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct ListQuery {
    pub prefix: String,
    /// Only names that sort after this one.
    pub after: String,
    /// Milliseconds since the Unix epoch.
    pub changed_since: i64,
    pub include_deleted: bool,
    pub limit: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    pub name: String,
    /// Milliseconds since the Unix epoch.
    pub updated_at: i64,
    pub deleted: bool,
}

impl dyn Store + '_ {
    pub fn document(&self, doc: &str) -> Result<StoredDocument, StoreError> {
        self.read(|db| {
            let select = "SELECT deleted, retired_clients, schema FROM documents WHERE name = ?1";
            let Some((deleted, retired, schema)) = db.one(select, params![doc])? else { return Ok(Default::default()) };
            Ok(StoredDocument { existence: existence(Some(deleted)), updates: log(db, doc)?, schema, retired })
        })
    }

    pub fn existence(&self, doc: &str) -> Result<Existence, StoreError> {
        self.read(|db| db.one("SELECT deleted FROM documents WHERE name = ?1", params![doc])).map(existence)
    }

    /// Documents in name order.
    pub fn list(
        &self,
        ListQuery { prefix, after, changed_since, include_deleted, limit }: &ListQuery,
    ) -> Result<Vec<Listed>, StoreError> {
        let select = "SELECT name, coalesce(recent.at, updated_at), deleted
            FROM documents LEFT JOIN (SELECT doc, max(at) AS at FROM journal GROUP BY doc) AS recent ON recent.doc = name
            WHERE name >= ?1 AND name != ?2 AND name < ?3 AND deleted <= ?6 AND coalesce(recent.at, updated_at) >= ?4
            ORDER BY name LIMIT ?5";
        // This sorts after every name with the prefix, since it is longer than a name may be.
        let end = prefix.clone()
            + &char::MAX.to_string().repeat(crate::common::name::MAX_NAME_BYTES / char::MAX.len_utf8() + 1);
        let rows = self
            .read(|db| db.all(select, params![prefix.max(after), after, end, changed_since, limit, include_deleted]))?;
        Ok(rows.into_iter().map(|(name, updated_at, deleted)| Listed { name, updated_at, deleted }).collect())
    }
}

pub fn log(db: &dyn Sql, doc: &str) -> Result<Vec<Bytes>, StoreError> {
    let mut updates = Vec::new();
    for select in
        ["SELECT records FROM log WHERE doc = ?1 ORDER BY id", "SELECT record FROM journal WHERE doc = ?1 ORDER BY id"]
    {
        db.all(select, params![doc])?.into_iter().try_for_each(|row| record::read_all(row, &mut updates))?;
    }
    Ok(updates)
}

fn existence(deleted: Option<bool>) -> Existence {
    deleted.map_or(Existence::Missing, |deleted| if deleted { Existence::Deleted } else { Existence::Present })
}

/// Gives the name a fresh row, as a document or as the mark of a deleted one.
pub fn reset(db: &dyn Sql, doc: &str, deleted: bool, retired: &[u8], now: i64) -> Result<(), StoreError> {
    let upsert = "INSERT INTO documents VALUES (?1, ?2, ?3, ?4, NULL)
        ON CONFLICT (name) DO UPDATE SET updated_at = ?2, deleted = ?3, retired_clients = ?4, schema = NULL";
    db.execute(upsert, params![doc, now, deleted, retired])
}

pub fn compact(db: &dyn Sql, doc: &str, snapshot: &[u8]) -> Result<(), StoreError> {
    let keep_time = "UPDATE documents
        SET updated_at = coalesce((SELECT max(at) FROM journal WHERE doc = ?1), updated_at) WHERE name = ?1";
    db.execute(keep_time, params![doc])?;
    erase_log(db, doc)?;
    append_to_log(db, doc, &record::write(snapshot))
}

pub fn erase_log(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    db.execute("DELETE FROM log WHERE doc = ?1", params![doc])?;
    db.execute("DELETE FROM journal WHERE doc = ?1", params![doc])
}

/// Adds a row of records to the log.
pub fn file(db: &dyn Sql, doc: &str, records: &[u8], updated_at: i64) -> Result<(), StoreError> {
    append_to_log(db, doc, records)?;
    db.execute("UPDATE documents SET updated_at = ?2 WHERE name = ?1", params![doc, updated_at])
}

fn append_to_log(db: &dyn Sql, doc: &str, records: &[u8]) -> Result<(), StoreError> {
    db.execute("INSERT INTO log (doc, records) VALUES (?1, ?2)", params![doc, records])
}
