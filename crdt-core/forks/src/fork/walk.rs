//! The order of blocks in the preview: the shared document with every pending suggestion accepted.

use super::Fork;
use super::blocks::Block;
use super::suggestion::Anchor;
use crate::ydoc::ItemId;
use std::collections::VecDeque;
use yfork_content::Node;

/// One block of the preview.
pub enum Entry {
    Shared(Block),
    /// A shared block that a suggestion takes away, with the blocks nested in it.
    Struck(Block),
    /// The block that this suggestion adds or moves here.
    Placed(String),
}

enum Stop {
    Enter(Block),
    /// Past the last child of a block, or of the document.
    Leave(Option<Block>),
    Done,
}

/// A place in the preview. It can begin anywhere, so that a page costs the same wherever it is.
pub struct Walk {
    stop: Stop,
    depth: usize,
    ready: VecDeque<(Entry, usize)>,
}

impl Walk {
    pub fn put_back(&mut self, entry: Entry, depth: usize) {
        self.ready.push_front((entry, depth));
    }
}

impl Fork<'_> {
    /// A walk that begins with the blocks placed before `block`, or at the top.
    pub(super) fn walk_from(&self, block: Option<Block>) -> Walk {
        let block = block.or_else(|| self.blocks.first_child(None));
        let depth = block.as_ref().map_or(0, |block| self.blocks.ancestors(block).len());
        Walk { stop: block.map_or(Stop::Leave(None), Stop::Enter), depth, ready: VecDeque::new() }
    }

    /// The next entry, and how deeply it is nested.
    pub(super) fn step(&mut self, walk: &mut Walk) -> Option<(Entry, usize)> {
        while walk.ready.is_empty() {
            walk.stop = match std::mem::replace(&mut walk.stop, Stop::Done) {
                Stop::Enter(block) => self.enter(block, walk),
                Stop::Leave(block) => self.leave(block, walk),
                Stop::Done => return None,
            };
        }
        walk.ready.pop_front()
    }

    fn enter(&mut self, block: Block, walk: &mut Walk) -> Stop {
        self.queue(Anchor::Before(ItemId::of(&block)), walk.depth, walk);
        let struck = self.is_struck(ItemId::of(&block));
        walk.ready.push_back((if struck { Entry::Struck } else { Entry::Shared }(block.clone()), walk.depth));
        match self.blocks.first_child(Some(&block)).filter(|_| !struck) {
            Some(child) => {
                walk.depth += 1;
                Stop::Enter(child)
            }
            None => Stop::Leave(Some(block)),
        }
    }

    fn leave(&mut self, block: Option<Block>, walk: &mut Walk) -> Stop {
        let Some(block) = block else {
            self.queue(Anchor::End(None), 0, walk);
            return Stop::Done;
        };
        self.queue(Anchor::End(Some(ItemId::of(&block))), walk.depth + 1, walk);
        self.queue(Anchor::After(ItemId::of(&block)), walk.depth, walk);
        self.blocks.next(&block).map(Stop::Enter).unwrap_or_else(|| {
            walk.depth = walk.depth.saturating_sub(1);
            Stop::Leave(self.blocks.parent(&block))
        })
    }

    fn queue(&mut self, anchor: Anchor, depth: usize, walk: &mut Walk) {
        walk.ready.extend(self.pending_at(anchor).into_iter().map(|id| (Entry::Placed(id), depth)));
    }

    /// The suggestions at an anchor that are not stale, in order.
    pub(super) fn pending_at(&mut self, anchor: Anchor) -> Vec<String> {
        let mut ids = self.state.ledger.at(anchor);
        ids.retain(|id| self.stale(id).is_none());
        ids
    }

    pub(super) fn is_struck(&mut self, item: ItemId) -> bool {
        self.effective(item).is_some_and(|suggestion| suggestion.change.origin().is_some())
    }

    pub(super) fn placed_node(&self, id: &str) -> Option<&Node> {
        self.state.ledger.get(id)?.change.placed().map(|(node, _)| node)
    }

    /// An entry's content in the preview: for a shared block its own, for a placed one all of it.
    pub(super) fn previewed(&mut self, entry: &Entry) -> Option<Node> {
        match entry {
            Entry::Shared(block) => {
                self.updated(ItemId::of(block)).cloned().or_else(|| self.blocks.own_node(block).ok())
            }
            Entry::Struck(_) => None,
            Entry::Placed(id) => self.placed_node(id).cloned(),
        }
    }

    /// The blocks directly under a block, as the preview has them.
    pub(super) fn previewed_children(&mut self, parent: &Block) -> Vec<Node> {
        let mut walk = self.walk_from(Some(parent.clone()));
        let depth = walk.depth;
        while self.step(&mut walk).is_some_and(|(entry, _)| matches!(entry, Entry::Placed(_))) {}
        let mut children = Vec::new();
        while let Some((entry, level)) = self.step(&mut walk).filter(|(_, level)| *level > depth) {
            children.extend((level == depth + 1).then(|| self.previewed(&entry)).flatten());
        }
        children
    }
}
