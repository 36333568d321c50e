//! The server's way to the store: reads on blocking threads, and writes through the group commit of `writer`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};

use super::announcer::Announcer;
use super::claim::Claim;
use super::writer::{GroupWriter, Queued};
use crate::common::DocName;
use crate::common::blocking::run_blocking;
use crate::store::database::Store;
use crate::store::error::{StoreError, unavailable};
use crate::store::write::{Batch, Epoch, Ticket, Write};

const CONCURRENT_READS: usize = 8;
/// A purge costs several fsyncs, so the deletions of this long share one.
const PURGE_DELAY: Duration = Duration::from_secs(1);
/// How long a purge that someone asked for waits for long reads to end, and how often it looks.
const PURGE_PATIENCE: Duration = Duration::from_secs(20);
const PURGE_PAUSE: Duration = Duration::from_millis(200);

/// Cheap to clone.
#[derive(Clone)]
pub struct Storage {
    shared: Arc<StorageParts>,
    /// Its right to one document.
    tenure: Option<Arc<Tenure>>,
}

struct StorageParts {
    writer: Arc<GroupWriter>,
    announcer: OnceLock<Mutex<Announcer>>,
    reads: Arc<Semaphore>,
    /// Each try at a purge holds up the writer, so purges take turns.
    purging: tokio::sync::Mutex<()>,
    is_purge_planned: AtomicBool,
}

/// Gives up a claim once nobody can write under it.
struct Tenure {
    writer: Arc<GroupWriter>,
    claim: Arc<Claim>,
}

impl Drop for Tenure {
    fn drop(&mut self) {
        if self.claim.epoch.is_some() {
            let batch = Batch { epoch: self.claim.epoch.clone(), is_last: true, ..Batch::default() };
            self.writer.enqueue(Queued { batch, claim: None, reply: None }, false);
        }
    }
}

impl Storage {
    pub fn start(store: Arc<dyn Store>) -> std::io::Result<Self> {
        let (writer, reads) = (GroupWriter::start(store)?, Arc::new(Semaphore::new(CONCURRENT_READS)));
        Ok(Self {
            shared: Arc::new(StorageParts {
                writer,
                announcer: OnceLock::new(),
                reads,
                purging: Default::default(),
                is_purge_planned: AtomicBool::new(false),
            }),
            tenure: None,
        })
    }

    /// Takes the document from whoever had it. The storage that it gives writes only until the next claim.
    pub async fn claim(&self, doc: &DocName) -> Result<Self, StoreError> {
        let (name, doc) = (doc.clone(), doc.clone());
        let has_epochs = self.shared.writer.store.has_epochs();
        let number = if has_epochs { self.read(move |store| store.claim(&name)).await? } else { None };
        let epoch = number.map(|number| Epoch { doc, number });
        let tenure = Tenure { writer: self.shared.writer.clone(), claim: Arc::new(Claim::new(epoch)) };
        Ok(Self { shared: self.shared.clone(), tenure: Some(Arc::new(tenure)) })
    }

    /// Resolves when its claim is lost: to another node, or because one of its writes was not stored. From then on it
    /// saves nothing, and [`Self::health`] says why.
    pub async fn lost(&self) {
        match &self.tenure {
            Some(tenure) => tenure.claim.lost().await,
            None => std::future::pending().await,
        }
    }

    fn require_claim(&self) -> Result<(), StoreError> {
        self.tenure.as_ref().map_or(Ok(()), |tenure| tenure.claim.require())
    }

    /// From now on, each change is stored with its webhook events.
    pub fn announce_changes(&self, debounce: Duration) {
        self.shared.announcer.get_or_init(|| Mutex::new(Announcer::new(debounce)));
    }

    fn enqueue(
        &self,
        mut writes: Vec<Write>,
        reply: Option<oneshot::Sender<Result<(), StoreError>>>,
        is_urgent: bool,
    ) -> Ticket {
        let claim = self.tenure.as_ref().map(|tenure| tenure.claim.clone());
        if let Some(announcer) = self.shared.announcer.get() {
            announcer.lock().announce(&mut writes, claim.as_ref().map_or(0, |claim| claim.serial), reply.is_some());
        }
        let batch = Batch { writes, epoch: claim.as_ref().and_then(|claim| claim.epoch.clone()), ..Batch::default() };
        self.shared.writer.enqueue(Queued { batch, claim, reply }, is_urgent)
    }

    /// Runs `read` on a blocking thread. It sees what has been committed, not what is queued.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&dyn Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let permit = self.shared.reads.clone().acquire_owned().await;
        let store = self.shared.writer.store.clone();
        let result = run_blocking(move || {
            // The read goes on when its caller gives up, so it keeps its place.
            let _permit = permit;
            read(&*store)
        })
        .await;
        let result = result.unwrap_or_else(|error| Err(StoreError::Unavailable(error.to_string())));
        if let Err(StoreError::Unavailable(cause)) = &result {
            tracing::error!(cause, "cannot use the store");
        }
        result
    }

    /// Queues writes for one transaction, which is retried while the whole store fails. If the store works and refuses
    /// it, it is dropped, and the claim is lost.
    pub fn submit(&self, writes: Vec<Write>) -> Ticket {
        self.enqueue(writes, None, false)
    }

    /// Like [`Self::submit`] and then [`Self::hurry`], but it wakes the writing thread only once.
    pub fn submit_urgently(&self, writes: Vec<Write>) -> Ticket {
        self.enqueue(writes, None, true)
    }

    /// Makes the writes in one transaction, after all that is queued. After an error they are not tried again.
    /// A document that they delete leaves the store's files a moment later.
    pub async fn commit(&self, writes: Vec<Write>) -> Result<(), StoreError> {
        self.health()?;
        let (reply, result) = oneshot::channel();
        let deletes = writes.iter().any(|write| matches!(write, Write::Delete { .. }));
        self.enqueue(writes, Some(reply), true);
        let result = result.await.unwrap_or_else(|_| Err(StoreError::Unavailable("it is closed".into())));
        if deletes {
            self.plan_purge();
        }
        result
    }

    /// Removes what the rows that have been deleted so far have left in the store's files.
    pub async fn purge(&self) -> Result<(), StoreError> {
        if self.purge_within(PURGE_PATIENCE).await? {
            return Ok(());
        }
        let cause = "a long read, such as a backup, keeps the write-ahead log from being emptied";
        tracing::warn!(cause, "erased text is still in the store's files");
        Err(unavailable(cause))
    }

    /// Tries at least once. It pauses here and not on a blocking thread, which a shutdown would have to wait for.
    async fn purge_within(&self, patience: Duration) -> Result<bool, StoreError> {
        let deadline = Instant::now() + patience;
        let _alone = self.shared.purging.lock().await;
        while !self.read(|store| store.purge()).await? {
            if Instant::now() >= deadline {
                return Ok(false);
            }
            tokio::time::sleep(PURGE_PAUSE).await;
        }
        Ok(true)
    }

    /// Has a purge done in a moment, and tried again until it works.
    fn plan_purge(&self) {
        if self.shared.is_purge_planned.swap(true, Ordering::SeqCst) {
            return;
        }
        let storage = Self { shared: self.shared.clone(), tenure: None };
        tokio::spawn(async move {
            tokio::time::sleep(PURGE_DELAY).await;
            storage.shared.is_purge_planned.store(false, Ordering::SeqCst);
            if !storage.purge_within(Duration::ZERO).await.unwrap_or(false) {
                storage.plan_purge();
            }
        });
    }

    /// Commits what is queued now, without waiting for more.
    pub fn hurry(&self) {
        self.shared.writer.hurry();
    }

    /// The ticket of the last write queued.
    pub fn latest(&self) -> Ticket {
        self.shared.writer.latest()
    }

    /// How many batches are not on disk yet.
    pub fn unsaved(&self) -> u64 {
        self.latest().0.saturating_sub(self.shared.writer.progress.borrow().saved.0)
    }

    pub fn is_saved(&self, ticket: Ticket) -> bool {
        self.shared.writer.progress.borrow().saved >= ticket && self.require_claim().is_ok()
    }

    /// Resolves once everything up to `ticket` is fsynced, however long the store fails.
    pub async fn saved(&self, ticket: Ticket) {
        let _ = self.shared.writer.progress.subscribe().wait_for(|progress| progress.saved >= ticket).await;
        if self.require_claim().is_err() {
            std::future::pending().await
        }
    }

    /// Saves all that is queued, or reports that the store is failing.
    pub async fn flush(&self) -> Result<(), StoreError> {
        let ticket = self.latest();
        self.hurry();
        let mut progress = self.shared.writer.progress.subscribe();
        let settled = progress.wait_for(|progress| progress.saved >= ticket || progress.failure.is_some()).await;
        settled.expect("the storage holds the sender").health().and(self.require_claim())
    }

    /// Whether the store is failing or late, so that an edit relayed now would not be saved in time.
    pub fn is_behind(&self, now: Instant) -> bool {
        self.shared.writer.is_overdue(now) || self.require_claim().is_err()
    }

    pub fn health(&self) -> Result<(), StoreError> {
        self.shared.writer.progress.borrow().health().and(self.require_claim())
    }

    /// Saves all that is queued and stops the writing thread.
    pub async fn close(&self) -> Result<(), StoreError> {
        let flushed = self.flush().await;
        self.shared.writer.close();
        // `read` logs a failure, and nothing is lost by it.
        let _ = self.read(|store| store.close()).await;
        flushed
    }
}
