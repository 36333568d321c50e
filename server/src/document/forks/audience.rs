//! The clients that watch a fork. They get the shared document with the fork's marks, and the AI's cursor.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::{Value, json};
use yfork_forks::Fork;
use yfork_yjs::protocol::presence::{self, PresenceEntry};

use super::permission::{ForkAction, decide};
use super::state::ForkState;
use crate::document::client::{PeerId, Visitor};
use crate::document::close::Close;
use crate::document::effect::{Effect, Outgoing};
use crate::document::transaction::Transaction;
use crate::store::ForkHeader;

/// The least time between two frames while a run is writing.
const FRAME_TIME: Duration = Duration::from_millis(16);
const AI_COLOUR: &str = "#8b5cf6";

#[derive(Default)]
pub struct Audience {
    viewers: BTreeMap<PeerId, Visitor>,
    /// Whether the fork has changed since the last frame.
    is_owed: bool,
    rests_until: Option<Instant>,
    /// The AI's presence state, while it writes.
    presence: Option<String>,
    presence_clock: u64,
}

impl Audience {
    pub fn add(&mut self, viewer: PeerId, visitor: Visitor) {
        self.viewers.insert(viewer, visitor);
    }

    pub fn remove(&mut self, viewer: PeerId) {
        self.viewers.remove(&viewer);
    }

    /// Closes the viewers who may no longer see the fork. They get no further frame.
    pub fn dismiss_strangers(&mut self, fork: &ForkHeader, effects: &mut Vec<Effect>) {
        let strangers = self.viewers.extract_if(.., |_, visitor| decide(fork, visitor, ForkAction::See).is_err());
        effects.extend(strangers.map(|(viewer, _)| Effect::Close(viewer, Close::new(4404, "the share was withdrawn"))));
    }

    pub fn is_empty(&self) -> bool {
        self.viewers.is_empty()
    }

    pub fn owe_frame(&mut self) {
        self.is_owed = true;
    }

    /// After a quiet spell, a frame that is owed is due at once.
    pub fn next_frame(&self, now: Instant) -> Option<Instant> {
        self.is_owed.then(|| self.rests_until.unwrap_or(now))
    }

    /// Sends the marks that have changed, with `shared`: a change to the document that the viewers have not had yet.
    pub fn send_frame(
        &mut self,
        fork: &mut Fork,
        state: &ForkState,
        shared: Option<&Bytes>,
        transaction: &mut Transaction,
    ) {
        let frame = fork.frame(shared.map(|update| &**update));
        if frame.update.is_some() && state.is_running() {
            self.rests_until = Some(transaction.now.instant + FRAME_TIME);
        }
        self.is_owed = false;
        let presence = self.move_cursor(state, frame.cursor).then(|| self.encode_presence(fork));
        let update = frame.update.map(Bytes::from).or(shared.cloned()).map(Outgoing::Update);
        let messages = Vec::from_iter(update.into_iter().chain(presence));
        if !messages.is_empty() {
            transaction.afterwards.extend(self.viewers.keys().map(|viewer| Effect::Send(*viewer, messages.clone())));
        }
    }

    /// The AI's cursor, for a new viewer.
    pub fn cursor(&self, fork: &Fork) -> Option<Outgoing> {
        self.presence.is_some().then(|| self.encode_presence(fork))
    }

    /// Leaves the viewers of a closed fork with the shared document alone, and closes them.
    pub fn send_final_frame(self, fork: &mut Fork, transaction: &mut Transaction) {
        let (_, shared) = (fork.reject(None), transaction.update());
        let update = fork.frame(shared.as_deref()).update.map(Bytes::from).or(shared);
        for viewer in self.viewers.into_keys() {
            let frame = update.clone().map(|update| Effect::Send(viewer, vec![Outgoing::Update(update)]));
            transaction.afterwards.extend(frame);
            transaction.afterwards.push(Effect::Close(viewer, Close::new(4404, "the fork is closed")));
        }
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

    fn encode_presence(&self, fork: &Fork) -> Outgoing {
        let entry = |client| PresenceEntry { client, clock: self.presence_clock, state: self.presence.as_deref() };
        Outgoing::Presence(presence::encode(fork.view_client().map(entry)).into())
    }
}
