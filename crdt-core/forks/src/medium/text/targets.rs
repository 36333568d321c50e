//! The lines that an operation names, as its writer read them.

use super::judge::{Judge, splice_of};
use super::rows::{Row, named_row, row_of};
use crate::change::{LineDrop, Order, Splice, with_line_feeds, witnesses};
use crate::error::OperationError;
use crate::fork::{Suggestion, public_id};
use crate::items::ItemId;
use crate::operations::Position;
use crate::shared::{LAST_LINE, LineCopy, Moment};
use yfork_yjs::sequence::UnitPlace;

/// A block as its writer knows it.
pub struct KnownLines {
    pub id: String,
    /// With any suggestion applied.
    pub text: String,
    /// Its shared lines. None if a suggestion puts it somewhere.
    pub seen: Option<LineCopy>,
    /// The suggestions that a new one for this block replaces.
    pub earlier: Vec<String>,
    /// Today's row, and the end of a shared line at or above it. None if the line is gone.
    pub row: Option<(Row, UnitPlace)>,
    /// Whether someone has changed it since it was read.
    pub has_changed: bool,
    /// Why it may not be rewritten or deleted whole: its writer may never have seen some of its text.
    pub refusal: Option<OperationError>,
}

/// Whether operations may change a row.
pub fn covers(judge: Judge, row: &Row) -> bool {
    let (lines, focus) = (judge.lines(), &judge.fork.focus);
    let mut ends = row.lines.iter().flat_map(|within| lines.ends(within.clone()));
    focus.selected().is_none() || ends.all(|end| focus.covers(&lines.id(end).spell()))
}

/// What an id meant at the call's base, or without one at the only state in which the line was read.
pub fn know(judge: Judge, given: &str, base: Option<Moment>) -> Result<KnownLines, OperationError> {
    let (fork, id) = (judge.fork, judge.fork.long_id(given));
    if let Some((row, near)) = named_row(judge, &id) {
        return Ok(know_row(judge, row, near));
    }
    let read = match (base, fork.reads.states(&id)) {
        (Some(base), _) => fork.reads.known_at(&id, base),
        (None, states @ ([] | [_])) => states.first().copied(),
        (None, _) => return Err(OperationError::BaseRequired(given.to_owned())),
    };
    let unknown = || OperationError::UnknownBlock(given.to_owned());
    let line = read.map(|read| read.block).or_else(|| ItemId::parse(&id)).ok_or_else(unknown)?;
    let moment = match (read, &fork.reader) {
        (Some(read), _) => read.at,
        (None, Some(reader)) => judge.text.common.peeks.last_seen(reader, line),
        (None, None) => Some(base.unwrap_or(fork.reads.opened())),
    };
    let (then, now) = (moment.and_then(|moment| judge.text.line_at(line, moment)), judge.text.line(line));
    let row = judge.lines().end_of(line).map(|end| (row_of(judge, end), end));
    let read_again = Some(OperationError::ReadAgain(public_id(&id)));
    let known = match (then, row) {
        (Some(then), row) if now.as_ref().is_none_or(|now| !now.is_same_as(&then)) => {
            let earlier = judge.anchored_to(then.all_runs(), then.line);
            let splices = || earlier.iter().filter_map(|suggestion| splice_of(suggestion));
            let own = splices().find(|it| it.seen().is_some_and(|seen| seen.is_same_as(&then)));
            KnownLines {
                id: line.spell(),
                text: own.and_then(|splice| splice.lines().1).unwrap_or_else(|| then.text.clone()),
                refusal: read_again.filter(|_| splices().any(|it| it.seen().is_some_and(|it| !it.is_one_line()))),
                earlier: earlier.iter().map(|suggestion| suggestion.id.clone()).collect(),
                seen: Some(then),
                row,
                has_changed: true,
            }
        }
        (then, Some((row, end))) => {
            let refusal = read_again.filter(|_| then.is_none() || row.id != line.spell());
            KnownLines { refusal, ..know_row(judge, row, end) }
        }
        (_, None) => return Err(unknown()),
    };
    if fork.focus.covers(&line.spell()) { Ok(known) } else { Err(OperationError::OutOfScope(given.to_owned())) }
}

pub fn know_row(judge: Judge, row: Row, near: UnitPlace) -> KnownLines {
    let seen = row.lines.clone().map(|within| judge.lines().passage(within));
    let text = row.text.clone().or_else(|| Some(with_line_feeds(&seen.as_ref()?.text))).unwrap_or_default();
    let anchored = row.lines.iter().flat_map(|within| judge.anchored_in(within.clone()));
    let stale = anchored.filter(|suggestion| judge.plot(suggestion).is_err()).map(|it| it.id.clone());
    let earlier = stale.chain(row.suggestions.iter().cloned()).collect();
    KnownLines { id: row.id.clone(), text, seen, earlier, row: Some((row, near)), has_changed: false, refusal: None }
}

/// New lines directly beside a block.
pub fn drop_beside(judge: Judge, known: &KnownLines, side: Position, text: String) -> Result<LineDrop, OperationError> {
    let Some(seen) = &known.seen else {
        let placed = judge.fork.suggestions.placing(&known.id).and_then(splice_of).and_then(Splice::dropped);
        let beside = placed.ok_or_else(|| OperationError::UnknownBlock(public_id(&known.id)))?;
        let others = orders_below(judge, beside.below);
        let order = match side {
            Position::Before => Order::between(others.filter(|it| **it < beside.order).max(), Some(&beside.order)),
            Position::After => Order::between(Some(&beside.order), others.filter(|it| **it > beside.order).min()),
        };
        return Ok(LineDrop { text, order, ..beside.clone() });
    };
    let is_void = seen.line == LAST_LINE && known.text.is_empty();
    Ok(drop_by(judge, seen, if is_void { Position::Before } else { side }, text))
}

/// New lines directly beside shared ones.
pub fn drop_by(judge: Judge, seen: &LineCopy, side: Position, text: String) -> LineDrop {
    let lines = judge.lines();
    let first = seen.id_at(0).and_then(|id| lines.place(id)).or_else(|| lines.place(seen.line));
    let above = first.and_then(|first| lines.end_above(first)).map(|end| lines.id(end));
    let (below, order) = match side {
        Position::Before => (above, Order::between(orders_below(judge, above).max(), None)),
        Position::After => (Some(seen.line), Order::between(None, orders_below(judge, Some(seen.line)).min())),
    };
    LineDrop { text, below, order, beside: witnesses(seen) }
}

fn orders_below<'a>(judge: Judge<'a>, line: Option<ItemId>) -> impl Iterator<Item = &'a Order> {
    let key = line.unwrap_or_default();
    let drops = judge.fork.suggestions.anchored_to(key..=key).filter_map(|it: &Suggestion| splice_of(it)?.dropped());
    drops.filter(move |drop| drop.below == line).map(|drop| &drop.order)
}
