//! Group commit: one thread turns the writes of every document into a few transactions a second.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::sync::{oneshot, watch};

use super::claim::Claim;
use super::{Batch, Store, StoreError, Write};
use crate::common::metrics::METRICS;

/// The promise: a relayed edit is on disk within this time.
const SAVE_WITHIN: Duration = Duration::from_millis(50);
/// How long a write that nobody waits for gathers company. The rest of `SAVE_WITHIN` is for the disk.
const GATHER: Duration = Duration::from_millis(25);
/// A batch this large may take the disk longer than that, so no relayed edit waits for one: those before it are
/// committed first, and the relay pauses until it is saved.
const HEAVY_BYTES: usize = 4 << 20;
const RETRY_AFTER: Duration = Duration::from_millis(200);
const ALL_SAVED: u64 = u64::MAX;

/// A place in the order of writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub(super) u64);

pub struct Writer {
    pub store: Arc<dyn Store>,
    pub progress: watch::Sender<Progress>,
    queue: Mutex<Queue>,
    wake: Condvar,
    started: Instant,
    /// When the oldest unsaved write becomes overdue, in microseconds after `started`.
    overdue_at: AtomicU64,
}

#[derive(Default)]
struct Queue {
    batches: Vec<Queued>,
    /// When the batches must be on disk. `None` if there are none.
    deadline: Option<Instant>,
    latest: Ticket,
    hurry: bool,
    closed: bool,
}

pub struct Queued {
    pub batch: Batch,
    pub claim: Option<Arc<Claim>>,
    /// A batch that someone waits for is tried once. The others are tried until they are saved.
    pub reply: Option<oneshot::Sender<Result<(), StoreError>>>,
}

impl Queued {
    fn is_heavy(&self) -> bool {
        self.batch.writes.iter().map(Write::content_size).sum::<usize>() >= HEAVY_BYTES
    }
}

#[derive(Default)]
pub struct Progress {
    pub saved: Ticket,
    pub failure: Option<StoreError>,
}

impl Progress {
    pub fn health(&self) -> Result<(), StoreError> {
        self.failure.clone().map_or(Ok(()), Err)
    }
}

impl Writer {
    pub fn start(store: Arc<dyn Store>) -> std::io::Result<Arc<Self>> {
        let (progress, queue, wake) = Default::default();
        let writer =
            Arc::new(Self { store, progress, queue, wake, started: Instant::now(), overdue_at: ALL_SAVED.into() });
        let running = writer.clone();
        std::thread::Builder::new().name("yfork-store".into()).spawn(move || running.write_until_closed())?;
        Ok(writer)
    }

    pub fn enqueue(&self, mut queued: Queued) -> Ticket {
        let mut queue = self.queue.lock();
        queue.latest.0 += 1;
        let ticket = queue.latest;
        if queue.closed {
            return ticket;
        }
        let (is_first, is_heavy) = (queue.deadline.is_none(), queued.is_heavy());
        if is_first || is_heavy {
            let deadline = Instant::now() + if is_heavy { Duration::ZERO } else { SAVE_WITHIN };
            queue.deadline = Some(deadline);
            self.overdue_at.fetch_min(self.micros(deadline), Ordering::Relaxed);
        }
        let hurries = (is_heavy || queued.reply.is_some()) && !std::mem::replace(&mut queue.hurry, true);
        queued.batch.ticket = ticket;
        queue.batches.push(queued);
        drop(queue);
        if is_first || hurries {
            self.wake.notify_one();
        }
        ticket
    }

    pub fn hurry(&self) {
        let mut queue = self.queue.lock();
        if !queue.batches.is_empty() && !std::mem::replace(&mut queue.hurry, true) {
            self.wake.notify_one();
        }
    }

    pub fn latest(&self) -> Ticket {
        self.queue.lock().latest
    }

    pub fn is_overdue(&self, now: Instant) -> bool {
        self.micros(now) >= self.overdue_at.load(Ordering::Relaxed)
    }

    pub fn close(&self) {
        self.queue.lock().closed = true;
        self.wake.notify_one();
    }

    fn micros(&self, time: Instant) -> u64 {
        time.duration_since(self.started).as_micros() as u64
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
        let mut queue = self.queue.lock();
        self.wake.wait_while(&mut queue, |queue| queue.deadline.is_none() && !queue.closed);
        let Some(deadline) = queue.deadline else { return false };
        let gather = (deadline + GATHER).saturating_duration_since(Instant::now() + SAVE_WITHIN);
        self.wake.wait_while_for(&mut queue, |queue| !queue.hurry, gather);
        true
    }

    /// Takes the batches up to the next heavy one, and gives the last ticket that it took.
    fn take_queued(&self, group: &mut Vec<Queued>) -> Ticket {
        let mut queue = self.queue.lock();
        if let Some(last) = queue.batches.iter().skip(1).position(Queued::is_heavy) {
            let ticket = queue.batches[last].batch.ticket;
            group.extend(queue.batches.drain(..=last));
            return ticket;
        }
        group.append(&mut queue.batches);
        (queue.deadline, queue.hurry) = (None, false);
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
        let overdue_at = queue.deadline.map_or(ALL_SAVED, |deadline| self.micros(deadline));
        self.overdue_at.store(overdue_at, Ordering::Relaxed);
        drop(queue);
        if self.progress.send_replace(Progress { saved, failure: None }).failure.is_some() {
            tracing::info!("the store works again");
        }
    }
}
