//! Reads a page of the preview, and notes in the fork what its reader saw.

use super::judge::{Preview, Sibling};
use super::reading_order::ReadingOrder;
use super::trailing::trailing_cause;
use crate::api::{BlockPage, BlockView, CursorView, ReadQuery, SelectionView, Start};
use crate::change::BlockAnchor;
use crate::error::ForkError;
use crate::fork::{BlockRead, ForkSchema, OpenFork, public_id};
use crate::items::ItemId;
use crate::layout::{Detail, editor_id};
use crate::shared::{Blocks, Moment};
use serde_json::Value;
use std::iter::Peekable;
use yfork_content::{Format, Node, plain_text, write_block};

const OUT_OF_SCOPE: &str = "it is outside the selection";
const NESTED: &str = "it is part of a suggested block; edit the block that it is nested in";
/// About the length of a short id.
const SHORT_ID_BYTES: usize = 5;

/// A page of blocks, with every pending change applied.
pub fn read_page(fork: &mut OpenFork, blocks: &Blocks, query: &ReadQuery) -> Result<BlockPage, ForkError> {
    let preview = Preview { blocks, fork };
    let (order, skips_top) = start(preview, query)?;
    let needle = query.find.as_deref().map(str::to_lowercase);
    let mut pager = Pager { preview, query, needle, schema: fork.schema.clone(), rows: Vec::new(), bytes: 0 };
    let next = pager.fill(order);
    let Pager { schema, rows, .. } = pager;
    fork.schema = schema;

    let now = blocks.now();
    let base = fork.reads.note_read(now);
    for (view, shared) in &rows {
        shared.iter().for_each(|block| note_shown(fork, blocks, &view.id, *block, now));
    }
    let (selected, cursor) = (fork.focus.selected().cloned(), fork.focus.cursor().cloned());
    let mut name = |id: &String| public_id(&if query.short_ids { fork.short_id(id, blocks) } else { id.clone() });
    Ok(BlockPage {
        blocks: rows.into_iter().map(|(view, _)| BlockView { id: name(&view.id), ..view }).collect(),
        base,
        next: next.as_ref().map(&mut name),
        selection: selected.map(|it| SelectionView {
            blocks: it.blocks.iter().map(&mut name).collect(),
            text: it.text,
            place: it.place,
        }),
        cursor: cursor.map(|cursor| CursorView { block: name(&cursor.block), text_before: cursor.text_before }),
        skips_top,
    })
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
            let mut order = order_at(preview, id).ok_or_else(|| ForkError::UnknownBlock(id.clone()))?;
            order.next_if(|_| matches!(query.start, Start::After(_)));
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
struct PageRow {
    id: String,
    node: Node,
    depth: usize,
    /// Why it cannot be edited, as far as is known.
    refusal: Option<String>,
    shared: Option<ItemId>,
}

/// Gathers the blocks of one page.
struct Pager<'a> {
    preview: Preview<'a>,
    query: &'a ReadQuery,
    /// What to look for, in lower case.
    needle: Option<String>,
    /// The fork's schema, which may learn from what is read.
    schema: ForkSchema,
    /// Each under its long id without the `$`, and with the shared block that it shows.
    rows: Vec<(BlockView, Option<ItemId>)>,
    bytes: usize,
}

impl<'a> Pager<'a> {
    /// Gives the id that the next page comes after, if there is one.
    fn fill(&mut self, order: impl Iterator<Item = (Sibling<'a>, usize)>) -> Option<String> {
        let mut last = None;
        for entry in order.map(Some).chain([None]) {
            let (id, rows) = match entry {
                Some((Sibling::Shared(block), depth)) => self.shared_row(block, depth),
                Some((placed @ Sibling::Placed(suggestion), depth)) => {
                    let mut rows = Vec::new();
                    self.placed_rows(suggestion.block.clone(), self.preview.content(placed)?, depth, None, &mut rows);
                    (suggestion.block.clone(), rows)
                }
                None => self.trailing_row(),
            };
            if rows.is_empty() {
                continue;
            }
            if last.is_some() && (self.rows.len() >= self.query.limit || self.bytes >= self.query.max_bytes) {
                return last;
            }
            rows.into_iter().for_each(|row| self.show(row));
            last = Some(id);
        }
        None
    }

    fn wants(&self, node: &Node) -> bool {
        self.query.kind.as_ref().is_none_or(|kind| *kind == node.content().name)
            && self
                .needle
                .as_ref()
                .is_none_or(|needle| plain_text(node, self.schema.get()).to_lowercase().contains(needle))
    }

    /// Whether a search may want a block as the shared document has it. This is far quicker than a whole copy.
    fn may_want(&self, block: ItemId) -> bool {
        let blocks = self.preview.blocks;
        self.query.kind.as_deref().is_none_or(|kind| blocks.kind(block).as_deref() == Some(kind))
            && (self.needle.is_none() || blocks.read(block, Detail::Words).is_ok_and(|node| self.wants(&node)))
    }

    fn shared_row(&self, block: ItemId, depth: usize) -> (String, Vec<PageRow>) {
        let (preview, blocks) = (self.preview, self.preview.blocks);
        let updated = preview.updated(block);
        let is_wanted = updated.as_ref().map_or_else(|| self.may_want(block), |node| self.wants(node));
        if !is_wanted || preview.is_struck(block) || blocks.is_wrapper(block) {
            return (String::new(), Vec::new());
        }
        let (node, refusal) = match updated.map_or_else(|| blocks.read(block, Detail::Own), Ok) {
            Ok(node) => (node, None),
            Err(error) => (self.schema.get().empty_block(), Some(error.to_string())),
        };
        let id = blocks.id_of(block);
        (id.clone(), vec![PageRow { id, node, depth, refusal, shared: Some(block) }])
    }

    /// Lists a placed block, then the blocks nested in it.
    fn placed_rows(&self, id: String, node: Node, depth: usize, refusal: Option<&str>, rows: &mut Vec<PageRow>) {
        let layout = self.preview.blocks.layout;
        let (node, nested) = layout.split(node);
        let is_shown = !layout.is_wrapper(&node.name);
        if is_shown && self.wants(&node) {
            rows.push(PageRow { id, node, depth, refusal: refusal.map(str::to_owned), shared: None });
        }
        for node in nested {
            let id = editor_id(&node.attrs).unwrap_or_default().to_owned();
            self.placed_rows(id, node, depth + usize::from(is_shown), Some(NESTED), rows);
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
        (id.clone(), vec![PageRow { id, node, depth: 0, refusal: None, shared: None }])
    }

    fn show(&mut self, PageRow { id, node, depth, mut refusal, shared }: PageRow) {
        let mut before = None;
        if let Some(block) = shared {
            refusal = refusal.or_else(|| self.schema.admit(&node).err().map(|error| error.to_string()));
            refusal = refusal.or_else(|| (!self.preview.fork.focus.covers(&id)).then(|| OUT_OF_SCOPE.to_owned()));
            if self.query.with_before && self.preview.shown_on(block).is_some() {
                before = self.preview.blocks.read(block, Detail::Own).ok().map(|node| self.spell(&node));
            }
        }
        let block = self.spell(&node);
        self.bytes +=
            block.as_str().map_or(0, str::len) + if self.query.short_ids { SHORT_ID_BYTES } else { id.len() + 1 };
        self.rows.push((
            BlockView { id, path: None, block, editable: refusal.is_none(), reason: refusal, before, depth },
            shared,
        ));
    }

    fn spell(&self, node: &Node) -> Value {
        let text = write_block(node, self.schema.get(), self.query.format);
        (self.query.format == Format::Json)
            .then(|| serde_json::from_str(&text).ok())
            .flatten()
            .unwrap_or(Value::String(text))
    }
}
