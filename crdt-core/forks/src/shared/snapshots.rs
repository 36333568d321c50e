//! Remembers what blocks held at earlier moments, so that an operation can be compared with what its writer read.
//!
//! Opening a fork or reading it names a [`Moment`], which copies nothing. When one element or text of a block is about
//! to change for the first time since the latest moment, it alone gets a snapshot, which all forks share. A key in a
//! table therefore costs what its cell does.

use super::pinned::PinnedPart;
use crate::items::{ItemId, Weight};
use crate::layout::Shallow;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, BinaryHeap};
use std::sync::Arc;

/// A point in the document's life. Later ones are greater, and none is zero.
pub type Moment = u64;

/// Pruning visits every snapshot, so it waits for at least this many new ones.
const PRUNE_AFTER: usize = 256;

/// Names something that is stored: a snapshot, or with no `part` the note that a block's past is forgotten.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SnapshotKey {
    pub block: ItemId,
    pub part: Option<ItemId>,
    pub until: Moment,
}

#[derive(Default)]
pub struct Snapshots {
    latest: Cell<Moment>,
    /// Whether the document is still as it was at `latest`.
    is_at_latest: Cell<bool>,
    blocks: FxHashMap<ItemId, BlockHistory>,
    weight: usize,
    kept_by_pruning: usize,
    taken_since_pruning: usize,
    unsaved: BTreeSet<SnapshotKey>,
    /// Those of the unsaved keys that the store has never had.
    new: FxHashSet<SnapshotKey>,
}

#[derive(Default)]
struct BlockHistory {
    /// For each element or text, oldest first: what it held after the snapshot before, up to and including a moment.
    parts: FxHashMap<ItemId, Vec<(Moment, PinnedPart)>>,
    /// What the block held at this moment and before is no longer known.
    forgotten: Moment,
    /// Its plain text at the moment that was last asked for.
    text: RefCell<Option<(Moment, Arc<str>)>>,
}

impl Snapshots {
    /// Names the present.
    pub fn now(&self) -> Moment {
        if !self.is_at_latest.replace(true) {
            self.latest.set(self.latest.get() + 1);
        }
        self.latest.get()
    }

    /// The last moment that was named.
    pub fn latest(&self) -> Moment {
        self.latest.get()
    }

    /// Notes a moment that was named before the document was loaded.
    pub fn reach(&mut self, moment: Moment) {
        self.latest.set(self.latest.get().max(moment));
    }

    /// Notes that the document is about to change.
    pub fn leave_present(&mut self) {
        self.is_at_latest.set(false);
    }

    /// Whether a change to this part would lose what it held at the latest moment.
    pub fn needs(&self, block: ItemId, part: ItemId) -> bool {
        let latest = self.latest.get();
        self.blocks
            .get(&block)
            .is_none_or(|history| history.forgotten < latest && history.since(part, latest).is_empty())
    }

    /// Keeps what a part has held until now.
    pub fn take(&mut self, block: ItemId, part: ItemId, shallow: Shallow) {
        self.append(block, part, self.latest.get(), shallow.into());
    }

    /// Adds a whole snapshot that is newer than all others of its part.
    pub fn append(&mut self, block: ItemId, part: ItemId, until: Moment, pinned: PinnedPart) {
        self.reach(until);
        let chain = self.blocks.entry(block).or_default().parts.entry(part).or_default();
        if let Some((until, older)) = chain.last_mut() {
            self.weight -= older.weight();
            if older.thin(&pinned) {
                self.unsaved.insert(SnapshotKey { block, part: Some(part), until: *until });
            }
            self.weight += older.weight();
        }
        self.weight += pinned.weight();
        chain.push((until, pinned));
        let key = SnapshotKey { block, part: Some(part), until };
        if self.unsaved.insert(key) {
            self.new.insert(key);
        }
        self.taken_since_pruning += 1;
    }

    /// Puts back what was stored, in any order. It is a snapshot, or else a note of forgetting.
    pub fn restore(&mut self, SnapshotKey { block, part, until }: SnapshotKey, pinned: Option<PinnedPart>) {
        self.reach(until);
        let history = self.blocks.entry(block).or_default();
        let Some((part, pinned)) = part.zip(pinned) else { return history.forgotten = history.forgotten.max(until) };
        self.weight += pinned.weight();
        let chain = history.parts.entry(part).or_default();
        chain.insert(chain.partition_point(|(other, _)| *other < until), (until, pinned));
    }

    pub fn is_forgotten(&self, block: ItemId, moment: Moment) -> bool {
        self.blocks.get(&block).is_some_and(|history| moment <= history.forgotten)
    }

    /// The last moment, from `moment` on, before a block changed. None if it has not changed since.
    pub fn unchanged_until(&self, block: ItemId, moment: Moment) -> Option<Moment> {
        self.blocks.get(&block)?.unchanged_until(moment)
    }

    /// The blocks that have changed since a moment.
    pub fn changed_since(&self, moment: Moment) -> impl Iterator<Item = ItemId> {
        self.blocks
            .iter()
            .filter(move |(_, history)| history.unchanged_until(moment).is_some())
            .map(|(block, _)| *block)
    }

    /// A part as it was at a moment. `current` gives one that has not changed since.
    pub fn part_at(
        &self,
        block: ItemId,
        part: ItemId,
        moment: Moment,
        current: impl FnOnce() -> Option<Shallow>,
    ) -> Option<Shallow> {
        let chain = self.blocks.get(&block).map_or(&[][..], |history| history.since(part, moment));
        let Some(((_, first), later)) = chain.split_first() else { return current() };
        let mut pinned = first.clone();
        for (_, later) in later {
            if pinned.is_whole() {
                break;
            }
            pinned.fill(later);
        }
        pinned.into_shallow(part)
    }

    /// The plain text that a changed block had at a moment. `read` works it out, unless it was the last one asked for.
    pub fn text_at(&self, block: ItemId, moment: Moment, read: impl FnOnce() -> Option<String>) -> Option<Arc<str>> {
        let history = self.blocks.get(&block)?;
        let until = history.unchanged_until(moment)?;
        let mut kept = history.text.borrow_mut();
        if kept.as_ref().is_none_or(|(at, _)| *at != until) {
            *kept = Some((until, read()?.into()));
        }
        kept.as_ref().map(|(_, text)| text.clone())
    }

    pub fn is_overgrown(&self) -> bool {
        self.taken_since_pruning > self.kept_by_pruning.max(PRUNE_AFTER)
    }

    /// Drops the snapshots that no moment in use can ask for.
    pub fn prune(&mut self, in_use: &BTreeSet<Moment>) {
        let is_used = |after: Moment, until: Moment| after < until && in_use.range(after + 1..=until).next().is_some();
        (self.weight, self.kept_by_pruning, self.taken_since_pruning) = (0, 0, 0);
        self.blocks.retain(|&block, history| {
            history.parts.retain(|&part, chain| {
                let key = |until| SnapshotKey { block, part: Some(part), until };
                for index in (0..chain.len()).rev() {
                    let older = index.checked_sub(1);
                    if !is_used(older.map_or(0, |older| chain[older].0).max(history.forgotten), chain[index].0) {
                        let (until, dropped) = chain.remove(index);
                        self.unsaved.insert(key(until));
                        self.unsaved
                            .extend(older.filter(|&older| chain[older].1.fill(&dropped)).map(|it| key(chain[it].0)));
                    }
                }
                self.kept_by_pruning += chain.len();
                !chain.is_empty()
            });
            if history.forgotten > 0 && !is_used(0, history.forgotten) {
                self.unsaved.insert(SnapshotKey { block, part: None, until: std::mem::take(&mut history.forgotten) });
            }
            self.weight += history.weight();
            !history.parts.is_empty() || history.forgotten > 0
        });
    }

    /// Keeps within a budget, by forgetting the older half of the heaviest blocks' past. One block that changes without
    /// end therefore costs the others nothing.
    pub fn limit_to(&mut self, budget: usize) {
        if self.weight <= budget {
            return;
        }
        let mut heaviest = BinaryHeap::from_iter(self.blocks.iter().map(|(block, history)| (history.weight(), *block)));
        while self.weight > budget / 2
            && let Some((_, block)) = heaviest.pop()
        {
            let moments = BTreeSet::from_iter(self.blocks[&block].moments());
            if let Some(&middle) = moments.iter().nth(moments.len().saturating_sub(1) / 2) {
                self.forget(block, middle);
                heaviest.push((self.blocks[&block].weight(), block));
            }
        }
    }

    /// Forgets what a block held at a moment and before.
    pub fn forget(&mut self, block: ItemId, until: Moment) {
        self.reach(until);
        let history = self.blocks.entry(block).or_default();
        let until = until.max(history.forgotten);
        let earlier = std::mem::replace(&mut history.forgotten, until);
        let notes = [earlier, until].into_iter().filter(|until| *until > 0);
        self.unsaved.extend(notes.map(|until| SnapshotKey { block, part: None, until }));
        history.text.take();
        history.parts.retain(|&part, chain| {
            for (until, dropped) in chain.drain(..chain.partition_point(|(other, _)| *other <= until)) {
                self.weight -= dropped.weight();
                self.unsaved.insert(SnapshotKey { block, part: Some(part), until });
            }
            !chain.is_empty()
        });
    }

    /// Forgets the past of every block that has changed.
    pub fn forget_all(&mut self) {
        let newest = self.blocks.iter().filter_map(|(block, history)| Some((*block, history.moments().max()?)));
        Vec::from_iter(newest).into_iter().for_each(|(block, until)| self.forget(block, until));
    }

    /// What should be stored under a key: a snapshot, a note with no content, or nothing.
    pub fn stored(&self, key: SnapshotKey) -> Option<Option<&PinnedPart>> {
        let history = self.blocks.get(&key.block)?;
        let Some(part) = key.part else { return (history.forgotten == key.until).then_some(None) };
        history.since(part, key.until).first().filter(|(until, _)| *until == key.until).map(|(_, pinned)| Some(pinned))
    }

    /// Counts everything as changed since it was stored.
    pub fn mark_all_unsaved(&mut self) {
        for (&block, history) in &self.blocks {
            for (&part, chain) in &history.parts {
                self.unsaved.extend(chain.iter().map(|&(until, _)| SnapshotKey { block, part: Some(part), until }));
            }
            self.unsaved.extend((history.forgotten > 0).then_some(SnapshotKey {
                block,
                part: None,
                until: history.forgotten,
            }));
        }
    }

    /// What has changed since the last call. A snapshot that has both come and gone is no change.
    pub fn take_unsaved(&mut self) -> BTreeSet<SnapshotKey> {
        let (mut unsaved, new) = (std::mem::take(&mut self.unsaved), std::mem::take(&mut self.new));
        unsaved.retain(|key| !new.contains(key) || self.stored(*key).is_some());
        unsaved
    }
}

impl BlockHistory {
    /// A part's snapshots, from the one that covers a moment on.
    fn since(&self, part: ItemId, moment: Moment) -> &[(Moment, PinnedPart)] {
        self.parts.get(&part).map_or(&[], |chain| &chain[chain.partition_point(|(until, _)| *until < moment)..])
    }

    fn unchanged_until(&self, moment: Moment) -> Option<Moment> {
        let firsts = self.parts.keys().filter_map(|part| self.since(*part, moment).first().map(|(until, _)| *until));
        firsts.chain((moment <= self.forgotten).then_some(moment)).min()
    }

    fn moments(&self) -> impl Iterator<Item = Moment> {
        self.parts.values().flatten().map(|(until, _)| *until)
    }

    fn weight(&self) -> usize {
        self.parts.values().flatten().map(|(_, pinned)| pinned.weight()).sum()
    }
}
