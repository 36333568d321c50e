//! The *filler*: the empty paragraph that an editor would add at the end of a document, and so an accept does.

use super::Fork;
use super::blocks::Block;
use super::nodes::kind_of;
use super::suggestion::Anchor;
use crate::ydoc::ItemId;
use yfork_content::Schema;

/// Whether a document that ends in a block of the type `last`, or has none, needs the filler.
pub fn needs_filler(schema: &Schema, last: Option<&str>) -> bool {
    last.is_none_or(|last| schema.trailing_paragraph() && last != schema.empty_block().name)
}

impl Fork<'_> {
    /// The suggestion that makes the preview need the filler.
    pub(super) fn filler_cause(&mut self) -> Option<String> {
        let mut causes = Vec::new();
        let last = self.last_type(&mut causes);
        causes.into_iter().next().filter(|_| needs_filler(self.schema(), last.as_deref()))
    }

    /// The type of the preview's last block. `causes` takes the suggestions that decide it, from the end backwards.
    fn last_type(&mut self, causes: &mut Vec<String>) -> Option<String> {
        if let Some(placed) = self.last_placed(Anchor::End(None), causes) {
            return Some(placed);
        }
        let mut block = self.suggested_last_block()?;
        loop {
            let item = ItemId::of(&block);
            if let Some(placed) = self.last_placed(Anchor::After(item), causes) {
                return Some(placed);
            }
            let rearranging = self.effective(item).filter(|suggestion| suggestion.change.rearranges());
            causes.extend(rearranging.map(|suggestion| suggestion.id.clone()));
            if !self.is_struck(item) {
                return Some(self.updated(item).map_or_else(|| block.tag().to_string(), |node| node.name.clone()));
            }
            if let Some(placed) = self.last_placed(Anchor::Before(item), causes) {
                return Some(placed);
            }
            block = self.blocks.previous(&block)?;
        }
    }

    fn last_placed(&mut self, anchor: Anchor, causes: &mut Vec<String>) -> Option<String> {
        let id = self.pending_at(anchor).pop()?;
        let kind = kind_of(self.placed_node(&id)?).to_owned();
        causes.push(id);
        Some(kind)
    }

    /// The document's last top-level block, if a suggestion is on it or beside it. This does not walk the document.
    fn suggested_last_block(&self) -> Option<Block> {
        let structural = self.state.ledger.live().filter(|suggestion| suggestion.change.rearranges());
        let mut blocks =
            structural.flat_map(|suggestion| suggestion.change.items()).filter_map(|item| self.blocks.get(item));
        blocks.find(|block| self.blocks.next(block).is_none() && self.blocks.parent(block).is_none())
    }
}
