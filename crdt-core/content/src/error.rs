//! Why a source cannot be read.

use super::SchemaError;
use super::limits::{MAX_ATTRIBUTES, MAX_COLUMNS, MAX_DEPTH, MAX_ITEMS, MAX_TAG_DEPTH};

/// Why a source cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ContentError {
    /// The bytes are not UTF-8 from this offset on.
    #[error("the content is not UTF-8 text (byte {0}); save it as UTF-8, or declare its charset")]
    NotUtf8(usize),
    /// The bytes are not text in the encoding that is declared for them, which has this name.
    #[error("the content is not the {0} text that it is declared to be; correct its charset, or save it as UTF-8")]
    NotAsDeclared(&'static str),
    /// The `charset` is none that browsers know.
    #[error("the charset \"{0}\" is unknown; name one that browsers read, such as utf-8 or windows-1252")]
    UnknownEncoding(String),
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
    /// Something else was to stand among the rows of a table.
    #[error("only a row can stand in a table; write it as <tr><td>…</td></tr>")]
    NotARow,
    /// The format is only written.
    #[error("XML is only for reading; write HTML or Markdown")]
    WriteOnlyFormat,
    /// Tags or nodes nest too deep.
    #[error("the content nests too deep: the limit is {MAX_DEPTH} levels of nodes, and {MAX_TAG_DEPTH} of tags")]
    TooDeep,
    /// One tag has too many attributes.
    #[error("a tag has more than {MAX_ATTRIBUTES} attributes; write a less-than sign as &lt;")]
    TooManyAttributes,
    /// A table has too many columns.
    #[error("a table has more than {MAX_COLUMNS} columns")]
    TableTooWide,
    /// The source holds more nodes than this limit.
    #[error("the content has more than {0} nodes (elements and runs of text); split it")]
    TooManyNodes(usize),
    /// The document would take too much memory once it is open.
    #[error("the document would have more than {MAX_ITEMS} items (nodes, attributes and marks); split it")]
    TooManyItems,
    /// The style sheets are too large, or would take too long to apply.
    #[error(
        "the content has too many styles, or too many rules that may each apply to many elements; remove the unused CSS"
    )]
    TooManyStyles,
    /// Repeated marks or missing table cells would take far more memory than the source.
    #[error("the content grows to many times its size, through very long links or very uneven table rows")]
    TooLarge,
}

impl ContentError {
    /// Whether the source is past a limit, and not malformed.
    pub fn is_too_large(&self) -> bool {
        matches!(
            self,
            Self::TooDeep
                | Self::TooManyAttributes
                | Self::TableTooWide
                | Self::TooManyNodes(_)
                | Self::TooManyItems
                | Self::TooManyStyles
                | Self::TooLarge
        )
    }
}
