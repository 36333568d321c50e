//! A client's way into a loaded document: it is seated and greeted, and then asks for what it lacks.

use yfork_yjs::protocol::Message;
use yrs::StateVector;

use super::task::Document;
use super::{Role, room};
use crate::common::ApiError;
use crate::host::socket::{Close, Peer, PeerId};
use crate::store::Existence;

/// Encoding a larger document would hold up its typing, so new clients get it from the stored log.
const MAX_BYTES_ENCODED_ON_TASK: usize = 1 << 20;

impl Document {
    pub fn join(&mut self, peer: Peer, role: Role) {
        if let Err(error) = self.room.storage.health() {
            return peer.close(ApiError::from(error).into());
        }
        match self.room.existence {
            Existence::Deleted => return peer.close(room::deleted().into()),
            Existence::Missing if !self.room.limits.sockets_create_documents => {
                return peer
                    .close(ApiError::not_found("not_found", "there is no such document; create it with a PUT").into());
            }
            Existence::Missing if role == Role::Writer => self.room.create_empty(),
            _ => {}
        }
        if !matches!(role, Role::Viewer(_)) {
            self.presence.join(&peer.user, tokio::time::Instant::now());
            // A Hocuspocus provider counts on step 1 coming after its own.
            let known = (!peer.speaks_hocuspocus()).then(|| self.room.replica.encode_state_vector());
            let presence = (!self.presence.is_empty()).then(|| self.presence.encode());
            let greeting =
                known.as_deref().map(Message::SyncStep1).into_iter().chain(presence.as_deref().map(Message::Presence));
            peer.send(&greeting.collect::<Vec<_>>());
        }
        self.members.add(peer, role);
    }

    /// Takes a client's step 1.
    pub fn sync(&mut self, id: PeerId, known: &StateVector) -> Result<(), Close> {
        let (Some(member), room) = (self.members.get_mut(id), &mut self.room) else { return Ok(()) };
        if room.holds_deleted_history(known) {
            return Err(room::deleted().into());
        }
        if let Role::Viewer(fork) = &member.role {
            return Ok(self.drafts.watch(room, fork, &member.peer, known)?);
        }
        // A client that has next to nothing shares the answer of those that have nothing.
        let clocks = |state: &StateVector| state.iter().map(|(_, clock)| u64::from(*clock)).sum::<u64>();
        let (present, nothing) = (room.replica.state_vector(), StateVector::default());
        let shared: StateVector = known.iter().map(|(id, clock)| (*id, present.get(id).min(*clock))).collect();
        let known = if clocks(&shared) * 2 < clocks(&present) { &nothing } else { known };
        let is_long =
            known.is_empty() && room.size() > MAX_BYTES_ENCODED_ON_TASK && !room.join_cache.has_whole_document();
        if is_long {
            member.awaits_state = true;
            room.join_cache.fold_for(id, &room.name, &room.storage);
        } else {
            self.answer_step_1(id, known);
        }
        Ok(())
    }

    /// The whole document is ready for these clients.
    pub fn serve_waiting(&mut self, waiting: Vec<PeerId>) {
        waiting.into_iter().for_each(|id| self.answer_step_1(id, &StateVector::default()));
    }

    fn answer_step_1(&mut self, id: PeerId, known: &StateVector) {
        let Some(member) = self.members.get_mut(id) else { return };
        member.awaits_state = false;
        self.room.send_state(&member.peer, known, None);
        if member.peer.speaks_hocuspocus() {
            member.peer.send(&[Message::SyncStep1(&self.room.replica.encode_state_vector())]);
        }
    }
}
