//! What only a walk of a whole root can tell. It is kept until an element changes, which typing never does.

use crate::items::ItemId;
use crate::layout::{BlockTree, LayoutError};
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Default)]
pub struct BlockIndex {
    samples: Option<Vec<ItemId>>,
    /// Entries are checked when they are used, and the whole is rebuilt only after a miss. So a block keeps its editor
    /// id when a copy with the same one appears above it.
    editor_ids: HashMap<Arc<str>, ItemId>,
    has_all_ids: bool,
}

impl BlockIndex {
    /// Notes that an element is about to change.
    pub fn invalidate(&mut self) {
        (self.samples, self.has_all_ids) = (None, false);
    }

    /// Blocks that together hold every type of element in the document.
    pub fn samples(&mut self, tree: &dyn BlockTree) -> Result<Vec<ItemId>, LayoutError> {
        let samples = self.samples.take().map_or_else(|| tree.samples(), Ok)?;
        Ok(self.samples.insert(samples).clone())
    }

    /// The block that goes by an editor id. `all` lists every block in reading order.
    pub fn block(&mut self, tree: &dyn BlockTree, id: &str, all: impl FnOnce() -> Vec<ItemId>) -> Option<ItemId> {
        let look_up =
            |this: &Self| this.editor_ids.get(id).copied().filter(|it| tree.editor_id(*it).as_deref() == Some(id));
        let found = look_up(self);
        if found.is_some() || self.has_all_ids {
            return found;
        }
        self.editor_ids = all().into_iter().rev().filter_map(|block| Some((tree.editor_id(block)?, block))).collect();
        self.has_all_ids = true;
        look_up(self)
    }
}
