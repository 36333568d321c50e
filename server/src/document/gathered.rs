//! What clients have sent since the last flush, in order.

use std::time::Instant;

use bytes::Bytes;
use yfork_yjs::guard::Incoming;

use super::client::{PeerId, Senders};
use crate::common::User;

const MAX_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Gathered {
    items: Vec<(PeerId, GatheredItem)>,
    update_bytes: usize,
    /// All of it, with what it takes to keep it.
    weight: usize,
    senders: Senders,
    first_update_at: Option<Instant>,
}

pub enum GatheredItem {
    Update {
        update: Bytes,
        is_step_2: bool,
        user: User,
    },
    /// Message 102, which must not be answered before the updates ahead of it.
    Saved(Bytes),
}

impl Gathered {
    pub fn push_update(&mut self, sender: PeerId, user: &User, update: Bytes, is_step_2: bool, now: Instant) {
        self.first_update_at.get_or_insert(now);
        self.senders.add(sender);
        self.update_bytes += update.len();
        self.weight += update.len() + size_of::<GatheredItem>();
        self.items.push((sender, GatheredItem::Update { update, is_step_2, user: user.clone() }));
    }

    pub fn push_saved(&mut self, sender: PeerId, payload: Bytes) {
        self.weight += payload.len() + size_of::<GatheredItem>();
        self.items.push((sender, GatheredItem::Saved(payload)));
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.weight > MAX_BYTES
    }

    pub fn update_bytes(&self) -> usize {
        self.update_bytes
    }

    /// None if it holds no update.
    pub fn first_update_at(&self) -> Option<Instant> {
        self.first_update_at
    }

    /// The peers that sent the updates.
    pub fn senders(&self) -> Senders {
        self.senders
    }

    pub fn updates(&self) -> impl Iterator<Item = (Incoming<'_>, &User)> + Clone {
        self.items.iter().filter_map(|(sender, item)| match item {
            GatheredItem::Update { update, user, .. } => Some((Incoming { sender: *sender, update }, user)),
            GatheredItem::Saved(_) => None,
        })
    }

    pub fn into_items(self) -> impl Iterator<Item = (PeerId, GatheredItem)> {
        self.items.into_iter()
    }
}
