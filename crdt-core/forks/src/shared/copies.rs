//! Where the document's latest writes have taken its text, for those who read it before them.
//!
//! Editors write Enter, a join, a new type, an indent and a drag by deleting text and inserting a copy. [`Copies`] says
//! what one such write did, and a [`Trail`] follows a block through several.

use super::snapshots::Moment;
use crate::items::{ItemId, TextRun, YChild, YElement, units};
use crate::layout::editor_id;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Unbounded};
use yfork_yjs::copies::{Copied, EditContext, IdStretch, PassageGroup, pair_excerpts};

/// Past either limit the oldest write is forgotten. What was read before it may then make a stale change.
const MAX_WRITES: usize = 2048;
const MAX_ENTRIES: usize = 100_000;

/// What one write copied. It names items, and holds no text.
#[derive(Clone, Debug, Default)]
pub struct Copies {
    /// By first id: so many units of text, and their copy. They have none if they could have gone to two places.
    pub text: BTreeMap<ItemId, (u32, Option<ItemId>)>,
    /// For each block that lost content to a copy: the blocks that hold its content now, in the order that it had.
    pub blocks: FxHashMap<ItemId, Vec<ItemId>>,
    /// The characters that now stand side by side because two texts were joined.
    pub seams: Vec<(ItemId, ItemId)>,
}

impl Copies {
    /// Compares the blocks that a write touched, before it and after it. Both are in reading order.
    pub fn between(before: &[YElement], after: &[YElement]) -> Self {
        Self::with_moves(before, after, &[])
    }

    /// Like [`Self::between`], for a writer who knows which blocks it moved: each, and its copy. Those are not searched for.
    pub fn with_moves(before: &[YElement], after: &[YElement], moves: &[(ItemId, ItemId)]) -> Self {
        let (known, paired) = pair_moves(before, after, moves);
        let pairing = pair_excerpts(&excerpt(before, &paired), &excerpt(after, &paired));
        let copied = known.iter().chain(&pairing.copies).map(|it| (it.from.into(), (it.len, Some(it.to.into()))));
        let displaced = pairing.displaced.iter().map(|&(from, units)| (from.into(), (units, None)));
        let mut copies = Self { text: copied.chain(displaced).collect(), ..Self::default() };

        let places = RunPlaces::of(after);
        let present = FxHashSet::from_iter(after.iter().map(|block| block.id));
        // By its last unit: each character that has ended a text.
        let mut ends = FxHashMap::default();
        for block in before {
            let (mut holders, mut has_moved) = (Vec::new(), !present.contains(&block.id));
            for text in block.texts() {
                for (from, units, to) in text.runs.iter().flat_map(|run| copies.stretches(run)) {
                    has_moved |= to != Some(from);
                    holders.extend(to.into_iter().flat_map(|to| places.holding(to, units)).map(|place| place.block));
                }
                let Some(last) = text.atoms_from_end().next() else { continue };
                ends.extend(copies.item(last.id()).map(|now| (now.plus(last.units() - 1), now)));
            }
            holders.dedup();
            if holders.is_empty() {
                holders.extend(if present.contains(&block.id) { Some(block.id) } else { twin(block, before, after) });
            }
            if has_moved && !(holders.is_empty() && block.texts().is_empty()) {
                copies.blocks.insert(block.id, holders);
            }
        }
        let starts = before.iter().flat_map(YElement::texts).filter_map(|text| copies.item(text.runs.first()?.start));
        let seam = |start| Some((*ends.get(&places.unit_before(start)?)?, start));
        copies.seams = starts.filter_map(seam).collect();
        // The block that another was joined to has gained neighbours for its last word.
        for &RunPlace { block, .. } in copies.seams.iter().flat_map(|(left, _)| places.holding(*left, 1)) {
            if before.iter().any(|it| it.id == block) {
                copies.blocks.entry(block).or_insert_with(|| vec![block]);
            }
        }
        copies
    }

    /// The character that stands for one from before the write. It may have been deleted.
    pub fn item(&self, id: ItemId) -> Option<ItemId> {
        match self.text.range(..=id).next_back() {
            Some((from, &(units, to))) if from.client == id.client && id.clock - from.clock < units => {
                to.map(|to| to.plus(id.clock - from.clock))
            }
            _ => Some(id),
        }
    }

    /// Does what [`Self::item`] does for a whole run: gives each stretch's first id, its length and what stands for it.
    fn stretches(&self, run: &TextRun) -> impl Iterator<Item = (ItemId, u32, Option<ItemId>)> {
        let (mut next, end) = (run.start, run.start.plus(run.units()));
        std::iter::from_fn(move || {
            let from = Some(next).filter(|from| *from < end)?;
            let around = self.text.range(..=from).next_back().filter(|(start, (units, _))| start.plus(*units) > from);
            let (until, to) = match around {
                Some((start, &(units, to))) => {
                    (Some(start.plus(units)), to.map(|to| to.plus(from.clock - start.clock)))
                }
                None => (self.text.range((Excluded(from), Unbounded)).next().map(|(start, _)| *start), Some(from)),
            };
            next = until.map_or(end, |until| until.min(end));
            Some((from, next.clock - from.clock, to))
        })
    }

    /// Whether it took nothing anywhere, as when text is only deleted.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.blocks.values().all(Vec::is_empty)
    }

    /// Takes in what the same write did in another root.
    pub fn append(&mut self, other: Self) {
        if self.entries() == 0 {
            *self = other;
            return;
        }
        self.text.extend(other.text);
        self.blocks.extend(other.blocks);
        self.seams.extend(other.seams);
    }

    fn entries(&self) -> usize {
        self.text.len() + self.blocks.len() + self.seams.len()
    }
}

/// Where each run of some blocks is, in the order of their ids.
struct RunPlaces(Vec<RunPlace>);

struct RunPlace {
    first: ItemId,
    last: ItemId,
    block: ItemId,
    /// The unit before it in its text.
    left: Option<ItemId>,
}

impl RunPlaces {
    fn of(blocks: &[YElement]) -> Self {
        let mut places = Vec::new();
        for (block, text) in blocks.iter().flat_map(|block| block.texts().into_iter().map(|text| (block.id, text))) {
            let mut left = None;
            for (first, last) in text.runs.iter().map(|run| (run.start, run.last())) {
                places.push(RunPlace { first, last, block, left: left.replace(last) });
            }
        }
        places.sort_unstable_by_key(|place| place.first);
        Self(places)
    }

    /// The runs that hold any of so many units.
    fn holding(&self, first: ItemId, units: u32) -> impl Iterator<Item = &RunPlace> {
        let later = &self.0[self.0.partition_point(|place| place.last < first)..];
        later.iter().take_while(move |place| place.first < first.plus(units))
    }

    fn unit_before(&self, unit: ItemId) -> Option<ItemId> {
        let place = self.holding(unit, 1).next()?;
        if place.first == unit { place.left } else { Some(ItemId { clock: unit.clock - 1, ..unit }) }
    }
}

/// The new block that stands for one without text: it has its editor id, or is the only one that reads the same.
fn twin(block: &YElement, before: &[YElement], after: &[YElement]) -> Option<ItemId> {
    /// Among more blocks, looking for each would take long.
    const MAX_COMPARED: usize = 256;
    let name = editor_id(&block.attrs);
    let is_same = |other: &&YElement| match name {
        Some(_) => editor_id(&other.attrs) == name,
        None => other.name == block.name && other.to_node() == block.to_node() && !before.contains(other),
    };
    let mut same = after.iter().take_while(|_| before.len().max(after.len()) <= MAX_COMPARED).filter(is_same);
    same.next().filter(|_| same.next().is_none()).map(|it| it.id)
}

/// The copies in those moved blocks that still read the same, and the ids of those blocks before and after.
fn pair_moves(before: &[YElement], after: &[YElement], moves: &[(ItemId, ItemId)]) -> (Vec<Copied>, FxHashSet<ItemId>) {
    let (mut copies, mut paired) = (Vec::new(), FxHashSet::default());
    if moves.is_empty() {
        return (copies, paired);
    }
    let blocks = FxHashMap::from_iter(before.iter().chain(after).map(|block| (block.id, block)));
    for (old, new) in moves.iter().filter_map(|(old, new)| blocks.get(old).zip(blocks.get(new))) {
        if let Some(mut pairs) = pair_equal(old, new) {
            copies.append(&mut pairs);
            paired.extend([old.id, new.id]);
        }
    }
    (copies, paired)
}

/// Pairs the text of two blocks in order. None unless it reads the same.
fn pair_equal(old: &YElement, new: &YElement) -> Option<Vec<Copied>> {
    let [mut olds, mut news] = [old, new]
        .map(|block| block.texts().into_iter().flat_map(|text| &text.runs).map(|run| (run.start, run.text.as_str())));
    let (mut copies, mut old, mut new) = (Vec::new(), olds.next(), news.next());
    while let Some(((from, ours), (to, theirs))) = old.zip(new) {
        let shared = if ours.len() < theirs.len() { ours } else { theirs };
        let (ours, theirs, len) = (ours.strip_prefix(shared)?, theirs.strip_prefix(shared)?, units(shared));
        copies.push(Copied { from: from.into(), to: to.into(), len });
        old = if ours.is_empty() { olds.next() } else { Some((from.plus(len), ours)) };
        new = if theirs.is_empty() { news.next() } else { Some((to.plus(len), theirs)) };
    }
    old.or(new).is_none().then_some(copies)
}

fn excerpt<'a>(blocks: &'a [YElement], left_out: &FxHashSet<ItemId>) -> EditContext<'a> {
    fn add<'a>(element: &'a YElement, excerpt: &mut EditContext<'a>) {
        let start = excerpt.passages.len();
        for child in &element.children {
            match child {
                YChild::Element(inner) => add(inner, excerpt),
                YChild::Text(text) => {
                    let stretch = |run: &'a TextRun| IdStretch { id: run.start.into(), text: &run.text };
                    excerpt.passages.push(text.runs.iter().map(stretch).collect());
                }
            }
        }
        let name = editor_id(&element.attrs).map(str::to_owned);
        excerpt.groups.push(PassageGroup { passages: start..excerpt.passages.len(), name });
    }
    let mut excerpt = EditContext::default();
    blocks.iter().filter(|block| !left_out.contains(&block.id)).for_each(|block| add(block, &mut excerpt));
    excerpt
}

/// The writes that copied something, oldest first. Each has the last moment before it.
#[derive(Default)]
pub struct CopyLog {
    writes: VecDeque<(Moment, Copies)>,
    entries: usize,
    /// The store has the writes up to this moment, and those in `dropped`.
    saved: Moment,
    dropped: Vec<Moment>,
}

impl CopyLog {
    pub fn push(&mut self, until: Moment, copies: Copies) {
        self.entries += copies.entries();
        self.writes.insert(self.writes.partition_point(|(other, _)| *other <= until), (until, copies));
        while self.writes.len() > MAX_WRITES || (self.entries > MAX_ENTRIES && self.writes.len() > 1) {
            self.drop_oldest();
        }
    }

    /// Puts back what was stored, in any order.
    pub fn restore(&mut self, until: Moment, copies: Copies) {
        self.saved = self.saved.max(until);
        self.push(until, copies);
    }

    /// Forgets the writes from before a moment, or without one all.
    pub fn keep_from(&mut self, moment: Option<Moment>) {
        while self.writes.front().is_some_and(|(until, _)| moment.is_none_or(|moment| *until < moment)) {
            self.drop_oldest();
        }
    }

    fn drop_oldest(&mut self) {
        let Some((until, copies)) = self.writes.pop_front() else { return };
        self.entries -= copies.entries();
        self.dropped.extend((until <= self.saved).then_some(until));
    }

    pub fn since(&self, moment: Moment) -> impl Iterator<Item = &Copies> {
        self.writes.range(self.writes.partition_point(|(until, _)| *until < moment)..).map(|(_, copies)| copies)
    }

    /// What the store must gain and lose. Without `keep`, it is to hold nothing.
    pub fn take_unsaved(&mut self, keep: bool) -> Vec<(Moment, Option<&Copies>)> {
        let stored = self.writes.partition_point(|(until, _)| *until <= self.saved);
        let mut changes = Vec::from_iter(self.dropped.drain(..).map(|until| (until, None)));
        if keep {
            changes.extend(self.writes.range(stored..).map(|(until, copies)| (*until, Some(copies))));
        } else {
            changes.extend(self.writes.range(..stored).map(|(until, _)| (*until, None)));
        }
        self.saved = self.writes.back().filter(|_| keep).map_or(0, |(until, _)| *until);
        changes
    }
}

/// The way that one block's content has taken through some writes.
pub struct Trail<'a> {
    writes: Vec<&'a Copies>,
    /// The blocks that may hold its content now, in the order that it had. The same block may come twice.
    pub blocks: Vec<ItemId>,
}

impl<'a> Trail<'a> {
    /// None if the writes have copied nothing of the block.
    pub fn of(block: ItemId, writes: impl IntoIterator<Item = &'a Copies>) -> Option<Self> {
        let mut trail = Self { writes: Vec::new(), blocks: vec![block] };
        for copies in writes {
            if trail.blocks.iter().any(|block| copies.blocks.contains_key(block)) {
                let holders = |block| copies.blocks.get(block).map_or(std::slice::from_ref(block), Vec::as_slice);
                let (all, mut listed) =
                    (Vec::from_iter(trail.blocks.iter().flat_map(holders).copied()), FxHashSet::default());
                let last = all.last().copied();
                trail.blocks = all.into_iter().filter(|block| listed.insert(*block)).collect();
                trail.blocks.extend(last.filter(|last| trail.blocks.last() != Some(last)));
                trail.writes.push(copies);
            }
        }
        (!trail.writes.is_empty()).then_some(trail)
    }

    /// The character that stands today for one of the block's. None if it could have gone to two places.
    pub fn item(&self, id: ItemId) -> Option<ItemId> {
        through(&self.writes, id)
    }

    /// Today's ids of the characters that a join has put side by side.
    pub fn seams(&self) -> impl Iterator<Item = (ItemId, ItemId)> {
        self.writes.iter().enumerate().flat_map(|(at, copies)| {
            let later = &self.writes[at + 1..];
            copies.seams.iter().filter_map(|&(left, right)| through(later, left).zip(through(later, right)))
        })
    }
}

fn through(writes: &[&Copies], id: ItemId) -> Option<ItemId> {
    writes.iter().try_fold(id, |id, copies| copies.item(id))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::items::YText;
    use yfork_content::{Attrs, Marks};

    fn id(clock: u32) -> ItemId {
        ItemId { client: 1, clock }
    }

    /// A paragraph whose runs begin ten clocks apart.
    fn block(clock: u32, runs: &[&str]) -> YElement {
        let run = |(text, at): (&&str, u32)| TextRun {
            start: id(clock + 10 * at),
            text: (*text).into(),
            marks: Marks::new(),
        };
        let text = YText { id: id(clock + 1), runs: runs.iter().zip(1..).map(run).collect() };
        YElement { id: id(clock), name: "paragraph".into(), attrs: Attrs::new(), children: vec![YChild::Text(text)] }
    }

    #[test]
    fn known_moves_tell_equal_blocks_apart_however_their_runs_are_cut() {
        let before = [block(100, &["a😀", "bc"]), block(200, &["a😀bc"]), block(500, &["x"])];
        let after = [block(500, &["x"]), block(300, &["a😀bc"]), block(400, &["a", "😀b", "c"])];
        assert_eq!(Copies::between(&before, &after).item(id(110)), Some(id(110)));

        let copies = Copies::with_moves(&before, &after, &[(id(100), id(400)), (id(200), id(300))]);
        let found = [110, 111, 120, 121, 210, 214].map(|clock| copies.item(id(clock)).unwrap().clock);
        assert_eq!(found, [410, 420, 422, 430, 310, 314]);
        assert_eq!(copies.blocks[&id(100)], [id(400)]);
    }

    #[test]
    fn a_block_that_changed_as_it_moved_is_searched_for() {
        for runs in [&["we row at ", "seven, ", "or at six"][..], &["So ", "we row at ", "seven, "]] {
            let (before, after) = ([block(100, &["we row at ", "seven, "])], [block(200, runs)]);
            let copies = Copies::with_moves(&before, &after, &[(id(100), id(200))]);
            assert!(!copies.text.is_empty());
            assert_eq!(copies.text, Copies::between(&before, &after).text);
        }
    }
}
