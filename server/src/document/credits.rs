//! Turns what each sender contributed to an edit into the store's record of authors.
//!
//! An item is credited to the user whose token delivered it, whatever client id it bears. Anyone can write under any
//! client id, so an id proves nothing.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use yfork_forks::Acceptance;
use yfork_yjs::guard::{BatchOutcome, Verdict};
use yrs::{ClientID, ID};

use super::forks::state::ForkState;
use super::transaction::Credit;
use crate::common::{DocName, User};
use crate::store::{Author, AuthorWrite, Editors, Write};

/// What the store has been told since the document was loaded, so that a keystroke tells it nothing again.
#[derive(Default)]
pub struct Credits {
    authors: FxHashMap<ClientID, Author>,
    last_editor: Option<Arc<str>>,
    /// The senders whose updates are held. They may have left by the time that those are applied.
    waiting: FxHashMap<u64, User>,
}

impl Credits {
    /// `senders` has the sender of each of the batch's updates. `is_waiting` says whether anything is still held.
    pub fn of_batch(&mut self, outcome: &BatchOutcome, senders: &[(u64, &User)], is_waiting: bool) -> Credit {
        let mut credit = Credit::default();
        let mut last = 0;
        for contribution in &outcome.contributions {
            // Contributions come in the order of their updates, unless one was held, so the search seldom goes far.
            let sender = contribution.sender;
            let place = (last..senders.len()).chain(0..last).find(|place| senders[*place].0 == sender);
            last = place.unwrap_or(last);
            if let Some(user) = place.map(|place| senders[place].1).or_else(|| self.waiting.get(&sender)) {
                credit.add(user, contribution.first_item.map(|first| (first, Author::person(user.id.clone()))));
            }
        }
        if is_waiting {
            let held = senders.iter().zip(&outcome.verdicts).filter(|(_, verdict)| **verdict == Verdict::Held);
            self.waiting.extend(held.map(|((sender, user), _)| (*sender, (*user).clone())));
        } else if !self.waiting.is_empty() {
            self.waiting = FxHashMap::default();
        }
        credit
    }

    /// Adds the writes for the authors that are news, and gives the editors for the log.
    pub fn record(&mut self, doc: &DocName, credit: Credit, writes: &mut Vec<Write>) -> Editors {
        for (first, author) in credit.items {
            if self.authors.get(&first.client) != Some(&author) {
                self.authors.insert(first.client, author.clone());
                writes.push(Write::Authors(doc.clone(), AuthorWrite::Deliver { first, author }));
            }
        }
        let last = credit.editors.last().map(|user| &user.id).filter(|id| self.last_editor.as_ref() != Some(id));
        let is_last_new = last.map(|id| self.last_editor = Some(id.clone())).is_some();
        Editors { users: credit.editors, is_last_new }
    }
}

/// The text of an accept is the draft's, and both its owner and whoever accepted it have edited the document.
pub fn credit_accept(fork: &ForkState, acceptance: &Acceptance, accepter: &User, first_item: Option<ID>) -> Credit {
    let owner =
        if *accepter.id == fork.owner { accepter.clone() } else { User::new(&fork.owner, fork.owner_name.as_deref()) };
    let author = |suggestions: &[String]| Author {
        user: Some(owner.id.clone()),
        agent: fork.agent.as_deref().map(Into::into),
        model: fork.models_of(suggestions).map(Into::into),
        accepted_by: Some(accepter.id.clone()),
    };
    let mut credit = Credit::default();
    credit.add(&owner, None);
    credit.add(accepter, None);
    let Some(first) = first_item else { return credit };
    // One draft may hold the work of several models, and edits by hand.
    for (suggestion, texts) in &acceptance.texts {
        let author = author(std::slice::from_ref(suggestion));
        let written = texts.iter().filter(|it| it.last.client == first.client.get() && it.last.clock >= first.clock);
        credit.items.extend(written.map(|it| (it.first.into(), author.clone())));
    }
    credit.items.sort_by_key(|(item, _)| item.clock);
    match credit.items.first_mut() {
        Some((item, _)) => *item = first,
        None => credit.items.push((first, author(&acceptance.accepted))),
    }
    credit
}

/// The sender of a user's updates that come by no socket. No peer has such an id.
pub fn request_sender(user: &User) -> u64 {
    let mut hasher = DefaultHasher::new();
    user.id.hash(&mut hasher);
    hasher.finish() | 1 << 63
}
