//! The plain data that goes into and comes out of forks. Block ids here end in `$`.

use super::OperationError;
use crate::operations::ParseError;
use crate::ydoc::ItemId;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use yfork_content::{Dropped, Editor, Format, Schema};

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
}

/// The part of the document that operations may change.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(
    untagged,
    expecting = "a selection is {\"blocks\": [ids]}, or {\"anchor\", \"head\"} as Yjs relative positions"
)]
pub enum Selection {
    /// These blocks, with all that is nested in them.
    Blocks {
        /// Their ids.
        blocks: Vec<String>,
    },
    /// The blocks that a range touches.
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
    /// Give a block that a suggestion changes its shared content too.
    pub with_before: bool,
    /// Read the fork as a return to its retry point would leave it.
    pub at_retry_point: bool,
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
            with_before: false,
            at_retry_point: false,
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

/// A page of the document as it would read with every pending suggestion accepted.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BlockPage {
    /// In reading order.
    pub blocks: Vec<BlockView>,
    /// Names this read, for the operations that are made from it.
    pub base: String,
    /// What to pass as `after` for the next page.
    pub next: Option<String>,
    /// The fork's selection, if it has one.
    pub selection: Option<SelectionView>,
    /// The fork's cursor, if it has one.
    pub cursor: Option<CursorView>,
    /// Whether [`Start::BeforeFocus`] left out blocks at the top of the document.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(ignore)]
    pub skips_top: bool,
}

/// One block of a read.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Block)]
pub struct BlockView {
    /// What operations call it.
    pub id: String,
    /// A string, or an object in the JSON format.
    pub block: Value,
    /// Whether operations may change it.
    pub editable: bool,
    /// Why the block cannot be edited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The block without its suggestion, if the query asked for that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(ignore)]
    pub before: Option<Value>,
    /// How deeply a BlockNote block is nested; left out at the top level.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub depth: usize,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

/// What was selected when the fork opened.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SelectionView {
    /// The ids of the blocks that operations may change.
    pub blocks: Vec<String>,
    /// The selected text as it was when the fork opened, for a selection given as a range.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Where that text was in its block.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<SelectionPlace>,
}

/// Tells selected words from others that read the same.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SelectionPlace {
    /// The end of the first block's text before the selection.
    pub text_before: String,
    /// Which occurrence of the selected text in that block it is, counted from 1.
    pub occurrence: usize,
    /// For a selection within one table, the row and column of the cell at each end, counted from 1.
    pub cells: Option<[[u32; 2]; 2]>,
}

/// Where the cursor was when the fork opened.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CursorView {
    /// The id of the block that holds it.
    pub block: String,
    /// The end of the block's text before the cursor, for a cursor given as a position.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text_before: Option<String>,
}

/// What one operation did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Suggested {
    /// The ids of the suggestions that it made.
    pub suggestions: Vec<String>,
    /// What it had to leave out or simplify.
    pub dropped: Vec<Dropped>,
}

/// How a tool call ended.
#[derive(Debug)]
pub struct CallReport {
    /// For each finished operation, the suggestions that it made or why it was skipped.
    pub results: Vec<Result<Suggested, OperationError>>,
    /// Set when the input was cut off or was not JSON. The finished operations stand.
    pub error: Option<ParseError>,
}

/// A suggestion as its reviewer sees it. Content is HTML, and is gone once the suggestion is settled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Suggestion)]
pub struct SuggestionView {
    /// Names exactly this proposal: a later operation on the block makes a new id.
    pub id: String,
    /// What it does to its block.
    pub kind: Kind,
    /// The id of the block that it changes or adds.
    pub block: String,
    /// The block without it; null for an added block.
    pub before: Option<String>,
    /// The block with it; null for a deleted block.
    pub after: Option<String>,
    /// Where its review stands.
    pub status: Status,
    /// The shared element that it changes or is anchored to.
    pub item: Option<ItemId>,
    /// Why it is stale.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// For a stale suggestion, what the block holds now; empty if it is gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub current: Option<String>,
}

/// What a suggestion does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = SuggestionKind)]
pub enum Kind {
    /// Changes a block's own content.
    Update,
    /// Inserts a block.
    Add,
    /// Removes a block, with all that is nested in it.
    Delete,
    /// Puts a block elsewhere, with all that is nested in it.
    Move,
}

/// Where a suggestion's review stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = SuggestionStatus)]
pub enum Status {
    /// Its operation is still arriving.
    Writing,
    /// It can be accepted.
    Pending,
    /// It collides with someone's edit.
    Stale,
    /// It is in the shared document.
    Accepted,
    /// It was discarded.
    Rejected,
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
    /// The suggestions; none for all of them.
    pub ids: Option<&'a [String]>,
    /// What to do about those that are stale.
    pub on_conflict: OnConflict,
    /// The schema of the reviewer's editor, which what the accept writes must also fit.
    pub schema: Option<&'a Schema>,
}

/// What an accept did.
#[derive(Debug)]
pub struct Acceptance {
    /// Includes the named suggestions that an earlier accept had already merged.
    pub accepted: Vec<String>,
    /// The stale suggestions that stay in the fork.
    pub skipped: Vec<String>,
    /// The transaction's own update and what a revert needs; none if nothing was written.
    pub merged: Option<(Vec<u8>, super::Merge)>,
}

/// A change to what is stored. Keys and values are opaque.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// The fork that it belongs to; empty for the document's own records.
    pub fork: String,
    /// Unique within its fork.
    pub key: String,
    /// None deletes the record.
    pub value: Option<Vec<u8>>,
}

/// What a fork's viewers get next.
#[derive(Debug, Default)]
pub struct Frame {
    /// The shared update together with the marks that it moved. None: send the shared update as it is, if there is one.
    pub update: Option<Vec<u8>>,
    /// Where the writer now is, as a Yjs relative position in JSON, if it has moved.
    pub cursor: Option<Value>,
}
