//! Format 2 gives every row a checksum, counts each log's updates, and keeps a merge's text apart from its entry.

use std::collections::HashMap;

use bytes::Bytes;

use crate::common::clock;
use crate::store::error::StoreError;
use crate::store::sql::{FromRow, Sql, params};
use crate::store::tables::{self, record};

pub fn migrate(db: &dyn Sql) -> Result<(), StoreError> {
    db.script(include_str!("2.sql"))?;
    count_updates(db)?;
    date_merge_texts(db)?;
    let damaged = damaged_fork_records(db)?;
    tables::ALL.iter().try_for_each(|table| table.write_checksums(db))?;
    // What failed its checksum in format 1 must not pass now.
    let spoil = "UPDATE fork_records SET checksum = checksum + 1 WHERE doc = ?1 AND fork = ?2 AND key_hash = ?3";
    damaged.iter().try_for_each(|(doc, fork, key_hash)| db.execute(spoil, params![doc, fork, key_hash]))?;
    // The last edit is the best evidence of the time that does not rest on the clock being right just now.
    let state =
        "INSERT INTO store_state SELECT 0, 0, coalesce(max(updated_at), ?1) FROM documents WHERE updated_at <= ?1";
    db.execute(state, params![clock::now_millis()])
}

fn count_updates(db: &dyn Sql) -> Result<(), StoreError> {
    let (mut lengths, mut positions) = (HashMap::<String, usize>::new(), Vec::new());
    db.each("SELECT id, doc, records FROM log ORDER BY id", params![], &mut |row| {
        let (id, doc, records) = <(i64, String, Bytes)>::from_row(row)?;
        let (length, mut updates) = (lengths.entry(doc).or_default(), Vec::new());
        positions.extend((*length > 0).then_some((id, *length)));
        // A damaged record counts as one update, and goes on failing its own checksum.
        *length += usize::from(record::read_all(records, &mut updates).is_err()) + updates.len();
        Ok(())
    })?;
    for (id, position) in positions {
        db.execute("UPDATE log SET position = ?2 WHERE id = ?1", params![id, position])?;
    }
    let set_length = "UPDATE documents SET log_length = ?2 WHERE name = ?1";
    lengths.iter().try_for_each(|(doc, length)| db.execute(set_length, params![doc, length]))
}

/// Ties each merge's text to the newest version that is at least as old, and erases it if there is none.
fn date_merge_texts(db: &dyn Sql) -> Result<(), StoreError> {
    let date = "UPDATE merge_texts SET version = (SELECT coalesce(max(id), '') FROM versions
        WHERE doc = ?1 AND created_at <= ?3) WHERE doc = ?1 AND merge_id = ?2";
    let mut merges = Vec::new();
    db.each("SELECT doc, id, summary FROM merges", params![], &mut |row| {
        let (doc, id, summary) = <(String, String, String)>::from_row(row)?;
        merges.push((doc, id, accepted_at(&summary).unwrap_or(i64::MAX)));
        Ok(())
    })?;
    merges.iter().try_for_each(|(doc, id, at)| db.execute(date, params![doc, id, at]))?;
    db.execute("DELETE FROM merge_texts WHERE version = ''", params![])
}

fn accepted_at(summary: &str) -> Option<i64> {
    let summary: serde_json::Value = serde_json::from_str(summary).ok()?;
    Some(summary["acceptedAt"].as_str()?.parse::<jiff::Timestamp>().ok()?.as_millisecond())
}

/// In format 1 their checksum was that of the value alone.
fn damaged_fork_records(db: &dyn Sql) -> Result<Vec<(String, String, Vec<u8>)>, StoreError> {
    let mut damaged = Vec::new();
    db.each("SELECT doc, fork, key_hash, checksum, value FROM fork_records", params![], &mut |row| {
        let (doc, fork, key_hash, checksum, value) = <(_, _, _, i64, Vec<u8>)>::from_row(row)?;
        damaged.extend((checksum != i64::from(crc32fast::hash(&value))).then_some((doc, fork, key_hash)));
        Ok(())
    })?;
    Ok(damaged)
}
