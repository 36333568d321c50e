//! Who is in a document, and where their cursor is.
//!
//! y-websocket clients send back every change that they hear of. So each id belongs to the peer that announced it, and
//! what others say about it is ignored.

use std::collections::HashMap;
use std::time::Duration;

use rustc_hash::FxHashMap;
use tokio::time::Instant;
use yfork_yjs::protocol::Message;
use yfork_yjs::protocol::presence::{self, Entry};

use super::members::Author;
use crate::common::ApiError;
use crate::common::limits::Limits;
use crate::host::socket::{Close, Peer, PeerId};

/// Clients renew their state every 15 s, and forget one that is this old.
const LIFETIME: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Presence {
    slots: HashMap<u64, Slot>,
    /// The ids of each peer, those that have left included.
    owned: FxHashMap<PeerId, Vec<u64>>,
    changed: Vec<u64>,
    author: Author,
}

struct Slot {
    clock: u64,
    /// `None` after a removal, which is remembered so that a late echo cannot undo it.
    state: Option<String>,
    owner: PeerId,
    user: String,
    renewed: Instant,
    is_changed: bool,
}

impl Presence {
    pub fn receive(&mut self, peer: &Peer, payload: &[u8], limits: &Limits, now: Instant) -> Result<(), Close> {
        let mut removed = Vec::new();
        for entry in presence::decode(payload).map_err(Close::malformed)? {
            let slot = self.slots.get(&entry.client);
            if self.may_set(peer, slot, &entry) {
                self.set(peer, entry, limits, now)?;
            } else if let Some(slot) = slot.filter(|slot| slot.state.is_none() && entry.state.is_some()) {
                removed.push(Entry { client: entry.client, clock: slot.clock, state: None });
            }
        }
        if !removed.is_empty() {
            // A client that reconnects repeats its old clock. Told that it has left, it announces itself with a new one.
            peer.send(&[Message::Presence(&presence::encode(removed))]);
        }
        Ok(())
    }

    fn may_set(&self, peer: &Peer, slot: Option<&Slot>, entry: &Entry) -> bool {
        let Some(slot) = slot else { return entry.clock > 0 && entry.state.is_some() };
        if slot.owner == peer.id {
            return entry.clock > slot.clock
                || (entry.clock == slot.clock && entry.state.is_none() && slot.state.is_some());
        }
        // The user's new socket may take over from one that has not timed out yet. Another tab has an id of its own.
        let is_successor = peer.id > slot.owner && !self.owned.contains_key(&peer.id);
        entry.clock > slot.clock
            && entry.state.is_some()
            && slot.user == peer.user
            && (slot.state.is_none() || is_successor)
    }

    fn set(&mut self, peer: &Peer, entry: Entry, limits: &Limits, now: Instant) -> Result<(), ApiError> {
        if entry.state.is_some_and(|state| state.len() > limits.max_presence_size) {
            return Err(ApiError::too_large(
                "the presence state's size",
                limits.max_presence_size,
                "max-presence-size",
            ));
        }
        let previous_owner = self.slots.get(&entry.client).map(|slot| slot.owner);
        if previous_owner != Some(peer.id) {
            let owned = self.owned.entry(peer.id).or_default();
            if owned.len() >= limits.max_presence_ids {
                return Err(ApiError::too_large(
                    "the number of presence ids",
                    limits.max_presence_ids,
                    "max-presence-ids",
                ));
            }
            owned.push(entry.client);
            previous_owner.into_iter().for_each(|owner| disown(&mut self.owned, owner, entry.client));
        }
        let slot = self.slots.entry(entry.client).or_insert_with(|| Slot {
            clock: 0,
            state: None,
            owner: peer.id,
            user: peer.user.clone(),
            renewed: now,
            is_changed: false,
        });
        (slot.clock, slot.owner) = (entry.clock, peer.id);
        slot.change(entry.client, entry.state, now, &mut self.changed);
        self.author.add(peer.id);
        Ok(())
    }

    pub fn leave(&mut self, peer: PeerId, now: Instant) {
        for client in self.owned.remove(&peer).unwrap_or_default() {
            if let Some(slot) = self.slots.get_mut(&client).filter(|slot| slot.state.is_some()) {
                slot.change(client, None, now, &mut self.changed);
                self.author = Author::Several;
            }
        }
    }

    /// Removes the states that were not renewed, and forgets old removals.
    pub fn expire(&mut self, now: Instant) {
        self.slots.retain(|&client, slot| {
            if now < slot.renewed + LIFETIME {
                return true;
            }
            if slot.state.is_none() {
                disown(&mut self.owned, slot.owner, client);
                return false;
            }
            slot.change(client, None, now, &mut self.changed);
            self.author = Author::Several;
            true
        });
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    /// The latest state of each id that changed, and who changed them.
    pub fn take_changes(&mut self) -> Option<(Vec<u8>, Author)> {
        if self.changed.is_empty() {
            return None;
        }
        self.changed.retain(|client| self.slots.get_mut(client).map(|slot| slot.is_changed = false).is_some());
        let payload = presence::encode(self.changed.drain(..).map(|client| self.slots[&client].entry(client)));
        Some((payload, std::mem::take(&mut self.author)))
    }

    /// Everyone who is here.
    pub fn encode(&self) -> Vec<u8> {
        let here = self.slots.iter().filter(|(_, slot)| slot.state.is_some());
        presence::encode(here.map(|(&client, slot)| slot.entry(client)).collect::<Vec<_>>())
    }
}

impl Slot {
    fn entry(&self, client: u64) -> Entry<'_> {
        Entry { client, clock: self.clock, state: self.state.as_deref() }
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

fn disown(owned: &mut FxHashMap<PeerId, Vec<u64>>, owner: PeerId, client: u64) {
    if let Some(clients) = owned.get_mut(&owner) {
        clients.retain(|&owned| owned != client);
    }
}
