//! Who reviews each fork, and who else has left their name in one.
//!
//! A fork's state says the same. These rows find the forks of a reviewer, and a lost one only keeps them out.

use std::collections::HashMap;

use super::checked::CheckedTable;
use super::checked::ColumnType::{Integer, Text};
use crate::store::error::StoreError;
use crate::store::sql::{Param, Sql, params};
use crate::store::values::{ForkHeader, Reviewers};

/// A row that is not `is_named` is of someone who has commented on the fork, or has settled some of it.
pub static FORK_REVIEWERS: CheckedTable = CheckedTable::new(
    "fork_reviewers",
    &["fork", "user_id", "is_named"],
    &[("fork", Text), ("user_id", Text), ("doc", Text), ("is_named", Integer)],
);

pub fn of(db: &dyn Sql, fork: &str) -> Result<Reviewers, StoreError> {
    let named = "AND is_named = 1 ORDER BY user_id";
    let rows: Vec<(String, String)> = FORK_REVIEWERS.intact(db, &["fork"], named, params![fork])?;
    Ok(Reviewers::from_rows(rows.into_iter().map(|(_, user)| user)))
}

/// The reviewers of each shared fork in a batch.
pub fn in_batch(db: &dyn Sql, batch: &str) -> Result<HashMap<String, Reviewers>, StoreError> {
    let named = "AND is_named = 1 AND fork IN (SELECT id FROM forks WHERE batch = ?1) ORDER BY fork, user_id";
    let rows: Vec<(String, String)> = FORK_REVIEWERS.intact(db, &[], named, params![batch])?;
    let reviewers = |rows: &[(String, String)]| Reviewers::from_rows(rows.iter().map(|(_, user)| user.clone()));
    Ok(rows.chunk_by(|a, b| a.0 == b.0).map(|rows| (rows[0].0.clone(), reviewers(rows))).collect())
}

/// The open forks that are shared with a user or with writers, oldest first, each with its document.
pub fn open_for(db: &dyn Sql, user: &str) -> Result<Vec<(String, String)>, StoreError> {
    let select = "SELECT id, doc FROM forks WHERE is_open = 1 AND owner != ?1
        AND id IN (SELECT fork FROM fork_reviewers WHERE user_id IN (?1, ?2) AND is_named = 1) ORDER BY number";
    db.all(select, params![user, Reviewers::WRITERS])
}

pub fn set(db: &dyn Sql, ForkHeader { id, doc, reviewers, .. }: &ForkHeader) -> Result<(), StoreError> {
    db.execute("DELETE FROM fork_reviewers WHERE fork = ?1 AND is_named = 1", params![id])?;
    reviewers.rows().try_for_each(|user| FORK_REVIEWERS.insert(db, params![id, user, doc, true]))
}

pub fn note_participant(db: &dyn Sql, doc: &str, fork: &str, user: &str) -> Result<(), StoreError> {
    FORK_REVIEWERS.insert_if_new(db, params![fork, user, doc, false])
}

/// Deletes the forks for which `condition` holds, with their rows here.
pub fn delete_forks(db: &dyn Sql, condition: &str, params: &[Param]) -> Result<(), StoreError> {
    db.execute(&format!("DELETE FROM fork_reviewers WHERE fork IN (SELECT id FROM forks WHERE {condition})"), params)?;
    db.execute(&format!("DELETE FROM forks WHERE {condition}"), params)
}

/// The open forks must have forgotten the user already. A closed one that names them goes whole.
pub fn erase_user(db: &dyn Sql, user: &str) -> Result<(), StoreError> {
    let closed =
        "SELECT id FROM forks WHERE is_open = 0 AND id IN (SELECT fork FROM fork_reviewers WHERE user_id = ?1)";
    for fork in db.all::<String>(closed, params![user])? {
        delete_forks(db, "id = ?1", params![fork])?;
    }
    db.execute("DELETE FROM fork_reviewers WHERE user_id = ?1", params![user])
}
