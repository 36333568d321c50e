//! The change itself, and its verbs.

use super::comparison::Comparison;
use super::edit::{Edit, Extent, Put};
use super::follower::words;
use super::grouping::group;
use super::mapping::{Mapping, SeenBlock};
use super::patch::{ChangeId, Patch};
use super::pieces::ElementPlan;
use super::placement::Placement;
use super::stale::Stale;
use super::swap::is_block_swapped;
use super::text::Splice;
use super::value::ValueChange;
use crate::items::{ItemId, Weight, YElement};
use crate::layout::{Detail, editor_id};
use crate::shared::{ALL_DATA, Blocks, Moment};
use std::collections::BTreeMap;
use std::sync::Arc;
use yfork_content::{Node, Schema, plain_text};

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub id: ChangeId,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Edits of one block's own content, which are valid only together. The changes of one operation share `seen`,
    /// which tells an edit by someone else from a swap, and is what a stale change is shown and rebased from.
    Edit {
        seen: Arc<SeenBlock>,
        edits: Vec<Edit>,
    },
    Add {
        node: Node,
        to: Placement,
    },
    Delete {
        from: Taken,
    },
    Move {
        from: Taken,
        node: Node,
        to: Placement,
    },
    /// A change of JSON data, which has verbs of its own.
    Value(Box<ValueChange>),
    /// A hunk of plain text, which has no blocks of the kind that the others name.
    Lines(Box<Splice>),
}

/// A block to take away, and everything in it as the writer saw it.
#[derive(Clone, Debug, PartialEq)]
pub struct Taken {
    pub block: ItemId,
    pub node: Node,
}

/// What an accept left of one change.
pub enum Landing {
    /// The block afterwards, and the extent in it of each edit.
    Edited(Arc<SeenBlock>, Vec<Extent>),
    /// The block that was written, and the place of the one that was taken away.
    Rearranged { arrived: Option<Taken>, left: Option<Placement> },
}

/// The block that edits are planned over, and its comparison with each state in which their writers saw it.
pub struct Today<'a> {
    pub blocks: &'a Blocks<'a>,
    pub schema: &'a Schema,
    pub block: Result<&'a YElement, Stale>,
    pub comparisons: Vec<(&'a Arc<SeenBlock>, Result<Comparison<'a>, Stale>)>,
}

impl<'a> Today<'a> {
    fn comparison(&mut self, seen: &'a Arc<SeenBlock>) -> Result<&mut Comparison<'a>, Stale> {
        let now = self.block?;
        let at = self.comparisons.iter().position(|(known, _)| Arc::ptr_eq(known, seen)).unwrap_or_else(|| {
            let comparison = Comparison::new(&seen.block, now, self.schema).and_then(|comparison| {
                let is_swapped = is_block_swapped(&seen.block, seen.at, now, self.blocks, self.schema);
                if is_swapped { Err(Stale::Replaced) } else { Ok(comparison) }
            });
            self.comparisons.push((seen, comparison));
            self.comparisons.len() - 1
        });
        self.comparisons[at].1.as_mut().map_err(|stale| *stale)
    }
}

impl Change {
    /// The only change of a suggestion.
    pub fn only(action: Action) -> Self {
        Self { id: ChangeId::FIRST, action }
    }

    /// The changes of one suggestion in JSON data.
    pub fn of_values(values: Vec<ValueChange>) -> Vec<Self> {
        let change =
            |(value, number)| Self { id: ChangeId { number, revision: 0 }, action: Action::Value(Box::new(value)) };
        values.into_iter().zip(1..).map(change).collect()
    }

    pub fn value(&self) -> Option<&ValueChange> {
        if let Action::Value(value) = &self.action { Some(value) } else { None }
    }

    /// Cuts a patch of a block into changes.
    pub fn all_in(mut patch: Patch, seen: &Arc<SeenBlock>, schema: &Schema) -> Vec<Self> {
        group(&mut patch, &seen.block, schema);
        let mut groups: BTreeMap<ChangeId, Vec<Edit>> = BTreeMap::new();
        Edit::anchor(&patch, &seen.block).into_iter().for_each(|(by, edit)| groups.entry(by).or_default().push(edit));
        let change = |(edits, number)| Self {
            id: ChangeId { number, revision: 0 },
            action: Action::Edit { seen: seen.clone(), edits },
        };
        groups.into_values().zip(1..).map(change).collect()
    }

    /// Makes all of a patch of a block one change.
    pub fn whole(id: ChangeId, patch: &Patch, seen: &Arc<SeenBlock>) -> Self {
        let edits = Edit::anchor(patch, &seen.block).into_iter().map(|(_, edit)| edit).collect();
        Self { id, action: Action::Edit { seen: seen.clone(), edits } }
    }

    /// What it does to the content of today's block, or why it is stale. Only edits have a patch that is not empty.
    pub(super) fn plan<'a>(&'a self, today: &mut Today<'a>) -> Result<Patch, Stale> {
        if self.is_lost() {
            return Err(Stale::Changed);
        }
        if let Action::Edit { seen, edits } = &self.action {
            return locate(today.comparison(seen)?, edits, 0, self.id);
        }
        if let Some(Taken { block, node }) = self.taken() {
            let block = Some(*block).filter(|block| today.blocks.contains(*block)).ok_or(Stale::Removed)?;
            today.blocks.read(block, Detail::Subtree).ok().filter(|now| now == node).ok_or(Stale::Changed)?;
        }
        self.placed().map_or(Ok(()), |(_, to)| to.check(today.blocks, today.schema)).map(|()| Patch::default())
    }

    /// The same change, at the items that stand for its own.
    pub fn map(&self, mapping: &Mapping) -> Self {
        let taken = |from: &Taken| Taken { block: mapping.item(from.block), node: from.node.clone() };
        let action = match &self.action {
            Action::Edit { seen, edits } => Action::Edit {
                seen: mapping.block(seen.block.id).unwrap_or(seen).clone(),
                edits: edits.iter().map(|edit| edit.map(mapping)).collect(),
            },
            Action::Add { node, to } => Action::Add { node: node.clone(), to: to.map(mapping) },
            Action::Delete { from } => Action::Delete { from: taken(from) },
            Action::Value(_) => self.action.clone(),
            Action::Move { from, node, to } => {
                Action::Move { from: taken(from), node: node.clone(), to: to.map(mapping) }
            }
            Action::Lines(_) => self.action.clone(),
        };
        Self { id: self.id, action }
    }

    /// The change that takes this one back, once it has been accepted. None if the landing is not this change's.
    pub fn invert(&self, landing: Landing) -> Option<Self> {
        let action = match (&self.action, landing) {
            (Action::Edit { edits, .. }, Landing::Edited(seen, extents)) => {
                Action::Edit { seen, edits: edits.iter().zip(extents).map(|(edit, at)| edit.invert(at)).collect() }
            }
            (Action::Add { .. }, Landing::Rearranged { arrived, .. }) => Action::Delete { from: arrived? },
            (Action::Delete { from }, Landing::Rearranged { left, .. }) => {
                Action::Add { node: from.node.clone(), to: left? }
            }
            (Action::Move { from, .. }, Landing::Rearranged { arrived, left }) => {
                Action::Move { from: arrived?, node: from.node.clone(), to: left? }
            }
            _ => return None,
        };
        Some(Self { id: self.id, action })
    }

    /// Its edits as a patch of the block that its writer saw.
    pub fn patch_as_seen(changes: &[&Self], seen: &Arc<SeenBlock>, schema: &Schema) -> Patch {
        let mut patch = Patch::default();
        let Ok(mut comparison) = Comparison::new(&seen.block, &seen.block, schema) else { return patch };
        for change in changes {
            if let Action::Edit { seen: theirs, edits } = &change.action
                && Arc::ptr_eq(theirs, seen)
            {
                patch.absorb(locate(&mut comparison, edits, 0, change.id).unwrap_or_default());
            }
        }
        patch
    }

    /// The plain text that the review shows as struck, and as inserted.
    pub fn texts(&self, schema: &Schema) -> (String, String) {
        self.texts_over(None, schema)
    }

    /// Like [`Self::texts`]. An element that it reshapes is shown with what people have typed there, if `today` is its block.
    pub fn texts_over(&self, today: Option<&YElement>, schema: &Schema) -> (String, String) {
        if let Some(value) = self.value() {
            return value.texts();
        }
        if let Some(splice) = self.splice() {
            return splice.texts();
        }
        let Action::Edit { seen, edits } = &self.action else {
            let text = |node: Option<&Node>| node.map(|node| plain_text(node, schema)).unwrap_or_default();
            return (text(self.taken().map(|from| &from.node)), text(self.placed().map(|(node, _)| node)));
        };
        if edits.iter().any(|edit| matches!(edit.put, Put::Shape { .. })) {
            let mut blocks = today.into_iter().chain([&seen.block]);
            return blocks.find_map(|block| reshaped_texts(block, edits, schema)).unwrap_or_default();
        }
        let joined = |content: fn(&Edit) -> Vec<yfork_content::Child>| {
            let texts = edits.chunk_by(are_adjacent).map(|touching| {
                plain_text(&Node { children: touching.iter().flat_map(content).collect(), ..Node::default() }, schema)
            });
            Vec::from_iter(texts.filter(|text| !text.is_empty())).join("\n")
        };
        (joined(|edit| edit.at.content()), joined(Edit::inserted))
    }

    pub fn splice(&self) -> Option<&Splice> {
        if let Action::Lines(splice) = &self.action { Some(splice) } else { None }
    }

    pub fn seen(&self) -> Option<&Arc<SeenBlock>> {
        if let Action::Edit { seen, .. } = &self.action { Some(seen) } else { None }
    }

    /// The shared block that this edits or takes away.
    pub fn target(&self) -> Option<ItemId> {
        self.seen().map(|seen| seen.block.id).or(self.taken().map(|from| from.block))
    }

    pub fn taken(&self) -> Option<&Taken> {
        match &self.action {
            Action::Delete { from } | Action::Move { from, .. } => Some(from),
            _ => None,
        }
    }

    /// The block that this puts somewhere, and where.
    pub fn placed(&self) -> Option<(&Node, &Placement)> {
        match &self.action {
            Action::Add { node, to } | Action::Move { node, to, .. } => Some((node, to)),
            _ => None,
        }
    }

    pub fn placed_mut(&mut self) -> Option<(&mut Node, &mut Placement)> {
        match &mut self.action {
            Action::Add { node, to } | Action::Move { node, to, .. } => Some((node, to)),
            _ => None,
        }
    }

    /// The shared blocks whose edits can make this stale: its target, then its anchor.
    pub fn blocks(&self) -> impl Iterator<Item = ItemId> + use<> {
        self.target()
            .or(self.splice().and_then(Splice::line))
            .into_iter()
            .chain(self.placed().and_then(|(_, to)| to.anchor.block()))
            .chain(self.value().map(|_| ALL_DATA))
    }

    /// The moment at which its writer saw what it depends on.
    pub fn moment(&self) -> Option<Moment> {
        self.seen().map(|seen| seen.at).or(self.placed().map(|(_, to)| to.seen_at))
    }

    /// Whether accepting this adds or removes a block's element. Yjs cannot rename one, so a new type does too.
    pub fn rearranges(&self) -> bool {
        let Action::Edit { edits, .. } = &self.action else { return true };
        edits
            .iter()
            .any(|edit| edit.at.path.is_empty() && matches!(&edit.put, Put::Shape { to, .. } if to.name.is_some()))
    }

    /// The block that stands today for its target, or else for its anchor.
    pub fn standing_block(&self, blocks: &Blocks) -> Option<ItemId> {
        let named = match &self.action {
            Action::Edit { seen, .. } => editor_id(&seen.block.attrs),
            Action::Delete { from } | Action::Move { from, .. } => editor_id(&from.node.attrs),
            Action::Add { to, .. } => to.fingerprint.editor_id.as_deref(),
            Action::Value(_) | Action::Lines(_) => None,
        };
        blocks.successor(self.blocks().next()?, named)
    }

    /// Its edits, if it is a change of a block's own content.
    pub fn edits(&self) -> &[Edit] {
        if let Action::Edit { edits, .. } = &self.action { edits } else { &[] }
    }

    /// Whether it is stale for good, because its words moved and it could not follow them.
    pub fn is_lost(&self) -> bool {
        self.edits().iter().any(|edit| edit.at.is_lost)
    }

    pub fn set_lost(&mut self, is_lost: bool) {
        if let Action::Edit { edits, .. } = &mut self.action {
            edits.iter_mut().for_each(|edit| edit.at.is_lost = is_lost);
        }
    }

    /// Whether writing this text could bring back words that it has lost.
    pub fn may_return_in(&self, text: &str, blocks: &Blocks) -> bool {
        let is_written =
            |edit: &Edit| Some(words(&edit.at.content())).is_some_and(|it| !it.is_empty() && text.contains(&it));
        let is_gone = || self.seen().is_some_and(|seen| !blocks.contains(seen.block.id));
        !self.is_lost() && (self.edits().iter().any(is_written) || is_gone())
    }

    /// Whether the two are edits of the same words, or at the same place.
    pub fn overlaps(&self, other: &Self) -> bool {
        let overlap = |a: &Edit, b: &Edit| match (&a.put, &b.put) {
            _ if a.at.path != b.at.path => false,
            (Put::Shape { .. }, put) | (put, Put::Shape { .. }) => matches!(put, Put::Shape { .. }),
            _ => a.at.left == b.at.left || a.at.atoms().any(|ours| b.at.atoms().any(|it| it.id() == ours.id())),
        };
        self.target() == other.target() && self.edits().iter().any(|a| other.edits().iter().any(|b| overlap(a, b)))
    }

    /// Makes it take away a copy of its block. A plain move then moves that copy as it is.
    pub fn take_instead(&mut self, copy: Taken) {
        match &mut self.action {
            Action::Move { from, node, .. } if *node == from.node => (*node, *from) = (copy.node.clone(), copy),
            Action::Move { from, .. } if from.node != copy.node => {}
            Action::Move { from, .. } | Action::Delete { from } => *from = copy,
            _ => {}
        }
    }
}

/// It leaves out the block that was seen, which changes share.
impl Weight for Change {
    fn weight(&self) -> usize {
        let edits = if let Action::Edit { edits, .. } = &self.action { edits.weight() } else { 0 };
        let placed = self.placed().map_or(0, |(node, to)| node.weight() + size_of_val(&to.fingerprint.runs[..]));
        size_of::<Self>()
            + self.value().map_or(0, Weight::weight)
            + self.splice().map_or(0, Splice::weight)
            + edits
            + placed
            + self.taken().map_or(0, |from| from.node.weight())
    }
}

impl Taken {
    /// A block with all that it holds now.
    pub fn now(block: ItemId, blocks: &Blocks) -> Option<Self> {
        Some(Self { block, node: blocks.read(block, Detail::Subtree).ok()? })
    }
}

/// Edits as one patch of the element that is `depth` steps down their paths.
fn locate(comparison: &mut Comparison, edits: &[Edit], depth: usize, by: ChangeId) -> Result<Patch, Stale> {
    let mut patch = Patch::default();
    for edit in edits {
        patch.absorb(comparison.locate(&edit.at.path[depth..], edit, by)?);
    }
    Ok(patch)
}

fn are_adjacent(first: &Edit, second: &Edit) -> bool {
    let next = second.at.atoms().next().map(|atom| atom.id()).or(second.at.right);
    first.at.path == second.at.path && first.at.right == next
}

/// A new type or attribute is shown on a copy, so the texts are those of the innermost element around all the edits.
fn reshaped_texts(block: &YElement, edits: &[Edit], schema: &Schema) -> Option<(String, String)> {
    let first = &edits.first()?.at.path;
    let shared = |edit: &Edit| first.iter().zip(&edit.at.path).take_while(|(a, b)| a == b).count();
    let depth = edits.iter().map(shared).min()?;
    let element = first[..depth].iter().try_fold(block, |outer, id| outer.elements().find(|inner| inner.id == *id))?;
    let patch = locate(&mut Comparison::new(element, element, schema).ok()?, edits, depth, ChangeId::FIRST).ok()?;
    Some((plain_text(&element.to_node(), schema), plain_text(&ElementPlan::new(element, &patch).result(), schema)))
}
