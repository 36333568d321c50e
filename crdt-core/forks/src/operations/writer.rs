//! Turns one operation into suggestions. Everything here is provisional until the call commits it.

use super::edited_block::{EditedBlock, Wording};
use super::fence::{Fence, SelectedShare};
use super::input::{Operation, Position};
use super::moves::join_moves;
use super::named::NamedTarget;
use super::part_editor::PartEditor;
use super::replace;
use super::targets::Targets;
use crate::api::SuggestionKind;
use crate::change::{Action, BlockAnchor, Change, Patch, Placement, SeenBlock, closest};
use crate::error::OperationError;
use crate::fork::{MAX_SUGGESTIONS, OpenFork, Suggestion, public_id};
use crate::items::ItemId;
use crate::layout::{complete, editor_id, random_id, set_ids};
use crate::parts::{PartIndex, ROOT};
use crate::preview::{Preview, ReadingOrder, needs_trailing_paragraph};
use crate::shared::{Blocks, Moment};
use rand::SeedableRng;
use rand::rngs::StdRng;
use std::collections::HashSet;
use std::iter::successors;
use std::sync::Arc;
use yfork_content::{Child, Dropped, Format, Node, ReadOptions, Schema, plain_text, read_blocks_listing, write_block};

const OUTSIDE: &str = "edit outside the selection";
const READ_ONLY: &str = "edit of a block that cannot be edited";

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
    /// Whether the schema cares about the order of top-level blocks.
    pub checks_order: bool,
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

    fn part_editor(&mut self) -> PartEditor<'_> {
        let wording = Wording { format: self.options.format, partial: self.partial };
        PartEditor { wording, dropped: &mut self.dropped }
    }

    /// Whether an id names a part of a block.
    pub fn is_part(&self, id: &str) -> bool {
        self.targets().split(id).1.is_some()
    }

    /// The one block that an operation may be able to stay inside.
    pub fn block_around(&self, operation: &Operation) -> Option<String> {
        let around = |id: &str| Some(self.targets().split(id)).filter(|(_, key)| key.is_some()).map(|(block, _)| block);
        match operation {
            Operation::Update { id, .. } | Operation::Delete { id } | Operation::Add { reference_id: id, .. } => {
                around(id)
            }
            Operation::Move { id, reference_id, .. } => {
                around(id).filter(|it| around(reference_id).as_ref() == Some(it))
            }
            Operation::Replace { id, .. } if !id.trim().is_empty() => {
                Some(public_id(&self.fork.long_id(&self.targets().split(id).0)))
            }
            _ => None,
        }
    }

    /// Applies an operation to the block that [`Self::block_around`] gave. False means that it takes more than that block.
    pub fn edit_inside(&mut self, block: &mut EditedBlock, operation: &Operation) -> Result<bool, OperationError> {
        match operation {
            Operation::Update { id, block: source } => {
                let part = self.part(block, id)?;
                self.part_editor().update(block, part, source)?;
            }
            Operation::Add { reference_id, position, blocks } => {
                let beside = self.part(block, reference_id)?;
                self.part_editor().add(block, beside, *position, blocks)?;
            }
            Operation::Delete { id } => {
                let part = self.part(block, id)?;
                block.named.require_read().and_then(|()| block.remove(part))?;
            }
            Operation::Move { id, reference_id, position } => {
                let (part, beside) = (self.part(block, id)?, self.part(block, reference_id)?);
                require_selected(block, part, id)?;
                let key = self.targets().split(id).1.unwrap_or_default();
                let nodes = self.part_editor().fit(block, beside, block.tree.node(part))?;
                block.relocate(&key, part, beside, *position, nodes)?;
            }
            Operation::Replace { id, find, with, all } => {
                let part = self.part(block, id)?;
                if !self.part_editor().replace(block, part, [find, with], *all)? {
                    return if part == ROOT { Ok(false) } else { Err(absent(id)) };
                }
            }
            _ => return Ok(false),
        }
        self.note_left_out(block);
        Ok(true)
    }

    /// What an id names in its block.
    fn part(&self, block: &mut EditedBlock, id: &str) -> Result<PartIndex, OperationError> {
        self.targets().split(id).1.map_or(Ok(ROOT), |key| block.part(&key, id))
    }

    fn note_left_out(&mut self, block: &mut EditedBlock) {
        let count = std::mem::take(&mut block.left_out);
        self.dropped.extend((count > 0 && !self.partial).then(|| Dropped { what: OUTSIDE.to_owned(), count }));
    }

    pub fn update(&mut self, id: &str, source: &str) -> Result<(), OperationError> {
        let (mut block, part) = self.open_part(id)?;
        if part != ROOT {
            self.part_editor().update(&mut block, part, source)?;
            return self.suggest_edited(&mut block, Vec::new(), self.partial);
        }
        block.named.require_read()?;
        let nodes = self.parse(source, Some(&block.tree.node(ROOT)))?;
        self.rewrite_as(block, nodes)
    }

    /// Adds items, rows or other parts beside the part `reference`.
    pub fn add_parts(&mut self, reference: &str, side: Position, sources: &[String]) -> Result<(), OperationError> {
        let (mut block, beside) = self.open_part(reference)?;
        self.for_string(0, true).part_editor().add(&mut block, beside, side, sources)?;
        self.suggest_edited(&mut block, Vec::new(), self.partial)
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
        let nodes = self.parse(source, context.map(|block| block.tree.node(ROOT)).as_ref())?;
        self.add_beside(&named, side, last, nodes)
    }

    pub fn delete(&mut self, id: &str) -> Result<(), OperationError> {
        // Writers see a flat list of blocks, and often delete a parent and then each of its children.
        if let NamedTarget::Shared(shared) = self.targets().find(&self.targets().split(id).0)?
            && self.targets().taking_ancestor(shared.block).is_some_and(|it| it.kind() == SuggestionKind::Delete)
        {
            return Ok(());
        }
        let (mut block, part) = self.open_part(id)?;
        if part == ROOT && block.fence.is_all_selected() {
            return self.delete_whole(block.named);
        }
        block.named.require_read().and_then(|()| block.remove(part))?;
        self.suggest_edited(&mut block, Vec::new(), false)
    }

    fn delete_whole(&mut self, named: NamedTarget) -> Result<(), OperationError> {
        let (block, from) = match named {
            NamedTarget::Shared(shared) if self.targets().has_nested_outside(shared.block) => {
                return Err(OperationError::OutOfScope(public_id(&shared.id)));
            }
            NamedTarget::Shared(shared) => {
                (shared.id.clone(), shared.require_read().and_then(|()| self.targets().taken(&shared))?)
            }
            NamedTarget::Placed(id) => {
                let placed = self.targets().placed(&id)?;
                let Some(from) = placed.taken() else {
                    self.fork.suggestions.remove(&id, None);
                    return Ok(());
                };
                (placed.block.clone(), from.clone())
            }
            NamedTarget::Trailing(_) => return Ok(()),
        };
        self.suggest(block, vec![Change::only(Action::Delete { from })]).map(drop)
    }

    pub fn relocate(&mut self, id: &str, reference: &str, side: Position) -> Result<(), OperationError> {
        if self.is_part(id) || self.is_part(reference) {
            return self.relocate_across(id, reference, side);
        }
        let EditedBlock { named, tree, fence, .. } = self.open(id)?;
        let content = tree.node(ROOT);
        let (targets, layout) = (self.targets(), self.blocks.layout);
        let beside = targets.find(reference)?;
        if self.fork.long_id(id) == self.fork.long_id(reference) {
            return Err(OperationError::Invalid("a block cannot be moved beside itself".to_owned()));
        }
        let to = targets.place_beside(&beside, side)?;
        let (block, from, node) = match named {
            NamedTarget::Shared(shared) => {
                let from = targets.taken(&shared)?;
                (shared.id, Some(from.clone()), layout.join(content, layout.split(from.node).1))
            }
            NamedTarget::Placed(id) => {
                let placed = targets.placed(&id)?;
                (
                    placed.block.clone(),
                    placed.taken().cloned(),
                    placed.placed().map_or(content, |(node, _)| node.clone()),
                )
            }
            NamedTarget::Trailing(_) => return Ok(()),
        };
        let mut around = std::iter::successors(to.anchor.parent(self.blocks), |block| self.blocks.parent(*block));
        let action = match from {
            Some(from) if around.any(|block| block == from.block) => {
                return Err(OperationError::Invalid("a block cannot be moved into itself".to_owned()));
            }
            Some(from) => Action::Move { from, node, to },
            // It holds the rest of its neighbour's text.
            None if !fence.is_open() => return Err(OperationError::OutOfScope(id.to_owned())),
            None => Action::Add { node, to },
        };
        self.suggest(block, vec![Change::only(action)]).map(drop)
    }

    /// A part that leaves its block, or a block that becomes a part, is added there and deleted here.
    fn relocate_across(&mut self, id: &str, reference: &str, side: Position) -> Result<(), OperationError> {
        let (source, part) = self.open_part(id)?;
        let block_of = |id: &str| self.fork.long_id(&self.targets().split(id).0);
        if part == ROOT && block_of(id) == block_of(reference) {
            return Err(OperationError::Invalid("a block cannot be moved into itself".to_owned()));
        }
        require_selected(&source, part, id)?;
        // Nested blocks have no place in a part, and would be deleted with the block that held them.
        let content = source.tree.content();
        let is_only_part = source.tree.parent(part) == Some(content) && source.tree.child_count(content) == 1;
        if (part == ROOT || is_only_part) && self.targets().has_nested(&source.named) {
            let cause = "the blocks that are nested in it would be lost; move the whole block beside another block";
            return Err(OperationError::Unsupported(cause.to_owned()));
        }
        let mut node = source.tree.node(part);
        if self.is_part(reference) {
            let (mut block, beside) = self.open_part(reference)?;
            let nodes = self.part_editor().fit(&block, beside, node)?;
            block.add(beside, side, nodes)?;
            self.suggest_edited(&mut block, Vec::new(), false)?;
        } else {
            let mut around = successors(source.tree.parent(part), |it| source.tree.parent(*it));
            while let Some(outer) = around.next().filter(|_| !self.schema().is_block_content(&node.name)) {
                node = Node { children: vec![Child::Element(node)], ..source.tree.shell(outer) };
            }
            // What was around the part may have been rewritten as something that cannot hold it.
            self.schema().check(&node).map_err(|error| OperationError::Unsupported(error.to_string()))?;
            set_ids(&mut node, self.schema(), &mut |_| None);
            let (beside, block) = (self.targets().find(reference)?, self.schema().block(node));
            self.add_beside(&beside, side, None, vec![block])?;
        }
        self.delete(id)
    }

    /// `find` is looked for in the block's text, and failing that in its markup as the writer read it.
    pub fn replace(&mut self, id: &str, find: &str, with: &str, all: bool) -> Result<(), OperationError> {
        if id.trim().is_empty() {
            return self.replace_everywhere(find, with, all);
        }
        let (mut block, part) = self.open_part(id)?;
        if self.part_editor().replace(&mut block, part, [find, with], all)? {
            return self.suggest_edited(&mut block, Vec::new(), false);
        }
        let content = block.tree.node(ROOT);
        let markup = replace::in_markup(write_block(&content, self.schema(), self.options.format), find, with, all)?;
        let nodes = self.parse(&markup.filter(|_| part == ROOT).ok_or_else(|| absent(id))?, Some(&content))?;
        self.rewrite_as(block, nodes)
    }

    fn replace_everywhere(&mut self, find: &str, with: &str, all: bool) -> Result<(), OperationError> {
        let (mut blocks, mut matches) = (Vec::new(), Vec::new());
        for named in self.targets().holding(find) {
            match self.open_named(named, "") {
                Ok(mut block) => {
                    let found = block.search(ROOT, find).0.into_iter();
                    matches.extend(found.map(|found| found.map(|leaf| (blocks.len(), leaf))));
                    blocks.push(block);
                }
                Err(_) => self.dropped.push(Dropped { what: READ_ONLY.to_owned(), count: 1 }),
            }
        }
        let place = if self.fork.focus.selected().is_some() { "selection" } else { "document" };
        if matches.is_empty() {
            return Err(OperationError::Invalid(format!("\"find\" is not in the {place}; copy it exactly")));
        }
        for same in replace::choose(matches, all, place)?.chunk_by(|a, b| a.holder.0 == b.holder.0) {
            let block = &mut blocks[same[0].holder.0];
            block.replace(&Vec::from_iter(same.iter().map(|found| found.map(|(_, leaf)| leaf))), find, with);
            self.suggest_edited(block, Vec::new(), false)?;
        }
        Ok(())
    }

    /// Checks the top of the preview, for a schema that cares about the order of its blocks.
    pub fn check_block_order(&self) -> Result<(), OperationError> {
        if !self.options.checks_order {
            return Ok(());
        }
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
    pub fn open(&mut self, given: &str) -> Result<EditedBlock, OperationError> {
        self.open_named(self.targets().find(given)?, given)
    }

    fn open_named(&mut self, named: NamedTarget, given: &str) -> Result<EditedBlock, OperationError> {
        let block = self.targets().know(named.clone())?;
        let NamedTarget::Shared(shared) = &named else { return Ok(block) };
        self.targets().check_not_taken_away(shared.block)?;
        let (refused, before) =
            (|error| format!("the block `{given}` cannot be edited: {error}"), self.schema().clone());
        self.fork.schema.admit(&block.tree.node(ROOT)).map_err(|error| OperationError::Unsupported(refused(error)))?;
        // The schema may have learnt from the block.
        if before == *self.schema() { Ok(block) } else { self.targets().know(named) }
    }

    /// The block that is or holds what an id names, and that part of it.
    fn open_part(&mut self, given: &str) -> Result<(EditedBlock, PartIndex), OperationError> {
        let mut block = self.open(&self.targets().split(given).0)?;
        self.part(&mut block, given).map(|part| (block, part))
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
    fn rewrite_as(&mut self, mut block: EditedBlock, mut nodes: Vec<Node>) -> Result<(), OperationError> {
        if let Some(whole) = block.fence.complete(&block.tree, ROOT, &nodes).filter(|_| !self.partial) {
            nodes = vec![whole];
        } else if nodes.len() > 1 && block.fence.is_kept_by(&nodes, self.schema()) {
            block.fence = Fence::default();
        } else if let Some(all) = block.fence.surround(&block.tree, &nodes).filter(|_| !self.partial) {
            (nodes, block.fence) = (all, Fence::default());
        }
        let main = if self.partial { 0 } else { closest(&block.tree.node(ROOT), &nodes, self.schema()) };
        let following = nodes.split_off((main + 1).min(nodes.len()));
        let Some(rewrite) = nodes.pop() else { return Ok(()) };
        if self.blocks.layout.is_wrapper(&rewrite.name) {
            return Err(OperationError::Unsupported(format!("a block cannot become a {:.60}; add one", rewrite.name)));
        }
        let (own, mut nested) = self.blocks.layout.split(rewrite);
        if block.fence.is_shut() {
            block.left_out += std::mem::take(&mut nested).len();
        }
        let partial = self.partial && following.is_empty() && nested.is_empty();
        block.rewrite(ROOT, own, Wording { format: self.options.format, partial })?;
        self.suggest_edited(&mut block, nested, partial)?;
        self.add_beside(&block.named, Position::Before, None, nodes)?;
        self.add_beside(&block.named, Position::After, None, following).map(drop)
    }

    /// Proposes a block as it has been edited, and `nested` as blocks under it. The block then names what it has become.
    pub fn suggest_edited(
        &mut self,
        block: &mut EditedBlock,
        nested: Vec<Node>,
        partial: bool,
    ) -> Result<(), OperationError> {
        self.note_left_out(block);
        if block.is_emptied() {
            return self.delete_whole(block.named.clone());
        }
        let (node, patch) = block.finish()?;
        match (block.named.clone(), block.seen.as_ref().zip(patch)) {
            (NamedTarget::Shared(shared), Some((seen, patch))) => {
                self.rewrite_shared(&shared.id, seen, Some(patch).filter(|_| block.differs), partial)?;
                self.add_nested(shared.block, nested)?;
            }
            _ if !block.differs && nested.is_empty() => {}
            (NamedTarget::Placed(suggestion), _) => {
                block.named = NamedTarget::Placed(self.rewrite_placed(&suggestion, node, nested)?)
            }
            (NamedTarget::Trailing(id), _) => {
                let to = self.fork.place_last(BlockAnchor::End(None), self.blocks);
                block.named =
                    NamedTarget::Placed(self.suggest_add(Some(id), self.blocks.layout.join(node, nested), to)?);
            }
            _ => {}
        }
        Ok(())
    }

    /// There is no patch if the writer left the block as it saw it.
    fn rewrite_shared(
        &mut self,
        id: &str,
        seen: &Arc<SeenBlock>,
        patch: Option<Patch>,
        partial: bool,
    ) -> Result<(), OperationError> {
        let differs = patch.is_some();
        if let Some(patch) = patch.filter(|patch| !patch.is_empty()) {
            self.suggest(id.to_owned(), join_moves(Change::all_in(patch, seen, self.schema()), self.schema()))?;
        } else if let Some(earlier) = self.targets().taken_back(seen, differs).filter(|_| !partial).cloned() {
            // Writing a block as it is in the shared document takes back what was suggested for it.
            let rest = self.targets().unseen_changes(&earlier, seen);
            self.fork.suggestions.withdraw(earlier, rest, &|block| self.blocks.id_of(block));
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
        named: &NamedTarget,
        side: Position,
        mut last: Option<String>,
        nodes: Vec<Node>,
    ) -> Result<Option<String>, OperationError> {
        for node in nodes {
            let to = match last.and_then(|block| self.fork.suggestions.placing(&block)) {
                Some(earlier) => {
                    self.targets().place_beside(&NamedTarget::Placed(earlier.id.clone()), Position::After)?
                }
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

/// A moved part is written anew, and nothing would keep the unselected words of that copy from being edited.
fn require_selected(block: &EditedBlock, part: PartIndex, id: &str) -> Result<(), OperationError> {
    match block.fence.reach(&block.tree, part) {
        SelectedShare::All if part != ROOT || block.fence.is_all_selected() => Ok(()),
        _ => Err(OperationError::OutOfScope(id.to_owned())),
    }
}

fn absent(id: &str) -> OperationError {
    OperationError::Invalid(format!("\"find\" is not in the block `{id}`; copy it exactly, or use update"))
}
