//! Why a Y.Doc cannot be read as editor content.

/// The longest name of a root that a request may give.
pub const MAX_FRAGMENT_BYTES: usize = 256;

/// Why a Y.Doc cannot be read as editor content.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LayoutError {
    /// Several roots hold XML, and none was named.
    #[error("the document has several XML roots ({}); name one as `fragment`", .0.join(", "))]
    AmbiguousFragment(Vec<String>),
    /// The root is empty, so it does not show its editor.
    #[error("the editor is ambiguous, because the document has no blocks yet; give `editor` as tiptap or blocknote")]
    AmbiguousEditor,
    /// The root holds a Y.Text, Y.Array or Y.Map.
    #[error("the root `{0}` does not hold Tiptap or BlockNote content")]
    NotXml(String),
    /// The content was written by the other editor.
    #[error("the root `{0}` was written by another editor than the one named; leave `editor` out")]
    WrongEditor(String),
    /// Text sits directly in elements, as the Yjs 14 bindings write it.
    #[error("the content uses the Yjs 14 layout, which syncs but cannot be read or forked; use the Yjs 13 binding")]
    Yjs14,
    /// A text holds something other than characters, which neither editor writes.
    #[error("a text holds an embedded object, which neither Tiptap nor BlockNote writes")]
    Embed,
    /// A copy would be far larger than the text itself.
    #[error("a text has very large marks on too many runs to be read")]
    RepeatedMarks,
    /// The name of the root is over the limit.
    #[error("the name of a fragment may have up to {MAX_FRAGMENT_BYTES} bytes")]
    LongFragment,
    /// The block has been deleted.
    #[error("the block is no longer in the document")]
    Deleted,
}
