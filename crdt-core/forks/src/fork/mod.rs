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
// Judging     follow, review, merge/, stale, swaps
// Showing     view/ draws the marks, describe lists the suggestions
// Settling    accept, arrange, replay; rebase, retry, revert
//
// blocks, catalog and nodes answer questions about the shared document for all of them.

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
mod follow;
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

use crate::ydoc::{ItemId, Layout};
use blocks::Blocks;
use call::Call;
use catalog::Catalogs;
use focus::Focus;
use follow::Interest;
use ledger::Ledger;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use records::{HEAD, Outbox, PAST, REPLACED, RETRY, SEEN, SETTLED, SUGGESTION, decode};
use retry::RetryPoint;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sightings::{Reads, Sightings};
use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use suggestion::{Change, Suggestion};
use swaps::Doubts;
use timeline::{Mark, Timeline};
use view::View;
use yfork_content::Schema;
use yrs::Doc;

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
    ceiling: Option<Schema>,
    timeline: Timeline,
    catalogs: Catalogs,
    /// The blocks that suggestions depend on.
    interest: FxHashMap<ItemId, Interest>,
    doubts: Doubts,
    /// The tick at which a block was last added or removed.
    rearranged: u64,
    /// The forks to announce.
    changed: BTreeSet<Arc<str>>,
    outbox: Outbox,
    rng: StdRng,
    /// Picks the next overlay's client id. It starts at random, so that a reload is unlikely to repeat one.
    views_built: u64,
}

/// One open fork.
struct State {
    id: Arc<str>,
    head: Head,
    /// Its schema within the document's stored one, if there is one.
    narrowed: Option<Schema>,
    sightings: Sightings,
    ledger: Ledger,
    retry: RetryPoint,
    call: Option<Call>,
    view: Option<View>,
    /// Whether the schema cares about the order of top-level blocks.
    orders_blocks: OnceLock<bool>,
}

/// What is stored about a fork as a whole.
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
    /// A document with no forks. Ids are drawn from `seed`, which must be fresh.
    pub fn new(seed: [u8; 32]) -> Self {
        Self { forks: FxHashMap::default(), common: Common::new(seed) }
    }

    /// Restores a document's forks from all its records, in any order. Also gives the ids of the forks that cannot be
    /// read, which are left out.
    pub fn load(records: impl IntoIterator<Item = Record>, seed: [u8; 32]) -> (Self, Vec<String>) {
        let (mut forks, mut unreadable) = (Self::new(seed), BTreeSet::new());
        let (heads, rest): (Vec<_>, Vec<_>) = records.into_iter().partition(|record| record.key == HEAD);
        for record in heads.into_iter().chain(rest) {
            let fork = record.fork.clone();
            if forks.restore(record).is_err() {
                // Any fork may depend on a record that they share.
                let all = forks.forks.keys().filter(|_| fork.is_empty()).map(|id| id.to_string());
                unreadable.extend(all.chain((!fork.is_empty()).then(|| fork.clone())));
            }
        }
        forks.forks.retain(|id, _| !unreadable.contains(&**id));
        if let Some(&latest) = forks.marks_in_use().last() {
            forks.common.timeline.reach(latest);
        }
        (forks, unreadable.into_iter().collect())
    }

    /// Sets the document's stored schema. No fork writes what it lacks, whatever schema the fork was opened with.
    pub fn set_ceiling(&mut self, ceiling: Option<&Schema>) {
        if self.common.ceiling.as_ref() != ceiling {
            self.common.ceiling = ceiling.cloned();
            self.forks.values_mut().for_each(|state| state.narrow(ceiling));
        }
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
        let mut state =
            State { id: id.into(), head, narrowed: None, sightings, ledger, retry, call, view, orders_blocks };
        state.narrow(self.common.ceiling.as_ref());
        self.forks.insert(id.into(), state);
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
        let mut scratch = Self::new(self.common.rng.random());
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

    /// What to store. It must reach the disk no later than the next update of the document.
    pub fn take_records(&mut self) -> Vec<Record> {
        self.common.outbox.take()
    }

    fn marks_in_use(&self) -> BTreeSet<Mark> {
        self.forks.values().flat_map(|state| state.head.reads.marks().chain(state.sightings.marks())).collect()
    }

    fn prune(&mut self) {
        let in_use = self.marks_in_use();
        self.common.timeline.prune(&in_use, &mut self.common.outbox);
    }
}

impl State {
    fn narrow(&mut self, ceiling: Option<&Schema>) {
        let Head { schema, guessed, .. } = &self.head;
        self.narrowed = ceiling.map(|ceiling| if *guessed { ceiling.clone() } else { schema.within(ceiling) });
    }
}

impl Common {
    fn new(seed: [u8; 32]) -> Self {
        let mut rng = StdRng::from_seed(seed);
        let (timeline, catalogs, interest, doubts, changed, outbox) = Default::default();
        let views_built = rng.random::<u32>().into();
        Self { ceiling: None, timeline, catalogs, interest, doubts, rearranged: 0, changed, outbox, rng, views_built }
    }
}

impl Fork<'_> {
    /// Where in the Y.Doc its content is, and in which editor's form.
    pub fn layout(&self) -> &Layout {
        &self.state.head.layout
    }

    /// The schema that all its suggestions fit.
    pub fn schema(&self) -> &Schema {
        self.state.narrowed.as_ref().unwrap_or(&self.state.head.schema)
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
