//! A document's JSON data, now and at the moments when forks were opened and read.
//!
//! Naming a moment copies nothing. The first write after it keeps the tree as it was, which shares with later trees all
//! that does not change.

use super::snapshots::Moment;
use crate::items::ItemId;
use crate::layout::json::{DataReader, Datum};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use yrs::{BranchID, Doc, ReadTxn, Transact};

/// Stands for all of the data among the blocks that forks watch.
pub const ALL_DATA: ItemId = ItemId { client: ItemId::CLIENT_LIMIT, clock: 0 };
/// The most earlier states that are kept.
const MAX_STATES: usize = 64;

#[derive(Default)]
pub struct DataHistory {
    reader: RefCell<DataReader>,
    /// Each state under the last moment at which it held. None is one that is forgotten.
    past: BTreeMap<Moment, Option<PastData>>,
    unsaved: BTreeSet<Moment>,
    has_grown: bool,
}

struct PastData {
    top: Datum,
    /// How much the reader had built by then. What it has built since is what this state can hold alone.
    built: usize,
}

impl DataHistory {
    pub fn now(&self, txn: &impl ReadTxn) -> Datum {
        self.reader.borrow_mut().top(txn)
    }

    /// The data at a moment, unless that is forgotten.
    pub fn at(&self, moment: Moment, txn: &impl ReadTxn) -> Option<Datum> {
        match self.past.range(moment..).next() {
            Some((_, state)) => state.as_ref().map(|state| state.top.clone()),
            None => Some(self.now(txn)),
        }
    }

    pub fn has_changed_since(&self, moment: Moment) -> bool {
        self.past.range(moment..).next().is_some()
    }

    /// Takes note of a write after the moment `latest`, and keeps within `budget`. Says whether data may change.
    pub fn before_change(&mut self, doc: &Doc, touched: &[BranchID], latest: Moment, budget: usize) -> bool {
        let reader = self.reader.get_mut();
        if self.past.range(latest..).next().is_none() {
            let top = reader.top(&doc.transact());
            let built = reader.built();
            self.past.insert(latest, Some(PastData { top, built }));
            self.unsaved.insert(latest);
            self.has_grown = true;
            let too_old = self.past.iter().rev().enumerate().find(|(newer, (_, state))| {
                *newer >= MAX_STATES || state.as_ref().is_some_and(|state| built.saturating_sub(state.built) > budget)
            });
            if let Some((_, (&until, _))) = too_old {
                self.forget(until);
            }
        }
        self.reader.get_mut().touch(touched)
    }

    /// No fork reads the data any more, so writes are not followed.
    pub fn stop_following(&mut self) {
        *self.reader.get_mut() = DataReader::default();
    }

    /// Forgets the states up to a moment.
    fn forget(&mut self, until: Moment) {
        self.unsaved.extend(self.past.extract_if(..until, |_, _| true).map(|(moment, _)| moment).chain([until]));
        self.past.insert(until, None);
    }

    pub fn forget_all(&mut self) {
        self.past.keys().next_back().copied().into_iter().for_each(|until| self.forget(until));
    }

    pub fn is_overgrown(&self) -> bool {
        self.has_grown && self.past.len() > MAX_STATES / 8
    }

    /// Drops the states that no moment in use can ask for.
    pub fn prune(&mut self, in_use: &BTreeSet<Moment>) {
        self.has_grown = false;
        let needed = BTreeSet::from_iter(in_use.iter().filter_map(|moment| Some(*self.past.range(moment..).next()?.0)));
        self.unsaved.extend(self.past.extract_if(.., |until, _| !needed.contains(until)).map(|(until, _)| until));
    }

    /// Puts back what was stored.
    pub fn restore(&mut self, until: Moment, top: Option<Datum>) {
        self.past.insert(until, top.map(|top| PastData { top, built: 0 }));
    }

    /// What should be stored under a moment: a state, a note that it is forgotten, or nothing.
    pub fn stored(&self, until: Moment) -> Option<Option<&Datum>> {
        self.past.get(&until).map(|state| state.as_ref().map(|state| &state.top))
    }

    pub fn mark_all_unsaved(&mut self) {
        self.unsaved.extend(self.past.keys());
    }

    /// The moments whose states have changed since the last call.
    pub fn take_unsaved(&mut self) -> BTreeSet<Moment> {
        std::mem::take(&mut self.unsaved)
    }
}
