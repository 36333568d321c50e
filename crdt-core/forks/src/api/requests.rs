//! What callers ask of forks.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use yfork_content::{Editor, Format, Schema};

/// How to open a fork. What is left out follows the document.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ForkOptions {
    /// The name of the Y.XmlFragment that the editor is bound to.
    pub fragment: Option<String>,
    /// Whose layout the document has.
    pub editor: Option<Editor>,
    /// The editor's own schema. Without it: the stock one, plus the types that the document holds.
    pub schema: Option<Schema>,
    /// Limits operations to these blocks.
    pub selection: Option<Selection>,
    /// A Yjs relative position in JSON, a block id, or `{"block": id}`.
    pub cursor: Option<Value>,
    /// Names a writer who may also read the document without a fork. A block that this fork has not shown is then
    /// compared with that read, and cannot be rewritten or deleted if there was none.
    #[schema(ignore)]
    pub reader: Option<String>,
}

/// The part of the document that operations may change.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(
    untagged,
    expecting = "a selection is {\"blocks\": [ids]}, or {\"anchor\", \"head\"} as Yjs relative positions"
)]
pub enum Selection {
    /// These blocks, list items or table rows, with all that is nested in them.
    Blocks {
        /// Their ids.
        blocks: Vec<String>,
    },
    /// The words or table cells of a range.
    Range {
        /// One end, as a Yjs relative position in JSON.
        anchor: Value,
        /// The other end.
        head: Value,
    },
}

/// Which blocks to read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadQuery {
    /// How to write each block.
    pub format: Format,
    /// Where the page begins.
    pub start: Start,
    /// The most blocks in the page.
    pub limit: usize,
    /// The page ends with the block that brings it to this size.
    pub max_bytes: usize,
    /// Only blocks whose text holds this, in any letter case.
    pub find: Option<String>,
    /// Only blocks of this type: `heading` gives an outline.
    pub kind: Option<String>,
    /// Replace long ids with short ones, such as `b7$`, that this fork remembers.
    pub short_ids: bool,
    /// Follow each block with its list items, table rows and other parts.
    #[serde(default)]
    pub nested: bool,
    /// Give a block that a suggestion changes its shared content too.
    pub with_before: bool,
    /// Read the fork as a return to its retry point would leave it.
    pub at_retry_point: bool,
    /// Leave no trace in the fork, so that nothing changes for whoever writes to it.
    pub as_reviewer: bool,
    /// Give a block in the JSON format as a string, for a reader that parses it itself.
    #[serde(default)]
    pub json_as_text: bool,
}

impl Default for ReadQuery {
    fn default() -> Self {
        Self {
            format: Format::Html,
            start: Start::Top,
            limit: 200,
            max_bytes: usize::MAX,
            find: None,
            kind: None,
            short_ids: false,
            nested: false,
            with_before: false,
            at_retry_point: false,
            as_reviewer: false,
            json_as_text: false,
        }
    }
}

/// Where a read begins.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Start {
    /// At the first block.
    Top,
    /// At the block that follows this one: the `next` of the page before.
    After(String),
    /// At this block.
    At(String),
    /// Up to this many blocks, and a third of `max_bytes`, before the selection or the cursor; else at the top.
    BeforeFocus(usize),
}

/// What an accept does about stale suggestions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnConflict {
    /// Refuse the whole accept.
    #[default]
    Fail,
    /// Accept the others, and leave the stale ones in the fork.
    Skip,
}

/// What to accept, and how.
#[derive(Clone, Copy, Debug, Default)]
pub struct AcceptOptions<'a> {
    /// The ids of suggestions or of their changes; none for all suggestions.
    pub ids: Option<&'a [String]>,
    /// What to do about those that are stale.
    pub on_conflict: OnConflict,
    /// The schema of the reviewer's editor, which what the accept writes must also fit.
    pub schema: Option<&'a Schema>,
    /// Whether to list the text that each suggestion wrote, which means reading all of it again.
    pub lists_texts: bool,
    /// Promises to close the fork at once if no suggestion is left in it. Its reads then need not outlast the accept.
    pub closes_if_emptied: bool,
}

/// How much memory the forks of one document may hold, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// For all their suggestions, selections and logs of reads together.
    pub forks: usize,
    /// What one fork may hold whatever the others do, so that nobody can lock others out.
    pub each_fork: usize,
    /// For the text that their reads showed and people have changed since.
    pub snapshots: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { forks: 128 << 20, each_fork: 1 << 20, snapshots: 32 << 20 }
    }
}

/// The most that a document's forks may write.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ceiling {
    /// The document's own schema.
    pub stored: Option<Schema>,
    /// The schema of documents that store none. It says nothing about those of another editor.
    pub fallback: Option<Schema>,
}

impl Ceiling {
    pub(crate) fn for_editor(&self, editor: Editor) -> Option<&Schema> {
        self.stored.as_ref().or(self.fallback.as_ref().filter(|schema| schema.editor() == editor))
    }
}
