//! Compares two states of a Y.Text by their words. It goes by value, since moving a notebook's cell copies its text.

use crate::change::diff::align;
use std::ops::Range;
use std::sync::Arc;
use unicode_segmentation::UnicodeSegmentation;

/// Bytes of an old text, and those of a new one that took their place.
pub type TextDifference = (Range<usize>, Range<usize>);

/// Keeps its last comparison, which all the changes of one text ask for.
#[derive(Default)]
pub struct TextComparer {
    texts: Option<[Arc<str>; 2]>,
    differences: Vec<TextDifference>,
}

impl TextComparer {
    /// Where a range of `seen` is in `today`, with all that people's edits put in it, and whether they touched it.
    pub fn follow(&mut self, seen: &Arc<str>, today: &Arc<str>, range: &Range<usize>) -> (Range<usize>, bool) {
        if self.texts.as_ref().is_none_or(|[old, new]| !Arc::ptr_eq(old, seen) || !Arc::ptr_eq(new, today)) {
            (self.texts, self.differences) = (Some([seen.clone(), today.clone()]), differences(seen, today));
        }
        let first = self.differences.partition_point(|(old, _)| old.end <= range.start && old != range);
        let (before, rest) = self.differences.split_at(first);
        let hit = &rest[..rest.partition_point(|(old, _)| old.start < range.end || old == range)];
        let shifted = |at: usize, last: Option<&TextDifference>| {
            last.map_or(at, |(old, new)| new.end + at.saturating_sub(old.end))
        };
        let start = match hit.first() {
            Some((old, new)) if old.start <= range.start => new.start,
            _ => shifted(range.start, before.last()),
        };
        (start..shifted(range.end, hit.last().or(before.last())), !hit.is_empty())
    }
}

/// What a writer changed, as a reviewer would count it: words with only spaces or signs between them are one change.
pub fn hunks(old: &str, new: &str) -> Vec<TextDifference> {
    let mut hunks: Vec<TextDifference> = Vec::new();
    for next in differences(old, new) {
        match hunks.last_mut() {
            Some(last) if !old[last.0.end..next.0.start].contains(|it: char| it.is_alphanumeric() || it == '\n') => {
                (last.0.end, last.1.end) = (next.0.end, next.1.end);
            }
            _ => hunks.push(next),
        }
    }
    hunks
}

/// Lines first, and then the words of those that differ. Neither splits `\r\n` or a character.
fn differences(old: &str, new: &str) -> Vec<TextDifference> {
    let by_line = unequal(old, new, |text| text.split_inclusive('\n').collect());
    let by_word = by_line.into_iter().flat_map(|(from, to)| {
        let words = unequal(&old[from.clone()], &new[to.clone()], |text| text.split_word_bounds().collect());
        words
            .into_iter()
            .map(move |(a, b)| (from.start + a.start..from.start + a.end, to.start + b.start..to.start + b.end))
    });
    by_word.collect()
}

fn unequal(old: &str, new: &str, cut: fn(&str) -> Vec<&str>) -> Vec<TextDifference> {
    let (old, new) = (cut(old), cut(new));
    let (mut found, mut old_at, mut new_at) = (Vec::new(), 0, 0);
    let bytes = |pieces: &[&str]| pieces.iter().map(|piece| piece.len()).sum::<usize>();
    for stretch in align(&old, &new) {
        let (old_end, new_end) = (old_at + bytes(&old[stretch.old]), new_at + bytes(&new[stretch.new]));
        found.extend((!stretch.equal).then_some((old_at..old_end, new_at..new_end)));
        (old_at, new_at) = (old_end, new_end);
    }
    found
}
