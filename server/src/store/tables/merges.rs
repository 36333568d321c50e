//! The merge history. A merge's text is in a table of its own, since it is erased long before the rest.

use super::checked::CheckedTable;
use super::checked::ColumnType::{Blob, Text};
use crate::store::error::StoreError;
use crate::store::sql::{Param, Sql, params};
use crate::store::values::{MergeEntry, StoredMerge};

pub static MERGES: CheckedTable = CheckedTable::new(
    "merges",
    &["id"],
    &[
        ("doc", Text),
        ("id", Text),
        ("user_id", Text),
        ("user_name", Text),
        ("summary", Text),
        ("accepted_by", Text),
        ("accepted_by_name", Text),
    ],
)
.numbered_by("number")
.counted();

/// `version` is the id of the document's newest version when the merge was made.
pub static MERGE_TEXTS: CheckedTable = CheckedTable::new(
    "merge_texts",
    &["doc", "merge_id"],
    &[("doc", Text), ("merge_id", Text), ("record", Blob), ("yjs_update", Blob), ("version", Text)],
);

pub fn merges(db: &dyn Sql, doc: &str, after: Option<&str>, limit: usize) -> Result<Vec<MergeEntry>, StoreError> {
    let page = "AND number < CASE WHEN ?2 IS NULL THEN ?4 ELSE (SELECT number FROM merges WHERE id = ?2) END
            ORDER BY number DESC LIMIT ?3";
    MERGES.require_count(db, Some(doc), || db.one("SELECT count(*) FROM merges WHERE doc = ?1", params![doc]))?;
    let rows =
        MERGES.all::<(String, String, _, _, _, _, _)>(db, &["doc"], page, params![doc, after, limit, i64::MAX])?;
    let entry = |(_, _, user, user_name, summary, accepted_by, accepted_by_name)| MergeEntry {
        user,
        user_name,
        accepted_by,
        accepted_by_name,
        summary,
    };
    Ok(rows.into_iter().map(entry).collect())
}

pub fn has_merge(db: &dyn Sql, doc: &str, id: &str) -> Result<bool, StoreError> {
    Ok(MERGES.one::<String>(db, &["id", "doc"], params![id, doc])?.is_some())
}

pub fn merge(db: &dyn Sql, doc: &str, id: &str) -> Result<Option<StoredMerge>, StoreError> {
    let row = MERGE_TEXTS.one::<(String, String, _, _)>(db, &["doc", "merge_id"], params![doc, id])?;
    Ok(row.map(|(_, _, record, update)| StoredMerge { record, update }))
}

pub fn add(db: &dyn Sql, doc: &str, id: &str, entry: &MergeEntry, merge: &StoredMerge) -> Result<(), StoreError> {
    let MergeEntry { user, user_name, accepted_by, accepted_by_name, summary } = entry;
    MERGES.insert(db, params![doc, id, user, user_name, summary, accepted_by, accepted_by_name])?;
    let newest: Option<Option<String>> = db.one("SELECT max(id) FROM versions WHERE doc = ?1", params![doc])?;
    let Some(version) = newest.flatten() else { return Ok(()) };
    MERGE_TEXTS.insert(db, params![doc, id, merge.record, merge.update, version])
}

/// Erases the text of the merges that are older than all of the document's versions.
pub fn erase_unversioned_text(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    // Every version's id sorts before "z".
    let delete = "DELETE FROM merge_texts
        WHERE doc = ?1 AND version < (SELECT coalesce(min(id), 'z') FROM versions WHERE doc = ?1)";
    db.execute(delete, params![doc])
}

pub fn erase_user(db: &dyn Sql, user: &str) -> Result<(), StoreError> {
    [("user_id", "user_name"), ("accepted_by", "accepted_by_name")].into_iter().try_for_each(|(id, name)| {
        MERGES.update(db, &[id], "", params![user], &[(id, Param::Text(None)), (name, Param::Text(None))])
    })
}

pub fn erase_document(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    MERGES.erase_document(db, doc)?;
    MERGE_TEXTS.erase_document(db, doc)
}
