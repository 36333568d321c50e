//! A loaded document: its loop, its timers, and its clients' messages.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use yfork_yjs::protocol::{Message, state_vector};

use super::edits::{Gathered, Item};
use super::forks::Drafts;
use super::members::Members;
use super::pacing::Pace;
use super::presence::Presence;
use super::{Inbound, Role, Room, commands};
use crate::host::cluster::{self, Lease};
use crate::host::documents::Letter;
use crate::host::inbox::Inbox;
use crate::host::socket::{Close, PeerId};
use crate::store::{Existence, StoreError};

/// How often presence is checked for expiry.
const SWEEP_EVERY: Duration = Duration::from_secs(3);
/// A document that does not exist is not worth keeping.
const UNLOAD_MISSING_AFTER: Duration = Duration::from_millis(100);
/// How many letters are read before the timers get a turn.
const LETTERS_PER_TURN: usize = 256;
const MAX_SAVED_PAYLOAD: usize = 1024;

pub struct Document {
    pub room: Room,
    pub drafts: Drafts,
    pub members: Members,
    pub presence: Presence,
    pub gathered: Gathered,
    pub pace: Pace,
    /// The replica's count when held updates were last reviewed.
    pub times_forgotten: u64,
    swept_at: Instant,
    used_at: Instant,
}

impl Document {
    pub fn new(drafts: Drafts, room: Room) -> Self {
        let now = Instant::now();
        Self {
            presence: Presence::new(room.existence == Existence::Present, now),
            room,
            drafts,
            members: Members::default(),
            gathered: Gathered::default(),
            pace: Pace::new(now),
            times_forgotten: 0,
            swept_at: now,
            used_at: now,
        }
    }

    /// Serves until the document is unused, deleted, out of step with the store, or no longer this node's.
    pub async fn run(mut self: Box<Self>, lease: Option<&Lease>, inbox: &mut Inbox) {
        let storage = self.room.storage.clone();
        let mut lost = pin!(storage.lost());
        let mut timer = pin!(sleep_until(Instant::now()));
        loop {
            let now = Instant::now();
            if lease.is_some_and(|lease| lease.is_over(now)) {
                self.flush(now).await;
                self.room.ended = Some(cluster::moving());
            } else {
                self.read_mail(inbox, now).await;
            }
            if let Some(error) = self.room.ended.take() {
                self.members.close_all(&error.into());
                self.drafts.announce_all();
                break;
            }
            self.do_what_is_due(now).await;
            if self.unload_time().is_some_and(|time| time <= now) {
                self.room.compact_before_unloading();
                break;
            }
            // A timer that rings early is harmless, and cheaper than moving it for every message.
            let deadline = self.deadline().unwrap_or(now + Duration::from_secs(3600));
            if timer.is_elapsed() || deadline < timer.deadline() {
                timer.as_mut().reset(deadline);
            }
            let awaited = self.members.awaited();
            tokio::select! {
                biased;
                waiting = self.room.join_cache.folded() => self.serve_waiting(waiting),
                _ = inbox.peek(0) => {}
                () = &mut timer => {}
                () = &mut lost => self.room.ended = Some(StoreError::Fenced.into()),
                () = storage.saved(awaited.unwrap_or_default()), if awaited.is_some() => {}
            }
        }
        super::long_work(self.room.size(), || drop(self));
    }

    async fn read_mail(&mut self, inbox: &mut Inbox, now: Instant) {
        for envelope in inbox.waiting().take(LETTERS_PER_TURN) {
            self.used_at = now;
            let ends_turn = matches!(envelope.letter, Letter::Query(..) | Letter::Command(..) | Letter::Wake);
            self.read(envelope.letter, now).await;
            if ends_turn || self.gathered.is_full() {
                break;
            }
        }
    }

    async fn read(&mut self, letter: Letter, now: Instant) {
        match letter {
            Letter::Join(peer, role) => self.join(peer, role),
            Letter::Messages(id, messages) => self.receive_all(id, messages, now),
            Letter::Query(id, query, _answered) => self.receive_all(id, [query], now),
            Letter::Leave(id) => self.leave(id),
            Letter::Command(command, reply) => {
                self.flush(now).await;
                let is_durable = command.is_durable();
                let result = Box::pin(self.execute(*command)).await;
                self.relay_committed();
                match reply {
                    Some(reply) if (is_durable || result.is_err()) && !self.room.storage.is_saved(self.room.ticket) => {
                        commands::answer_when_saved(&self.room.storage, reply, result);
                    }
                    reply => commands::answer(reply, result),
                }
            }
            Letter::Flush(_done) => self.flush(now).await,
            Letter::Wake => {}
        }
    }

    async fn do_what_is_due(&mut self, now: Instant) {
        let is_due = |time: Option<Instant>| time.is_some_and(|time| time <= now);
        if is_due(self.sweep_time()) {
            self.swept_at = now;
            self.presence.expire(now);
        }
        if is_due(self.presence.renewal_time()) {
            for (id, request) in self.presence.take_renewals(now) {
                self.members
                    .get(id)
                    .inspect(|member| member.peer.send(&request.messages(member.peer.speaks_hocuspocus())));
            }
        }
        if is_due(self.flush_time()) || self.gathered.is_full() {
            self.flush(now).await;
        }
        if is_due(self.drafts.deadline()) {
            self.drafts.tick(&mut self.room);
        }
        self.review_held();
        self.members.send_receipts(&self.room.storage);
        self.room.join_cache.expire(now);
    }

    fn deadline(&self) -> Option<Instant> {
        let cache = self.room.join_cache.deadline();
        [
            self.flush_time(),
            self.drafts.deadline(),
            self.sweep_time(),
            self.presence.renewal_time(),
            cache,
            self.unload_time(),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    fn sweep_time(&self) -> Option<Instant> {
        (!self.presence.is_empty()).then(|| self.swept_at + SWEEP_EVERY)
    }

    fn unload_time(&self) -> Option<Instant> {
        let is_unused = self.members.count() == 0 && self.flush_time().is_none() && !self.drafts.is_busy();
        let exists = self.room.existence == Existence::Present;
        is_unused.then(|| self.used_at + if exists { self.room.limits.unload_after } else { UNLOAD_MISSING_AFTER })
    }

    fn receive_all(&mut self, id: PeerId, messages: impl IntoIterator<Item = Inbound>, now: Instant) {
        if let Err(close) = messages.into_iter().try_for_each(|message| self.receive(id, message, now)) {
            self.dismiss(id, close);
        }
    }

    fn receive(&mut self, id: PeerId, message: Inbound, now: Instant) -> Result<(), Close> {
        let Some(member) = self.members.get_mut(id) else { return Ok(()) };
        self.pace.note(&message, &mut member.habit, now);
        let peer = &member.peer;
        match (message, &member.role) {
            (Inbound::Sync(known), _) => self.sync(id, &state_vector::decode(&known).map_err(Close::malformed)?)?,
            (Inbound::Saved(payload), _) if payload.len() > MAX_SAVED_PAYLOAD => {
                return Err(Close::new(4413, format!("message 102 is over the limit of {MAX_SAVED_PAYLOAD} bytes")));
            }
            (Inbound::Saved(payload), _) => self.gathered.push(id, Item::Saved(payload)),
            (_, Role::Viewer(_)) => {}
            (Inbound::Update { update, is_step_2 }, _) => {
                // A Hocuspocus reader becomes a writer by sending another token.
                if self.room.existence == Existence::Missing {
                    self.room.create_empty();
                }
                self.gathered.push(id, Item::Update { update, is_step_2 });
            }
            (Inbound::Presence(entries), _) => {
                let answer = self.presence.receive(peer, &entries, &self.room.limits, now)?;
                answer.inspect(|answer| peer.send(&answer.messages(peer.speaks_hocuspocus())));
            }
            (Inbound::PresenceQuery, _) => peer.send(&[Message::Presence(&self.presence.encode())]),
            (Inbound::Stateless(text), _) => self.members.relay_stateless(id, &text),
        }
        Ok(())
    }

    /// Closes a client, and ignores whatever else it has sent.
    pub fn dismiss(&mut self, id: PeerId, close: Close) {
        if let Some(member) = self.members.get(id) {
            tracing::debug!(doc = %self.room.name, code = close.code, reason = close.reason, "closing a client");
            member.peer.close(close);
            self.leave(id);
        }
    }

    fn leave(&mut self, id: PeerId) {
        let Some(member) = self.members.remove(id) else { return };
        match member.role {
            Role::Viewer(fork) => self.drafts.unwatch(&mut self.room, &fork, id),
            _ => self.presence.leave(id, &member.peer.user, Instant::now()),
        }
    }
}
