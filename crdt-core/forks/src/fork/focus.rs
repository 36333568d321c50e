//! Where the user was when the fork opened: the selection, which limits operations, and the cursor.

use crate::api::{Selection, SelectionPlace};
use crate::error::ForkError;
use crate::items::{ItemId, YElement, units};
use crate::layout::{Detail, Layout};
use crate::shared::Blocks;
use serde_json::Value;
use std::collections::HashSet;
use yfork_content::{Schema, plain_text};
use yrs::StickyIndex;

/// How much text before the cursor, and how much of a selection, is kept to show a writer where they are.
const CURSOR_CHARS: usize = 200;
const SELECTION_CHARS: usize = 20_000;
/// About the memory that one selected block takes.
const BLOCK_WEIGHT: usize = 128;

#[derive(Default)]
pub struct Focus {
    /// None for a fork of the whole document.
    selected: Option<Selected>,
    cursor: Option<Cursor>,
    /// The selected ids, for lookup.
    scope: HashSet<String>,
    is_unsaved: bool,
}

#[derive(Clone, Default)]
pub struct Selected {
    /// Their ids, in reading order.
    pub blocks: Vec<String>,
    /// For a selection that was given as a range: its text, and where that was.
    pub text: Option<String>,
    pub place: Option<SelectionPlace>,
}

#[derive(Clone)]
pub struct Cursor {
    pub block: String,
    pub text_before: Option<String>,
}

impl Focus {
    pub fn new(selected: Option<Selected>, cursor: Option<Cursor>) -> Self {
        let scope = selected.iter().flat_map(|selected| selected.blocks.clone()).collect();
        Self { selected, cursor, scope, is_unsaved: true }
    }

    /// Finds a selection and a cursor as a request gives them.
    pub fn find(
        selection: Option<Selection>,
        cursor: Option<Value>,
        blocks: &Blocks,
        schema: &Schema,
    ) -> Result<Self, ForkError> {
        let cursor = cursor.map(|cursor| cursor.get("block").cloned().unwrap_or(cursor));
        let (selected, cursor) = match selection {
            // A document with no blocks has nothing to freeze, and a range of no length is a cursor.
            _ if blocks.first_child(None).is_none() => (None, None),
            Some(Selection::Range { anchor, head }) if anchor == head => (None, cursor.or(Some(head))),
            Some(Selection::Range { anchor, head }) => (Some(select_range([&anchor, &head], blocks, schema)?), cursor),
            Some(Selection::Blocks { blocks: ids }) => (Some(select_blocks(&ids, blocks)?), cursor),
            None => (None, cursor),
        };
        Ok(Self::new(selected, cursor.map(|cursor| find_cursor(cursor, blocks)).transpose()?.flatten()))
    }

    pub fn selected(&self) -> Option<&Selected> {
        self.selected.as_ref()
    }

    pub fn cursor(&self) -> Option<&Cursor> {
        self.cursor.as_ref()
    }

    pub fn weight(&self) -> usize {
        self.scope.len() * BLOCK_WEIGHT
    }

    /// Whether operations may change the block with this id.
    pub fn covers(&self, id: &str) -> bool {
        self.selected.is_none() || self.scope.contains(id)
    }

    /// Takes a block that an accept wrote into the selection, if there is one.
    pub fn extend(&mut self, id: String) {
        if let Some(selected) = self.selected.as_mut().filter(|_| self.scope.insert(id.clone())) {
            selected.blocks.push(id);
            self.is_unsaved = true;
        }
    }

    /// The ids of the selected blocks, then that of the cursor's.
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.selected.iter().flat_map(|selected| &selected.blocks).chain(self.cursor.iter().map(|it| &it.block))
    }

    /// Drops the words that it copied from the document.
    pub fn forget_text(&mut self) {
        self.selected.iter_mut().for_each(|selected| (selected.text, selected.place) = (None, None));
        self.cursor.iter_mut().for_each(|cursor| cursor.text_before = None);
        self.is_unsaved = true;
    }

    /// Whether it has changed since the last call.
    pub fn take_unsaved(&mut self) -> bool {
        std::mem::take(&mut self.is_unsaved)
    }
}

/// Reads a Yjs relative position.
pub fn parse_position(json: &Value) -> Result<StickyIndex, ForkError> {
    let malformed = || ForkError::InvalidSelection("a position is a Yjs relative position in JSON".to_owned());
    let is_too_large = |key: &&str| json[key]["client"].as_u64().is_some_and(|it| it >= ItemId::CLIENT_LIMIT);
    if ["item", "type"].iter().any(is_too_large) {
        return Err(malformed());
    }
    serde_json::from_value(json.clone()).map_err(|_| malformed())
}

/// A position, as a block and the text on either side of it there.
struct Point {
    block: ItemId,
    before: String,
    after: String,
    /// The row and column of the table cell that holds it, counted from 1.
    cell: Option<[u32; 2]>,
}

impl Point {
    /// Finds a Yjs relative position, unless the document does not have it.
    fn find(json: &Value, blocks: &Blocks) -> Result<Option<Self>, ForkError> {
        let Some(caret) = blocks.caret(&parse_position(json)?) else { return Ok(None) };
        let own = blocks.read_items(caret.block)?;
        let cell = cell_at(&own, caret.holder, caret.index, blocks.layout);
        let mut point = Self { block: caret.block, before: String::new(), after: String::new(), cell };
        let mut passed = !caret.is_in_text && caret.index == 0;
        for (number, text) in own.texts().into_iter().enumerate() {
            let holds = text.id == caret.holder;
            let separator = if number == 0 { "" } else { "\n" };
            let mut remaining = caret.index + units(separator);
            for value in separator.chars().chain(text.runs.iter().flat_map(|run| run.text.chars())) {
                passed |= holds && remaining == 0;
                remaining = remaining.saturating_sub(value.len_utf16() as u32);
                if passed { &mut point.after } else { &mut point.before }.push(value);
            }
            passed |= holds;
        }
        Ok(Some(point))
    }
}

/// The row and column of the cell that holds a position, or that directly follows it.
fn cell_at(block: &YElement, holder: ItemId, index: u32, layout: &dyn Layout) -> Option<[u32; 2]> {
    let way = block.way_to(holder)?;
    let table = way.iter().rposition(|(element, _)| layout.is_table(&element.name))?;
    let column = way.get(table + 1).map_or(index, |(_, column)| *column as u32);
    Some([1 + way[table].1 as u32, 1 + column])
}

fn named_block(id: &str, blocks: &Blocks) -> Option<ItemId> {
    blocks.by_id(id.trim().strip_suffix('$').unwrap_or(id.trim()))
}

fn last_chars(text: &str) -> String {
    text.chars().skip(text.chars().count().saturating_sub(CURSOR_CHARS)).collect()
}

fn find_cursor(cursor: Value, blocks: &Blocks) -> Result<Option<Cursor>, ForkError> {
    if let Value::String(id) = cursor {
        let block = named_block(&id, blocks).ok_or(ForkError::UnknownBlock(id))?;
        return Ok(Some(Cursor { block: blocks.id_of(block), text_before: None }));
    }
    // A cursor only guides the writer, so one in text that has not arrived yet is no reason to refuse.
    let point = Point::find(&cursor, blocks)?;
    Ok(point.map(|point| Cursor { block: blocks.id_of(point.block), text_before: Some(last_chars(&point.before)) }))
}

fn ids_of(chosen: impl Iterator<Item = ItemId>, blocks: &Blocks) -> Vec<String> {
    chosen.filter(|block| !blocks.is_wrapper(*block)).map(|block| blocks.id_of(block)).collect()
}

fn select_blocks(given: &[String], blocks: &Blocks) -> Result<Selected, ForkError> {
    if given.is_empty() {
        return Err(ForkError::InvalidSelection("it names no block".to_owned()));
    }
    let mut chosen = HashSet::new();
    for id in given {
        let unknown = || ForkError::InvalidSelection(format!("there is no block `{id}`"));
        let block = named_block(id, blocks).ok_or_else(unknown)?;
        if chosen.insert(block) {
            chosen.extend(blocks.descendants(Some(block)));
        }
    }
    let in_order = blocks.descendants(None).into_iter().filter(|block| chosen.contains(block));
    Ok(Selected { blocks: ids_of(in_order, blocks), ..Selected::default() })
}

fn select_range([anchor, head]: [&Value; 2], blocks: &Blocks, schema: &Schema) -> Result<Selected, ForkError> {
    let missing = || ForkError::InvalidSelection("its text was deleted or has not reached the server yet".to_owned());
    let mut ends = [Point::find(anchor, blocks)?.ok_or_else(missing)?, Point::find(head, blocks)?.ok_or_else(missing)?];
    let all = blocks.descendants(None);
    let index = |point: &Point| all.iter().position(|block| *block == point.block).unwrap_or(0);
    ends.sort_by_key(|point| (index(point), point.before.len()));
    let [start, end] = ends;
    // A selection that only touches the start of its last block, as after a triple click, does not include it.
    let grazes = start.block != end.block && end.before.is_empty() && !end.after.is_empty();
    let chosen = all[index(&start)..=index(&end) - usize::from(grazes)].iter().copied();
    let texts = chosen.clone().filter(|block| !blocks.is_wrapper(*block));
    let texts = texts.map(|block| match (block == start.block, block == end.block) {
        (true, true) => end.before[start.before.len()..].to_owned(),
        (true, false) => start.after.clone(),
        (false, true) => end.before.clone(),
        (false, false) => blocks.read(block, Detail::Words).map(|node| plain_text(&node, schema)).unwrap_or_default(),
    });
    let chars = texts.flat_map(|text| text.chars().chain(['\n']).collect::<Vec<_>>()).take(SELECTION_CHARS);
    let text = chars.collect::<String>().trim_matches('\n').to_owned();
    let place = SelectionPlace {
        text_before: last_chars(&start.before),
        occurrence: if text.is_empty() { 1 } else { 1 + start.before.matches(&text).count() },
        cells: start.cell.zip(end.cell).filter(|_| start.block == end.block).map(<[_; 2]>::from),
    };
    Ok(Selected { blocks: ids_of(chosen, blocks), text: Some(text), place: Some(place) })
}
