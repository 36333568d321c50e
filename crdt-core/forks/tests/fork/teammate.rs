//! A person's edits, written to Yjs the way the editor bindings write them.

use crate::world::World;
use rand::seq::IndexedRandom;
use rand::{RngExt, rngs::StdRng};
use std::collections::HashMap;
use yrs::types::{Attrs, Delta};
use yrs::{
    Any, Out, Text, TransactionMut, Xml, XmlElementPrelim, XmlElementRef, XmlFragment, XmlFragmentRef, XmlOut,
    XmlTextPrelim, XmlTextRef,
};

pub fn texts(txn: &TransactionMut, root: &impl XmlFragment) -> Vec<XmlTextRef> {
    root.successors(txn).filter_map(XmlOut::into_xml_text).collect()
}

pub fn plain(txn: &TransactionMut, text: &XmlTextRef) -> String {
    text.diff(txn, |_| ()).into_iter().map(|chunk| chunk.insert.to_string(txn)).collect()
}

pub fn units(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}

impl World {
    /// Replaces the first `old` with `new`, leaving their common ends in place as the bindings do.
    pub fn retype(&mut self, old: &str, new: &str) {
        self.edit(|txn, root| {
            let found = texts(txn, root).into_iter().find(|text| plain(txn, text).contains(old)).unwrap();
            let all = plain(txn, &found);
            rewrite(txn, &found, &all.replacen(old, new, 1));
        });
    }

    /// Swaps two texts, as the bindings write a drag.
    pub fn swap(&mut self, first: usize, second: usize) {
        self.edit(|txn, root| {
            let all = texts(txn, root);
            swap(txn, &all[first], &all[second]);
        });
    }

    pub fn remove_block(&mut self, index: u32) {
        self.edit(|txn, root| top_list(txn, root).remove(txn, index));
    }

    /// Puts a new BlockNote element with this id in a block's place.
    pub fn replace_block(&mut self, index: u32, text: &str, id: &str) {
        self.edit(|txn, root| {
            top_list(txn, root).remove(txn, index);
            add_block(txn, root, index, text, id, true, true);
        });
    }

    /// Makes one random edit. `word` is new to the document.
    pub fn random_edit(&mut self, rng: &mut StdRng, word: &str) {
        let ids = self.schema.carries_id("paragraph")
            || self.schema.carries_id("blockContainer") && self.schema.has("blockContainer");
        let nests = self.schema.has("blockContainer");
        self.edit(|txn, root| {
            let all = texts(txn, root);
            let Some(text) = all.choose(rng) else { return add_block(txn, root, 0, word, word, ids, nests) };
            let content = plain(txn, text);
            let cuts: Vec<usize> = content.char_indices().map(|(at, _)| at).chain([content.len()]).collect();
            let from = rng.random_range(0..cuts.len());
            let (start, end) = (cuts[from], cuts[(from + rng.random_range(1..8)).min(cuts.len() - 1)]);
            let (at, length) = (units(&content[..start]), units(&content[start..end]));
            let list = top_list(txn, root);
            let index = rng.random_range(0..list.len(txn));
            let holder = text.parent().unwrap().into_xml_element().unwrap();
            match rng.random_range(0..15) {
                0..=3 => text.insert(txn, at, &format!(" {word} ")),
                4 | 5 => text.remove_range(txn, at, length),
                6 if &**holder.tag() != "codeBlock" => {
                    let bold = if rng.random() { Any::from(HashMap::<String, Any>::new()) } else { Any::Null };
                    tidy(txn, text);
                    text.format(txn, at, length, Attrs::from([("bold".into(), bold), ("code".into(), Any::Null)]));
                }
                7 => {
                    text.remove_range(txn, at, units(&content[start..]));
                    add_block(txn, root, index, &content[start..], word, ids, nests);
                }
                8 if list.len(txn) > 1 => list.remove(txn, index),
                9 => swap(txn, text, all.choose(rng).unwrap()),
                10 if &**holder.tag() == "heading" => _ = holder.insert_attribute(txn, "level", rng.random_range(1..4)),
                // A join, which brings one block's changes into another.
                12..=14 if all.len() > 1 => {
                    let other = all.iter().find(|other| *other != text).unwrap();
                    text.remove_range(txn, 0, units(&content));
                    other.push(txn, &content);
                }
                _ => add_block(txn, root, index, word, word, ids, nests),
            }
        });
    }
}

/// Clears the formats that mark nothing, which yrs leaves after a deletion and Yjs does not.
///
/// Any Yjs client that receives such a format deletes it, so a mark that was built on it would show for nobody.
fn tidy(txn: &mut TransactionMut, text: &XmlTextRef) {
    let lengths = Vec::from_iter(text.diff(txn, |_| ()).into_iter().map(|chunk| units(&chunk.insert.to_string(txn))));
    let passes = lengths.into_iter().flat_map(|length| [Delta::<Any>::Deleted(0), Delta::Retain(length, None)]);
    text.apply_delta(txn, passes.chain([Delta::Deleted(0)]));
}

fn swap(txn: &mut TransactionMut, first: &XmlTextRef, second: &XmlTextRef) {
    let texts = [plain(txn, first), plain(txn, second)];
    rewrite(txn, second, &texts[0]);
    rewrite(txn, first, &texts[1]);
}

pub fn rewrite(txn: &mut TransactionMut, text: &XmlTextRef, new: &str) {
    let (old, new): (Vec<char>, Vec<char>) = (plain(txn, text).chars().collect(), new.chars().collect());
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let at = units(&String::from_iter(&old[..head]));
    text.remove_range(txn, at, units(&String::from_iter(&old[head..old.len() - tail])));
    text.insert(txn, at, &String::from_iter(&new[head..new.len() - tail]));
}

fn top_list(txn: &TransactionMut, root: &XmlFragmentRef) -> XmlFragmentRef {
    match root.get(txn, 0) {
        Some(XmlOut::Element(group)) if &**group.tag() == "blockGroup" => {
            AsRef::<XmlFragmentRef>::as_ref(&group).clone()
        }
        _ => root.clone(),
    }
}

fn add_block(
    txn: &mut TransactionMut,
    root: &XmlFragmentRef,
    index: u32,
    text: &str,
    id: &str,
    ids: bool,
    nests: bool,
) {
    if nests && root.len(txn) == 0 {
        root.push_back(txn, XmlElementPrelim::empty("blockGroup"));
    }
    let paragraph = XmlElementPrelim::new("paragraph", [XmlTextPrelim::new(text).into()]);
    let block = if nests { XmlElementPrelim::new("blockContainer", [paragraph.into()]) } else { paragraph };
    let block: XmlElementRef = top_list(txn, root).insert(txn, index, block);
    if ids {
        let _: Out = block.insert_attribute(txn, "id", yrs::In::Any(id.into()));
    }
}
