//! Y.Maps and Y.Arrays. They have no marks, so an accept must give what its listed changes say.

use super::subject::{CharacterIds, Subject};
use crate::model::Model;
use crate::world::{World, client};
use rand::seq::IndexedRandom;
use rand::{RngExt, rngs::StdRng};
use serde_json::{Map, Value, json};
use yfork_content::{Editor, Marks, Node, plain_text};
use yfork_forks::{BlockView, DataAction, DataChangeView, ForkOptions};
use yrs::{
    Any, Array, Doc, In, Map as _, MapPrelim, MapRef, Out, ReadTxn, StateVector, Text, TextPrelim, Transact, WriteTxn,
};

pub struct JsonData;

fn node(label: &str, x: u8) -> Any {
    Any::from_json(&json!({"label": label, "x": x}).to_string()).unwrap()
}

fn cell(id: &str, text: &str) -> MapPrelim {
    MapPrelim::from([("id", In::Any(id.into())), ("text", In::Text(TextPrelim::new(text).into()))])
}

impl Subject for JsonData {
    fn document(&self, _: &mut Model) -> (Vec<u8>, ForkOptions) {
        let doc = client(5, false);
        let mut txn = doc.transact_mut();
        for id in ["a", "b", "c"] {
            txn.get_or_insert_map("nodes").insert(&mut txn, id, node(id, 0));
            txn.get_or_insert_array("cells").push_back(&mut txn, cell(id, "one two three four five"));
            txn.get_or_insert_array("list").push_back(&mut txn, id);
        }
        let options = ForkOptions { editor: Some(Editor::Json), ..ForkOptions::default() };
        (txn.encode_state_as_update_v1(&StateVector::default()), options)
    }

    fn operation(&self, model: &mut Model, blocks: &[BlockView]) -> Value {
        let word = model.own_word();
        let Some(block) = blocks.choose(&mut model.rng) else {
            return json!({"type": "insert", "path": "/list/-", "value": word});
        };
        let (path, mut value) =
            (block.path.clone().unwrap(), serde_json::from_str::<Value>(block.block.as_str().unwrap()).unwrap());
        match (model.rng.random_range(0..5), path.split('/').nth(1).unwrap()) {
            (0, _) => json!({"type": "remove", "path": path}),
            (1, "nodes") => json!({"type": "set", "path": format!("/nodes/{word}"), "value": {"label": word, "x": 1}}),
            (1, "cells") => json!({"type": "insert", "path": path, "value": {"id": word, "text": word}}),
            (1, _) => json!({"type": "insert", "path": path, "value": word}),
            (2, "nodes") => json!({"type": "set", "path": path, "value": {"label": word, "x": 200}}),
            (_, "nodes") => json!({"type": "set", "path": format!("{path}/label"), "value": word}),
            (_, "cells") if value.is_object() => {
                value["text"] = format!("{word} {}", value["text"].as_str().unwrap().replace("four", "4")).into();
                json!({"type": "set", "path": path, "value": value})
            }
            _ => json!({"type": "set", "path": path, "value": word}),
        }
    }

    fn edit(&self, world: &mut World, rng: &mut StdRng, word: &str) {
        world.edit(|txn, _| {
            let (nodes, cells) = (txn.get_or_insert_map("nodes"), txn.get_or_insert_array("cells"));
            let (list, id) = (txn.get_or_insert_array("list"), *["a", "b", "c"].choose(rng).unwrap());
            let (at_cell, at_entry) = (rng.random_range(0..=cells.len(txn)), rng.random_range(0..=list.len(txn)));
            let text = cells.get(txn, at_cell).and_then(|cell| cell.cast::<MapRef>().ok()?.get(txn, "text"));
            match (rng.random_range(0..8), text) {
                (0, _) => _ = nodes.insert(txn, id, node(id, rng.random_range(1..99))),
                (1, _) => _ = nodes.insert(txn, id, node(word, 0)),
                (2, _) => _ = nodes.remove(txn, id),
                (3 | 4, Some(Out::YText(text))) => {
                    let at = rng.random_range(0..=text.len(txn));
                    text.insert(txn, at, word);
                }
                (5, Some(_)) => cells.remove(txn, at_cell),
                (6, _) if at_entry < list.len(txn) => list.remove(txn, at_entry),
                _ => _ = list.insert(txn, at_entry, word),
            }
        });
    }

    /// It is judged by value, so it promises nothing about items.
    fn characters(&self, _: &Doc, _: &str, _: &[String]) -> CharacterIds {
        CharacterIds::new()
    }

    fn comparable(&self, world: &World, doc: &Node) -> String {
        let mut roots: Map<_, _> = serde_json::from_str(&plain_text(doc, &world.schema)).unwrap();
        roots.retain(|_, root| *root != json!([]) && *root != json!({}));
        let mut roots = Value::from(roots);
        roots.sort_all_objects();
        roots.to_string()
    }

    fn preview(&self, world: &mut World) -> String {
        world
            .read()
            .blocks
            .iter()
            .map(|it| it.block.as_str().unwrap())
            .filter(|it| !["[]", "{}"].contains(it))
            .collect()
    }

    fn shown_with(&self, world: &mut World, accepted: &[String]) -> Node {
        let changes =
            world.suggestions().into_iter().flat_map(|view| view.changes).filter(|it| accepted.contains(&it.id));
        let changes = Vec::from_iter(changes.filter_map(|change| change.data));
        let mut roots: Value = serde_json::from_str(&plain_text(&world.shared(), &world.schema)).unwrap();
        for (name, empty) in [("nodes", json!({})), ("cells", json!([])), ("list", json!([]))] {
            roots.as_object_mut().unwrap().entry(name).or_insert(empty);
        }
        let mut code = Node::new("codeBlock");
        code.push_text(&changed(Some(&roots), "", &changes).unwrap().to_string(), &Marks::new());
        Node::with("doc", [code])
    }

    /// The value around several changes also shows what others have done beside them.
    fn shares_blocks(&self) -> bool {
        true
    }
}

/// The value at a path after the changes.
fn changed(value: Option<&Value>, path: &str, changes: &[DataChangeView]) -> Option<Value> {
    let here = |action| changes.iter().filter(move |it| it.path == path && it.action == action);
    if let Some(put) = here(DataAction::Set).chain(here(DataAction::Remove)).next() {
        assert_eq!(put.from.as_ref(), value, "a change does not say what it replaces");
        return put.value.clone();
    }
    let children =
        changes.iter().filter_map(|it| Some((it.path.rsplit_once('/').filter(|(parent, _)| *parent == path)?.1, it)));
    Some(match value? {
        Value::Object(fields) => {
            let keys = fields.keys().map(String::as_str).chain(children.map(|(key, _)| key));
            keys.filter_map(|key| Some((key, changed(fields.get(key), &format!("{path}/{key}"), changes)?))).collect()
        }
        Value::Array(entries) => {
            let added = children.filter(|(_, it)| it.action == DataAction::Insert);
            let mut placed = Vec::from_iter(added.map(|(_, it)| (it.place.clone().unwrap(), it.value.clone())));
            for (index, entry) in entries.iter().enumerate() {
                let name = entry["id"].as_str().map_or(index.to_string(), str::to_owned);
                placed.push((vec![index as i64, i64::MAX], changed(Some(entry), &format!("{path}/{name}"), changes)));
            }
            placed.sort_by(|a, b| a.0.cmp(&b.0));
            placed.into_iter().filter_map(|(_, entry)| entry).collect()
        }
        Value::String(text) => {
            let part = |value: &Option<Value>| value.as_ref().unwrap().as_str().unwrap().to_owned();
            let splices = here(DataAction::Splice)
                .map(|it| (it.place.as_ref().unwrap()[0] as usize, part(&it.from).len(), part(&it.value)));
            let (mut splices, mut text) = (Vec::from_iter(splices), text.clone());
            splices.sort();
            splices.iter().rev().for_each(|(start, len, insert)| text.replace_range(*start..start + len, insert));
            text.into()
        }
        other => other.clone(),
    })
}
