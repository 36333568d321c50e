//! One Y.Text, with either line ending, and with or without a line break at its end.

use super::subject::{CharacterIds, Subject, unstruck};
use crate::model::Model;
use crate::world::World;
use rand::seq::IndexedRandom;
use rand::{RngExt, rngs::StdRng};
use serde_json::{Value, json};
use yfork_content::{Editor, Node, plain};
use yfork_forks::{BlockView, ForkOptions};
use yrs::{Doc, GetString, Text, Transact, WriteTxn};

const ROOT: &str = "code";
const WORDS: [&str; 12] = ["let", "a", "b.c", "=", "{", "}", "  ", "\t", "<p>", "灯台", "👩‍🔬", "𝒳"];

pub struct PlainText;

impl PlainText {
    /// A document of exactly this text, and what opens a fork of it.
    pub fn holding(text: &str) -> (Vec<u8>, ForkOptions) {
        let doc = Doc::with_client_id(1 << 29);
        let mut txn = doc.transact_mut();
        txn.get_or_insert_text(ROOT).insert(&mut txn, 0, text);
        let options = ForkOptions { editor: Some(Editor::Text), fragment: Some(ROOT.into()), ..ForkOptions::default() };
        (txn.encode_update_v1(), options)
    }
}

fn lines(model: &mut Model, count: usize, own: bool) -> String {
    let line = |_| {
        let mut words = Vec::from_iter(
            (0..model.rng.random_range(0..5)).map(|_| WORDS.choose(&mut model.rng).unwrap().to_string()),
        );
        words.extend(own.then(|| model.own_word()));
        words.join(" ")
    };
    Vec::from_iter((0..count).map(line)).join("\n")
}

/// A random stretch of a text that splits neither a character nor a line break, in bytes.
fn stretch(text: &str, rng: &mut StdRng) -> (usize, usize) {
    let cuts = (0..=text.len()).filter(|at| text.is_char_boundary(*at) && !text[..*at].ends_with('\r'));
    let cuts = Vec::from_iter(cuts);
    let from = rng.random_range(0..cuts.len());
    (cuts[from], cuts[(from + rng.random_range(1..12)).min(cuts.len() - 1)])
}

impl Subject for PlainText {
    fn document(&self, model: &mut Model) -> (Vec<u8>, ForkOptions) {
        let count = model.rng.random_range(1..8);
        let text = lines(model, count, false) + if model.rng.random() { "\n" } else { "" };
        Self::holding(&text.replace('\n', if model.rng.random() { "\n" } else { "\r\n" }))
    }

    fn operation(&self, model: &mut Model, blocks: &[BlockView]) -> Value {
        let Some(last) = blocks.len().checked_sub(1) else { return json!({}) };
        let [at, other] = [(); 2].map(|()| model.rng.random_range(0..=last));
        let (id, text) = (&blocks[at].id, blocks[at].block.as_str().unwrap());
        let (position, count) = (*["before", "after"].choose(&mut model.rng).unwrap(), model.rng.random_range(0..3));
        let new = lines(model, count, true);
        match model.rng.random_range(0..12) {
            0..=3 => {
                let (from, to) = stretch(text, &mut model.rng);
                json!({"type": "update", "id": id, "block": format!("{}{new}{}", &text[..from], &text[to..])})
            }
            4 | 5 => json!({"type": "add", "referenceId": id, "position": position, "blocks": [new]}),
            6 | 7 => json!({"type": "delete", "id": id}),
            8 => json!({"type": "move", "id": id, "referenceId": blocks[other].id, "position": position}),
            _ => {
                let near =
                    String::from_iter(blocks[at..].iter().take(3).flat_map(|it| [it.block.as_str().unwrap(), "\n"]));
                let from = stretch(text, &mut model.rng).0;
                let to = from + stretch(&near[from..], &mut model.rng).1;
                json!({"type": "replace", "id": id, "find": &near[from..to], "with": new})
            }
        }
    }

    fn edit(&self, world: &mut World, rng: &mut StdRng, word: &str) {
        world.edit(|txn, _| {
            let text = txn.get_or_insert_text(ROOT);
            let all = text.get_string(txn);
            let (ending, (from, to)) = (if all.contains('\r') { "\r\n" } else { "\n" }, stretch(&all, rng));
            let units = |bytes: usize| all[..bytes].encode_utf16().count() as u32;
            let line =
                all[..from].rfind('\n').map_or(0, |at| at + 1)..all[from..].find('\n').map_or(from, |at| from + at + 1);
            match rng.random_range(0..8) {
                0..=2 => text.insert(txn, units(from), word),
                3 => text.insert(txn, units(from), ending),
                4 | 5 => text.remove_range(txn, units(from), units(to) - units(from)),
                action => {
                    text.remove_range(txn, units(line.start), units(line.end) - units(line.start));
                    text.insert(txn, 0, if action == 6 { &all[line] } else { "" });
                }
            }
        });
    }

    /// Which of the line breaks around a last line goes with it depends on what else is accepted.
    fn characters(&self, doc: &Doc, fragment: &str, striking: &[String]) -> CharacterIds {
        let mut txn = doc.transact_mut();
        let text = txn.get_or_insert_text(fragment);
        unstruck(&mut txn, &text, striking, |unit| ![10, 13].contains(&unit))
    }

    /// The marks cannot say which line break goes, for every choice among changes at the end. [`Self::preview`] has them.
    fn comparable(&self, _: &World, doc: &Node) -> String {
        let text = plain::of(doc);
        assert!(!text.replace("\r\n", "").contains('\r') && !text.contains('\u{fffd}'), "a pair was split: {text:?}");
        Vec::from_iter(text.lines().filter(|line| !line.is_empty())).join("\n")
    }

    /// A person can join two lines that each have a suggestion, and each then shows the other's words.
    fn shares_blocks(&self) -> bool {
        true
    }

    /// The lines of one hunk are one block until it is accepted.
    fn preview(&self, world: &mut World) -> String {
        let blocks = world.read().blocks;
        Vec::from_iter(blocks.iter().map(|it| it.block.as_str().unwrap())).join("\n").trim_end_matches('\n').to_owned()
    }
}
