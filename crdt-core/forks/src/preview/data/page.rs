//! Reads a page of a JSON document. Its blocks are the children of the roots, and a large one is given by its own.

use super::plan::DataPlan;
use crate::api::{BlockPage, BlockView, CursorView, ReadQuery, SelectionView, Start};
use crate::change::value::{is_within, named_children, pointer_of, value_named};
use crate::error::ForkError;
use crate::fork::{BlockRead, OpenFork, public_id};
use crate::items::Weight;
use crate::layout::json::Datum;
use crate::shared::{ALL_DATA, SharedData};
use std::sync::Arc;
use yfork_content::Format;

/// The id under which the log of reads has the latest read of any block.
pub const WHOLE_READ: &str = "";
/// About 8 KB of JSON with short strings, or 32 KB of text.
const MAX_BLOCK_WEIGHT: usize = 32 << 10;
const OUT_OF_SCOPE: &str = "it is outside the selection";
const FOREIGN: &str = "it is not JSON data";

type DataRow<'a> = (Vec<Arc<str>>, &'a Datum);

/// The part of a path that names the root's child. The log of reads goes by those.
pub fn block_path<T>(path: &[T]) -> &[T] {
    &path[..path.len().min(2)]
}

pub fn read_data_page(fork: &mut OpenFork, data: &SharedData, query: &ReadQuery) -> Result<BlockPage, ForkError> {
    let plan = DataPlan::new(data.today(), fork);
    let (shown, mut rows) = (plan.shown(), Vec::new());
    gather(&shown, &mut Vec::new(), &mut rows);
    let start = start(&rows, fork, query)?;
    let needle = query.find.as_deref().map(str::to_lowercase);
    let (mut blocks, mut bytes, mut next) = (Vec::<BlockView>::new(), 0, None);
    for (names, value) in
        rows[start..].iter().filter(|(names, _)| query.kind.as_deref().is_none_or(|it| *it == *names[0]))
    {
        let path = pointer_of(names);
        if needle.as_ref().is_some_and(|needle| !path.to_lowercase().contains(needle) && !mentions(value, needle)) {
            continue;
        }
        if !blocks.is_empty() && (blocks.len() >= query.limit || bytes >= query.max_bytes) {
            next = blocks.last().map(|block| block.id.clone());
            break;
        }
        let written = |value: &Datum| match value.to_json() {
            json if query.format == Format::Json => json,
            json => json.to_string().into(),
        };
        let before = value_named(&plan.top, names).filter(|before| query.with_before && before != value);
        let is_selected = fork.focus.selected().is_none_or(|it| it.blocks.iter().any(|outer| is_within(&path, outer)));
        let reason =
            if matches!(value, Datum::Foreign(_)) { Some(FOREIGN) } else { (!is_selected).then_some(OUT_OF_SCOPE) };
        bytes += path.len() + value.to_json().to_string().len();
        note_shown(fork, data, &plan.top, block_path(names));
        // A root that was once empty has been shown as a block itself.
        if !fork.reads.states(&pointer_of(&names[..1])).is_empty() {
            note_shown(fork, data, &plan.top, &names[..1]);
        }
        // An array's length names its end, whatever an earlier read had there.
        if let Some(list) = shown.field(&names[0]).and_then(Datum::as_list)
            && names.get(1).is_none_or(|name| list.named(name) == list.entries.len().checked_sub(1))
        {
            note_shown(fork, data, &plan.top, &[names[0].clone(), list.entries.len().to_string().into()]);
        }
        blocks.push(BlockView {
            id: public_id(&path),
            path: Some(path),
            block: written(value),
            editable: reason.is_none(),
            reason: reason.map(str::to_owned),
            before: before.map(written),
            ..BlockView::default()
        });
    }
    let now = data.now();
    fork.reads.note_state(WHOLE_READ, 0, BlockRead { since: now, at: Some(now), block: ALL_DATA });
    fork.reads.note_lists(Some(Arc::new(plan.lists(&[]))));
    Ok(BlockPage {
        is_plain: false,
        blocks,
        base: fork.reads.note_read(now),
        next,
        selection: fork.focus.selected().map(|it| SelectionView {
            blocks: it.blocks.iter().map(|path| public_id(path)).collect(),
            text: None,
            place: None,
        }),
        cursor: fork.focus.cursor().map(|it| CursorView { block: public_id(&it.block), text_before: None }),
        skips_top: start > 0 && matches!(query.start, Start::BeforeFocus(_)),
    })
}

fn gather<'a>(value: &'a Datum, names: &mut Vec<Arc<str>>, rows: &mut Vec<DataRow<'a>>) {
    let is_parted = value.children().next().is_some() && (names.len() < 2 || value.weight() > MAX_BLOCK_WEIGHT);
    if !is_parted {
        return rows.extend((!names.is_empty()).then(|| (names.clone(), value)));
    }
    for (name, child) in named_children(value) {
        names.push(name);
        gather(child, names, rows);
        names.pop();
    }
}

/// The index of the first row.
fn start(rows: &[DataRow], fork: &OpenFork, query: &ReadQuery) -> Result<usize, ForkError> {
    let holds = |id: &str, (names, _): &DataRow| {
        let path = pointer_of(names);
        [id, id.strip_suffix('$').unwrap_or(id)].iter().any(|id| is_within(&path, id) || is_within(id, &path))
    };
    let unknown = |id: &String| ForkError::UnknownBlock(id.clone());
    match &query.start {
        Start::Top => Ok(0),
        Start::At(id) => rows.iter().position(|row| holds(id, row)).ok_or_else(|| unknown(id)),
        Start::After(id) => rows.iter().rposition(|row| holds(id, row)).map(|at| at + 1).ok_or_else(|| unknown(id)),
        Start::BeforeFocus(count) => {
            let focus = fork.focus.ids().next().and_then(|id| rows.iter().position(|row| holds(id, row))).unwrap_or(0);
            let sizes = rows[..focus].iter().rev().take(*count).map(|(_, value)| value.to_json().to_string().len());
            let fitting = sizes.scan(query.max_bytes / 3, |room, size| room.checked_sub(size).map(|left| *room = left));
            Ok(focus - fitting.count())
        }
    }
}

fn mentions(value: &Datum, needle: &str) -> bool {
    let has = |text: &str| text.to_lowercase().contains(needle);
    match value {
        Datum::Object(object) => object.fields().any(|(key, field)| has(key) || mentions(field, needle)),
        Datum::List(list) => list.entries.iter().any(|entry| mentions(entry, needle)),
        _ => value.as_str().map_or_else(|| has(&value.to_json().to_string()), |text| has(text)),
    }
}

/// Notes that a read showed a block as it is today. A state that reads the same as the last takes its place.
fn note_shown(fork: &mut OpenFork, data: &SharedData, today: &Datum, names: &[Arc<str>]) {
    let (id, now) = (pointer_of(names), data.now());
    let states = fork.reads.states(&id);
    let (mut kept, mut since) = (states.len(), now);
    if let Some(&BlockRead { since: first, at: Some(at), .. }) = states.last() {
        if at == now {
            return;
        }
        if data.at(at).is_some_and(|then| value_named(&then, names) == value_named(today, names)) {
            (kept, since) = (kept - 1, first);
        }
    }
    fork.reads.note_state(&id, kept, BlockRead { since, at: Some(now), block: ALL_DATA });
}
