//! What a suggestion means against the shared document as it is now.
//!
//! This is a pure function of the two, worked out when someone asks and kept until one of its blocks changes.

use super::blocks::Block;
use super::merge::{Plan, merge};
use super::nodes::editor_id;
use super::stale::{Stale, Witness};
use super::suggestion::{Anchor, Change, Origin, Place, Suggestion};
use super::view::Sketch;
use super::{Fork, SuggestionView};
use crate::ydoc::ItemId;
use std::sync::Arc;
use yfork_content::{Editor, Node, Schema};

pub struct Review {
    /// When it was worked out.
    tick: u64,
    /// For an update, the block's own content once it is accepted.
    pub outcome: Result<Option<Node>, Stale>,
    /// Made when the suggestion is first listed, as `sketch` is when it is first drawn.
    pub view: Option<SuggestionView>,
    pub sketch: Option<Arc<Sketch>>,
}

impl Fork<'_> {
    /// The up-to-date review of a live suggestion.
    pub(super) fn review(&mut self, id: &str) -> Option<&mut Review> {
        let suggestion = self.state.ledger.get(id)?;
        let touched = suggestion.change.items().filter_map(|item| self.common.interest.get(&item));
        let touched = touched.map(|interest| interest.touched).max().unwrap_or(0);
        let gone = suggestion.change.items().any(|item| self.blocks.get(item).is_none());
        if suggestion.review.as_ref().is_none_or(|review| review.tick < touched || (gone && review.outcome.is_ok())) {
            let outcome = self.judge(id);
            let review = Review { tick: self.common.timeline.tick(), outcome, view: None, sketch: None };
            self.state.ledger.get_mut(id)?.review = Some(review);
        }
        self.state.ledger.get_mut(id)?.review.as_mut()
    }

    pub(super) fn stale(&mut self, id: &str) -> Option<Stale> {
        let own = self.review(id)?.outcome.as_ref().err().copied();
        own.or_else(|| self.is_covered(id).then_some(Stale::Covered))
    }

    /// Operations refuse to overlap, but a rebase or a person's undo can bring back a delete or a move over this.
    fn is_covered(&mut self, id: &str) -> bool {
        let ledger = &self.state.ledger;
        let Some(Suggestion { change, .. }) = ledger.get(id).filter(|_| self.layout().editor == Editor::BlockNote)
        else {
            return false;
        };
        let ancestors =
            change.items().filter_map(|item| self.blocks.get(item)).flat_map(|it| self.blocks.ancestors(&it));
        let parent =
            change.placed().and_then(|(_, place)| if let Anchor::End(parent) = place.anchor { parent } else { None });
        let around = ancestors.map(|block| ItemId::of(&block)).chain(parent).filter_map(|item| ledger.targeting(item));
        let covering = Vec::from_iter(around.filter(|it| it.change.origin().is_some()).map(|it| it.id.clone()));
        covering.iter().any(|id| self.review(id).is_some_and(|review| review.outcome.is_ok()))
    }

    /// The suggestion on a shared block, unless it is stale.
    pub(super) fn effective(&mut self, item: ItemId) -> Option<&Suggestion> {
        let id = self.state.ledger.targeting(item)?.id.clone();
        self.stale(&id).is_none().then(|| self.state.ledger.get(&id))?
    }

    /// A shared block's own content under its pending update, if it has one.
    pub(super) fn updated(&mut self, item: ItemId) -> Option<&Node> {
        self.effective(item)?.review.as_ref()?.outcome.as_ref().ok()?.as_ref()
    }

    /// Lays an update over its block, and lets `look` see the plan.
    pub(super) fn with_plan<T>(&mut self, id: &str, look: impl FnOnce(Plan, &Schema) -> T) -> Result<T, Stale> {
        let Some(Change::Update(update)) = self.state.ledger.get(id).map(|suggestion| &suggestion.change) else {
            return Err(Stale::Removed);
        };
        let block = self.blocks.get(update.base.id).ok_or(Stale::Removed)?;
        let current = self.blocks.own(&block).map_err(|_| Stale::Changed)?;
        let schema = &self.state.head.schema;
        Ok(look(merge(&update.base, update.patch(schema), &current)?, schema))
    }

    fn judge(&mut self, id: &str) -> Result<Option<Node>, Stale> {
        let change = &self.state.ledger.get(id).ok_or(Stale::Removed)?.change;
        if let Change::Update(update) = change {
            let witness = Witness::of(&update.base);
            return self.judge_update(id, &witness).map(Some);
        }
        if let Some(Origin { item, node }) = change.origin() {
            let block = self.blocks.get(*item).ok_or(Stale::Removed)?;
            self.blocks.subtree(&block).ok().filter(|now| now == node).ok_or(Stale::Changed)?;
        }
        if let Some((_, Place { anchor, witness, .. })) = change.placed()
            && let Some(item) = anchor.item()
        {
            let block = self.blocks.get(item).ok_or(Stale::AnchorGone)?;
            let witness = witness.clone();
            if self.blocks.own(&block).is_ok_and(|now| witness.check(&now).is_err() || self.is_swapped(&witness, &now))
            {
                return Err(Stale::AnchorGone);
            }
        }
        Ok(None)
    }

    /// The block's own content once the update is accepted.
    fn judge_update(&mut self, id: &str, witness: &Witness) -> Result<Node, Stale> {
        let (current, after) = self.with_plan(id, |plan, _| (plan.element.clone(), plan.result()))?;
        if self.is_swapped(witness, &current) {
            return Err(Stale::Replaced);
        }
        let fits = self.schema().check(&after).is_ok()
            || (self.admit(&current.to_node()).is_ok() && self.schema().check(&after).is_ok());
        if fits { Ok(after) } else { Err(Stale::Invalid) }
    }

    /// The block that stands today for a suggestion's target, or else for its anchor.
    pub(super) fn standing_for(&mut self, id: &str) -> Option<Block> {
        let change = &self.state.ledger.get(id)?.change;
        let item = change.items().next()?;
        let named = match change {
            Change::Update(update) => update.base.editor_id(),
            Change::Delete { from } | Change::Move { from, .. } => editor_id(&from.node),
            Change::Add { place, .. } => place.witness.editor_id.as_deref(),
        };
        self.successor(item, named.map(str::to_owned))
    }

    /// An element, or the one that its editor id has passed to.
    pub(super) fn successor(&mut self, item: ItemId, editor_id: Option<String>) -> Option<Block> {
        let block = self.blocks.get(item);
        match editor_id {
            Some(id) if block.as_ref().and_then(|block| self.blocks.editor_id(block)).as_deref() != Some(&id) => {
                self.by_editor_id(&id)
            }
            _ => block,
        }
    }
}
