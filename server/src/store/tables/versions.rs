//! Versions. Each is the first `log_length` updates of its document's log, or of a log that compaction set aside.

use bytes::Bytes;

use super::checked::CheckedTable;
use super::checked::ColumnType::{Integer, Records, Text};
use super::documents::{self, DocumentRow};
use super::record;
use crate::common::DocName;
use crate::store::error::{StoreError, damaged, unless_damaged};
use crate::store::sql::{Param, Sql, params};
use crate::store::values::{DocumentInfo, Existence, StoredDocument, Version, VersionKind};

pub static VERSIONS: CheckedTable = CheckedTable::new(
    "versions",
    &["doc", "id"],
    &[
        ("doc", Text),
        ("id", Text),
        ("log_length", Integer),
        ("log", Text),
        ("created_at", Integer),
        ("kind", Integer),
        ("name", Text),
    ],
)
.counted();

/// A log is named by the newest version that it was set aside for.
pub static VERSION_LOGS: CheckedTable =
    CheckedTable::new("version_logs", &["doc", "id"], &[("doc", Text), ("id", Text), ("records", Records)]);

/// The first columns of `VERSIONS`: the document, the id, and where the version is in which log.
pub type VersionPlace = (String, String, u64, Option<String>);

/// Kinds are stored as their place in this list, so it only grows at its end.
const KINDS: [VersionKind; 5] =
    [VersionKind::Automatic, VersionKind::Accept, VersionKind::Restore, VersionKind::Named, VersionKind::Replace];

/// The most versions that one search for surplus ones gives.
const MAX_SURPLUS: usize = 100_000;

pub fn versions(
    db: &dyn Sql,
    doc: &str,
    after: Option<&str>,
    limit: usize,
) -> Result<(Existence, Vec<Version>), StoreError> {
    // The condition on `id` makes the count go through the same index as the page.
    let count = || db.one("SELECT count(*) FROM versions WHERE doc = ?1 AND id >= ''", params![doc]);
    VERSIONS.require_count(db, Some(doc), count)?;
    let page = "AND id < ?2 ORDER BY id DESC LIMIT ?3";
    let rows = VERSIONS.all(db, &["doc"], page, params![doc, after.unwrap_or("z"), limit])?;
    let version = |(_, id, _, _, created_at, kind, name): (String, _, i64, Option<String>, _, u32, _)| {
        let kind = *KINDS.get(kind as usize).ok_or_else(|| damaged("a version's kind is unknown"))?;
        Ok(Version { id, created_at, kind, name })
    };
    Ok((documents::existence(db, doc)?, rows.into_iter().map(version).collect::<Result<_, StoreError>>()?))
}

pub fn has_version(db: &dyn Sql, doc: &str, id: &str) -> Result<bool, StoreError> {
    let select = "SELECT 1 FROM versions WHERE doc = ?1 AND id = ?2";
    Ok(db.one::<i64>(select, params![doc, id])?.is_some())
}

pub fn version(db: &dyn Sql, doc: &str, id: &str) -> Result<Option<StoredDocument>, StoreError> {
    let found: Option<VersionPlace> = VERSIONS.one(db, &["doc", "id"], params![doc, id])?;
    let Some((_, _, length, log)) = found else { return Ok(None) };
    let (mut updates, schema) = match log {
        Some(log) => (set_aside(db, doc, &log)?, DocumentRow::intact(db, doc)?.and_then(|row| row.schema)),
        None => documents::intact_start(db, doc)?,
    };
    if updates.len() < length as usize {
        return Err(damaged("a version's log is cut short"));
    }
    updates.truncate(length as usize);
    Ok(Some(StoredDocument { existence: Existence::Present, updates, schema, ..StoredDocument::default() }))
}

pub fn document_info(db: &dyn Sql, doc: &str) -> Result<DocumentInfo, StoreError> {
    let Some(row) = DocumentRow::read(db, doc)? else { return Ok(DocumentInfo::default()) };
    let newest = "AND kind = ?2 ORDER BY id DESC LIMIT 1";
    let mut restores = VERSIONS.intact(db, &["doc"], newest, params![doc, number_of(VersionKind::Restore)])?;
    let last_restore = restores.pop().map(|(_, id): (String, _)| id);
    Ok(DocumentInfo { existence: row.existence(), schema: row.schema, title: row.title, last_restore })
}

pub fn log_size(db: &dyn Sql, doc: &str, version: Option<&str>) -> Result<usize, StoreError> {
    let select = "SELECT coalesce(
            (SELECT length(records) FROM version_logs
                WHERE doc = ?1 AND id = (SELECT log FROM versions WHERE doc = ?1 AND id = ?2)),
            (SELECT coalesce(sum(length(records)), 0) FROM log WHERE doc = ?1)
                + (SELECT coalesce(sum(length(record)), 0) FROM journal WHERE doc = ?1))";
    let size = unless_damaged(db.one::<u64>(select, params![doc, version]))?;
    Ok(size.flatten().unwrap_or(0) as usize)
}

pub fn surplus_versions(
    db: &dyn Sql,
    before: i64,
    period: i64,
    keep: u32,
) -> Result<Vec<(DocName, String)>, StoreError> {
    let surplus = "AND (doc, id) IN (SELECT doc, id FROM (
                SELECT doc, id, row_number() OVER (PARTITION BY doc, created_at / ?2 ORDER BY id) AS place
                FROM versions WHERE created_at < ?1 AND kind != ?3
            ) AS aged WHERE place > ?4 LIMIT ?5)";
    let named = number_of(VersionKind::Named);
    VERSIONS.intact(db, &[], surplus, params![before, period, named, keep, MAX_SURPLUS])
}

fn number_of(kind: VersionKind) -> usize {
    KINDS.iter().position(|known| *known == kind).expect("every kind is in the list")
}

/// The intact start of a log that was set aside.
fn set_aside(db: &dyn Sql, doc: &str, log: &str) -> Result<Vec<Bytes>, StoreError> {
    let mut updates = Vec::new();
    if let Some((_, _, records)) = VERSION_LOGS.one::<(String, String, _)>(db, &["doc", "id"], params![doc, log])? {
        unless_damaged(record::read_all(records, &mut updates))?;
    }
    Ok(updates)
}

pub fn add(
    db: &dyn Sql,
    doc: &str,
    version: &Version,
    log_length: usize,
    unless_after: Option<&str>,
) -> Result<(), StoreError> {
    let Version { id, created_at, kind, name } = version;
    let (kind, log) = (number_of(*kind), None::<&str>);
    let row = params![doc, id, log_length, log, created_at, kind, name];
    if unless_after.is_none() {
        return VERSIONS.insert_if_new(db, row);
    }
    let checksum = VERSIONS.checksum(row);
    db.execute(
        "INSERT INTO versions (doc, id, log_length, created_at, kind, name, checksum) SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7
         WHERE NOT EXISTS (SELECT 1 FROM versions WHERE doc = ?1 AND id > ?8 AND id < ?2)
         ON CONFLICT (doc, id) DO NOTHING",
        params![doc, id, log_length, created_at, kind, name, checksum, unless_after],
    )
}

pub fn remove(db: &dyn Sql, doc: &str, id: &str) -> Result<(), StoreError> {
    let last_reader = "DELETE FROM version_logs WHERE doc = ?1
        AND id = (SELECT log FROM versions WHERE doc = ?1 AND id = ?2)
        AND NOT EXISTS (SELECT 1 FROM versions WHERE doc = ?1 AND log = version_logs.id AND id != ?2)";
    db.execute(last_reader, params![doc, id])?;
    db.execute("DELETE FROM versions WHERE doc = ?1 AND id = ?2", params![doc, id])
}

/// Keeps as much of the log as versions need, before it is replaced. Versions that lie beyond any damage stay damaged.
pub fn set_log_aside(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    let on_live_log = "AND log IS NULL";
    let versions: Vec<VersionPlace> = VERSIONS.intact(db, &["doc"], on_live_log, params![doc])?;
    let Some(id) = versions.iter().map(|(_, id, ..)| id).max() else { return Ok(()) };
    let length = versions.iter().map(|(_, _, length, _)| *length as usize).max().unwrap_or(0);
    let mut updates = documents::intact_start(db, doc)?.0;
    updates.truncate(length);
    VERSION_LOGS.insert(db, params![doc, id, record::write_all(&updates)])?;
    VERSIONS.update(db, &["doc"], on_live_log, params![doc], &[("log", Param::Text(Some(id)))])
}

pub fn erase_document(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    VERSIONS.erase_document(db, doc)?;
    VERSION_LOGS.erase_document(db, doc)
}
