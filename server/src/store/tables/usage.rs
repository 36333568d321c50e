//! What the models were used for, by day, tenant, user and model.

use std::ops::RangeInclusive;

use super::checked::ColumnType::{Integer, Text};
use super::checked::{CheckedRow, CheckedTable};
use crate::store::error::StoreError;
use crate::store::sql::{Sql, params};
use crate::store::values::UsageRow;

/// `tenant` and `user_id` are empty where there is none, since a key cannot be null.
pub static USAGE: CheckedTable = CheckedTable::new(
    "usage",
    &["day", "tenant", "user_id", "model"],
    &[
        ("day", Integer),
        ("tenant", Text),
        ("user_id", Text),
        ("model", Text),
        ("runs", Integer),
        ("input_tokens", Integer),
        ("cached_input_tokens", Integer),
        ("output_tokens", Integer),
    ],
);

/// The most that one write adds. It is more than anyone spends, and small enough
/// that a model's absurd figures cannot overflow a sum.
const MAX_ADDED: u64 = 1 << 44;

pub fn usage(
    db: &dyn Sql,
    days: RangeInclusive<u32>,
    after: Option<&UsageRow>,
    limit: usize,
) -> Result<Vec<UsageRow>, StoreError> {
    let page = "AND day >= ?1 AND day <= ?2 AND (day, tenant, user_id, model) > (?3, ?4, ?5, ?6)
            ORDER BY day, tenant, user_id, model LIMIT ?7";
    let (day, tenant, user, model) = after.map_or((-1, "", "", ""), key);
    let rows = USAGE.rows(db, &[], page, params![days.start(), days.end(), day, tenant, user, model, limit])?;
    rows.into_iter().map(decode).collect()
}

fn key(row: &UsageRow) -> (i64, &str, &str, &str) {
    (row.day.into(), row.tenant.as_deref().unwrap_or(""), row.user.as_deref().unwrap_or(""), &row.model)
}

fn decode(row: CheckedRow) -> Result<UsageRow, StoreError> {
    let (day, tenant, user, model, runs, input_tokens, cached_input_tokens, output_tokens) = row.decode()?;
    let [tenant, user] = [tenant, user].map(|name: String| (!name.is_empty()).then_some(name));
    Ok(UsageRow { day, tenant, user, model, runs, input_tokens, cached_input_tokens, output_tokens })
}

pub fn add(db: &dyn Sql, row: &UsageRow) -> Result<(), StoreError> {
    let (day, tenant, user, model) = key(row);
    let [runs, input, cached, output] =
        [row.runs, row.input_tokens, row.cached_input_tokens, row.output_tokens].map(|count| count.min(MAX_ADDED));
    let sums = USAGE.set_integers(&[
        ("runs", "usage.runs + excluded.runs"),
        ("input_tokens", "usage.input_tokens + excluded.input_tokens"),
        ("cached_input_tokens", "usage.cached_input_tokens + excluded.cached_input_tokens"),
        ("output_tokens", "usage.output_tokens + excluded.output_tokens"),
    ]);
    USAGE.insert_or(
        db,
        params![day, tenant, user, model, runs, input, cached, output],
        &format!("DO UPDATE SET {sums}"),
    )
}

/// The totals stay, under no user's name.
pub fn erase_user(db: &dyn Sql, user: &str) -> Result<(), StoreError> {
    let rows = USAGE.rows(db, &["user_id"], "/* locked */", params![user])?;
    db.execute("DELETE FROM usage WHERE user_id = ?1", params![user])?;
    rows.into_iter().flat_map(decode).try_for_each(|row| add(db, &UsageRow { user: None, ..row }))
}
