//! What a document asks its host to do.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use yfork_yjs::guard::Compaction;
use yrs::Doc;

use super::client::PeerId;
use super::close::Close;
use crate::common::ApiError;
use crate::store::{ForkHeader, Write};

/// Tells a run from the fork's earlier and later ones.
pub type RunId = u64;

/// The host carries effects out in order.
pub enum Effect {
    /// Queue these writes as one transaction. The store has them within 50 ms, or tries again until it works.
    Save(Vec<Write>),
    /// Store these writes as one transaction, and do nothing else for this document until they are on disk.
    ///
    /// If that fails, the document in memory is ahead of the store. So the host drops the writes and messages that
    /// follow, gives the replies the error, and ends the document.
    Commit(Vec<Write>),
    /// Send these messages, in one write if they are small.
    Send(PeerId, Vec<Outgoing>),
    Broadcast(Broadcast),
    /// Send an app's text to every Hocuspocus client.
    Stateless(Bytes),
    /// Send this once all the writes so far are on disk.
    Acknowledge(PeerId, Acknowledgement),
    Close(PeerId, Close),
    /// Answer a command. `deliver` takes the store's error, if that is to be the answer.
    Reply {
        waits_for_save: bool,
        deliver: Box<dyn FnOnce(Result<(), ApiError>) + Send>,
    },
    /// Make a `StateAnswer` of the stored log, with all the writes so far, and hand it in as `Input::Folded`.
    /// This takes the place of an earlier fold.
    Fold {
        log_bytes: usize,
    },
    /// Make a `CompactedLog` of this on another thread, and hand it in as `Input::Compacted`.
    Compact(Compaction),
    /// Drop this on another thread, since that takes long.
    Discard(Doc),
    /// Tell the fork's owner and reviewers that it may read differently.
    ForkChanged(Arc<ForkHeader>),
    /// Tell the run's writer to stop.
    RunEnded(RunId),
    /// Drop the document, and close its clients with the error if there is one.
    End(Option<ApiError>),
}

/// A message for one client, whichever protocol it speaks.
#[derive(Clone, Debug)]
pub enum Outgoing {
    /// Sync step 1, with the document's state vector.
    Step1(Bytes),
    /// A part of the answer to the client's step 1. The last part goes as step 2.
    State {
        update: Bytes,
        is_last: bool,
        is_whole_document: bool,
    },
    Update(Bytes),
    Presence(Bytes),
    PresenceQuery,
    Stateless(Bytes),
}

/// One flush's news for the clients of the shared document.
pub struct Broadcast {
    pub update: Option<Bytes>,
    pub presence: Option<Vec<u8>>,
    pub recipients: Vec<Recipient>,
    /// When the oldest of the clients' updates in it arrived.
    pub gathered_since: Option<Instant>,
}

pub struct Recipient {
    pub peer: PeerId,
    pub gets_update: bool,
    pub gets_presence: bool,
}

/// A promise that something is on disk.
#[derive(Debug)]
pub enum Acknowledgement {
    /// The echo of message 102.
    Saved(Bytes),
    /// Hocuspocus's answer to one update.
    SyncStatus,
}

impl Acknowledgement {
    /// About the memory that it takes while it waits.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + if let Self::Saved(payload) = self { payload.len() } else { 0 }
    }
}
