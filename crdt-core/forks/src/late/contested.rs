//! Saves a BlockNote block whose content an accept and a person each replaced, neither knowing of the other.
//!
//! The block then holds two contents, and an editor that sees this deletes it with all that is nested in it. The
//! person's own editor may see it before the server does. So the block is written anew, and that deletion finds nothing.

use super::removal::Removal;
use super::second_group::{MIN_CONTESTING_BYTES, may_add_group};
use crate::items::{ItemId, ItemToken, SlotParent};
use crate::layout::{Detail, Gap, ID_ATTR, Insertion, Rearrangement, Script, give_ids};
use crate::shared::Blocks;
use rand::Rng;
use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;
use yfork_content::{Child, Node, Schema};
use yfork_yjs::codec::deletions::Deletion;
use yfork_yjs::copies::UpdateOutline;
use yfork_yjs::guard::RepeatedDeletions;

/// Whether an update may replace content that an accept has replaced, or add a second group. It must then be applied, and
/// [rescued](crate::rescue()), before its sender's next one.
pub fn may_contest<'a>(update: &[u8], removals: impl Iterator<Item = &'a Removal>) -> bool {
    if may_add_group(update) {
        return true;
    }
    let mut removals = removals.peekable();
    if update.len() < MIN_CONTESTING_BYTES || removals.peek().is_none() {
        return false;
    }
    let UpdateOutline { types, mut deletions, .. } = UpdateOutline::of(update);
    deletions.sort_unstable();
    !types.is_empty() && !deletions.is_empty() && holders(&deletions, removals).next().is_some()
}

/// By sender and root: the types from which the sender has deleted what an accept had deleted already.
pub fn contested<'a>(
    repeated: &[RepeatedDeletions],
    removals: impl Iterator<Item = &'a Removal> + Clone,
) -> BTreeMap<(u64, &'a str), BTreeSet<ItemId>> {
    let mut contested = BTreeMap::<_, BTreeSet<_>>::new();
    for RepeatedDeletions { sender, ranges, .. } in repeated {
        for (root, holder) in holders(ranges, removals.clone()) {
            contested.entry((*sender, root)).or_default().insert(holder);
        }
    }
    contested
}

fn holders<'a>(
    deletions: &[Deletion],
    removals: impl Iterator<Item = &'a Removal>,
) -> impl Iterator<Item = (&'a str, ItemId)> {
    let raced = removals.flat_map(|removal| &removal.types).filter(|removed| removed.is_raced_by(deletions));
    raced.filter_map(|removed| Some((removed.place.root.as_str(), removed.place.parent?)))
}

/// The outermost blocks that an editor would damage, because these hold two contents or two groups. Each has one of those
/// with it. If the damage would reach the groups of the root, it gives those.
pub fn doubled(contested: &BTreeSet<ItemId>, blocks: &Blocks, schema: &Schema) -> BTreeMap<ItemId, ItemId> {
    let names = schema.editor().names();
    let top = top_group(blocks).filter(|_| names.group.is_some());
    let is_top = |id: &ItemId| blocks.name(*id).as_deref() == names.group && blocks.parent(*id).is_none();
    if top.is_some_and(|top| contested.contains(&top)) && contested.iter().filter(|id| is_top(id)).count() > 1 {
        return contested.iter().copied().filter(is_top).map(|group| (group, group)).collect();
    }
    let has_too_much = |block: Node| {
        let groups = block.elements().filter(|child| names.group == Some(&child.name)).count();
        groups > 1 || block.children.len() - groups > 1
    };
    let is_doubled = |block: &ItemId| {
        blocks.contains(*block)
            && blocks.name(*block).as_deref() == names.container
            && blocks.read(*block, Detail::Subtree).is_ok_and(has_too_much)
    };
    let doubled = BTreeSet::from_iter(contested.iter().copied().filter(is_doubled));
    // It also deletes the group or column that they leave empty, and then the list of columns.
    let widened = |block: &ItemId| {
        let parent = blocks.parent(*block);
        let emptied = parent.filter(|_| blocks.children(parent).all(|sibling| doubled.contains(&sibling)));
        let outer = |inner: &ItemId| {
            blocks.parent(*inner).filter(|_| blocks.is_wrapper(*inner)).filter(|it| blocks.is_wrapper(*it))
        };
        successors(emptied, outer).last().unwrap_or(*block)
    };
    let damaged = BTreeMap::from_iter(doubled.iter().map(|block| (widened(block), *block)));
    let cause = blocks.first_child(None).and_then(|first| damaged.get(&first));
    if let Some((top, cause)) = top.zip(cause).filter(|_| blocks.children(None).all(|it| damaged.contains_key(&it))) {
        return BTreeMap::from([(top, *cause)]);
    }
    let is_outermost = |block: ItemId| !blocks.ancestors(block).any(|outer| damaged.contains_key(&outer));
    damaged.iter().map(|(block, cause)| (*block, *cause)).filter(|(block, _)| is_outermost(*block)).collect()
}

fn top_group(blocks: &Blocks) -> Option<ItemId> {
    let (slot, missing) = blocks.opening(Gap { parent: None, left: None, right: None });
    if let (SlotParent::Item(group), None) = (slot.parent, missing) { Some(group) } else { None }
}

/// What replaces each of these blocks with a copy, or with a block for each content that it still has.
pub fn renew(
    doubled: &BTreeMap<ItemId, ItemId>,
    root: &str,
    blocks: &Blocks,
    schema: &Schema,
    rng: &mut impl Rng,
) -> Script {
    if top_group(blocks).is_some_and(|top| doubled.contains_key(&top)) {
        return renew_top(doubled.keys().copied().collect(), root, blocks, schema, rng).unwrap_or_default();
    }
    let mut script = Script::default();
    let renewal = |&block: &ItemId| {
        let mut arriving = parted(blocks.read(block, Detail::Subtree).ok()?, schema);
        arriving.iter_mut().for_each(|node| give_ids(node, schema, rng));
        let gap = Gap { parent: blocks.parent(block), left: blocks.previous(block), right: blocks.next(block) };
        Some(Rearrangement { gap, leaving: vec![block], arriving })
    };
    blocks.rearrange(doubled.keys().filter_map(renewal).collect(), &mut script);
    script
}

/// An editor that has deleted its last block starts a group with an empty one, which is left out.
fn renew_top(groups: Vec<ItemId>, root: &str, blocks: &Blocks, schema: &Schema, rng: &mut impl Rng) -> Option<Script> {
    let mut read: Vec<_> = groups.iter().map(|it| blocks.read(*it, Detail::Subtree).ok()).collect::<Option<_>>()?;
    let is_empty = |block: &Node| block.children.len() == 1 && block.children.iter().all(|it| is_blank(it, schema));
    let mut top = read.remove(read.iter().position(|group| !group.elements().all(is_empty)).unwrap_or(0));
    top.children.extend(read.into_iter().filter(|group| !group.elements().all(is_empty)).flat_map(|it| it.children));
    let mut top = parted(top, schema).pop()?;
    top.elements_mut().for_each(|block| give_ids(block, schema, rng));
    let new = Insertion { parent: SlotParent::Root(root.into()), index: 0, tokens: vec![ItemToken::element(&top)] };
    Some(Script { inserts: vec![new], deletes: groups, ..Script::default() })
}

fn is_blank(content: &Child, schema: &Schema) -> bool {
    matches!(content, Child::Element(it) if it.children.is_empty() && schema.is_textblock(&it.name))
}

/// The last content keeps the block's id and its nested blocks.
fn parted(mut node: Node, schema: &Schema) -> Vec<Node> {
    let names = schema.editor().names();
    let part = |child| match child {
        Child::Element(inner) => parted(inner, schema).into_iter().map(Child::Element).collect(),
        text => vec![text],
    };
    node.children = std::mem::take(&mut node.children).into_iter().flat_map(part).collect();
    if names.container != Some(&node.name) {
        return vec![node];
    }
    let is_group = |child: &Child| matches!(child, Child::Element(it) if names.group == Some(&it.name));
    let is_blank = |child: &Child| is_blank(child, schema);
    let (groups, mut contents): (Vec<_>, Vec<_>) = std::mem::take(&mut node.children).into_iter().partition(is_group);
    let last = contents.iter().rposition(|content| !is_blank(content)).or(contents.len().checked_sub(1));
    let own = last.map(|last| contents.remove(last));
    let mut shell = node.clone();
    shell.attrs.remove(ID_ATTR);
    let group = Node { children: groups, ..Node::default() }.into_elements().reduce(|mut all, group| {
        all.children.extend(group.children);
        all
    });
    node.children = own.into_iter().chain(group.map(Child::Element)).collect();
    let others = contents.into_iter().filter(|content| !is_blank(content));
    others.map(|content| Node { children: vec![content], ..shell.clone() }).chain([node]).collect()
}
