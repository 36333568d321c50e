//! Tiptap, and plain ProseMirror: each child of the root is a block, so a whole list or table is one.

use super::xml::{Dialect, Level, XmlLayout};
use yfork_content::Editor;

pub static TIPTAP: XmlLayout = XmlLayout(Dialect { editor: Editor::Tiptap, fragment: "default", list: None, level });

fn level(parent: Level, _name: &str) -> Level {
    if parent == Level::Root { Level::Block } else { Level::Content }
}
