//! BlockNote: the root holds one group of containers. A container is a block: one content element, and then a group
//! if other blocks are nested under it. Whatever else stands in a group, as a list of columns does, is a wrapper.

use super::xml::{Dialect, Level, XmlLayout};
use yfork_content::Editor;
use yfork_content::editor::blocknote::{CONTAINER, GROUP};

pub static BLOCKNOTE: XmlLayout =
    XmlLayout(Dialect { editor: Editor::BlockNote, fragment: "prosemirror", list: Some(GROUP), level });

fn level(parent: Level, name: &str) -> Level {
    match (parent, name) {
        (Level::Root | Level::Block, GROUP) => Level::List,
        (Level::List | Level::Wrapper, CONTAINER) => Level::Block,
        (Level::List | Level::Wrapper, _) => Level::Wrapper,
        _ => Level::Content,
    }
}
