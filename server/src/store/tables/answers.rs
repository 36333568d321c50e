//! The answers to requests that may be repeated.

use super::checked::CheckedTable;
use super::checked::ColumnType::{Blob, Integer, Text};
use crate::store::error::StoreError;
use crate::store::sql::{Param, Sql, params};
use crate::store::values::{KeptAnswer, pseudonym};

pub static ANSWERS: CheckedTable = CheckedTable::new(
    "answers",
    &["key"],
    &[
        ("key", Blob),
        ("target", Blob),
        ("body_hash", Blob),
        ("status", Integer),
        ("body", Text),
        ("fork", Text),
        ("user_id", Text),
        ("at", Integer),
    ],
);

pub fn answer(db: &dyn Sql, key: &[u8]) -> Result<Option<KeptAnswer>, StoreError> {
    let row = ANSWERS.one::<(Vec<u8>, _, _, _, _, _)>(db, &["key"], params![key])?;
    Ok(row.map(|(_, target, body_hash, status, body, fork)| KeptAnswer { target, body_hash, status, body, fork }))
}

pub fn put(db: &dyn Sql, key: &[u8], user: &str, answer: &KeptAnswer, now: i64) -> Result<(), StoreError> {
    let KeptAnswer { target, body_hash, status, body, fork } = answer;
    ANSWERS.put(db, params![key, target, body_hash, status, body, fork, pseudonym(user), now])
}

pub fn forget(db: &dyn Sql, key: &[u8]) -> Result<(), StoreError> {
    db.execute("DELETE FROM answers WHERE key = ?1", params![key])
}

pub fn prune(db: &dyn Sql, before: i64) -> Result<(), StoreError> {
    db.execute("DELETE FROM answers WHERE at < ?1", params![before])
}

/// Empties the answers about a document's forks, which may quote it. The rows stay, so that no request is done twice.
pub fn erase_bodies(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    let about_its_forks = "AND fork IN (SELECT id FROM forks WHERE doc = ?1) AND body != 'null'";
    ANSWERS.update(db, &[], about_its_forks, params![doc], &[("body", Param::Text(Some("{}")))])
}

pub fn erase_document(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    db.execute("DELETE FROM answers WHERE fork IN (SELECT id FROM forks WHERE doc = ?1)", params![doc])
}

pub fn erase_user(db: &dyn Sql, user: &str) -> Result<(), StoreError> {
    db.execute("DELETE FROM answers WHERE user_id = ?1", params![pseudonym(user)])
}
