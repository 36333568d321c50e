//! The clients in a document: who gets each broadcast, and whose acknowledgements must wait.

use bytes::Bytes;
use rustc_hash::{FxHashMap, FxHashSet};

use super::client::{Arrival, PeerId, Role, Senders};
use super::effect::{Acknowledgement, Effect, Outgoing, Recipient};
use super::pacing::CursorHabit;
use crate::common::User;

/// Past this many, a deferred acknowledgement is dropped, which promises nothing false.
const MAX_DEFERRED: usize = 4096;

#[derive(Default)]
pub struct Members {
    seated: FxHashMap<PeerId, Member>,
    /// The peers that sent an update of which a part is still held.
    incomplete: FxHashSet<PeerId>,
}

pub struct Member {
    pub user: User,
    pub role: Role,
    pub speaks_hocuspocus: bool,
    pub habit: CursorHabit,
    pub sync: SyncStage,
    /// The acknowledgements that wait for a held update.
    deferred: Vec<Acknowledgement>,
}

/// How far a client has come in asking for the document.
#[derive(Clone, Copy, PartialEq)]
pub enum SyncStage {
    NotAsked,
    /// It is among the joiners. It is sent no updates meanwhile, since its answer will end with them.
    Asked,
    Answered,
}

impl Members {
    pub fn add(&mut self, Arrival { peer, user, role, speaks_hocuspocus }: Arrival) {
        let (habit, sync, deferred) = (CursorHabit::default(), SyncStage::NotAsked, Vec::new());
        self.seated.insert(peer, Member { user, role, speaks_hocuspocus, habit, sync, deferred });
    }

    pub fn remove(&mut self, peer: PeerId) -> Option<Member> {
        self.incomplete.remove(&peer);
        self.seated.remove(&peer)
    }

    pub fn get(&self, peer: PeerId) -> Option<&Member> {
        self.seated.get(&peer)
    }

    pub fn get_mut(&mut self, peer: PeerId) -> Option<&mut Member> {
        self.seated.get_mut(&peer)
    }

    pub fn count(&self) -> usize {
        self.seated.len()
    }

    /// All but the viewers of forks.
    pub fn in_shared_document(&self) -> impl Iterator<Item = (PeerId, &Member)> {
        self.seated.iter().filter(|(_, member)| member.role.fork().is_none()).map(|(peer, member)| (*peer, member))
    }

    /// Who gets an update and presence from these senders. A peer is not sent what is all its own.
    ///
    /// An update that moves late typing `needs_state`. A client that lacked the accept would apply only its deletions,
    /// and send them back as its own. Its answer will hold the update.
    pub fn recipients(&self, editors: Option<Senders>, movers: Option<Senders>, needs_state: bool) -> Vec<Recipient> {
        let mut recipients = Vec::with_capacity(self.count());
        for (peer, member) in self.in_shared_document() {
            let is_news = |senders: Option<Senders>| senders.is_some_and(|senders| senders != Senders::Only(peer));
            let is_ready = member.sync == SyncStage::Answered || member.sync == SyncStage::NotAsked && !needs_state;
            let (gets_update, gets_presence) = (is_news(editors) && is_ready, is_news(movers));
            recipients.extend((gets_update || gets_presence).then_some(Recipient { peer, gets_update, gets_presence }));
        }
        recipients
    }

    pub fn relay_stateless(&self, sender: PeerId, text: &Bytes, effects: &mut Vec<Effect>) {
        let others = self.in_shared_document().filter(|(peer, member)| *peer != sender && member.speaks_hocuspocus);
        effects.extend(others.map(|(peer, _)| Effect::Send(peer, vec![Outgoing::Stateless(text.clone())])));
    }

    pub fn is_incomplete(&self, peer: PeerId) -> bool {
        self.incomplete.contains(&peer)
    }

    pub fn incomplete(&self) -> Vec<PeerId> {
        self.incomplete.iter().copied().collect()
    }

    /// Notes that part of an update is held. True if none of this peer's was before.
    pub fn set_incomplete(&mut self, peer: PeerId) -> bool {
        self.seated.contains_key(&peer) && self.incomplete.insert(peer)
    }

    /// Keeps an acknowledgement until `set_complete`.
    pub fn defer(&mut self, peer: PeerId, acknowledgement: Acknowledgement) {
        if let Some(member) = self.seated.get_mut(&peer).filter(|member| member.deferred.len() < MAX_DEFERRED) {
            member.deferred.push(acknowledgement);
        }
    }

    /// All that the peer has sent is applied.
    pub fn set_complete(&mut self, peer: PeerId, effects: &mut Vec<Effect>) {
        if let (true, Some(member)) = (self.incomplete.remove(&peer), self.seated.get_mut(&peer)) {
            effects.extend(member.deferred.drain(..).map(|deferred| Effect::Acknowledge(peer, deferred)));
        }
    }
}
