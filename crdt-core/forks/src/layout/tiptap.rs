//! Tiptap, and plain ProseMirror: each child of the root is a block, so a whole list or table is one.

use super::xml::{Dialect, XmlLayout, XmlLevel};
use yfork_content::Editor;

pub static TIPTAP: XmlLayout = XmlLayout(Dialect { editor: Editor::Tiptap, fragment: "default", list: None, level });

fn level(parent: XmlLevel, _name: &str) -> XmlLevel {
    if parent == XmlLevel::Root { XmlLevel::Block } else { XmlLevel::Content }
}
