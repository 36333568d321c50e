//! Why a Y.Doc cannot be read as editor content.

use yfork_content::Editor;

/// The longest name of a root that a request may give.
pub const MAX_FRAGMENT_BYTES: usize = 256;

/// Why a Y.Doc cannot be read as editor content.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LayoutError {
    /// Several roots hold content, and none was named.
    #[error("the document has several roots ({}); name one as `fragment`", .0.join(", "))]
    AmbiguousFragment(Vec<String>),
    /// The root is empty, so it does not show its editor.
    #[error("the editor is ambiguous, because the document has no blocks yet; give `editor` as {}", Editor::CHOICES)]
    AmbiguousEditor,
    /// The root has a layout that yfork knows and does not support, which the second field names.
    #[error("the root `{0}` holds {1}, which syncs but cannot be read or forked")]
    Unsupported(String, &'static str),
    /// The content was written by another editor.
    #[error("the root `{0}` was written by another editor than the one named; leave `editor` out")]
    WrongEditor(String),
    /// Text sits directly in elements, as the Yjs 14 bindings write it.
    #[error("the content uses the Yjs 14 layout, which syncs but cannot be read or forked; use the Yjs 13 binding")]
    Yjs14,
    /// A text holds something that its editor does not write.
    #[error("a text holds an embedded object, which its editor does not write")]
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
