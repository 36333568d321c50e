//! Reads the blocks of an update as content. They went into a deleted type, so the document cannot show them.

use super::removal::MarkSpan;
use crate::items::{ItemId, TextRun, YChild, YElement, YText, with_changes};
use crate::layout::{Form, StoredChild, StoredType, element_name, read_format, read_value};
use rustc_hash::FxHashMap;
use serde_json::Value;
use yfork_content::{Attrs, Marks};
use yfork_yjs::codec::block::{Block, Kind};
use yrs::types::{TYPE_REFS_MAP, TYPE_REFS_XML_TEXT};

/// Of late elements that are nested more deeply, only the text is kept.
const MAX_DEPTH: usize = 32;

/// Blocks that stand side by side, in order.
type Row<'a> = Vec<&'a Block<'a>>;

/// What is in each type that came late, in its list or under a key.
#[derive(Default)]
pub struct Insides<'a>(FxHashMap<ItemId, Vec<(Option<&'a str>, Row<'a>)>>);

impl<'a> Insides<'a> {
    pub fn add(&mut self, holder: ItemId, key: Option<&'a str>, blocks: Row<'a>) {
        self.0.entry(holder).or_default().push((key, blocks));
    }

    /// The types among some blocks, as Tiptap and BlockNote mean them. None if they are no XML, or too deep.
    pub fn as_xml(&self, blocks: &[&Block]) -> Option<Vec<YChild>> {
        self.xml(blocks, MAX_DEPTH)
    }

    /// The letters and types of some blocks, as Lexical and Slate store them. None if they are too deep.
    pub fn as_embedded(&self, blocks: &[&Block]) -> Option<Vec<StoredChild>> {
        self.embedded(blocks, MAX_DEPTH)
    }

    fn xml(&self, blocks: &[&Block], depth: usize) -> Option<Vec<YChild>> {
        let mut children = Vec::new();
        for block in blocks.iter().filter(|block| block.kind == Kind::Type) {
            let id = ItemId::from(block.id);
            if *block.content == [TYPE_REFS_XML_TEXT] {
                let runs = Vec::from_iter(runs_of(&self.list(id)).into_iter().map(without_ended_marks));
                children.extend((!runs.is_empty()).then_some(YChild::Text(YText { id, runs })));
                continue;
            }
            children.push(YChild::Element(YElement {
                id,
                name: element_name(block.kind, &block.content)?.to_owned(),
                attrs: self.attrs(id),
                children: self.xml(&self.list(id), depth.checked_sub(1)?)?,
            }));
        }
        Some(children)
    }

    fn embedded(&self, blocks: &[&Block], depth: usize) -> Option<Vec<StoredChild>> {
        let (mut children, mut runs) = (Vec::new(), runs_of(blocks).into_iter().map(without_ended_marks));
        for block in blocks {
            let id = ItemId::from(block.id);
            let form = match (block.kind, &*block.content) {
                (Kind::Text, _) => {
                    children.extend(runs.next().map(StoredChild::Letters));
                    continue;
                }
                (Kind::Type, [TYPE_REFS_XML_TEXT]) => Form::Text,
                (Kind::Type, [TYPE_REFS_MAP]) => Form::Map,
                (Kind::Type, _) => Form::Element,
                _ => continue,
            };
            let shared = self.values(id).filter(|(_, value)| matches!(value.kind, Kind::Type | Kind::Subdocument));
            children.push(StoredChild::Type(StoredType {
                id,
                form,
                attrs: self.attrs(id),
                maps: shared.map(|(key, map)| (key.to_owned(), self.attrs(map.id.into()))).collect(),
                children: self.embedded(&self.list(id), depth.checked_sub(1)?)?,
            }));
        }
        Some(children)
    }

    fn list(&self, holder: ItemId) -> Row<'a> {
        let rows = self.0.get(&holder).into_iter().flatten().filter(|(key, _)| key.is_none());
        rows.flat_map(|(_, blocks)| blocks).copied().collect()
    }

    /// The latest block under each key.
    fn values(&self, holder: ItemId) -> impl Iterator<Item = (&'a str, &'a Block<'a>)> {
        self.0.get(&holder).into_iter().flatten().filter_map(|(key, blocks)| key.zip(blocks.last().copied()))
    }

    fn attrs(&self, holder: ItemId) -> Attrs {
        let values = self.values(holder);
        values.filter_map(|(key, block)| Some((key.to_owned(), read_value(block.kind, &block.content)?))).collect()
    }
}

/// Each with the marks that the blocks before it set, and null for those that they end.
pub fn runs_of(blocks: &[&Block]) -> Vec<TextRun> {
    let (mut runs, mut marks) = (Vec::new(), Marks::new());
    for block in blocks {
        match block.kind {
            Kind::Text => {
                let text = String::from_utf8_lossy(&block.content).into_owned();
                runs.push(TextRun { start: block.id.into(), text, marks: marks.clone() });
            }
            Kind::Format => marks.extend(read_format(&block.content)),
            _ => {}
        }
    }
    runs
}

fn without_ended_marks(run: TextRun) -> TextRun {
    TextRun { marks: with_changes(&Marks::new(), &run.marks), ..run }
}

/// The marks that the blocks leave set or ended. Two formats of one mark that enclose text cancel out.
pub fn edges_of(blocks: &[&Block]) -> Marks {
    let (mut edges, mut used) = (Marks::new(), Marks::new());
    for block in blocks {
        if block.kind == Kind::Text {
            used.clone_from(&edges);
        } else if let Some((key, value)) = format_of(block) {
            if used.remove(&key).is_some() {
                edges.remove(&key)
            } else {
                edges.insert(key, value)
            };
        }
    }
    edges
}

/// Each format among the blocks, which stand between two characters, with the characters beside it.
pub fn formats_of(blocks: &[&Block], [mut before, next]: [Option<ItemId>; 2]) -> Vec<MarkSpan> {
    let (mut formats, mut placed) = (Vec::<MarkSpan>::new(), 0);
    for block in blocks.iter().map(Some).chain([None]) {
        if let Some((block, (key, value))) = block.and_then(|block| Some((block, format_of(block)?))) {
            let (opener, closes) = (block.id.into(), Some(value.is_null()));
            formats.push(MarkSpan { key, opener, characters: Vec::new(), before, closes });
        } else if block.is_none_or(|block| block.kind == Kind::Text) {
            let first = block.map(|block| block.id.into()).or(next);
            formats[placed..].iter_mut().for_each(|format| format.characters.extend(first.map(|id| (id, 1))));
            (before, placed) = (block.map(|block| block.last_id().into()), formats.len());
        }
    }
    formats
}

fn format_of(block: &Block) -> Option<(String, Value)> {
    (block.kind == Kind::Format).then(|| read_format(&block.content))?
}
