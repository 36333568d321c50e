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
    let (old_open, new_open) = (old.count_open(old_range.clone()), new.count_open(new_range.clone()));
    for length in SEED_CHARS.into_iter().take_while(|length| *length <= old_open.min(new_open)) {
        let theirs = places(new, new_range.clone(), length, new_open);
        let ours = places(old, old_range.clone(), length, old_open).into_iter();
        let mut seeds = Vec::from_iter(ours.filter_map(|(seed, at)| Some((at?, (*theirs.get(&seed)?)?))));
        seeds.sort_unstable();
        // By the distance between the two places: where the last match ended.
        let mut reached: FxHashMap<usize, usize> = FxHashMap::default();
        for (a, b) in seeds {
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
            found.push(EqualRun { len: back + length + ahead, old: a - back, new: b - back });
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// The hash of each seed of this length in the range, with its place unless it has several.
fn places(reading: &IndexedText, range: Range<usize>, length: usize, most: usize) -> FxHashMap<u64, Option<usize>> {
    let mut places = FxHashMap::with_capacity_and_hasher(most, Default::default());
    let (base, first, mut hash, mut open) = (*BASE, range.start, 0_u64, 0);
    let oldest_weight = base.wrapping_pow(length as u32);
    for at in range {
        let leaving = if at >= first + length { reading.chars[at - length].into() } else { 0 };
        hash = hash.wrapping_mul(base).wrapping_add(reading.chars[at].into());
        hash = hash.wrapping_sub(oldest_weight.wrapping_mul(leaving));
        open = if reading.is_open(at) { if reading.is_edge(at) { 1 } else { open + 1 } } else { 0 };
        if open >= length {
            places.entry(hash).and_modify(|place| *place = None).or_insert(Some(at + 1 - length));
        }
    }
    places
}
