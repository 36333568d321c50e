//! Tiptap and BlockNote.

use super::subject::{CharacterIds, Subject, unstruck};
use crate::model::Model;
use crate::world::{World, fixture, import};
use rand::{RngExt, rngs::StdRng};
use serde_json::{Value, json};
use yfork_content::{Editor, Format, Node, Schema, write_document};
use yfork_forks::ForkOptions;
use yrs::{Doc, Transact, WriteTxn, Xml, XmlFragment, XmlOut};

pub struct ProseMirror;

impl Subject for ProseMirror {
    fn document(&self, model: &mut Model) -> (Vec<u8>, ForkOptions) {
        let schema = match model.rng.random_range(0..3) {
            0 => Schema::full(Editor::Tiptap),
            1 => serde_json::from_slice(&fixture("schemas/tiptap-full.json")).unwrap(),
            _ => Schema::full(Editor::BlockNote),
        };
        (import(&schema, &model.document()), ForkOptions { schema: Some(schema), ..ForkOptions::default() })
    }

    fn edit(&self, world: &mut World, rng: &mut StdRng, word: &str) {
        world.random_edit(rng, word);
    }

    fn characters(&self, doc: &Doc, fragment: &str, striking: &[String]) -> CharacterIds {
        let mut txn = doc.transact_mut();
        let names = |value: String| striking.iter().any(|id| value.contains(id.as_str()));
        let root = txn.get_or_insert_xml_fragment(fragment);
        let (mut nodes, mut ids) = (Vec::from_iter(root.children(&txn)), CharacterIds::new());
        while let Some(node) = nodes.pop() {
            match node {
                XmlOut::Element(element)
                    if element.get_attribute(&txn, "suggestion").is_some_and(|flag| names(flag.to_string(&txn))) => {}
                XmlOut::Element(element) => nodes.extend(element.children(&txn)),
                XmlOut::Text(text) => ids.extend(unstruck(&mut txn, &text, striking, |_| true)),
                XmlOut::Fragment(_) => {}
            }
        }
        ids
    }

    /// It leaves out the empty paragraphs at the end.
    fn comparable(&self, world: &World, doc: &Node) -> String {
        let json: Value = serde_json::from_str(&write_document(doc, &world.schema, Format::Json)).unwrap();
        let top = if json["content"][0]["type"] == "blockGroup" { &json["content"][0] } else { &json };
        let mut blocks: Vec<Value> = top["content"].as_array().cloned().unwrap_or_default();
        blocks.iter_mut().for_each(strip_ids);
        let is_blank = |block: &Value| {
            [block, &block["content"][0]].iter().any(|node| node["type"] == "paragraph" && node["content"].is_null())
        };
        while blocks.pop_if(|block| is_blank(block)).is_some() {}
        json!(blocks).to_string()
    }
}

fn strip_ids(node: &mut Value) {
    node.get_mut("attrs").and_then(Value::as_object_mut).map(|attrs| attrs.shift_remove("id"));
    node.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten().for_each(strip_ids);
}
