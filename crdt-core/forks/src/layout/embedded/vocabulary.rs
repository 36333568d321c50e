//! What differs between the editors that embed their elements in Y.XmlTexts.

use super::lower::Origins;
use crate::items::YElement;
use crate::layout::error::LayoutError;
use crate::layout::stored_type::StoredType;
use rand::Rng;
use yfork_content::{Editor, Node, Schema};

pub trait Vocabulary: Sync {
    fn editor(&self) -> Editor;

    /// The root that the editor binds to unless the app names another.
    fn fragment(&self) -> &'static str;

    /// The key under which a stored type has its editor's name for it.
    fn type_key(&self) -> &'static str;

    /// Reads a stored element as a node.
    fn lift(&self, stored: &StoredType) -> Result<YElement, LayoutError>;

    /// Whether a type, given without its content, can be lifted only as a part of its parent.
    fn is_read_with_parent(&self, head: &StoredType) -> bool;

    /// The inverse of [`Self::lift`]. What the element keeps of the stored block keeps its id.
    fn lower(&self, element: &YElement, lowering: &mut Lowering) -> StoredType;

    /// Whether lowering has to see how the document spells its types.
    fn follows_examples(&self) -> bool;

    /// Whether a property that is gone is set to null, and not removed.
    fn writes_nulls(&self) -> bool;

    /// Whether a line break is a Yjs type, and not a letter.
    fn stores_line_breaks(&self) -> bool;

    /// Whether all that is stored of a node is in the node, so that it can be written elsewhere.
    fn can_copy(&self, node: &Node) -> bool;
}

/// What lowering an element can draw on.
pub struct Lowering<'a> {
    pub schema: &'a Schema,
    /// The stored block that the element comes from, if any.
    pub origins: Origins<'a>,
    /// One stored element of each type among the document's first blocks.
    pub examples: &'a [&'a StoredType],
    pub rng: &'a mut dyn Rng,
}
