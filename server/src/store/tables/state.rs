//! The one row about the store itself. A backup leaves it out.

use crate::store::error::{StoreError, damaged};
use crate::store::sql::{Sql, params};

pub fn settled_time(db: &dyn Sql) -> Result<i64, StoreError> {
    number(db, "settled_at")
}

pub fn set_settled_time(db: &dyn Sql, time: i64) -> Result<(), StoreError> {
    db.execute("UPDATE store_state SET settled_at = ?1", params![time])
}

/// How many commits a store with a journal has made.
pub fn commits(db: &dyn Sql) -> Result<i64, StoreError> {
    number(db, "commits")
}

/// How many rows the journal should have.
pub fn journal_rows(db: &dyn Sql) -> Result<i64, StoreError> {
    number(db, "journal_rows")
}

pub fn count_commit(db: &dyn Sql, commits: i64, journal_rows: i64) -> Result<(), StoreError> {
    db.execute("UPDATE store_state SET commits = ?1, journal_rows = ?2", params![commits, journal_rows])
}

fn number(db: &dyn Sql, column: &str) -> Result<i64, StoreError> {
    let found = db.one(&format!("SELECT {column} FROM store_state"), params![])?;
    found.ok_or_else(|| damaged("the table store_state is empty"))
}
