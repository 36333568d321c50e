//! The open forks of one document.

use crate::api::{AcceptOptions, BlockPage, Budget, Ceiling, ForkOptions, ItemRange, ReadQuery};
use crate::error::ForkError;
use crate::following::{BeforeWrite, recover_words};
use crate::fork::{CopyingWrite, OpenFork};
use crate::handle::{Fork, LoadedFork, Supplies};
use crate::items::YElement;
use crate::late::{CopiedTails, Removal, note_marks};
use crate::layout::{Root, locate};
use crate::medium::{self, Preparation};
use crate::record::{self, Loaded, Merge, Record, save_copies, save_data, save_header, save_snapshots};
use crate::shared::{Blocks, Common, Copies, Lines};
use crate::written::{self, WrittenPage, WrittenQuery};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use yfork_content::{Editor, Schema};
use yfork_yjs::codec::encode::join_updates;
use yfork_yjs::copies::UpdateOutline;
use yfork_yjs::guard::{BatchOutcome, Incoming, Replica};
use yrs::{BranchID, Doc};

/// The open forks of one document. It knows nothing of owners, clocks or storage: it hands out [`Record`]s to store,
/// and takes them back on load.
pub struct Forks {
    open: FxHashMap<Arc<str>, LoadedFork>,
    common: Common,
    supplies: Supplies,
    ceiling: Ceiling,
    /// Whether some fork may not have been beside the document since it was loaded.
    has_unmet: bool,
}

/// What an accept did.
#[derive(Debug)]
pub struct Acceptance {
    /// The ids as they were named, including those that an earlier accept had already merged.
    pub accepted: Vec<String>,
    /// The stale ones, which stay in the fork.
    pub skipped: Vec<String>,
    /// The transaction's own update and what a revert needs; none if nothing was written.
    pub merged: Option<(Vec<u8>, Merge)>,
    /// What [`rescue`](crate::rescue()) needs, if it deleted an element.
    pub removal: Option<Removal>,
    /// Each merged suggestion's id, with the text that it wrote and perhaps the older text around that, if the options
    /// asked for it. JSON has none.
    pub texts: Vec<(String, Vec<ItemRange>)>,
}

impl Forks {
    /// A document with no forks. Ids are drawn from `seed`, which must be fresh.
    pub fn new(seed: [u8; 32]) -> Self {
        Self::load([], seed).0
    }

    /// Restores a document's forks from all its records, in any order. Also gives the ids of the forks that cannot be
    /// read, which are left out.
    pub fn load(records: impl IntoIterator<Item = Record>, seed: [u8; 32]) -> (Self, Vec<String>) {
        let (Loaded { forks: states, unreadable, snapshots, data, copies, records }, mut rng) =
            (record::load(records), StdRng::from_seed(seed));
        let supplies = Supplies {
            records,
            unsaved: Vec::new(),
            overlays: rng.random::<u32>().into(),
            rng,
            budget: Budget::default(),
            weight: 0,
        };
        let mut forks = Self {
            open: FxHashMap::default(),
            common: Common::new(snapshots, data, copies),
            supplies,
            ceiling: Ceiling::default(),
            has_unmet: !states.is_empty(),
        };
        for state in states {
            forks.common.enter(&state.root);
            let mut fork = LoadedFork::new(state, &mut forks.supplies);
            fork.is_unmet = true;
            forks.open.insert(fork.state.id.clone(), fork);
        }
        forks.release_snapshots();
        (forks, unreadable)
    }

    /// Sets how much memory the forks may hold from now on.
    pub fn set_budget(&mut self, budget: Budget) {
        self.supplies.budget = budget;
    }

    /// No fork writes what the ceiling lacks, whatever schema the fork was opened with.
    pub fn set_ceiling(&mut self, ceiling: Ceiling) {
        if self.ceiling != ceiling {
            for LoadedFork { state, .. } in self.open.values_mut() {
                state.schema.set_ceiling(ceiling.for_editor(state.root.editor));
            }
        }
        self.ceiling = ceiling;
    }

    /// Opens a fork under a new, non-empty id. It copies nothing.
    pub fn open(&mut self, doc: &Doc, id: &str, options: ForkOptions) -> Result<(), ForkError> {
        let state = self.begin(doc, id, options)?;
        if self.open.is_empty() {
            self.common.snapshots.mark_all_unsaved();
            self.common.data.mark_all_unsaved();
        }
        save_header(&state, &mut self.supplies.records);
        self.open.insert(state.id.clone(), LoadedFork::new(state, &mut self.supplies));
        let room = self.fork(doc, id)?.require_room();
        room.inspect_err(|_| self.close(id))
    }

    /// Opens a fork that proposes to undo an accept.
    pub fn open_revert(&mut self, doc: &Doc, id: &str, merge: &Merge, schema: Option<Schema>) -> Result<(), ForkError> {
        let Root { fragment, editor } = merge.root();
        self.open(
            doc,
            id,
            ForkOptions { fragment: Some(fragment), editor: Some(editor), schema, ..ForkOptions::default() },
        )?;
        let proposed = self.fork(doc, id)?.propose_inverse(merge);
        proposed.inspect_err(|_| self.close(id))
    }

    /// Reads a page as a new fork would, and leaves no fork behind. A later fork of the same `reader` knows of it.
    pub fn peek(&mut self, doc: &Doc, options: ForkOptions, query: &ReadQuery) -> Result<BlockPage, ForkError> {
        let mut state = self.begin(doc, "", options)?;
        let medium = medium::open(doc, &state.root, &self.common);
        let (page, has_blocks) = (medium.read(&mut state, query), !medium.is_empty());
        drop(medium);
        if let Some(reader) = &state.reader {
            self.common.peeks.note(reader, state.reads.all_states().filter_map(|read| Some((read.block, read.at?))));
        }
        self.common.leave(&state.root, has_blocks);
        page
    }

    /// Reads a page of blocks with their items' ids. None for JSON: see [`read_written_values`](crate::read_written_values).
    pub fn read_written(&mut self, doc: &Doc, query: &WrittenQuery) -> Result<Option<WrittenPage>, ForkError> {
        let stored = self
            .ceiling
            .stored
            .as_ref()
            .map(Schema::editor)
            .filter(|editor| matches!(editor, Editor::Text | Editor::Json));
        let root =
            locate(doc, query.fragment.as_deref(), query.editor.or(stored.filter(|_| query.fragment.is_none())))?;
        if root.editor == Editor::Json {
            return Ok(None);
        }
        if root.editor == Editor::Text {
            self.catch_up();
            return written::read_lines(Lines(&self.common.texts.get(doc, &root.fragment)), query).map(Some);
        }
        self.common.enter(&root);
        let page = written::read_blocks(&Blocks::new(doc, &root, &self.common), query);
        self.common.leave(&root, page.as_ref().is_ok_and(|page| page.next.is_some()));
        page.map(Some)
    }

    /// A fork of the document as it is now, whose root is followed.
    fn begin(&mut self, doc: &Doc, id: &str, options: ForkOptions) -> Result<OpenFork, ForkError> {
        self.catch_up();
        let editor = options.editor.or(options.schema.as_ref().or(self.ceiling.stored.as_ref()).map(Schema::editor));
        let root = locate(doc, options.fragment.as_deref(), editor)?;
        self.common.enter(&root);
        let medium = medium::open(doc, &root, &self.common);
        let opened = medium.fork(id, root.clone(), options, self.ceiling.for_editor(root.editor));
        let has_blocks = !medium.is_empty();
        drop(medium);
        opened.inspect_err(|_| self.common.leave(&root, has_blocks))
    }

    /// An open fork, to read, write or review.
    pub fn fork<'a>(&'a mut self, doc: &'a Doc, id: &str) -> Result<Fork<'a>, ForkError> {
        self.catch_up();
        let loaded = self.open.get_mut(id).ok_or(ForkError::UnknownFork)?;
        let medium = medium::open(doc, &loaded.state.root, &self.common);
        Ok(Fork::new(loaded, &mut self.supplies, medium))
    }

    fn catch_up(&mut self) {
        self.common.catch_up(self.supplies.budget.snapshots);
    }

    /// About the bytes that listing a fork has to read: its suggestions, its comments, and a block that it adds beside.
    pub fn bytes(&self, id: &str) -> usize {
        let own = |fork: &LoadedFork| fork.state.suggestions.weight() + fork.state.comments.weight();
        self.open.get(id).map_or(0, |fork| own(fork) + self.common.largest_anchor.get())
    }

    /// Merges the named suggestions and changes, or all of them, into the shared document. On an error nothing has
    /// changed.
    ///
    /// Store the update and [`Self::take_records`] in one transaction before anyone sees either.
    pub fn accept(
        &mut self,
        replica: &mut Replica,
        id: &str,
        options: &AcceptOptions,
    ) -> Result<Acceptance, ForkError> {
        let doc = replica.doc().clone();
        let Preparation { accepted, skipped, merging } = self.fork(&doc, id)?.prepare_accept(options)?;
        let Some(mut merging) = merging else {
            return Ok(Acceptance { accepted, skipped, merged: None, removal: None, texts: Vec::new() });
        };
        replica.require_room(merging.growth()).map_err(ForkError::TooLarge)?;
        let mut before = BeforeWrite::read(&doc, &merging.copying(), &self.common);
        let is_final = options.closes_if_emptied && self.leaves_no_reader(id, &accepted);
        self.note_change(&doc, merging.touched(), !is_final);
        let ((), mut update) = replica.edit(|txn| merging.write(txn));
        self.catch_up();
        let state = &mut self.open.get_mut(id).ok_or(ForkError::UnknownFork)?.state;
        let mut inverse = merging.settle(state, &doc, &self.common);
        before.moves = std::mem::take(&mut inverse.moves);
        let root = self.fork(&doc, id)?.root().clone();
        let removal = self.follow_own(replica, &root, &before, &mut update);
        let texts = std::mem::take(&mut inverse.texts);
        let merge = Merge::new(root, inverse, &replica.state_vector());
        self.fork(&doc, id)?.anchor_comments();
        Ok(Acceptance { accepted, skipped, merged: Some((update, merge)), removal, texts })
    }

    /// Whether these ids name all that a fork has, and nobody else has read the document.
    fn leaves_no_reader(&self, id: &str, accepted: &[String]) -> bool {
        let is_alone = self.open.len() == 1 && self.common.peeks.is_empty();
        is_alone && self.open.get(id).is_some_and(|fork| fork.state.suggestions.are_all_among(accepted))
    }

    /// Fails as [`Self::accept`] would, but writes nothing. Gives the ids that it would accept, and would skip.
    pub fn check_accept(
        &mut self,
        replica: &mut Replica,
        id: &str,
        options: &AcceptOptions,
    ) -> Result<(Vec<String>, Vec<String>), ForkError> {
        let doc = replica.doc().clone();
        let Preparation { accepted, skipped, merging } = self.fork(&doc, id)?.prepare_accept(options)?;
        merging.map_or(Ok(()), |merging| replica.require_room(merging.growth())).map_err(ForkError::TooLarge)?;
        Ok((accepted, skipped))
    }

    /// Forgets a fork and all its text.
    pub fn close(&mut self, id: &str) {
        let Some(state) = self.open.remove(id).map(|fork| fork.close(&mut self.supplies)) else { return };
        self.supplies.records.delete_all(id);
        self.common.watchers.get_mut().remove_fork(id);
        self.common.leave(&state.root, true);
        self.release_snapshots();
    }

    /// Drops all text that the document no longer shows. Stale changes are rejected, and pending ones stay so.
    pub fn forget_removed_text(&mut self, doc: &Doc) {
        self.each_fork(doc, |fork| fork.forget_removed_text());
        self.common.snapshots.forget_all();
        self.common.data.forget_all();
    }

    /// Does what [`Replica::apply`] does, and keeps the forks in step.
    ///
    /// While anyone reads the document, an update that may hold copies is applied by itself. In a batch, one person's
    /// deletion could pass for the original of another's typing.
    pub fn apply<'a>(
        &mut self,
        replica: &mut Replica,
        updates: impl IntoIterator<Item = Incoming<'a>>,
    ) -> BatchOutcome {
        if self.open.is_empty() && self.common.peeks.is_empty() {
            return replica.apply(updates, |doc, touched| self.before_change(doc, touched));
        }
        let updates = Vec::from_iter(updates.into_iter().map(|it| (it, UpdateOutline::of(it.update))));
        let (mut all, mut applied) = (BatchOutcome::default(), Vec::new());
        for batch in updates.chunk_by(|(_, first), (_, second)| !first.may_copy() && !second.may_copy()) {
            let (mut before, mut touched) = (None, Vec::new());
            let mut outcome = replica.apply(batch.iter().map(|(incoming, _)| *incoming), |doc, types| {
                (before, touched) =
                    (batch[0].1.may_copy().then(|| BeforeWrite::read(doc, types, &self.common)), types.to_vec());
                self.before_change(doc, types);
            });
            self.catch_up();
            if let (Some(update), Some(doc)) = (&outcome.update, replica.built_doc()) {
                let outline = UpdateOutline::of(update);
                before.iter().for_each(|before| drop(self.follow(doc, before, &outline)));
                // A single key brings back nobody's words.
                if batch.iter().any(|(_, sent)| sent.text.chars().nth(1).is_some()) {
                    self.each_fork(doc, |fork| recover_words(fork, &touched, &outline));
                }
            }
            applied.extend(outcome.update.take());
            all.append(outcome);
        }
        all.update = if applied.len() > 1 { Some(join_updates(&applied)) } else { applied.pop() };
        all
    }

    /// Reads what a write of the server's is about to touch in a root, whether or not a fork is open on it.
    pub(crate) fn before_own(&self, doc: &Doc, root: &Root, touched: &[BranchID]) -> BeforeWrite {
        BeforeWrite::of_roots(doc, std::iter::once(root), touched, &self.common)
    }

    /// After a write of the server's: follows its copies, and gives its removal. That may add to its update.
    pub(crate) fn follow_own(
        &mut self,
        replica: &mut Replica,
        root: &Root,
        before: &BeforeWrite,
        update: &mut Vec<u8>,
    ) -> Option<Removal> {
        self.catch_up();
        let (doc, outline) = (replica.doc().clone(), UpdateOutline::of(update));
        let (copies, after) = self.follow(&doc, before, &outline);
        let mut removal = Removal::with_copies(replica, &outline, &copies, &root.fragment)?;
        removal.note_texts(&before.roots, &copies, replica);
        let mut seals = note_marks(&mut removal, &before.roots, &copies, &outline.deletions, replica);
        let tails = CopiedTails::of(&before.roots, &copies, &outline.deletions);
        let ends = tails.ends(&removal, &after, replica);
        seals.extend(removal.note_ends(ends, replica));
        removal.end_edit(replica, update, seals);
        Some(removal)
    }

    /// After a write: notes what it copied, and moves what was anchored to the originals. See [`BeforeWrite::copies`].
    fn follow(&mut self, doc: &Doc, write: &BeforeWrite, update: &UpdateOutline) -> (Copies, Vec<YElement>) {
        let (copies, after) = write.copies(doc, update, &self.common);
        if !copies.is_empty() && self.common.roots().next().is_some() {
            self.common.copies.push(write.until, copies.clone());
            // Each write in the log needs a moment of its own.
            self.common.snapshots.now();
            self.each_fork(doc, |fork| {
                if let Some((_, before)) = write.roots.iter().find(|(root, _)| root == fork.root()) {
                    fork.follow(&CopyingWrite { before, until: write.until, copies: &copies });
                }
            });
        }
        (copies, after)
    }

    /// Asks something of a root, if it holds blocks.
    pub(crate) fn with_blocks<T>(&self, doc: &Doc, root: &Root, ask: impl FnOnce(&Blocks) -> T) -> Option<T> {
        medium::open(doc, root, &self.common).blocks().map(ask)
    }

    pub(crate) fn ceiling_for(&self, editor: Editor) -> Option<&Schema> {
        self.ceiling.for_editor(editor)
    }

    pub(crate) fn new_rng(&mut self) -> StdRng {
        StdRng::from_rng(&mut self.supplies.rng)
    }

    fn each_fork(&mut self, doc: &Doc, mut visit: impl FnMut(&mut Fork)) {
        for id in Vec::from_iter(self.open.keys().cloned()) {
            self.fork(doc, &id).iter_mut().for_each(&mut visit);
        }
    }

    /// Must be called before every write to the document, with the types that the write will change.
    ///
    /// Its cost does not depend on the number of forks whose blocks the write misses.
    pub(crate) fn before_change(&mut self, doc: &Doc, touched: &[BranchID]) {
        self.note_change(doc, touched, true);
    }

    fn note_change(&mut self, doc: &Doc, touched: &[BranchID], keeps_past: bool) {
        // A fork that was loaded without the document must see it before it changes.
        if std::mem::take(&mut self.has_unmet) {
            self.each_fork(doc, |_| ());
        }
        self.common.before_change(doc, touched, self.supplies.budget.snapshots, keeps_past);
        if self.common.snapshots.is_overgrown() || self.common.data.is_overgrown() {
            self.prune_snapshots();
        }
    }

    /// The forks whose suggestions may read differently since the last call, because the shared document changed.
    pub fn take_changed(&mut self) -> Vec<String> {
        self.catch_up();
        self.common.watchers.get_mut().take_unannounced()
    }

    /// What to store, in one transaction. It must reach the disk no later than the next update of the document.
    pub fn take_records(&mut self) -> Vec<Record> {
        self.catch_up();
        for id in self.supplies.unsaved.drain(..) {
            self.open.get_mut(&id).into_iter().for_each(|fork| fork.save(&mut self.supplies.records));
        }
        if self.open.is_empty() {
            // Snapshots that only reads without a fork need are not stored, since those reads are not.
            self.common.snapshots.take_unsaved();
            self.common.data.take_unsaved();
        }
        save_copies(&mut self.common.copies, !self.open.is_empty(), &mut self.supplies.records);
        save_snapshots(&mut self.common.snapshots, true, &mut self.supplies.records);
        save_data(&mut self.common.data, true, &mut self.supplies.records);
        self.supplies.records.take()
    }

    fn prune_snapshots(&mut self) {
        let in_use = self.open.values().flat_map(LoadedFork::moments).chain(self.common.peeks.moments()).collect();
        self.common.snapshots.prune(&in_use);
        self.common.data.prune(&in_use);
        self.common.copies.keep_from(in_use.first().copied());
    }

    /// Drops the snapshots that nobody needs. With no fork left, none stays in the store.
    fn release_snapshots(&mut self) {
        self.prune_snapshots();
        if self.open.is_empty() {
            self.common.snapshots.mark_all_unsaved();
            save_snapshots(&mut self.common.snapshots, false, &mut self.supplies.records);
            self.common.data.mark_all_unsaved();
            save_data(&mut self.common.data, false, &mut self.supplies.records);
        }
    }
}
