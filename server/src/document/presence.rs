//! Who is in a document, and where their cursor is.
//!
//! y-websocket clients send back every change that they hear of. So each id belongs to the peer that announced it, and
//! what others say about it is ignored.
//!
//! A client that loses its socket drops the others' states but keeps their clocks, and ignores a state until its clock
//! grows. Only its owner can safely raise a clock. It does so when it is told that it has left, so that is how the
//! server asks for a *renewal*.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use yfork_yjs::protocol::presence::{self, PresenceEntry};

use super::client::{PeerId, Senders};
use super::close::Close;
use super::effect::Outgoing;
use crate::common::ApiError;
use crate::common::limits::Limits;

/// Clients renew their state every 15 s, and forget one that is this old.
const LIFETIME: Duration = Duration::from_secs(30);
const EXPIRE_EVERY: Duration = Duration::from_secs(3);
/// Each round of renewals reaches everyone from everyone, so clients that return within this time share one.
const RENEWAL_PAUSE: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct Presence {
    slots: HashMap<u64, PresenceSlot>,
    /// The ids of each peer, those that have left included.
    owned: FxHashMap<PeerId, Vec<u64>>,
    changed: Vec<u64>,
    movers: Senders,
    /// The peers that have sent a state. A client's first is its own, and later ones may be echoes.
    announced: FxHashSet<PeerId>,
    /// When each user last lost a socket.
    departures: HashMap<Arc<str>, Instant>,
    /// Until then, other clients may remember a new id's clock from before the document was loaded.
    may_be_known_until: Option<Instant>,
    renewals: Renewals,
    next_expiry: Option<Instant>,
}

/// Tells one client that some ids have left.
pub struct PresenceRemoval {
    payload: Vec<u8>,
    asks_renewal: bool,
}

impl PresenceRemoval {
    /// A y-websocket provider sends its raised clock by itself, and a Hocuspocus provider only when it is asked.
    pub fn messages(self, is_hocuspocus: bool) -> Vec<Outgoing> {
        let query = (self.asks_renewal && is_hocuspocus).then_some(Outgoing::PresenceQuery);
        [Outgoing::Presence(self.payload.into())].into_iter().chain(query).collect()
    }
}

#[derive(Default)]
struct Renewals {
    /// Up to when states may be known to a returning client, and when to ask their owners.
    pending: Option<(Instant, Instant)>,
    last_round: Option<Instant>,
}

impl Renewals {
    fn request(&mut self, known_until: Instant, now: Instant) {
        let due = self.last_round.map_or(now, |last| last + RENEWAL_PAUSE);
        self.pending = self.pending.max(Some((known_until, due)));
    }
}

struct PresenceSlot {
    clock: u64,
    /// `None` after a removal, which is remembered so that a late echo cannot undo it.
    state: Option<String>,
    owner: PeerId,
    user: Arc<str>,
    renewed: Instant,
    is_changed: bool,
}

impl Presence {
    /// For a document that has just been loaded. If it `existed`, its clients may be coming back from its last load.
    pub fn new(existed: bool, now: Instant) -> Self {
        Self { may_be_known_until: existed.then(|| now + LIFETIME), ..Self::default() }
    }

    pub fn join(&mut self, user: &str, now: Instant) {
        if let Some(&left_at) = self.departures.get(user) {
            self.renewals.request(left_at, now);
        }
    }

    /// Gives what to answer, if anything.
    pub fn receive(
        &mut self,
        peer: PeerId,
        user: &Arc<str>,
        payload: &[u8],
        limits: &Limits,
        now: Instant,
    ) -> Result<Option<PresenceRemoval>, Close> {
        // `may_set` takes a state only with a higher clock, so no unchecked one is kept.
        let known_clock = |client| self.slots.get(&client).map(|slot| slot.clock);
        let entries = presence::decode_after(payload, known_clock).map_err(Close::malformed)?;
        let is_first = entries.iter().any(|entry| entry.state.is_some()) && self.announced.insert(peer);
        let mut to_renew = Vec::new();
        for entry in entries {
            let slot = self.slots.get(&entry.client);
            if is_first && slot.is_some_and(|slot| slot.state.is_some() && slot.user == *user) {
                // The client is back before its old socket has timed out.
                self.renewals.request(now, now);
                to_renew.extend(slot.filter(|slot| slot.clock == entry.clock).map(|slot| slot.removal(entry.client)));
            }
            if self.may_set(peer, user, slot, &entry) && !names_another(&entry, user, limits) {
                let may_be_known = slot.is_none() && self.may_be_known_until.is_some_and(|until| now < until);
                to_renew.extend((is_first && may_be_known).then_some(PresenceEntry { state: None, ..entry }));
                self.set(peer, user, entry, limits, now)?;
            } else if let Some(slot) = slot.filter(|slot| slot.state.is_none() && entry.state.is_some()) {
                to_renew.push(slot.removal(entry.client));
            }
        }
        Ok((!to_renew.is_empty())
            .then(|| PresenceRemoval { payload: presence::encode(to_renew), asks_renewal: is_first }))
    }

    /// When to call `ring`.
    pub fn due(&self) -> Option<Instant> {
        self.next_expiry.into_iter().chain(self.renewals.pending.map(|(_, due)| due)).min()
    }

    /// Expires old states, and gives what to send to each peer whose state a returning client would ignore.
    pub fn ring(&mut self, now: Instant) -> Vec<(PeerId, PresenceRemoval)> {
        if self.next_expiry.is_some_and(|time| time <= now) {
            self.expire(now);
        }
        let Some((known_until, _)) = self.renewals.pending.take_if(|(_, due)| *due <= now) else { return Vec::new() };
        self.renewals.last_round = Some(now);
        let known = self.slots.iter().filter(|(_, slot)| slot.state.is_some() && slot.renewed <= known_until);
        let ask = |client, slot: &PresenceSlot| PresenceRemoval {
            payload: presence::encode([slot.removal(client)]),
            asks_renewal: true,
        };
        known.map(|(&client, slot)| (slot.owner, ask(client, slot))).collect()
    }

    fn may_set(&self, peer: PeerId, user: &Arc<str>, slot: Option<&PresenceSlot>, entry: &PresenceEntry) -> bool {
        let Some(slot) = slot else { return entry.clock > 0 && entry.state.is_some() };
        if slot.owner == peer {
            return entry.clock > slot.clock
                || (entry.clock == slot.clock && entry.state.is_none() && slot.state.is_some());
        }
        // The user's new socket may take over from one that has not timed out yet. Another tab has an id of its own.
        let is_successor = peer > slot.owner && !self.owned.contains_key(&peer);
        entry.clock > slot.clock
            && entry.state.is_some()
            && slot.user == *user
            && (slot.state.is_none() || is_successor)
    }

    fn set(
        &mut self,
        peer: PeerId,
        user: &Arc<str>,
        entry: PresenceEntry,
        limits: &Limits,
        now: Instant,
    ) -> Result<(), ApiError> {
        if entry.state.is_some_and(|state| state.len() > limits.max_presence_size) {
            return Err(ApiError::over_limit(
                "the presence state's size",
                limits.max_presence_size,
                "max-presence-size",
            ));
        }
        let previous_owner = self.slots.get(&entry.client).map(|slot| slot.owner);
        if previous_owner != Some(peer) {
            let owned = self.owned.entry(peer).or_default();
            if owned.len() >= limits.max_presence_ids {
                return Err(ApiError::over_limit(
                    "the number of presence ids",
                    limits.max_presence_ids,
                    "max-presence-ids",
                ));
            }
            owned.push(entry.client);
            previous_owner.into_iter().for_each(|owner| disown(&mut self.owned, owner, entry.client));
        }
        let slot = self.slots.entry(entry.client).or_insert_with(|| PresenceSlot {
            clock: 0,
            state: None,
            owner: peer,
            user: user.clone(),
            renewed: now,
            is_changed: false,
        });
        (slot.clock, slot.owner) = (entry.clock, peer);
        slot.change(entry.client, entry.state, now, &mut self.changed);
        self.movers.add(peer);
        self.next_expiry.get_or_insert(now + EXPIRE_EVERY);
        Ok(())
    }

    pub fn leave(&mut self, peer: PeerId, user: &Arc<str>, now: Instant) {
        self.announced.remove(&peer);
        if !self.is_empty() {
            self.departures.insert(user.clone(), now);
        }
        for client in self.owned.remove(&peer).unwrap_or_default() {
            if let Some(slot) = self.slots.get_mut(&client).filter(|slot| slot.state.is_some()) {
                slot.change(client, None, now, &mut self.changed);
                self.movers = Senders::Several;
            }
        }
    }

    /// Removes the states that were not renewed, and forgets old removals.
    fn expire(&mut self, now: Instant) {
        self.slots.retain(|&client, slot| {
            if now < slot.renewed + LIFETIME {
                return true;
            }
            if slot.state.is_none() {
                disown(&mut self.owned, slot.owner, client);
                return false;
            }
            slot.change(client, None, now, &mut self.changed);
            self.movers = Senders::Several;
            true
        });
        self.departures.retain(|_, left_at| now < *left_at + LIFETIME);
        self.next_expiry = (!self.is_empty()).then(|| now + EXPIRE_EVERY);
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    /// The latest state of each id that changed, and who changed them.
    pub fn take_changes(&mut self) -> Option<(Vec<u8>, Senders)> {
        if self.changed.is_empty() {
            return None;
        }
        self.changed.retain(|client| self.slots.get_mut(client).map(|slot| slot.is_changed = false).is_some());
        let payload = presence::encode(self.changed.drain(..).map(|client| self.slots[&client].entry(client)));
        Some((payload, std::mem::take(&mut self.movers)))
    }

    /// The message that shows everyone who is here.
    pub fn everyone(&self) -> Outgoing {
        let here = self.slots.iter().filter(|(_, slot)| slot.state.is_some());
        Outgoing::Presence(presence::encode(here.map(|(&client, slot)| slot.entry(client)).collect::<Vec<_>>()).into())
    }
}

impl PresenceSlot {
    fn entry(&self, client: u64) -> PresenceEntry<'_> {
        PresenceEntry { client, clock: self.clock, state: self.state.as_deref() }
    }

    fn removal(&self, client: u64) -> PresenceEntry<'static> {
        PresenceEntry { client, clock: self.clock, state: None }
    }

    fn change(&mut self, client: u64, state: Option<&str>, now: Instant, changed: &mut Vec<u64>) {
        match state {
            Some(state) => state.clone_into(self.state.get_or_insert_default()),
            None => self.state = None,
        }
        self.renewed = now;
        if !std::mem::replace(&mut self.is_changed, true) {
            changed.push(client);
        }
    }
}

/// Whether a state names another user than its sender, or cannot be read. Such a state is ignored rather than refused,
/// since y-websocket clients echo the states of others.
fn names_another(entry: &PresenceEntry, user: &str, limits: &Limits) -> bool {
    let (Some(path), Some(state)) = (&limits.presence_user_field, entry.state) else { return false };
    let Ok(state) = serde_json::from_str::<Value>(state) else { return true };
    match path.split('.').fold(&state, |value, field| &value[field]) {
        Value::Null => false,
        Value::Number(id) => id.to_string() != user,
        id => id != user,
    }
}

fn disown(owned: &mut FxHashMap<PeerId, Vec<u64>>, owner: PeerId, client: u64) {
    if let Some(clients) = owned.get_mut(&owner) {
        clients.retain(|&owned| owned != client);
    }
}
