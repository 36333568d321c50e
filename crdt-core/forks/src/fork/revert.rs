//! The record of an accept, and the fork that proposes its inverse.

use super::blocks::Block;
use super::ids::public;
use super::nodes::editor_id;
use super::records::{decode, encode};
use super::suggestion::{Anchor, Change, Origin, Update};
use super::{Fork, ForkError, ForkOptions, Forks};
use crate::ydoc::tree::Element;
use crate::ydoc::{ItemId, Layout, random_id};
use serde::{Deserialize, Serialize};
use yfork_content::{Node, Schema};
use yrs::Doc;

/// What one accept changed. It holds shared content only.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Merge {
    layout: Layout,
    blocks: Vec<String>,
    /// A list of [`Applied`] as JSON, which may nest more deeply than a caller's decoder allows.
    applied: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Applied {
    Updated {
        before: Node,
        after: Element,
    },
    Added(Origin),
    /// The empty paragraph that the document then needed at its end.
    Filled(Origin),
    Deleted {
        node: Node,
        was: Was,
    },
    Moved {
        now: Origin,
        node: Node,
        was: Was,
    },
}

/// Where a block was, and its rank among the blocks that the accept took away.
type Was = (usize, Anchor);

impl Merge {
    pub(super) fn new(layout: Layout, mut changes: Vec<(String, Applied)>, filler: Option<Applied>) -> Self {
        let blocks = changes.iter().map(|(block, _)| public(block)).collect();
        changes.sort_by_key(|(_, applied)| match applied {
            Applied::Deleted { was, .. } | Applied::Moved { was, .. } => Some(was.0),
            _ => None,
        });
        let applied: Vec<Applied> = changes.into_iter().map(|(_, applied)| applied).chain(filler).collect();
        Self { layout, blocks, applied: encode(&applied) }
    }

    /// The ids of the blocks that the accept changed.
    pub fn blocks(&self) -> Vec<String> {
        self.blocks.clone()
    }
}

impl Forks {
    /// Opens a fork that proposes to undo an accept. What people have changed since merges or turns stale, as ever.
    pub fn open_revert(&mut self, doc: &Doc, id: &str, merge: &Merge, schema: Option<Schema>) -> Result<(), ForkError> {
        let applied: Vec<Applied> = decode("merge", merge.applied.as_bytes())?;
        let Layout { fragment, editor } = merge.layout.clone();
        self.open(
            doc,
            id,
            ForkOptions { fragment: Some(fragment), editor: Some(editor), schema, ..ForkOptions::default() },
        )?;
        let mut fork = self.fork(doc, id)?;
        for applied in applied {
            if let Some((block, change)) = fork.inverse(applied) {
                let id = random_id(&mut fork.common.rng);
                fork.suggest(id, block, change, false);
            }
        }
        fork.commit();
        Ok(())
    }
}

impl Fork<'_> {
    /// What accepting `change` did, given the block's own content `before` and the block that it is `now`.
    pub(super) fn applied(
        &mut self,
        block: String,
        change: Change,
        before: Option<Node>,
        now: Option<Block>,
        was: Option<Was>,
    ) -> Option<(String, Applied)> {
        Some(match change {
            Change::Update(_) => (block, Applied::Updated { before: before?, after: self.blocks.own(&now?).ok()? }),
            Change::Add { .. } => {
                let now = now?;
                (self.id_of_new(&now), Applied::Added(self.origin_now(&now)?))
            }
            Change::Delete { from } => (block, Applied::Deleted { node: from.node, was: was? }),
            Change::Move { from, .. } => {
                (block, Applied::Moved { now: self.origin_now(&now?)?, node: from.node, was: was? })
            }
        })
    }

    pub(super) fn origin_now(&self, block: &Block) -> Option<Origin> {
        Some(Origin { item: ItemId::of(block), node: self.blocks.subtree(block).ok()? })
    }

    /// The change that undoes one that was applied; none if people have already done so.
    fn inverse(&mut self, applied: Applied) -> Option<(String, Change)> {
        match applied {
            Applied::Updated { before, after } => {
                self.admit(&before).ok()?;
                let named = self.blocks.get(after.id).map(|now| self.id_of(&now));
                let block = named.unwrap_or_else(|| random_id(&mut self.common.rng));
                Some((block, Change::Update(Update::new(after, before, None))))
            }
            Applied::Added(from) | Applied::Filled(from) => {
                Some((self.id_of(&self.blocks.get(from.item)?), Change::Delete { from }))
            }
            Applied::Deleted { node, was: (_, anchor) } => {
                self.admit(&node).ok()?;
                let named = editor_id(&node).filter(|_| self.schema().carries_id(&node.name)).map(str::to_owned);
                if named.as_ref().is_some_and(|id| self.by_editor_id(id).is_some()) {
                    return None;
                }
                let block = named.unwrap_or_else(|| random_id(&mut self.common.rng));
                Some((block, Change::Add { node, place: self.place_near(anchor, None) }))
            }
            Applied::Moved { now, node, was: (_, anchor) } => {
                let block = self.id_of(&self.blocks.get(now.item)?);
                Some((block, Change::Move { from: now, node, place: self.place_near(anchor, None) }))
            }
        }
    }
}
