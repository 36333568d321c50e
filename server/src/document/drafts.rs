//! The points where a document's task calls on its forks.

use bytes::Bytes;
use tokio::time::Instant;
use yrs::{BranchID, Doc, StateVector};

use super::Room;
use crate::ApiError;
use crate::socket::{Peer, PeerId};
use crate::store::{Store, StoreError, Write};

/// The forks of one document. It is dropped when the document is unloaded, deleted or reloaded.
pub struct Drafts;

impl Drafts {
    /// Runs on a blocking thread, right after the document is read.
    pub fn load(_store: &dyn Store, _room: &Room) -> Result<Self, StoreError> {
        Ok(Self)
    }

    /// Clients' updates are about to change these types.
    pub fn before_change(&mut self, _doc: &Doc, _touched: &[BranchID]) {}

    /// Clients' updates have been applied. The writes go in the same transaction.
    pub fn changed(&mut self, _room: &Room) -> Vec<Write> {
        Vec::new()
    }

    /// The document's clients have been sent this update, theirs or the server's own.
    pub fn relayed(&mut self, _room: &mut Room, _update: &Bytes) {}

    /// When to call `tick`. Asked after everything that the task does.
    pub fn deadline(&self) -> Option<Instant> {
        None
    }

    pub fn tick(&mut self, _room: &mut Room) {}

    /// Whether the document must stay loaded though it has no clients.
    pub fn is_busy(&self) -> bool {
        false
    }

    /// A fork's viewer sent step 1, perhaps not for the first time. An error closes it.
    pub fn watch(&mut self, _room: &mut Room, _fork: &str, _peer: &Peer, _known: &StateVector) -> Result<(), ApiError> {
        Err(ApiError::not_found("not_found", "there is no such fork"))
    }

    /// A viewer left, perhaps before it sent step 1.
    pub fn unwatch(&mut self, _room: &mut Room, _fork: &str, _peer: PeerId) {}
}
