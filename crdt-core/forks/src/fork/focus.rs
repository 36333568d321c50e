//! Where the user was when the fork opened: the selection, which limits operations, and the cursor.

use super::blocks::{Block, ancestry};
use super::ids::public;
use super::nodes::text_of;
use super::{CursorView, Fork, ForkError, Selection, SelectionPlace, SelectionView};
use crate::ydoc::ItemId;
use crate::ydoc::tree::units;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashSet;
use yrs::{StickyIndex, XmlFragment, XmlOut};

/// How much text before the cursor, and how much of a selection, is kept to show a writer where they are.
const CURSOR_CHARS: usize = 200;
const SELECTION_CHARS: usize = 20_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Focus {
    /// Block ids in reading order; none for a fork of the whole document.
    selected: Option<Vec<String>>,
    selected_text: Option<String>,
    #[serde(default)]
    selected_place: Option<SelectionPlace>,
    cursor: Option<String>,
    text_before_cursor: Option<String>,
    /// `selected` for lookup, made on first use.
    #[serde(skip)]
    scope: HashSet<String>,
}

impl Focus {
    pub fn is_selection(&self) -> bool {
        self.selected.is_some()
    }

    pub fn covers(&mut self, id: &str) -> bool {
        let Some(selected) = &self.selected else { return true };
        if self.scope.is_empty() {
            self.scope.extend(selected.iter().cloned());
        }
        self.scope.contains(id)
    }

    /// Takes in a block that an accept wrote.
    pub fn extend(&mut self, id: String) {
        if !self.covers(&id) {
            self.scope.insert(id.clone());
            self.selected.get_or_insert_default().push(id);
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.selected.iter().flatten().chain(&self.cursor)
    }
}

/// A position, as a block and the text on either side of it there.
struct Point {
    block: Block,
    before: String,
    after: String,
    /// The row and column of the table cell that holds it.
    cell: Option<[u32; 2]>,
}

fn last_chars(text: &str) -> String {
    text.chars().skip(text.chars().count().saturating_sub(CURSOR_CHARS)).collect()
}

impl Fork<'_> {
    pub(super) fn set_focus(&mut self, selection: Option<Selection>, cursor: Option<Value>) -> Result<(), ForkError> {
        let mut focus = Focus::default();
        let mut cursor = cursor.map(|cursor| cursor.get("block").cloned().unwrap_or(cursor));
        match selection {
            // A document with no blocks has nothing to freeze, and a range of no length is a cursor.
            _ if self.blocks.first_child(None).is_none() => cursor = None,
            Some(Selection::Range { anchor, head }) if anchor == head => cursor = cursor.or(Some(head)),
            Some(Selection::Range { anchor, head }) => self.select_range(&anchor, &head, &mut focus)?,
            Some(Selection::Blocks { blocks }) => focus.selected = Some(self.select_blocks(&blocks)?),
            None => {}
        }
        if let Some(cursor) = cursor {
            self.place_cursor(cursor, &mut focus)?;
        }
        self.state.head.focus = focus;
        self.save_head();
        Ok(())
    }

    fn place_cursor(&mut self, cursor: Value, focus: &mut Focus) -> Result<(), ForkError> {
        if let Value::String(id) = cursor {
            let block = self.by_id(&self.long_id(&id)).ok_or(ForkError::UnknownBlock(id))?;
            focus.cursor = Some(self.id_of(&block));
        // A cursor only guides the writer, so one in text that has not arrived yet is no reason to refuse.
        } else if let Some(Point { block, before, .. }) = self.point(&cursor)? {
            focus.cursor = Some(self.id_of(&block));
            focus.text_before_cursor = Some(last_chars(&before));
        }
        Ok(())
    }

    fn select_blocks(&mut self, given: &[String]) -> Result<Vec<String>, ForkError> {
        if given.is_empty() {
            return Err(ForkError::InvalidSelection("it names no block".to_owned()));
        }
        let mut chosen = HashSet::new();
        for id in given {
            let unknown = || ForkError::InvalidSelection(format!("there is no block `{id}`"));
            let block = self.by_id(&self.long_id(id)).ok_or_else(unknown)?;
            if chosen.insert(ItemId::of(&block)) {
                chosen.extend(self.blocks.descendants(Some(&block)).iter().map(ItemId::of));
            }
        }
        let blocks = self.blocks.descendants(None).into_iter().filter(|block| chosen.contains(&ItemId::of(block)));
        Ok(blocks.map(|block| self.id_of(&block)).collect())
    }

    fn select_range(&mut self, anchor: &Value, head: &Value, focus: &mut Focus) -> Result<(), ForkError> {
        let missing =
            || ForkError::InvalidSelection("its text was deleted or has not reached the server yet".to_owned());
        let mut ends = [self.point(anchor)?.ok_or_else(missing)?, self.point(head)?.ok_or_else(missing)?];
        let all = self.blocks.descendants(None);
        let index = |point: &Point| all.iter().position(|block| *block == point.block).unwrap_or(0);
        ends.sort_by_key(|point| (index(point), point.before.len()));
        let [start, end] = ends;
        // A selection that only touches the start of its last block, as after a triple click, does not include it.
        let grazes = start.block != end.block && end.before.is_empty() && !end.after.is_empty();
        let blocks = &all[index(&start)..=index(&end) - usize::from(grazes)];
        let texts = blocks.iter().map(|block| match (*block == start.block, *block == end.block) {
            (true, true) => end.before[start.before.len()..].to_owned(),
            (true, false) => start.after.clone(),
            (false, true) => end.before.clone(),
            (false, false) => self.blocks.own_node(block).map(|node| text_of(&node)).unwrap_or_default(),
        });
        let chars = texts.flat_map(|text| text.chars().chain(['\n']).collect::<Vec<_>>()).take(SELECTION_CHARS);
        let text = chars.collect::<String>().trim_matches('\n').to_owned();
        focus.selected_place = Some(SelectionPlace {
            text_before: last_chars(&start.before),
            occurrence: if text.is_empty() { 1 } else { 1 + start.before.matches(&text).count() },
            cells: start.cell.zip(end.cell).filter(|_| start.block == end.block).map(<[_; 2]>::from),
        });
        focus.selected_text = Some(text);
        focus.selected = Some(blocks.iter().map(|block| self.id_of(block)).collect());
        Ok(())
    }

    /// Finds a Yjs relative position, unless the document does not have it.
    fn point(&mut self, json: &Value) -> Result<Option<Point>, ForkError> {
        let malformed = || ForkError::InvalidSelection("a position is a Yjs relative position in JSON".to_owned());
        // yrs takes the 53 bits of a client id on trust.
        if ["item", "type"].iter().any(|key| json[key]["client"].as_u64().is_some_and(|client| client >= 1 << 53)) {
            return Err(malformed());
        }
        let position: StickyIndex = serde_json::from_value(json.clone()).map_err(|_| malformed())?;
        let Some((block, holder, index)) = self.blocks.at(&position) else { return Ok(None) };
        let own = self.blocks.own(&block)?;
        let mut point =
            Point { block, before: String::new(), after: String::new(), cell: self.cell_at(&holder, index) };
        let mut passed = !matches!(holder, XmlOut::Text(_)) && index == 0;
        for (number, text) in own.texts().into_iter().enumerate() {
            let holds = text.id == ItemId::of(&holder);
            let separator = if number == 0 { "" } else { "\n" };
            let mut remaining = index + units(separator);
            for value in separator.chars().chain(text.runs.iter().flat_map(|run| run.text.chars())) {
                passed |= holds && remaining == 0;
                remaining = remaining.saturating_sub(value.len_utf16() as u32);
                if passed { &mut point.after } else { &mut point.before }.push(value);
            }
            passed |= holds;
        }
        Ok(Some(point))
    }

    /// The row and column of the cell that holds a position, or that directly follows it.
    fn cell_at(&self, holder: &XmlOut, index: u32) -> Option<[u32; 2]> {
        let path = Vec::from_iter(ancestry(holder.clone()).filter_map(XmlOut::into_xml_element));
        let row = path.iter().position(|element| &**element.tag() == "tableRow")?;
        let index_of = |at: usize| {
            let mut siblings = path.get(at + 1)?.children(self.blocks.reader.txn());
            siblings.position(|sibling| ItemId::of(&sibling) == ItemId::of(&path[at])).map(|index| index as u32)
        };
        Some([1 + index_of(row)?, 1 + row.checked_sub(1).map_or(Some(index), index_of)?])
    }

    pub(super) fn focus_views(&mut self, short_ids: bool) -> (Option<SelectionView>, Option<CursorView>) {
        let Focus { selected, selected_text, cursor, text_before_cursor, .. } = &self.state.head.focus;
        let (selected, text, cursor, text_before) =
            (selected.clone(), selected_text.clone(), cursor.clone(), text_before_cursor.clone());
        let place = self.state.head.focus.selected_place.clone();
        let mut name = |id: &String| if short_ids { public(&self.short_id(id)) } else { public(id) };
        let selection = selected.map(|ids| SelectionView { blocks: ids.iter().map(&mut name).collect(), text, place });
        (selection, cursor.map(|id| CursorView { block: name(&id), text_before }))
    }
}
