//! The JSON data that one fork sees.

use super::common::Common;
use super::data_history::ALL_DATA;
use super::snapshots::Moment;
use super::watchers::Watchers;
use crate::layout::Root;
use crate::layout::json::Datum;
use std::cell::RefMut;
use yrs::{Doc, ReadTxn, StateVector, Transact, Transaction};

/// The data of every root, or of one. It holds a transaction, so the document cannot change while it lives.
pub struct SharedData<'a> {
    txn: Transaction<'a>,
    common: &'a Common,
    /// Empty for every root.
    root: String,
}

impl<'a> SharedData<'a> {
    pub fn new(doc: &'a Doc, root: &Root, common: &'a Common) -> Self {
        Self { txn: doc.transact(), common, root: root.fragment.clone() }
    }

    pub fn today(&self) -> Datum {
        self.narrowed(self.common.data.now(&self.txn))
    }

    /// The data at a moment, unless that is forgotten.
    pub fn at(&self, moment: Moment) -> Option<Datum> {
        self.common.data.at(moment, &self.txn).map(|top| self.narrowed(top))
    }

    pub fn has_changed_since(&self, moment: Moment) -> bool {
        self.common.data.has_changed_since(moment)
    }

    fn narrowed(&self, top: Datum) -> Datum {
        if self.root.is_empty() {
            return top;
        }
        Datum::empty_top().with_field(&self.root.as_str().into(), top.field(&self.root).cloned())
    }

    /// Names the present.
    pub fn now(&self) -> Moment {
        self.common.snapshots.now()
    }

    /// When a reader last read the data without a fork.
    pub fn last_seen(&self, reader: &str) -> Option<Moment> {
        self.common.peeks.last_seen(reader, ALL_DATA)
    }

    pub fn watchers(&self) -> RefMut<'a, Watchers> {
        self.common.watchers.borrow_mut()
    }

    pub fn state_vector(&self) -> StateVector {
        self.txn.state_vector()
    }
}
