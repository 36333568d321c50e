//! Reads a page of a fork's blocks, and notes what the reader saw.

use super::blocks::Block;
use super::ids::public;
use super::nodes::{editor_id, kind_of, split, text_of};
use super::sightings::Sighting;
use super::suggestion::Anchor;
use super::timeline::Mark;
use super::walk::{Entry, Walk};
use super::{BlockPage, BlockView, Fork, ForkError, ReadQuery, Start};
use crate::ydoc::ItemId;
use serde_json::Value;
use yfork_content::{Format, Node, write_block};

const OUT_OF_SCOPE: &str = "it is outside the selection";
const NESTED: &str = "it is part of a suggested block; edit the block that it is nested in";

/// A block that a page may show.
struct Row {
    id: String,
    node: Node,
    depth: usize,
    refusal: Option<String>,
    shared: Option<Block>,
}

impl Fork<'_> {
    /// A page of blocks, with every pending suggestion applied.
    pub fn read(&mut self, query: &ReadQuery) -> Result<BlockPage, ForkError> {
        if query.at_retry_point {
            return self.at_retry_point(|fork| fork.read(&ReadQuery { at_retry_point: false, ..query.clone() }));
        }
        self.refresh_draft();
        let (mut walk, skips_top) = self.start(query)?;
        let mark = self.remember_now();
        let needle = query.find.as_deref().map(str::to_lowercase);
        let wanted = |node: &Node| {
            query.kind.as_deref().is_none_or(|kind| kind == kind_of(node))
                && needle.as_deref().is_none_or(|needle| text_of(node).to_lowercase().contains(needle))
        };
        let (mut blocks, mut bytes, mut last, mut next) = (Vec::new(), 0, None, None);
        let mut filler_due = true;
        loop {
            let (id, rows) = match self.step(&mut walk) {
                Some((Entry::Shared(block), _)) if self.is_unwanted(&block, query, needle.as_deref()) => continue,
                Some((entry, depth)) => self.rows(entry, depth, &wanted),
                None if std::mem::take(&mut filler_due) => self.filler_row(&wanted),
                None => break,
            };
            if rows.is_empty() {
                continue;
            }
            if last.is_some() && (blocks.len() >= query.limit || bytes >= query.max_bytes) {
                next = last;
                break;
            }
            for row in rows {
                let view = self.show(row, mark, query);
                bytes += view.id.len() + view.block.as_str().map_or(0, str::len);
                blocks.push(view);
            }
            last = Some(id);
        }
        let next = next.map(|id| self.shown_id(&id, query));
        let (selection, cursor) = self.focus_views(query.short_ids);
        Ok(BlockPage { blocks, base: self.state.head.reads.latest_name(), next, selection, cursor, skips_top })
    }

    /// Has the timeline keep what every block holds now, for as long as the fork remembers its reads.
    pub(super) fn remember_now(&mut self) -> Mark {
        let mark = self.common.timeline.mark();
        if self.state.head.reads.note(mark) {
            self.save_head();
        }
        mark
    }

    fn start(&mut self, query: &ReadQuery) -> Result<(Walk, bool), ForkError> {
        match &query.start {
            Start::Top => Ok((self.walk_from(None), false)),
            Start::After(id) | Start::At(id) => {
                let walk = self.walk_to(id, matches!(query.start, Start::At(_)));
                Ok((walk.ok_or_else(|| ForkError::UnknownBlock(id.clone()))?, false))
            }
            Start::BeforeFocus(count) => {
                let ids: Vec<String> = self.state.head.focus.ids().cloned().collect();
                let mut first = ids.iter().find_map(|id| self.by_id(id));
                let mut room = query.max_bytes / 3;
                for _ in 0..*count {
                    let Some(earlier) = first.as_ref().and_then(|block| self.blocks.preceding(block)) else { break };
                    let size = self
                        .blocks
                        .own_node(&earlier)
                        .map_or(0, |node| write_block(&node, self.schema(), query.format).len());
                    let Some(left) = room.checked_sub(size) else { break };
                    (first, room) = (Some(earlier), left);
                }
                let skips_top = first.as_ref().is_some_and(|block| self.blocks.preceding(block).is_some());
                Ok((self.walk_from(first), skips_top))
            }
        }
    }

    fn walk_to(&mut self, given: &str, includes_it: bool) -> Option<Walk> {
        let id = self.long_id(given);
        let placed = self.state.ledger.placing(&id).and_then(|it| Some((it.id.clone(), it.change.placed()?.1.anchor)));
        let placed = placed.filter(|(suggestion, _)| self.stale(suggestion).is_none());
        let block = match placed {
            Some((_, Anchor::End(None))) => self.blocks.children(None).last(),
            Some((_, anchor)) => self.blocks.get(anchor.item()?),
            None if id == self.filler_id() => return None,
            None => Some(self.by_id(&id)?),
        };
        let mut walk = self.walk_from(block.clone());
        loop {
            let (entry, depth) = self.step(&mut walk)?;
            let arrived = match (&entry, &placed) {
                (Entry::Placed(here), Some((wanted, _))) => here == wanted,
                (Entry::Shared(here) | Entry::Struck(here), None) => Some(here) == block.as_ref(),
                _ => false,
            };
            if arrived {
                if includes_it {
                    walk.put_back(entry, depth);
                }
                return Some(walk);
            }
        }
    }

    /// Passes over most of what a search does not want, far quicker than a copy of each block would.
    fn is_unwanted(&mut self, block: &Block, query: &ReadQuery, needle: Option<&str>) -> bool {
        let misses = query.kind.as_deref().is_some_and(|kind| !self.blocks.is_kind(block, kind))
            || needle.is_some_and(|needle| !self.blocks.own_text(block).to_lowercase().contains(needle));
        misses && self.updated(ItemId::of(block)).is_none()
    }

    /// An entry's id, and those of its blocks that the query wants.
    fn rows(&mut self, entry: Entry, depth: usize, wanted: &impl Fn(&Node) -> bool) -> (String, Vec<Row>) {
        let node = self.previewed(&entry);
        match (entry, node) {
            (Entry::Shared(block), node) => {
                let refusal =
                    node.is_none().then(|| self.blocks.own_node(&block).err()).flatten().map(|error| error.to_string());
                let node = node.unwrap_or_else(|| self.schema().empty_block());
                if !wanted(&node) {
                    return Default::default();
                }
                let id = self.id_of(&block);
                let refusal = refusal.or_else(|| self.admit(&node).err().map(|error| error.to_string()));
                let refusal = refusal.or_else(|| (!self.state.head.focus.covers(&id)).then(|| OUT_OF_SCOPE.to_owned()));
                (id.clone(), vec![Row { id, node, depth, refusal, shared: Some(block) }])
            }
            (Entry::Placed(suggestion), Some(node)) => {
                let id = self.state.ledger.get(&suggestion).map(|placed| placed.block.clone()).unwrap_or_default();
                let mut rows = Vec::new();
                placed_rows(Row { id: id.clone(), node, depth, refusal: None, shared: None }, &mut rows);
                rows.retain(|row| wanted(&row.node));
                (id, rows)
            }
            _ => Default::default(),
        }
    }

    fn filler_row(&mut self, wanted: &impl Fn(&Node) -> bool) -> (String, Vec<Row>) {
        let blank = self.blocks.first_child(None).is_none() && self.state.ledger.at(Anchor::End(None)).is_empty();
        let node = self.schema().empty_block();
        if !wanted(&node) || !(blank || self.filler_cause().is_some()) {
            return Default::default();
        }
        let id = self.filler_id();
        (id.clone(), vec![Row { id, node, depth: 0, refusal: None, shared: None }])
    }

    fn show(&mut self, row: Row, mark: Mark, query: &ReadQuery) -> BlockView {
        let mut before = None;
        if let Some(block) = &row.shared {
            self.note_seen(&row.id, block, mark);
            if query.with_before && self.updated(ItemId::of(block)).is_some() {
                before = self.blocks.own_node(block).ok().map(|node| self.spell(&node, query.format));
            }
        }
        let (id, block) = (self.shown_id(&row.id, query), self.spell(&row.node, query.format));
        BlockView { id, block, editable: row.refusal.is_none(), reason: row.refusal, before, depth: row.depth }
    }

    fn shown_id(&mut self, id: &str, query: &ReadQuery) -> String {
        if query.short_ids { public(&self.short_id(id)) } else { public(id) }
    }

    fn spell(&self, node: &Node, format: Format) -> Value {
        let text = write_block(node, self.schema(), format);
        (format == Format::Json).then(|| serde_json::from_str(&text).ok()).flatten().unwrap_or(Value::String(text))
    }

    /// Notes that a read showed a block, if that tells anything new.
    fn note_seen(&mut self, id: &str, block: &Block, mark: Mark) {
        let item = ItemId::of(block);
        let states = self.state.sightings.states(id);
        let (mut kept, mut since) = (states.len(), mark);
        if let Some(last) = states.last().filter(|last| last.item == item) {
            let Some(then) = self.common.timeline.at(item, last.mark) else { return };
            // It reads the same, although its children or its items may differ.
            if self.blocks.own_node(block).is_ok_and(|now| now == then.own.to_node()) {
                (kept, since) = (kept - 1, last.since);
            }
        }
        self.state.sightings.record(&self.state.id, id, kept, Sighting { since, mark, item }, &mut self.common.outbox);
    }
}

/// Lists a placed block, then the blocks nested in it.
fn placed_rows(mut row: Row, rows: &mut Vec<Row>) {
    let (own, nested) = split(std::mem::take(&mut row.node));
    let depth = row.depth + 1;
    rows.push(Row { node: own, ..row });
    for node in nested {
        let id = editor_id(&node).unwrap_or_default().to_owned();
        placed_rows(Row { id, node, depth, refusal: Some(NESTED.to_owned()), shared: None }, rows);
    }
}
