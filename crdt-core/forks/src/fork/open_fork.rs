//! All that is stored about one open fork, and what takes several of its parts to do.

use super::focus::Focus;
use super::read_log::{ReadLog, ReadMoments};
use super::retry::RetryPoint;
use super::schema::ForkSchema;
use super::suggestion::Suggestion;
use super::suggestions::Suggestions;
use crate::api::{ForkOptions, Status};
use crate::change::{Beyond, BlockAnchor, Change, Placement};
use crate::error::ForkError;
use crate::items::ItemId;
use crate::layout::{LayoutError, Root, default_fragment};
use crate::shared::{Blocks, Moment};
use std::sync::Arc;
use yfork_content::{Editor, Schema};

/// Ids up to this long are worth no more tokens than a short one.
const SHORT_ID_BYTES: usize = 6;

pub struct OpenFork {
    pub id: Arc<str>,
    pub root: Root,
    /// See [`ForkOptions::reader`].
    pub reader: Option<String>,
    pub schema: ForkSchema,
    pub focus: Focus,
    pub reads: ReadLog,
    pub suggestions: Suggestions,
    pub retry: RetryPoint,
}

/// A block's id as reads give it.
pub fn public_id(id: &str) -> String {
    format!("{id}$")
}

impl OpenFork {
    /// A fork with no suggestions.
    pub fn new(
        id: &str,
        root: Root,
        reader: Option<String>,
        schema: ForkSchema,
        focus: Focus,
        reads: ReadMoments,
    ) -> Self {
        let (reads, suggestions, retry) = (ReadLog::new(reads), Suggestions::default(), RetryPoint::default());
        Self { id: id.into(), root, reader, schema, focus, reads, suggestions, retry }
    }

    /// A fork of the document as it is now. It reads no text, except in one block for each type of element.
    pub fn open(
        id: &str,
        root: Root,
        options: ForkOptions,
        ceiling: Option<&Schema>,
        blocks: &Blocks,
    ) -> Result<Self, ForkError> {
        let ForkOptions { fragment, editor, schema: given, selection, cursor, reader } = options;
        if given.iter().chain(ceiling).any(|schema| schema.editor() != root.editor) {
            return Err(LayoutError::WrongEditor(root.fragment).into());
        }
        // Only Tiptap names its root as Tiptap does. A wrong guess would write where the editor never looks, or break it.
        let is_named = fragment.as_deref() == Some(default_fragment(Some(Editor::Tiptap)));
        let is_told = editor.is_some() || given.is_some() || ceiling.is_some() || is_named;
        let mut samples = blocks.samples()?.peekable();
        if !is_told && samples.peek().is_none() && blocks.first_child(None).is_none() && root.editor == Editor::Tiptap {
            return Err(LayoutError::AmbiguousEditor.into());
        }
        let is_guessed = given.is_none();
        let mut schema = ForkSchema::new(given.unwrap_or_else(|| Schema::stock(root.editor)), is_guessed);
        schema.set_ceiling(ceiling);
        samples.take_while(|_| is_guessed && ceiling.is_none()).for_each(|sample| schema.learn(&sample));
        let focus = Focus::find(selection, cursor, blocks, schema.get())?;
        Ok(Self::new(id, root, reader, schema, focus, ReadMoments { opened: blocks.now(), ..ReadMoments::default() }))
    }

    /// About the memory that it holds.
    pub fn weight(&self) -> usize {
        self.suggestions.weight() + self.retry.weight() + self.reads.weight() + self.focus.weight()
    }

    /// The moments whose snapshots it may still ask for.
    pub fn moments(&self) -> impl Iterator<Item = Moment> {
        let suggestions = self.suggestions.iter().chain(self.suggestions.displaced()).chain(self.retry.replaced());
        self.reads.moments().chain(suggestions.flat_map(Suggestion::changes).filter_map(Change::moment))
    }

    /// Makes the provisional steps final, and gives the ids of the new suggestions.
    pub fn commit(&mut self) -> Vec<String> {
        self.suggestions.commit(|gone, status| self.retry.note_gone(gone, status))
    }

    /// Counts all of it as stored.
    pub fn mark_saved(&mut self) {
        self.schema.take_unsaved();
        self.focus.take_unsaved();
        self.reads.take_unsaved_moments();
        self.reads.take_unsaved().for_each(drop);
        self.suggestions.take_unsaved();
        self.retry.take_unsaved_number();
        self.retry.take_unsaved().for_each(drop);
    }

    /// Notes what is beyond each placement that does not say.
    pub fn look_up_neighbours(&mut self, blocks: &Blocks) {
        let unknown =
            self.suggestions.iter().filter(|it| it.placed().is_some_and(|(_, to)| to.beyond == Beyond::Unknown));
        for id in Vec::from_iter(unknown.map(|suggestion| suggestion.id.clone())) {
            self.suggestions.revise_placement(&id, |to| to.beyond = Beyond::Known(to.anchor.beyond(blocks)));
        }
    }

    /// The place after all others at an anchor, as that is now.
    pub fn place_last(&self, anchor: BlockAnchor, blocks: &Blocks) -> Placement {
        Placement::new(anchor, self.suggestions.outermost_order(anchor, false), blocks)
    }

    /// An id as it was given, without its `$`, and in full if it was a short one.
    pub fn long_id(&self, given: &str) -> String {
        let id = given.trim();
        let id = id.strip_suffix('$').unwrap_or(id);
        self.reads.long_id(id).unwrap_or(id).to_owned()
    }

    /// An id that costs a model few tokens, and that stays the same for the life of the fork.
    pub fn short_id(&mut self, id: &str, blocks: &Blocks) -> String {
        if let Some(short) = self.reads.short_id(id) {
            return short.to_owned();
        }
        if id.len() <= SHORT_ID_BYTES && ItemId::parse(id).is_none() && self.reads.long_id(id).is_none() {
            return id.to_owned();
        }
        let short = self.unused_id("b", self.reads.short_ids_given() + 1, blocks);
        self.reads.shorten(id, short.clone());
        short
    }

    /// The id of the trailing paragraph. Each block that is written in its place takes the id with it.
    pub fn trailing_id(&self, blocks: &Blocks) -> String {
        self.unused_id("end", 1, blocks)
    }

    fn unused_id(&self, prefix: &str, from: usize, blocks: &Blocks) -> String {
        let is_unused = |id: &String| {
            let is_given = self.reads.long_id(id).is_some() || self.suggestions.placing(id).is_some();
            !is_given && self.reads.states(id).is_empty() && blocks.by_editor_id(id).is_none()
        };
        (from..).map(|number| format!("{prefix}{number}")).find(is_unused).unwrap_or_default()
    }

    /// Rejects all that was suggested since the retry point, and brings back what that replaced.
    pub fn return_to_retry_point(&mut self) {
        let earlier = self.retry.take_all();
        self.take_back(&self.since_retry_point(), earlier);
    }

    /// Like [`Self::return_to_retry_point`], but only until the next roll-back.
    pub fn visit_retry_point(&mut self) {
        self.since_retry_point().iter().for_each(|id| self.suggestions.remove(id, None));
        self.retry.replaced().for_each(|earlier| self.suggestions.insert_if_free(earlier.clone()));
    }

    /// Rejects those of these suggestions that are live. Their blocks get back what they had at the retry point.
    pub fn withdraw(&mut self, ids: &[String]) {
        let earlier = ids.iter().filter_map(|id| self.retry.take(&self.suggestions.get(id)?.block)).collect();
        self.take_back(ids, earlier);
    }

    fn since_retry_point(&self) -> Vec<String> {
        self.suggestions.iter().filter(|it| self.retry.is_before(it)).map(|it| it.id.clone()).collect()
    }

    fn take_back(&mut self, ids: &[String], earlier: Vec<Suggestion>) {
        ids.iter().for_each(|id| self.suggestions.remove(id, Some(Status::Rejected)));
        self.commit();
        earlier.into_iter().for_each(|suggestion| self.suggestions.restore(suggestion));
    }
}
