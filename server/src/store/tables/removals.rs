//! What each document's latest accepts and restores deleted. The records name items, and hold the JSON values
//! that were replaced.

use super::checked::CheckedTable;
use super::checked::ColumnType::{Blob, Integer, Text};
use crate::store::error::{StoreError, unless_damaged};
use crate::store::sql::{Sql, params};

pub static REMOVALS: CheckedTable =
    CheckedTable::new("removals", &["doc", "number"], &[("doc", Text), ("number", Integer), ("record", Blob)]);

/// Oldest first. Damage here costs only the typing that may yet arrive, so it locks nobody out.
pub fn of_document(db: &dyn Sql, doc: &str) -> Result<Vec<(i64, Vec<u8>)>, StoreError> {
    let rows = unless_damaged(REMOVALS.intact::<(String, _, _)>(db, &["doc"], "ORDER BY number", params![doc]))?;
    Ok(rows.into_iter().flatten().map(|(_, number, record)| (number, record)).collect())
}

/// Adds one, and drops those before `oldest`.
pub fn add(db: &dyn Sql, doc: &str, number: i64, record: &[u8], oldest: i64) -> Result<(), StoreError> {
    db.execute("DELETE FROM removals WHERE doc = ?1 AND number < ?2", params![doc, oldest])?;
    REMOVALS.put(db, params![doc, number, record])
}
