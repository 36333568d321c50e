//! Lines up two sequences.

use std::ops::Range;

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
pub fn align<T: Eq + std::hash::Hash>(old: &[T], new: &[T]) -> Vec<AlignedStretch> {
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
