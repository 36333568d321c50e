//! A fork beside the shared document: which of its changes are pending, and in what order blocks then stand.

use crate::change::{BlockAnchor, ChangeId, Stale};
use crate::fork::{OpenFork, Planned, Suggestion};
use crate::items::ItemId;
use crate::layout::Detail;
use crate::shared::Blocks;
use std::iter::{from_fn, once};
use std::sync::Arc;
use yfork_content::{Node, Schema};

#[derive(Clone, Copy)]
pub struct Preview<'a> {
    pub blocks: &'a Blocks<'a>,
    pub fork: &'a OpenFork,
}

/// One of the blocks under a parent.
#[derive(Clone, Copy)]
pub enum Sibling<'a> {
    /// A suggestion may change it, or take it away.
    Shared(ItemId),
    /// The block that this suggestion adds or moves here.
    Placed(&'a Suggestion),
}

impl<'a> Preview<'a> {
    pub fn schema(self) -> &'a Schema {
        self.fork.schema.get()
    }

    pub fn planned(self, suggestion: &Suggestion) -> Arc<Planned> {
        suggestion.planned(self.blocks, &self.fork.schema)
    }

    /// Why a suggestion is stale, which it is while any of its changes is.
    pub fn stale(self, suggestion: &Suggestion) -> Option<Stale> {
        self.planned(suggestion).plan.stale.values().next().copied().or_else(|| self.moot(suggestion))
    }

    pub fn stale_change(self, suggestion: &Suggestion, change: ChangeId) -> Option<Stale> {
        self.planned(suggestion).plan.stale.get(&change).copied().or_else(|| self.moot(suggestion))
    }

    /// Whether any of its changes is pending.
    pub fn shows(self, suggestion: &Suggestion) -> bool {
        self.planned(suggestion).plan.stale.len() < suggestion.changes().len() && self.moot(suggestion).is_none()
    }

    /// Why a suggestion has no point, although its own blocks are as it expects.
    fn moot(self, suggestion: &Suggestion) -> Option<Stale> {
        suggestion.moot(self.blocks, &self.fork.schema, self.fork.suggestions.revision(), || self.find_moot(suggestion))
    }

    fn find_moot(self, suggestion: &Suggestion) -> Option<Stale> {
        let added = suggestion.placed().filter(|_| suggestion.taken().is_none());
        if added.is_some_and(|(node, to)| to.has_gained(node, self.blocks, self.schema())) {
            return Some(Stale::AlreadyThere);
        }
        if suggestion
            .target()
            .and_then(|it| self.fork.suggestions.targeting(it))
            .is_some_and(|it| it.id != suggestion.id)
        {
            return Some(Stale::Replaced);
        }
        // Operations refuse to overlap, but a rebase or a person's undo can bring back a delete or a move over this.
        let parent = suggestion.placed().and_then(|(_, to)| to.anchor.parent(self.blocks));
        let around = suggestion.first().blocks().flat_map(|block| self.blocks.ancestors(block)).chain(parent);
        let mut others = around.filter_map(|block| self.fork.suggestions.targeting(block));
        others
            .any(|other| other.taken().is_some() && self.planned(other).plan.stale.is_empty())
            .then_some(Stale::Covered)
    }

    /// The suggestion on a shared block, if it is shown.
    pub fn shown_on(self, block: ItemId) -> Option<&'a Suggestion> {
        self.fork.suggestions.targeting(block).filter(|suggestion| self.shows(suggestion))
    }

    /// Whether a pending suggestion takes a shared block away, with the blocks nested in it.
    pub fn is_struck(self, block: ItemId) -> bool {
        self.shown_on(block).is_some_and(|suggestion| suggestion.taken().is_some())
    }

    /// A shared block's own content under its pending edits, if it has any.
    pub fn updated(self, block: ItemId) -> Option<Node> {
        self.planned(self.shown_on(block)?).plan.rewrite.as_ref().map(|rewrite| rewrite.result.clone())
    }

    /// For a shared block its own content, for a placed one all of it, and for a struck one none.
    pub fn content(self, sibling: Sibling) -> Option<Node> {
        match sibling {
            Sibling::Shared(block) if self.is_struck(block) => None,
            Sibling::Shared(block) => self.updated(block).or_else(|| self.blocks.read(block, Detail::Own).ok()),
            Sibling::Placed(suggestion) => suggestion.placed().map(|(node, _)| node.clone()),
        }
    }

    /// The pending suggestions that place a block at an anchor, in order.
    pub fn placed_at(self, anchor: BlockAnchor) -> impl DoubleEndedIterator<Item = &'a Suggestion> {
        self.fork.suggestions.at(anchor).filter(move |suggestion| self.shows(suggestion))
    }

    /// The blocks under `parent` that come after the shared block `left`, or all of them.
    ///
    /// This is the one definition of their order. It is lazy and can begin anywhere, so a page costs the same wherever
    /// it is.
    pub fn siblings(self, parent: Option<ItemId>, left: Option<ItemId>) -> impl Iterator<Item = Sibling<'a>> {
        let placed = move |anchor| self.placed_at(anchor).map(Sibling::Placed);
        // Unlike `successors`, this looks at no block ahead of its turn. Blocks lie in memory much as in the document,
        // and are fetched fastest in that order.
        let mut last = left;
        let shared = from_fn(move || self.blocks.following(parent, last).inspect(|block| last = Some(*block)));
        let shared = shared.flat_map(move |block| {
            placed(BlockAnchor::Before(block))
                .chain(once(Sibling::Shared(block)))
                .chain(placed(BlockAnchor::After(block)))
        });
        left.into_iter()
            .flat_map(move |left| placed(BlockAnchor::After(left)))
            .chain(shared)
            .chain(placed(BlockAnchor::End(parent)))
    }
}
