//! What the life cycle asks of a medium.

use super::comments::Commentable;
use crate::accept::Inverse;
use crate::api::{AcceptOptions, BlockPage, ForkOptions, OverlayFrame, ReadQuery, SuggestionView};
use crate::change::Change;
use crate::error::ForkError;
use crate::fork::OpenFork;
use crate::layout::Root;
use crate::operations::Operator;
use crate::preview::Drawing;
use crate::shared::{Blocks, Common, Moment, Watchers};
use rand::rngs::StdRng;
use std::cell::RefMut;
use std::sync::Arc;
use yfork_content::Schema;
use yrs::{BranchID, Doc, StateVector, TransactionMut};

/// The content of one root as it is now. Where a method takes `names`, they are the ids of live suggestions and changes.
pub trait Medium: Operator + Commentable {
    /// Its blocks, for what only a document of blocks has.
    fn blocks(&self) -> Option<&Blocks<'_>>;

    fn is_empty(&self) -> bool;

    /// Names the present.
    fn now(&self) -> Moment;

    fn watchers(&self) -> RefMut<'_, Watchers>;

    /// How much of each client's work the document has.
    fn state_vector(&self) -> StateVector;

    /// A fork with no suggestions.
    fn fork(&self, id: &str, root: Root, options: ForkOptions, ceiling: Option<&Schema>)
    -> Result<OpenFork, ForkError>;

    /// A page with every pending change applied. It notes in the fork what was shown.
    fn read(&self, fork: &mut OpenFork, query: &ReadQuery) -> Result<BlockPage, ForkError>;

    /// Every suggestion that has not been replaced, oldest first.
    fn describe(&self, fork: &OpenFork) -> Vec<Arc<SuggestionView>>;

    /// Brings a watched fork's marks up to date.
    fn draw(&self, drawing: &mut Drawing, fork: &OpenFork, shared: Option<&[u8]>) -> OverlayFrame;

    /// Proposes what is stale again, and gives the ids that take the place of `names`.
    fn rebase(&self, names: Vec<String>, fork: &mut OpenFork, rng: &mut StdRng) -> Vec<String>;

    /// Replaces what a change inserts, within `room` more bytes. Gives its new id, unless it has nothing left to do.
    fn amend(&self, name: &str, after: &str, fork: &mut OpenFork, room: usize) -> Result<Option<String>, ForkError>;

    /// Plans and checks an accept in full, and writes nothing.
    fn prepare(
        &self,
        names: Vec<String>,
        options: &AcceptOptions,
        fork: &OpenFork,
        rng: &mut StdRng,
    ) -> Result<Preparation, ForkError>;

    /// Suggests each list of inverted changes, unless people have already done what it would.
    fn propose_inverse(&self, inverse: Vec<Vec<Change>>, fork: &mut OpenFork, rng: &mut StdRng);

    /// Rids a fork of the text that the document no longer shows.
    fn forget_removed_text(&self, fork: &mut OpenFork);
}

/// An accept that has been planned and checked.
pub struct Preparation {
    /// The ids, as they were given, of what is accepted and of what is stale.
    pub accepted: Vec<String>,
    pub skipped: Vec<String>,
    /// None if it has nothing to write.
    pub merging: Option<Box<dyn Merging>>,
}

/// The writes of an accept, and what follows them.
pub trait Merging {
    /// The Yjs types that it will change.
    fn touched(&self) -> &[BranchID];

    /// Those of them in which it may copy text.
    fn copying(&self) -> Vec<BranchID> {
        self.touched().to_vec()
    }

    /// An upper bound on the bytes that it adds to the document.
    fn growth(&self) -> usize;

    fn write(&mut self, txn: &mut TransactionMut);

    /// After the write: settles what was accepted, maps what stays in the fork, and inverts what went.
    fn settle(self: Box<Self>, fork: &mut OpenFork, doc: &Doc, common: &Common) -> Inverse;
}
