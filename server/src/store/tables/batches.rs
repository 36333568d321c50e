//! Batches, and whom they are shared with. Each fork's own row says which batch it is in.

use super::checked::CheckedTable;
use super::checked::ColumnType::{Integer, Text};
use crate::store::error::StoreError;
use crate::store::sql::{Param, Sql, ToParam, params};
use crate::store::values::{Reviewers, StoredBatch};
use crate::store::write::BatchWrite;

pub static BATCHES: CheckedTable = CheckedTable::new(
    "batches",
    &["id"],
    &[
        ("id", Text),
        ("owner", Text),
        ("agent", Text),
        ("title", Text),
        ("created_at", Integer),
        ("is_closed", Integer),
        ("accepting", Text),
        ("accepted", Text),
    ],
)
.numbered_by("number");

pub static BATCH_REVIEWERS: CheckedTable =
    CheckedTable::new("batch_reviewers", &["batch", "user_id"], &[("batch", Text), ("user_id", Text)]);

/// A batch whose forks have all been settled one by one has nothing to review, so it takes up no place.
const IS_IN_USE: &str = "is_closed = 0 AND (NOT EXISTS (SELECT 1 FROM forks WHERE batch = batches.id)
    OR EXISTS (SELECT 1 FROM forks WHERE batch = batches.id AND is_open = 1))";

pub fn find(db: &dyn Sql, id: &str) -> Result<Option<StoredBatch>, StoreError> {
    let Some((id, owner, agent, title, created_at, is_closed, accepting, accepted)) =
        BATCHES.one::<(String, _, _, _, _, _, _, _)>(db, &["id"], params![id])?
    else {
        return Ok(None);
    };
    let rows: Vec<(String, String)> = BATCH_REVIEWERS.intact(db, &["batch"], "ORDER BY user_id", params![id])?;
    let reviewers = Reviewers::from_rows(rows.into_iter().map(|(_, user)| user));
    Ok(Some(StoredBatch { id, owner, agent, title, created_at, is_closed, reviewers, accepting, accepted }))
}

/// The ids of a user's batches that count against the limit of open forks, oldest first.
pub fn in_use(db: &dyn Sql, owner: &str) -> Result<Vec<String>, StoreError> {
    db.all(&format!("SELECT id FROM batches WHERE owner = ?1 AND {IS_IN_USE} ORDER BY number"), params![owner])
}

/// The ids of the batches whose accept has begun and not ended.
pub fn accepting(db: &dyn Sql) -> Result<Vec<String>, StoreError> {
    db.all("SELECT id FROM batches WHERE accepting IS NOT NULL", params![])
}

/// All but `Create` change a row that is there, so that none brings back the batch of an erased user.
pub fn apply(db: &dyn Sql, id: &str, write: &BatchWrite, now: i64) -> Result<(), StoreError> {
    let nothing = Param::Text(None);
    let set = |changes: &[(&str, Param)]| BATCHES.update(db, &["id"], "", params![id], changes);
    match write {
        BatchWrite::Create { owner, agent, title } => {
            let no_accept: Option<&str> = None;
            BATCHES.insert(db, params![id, owner, agent, title, now, false, no_accept, no_accept])
        }
        BatchWrite::Share(reviewers) => {
            db.execute("DELETE FROM batch_reviewers WHERE batch = ?1", params![id])?;
            reviewers.rows().try_for_each(|user| BATCH_REVIEWERS.insert(db, params![id, user]))
        }
        BatchWrite::BeginAccept(accepting) => set(&[("accepting", accepting.to_param())]),
        BatchWrite::EndAccept { accepting, accepted } => {
            let changes = [("accepting", nothing), ("accepted", accepted.to_param())];
            BATCHES.update(db, &["id", "accepting"], "", params![id, accepting], &changes)
        }
        BatchWrite::ForgetAccept => set(&[("accepted", nothing)]),
        BatchWrite::Close => set(&[("is_closed", true.to_param()), ("title", nothing)]),
    }
}

/// Deletes the batches from before a time that have no forks, or none any more.
pub fn prune(db: &dyn Sql, created_before: i64) -> Result<(), StoreError> {
    let condition = "created_at < ?1 AND NOT EXISTS (SELECT 1 FROM forks WHERE batch = batches.id)";
    delete(db, condition, params![created_before])
}

/// Deletes the batch of a fork that is about to be erased, if that is its last. It would otherwise read as a new one.
pub fn erase_with_last_fork(db: &dyn Sql, fork: &str) -> Result<(), StoreError> {
    let condition = "id = (SELECT batch FROM forks WHERE forks.id = ?1)
        AND NOT EXISTS (SELECT 1 FROM forks WHERE batch = batches.id AND forks.id != ?1)";
    delete(db, condition, params![fork])
}

pub fn erase_user(db: &dyn Sql, user: &str) -> Result<(), StoreError> {
    delete(db, "owner = ?1", params![user])?;
    db.execute("DELETE FROM batch_reviewers WHERE user_id = ?1", params![user])
}

fn delete(db: &dyn Sql, condition: &str, params: &[Param]) -> Result<(), StoreError> {
    let reviewers = format!("DELETE FROM batch_reviewers WHERE batch IN (SELECT id FROM batches WHERE {condition})");
    db.execute(&reviewers, params)?;
    db.execute(&format!("DELETE FROM batches WHERE {condition}"), params)
}
