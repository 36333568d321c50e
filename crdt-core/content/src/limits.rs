//! How much one source may hold.

/// The deepest nesting of nodes that is read.
pub const MAX_DEPTH: usize = 60;
/// The most elements and runs of text in an import. A table cell with text is three.
pub const MAX_NODES: usize = 1_000_000;
/// The same for the content of an operation, which a fork keeps in several forms.
pub const MAX_BLOCK_NODES: usize = 250_000;
/// The most Yjs items of an imported document. Each takes over 500 bytes while the document is open.
pub(crate) const MAX_ITEMS: usize = 1_500_000;
/// What a table cell that the source leaves out counts as, in bytes.
pub(crate) const CELL_SIZE: usize = 256;
/// The most columns that a table may have.
pub(crate) const MAX_COLUMNS: usize = 1000;
/// The deepest nesting of tags. It bounds every search of the open elements, and every recursion.
pub(crate) const MAX_TAG_DEPTH: usize = 200;
/// The most attributes on a tag. Finding one looks through them all.
pub(crate) const MAX_ATTRIBUTES: usize = 512;
