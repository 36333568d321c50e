//! Where the user was when the fork opened: the selection, which limits operations, and the cursor.

use super::bounds::{Bounds, cell_at};
use crate::api::{Selection, SelectionPlace};
use crate::error::ForkError;
use crate::items::{ItemId, YElement, units};
use crate::layout::{Caret, Detail};
use crate::parts::{PartTree, named_parts, part_id, split_part_id};
use crate::shared::Blocks;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use yfork_content::{Schema, plain_text};
use yrs::StickyIndex;

/// How much text before the cursor, and how much of a selection, is kept to show a writer where they are.
const CURSOR_CHARS: usize = 200;
const SELECTION_CHARS: usize = 20_000;
/// About the memory that one selected block takes.
const BLOCK_WEIGHT: usize = 128;
const BOUND_WEIGHT: usize = 32;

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
    /// The ids of the list items, rows and other parts that were named.
    pub parts: Vec<String>,
    pub bounds: Bounds,
}

#[derive(Clone)]
pub struct Cursor {
    pub block: String,
    pub text_before: Option<String>,
}

impl Selected {
    /// A range of text that follows `before` in the first of these blocks.
    pub fn of_text(blocks: Vec<String>, before: &str, text: &str) -> Self {
        let text = String::from_iter(text.chars().take(SELECTION_CHARS)).trim_matches('\n').to_owned();
        let occurrence = if text.is_empty() { 1 } else { 1 + before.matches(&text).count() };
        let place = SelectionPlace { text_before: last_chars(before), occurrence, cells: None };
        Self { blocks, text: Some(text), place: Some(place), ..Self::default() }
    }
}

impl Cursor {
    /// A cursor that follows this text in a block.
    pub fn after(block: String, text: &str) -> Self {
        Self { block, text_before: Some(last_chars(text)) }
    }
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
            Some(Selection::Blocks { blocks: ids }) => (Some(select_blocks(&ids, blocks, schema)?), cursor),
            None => (None, cursor),
        };
        Ok(Self::new(selected, cursor.map(|cursor| find_cursor(cursor, blocks, schema)).transpose()?.flatten()))
    }

    pub fn selected(&self) -> Option<&Selected> {
        self.selected.as_ref()
    }

    pub fn cursor(&self) -> Option<&Cursor> {
        self.cursor.as_ref()
    }

    pub fn weight(&self) -> usize {
        let bounds =
            self.selected.as_ref().map_or(0, |it| it.bounds.len() * BOUND_WEIGHT + it.parts.len() * BLOCK_WEIGHT);
        self.scope.len() * BLOCK_WEIGHT + bounds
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

    /// See [`Bounds::follow`].
    pub fn follow(
        &mut self,
        before: &[(&YElement, bool)],
        after: impl Iterator<Item = YElement>,
        copy: impl Fn(ItemId) -> Option<ItemId>,
        schema: &Schema,
    ) {
        let covered = before.iter().filter(|(_, is_covered)| *is_covered).count();
        let may_mix = |it: &&mut Selected| covered > 0 && (covered < before.len() || !it.bounds.is_empty());
        if let Some(selected) = self.selected.as_mut().filter(may_mix) {
            selected.bounds.follow(before, &Vec::from_iter(after), copy, schema);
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
    caret: Caret,
    before: String,
    after: String,
    /// The row and column of the table cell that holds it, counted from 1.
    cell: Option<[u32; 2]>,
}

impl Point {
    /// Finds a Yjs relative position, unless the document does not have it.
    fn find(json: &Value, blocks: &Blocks, schema: &Schema) -> Result<Option<Self>, ForkError> {
        let Some(caret) = blocks.caret(&parse_position(json)?) else { return Ok(None) };
        let own = blocks.read_items(caret.block)?;
        let cell = cell_at(&own, &caret, schema).map(|(_, place)| place.map(|index| 1 + index as u32));
        let (mut before, mut after) = (String::new(), String::new());
        let mut passed = !caret.is_in_text && caret.index == 0;
        for (number, text) in own.texts().into_iter().enumerate() {
            let holds = text.id == caret.holder;
            let separator = if number == 0 { "" } else { "\n" };
            let mut remaining = caret.index + units(separator);
            for value in separator.chars().chain(text.runs.iter().flat_map(|run| run.text.chars())) {
                passed |= holds && remaining == 0;
                remaining = remaining.saturating_sub(value.len_utf16() as u32);
                if passed { &mut after } else { &mut before }.push(value);
            }
            passed |= holds;
        }
        Ok(Some(Self { block: caret.block, caret, before, after, cell }))
    }
}

fn named_block(id: &str, blocks: &Blocks) -> Option<ItemId> {
    blocks.by_id(bare(id))
}

fn bare(id: &str) -> &str {
    id.trim().strip_suffix('$').unwrap_or(id.trim())
}

/// The block of the part that an id names, and the part's key.
fn named_part<'a>(id: &'a str, blocks: &Blocks) -> Option<(ItemId, &'a str)> {
    split_part_id(bare(id)).and_then(|(block, key)| Some((blocks.by_id(block)?, key)))
}

fn last_chars(text: &str) -> String {
    text.chars().skip(text.chars().count().saturating_sub(CURSOR_CHARS)).collect()
}

fn find_cursor(cursor: Value, blocks: &Blocks, schema: &Schema) -> Result<Option<Cursor>, ForkError> {
    if let Value::String(id) = cursor {
        let block =
            named_block(&id, blocks).or_else(|| Some(named_part(&id, blocks)?.0)).ok_or(ForkError::UnknownBlock(id))?;
        return Ok(Some(Cursor { block: blocks.id_of(block), text_before: None }));
    }
    // A cursor only guides the writer, so one in text that has not arrived yet is no reason to refuse.
    let point = Point::find(&cursor, blocks, schema)?;
    Ok(point.map(|point| Cursor::after(blocks.id_of(point.block), &point.before)))
}

fn ids_of(chosen: impl Iterator<Item = ItemId>, blocks: &Blocks) -> Vec<String> {
    chosen.filter(|block| !blocks.is_wrapper(*block)).map(|block| blocks.id_of(block)).collect()
}

fn select_blocks(given: &[String], blocks: &Blocks, schema: &Schema) -> Result<Selected, ForkError> {
    if given.is_empty() {
        return Err(ForkError::InvalidSelection("it names no block".to_owned()));
    }
    let unknown = |id: &str| ForkError::InvalidSelection(format!("there is no block `{id}`"));
    let (mut chosen, mut by_part) = (HashSet::new(), BTreeMap::<ItemId, BTreeMap<&str, &str>>::new());
    for id in given {
        if let Some(block) = named_block(id, blocks) {
            if chosen.insert(block) {
                chosen.extend(blocks.descendants(Some(block)));
            }
        } else {
            let (block, key) = named_part(id, blocks).ok_or_else(|| unknown(id))?;
            by_part.entry(block).or_default().insert(key, id);
        }
    }
    let (mut selected, mut in_order, mut texts) = (Selected::default(), Vec::new(), Vec::new());
    let is_only_parts = chosen.is_empty();
    for block in blocks.descendants(None) {
        if let Some(mut keys) = by_part.remove(&block).filter(|_| !chosen.contains(&block)) {
            let (own, id, mut kept) = (blocks.read_items(block)?, blocks.id_of(block), BTreeSet::new());
            let tree = PartTree::of_shared(&own, schema);
            for part in named_parts(&tree).into_iter().filter(|part| keys.remove(part.key.as_str()).is_some()) {
                kept.extend(tree.origin(part.index));
                selected.parts.push(part_id(&id, &part.key));
                texts.push(plain_text(&tree.node(part.index), schema));
            }
            keys.values().next().map_or(Ok(()), |id| Err(unknown(id)))?;
            selected.bounds.keep_only(&own, &kept, schema);
        } else if !chosen.contains(&block) {
            continue;
        }
        in_order.push(block);
    }
    let text = is_only_parts.then(|| texts.join("\n").chars().take(SELECTION_CHARS).collect());
    Ok(Selected { blocks: ids_of(in_order.into_iter(), blocks), text, ..selected })
}

fn select_range([anchor, head]: [&Value; 2], blocks: &Blocks, schema: &Schema) -> Result<Selected, ForkError> {
    let missing = || ForkError::InvalidSelection("its text was deleted or has not reached the server yet".to_owned());
    let mut ends = [
        Point::find(anchor, blocks, schema)?.ok_or_else(missing)?,
        Point::find(head, blocks, schema)?.ok_or_else(missing)?,
    ];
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
    let mut selected = Selected::of_text(ids_of(chosen, blocks), &start.before, &String::from_iter(chars));
    let cells = start.cell.zip(end.cell).filter(|_| start.block == end.block).map(<[_; 2]>::from);
    selected.place.iter_mut().for_each(|place| place.cells = cells);
    let mut bounds = Bounds::default();
    for block in BTreeSet::from([start.block, end.block]).into_iter().filter(|it| !(grazes && *it == end.block)) {
        let ends = [&start, &end].map(|point| Some(&point.caret).filter(|_| point.block == block));
        bounds.keep_range(&blocks.read_items(block)?, ends, schema);
    }
    Ok(Selected { bounds, ..selected })
}
