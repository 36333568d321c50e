//! Proposes stale suggestions again over today's text, so that the review shows what they would overwrite.

use super::suggestion::{Anchor, Change, Place, Update};
use super::{Fork, ForkError};
use crate::ydoc::{ItemId, random_id, set_ids};
use yfork_content::Node;

impl Fork<'_> {
    /// Gives the ids that take the place of `ids`. One that is not stale keeps its id; one with nothing left to do goes.
    pub fn rebase(&mut self, ids: &[String]) -> Result<Vec<String>, ForkError> {
        let (live, _) = self.choose(Some(ids), None)?;
        let (mut stale, mut result): (Vec<_>, Vec<_>) = live.into_iter().partition(|id| self.stale(id).is_some());
        // Blocks that were to stand side by side keep their order.
        let place = |id: &String| {
            self.state.ledger.get(id)?.change.placed().map(|(_, place)| (place.anchor, place.order.clone()))
        };
        stale.sort_by_cached_key(place);
        self.remember_now();
        for id in stale {
            let proposed = self.propose_again(&id);
            let number = self.state.ledger.get(&id).map_or(0, |stale| stale.number);
            self.state.ledger.remove(&id, None);
            if let Some((block, change)) = proposed {
                let id = random_id(&mut self.common.rng);
                self.suggest(id.clone(), block, change, false);
                // It is still the work of the same run, which matters to a retry.
                if let Some(rebased) = self.state.ledger.get_mut(&id) {
                    rebased.number = number;
                }
            }
        }
        result.extend(self.commit());
        Ok(result)
    }

    fn propose_again(&mut self, id: &str) -> Option<(String, Change)> {
        let now = self.standing_for(id);
        let suggestion = self.state.ledger.get(id)?;
        let (block, change) = (suggestion.block.clone(), suggestion.change.clone());
        let change = match (change, now) {
            (Change::Update(update), Some(now)) => {
                let base = self.blocks.own(&now).ok()?;
                self.admit(&base.to_node()).ok()?;
                let update = Update::new(base, update.proposal, None);
                (!update.patch(self.schema()).is_empty()).then_some(Change::Update(update))?
            }
            (Change::Update(update), None) => {
                let place = self.place_near(Anchor::After(update.base.id), None);
                Change::Add { node: self.with_new_ids(update.proposal), place }
            }
            (Change::Add { node, place }, _) => {
                Change::Add { node, place: self.place_near(place.anchor, place.witness.editor_id) }
            }
            (Change::Delete { .. }, now) => Change::Delete { from: self.origin_now(&now?)? },
            (Change::Move { from, node, place }, now) => {
                let from_now = self.origin_now(&now?)?;
                // A plain move takes the block as it is today; one that also rewrites it keeps its wording.
                let node = if node == from.node { from_now.node.clone() } else { self.with_new_ids(node) };
                Change::Move { from: from_now, node, place: self.place_near(place.anchor, place.witness.editor_id) }
            }
        };
        let added = matches!(change, Change::Add { .. }) && self.state.ledger.get(id)?.change.target().is_some();
        Some((if added { random_id(&mut self.common.rng) } else { block }, change))
    }

    /// People may have put a block's ids to use elsewhere since.
    fn with_new_ids(&mut self, mut node: Node) -> Node {
        set_ids(&mut node, &self.state.head.schema, &mut |_| Some(random_id(&mut self.common.rng).into()));
        node
    }

    /// The last place at an anchor. If its block is gone: at the block that took its editor id, or where it was.
    pub(super) fn place_near(&mut self, anchor: Anchor, editor_id: Option<String>) -> Place {
        let anchor = anchor.item().map_or(anchor, |item| {
            match (self.successor(item, editor_id).or(self.blocks.get(item)), anchor) {
                (Some(block), Anchor::Before(_)) => Anchor::Before(ItemId::of(&block)),
                (Some(block), Anchor::After(_)) => Anchor::After(ItemId::of(&block)),
                (Some(block), Anchor::End(_)) => Anchor::End(Some(ItemId::of(&block))),
                (None, _) => match self.blocks.around_deleted(item) {
                    Some((Some(left), _)) => Anchor::After(ItemId::of(&left)),
                    Some((None, Some(right))) => Anchor::Before(ItemId::of(&right)),
                    _ => Anchor::End(None),
                },
            }
        });
        self.place_last(anchor)
    }
}
