//! Finds equal stretches in two readings, starting from a few characters that occur once in each.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::reading::IndexedText;

/// The lengths of a seed. Longer ones are for text that repeats its words.
const SEED_CHARS: [usize; 4] = [3, 8, 24, 72];
/// A search compares each character about this often at most, however the text repeats itself.
const COMPARISONS_PER_CHAR: usize = 16;

/// The multiplier of the seeds' rolling hash. It is random, so that nobody can write text whose seeds collide.
static BASE: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(0) | 1);

/// Equal characters, from a place in each reading on. The longer sorts last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EqualRun {
    pub len: usize,
    pub old: usize,
    pub new: usize,
}

impl EqualRun {
    pub fn part(self, offsets: Range<usize>) -> Self {
        Self { len: offsets.len(), old: self.old + offsets.start, new: self.new + offsets.start }
    }
}

/// The longest matches around each seed, among the open characters of two ranges. Each stays in its two passages.
pub fn find(old: &IndexedText, old_range: Range<usize>, new: &IndexedText, new_range: Range<usize>) -> Vec<EqualRun> {
    let (mut found, mut allowance) = (Vec::new(), (old_range.len() + new_range.len()) * COMPARISONS_PER_CHAR);
    let are_equal = |a: usize, b: usize| old.chars[a] == new.chars[b] && old.is_open(a) && new.is_open(b);
    let mut searched = [old.open_stretches(old_range.clone()), new.open_stretches(new_range.clone())];
    for length in SEED_CHARS {
        searched.iter_mut().for_each(|stretches| stretches.retain(|it| it.len() >= length));
        if searched.iter().any(Vec::is_empty) {
            break;
        }
        let seeds = Seeds::of([&old.chars, &new.chars], &searched, length);
        // By the distance between the two places: where the last match ended.
        let mut reached: FxHashMap<usize, usize> = FxHashMap::default();
        let mut latest = (0, 0);
        for (a, b) in seeds.unique() {
            if latest.0 == b.wrapping_sub(a) && a < latest.1 {
                continue;
            }
            let end = reached.entry(b.wrapping_sub(a)).or_default();
            if a < *end || allowance == 0 || old.chars[a..a + length] != new.chars[b..b + length] {
                continue;
            }
            let goes_on = |a: usize, b: usize| !old.is_edge(a) && !new.is_edge(b);
            let back = (0..(a - old_range.start).min(b - new_range.start))
                .take_while(|step| goes_on(a - step, b - step) && are_equal(a - step - 1, b - step - 1))
                .count();
            let ahead = (length..(old_range.end - a).min(new_range.end - b))
                .take_while(|step| goes_on(a + step, b + step) && are_equal(a + step, b + step))
                .count();
            (*end, allowance) = (a + length + ahead, allowance.saturating_sub(back + ahead));
            latest = (b.wrapping_sub(a), *end);
            found.push(EqualRun { len: back + length + ahead, old: a - back, new: b - back });
        }
        // Any other longer seed holds one that has been followed already, or that the other side lacks.
        searched = [0, 1].map(|side| seeds.repeated(side, length));
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// In place of a seed's only place on one side.
const NOWHERE: u32 = u32::MAX;
const SEVERAL: u32 = u32::MAX - 1;

/// The seeds of one length that the new reading has.
struct Seeds {
    /// For each distinct one: its place in the old reading, and in the new.
    places: Vec<[u32; 2]>,
    /// For each reading, in order: the place of each seed, and its number among the distinct ones.
    occurrences: [Vec<(u32, u32)>; 2],
}

impl Seeds {
    fn of(chars: [&[char]; 2], searched: &[Vec<Range<usize>>; 2], length: usize) -> Self {
        let counts = searched.each_ref().map(|stretches| stretches.iter().map(|it| it.len() + 1 - length).sum());
        let mut seeds = Self { places: Vec::with_capacity(counts[1]), occurrences: counts.map(Vec::with_capacity) };
        let mut numbers = FxHashMap::with_capacity_and_hasher(counts[1], Default::default());
        let (base, oldest_weight) = (*BASE, BASE.wrapping_pow(length as u32 - 1));
        for side in [1, 0] {
            for stretch in &searched[side] {
                let (text, mut hash) = (&chars[side][stretch.clone()], 0_u64);
                for (end, value) in (1_usize..).zip(text) {
                    hash = hash.wrapping_mul(base).wrapping_add((*value).into());
                    let Some(start) = end.checked_sub(length) else { continue };
                    let next = seeds.places.len() as u32;
                    let number = match side {
                        0 => numbers.get(&hash).copied(),
                        _ => Some(*numbers.entry(hash).or_insert(next)),
                    };
                    if let Some(number) = number {
                        seeds.add(side, (stretch.start + start) as u32, number);
                    }
                    hash = hash.wrapping_sub(oldest_weight.wrapping_mul(text[start].into()));
                }
            }
        }
        seeds
    }

    fn add(&mut self, side: usize, at: u32, number: u32) {
        if number as usize == self.places.len() {
            self.places.push([NOWHERE; 2]);
        }
        let place = &mut self.places[number as usize][side];
        *place = if *place == NOWHERE { at } else { SEVERAL };
        self.occurrences[side].push((at, number));
    }

    /// The two places of each that occurs once in each reading, in the order of the old.
    fn unique(&self) -> impl Iterator<Item = (usize, usize)> {
        let places = self.occurrences[0].iter().map(|(_, number)| self.places[*number as usize]);
        places.filter(|[old, new]| *old.max(new) < SEVERAL).map(|[old, new]| (old as usize, new as usize))
    }

    /// The stretches of one reading in which every seed occurs in both, and more than once in either.
    fn repeated(&self, side: usize, length: usize) -> Vec<Range<usize>> {
        let mut stretches: Vec<Range<usize>> = Vec::new();
        for &(at, number) in &self.occurrences[side] {
            let (at, [old, new]) = (at as usize, self.places[number as usize]);
            match stretches.last_mut() {
                _ if old.max(new) != SEVERAL => {}
                Some(last) if last.end + 1 == at + length => last.end += 1,
                _ => stretches.push(at..at + length),
            }
        }
        stretches
    }
}
