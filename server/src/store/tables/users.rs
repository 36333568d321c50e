//! What is kept under a user's pseudonym: their revocations, and what they have spent on the model today. Also which
//! tokens are agents'.

use std::time::Duration;

use super::checked::CheckedTable;
use super::checked::ColumnType::{Blob, Integer, Text};
use crate::store::error::StoreError;
use crate::store::sql::{Sql, params};
use crate::store::values::{AgentToken, Revocation, pseudonym};

/// `doc` is empty for every document.
pub static REVOCATIONS: CheckedTable =
    CheckedTable::new("revocations", &["user_id", "doc"], &[("user_id", Text), ("doc", Text), ("until", Integer)])
        .counted();

pub static SPENDING: CheckedTable =
    CheckedTable::new("spending", &["user_id"], &[("user_id", Text), ("day", Integer), ("tokens", Integer)]);

pub static AGENT_TOKENS: CheckedTable =
    CheckedTable::new("agent_tokens", &["hash"], &[("hash", Blob), ("expires_at", Integer)]);

pub fn agent_tokens(db: &dyn Sql) -> Result<Vec<AgentToken>, StoreError> {
    let rows = AGENT_TOKENS.intact::<(Vec<u8>, u64)>(db, &[], "", params![])?.into_iter();
    let token = |(hash, expiry): (Vec<u8>, _)| {
        Some(AgentToken { hash: hash.try_into().ok()?, expires_at: Duration::from_millis(expiry) })
    };
    Ok(rows.filter_map(token).collect())
}

/// Also drops those that have expired.
pub fn add_agent_token(db: &dyn Sql, AgentToken { hash, expires_at }: &AgentToken) -> Result<(), StoreError> {
    db.execute("DELETE FROM agent_tokens WHERE expires_at < ?1", params![crate::common::clock::settled_millis()])?;
    AGENT_TOKENS.insert_if_new(db, params![hash[..], expires_at.as_millis() as i64])
}

pub fn revocations(db: &dyn Sql) -> Result<Vec<Revocation>, StoreError> {
    let rows: Vec<(_, String, _)> = REVOCATIONS.all(db, &[], "", params![])?;
    REVOCATIONS.require_count(db, None, || Ok(Some(rows.len() as i64)))?;
    let revocation = |(user, doc, until): (_, String, _)| Revocation {
        user,
        doc: (!doc.is_empty()).then_some(doc),
        until: Duration::from_millis(until),
    };
    Ok(rows.into_iter().map(revocation).collect())
}

pub fn tokens_spent(db: &dyn Sql, user: &str, day: u32) -> Result<u64, StoreError> {
    let row = SPENDING.one::<(String, u32, _)>(db, &["user_id", "day"], params![pseudonym(user), day])?;
    Ok(row.map_or(0, |(_, _, tokens)| tokens))
}

pub fn revoke(db: &dyn Sql, Revocation { user, doc, until }: &Revocation) -> Result<(), StoreError> {
    let if_later = "DO UPDATE SET until = excluded.until, checksum = excluded.checksum
        WHERE revocations.until < excluded.until";
    REVOCATIONS.insert_or(db, params![user, doc.as_deref().unwrap_or(""), until.as_millis() as i64], if_later)
}

pub fn spend(db: &dyn Sql, user: &str, day: u32, tokens: u32) -> Result<(), StoreError> {
    let user = pseudonym(user);
    db.execute("DELETE FROM spending WHERE user_id = ?1 AND day != ?2", params![user, day])?;
    let sum = SPENDING.set_integers(&[("tokens", "spending.tokens + excluded.tokens")]);
    SPENDING.insert_or(db, params![user, day, tokens], &format!("DO UPDATE SET {sum}"))
}

/// Revocations stay, since a revoked token must stay revoked.
pub fn erase(db: &dyn Sql, user: &str) -> Result<(), StoreError> {
    db.execute("DELETE FROM spending WHERE user_id = ?1", params![pseudonym(user)])
}
