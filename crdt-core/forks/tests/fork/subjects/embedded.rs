//! Lexical and Slate, which keep each element in a Y.XmlText. `tests/trees` has their real bindings as the teammate.

use super::subject::{CharacterIds, Subject, unstruck};
use crate::model::Model;
use crate::stored_view::as_text;
use crate::teammate::units;
use crate::world::World;
use rand::seq::IndexedRandom;
use rand::{RngExt, rngs::StdRng};
use serde_json::json;
use yfork_content::{Child, Editor, Format, Node, Schema, read_document};
use yfork_forks::{ForkOptions, layout};
use yrs::types::Attrs;
use yrs::{Any, Doc, Map, MapPrelim, Out, Text, Transact, TransactionMut, WriteTxn, Xml, XmlTextPrelim, XmlTextRef};

/// Yjs cannot move letters, so an accept copies those that a link or a line of code gives up.
const REGROUPED: [&str; 3] = ["link", "a", "code_line"];

/// In Slate these hold either letters or blocks, so a second block moves their letters into a paragraph.
const BARE_CONTAINERS: [&str; 2] = ["blockquote", "li"];

pub struct Embedded(pub Editor);

/// Letters that stand together in an element.
struct Run {
    /// The place of its block in the root.
    block: u32,
    holder: XmlTextRef,
    start: u32,
    text: String,
    is_code: bool,
}

fn kind(txn: &TransactionMut, element: &XmlTextRef) -> String {
    let stated = ["__type", "type"].iter().find_map(|key| element.get_attribute(txn, key));
    stated.map(|kind| kind.to_string(txn)).unwrap_or_default()
}

fn add_runs(txn: &TransactionMut, holder: &XmlTextRef, block: Option<u32>, runs: &mut Vec<Run>) {
    let mut start = 0;
    for chunk in holder.diff(txn, |_| ()) {
        let block = block.unwrap_or(start);
        start += match chunk.insert {
            Out::Any(Any::String(text)) => {
                let is_code = kind(txn, holder).starts_with("code");
                runs.push(Run { block, holder: holder.clone(), start, text: text.to_string(), is_code });
                units(&text)
            }
            Out::YXmlText(inner) => {
                add_runs(txn, &inner, Some(block), runs);
                1
            }
            _ => 1,
        };
    }
}

impl Embedded {
    fn is_lexical(&self) -> bool {
        self.0 == Editor::Lexical
    }

    fn add_paragraph(&self, txn: &mut TransactionMut, root: &XmlTextRef, index: u32, text: &str) {
        let paragraph = root.insert_embed(txn, index, XmlTextPrelim::new(""));
        let (key, kind) = if self.is_lexical() { ("__type", "paragraph") } else { ("type", "p") };
        paragraph.insert_attribute(txn, key, kind);
        if self.is_lexical() {
            paragraph.insert_attribute(txn, "__indent", 0);
            if !text.is_empty() {
                paragraph.insert_embed(txn, 0, MapPrelim::default()).insert(txn, "__type", "text");
            }
        }
        paragraph.push(txn, text);
    }

    /// Lexical deletes a text node's map with its last letter.
    fn erase(&self, txn: &mut TransactionMut, run: &Run, from: usize, to: usize) {
        let map = u32::from(self.is_lexical() && to - from == run.text.len());
        run.holder.remove_range(txn, run.start + units(&run.text[..from]) - map, units(&run.text[from..to]) + map);
    }

    /// Lexical's format is a property of the map before the letters.
    fn embolden(&self, txn: &mut TransactionMut, run: &Run, at: u32, length: u32) {
        if !self.is_lexical() {
            return run.holder.format(txn, at, length, Attrs::from([("bold".into(), Any::Bool(true))]));
        }
        let mut maps = run.holder.diff(txn, |_| ()).into_iter().filter_map(|it| match it.insert {
            Out::YMap(map) => Some(map),
            _ => None,
        });
        if let Some(map) = maps.find(|map| map.get(txn, "__type").is_some_and(|it| it.to_string(txn) == "text")) {
            map.insert(txn, "__format", 1);
        }
    }
}

impl Subject for Embedded {
    fn document(&self, model: &mut Model) -> (Vec<u8>, ForkOptions) {
        let (schema, fragment) = (Schema::full(self.0), layout::default_fragment(Some(self.0)));
        let doc = read_document(model.document().as_bytes(), Format::Html, &schema).unwrap().doc;
        let update = layout::encode(&doc, &schema, fragment, &mut model.rng);
        let (editor, fragment) = (Some(self.0), Some(fragment.into()));
        (update, ForkOptions { schema: Some(schema), editor, fragment, ..ForkOptions::default() })
    }

    fn edit(&self, world: &mut World, rng: &mut StdRng, word: &str) {
        world.edit(|txn, root| {
            let (root, mut runs) = (as_text(root), Vec::new());
            add_runs(txn, &root, None, &mut runs);
            let Some(run) = runs.choose(rng) else { return self.add_paragraph(txn, &root, 0, word) };
            let cuts = Vec::from_iter(run.text.char_indices().map(|(at, _)| at).chain([run.text.len()]));
            let first = rng.random_range(0..cuts.len());
            let (from, to) = (cuts[first], cuts[(first + rng.random_range(1..8)).min(cuts.len() - 1)]);
            let at = run.start + units(&run.text[..from]);
            match (rng.random_range(0..13), runs.iter().rfind(|it| it.block + 1 == run.block && !it.is_code)) {
                (0..=3, _) => run.holder.insert(txn, at, &format!(" {word} ")),
                (4 | 5, _) => self.erase(txn, run, from, to),
                (6, _) if !run.is_code => self.embolden(txn, run, at, units(&run.text[from..to])),
                // Enter, a move and a join each write a copy.
                (7, _) => {
                    self.erase(txn, run, from, run.text.len());
                    self.add_paragraph(txn, &root, run.block + 1, &run.text[from..]);
                }
                (8, _) => {
                    root.remove_range(txn, run.block, 1);
                    self.add_paragraph(txn, &root, 0, &run.text);
                }
                (9 | 10, Some(above)) => {
                    above.holder.insert(txn, above.start + units(&above.text), &run.text);
                    root.remove_range(txn, run.block, 1);
                }
                (11, _) if root.len(txn) > 1 => root.remove_range(txn, run.block, 1),
                _ => self.add_paragraph(txn, &root, run.block, word),
            }
        });
    }

    fn characters(&self, doc: &Doc, fragment: &str, striking: &[String]) -> CharacterIds {
        let mut txn = doc.transact_mut();
        let names = |flag: String| striking.iter().any(|id| flag.contains(id.as_str()));
        let (mut elements, mut ids) = (vec![as_text(&txn.get_or_insert_xml_fragment(fragment))], CharacterIds::new());
        while let Some(element) = elements.pop() {
            let is_struck = element.get_attribute(&txn, "suggestion").is_some_and(|flag| names(flag.to_string(&txn)));
            if !is_struck && !REGROUPED.contains(&kind(&txn, &element).as_str()) {
                if self.is_lexical() || !BARE_CONTAINERS.contains(&kind(&txn, &element).as_str()) {
                    ids.extend(unstruck(&mut txn, &element, striking, |_| true));
                }
                elements.extend(element.diff(&txn, |_| ()).into_iter().filter_map(|it| match it.insert {
                    Out::YXmlText(inner) => Some(inner),
                    _ => None,
                }));
            }
        }
        ids
    }

    /// Each block's letters, since shared and suggested elements are spelled differently. [`Self::preview`] has the rest.
    fn comparable(&self, _: &World, doc: &Node) -> String {
        let mut blocks = Vec::from_iter(doc.elements().map(letters));
        while blocks.pop_if(|block| block.is_empty()).is_some() {}
        json!(blocks).to_string()
    }
}

/// It leaves out line breaks, which are letters in some places and elements in others.
fn letters(node: &Node) -> String {
    let of_child = |child: &Child| match child {
        Child::Text(span) => span.text.replace('\n', ""),
        Child::Element(inner) => letters(inner),
    };
    node.children.iter().map(of_child).collect()
}
