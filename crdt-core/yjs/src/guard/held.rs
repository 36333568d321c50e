//! Changes that came before what they build on. yrs would integrate some of them, where every Yjs client waits.

use std::collections::BTreeMap;

use yrs::ID;

use crate::codec::block::Block;
use crate::codec::deletions::Deletion;

pub(super) enum HeldChange {
    Insert(Block<'static>),
    Delete(Deletion),
}

/// The missing item, then the change's own first and last, so that one sent twice is held once.
type HeldKey = (ID, ID, ID);

pub(super) struct Waiting {
    pub sender: u64,
    pub change: HeldChange,
}

impl Waiting {
    fn memory(&self) -> usize {
        size_of::<(HeldKey, Self)>() + self.weight()
    }

    /// What it would add to the encoded document, or more.
    fn weight(&self) -> usize {
        match &self.change {
            HeldChange::Insert(block) => block.weight(),
            HeldChange::Delete(_) => 0,
        }
    }
}

#[derive(Default)]
pub(super) struct Held {
    waiting: BTreeMap<HeldKey, Waiting>,
    bytes: usize,
    pub times_forgotten: u64,
}

impl Held {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn count(&self) -> usize {
        self.waiting.len()
    }

    /// What all of it would add to the encoded document, or more.
    pub fn weight(&self) -> usize {
        self.bytes - self.count() * size_of::<(HeldKey, Waiting)>()
    }

    pub fn insert(&mut self, missing: ID, waiting: Waiting) {
        let key = match &waiting.change {
            HeldChange::Insert(block) => (missing, block.id, block.last_id()),
            HeldChange::Delete(deletion) => (missing, deletion.first_id(), deletion.last_id()),
        };
        self.bytes += waiting.memory();
        self.bytes -= self.waiting.insert(key, waiting).map_or(0, |repeated| repeated.memory());
    }

    /// Takes a change that waited for `arrived`, or for an earlier item of that client.
    pub fn take_waiting_for(&mut self, arrived: ID) -> Option<Waiting> {
        let lowest = ID::new(yrs::ClientID::new(0), 0);
        let (&key, _) = self.waiting.range((ID::new(arrived.client, 0), lowest, lowest)..).next()?;
        let waiting = (key.0 <= arrived).then(|| self.waiting.remove(&key))??;
        self.bytes -= waiting.memory();
        Some(waiting)
    }

    /// Forgets everything if it is over `limit`: senders keep their changes, and send them again with step 2.
    /// Returns whether that happened and `sender` had most of it.
    pub fn overfilled_by(&mut self, sender: u64, limit: usize) -> bool {
        if self.bytes <= limit {
            return false;
        }
        let forgotten = std::mem::replace(self, Self { times_forgotten: self.times_forgotten + 1, ..Self::default() });
        let own = forgotten.waiting.values().filter(|waiting| waiting.sender == sender);
        own.map(Waiting::memory).sum::<usize>() > forgotten.bytes / 2
    }
}
