//! What a change of plain text means against the lines as they are now.

use super::hunks::word_edits;
use super::splice::{LineDrop, LineEdit, Splice, with_edits, with_line_feeds};
use crate::change::placement::Order;
use crate::change::stale::Stale;
use crate::items::ItemId;
use crate::shared::{LineCopy, Lines};
use std::iter::successors;
use std::ops::Range;
use yfork_yjs::sequence::UnitPlace;

/// How far a rebase looks for lines that were moved, or deleted and brought back.
const SEARCHED_LINES: usize = 200;

/// Where today's text has all that a splice needs.
#[derive(Default)]
pub struct Plot<'a> {
    /// From the start of the first line that it changes to the end of the last.
    pub lines: Option<Range<UnitPlace>>,
    /// What it does inside those. With no edits it takes them whole.
    pub edits: Vec<(Range<UnitPlace>, &'a str)>,
    pub dropped: Option<(LineBoundary<'a>, &'a str)>,
}

/// Where new lines go. These compare in the order of the text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineBoundary<'a> {
    /// The end of the line above, or none at the top.
    pub above: Option<UnitPlace>,
    /// The line that they were to follow, which may be gone.
    named: Option<UnitPlace>,
    order: &'a Order,
}

impl<'a> Plot<'a> {
    pub fn of(splice: &'a Splice, lines: Lines) -> Result<Self, Stale> {
        let mut plot = Self::default();
        match splice {
            Splice::Rewrite { seen, edits } => {
                for edit in edits {
                    plot.edits.push((locate(seen, &edit.bytes, lines).ok_or(Stale::Changed)?, &edit.text));
                }
                let ends = plot.edits.first().zip(plot.edits.last());
                plot.lines = ends.map(|(first, last)| lines.start(first.0.start)..lines.end(last.0.end));
            }
            Splice::Remove(seen) | Splice::Move(seen, _) => {
                plot.lines = Some(locate_whole(seen, lines).ok_or(Stale::Changed)?);
            }
            Splice::Insert(_) => {}
        }
        if let Some(drop) = splice.dropped() {
            if !drop.beside.is_empty() && drop.beside.iter().all(|id| lines.live(*id).is_none()) {
                return Err(Stale::AnchorGone);
            }
            plot.dropped = Some((LineBoundary::of(drop, lines).ok_or(Stale::AnchorGone)?, &drop.text));
        }
        Ok(plot)
    }

    /// The lines that it takes whole.
    pub fn taken(&self) -> Option<&Range<UnitPlace>> {
        self.lines.as_ref().filter(|_| self.edits.is_empty())
    }

    /// Whether both cannot be done.
    pub fn collides_with(&self, other: &Self) -> bool {
        let Some((own, theirs)) = self.lines.as_ref().zip(other.lines.as_ref()) else { return false };
        let overlap = |a: &Range<UnitPlace>, b: &Range<UnitPlace>| a == b || (a.start < b.end && b.start < a.end);
        let share_a_line = own.start <= theirs.end && theirs.start <= own.end;
        share_a_line
            && (self.edits.is_empty()
                || other.edits.is_empty()
                || self.edits.iter().any(|(a, _)| other.edits.iter().any(|(b, _)| overlap(a, b))))
    }

    /// The same change, as if its writer had seen today's lines.
    pub fn to_splice(&self, original: &Splice, lines: Lines) -> Splice {
        let Some(within) = self.lines.clone() else { return original.clone() };
        let seen = lines.passage(within.clone());
        match original.dropped() {
            Some(drop) => Splice::Move(seen, drop.clone()),
            None if self.edits.is_empty() => Splice::Remove(seen),
            None => Splice::Rewrite { seen, edits: edits_in_bytes(within.start, self.edits.iter().cloned(), lines) },
        }
    }
}

impl<'a> LineBoundary<'a> {
    /// If the line that they were to follow is gone, they follow what is left above it.
    pub fn of(drop: &'a LineDrop, lines: Lines) -> Option<Self> {
        let named = drop.below.map_or(Some(None), |id| lines.place(id).map(Some))?;
        let above = named.and_then(|at| Some(lines.end(lines.before(lines.0.following(at))?)));
        Some(Self { above, named, order: &drop.order })
    }
}

/// The edits as they would go over today's lines, whatever people have done there. They are in the bytes of the
/// passage. None if nothing is left of the lines.
pub fn overwriting(seen: &LineCopy, edits: &[LineEdit], lines: Lines) -> Option<(LineCopy, Vec<LineEdit>)> {
    let Some(within) = remains(seen, lines) else {
        let copy = copy_of(seen, lines)?;
        let edits = word_edits(&copy.text, 0..copy.text.len(), &with_edits(&seen.text, 0..seen.text.len(), edits));
        return Some((copy, edits));
    };
    let (today, mut done, end) = (lines.passage(within.clone()), within.start, lines.break_of(within.end));
    let placed = edits.iter().map(|LineEdit { bytes, text }| {
        let left = seen.id_before(bytes.start).and_then(|id| lines.place(id)).map(|at| lines.after(at));
        let right = seen.id_at(bytes.end).and_then(|id| lines.place(id)).map(|at| lines.onward(at));
        let from = left.unwrap_or(done).max(done).min(end);
        done = right.unwrap_or(end).max(from).min(end);
        (from..done, text.as_str())
    });
    let new = with_edits(&today.text, 0..today.text.len(), &edits_in_bytes(within.start, placed, lines));
    let edits = word_edits(&today.text, 0..today.text.len(), &new);
    Some((today, edits))
}

/// The lines that stand today for some that were seen, unless nothing is left of them.
pub fn standing_for(seen: &LineCopy, lines: Lines) -> Option<LineCopy> {
    remains(seen, lines).map(|within| lines.passage(within)).or_else(|| copy_of(seen, lines))
}

/// Edits by their places, as edits by their bytes from `start` on.
pub fn edits_in_bytes<'a>(
    start: UnitPlace,
    edits: impl Iterator<Item = (Range<UnitPlace>, &'a str)>,
    lines: Lines,
) -> Vec<LineEdit> {
    let (mut place, mut byte) = (start, 0);
    let mut advance = |to: UnitPlace| {
        byte += lines.text(std::mem::replace(&mut place, to)..to).len();
        byte
    };
    edits.map(|(at, text)| LineEdit { bytes: advance(at.start)..advance(at.end), text: text.to_owned() }).collect()
}

/// Where some bytes of a passage are. An empty range stays with the character on its left, or else with that on its right.
fn locate(seen: &LineCopy, bytes: &Range<usize>, lines: Lines) -> Option<Range<UnitPlace>> {
    if !bytes.is_empty() {
        return lines.intact(seen.ids(bytes.clone()));
    }
    let after_left = seen.id_before(bytes.start).and_then(|id| lines.live(id)).map(|at| lines.after(at));
    let at = after_left.or_else(|| match seen.id_at(bytes.start) {
        Some(right) => lines.live(right),
        None => lines
            .live(seen.line)
            .filter(|end| lines.is_blank(*end) == seen.text.is_empty())
            .map(|end| lines.break_of(end)),
    })?;
    Some(at..at)
}

/// Where a passage is, if it still is whole lines.
fn locate_whole(seen: &LineCopy, lines: Lines) -> Option<Range<UnitPlace>> {
    let at = locate(seen, &(0..seen.text.len()), lines)?;
    let end = lines.end(at.end);
    (lines.is_start(at.start) && lines.break_of(end) == at.end).then_some(at.start..end)
}

/// The lines that hold what is left of a passage.
fn remains(seen: &LineCopy, lines: Lines) -> Option<Range<UnitPlace>> {
    let mut left = seen.ids(0..seen.text.len()).filter_map(|id| lines.live(id));
    let first = left.next().or_else(|| lines.live(seen.line))?;
    Some(lines.start(first)..lines.end(left.last().unwrap_or(first)))
}

/// The nearest lines that read as a passage did. Editors move a line, and undo its deletion, by writing it again.
fn copy_of(seen: &LineCopy, lines: Lines) -> Option<LineCopy> {
    let (near, text) = (lines.end(lines.place(seen.line)?), with_line_feeds(&seen.text));
    let upward = |end: UnitPlace| successors(Some(end), move |end| lines.end_above(*end));
    let mut below = successors(lines.end_below(near), |end| lines.end_below(*end));
    let mut above = upward(near);
    let ends = (0..SEARCHED_LINES).flat_map(|_| [above.next(), below.next()]).flatten();
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    let candidates = ends.filter(|end| lines.passage(*end..*end).text == last_line);
    let mut passages =
        candidates.filter_map(|end| Some(lines.passage(upward(end).nth(text.matches('\n').count())?..end)));
    passages.find(|passage| !text.trim().is_empty() && with_line_feeds(&passage.text) == text)
}

/// What a place beside a passage depends on.
pub fn witnesses(seen: &LineCopy) -> Vec<ItemId> {
    [seen.id_at(0), seen.id_before(seen.text.len()), Some(seen.line)].into_iter().flatten().collect()
}
