//! What it takes to return a fork to the moment before its latest prompt.

use super::suggestion::Suggestion;
use crate::api::Status;
use crate::items::Weight;
use std::collections::{BTreeSet, HashMap};

#[derive(Default)]
pub struct RetryPoint {
    /// The number of the last suggestion before that moment.
    number: u64,
    /// By block id: the earlier changes that have since been replaced or withdrawn.
    replaced: HashMap<String, Suggestion>,
    weight: usize,
    is_number_unsaved: bool,
    unsaved: BTreeSet<String>,
}

impl RetryPoint {
    /// Moves the point to just after the suggestion with this number.
    pub fn set(&mut self, number: u64) {
        self.take_all();
        (self.number, self.is_number_unsaved) = (number, true);
    }

    pub fn number(&self) -> u64 {
        self.number
    }

    pub fn weight(&self) -> usize {
        self.weight
    }

    /// Whether the suggestion with this number was made after the point.
    pub fn is_before_number(&self, number: u64) -> bool {
        self.number < number
    }

    pub fn replaced(&self) -> impl Iterator<Item = &Suggestion> {
        self.replaced.values()
    }

    /// Notes that a suggestion is no longer live. Once its owner has settled a block, nothing earlier returns to it.
    pub fn note_gone(&mut self, gone: Suggestion, status: Option<Status>) {
        if status.is_some() {
            if !self.replaced.is_empty() {
                self.take(&gone.retry_key());
            }
        } else if let Some(mut gone) = gone.keeping(|host, it| !self.is_before_number(host.home_number(it.id))) {
            // After a join, the edits of one block can be replaced a few at a time.
            let is_edit = |it: &Suggestion| it.first().seen().is_some();
            if let Some(earlier) = self.take(&gone.retry_key()).filter(|it| is_edit(it) && it.target() == gone.target())
                && is_edit(&gone)
            {
                let travellers = earlier.travellers(earlier.changes().to_vec());
                travellers.into_iter().for_each(|(change, guest, is_amended)| gone.admit(change, guest, is_amended));
            }
            self.weight += gone.weight();
            self.unsaved.insert(gone.retry_key());
            self.replaced.insert(gone.retry_key(), gone);
        }
    }

    /// Gives up what a block had at the point, if that has been replaced.
    pub fn take(&mut self, block: &str) -> Option<Suggestion> {
        let earlier = self.replaced.remove(block)?;
        self.weight -= earlier.weight();
        self.unsaved.insert(block.to_owned());
        Some(earlier)
    }

    pub fn take_all(&mut self) -> Vec<Suggestion> {
        Vec::from_iter(self.replaced.keys().cloned()).iter().filter_map(|block| self.take(block)).collect()
    }

    /// The point's number, if it has changed since the last call.
    pub fn take_unsaved_number(&mut self) -> Option<u64> {
        std::mem::take(&mut self.is_number_unsaved).then_some(self.number)
    }

    /// The blocks that have gained or lost an earlier suggestion since the last call, with the one that each has.
    pub fn take_unsaved(&mut self) -> impl Iterator<Item = (Option<&Suggestion>, String)> {
        std::mem::take(&mut self.unsaved).into_iter().map(|block| (self.replaced.get(&block), block))
    }
}
