//! What differs between the editors that write y-prosemirror's XML.

use yfork_content::Editor;

pub struct Dialect {
    pub editor: Editor,
    /// The root that the editor binds to unless the app names another.
    pub fragment: &'static str,
    /// The element that holds the blocks under the root or under a block. Without one, blocks are the root's own
    /// children and do not nest.
    pub list: Option<&'static str>,
    /// The level of an element with this name, given that of its parent.
    pub level: fn(XmlLevel, &str) -> XmlLevel,
}

/// What an element is to the tree of blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum XmlLevel {
    Root,
    /// It holds the blocks of the root or of a block.
    List,
    Block,
    /// A block whose children are all blocks.
    Wrapper,
    /// Part of a block's own content.
    Content,
}

impl XmlLevel {
    pub fn is_block(self) -> bool {
        matches!(self, Self::Block | Self::Wrapper)
    }
}

impl Dialect {
    /// The level of an element with this name, where it stands among blocks.
    pub fn level_among_blocks(&self, name: &str) -> XmlLevel {
        (self.level)(if self.list.is_some() { XmlLevel::List } else { XmlLevel::Root }, name)
    }
}
