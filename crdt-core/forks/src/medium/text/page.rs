//! Reads a page of rows, and notes in the fork what its reader saw.

use super::judge::Judge;
use super::root::PlainText;
use super::rows::{Row, named_row, row_of, rows_from};
use super::targets::covers;
use crate::api::{BlockPage, BlockView, ReadQuery, Start};
use crate::change::with_line_feeds;
use crate::error::ForkError;
use crate::fork::{BlockRead, OpenFork};
use crate::items::ItemId;
use crate::preview::{OUT_OF_SCOPE, SHORT_ID_BYTES, finish_page};
use crate::shared::Moment;
use yfork_yjs::sequence::UnitPlace;

/// A block is its text in every format. A line has no type, so a query for one finds nothing.
pub fn read_page(fork: &mut OpenFork, text: &PlainText, query: &ReadQuery) -> Result<BlockPage, ForkError> {
    let (judge, lines) = (Judge { text, fork }, text.lines());
    let (first, named) = start(judge, query)?;
    let needle = query.find.as_deref().map(str::to_lowercase);
    let is_named = |row: &Row| named.as_ref().is_none_or(|it| row.lines == it.lines && row.id == it.id);
    let rows = rows_from(judge, first).take_while(|_| query.kind.is_none()).skip_while(|row| !is_named(row));
    let (mut views, mut shown, mut bytes, mut next) = (Vec::<BlockView>::new(), Vec::new(), 0, None);
    for row in rows.skip(usize::from(matches!(query.start, Start::After(_)))) {
        let is_wanted = |text: &&String| needle.as_ref().is_none_or(|needle| text.to_lowercase().contains(needle));
        let Some(block) = row.text.as_ref().filter(is_wanted) else { continue };
        if !views.is_empty() && (views.len() >= query.limit || bytes >= query.max_bytes) {
            next = views.last().map(|view| view.id.clone());
            break;
        }
        bytes += block.len() + if query.short_ids { SHORT_ID_BYTES } else { row.id.len() + 1 };
        let before = row.lines.clone().filter(|_| query.with_before && !row.suggestions.is_empty());
        let editable = covers(judge, &row);
        shown.extend(row.lines.map(|within| lines.id(within.end)));
        views.push(BlockView {
            id: row.id,
            block: block.as_str().into(),
            editable,
            reason: (!editable).then(|| OUT_OF_SCOPE.to_owned()),
            before: before.map(|within| with_line_feeds(&lines.passage(within).text).into()),
            ..BlockView::default()
        });
    }
    let skips_top = matches!(query.start, Start::BeforeFocus(_)) && lines.end_above(first).is_some();
    let now = text.common.snapshots.now();
    shown.into_iter().for_each(|line| note_shown(fork, text, line, now));
    Ok(BlockPage { skips_top, is_plain: true, ..finish_page(fork, None, query, views, next, now) })
}

/// The end of the line that a read begins at, and the row that it names there.
fn start(judge: Judge, query: &ReadQuery) -> Result<(UnitPlace, Option<Row>), ForkError> {
    let (lines, top) = (judge.lines(), judge.lines().end(UnitPlace::START));
    match &query.start {
        Start::Top => Ok((top, None)),
        Start::At(given) | Start::After(given) => {
            let id = judge.fork.long_id(given);
            let shared = || lines.end_of(ItemId::parse(&id)?).map(|end| (row_of(judge, end), end));
            let (row, near) =
                named_row(judge, &id).or_else(shared).ok_or_else(|| ForkError::UnknownBlock(given.clone()))?;
            Ok((near, Some(row)))
        }
        Start::BeforeFocus(count) => {
            let focused = judge.fork.focus.ids().find_map(|id| lines.place(ItemId::parse(id)?));
            let (mut first, mut room) = (focused.map_or(top, |at| lines.end(at)), query.max_bytes / 3);
            for _ in 0..*count {
                let Some(above) = lines.end_above(first) else { break };
                let Some(left) = room.checked_sub(lines.passage(above..above).text.len()) else { break };
                (first, room) = (above, left);
            }
            Ok((first, None))
        }
    }
}

/// Notes that a read showed a line, if that tells anything new.
fn note_shown(fork: &mut OpenFork, text: &PlainText, line: ItemId, now: Moment) {
    let id = line.spell();
    let states = fork.reads.states(&id);
    let (mut kept, mut since) = (states.len(), now);
    if let Some(&BlockRead { since: first, at: Some(at), .. }) = states.last().filter(|last| last.block == line) {
        if text.common.snapshots.unchanged_until(line, at).is_none() {
            return;
        }
        if text.line_at(line, at).map(|then| then.text) == text.line(line).map(|now| now.text) {
            (kept, since) = (kept - 1, first);
        }
    }
    fork.reads.note_state(&id, kept, BlockRead { since, at: Some(now), block: line });
}
