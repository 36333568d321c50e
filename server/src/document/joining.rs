//! Sending a document's state. A crowd that joins at once shares one encoding, plus the updates since.

use std::future::pending;
use std::time::Duration;

use bytes::Bytes;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use yfork_yjs::codec::encode::split_update;
use yfork_yjs::history::{Folded, fold};
use yrs::StateVector;

use super::long_work;
use crate::common::DocName;
use crate::host::socket::{Lane, Peer, PeerId};
use crate::store::Storage;

/// Providers hang up after 30 s without a whole message, so a large state goes in pieces that a slow link can carry.
const PIECE_BYTES: usize = 2 << 20;
/// Encoding a smaller state again costs less than sending a tail.
const MIN_BYTES_PER_TAIL_UPDATE: usize = 4 << 10;
const MAX_TAIL_UPDATES: usize = 128;
/// The tail may hold text that has since been deleted, so it does not live long.
const LIFETIME: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct JoinCache {
    /// The last answer for a new client.
    whole: Option<Box<Answer>>,
    /// The last for one that came back. After a restart they all ask alike.
    diff: Option<Box<Answer>>,
    folding: Option<Box<Folding>>,
}

/// An answer for new clients that another thread is making from the stored log.
struct Folding {
    job: JoinHandle<Option<Answer>>,
    /// The updates since it began.
    tail: Vec<Bytes>,
    waiting: Vec<PeerId>,
}

/// What a client in one state lacks.
pub struct Answer {
    known: StateVector,
    /// The pieces of a diff, then the tail.
    updates: Vec<Bytes>,
    /// How many more updates, and bytes, the tail may take.
    spare: (usize, usize),
    expires: Instant,
}

impl JoinCache {
    /// `encode` gives what a client in the state `known` lacks.
    pub fn answer(&mut self, known: &StateVector, encode: impl FnOnce() -> Vec<u8>) -> &Answer {
        let slot = if known.is_empty() { &mut self.whole } else { &mut self.diff };
        slot.take_if(|answer| answer.known != *known);
        slot.get_or_insert_with(|| Box::new(Answer::new(known.clone(), encode())))
    }

    pub fn has_whole_document(&self) -> bool {
        self.whole.is_some()
    }

    /// Has the whole document made ready for the peer, off the document's task. `folded` tells when it is.
    pub fn fold_for(&mut self, peer: PeerId, doc: &DocName, storage: &Storage) {
        let start = || {
            let (doc, storage) = (doc.clone(), storage.clone());
            let job = tokio::spawn(async move {
                storage.flush().await.ok()?;
                let log = storage.read(move |store| store.document(&doc)).await.ok()?.updates;
                tokio::task::spawn_blocking(move || Answer::of_log(&log)).await.ok()?.map(|(answer, _)| answer)
            });
            Box::new(Folding { job, tail: Vec::new(), waiting: Vec::new() })
        };
        self.folding.get_or_insert_with(start).waiting.push(peer);
    }

    /// Waits for the fold, and gives the peers that it was for. If it failed, the cache is as it was.
    pub async fn folded(&mut self) -> Vec<PeerId> {
        let Some(Folding { job, tail, waiting }) = self.folding.as_deref_mut() else { return pending().await };
        if let Ok(Some(mut answer)) = job.await
            && tail.iter().all(|update| answer.append(update).is_some())
        {
            self.whole = Some(Box::new(answer));
        }
        let waiting = std::mem::take(waiting);
        self.folding = None;
        waiting
    }

    pub fn append(&mut self, update: &Bytes) {
        self.folding.iter_mut().for_each(|folding| folding.tail.push(update.clone()));
        self.retain(|answer| answer.append(update).is_some());
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.whole.iter().chain(&self.diff).map(|answer| answer.expires).min()
    }

    pub fn expire(&mut self, now: Instant) {
        self.retain(|answer| now < answer.expires);
    }

    fn retain(&mut self, mut keep: impl FnMut(&mut Answer) -> bool) {
        for slot in [&mut self.whole, &mut self.diff] {
            slot.take_if(|answer| !keep(answer));
        }
    }
}

impl Answer {
    fn new(known: StateVector, diff: Vec<u8>) -> Self {
        let spare = (MAX_TAIL_UPDATES.min(diff.len() / MIN_BYTES_PER_TAIL_UPDATE), diff.len() / 4);
        Self { known, updates: pieces(diff), spare, expires: Instant::now() + LIFETIME }
    }

    /// The whole document, and the state of a client that has it. None if the log is damaged.
    pub fn of_log(log: &[Bytes]) -> Option<(Self, StateVector)> {
        let Folded { update, state } = fold(log).ok()?;
        Some((Self::new(StateVector::default(), update), state))
    }

    /// Sends it, and `then`, with the last message as step 2.
    pub fn send(&self, peer: &Peer, then: Option<&[u8]>) {
        let then = then.map(Bytes::copy_from_slice);
        let mut updates = self.updates.iter().chain(&then).peekable();
        while let Some(update) = updates.next() {
            peer.send_shared(updates.peek().is_none(), update, Lane::State);
        }
    }

    /// None if the tail is full.
    fn append(&mut self, update: &Bytes) -> Option<()> {
        self.spare = (self.spare.0.checked_sub(1)?, self.spare.1.checked_sub(update.len())?);
        self.updates.push(update.clone());
        Some(())
    }
}

fn pieces(state: Vec<u8>) -> Vec<Bytes> {
    let split = (state.len() > PIECE_BYTES).then(|| long_work(state.len(), || split_update(&state, PIECE_BYTES).ok()));
    split.flatten().unwrap_or_else(|| vec![state]).into_iter().map(Bytes::from).collect()
}
