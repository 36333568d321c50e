//! The nested blocks in the inserted copy of a BlockNote block.
//!
//! A new type can only be shown on a copy of the whole block. What is suggested under the block keeps its own id in
//! that copy, so that the marks show the right result whichever of the suggestions are accepted.

use super::sketch::{Flag, flagged};
use crate::fork::Fork;
use crate::fork::blocks::Block;
use crate::fork::nodes::join;
use crate::fork::suggestion::Anchor;
use crate::ydoc::ItemId;
use yfork_content::Node;

/// Each changed block shows what is nested in it twice, struck and inserted. Under this many of them, one inside the
/// other, a further one is shown only as it would become.
const MAX_DOUBLINGS: usize = 4;

impl Fork<'_> {
    pub(super) fn nested_copies(&mut self, parent: &Block) -> Vec<Node> {
        self.copies_under(parent, MAX_DOUBLINGS)
    }

    fn copies_under(&mut self, parent: &Block, doublings: usize) -> Vec<Node> {
        let mut copies = Vec::new();
        for child in Vec::from_iter(self.blocks.children(Some(parent))) {
            copies.extend(self.placed_copies(Anchor::Before(ItemId::of(&child))));
            copies.extend(self.copies_of(&child, doublings));
            copies.extend(self.placed_copies(Anchor::After(ItemId::of(&child))));
        }
        copies.extend(self.placed_copies(Anchor::End(Some(ItemId::of(parent)))));
        copies
    }

    fn placed_copies(&mut self, anchor: Anchor) -> Vec<Node> {
        let copy = |fork: &Self, id: &str| Some(flagged(fork.placed_node(id)?.clone(), id, Flag::Insert));
        self.pending_at(anchor).iter().filter_map(|id| copy(self, id)).collect()
    }

    /// A shared block as it is, struck, or struck and followed by its update.
    fn copies_of(&mut self, block: &Block, doublings: usize) -> Vec<Node> {
        let item = ItemId::of(block);
        let Ok(own) = self.blocks.own_node(block) else { return Vec::new() };
        let Some(id) = self.effective(item).map(|suggestion| suggestion.id.clone()) else {
            return vec![join(own, self.copies_under(block, doublings))];
        };
        let updated = self.updated(item).cloned();
        let nested = self.copies_under(block, doublings.saturating_sub(1));
        match updated {
            None => vec![flagged(join(own, nested), &id, Flag::Delete)],
            Some(updated) if doublings == 0 && !nested.is_empty() => vec![join(updated, nested)],
            Some(updated) => vec![
                flagged(join(own, nested.clone()), &id, Flag::Delete),
                flagged(join(updated, nested), &id, Flag::Insert),
            ],
        }
    }
}
