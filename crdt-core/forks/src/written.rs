//! Each block's text with the Yjs items that hold it, so that a server can say who wrote it.

use crate::error::ForkError;
use crate::fork::public_id;
use crate::items::{ItemId, YChild, YElement};
use crate::layout::{Layout, Root, choose};
use crate::shared::{Blocks, Lines};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::iter::successors;
use yfork_content::{Editor, Schema, plain_text};
use yfork_yjs::codec::block::Kind;
use yfork_yjs::history::{ItemPiece, Owner, Past};
use yfork_yjs::sequence::UnitPlace;
use yrs::Any;
use yrs::encoding::read::Cursor;

/// A page ends with the block that brings it to this size.
const MAX_PAGE_BYTES: usize = 4 << 20;

/// Which blocks to read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WrittenQuery {
    /// The name of the root.
    pub fragment: Option<String>,
    /// Whose layout it has.
    pub editor: Option<Editor>,
    /// The page begins after the block with this id.
    pub after: Option<String>,
    /// The most blocks in the page.
    pub limit: usize,
}

/// Some blocks, in reading order.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct WrittenPage {
    /// Each block's id, and its plain text without that of the blocks nested in it.
    pub blocks: Vec<(String, Vec<WrittenText>)>,
    /// The id of the last block, if more follow.
    pub next: Option<String>,
}

/// A part of a block's plain text.
#[derive(Debug, Serialize, Deserialize)]
pub enum WrittenText {
    /// Characters with consecutive ids, from this one on.
    Characters(ItemId, String),
    /// What one item reads as, such as a mention or a number.
    Item(ItemId, String),
    /// What stands for a line break, or parts two cells or items.
    Separator(char),
}

impl WrittenPage {
    fn of(
        blocks: impl Iterator<Item = Result<(String, Vec<WrittenText>), ForkError>>,
        limit: usize,
    ) -> Result<Self, ForkError> {
        let (mut page, mut bytes) = (Self::default(), 0);
        for block in blocks {
            if page.blocks.len() >= limit || bytes >= MAX_PAGE_BYTES {
                page.next = page.blocks.last().map(|(id, _)| id.clone());
                break;
            }
            let (id, texts) = block?;
            bytes += id.len() + texts.iter().map(WrittenText::weight).sum::<usize>();
            page.blocks.push((id, texts));
        }
        Ok(page)
    }
}

impl WrittenText {
    fn weight(&self) -> usize {
        size_of::<Self>() + if let Self::Characters(_, text) | Self::Item(_, text) = self { text.len() } else { 0 }
    }
}

pub(crate) fn read_blocks(blocks: &Blocks, query: &WrittenQuery) -> Result<WrittenPage, ForkError> {
    let following = |block: &ItemId| {
        let mut upwards = std::iter::once(*block).chain(blocks.ancestors(*block));
        blocks.first_child(Some(*block)).or_else(|| upwards.find_map(|block| blocks.next(block)))
    };
    let first = match &query.after {
        Some(id) => {
            let block = blocks.by_id(id.strip_suffix('$').unwrap_or(id));
            following(&block.ok_or_else(|| ForkError::UnknownBlock(id.clone()))?)
        }
        None => blocks.first_child(None),
    };
    let schema = Schema::stock(blocks.layout.editor());
    let read = |block| {
        let mut texts = Vec::new();
        add_element(&blocks.read_items(block)?, blocks.layout, &schema, '\n', &mut texts);
        Ok((public_id(&blocks.id_of(block)), texts))
    };
    WrittenPage::of(successors(first, following).filter(|block| !blocks.is_wrapper(*block)).map(read), query.limit)
}

pub(crate) fn read_lines(lines: Lines, query: &WrittenQuery) -> Result<WrittenPage, ForkError> {
    let first = match &query.after {
        Some(id) => {
            let end = ItemId::parse(id.strip_suffix('$').unwrap_or(id)).and_then(|line| lines.end_of(line));
            lines.end_below(end.ok_or_else(|| ForkError::UnknownBlock(id.clone()))?)
        }
        None => Some(lines.end(UnitPlace::START)),
    };
    let ends =
        successors(first, |end| lines.end_below(*end)).filter(|end| *end != UnitPlace::END || !lines.is_blank(*end));
    let read = |end| {
        let runs = lines.passage(end..end).to_runs().into_iter();
        Ok((public_id(&lines.id(end).spell()), runs.map(|run| WrittenText::Characters(run.start, run.text)).collect()))
    };
    WrittenPage::of(ends.map(read), query.limit)
}

/// It reads as `plain_text` does.
fn add_element(element: &YElement, layout: &dyn Layout, schema: &Schema, newline: char, texts: &mut Vec<WrittenText>) {
    if element.name == layout.line_break() {
        return texts.push(WrittenText::Separator(newline));
    }
    if element.children.is_empty() {
        return texts.push(WrittenText::Item(element.id, plain_text(&element.shell(), schema)));
    }
    let has_text = element.children.iter().any(|child| matches!(child, YChild::Text(_)));
    let (between, newline) = match schema.is_table_row(&element.name) {
        true => (Some('\t'), ' '),
        false => ((!has_text && !schema.holds_inline(&element.shell())).then_some(newline), newline),
    };
    for (place, child) in element.children.iter().enumerate() {
        texts.extend(between.filter(|_| place > 0).map(WrittenText::Separator));
        match child {
            YChild::Element(inner) => add_element(inner, layout, schema, newline, texts),
            YChild::Text(text) => {
                texts.extend(text.runs.iter().map(|run| WrittenText::Characters(run.start, run.text.clone())));
            }
        }
    }
}

/// Reads a JSON document, in which each text and each plain value is a block, and its id is its JSON Pointer.
///
/// It takes a stored log, since a Y.Doc does not show the ids of values.
pub fn read_written_values(past: &Past, query: &WrittenQuery) -> Result<WrittenPage, ForkError> {
    let Root { fragment, .. } = choose(past, query.fragment.as_deref(), Some(Editor::Json))?;
    let mut values = Vec::new();
    for name in past.root_names().filter(|name| fragment.is_empty() || *name == fragment) {
        past.root(name).into_iter().for_each(|root| add_values(past, root, pointer("", name), &mut values));
    }
    let place_after = |id: &String| {
        let place = values.iter().position(|(pointer, _)| pointer == id);
        place.map(|place| place + 1).ok_or_else(|| ForkError::UnknownBlock(id.clone()))
    };
    let first = query.after.as_ref().map_or(Ok(0), place_after)?;
    WrittenPage::of(values.into_iter().skip(first).map(Ok), query.limit)
}

fn add_values(past: &Past, owner: Owner, path: String, values: &mut Vec<(String, Vec<WrittenText>)>) {
    let (mut text, mut length) = (Vec::new(), 0);
    for (key, pieces) in past.lists(owner) {
        for piece in pieces.filter(|piece| piece.alive) {
            let first = ItemId::from(piece.id);
            let mut path_of = |id: Option<String>| {
                length += usize::from(key.is_none());
                pointer(&path, &key.map(String::from).or(id).unwrap_or_else(|| (length - 1).to_string()))
            };
            match piece.kind {
                Kind::Text => text.push(WrittenText::Characters(first, String::from_utf8_lossy(&piece.content).into())),
                Kind::Type => {
                    let inner = Owner::Nested(piece.id);
                    let ids = past.lists(inner).filter(|(key, _)| *key == Some("id")).flat_map(|(_, pieces)| pieces);
                    let id = ids.filter(|piece| piece.alive).flat_map(values_in).last();
                    add_values(past, inner, path_of(id.as_ref().and_then(name_of)), values);
                }
                _ => values.extend((0..).zip(values_in(piece)).map(|(offset, value)| {
                    let written = value.as_str().map_or_else(|| value.to_string(), String::from);
                    (path_of(value.get("id").and_then(name_of)), vec![WrittenText::Item(first.plus(offset), written)])
                })),
            }
        }
    }
    values.extend((!text.is_empty()).then_some((path, text)));
}

fn values_in<'a>(piece: &'a ItemPiece) -> impl Iterator<Item = Value> + 'a {
    let mut cursor = Cursor::new(if piece.kind == Kind::Values { &piece.content } else { &[] });
    std::iter::from_fn(move || Any::decode(&mut cursor).ok()).map(|value| crate::items::to_json(&value))
}

/// What an array's entry with this `id` field goes by.
fn name_of(id: &Value) -> Option<String> {
    id.as_str().map(String::from).or_else(|| id.is_number().then(|| id.to_string()))
}

fn pointer(parent: &str, name: &str) -> String {
    format!("{parent}/{}", name.replace('~', "~0").replace('/', "~1"))
}
