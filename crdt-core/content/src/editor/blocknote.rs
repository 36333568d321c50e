//! BlockNote, which wraps each block in a container and has list items but no lists.

use super::TypeNames;

/// A block: one content element, then an optional group.
pub const CONTAINER: &str = "blockContainer";
/// A list of blocks, at the root and inside a block that has children.
pub const GROUP: &str = "blockGroup";
/// The schema's name for the types that a container holds.
pub(crate) const CONTENT_TYPES: &str = "blockContent";
/// The schema's name for the types that a group holds.
pub(crate) const BLOCK_TYPES: &str = "blockGroupChild";

pub(super) static NAMES: TypeNames = TypeNames {
    rule: "divider",
    quote: "quote",
    cell_text: "tableParagraph",
    group: Some(GROUP),
    container: Some(CONTAINER),
    lists: [(None, "bulletListItem"), (None, "numberedListItem"), (None, "checkListItem"), (None, "toggleListItem")],
    schema: include_str!("blocknote.json"),
    extensions: &[],
    unproven: &[],
    read_as: |_| &[],
    trailing_paragraph: false,
};
