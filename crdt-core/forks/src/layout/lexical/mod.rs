//! Lexical, in the layout that `@lexical/yjs` has by default.
//!
//! An element is a Y.XmlText, and a decorator a Y.XmlElement. A text node is a Y.Map of its properties, *followed by*
//! its letters in the parent. Properties are the private fields of the node's class, such as `__tag`.

mod lift;
mod lower;
mod properties;
mod runs;

use super::embedded::{EmbeddedLayout, Lowering, Vocabulary};
use super::error::LayoutError;
use super::stored_type::{Form, StoredType};
use crate::items::YElement;
use properties::{TYPE, UNCOPIED, wrapper_mark};
use yfork_content::{Editor, Node};

pub static LEXICAL: EmbeddedLayout = EmbeddedLayout(&Lexical);

struct Lexical;

impl Vocabulary for Lexical {
    fn editor(&self) -> Editor {
        Editor::Lexical
    }

    fn fragment(&self) -> &'static str {
        "root"
    }

    fn type_key(&self) -> &'static str {
        TYPE
    }

    fn lift(&self, stored: &StoredType) -> Result<YElement, LayoutError> {
        lift::element(stored, false)
    }

    fn is_read_with_parent(&self, head: &StoredType) -> bool {
        head.form == Form::Map || head.string(TYPE) == "listitem" || wrapper_mark(head).is_some()
    }

    fn lower(&self, element: &YElement, lowering: &mut Lowering) -> StoredType {
        lower::element(element, lowering)
    }

    fn follows_examples(&self) -> bool {
        false
    }

    fn writes_nulls(&self) -> bool {
        true
    }

    fn stores_line_breaks(&self) -> bool {
        true
    }

    fn can_copy(&self, node: &Node) -> bool {
        !node.attrs.contains_key(UNCOPIED) && node.elements().all(|inner| self.can_copy(inner))
    }
}
