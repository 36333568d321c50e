//! What is kept on disk. A [`Store`] is a database, and [`Storage`] puts group commit in front of one.
//!
//! Each topic's reads and writes are written once, over [`sql::Sql`]. The two stores only provide transactions.

mod announcer;
mod appends;
pub mod backup;
mod claim;
mod documents;
mod folder;
mod forks;
mod format;
mod location;
pub mod outbox;
mod postgres;
mod record;
pub mod sql;
mod sqlite;
mod storage;
#[cfg(test)]
mod tests;
mod users;
mod versions;
mod writer;
mod writes;

pub use self::claim::Epoch;
pub use self::documents::{Existence, ListQuery, Listed, StoredDocument};
pub use self::folder::DataFolder;
pub use self::forks::{Answer, ForkHeader, ForkWrite, MergeEntry, StoredForks, StoredMerge};
pub use self::location::{Sharing, StoreLocation};
pub use self::postgres::Postgres;
use self::sql::Sql;
pub use self::sqlite::Sqlite;
pub use self::storage::Storage;
pub use self::users::{Revocation, pseudonym};
pub use self::versions::{Version, VersionKind, VersionWrite};
pub use self::writer::Ticket;
pub use self::writes::Write;

/// A database. Its methods block, so the server calls them through [`Storage`].
pub trait Store: Send + Sync + 'static {
    /// Makes the batches' writes, in order, or none of them. They are fsynced when it returns. It leaves out the
    /// batches whose epoch has passed, and gives their tickets. A batch that an earlier call stored, though that call
    /// failed, is not stored again. With no writes it still touches the disk, to learn whether that works.
    fn commit(&self, batches: &[&Batch]) -> Result<Vec<Ticket>, StoreError>;

    /// Runs `read` on one consistent state of the database, beside the writer.
    fn snapshot(&self, read: &mut Work) -> Result<(), StoreError>;

    /// Runs `work` in one transaction that may take long, and that gives rows their own numbers.
    fn fill(&self, work: &mut Work) -> Result<(), StoreError>;

    /// Ends the document's epoch, once a commit that relies on it has ended, and begins a later one. None from a store
    /// that only this process can write.
    fn claim(&self, _doc: &str) -> Result<Option<u64>, StoreError> {
        Ok(None)
    }

    /// Leaves the database tidy at shutdown. Nothing is lost without it.
    fn close(&self) -> Result<(), StoreError>;
}

/// What is done in one transaction.
pub type Work<'a> = dyn FnMut(&dyn Sql) -> Result<(), StoreError> + 'a;

impl dyn Store + '_ {
    pub fn read<T>(&self, mut read: impl FnMut(&dyn Sql) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let mut result = None;
        self.snapshot(&mut |db| read(db).map(|value| result = Some(value)))?;
        Ok(result.expect("a snapshot that succeeds has run its read"))
    }
}

/// Writes that are stored together or not at all.
#[derive(Debug, Default)]
pub struct Batch {
    pub ticket: Ticket,
    pub writes: Vec<Write>,
    /// The batch is left out unless this is still its document's epoch.
    pub epoch: Option<Epoch>,
    /// Whether the epoch ends with this batch.
    pub is_last: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// The database cannot be read or written now: a full disk, an I/O error, a lost connection.
    #[error("the store failed: {0}")]
    Unavailable(String),
    /// A record fails its checksum or cannot be decoded.
    #[error("damaged record: {0}")]
    Damaged(String),
    /// Another server has the store to itself, or this one wants that.
    #[error("another yfork server is using it")]
    Locked,
    /// The document must be loaded again before it is written: its epoch has passed, or a commit's fate is unknown.
    #[error("the document has been claimed again since it was loaded")]
    Fenced,
    /// A later yfork wrote the store.
    #[error("its format is version {found}, and this yfork reads up to version {known}; upgrade yfork")]
    TooNew { found: usize, known: usize },
    /// An earlier yfork wrote it, and it was opened only to be read.
    #[error("its format is version {found}, and this yfork's is {known}; use a yfork of that version")]
    TooOld { found: usize, known: usize },
    /// The file or the database holds something else.
    #[error("it is not a yfork store")]
    Foreign,
}

fn unavailable(error: impl ToString) -> StoreError {
    StoreError::Unavailable(error.to_string())
}

impl From<StoreError> for crate::common::ApiError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Damaged(_) => Self::new(
                axum::http::StatusCode::INTERNAL_SERVER_ERROR,
                "damaged",
                "the document's stored data is damaged; restore it from a backup, or delete it",
            ),
            StoreError::Fenced => Self::unavailable("moved", "the document is being loaded again; try again"),
            _ => Self::unavailable("store_unavailable", "the store is not working; try again later"),
        }
    }
}
