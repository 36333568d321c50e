//! Turns one operation into suggestions. Everything here is provisional until the call commits it.

use super::diff::{Differ, closest};
use super::ids::Target;
use super::merge::{apply, merge};
use super::nodes::{join, split, text_of};
use super::stale::Stale;
use super::suggestion::{Anchor, Change, Origin, Update};
use super::timeline::{Mark, Version};
use super::{Fork, OperationError};
use crate::content::{Format, Node, ReadOptions, read_blocks};
use crate::operations::Position;
use crate::ydoc::tree::Element;
use crate::ydoc::{ItemId, complete, random_id};
use rand::SeedableRng;
use rand::rngs::StdRng;

/// What a call writes its operations with.
#[derive(Clone, Copy)]
pub struct Pen {
    pub base: Option<Mark>,
    pub format: Format,
    pub seed: u64,
    /// The operation is a draft.
    pub writing: bool,
}

pub struct Writer<'w, 'a> {
    pub fork: &'w mut Fork<'a>,
    pub pen: Pen,
    /// The string being applied is unfinished.
    partial: bool,
    pub rng: StdRng,
}

/// A block as its writer knows it.
pub struct Known {
    pub target: Target,
    /// Its own content, with any suggestion applied.
    pub seen: Node,
    /// Its own shared content, if it is a shared block.
    base: Option<Element>,
}

impl<'w, 'a> Writer<'w, 'a> {
    pub fn new(fork: &'w mut Fork<'a>, pen: Pen) -> Self {
        Self { fork, pen, partial: false, rng: StdRng::seed_from_u64(pen.seed) }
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
                (block, Change::Move { from, .. }) => drop(self.suggest(block, Change::Delete { from })),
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
                change.placed_mut().into_iter().for_each(|(_, old)| *old = place.clone());
                (block, change)
            }
            Target::Filler(_) => return Ok(()),
        };
        self.check_move(&change)?;
        self.suggest(block, change);
        Ok(())
    }

    /// Proposes `own` as a block's own content, and `nested` as blocks under it. Gives what the block's id now names.
    pub fn rewrite(
        &mut self,
        known: Known,
        own: &Node,
        nested: Vec<Node>,
        format: Format,
        partial: bool,
    ) -> Result<Target, OperationError> {
        let Known { target, seen, base } = known;
        let schema = self.fork.schema().clone();
        let patch = Differ { schema: &schema, format, partial }.diff(&seen, own);
        let mut proposal = apply(&seen, &patch);
        let exact = patch.is_empty() || !share_column_widths(&mut proposal, &schema);
        schema.check(&proposal).map_err(|error| OperationError::Unsupported(error.to_string()))?;
        match (target, base) {
            (Target::Shared { id, item, mark }, Some(base)) => {
                let earlier =
                    self.fork.state.ledger.targeting(item).map(|it| (it.id.clone(), it.change.origin().is_some()));
                let changes = !patch.is_empty();
                let reusable = exact && earlier.is_none();
                let update = Update::new(base, proposal, reusable.then_some(patch));
                match earlier {
                    _ if changes && !update.patch(&schema).is_empty() => {
                        drop(self.suggest(id.clone(), Change::Update(update)))
                    }
                    // Writing a block as it is in the shared document takes back what was suggested for it.
                    Some((earlier, takes_away)) if !partial && (changes || takes_away) => {
                        self.fork.state.ledger.remove(&earlier, None)
                    }
                    _ => {}
                }
                self.add_nested(item, nested)?;
                Ok(Target::Shared { id, item, mark })
            }
            (Target::Placed(suggestion), _) if patch.is_empty() && nested.is_empty() => Ok(Target::Placed(suggestion)),
            (Target::Placed(suggestion), _) => {
                let (block, mut change) = self.placed(&suggestion)?;
                if let Some((node, _)) = change.placed_mut() {
                    let nested = if nested.is_empty() { split(node.clone()).1 } else { nested };
                    *node = join(proposal, nested);
                    complete(node, &schema, &mut self.rng);
                }
                Ok(Target::Placed(self.suggest(block, change)))
            }
            (Target::Filler(id), _) if !patch.is_empty() || !nested.is_empty() => {
                let place = self.place_at(Anchor::End(None), None, false);
                Ok(Target::Placed(self.suggest_add(Some(id), join(proposal, nested), place)))
            }
            (target, _) => Ok(target),
        }
    }

    /// Adds those blocks that a block does not have as children already.
    fn add_nested(&mut self, parent: ItemId, mut nested: Vec<Node>) -> Result<(), OperationError> {
        let Some(block) = self.fork.blocks.get(parent).filter(|_| !nested.is_empty()) else { return Ok(()) };
        let own_text = |node: &Node| text_of(&split(node.clone()).0);
        let present: std::collections::HashSet<String> =
            self.fork.previewed_children(&block).iter().map(own_text).collect();
        nested.retain(|node| !present.contains(&own_text(node)));
        for node in nested {
            let place = self.place_at(Anchor::End(Some(parent)), None, false);
            self.suggest_add(None, node, place);
        }
        Ok(())
    }

    pub fn parse(&self, source: &str, context: Option<&Node>) -> Result<Vec<Node>, OperationError> {
        let options = ReadOptions { context, partial: self.partial };
        let nodes = read_blocks(source, self.pen.format, self.fork.schema(), options);
        nodes.map_err(|error| OperationError::Unsupported(error.to_string()))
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

    fn in_scope(&mut self, given: &str) -> Result<Target, OperationError> {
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

    fn content_of(&mut self, target: &Target) -> Result<(Node, Option<Element>), OperationError> {
        match target {
            Target::Shared { id, item, mark } => {
                let base = self.version(id, *item, *mark)?.own;
                let earlier = self.fork.state.ledger.targeting(*item).map(|earlier| earlier.id.clone());
                let is_other_block = earlier.is_some_and(|id| self.fork.stale(&id) == Some(Stale::Replaced));
                let suggested = match self.fork.state.ledger.targeting(*item).map(|earlier| &earlier.change) {
                    Some(Change::Update(earlier)) if !is_other_block || earlier.base == base => {
                        merge(&earlier.base, earlier.patch(self.fork.schema()), &base).ok()
                    }
                    _ => None,
                };
                Ok((suggested.map_or_else(|| base.to_node(), |plan| plan.result()), Some(base)))
            }
            Target::Placed(suggestion) => {
                Ok((split(self.fork.placed_node(suggestion).cloned().unwrap_or_default()).0, None))
            }
            Target::Filler(_) => Ok((self.fork.schema().empty_block(), None)),
        }
    }

    pub fn version(&mut self, id: &str, item: ItemId, mark: Mark) -> Result<Version, OperationError> {
        if let Some(version) = self.fork.common.timeline.at(item, mark) {
            return Ok(version.clone());
        }
        let block = self.fork.blocks.get(item).ok_or_else(|| OperationError::UnknownBlock(format!("{id}$")))?;
        Ok(Version::of(&mut self.fork.blocks.reader, &block)?)
    }

    /// A block with all that is nested in it, as the writer saw it, provided that no other suggestion is inside.
    fn origin(&mut self, id: &str, item: ItemId, mark: Mark) -> Result<Origin, OperationError> {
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

/// Gives new cells the width of their column, which the editor would otherwise write. Says whether any changed.
fn share_column_widths(node: &mut Node, schema: &crate::content::Schema) -> bool {
    if node.name != "table" {
        return node.elements_mut().fold(false, |changed, child| share_column_widths(child, schema) | changed);
    }
    let before = node.clone();
    schema.fill_defaults(node);
    before != *node
}
