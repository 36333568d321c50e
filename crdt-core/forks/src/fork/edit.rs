//! Turns one operation into suggestions. Everything here is provisional until the call commits it.

use super::diff::closest;
use super::ids::Target;
use super::known::Known;
use super::nodes::{join, split};
use super::suggestion::Change;
use super::timeline::Mark;
use super::{Fork, OperationError};
use crate::operations::Position;
use crate::ydoc::random_id;
use rand::SeedableRng;
use rand::rngs::StdRng;
use yfork_content::{Dropped, Format, Node, ReadOptions, read_blocks_listing};

/// What a call writes its operations with.
#[derive(Clone, Copy)]
pub struct Pen {
    pub base: Option<Mark>,
    pub format: Format,
    /// Draws the ids of the operation.
    pub seed: u64,
    /// The operation is a draft.
    pub writing: bool,
}

/// Applies one operation, whole or as far as it has arrived.
pub struct Writer<'w, 'a> {
    pub fork: &'w mut Fork<'a>,
    pub pen: Pen,
    /// The string being applied is unfinished.
    partial: bool,
    pub rng: StdRng,
    pub dropped: Vec<Dropped>,
}

impl<'w, 'a> Writer<'w, 'a> {
    pub fn new(fork: &'w mut Fork<'a>, pen: Pen) -> Self {
        Self { fork, pen, partial: false, dropped: Vec::new(), rng: StdRng::seed_from_u64(pen.seed) }
    }

    /// Turns to one string of the operation. Each draws its own ids, whatever came before it.
    pub fn for_string(&mut self, index: usize, partial: bool) -> &mut Self {
        self.rng = StdRng::seed_from_u64(self.pen.seed.wrapping_add(index as u64));
        self.partial = partial;
        self
    }

    pub fn update(&mut self, id: &str, source: &str) -> Result<(), OperationError> {
        let known = self.editable(id)?;
        let mut nodes = self.parse(source, Some(&known.seen))?;
        // Of several blocks, the most alike is the rewrite, and the others are added around it.
        let main = if self.partial { 0 } else { closest(&known.seen, &nodes) };
        let following = nodes.split_off((main + 1).min(nodes.len()));
        let Some(rewrite) = nodes.pop() else { return Ok(()) };
        let (own, nested) = split(rewrite);
        let partial = self.partial && following.is_empty() && nested.is_empty();
        let target = self.rewrite(known, &own, nested, self.pen.format, partial)?;
        self.add_beside(&target, Position::Before, None, nodes)?;
        self.add_beside(&target, Position::After, None, following).map(drop)
    }

    /// Adds the blocks in `source`, after the block `last` if the call has added one here. Gives the new last block.
    pub fn add(
        &mut self,
        reference: &str,
        side: Position,
        last: Option<String>,
        source: &str,
    ) -> Result<Option<String>, OperationError> {
        let target = self.in_scope(reference)?;
        // Only a bare list item takes its kind from its neighbour: bare text after a heading is a paragraph.
        let has_item = source.as_bytes().windows(3).any(|tag| tag.eq_ignore_ascii_case(b"<li"));
        let context = has_item.then(|| self.content_of(&target).ok()).flatten().map(|(seen, _)| seen);
        let nodes = self.parse(source, context.as_ref())?;
        self.add_beside(&target, side, last, nodes)
    }

    pub fn delete(&mut self, id: &str) -> Result<(), OperationError> {
        let target = self.in_scope(id)?;
        // Writers see a flat list of blocks, and often delete a parent and then each of its children.
        if matches!(&target, Target::Shared { item, .. } if self.deleted_with_ancestor(*item)) {
            return Ok(());
        }
        match self.editable(id)?.target {
            Target::Shared { id, item, mark } => {
                let from = self.origin(&id, item, mark)?;
                self.suggest(id, Change::Delete { from });
            }
            Target::Placed(suggestion) => match self.placed(&suggestion)? {
                (block, Change::Move { from, .. }) => {
                    self.suggest(block, Change::Delete { from });
                }
                _ => self.fork.state.ledger.remove(&suggestion, None),
            },
            Target::Filler(_) => {}
        }
        Ok(())
    }

    pub fn relocate(&mut self, id: &str, reference: &str, side: Position) -> Result<(), OperationError> {
        let Known { target, seen, .. } = self.editable(id)?;
        let beside = self.in_scope(reference)?;
        if self.fork.long_id(id) == self.fork.long_id(reference) {
            return Err(OperationError::Invalid("a block cannot be moved beside itself".to_owned()));
        }
        let place = self.place_beside(&beside, side)?;
        let (block, change) = match target {
            Target::Shared { id, item, mark } => {
                let from = self.origin(&id, item, mark)?;
                (id, Change::Move { node: join(seen, split(from.node.clone()).1), from, place })
            }
            Target::Placed(suggestion) => {
                let (block, mut change) = self.placed(&suggestion)?;
                if let Some((_, old)) = change.placed_mut() {
                    *old = place;
                }
                (block, change)
            }
            Target::Filler(_) => return Ok(()),
        };
        self.check_move(&change)?;
        self.suggest(block, change);
        Ok(())
    }

    pub fn parse(&mut self, source: &str, context: Option<&Node>) -> Result<Vec<Node>, OperationError> {
        let options = ReadOptions { context, partial: self.partial };
        let nodes = read_blocks_listing(source, self.pen.format, self.fork.schema(), options);
        let (nodes, dropped) = nodes.map_err(|error| OperationError::Unsupported(error.to_string()))?;
        self.dropped.extend(dropped.into_iter().filter(|_| !self.partial));
        Ok(nodes)
    }

    pub fn suggest(&mut self, block: String, change: Change) -> String {
        let id = random_id(&mut self.rng);
        self.fork.suggest(id.clone(), block, change, self.pen.writing);
        id
    }

    /// A copy of a placed suggestion's block id and change.
    pub fn placed(&self, suggestion: &str) -> Result<(String, Change), OperationError> {
        let found = self.fork.state.ledger.get(suggestion).map(|it| (it.block.clone(), it.change.clone()));
        found.ok_or_else(|| OperationError::UnknownBlock(suggestion.to_owned()))
    }
}
