//! The clients that wait for the document's state. A crowd that joins at once shares one answer.
//!
//! Encoding a large document would hold up its typing. So the host folds the whole of it from the stored log on
//! another thread, and only a client that lacks little gets an answer of its own.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;
use yfork_yjs::codec::encode::split_update;
use yfork_yjs::codec::only_folded;
use yfork_yjs::guard::Replica;
use yfork_yjs::history::fold;
use yrs::StateVector;

use super::client::PeerId;
use super::effect::{Effect, Outgoing};
use crate::common::memory::with_guard;

/// The largest answer that the document encodes on its own task. The host folds larger ones from the log.
const MAX_ENCODED_BYTES: usize = 1 << 20;
/// Up to this size, every client gets exactly what it lacks.
const SMALL_BYTES: usize = 64 << 10;
/// Providers hang up after 30 s without a whole message, so a large state goes in pieces that a slow link can carry.
const PIECE_BYTES: usize = 2 << 20;
/// A kept answer is sent with a *tail* of the updates since. If it has fewer bytes than this for each of them,
/// encoding it again costs less.
const MIN_BYTES_PER_TAIL_UPDATE: usize = 4 << 10;
const MAX_TAIL_UPDATES: usize = 128;
/// The tail may hold text that has since been deleted, so an answer is not kept long.
const LIFETIME: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Joiners {
    /// In order of arrival, each with the state that it has. An empty one stands for any that gets the whole document.
    waiting: VecDeque<(PeerId, StateVector)>,
    /// The last answer for a new client, and when it expires.
    whole: Option<(Box<StateAnswer>, Instant)>,
    /// The last for one that came back. After a restart they all ask alike.
    partial: Option<(Box<StateAnswer>, Instant)>,
    fold: FoldProgress,
    /// The fewest missing clocks that have turned out to be too many bytes. Clocks can be of any size.
    too_many_clocks: Option<u64>,
}

#[derive(Default)]
enum FoldProgress {
    #[default]
    Idle,
    /// With the updates since it began.
    Running(Vec<Bytes>),
    /// The document must encode itself this once.
    Failed,
}

/// What a client in one state lacks.
pub struct StateAnswer {
    known: StateVector,
    /// The pieces of the state, and then the tail: the updates since it was made.
    updates: Vec<Bytes>,
    /// How many more updates, and bytes, the tail may take.
    spare: (usize, usize),
}

impl Joiners {
    /// Queues a client that has nothing.
    pub fn add_newcomer(&mut self, peer: PeerId) {
        self.waiting.push_back((peer, StateVector::default()));
    }

    /// Queues a client in the state `known`, for a document of `size` bytes.
    pub fn add(&mut self, peer: PeerId, known: StateVector, replica: &Replica, size: usize) {
        if size > SMALL_BYTES && !known.is_empty() && self.lacks_much(&known, replica, size) {
            self.add_newcomer(peer);
        } else {
            self.waiting.push_back((peer, known));
        }
    }

    /// The whole document does no harm to a client that has a part, and it is shared with others.
    fn lacks_much(&self, known: &StateVector, replica: &Replica, size: usize) -> bool {
        let (missing, total) = (replica.missing_clocks(known), replica.missing_clocks(&StateVector::default()));
        let share = missing as f64 / total.max(1) as f64;
        share > 0.75
            || share * size as f64 > MAX_ENCODED_BYTES as f64
            || self.too_many_clocks.is_some_and(|too_many| missing >= too_many / 2)
    }

    pub fn remove(&mut self, peer: PeerId) {
        self.waiting.retain(|(waiting, _)| *waiting != peer);
    }

    pub fn peers(&self) -> impl Iterator<Item = PeerId> {
        self.waiting.iter().map(|(peer, _)| *peer)
    }

    /// Whether nobody waits, and no answer is kept.
    pub fn is_idle(&self) -> bool {
        self.waiting.is_empty() && self.expiry().is_none()
    }

    /// Whether anyone waits for something other than a fold.
    pub fn has_work(&self) -> bool {
        self.next_to_serve().is_some()
    }

    /// Whether `prepare` may have to encode.
    pub fn must_encode(&self, size: usize) -> bool {
        self.next_to_serve().is_some_and(|known| self.answer_for(known).is_none() && !self.needs_fold(known, size))
    }

    /// Makes the answer for the first who waits, or has it made. Keys get their turn between two of these.
    pub fn prepare(&mut self, replica: &Replica, size: usize, now: Instant, effects: &mut Vec<Effect>) {
        let Some(known) = self.next_to_serve().filter(|known| self.answer_for(known).is_none()).cloned() else {
            return;
        };
        if self.needs_fold(&known, size) {
            return self.start_fold(size, effects);
        }
        let snapshot = known.is_empty().then(|| replica.log().as_snapshot()).flatten();
        let state = snapshot.map_or_else(|| replica.diff(&known).into(), Bytes::from_owner);
        if known.is_empty() {
            self.fold = FoldProgress::Idle;
            self.whole = Some((Box::new(StateAnswer::new(known, state)), now + LIFETIME));
        } else if state.len() <= 2 * MAX_ENCODED_BYTES {
            self.partial = Some((Box::new(StateAnswer::new(known, state)), now + LIFETIME));
        } else {
            self.too_many_clocks = Some(replica.missing_clocks(&known));
            let alike = self.waiting.iter_mut().filter(|(_, other)| *other == known);
            alike.for_each(|(_, other)| *other = StateVector::default());
        }
    }

    /// Has the whole document folded, unless that is done or under way.
    pub fn start_fold(&mut self, log_bytes: usize, effects: &mut Vec<Effect>) {
        if self.whole.is_none() && matches!(self.fold, FoldProgress::Idle) {
            self.fold = FoldProgress::Running(Vec::new());
            effects.push(Effect::Fold { log_bytes });
        }
    }

    /// Takes the result of `Effect::Fold`, which is `None` if the log could not be read.
    pub fn finish_fold(&mut self, answer: Option<StateAnswer>, now: Instant) {
        let FoldProgress::Running(tail) = std::mem::take(&mut self.fold) else { return };
        let Some(mut answer) = answer else {
            self.fold = FoldProgress::Failed;
            return;
        };
        // Those who wait need the tail, however long it has become.
        tail.into_iter().for_each(|update| answer.append(update));
        self.whole = Some((Box::new(answer), now + LIFETIME));
    }

    /// Takes off the queue all whose answer is ready, and hands each to `send`.
    pub fn serve(&mut self, mut send: impl FnMut(PeerId, &StateAnswer)) {
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.retain(|(peer, known)| self.answer_for(known).map(|answer| send(*peer, answer)).is_none());
        if !waiting.is_empty() {
            self.waiting = waiting;
        }
    }

    /// The document has changed.
    pub fn append(&mut self, update: &Bytes) {
        if let FoldProgress::Running(tail) = &mut self.fold {
            tail.push(update.clone());
        }
        for kept in [&mut self.whole, &mut self.partial] {
            kept.take_if(|(answer, _)| !answer.has_room_for(update));
            kept.iter_mut().for_each(|(answer, _)| answer.append(update.clone()));
        }
    }

    /// Drops the answers that are made or being made.
    pub fn forget_answers(&mut self) {
        (self.whole, self.partial, self.fold) = (None, None, FoldProgress::Idle);
    }

    pub fn expiry(&self) -> Option<Instant> {
        self.whole.iter().chain(&self.partial).map(|(_, expires)| *expires).min()
    }

    pub fn expire(&mut self, now: Instant) {
        for kept in [&mut self.whole, &mut self.partial] {
            kept.take_if(|(_, expires)| *expires <= now);
        }
    }

    fn next_to_serve(&self) -> Option<&StateVector> {
        let is_folding = matches!(self.fold, FoldProgress::Running(_));
        self.waiting.iter().map(|(_, known)| known).find(|known| !(is_folding && known.is_empty()))
    }

    fn answer_for(&self, known: &StateVector) -> Option<&StateAnswer> {
        self.whole.iter().chain(&self.partial).map(|(answer, _)| &**answer).find(|answer| answer.known == *known)
    }

    fn needs_fold(&self, known: &StateVector, size: usize) -> bool {
        known.is_empty() && size > MAX_ENCODED_BYTES && !matches!(self.fold, FoldProgress::Failed)
    }
}

impl StateAnswer {
    /// The whole document in this log. None if the log is damaged.
    pub fn of_log(log: &[Bytes]) -> Option<Self> {
        let state = only_folded(log.iter()).cloned().or_else(|| Some(fold(log).ok()?.update.into()))?;
        Some(Self::new(StateVector::default(), state))
    }

    fn new(known: StateVector, state: Bytes) -> Self {
        let spare = (MAX_TAIL_UPDATES.min(state.len() / MIN_BYTES_PER_TAIL_UPDATE), state.len() / 4);
        let pieces = (state.len() > PIECE_BYTES).then(|| split_update(&state, PIECE_BYTES).ok()).flatten();
        let updates = pieces.map_or_else(|| vec![state], |pieces| pieces.into_iter().map(Bytes::from).collect());
        Self { known, updates, spare }
    }

    /// Keeps `guard` alive until the last client has been sent all of it, and it is no longer kept for others.
    pub fn guarded_by(mut self, guard: impl Send + 'static) -> Self {
        let last = self.updates.pop().map(|last| with_guard(last, guard));
        self.updates.extend(last);
        self
    }

    /// Its messages, with `extra` as the last.
    pub fn messages(&self, extra: Option<Bytes>) -> Vec<Outgoing> {
        let (count, is_whole_document) = (self.updates.len() + extra.iter().count(), self.known.is_empty());
        let updates = self.updates.iter().cloned().chain(extra).zip(1..);
        updates
            .map(|(update, number)| Outgoing::State { update, is_last: number == count, is_whole_document })
            .collect()
    }

    fn has_room_for(&self, update: &Bytes) -> bool {
        self.spare.0 > 0 && self.spare.1 >= update.len()
    }

    fn append(&mut self, update: Bytes) {
        self.spare = (self.spare.0.saturating_sub(1), self.spare.1.saturating_sub(update.len()));
        self.updates.push(update);
    }
}
