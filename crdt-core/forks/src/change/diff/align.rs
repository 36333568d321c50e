//! Lines up two sequences.

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;

/// A stretch of two sequences that either agree or do not.
#[derive(Clone, Debug)]
pub struct AlignedStretch {
    pub equal: bool,
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Appends a stretch, joining it to a neighbour of the same kind.
pub fn push_stretch(stretches: &mut Vec<AlignedStretch>, next: AlignedStretch) {
    match stretches.last_mut() {
        _ if next.old.is_empty() && next.new.is_empty() => {}
        Some(last) if last.equal == next.equal => (last.old.end, last.new.end) = (next.old.end, next.new.end),
        _ => stretches.push(next),
    }
}

/// Aligns two sequences. The stretches cover both, and alternate in kind.
pub fn align<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<AlignedStretch> {
    // Equal elements get the same number, so that the diff, which is a lot of code, is compiled for one type only.
    let mut numbers = FxHashMap::default();
    let numbered = Vec::from_iter(old.iter().chain(new).enumerate().map(|(at, it)| *numbers.entry(it).or_insert(at)));
    let (old, new) = numbered.split_at(old.len());
    align_numbers(old, new)
}

fn align_numbers(old: &[usize], new: &[usize]) -> Vec<AlignedStretch> {
    let mut stretches = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    for op in similar::capture_diff_slices(similar::Algorithm::Myers, old, new) {
        let (old_end, new_end) = (old_at + op.old_range().len(), new_at + op.new_range().len());
        let equal = op.tag() == similar::DiffTag::Equal;
        push_stretch(&mut stretches, AlignedStretch { equal, old: old_at..old_end, new: new_at..new_end });
        (old_at, new_at) = (old_end, new_end);
    }
    stretches
}
