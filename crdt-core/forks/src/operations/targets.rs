//! The blocks that an operation names, as its writer read them, and what may not be done to them.

use super::input::Position;
use crate::change::{BlockAnchor, Fingerprint, Placement, Plan, SeenBlock, Stale, Taken};
use crate::error::OperationError;
use crate::fork::{Suggestion, public_id};
use crate::items::{ItemId, YElement};
use crate::layout::LayoutError;
use crate::preview::Preview;
use crate::shared::Moment;
use std::sync::Arc;
use yfork_content::Node;

/// What a block id names.
#[derive(Clone)]
pub enum Named {
    Shared(SharedBlock),
    /// The block that the suggestion with this id adds or moves.
    Placed(String),
    /// The trailing paragraph, under this id.
    Trailing(String),
}

/// A block of the shared document, which may have changed or gone since its writer saw it.
#[derive(Clone)]
pub struct SharedBlock {
    pub id: String,
    pub block: ItemId,
    seen_at: Moment,
    /// The fork does not know what the writer saw, and `seen_at` only stands in for that.
    is_unsure: bool,
}

/// A block as its writer knows it.
pub struct KnownBlock {
    pub named: Named,
    /// Its own content, with any suggestion applied.
    pub content: Node,
    /// Its own shared content, if it is a shared block.
    pub seen: Option<Arc<SeenBlock>>,
}

impl SharedBlock {
    /// Refuses an operation that would remove text which its writer may never have seen.
    pub fn require_read(&self) -> Result<(), OperationError> {
        if self.is_unsure { Err(OperationError::ReadAgain(public_id(&self.id))) } else { Ok(()) }
    }
}

#[derive(Clone, Copy)]
pub struct Targets<'a> {
    pub preview: Preview<'a>,
    /// The moment of the read that the call is made from.
    pub base: Option<Moment>,
}

impl<'a> Targets<'a> {
    /// Finds a block that operations may name.
    pub fn find(self, given: &str) -> Result<Named, OperationError> {
        match self.resolve(given)? {
            Named::Shared(shared) if self.preview.blocks.is_wrapper(shared.block) => {
                Err(OperationError::Invalid(format!("`{given}` only holds other blocks; name one of those")))
            }
            Named::Shared(shared) if !self.preview.fork.focus.covers(&shared.id) => {
                Err(OperationError::OutOfScope(given.to_owned()))
            }
            named => Ok(named),
        }
    }

    /// What an id meant at the call's base, or without one at the only state in which the block was read.
    fn resolve(self, given: &str) -> Result<Named, OperationError> {
        let Preview { blocks, fork } = self.preview;
        let id = fork.long_id(given);
        // A stale move leaves the block where it is.
        if let Some(placed) = fork.suggestions.placing(&id).filter(|it| it.taken().is_none() || self.preview.shows(it))
        {
            return Ok(Named::Placed(placed.id.clone()));
        }
        let read = match (self.base, fork.reads.states(&id)) {
            (Some(base), _) => fork.reads.known_at(&id, base),
            (None, states @ ([] | [_])) => states.first().copied(),
            (None, _) => return Err(OperationError::BaseRequired(given.to_owned())),
        };
        if let Some(read) = read {
            let (seen_at, is_unsure) = (read.at.unwrap_or_else(|| blocks.now()), read.at.is_none());
            return Ok(Named::Shared(SharedBlock { id, block: read.block, seen_at, is_unsure }));
        }
        let moment = self.base.unwrap_or(fork.reads.opened());
        match blocks.by_id_at(&id, moment) {
            Some(block) => {
                let peeked = fork.reader.as_ref().map(|reader| blocks.peeked_at(reader, block));
                let seen_at = peeked.flatten().unwrap_or(moment);
                Ok(Named::Shared(SharedBlock { id, block, seen_at, is_unsure: peeked == Some(None) }))
            }
            None if id == fork.trailing_id(blocks) => Ok(Named::Trailing(id)),
            None => Err(OperationError::UnknownBlock(given.to_owned())),
        }
    }

    pub fn placed(self, suggestion: &str) -> Result<&'a Suggestion, OperationError> {
        self.preview.fork.suggestions.get(suggestion).ok_or_else(|| OperationError::UnknownBlock(suggestion.to_owned()))
    }

    pub fn know(self, named: Named) -> Result<KnownBlock, OperationError> {
        let (content, seen) = match &named {
            Named::Shared(shared) => {
                let seen = Arc::new(SeenBlock { block: self.read(shared)?.0, at: shared.seen_at });
                (self.with_suggestion(&seen).unwrap_or_else(|| seen.block.to_node()), Some(seen))
            }
            Named::Placed(suggestion) => {
                let node = self.placed(suggestion)?.placed().map(|(node, _)| node.clone());
                (self.preview.blocks.layout.split(node.unwrap_or_default()).0, None)
            }
            Named::Trailing(_) => (self.preview.schema().empty_block(), None),
        };
        Ok(KnownBlock { named, content, seen })
    }

    /// A shared block under its earlier edits, as far as a read would have shown them.
    fn with_suggestion(self, seen: &Arc<SeenBlock>) -> Option<Node> {
        let earlier = self.preview.fork.suggestions.targeting(seen.block.id)?;
        let planned = self.preview.planned(earlier);
        let shown = earlier.changes().iter().filter(|change| {
            let is_replaced = planned.plan.stale.get(&change.id) == Some(&Stale::Replaced);
            change.seen().is_some_and(|theirs| !is_replaced || theirs.block == seen.block)
        });
        Some(Plan::over(shown, Ok(seen.clone()), self.preview.blocks, self.preview.schema()).rewrite?.result)
    }

    /// A shared block's own content as its writer saw it, and the blocks that were nested in it.
    fn read(self, shared: &SharedBlock) -> Result<(YElement, Vec<ItemId>), OperationError> {
        match self.preview.blocks.read_at(shared.block, shared.seen_at) {
            Ok(Some(read)) => Ok(read),
            Ok(None) => Err(OperationError::ReadAgain(public_id(&shared.id))),
            Err(LayoutError::Deleted) => Err(OperationError::UnknownBlock(public_id(&shared.id))),
            Err(error) => Err(error.into()),
        }
    }

    /// A block with all that is nested in it, as the writer saw it, provided that no other suggestion is inside.
    pub fn taken(self, shared: &SharedBlock) -> Result<Taken, OperationError> {
        let (preview, block) = (self.preview, shared.block);
        let nested = preview.blocks.descendants(Some(block));
        let beside =
            nested.iter().flat_map(|&it| [BlockAnchor::Before(it), BlockAnchor::After(it), BlockAnchor::End(Some(it))]);
        let is_placed =
            beside.chain([BlockAnchor::End(Some(block))]).any(|anchor| preview.placed_at(anchor).next().is_some());
        if is_placed || nested.iter().any(|&block| preview.shown_on(block).is_some()) {
            return Err(overlap("a block nested in it already has a suggestion"));
        }
        Ok(Taken { block, node: self.subtree(shared)? })
    }

    fn subtree(self, shared: &SharedBlock) -> Result<Node, OperationError> {
        let Preview { blocks, fork } = self.preview;
        let (own, nested) = self.read(shared)?;
        let nested = nested.into_iter().map(|block| {
            // A child may have been read later than its parent, on another page.
            let read = fork.reads.known_at(&blocks.id_of(block), self.base.unwrap_or(Moment::MAX));
            let seen_at = read.filter(|read| read.block == block).and_then(|read| read.at).unwrap_or(shared.seen_at);
            self.subtree(&SharedBlock { block, seen_at, ..shared.clone() })
        });
        Ok(blocks.layout.join(own.to_node(), nested.collect::<Result<_, _>>()?))
    }

    /// The suggestion that takes away the nearest ancestor of a block.
    pub fn taking_ancestor(self, block: ItemId) -> Option<&'a Suggestion> {
        self.preview.blocks.ancestors(block).filter_map(|it| self.preview.shown_on(it)).find(|it| it.taken().is_some())
    }

    pub fn check_not_taken_away(self, block: ItemId) -> Result<(), OperationError> {
        match self.taking_ancestor(block) {
            Some(_) => Err(overlap("the block is nested in one that is already to be deleted or moved")),
            None => Ok(()),
        }
    }

    /// The place directly beside a block.
    pub fn place_beside(self, named: &Named, side: Position) -> Result<Placement, OperationError> {
        let (Preview { blocks, fork }, before) = (self.preview, side == Position::Before);
        match named {
            Named::Shared(shared) => {
                self.check_not_taken_away(shared.block)?;
                let anchor = if before { BlockAnchor::Before(shared.block) } else { BlockAnchor::After(shared.block) };
                let now = Placement::new(anchor, fork.suggestions.outermost_order(anchor, !before), blocks);
                match self.read(shared) {
                    Ok((seen, _)) => {
                        Ok(Placement { fingerprint: Fingerprint::of(&seen), seen_at: shared.seen_at, ..now })
                    }
                    Err(unknown @ OperationError::UnknownBlock(_)) => Err(unknown),
                    // A block that cannot be read can still be stood beside.
                    Err(_) => Ok(now),
                }
            }
            Named::Placed(suggestion) => {
                let unknown = || OperationError::UnknownBlock(suggestion.clone());
                let (_, to) = self.placed(suggestion)?.placed().ok_or_else(unknown)?;
                Ok(Placement { order: fork.suggestions.order_beside(suggestion, to, before), ..to.clone() })
            }
            Named::Trailing(_) => Ok(fork.place_last(BlockAnchor::End(None), blocks)),
        }
    }
}

fn overlap(cause: &str) -> OperationError {
    OperationError::Invalid(format!(
        "{cause}; a delete or a move covers everything nested, and cannot overlap another suggestion"
    ))
}
