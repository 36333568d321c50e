//! What is kept about users: their revocations, and what they have spent on the model. And how they are forgotten.

use std::time::Duration;

use sha2::{Digest, Sha256};

use super::sql::{Sql, params};
use super::{Store, StoreError};

/// Stands for a user in rows that only have to recognise them. So a revocation outlasts their erasure, and a row that
/// is written just after it names nobody.
pub fn pseudonym(user: &str) -> String {
    Sha256::digest(user).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Ends a user's tokens, in one document or everywhere.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Revocation {
    /// The user's [`pseudonym`].
    pub user: String,
    pub doc: Option<String>,
    /// Tokens issued until this time, since the Unix epoch.
    pub until: Duration,
}

impl dyn Store + '_ {
    pub fn revocations(&self) -> Result<Vec<Revocation>, StoreError> {
        let rows = self.read(|db| db.all("SELECT user_id, nullif(doc, ''), until FROM revocations", params![]))?;
        Ok(rows
            .into_iter()
            .map(|(user, doc, until)| Revocation { user, doc, until: Duration::from_millis(until) })
            .collect())
    }

    pub fn tokens_spent(&self, user: &str, day: u32) -> Result<u64, StoreError> {
        let select = "SELECT tokens FROM spending WHERE user_id = ?1 AND day = ?2";
        Ok(self.read(|db| db.one(select, params![pseudonym(user), day]))?.unwrap_or(0))
    }
}

pub fn revoke(db: &dyn Sql, Revocation { user, doc, until }: &Revocation) -> Result<(), StoreError> {
    let upsert = "INSERT INTO revocations VALUES (?1, coalesce(?2, ''), ?3)
        ON CONFLICT (user_id, doc) DO UPDATE SET until = ?3 WHERE revocations.until < ?3";
    db.execute(upsert, params![user, doc, until.as_millis() as i64])
}

pub fn spend(db: &dyn Sql, user: &str, day: u32, tokens: u32) -> Result<(), StoreError> {
    let upsert = "INSERT INTO spending VALUES (?1, ?2, ?3) ON CONFLICT (user_id)
        DO UPDATE SET tokens = CASE WHEN spending.day = ?2 THEN spending.tokens ELSE 0 END + ?3, day = ?2";
    db.execute(upsert, params![pseudonym(user), day, tokens])
}

pub fn erase(db: &dyn Sql, user: &str) -> Result<(), StoreError> {
    let by_name = [
        "DELETE FROM fork_records WHERE (doc, fork) IN (SELECT doc, id FROM forks WHERE owner = ?1)",
        "DELETE FROM fork_memories WHERE fork IN (SELECT id FROM forks WHERE owner = ?1)",
        "DELETE FROM forks WHERE owner = ?1",
        "UPDATE merges SET user_id = NULL, user_name = NULL WHERE user_id = ?1",
        "DELETE FROM outbox WHERE user_id = ?1",
    ];
    by_name.into_iter().try_for_each(|sql| db.execute(sql, params![user]))?;
    let by_pseudonym = ["DELETE FROM answers WHERE user_id = ?1", "DELETE FROM spending WHERE user_id = ?1"];
    by_pseudonym.into_iter().try_for_each(|sql| db.execute(sql, params![pseudonym(user)]))
}
