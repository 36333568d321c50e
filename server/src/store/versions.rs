//! Versions. Each is the first `log_length` updates of its document's log, or of a log that compaction set aside.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::sql::{Sql, params};
use super::{Existence, Store, StoreError, StoredDocument, documents, record};
use crate::common::DocName;

/// The most versions that one search for surplus ones gives.
const MAX_SURPLUS: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// Later ones sort later.
    pub id: String,
    /// Milliseconds since the Unix epoch.
    pub created_at: i64,
    pub kind: VersionKind,
    pub name: Option<String>,
}

/// Why a version was made. All but `named` hold the state just before a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum VersionKind {
    Automatic,
    Accept,
    Restore,
    Named,
}

/// Kinds are stored as their place in this list.
const KINDS: [VersionKind; 4] = [VersionKind::Automatic, VersionKind::Accept, VersionKind::Restore, VersionKind::Named];

#[derive(Clone, Debug)]
pub enum VersionWrite {
    /// Does nothing if the document has a version whose id sorts after `unless_after`.
    Add {
        version: Version,
        log_length: usize,
        unless_after: Option<String>,
    },
    Remove {
        id: String,
    },
}

impl dyn Store + '_ {
    /// Whether the document exists, and its versions that are older than `after`, newest first.
    pub fn versions(
        &self,
        doc: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<(Existence, Vec<Version>), StoreError> {
        let select =
            "SELECT id, created_at, kind, name FROM versions WHERE doc = ?1 AND id < ?2 ORDER BY id DESC LIMIT ?3";
        let rows = self.read(|db| db.all::<(_, _, u32, _)>(select, params![doc, after.unwrap_or("z"), limit]))?;
        let version = |(id, created_at, kind, name)| {
            let kind =
                KINDS.get(kind as usize).ok_or_else(|| StoreError::Damaged("a version's kind is unknown".into()))?;
            Ok(Version { id, created_at, kind: *kind, name })
        };
        Ok((self.existence(doc)?, rows.into_iter().map(version).collect::<Result<_, StoreError>>()?))
    }

    pub fn has_version(&self, doc: &str, id: &str) -> Result<bool, StoreError> {
        let select = "SELECT id FROM versions WHERE doc = ?1 AND id = ?2";
        Ok(self.read(|db| db.one::<String>(select, params![doc, id]))?.is_some())
    }

    /// The document with the log that it had in this version, and today's schema.
    pub fn version(&self, doc: &str, id: &str) -> Result<Option<StoredDocument>, StoreError> {
        self.read(|db| {
            let select = "SELECT log_length, records, schema FROM versions
                JOIN documents ON documents.name = versions.doc
                LEFT JOIN version_logs ON version_logs.doc = versions.doc AND version_logs.id = versions.log
                WHERE versions.doc = ?1 AND versions.id = ?2";
            let Some((length, records, schema)) = db.one::<(u64, _, _)>(select, params![doc, id])? else {
                return Ok(None);
            };
            let mut updates = Vec::new();
            match records {
                Some(records) => record::read_all(records, &mut updates)?,
                None => updates = documents::log(db, doc)?,
            }
            if updates.len() < length as usize {
                return Err(StoreError::Damaged("a version's log is cut short".into()));
            }
            updates.truncate(length as usize);
            Ok(Some(StoredDocument { existence: Existence::Present, updates, schema, retired: Vec::new() }))
        })
    }

    /// Among the unnamed versions from before a time, all but the first `keep` of each document in each period.
    pub fn surplus_versions(&self, before: i64, period: i64, keep: u32) -> Result<Vec<(DocName, String)>, StoreError> {
        let select = "SELECT doc, id FROM (
                SELECT doc, id, row_number() OVER (PARTITION BY doc, created_at / ?2 ORDER BY id) AS place
                FROM versions WHERE created_at < ?1 AND kind != ?3
            ) AS aged WHERE place > ?4 LIMIT ?5";
        self.read(|db| db.all(select, params![before, period, VersionKind::Named as u32, keep, MAX_SURPLUS]))
    }
}

pub fn apply(db: &dyn Sql, doc: &str, write: &VersionWrite) -> Result<(), StoreError> {
    match write {
        VersionWrite::Add { version: Version { id, created_at, kind, name }, log_length, unless_after } => db.execute(
            "INSERT INTO versions (doc, id, created_at, kind, name, log_length) SELECT ?1, ?2, ?3, ?4, ?5, ?6
             WHERE NOT EXISTS (SELECT 1 FROM versions WHERE doc = ?1 AND id > ?7) ON CONFLICT (doc, id) DO NOTHING",
            params![doc, id, created_at, *kind as u32, name, log_length, unless_after],
        ),
        VersionWrite::Remove { id } => {
            let last_reader = "DELETE FROM version_logs WHERE doc = ?1
                AND id = (SELECT log FROM versions WHERE doc = ?1 AND id = ?2)
                AND NOT EXISTS (SELECT 1 FROM versions WHERE doc = ?1 AND log = version_logs.id AND id != ?2)";
            db.execute(last_reader, params![doc, id])?;
            db.execute("DELETE FROM versions WHERE doc = ?1 AND id = ?2", params![doc, id])
        }
    }
}

/// Keeps as much of the log as versions need, before it is compacted.
pub fn set_log_aside(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    let select = "SELECT max(id), max(log_length) FROM versions WHERE doc = ?1 AND log IS NULL";
    let Some((Some(id), Some(length))) = db.one::<(Option<String>, Option<u64>)>(select, params![doc])? else {
        return Ok(());
    };
    let updates = match documents::log(db, doc) {
        // Those versions are lost, but the compaction heals the document, and a failure would stop every write.
        Err(StoreError::Damaged(_)) => Vec::new(),
        other => other?,
    };
    let mut records = Vec::new();
    updates.iter().take(length as usize).for_each(|update| records.append(&mut record::write(update)));
    db.execute("INSERT INTO version_logs (doc, id, records) VALUES (?1, ?2, ?3)", params![doc, id, records])?;
    db.execute("UPDATE versions SET log = ?2 WHERE doc = ?1 AND log IS NULL", params![doc, id])
}

pub fn erase_document(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    db.execute("DELETE FROM versions WHERE doc = ?1", params![doc])?;
    db.execute("DELETE FROM version_logs WHERE doc = ?1", params![doc])
}
