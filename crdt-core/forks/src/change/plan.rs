//! What the changes of one suggestion mean against the shared document as it is now.

use super::columns::take_in_rows;
use super::mapping::SeenBlock;
use super::patch::{ChangeId, Patch};
use super::pieces::ElementPlan;
use super::stale::Stale;
use super::verbs::{Change, Today};
use crate::items::YElement;
use crate::layout::Layout;
use crate::shared::Blocks;
use std::collections::BTreeMap;
use std::sync::Arc;
use yfork_content::{Node, Schema};

pub struct Plan {
    /// The changes that collide with someone's edit.
    pub stale: BTreeMap<ChangeId, Stale>,
    /// What the others do to a block's own content, if there are any and they are edits.
    pub rewrite: Option<Rewrite>,
}

pub struct Rewrite {
    layout: &'static dyn Layout,
    today: Arc<SeenBlock>,
    pub patch: Patch,
    /// The block's own content once the patch is accepted.
    pub result: Node,
}

impl Plan {
    /// Plans the changes of one suggestion, which all concern the same block.
    pub fn new<'a>(
        changes: impl IntoIterator<Item = &'a Change, IntoIter: Clone>,
        blocks: &Blocks,
        schema: &Schema,
    ) -> Self {
        let changes = changes.into_iter();
        let today = changes.clone().find_map(Change::seen).ok_or(Stale::Removed).and_then(|seen| {
            let block = Some(seen.block.id).filter(|block| blocks.contains(*block)).ok_or(Stale::Removed)?;
            let block = blocks.read_items(block).map_err(|_| Stale::Changed)?;
            Ok(if block == seen.block { seen.clone() } else { Arc::new(SeenBlock { block, at: seen.at }) })
        });
        Self::over(changes, today, blocks, schema)
    }

    /// Plans them over some state of their block, or over the reason why there is none.
    pub fn over<'a>(
        changes: impl IntoIterator<Item = &'a Change>,
        state: Result<Arc<SeenBlock>, Stale>,
        blocks: &Blocks,
        schema: &Schema,
    ) -> Self {
        let (mut stale, mut patch) = (BTreeMap::new(), Patch::default());
        let block = state.as_ref().map(|state| &state.block).map_err(|stale| *stale);
        let mut today = Today { blocks, schema, block, comparisons: Vec::new() };
        for change in changes {
            match change.plan(&mut today) {
                Ok(own) if !patch.collides_with(&own) => patch.absorb(own),
                planned => _ = stale.insert(change.id, planned.err().unwrap_or(Stale::SameWords)),
            }
        }
        drop(today);
        let mut entangled = Vec::new();
        state.iter().for_each(|state| patch.find_entangled(&state.block, None, &mut entangled));
        if !entangled.is_empty() {
            stale.extend(entangled.into_iter().map(|change| (change, Stale::Entangled)));
            patch = patch.only(&|change| !stale.contains_key(&change));
        }
        state.iter().for_each(|today| take_in_rows(&mut patch, &today.block, schema));
        let rewrite = state.ok().filter(|_| !patch.is_empty()).map(|today| Rewrite::new(blocks.layout, today, patch));
        Self { stale, rewrite }
    }
}

impl Rewrite {
    fn new(layout: &'static dyn Layout, today: Arc<SeenBlock>, patch: Patch) -> Self {
        let result = layout.read_back(&today.block, ElementPlan::new(&today.block, &patch).result());
        Self { layout, today, patch, result }
    }

    /// The block that the patch's positions are in.
    pub fn block(&self) -> &YElement {
        &self.today.block
    }

    pub fn by_child(&self) -> ElementPlan<'_> {
        ElementPlan::new(self.block(), &self.patch)
    }

    /// The part of it that some changes make.
    pub fn only(&self, wanted: &impl Fn(ChangeId) -> bool) -> Self {
        let (today, patch) = (self.today.clone(), self.patch.only(wanted));
        if patch == self.patch {
            return Self { layout: self.layout, today, patch, result: self.result.clone() };
        }
        Self::new(self.layout, today, patch)
    }
}
