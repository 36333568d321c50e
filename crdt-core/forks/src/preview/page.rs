//! Reads a page of the preview, and notes in the fork what its reader saw.

use super::judge::{Preview, Sibling};
use super::needle::Needle;
use super::reading_order::ReadingOrder;
use super::trailing::trailing_cause;
use crate::api::{BlockPage, BlockView, CursorView, ReadQuery, SelectionView, Start};
use crate::change::BlockAnchor;
use crate::error::ForkError;
use crate::fork::{BlockRead, ForkSchema, OpenFork, public_id};
use crate::items::ItemId;
use crate::layout::{Detail, editor_id};
use crate::parts::{PartTree, ROOT, named_parts, part_id, split_part_id};
use crate::shared::{Blocks, Moment};
use serde_json::Value;
use std::iter::Peekable;
use yfork_content::{Format, Node, plain_text, write_block, write_part};

pub const OUT_OF_SCOPE: &str = "it is outside the selection";
const NESTED: &str = "it is part of a suggested block; edit the block that it is nested in";
/// About the length of a short id.
pub const SHORT_ID_BYTES: usize = 5;

/// A page of blocks, with every pending change applied.
pub fn read_page(fork: &mut OpenFork, blocks: &Blocks, query: &ReadQuery) -> Result<BlockPage, ForkError> {
    let preview = Preview { blocks, fork };
    let (order, skips_top) = start(preview, query)?;
    let needle = query.find.as_deref().map(Needle::new);
    let resume = resumed_part(preview, &query.start);
    let mut pager = Pager { preview, query, needle, resume, schema: fork.schema.clone(), rows: Vec::new(), bytes: 0 };
    let next = pager.fill(order)?;
    let Pager { schema, rows, .. } = pager;
    fork.schema = schema;

    let now = blocks.now();
    let mut shown = Vec::from_iter(rows.iter().filter_map(|(_, shared)| shared.as_ref()));
    shown.dedup();
    shown.into_iter().for_each(|(id, block)| note_shown(fork, blocks, id, *block, now));
    let views = rows.into_iter().map(|(view, _)| view).collect();
    Ok(BlockPage { skips_top, ..finish_page(fork, Some(blocks), query, views, next, now) })
}

/// Notes a read, and gives its blocks and the fork's focus the ids that the reader is to use.
pub fn finish_page(
    fork: &mut OpenFork,
    blocks: Option<&Blocks>,
    query: &ReadQuery,
    views: Vec<BlockView>,
    next: Option<String>,
    now: Moment,
) -> BlockPage {
    let base = fork.reads.note_read(now);
    let (selected, cursor) = (fork.focus.selected().cloned(), fork.focus.cursor().cloned());
    let mut name = |id: &String| public_id(&if query.short_ids { fork.short_id(id, blocks) } else { id.clone() });
    BlockPage {
        blocks: views
            .into_iter()
            .map(|view| BlockView { id: name(&view.id), parent: view.parent.as_ref().map(&mut name), ..view })
            .collect(),
        base,
        next: next.as_ref().map(&mut name),
        selection: selected.map(|it| SelectionView {
            blocks: it.blocks.iter().chain(&it.parts).map(&mut name).collect(),
            text: it.text,
            place: it.place,
        }),
        cursor: cursor.map(|cursor| CursorView { block: name(&cursor.block), text_before: cursor.text_before }),
        skips_top: false,
        is_plain: false,
    }
}

/// Notes that a read showed a block, if that tells anything new.
fn note_shown(fork: &mut OpenFork, blocks: &Blocks, id: &str, block: ItemId, now: Moment) {
    let states = fork.reads.states(id);
    let (mut kept, mut since) = (states.len(), now);
    if let Some(&BlockRead { since: first, at: Some(at), .. }) = states.last().filter(|last| last.block == block) {
        if blocks.unchanged_until(block, at).is_none() {
            return;
        }
        // It may read the same, although its children or its items differ.
        let then = blocks.read_at(block, at).ok().flatten().map(|(then, _)| then.to_node());
        if then.is_some() && then == blocks.read(block, Detail::Own).ok() {
            (kept, since) = (kept - 1, first);
        }
    }
    fork.reads.note_state(id, kept, BlockRead { since, at: Some(now), block });
}

/// Where a read begins, and whether it leaves out blocks at the top of its own accord.
fn start<'a>(preview: Preview<'a>, query: &ReadQuery) -> Result<(Peekable<ReadingOrder<'a>>, bool), ForkError> {
    let blocks = preview.blocks;
    match &query.start {
        Start::Top => Ok((ReadingOrder::starting_at(preview, None).peekable(), false)),
        Start::At(id) | Start::After(id) => {
            let resumed = resumed_part(preview, &query.start);
            let block = resumed
                .as_deref()
                .filter(|id| blocks.by_editor_id(id).is_none())
                .and_then(split_part_id)
                .map_or(id.as_str(), |(block, _)| block);
            let mut order = order_at(preview, block).ok_or_else(|| ForkError::UnknownBlock(id.clone()))?;
            // A block is followed by its parts, so a nested read skips it later.
            order.next_if(|_| matches!(query.start, Start::After(_)) && !query.nested);
            Ok((order, false))
        }
        Start::BeforeFocus(count) => {
            let mut first = preview.fork.focus.ids().find_map(|id| blocks.by_id(id));
            let mut room = query.max_bytes / 3;
            for _ in 0..*count {
                let Some(earlier) = first.and_then(|block| blocks.preceding(block)) else { break };
                let node = blocks.read(earlier, Detail::Own);
                let size = node.map_or(0, |node| write_block(&node, preview.schema(), query.format).len());
                let Some(left) = room.checked_sub(size) else { break };
                (first, room) = (Some(earlier), left);
            }
            let skips_top = first.is_some_and(|block| blocks.preceding(block).is_some());
            Ok((ReadingOrder::starting_at(preview, first).peekable(), skips_top))
        }
    }
}

/// The long id of the block or part that a read begins at or after.
fn resumed_part(preview: Preview, start: &Start) -> Option<String> {
    let (Start::At(id) | Start::After(id)) = start else { return None };
    Some(preview.fork.long_id(id))
}

/// The reading order from the block with this id on.
fn order_at<'a>(preview: Preview<'a>, given: &str) -> Option<Peekable<ReadingOrder<'a>>> {
    let id = preview.fork.long_id(given);
    let placed = preview.fork.suggestions.placing(&id).filter(|suggestion| preview.shows(suggestion));
    let near = match placed.and_then(|suggestion| suggestion.placed()) {
        Some((_, to)) => to.anchor.block().or_else(|| preview.blocks.last_child(None)),
        None => Some(preview.blocks.by_id(&id)?),
    };
    let is_wanted = |(sibling, _): &(Sibling, usize)| match sibling {
        Sibling::Placed(here) => placed.is_some_and(|wanted| wanted.id == here.id),
        Sibling::Shared(here) => placed.is_none() && Some(*here) == near,
    };
    let mut order = ReadingOrder::starting_at(preview, near).peekable();
    while order.next_if(|entry| !is_wanted(entry)).is_some() {}
    order.peek().is_some().then_some(order)
}

/// A block that a page may show.
#[derive(Default)]
struct PageRow {
    id: String,
    node: Node,
    depth: usize,
    /// Why it cannot be edited, as far as is known.
    refusal: Option<String>,
    /// The shared block that it shows, or shows a part of, with that block's id.
    shared: Option<(String, ItemId)>,
    /// In a nested read, the id of the row that holds it.
    parent: Option<String>,
    /// For a part, the type of the element around it.
    holder: Option<String>,
}

/// Gathers the blocks of one page.
struct Pager<'a> {
    preview: Preview<'a>,
    query: &'a ReadQuery,
    needle: Option<Needle>,
    /// The id that the page begins at or after, until that has been passed.
    resume: Option<String>,
    /// The fork's schema, which may learn from what is read.
    schema: ForkSchema,
    /// Each under its long id without the `$`, and with the shared block that it shows.
    rows: Vec<(BlockView, Option<(String, ItemId)>)>,
    bytes: usize,
}

impl<'a> Pager<'a> {
    /// Gives the id that the next page comes after, if there is one.
    fn fill(&mut self, order: impl Iterator<Item = (Sibling<'a>, usize)>) -> Result<Option<String>, ForkError> {
        let mut last = None;
        for entry in order.map(Some).chain([None]) {
            let (id, rows) = match entry {
                Some((Sibling::Shared(block), depth)) => self.shared_row(block, depth),
                Some((placed @ Sibling::Placed(suggestion), depth)) => {
                    let mut rows = Vec::new();
                    let (id, node) = (suggestion.block.clone(), self.preview.content(placed).unwrap_or_default());
                    let parent =
                        self.parent_id(suggestion.placed().and_then(|(_, to)| to.anchor.parent(self.preview.blocks)));
                    self.placed_rows(PageRow { id, node, depth, parent, ..PageRow::default() }, &mut rows);
                    (suggestion.block.clone(), rows)
                }
                None => self.trailing_row(),
            };
            let mut wanted = self.unread(rows)?;
            wanted.retain(|row| self.wants(&row.node));
            for (number, row) in wanted.into_iter().enumerate() {
                // A page can end at any part, but not among the blocks that one suggestion adds.
                let can_begin_page = number == 0 || row.refusal.as_deref() != Some(NESTED);
                if can_begin_page
                    && last.is_some()
                    && (self.rows.len() >= self.query.limit || self.bytes >= self.query.max_bytes)
                {
                    return Ok(last);
                }
                last = Some(if row.holder.is_some() { row.id.clone() } else { id.clone() });
                self.show(row);
            }
        }
        Ok(None)
    }

    /// Of the rows of a nested read's first block, those that earlier pages have not given.
    fn unread(&mut self, mut rows: Vec<PageRow>) -> Result<Vec<PageRow>, ForkError> {
        let Some(id) = self.resume.take().filter(|_| self.query.nested && !rows.is_empty()) else { return Ok(rows) };
        let at = rows.iter().position(|row| row.id == id).ok_or_else(|| ForkError::UnknownBlock(public_id(&id)))?;
        let is_after = matches!(self.query.start, Start::After(_));
        let is_given = |row: &&PageRow| row.refusal.as_deref() == Some(NESTED);
        rows.drain(..if is_after { at + 1 + rows[at + 1..].iter().take_while(is_given).count() } else { at });
        Ok(rows)
    }

    fn parent_id(&self, parent: Option<ItemId>) -> Option<String> {
        let blocks = self.preview.blocks;
        let mut around = std::iter::successors(parent.filter(|_| self.query.nested), |block| blocks.parent(*block));
        around.find(|block| !blocks.is_wrapper(*block)).map(|block| blocks.id_of(block))
    }

    /// A block's row, then those of its parts.
    fn with_parts(&self, block: PageRow, tree: impl FnOnce() -> Option<PartTree>) -> Vec<PageRow> {
        let mut rows = Vec::new();
        let has_parts = self.query.nested && !self.schema.get().holds_inline(block.node.content());
        if let Some(tree) = has_parts.then(tree).flatten() {
            let (parts, selected) = (named_parts(&tree), self.preview.fork.focus.selected());
            let is_outside =
                |leaf| tree.origin(leaf).zip(selected).is_some_and(|(id, it)| it.bounds.leaves.contains(&id));
            for part in parts.iter().filter(|part| !tree.is_removed(part.index)) {
                let outside = tree.leaves(part.index).into_iter().all(is_outside).then(|| OUT_OF_SCOPE.to_owned());
                rows.push(PageRow {
                    id: part_id(&block.id, &part.key),
                    node: tree.node(part.index),
                    depth: block.depth + part.depth,
                    refusal: block.refusal.clone().or(outside),
                    shared: block.shared.clone(),
                    parent: Some(part.parent.map_or_else(|| block.id.clone(), |at| part_id(&block.id, &parts[at].key))),
                    holder: tree.parent(part.index).map(|holder| tree.name(holder).to_owned()),
                });
            }
        }
        rows.insert(0, block);
        rows
    }

    fn wants(&self, node: &Node) -> bool {
        self.query.kind.as_ref().is_none_or(|kind| *kind == node.content().name)
            && self.needle.as_ref().is_none_or(|needle| needle.is_in(plain_text(node, self.schema.get())))
    }

    /// Whether a search may want a block as the shared document has it. This is far quicker than a whole copy.
    fn may_want(&self, block: ItemId) -> bool {
        let blocks = self.preview.blocks;
        let has_phrase = |needle: &Needle| {
            blocks.letters(block).is_none_or(|letters| needle.has_words_in(letters))
                && blocks.read(block, Detail::Words).is_ok_and(|it| needle.is_in(plain_text(&it, self.schema.get())))
        };
        (self.query.nested || self.query.kind.as_deref().is_none_or(|kind| blocks.kind(block).as_deref() == Some(kind)))
            && self.needle.as_ref().is_none_or(has_phrase)
    }

    fn shared_row(&mut self, block: ItemId, depth: usize) -> (String, Vec<PageRow>) {
        let (preview, blocks) = (self.preview, self.preview.blocks);
        let updated = preview.updated(block);
        let is_wanted = updated.is_some() || self.may_want(block);
        if !is_wanted || preview.is_struck(block) || blocks.is_wrapper(block) {
            return (String::new(), Vec::new());
        }
        let (node, refusal) = match updated.map_or_else(|| blocks.read(block, Detail::Own), Ok) {
            Ok(node) => (node, None),
            Err(error) => (self.schema.get().empty_block(), Some(error.to_string())),
        };
        let id = blocks.id_of(block);
        let refusal = refusal.or_else(|| self.schema.admit(&node).err().map(|error| error.to_string()));
        let refusal = refusal.or_else(|| (!preview.fork.focus.covers(&id)).then(|| OUT_OF_SCOPE.to_owned()));
        let (shared, parent) = (Some((id.clone(), block)), self.parent_id(blocks.parent(block)));
        let tree = || {
            let planned = preview.shown_on(block).map(|suggestion| preview.planned(suggestion));
            let Some(rewrite) = planned.as_ref().and_then(|planned| planned.plan.rewrite.as_ref()) else {
                return Some(PartTree::of_shared(&blocks.read_items(block).ok()?, self.schema.get()));
            };
            let mut tree = PartTree::of_shared(rewrite.block(), self.schema.get());
            tree.apply(ROOT, rewrite.patch.clone());
            Some(tree)
        };
        (id.clone(), self.with_parts(PageRow { id, node, depth, refusal, shared, parent, holder: None }, tree))
    }

    /// Lists a placed block, then the blocks nested in it.
    fn placed_rows(&self, mut row: PageRow, rows: &mut Vec<PageRow>) {
        let layout = self.preview.blocks.layout;
        let (own, nested) = layout.split(std::mem::take(&mut row.node));
        let is_shown = !layout.is_wrapper(&own.name);
        let parent = if is_shown { Some(row.id.clone()).filter(|_| self.query.nested) } else { row.parent.clone() };
        let depth = row.depth + usize::from(is_shown);
        if is_shown {
            let tree = || Some(PartTree::of_new(own.clone(), self.schema.get()));
            rows.extend(self.with_parts(PageRow { node: own.clone(), ..row }, tree));
        }
        for node in nested {
            let (id, refusal) = (editor_id(&node.attrs).unwrap_or_default().to_owned(), Some(NESTED.to_owned()));
            self.placed_rows(PageRow { id, node, depth, refusal, parent: parent.clone(), ..PageRow::default() }, rows);
        }
    }

    fn trailing_row(&self) -> (String, Vec<PageRow>) {
        let Preview { blocks, fork } = self.preview;
        let is_blank =
            blocks.first_child(None).is_none() && fork.suggestions.at(BlockAnchor::End(None)).next().is_none();
        let node = self.schema.get().empty_block();
        if !self.wants(&node) || !(is_blank || trailing_cause(self.preview).is_some()) {
            return (String::new(), Vec::new());
        }
        let id = fork.trailing_id(blocks);
        (id.clone(), vec![PageRow { id, node, ..PageRow::default() }])
    }

    fn show(&mut self, PageRow { id, node, depth, refusal, shared, parent, holder }: PageRow) {
        let changed = shared
            .as_ref()
            .map(|(_, block)| *block)
            .filter(|block| self.query.with_before && holder.is_none() && self.preview.shown_on(*block).is_some());
        let before = changed.and_then(|block| self.preview.blocks.read(block, Detail::Own).ok());
        let (before, block) = (before.map(|node| self.spell(&node, None)), self.spell(&node, holder.as_deref()));
        self.bytes +=
            block.as_str().map_or(0, str::len) + if self.query.short_ids { SHORT_ID_BYTES } else { id.len() + 1 };
        self.rows.push((
            BlockView { id, path: None, block, editable: refusal.is_none(), reason: refusal, before, parent, depth },
            shared,
        ));
    }

    fn spell(&self, node: &Node, holder: Option<&str>) -> Value {
        let (schema, format) = (self.schema.get(), self.query.format);
        let text = holder.map_or_else(|| write_block(node, schema, format), |it| write_part(node, it, schema, format));
        (format == Format::Json && !self.query.json_as_text)
            .then(|| serde_json::from_str(&text).ok())
            .flatten()
            .unwrap_or(Value::String(text))
    }
}
