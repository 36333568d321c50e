//! Carries a late change of an attribute, such as a ticked to-do, over to the copy of its element.
//!
//! A removal lists no copies of elements, so the copy is found from that of a text inside it.

use super::removal::{Removal, copies_of};
use super::unsetting::LostValue;
use crate::items::{ItemId, YElement};
use crate::layout::{ID_ATTR, Script, read_value};
use crate::shared::Blocks;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use yfork_content::{Attrs, Schema};
use yfork_yjs::codec::block::{Block, Kind};
use yfork_yjs::codec::deletions::contain;
use yfork_yjs::guard::{KeyPlace, Orphan, Replica};
use yrs::{Assoc, StickyIndex};

/// A cell's spans and widths hold only together with the rest of its table.
const UNCARRIED: [&str; 4] = [ID_ATTR, "colspan", "rowspan", "colwidth"];

pub struct LateAttribute {
    key: String,
    value: Value,
    /// The copy of a character, and how many levels above the original's text the element was.
    copy: (ItemId, usize),
}

/// By sender and root, in the order in which they were written. Null removes one.
pub fn late_attributes<'a>(
    orphans: &[Orphan],
    lost: &[LostValue],
    replica: &Replica,
    removals: impl Iterator<Item = &'a Removal>,
) -> BTreeMap<(u64, Arc<str>), Vec<LateAttribute>> {
    let mut attributes = BTreeMap::<_, Vec<_>>::new();
    let values = Vec::from_iter(orphans.iter().filter(|it| replica.is_keyed(it.block.id)));
    if lost.is_empty() && !values.iter().any(|it| it.block.kind == Kind::Values) {
        return attributes;
    }
    let deleted = Vec::from_iter(lost.iter().map(|it| Block::collected(it.item.into(), 1)));
    let places = replica.key_places(&Vec::from_iter(values.iter().map(|it| &it.block).chain(&deleted)));
    let set = values.iter().map(|it| (it.sender, read_value(it.block.kind, &it.block.content), &[][..]));
    let changes = set.chain(lost.iter().map(|it| (it.sender, Some(Value::Null), it.deletions)));
    let (copies, mut changed) = (copies_of(removals), BTreeSet::new());
    for ((sender, value, deletions), place) in changes.zip(places) {
        let Some(KeyPlace { root, key, inner }) = place.filter(|it| !UNCARRIED.contains(&&*it.key)) else { continue };
        // An element's attributes are also deleted when the element is.
        let kept = inner.into_iter().filter(|(text, _)| !contain(deletions, *text));
        let copied = kept.filter_map(|(text, levels)| Some((copies.latest_copy(text.into())?, levels)));
        let Some((copy, value)) = copied.min_by_key(|(_, levels)| *levels).zip(value) else { continue };
        // And so is a value that another replaces.
        if changed.insert((key.clone(), copy)) || !value.is_null() {
            attributes.entry((sender, root)).or_default().push(LateAttribute { key, value, copy });
        }
    }
    attributes
}

/// What sets those of the attributes that the copies can have.
pub fn set_attributes(late: &[LateAttribute], blocks: &Blocks, schema: &Schema) -> Script {
    let mut changes: BTreeMap<ItemId, Attrs> = BTreeMap::new();
    for attribute in late {
        if let Some(element) = copy_with(attribute, blocks, schema) {
            changes.entry(element).or_default().insert(attribute.key.clone(), attribute.value.clone());
        }
    }
    Script { attrs: changes.into_iter().collect(), ..Script::default() }
}

/// The accept may have wrapped or unwrapped the text, so the element at the old level is only the first choice.
fn copy_with(late: &LateAttribute, blocks: &Blocks, schema: &Schema) -> Option<ItemId> {
    let LateAttribute { key, value, copy: (character, levels) } = late;
    let caret = blocks.caret(&StickyIndex::from_id((*character).into(), Assoc::After))?;
    let block = blocks.read_items(caret.block).ok()?;
    let takes = |element: &YElement| match schema.node(&element.name).and_then(|node| node.attrs.get(key)) {
        Some(attr) => value.is_null() || attr.fits(&element.name, key, value),
        None => element.attrs.contains_key(key),
    };
    let outwards = block.way_to(caret.holder)?.into_iter().rev().map(|(element, _)| element).zip(1usize..);
    let (element, _) = outwards.filter(|(it, _)| takes(it)).min_by_key(|(_, level)| level.abs_diff(*levels))?;
    (!value.is_null() || element.attrs.contains_key(key)).then_some(element.id)
}
