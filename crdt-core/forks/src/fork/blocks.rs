//! The shared document as a tree of blocks: Tiptap's top-level nodes, or BlockNote's containers at any depth.

use crate::ydoc::items::{Parent, Slot};
use crate::ydoc::reader::{Reader, find};
use crate::ydoc::tree::Element;
use crate::ydoc::{ID_ATTR, ItemId, Layout, LayoutError};
use std::sync::Arc;
use yfork_content::{CONTAINER, Editor, GROUP, Node};
use yrs::{
    Any, Assoc, BranchID, Doc, GetString, Out, ReadTxn, StickyIndex, TextRef, Xml, XmlElementRef, XmlFragment,
    XmlFragmentRef, XmlOut,
};

/// A live block of the shared document.
pub type Block = XmlElementRef;

pub struct Blocks<'doc> {
    pub reader: Reader<'doc>,
    root: XmlFragmentRef,
    nests: bool,
}

impl<'doc> Blocks<'doc> {
    pub fn new(doc: &'doc Doc, layout: &Layout) -> Self {
        let mut reader = Reader::new(doc);
        Self { root: reader.root(&layout.fragment), reader, nests: layout.editor == Editor::BlockNote }
    }

    pub fn root(&self) -> &XmlFragmentRef {
        &self.root
    }

    /// The block that an item holds, if it is still in this root.
    pub fn get(&self, item: ItemId) -> Option<Block> {
        self.enclosing(find(self.reader.txn(), item)?).filter(|block| ItemId::of(block) == item)
    }

    /// The innermost block that is or holds `node`.
    pub fn enclosing(&self, node: XmlOut) -> Option<Block> {
        let in_root = ancestry(node.clone()).last()?.as_ptr() == XmlOut::Fragment(self.root.clone()).as_ptr();
        ancestry(node).find_map(as_block).filter(|block| in_root && self.nests == (&**block.tag() == CONTAINER))
    }

    pub fn parent(&self, block: &Block) -> Option<Block> {
        ancestry(block.parent()?).find_map(as_block)
    }

    pub fn ancestors(&self, block: &Block) -> Vec<Block> {
        std::iter::successors(self.parent(block), |block| self.parent(block)).collect()
    }

    pub fn next(&self, block: &Block) -> Option<Block> {
        block.siblings(self.reader.txn()).find_map(XmlOut::into_xml_element)
    }

    pub fn previous(&self, block: &Block) -> Option<Block> {
        block.siblings(self.reader.txn()).rev().find_map(XmlOut::into_xml_element)
    }

    /// What holds the children of a block, or of the document. BlockNote has no group until there is a child.
    pub fn list(&self, parent: Option<&Block>) -> Option<XmlFragmentRef> {
        match (self.nests, parent) {
            (false, None) => Some(self.root.clone()),
            (false, Some(_)) => None,
            (true, None) => group_in(self.reader.txn(), &self.root),
            (true, Some(block)) => group_in(self.reader.txn(), block),
        }
    }

    pub fn first_child(&self, parent: Option<&Block>) -> Option<Block> {
        self.list(parent)?.children(self.reader.txn()).find_map(XmlOut::into_xml_element)
    }

    pub fn children(&self, parent: Option<&Block>) -> impl Iterator<Item = Block> + use<'_, 'doc> {
        std::iter::successors(self.first_child(parent), |block| self.next(block))
    }

    /// Every block under `parent`, in reading order.
    pub fn descendants(&self, parent: Option<&Block>) -> Vec<Block> {
        let mut found = Vec::new();
        for child in self.children(parent) {
            let nested = self.descendants(Some(&child));
            found.push(child);
            found.extend(nested);
        }
        found
    }

    /// The block before this one in reading order.
    pub fn preceding(&self, block: &Block) -> Option<Block> {
        let Some(sibling) = self.previous(block) else { return self.parent(block) };
        std::iter::successors(Some(sibling), |block| self.children(Some(block)).last()).last()
    }

    /// A block's own content, without the blocks nested in it.
    pub fn own(&mut self, block: &Block) -> Result<Element, LayoutError> {
        self.reader.element(block, Some(GROUP))
    }

    /// [`Self::own`] without item ids.
    pub fn own_node(&self, block: &Block) -> Result<Node, LayoutError> {
        self.reader.plain(block, Some(GROUP))
    }

    /// [`text_of`](super::nodes::text_of) a block's own content.
    pub fn own_text(&self, block: &Block) -> String {
        let mut text = String::new();
        self.append_text(block, &mut text);
        text
    }

    fn append_text(&self, element: &XmlElementRef, text: &mut String) {
        for child in element.children(self.reader.txn()) {
            match child {
                XmlOut::Text(run) => text.push_str(&AsRef::<TextRef>::as_ref(&run).get_string(self.reader.txn())),
                XmlOut::Element(inner) if &**inner.tag() != GROUP => {
                    text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
                    self.append_text(&inner, text);
                }
                _ => {}
            }
        }
    }

    /// Whether [`kind_of`](super::nodes::kind_of) a block is `kind`.
    pub fn is_kind(&self, block: &Block, kind: &str) -> bool {
        let content = block.first_child().and_then(XmlOut::into_xml_element).filter(|_| self.nests);
        &**content.as_ref().unwrap_or(block).tag() == kind
    }

    pub fn subtree(&self, block: &Block) -> Result<Node, LayoutError> {
        self.reader.plain(block, None)
    }

    pub fn editor_id(&self, block: &Block) -> Option<Arc<str>> {
        match block.get_attribute(self.reader.txn(), ID_ATTR) {
            Some(Out::Any(Any::String(id))) if !id.is_empty() => Some(id),
            _ => None,
        }
    }

    /// The innermost block at a position, and the type and index that the position is in.
    pub fn at(&self, position: &StickyIndex) -> Option<(Block, XmlOut, u32)> {
        let offset = position.get_offset(self.reader.txn()).filter(|offset| !offset.branch.is_deleted())?;
        let holder = XmlOut::try_from(offset.branch).ok()?;
        let between_blocks = match &holder {
            XmlOut::Fragment(root) => Some(root.clone()),
            XmlOut::Element(group) if &**group.tag() == GROUP => Some(as_list(group)),
            _ => None,
        };
        let Some(list) = between_blocks else { return Some((self.enclosing(holder.clone())?, holder, offset.index)) };
        let txn = self.reader.txn();
        let nearest = list.get(txn, offset.index.min(list.len(txn).checked_sub(1)?))?.into_xml_element()?;
        let block = match &**nearest.tag() {
            GROUP if offset.index > 0 => self.descendants(None).pop()?,
            GROUP => self.first_child(None)?,
            _ => self.get(ItemId::of(&nearest))?,
        };
        Some((block, holder, offset.index))
    }

    /// The blocks on either side of where a deleted block was, if its parent is still there.
    pub fn around_deleted(&self, item: ItemId) -> Option<(Option<Block>, Option<Block>)> {
        let txn = self.reader.txn();
        let offset = StickyIndex::from_id(item.into(), Assoc::After).get_offset(txn)?;
        let list = XmlFragmentRef::from(offset.branch);
        let block = |index: u32| self.get(ItemId::of(&list.get(txn, index)?));
        Some((offset.index.checked_sub(1).and_then(block), block(offset.index)))
    }

    /// The place between two neighbouring blocks under `parent`, or none if `parent` needs a group first.
    pub fn slot(&self, parent: Option<&Block>, left: Option<&Block>, right: Option<&Block>) -> Option<Slot> {
        let parent = parent_of(&self.list(parent)?);
        Some(Slot { parent, left: left.map(ItemId::of), right: right.map(ItemId::of) })
    }

    /// Where BlockNote's missing group goes, and how many siblings come before it.
    pub fn group_slot(&self, parent: Option<&Block>) -> (Slot, u32) {
        let holder = parent.map_or_else(|| self.root.clone(), as_list);
        let left = holder.children(self.reader.txn()).last().map(|content| ItemId::of(&content));
        (Slot { parent: parent_of(&holder), left, right: None }, holder.len(self.reader.txn()))
    }
}

/// A node, then each type above it up to its root.
pub fn ancestry(node: XmlOut) -> impl Iterator<Item = XmlOut> {
    std::iter::successors(Some(node), |node| match node {
        XmlOut::Element(element) => element.parent(),
        XmlOut::Text(text) => text.parent(),
        XmlOut::Fragment(_) => None,
    })
}

/// The node as a block of either editor.
pub fn as_block(node: XmlOut) -> Option<Block> {
    node.into_xml_element().filter(|element| match &**element.tag() {
        CONTAINER => true,
        GROUP => false,
        _ => !matches!(element.parent(), Some(XmlOut::Element(_))),
    })
}

/// The group of blocks in a BlockNote container or root.
pub fn group_in(txn: &impl ReadTxn, holder: &impl XmlFragment) -> Option<XmlFragmentRef> {
    let mut elements = holder.children(txn).filter_map(XmlOut::into_xml_element);
    elements.find(|child| &**child.tag() == GROUP).as_ref().map(as_list)
}

fn as_list(element: &XmlElementRef) -> XmlFragmentRef {
    AsRef::<XmlFragmentRef>::as_ref(element).clone()
}

fn parent_of(list: &XmlFragmentRef) -> Parent {
    match XmlOut::Fragment(list.clone()).id() {
        BranchID::Root(name) => Parent::Root(name),
        BranchID::Nested(id) => Parent::Item(id.into()),
    }
}
