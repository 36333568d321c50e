//! What only a walk of the whole document can tell. It is kept until an element changes, which typing never does.

use super::blocks::{Block, Blocks, ancestry, as_block};
use crate::ydoc::reader::find;
use crate::ydoc::{ItemId, LayoutError};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::HashMap;
use std::sync::Arc;
use yrs::{BranchID, Doc, Transact, XmlOut};

/// By the name of the root.
#[derive(Default)]
pub struct Catalogs(FxHashMap<String, Catalog>);

#[derive(Default)]
pub struct Catalog {
    /// For each type of element, one block that holds it.
    samples: Option<Vec<ItemId>>,
    /// Entries are checked when used, and the whole is rebuilt only after a miss.
    editor_ids: HashMap<Arc<str>, ItemId>,
    has_all_ids: bool,
}

impl Catalogs {
    pub fn of(&mut self, fragment: &str) -> &mut Catalog {
        self.0.entry(fragment.to_owned()).or_default()
    }

    /// These types are about to change. While a fork is open, a block that goes by an editor id must keep it.
    pub fn before_change(&mut self, doc: &Doc, touched: &[BranchID], keep_ids: bool) {
        if self.0.is_empty() {
            return;
        }
        let txn = doc.transact();
        let holds_elements = |branch: &BranchID| match branch {
            BranchID::Root(name) => self.0.contains_key(&**name),
            BranchID::Nested(id) => matches!(find(&txn, (*id).into()), Some(XmlOut::Element(_))),
        };
        if touched.iter().any(holds_elements) {
            self.0.retain(|_, catalog| {
                (catalog.samples, catalog.has_all_ids) = (None, false);
                keep_ids
            });
        }
    }
}

impl Catalog {
    /// Blocks that together hold every type of element in the document.
    pub fn samples(&mut self, blocks: &Blocks) -> Result<Vec<Block>, LayoutError> {
        let samples = self.samples.take().map_or_else(|| find_samples(blocks), Ok)?;
        let elements = self.samples.insert(samples).iter().filter_map(|item| find(blocks.reader.txn(), *item));
        Ok(elements.filter_map(XmlOut::into_xml_element).collect())
    }

    /// The block that goes by an editor id.
    pub fn block(&mut self, blocks: &Blocks, id: &str) -> Option<Block> {
        let look_up = |this: &Self| {
            blocks.get(*this.editor_ids.get(id)?).filter(|block| blocks.editor_id(block).as_deref() == Some(id))
        };
        let found = look_up(self);
        if found.is_some() || self.has_all_ids {
            return found;
        }
        let named = blocks.descendants(None).into_iter().rev();
        self.editor_ids = named.filter_map(|block| Some((blocks.editor_id(&block)?, ItemId::of(&block)))).collect();
        self.has_all_ids = true;
        look_up(self)
    }
}

/// Visits every element, and reads no text.
fn find_samples(blocks: &Blocks) -> Result<Vec<ItemId>, LayoutError> {
    let (mut types, mut samples, mut unvisited) = (FxHashSet::default(), Vec::new(), Vec::new());
    blocks.reader.push_children(blocks.root(), &mut unvisited)?;
    while let Some(node) = unvisited.pop() {
        let XmlOut::Element(element) = &node else { continue };
        blocks.reader.push_children(element, &mut unvisited)?;
        if !types.contains(element.tag()) {
            types.insert(element.tag().clone());
            samples.extend(ancestry(node).find_map(as_block).map(|block| ItemId::of(&block)));
        }
    }
    // A table is the sample of all its parts.
    samples.dedup();
    Ok(samples)
}
