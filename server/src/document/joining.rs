//! Sending a document's state. A crowd that joins at once shares one encoding, plus the updates since.

use std::time::Duration;

use bytes::Bytes;
use tokio::time::Instant;
use yfork_core::replica::split_update;
use yrs::StateVector;

use super::long_work;
use crate::socket::{Lane, Peer};

/// Providers hang up after 30 s without a whole message, so a large state goes in pieces that a slow link can carry.
const PIECE_BYTES: usize = 2 << 20;
/// Encoding a smaller state again costs less than sending a tail.
const MIN_BYTES_PER_TAIL_UPDATE: usize = 4 << 10;
const MAX_TAIL_UPDATES: usize = 128;
/// The tail may hold text that has since been deleted, so it does not live long.
const LIFETIME: Duration = Duration::from_secs(5);

/// The last answer for new clients, and the last for those that come back. After a restart these all ask alike.
#[derive(Default)]
pub struct JoinCache([Option<Box<Answer>>; 2]);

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
        let slot = &mut self.0[usize::from(known.is_empty())];
        slot.take_if(|answer| answer.known != *known);
        slot.get_or_insert_with(|| Box::new(Answer::new(known.clone(), encode())))
    }

    pub fn append(&mut self, update: &Bytes) {
        self.0.iter_mut().for_each(|slot| drop(slot.take_if(|answer| answer.append(update).is_none())));
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.0.iter().flatten().map(|answer| answer.expires).min()
    }

    pub fn expire(&mut self, now: Instant) {
        self.0.iter_mut().for_each(|slot| drop(slot.take_if(|answer| answer.expires <= now)));
    }
}

impl Answer {
    pub fn new(known: StateVector, diff: Vec<u8>) -> Self {
        let spare = (MAX_TAIL_UPDATES.min(diff.len() / MIN_BYTES_PER_TAIL_UPDATE), diff.len() / 4);
        Self { known, updates: pieces(diff), spare, expires: Instant::now() + LIFETIME }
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
