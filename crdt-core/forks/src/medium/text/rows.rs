//! The text as it would read with every pending change accepted, in rows. A *row* is what reads give as a block: one
//! shared line, the lines that one hunk changes, or the lines that one suggestion puts somewhere.

use super::judge::{Judge, Plotted, splice_of};
use crate::change::{LineEdit, Splice, edits_in_bytes, with_edits};
use std::ops::Range;
use yfork_yjs::sequence::UnitPlace;

#[derive(Clone)]
pub struct Row {
    pub id: String,
    /// None if a suggestion takes it away.
    pub text: Option<String>,
    /// From the start of its first shared line to the end of its last. None if a suggestion puts it here.
    pub lines: Option<Range<UnitPlace>>,
    /// The pending ones that make it so.
    pub suggestions: Vec<String>,
}

/// The row that holds the shared line with this end.
pub fn row_of(judge: Judge, end: UnitPlace) -> Row {
    let (lines, mut within) = (judge.lines(), judge.lines().start(end)..end);
    let pending = loop {
        let pending = judge.pending_in(within.clone());
        let reaches = pending.iter().filter_map(|(_, plot)| plot.lines.clone());
        let wider = reaches.fold(within.clone(), |all, it| all.start.min(it.start)..all.end.max(it.end));
        if std::mem::replace(&mut within, wider.clone()) == wider {
            break pending;
        }
    };
    let shared = lines.text(within.start..lines.break_of(within.end));
    let mut edits = Vec::from_iter(pending.iter().flat_map(|(_, plot)| plot.edits.iter().cloned()));
    edits.sort_by_key(|(at, _)| (at.start, at.end));
    let edits: Vec<LineEdit> = edits_in_bytes(within.start, edits.into_iter(), lines);
    let is_kept = pending.iter().all(|(_, plot)| plot.taken().is_none());
    let named = pending.iter().find(|(it, _)| is_kept && splice_of(it).is_some_and(Splice::has_own_block));
    Row {
        id: named.map_or_else(|| lines.id(within.end).spell(), |(suggestion, _)| suggestion.block.clone()),
        text: is_kept.then(|| with_edits(&shared, 0..shared.len(), &edits)),
        lines: Some(within),
        suggestions: pending.iter().map(|(suggestion, _)| suggestion.id.clone()).collect(),
    }
}

/// The rows from the shared line with this end on, and those that are put directly above it.
///
/// The empty line after a text's last line break is no row, unless there is no other.
pub fn rows_from<'a>(judge: Judge<'a>, first: UnitPlace) -> impl Iterator<Item = Row> + 'a {
    let (lines, mut shared) = (judge.lines(), Some(row_of(judge, first)));
    let above = shared.iter().flat_map(|row| &row.lines).find_map(|within| lines.end_above(within.start));
    let above_of = |(_, plot): &Plotted| plot.dropped.and_then(|(boundary, _)| boundary.above);
    let mut drops = judge.drops().into_iter().skip_while(move |drop| above_of(drop) < above).peekable();
    let is_blank = lines.before(UnitPlace::END).is_none() && drops.peek().is_none();
    let rows = std::iter::from_fn(move || {
        let start = shared.as_ref().and_then(|row| row.lines.as_ref()).map(|within| within.start);
        if let Some(drop) = drops.next_if(|drop| start.is_none() || above_of(drop) < start) {
            return Some(dropped_row(&drop));
        }
        let next = lines.end_below(shared.as_ref()?.lines.as_ref()?.end);
        std::mem::replace(&mut shared, next.map(|end| row_of(judge, end)))
    });
    let is_void = |row: &Row| row.suggestions.is_empty() && row.lines == Some(UnitPlace::END..UnitPlace::END);
    rows.filter(move |row| is_blank || !is_void(row))
}

/// The row that a suggestion makes under its own name for a block, and the end of a shared line at or above it.
pub fn named_row(judge: Judge, block: &str) -> Option<(Row, UnitPlace)> {
    let suggestion = judge.fork.suggestions.placing(block)?;
    let plot = judge.plot(suggestion).ok()?;
    match plot.dropped {
        Some((boundary, _)) => {
            let near = boundary.above.unwrap_or_else(|| judge.lines().end(UnitPlace::START));
            Some((dropped_row(&(suggestion, plot)), near))
        }
        None => plot.lines.map(|within| (row_of(judge, within.end), within.end)),
    }
}

fn dropped_row((suggestion, plot): &Plotted) -> Row {
    let text = plot.dropped.map(|(_, text)| text.to_owned());
    Row { id: suggestion.block.clone(), text, lines: None, suggestions: vec![suggestion.id.clone()] }
}
