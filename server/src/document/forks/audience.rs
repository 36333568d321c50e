//! The sockets that watch a fork. They get the shared document with the fork's marks, and the AI's cursor.

use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::time::Instant;
use yfork_forks::Fork;
use yfork_yjs::protocol::Message;
use yfork_yjs::protocol::presence::{self, Entry};
use yrs::StateVector;

use super::Drafts;
use super::error::no_such_fork;
use super::state::ForkState;
use crate::common::ApiError;
use crate::document::{Room, long_work};
use crate::host::socket::{Close, Peer, PeerId};

const FRAME: Duration = Duration::from_millis(16);
/// Drawing a long unfinished block is followed by a rest this many times as long, so that it cannot crowd out writing.
const REST_FACTOR: u32 = 4;
const AI_COLOUR: &str = "#8b5cf6";

pub struct Audience {
    peers: Vec<Peer>,
    /// Whether the fork has changed since the last frame.
    is_owed: bool,
    rests_until: Instant,
    /// The AI's presence state, while it writes.
    presence: Option<String>,
    presence_clock: u64,
}

/// The last frame of a closed fork, to be sent once that is stored.
pub struct Farewell {
    peers: Vec<Peer>,
    update: Option<Vec<u8>>,
}

impl Drafts {
    /// A fork's viewer sent step 1, perhaps not for the first time. An error closes it.
    pub fn watch(&mut self, room: &mut Room, id: &str, peer: &Peer, known: &StateVector) -> Result<(), ApiError> {
        let (state, size) = (&self.open.get(id).ok_or_else(no_such_fork)?.state, self.size(id));
        let mut fork = self.engine.fork(room.replica.doc(), id)?;
        if fork.is_retired(known) {
            return Err(ApiError::conflict("rebuilt", "the fork was rebuilt; connect again with a new Y.Doc"));
        }
        if let Some(audience) = self.audiences.get_mut(id) {
            audience.send_frame(&mut fork, state, None);
        }
        let overlay = long_work(size, || fork.overlay());
        let audience = self.audiences.entry(id.to_owned()).or_insert_with(Audience::new);
        let presence = audience.presence.is_some().then(|| audience.encode_presence(&fork));
        drop(fork);
        if !audience.peers.iter().any(|watching| watching.id == peer.id) {
            audience.peers.push(peer.clone());
        }
        room.send_state(peer, known, Some(&overlay));
        presence.into_iter().for_each(|presence| peer.send(&[Message::Presence(&presence)]));
        self.owe_frame(id);
        Ok(())
    }

    /// A viewer left, perhaps before it sent step 1.
    pub fn unwatch(&mut self, room: &mut Room, id: &str, peer: PeerId) {
        let Some(audience) = self.audiences.get_mut(id) else { return };
        audience.peers.retain(|watching| watching.id != peer);
        if audience.peers.is_empty() {
            self.audiences.remove(id);
            if let Ok(mut fork) = self.engine.fork(room.replica.doc(), id) {
                fork.unwatch();
            }
        }
    }

    /// The document's clients have been sent this update, theirs or the server's own.
    pub fn relayed(&mut self, room: &mut Room, update: &Bytes) {
        if !self.audiences.is_empty() {
            self.send_frames(room, Some(update));
        }
    }

    /// When to call `tick`.
    pub fn deadline(&self) -> Option<Instant> {
        self.next_frame
    }

    pub fn tick(&mut self, room: &mut Room) {
        let owed = self.audiences.iter().filter(|(_, audience)| audience.is_owed);
        long_work(owed.map(|(id, _)| self.size(id)).sum(), || self.send_frames(room, None));
    }

    /// After a quiet spell the frame is due at once.
    pub(super) fn owe_frame(&mut self, id: &str) {
        if let Some(audience) = self.audiences.get_mut(id) {
            audience.is_owed = true;
            self.next_frame = self.next_frame.into_iter().chain([audience.rests_until]).min();
        }
    }

    fn send_frames(&mut self, room: &mut Room, shared: Option<&[u8]>) {
        let now = Instant::now();
        for (id, audience) in &mut self.audiences {
            let is_due = shared.is_some() || (audience.is_owed && audience.rests_until <= now);
            if is_due && let (Some(draft), Ok(mut fork)) = (self.open.get(id), self.engine.fork(room.replica.doc(), id))
            {
                audience.send_frame(&mut fork, &draft.state, shared);
            }
        }
        let owed = self.audiences.values().filter(|audience| audience.is_owed);
        self.next_frame = owed.map(|audience| audience.rests_until).min();
        let writes = self.changed(room);
        room.save(writes);
    }
}

impl Audience {
    fn new() -> Self {
        Self { peers: Vec::new(), is_owed: false, rests_until: Instant::now(), presence: None, presence_clock: 0 }
    }

    fn send_frame(&mut self, fork: &mut Fork, state: &ForkState, shared: Option<&[u8]>) {
        let started = Instant::now();
        let frame = fork.frame(shared);
        let pause = if frame.update.is_some() && state.is_running() { FRAME } else { Duration::ZERO };
        self.rests_until = self.rests_until.max(started + pause.max(started.elapsed() * (REST_FACTOR + 1)));
        self.is_owed = false;
        let presence = self.move_cursor(state, frame.cursor).then(|| self.encode_presence(fork));
        let update = frame.update.as_deref().or(shared).map(Message::Update);
        let messages = Vec::from_iter(update.into_iter().chain(presence.as_deref().map(Message::Presence)));
        self.peers.iter().for_each(|peer| peer.send(&messages));
    }

    /// Whether the AI's presence changed.
    fn move_cursor(&mut self, state: &ForkState, cursor: Option<Value>) -> bool {
        self.presence = match cursor {
            Some(position) if state.is_running() => {
                let user = json!({"name": state.agent.as_deref().unwrap_or("AI"), "color": AI_COLOUR});
                Some(json!({"user": user, "cursor": {"anchor": position, "head": position}}).to_string())
            }
            _ if !state.is_running() && self.presence.is_some() => None,
            _ => return false,
        };
        self.presence_clock += 1;
        true
    }

    fn encode_presence(&self, fork: &Fork) -> Vec<u8> {
        let entry = |client| Entry { client, clock: self.presence_clock, state: self.presence.as_deref() };
        presence::encode(fork.view_client().map(entry))
    }

    /// Leaves the viewers with the shared document alone.
    pub fn farewell(self, fork: &mut Fork, shared: Option<&[u8]>) -> Farewell {
        let _ = fork.reject(None);
        Farewell { peers: self.peers, update: fork.frame(shared).update.or(shared.map(Vec::from)) }
    }
}

impl Farewell {
    pub fn send(self) {
        for peer in self.peers {
            self.update.iter().for_each(|update| peer.send_update(update));
            peer.close(Close::new(4404, "the fork is closed"));
        }
    }
}
