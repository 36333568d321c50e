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

#[derive(Default)]
pub struct JoinCache(Option<Cached>);

struct Cached {
    /// The pieces of a snapshot, then the tail.
    updates: Vec<Bytes>,
    /// How many more updates, and bytes, the tail may take.
    spare: (usize, usize),
    expires: Instant,
}

impl JoinCache {
    /// `encode` gives what a client in the state `known` lacks.
    pub fn send(&mut self, peer: &Peer, known: &StateVector, then: Option<&[u8]>, encode: impl FnOnce() -> Vec<u8>) {
        let diff;
        let updates = if known.is_empty() {
            &self.0.get_or_insert_with(|| Cached::new(encode())).updates
        } else {
            diff = pieces(encode());
            &diff
        };
        let then = then.map(Bytes::copy_from_slice);
        let mut updates = updates.iter().chain(&then).peekable();
        while let Some(update) = updates.next() {
            peer.send_shared(updates.peek().is_none(), update, Lane::State);
        }
    }

    pub fn append(&mut self, update: &Bytes) {
        self.0 = self.0.take().and_then(|mut cached| {
            cached.spare = (cached.spare.0.checked_sub(1)?, cached.spare.1.checked_sub(update.len())?);
            cached.updates.push(update.clone());
            Some(cached)
        });
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.0.as_ref().map(|cached| cached.expires)
    }

    pub fn expire(&mut self, now: Instant) {
        self.0.take_if(|cached| cached.expires <= now);
    }
}

impl Cached {
    fn new(snapshot: Vec<u8>) -> Self {
        let spare = (MAX_TAIL_UPDATES.min(snapshot.len() / MIN_BYTES_PER_TAIL_UPDATE), snapshot.len() / 4);
        Self { updates: pieces(snapshot), spare, expires: Instant::now() + LIFETIME }
    }
}

fn pieces(state: Vec<u8>) -> Vec<Bytes> {
    let split = (state.len() > PIECE_BYTES).then(|| long_work(state.len(), || split_update(&state, PIECE_BYTES).ok()));
    split.flatten().unwrap_or_else(|| vec![state]).into_iter().map(Bytes::from).collect()
}
