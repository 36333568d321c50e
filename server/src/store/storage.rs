//! Group commit: one thread turns the writes of every document into a few transactions a second.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::sync::{Semaphore, oneshot, watch};

use super::announcer::Announcer;
use super::claim::Claim;
use super::{Batch, Epoch, Store, StoreError, Write};
use crate::DocName;
use crate::monitoring::metrics::METRICS;

/// The promise: a relayed edit is on disk within this time.
const SAVE_WITHIN: Duration = Duration::from_millis(50);
/// How long a write that nobody waits for gathers company. The rest of `SAVE_WITHIN` is for the disk.
const GATHER: Duration = Duration::from_millis(25);
const RETRY_AFTER: Duration = Duration::from_millis(200);
const CONCURRENT_READS: usize = 8;
const ALL_SAVED: u64 = u64::MAX;

/// A place in the order of writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub(super) u64);

/// The server's way to the store. Cheap to clone.
#[derive(Clone)]
pub struct Storage(Arc<Shared>, Option<Arc<Tenure>>);

/// Gives up a claim once nobody can write under it.
struct Tenure {
    shared: Arc<Shared>,
    claim: Arc<Claim>,
}

impl Drop for Tenure {
    fn drop(&mut self) {
        let batch = Batch { epoch: Some(self.claim.epoch.clone()), is_last: true, ..Batch::default() };
        self.shared.enqueue(Queued { batch, claim: None, reply: None });
    }
}

struct Shared {
    store: Arc<dyn Store>,
    announcer: OnceLock<Mutex<Announcer>>,
    queue: Mutex<Queue>,
    wake: Condvar,
    progress: watch::Sender<Progress>,
    reads: Semaphore,
    started: Instant,
    /// When the oldest unsaved write becomes overdue, in microseconds after `started`.
    overdue_at: AtomicU64,
}

#[derive(Default)]
struct Queue {
    batches: Vec<Queued>,
    oldest: Option<Instant>,
    latest: Ticket,
    hurry: bool,
    closed: bool,
}

struct Queued {
    batch: Batch,
    claim: Option<Arc<Claim>>,
    /// A batch that someone waits for is tried once. The others are tried until they are saved.
    reply: Option<oneshot::Sender<Result<(), StoreError>>>,
}

#[derive(Default)]
struct Progress {
    saved: Ticket,
    failure: Option<StoreError>,
}

impl Progress {
    fn health(&self) -> Result<(), StoreError> {
        self.failure.clone().map_or(Ok(()), Err)
    }
}

impl Storage {
    pub fn start(store: Arc<dyn Store>) -> std::io::Result<Self> {
        let shared = Arc::new(Shared {
            store,
            announcer: OnceLock::new(),
            queue: Mutex::default(),
            wake: Condvar::new(),
            progress: watch::Sender::default(),
            reads: Semaphore::new(CONCURRENT_READS),
            started: Instant::now(),
            overdue_at: AtomicU64::new(ALL_SAVED),
        });
        let writer = shared.clone();
        std::thread::Builder::new().name("yfork-store".into()).spawn(move || writer.write_until_closed())?;
        Ok(Self(shared, None))
    }

    /// Takes the document from whoever had it. The storage that it gives writes only until the next claim.
    pub async fn claim(&self, doc: &DocName) -> Result<Self, StoreError> {
        let (name, doc) = (doc.clone(), doc.clone());
        let claim = self.read(move |store| store.claim(&name)).await?.map(|number| Claim::new(Epoch { doc, number }));
        let tenure = claim.map(|claim| Arc::new(Tenure { shared: self.0.clone(), claim: Arc::new(claim) }));
        Ok(Self(self.0.clone(), tenure))
    }

    /// The number of its claim, or zero.
    pub fn epoch(&self) -> u64 {
        self.1.as_ref().map_or(0, |tenure| tenure.claim.epoch.number)
    }

    /// Resolves when its claim turns out to be lost. From then on it saves nothing, and says so.
    pub async fn lost(&self) {
        match &self.1 {
            Some(tenure) => tenure.claim.lost().await,
            None => std::future::pending().await,
        }
    }

    fn require_claim(&self) -> Result<(), StoreError> {
        if self.1.as_ref().is_some_and(|tenure| tenure.claim.is_lost()) { Err(StoreError::Fenced) } else { Ok(()) }
    }

    /// From now on, each change is stored with its webhook events.
    pub fn announce_changes(&self, debounce: Duration) {
        self.0.announcer.get_or_init(|| Mutex::new(Announcer::new(debounce)));
    }

    fn enqueue(&self, mut writes: Vec<Write>, reply: Option<oneshot::Sender<Result<(), StoreError>>>) -> Ticket {
        if let Some(announcer) = self.0.announcer.get() {
            announcer.lock().announce(&mut writes, self.epoch(), reply.is_some());
        }
        let claim = self.1.as_ref().map(|tenure| tenure.claim.clone());
        let batch = Batch { writes, epoch: claim.as_ref().map(|claim| claim.epoch.clone()), ..Batch::default() };
        self.0.enqueue(Queued { batch, claim, reply })
    }

    /// Runs `read` on a blocking thread. It sees what has been committed, not what is queued.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&dyn Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let _turn = self.0.reads.acquire().await;
        let store = self.0.store.clone();
        let result = tokio::task::spawn_blocking(move || read(&*store)).await;
        let result = result.unwrap_or_else(|error| Err(StoreError::Unavailable(error.to_string())));
        if let Err(StoreError::Unavailable(cause)) = &result {
            tracing::error!(cause, "cannot use the store");
        }
        result
    }

    /// Queues writes for one transaction, which is retried until it succeeds.
    pub fn submit(&self, writes: Vec<Write>) -> Ticket {
        self.enqueue(writes, None)
    }

    /// Makes the writes in one transaction, after all that is queued. After an error they are not tried again.
    pub async fn commit(&self, writes: Vec<Write>) -> Result<(), StoreError> {
        self.health()?;
        let (reply, result) = oneshot::channel();
        self.enqueue(writes, Some(reply));
        result.await.unwrap_or_else(|_| Err(StoreError::Unavailable("it is closed".into())))
    }

    /// Commits what is queued now, without waiting for more.
    pub fn hurry(&self) {
        let mut queue = self.0.queue.lock();
        if !queue.batches.is_empty() && !std::mem::replace(&mut queue.hurry, true) {
            self.0.wake.notify_one();
        }
    }

    /// The ticket of the last write queued.
    pub fn latest(&self) -> Ticket {
        self.0.queue.lock().latest
    }

    /// How many batches are not on disk yet.
    pub fn unsaved(&self) -> u64 {
        self.latest().0.saturating_sub(self.0.progress.borrow().saved.0)
    }

    pub fn is_saved(&self, ticket: Ticket) -> bool {
        self.0.progress.borrow().saved >= ticket && self.require_claim().is_ok()
    }

    /// Resolves once everything up to `ticket` is fsynced, however long the store fails.
    pub async fn saved(&self, ticket: Ticket) {
        let _ = self.0.progress.subscribe().wait_for(|progress| progress.saved >= ticket).await;
        if self.require_claim().is_err() {
            std::future::pending().await
        }
    }

    /// Saves all that is queued, or reports that the store is failing.
    pub async fn flush(&self) -> Result<(), StoreError> {
        let ticket = self.latest();
        self.hurry();
        let mut progress = self.0.progress.subscribe();
        let settled = progress.wait_for(|progress| progress.saved >= ticket || progress.failure.is_some()).await;
        settled.expect("the storage holds the sender").health().and(self.require_claim())
    }

    /// Whether the store is failing or late, so that an edit relayed now would not be saved in time.
    pub fn is_behind(&self, now: Instant) -> bool {
        self.0.micros(now) >= self.0.overdue_at.load(Ordering::Relaxed) || self.require_claim().is_err()
    }

    pub fn health(&self) -> Result<(), StoreError> {
        self.0.progress.borrow().health().and(self.require_claim())
    }

    /// Saves all that is queued and stops the writing thread.
    pub async fn close(&self) -> Result<(), StoreError> {
        let flushed = self.flush().await;
        self.0.queue.lock().closed = true;
        self.0.wake.notify_one();
        // `read` logs a failure, and nothing is lost by it.
        let _ = self.read(|store| store.close()).await;
        flushed
    }
}

impl Shared {
    fn micros(&self, time: Instant) -> u64 {
        time.duration_since(self.started).as_micros() as u64
    }

    fn enqueue(&self, mut queued: Queued) -> Ticket {
        let mut queue = self.queue.lock();
        queue.latest.0 += 1;
        queued.batch.ticket = queue.latest;
        if queue.closed {
            return queue.latest;
        }
        let wake = queue.oldest.is_none() || (queued.reply.is_some() && !queue.hurry);
        if queue.oldest.is_none() {
            let now = Instant::now();
            queue.oldest = Some(now);
            self.overdue_at.fetch_min(self.micros(now + SAVE_WITHIN), Ordering::Relaxed);
        }
        queue.hurry |= queued.reply.is_some();
        queue.batches.push(queued);
        let ticket = queue.latest;
        drop(queue);
        if wake {
            self.wake.notify_one();
        }
        ticket
    }

    fn write_until_closed(&self) {
        let mut group = Vec::new();
        while self.wait_until_due() {
            let mut saved = self.take_queued(&mut group);
            // The second try leaves out the batches that were refused, which may have been the only trouble.
            let mut result = self.commit(&mut group).or_else(|_| self.commit(&mut group));
            while let Err(error) = result {
                self.report_failure(error);
                std::thread::sleep(RETRY_AFTER);
                if self.queue.lock().closed {
                    return;
                }
                saved = self.take_queued(&mut group);
                result = self.commit(&mut group);
            }
            self.report_saved(saved);
        }
    }

    /// False once the storage is closed.
    fn wait_until_due(&self) -> bool {
        let idle = |queue: &mut Queue| queue.oldest.is_none() && !queue.closed;
        let mut queue = self.queue.lock();
        self.wake.wait_while(&mut queue, idle);
        let Some(oldest) = queue.oldest else { return false };
        self.wake.wait_while_until(&mut queue, |queue| !queue.hurry, oldest + GATHER);
        true
    }

    fn take_queued(&self, group: &mut Vec<Queued>) -> Ticket {
        let mut queue = self.queue.lock();
        group.append(&mut queue.batches);
        (queue.oldest, queue.hurry) = (None, false);
        queue.latest
    }

    /// Leaves in `group` the batches to try again.
    fn commit(&self, group: &mut Vec<Queued>) -> Result<(), StoreError> {
        let timer = METRICS.commit_seconds.start_timer();
        let fenced = self.store.commit(&group.iter().map(|queued| &queued.batch).collect::<Vec<_>>());
        timer.observe_duration();
        METRICS.commit_failures.inc_by(fenced.is_err().into());
        group.retain_mut(|queued| {
            let result = match &fenced {
                Ok(fenced) if fenced.binary_search(&queued.batch.ticket).is_ok() => Err(StoreError::Fenced),
                fenced => fenced.as_ref().map(drop).map_err(Clone::clone),
            };
            let is_tried_again = fenced.is_err() && queued.reply.is_none();
            // A failed commit may have been stored all the same, and only a fresh load can tell.
            if let (Some(claim), Err(_), false) = (&queued.claim, &result, is_tried_again) {
                claim.lose();
            }
            if let Some(reply) = queued.reply.take() {
                let _ = reply.send(result.inspect_err(|error| tracing::error!(%error, "a write was refused")));
            }
            is_tried_again
        });
        fenced.map(drop)
    }

    fn report_failure(&self, error: StoreError) {
        self.overdue_at.store(0, Ordering::Relaxed);
        if self.progress.borrow().failure.is_none() {
            tracing::error!(%error, "edits are refused until the store works again");
            self.progress.send_modify(|progress| progress.failure = Some(error));
        }
    }

    fn report_saved(&self, saved: Ticket) {
        let queue = self.queue.lock();
        let overdue_at = queue.oldest.map_or(ALL_SAVED, |oldest| self.micros(oldest + SAVE_WITHIN));
        self.overdue_at.store(overdue_at, Ordering::Relaxed);
        drop(queue);
        if self.progress.send_replace(Progress { saved, failure: None }).failure.is_some() {
            tracing::info!("the store works again");
        }
    }
}
