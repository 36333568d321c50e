//! The XML that y-prosemirror writes: a Y.XmlElement for each node, and a Y.XmlText for each stretch of text.

mod dialect;
mod encode;
mod layout;
mod reader;
mod stored;
mod tree;
mod write;

pub use dialect::{Dialect, XmlLevel};
pub use layout::XmlLayout;
pub use stored::element_name;

use yfork_content::Editor;

/// Whether the editor keeps each node in a Y.XmlElement, and each stretch of text in a Y.XmlText.
pub fn is_xml(editor: Editor) -> bool {
    matches!(editor, Editor::Tiptap | Editor::BlockNote)
}
