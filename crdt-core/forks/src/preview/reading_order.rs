//! The blocks of the preview from top to bottom, each followed by those nested in it.

use super::judge::{Preview, Sibling};
use crate::change::BlockAnchor;
use crate::items::ItemId;

/// Gives each block with its depth. A struck block is given, and what is nested in it is not.
pub struct ReadingOrder<'a> {
    preview: Preview<'a>,
    /// For each parent that is open, outermost first: the rest of its children, and their depth.
    levels: Vec<(Box<dyn Iterator<Item = Sibling<'a>> + 'a>, usize)>,
}

impl<'a> ReadingOrder<'a> {
    /// Begins with the blocks that are placed before `first`, or at the top.
    pub fn starting_at(preview: Preview<'a>, first: Option<ItemId>) -> Self {
        let mut order = Self { preview, levels: Vec::new() };
        let (mut parent, mut depth) = (None, 0);
        for ancestor in Vec::from_iter(first.into_iter().flat_map(|it| preview.blocks.ancestors(it))).into_iter().rev()
        {
            order.levels.push((Box::new(preview.siblings(parent, Some(ancestor))), depth));
            (parent, depth) = (Some(ancestor), order.depth_under(ancestor, depth));
        }
        let left = first.and_then(|first| preview.blocks.previous(first));
        let of_left = left.map_or(0, |left| preview.placed_at(BlockAnchor::After(left)).count());
        order.levels.push((Box::new(preview.siblings(parent, left).skip(of_left)), depth));
        order
    }

    fn may_have_children(&self, block: ItemId) -> bool {
        let Preview { blocks, fork } = self.preview;
        blocks.first_child(Some(block)).is_some() || fork.suggestions.at(BlockAnchor::End(Some(block))).next().is_some()
    }

    /// A wrapper is not shown, so its blocks are no deeper than it.
    fn depth_under(&self, block: ItemId, depth: usize) -> usize {
        depth + usize::from(!self.preview.blocks.is_wrapper(block))
    }
}

impl<'a> Iterator for ReadingOrder<'a> {
    type Item = (Sibling<'a>, usize);

    fn next(&mut self) -> Option<Self::Item> {
        let (sibling, depth) = loop {
            let (siblings, depth) = self.levels.last_mut()?;
            match siblings.next() {
                Some(sibling) => break (sibling, *depth),
                None => drop(self.levels.pop()),
            }
        };
        if let Sibling::Shared(block) = sibling
            && self.may_have_children(block)
            && !self.preview.is_struck(block)
        {
            self.levels.push((Box::new(self.preview.siblings(Some(block), None)), self.depth_under(block, depth)));
        }
        Some((sibling, depth))
    }
}
