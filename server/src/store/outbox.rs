//! The table of webhook events that are still to be delivered.
//!
//! Several nodes work on it, inside the transactions that save their edits. So a statement passes over the rows that
//! another has locked, and never waits: whoever holds such a row is replacing it or sending it.

use super::sql::{Sql, params};
use super::{Store, StoreError};
use crate::common::DocName;

pub(super) const DOC_CHANGED: &str = "doc.changed";

/// Times are milliseconds since the Unix epoch.
#[derive(Clone, Debug)]
pub enum OutboxWrite {
    /// A `doc.changed` replaces the document's earlier ones, except the oldest if that is still untried. So a dead
    /// receiver leaves at most two for a document, and steady typing cannot put the delivery off.
    Add(Event),
    /// Takes the `limit` longest-due events, counts an attempt for each, and keeps them from others until `until`.
    Claim {
        claim: String,
        now: i64,
        until: i64,
        limit: u32,
    },
    Postpone {
        id: String,
        due: i64,
    },
    Remove {
        id: String,
    },
}

#[derive(Clone, Debug)]
pub struct Event {
    pub id: String,
    pub kind: &'static str,
    pub doc: DocName,
    /// Whom the body names, for erasure.
    pub user: Option<String>,
    pub due: i64,
    pub body: String,
}

/// An event that a claim took.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claimed {
    pub id: String,
    pub body: String,
    /// Including the one to be made now.
    pub attempts: u32,
}

impl dyn Store + '_ {
    pub fn next_event_due(&self) -> Result<Option<i64>, StoreError> {
        self.read(|db| db.one("SELECT due FROM outbox ORDER BY due LIMIT 1", params![]))
    }

    pub fn claimed_events(&self, claim: &str) -> Result<Vec<Claimed>, StoreError> {
        let rows = self.read(|db| db.all("SELECT id, body, attempts FROM outbox WHERE claim = ?1", params![claim]))?;
        Ok(rows.into_iter().map(|(id, body, attempts)| Claimed { id, body, attempts }).collect())
    }

    /// How many forks are open, and how many events wait.
    pub fn counts(&self) -> Result<(i64, i64), StoreError> {
        let select = "SELECT (SELECT count(*) FROM forks WHERE is_open = 1), (SELECT count(*) FROM outbox)";
        Ok(self.read(|db| db.one(select, params![]))?.unwrap_or_default())
    }
}

pub(super) fn apply(db: &dyn Sql, write: &OutboxWrite) -> Result<(), StoreError> {
    match write {
        OutboxWrite::Add(Event { id, kind, doc, user, due, body }) => {
            if *kind == DOC_CHANGED {
                let replace = "DELETE FROM outbox WHERE id IN (SELECT id FROM outbox WHERE doc = ?1 AND kind = ?2
                    AND id NOT IN (SELECT id FROM outbox WHERE doc = ?1 AND kind = ?2 AND attempts = 0 ORDER BY due LIMIT 1)
                    /* unlocked */)";
                db.execute(replace, params![doc, kind])?;
            }
            let insert = "INSERT INTO outbox VALUES (?1, ?2, ?3, ?4, ?5, 0, NULL, ?6)";
            db.execute(insert, params![id, kind, doc, user, due, body])
        }
        OutboxWrite::Claim { claim, now, until, limit } => db.execute(
            "WITH taken AS MATERIALIZED (SELECT id FROM outbox WHERE due <= ?2 ORDER BY due LIMIT ?4 /* unlocked */)
             UPDATE outbox SET claim = ?1, due = ?3, attempts = attempts + 1 WHERE id IN (SELECT id FROM taken)",
            params![claim, now, until, limit],
        ),
        OutboxWrite::Postpone { id, due } => db.execute(
            "UPDATE outbox SET due = ?2 WHERE id = (SELECT id FROM outbox WHERE id = ?1 /* unlocked */)",
            params![id, due],
        ),
        OutboxWrite::Remove { id } => db
            .execute("DELETE FROM outbox WHERE id = (SELECT id FROM outbox WHERE id = ?1 /* unlocked */)", params![id]),
    }
}
