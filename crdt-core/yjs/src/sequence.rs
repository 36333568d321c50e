//! The characters of one root Y.Text, kept in order as updates arrive.
//!
//! yrs finds a character only by walking its text from the start. Here finding one by its id, stepping to its neighbours
//! and taking an update cost the same however long the text is.

use std::collections::{BTreeMap, VecDeque};
use std::iter::successors;
use std::ops::Range;

use rustc_hash::FxHashMap;
use yrs::{ClientID, ID};

use crate::codec::block::{Block, Kind, Parent};
use crate::codec::deletions::Deletion;
use crate::codec::{ANY_DEPTH, DecodeError, scan};

/// A longer text is cut into runs, so that an insertion copies little.
const MAX_RUN_UNITS: usize = 512;
/// The usual distance between the ranks of neighbours.
const RANK_STEP: u64 = 1 << 32;

/// An index into [`Sequence::runs`].
type RunNumber = u32;
/// An empty run that stands before all others.
const HEAD: RunNumber = 0;

/// Where a UTF-16 unit is, deleted or not. Places compare in the order of the text, and hold until the next update.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnitPlace {
    rank: u64,
    offset: u32,
    run: RunNumber,
}

impl UnitPlace {
    /// Before every unit.
    pub const START: Self = Self { rank: 0, offset: 0, run: HEAD };
    /// After every unit.
    pub const END: Self = Self { rank: u64::MAX, offset: 0, run: RunNumber::MAX };

    /// A later unit of the same slice.
    pub fn plus(self, units: usize) -> Self {
        Self { offset: self.offset + units as u32, ..self }
    }
}

/// Units with consecutive ids.
struct UnitRun {
    id: ID,
    len: u32,
    /// Empty if they are deleted, or are no characters.
    units: Vec<u16>,
    origin: Option<ID>,
    right_origin: Option<ID>,
    previous: RunNumber,
    next: Option<RunNumber>,
    /// Rises through the text.
    rank: u64,
}

/// One root text.
pub struct Sequence {
    root: String,
    runs: Vec<UnitRun>,
    by_id: BTreeMap<(ClientID, u32), RunNumber>,
    last: RunNumber,
}

/// An update, with each block after those that it builds on.
pub struct OrderedUpdate<'a> {
    blocks: Vec<Block<'a>>,
    deletions: Vec<Deletion>,
}

impl<'a> OrderedUpdate<'a> {
    /// Reads an update that yrs wrote.
    pub fn of(update: &'a [u8]) -> Result<Self, DecodeError> {
        let mut queues: BTreeMap<ClientID, VecDeque<Block>> = BTreeMap::new();
        let deletions =
            scan::each_block(update, ANY_DEPTH, |block| queues.entry(block.id.client).or_default().push_back(block))?;
        let (mut blocks, mut stack) = (Vec::new(), Vec::new());
        for client in Vec::from_iter(queues.keys().copied()) {
            while let Some(block) = stack.pop().or_else(|| queues.get_mut(&client)?.pop_front()) {
                let earlier = |id: ID| queues.get_mut(&id.client)?.pop_front_if(|other| other.id.clock <= id.clock);
                let needed = block.dependencies().find_map(earlier);
                match needed {
                    Some(needed) => stack.extend([block, needed]),
                    None => blocks.push(block),
                }
            }
        }
        Ok(Self { blocks, deletions })
    }
}

impl Sequence {
    /// The root of this name, before its first update.
    pub fn new(root: &str) -> Self {
        let id = ID::new(ClientID::new(0), 0);
        let head = UnitRun {
            id,
            len: 0,
            units: Vec::new(),
            origin: None,
            right_origin: None,
            previous: HEAD,
            next: None,
            rank: 0,
        };
        Self { root: root.to_owned(), runs: vec![head], by_id: BTreeMap::new(), last: HEAD }
    }

    fn run(&self, number: RunNumber) -> &UnitRun {
        &self.runs[number as usize]
    }

    fn run_mut(&mut self, number: RunNumber) -> &mut UnitRun {
        &mut self.runs[number as usize]
    }

    fn place(&self, run: RunNumber, offset: u32) -> UnitPlace {
        UnitPlace { rank: self.run(run).rank, offset, run }
    }

    /// The place of a unit of this text, even if it is deleted.
    pub fn find(&self, id: ID) -> Option<UnitPlace> {
        let (&(client, clock), &run) = self.by_id.range(..=(id.client, id.clock)).next_back()?;
        (client == id.client && id.clock - clock < self.run(run).len).then(|| self.place(run, id.clock - clock))
    }

    /// The unit at a place, unless it is deleted.
    pub fn unit(&self, at: UnitPlace) -> Option<u16> {
        self.runs.get(at.run as usize)?.units.get(at.offset as usize).copied()
    }

    /// None at either end.
    pub fn id(&self, at: UnitPlace) -> Option<ID> {
        let run = self.runs.get(at.run as usize).filter(|run| at.offset < run.len)?;
        Some(ID::new(run.id.client, run.id.clock + at.offset))
    }

    /// The place after this one, which may be that of a deleted unit.
    pub fn following(&self, at: UnitPlace) -> UnitPlace {
        match self.runs.get(at.run as usize) {
            Some(run) if at.offset + 1 < run.len => at.plus(1),
            run => run.and_then(|run| run.next).map_or(UnitPlace::END, |next| self.place(next, 0)),
        }
    }

    /// The text from a place on, in slices with consecutive ids. None is empty.
    pub fn slices(&self, from: UnitPlace) -> impl Iterator<Item = (UnitPlace, &[u16])> {
        let first = Some(from).filter(|from| *from != UnitPlace::END);
        let places = successors(first, |at| Some(self.place(self.run(at.run).next?, 0)));
        let slices = places.map(|at| (at, self.run(at.run).units.get(at.offset as usize..).unwrap_or_default()));
        slices.filter(|(_, units)| !units.is_empty())
    }

    /// Like [`Self::slices`], for the text before a place, and nearest first.
    pub fn slices_before(&self, to: UnitPlace) -> impl Iterator<Item = (UnitPlace, &[u16])> {
        let first = if to == UnitPlace::END { (self.last, usize::MAX) } else { (to.run, to.offset as usize) };
        let runs = successors(Some(first), |(run, _)| (*run != HEAD).then(|| (self.run(*run).previous, usize::MAX)));
        let slices = runs.map(|(run, end)| {
            let units = &self.run(run).units;
            (self.place(run, 0), &units[..end.min(units.len())])
        });
        slices.filter(|(_, units)| !units.is_empty())
    }

    /// The stretches in which an update will insert or delete, each from its first unit to the unit after it.
    pub fn touched_by(&self, update: &OrderedUpdate) -> Vec<Range<UnitPlace>> {
        let inserted = update.blocks.iter().filter_map(|block| {
            let left = block.origin.map_or(Some(UnitPlace::START), |id| Some(self.following(self.find(id)?)));
            let right = block.right_origin.map_or(Some(UnitPlace::END), |id| self.find(id));
            let is_here = self.is_first_in_root(block)
                || block.origin.is_some() && left.is_some()
                || block.right_origin.is_some() && right.is_some();
            Some(left.or(right).filter(|_| is_here)?..right.or(left)?)
        });
        let deleted = update
            .deletions
            .iter()
            .flat_map(|deletion| self.parts_of(deletion))
            .map(|(run, part)| self.place(run, part.start)..self.following(self.place(run, part.end - 1)));
        inserted.chain(deleted).collect()
    }

    /// Takes an update that the document has taken.
    pub fn apply(&mut self, update: &OrderedUpdate) {
        update.blocks.iter().for_each(|block| self.insert(block));
        for deletion in &update.deletions {
            for (run, part) in Vec::from_iter(self.parts_of(deletion)) {
                self.split(run, part.end);
                let run = if part.start == 0 { Some(run) } else { self.split(run, part.start) };
                run.into_iter().for_each(|run| self.run_mut(run).units = Vec::new());
            }
        }
    }

    fn is_first_in_root(&self, block: &Block) -> bool {
        block.key.is_none() && matches!(&block.parent, Some(Parent::Root(name)) if *name == self.root)
    }

    /// The runs whose characters a deletion takes, each with the offsets that it takes.
    fn parts_of(&self, deletion: &Deletion) -> impl Iterator<Item = (RunNumber, Range<u32>)> {
        let Deletion { client, start, end } = *deletion;
        let first = self.find(deletion.first_id()).map_or(start, |at| start - at.offset);
        let runs =
            self.by_id.range((client, first)..(client, end)).filter(|(_, run)| !self.run(**run).units.is_empty());
        runs.map(move |(&(_, clock), &run)| (run, start.saturating_sub(clock)..self.run(run).len.min(end - clock)))
    }

    /// Cuts a run before an offset, and gives the run that then follows it.
    fn split(&mut self, number: RunNumber, offset: u32) -> Option<RunNumber> {
        let run = self.run_mut(number);
        if offset >= run.len {
            return run.next;
        }
        let id = ID::new(run.id.client, run.id.clock + offset);
        let units = run.units.split_off((offset as usize).min(run.units.len()));
        let (len, right_origin) = (std::mem::replace(&mut run.len, offset) - offset, run.right_origin);
        Some(self.link(number, id, len, units, [Some(ID::new(id.client, id.clock - 1)), right_origin]))
    }

    fn insert(&mut self, block: &Block) {
        let is_here = self.is_first_in_root(block) || block.dependencies().any(|id| self.find(id).is_some());
        if !is_here || matches!(block.parent, Some(Parent::Nested(_))) || self.find(block.id).is_some() {
            return;
        }
        let left = block.origin.and_then(|id| self.find(id)).map_or(HEAD, |at| {
            self.split(at.run, at.offset + 1);
            at.run
        });
        let right = block.right_origin.and_then(|id| self.find(id));
        let right = right.and_then(|at| if at.offset == 0 { Some(at.run) } else { self.split(at.run, at.offset) });
        let mut left = self.pass_rivals(block, left, right);
        if block.kind != Kind::Text {
            self.link(left, block.id, block.len, Vec::new(), [block.origin, block.right_origin]);
            return;
        }
        let units = Vec::from_iter(String::from_utf8_lossy(&block.content).encode_utf16());
        let (mut id, mut origin) = (block.id, block.origin);
        for units in units.chunks(MAX_RUN_UNITS) {
            let (run, len) = (self.run_mut(left), units.len() as u32);
            let is_typed_on = ID::new(run.id.client, run.id.clock + run.len) == id
                && origin == Some(ID::new(id.client, id.clock.wrapping_sub(1)))
                && run.right_origin == block.right_origin;
            if is_typed_on && !run.units.is_empty() && run.units.len() + units.len() <= MAX_RUN_UNITS {
                run.units.extend(units);
                run.len += len;
            } else {
                left = self.link(left, id, len, units.to_vec(), [origin, block.right_origin]);
            }
            id.clock += len;
            origin = Some(ID::new(id.client, id.clock - 1));
        }
    }

    /// The run that a block follows, by Yjs's rule for concurrent insertions between `left` and `right`.
    fn pass_rivals(&self, block: &Block, mut left: RunNumber, right: Option<RunNumber>) -> RunNumber {
        let (mut passed, mut passed_by_left) = (FxHashMap::default(), 0);
        let rivals = successors(self.run(left).next, |run| self.run(*run).next);
        for (count, number) in (1..).zip(rivals.take_while(|run| Some(*run) != right)) {
            passed.insert(number, count);
            let rival = self.run(number);
            let goes_first = if rival.origin == block.origin {
                if rival.id.client >= block.id.client && rival.right_origin == block.right_origin {
                    break;
                }
                rival.id.client < block.id.client
            } else {
                let Some(&when) = rival.origin.and_then(|id| passed.get(&self.find(id)?.run)) else { break };
                when <= passed_by_left
            };
            if goes_first {
                (left, passed_by_left) = (number, count);
            }
        }
        left
    }

    fn link(&mut self, previous: RunNumber, id: ID, len: u32, units: Vec<u16>, origins: [Option<ID>; 2]) -> RunNumber {
        let (number, rank, [origin, right_origin]) = (self.runs.len() as RunNumber, self.rank_after(previous), origins);
        let next = self.run_mut(previous).next.replace(number);
        match next {
            Some(next) => self.run_mut(next).previous = number,
            None => self.last = number,
        }
        self.runs.push(UnitRun { id, len, units, origin, right_origin, previous, next, rank });
        self.by_id.insert((id.client, id.clock), number);
        number
    }

    /// An unused rank directly after a run's. If there is none, the next few runs are spread out.
    fn rank_after(&mut self, run: RunNumber) -> u64 {
        let (base, mut crowd) = (self.run(run).rank, Vec::new());
        let mut later = successors(self.run(run).next, |run| self.run(*run).next);
        let step = loop {
            let (next, slots) = (later.next(), crowd.len() as u64 + 2);
            let room = next.map_or(u64::MAX, |next| self.run(next).rank) - base;
            match next {
                Some(next) if room < slots * slots => crowd.push(next),
                _ => break RANK_STEP.min(room / slots),
            }
        };
        (2..).zip(crowd).for_each(|(slot, run)| self.run_mut(run).rank = base + slot * step);
        base + step
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng, rngs::StdRng};
    use yrs::updates::decoder::Decode;
    use yrs::{Doc, GetString, ReadTxn, StateVector, Text, Transact, Update};

    fn spelled(sequence: &Sequence) -> String {
        let slices = Vec::from_iter(sequence.slices(UnitPlace::START));
        assert!(slices.is_sorted_by(|a, b| a.0 < b.0));
        assert!(sequence.slices_before(UnitPlace::END).eq(slices.iter().rev().copied()));
        slices.iter().map(|(_, units)| String::from_utf16_lossy(units)).collect()
    }

    #[test]
    fn follows_concurrent_edits_as_yrs_does() {
        for seed in 0..40 {
            let mut rng = StdRng::seed_from_u64(seed);
            let (docs, mut followed) = ([3, 1, 2].map(Doc::with_client_id), Sequence::new("text"));
            let mut known = StateVector::default();
            for step in 0..150 {
                let (doc, other) = (&docs[rng.random_range(0..3)], &docs[rng.random_range(0..3)]);
                let text = doc.get_or_insert_text(if step % 9 == 0 { "other" } else { "text" });
                let len = text.len(&doc.transact());
                let at = if seed % 2 == 0 { len.min(1) } else { rng.random_range(0..=len) };
                match rng.random_range(0..6) {
                    0 => text.remove_range(&mut doc.transact_mut(), at, (len - at).min(4)),
                    1 => {
                        let update = other.transact().encode_diff_v1(&doc.transact().state_vector());
                        doc.transact_mut().apply_update(Update::decode_v1(&update).unwrap()).unwrap();
                    }
                    _ => text.insert(&mut doc.transact_mut(), at, &step.to_string().repeat(1 + step % 50 / 49 * 300)),
                }
                let (text, txn) = (docs[0].get_or_insert_text("text"), docs[0].transact());
                followed.apply(&OrderedUpdate::of(&txn.encode_diff_v1(&known)).unwrap());
                known = txn.state_vector();
                assert_eq!(spelled(&followed), text.get_string(&txn), "seed {seed}, step {step}");
            }
            let mut fresh = Sequence::new("text");
            fresh.apply(&OrderedUpdate::of(&docs[0].transact().encode_diff_v1(&StateVector::default())).unwrap());
            assert_eq!(spelled(&fresh), spelled(&followed), "seed {seed}");
        }
    }
}
