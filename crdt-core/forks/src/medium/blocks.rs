//! Rich text: a tree of blocks, whose changes are anchored to Yjs items.

use super::contract::{Medium, Merging, Preparation};
use crate::accept::{self, Inverse, PreparedAccept};
use crate::api::{AcceptOptions, BlockPage, ForkOptions, OverlayFrame, ReadQuery, SuggestionView};
use crate::change::Change;
use crate::error::ForkError;
use crate::fork::OpenFork;
use crate::layout::{BlockTree, Layout, Root, Script};
use crate::preview::{Drawing, Preview, describe_all, read_page};
use crate::shared::{Blocks, Common, Moment, Watchers};
use rand::rngs::StdRng;
use std::cell::RefMut;
use std::sync::Arc;
use yfork_content::Schema;
use yrs::{BranchID, Doc, StateVector, TransactionMut};

impl Medium for Blocks<'_> {
    fn blocks(&self) -> Option<&Blocks<'_>> {
        Some(self)
    }

    fn is_empty(&self) -> bool {
        self.first_child(None).is_none()
    }

    fn now(&self) -> Moment {
        Blocks::now(self)
    }

    fn watchers(&self) -> RefMut<'_, Watchers> {
        Blocks::watchers(self)
    }

    fn state_vector(&self) -> StateVector {
        BlockTree::state_vector(&**self)
    }

    fn fork(
        &self,
        id: &str,
        root: Root,
        options: ForkOptions,
        ceiling: Option<&Schema>,
    ) -> Result<OpenFork, ForkError> {
        OpenFork::open(id, root, options, ceiling, self)
    }

    fn read(&self, fork: &mut OpenFork, query: &ReadQuery) -> Result<BlockPage, ForkError> {
        read_page(fork, self, query)
    }

    fn describe(&self, fork: &OpenFork) -> Vec<Arc<SuggestionView>> {
        describe_all(Preview { blocks: self, fork })
    }

    fn draw(&self, drawing: &mut Drawing, fork: &OpenFork, shared: Option<&[u8]>) -> OverlayFrame {
        drawing.frame(Preview { blocks: self, fork }, shared)
    }

    fn rebase(&self, names: Vec<String>, fork: &mut OpenFork, rng: &mut StdRng) -> Vec<String> {
        accept::rebase(names, fork, self, rng)
    }

    fn amend(&self, name: &str, after: &str, fork: &mut OpenFork, room: usize) -> Result<Option<String>, ForkError> {
        accept::amend(name, after, fork, self, room)
    }

    fn prepare(
        &self,
        names: Vec<String>,
        options: &AcceptOptions,
        fork: &OpenFork,
        rng: &mut StdRng,
    ) -> Result<Preparation, ForkError> {
        let (accept, script) = accept::prepare(Preview { blocks: self, fork }, names, options, rng)?;
        let (accepted, skipped) = (accept.accepted.clone(), accept.skipped.clone());
        let merging = script.map(|script| BlockMerging {
            layout: self.layout,
            touched: self.touched_by(&script),
            script,
            schema: fork.schema.get().clone(),
            accept,
        });
        Ok(Preparation { accepted, skipped, merging: merging.map(|it| Box::new(it) as _) })
    }

    fn propose_inverse(&self, inverse: Vec<Vec<Change>>, fork: &mut OpenFork, rng: &mut StdRng) {
        accept::propose_inverse(inverse, fork, self, rng);
    }

    fn forget_removed_text(&self, fork: &mut OpenFork) {
        accept::forget_removed_text(fork, self);
    }
}

struct BlockMerging {
    layout: &'static dyn Layout,
    touched: Vec<BranchID>,
    script: Script,
    schema: Schema,
    accept: PreparedAccept,
}

impl Merging for BlockMerging {
    fn touched(&self) -> &[BranchID] {
        &self.touched
    }

    fn copying(&self) -> Vec<BranchID> {
        accept::copying_types(&self.script, &self.touched, self.layout.editor())
    }

    fn growth(&self) -> usize {
        self.script.growth()
    }

    fn write(&mut self, txn: &mut TransactionMut) {
        self.layout.write(txn, std::mem::take(&mut self.script), &self.schema);
    }

    fn settle(self: Box<Self>, fork: &mut OpenFork, doc: &Doc, common: &Common) -> Inverse {
        let blocks = Blocks::new(doc, &fork.root, common);
        accept::settle(self.accept, fork, &blocks)
    }
}
