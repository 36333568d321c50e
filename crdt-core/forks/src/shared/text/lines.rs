//! The lines of a text as they are now.
//!
//! A line goes by the id of the `\n` that ends it. Its *start* is the place of its first unit, and its *end* that of
//! the `\n`. The last line has no `\n`, and ends with the text.

use super::line_copy::LineCopy;
use crate::items::{ItemId, TextRun};
use std::iter::successors;
use std::ops::Range;
use yfork_yjs::sequence::{Sequence, UnitPlace};

/// The id of the last line. No client can write it.
pub const LAST_LINE: ItemId = ItemId { client: ItemId::CLIENT_LIMIT - 1, clock: u32::MAX };

const LINE_FEED: u16 = b'\n' as u16;
const CARRIAGE_RETURN: u16 = b'\r' as u16;

#[derive(Clone, Copy)]
pub struct Lines<'a>(pub &'a Sequence);

impl Lines<'_> {
    /// The place of a unit, even if it is deleted.
    pub fn place(self, id: ItemId) -> Option<UnitPlace> {
        if id == LAST_LINE { Some(UnitPlace::END) } else { self.0.find(id.into()) }
    }

    /// The place of a unit that is not deleted.
    pub fn live(self, id: ItemId) -> Option<UnitPlace> {
        self.place(id).filter(|at| *at == UnitPlace::END || self.0.unit(*at).is_some())
    }

    pub fn id(self, at: UnitPlace) -> ItemId {
        self.0.id(at).map_or(LAST_LINE, Into::into)
    }

    /// The first unit from a place on that is not deleted.
    pub fn onward(self, from: UnitPlace) -> UnitPlace {
        self.0.slices(from).next().map_or(UnitPlace::END, |(at, _)| at)
    }

    pub fn after(self, at: UnitPlace) -> UnitPlace {
        self.onward(self.0.following(at))
    }

    pub fn before(self, at: UnitPlace) -> Option<UnitPlace> {
        self.0.slices_before(at).next().map(|(first, units)| first.plus(units.len() - 1))
    }

    /// The end of the line that holds a place.
    pub fn end(self, from: UnitPlace) -> UnitPlace {
        let mut slices = self.0.slices(from);
        let found = slices.find_map(|(at, units)| Some(at.plus(units.iter().position(|it| *it == LINE_FEED)?)));
        found.unwrap_or(UnitPlace::END)
    }

    /// The end of the line above the one that holds a place.
    pub fn end_above(self, from: UnitPlace) -> Option<UnitPlace> {
        let mut slices = self.0.slices_before(from);
        slices.find_map(|(at, units)| Some(at.plus(units.iter().rposition(|it| *it == LINE_FEED)?)))
    }

    /// The end of the line below the one with this end.
    pub fn end_below(self, end: UnitPlace) -> Option<UnitPlace> {
        (end != UnitPlace::END).then(|| self.end(self.0.following(end)))
    }

    /// The start of the line that holds a place.
    pub fn start(self, from: UnitPlace) -> UnitPlace {
        self.after(self.end_above(from).unwrap_or(UnitPlace::START))
    }

    pub fn is_start(self, at: UnitPlace) -> bool {
        self.before(at).is_none_or(|before| self.0.unit(before) == Some(LINE_FEED))
    }

    /// Where the line break with this end begins, which for `\r\n` is one unit earlier.
    pub fn break_of(self, end: UnitPlace) -> UnitPlace {
        let is_pair = |before: &UnitPlace| end != UnitPlace::END && self.0.unit(*before) == Some(CARRIAGE_RETURN);
        self.before(end).filter(is_pair).unwrap_or(end)
    }

    /// Whether the line with this end has no characters.
    pub fn is_blank(self, end: UnitPlace) -> bool {
        self.is_start(self.break_of(end))
    }

    /// The end of the line that has this id now.
    pub fn end_of(self, line: ItemId) -> Option<UnitPlace> {
        self.live(line).filter(|at| self.0.unit(*at).is_none_or(|unit| unit == LINE_FEED))
    }

    /// The ends of all the lines from the one that holds the first place to the one that holds the last.
    pub fn ends(self, Range { start, end }: Range<UnitPlace>) -> impl Iterator<Item = UnitPlace> {
        successors(Some(self.end(start)), move |&last| if last < end { self.end_below(last) } else { None })
    }

    /// The line break that the text uses near a place.
    pub fn ending(self, near: UnitPlace) -> &'static str {
        let end = Some(self.end(near)).filter(|end| *end != UnitPlace::END).or_else(|| self.end_above(near));
        if end.is_some_and(|end| self.break_of(end) != end) { "\r\n" } else { "\n" }
    }

    /// The whole lines from the one that holds the first place to the one that holds the last.
    pub fn passage(self, within: Range<UnitPlace>) -> LineCopy {
        let end = self.end(within.end);
        LineCopy::new(self.id(end), self.runs(self.start(within.start)..self.break_of(end)))
    }

    /// The characters between two places. Half of a surrogate pair reads as U+FFFD, which is what Yjs makes of it.
    pub fn runs(self, Range { start, end }: Range<UnitPlace>) -> Vec<TextRun> {
        let mut runs: Vec<(ItemId, Vec<u16>)> = Vec::new();
        for (at, units) in self.0.slices(start).take_while(|(at, _)| *at < end) {
            let (id, is_cut) = (self.id(at), end <= at.plus(units.len() - 1));
            let units = if is_cut { &units[..(self.id(end).clock - id.clock) as usize] } else { units };
            match runs.last_mut() {
                Some((first, earlier)) if is_open_pair(earlier) && first.plus(earlier.len() as u32) == id => {
                    earlier.extend(units);
                }
                _ => runs.push((id, units.to_vec())),
            }
        }
        let run = |(start, units): (_, Vec<u16>)| TextRun {
            start,
            text: String::from_utf16_lossy(&units),
            marks: Default::default(),
        };
        runs.into_iter().map(run).collect()
    }

    pub fn text(self, between: Range<UnitPlace>) -> String {
        self.runs(between).into_iter().map(|run| run.text).collect()
    }

    /// Where some units are, if they are all still there and side by side.
    pub fn intact(self, mut ids: impl Iterator<Item = ItemId>) -> Option<Range<UnitPlace>> {
        let first = self.live(ids.next()?)?;
        let end = ids.try_fold(self.after(first), |at, id| (self.id(at) == id).then(|| self.after(at)))?;
        Some(first..end)
    }
}

fn is_open_pair(units: &[u16]) -> bool {
    units.last().is_some_and(|unit| (0xd800..0xdc00).contains(unit))
}
