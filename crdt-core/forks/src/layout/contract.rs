//! What the rest of the crate may ask about an editor's use of Yjs.
//!
//! Every layout shows its document as a tree of *blocks*, each named by its Yjs item. A block has content of its own,
//! and may have other blocks nested under it. A *wrapper*, such as a column, is a block that only holds others: it has
//! a place in the tree, but reads do not show it and operations cannot name it.

use super::error::LayoutError;
use super::script::Script;
use super::stored_type::StoredChild;
use crate::items::{ItemId, ItemSlot, ItemToken, YElement, YText};
use rand::Rng;
use std::sync::Arc;
use yfork_content::{Attrs, Child, Editor, Node, Schema};
use yfork_yjs::history::Past;
use yrs::{BranchID, Doc, StateVector, StickyIndex, TransactionMut};

/// How one editor uses Yjs.
pub trait Layout: Sync {
    fn editor(&self) -> Editor;

    /// The root that the editor binds to unless the app names another.
    fn default_fragment(&self) -> &'static str;

    /// The blocks of a root, which need not exist. The tree holds a transaction, so drop it before any write.
    fn open<'doc>(&'static self, doc: &'doc Doc, fragment: &str) -> Box<dyn BlockTree + 'doc>;

    /// The children of the document's top node, from a stored log. It is what [`BlockTree::read_all`] gives.
    fn read_stored(&self, past: &Past, fragment: &str) -> Result<Vec<Child>, LayoutError>;

    /// A whole new document as a Yjs update, with the defaults and ids that its editor would have written.
    fn encode(&self, top: &Node, schema: &Schema, fragment: &str, rng: &mut dyn Rng) -> Vec<u8>;

    fn write(&self, txn: &mut TransactionMut, script: Script, schema: &Schema);

    /// Separates a block's own content from the blocks nested in it.
    fn split(&self, block: Node) -> (Node, Vec<Node>);

    /// The inverse of [`Self::split`].
    fn join(&self, own: Node, nested: Vec<Node>) -> Node;

    /// Whether a block of this type is a wrapper.
    fn is_wrapper(&self, name: &str) -> bool;

    /// Whether the top-level blocks are the children of the schema's top node, which may then dictate their order.
    fn has_blocks_in_top_node(&self) -> bool;

    /// Whether each child of this type has a fixed meaning by its position. The rows of a table are known without this.
    fn has_positional_children(&self, name: &str) -> bool;

    /// The type of the inline element that breaks a line.
    fn line_break(&self) -> &'static str;

    /// How a block reads once `old` has been rewritten as `new`, where the editor stores two spellings alike.
    fn read_back(&self, _old: &YElement, new: Node) -> Node {
        new
    }

    /// Reads letters and embedded types as the content of a paragraph. None for an editor that embeds none.
    fn lift_inline(&self, _content: Vec<StoredChild>) -> Option<YElement> {
        None
    }

    /// Whether a fork's Y.Doc holds suggested text in a Y.XmlText of its own, since marks here are not Yjs's formats.
    fn embeds_suggested_text(&self) -> bool {
        false
    }

    /// Whether a Yjs type stands behind an element, so that a fork's Y.Doc can flag it.
    fn is_stored_as_type(&self, _element: &YElement) -> bool {
        true
    }
}

/// The blocks of one root as they are now. Where a parent is optional, none means the document.
pub trait BlockTree {
    /// Whether an item is a block of this root, and has not been deleted.
    fn contains(&self, block: ItemId) -> bool;

    fn parent(&self, block: ItemId) -> Option<ItemId>;

    fn next(&self, block: ItemId) -> Option<ItemId>;

    fn previous(&self, block: ItemId) -> Option<ItemId>;

    fn first_child(&self, parent: Option<ItemId>) -> Option<ItemId>;

    /// The blocks on either side of where a deleted block was, if its parent is still there.
    fn around_deleted(&self, block: ItemId) -> Option<(Option<ItemId>, Option<ItemId>)>;

    /// The type of a block's element.
    fn name(&self, block: ItemId) -> Option<Arc<str>>;

    /// The type that a person would call a block by, such as `heading`.
    fn kind(&self, block: ItemId) -> Option<Arc<str>>;

    /// The id that the editor gave a block, if it is fit to name it.
    fn editor_id(&self, block: ItemId) -> Option<Arc<str>>;

    /// A block's own content, with the id of every item.
    fn read_items(&self, block: ItemId) -> Result<YElement, LayoutError>;

    /// A block's content without ids, which is quicker.
    fn read(&self, block: ItemId, detail: Detail) -> Result<Node, LayoutError>;

    /// All the texts of a block's own content, with nothing between them. That is quicker still, and has every word
    /// of its plain text. None if the layout cannot tell.
    fn letters(&self, _block: ItemId) -> Option<String> {
        None
    }

    /// The children of the document's top node.
    fn read_all(&self) -> Result<Vec<Child>, LayoutError>;

    /// One element or text inside a block, without what is inside its children.
    fn read_shallow(&self, item: ItemId) -> Option<Shallow>;

    /// Every element and text that can change with the part that a [`Touch`] names, that part included. There are
    /// several where one Yjs type holds both text and elements.
    fn parts(&self, part: ItemId) -> Vec<(ItemId, Shallow)> {
        Vec::from_iter(self.read_shallow(part).map(|shallow| (part, shallow)))
    }

    /// Blocks that together hold every type of element in the document. It reads no text.
    fn samples(&self) -> Result<Vec<ItemId>, LayoutError>;

    /// What a write to a Yjs type would change, if the type is in this root.
    fn touch(&self, branch: &BranchID) -> Option<Touch>;

    /// The elements around a text, if the layout can tell them without reading the block.
    fn holders(&self, _text: ItemId) -> Option<Vec<ItemId>> {
        None
    }

    /// Finds a position, unless the root does not have it.
    fn caret(&self, position: &StickyIndex) -> Option<Caret>;

    /// Whether the editor lets this block stand under `parent`.
    fn allows(&self, parent: Option<ItemId>, block: &Node, schema: &Schema) -> bool;

    /// Where the items of new blocks go, and what they must be wrapped in there, if anything.
    fn opening(&self, gap: Gap) -> (ItemSlot, Option<ItemToken>);

    /// A place inside a block in terms of the stored items, where those differ from the items that are read.
    fn stored_slot(&self, _block: ItemId, slot: ItemSlot) -> ItemSlot {
        slot
    }

    /// The Yjs types that together hold an element of a block.
    fn stored_types(&self, _block: ItemId, element: ItemId) -> Vec<ItemId> {
        vec![element]
    }

    /// Adds the writes that put in and take out whole blocks.
    fn rearrange(&self, rearrangements: Vec<Rearrangement>, script: &mut Script);

    /// The Yjs types that a script changes or deletes.
    fn touched_by(&self, script: &Script) -> Vec<BranchID>;

    /// How much of each client's work the document has.
    fn state_vector(&self) -> StateVector;
}

/// How much of a block to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Its own content, and the blocks nested in it.
    Subtree,
    Own,
    /// Only as much of its own content as its plain text depends on.
    Words,
}

/// One element or text.
#[derive(Clone, Debug, PartialEq)]
pub enum Shallow {
    Element(Outer),
    Text(YText),
}

/// An element that names its children by their ids.
#[derive(Clone, Debug, PartialEq)]
pub struct Outer {
    pub name: String,
    pub attrs: Attrs,
    pub children: Vec<ItemId>,
    /// For a block, the blocks nested in it.
    pub nested: Vec<ItemId>,
}

/// What a write to one Yjs type changes.
pub struct Touch {
    /// The innermost block, and the element or text of it whose [`Shallow`] copy changes.
    pub part: Option<(ItemId, ItemId)>,
    /// Whether it can add or remove blocks.
    pub rearranges: bool,
    /// Whether it can change more than text.
    pub reshapes: bool,
}

/// A position in the document.
pub struct Caret {
    /// The innermost block that holds it. For a position between blocks, the nearest.
    pub block: ItemId,
    /// The text or element that it is directly in.
    pub holder: ItemId,
    pub is_in_text: bool,
    pub index: u32,
}

/// The stretch between two blocks under one parent. None stands for the edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub parent: Option<ItemId>,
    pub left: Option<ItemId>,
    pub right: Option<ItemId>,
}

/// All the blocks that are in a gap leave it, and others arrive.
pub struct Rearrangement {
    pub gap: Gap,
    pub leaving: Vec<ItemId>,
    pub arriving: Vec<Node>,
}
