//! What an operation may not do: overlap another suggestion, or put blocks in an order that the schema refuses.

use super::edit::Writer;
use super::filler::needs_filler;
use super::suggestion::{Anchor, Change};
use super::{Fork, Kind, OperationError};
use crate::ydoc::ItemId;
use yfork_content::{Editor, Schema};

/// A schema that orders top-level blocks, as "a title, then anything" does, does so within this many of the top.
const ORDERED_BLOCKS: usize = 16;

impl Writer<'_, '_> {
    /// What takes away the nearest ancestor of a block that is deleted or moved.
    fn taken_with_ancestor(&mut self, item: ItemId) -> Option<Kind> {
        let ancestors = self.fork.blocks.ancestors(&self.fork.blocks.get(item)?);
        let struck = ancestors.iter().map(ItemId::of).find(|ancestor| self.fork.is_struck(*ancestor))?;
        self.fork.effective(struck).map(|suggestion| suggestion.change.kind())
    }

    pub fn deleted_with_ancestor(&mut self, item: ItemId) -> bool {
        self.taken_with_ancestor(item) == Some(Kind::Delete)
    }

    pub fn check_not_taken_away(&mut self, item: ItemId) -> Result<(), OperationError> {
        match self.taken_with_ancestor(item) {
            Some(_) => Err(overlap("the block is nested in one that is already to be deleted or moved")),
            None => Ok(()),
        }
    }

    pub fn check_nothing_inside(&mut self, item: ItemId) -> Result<(), OperationError> {
        let Some(block) = self.fork.blocks.get(item) else { return Ok(()) };
        let nested: Vec<ItemId> = self.fork.blocks.descendants(Some(&block)).iter().map(ItemId::of).collect();
        let beside =
            nested.iter().flat_map(|&item| [Anchor::Before(item), Anchor::After(item), Anchor::End(Some(item))]);
        let placed = beside.chain([Anchor::End(Some(item))]).any(|anchor| !self.fork.pending_at(anchor).is_empty());
        if placed || nested.iter().any(|&item| self.fork.effective(item).is_some()) {
            return Err(overlap("a block nested in it already has a suggestion"));
        }
        Ok(())
    }

    pub fn check_move(&self, change: &Change) -> Result<(), OperationError> {
        let (Some(moved), Some((_, place))) = (change.target(), change.placed()) else { return Ok(()) };
        let anchor = place.anchor.item().and_then(|item| self.fork.blocks.get(item));
        let under_itself =
            anchor.is_some_and(|block| self.fork.blocks.ancestors(&block).iter().any(|it| ItemId::of(it) == moved));
        if under_itself || place.anchor == Anchor::End(Some(moved)) {
            return Err(OperationError::Invalid("a block cannot be moved into itself".to_owned()));
        }
        Ok(())
    }

    /// Checks the top of the preview, for a schema that cares about the order of its blocks.
    pub fn check_root(&mut self) -> Result<(), OperationError> {
        if !self.fork.orders_blocks() {
            return Ok(());
        }
        let mut walk = self.fork.walk_from(None);
        let mut names = Vec::new();
        while names.len() < ORDERED_BLOCKS
            && let Some((entry, _)) = self.fork.step(&mut walk)
        {
            names.extend(self.fork.previewed(&entry).map(|node| node.name));
        }
        let schema = self.fork.schema();
        if needs_filler(schema, names.last().map(String::as_str)) {
            names.push(schema.empty_block().name);
        }
        if schema.allows_children(schema.top_node(), &names) {
            return Ok(());
        }
        Err(OperationError::Unsupported(format!("this editor's documents cannot begin with: {}", names.join(", "))))
    }
}

impl Fork<'_> {
    /// Whether the schema asks more of a document than one or more blocks in any order.
    pub(super) fn orders_blocks(&self) -> bool {
        *self.state.orders_blocks.get_or_init(|| self.layout().editor == Editor::Tiptap && orders_blocks(self.schema()))
    }
}

fn orders_blocks(schema: &Schema) -> bool {
    let plain = schema.empty_block().name;
    let allows = |names: &[&str]| schema.allows_children(schema.top_node(), names);
    let mut blocks = schema.node_names().filter(|name| schema.may_hold(schema.top_node(), name));
    !blocks.all(|name| allows(&[name]) && allows(&[&plain, name, name]))
}

fn overlap(cause: &str) -> OperationError {
    OperationError::Invalid(format!(
        "{cause}; a delete or a move covers everything nested, and cannot overlap another suggestion"
    ))
}
