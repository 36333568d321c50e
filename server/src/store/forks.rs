//! What is kept of forks, their merges, and the answers to requests that may be repeated.

use sha2::{Digest, Sha256};
use yfork_forks::Record;

use super::sql::{Param, Sql, params};
use super::{Store, StoreError, pseudonym};
use crate::common::DocName;

#[derive(Clone, Debug)]
pub enum ForkWrite {
    /// Storing a fork as closed also erases its records and its memory.
    Put {
        header: ForkHeader,
        is_open: bool,
        used_at: i64,
        state: String,
    },
    Records {
        doc: DocName,
        records: Vec<Record>,
    },
    /// The assistant's conversation. It is apart from the state, which is rewritten far more often.
    Memory {
        fork: String,
        memory: String,
    },
    Merge {
        doc: DocName,
        id: String,
        entry: MergeEntry,
        merge: StoredMerge,
    },
    Answer {
        key: Vec<u8>,
        user: String,
        answer: Answer,
    },
    Prune {
        closed_before: i64,
        answered_before: i64,
    },
}

/// Whose a fork is, and where.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct ForkHeader {
    pub id: String,
    pub doc: DocName,
    pub owner: String,
    pub agent: Option<String>,
}

/// A document's open forks.
#[derive(Debug, Default)]
pub struct StoredForks {
    pub states: Vec<String>,
    pub records: Vec<Record>,
}

/// What the history shows of a merge. Who made it is apart from the rest, so that it can be erased.
#[derive(Clone, Debug)]
pub struct MergeEntry {
    pub user: Option<String>,
    pub user_name: Option<String>,
    /// JSON.
    pub summary: String,
}

#[derive(Clone, Debug)]
pub struct StoredMerge {
    /// What a revert needs.
    pub record: Vec<u8>,
    pub update: Vec<u8>,
}

/// The answer to a request with an `Idempotency-Key`.
#[derive(Clone, Debug)]
pub struct Answer {
    /// The hash of the request's path and query.
    pub target: Vec<u8>,
    /// None if the request's body was not read to its end.
    pub body_hash: Option<Vec<u8>>,
    pub status: u16,
    /// JSON, with null in the place of `fork`.
    pub body: String,
    pub fork: Option<String>,
}

/// The reads. Times are milliseconds since the Unix epoch.
pub struct ForkStore<'a>(&'a dyn Store);

impl dyn Store {
    pub fn forks(&self) -> ForkStore<'_> {
        ForkStore(self)
    }
}

impl ForkStore<'_> {
    pub fn header(&self, fork: &str) -> Result<Option<ForkHeader>, StoreError> {
        Ok(self.headers("id = ?1", params![fork])?.pop())
    }

    /// A user's open forks, oldest first.
    pub fn open_of(&self, owner: &str) -> Result<Vec<ForkHeader>, StoreError> {
        self.headers("owner = ?1 AND is_open = 1 ORDER BY number", params![owner])
    }

    /// The open forks that were not used after this time.
    pub fn idle(&self, unused_since: i64) -> Result<Vec<ForkHeader>, StoreError> {
        self.headers("is_open = 1 AND used_at <= ?1", params![unused_since])
    }

    fn headers(&self, condition: &str, params: &[Param]) -> Result<Vec<ForkHeader>, StoreError> {
        let select = format!("SELECT id, doc, owner, agent FROM forks WHERE {condition}");
        let rows = self.0.read(|db| db.all(&select, params))?;
        Ok(rows.into_iter().map(|(id, doc, owner, agent)| ForkHeader { id, doc, owner, agent }).collect())
    }

    pub fn state(&self, fork: &str) -> Result<Option<String>, StoreError> {
        self.0.read(|db| db.one("SELECT state FROM forks WHERE id = ?1", params![fork]))
    }

    pub fn memory(&self, fork: &str) -> Result<Option<String>, StoreError> {
        self.0.read(|db| db.one("SELECT memory FROM fork_memories WHERE fork = ?1", params![fork]))
    }

    pub fn in_document(&self, doc: &str) -> Result<StoredForks, StoreError> {
        let (states, rows) = self.0.read(|db| {
            let states = db.all("SELECT state FROM forks WHERE doc = ?1 AND is_open = 1", params![doc])?;
            Ok((states, db.all("SELECT fork, key, checksum, value FROM fork_records WHERE doc = ?1", params![doc])?))
        })?;
        let records = rows.into_iter().map(|(fork, key, checksum, value): (_, _, u32, Vec<u8>)| {
            let is_intact = crc32fast::hash(&value) == checksum;
            let record = is_intact.then_some(Record { fork, key, value: Some(value) });
            record.ok_or_else(|| StoreError::Damaged("a fork's record fails its checksum".into()))
        });
        Ok(StoredForks { states, records: records.collect::<Result<_, _>>()? })
    }

    /// The document's merges that are older than `after`, newest first.
    pub fn merges(&self, doc: &str, after: Option<&str>, limit: usize) -> Result<Vec<MergeEntry>, StoreError> {
        let select = "SELECT user_id, user_name, summary FROM merges
            WHERE doc = ?1 AND number < CASE WHEN ?2 IS NULL THEN ?4 ELSE (SELECT number FROM merges WHERE id = ?2) END
            ORDER BY number DESC LIMIT ?3";
        let rows = self.0.read(|db| db.all(select, params![doc, after, limit, i64::MAX]))?;
        Ok(rows.into_iter().map(|(user, user_name, summary)| MergeEntry { user, user_name, summary }).collect())
    }

    pub fn merge(&self, doc: &str, id: &str) -> Result<Option<StoredMerge>, StoreError> {
        let select = "SELECT record, yjs_update FROM merges WHERE doc = ?1 AND id = ?2";
        Ok(self.0.read(|db| db.one(select, params![doc, id]))?.map(|(record, update)| StoredMerge { record, update }))
    }

    pub fn answer(&self, key: &[u8]) -> Result<Option<Answer>, StoreError> {
        let select = "SELECT target, body_hash, status, body, fork FROM answers WHERE key = ?1";
        let row = self.0.read(|db| db.one(select, params![key]))?;
        Ok(row.map(|(target, body_hash, status, body, fork)| Answer { target, body_hash, status, body, fork }))
    }
}

pub fn apply(db: &dyn Sql, write: &ForkWrite, now: i64) -> Result<(), StoreError> {
    match write {
        ForkWrite::Put { header: ForkHeader { id, doc, owner, agent }, is_open, used_at, state } => {
            if !is_open {
                db.execute("DELETE FROM fork_records WHERE doc = ?1 AND fork = ?2", params![doc, id])?;
                db.execute("DELETE FROM fork_memories WHERE fork = ?1", params![id])?;
            }
            let upsert = "INSERT INTO forks (id, doc, owner, agent, is_open, used_at, state)
                VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (id) DO UPDATE SET is_open = ?5, used_at = ?6, state = ?7";
            db.execute(upsert, params![id, doc, owner, agent, is_open, used_at, state])
        }
        ForkWrite::Records { doc, records } => records.iter().try_for_each(|record| write_record(db, doc, record)),
        ForkWrite::Memory { fork, memory } => db.execute(
            "INSERT INTO fork_memories VALUES (?1, ?2) ON CONFLICT (fork) DO UPDATE SET memory = ?2",
            params![fork, memory],
        ),
        ForkWrite::Merge { doc, id, entry, merge } => db.execute(
            "INSERT INTO merges (id, doc, user_id, user_name, summary, record, yjs_update)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            params![id, doc, entry.user, entry.user_name, entry.summary, merge.record, merge.update],
        ),
        ForkWrite::Answer { key, user, answer: Answer { target, body_hash, status, body, fork } } => db.execute(
            "INSERT INTO answers VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (key) DO NOTHING",
            params![key, pseudonym(user), now, target, body_hash, status, fork, body],
        ),
        ForkWrite::Prune { closed_before, answered_before } => {
            db.execute("DELETE FROM forks WHERE is_open = 0 AND used_at < ?1", params![closed_before])?;
            db.execute("DELETE FROM answers WHERE at < ?1", params![answered_before])
        }
    }
}

fn write_record(db: &dyn Sql, doc: &str, Record { fork, key, value }: &Record) -> Result<(), StoreError> {
    let key_hash = &Sha256::digest(key)[..16];
    let Some(value) = value else {
        let delete = "DELETE FROM fork_records WHERE doc = ?1 AND fork = ?2 AND key_hash = ?3";
        return db.execute(delete, params![doc, fork, key_hash]);
    };
    let upsert = "INSERT INTO fork_records VALUES (?1, ?2, ?3, ?4, ?5, ?6)
        ON CONFLICT (doc, fork, key_hash) DO UPDATE SET checksum = ?5, value = ?6";
    db.execute(upsert, params![doc, fork, key_hash, key, crc32fast::hash(value), value])
}

pub fn erase_document(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    let statements = [
        "DELETE FROM answers WHERE fork IN (SELECT id FROM forks WHERE doc = ?1)",
        "DELETE FROM fork_memories WHERE fork IN (SELECT id FROM forks WHERE doc = ?1)",
        "DELETE FROM fork_records WHERE doc = ?1",
        "DELETE FROM forks WHERE doc = ?1",
        "DELETE FROM merges WHERE doc = ?1",
    ];
    statements.into_iter().try_for_each(|sql| db.execute(sql, params![doc]))
}
