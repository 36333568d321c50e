//! JSON: Y.Maps and Y.Arrays, whose changes are judged by value.

use super::contract::{Medium, Merging, Preparation};
use crate::accept::Inverse;
use crate::accept::data::{DataAccept, amend_data, forget_removed_data, propose_data_inverse, rebase_data};
use crate::api::{AcceptOptions, BlockPage, ForkOptions, OverlayFrame, ReadQuery, Selection, SuggestionView};
use crate::change::Change;
use crate::change::value::{pointer_of, segments, value_named};
use crate::error::ForkError;
use crate::fork::{Cursor, Focus, ForkSchema, OpenFork, ReadMoments, Selected};
use crate::layout::{LayoutError, Root};
use crate::preview::Drawing;
use crate::preview::data::{DataPlan, describe_data, read_data_page};
use crate::shared::{Blocks, Common, Moment, SharedData, Watchers};
use rand::rngs::StdRng;
use std::cell::RefMut;
use std::sync::Arc;
use yfork_content::{Editor, Schema};
use yrs::{BranchID, Doc, StateVector, TransactionMut};

impl Medium for SharedData<'_> {
    fn blocks(&self) -> Option<&Blocks<'_>> {
        None
    }

    fn is_empty(&self) -> bool {
        self.today().children().next().is_none()
    }

    fn now(&self) -> Moment {
        SharedData::now(self)
    }

    fn watchers(&self) -> RefMut<'_, Watchers> {
        SharedData::watchers(self)
    }

    fn state_vector(&self) -> StateVector {
        SharedData::state_vector(self)
    }

    fn fork(
        &self,
        id: &str,
        root: Root,
        options: ForkOptions,
        ceiling: Option<&Schema>,
    ) -> Result<OpenFork, ForkError> {
        if options.schema.iter().chain(ceiling).any(|schema| schema.editor() != Editor::Json) {
            return Err(LayoutError::WrongEditor(root.fragment).into());
        }
        let is_guessed = options.schema.is_none();
        let mut schema = ForkSchema::new(options.schema.unwrap_or_else(|| Schema::stock(Editor::Json)), is_guessed);
        schema.set_ceiling(ceiling);
        let invalid = |cause: String| ForkError::InvalidSelection(cause);
        let find = |id: &str| {
            let (top, paths) = (self.today(), [id, id.strip_suffix('$').unwrap_or(id)].map(segments));
            // A root that is empty has no value yet.
            let known = paths.iter().find(|names| value_named(&top, names).is_some());
            let names = known.or(Some(&paths[1]).filter(|names| names.len() == 1));
            names.map(|names| pointer_of(names)).ok_or_else(|| invalid(format!("there is no value at `{id:.200}`")))
        };
        let selected = match options.selection {
            Some(Selection::Range { .. }) => return Err(invalid("give the paths of the values as \"blocks\"".into())),
            Some(Selection::Blocks { blocks }) => {
                Some(blocks.iter().map(|id| find(id)).collect::<Result<Vec<_>, _>>()?)
            }
            None => None,
        };
        let selected =
            selected.filter(|blocks| !blocks.is_empty()).map(|blocks| Selected { blocks, ..Selected::default() });
        let cursor = options.cursor.as_ref().and_then(|cursor| cursor.get("block").unwrap_or(cursor).as_str());
        let cursor = cursor.map(find).transpose()?.map(|block| Cursor { block, text_before: None });
        let reads = ReadMoments { opened: SharedData::now(self), ..ReadMoments::default() };
        Ok(OpenFork::new(id, root, options.reader, schema, Focus::new(selected, cursor), reads))
    }

    fn read(&self, fork: &mut OpenFork, query: &ReadQuery) -> Result<BlockPage, ForkError> {
        read_data_page(fork, self, query)
    }

    fn describe(&self, fork: &OpenFork) -> Vec<Arc<SuggestionView>> {
        describe_data(fork, &DataPlan::new(self.today(), fork))
    }

    /// Data has no place for marks. Its changes reach a viewer as part of their suggestions.
    fn draw(&self, _: &mut Drawing, _: &OpenFork, _: Option<&[u8]>) -> OverlayFrame {
        OverlayFrame::default()
    }

    fn rebase(&self, names: Vec<String>, fork: &mut OpenFork, rng: &mut StdRng) -> Vec<String> {
        rebase_data(names, fork, self, rng)
    }

    fn amend(&self, name: &str, after: &str, fork: &mut OpenFork, room: usize) -> Result<Option<String>, ForkError> {
        amend_data(name, after, fork, self, room)
    }

    fn prepare(
        &self,
        names: Vec<String>,
        options: &AcceptOptions,
        fork: &OpenFork,
        rng: &mut StdRng,
    ) -> Result<Preparation, ForkError> {
        let accept = DataAccept::prepare(names, options, fork, self, rng)?;
        let (accepted, skipped) = (accept.accepted.clone(), accept.skipped.clone());
        Ok(Preparation { accepted, skipped, merging: (!accept.is_empty()).then(|| Box::new(accept) as _) })
    }

    fn propose_inverse(&self, inverse: Vec<Vec<Change>>, fork: &mut OpenFork, rng: &mut StdRng) {
        propose_data_inverse(inverse, fork, self, rng);
    }

    fn forget_removed_text(&self, fork: &mut OpenFork) {
        forget_removed_data(fork, self);
    }
}

impl Merging for DataAccept {
    fn touched(&self) -> &[BranchID] {
        &self.touched
    }

    fn growth(&self) -> usize {
        self.growth
    }

    fn write(&mut self, txn: &mut TransactionMut) {
        DataAccept::write(self, txn);
    }

    fn settle(self: Box<Self>, fork: &mut OpenFork, doc: &Doc, common: &Common) -> Inverse {
        let data = SharedData::new(doc, &fork.root, common);
        DataAccept::settle(*self, fork, &data)
    }
}
