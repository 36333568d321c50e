//! BlockNote: the root holds one group of containers. A container is a block: one content element, and then a group
//! if other blocks are nested under it. Whatever else stands in a group, as a list of columns does, is a wrapper.

use super::xml::{Dialect, XmlLayout, XmlLevel};
use yfork_content::Editor;
use yfork_content::editor::blocknote::{CONTAINER, GROUP};

pub static BLOCKNOTE: XmlLayout =
    XmlLayout(Dialect { editor: Editor::BlockNote, fragment: "prosemirror", list: Some(GROUP), level });

/// Whether encoded items may make a group, which is quicker to tell than to read them.
pub fn mentions_group(encoded: &[u8]) -> bool {
    encoded.windows(GROUP.len()).any(|it| it == GROUP.as_bytes())
}

fn level(parent: XmlLevel, name: &str) -> XmlLevel {
    match (parent, name) {
        (XmlLevel::Root | XmlLevel::Block, GROUP) => XmlLevel::List,
        (XmlLevel::List | XmlLevel::Wrapper, CONTAINER) => XmlLevel::Block,
        (XmlLevel::List | XmlLevel::Wrapper, _) => XmlLevel::Wrapper,
        _ => XmlLevel::Content,
    }
}
