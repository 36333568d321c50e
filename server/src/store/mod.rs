//! What is kept on disk. `Store` is a database; `Storage` puts group commit in front of one.

mod forks;
mod record;
mod sqlite;
mod storage;

use std::time::Duration;

use bytes::Bytes;

pub use self::forks::{Answer, ForkHeader, ForkStore, ForkWrite, StoredForks, StoredMerge};
pub use self::sqlite::Sqlite;
pub use self::storage::{Storage, Ticket};
use crate::DocName;

/// A database. Its methods block, so the server calls them through [`Storage`].
pub trait Store: Send + Sync + 'static {
    /// Makes all the writes, in order, or none of them. They are fsynced when it returns.
    /// With no writes it still touches the disk, to learn whether that works.
    fn commit(&self, writes: &[&Write]) -> Result<(), StoreError>;

    /// Leaves the database tidy at shutdown. Nothing is lost without it.
    fn close(&self) -> Result<(), StoreError> {
        Ok(())
    }

    fn document(&self, doc: &str) -> Result<StoredDocument, StoreError>;

    /// Documents in name order.
    fn list(&self, query: &ListQuery) -> Result<Vec<Listed>, StoreError>;

    fn revocations(&self) -> Result<Vec<Revocation>, StoreError>;

    fn tokens_spent(&self, user: &str, day: u32) -> Result<u64, StoreError>;

    fn forks(&self) -> &dyn ForkStore;
}

/// One change to the store. None can be refused for its content, so a failed one can be tried again.
#[derive(Clone, Debug)]
pub enum Write {
    /// Makes an empty document, or revives a deleted one. `retired` replaces what `Delete` left.
    Create {
        doc: DocName,
        retired: Vec<u8>,
    },
    /// Adds a Yjs update to the document's log.
    Append {
        doc: DocName,
        update: Bytes,
    },
    /// Replaces the document's log with one update that holds all of it.
    Compact {
        doc: DocName,
        snapshot: Bytes,
    },
    /// Sets the editor's schema, as JSON.
    Schema {
        doc: DocName,
        schema: String,
    },
    /// Erases the document with all that belongs to it, but for its name and its state vector.
    Delete {
        doc: DocName,
        retired: Vec<u8>,
    },
    Revoke(Revocation),
    /// Adds model tokens to what a user has spent on a day, counted from the Unix epoch. Only the last day is kept.
    Spend {
        user: String,
        day: u32,
        tokens: u32,
    },
    Fork(ForkWrite),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Existence {
    #[default]
    Missing,
    Present,
    Deleted,
}

#[derive(Debug, Default)]
pub struct StoredDocument {
    pub existence: Existence,
    /// The log, oldest first. Every checksum has been verified.
    pub updates: Vec<Bytes>,
    pub schema: Option<String>,
    /// The encoded state vector of the deleted documents of this name, or nothing.
    pub retired: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct ListQuery {
    pub prefix: String,
    /// Only names that sort after this one.
    pub after: String,
    /// Milliseconds since the Unix epoch.
    pub changed_since: i64,
    pub limit: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    pub name: String,
    /// Milliseconds since the Unix epoch.
    pub updated_at: i64,
}

/// Ends a user's tokens, in one document or everywhere.
#[derive(Clone, Debug)]
pub struct Revocation {
    pub user: String,
    pub doc: Option<String>,
    /// Tokens issued until this time, since the Unix epoch.
    pub until: Duration,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// The database cannot be read or written now: a full disk, an I/O error.
    #[error("the store failed: {0}")]
    Unavailable(String),
    /// A record fails its checksum or cannot be decoded.
    #[error("damaged record: {0}")]
    Damaged(String),
    /// Another server has the data folder open.
    #[error("another yfork server is using it")]
    Locked,
    /// A later yfork wrote the store.
    #[error("its format is version {found}, and this yfork reads up to version {known}; upgrade yfork")]
    TooNew { found: usize, known: usize },
}
