//! The blocks that an operation names, as its writer read them.

use super::OperationError;
use super::edit::Writer;
use super::ids::Target;
use super::merge::merge;
use super::nodes::{join, split};
use super::stale::Stale;
use super::suggestion::{Change, Origin};
use super::timeline::{Mark, Version};
use crate::ydoc::ItemId;
use crate::ydoc::tree::Element;
use yfork_content::Node;

/// A block as its writer knows it.
pub struct Known {
    pub target: Target,
    /// Its own content, with any suggestion applied.
    pub seen: Node,
    /// Its own shared content, if it is a shared block.
    pub base: Option<Element>,
}

impl Writer<'_, '_> {
    /// Finds a block that operations may name.
    pub fn in_scope(&mut self, given: &str) -> Result<Target, OperationError> {
        if self.fork.state.ledger.is_full() {
            return Err(OperationError::Full);
        }
        match self.fork.resolve(given, self.pen.base)? {
            Target::Shared { id, .. } if !self.fork.state.head.focus.covers(&id) => {
                Err(OperationError::OutOfScope(given.to_owned()))
            }
            target => Ok(target),
        }
    }

    /// Finds a block that operations may change.
    pub fn editable(&mut self, given: &str) -> Result<Known, OperationError> {
        let target = self.in_scope(given)?;
        let (seen, base) = self.content_of(&target)?;
        if let Target::Shared { item, .. } = target {
            self.check_not_taken_away(item)?;
            let refused = |error| OperationError::Unsupported(format!("the block `{given}` cannot be edited: {error}"));
            self.fork.admit(&seen).map_err(refused)?;
        }
        Ok(Known { target, seen, base })
    }

    pub fn content_of(&mut self, target: &Target) -> Result<(Node, Option<Element>), OperationError> {
        match target {
            Target::Shared { id, item, mark } => {
                let base = self.version(id, *item, *mark)?.own;
                Ok((self.with_suggestion(&base).unwrap_or_else(|| base.to_node()), Some(base)))
            }
            Target::Placed(suggestion) => {
                Ok((split(self.fork.placed_node(suggestion).cloned().unwrap_or_default()).0, None))
            }
            Target::Filler(_) => Ok((self.fork.schema().empty_block(), None)),
        }
    }

    /// A shared block under its earlier update, if it has one that a read would have shown.
    fn with_suggestion(&mut self, base: &Element) -> Option<Node> {
        let earlier = self.fork.state.ledger.targeting(base.id)?;
        let has_other_base = matches!(&earlier.change, Change::Update(update) if update.base != *base);
        let id = earlier.id.clone();
        if has_other_base && self.fork.stale(&id) == Some(Stale::Replaced) {
            return None;
        }
        let Change::Update(earlier) = &self.fork.state.ledger.get(&id)?.change else { return None };
        Some(merge(&earlier.base, earlier.patch(self.fork.schema()), base).ok()?.result())
    }

    /// A shared block as it was at a mark.
    pub fn version(&mut self, id: &str, item: ItemId, mark: Mark) -> Result<Version, OperationError> {
        if let Some(version) = self.fork.common.timeline.at(item, mark) {
            return Ok(version.clone());
        }
        let block = self.fork.blocks.get(item).ok_or_else(|| OperationError::UnknownBlock(format!("{id}$")))?;
        Ok(Version::of(&mut self.fork.blocks.reader, &block)?)
    }

    /// A block with all that is nested in it, as the writer saw it, provided that no other suggestion is inside.
    pub fn origin(&mut self, id: &str, item: ItemId, mark: Mark) -> Result<Origin, OperationError> {
        self.check_nothing_inside(item)?;
        Ok(Origin { item, node: self.subtree(id, item, mark)? })
    }

    fn subtree(&mut self, id: &str, item: ItemId, mark: Mark) -> Result<Node, OperationError> {
        let Version { own, children } = self.version(id, item, mark)?;
        let nested = children.into_iter().map(|child| {
            // A child may have been read later than its parent, on another page.
            let name = self.fork.blocks.get(child).map(|block| self.fork.id_of(&block)).unwrap_or_default();
            let seen = self.fork.state.sightings.known_at(&name, self.pen.base.unwrap_or(Mark::MAX));
            self.subtree(id, child, seen.filter(|seen| seen.item == child).map_or(mark, |seen| seen.mark))
        });
        Ok(join(own.to_node(), nested.collect::<Result<_, _>>()?))
    }
}
