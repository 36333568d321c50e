//! A store: the transactions that a backend provides, and the reads that are made through them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use yfork_forks::Record;

use super::authorship::{AuthorsRead, Authorship};
use super::error::StoreError;
use super::sql::Sql;
use super::tables::{
    self, answers, authors, batches, contributions, documents, editors, forks, merges, outbox, state, usage, users,
    versions,
};
use super::values::{
    AgentToken, BatchMember, Claimed, DocumentInfo, Existence, Footprint, ForkHeader, KeptAnswer, ListQuery, Listed,
    MergeEntry, Revision, Revocation, StoredBatch, StoredDocument, StoredForks, StoredMerge, UsageRow, Version,
};
use super::write::{Batch, Ticket};
use crate::common::DocName;

/// A database. Its methods block, so the server calls them through `Storage`.
pub trait Store: Send + Sync + 'static {
    /// Makes the batches' writes, in order, or none of them. They are fsynced when it returns. It leaves out the
    /// batches whose epoch has passed, and gives their tickets. A batch that an earlier call stored, though that call
    /// failed, is not stored again. With no writes it still touches the disk, to learn whether that works.
    fn commit(&self, batches: &[&Batch]) -> Result<Vec<Ticket>, StoreError>;

    /// Runs `read` on one consistent state of the database, beside the writer.
    fn snapshot(&self, read: &mut Work) -> Result<(), StoreError>;

    /// Runs `work` in one transaction that may take long.
    fn fill(&self, work: &mut Work) -> Result<(), StoreError>;

    /// Whether [`Self::claim`] has anything to do.
    fn has_epochs(&self) -> bool {
        true
    }

    /// Ends the document's epoch, once a commit that relies on it has ended, and begins a later one. None from a store
    /// that only this process can write.
    fn claim(&self, _doc: &str) -> Result<Option<u64>, StoreError> {
        Ok(None)
    }

    /// Removes what deleted rows have left in the database's files, where yfork manages those. False if a reader
    /// still needs it.
    fn purge(&self) -> Result<bool, StoreError> {
        Ok(true)
    }

    /// Gives a little unused space back to the system, where yfork manages the files. Tells whether there is more.
    fn shrink(&self) -> Result<bool, StoreError> {
        Ok(false)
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

    pub fn forks(&self) -> ForkStore<'_> {
        ForkStore(self)
    }

    pub fn batches(&self) -> BatchStore<'_> {
        BatchStore(self)
    }

    pub fn document(&self, doc: &str) -> Result<StoredDocument, StoreError> {
        self.read(|db| documents::document(db, doc))
    }

    /// A damaged document is present, so that its versions can be listed and it can be deleted.
    pub fn existence(&self, doc: &str) -> Result<Existence, StoreError> {
        self.read(|db| documents::existence(db, doc))
    }

    /// Documents in name order. One whose row is damaged is listed as changed just now.
    pub fn list(&self, query: &ListQuery) -> Result<Vec<Listed>, StoreError> {
        self.read(|db| documents::list(db, query))
    }

    /// Whether the document exists, and its versions that are older than `after`, newest first.
    pub fn versions(
        &self,
        doc: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<(Existence, Vec<Version>), StoreError> {
        self.read(|db| versions::versions(db, doc, after, limit))
    }

    /// For each version, who edited between the one before and it. They must be neighbours, newest first.
    pub fn editors_of(&self, doc: &str, versions: &[&str]) -> Result<Vec<Vec<String>>, StoreError> {
        self.read(|db| editors::of_versions(db, doc, versions))
    }

    /// The names that the tokens of the document's editors gave, by user.
    pub fn editors_names(&self, doc: &str) -> Result<BTreeMap<String, String>, StoreError> {
        self.read(|db| editors::names(db, doc))
    }

    /// The authors lack the copies that the document's present log holds.
    pub fn with_authors(&self, doc: &str, which: AuthorsRead) -> Result<(StoredDocument, Authorship), StoreError> {
        let authors = |db: &dyn Sql| match which {
            AuthorsRead::None => Ok(Authorship::default()),
            AuthorsRead::All => authors::authorship(db, doc),
            AuthorsRead::Intact => authors::intact(db, doc),
        };
        self.read(|db| Ok((documents::document(db, doc)?, authors(db)?)))
    }

    /// Also true of a damaged version, so that it can be deleted.
    pub fn has_version(&self, doc: &str, id: &str) -> Result<bool, StoreError> {
        self.read(|db| versions::has_version(db, doc, id))
    }

    /// The document with the log that it had in this version, and today's schema. Damage after the version is no harm.
    pub fn version(&self, doc: &str, id: &str) -> Result<Option<StoredDocument>, StoreError> {
        self.read(|db| versions::version(db, doc, id))
    }

    pub fn document_info(&self, doc: &str) -> Result<DocumentInfo, StoreError> {
        self.read(|db| versions::document_info(db, doc))
    }

    /// None if the document is missing, deleted or damaged.
    pub fn revision(&self, doc: &str) -> Result<Option<Revision>, StoreError> {
        self.read(|db| documents::revision(db, doc))
    }

    /// About the bytes that reading the document, or one of its versions, brings into memory.
    pub fn log_size(&self, doc: &str, version: Option<&str>) -> Result<usize, StoreError> {
        self.read(|db| versions::log_size(db, doc, version))
    }

    /// Among the unnamed versions from before a time, all but the first `keep` of each document in each period.
    pub fn surplus_versions(&self, before: i64, period: i64, keep: u32) -> Result<Vec<(DocName, String)>, StoreError> {
        self.read(|db| versions::surplus_versions(db, before, period, keep))
    }

    /// Fails if one is damaged or lost, since its tokens would work again.
    pub fn revocations(&self) -> Result<Vec<Revocation>, StoreError> {
        self.read(|db| users::revocations(db))
    }

    pub fn agent_tokens(&self) -> Result<Vec<AgentToken>, StoreError> {
        self.read(|db| users::agent_tokens(db))
    }

    /// It reads the sizes of all rows of the user's documents.
    pub fn footprint(&self, user: &str, today: u32) -> Result<Footprint, StoreError> {
        self.read(|db| contributions::footprint(db, tables::ALL, user, today))
    }

    pub fn tokens_spent(&self, user: &str, day: u32) -> Result<u64, StoreError> {
        self.read(|db| users::tokens_spent(db, user, day))
    }

    /// The rows of these days whose keys sort after that of `after`, in that order.
    pub fn usage(
        &self,
        days: RangeInclusive<u32>,
        after: Option<&UsageRow>,
        limit: usize,
    ) -> Result<Vec<UsageRow>, StoreError> {
        self.read(|db| usage::usage(db, days.clone(), after, limit))
    }

    pub fn next_event_due(&self) -> Result<Option<i64>, StoreError> {
        self.read(|db| outbox::next_event_due(db))
    }

    pub fn claimed_events(&self, claim: &str) -> Result<Vec<Claimed>, StoreError> {
        self.read(|db| outbox::claimed_events(db, claim))
    }

    /// How many forks are open, and how many events wait.
    pub fn counts(&self) -> Result<(i64, i64), StoreError> {
        self.read(|db| outbox::counts(db))
    }

    /// The last `Write::SettledTime`.
    pub fn settled_time(&self) -> Result<i64, StoreError> {
        self.read(|db| state::settled_time(db))
    }
}

/// The reads of forks, of their merges, and of the answers to requests that may be repeated.
pub struct ForkStore<'a>(&'a dyn Store);

impl ForkStore<'_> {
    /// Damage to forks never fails this, so that it cannot keep anyone from the document.
    pub fn in_document(&self, doc: &str) -> Result<StoredForks, StoreError> {
        self.0.read(|db| forks::open_forks(db, doc))
    }

    pub fn header(&self, fork: &str) -> Result<Option<ForkHeader>, StoreError> {
        self.0.read(|db| forks::header(db, fork))
    }

    pub fn state(&self, fork: &str) -> Result<Option<String>, StoreError> {
        self.0.read(|db| forks::state(db, fork))
    }

    /// A user's open forks, oldest first.
    pub fn open_of(&self, owner: &str) -> Result<Vec<ForkHeader>, StoreError> {
        self.0.read(|db| forks::open_of(db, owner))
    }

    /// The open forks that are shared with a user or with writers, oldest first, in the documents that `is_wanted`.
    pub fn shared_with(&self, user: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<ForkHeader>, StoreError> {
        self.0.read(|db| forks::shared_with(db, user, &is_wanted))
    }

    /// The open forks of others that hold a user's name.
    pub fn open_naming(&self, user: &str) -> Result<Vec<ForkHeader>, StoreError> {
        self.0.read(|db| forks::open_naming(db, user))
    }

    /// The states of a user's closed forks in which someone else took part, oldest first.
    pub fn closed_with_others(&self, owner: &str) -> Result<Vec<String>, StoreError> {
        self.0.read(|db| forks::closed_with_others(db, owner))
    }

    /// The open forks that were not used after this time.
    pub fn idle(&self, unused_since: i64) -> Result<Vec<ForkHeader>, StoreError> {
        self.0.read(|db| forks::idle(db, unused_since))
    }

    pub fn memory(&self, fork: &str) -> Result<Option<String>, StoreError> {
        self.0.read(|db| forks::memory(db, fork))
    }

    /// One fork's own records, without those that it shares.
    pub fn records_of(&self, doc: &str, fork: &str) -> Result<Vec<Record>, StoreError> {
        self.0.read(|db| forks::records_of(db, doc, fork))
    }

    /// The document's merges that are older than `after`, newest first.
    pub fn merges(&self, doc: &str, after: Option<&str>, limit: usize) -> Result<Vec<MergeEntry>, StoreError> {
        self.0.read(|db| merges::merges(db, doc, after, limit))
    }

    pub fn has_merge(&self, doc: &str, id: &str) -> Result<bool, StoreError> {
        self.0.read(|db| merges::has_merge(db, doc, id))
    }

    /// None if there is no such merge, or its text has been erased.
    pub fn merge(&self, doc: &str, id: &str) -> Result<Option<StoredMerge>, StoreError> {
        self.0.read(|db| merges::merge(db, doc, id))
    }

    pub fn answer(&self, key: &[u8]) -> Result<Option<KeptAnswer>, StoreError> {
        self.0.read(|db| answers::answer(db, key))
    }
}

/// The reads of batches of forks.
pub struct BatchStore<'a>(&'a dyn Store);

impl BatchStore<'_> {
    /// With its forks, oldest first.
    pub fn find(&self, id: &str) -> Result<Option<(StoredBatch, Vec<BatchMember>)>, StoreError> {
        self.0.read(|db| batches::find(db, id)?.map(|batch| Ok((batch, forks::in_batch(db, id)?))).transpose())
    }

    /// The ids of a user's batches that are empty or have an open fork, oldest first.
    pub fn in_use(&self, owner: &str) -> Result<Vec<String>, StoreError> {
        self.0.read(|db| batches::in_use(db, owner))
    }

    /// How many forks a user has open, with each batch as one, and without the batch `except`.
    pub fn places_taken(&self, owner: &str, except: Option<&str>) -> Result<usize, StoreError> {
        self.0.read(|db| {
            let others = batches::in_use(db, owner)?.into_iter().filter(|id| Some(id.as_str()) != except);
            Ok(others.count() + forks::count_unbatched(db, owner)?)
        })
    }

    /// The ids of the batches whose accept has begun and not ended.
    pub fn accepting(&self) -> Result<Vec<String>, StoreError> {
        self.0.read(batches::accepting)
    }
}

/// Who else may have the store open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// No other writer.
    Alone,
    /// The other nodes of a cluster.
    Cluster,
    /// Anyone, since this process only reads. The store must exist.
    ReadOnly,
}
