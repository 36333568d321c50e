//! How much of the store each user takes up.
//!
//! A row says how many bytes a user has ever sent to a document. That is only a weight: what the document takes up
//! today is measured, and shared out among its writers by their weights. So compacting, erasing and deleting give room
//! back by themselves. A row outlasts its document, whose name and state vector still take up a little.

use std::collections::HashMap;

use super::checked::CheckedTable;
use super::checked::ColumnType::{Integer, Text};
use crate::store::error::StoreError;
use crate::store::sql::{Sql, params};
use crate::store::values::{Contribution, Footprint, pseudonym};

/// Versions and merges keep several copies of what was sent, but not more than this. So whoever corrects one word of
/// an imported document does not pay for all of it.
const MAX_COPIES: u64 = 16;

/// `created_on` is the day on which this user last created the document, or 0.
pub static CONTRIBUTIONS: CheckedTable = CheckedTable::new(
    "contributions",
    &["user_id", "doc"],
    &[("user_id", Text), ("doc", Text), ("bytes", Integer), ("created_on", Integer)],
);

/// In one order on every node, so that two transactions cannot wait for each other's rows.
pub fn add(db: &dyn Sql, mut contributions: Vec<&Contribution>) -> Result<(), StoreError> {
    contributions.sort_by_key(|contribution| (&contribution.user, &contribution.doc));
    contributions.into_iter().try_for_each(|Contribution { user, doc, bytes, created_on }| {
        let day = "CASE WHEN excluded.created_on > 0 THEN excluded.created_on ELSE contributions.created_on END";
        let sums =
            CONTRIBUTIONS.set_integers(&[("bytes", "contributions.bytes + excluded.bytes"), ("created_on", day)]);
        CONTRIBUTIONS.insert_or(db, params![user, doc, bytes, created_on], &format!("DO UPDATE SET {sums}"))
    })
}

/// Goes through `tables`: those with a document's rows, and those with a user's own.
pub fn footprint(db: &dyn Sql, tables: &[&CheckedTable], user: &str, today: u32) -> Result<Footprint, StoreError> {
    let key = pseudonym(user);
    let sums = |table: &CheckedTable, doc: &str, value: &str| {
        let select = format!(
            "SELECT {doc}, CAST(sum({value}) AS BIGINT) FROM {} \
                WHERE {doc} IN (SELECT doc FROM contributions WHERE user_id = ?1) GROUP BY {doc}",
            table.name
        );
        db.all::<(String, u64)>(&select, params![key])
    };
    let (mut footprint, mut sizes) = (Footprint::default(), HashMap::<String, u64>::new());
    for table in tables {
        let column = |names: &[&str]| table.names().find(|name| names.contains(name));
        if let Some(doc) = column(&["doc"]).or_else(|| column(&["name"]).filter(|_| table.name == "documents")) {
            for (doc, size) in sums(table, doc, &table.row_size())? {
                *sizes.entry(doc).or_default() += size;
            }
        } else if let Some(owner) = column(&["owner", "user_id"]) {
            let size = format!("CAST(coalesce(sum({}), 0) AS BIGINT)", table.row_size());
            let select = format!("SELECT {size} FROM {} WHERE {owner} = ?1", table.name);
            footprint.bytes += db.one::<u64>(&select, params![user])?.unwrap_or(0);
        }
    }
    let weights = HashMap::<String, u64>::from_iter(sums(&CONTRIBUTIONS, "doc", "bytes")?);
    for (_, doc, sent, created_on) in
        CONTRIBUTIONS.intact::<(String, String, u64, u32)>(db, &["user_id"], "", params![key])?
    {
        let [size, all] = [&sizes, &weights].map(|sums| u128::from(sums.get(&doc).copied().unwrap_or(0)));
        let share = u64::try_from(size * u128::from(sent) / all.max(1)).unwrap_or(u64::MAX);
        footprint.bytes += share.min(sent.saturating_mul(MAX_COPIES));
        footprint.documents_today += u64::from(created_on == today);
    }
    Ok(footprint)
}

pub fn erase_user(db: &dyn Sql, user: &str) -> Result<(), StoreError> {
    db.execute("DELETE FROM contributions WHERE user_id = ?1", params![pseudonym(user)])
}
