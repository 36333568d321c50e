//! Private forks of one shared document.
//!
//! A fork is a set of suggestions, not a copy. A writer reads its blocks and streams operations into it; each becomes
//! a suggestion that follows the shared document until it is accepted, rejected or turns stale. Nothing here knows of
//! owners, clocks or storage: [`Forks`] hands out [`Record`]s to store, and takes them back on load.

// The files, in the order in which a model's delta meets them:
//
// Opening     survey, focus
// Reading     read, walk, filler, ids; sightings and timeline remember what was read
// Writing     call, edit, known, rewrite, replace, place, rules, diff/
// Keeping     suggestion, ledger, records
// Judging     review, merge, stale, swaps
// Showing     view/ draws the marks, describe lists the suggestions
// Settling    accept, arrange, replay; rebase, retry, revert

mod accept;
mod arrange;
mod blocks;
mod call;
mod catalog;
mod describe;
mod diff;
mod edit;
mod error;
mod filler;
mod focus;
mod ids;
mod known;
mod ledger;
mod merge;
mod nodes;
mod place;
mod read;
mod rebase;
mod records;
mod replace;
mod replay;
mod retry;
mod revert;
mod review;
mod rewrite;
mod rules;
mod sightings;
mod stale;
mod suggestion;
mod survey;
mod swaps;
mod timeline;
mod types;
mod view;
mod walk;

pub use error::{ForkError, OperationError};
pub use revert::Merge;
pub use types::*;

use crate::content::{GROUP, Schema};
use crate::ydoc::reader::{Reader, find};
use crate::ydoc::{ItemId, Layout};
use blocks::{Block, Blocks, ancestry, as_block};
use call::Call;
use catalog::Catalogs;
use focus::Focus;
use ledger::Ledger;
use rand::SeedableRng;
use rand::rngs::StdRng;
use records::{HEAD, Outbox, PAST, REPLACED, RETRY, SEEN, SETTLED, SUGGESTION, decode};
use retry::RetryPoint;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use sightings::{Reads, Sightings};
use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use suggestion::{Change, Suggestion};
use swaps::Doubts;
use timeline::{Timeline, Version};
use view::View;
use yrs::{BranchID, Doc, Transact, XmlOut};

/// The open forks of one document.
pub struct Forks {
    forks: FxHashMap<Arc<str>, State>,
    common: Common,
}

/// One open fork, beside the shared document as it is now. It holds a transaction, so drop it before any write.
pub struct Fork<'a> {
    state: &'a mut State,
    common: &'a mut Common,
    blocks: Blocks<'a>,
}

/// What a document's forks share.
struct Common {
    timeline: Timeline,
    catalogs: Catalogs,
    /// The blocks that suggestions depend on.
    interest: FxHashMap<ItemId, Interest>,
    doubts: Doubts,
    /// The tick at which a block was last added or removed.
    rearranged: u64,
    changed: BTreeSet<Arc<str>>,
    outbox: Outbox,
    rng: StdRng,
    views_built: u64,
}

#[derive(Default)]
struct Interest {
    forks: FxHashSet<Arc<str>>,
    /// The tick of the last change in or under the block.
    touched: u64,
}

struct State {
    id: Arc<str>,
    head: Head,
    sightings: Sightings,
    ledger: Ledger,
    retry: RetryPoint,
    call: Option<Call>,
    view: Option<View>,
    orders_blocks: OnceLock<bool>,
}

#[derive(Serialize, Deserialize)]
struct Head {
    layout: Layout,
    schema: Schema,
    /// The schema is a guess, which what the document holds may extend.
    guessed: bool,
    focus: Focus,
    reads: Reads,
}

impl Forks {
    /// Restores a document's forks from all its records, in any order. Ids are drawn from `seed`, which must be fresh.
    pub fn load(records: impl IntoIterator<Item = Record>, seed: [u8; 32]) -> Result<Self, ForkError> {
        let mut forks = Self { forks: FxHashMap::default(), common: Common::new(seed) };
        let (heads, rest): (Vec<_>, Vec<_>) = records.into_iter().partition(|record| record.key == HEAD);
        for record in heads.into_iter().chain(rest) {
            forks.restore(record)?;
        }
        forks.marks_in_use().last().into_iter().for_each(|&mark| forks.common.timeline.reach(mark));
        Ok(forks)
    }

    fn restore(&mut self, Record { fork, key, value }: Record) -> Result<(), ForkError> {
        let Some(value) = value else { return Ok(()) };
        let (kind, name) = key.split_once('/').unwrap_or((&key, ""));
        match (kind, self.forks.get_mut(fork.as_str())) {
            (PAST, _) => self.common.timeline.restore(decode(&key, &value)?),
            (HEAD, _) => self.add(&fork, decode(&key, &value)?),
            (SEEN, Some(state)) => state.sightings.restore(name, decode(&key, &value)?),
            (SETTLED, Some(state)) => state.ledger.restore_settled(name, decode(&key, &value)?),
            (RETRY, Some(state)) => state.retry.restore_number(decode(&key, &value)?),
            (REPLACED, Some(state)) => state.retry.restore_replaced(decode(&key, &value)?),
            (SUGGESTION, Some(state)) => {
                let suggestion: Suggestion = decode(&key, &value)?;
                self.common.follow(&state.id, suggestion.change.items());
                state.ledger.restore(Suggestion { bytes: value.len(), ..suggestion });
            }
            _ => return Err(ForkError::Damaged { key, offset: 0 }),
        }
        Ok(())
    }

    fn add(&mut self, id: &str, head: Head) {
        let (sightings, ledger, retry, call, view, orders_blocks) = Default::default();
        self.forks
            .insert(id.into(), State { id: id.into(), head, sightings, ledger, retry, call, view, orders_blocks });
    }

    /// Opens a fork under a new, non-empty id. It copies nothing.
    pub fn open(&mut self, doc: &Doc, id: &str, options: ForkOptions) -> Result<(), ForkError> {
        let (layout, schema) = survey::survey(doc, &options, &mut self.common.catalogs)?;
        let reads = Reads::new(self.common.timeline.mark());
        self.add(id, Head { layout, schema, guessed: options.schema.is_none(), focus: Focus::default(), reads });
        let focused = self.fork(doc, id)?.set_focus(options.selection, options.cursor);
        if focused.is_err() {
            self.forks.remove(id);
        }
        focused
    }

    /// Reads a page as a new fork would, and leaves no fork and no record behind.
    pub fn peek(&mut self, doc: &Doc, options: ForkOptions, query: &ReadQuery) -> Result<BlockPage, ForkError> {
        const ID: &str = "peek";
        let mut scratch = Self::load([], rand::RngExt::random(&mut self.common.rng))?;
        std::mem::swap(&mut self.common.catalogs, &mut scratch.common.catalogs);
        let page = scratch.open(doc, ID, options).and_then(|()| scratch.fork(doc, ID)?.read(query));
        self.common.catalogs = scratch.common.catalogs;
        page
    }

    /// The stored size of a fork's live suggestions, which is about what reviewing them has to read.
    pub fn bytes(&self, id: &str) -> usize {
        self.forks.get(id).map_or(0, |state| state.ledger.bytes())
    }

    /// Forgets a fork and all its text.
    pub fn close(&mut self, id: &str) {
        let Some(mut state) = self.forks.remove(id) else { return };
        state.ledger.roll_back(0);
        let keys = state.ledger.record_keys().chain(state.sightings.record_keys()).chain(state.retry.record_keys());
        for key in keys.chain([HEAD.to_owned()]) {
            self.common.outbox.delete(id, key);
        }
        self.common.changed.remove(id);
        self.common.interest.retain(|_, interest| {
            interest.forks.remove(id);
            !interest.forks.is_empty()
        });
        self.prune();
    }

    /// An open fork, to read, write or review.
    pub fn fork<'a>(&'a mut self, doc: &'a Doc, id: &str) -> Result<Fork<'a>, ForkError> {
        let state = self.forks.get_mut(id).ok_or(ForkError::UnknownFork)?;
        Ok(Fork { blocks: Blocks::new(doc, &state.head.layout), state, common: &mut self.common })
    }

    /// Must be called before every write to the document, with the types that the write will change.
    ///
    /// Its cost does not depend on the number of forks whose blocks the write misses.
    pub fn before_change(&mut self, doc: &Doc, touched: &[BranchID]) {
        self.common.timeline.advance();
        self.common.catalogs.before_change(doc, touched, !self.forks.is_empty());
        if self.forks.is_empty() {
            return;
        }
        let uncopied = self.note_touched(doc, touched);
        if uncopied.is_empty() {
            return;
        }
        let mut reader = Reader::new(doc);
        for block in uncopied {
            // A block that cannot be read cannot be edited either.
            if self.common.timeline.needs_copy(ItemId::of(&block))
                && let Ok(version) = Version::of(&mut reader, &block)
            {
                self.common.timeline.keep(version, &mut self.common.outbox);
            }
        }
        if self.common.timeline.is_overgrown() {
            self.prune();
        }
    }

    /// Tells the forks that depend on the touched blocks, and gives the blocks that the timeline needs a copy of.
    fn note_touched(&mut self, doc: &Doc, touched: &[BranchID]) -> Vec<Block> {
        let txn = doc.transact();
        let tick = self.common.timeline.tick();
        let (mut uncopied, mut in_doubt) = (Vec::new(), false);
        for branch in touched {
            let node = match branch {
                BranchID::Nested(id) => find(&txn, (*id).into()),
                BranchID::Root(_) => None,
            };
            let is_group = matches!(&node, Some(XmlOut::Element(element)) if &**element.tag() == GROUP);
            if is_group || matches!(branch, BranchID::Root(_)) {
                self.common.rearranged = tick;
            }
            for (height, block) in node.into_iter().flat_map(ancestry).filter_map(as_block).enumerate() {
                self.note_touched_block(ItemId::of(&block), tick);
                in_doubt |= self.common.doubts.sources.contains(&ItemId::of(&block));
                if height == 0 && self.common.timeline.needs_copy(ItemId::of(&block)) {
                    uncopied.push(block);
                }
            }
        }
        if in_doubt || !uncopied.is_empty() {
            std::mem::take(&mut self.common.doubts).blocks.into_iter().for_each(|it| self.note_touched_block(it, tick));
        }
        uncopied
    }

    fn note_touched_block(&mut self, block: ItemId, tick: u64) {
        let Some(interest) = self.common.interest.get_mut(&block).filter(|interest| interest.touched < tick) else {
            return;
        };
        interest.touched = tick;
        for id in &interest.forks {
            self.common.changed.insert(id.clone());
            self.forks.entry(id.clone()).and_modify(|state| state.ledger.undrawn = true);
        }
    }

    /// What to store. It must reach the disk no later than the next update of the document.
    pub fn take_records(&mut self) -> Vec<Record> {
        self.common.outbox.take()
    }

    /// The forks whose suggestions may read differently since the last call, because the shared document changed.
    pub fn take_changed(&mut self) -> Vec<String> {
        std::mem::take(&mut self.common.changed).iter().map(|id| id.to_string()).collect()
    }

    fn marks_in_use(&self) -> BTreeSet<timeline::Mark> {
        self.forks.values().flat_map(|state| state.head.reads.marks().chain(state.sightings.marks())).collect()
    }

    fn prune(&mut self) {
        let in_use = self.marks_in_use();
        self.common.timeline.prune(&in_use, &mut self.common.outbox);
    }
}

impl Common {
    fn new(seed: [u8; 32]) -> Self {
        let mut rng = StdRng::from_seed(seed);
        let (timeline, catalogs, interest, doubts, changed, outbox) = Default::default();
        let views_built = rand::RngExt::random::<u32>(&mut rng).into();
        Self { timeline, catalogs, interest, doubts, rearranged: 0, changed, outbox, rng, views_built }
    }

    fn follow(&mut self, fork: &Arc<str>, items: impl Iterator<Item = ItemId>) {
        for item in items {
            self.interest.entry(item).or_default().forks.insert(fork.clone());
        }
    }
}

impl Fork<'_> {
    /// Where in the Y.Doc its content is, and in which editor's form.
    pub fn layout(&self) -> &Layout {
        &self.state.head.layout
    }

    /// The schema that all its suggestions fit.
    pub fn schema(&self) -> &Schema {
        &self.state.head.schema
    }

    /// How many suggestions are not yet settled.
    pub fn live_count(&self) -> usize {
        self.state.ledger.len()
    }

    /// Adds a provisional suggestion.
    fn suggest(&mut self, id: String, block: String, change: Change, writing: bool) {
        self.common.follow(&self.state.id, change.items());
        self.state.ledger.insert(id, block, change, writing);
    }

    fn commit(&mut self) -> Vec<String> {
        self.state.ledger.commit(&self.state.id, &mut self.state.retry, &mut self.common.outbox)
    }

    fn save_head(&mut self) {
        self.common.outbox.put(&self.state.id, HEAD.to_owned(), &self.state.head);
    }
}
