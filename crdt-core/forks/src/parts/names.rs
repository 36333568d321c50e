//! Which parts of a block have ids, and what those are.
//!
//! A part's id is its block's, a dot, and a key. A shared part's key spells its Yjs item. A suggested part has none
//! yet, so its key is made from its text: once that changes, the old id names nothing, and never another part.

use super::tree::{PartIndex, PartTree};
use crate::items::ItemId;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use yfork_content::{is_list, plain_text};

/// A part that operations can name.
pub struct NamedPart {
    pub index: PartIndex,
    pub key: String,
    /// The place in the list of the part that holds it. None stands for the block.
    pub parent: Option<usize>,
    /// How many levels it is below the block, from 1.
    pub depth: usize,
}

pub fn part_id(block: &str, key: &str) -> String {
    format!("{block}.{key}")
}

/// The block's id and the key, if this can be the id of a part.
pub fn split_part_id(id: &str) -> Option<(&str, &str)> {
    let is_suggested =
        |key: &str| key.strip_prefix('n').is_some_and(|hash| hash.starts_with(|it: char| it.is_ascii_hexdigit()));
    id.rsplit_once('.').filter(|(_, key)| ItemId::parse(key).is_some() || is_suggested(key))
}

/// The parts in reading order, with those that a suggestion removes.
pub fn named_parts(tree: &PartTree) -> Vec<NamedPart> {
    let mut parts = Vec::new();
    list_under(tree, tree.content(), None, &mut parts);
    let mut alike: FxHashMap<u64, [Vec<usize>; 2]> = FxHashMap::default();
    for (at, NamedPart { index, .. }) in parts.iter().enumerate() {
        let is_new = tree.origin(*index).is_none();
        if is_new != tree.is_removed(*index) {
            let hash = FxBuildHasher.hash_one((tree.name(*index), plain_text(&tree.node(*index), tree.schema())));
            alike.entry(hash).or_default()[usize::from(is_new)].push(at);
        }
    }
    for (hash, [removed, new]) in alike {
        for (number, &at) in new.iter().enumerate() {
            parts[at].key = match removed.get(number) {
                // It was moved here.
                Some(&original) => std::mem::take(&mut parts[original].key),
                None if new.len() == 1 => format!("n{:x}", hash >> 16),
                None => format!("n{:x}-{}of{}", hash >> 16, number + 1, new.len()),
            };
        }
    }
    parts
}

fn list_under(tree: &PartTree, holder: PartIndex, parent: Option<usize>, parts: &mut Vec<NamedPart>) {
    let schema = tree.schema();
    if schema.is_table_row(tree.name(holder)) || tree.is_removed(holder) {
        return;
    }
    // An item's first paragraph is the item's own text.
    let is_item = tree.parent(holder).is_some_and(|list| is_list(tree.name(list), schema));
    let own_text = tree.children(holder).next().filter(|first| is_item && schema.is_textblock(tree.name(*first)));
    let depth = parent.map_or(1, |parent| parts[parent].depth + 1);
    for index in tree.all_children(holder).filter(|child| Some(*child) != own_text) {
        parts.push(NamedPart {
            index,
            key: tree.origin(index).map(|it| it.spell()).unwrap_or_default(),
            parent,
            depth,
        });
        list_under(tree, index, Some(parts.len() - 1), parts);
    }
}
