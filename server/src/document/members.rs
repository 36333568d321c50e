//! The clients in a document: what they are sent, and which acknowledgements they are owed.

use std::collections::VecDeque;

use bytes::Bytes;
use rustc_hash::{FxHashMap, FxHashSet};
use yfork_yjs::protocol::Message;
use yfork_yjs::protocol::hocuspocus::Body;

use super::Role;
use super::pacing::CursorHabit;
use crate::host::socket::{Broadcast, Close, Peer, PeerId};
use crate::store::{Storage, Ticket};

#[derive(Default)]
pub struct Members {
    seated: FxHashMap<PeerId, Member>,
    /// Receipts in the order of the writes that they wait for.
    owed: VecDeque<(Ticket, PeerId, Receipt)>,
    /// Peers that sent an update of which a part is still held.
    incomplete: FxHashSet<PeerId>,
}

pub struct Member {
    pub peer: Peer,
    pub role: Role,
    pub habit: CursorHabit,
    /// It is sent no updates meanwhile, since the state will end with them.
    pub awaits_state: bool,
    /// Receipts that wait for a held update.
    parked: Vec<Receipt>,
}

/// A promise that something is on disk.
pub enum Receipt {
    /// The echo of message 102.
    Saved(Bytes),
    /// Hocuspocus's answer to one update.
    SyncStatus,
}

/// Who made a batch of changes. A peer is not sent a batch that is all its own.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Author {
    #[default]
    Nobody,
    Only(PeerId),
    Several,
}

impl Author {
    pub fn add(&mut self, peer: PeerId) {
        *self = if *self == Self::Nobody || *self == Self::Only(peer) { Self::Only(peer) } else { Self::Several };
    }
}

impl Members {
    const MAX_PARKED: usize = 4096;

    pub fn add(&mut self, peer: Peer, role: Role) {
        self.seated.insert(
            peer.id,
            Member { peer, role, habit: CursorHabit::default(), awaits_state: false, parked: Vec::new() },
        );
    }

    pub fn remove(&mut self, id: PeerId) -> Option<Member> {
        self.incomplete.remove(&id);
        self.seated.remove(&id)
    }

    pub fn get(&self, id: PeerId) -> Option<&Member> {
        self.seated.get(&id)
    }

    pub fn get_mut(&mut self, id: PeerId) -> Option<&mut Member> {
        self.seated.get_mut(&id)
    }

    pub fn count(&self) -> usize {
        self.seated.len()
    }

    /// Sends both parts to everyone in the shared document, in one write each.
    pub fn broadcast(&self, update: Option<(&Bytes, Author)>, presence: Option<(&[u8], Author)>) {
        let ((update, editor), (presence, mover)) = (update.unzip(), presence.unzip());
        let mut broadcast = Broadcast::new(update, presence);
        for Member { peer, awaits_state, .. } in self.in_shared_document() {
            let own = Some(Author::Only(peer.id));
            broadcast.send(peer, editor != own && !awaits_state, mover != own);
        }
    }

    pub fn relay_stateless(&self, from: PeerId, text: &Bytes) {
        let others = self.in_shared_document().filter(|member| member.peer.id != from);
        others.for_each(|member| member.peer.send_stateless(text));
    }

    pub fn close_all(&mut self, close: &Close) {
        self.seated.drain().for_each(|(_, member)| member.peer.close(close.clone()));
    }

    /// Sends the receipt once the store has `ticket`.
    pub fn owe(&mut self, ticket: Ticket, id: PeerId, receipt: Receipt) {
        self.owed.push_back((ticket, id, receipt));
    }

    /// The write that the next receipt waits for.
    pub fn awaited(&self) -> Option<Ticket> {
        self.owed.front().map(|(ticket, ..)| *ticket)
    }

    /// Sends the receipts that are due, a run of them for one peer in one write.
    pub fn send_receipts(&mut self, storage: &Storage) {
        let due = self.owed.partition_point(|(ticket, ..)| storage.is_saved(*ticket));
        for run in self.owed.make_contiguous()[..due].chunk_by(|(_, a, _), (_, b, _)| a == b) {
            let Some(member) = self.seated.get(&run[0].1) else { continue };
            member.peer.send_bodies(run.iter().map(|(.., receipt)| match receipt {
                Receipt::Saved(payload) => Body::Message(Message::Saved(payload)),
                Receipt::SyncStatus => Body::SyncStatus(true),
            }));
        }
        self.owed.drain(..due);
    }

    pub fn is_incomplete(&self, id: PeerId) -> bool {
        self.incomplete.contains(&id)
    }

    /// Notes that part of an update is held. True if none of this peer's was before.
    pub fn mark_incomplete(&mut self, id: PeerId) -> bool {
        self.seated.contains_key(&id) && self.incomplete.insert(id)
    }

    /// Keeps a receipt until `complete`. Past a bound it is dropped, which promises nothing false.
    pub fn park(&mut self, id: PeerId, receipt: Receipt) {
        if let Some(member) = self.seated.get_mut(&id).filter(|member| member.parked.len() < Self::MAX_PARKED) {
            member.parked.push(receipt);
        }
    }

    /// All that the peer has sent is applied, and is on disk with `ticket`.
    pub fn complete(&mut self, id: PeerId, ticket: Ticket) {
        if let (true, Some(member)) = (self.incomplete.remove(&id), self.seated.get_mut(&id)) {
            self.owed.extend(member.parked.drain(..).map(|receipt| (ticket, id, receipt)));
        }
    }

    pub fn incomplete(&self) -> Vec<PeerId> {
        self.incomplete.iter().copied().collect()
    }

    fn in_shared_document(&self) -> impl Iterator<Item = &Member> {
        self.seated.values().filter(|member| !matches!(member.role, Role::Viewer(_)))
    }
}

impl Drop for Members {
    /// Members are left only if the task panicked.
    fn drop(&mut self) {
        self.close_all(&Close::new(Close::FAILED, "the document failed and will be reloaded"));
    }
}
