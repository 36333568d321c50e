//! Slate and Plate, bound with slate-yjs.
//!
//! Every element, block or inline, is a Y.XmlText whose attributes are its properties. Marks are Yjs's formats, and a
//! soft break is a letter. Apps name their types as they like, so `spelling` finds the app's name for each node.

mod lift;
mod lower;
mod properties;
mod spelling;

use super::embedded::{EmbeddedLayout, Lowering, Vocabulary};
use super::error::LayoutError;
use super::stored_type::StoredType;
use crate::items::YElement;
use properties::{TYPE, node_of};
use yfork_content::editor::slate::CODE_LINE;
use yfork_content::{Editor, Node};

pub static SLATE: EmbeddedLayout = EmbeddedLayout(&Slate);

struct Slate;

impl Vocabulary for Slate {
    fn editor(&self) -> Editor {
        Editor::Slate
    }

    fn fragment(&self) -> &'static str {
        "content"
    }

    fn type_key(&self) -> &'static str {
        TYPE
    }

    fn lift(&self, stored: &StoredType) -> Result<YElement, LayoutError> {
        lift::element(stored)
    }

    fn is_read_with_parent(&self, head: &StoredType) -> bool {
        matches!(node_of(head), "link" | CODE_LINE)
    }

    fn lower(&self, element: &YElement, lowering: &mut Lowering) -> StoredType {
        lower::block(element, lowering)
    }

    fn follows_examples(&self) -> bool {
        true
    }

    fn writes_nulls(&self) -> bool {
        false
    }

    fn stores_line_breaks(&self) -> bool {
        false
    }

    fn can_copy(&self, _node: &Node) -> bool {
        true
    }
}
