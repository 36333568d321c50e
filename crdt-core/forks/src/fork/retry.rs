//! Takes back what a run suggested, and brings back the earlier suggestions that it replaced.

use super::records::{Outbox, REPLACED, RETRY};
use super::suggestion::Suggestion;
use super::{Fork, Status};
use std::collections::HashMap;

/// What it takes to return a fork to the moment before its latest prompt.
#[derive(Default)]
pub struct RetryPoint {
    /// The number of the last suggestion before that moment.
    number: u64,
    /// By block: the earlier suggestion that has since been replaced or withdrawn.
    replaced: HashMap<String, Suggestion>,
}

impl RetryPoint {
    pub fn restore_number(&mut self, number: u64) {
        self.number = number;
    }

    pub fn restore_replaced(&mut self, suggestion: Suggestion) {
        self.replaced.insert(suggestion.block.clone(), suggestion);
    }

    /// Notes that a suggestion is no longer live. Once its owner has settled a block, nothing earlier returns to it.
    pub fn note(&mut self, fork: &str, gone: Suggestion, status: Option<Status>, outbox: &mut Outbox) {
        if status.is_some() {
            self.take(fork, &gone.block, outbox);
        } else if gone.number <= self.number {
            outbox.put(fork, key(&gone.block), &gone);
            self.restore_replaced(gone);
        }
    }

    fn take(&mut self, fork: &str, block: &str, outbox: &mut Outbox) -> Option<Suggestion> {
        self.replaced.remove(block).inspect(|_| outbox.delete(fork, key(block)))
    }

    pub fn record_keys(&self) -> impl Iterator<Item = String> {
        self.replaced.keys().map(|block| key(block)).chain((self.number > 0).then(|| RETRY.to_owned()))
    }
}

fn key(block: &str) -> String {
    format!("{REPLACED}/{block}")
}

impl Fork<'_> {
    /// Makes the present suggestions the ones that [`Self::return_to_retry_point`] brings back.
    pub fn set_retry_point(&mut self) {
        let (state, outbox) = (&mut *self.state, &mut self.common.outbox);
        state.retry.record_keys().for_each(|key| outbox.delete(&state.id, key));
        state.retry = RetryPoint { number: state.ledger.last_number(), replaced: HashMap::new() };
        if state.retry.number > 0 {
            outbox.put(&state.id, RETRY.to_owned(), &state.retry.number);
        }
    }

    /// Rejects all that was suggested since the retry point, and brings back what that replaced.
    pub fn return_to_retry_point(&mut self) {
        self.withdraw_draft();
        let blocks = Vec::from_iter(self.state.retry.replaced.keys().cloned());
        self.take_back(&self.since_retry_point(), &blocks);
    }

    /// Lets `look` see the fork as [`Self::return_to_retry_point`] would leave it, and changes no suggestion.
    pub(super) fn at_retry_point<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        self.withdraw_draft();
        self.since_retry_point().iter().for_each(|id| self.state.ledger.remove(id, None));
        self.state.retry.replaced.values().for_each(|earlier| self.state.ledger.reinstate(earlier));
        let seen = look(self);
        self.withdraw_draft();
        seen
    }

    fn since_retry_point(&self) -> Vec<String> {
        let mut later = self.state.ledger.ids();
        later.retain(|id| self.state.ledger.get(id).is_some_and(|it| it.number > self.state.retry.number));
        later
    }

    /// Rejects those of these suggestions that are live. Their blocks get back what they had at the retry point.
    pub fn withdraw(&mut self, ids: &[String]) {
        self.withdraw_draft();
        let blocks = Vec::from_iter(ids.iter().filter_map(|id| Some(self.state.ledger.get(id)?.block.clone())));
        self.take_back(ids, &blocks);
    }

    fn take_back(&mut self, ids: &[String], blocks: &[String]) {
        let (state, outbox) = (&mut *self.state, &mut self.common.outbox);
        let earlier = Vec::from_iter(blocks.iter().filter_map(|block| state.retry.take(&state.id, block, outbox)));
        ids.iter().for_each(|id| self.state.ledger.remove(id, Some(Status::Rejected)));
        self.commit();
        earlier.into_iter().for_each(|suggestion| self.revive(suggestion));
    }

    fn revive(&mut self, suggestion: Suggestion) {
        self.common.follow(&self.state.id, suggestion.change.items());
        self.state.ledger.revive(&self.state.id, suggestion, &mut self.common.outbox);
    }
}
