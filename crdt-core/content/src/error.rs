//! Why a source cannot be read.

use super::limits::{MAX_COLUMNS, MAX_DEPTH};
use super::{SchemaError, html};

/// Why a source cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ContentError {
    /// The bytes are not UTF-8 from this offset on.
    #[error("the content is not UTF-8 text (byte {0}); save it as UTF-8")]
    NotUtf8(usize),
    /// The source is not ProseMirror JSON.
    #[error("the content is not ProseMirror JSON: {0}")]
    Json(String),
    /// The JSON has the other editor's layout.
    #[error("the JSON was written by another editor than the one named")]
    WrongEditor,
    /// The content breaks the schema in a way that cannot be repaired.
    #[error(transparent)]
    Schema(#[from] SchemaError),
    /// Nothing is left once what the editor cannot hold is dropped.
    #[error("the editor can hold none of this content: {0}")]
    Unsupported(String),
    /// The format is only written.
    #[error("XML is only for reading; write HTML or Markdown")]
    WriteOnlyFormat,
    /// Tags or nodes nest too deep.
    #[error(
        "the content nests too deep: the limit is {MAX_DEPTH} levels of nodes, and {} of tags",
        html::MAX_TAG_DEPTH
    )]
    TooDeep,
    /// One tag has too many attributes.
    #[error("a tag has more than {} attributes; write a less-than sign as &lt;", html::MAX_ATTRIBUTES)]
    TooManyAttributes,
    /// A table has too many columns.
    #[error("a table has more than {} columns", MAX_COLUMNS)]
    TableTooWide,
    /// The source holds more nodes than this limit.
    #[error("the content has more than {0} nodes (elements and runs of text); split it")]
    TooManyNodes(usize),
    /// Repeated marks or missing table cells would take far more memory than the source.
    #[error("the content grows to many times its size, through very long links or very uneven table rows")]
    TooLarge,
}

impl ContentError {
    /// Whether the source is past a limit, and not malformed.
    pub fn is_too_large(&self) -> bool {
        matches!(
            self,
            Self::TooDeep | Self::TooManyAttributes | Self::TableTooWide | Self::TooManyNodes(_) | Self::TooLarge
        )
    }
}
