//! Turns one operation into suggestions. Everything here is provisional until the call commits it.

use super::input::Position;
use super::replace;
use super::targets::{KnownBlock, Named, Targets};
use crate::api::SuggestionKind;
use crate::change::{Action, BlockAnchor, Change, Differ, Patch, Placement, SeenBlock, apply, closest};
use crate::error::OperationError;
use crate::fork::{MAX_SUGGESTIONS, OpenFork, Suggestion};
use crate::items::ItemId;
use crate::layout::{Layout, complete, editor_id, random_id};
use crate::preview::{Preview, ReadingOrder, needs_trailing_paragraph};
use crate::shared::{Blocks, Moment};
use rand::SeedableRng;
use rand::rngs::StdRng;
use std::collections::HashSet;
use std::sync::Arc;
use yfork_content::{Dropped, Format, Node, ReadOptions, Schema, plain_text, read_blocks_listing, write_block};

/// A schema that orders top-level blocks, as "a title, then anything" does, does so within this many of the top.
const ORDERED_BLOCKS: usize = 16;

/// What a call writes an operation with.
#[derive(Clone, Copy)]
pub struct WriteOptions {
    /// The moment of the read that the call is made from.
    pub base: Option<Moment>,
    pub format: Format,
    /// Draws the ids of the operation, so that they are the same while it arrives and when it is whole.
    pub seed: u64,
    /// The operation is still arriving.
    pub is_unfinished: bool,
    /// The weight that the fork may grow to.
    pub max_weight: usize,
}

/// Applies one operation, whole or as far as it has arrived.
pub struct OperationWriter<'a> {
    pub fork: &'a mut OpenFork,
    blocks: &'a Blocks<'a>,
    options: WriteOptions,
    /// The string being applied is unfinished.
    partial: bool,
    rng: StdRng,
    dropped: Vec<Dropped>,
}

/// A block's own content as the writer wants it, with what the writer left unstated.
struct Proposal {
    node: Node,
    /// Whether it differs from what the writer saw.
    differs: bool,
    /// What leads to it from there, if that is known.
    patch: Option<Patch>,
}

impl<'a> OperationWriter<'a> {
    pub fn new(fork: &'a mut OpenFork, blocks: &'a Blocks<'a>, options: WriteOptions) -> Self {
        // A fork that is over its budget may still take back what it has.
        let options = WriteOptions { max_weight: options.max_weight.max(fork.weight()), ..options };
        Self { fork, blocks, options, partial: false, rng: StdRng::seed_from_u64(options.seed), dropped: Vec::new() }
    }

    /// Turns to one string of the operation. Each draws its own ids, whatever came before it.
    pub fn for_string(&mut self, index: usize, is_last: bool) -> &mut Self {
        self.rng = StdRng::seed_from_u64(self.options.seed.wrapping_add(index as u64));
        self.partial = is_last && self.options.is_unfinished;
        self
    }

    /// Whether the string that it has turned to is unfinished.
    pub fn is_partial(&self) -> bool {
        self.partial
    }

    /// What the whole strings since the last call have lost.
    pub fn take_dropped(&mut self) -> Vec<Dropped> {
        std::mem::take(&mut self.dropped)
    }

    fn targets(&self) -> Targets<'_> {
        Targets { preview: Preview { blocks: self.blocks, fork: self.fork }, base: self.options.base }
    }

    fn schema(&self) -> &Schema {
        self.fork.schema.get()
    }

    pub fn update(&mut self, id: &str, source: &str) -> Result<(), OperationError> {
        let known = self.editable(id)?;
        if let Named::Shared(shared) = &known.named {
            shared.require_read()?;
        }
        let nodes = self.parse(source, Some(&known.content))?;
        self.rewrite_as(known, nodes)
    }

    /// Adds the blocks in `source`, after the block `last` if the call has added one here. Gives the new last block.
    pub fn add(
        &mut self,
        reference: &str,
        side: Position,
        last: Option<String>,
        source: &str,
    ) -> Result<Option<String>, OperationError> {
        let named = self.targets().find(reference)?;
        // Only a bare list item takes its kind from its neighbour: bare text after a heading is a paragraph.
        let has_item = source.as_bytes().windows(3).any(|tag| tag.eq_ignore_ascii_case(b"<li"));
        let context = has_item.then(|| self.targets().know(named.clone()).ok()).flatten();
        let nodes = self.parse(source, context.as_ref().map(|known| &known.content))?;
        self.add_beside(&named, side, last, nodes)
    }

    pub fn delete(&mut self, id: &str) -> Result<(), OperationError> {
        // Writers see a flat list of blocks, and often delete a parent and then each of its children.
        if let Named::Shared(shared) = self.targets().find(id)?
            && self.targets().taking_ancestor(shared.block).is_some_and(|it| it.kind() == SuggestionKind::Delete)
        {
            return Ok(());
        }
        let (block, from) = match self.editable(id)?.named {
            Named::Shared(shared) => {
                (shared.id.clone(), shared.require_read().and_then(|()| self.targets().taken(&shared))?)
            }
            Named::Placed(id) => {
                let placed = self.targets().placed(&id)?;
                let Some(from) = placed.taken() else {
                    self.fork.suggestions.remove(&id, None);
                    return Ok(());
                };
                (placed.block.clone(), from.clone())
            }
            Named::Trailing(_) => return Ok(()),
        };
        self.suggest(block, vec![Change::only(Action::Delete { from })]).map(drop)
    }

    pub fn relocate(&mut self, id: &str, reference: &str, side: Position) -> Result<(), OperationError> {
        let KnownBlock { named, content, .. } = self.editable(id)?;
        let (targets, layout) = (self.targets(), self.blocks.layout);
        let beside = targets.find(reference)?;
        if self.fork.long_id(id) == self.fork.long_id(reference) {
            return Err(OperationError::Invalid("a block cannot be moved beside itself".to_owned()));
        }
        let to = targets.place_beside(&beside, side)?;
        let (block, from, node) = match named {
            Named::Shared(shared) => {
                let from = targets.taken(&shared)?;
                (shared.id, Some(from.clone()), layout.join(content, layout.split(from.node).1))
            }
            Named::Placed(id) => {
                let placed = targets.placed(&id)?;
                (
                    placed.block.clone(),
                    placed.taken().cloned(),
                    placed.placed().map_or(content, |(node, _)| node.clone()),
                )
            }
            Named::Trailing(_) => return Ok(()),
        };
        let mut around = std::iter::successors(to.anchor.parent(self.blocks), |block| self.blocks.parent(*block));
        let action = match from {
            Some(from) if around.any(|block| block == from.block) => {
                return Err(OperationError::Invalid("a block cannot be moved into itself".to_owned()));
            }
            Some(from) => Action::Move { from, node, to },
            None => Action::Add { node, to },
        };
        self.suggest(block, vec![Change::only(action)]).map(drop)
    }

    /// `find` is looked for in the block's text, and failing that in its markup as the writer read it.
    pub fn replace(&mut self, id: &str, find: &str, with: &str) -> Result<(), OperationError> {
        let known = self.editable(id)?;
        if let Some(proposal) = replace::in_text(&known.content, find, with, self.schema())? {
            return self.rewrite(known, &proposal, Vec::new(), Format::Json, false).map(drop);
        }
        let markup = replace::in_markup(write_block(&known.content, self.schema(), self.options.format), find, with)?;
        let absent =
            || OperationError::Invalid(format!("\"find\" is not in the block `{id}`; copy it exactly, or use update"));
        let nodes = self.parse(&markup.ok_or_else(absent)?, Some(&known.content))?;
        self.rewrite_as(known, nodes)
    }

    /// Checks the top of the preview, for a schema that cares about the order of its blocks.
    pub fn check_block_order(&self) -> Result<(), OperationError> {
        let (preview, schema) = (self.targets().preview, self.schema());
        let nodes = ReadingOrder::starting_at(preview, None).filter_map(|(sibling, _)| preview.content(sibling));
        let mut names = Vec::from_iter(nodes.map(|node| node.name).take(ORDERED_BLOCKS));
        if needs_trailing_paragraph(schema, names.last().map(String::as_str)) {
            names.push(schema.empty_block().name);
        }
        if schema.allows_children(schema.top_node(), &names) {
            return Ok(());
        }
        Err(OperationError::Unsupported(format!("this editor's documents cannot begin with: {}", names.join(", "))))
    }

    /// Finds a block that operations may change.
    fn editable(&mut self, given: &str) -> Result<KnownBlock, OperationError> {
        let known = self.targets().know(self.targets().find(given)?)?;
        if let Named::Shared(shared) = &known.named {
            self.targets().check_not_taken_away(shared.block)?;
            let refused = |error| OperationError::Unsupported(format!("the block `{given}` cannot be edited: {error}"));
            self.fork.schema.admit(&known.content).map_err(refused)?;
        }
        Ok(known)
    }

    fn parse(&mut self, source: &str, context: Option<&Node>) -> Result<Vec<Node>, OperationError> {
        let read = read_blocks_listing(
            source,
            self.options.format,
            self.schema(),
            ReadOptions { context, partial: self.partial },
        );
        let (nodes, dropped) = read?;
        self.dropped.extend(dropped.into_iter().filter(|_| !self.partial));
        Ok(nodes)
    }

    /// Of several blocks, the most alike is the rewrite, and the others are added around it.
    fn rewrite_as(&mut self, known: KnownBlock, mut nodes: Vec<Node>) -> Result<(), OperationError> {
        let main = if self.partial { 0 } else { closest(&known.content, &nodes, self.schema()) };
        let following = nodes.split_off((main + 1).min(nodes.len()));
        let Some(rewrite) = nodes.pop() else { return Ok(()) };
        if self.blocks.layout.is_wrapper(&rewrite.name) {
            return Err(OperationError::Unsupported(format!("a block cannot become a {:.60}; add one", rewrite.name)));
        }
        let (own, nested) = self.blocks.layout.split(rewrite);
        let partial = self.partial && following.is_empty() && nested.is_empty();
        let named = self.rewrite(known, &own, nested, self.options.format, partial)?;
        self.add_beside(&named, Position::Before, None, nodes)?;
        self.add_beside(&named, Position::After, None, following).map(drop)
    }

    /// Proposes `own` as a block's own content, and `nested` as blocks under it. Gives what the block's id now names.
    fn rewrite(
        &mut self,
        known: KnownBlock,
        own: &Node,
        nested: Vec<Node>,
        format: Format,
        partial: bool,
    ) -> Result<Named, OperationError> {
        let proposal =
            self.propose(Differ::new(self.schema(), format, partial).diff(&known.content, own), &known.content)?;
        match (known.named, known.seen) {
            (Named::Shared(shared), Some(seen)) => {
                self.rewrite_shared(&shared.id, &seen, proposal, partial)?;
                self.add_nested(shared.block, nested).map(|()| Named::Shared(shared))
            }
            (named, _) if !proposal.differs && nested.is_empty() => Ok(named),
            (Named::Placed(suggestion), _) => {
                self.rewrite_placed(&suggestion, proposal.node, nested).map(Named::Placed)
            }
            (Named::Trailing(id), _) => {
                let to = self.fork.place_last(BlockAnchor::End(None), self.blocks);
                self.suggest_add(Some(id), self.blocks.layout.join(proposal.node, nested), to).map(Named::Placed)
            }
            (named, _) => Ok(named),
        }
    }

    fn propose(&self, patch: Patch, seen: &Node) -> Result<Proposal, OperationError> {
        let (mut node, differs) = (apply(seen, &patch), !patch.is_empty());
        let was_amended = differs && share_column_widths(&mut node, self.schema(), self.blocks.layout);
        self.schema().check(&node).map_err(|error| OperationError::Unsupported(error.to_string()))?;
        Ok(Proposal { node, differs, patch: (!was_amended).then_some(patch) })
    }

    fn rewrite_shared(
        &mut self,
        id: &str,
        seen: &Arc<SeenBlock>,
        proposal: Proposal,
        partial: bool,
    ) -> Result<(), OperationError> {
        let earlier = self.fork.suggestions.targeting(seen.block.id).map(|it| (it.id.clone(), it.taken().is_some()));
        let patch = match proposal.patch {
            _ if !proposal.differs => Patch::default(),
            Some(patch) if earlier.is_none() => patch,
            // Under an earlier suggestion, the writer saw something other than the shared block.
            _ => Differ::exact(self.schema()).diff(&seen.block.to_node(), &proposal.node),
        };
        if !patch.is_empty() {
            self.suggest(id.to_owned(), Change::all_in(patch, seen, self.schema()))?;
        } else if let Some((earlier, _)) =
            earlier.filter(|(_, takes_away)| !partial && (proposal.differs || *takes_away))
        {
            // Writing a block as it is in the shared document takes back what was suggested for it.
            self.fork.suggestions.remove(&earlier, None);
        }
        Ok(())
    }

    /// The block keeps what is nested in it, unless `nested` names other blocks. Gives the new suggestion.
    fn rewrite_placed(&mut self, suggestion: &str, own: Node, nested: Vec<Node>) -> Result<String, OperationError> {
        let (placed, layout) = (self.targets().placed(suggestion)?, self.blocks.layout);
        let (block, mut change) = (placed.block.clone(), Change::only(placed.first().action.clone()));
        if let Some((node, _)) = change.placed_mut() {
            let nested = if nested.is_empty() { layout.split(std::mem::take(node)).1 } else { nested };
            *node = layout.join(own, nested);
            complete(node, self.fork.schema.get(), &mut self.rng);
        }
        self.suggest(block, vec![change])
    }

    /// Adds those blocks that a block does not have as children already.
    fn add_nested(&mut self, parent: ItemId, mut nested: Vec<Node>) -> Result<(), OperationError> {
        if nested.is_empty() || !self.blocks.contains(parent) {
            return Ok(());
        }
        let preview = self.targets().preview;
        let own_text = |node: Node| plain_text(&self.blocks.layout.split(node).0, self.schema());
        let children = preview.siblings(Some(parent), None).filter_map(|sibling| preview.content(sibling));
        let present: HashSet<String> = children.map(own_text).collect();
        nested.retain(|node| !present.contains(&own_text(node.clone())));
        for node in nested {
            self.suggest_add(None, node, self.fork.place_last(BlockAnchor::End(Some(parent)), self.blocks))?;
        }
        Ok(())
    }

    /// Adds blocks in order: after the block `last` if there is one, else beside `named`. Gives the last block's id.
    fn add_beside(
        &mut self,
        named: &Named,
        side: Position,
        mut last: Option<String>,
        nodes: Vec<Node>,
    ) -> Result<Option<String>, OperationError> {
        for node in nodes {
            let to = match last.and_then(|block| self.fork.suggestions.placing(&block)) {
                Some(earlier) => self.targets().place_beside(&Named::Placed(earlier.id.clone()), Position::After)?,
                None => self.targets().place_beside(named, side)?,
            };
            let added = self.suggest_add(None, node, to)?;
            last = self.fork.suggestions.get(&added).map(|added| added.block.clone());
        }
        Ok(last)
    }

    /// Suggests one new block. Unless `block` gives its id, it goes by the editor id that it will have.
    fn suggest_add(&mut self, block: Option<String>, mut node: Node, to: Placement) -> Result<String, OperationError> {
        // Both ids are drawn first, so that they do not depend on how much of the block has arrived.
        let (id, spare) = (random_id(&mut self.rng), random_id(&mut self.rng));
        complete(&mut node, self.fork.schema.get(), &mut StdRng::from_rng(&mut self.rng));
        let unique = editor_id(&node.attrs).filter(|_| self.schema().carries_id(&node.name)).map(str::to_owned);
        self.suggest_as(id, block.or(unique).unwrap_or(spare), vec![Change::only(Action::Add { node, to })])
    }

    fn suggest(&mut self, block: String, changes: Vec<Change>) -> Result<String, OperationError> {
        let id = random_id(&mut self.rng);
        self.suggest_as(id, block, changes)
    }

    fn suggest_as(&mut self, id: String, block: String, changes: Vec<Change>) -> Result<String, OperationError> {
        if self.fork.suggestions.is_full() {
            return Err(OperationError::TooMany(MAX_SUGGESTIONS));
        }
        if let Some((node, to)) = changes.first().and_then(Change::placed)
            && !self.blocks.allows(to.anchor.parent(self.blocks), node, self.schema())
        {
            return Err(OperationError::Unsupported(format!("the editor allows no {:.60} at this place", node.name)));
        }
        if let Some(mut suggestion) = Suggestion::new(id.clone(), block, changes) {
            suggestion.set_writing(self.options.is_unfinished);
            if let Some(earlier) = self.fork.suggestions.on_block_of(&suggestion) {
                suggestion.inherit_amendments(earlier, self.schema());
            }
            let read = self.fork.reads.known_at(&suggestion.block, self.options.base.unwrap_or(Moment::MAX));
            let seen_at = read.and_then(|read| read.at).or(self.options.base).unwrap_or(self.fork.reads.opened());
            self.fork.suggest(suggestion, seen_at, self.blocks);
        }
        if self.fork.weight() > self.options.max_weight { Err(OperationError::Full) } else { Ok(id) }
    }
}

/// Gives new cells the width of their column, which the editor would otherwise write. Says whether any changed.
fn share_column_widths(node: &mut Node, schema: &Schema, layout: &dyn Layout) -> bool {
    if !layout.is_table(&node.name) {
        return node.elements_mut().fold(false, |changed, child| share_column_widths(child, schema, layout) | changed);
    }
    let before = node.clone();
    schema.fill_defaults(node);
    before != *node
}
