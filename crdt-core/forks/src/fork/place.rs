//! Where added and moved blocks go.

use super::blocks::Block;
use super::edit::Writer;
use super::ids::Target;
use super::nodes::editor_id;
use super::stale::Witness;
use super::suggestion::{Anchor, Change, Place};
use super::{Fork, OperationError};
use crate::operations::Position;
use crate::ydoc::{complete, random_id};
use rand::SeedableRng;
use rand::rngs::StdRng;
use yfork_content::Node;

impl Writer<'_, '_> {
    /// Adds blocks in order: after the block `last` if there is one, else beside `target`. Gives the last block's id.
    pub fn add_beside(
        &mut self,
        target: &Target,
        side: Position,
        mut last: Option<String>,
        nodes: Vec<Node>,
    ) -> Result<Option<String>, OperationError> {
        for node in nodes {
            if self.fork.state.ledger.is_full() {
                return Err(OperationError::Full);
            }
            let place = match last.and_then(|block| self.fork.state.ledger.placing(&block)).map(|it| it.id.clone()) {
                Some(earlier) => self.place_beside(&Target::Placed(earlier), Position::After)?,
                None => self.place_beside(target, side)?,
            };
            let added = self.suggest_add(None, node, place);
            last = self.fork.state.ledger.get(&added).map(|added| added.block.clone());
        }
        Ok(last)
    }

    /// Suggests one new block. Unless `block` gives its id, it goes by the editor id that it will have.
    pub fn suggest_add(&mut self, block: Option<String>, mut node: Node, place: Place) -> String {
        // Both ids are drawn first, so that they do not depend on how much of the block has arrived.
        let (id, spare) = (random_id(&mut self.rng), random_id(&mut self.rng));
        let mut rng = StdRng::from_rng(&mut self.rng);
        complete(&mut node, self.fork.schema(), &mut rng);
        let unique = editor_id(&node).filter(|_| self.fork.schema().carries_id(&node.name)).map(str::to_owned);
        self.fork.suggest(id.clone(), block.or(unique).unwrap_or(spare), Change::Add { node, place }, self.pen.writing);
        id
    }

    /// The place directly beside a block.
    pub fn place_beside(&mut self, target: &Target, side: Position) -> Result<Place, OperationError> {
        let before = side == Position::Before;
        match target {
            Target::Shared { id, item, mark } => {
                self.check_not_taken_away(*item)?;
                let anchor = if before { Anchor::Before(*item) } else { Anchor::After(*item) };
                let witness = match self.version(id, *item, *mark) {
                    Ok(seen) => Witness::of(&seen.own),
                    Err(unknown @ OperationError::UnknownBlock(_)) => return Err(unknown),
                    // A block that cannot be read can still be stood beside.
                    Err(_) => self.fork.witness(anchor),
                };
                Ok(Place { anchor, witness, order: self.fork.state.ledger.outermost_order(anchor, !before) })
            }
            Target::Placed(suggestion) => {
                let ledger = &self.fork.state.ledger;
                let placed = ledger.get(suggestion).and_then(|it| it.change.placed());
                let (_, place) = placed.ok_or_else(|| OperationError::UnknownBlock(suggestion.clone()))?;
                Ok(Place {
                    order: ledger.order_beside(place.anchor, &place.order, suggestion, before),
                    ..place.clone()
                })
            }
            Target::Filler(_) => Ok(self.fork.place_last(Anchor::End(None))),
        }
    }
}

impl Fork<'_> {
    /// An anchor's parent, and the shared blocks left and right of it; none if its block is gone.
    pub(super) fn around(&self, anchor: Anchor) -> Option<(Option<Block>, Option<Block>, Option<Block>)> {
        let blocks = &self.blocks;
        let block = match anchor.item() {
            Some(item) => Some(blocks.get(item)?),
            None => None,
        };
        Some(match (anchor, block) {
            (Anchor::Before(_), Some(block)) => (blocks.parent(&block), blocks.previous(&block), Some(block)),
            (Anchor::After(_), Some(block)) => (blocks.parent(&block), Some(block.clone()), blocks.next(&block)),
            (_, parent) => (parent.clone(), blocks.children(parent.as_ref()).last(), None),
        })
    }

    /// The witness of an anchor as it is now.
    pub(super) fn witness(&mut self, anchor: Anchor) -> Witness {
        let block = anchor.item().and_then(|item| self.blocks.get(item));
        block.and_then(|block| self.blocks.own(&block).ok()).map(|own| Witness::of(&own)).unwrap_or_default()
    }

    /// The place after all others at an anchor, as that is now.
    pub(super) fn place_last(&mut self, anchor: Anchor) -> Place {
        Place { anchor, witness: self.witness(anchor), order: self.state.ledger.outermost_order(anchor, false) }
    }
}
