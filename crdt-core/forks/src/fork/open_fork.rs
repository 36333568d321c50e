//! All that is stored about one open fork, and what takes several of its parts to do.

use super::comments::Comments;
use super::focus::Focus;
use super::read_log::{ReadLog, ReadMoments};
use super::retry::RetryPoint;
use super::schema::ForkSchema;
use super::suggestion::Suggestion;
use super::suggestions::Suggestions;
use crate::api::{ForkOptions, Status};
use crate::change::{Beyond, BlockAnchor, Change, Placement, follow};
use crate::error::ForkError;
use crate::items::{ItemId, YElement};
use crate::layout::{LayoutError, Root, default_fragment, editor_id};
use crate::shared::{Blocks, Copies, Moment};
use std::collections::{BTreeMap, BTreeSet};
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
    pub comments: Comments,
}

/// One write that made copies.
pub struct CopyingWrite<'a> {
    /// The blocks that it touched, as they were at the moment `until`.
    pub before: &'a [YElement],
    pub until: Moment,
    pub copies: &'a Copies,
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
        Self { id: id.into(), root, reader, schema, focus, reads, suggestions, retry, comments: Comments::default() }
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
        let mut schema = ForkSchema::new(given.unwrap_or_else(|| Schema::proven(root.editor)), is_guessed);
        schema.set_ceiling(ceiling);
        samples.take_while(|_| is_guessed && ceiling.is_none()).for_each(|sample| schema.learn(&sample));
        let focus = Focus::find(selection, cursor, blocks, schema.get())?;
        Ok(Self::new(id, root, reader, schema, focus, ReadMoments { opened: blocks.now(), ..ReadMoments::default() }))
    }

    /// About the memory that it holds.
    pub fn weight(&self) -> usize {
        self.suggestions.weight()
            + self.retry.weight()
            + self.reads.weight()
            + self.focus.weight()
            + self.comments.weight()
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
    pub fn short_id(&mut self, id: &str, blocks: Option<&Blocks>) -> String {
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
        self.unused_id("end", 1, Some(blocks))
    }

    fn unused_id(&self, prefix: &str, from: usize, blocks: Option<&Blocks>) -> String {
        let is_unused = |id: &String| {
            let is_given = self.reads.long_id(id).is_some() || self.suggestions.placing(id).is_some();
            !is_given && self.reads.states(id).is_empty() && blocks.and_then(|it| it.by_editor_id(id)).is_none()
        };
        (from..).map(|number| format!("{prefix}{number}")).find(is_unused).unwrap_or_default()
    }

    /// Rejects all that was suggested since the retry point, and brings back what that replaced.
    pub fn return_to_retry_point(&mut self) {
        self.comments.return_to_retry_point();
        let earlier = self.retry.take_all();
        let homes = self.suggestions.homes().into_iter().filter(|(number, _)| self.retry.is_before_number(*number));
        self.take_back(&Vec::from_iter(homes.map(|(_, id)| id.to_owned())), earlier);
    }

    /// Like [`Self::return_to_retry_point`], but only until the next roll-back.
    pub fn visit_retry_point(&mut self, blocks: Option<&Blocks>) {
        let earlier_changes = |host: &Suggestion| {
            let is_earlier = |change: &&Change| !self.retry.is_before_number(host.home_number(change.id));
            Vec::from_iter(host.changes().iter().filter(is_earlier).cloned())
        };
        let hosts = self.suggestions.iter().map(|host| (host.id.clone(), host.changes().len(), earlier_changes(host)));
        let (mut gone, mut thinned) = (Vec::new(), BTreeMap::new());
        for (id, count, changes) in hosts {
            match changes.len() {
                0 => gone.push(id),
                left if left < count => _ = thinned.insert(id, changes),
                _ => {}
            }
        }
        gone.iter().for_each(|id| self.suggestions.remove(id, None));
        let point = self.retry.number();
        let Some(blocks) = blocks else {
            return self.retry.replaced().for_each(|earlier| self.suggestions.bring_back(earlier.clone(), point));
        };
        self.rehouse(thinned.keys().cloned().collect(), blocks, |host| thinned.get(&host.id).cloned());
        self.retry.replaced().for_each(|earlier| self.suggestions.bring_back(earlier.clone(), point));
        let hosts = self.retry.replaced().filter_map(|earlier| self.suggestions.on_block_of(earlier));
        let returned = hosts.chain(self.retry.replaced()).map(|host| host.id.clone()).collect();
        self.rehouse(returned, blocks, |earlier| follow(earlier.changes(), Moment::MAX, blocks));
    }

    /// Rejects those of these suggestions that are live. Their blocks get back what they had at the retry point.
    pub fn withdraw(&mut self, ids: &[String]) {
        let earlier = ids.iter().filter_map(|id| self.retry.take(&self.suggestions.get(id)?.retry_key())).collect();
        self.take_back(ids, earlier);
    }

    fn take_back(&mut self, ids: &[String], earlier: Vec<Suggestion>) {
        self.reject(ids);
        earlier.into_iter().for_each(|suggestion| self.suggestions.bring_back(suggestion, self.retry.number()));
        self.commit();
    }

    /// Rejects what these ids name, as far as it is live.
    pub fn reject(&mut self, names: &[String]) {
        for (id, changes) in self.suggestions.by_host(names) {
            self.suggestions.settle(&id, &|change| changes.contains(&change), Status::Rejected);
        }
        self.commit();
    }

    /// The suggestions that depend on a block which a write has copied from.
    pub fn concerned_by(&self, copies: &Copies) -> BTreeSet<String> {
        let on = |&block| {
            let anchors = [BlockAnchor::Before(block), BlockAnchor::After(block), BlockAnchor::End(Some(block))];
            self.suggestions.all_targeting(block).chain(anchors.into_iter().flat_map(|it| self.suggestions.at(it)))
        };
        copies.blocks.keys().flat_map(on).map(|suggestion| suggestion.id.clone()).collect()
    }

    /// Takes all that the fork has anchored to where a write has just copied it.
    pub fn follow(&mut self, CopyingWrite { before, until, copies }: &CopyingWrite, blocks: &Blocks) {
        self.comments.follow(copies, blocks);
        self.move_changes(self.concerned_by(copies), blocks, |changes| follow(changes, *until, blocks));
        if self.focus.selected().is_none() {
            return;
        }
        let is_covered = |block: &YElement| {
            self.focus.covers(&block.id.spell()) || editor_id(&block.attrs).is_some_and(|id| self.focus.covers(id))
        };
        let before = Vec::from_iter(before.iter().map(|block| (block, is_covered(block))));
        let mut holders = Vec::new();
        for (block, _) in before.iter().filter(|(_, is_covered)| *is_covered) {
            let copied = copies.blocks.get(&block.id).map_or(&[][..], Vec::as_slice);
            copied.iter().for_each(|holder| self.focus.extend(blocks.id_of(*holder)));
            holders.extend(copied.iter().chain([&block.id]));
        }
        let after = BTreeSet::<ItemId>::from_iter(holders).into_iter().filter_map(|it| blocks.read_items(it).ok());
        self.focus.follow(&before, after, |item| copies.item(item), self.schema.get());
    }

    /// Brings up to date the suggestions that were put aside while the document changed.
    pub fn catch_up(&mut self, blocks: &Blocks) {
        let ids = self.suggestions.iter().map(|suggestion| suggestion.id.clone()).collect();
        self.move_changes(ids, blocks, |changes| follow(changes, Moment::MAX, blocks));
    }

    /// Gives these suggestions the changes that `moved` makes of theirs, for good.
    pub fn move_changes(
        &mut self,
        ids: BTreeSet<String>,
        blocks: &Blocks,
        moved: impl Fn(&[Change]) -> Option<Vec<Change>>,
    ) {
        if self.rehouse(ids, blocks, |suggestion| moved(suggestion.changes())) {
            self.commit();
        }
    }

    /// Like [`Self::move_changes`], but provisional. Says whether any changed.
    fn rehouse(
        &mut self,
        ids: BTreeSet<String>,
        blocks: &Blocks,
        moved: impl Fn(&Suggestion) -> Option<Vec<Change>>,
    ) -> bool {
        let live = ids.iter().filter_map(|id| self.suggestions.get(id));
        let moves = Vec::from_iter(
            live.filter_map(|it| moved(it).map(|changes| (renamed(it.clone(), &changes, blocks), changes))),
        );
        let has_moves = !moves.is_empty();
        self.suggestions.rehouse(moves, &|block| blocks.id_of(block));
        has_moves
    }

    /// Adds a new suggestion, provisionally. Its writer saw the document at a moment, and its words may have moved since.
    pub fn suggest(&mut self, suggestion: Suggestion, seen_at: Moment, blocks: &Blocks) {
        match follow(suggestion.changes(), seen_at, blocks) {
            Some(changes) => {
                let suggestion = renamed(suggestion, &changes, blocks);
                self.suggestions.insert_moved(suggestion, changes, &|block| blocks.id_of(block));
            }
            None => self.suggestions.insert(suggestion),
        }
    }
}

/// A move that has followed its words keeps its block's id, unless a swap has left that id to other words.
fn renamed(mut suggestion: Suggestion, followed: &[Change], blocks: &Blocks) -> Suggestion {
    if let Some(from) = followed.first().filter(|change| change.placed().is_some()).and_then(Change::taken)
        && blocks.by_id(&suggestion.block).is_some_and(|named| named != from.block)
    {
        suggestion.block = blocks.id_of(from.block);
    }
    suggestion
}
