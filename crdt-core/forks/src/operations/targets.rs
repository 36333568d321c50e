//! The blocks that an operation names, as its writer read them, and what may not be done to them.

use super::edited_block::EditedBlock;
use super::fence::Fence;
use super::input::Position;
use super::named::{NamedTarget, SharedBlock};
use crate::change::{
    BlockAnchor, Change, ChangeId, Extent, Fingerprint, Patch, Placement, Plan, SeenBlock, Stale, Taken,
};
use crate::error::OperationError;
use crate::fork::{Suggestion, public_id};
use crate::items::{ItemId, YElement};
use crate::layout::{Detail, LayoutError};
use crate::parts::{PartTree, ROOT, split_part_id};
use crate::preview::{Preview, ReadingOrder, Sibling};
use crate::shared::Moment;
use std::collections::BTreeSet;
use std::sync::Arc;
use yfork_content::{Node, plain_text};

#[derive(Clone, Copy)]
pub struct Targets<'a> {
    pub preview: Preview<'a>,
    /// The moment of the read that the call is made from.
    pub base: Option<Moment>,
}

impl<'a> Targets<'a> {
    /// Finds a block that operations may name.
    pub fn find(self, given: &str) -> Result<NamedTarget, OperationError> {
        match self.resolve(given)? {
            NamedTarget::Shared(shared) if self.preview.blocks.is_wrapper(shared.block) => {
                Err(OperationError::Invalid(format!("`{given}` only holds other blocks; name one of those")))
            }
            NamedTarget::Shared(shared) if !self.preview.fork.focus.covers(&shared.id) => {
                Err(OperationError::OutOfScope(given.to_owned()))
            }
            named => Ok(named),
        }
    }

    /// What an id meant at the call's base, or without one at the only state in which the block was read.
    fn resolve(self, given: &str) -> Result<NamedTarget, OperationError> {
        let Preview { blocks, fork } = self.preview;
        let id = fork.long_id(given);
        // After a swap, the move of the words that were read has the id of the block which holds them now.
        let placed = match self.swapped_to(&id) {
            Some(holder) => fork.suggestions.targeting(holder).filter(|it| it.placed().is_some()),
            None => fork.suggestions.placing(&id),
        };
        // A stale move leaves the block where it is.
        if let Some(placed) = placed.filter(|it| it.taken().is_none() || self.preview.shows(it)) {
            return Ok(NamedTarget::Placed(placed.id.clone()));
        }
        let read = match (self.base, fork.reads.states(&id)) {
            (Some(base), _) => fork.reads.known_at(&id, base),
            (None, states @ ([] | [_])) => states.first().copied(),
            (None, _) => return Err(OperationError::BaseRequired(given.to_owned())),
        };
        if let Some(read) = read {
            let (seen_at, is_unsure) = (read.at.unwrap_or_else(|| blocks.now()), read.at.is_none());
            return Ok(NamedTarget::Shared(SharedBlock { id, block: read.block, seen_at, is_unsure }));
        }
        let moment = self.base.unwrap_or(fork.reads.opened());
        match blocks.by_id_at(&id, moment) {
            Some(block) => {
                let peeked = fork.reader.as_ref().map(|reader| blocks.peeked_at(reader, block));
                let seen_at = peeked.flatten().unwrap_or(moment);
                Ok(NamedTarget::Shared(SharedBlock { id, block, seen_at, is_unsure: peeked == Some(None) }))
            }
            None if id == fork.trailing_id(blocks) => Ok(NamedTarget::Trailing(id)),
            None => Err(OperationError::UnknownBlock(given.to_owned())),
        }
    }

    /// The other block that has taken a block's words since the call's base, or without one since the latest read.
    fn swapped_to(self, id: &str) -> Option<ItemId> {
        let Preview { blocks, fork } = self.preview;
        let trail = |moment| blocks.by_id_at(id, moment).and_then(|it| Some((it, blocks.trail(it, moment)?)));
        let moment = self.base.or_else(|| trail(fork.reads.opened()).and_then(|_| fork.reads.moments().max()))?;
        let (block, trail) = trail(moment)?;
        let [holder] = trail.blocks[..] else { return None };
        (holder != block && blocks.contains(block)).then_some(holder)
    }

    pub fn placed(self, suggestion: &str) -> Result<&'a Suggestion, OperationError> {
        self.preview.fork.suggestions.get(suggestion).ok_or_else(|| OperationError::UnknownBlock(suggestion.to_owned()))
    }

    /// The block that an id names or that holds the part which it names, and that part's key.
    pub fn split(self, given: &str) -> (String, Option<String>) {
        let id = self.preview.fork.long_id(given);
        match split_part_id(&id).filter(|_| self.preview.blocks.by_editor_id(&id).is_none()) {
            Some((block, key)) => (public_id(block), Some(key.to_owned())),
            None => (given.to_owned(), None),
        }
    }

    /// The blocks that may have a phrase now, among those that operations may change. No read is needed for that.
    pub fn holding(self, phrase: &str) -> Vec<NamedTarget> {
        let (preview, Preview { blocks, fork }) = (self.preview, self.preview);
        let word = phrase.split(char::is_whitespace).max_by_key(|word| word.len()).unwrap_or_default();
        let holds = |node: &Node| plain_text(node, preview.schema()).contains(word);
        let found = ReadingOrder::starting_at(preview, None).filter_map(|(sibling, _)| match sibling {
            Sibling::Placed(it) => {
                it.placed().filter(|(node, _)| holds(node)).map(|_| NamedTarget::Placed(it.id.clone()))
            }
            Sibling::Shared(block) if preview.is_struck(block) || blocks.is_wrapper(block) => None,
            Sibling::Shared(block) => {
                preview.updated(block).or_else(|| blocks.read(block, Detail::Words).ok()).filter(holds)?;
                let shared = SharedBlock { id: blocks.id_of(block), block, seen_at: blocks.now(), is_unsure: false };
                fork.focus.covers(&shared.id).then_some(NamedTarget::Shared(shared))
            }
        });
        found.collect()
    }

    /// A block's own content as its writer knows it, with any suggestion applied.
    pub fn know(self, named: NamedTarget) -> Result<EditedBlock, OperationError> {
        let schema = self.preview.schema();
        let (tree, fence) = match &named {
            NamedTarget::Shared(shared) => {
                let seen = Arc::new(SeenBlock { block: self.read(shared)?.0, at: shared.seen_at });
                let mut tree = PartTree::of_shared(&seen.block, schema);
                tree.apply(ROOT, self.earlier_edits(&seen).unwrap_or_default().0);
                let fence = self.fence(&seen.block);
                return Ok(EditedBlock::new(named, Some(seen), tree, fence));
            }
            NamedTarget::Placed(suggestion) => {
                let placed = self.placed(suggestion)?;
                let node = placed.placed().map(|(node, _)| node.clone());
                let tree = PartTree::of_new(self.preview.blocks.layout.split(node.unwrap_or_default()).0, schema);
                let fence = self.fence_of_placed(placed, &tree)?;
                (tree, fence)
            }
            NamedTarget::Trailing(_) => (PartTree::of_new(schema.empty_block(), schema), Fence::default()),
        };
        Ok(EditedBlock::new(named, None, tree, fence))
    }

    fn fence(self, block: &YElement) -> Fence {
        let Some(selected) = self.preview.fork.focus.selected() else { return Fence::default() };
        Fence::new(&selected.bounds, block, self.has_nested_outside(block.id), self.preview.schema())
    }

    pub fn has_nested(self, named: &NamedTarget) -> bool {
        let Preview { blocks, fork } = self.preview;
        match named {
            NamedTarget::Shared(shared) => blocks.first_child(Some(shared.block)).is_some(),
            NamedTarget::Placed(suggestion) => (fork.suggestions.get(suggestion).and_then(Suggestion::placed))
                .is_some_and(|(node, _)| !blocks.layout.split(node.clone()).1.is_empty()),
            NamedTarget::Trailing(_) => false,
        }
    }

    /// Whether the selection leaves out a block that is nested in this one.
    pub fn has_nested_outside(self, block: ItemId) -> bool {
        let Preview { blocks, fork } = self.preview;
        let is_outside = |it: ItemId| !blocks.is_wrapper(it) && !fork.focus.covers(&blocks.id_of(it));
        fork.focus.selected().is_some() && blocks.descendants(Some(block)).into_iter().any(is_outside)
    }

    /// A moved block, or one that was split off its neighbour, may hold copies of what is outside the selection.
    fn fence_of_placed(self, placed: &Suggestion, tree: &PartTree) -> Result<Fence, OperationError> {
        let Preview { blocks, fork } = self.preview;
        if fork.focus.selected().is_none() {
            return Ok(Fence::default());
        }
        let fence_of = |block| blocks.read_items(block).map(|it| self.fence(&it));
        if let Some(from) = placed.taken() {
            return Ok(fence_of(from.block)?.for_copy());
        }
        let split = placed.placed().and_then(|(_, to)| to.anchor.block()).and_then(|neighbour| {
            let moved = || Some(blocks.layout.split(fork.suggestions.targeting(neighbour)?.placed()?.0.clone()).0);
            let rest = self.preview.updated(neighbour).or_else(moved)?;
            Some(fence_of(neighbour).ok()?.for_split(&rest, tree))
        });
        Ok(split.unwrap_or_default())
    }

    /// The suggestion that is taken back by writing a block as it was seen. `had_edits` says that the writer saw some.
    pub fn taken_back(self, seen: &SeenBlock, had_edits: bool) -> Option<&'a Suggestion> {
        let (Preview { blocks, fork }, id) = (self.preview, seen.block.id);
        let own = fork.suggestions.targeting(id).filter(|it| had_edits || it.taken().is_some());
        let Some(trail) = blocks.trail(id, seen.at).filter(|trail| trail.blocks != [id]) else { return own };
        // A delete or a move has followed the words, and the one that is here now may have come with others.
        let text = |node: Node| plain_text(&blocks.layout.split(node).0, self.preview.schema());
        let words = text(seen.block.to_node());
        let mut near = trail.blocks.iter().chain([&id]).flat_map(|block| fork.suggestions.all_targeting(*block));
        near.find(|it| it.taken().is_some_and(|from| text(from.node.clone()) == words))
            .or(own.filter(|it| it.taken().is_none()))
    }

    /// The changes of a block's suggestion that have come there since its writer saw it, as a join brings them.
    pub fn unseen_changes(self, earlier: &Suggestion, seen: &Arc<SeenBlock>) -> Vec<Change> {
        let (_, shown) = self.earlier_edits(seen).unwrap_or_default();
        let is_unseen = |it: &&Change| it.seen().is_some_and(|theirs| theirs.at > seen.at) && !shown.contains(&it.id);
        earlier.changes().iter().filter(is_unseen).cloned().collect()
    }

    /// A shared block's earlier edits, as far as a read would have shown them, and the changes that make those.
    fn earlier_edits(self, seen: &Arc<SeenBlock>) -> Option<(Patch, BTreeSet<ChangeId>)> {
        let earlier = self.preview.fork.suggestions.targeting(seen.block.id)?;
        let planned = self.preview.planned(earlier);
        // An editor that rewrites a block in place may have given some of its items to other words.
        let trail = self.preview.blocks.trail(seen.block.id, seen.at);
        let is_same = |id: ItemId| trail.as_ref().is_none_or(|trail| trail.item(id) == Some(id));
        let is_in_place = |at: &Extent| at.atoms().map(|atom| atom.id()).chain(at.left).all(is_same);
        let in_place =
            earlier.changes().iter().filter(|change| change.edits().iter().all(|edit| is_in_place(&edit.at)));
        let shown = in_place.filter(|change| {
            let is_replaced = planned.plan.stale.get(&change.id) == Some(&Stale::Replaced);
            change.seen().is_some_and(|theirs| !is_replaced || theirs.block == seen.block)
        });
        let shown = Vec::from_iter(shown);
        let plan = Plan::over(shown.iter().copied(), Ok(seen.clone()), self.preview.blocks, self.preview.schema());
        let ids = shown.iter().map(|change| change.id).filter(|id| !plan.stale.contains_key(id)).collect();
        Some((plan.rewrite?.patch, ids))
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
    pub fn place_beside(self, named: &NamedTarget, side: Position) -> Result<Placement, OperationError> {
        let (Preview { blocks, fork }, before) = (self.preview, side == Position::Before);
        match named {
            NamedTarget::Shared(shared) => {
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
            NamedTarget::Placed(suggestion) => {
                let unknown = || OperationError::UnknownBlock(suggestion.clone());
                let (_, to) = self.placed(suggestion)?.placed().ok_or_else(unknown)?;
                Ok(Placement { order: fork.suggestions.order_beside(suggestion, to, before), ..to.clone() })
            }
            NamedTarget::Trailing(_) => Ok(fork.place_last(BlockAnchor::End(None), blocks)),
        }
    }
}

fn overlap(cause: &str) -> OperationError {
    OperationError::Invalid(format!(
        "{cause}; a delete or a move covers everything nested, and cannot overlap another suggestion"
    ))
}
