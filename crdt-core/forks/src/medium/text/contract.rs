//! Hands each step of a fork's life to the module that does it for plain text.

use super::comments::about_lines;
use super::judge::Judge;
use super::pieces::pieces;
use super::root::PlainText;
use super::targets::know;
use super::writer::TextWriter;
use super::{accept, focus, page, review, search};
use crate::api::{AcceptOptions, BlockPage, ForkOptions, OverlayFrame, ReadQuery, SuggestionView};
use crate::change::Change;
use crate::error::{ForkError, OperationError};
use crate::fork::{CommentSubject, ForkSchema, OpenFork, ReadMoments};
use crate::layout::{LayoutError, Root};
use crate::medium::contract::{Medium, Preparation};
use crate::operations::{CallProgress, Operation, Operator, Pending, WriteOptions};
use crate::preview::{Drawing, TextMark, with_settled};
use crate::shared::{Blocks, Moment, Watchers};
use rand::rngs::StdRng;
use std::cell::RefMut;
use std::sync::Arc;
use yfork_content::{Dropped, Schema};
use yfork_yjs::sequence::UnitPlace;
use yrs::{ReadTxn, StateVector, Transact};

impl Medium for PlainText<'_> {
    fn blocks(&self) -> Option<&Blocks<'_>> {
        None
    }

    fn is_empty(&self) -> bool {
        self.lines().before(UnitPlace::END).is_none()
    }

    fn now(&self) -> Moment {
        self.common.snapshots.now()
    }

    fn watchers(&self) -> RefMut<'_, Watchers> {
        self.common.watchers.borrow_mut()
    }

    fn state_vector(&self) -> StateVector {
        self.doc.transact().state_vector()
    }

    fn fork(
        &self,
        id: &str,
        root: Root,
        options: ForkOptions,
        ceiling: Option<&Schema>,
    ) -> Result<OpenFork, ForkError> {
        if options.schema.iter().chain(ceiling).any(|schema| schema.editor() != root.editor) {
            return Err(LayoutError::WrongEditor(root.fragment).into());
        }
        let focus = focus::find(options.selection, options.cursor, &root.fragment, self.lines())?;
        let (schema, opened) = (ForkSchema::new(Schema::stock(root.editor), false), self.now());
        Ok(OpenFork::new(id, root, options.reader, schema, focus, ReadMoments { opened, ..ReadMoments::default() }))
    }

    fn read(&self, fork: &mut OpenFork, query: &ReadQuery) -> Result<BlockPage, ForkError> {
        page::read_page(fork, self, query)
    }

    fn describe(&self, fork: &OpenFork) -> Vec<Arc<SuggestionView>> {
        let judge = Judge { text: self, fork };
        let live = fork.suggestions.iter().filter_map(|it| Some((it.number, review::describe(judge, it)?.into())));
        with_settled(&fork.suggestions, live.collect())
    }

    fn draw(&self, drawing: &mut Drawing, fork: &OpenFork, shared: Option<&[u8]>) -> OverlayFrame {
        let last_write = self.watchers().last_write_for(&fork.id);
        drawing.frame_of_text(fork, last_write, self.lines(), shared, || {
            let pending = Judge { text: self, fork }.pending();
            let pieces = pieces(&pending, self.lines(), false).into_iter();
            pieces.map(|it| TextMark { suggestion: pending[it.owner].0, struck: it.struck, text: it.text }).collect()
        })
    }

    fn rebase(&self, names: Vec<String>, fork: &mut OpenFork, rng: &mut StdRng) -> Vec<String> {
        review::rebase(names, fork, self, rng)
    }

    fn amend(&self, name: &str, after: &str, fork: &mut OpenFork, room: usize) -> Result<Option<String>, ForkError> {
        review::amend(name, after, fork, self, room)
    }

    fn prepare(
        &self,
        names: Vec<String>,
        options: &AcceptOptions,
        fork: &OpenFork,
        _: &mut StdRng,
    ) -> Result<Preparation, ForkError> {
        accept::prepare(Judge { text: self, fork }, names, options)
    }

    fn propose_inverse(&self, inverse: Vec<Vec<Change>>, fork: &mut OpenFork, rng: &mut StdRng) {
        review::propose_inverse(inverse, fork, self.lines(), rng);
    }

    fn forget_removed_text(&self, fork: &mut OpenFork) {
        review::forget_removed_text(fork, self);
    }
}

impl Operator for PlainText<'_> {
    fn about_block(
        &self,
        id: &str,
        find: Option<&str>,
        fork: &OpenFork,
        base: Option<Moment>,
    ) -> Result<CommentSubject, OperationError> {
        about_lines(know(Judge { text: self, fork }, id, base)?, find)
    }

    fn apply(
        &self,
        operation: Operation,
        fork: &mut OpenFork,
        options: WriteOptions,
        progress: &mut CallProgress,
    ) -> Result<Vec<Dropped>, OperationError> {
        let mut writer = TextWriter::new(fork, self, options);
        match operation {
            Operation::Update { id, block } => writer.update(&id, &block)?,
            Operation::Delete { id } => writer.delete(&id)?,
            Operation::Replace { id, find, with, all } => {
                search::replace(&mut writer, Some(id.as_str()).filter(|id| !id.is_empty()), &find, &with, all)?
            }
            Operation::Move { id, reference_id, position } => writer.relocate(&id, &reference_id, position)?,
            Operation::Set { .. } | Operation::Insert { .. } | Operation::Remove { .. } => {
                return Err(OperationError::only_for_data());
            }
            // The call itself applies it, since it makes no suggestion.
            Operation::Comment { .. } => {}
            Operation::Add { reference_id, position, blocks } => {
                let side = (reference_id, position);
                let added = writer.add(&side.0, position, progress.last_added.get(&side), &blocks)?;
                progress.last_added.insert(side, added);
            }
        }
        Ok(Vec::new())
    }

    fn show(
        &self,
        pending: Pending,
        fork: &mut OpenFork,
        options: WriteOptions,
        progress: &mut CallProgress,
    ) -> Result<(), OperationError> {
        let mut writer = TextWriter::new(fork, self, options);
        match pending {
            Pending::Update { id, block } => writer.update(id, block),
            Pending::Add { reference_id, position, blocks } => {
                let last = progress.last_added.get(&(reference_id.to_owned(), position));
                writer.add(reference_id, position, last, blocks).map(drop)
            }
        }
    }
}
