//! The loop of a loaded document: it turns letters and timers into inputs, and hands the effects to the outlets.

use std::pin::pin;
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::sync::oneshot;
use tokio::task::yield_now;
use tokio::time::sleep_until;

use super::building::Building;
use super::cluster::{self, Lease};
use super::mailbox::{Inbox, Letter};
use super::outlets::{OutletEvent, Outlets};
use super::runtime::{now, run_work};
use crate::document::commands::Call;
use crate::document::{Document, Durability, Inbound, Input, QUICK_LOG_BYTES, Timer};
use crate::store::StoreError;

/// How many letters are read before the timers are looked at.
const LETTERS_PER_ROUND: usize = 256;
/// If an input that should be quick takes this long, every input gets a thread of its own for `DISTRUST_TIME`.
const SLOW_INPUT: Duration = Duration::from_millis(10);
const DISTRUST_TIME: Duration = Duration::from_secs(5);
/// Drawing a long unfinished block is followed by a rest this many times as long, so that it cannot crowd out writing.
const REST_FACTOR: u32 = 4;
/// Checking an update takes up to this many times its size in memory.
const MEMORY_PER_UPDATE_BYTE: usize = 32;
/// A larger update waits until the budget has that memory.
const FREE_UPDATE_BYTES: usize = 1 << 20;
const NEVER: Duration = Duration::from_secs(3600);

pub struct DocumentTask<'a, 'e> {
    document: &'a mut Document,
    outlets: &'a mut Outlets<'e>,
    building: Building,
    distrusted_until: Instant,
    drawing_rests_until: Instant,
}

impl<'a, 'e> DocumentTask<'a, 'e> {
    pub fn new(document: &'a mut Document, outlets: &'a mut Outlets<'e>) -> Self {
        let now = Instant::now();
        Self { document, outlets, building: Building::default(), distrusted_until: now, drawing_rests_until: now }
    }

    /// Serves until the document is unused, deleted, out of step with the store, or no longer this node's.
    pub async fn run(mut self, lease: Option<&Lease>, inbox: &mut Inbox) {
        self.serve(lease, inbox).await;
        self.building.put_back(inbox);
    }

    async fn serve(&mut self, lease: Option<&Lease>, inbox: &mut Inbox) {
        let storage = self.outlets.storage().clone();
        let mut claim_lost = pin!(storage.lost());
        let mut alarm = pin!(sleep_until(Instant::now().into()));
        loop {
            if lease.is_some_and(|lease| lease.is_over(Instant::now().into())) {
                self.handle(Input::Timer(Timer::Flush)).await;
                self.outlets.end(cluster::moving());
            } else {
                self.read_mail(inbox).await;
            }
            let now = Instant::now();
            for timer in Timer::ALL {
                if self.outlets.ending().is_none() && self.due(timer, now).is_some_and(|due| due <= now) {
                    self.handle(Input::Timer(timer)).await;
                }
            }
            self.outlets.send_acknowledgements();
            if self.outlets.ending().is_some() {
                return;
            }
            let deadline = Timer::ALL.into_iter().filter_map(|timer| self.due(timer, now)).min().unwrap_or(now + NEVER);
            // An alarm that rings early is harmless, and cheaper than moving it for every message.
            if deadline > now && (alarm.is_elapsed() || deadline < alarm.deadline().into_std()) {
                alarm.as_mut().reset(deadline.into());
            }
            let input = tokio::select! {
                biased;
                event = self.outlets.next_event() => match event {
                    OutletEvent::Folded(answer) => Some(Input::Folded(answer)),
                    OutletEvent::Compacted(log) => Some(Input::Compacted(log)),
                    OutletEvent::Saved => None,
                },
                built = self.building.finished() => {
                    self.building.put_back(inbox);
                    Some(Input::Built(built))
                }
                () = inbox.wait() => None,
                () = &mut alarm => None,
                () = &mut claim_lost => {
                    self.outlets.end(storage.health().err().unwrap_or(StoreError::Fenced).into());
                    return;
                }
                // The alarm would round this up to the next millisecond.
                () = yield_now(), if deadline <= now => None,
            };
            if let Some(input) = input {
                self.handle(input).await;
            }
        }
    }

    fn due(&self, timer: Timer, now: Instant) -> Option<Instant> {
        let due = self.document.due(timer, now)?;
        Some(if timer == Timer::Draw { due.max(self.drawing_rests_until) } else { due })
    }

    async fn read_mail(&mut self, inbox: &mut Inbox) {
        for _ in 0..LETTERS_PER_ROUND {
            let Some(envelope) = inbox.try_next() else { return };
            let may_be_long = matches!(envelope.letter, Letter::Query(..) | Letter::Call(_) | Letter::Wake);
            // The flush's signal and the mailbox's space are given up only once the letter has been dealt with.
            let (input, _signal) = self.open(envelope.letter);
            if let Some(input) = input {
                self.handle(input).await;
            }
            if may_be_long || self.document.is_full() || self.outlets.ending().is_some() {
                return;
            }
        }
    }

    /// The input that a letter holds, and what to drop once that has been handled.
    fn open(&mut self, letter: Letter) -> (Option<Input>, Option<oneshot::Sender<()>>) {
        match letter {
            Letter::Join(peer, role) => (self.outlets.seat(peer, role).map(Input::Join), None),
            Letter::Messages(peer, messages) => (Some(Input::Messages(peer, messages)), None),
            Letter::Query(peer, query @ Inbound::Sync(_), answered) => {
                self.outlets.hold_until_answered(peer, answered);
                (Some(Input::Messages(peer, vec![query])), None)
            }
            Letter::Query(peer, query, answered) => (Some(Input::Messages(peer, vec![query])), Some(answered)),
            Letter::Leave(peer) => {
                self.outlets.unseat(peer);
                (Some(Input::Leave(peer)), None)
            }
            Letter::Call(call) => match self.outlets.storage().health() {
                // Its commit would fail, and the document would have to be loaded again.
                Err(error) if call.durability() == Durability::BeforeAnyone => {
                    call.refuse(error.into());
                    (None, None)
                }
                _ => (Some(Input::Call(call)), None),
            },
            Letter::Flush(done) => (Some(Input::Timer(Timer::Flush)), Some(done)),
            Letter::Wake => (None, None),
        }
    }

    async fn handle(&mut self, input: Input) {
        if self.document.must_wake_for(&input)
            && let Err(error) = Box::pin(self.wake()).await
        {
            tracing::error!(doc = %self.outlets.doc(), %error, "cannot wake a document");
            if let Input::Call(call) = input {
                call.refuse(error.clone().into());
            }
            return self.outlets.end(error.into());
        }
        let input = match input {
            Input::Call(call) if self.document.must_build_for(&call) => return self.build_for(*call),
            input => input,
        };
        let reservation = match self.document.update_bytes(&input) {
            ..=FREE_UPDATE_BYTES => None,
            bytes => {
                let (pool, doc) = (self.outlets.memory().documents.clone(), self.outlets.doc().clone());
                Box::pin(pool.reserve(&doc, bytes * MEMORY_PER_UPDATE_BYTE)).await.ok()
            }
        };
        let flushes = matches!(input, Input::Timer(Timer::Flush) | Input::Call(_));
        if flushes && self.document.has_gathered_updates() && self.outlets.storage().is_behind(Instant::now()) {
            Box::pin(self.wait_for_store()).await;
        }
        let (started, draws) = (now(), matches!(input, Input::Timer(Timer::Draw)));
        let may_surprise = !is_only_presence(&input);
        let is_quick = self.document.is_quick(&input) && !(may_surprise && started.instant < self.distrusted_until);
        let effects = run_work(is_quick, || self.document.handle(input, started));
        drop(reservation);
        let taken = started.instant.elapsed();
        if is_quick && may_surprise && taken > SLOW_INPUT {
            self.distrusted_until = started.instant + taken + DISTRUST_TIME;
        }
        if draws {
            self.drawing_rests_until = started.instant + taken * (REST_FACTOR + 1);
        }
        self.outlets.perform(effects).await;
    }

    async fn wake(&mut self) -> Result<(), StoreError> {
        self.outlets.save().await?;
        let doc = self.outlets.doc().clone();
        let log = self.outlets.storage().read(move |store| store.document(&doc)).await?.updates;
        run_work(log.iter().map(Bytes::len).sum::<usize>() <= QUICK_LOG_BYTES, || self.document.wake(&log))
    }

    fn build_for(&mut self, call: Call) {
        if !self.building.is_running() {
            let (doc, pool) = (self.outlets.doc().clone(), self.outlets.memory().documents.clone());
            self.building.start(self.document.begin_build(), doc, pool);
        }
        self.building.keep(call);
    }

    /// An edit is relayed only while the store can be expected to save it in time.
    async fn wait_for_store(&mut self) {
        if let Err(error) = self.outlets.storage().flush().await {
            let effects = self.document.handle(Input::StoreFailed(error.into()), now());
            self.outlets.perform(effects).await;
        }
    }
}

/// Such an input takes time in step with its bytes, whatever the document holds. A crowd's echoes bring thousands a
/// second, and a thread for each would swamp a machine that is slow only because it is busy.
fn is_only_presence(input: &Input) -> bool {
    matches!(input, Input::Messages(_, messages) if messages.iter().all(|it| matches!(it, Inbound::Presence(_))))
}
