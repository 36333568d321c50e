//! One fork's suggestions, indexed by block and by place.
//!
//! Changes are provisional until [`Ledger::commit`]. That is how a failed or unfinished operation is withdrawn whole,
//! and how the suggestion that it was replacing returns.

use super::records::{Outbox, SETTLED, SUGGESTION};
use super::retry::RetryPoint;
use super::suggestion::{Anchor, Change, Order, Suggestion};
use super::{Kind, Status};
use crate::ydoc::ItemId;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::ops::Bound;

/// The most suggestions in a fork's life, replaced and settled ones included.
pub const MAX_SUGGESTIONS: usize = 200_000;
/// The size that a fork's live suggestions may reach in the store.
pub const MAX_BYTES: usize = 128 << 20;

/// What is kept of a suggestion that is no longer live. It holds no text.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settled {
    pub number: u64,
    pub kind: Kind,
    pub block: String,
    /// None for one that a later operation replaced or withdrew.
    pub status: Option<Status>,
}

enum Undo {
    Inserted(String),
    Removed(Box<Suggestion>, Option<Status>),
}

#[derive(Default)]
pub struct Ledger {
    live: FxHashMap<String, Suggestion>,
    settled: FxHashMap<String, Settled>,
    by_target: FxHashMap<ItemId, String>,
    /// Added and moved blocks, by block id.
    placed: HashMap<String, String>,
    gaps: FxHashMap<Anchor, BTreeSet<(Order, String)>>,
    journal: Vec<Undo>,
    numbered: u64,
    /// The size of the live suggestions' records.
    bytes: usize,
    /// Whether anything has changed since the view was drawn.
    pub undrawn: bool,
}

impl Ledger {
    pub fn restore(&mut self, suggestion: Suggestion) {
        self.numbered = self.numbered.max(suggestion.number);
        self.link(suggestion);
    }

    pub fn restore_settled(&mut self, id: &str, settled: Settled) {
        self.numbered = self.numbered.max(settled.number);
        self.settled.insert(id.to_owned(), settled);
    }

    pub fn len(&self) -> usize {
        self.live.len()
    }

    pub fn last_number(&self) -> u64 {
        self.numbered
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn is_full(&self) -> bool {
        self.bytes > MAX_BYTES || self.live.len() + self.settled.len() >= MAX_SUGGESTIONS
    }

    pub fn get(&self, id: &str) -> Option<&Suggestion> {
        self.live.get(id)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Suggestion> {
        self.live.get_mut(id)
    }

    pub fn live(&self) -> impl Iterator<Item = &Suggestion> {
        self.live.values()
    }

    /// The live ids, oldest first.
    pub fn ids(&self) -> Vec<String> {
        let mut live: Vec<&Suggestion> = self.live().collect();
        live.sort_unstable_by_key(|suggestion| suggestion.number);
        live.into_iter().map(|suggestion| suggestion.id.clone()).collect()
    }

    pub fn settled(&self) -> &FxHashMap<String, Settled> {
        &self.settled
    }

    /// The suggestion that changes, deletes or moves a shared block.
    pub fn targeting(&self, item: ItemId) -> Option<&Suggestion> {
        self.get(self.by_target.get(&item)?)
    }

    /// The suggestion that adds or moves the block with this id.
    pub fn placing(&self, block: &str) -> Option<&Suggestion> {
        self.get(self.placed.get(block)?)
    }

    /// The ids of the suggestions at an anchor, in order.
    pub fn at(&self, anchor: Anchor) -> Vec<String> {
        self.gaps.get(&anchor).into_iter().flatten().map(|(_, id)| id.clone()).collect()
    }

    /// An order that comes before, or after, everything at an anchor.
    pub fn outermost_order(&self, anchor: Anchor, first: bool) -> Order {
        let gap = self.gaps.get(&anchor);
        let end = gap.and_then(|gap| if first { gap.first() } else { gap.last() }).map(|(order, _)| order);
        if first { Order::between(None, end) } else { Order::between(end, None) }
    }

    /// An order directly before, or after, a placed suggestion.
    pub fn order_beside(&self, anchor: Anchor, order: &Order, id: &str, before: bool) -> Order {
        let (gap, key) = (self.gaps.get(&anchor), (order.clone(), id.to_owned()));
        if before {
            Order::between(gap.and_then(|gap| gap.range(..key).next_back()).map(|(order, _)| order), Some(order))
        } else {
            let next = gap.and_then(|gap| gap.range((Bound::Excluded(key), Bound::Unbounded)).next());
            Order::between(Some(order), next.map(|(order, _)| order))
        }
    }

    /// Adds a suggestion, in place of any that its block has.
    pub fn insert(&mut self, id: String, block: String, change: Change, writing: bool) {
        if let Some(replaced) = self.on_block(&block, &change).map(|replaced| replaced.id.clone()) {
            self.remove(&replaced, None);
        }
        self.numbered += 1;
        self.journal.push(Undo::Inserted(id.clone()));
        self.link(Suggestion { id, number: self.numbered, block, change, writing, bytes: 0, review: None });
    }

    /// Brings back a replaced suggestion under its own id, for good, unless its block has another.
    pub fn revive(&mut self, fork: &str, suggestion: Suggestion, outbox: &mut Outbox) {
        if self.on_block(&suggestion.block, &suggestion.change).is_none() {
            self.settled.remove(&suggestion.id);
            outbox.delete(fork, key(SETTLED, &suggestion.id));
            let bytes = outbox.put(fork, key(SUGGESTION, &suggestion.id), &suggestion);
            self.link(Suggestion { bytes, review: None, ..suggestion });
        }
    }

    /// Brings back a replaced suggestion until the next [`Self::roll_back`], unless its block has another.
    pub fn reinstate(&mut self, Suggestion { id, number, block, change, .. }: &Suggestion) {
        if self.on_block(block, change).is_none() {
            let (id, block, change) = (id.clone(), block.clone(), change.clone());
            self.journal.push(Undo::Inserted(id.clone()));
            self.link(Suggestion { id, number: *number, block, change, writing: false, bytes: 0, review: None });
        }
    }

    fn on_block(&self, block: &str, change: &Change) -> Option<&Suggestion> {
        change.target().and_then(|item| self.targeting(item)).or_else(|| self.placing(block))
    }

    /// Settles a suggestion, or with no status marks it as replaced.
    pub fn remove(&mut self, id: &str, status: Option<Status>) {
        if let Some(suggestion) = self.unlink(id) {
            self.journal.push(Undo::Removed(Box::new(suggestion), status));
        }
    }

    /// Changes a suggestion under its own id, for good. What it proposes must read the same.
    pub fn amend(&mut self, fork: &str, id: &str, outbox: &mut Outbox, change: impl FnOnce(&mut Change)) {
        if let Some(mut suggestion) = self.unlink(id) {
            change(&mut suggestion.change);
            suggestion.review = None;
            outbox.put(fork, key(SUGGESTION, id), &suggestion);
            self.link(suggestion);
        }
    }

    /// A point that [`Self::roll_back`] can return to. Zero is the last commit.
    pub fn checkpoint(&self) -> usize {
        self.journal.len()
    }

    pub fn roll_back(&mut self, checkpoint: usize) {
        for undo in self.journal.split_off(checkpoint.min(self.journal.len())).into_iter().rev() {
            match undo {
                Undo::Inserted(id) => drop(self.unlink(&id)),
                Undo::Removed(suggestion, _) => self.link(*suggestion),
            }
        }
    }

    /// Whether a provisional change has made or replaced this suggestion.
    pub fn is_provisional(&self, id: &str) -> bool {
        self.get(id).is_some_and(|suggestion| suggestion.writing)
            || self.journal.iter().any(|undo| matches!(undo, Undo::Removed(suggestion, _) if suggestion.id == id))
    }

    /// Makes the provisional changes final, and gives the ids of the new suggestions.
    pub fn commit(&mut self, fork: &str, retry: &mut RetryPoint, outbox: &mut Outbox) -> Vec<String> {
        let mut made = Vec::new();
        for undo in std::mem::take(&mut self.journal) {
            match undo {
                Undo::Inserted(id) => {
                    if let Some(suggestion) = self.live.get_mut(&id) {
                        suggestion.finish();
                        suggestion.bytes = outbox.put(fork, key(SUGGESTION, &id), suggestion);
                        self.bytes += suggestion.bytes;
                        made.push(id);
                    }
                }
                Undo::Removed(suggestion, status) => {
                    let Suggestion { id, number, block, change, .. } = &*suggestion;
                    let settled = Settled { number: *number, kind: change.kind(), block: block.clone(), status };
                    outbox.delete(fork, key(SUGGESTION, id));
                    outbox.put(fork, key(SETTLED, id), &settled);
                    self.settled.insert(id.clone(), settled);
                    retry.note(fork, *suggestion, status, outbox);
                }
            }
        }
        made
    }

    pub fn record_keys(&self) -> impl Iterator<Item = String> {
        self.live.keys().map(|id| key(SUGGESTION, id)).chain(self.settled.keys().map(|id| key(SETTLED, id)))
    }

    fn link(&mut self, suggestion: Suggestion) {
        self.undrawn = true;
        self.bytes += suggestion.bytes;
        self.by_target.extend(suggestion.change.target().map(|item| (item, suggestion.id.clone())));
        if let Some((_, place)) = suggestion.change.placed() {
            self.placed.insert(suggestion.block.clone(), suggestion.id.clone());
            self.gaps.entry(place.anchor).or_default().insert((place.order.clone(), suggestion.id.clone()));
        }
        self.live.insert(suggestion.id.clone(), suggestion);
    }

    fn unlink(&mut self, id: &str) -> Option<Suggestion> {
        let suggestion = self.live.remove(id)?;
        self.undrawn = true;
        self.bytes -= suggestion.bytes;
        if let Some(item) = suggestion.change.target() {
            self.by_target.remove(&item);
        }
        if let Some((_, place)) = suggestion.change.placed() {
            self.placed.remove(&suggestion.block);
            self.gaps.entry(place.anchor).or_default().remove(&(place.order.clone(), id.to_owned()));
        }
        Some(suggestion)
    }
}

fn key(kind: &str, id: &str) -> String {
    format!("{kind}/{id}")
}
