//! What is kept of forks, their merges, and the answers to requests that may be repeated.

use yfork_core::fork::Record;

use super::{Existence, StoreError};
use crate::DocName;

/// The reads. Times are milliseconds since the Unix epoch.
pub trait ForkStore {
    fn header(&self, fork: &str) -> Result<Option<ForkHeader>, StoreError>;

    fn state(&self, fork: &str) -> Result<Option<String>, StoreError>;

    fn memory(&self, fork: &str) -> Result<Option<String>, StoreError>;

    /// A user's open forks, oldest first.
    fn open_of(&self, owner: &str) -> Result<Vec<ForkHeader>, StoreError>;

    /// The open forks that were not used after this time.
    fn idle(&self, unused_since: i64) -> Result<Vec<ForkHeader>, StoreError>;

    fn in_document(&self, doc: &str) -> Result<StoredForks, StoreError>;

    /// Whether the document exists, and the summaries of its merges, newest first, that are older than `after`.
    fn merges(&self, doc: &str, after: Option<&str>, limit: usize) -> Result<(Existence, Vec<String>), StoreError>;

    fn merge(&self, doc: &str, id: &str) -> Result<Option<StoredMerge>, StoreError>;

    fn answer(&self, key: &[u8]) -> Result<Option<Answer>, StoreError>;
}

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
        user: String,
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
#[derive(Clone, Debug)]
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

#[derive(Clone, Debug)]
pub struct StoredMerge {
    /// What the history shows, as JSON.
    pub summary: String,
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
