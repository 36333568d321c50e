//! Where added and moved blocks go, and the rules that keep suggestions independent of one another.

use super::edit::Writer;
use super::ids::Target;
use super::nodes::editor_id;
use super::stale::Witness;
use super::suggestion::{Anchor, Change, Place};
use super::walk::needs_filler;
use super::{Fork, Kind, OperationError};
use crate::content::{Editor, Node, Schema};
use crate::operations::Position;
use crate::ydoc::tree::Element;
use crate::ydoc::{ItemId, complete, random_id};

/// A schema that orders top-level blocks, as "a title, then anything" does, does so within this many of the top.
const ORDERED_BLOCKS: usize = 16;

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
        let mut rng: rand::rngs::StdRng = rand::SeedableRng::from_rng(&mut self.rng);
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
                let seen = match self.version(id, *item, *mark) {
                    Err(unknown @ OperationError::UnknownBlock(_)) => return Err(unknown),
                    seen => seen.ok().map(|version| version.own),
                };
                Ok(self.place_at(anchor, seen.as_ref(), !before))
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
            Target::Filler(_) => Ok(self.place_at(Anchor::End(None), None, false)),
        }
    }

    pub fn place_at(&mut self, anchor: Anchor, seen: Option<&Element>, first: bool) -> Place {
        let witness = seen.map_or_else(|| self.fork.witness(anchor), Witness::of);
        Place { anchor, witness, order: self.fork.state.ledger.outermost_order(anchor, first) }
    }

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
    /// The witness of an anchor as it is now.
    pub(super) fn witness(&mut self, anchor: Anchor) -> Witness {
        let block = anchor.item().and_then(|item| self.blocks.get(item));
        block.and_then(|block| self.blocks.own(&block).ok()).map(|own| Witness::of(&own)).unwrap_or_default()
    }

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
