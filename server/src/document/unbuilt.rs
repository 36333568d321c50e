//! A large document while it is being built. New clients get its content straight from the stored log meanwhile.

use yfork_yjs::protocol::state_vector;

use super::client::{Arrival, Inbound, PeerId};
use super::effect::Effect;
use super::joiners::{Joiners, StateAnswer};
use super::members::{Members, SyncStage};
use super::now::Now;

/// It seats clients and answers an empty step 1. All other input must wait for the `Document` that it turns into.
#[derive(Default)]
pub struct UnbuiltDocument {
    members: Members,
    joiners: Joiners,
    /// The Hocuspocus clients that have had their answer, and are owed the document's step 1.
    answered: Vec<PeerId>,
}

impl UnbuiltDocument {
    pub fn join(&mut self, arrival: Arrival) {
        self.members.add(arrival);
    }

    /// None if the message must wait.
    pub fn receive(&mut self, peer: PeerId, message: &Inbound, log_bytes: usize) -> Option<Vec<Effect>> {
        let is_newcomer = matches!(message, Inbound::Sync(known) if *known == state_vector::EMPTY);
        self.members.get_mut(peer).filter(|member| is_newcomer && member.role.fork().is_none())?.sync =
            SyncStage::Asked;
        self.joiners.add_newcomer(peer);
        let mut effects = self.serve();
        self.joiners.start_fold(log_bytes, &mut effects);
        Some(effects)
    }

    /// Takes the result of `Effect::Fold`.
    pub fn folded(&mut self, answer: Option<StateAnswer>, now: Now) -> Vec<Effect> {
        self.joiners.finish_fold(answer, now.instant);
        self.serve()
    }

    fn serve(&mut self) -> Vec<Effect> {
        let mut effects = Vec::new();
        self.joiners.serve(|peer, answer| {
            let Some(member) = self.members.get_mut(peer) else { return };
            member.sync = SyncStage::Answered;
            self.answered.extend(member.speaks_hocuspocus.then_some(peer));
            effects.push(Effect::Send(peer, answer.messages(None)));
        });
        effects
    }

    /// Its members, its joiners, and the peers that are owed a step 1.
    pub fn into_parts(self) -> (Members, Joiners, Vec<PeerId>) {
        let Self { members, joiners, answered: mut owed } = self;
        owed.extend(members.in_shared_document().filter(|(_, member)| !member.speaks_hocuspocus).map(|(peer, _)| peer));
        (members, joiners, owed)
    }
}
