//! Group commit: one thread turns the writes of every document into a few transactions a second.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::sync::{oneshot, watch};

use super::claim::Claim;
use crate::common::metrics::METRICS;
use crate::store::database::Store;
use crate::store::error::StoreError;
use crate::store::write::{Batch, Ticket, Write};

/// The promise: a relayed edit is on disk within this time.
const SAVE_WITHIN: Duration = Duration::from_millis(50);
/// Unacknowledged writes wait this long, so that they can share an fsync. The rest of `SAVE_WITHIN` is for the disk.
const GATHER: Duration = Duration::from_millis(25);
/// A batch this large may take the disk longer than that, so no relayed edit waits for one: those before it are
/// committed first, and the relay pauses until it is saved.
const HEAVY_BYTES: usize = 4 << 20;
const RETRY_AFTER: Duration = Duration::from_millis(200);
/// Freed space is given back only after this long, since the next writes often use it again.
const SHRINK_AFTER: Duration = Duration::from_secs(1);
/// While there are writes, its steps are this far apart, so that few writes wait for one.
const SHRINK_PAUSE: Duration = Duration::from_millis(100);
const ALL_SAVED: u64 = u64::MAX;

pub struct GroupWriter {
    pub store: Arc<dyn Store>,
    pub progress: watch::Sender<SaveProgress>,
    queue: Mutex<BatchQueue>,
    wake: Condvar,
    started: Instant,
    /// When the oldest unsaved write becomes overdue, in microseconds after `started`.
    overdue_at: AtomicU64,
}

#[derive(Default)]
struct BatchQueue {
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
    /// A batch that someone waits for is tried once. The others are tried for as long as the whole store fails.
    pub reply: Option<oneshot::Sender<Result<(), StoreError>>>,
}

impl Queued {
    fn is_heavy(&self) -> bool {
        self.batch.writes.iter().map(Write::content_size).sum::<usize>() >= HEAVY_BYTES
    }

    /// Reports that the batch will not be stored.
    fn give_up(&mut self, cause: StoreError) {
        if let Some(claim) = &self.claim {
            claim.lose(self.batch.ticket, cause.clone());
        }
        if let Some(reply) = self.reply.take() {
            let _ = reply.send(Err(cause));
        }
    }
}

#[derive(Default)]
pub struct SaveProgress {
    pub saved: Ticket,
    pub failure: Option<StoreError>,
}

impl SaveProgress {
    pub fn health(&self) -> Result<(), StoreError> {
        self.failure.clone().map_or(Ok(()), Err)
    }
}

impl GroupWriter {
    pub fn start(store: Arc<dyn Store>) -> std::io::Result<Arc<Self>> {
        let writer = Arc::new(Self {
            store,
            progress: watch::Sender::default(),
            queue: Mutex::default(),
            wake: Condvar::new(),
            started: Instant::now(),
            overdue_at: ALL_SAVED.into(),
        });
        let running = writer.clone();
        std::thread::Builder::new().name("yfork-store".into()).spawn(move || running.write_until_closed())?;
        Ok(writer)
    }

    /// An urgent batch is committed without waiting for more.
    pub fn enqueue(&self, mut queued: Queued, is_urgent: bool) -> Ticket {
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
        let hurries = (is_heavy || is_urgent) && !std::mem::replace(&mut queue.hurry, true);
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
        let (mut group, mut shrink_at) = (Vec::new(), None);
        loop {
            if shrink_at.is_some_and(|due| self.stays_idle_until(due) || due <= Instant::now()) {
                shrink_at = self.shrink().then(|| Instant::now() + SHRINK_PAUSE);
            }
            if !self.wait_until_due() {
                return;
            }
            let mut saved = self.take_queued(&mut group);
            // The second try leaves out the batches that someone waited for, which may have been the only trouble.
            let mut result = self.save(&mut group).or_else(|_| self.save(&mut group));
            while let Err(error) = result {
                self.report_failure(error);
                std::thread::sleep(RETRY_AFTER);
                if self.queue.lock().closed {
                    return;
                }
                saved = self.take_queued(&mut group);
                result = self.save(&mut group);
            }
            self.report_saved(saved);
            shrink_at.get_or_insert_with(|| Instant::now() + SHRINK_AFTER);
        }
    }

    /// Goes on until a write is waiting, and tells whether there is more to give back.
    fn shrink(&self) -> bool {
        // An error here loses nothing, and the next commit reports its cause.
        while self.store.shrink().unwrap_or(false) {
            if !self.stays_idle_until(Instant::now()) {
                return true;
            }
        }
        false
    }

    fn stays_idle_until(&self, time: Instant) -> bool {
        let is_idle = |queue: &mut BatchQueue| queue.batches.is_empty() && !queue.closed;
        let mut queue = self.queue.lock();
        self.wake.wait_while_until(&mut queue, is_idle, time);
        is_idle(&mut queue)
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

    /// Leaves in `group` the batches to try again. It fails only if the whole store does.
    fn save(&self, group: &mut Vec<Queued>) -> Result<(), StoreError> {
        group.retain_mut(|queued| {
            let loss = queued.claim.as_ref().and_then(|claim| claim.lost_before(queued.batch.ticket));
            loss.map(|cause| queued.give_up(cause)).is_none()
        });
        let error = match self.commit(group) {
            Ok(fenced) => {
                for mut queued in group.drain(..) {
                    if fenced.binary_search(&queued.batch.ticket).is_ok() {
                        queued.give_up(StoreError::Fenced);
                    } else if let Some(reply) = queued.reply {
                        let _ = reply.send(Ok(()));
                    }
                }
                return Ok(());
            }
            Err(error) => error,
        };
        let may_be_one_batch = matches!(error, StoreError::Refused(_) | StoreError::Damaged(_)) && !group.is_empty();
        if may_be_one_batch && self.commit(&[]).is_ok() {
            return self.save_in_halves(group, error);
        }
        // A failed commit may have been stored all the same, and only a fresh load can tell.
        for mut queued in group.extract_if(.., |queued| queued.reply.is_some()) {
            tracing::error!(%error, "a write failed");
            queued.give_up(error.clone());
        }
        Err(error)
    }

    /// Finds the batches that a working store refuses, and drops them, so that they hold up no others.
    fn save_in_halves(&self, group: &mut Vec<Queued>, error: StoreError) -> Result<(), StoreError> {
        if let [refused] = &mut group[..] {
            tracing::error!(%error, "a write is dropped");
            refused.give_up(error);
            group.clear();
            return Ok(());
        }
        let mut later = group.split_off(group.len() / 2);
        let result = self.save(group).and_then(|()| self.save(&mut later));
        group.append(&mut later);
        result
    }

    fn commit(&self, group: &[Queued]) -> Result<Vec<Ticket>, StoreError> {
        let _timer = METRICS.commit_seconds.start_timer();
        let batches = Vec::from_iter(group.iter().map(|queued| &queued.batch));
        self.store.commit(&batches).inspect_err(|_| METRICS.commit_failures.inc())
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
        if self.progress.send_replace(SaveProgress { saved, failure: None }).failure.is_some() {
            tracing::info!("the store works again");
        }
    }
}
