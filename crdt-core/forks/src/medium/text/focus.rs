//! A selection and a cursor in plain text.

use crate::api::Selection;
use crate::change::with_line_feeds;
use crate::error::ForkError;
use crate::fork::{Cursor, Focus, Selected};
use crate::items::ItemId;
use crate::shared::Lines;
use serde_json::Value;
use std::collections::BTreeSet;
use yfork_yjs::sequence::UnitPlace;

/// Finds a selection and a cursor as a request gives them.
pub fn find(selection: Option<Selection>, cursor: Option<Value>, root: &str, lines: Lines) -> Result<Focus, ForkError> {
    let mut cursor = cursor.map(|cursor| cursor.get("block").cloned().unwrap_or(cursor));
    let selected = match selection.filter(|_| lines.before(UnitPlace::END).is_some()) {
        Some(Selection::Range { anchor, head }) => {
            let missing = || ForkError::InvalidSelection("its text has not reached the server yet".to_owned());
            let [anchor, end] = [&anchor, &head].map(|json| place(json, root, lines)?.ok_or_else(missing));
            let (anchor, end) = (anchor?, end?);
            cursor = cursor.or((anchor == end).then_some(head));
            (anchor != end).then(|| select_range(anchor.min(end), anchor.max(end), lines))
        }
        Some(Selection::Blocks { blocks }) => Some(select_lines(&blocks, lines)?),
        None => None,
    };
    let cursor = match cursor {
        Some(Value::String(id)) => {
            let end = named_line(&id, lines).ok_or(ForkError::UnknownBlock(id))?;
            Some(Cursor { block: lines.id(end).spell(), text_before: None })
        }
        Some(json) => place(&json, root, lines)?.map(|at| {
            // The empty line after the last line break is no block.
            let at = lines.before(at).filter(|_| at == UnitPlace::END && lines.is_start(at)).unwrap_or(at);
            Cursor::after(lines.id(lines.end(at)).spell(), &lines.text(lines.start(at)..at))
        }),
        None => None,
    };
    Ok(Focus::new(selected, cursor))
}

/// The unit after a Yjs relative position, unless the text does not have that.
pub fn place(json: &Value, root: &str, lines: Lines) -> Result<Option<UnitPlace>, ForkError> {
    let malformed = || ForkError::InvalidSelection("a position is a Yjs relative position in JSON".to_owned());
    let holds_left = json["assoc"].as_i64().is_some_and(|assoc| assoc < 0);
    if json["item"].is_null() {
        let edge = lines.onward(if holds_left { UnitPlace::START } else { UnitPlace::END });
        return Ok((json["tname"].as_str().ok_or_else(malformed)? == root).then_some(edge));
    }
    let id: ItemId = serde_json::from_value(json["item"].clone()).map_err(|_| malformed())?;
    let at = lines.place(Some(id).filter(|id| id.client < ItemId::CLIENT_LIMIT).ok_or_else(malformed)?);
    Ok(at.map(|at| if holds_left { lines.after(at) } else { lines.onward(at) }))
}

fn named_line(id: &str, lines: Lines) -> Option<UnitPlace> {
    lines.end_of(ItemId::parse(id.trim().strip_suffix('$').unwrap_or(id.trim()))?)
}

fn select_lines(given: &[String], lines: Lines) -> Result<Selected, ForkError> {
    let unknown = |id| ForkError::InvalidSelection(format!("there is no block `{id}`"));
    let ends = given.iter().map(|id| named_line(id, lines).ok_or_else(|| unknown(id)));
    let ends: BTreeSet<UnitPlace> = ends.collect::<Result<_, _>>()?;
    if ends.is_empty() {
        return Err(ForkError::InvalidSelection("it names no block".to_owned()));
    }
    Ok(Selected { blocks: ends.into_iter().map(|end| lines.id(end).spell()).collect(), ..Selected::default() })
}

/// A selection that ends with a line break does not include the line after it.
fn select_range(start: UnitPlace, end: UnitPlace, lines: Lines) -> Selected {
    let blocks = lines.ends(start..lines.before(end).unwrap_or(end)).map(|end| lines.id(end).spell()).collect();
    Selected::of_text(blocks, &lines.text(lines.start(start)..start), &with_line_feeds(&lines.text(start..end)))
}
