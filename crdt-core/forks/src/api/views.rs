//! What forks answer. Block ids here end in `$`.

use crate::items::ItemId;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use yfork_content::Dropped;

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
    /// Whether a read that began before the focus left out blocks at the top of the document.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(ignore)]
    pub skips_top: bool,
    /// Whether the blocks are lines of plain text, whatever the format.
    #[serde(default, rename = "plainText", skip_serializing_if = "std::ops::Not::not")]
    #[schema(ignore)]
    pub is_plain: bool,
}

/// One block of a read.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = Block)]
pub struct BlockView {
    /// What operations call it.
    pub id: String,
    /// In a JSON document, the pointer to its value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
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
    /// In a nested read, the id of the block that holds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// How deeply it is nested; left out at the top level.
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
    /// The selected text as it was when the fork opened, for a range, or for items and rows.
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
    /// The id of the comment that it made.
    pub comment: Option<String>,
    /// What it had to leave out or simplify.
    pub dropped: Vec<Dropped>,
}

/// A suggestion as its reviewer sees it. Content is HTML, or JSON in a JSON document, and is gone once the suggestion is settled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Suggestion)]
pub struct SuggestionView {
    /// Names exactly this proposal: a later operation on the block makes a new id.
    pub id: String,
    /// What it does to its block.
    pub kind: SuggestionKind,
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
    /// What it consists of, in the order of the document. Each can be accepted or rejected by its own id.
    #[serde(default)]
    #[schema(required = true)]
    pub changes: Vec<ChangeView>,
}

impl SuggestionView {
    /// Its own id and those of its changes, each with its status.
    pub fn statuses(&self) -> impl Iterator<Item = (&str, Status)> {
        self.changes.iter().map(|change| (change.id.as_str(), change.status)).chain([(self.id.as_str(), self.status)])
    }

    /// Whether it has been accepted or rejected.
    pub fn is_settled(&self) -> bool {
        matches!(self.status, Status::Accepted | Status::Rejected)
    }

    /// Drops every word of the document and of the suggestion.
    pub fn forget_text(&mut self) {
        (self.before, self.after, self.current, self.reason) = (None, None, None, None);
        self.changes
            .iter_mut()
            .for_each(|change| (change.before, change.after, change.reason, change.data) = (None, None, None, None));
    }
}

/// One change of a suggestion. Its text is plain, and is gone once it is settled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Change)]
pub struct ChangeView {
    /// It lasts while the other changes of the suggestion are settled.
    pub id: String,
    /// Where its review stands.
    pub status: Status,
    /// The text that it strikes.
    pub before: Option<String>,
    /// The text that it inserts.
    pub after: Option<String>,
    /// Why it is stale.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// In a JSON document, what it does to which value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<DataChangeView>,
}

/// One change of JSON data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = DataChange)]
pub struct DataChangeView {
    /// What it does.
    #[serde(rename = "type")]
    pub action: DataAction,
    /// The JSON Pointer of the value in the shared document.
    pub path: String,
    /// The value, or the part of a Y.Text, that it replaces. Left out if there is none.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub from: Option<Value>,
    /// What it puts there. Left out if that is nothing.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// For a pending splice, its offset in UTF-16 units. For a pending insert or move, the index of the entry that it
    /// goes before, and then numbers that order those which go to the same place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Vec<i64>>,
}

/// Tells null from no value.
fn present<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(from).map(Some)
}

/// What a change does to JSON data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DataAction {
    /// Adds a field, or replaces a value.
    Set,
    /// Adds an entry to an array.
    Insert,
    /// Removes a field or an entry.
    Remove,
    /// Puts an entry elsewhere in its array.
    Move,
    /// Replaces a part of a Y.Text.
    Splice,
}

/// What a suggestion does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SuggestionKind {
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
    /// It collides with someone's edit. A suggestion is stale while any of its changes is.
    Stale,
    /// It is in the shared document.
    Accepted,
    /// It was discarded.
    Rejected,
}

/// What a fork's viewers get next.
#[derive(Debug, Default)]
pub struct OverlayFrame {
    /// The shared update together with the marks that it moved. None: send the shared update as it is, if there is one.
    pub update: Option<Vec<u8>>,
    /// Where the writer now is, as a Yjs relative position in JSON, if it has moved.
    pub cursor: Option<Value>,
}
