//! One fork's suggestions, indexed by block and by place. A block has at most one.
//!
//! Inserting and removing are provisional until [`Suggestions::commit`]. That is how a failed or unfinished operation
//! is withdrawn whole, and how the suggestion that it was replacing returns.

use super::suggestion::{SUGGESTION_WEIGHT, Settled, Suggestion};
use crate::api::Status;
use crate::change::{BlockAnchor, Change, ChangeId, Order, Placement};
use crate::items::{ItemId, Weight};
use rustc_hash::FxHashMap;
use std::collections::{BTreeSet, HashMap};
use std::ops::Bound;

/// The most suggestions in a fork's life, replaced and settled ones included.
pub const MAX_SUGGESTIONS: usize = 200_000;

enum Provisional {
    Inserted(String),
    /// With the status that it gets, or none if it is replaced.
    Removed(Box<Suggestion>, Option<Status>),
}

#[derive(Default)]
pub struct Suggestions {
    live: FxHashMap<String, Suggestion>,
    settled: FxHashMap<String, Settled>,
    by_target: FxHashMap<ItemId, String>,
    /// Added and moved blocks, by block id.
    by_placed_block: HashMap<String, String>,
    by_anchor: FxHashMap<BlockAnchor, BTreeSet<(Order, String)>>,
    provisional: Vec<Provisional>,
    numbered: u64,
    live_weight: usize,
    /// Counts the times that the live suggestions have changed.
    revision: u64,
    unsaved: BTreeSet<String>,
    unwatched: Vec<ItemId>,
}

impl Suggestions {
    /// Adds a suggestion for good, under its own number, unless its block has another.
    pub fn restore(&mut self, suggestion: Suggestion) {
        if self.on_block_of(&suggestion).is_none() {
            self.numbered = self.numbered.max(suggestion.number);
            self.settled.remove(&suggestion.id);
            self.unsaved.insert(suggestion.id.clone());
            self.link(suggestion);
        }
    }

    pub fn restore_settled(&mut self, id: &str, settled: Settled) {
        self.numbered = self.numbered.max(settled.number);
        self.unsaved.insert(id.to_owned());
        self.settled.insert(id.to_owned(), settled);
    }

    pub fn len(&self) -> usize {
        self.live.len()
    }

    pub fn is_full(&self) -> bool {
        self.live.len() + self.settled.len() >= MAX_SUGGESTIONS
    }

    pub fn live_weight(&self) -> usize {
        self.live_weight
    }

    pub fn weight(&self) -> usize {
        self.live_weight + self.settled.len() * SUGGESTION_WEIGHT / 2
    }

    pub fn last_number(&self) -> u64 {
        self.numbered
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn get(&self, id: &str) -> Option<&Suggestion> {
        self.live.get(id)
    }

    /// The live ones, in no order.
    pub fn iter(&self) -> impl Iterator<Item = &Suggestion> {
        self.live.values()
    }

    pub fn oldest_first(&self) -> Vec<&Suggestion> {
        let mut live = Vec::from_iter(self.iter());
        live.sort_unstable_by_key(|suggestion| suggestion.number);
        live
    }

    pub fn settled(&self) -> &FxHashMap<String, Settled> {
        &self.settled
    }

    /// The suggestion that edits, deletes or moves a shared block.
    pub fn targeting(&self, block: ItemId) -> Option<&Suggestion> {
        self.get(self.by_target.get(&block)?)
    }

    /// The suggestion that adds or moves the block with this id.
    pub fn placing(&self, block: &str) -> Option<&Suggestion> {
        self.get(self.by_placed_block.get(block)?)
    }

    /// The suggestions that place a block at an anchor, in order.
    pub fn at(&self, anchor: BlockAnchor) -> impl DoubleEndedIterator<Item = &Suggestion> {
        self.by_anchor.get(&anchor).into_iter().flatten().filter_map(|(_, id)| self.get(id))
    }

    /// An order that comes before, or after, everything at an anchor.
    pub fn outermost_order(&self, anchor: BlockAnchor, first: bool) -> Order {
        let orders = self.by_anchor.get(&anchor);
        let end = orders.and_then(|all| if first { all.first() } else { all.last() }).map(|(order, _)| order);
        if first { Order::between(None, end) } else { Order::between(end, None) }
    }

    /// An order directly before, or after, the placement of a suggestion.
    pub fn order_beside(&self, id: &str, Placement { anchor, order, .. }: &Placement, before: bool) -> Order {
        let (orders, key) = (self.by_anchor.get(anchor), (order.clone(), id.to_owned()));
        if before {
            Order::between(orders.and_then(|all| all.range(..key).next_back()).map(|(order, _)| order), Some(order))
        } else {
            let next = orders.and_then(|all| all.range((Bound::Excluded(key), Bound::Unbounded)).next());
            Order::between(Some(order), next.map(|(order, _)| order))
        }
    }

    /// The live suggestion that this one would replace.
    pub fn on_block_of(&self, suggestion: &Suggestion) -> Option<&Suggestion> {
        suggestion.target().and_then(|block| self.targeting(block)).or_else(|| self.placing(&suggestion.block))
    }

    /// Adds a suggestion in place of any that its block has. Unless it has a number, it is the newest.
    pub fn insert(&mut self, mut suggestion: Suggestion) {
        if let Some(replaced) = self.on_block_of(&suggestion).map(|replaced| replaced.id.clone()) {
            self.remove(&replaced, None);
        }
        if suggestion.number == 0 {
            self.numbered += 1;
            suggestion.number = self.numbered;
        }
        self.provisional.push(Provisional::Inserted(suggestion.id.clone()));
        self.link(suggestion);
    }

    /// Like [`Self::insert`], unless the block has a suggestion.
    pub fn insert_if_free(&mut self, suggestion: Suggestion) {
        if self.on_block_of(&suggestion).is_none() {
            self.insert(suggestion);
        }
    }

    /// Settles a suggestion, or with no status counts it as replaced.
    pub fn remove(&mut self, id: &str, status: Option<Status>) {
        if let Some(suggestion) = self.unlink(id) {
            self.provisional.push(Provisional::Removed(Box::new(suggestion), status));
        }
    }

    /// Settles some changes of a suggestion for good. If they are all that it has, that is [`Self::remove`].
    pub fn settle(&mut self, id: &str, chosen: &impl Fn(ChangeId) -> bool, status: Status) {
        if self.amend(id, |suggestion| suggestion.settle_some(chosen, status)) == Some(false) {
            self.remove(id, Some(status));
        }
    }

    /// Puts another change in the place of each that a suggestion has, for good. The suggestion keeps its id.
    pub fn revise(&mut self, id: &str, revise: impl FnMut(Change) -> Change) {
        self.amend(id, |suggestion| suggestion.revise(revise));
    }

    /// Notes that a change now holds a reviewer's own words.
    pub fn note_amended(&mut self, id: &str, change: ChangeId) {
        self.amend(id, |suggestion| suggestion.amended.insert(change.number));
    }

    /// Changes where a suggestion places its block, for good.
    pub fn revise_placement(&mut self, id: &str, revise: impl Fn(&mut Placement)) {
        self.revise(id, |mut change| {
            change.placed_mut().into_iter().for_each(|(_, to)| revise(to));
            change
        });
    }

    fn amend<T>(&mut self, id: &str, amend: impl FnOnce(&mut Suggestion) -> T) -> Option<T> {
        let mut suggestion = self.unlink(id)?;
        let outcome = amend(&mut suggestion);
        self.unsaved.insert(id.to_owned());
        self.link(suggestion);
        Some(outcome)
    }

    /// A point that [`Self::roll_back`] can return to. Zero is the last commit.
    pub fn checkpoint(&self) -> usize {
        self.provisional.len()
    }

    pub fn roll_back(&mut self, checkpoint: usize) {
        for step in self.provisional.split_off(checkpoint.min(self.provisional.len())).into_iter().rev() {
            match step {
                Provisional::Inserted(id) => drop(self.unlink(&id)),
                Provisional::Removed(suggestion, _) => self.link(*suggestion),
            }
        }
    }

    /// The suggestions that are provisionally gone.
    pub fn displaced(&self) -> impl Iterator<Item = &Suggestion> {
        self.provisional
            .iter()
            .filter_map(|step| if let Provisional::Removed(it, _) = step { Some(&**it) } else { None })
    }

    /// Makes the provisional steps final, and gives the ids of the new suggestions. `gone` gets each that was removed.
    pub fn commit(&mut self, mut gone: impl FnMut(Suggestion, Option<Status>)) -> Vec<String> {
        let mut made = Vec::new();
        for step in std::mem::take(&mut self.provisional) {
            match step {
                Provisional::Inserted(id) => {
                    let Some(suggestion) = self.live.get_mut(&id) else { continue };
                    suggestion.set_writing(false);
                    self.unsaved.insert(id.clone());
                    made.push(id);
                }
                Provisional::Removed(suggestion, status) => {
                    self.restore_settled(&suggestion.id, suggestion.to_settled(status));
                    gone(*suggestion, status);
                }
            }
        }
        made
    }

    /// The ids whose committed state has changed since the last call.
    pub fn take_unsaved(&mut self) -> BTreeSet<String> {
        std::mem::take(&mut self.unsaved)
    }

    /// The blocks that suggestions have come to depend on since the last call.
    pub fn take_unwatched(&mut self) -> Vec<ItemId> {
        std::mem::take(&mut self.unwatched)
    }

    fn link(&mut self, suggestion: Suggestion) {
        self.revision += 1;
        self.live_weight += suggestion.weight();
        self.unwatched.extend(suggestion.first().blocks());
        self.by_target.extend(suggestion.target().map(|block| (block, suggestion.id.clone())));
        if let Some((_, to)) = suggestion.placed() {
            self.by_placed_block.insert(suggestion.block.clone(), suggestion.id.clone());
            self.by_anchor.entry(to.anchor).or_default().insert((to.order.clone(), suggestion.id.clone()));
        }
        self.live.insert(suggestion.id.clone(), suggestion);
    }

    fn unlink(&mut self, id: &str) -> Option<Suggestion> {
        let suggestion = self.live.remove(id)?;
        self.revision += 1;
        self.live_weight -= suggestion.weight();
        if let Some(block) = suggestion.target() {
            self.by_target.remove(&block);
        }
        if let Some((_, to)) = suggestion.placed() {
            self.by_placed_block.remove(&suggestion.block);
            self.by_anchor.entry(to.anchor).or_default().remove(&(to.order.clone(), id.to_owned()));
        }
        Some(suggestion)
    }
}
