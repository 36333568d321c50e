//! Gives characters their partners, by the surest evidence first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use yrs::ID;

use super::reading::{Counterpart, IdRun, IndexedText};
use super::seeds::{self, EqualRun};
use super::values::{Copied, Pairing};

/// So many equal characters are no coincidence.
const SURE_CHARS: usize = 24;
/// Two different passages hardly begin or end with so many equal characters, so these ids are believed with no search.
const SURE_KEPT_CHARS: usize = 512;
/// Shorter matches count if, together, they make up this much of what one passage lost or gained, and a part of what
/// the other did. Two edits in one sentence do, and another sentence with a word in common does not.
const GREATER_SHARE: f32 = 0.4;
const LESSER_SHARE: f32 = 0.125;

pub struct Matcher<'a> {
    old: IndexedText<'a>,
    new: IndexedText<'a>,
}

impl<'a> Matcher<'a> {
    pub fn new(mut old: IndexedText<'a>, mut new: IndexedText<'a>) -> Self {
        let first = |run: &IdRun| (run.id.client, run.id.clock as usize);
        let end = |run: &IdRun| (run.id.client, run.id.clock as usize + run.places.len());
        let mut by_id = Vec::from_iter(&new.ids);
        by_id.sort_unstable_by_key(|run| first(run));
        for ours in &old.ids {
            let later = &by_id[by_id.partition_point(|theirs| end(theirs) <= first(ours))..];
            for theirs in later.iter().take_while(|theirs| first(theirs) < end(ours)) {
                for clock in first(ours).1.max(first(theirs).1)..end(ours).1.min(end(theirs).1) {
                    let [a, b] = [ours, theirs].map(|run| run.places.start + clock - run.id.clock as usize);
                    (old.kept[a], new.kept[b]) = (Counterpart::at(b), Counterpart::at(a));
                }
            }
        }
        Self { old, new }
    }

    pub fn run(mut self) -> Self {
        if !self.old.kept.contains(&None) || !self.new.kept.contains(&None) {
            (self.old.partners, self.new.partners) = (self.old.kept.clone(), self.new.kept.clone());
            return self;
        }
        // Enter, a join, a new type and a wrapping leave the text as it reads.
        if self.old.chars == self.new.chars && !self.is_reordering() {
            self.set_partners(EqualRun { len: self.old.chars.len(), old: 0, new: 0 }, true);
        } else {
            self.link_wholes();
            self.link_longest(self.old.all(), self.new.all());
            // What occurs twice in all may occur once between two matches.
            for (old, new) in self.gaps() {
                if !self.link_if_equal(old.clone(), new.clone()) && (old.len(), new.len()) != self.sizes() {
                    self.link_longest(old, new);
                }
            }
        }
        self
    }

    /// Links what a passage and its copy both begin or end with, where that is too short to be found by itself.
    pub fn link_ends(mut self) -> Self {
        for it in runs(&self.old, &self.old.partners, self.old.all()) {
            if self.old.kept[it.old] == Counterpart::at(it.new) {
                continue;
            }
            let is_equal = |(a, b): &(usize, usize)| self.old.chars[*a] == self.new.chars[*b];
            let (old, new) = (self.old.open_head(it.old), self.new.open_head(it.new));
            let len = old.clone().zip(new.clone()).take_while(is_equal).count();
            let head = EqualRun { len, old: old.start, new: new.start };
            let (old, new) = (self.old.open_tail(it.old + it.len), self.new.open_tail(it.new + it.len));
            let len = old.clone().rev().zip(new.clone().rev()).take_while(is_equal).count();
            let tail = EqualRun { len, old: old.end - len, new: new.end - len };
            for end in [head, tail] {
                self.set_partners(self.whole_words(end), true);
            }
        }
        self
    }

    /// Whether the same passages come in another order. "No" and "No No" read the same either way round.
    fn is_reordering(&self) -> bool {
        let (mut old, mut new) = (self.old.passage_texts(), self.new.passage_texts());
        old.len() == new.len() && old != new && {
            old.sort_unstable();
            new.sort_unstable();
            old == new
        }
    }

    fn sizes(&self) -> (usize, usize) {
        (self.old.chars.len(), self.new.chars.len())
    }

    fn set_partners(&mut self, EqualRun { len, old, new }: EqualRun, are_linked: bool) {
        for (a, b) in (old..old + len).zip(new..) {
            self.old.partners[a] = Counterpart::at(b).filter(|_| are_linked);
            self.new.partners[b] = Counterpart::at(a).filter(|_| are_linked);
        }
    }

    fn link_if_equal(&mut self, old: Range<usize>, new: Range<usize>) -> bool {
        let are_equal = self.old.chars[old.clone()] == self.new.chars[new.clone()];
        if are_equal {
            self.set_partners(EqualRun { len: old.len(), old: old.start, new: new.start }, true);
        }
        are_equal
    }

    /// Links the passages and groups that read the same, largest first, and finds the twins.
    fn link_wholes(&mut self) {
        let mut alike: HashMap<_, [Vec<usize>; 2]> = HashMap::new();
        for (side, (reading, other)) in [(&self.old, &self.new), (&self.new, &self.old)].into_iter().enumerate() {
            // Hashing a text costs more than seeing that the other side has none of its length.
            let lengths = FxHashSet::from_iter(other.wholes.iter().map(|(range, _)| range.len()));
            for (range, name) in reading.wholes.iter().filter(|(range, _)| lengths.contains(&range.len())) {
                alike.entry((&reading.chars[range.clone()], *name)).or_default()[side].push(range.start);
            }
        }
        let classes = alike.into_iter().map(|((text, name), starts)| (Reverse(text.len()), name.is_none(), starts));
        let mut classes = Vec::from_iter(classes);
        classes.sort_unstable();
        for (Reverse(len), _, [mut olds, mut news]) in classes {
            olds.retain(|start| self.old.partners[*start..*start + len].iter().all(Option::is_none));
            news.retain(|start| self.new.partners[*start..*start + len].iter().all(Option::is_none));
            let was_there = |start: &usize| {
                let first = self.new.kept[*start].map(Counterpart::place).filter(|it| olds.binary_search(it).is_ok());
                let kept = &self.new.kept[*start..][..len];
                first.is_some_and(|first| (first..).zip(kept).all(|(a, b)| Counterpart::at(a) == *b))
            };
            if let ([old], [new]) = (&olds[..], &news[..]) {
                self.set_partners(EqualRun { len, old: *old, new: *new }, true);
            } else if !olds.is_empty() && !news.iter().all(was_there) {
                olds.iter().for_each(|start| self.old.is_twin[*start..][..len].fill(true));
                news.iter().for_each(|start| self.new.is_twin[*start..][..len].fill(true));
            }
        }
    }

    /// Links the longest matches, whether by content or by id, and then takes back those that may be chance.
    fn link_longest(&mut self, old: Range<usize>, new: Range<usize>) {
        let kept = Vec::from_iter(runs(&self.old, &self.old.kept, old.clone()).filter(|it| new.contains(&it.new)));
        for &run in kept.iter().filter(|run| run.len >= SURE_KEPT_CHARS) {
            self.open_parts(run).into_iter().for_each(|part| self.set_partners(part, true));
        }
        let copies = seeds::find(&self.old, old.clone(), &self.new, new.clone());
        let copies = copies.into_iter().map(|it| (self.without_kept_spaces(self.whole_words(it)), false));
        let mut waiting = BinaryHeap::from_iter(copies.chain(kept.iter().map(|it| (*it, true))).map(ranked));
        let mut linked = Vec::new();
        while let Some((_, is_kept, next)) = waiting.pop() {
            let parts = self.open_parts(next);
            if parts == [next] {
                self.set_partners(next, true);
                linked.extend((!is_kept).then_some(next));
            } else {
                waiting.extend(parts.into_iter().map(|part| ranked((part, is_kept))));
            }
        }
        let (losses, gains) = (shares(&self.old, old), shares(&self.new, new));
        for it in linked {
            let is_whole = |reading: &IndexedText, at: usize| reading.is_edge(at) && reading.is_edge(at + it.len);
            let (lost, gained) = (losses[&self.old.passages[it.old]], gains[&self.new.passages[it.new]]);
            let is_much = lost.max(gained) >= GREATER_SHARE && lost.min(gained) >= LESSER_SHARE;
            if !(it.len >= SURE_CHARS || is_much || is_whole(&self.old, it.old) || is_whole(&self.new, it.new)) {
                self.set_partners(it, false);
            }
        }
        for run in kept {
            self.open_parts(run).into_iter().for_each(|part| self.set_partners(part, true));
        }
    }

    /// A match without the parts of words at its ends. A word may be cut where a passage was.
    fn whole_words(&self, it: EqualRun) -> EqualRun {
        let is_bound = |offset: &usize| {
            let (a, b) = (it.old + offset, it.new + offset);
            self.old.is_edge(a) || self.new.is_edge(b) || !(self.old.is_inside_word(a) || self.new.is_inside_word(b))
        };
        let start = (0..=it.len).find(is_bound).unwrap_or(0);
        it.part(start..(start..=it.len).rfind(is_bound).unwrap_or(start))
    }

    /// A match without a space at either end that stayed where it was. The one beside the copy came with other words,
    /// as when someone presses Enter after a space and types a word in the same edit.
    fn without_kept_spaces(&self, it: EqualRun) -> EqualRun {
        if it.len < 3 {
            return it;
        }
        let stayed = |offset: usize, inner: usize, edge: usize| {
            let is_kept = |offset: usize| self.old.kept[it.old + offset].is_some();
            let is_space = self.old.chars[it.old + offset].is_whitespace();
            usize::from(is_space && is_kept(offset) && !is_kept(inner) && !self.new.is_edge(it.new + edge))
        };
        it.part(stayed(0, 1, 0)..it.len - stayed(it.len - 1, it.len - 2, it.len))
    }

    /// The parts of a match whose characters are open on both sides.
    fn open_parts(&self, it: EqualRun) -> Vec<EqualRun> {
        let (mut parts, mut start) = (Vec::new(), 0);
        for offset in 0..=it.len {
            if offset == it.len || !self.old.is_open(it.old + offset) || !self.new.is_open(it.new + offset) {
                parts.extend((start < offset).then(|| it.part(start..offset)));
                start = offset + 1;
            }
        }
        parts
    }

    /// The characters between each two matches that are neighbours on both sides.
    fn gaps(&self) -> Vec<(Range<usize>, Range<usize>)> {
        let (old, new) = self.sizes();
        let matches = runs(&self.old, &self.old.partners, self.old.all()).chain([EqualRun { len: 0, old, new }]);
        let (mut gaps, mut ends) = (Vec::new(), (0, 0));
        for next in matches {
            let (old, new) = (ends.0..next.old, ends.1..next.new);
            if !old.is_empty() && !new.is_empty() && self.new.partners[new.clone()].iter().all(Option::is_none) {
                gaps.push((old, new));
            }
            ends = (next.old + next.len, next.new + next.len);
        }
        gaps
    }

    pub fn pairing(&self) -> Pairing {
        let mut pairing = Pairing::default();
        let follows = |start: ID, len: u32, next: ID| next == ID::new(start.client, start.clock + len);
        let (mut old_id, mut new_id) = (self.old.id_finder(), self.new.id_finder());
        for at in self.old.all().filter(|at| self.old.partners[*at] != self.old.kept[*at]) {
            let (from, len) = (old_id(at), self.old.chars[at].len_utf16() as u32);
            let Some(to) = self.old.partners[at].map(|partner| new_id(partner.place())) else {
                match pairing.displaced.last_mut() {
                    Some((start, units)) if follows(*start, *units, from) => *units += len,
                    _ => pairing.displaced.push((from, len)),
                }
                continue;
            };
            match pairing.copies.last_mut() {
                Some(last) if follows(last.from, last.len, from) && follows(last.to, last.len, to) => last.len += len,
                _ => pairing.copies.push(Copied { from, to, len }),
            }
        }
        pairing
    }
}

/// Of two equally long matches, the one by id goes first.
fn ranked((it, is_kept): (EqualRun, bool)) -> (usize, bool, EqualRun) {
    (it.len, is_kept, it)
}

/// The stretches of a passage whose counterparts are side by side too.
fn runs(
    reading: &IndexedText,
    counterparts: &[Option<Counterpart>],
    range: Range<usize>,
) -> impl Iterator<Item = EqualRun> + use<> {
    let mut runs: Vec<EqualRun> = Vec::new();
    for (old, new) in range.filter_map(|at| Some((at, counterparts[at]?.place()))) {
        match runs.last_mut() {
            Some(last) if (last.old + last.len, last.new + last.len) == (old, new) && !reading.is_edge(old) => {
                last.len += 1;
            }
            _ => runs.push(EqualRun { len: 1, old, new }),
        }
    }
    runs.into_iter()
}

/// For each passage in the range: the characters that are copies or have one, as a share of those that the edit wrote
/// or deleted there.
fn shares(reading: &IndexedText, range: Range<usize>) -> FxHashMap<u32, f32> {
    let mut start = range.start;
    let share = |passage: &[u32]| {
        let places = start..start + passage.len();
        start = places.end;
        let (partners, kept) = (&reading.partners[places.clone()], &reading.kept[places]);
        let copied = partners.iter().zip(kept).filter(|(partner, kept)| partner.is_some() && partner != kept).count();
        let rewritten = kept.iter().filter(|kept| kept.is_none()).count();
        (passage[0], copied as f32 / rewritten.max(1) as f32)
    };
    reading.passages[range].chunk_by(|a, b| a == b).map(share).collect()
}
