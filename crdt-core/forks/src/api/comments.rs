//! Comments, as requests bring them and as a fork shows them.

use crate::items::ItemId;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// Who wrote a comment, and when.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Signature {
    /// The person who wrote it, or for whom an agent or a model did.
    pub user: String,
    /// From their token.
    pub name: Option<String>,
    /// The agent that wrote it.
    pub agent: Option<String>,
    /// The model that wrote it.
    pub model: Option<String>,
    /// In RFC 3339.
    pub created_at: String,
}

/// Selected text, between two Yjs relative positions in JSON.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TextSelection {
    /// One end.
    pub anchor: Value,
    /// The other end.
    pub head: Value,
}

/// What a new comment is about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Topic {
    /// The fork as a whole.
    Fork,
    /// The comment with this id, which it answers.
    Comment(String),
    /// The change or suggestion with this id.
    Change(String),
    /// The block with this id, or a phrase in it.
    Block(String, Option<String>),
    /// Words of the shared document.
    Selection(TextSelection),
}

/// A remark in a fork. It never enters the shared document.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Comment)]
pub struct CommentView {
    /// Unique in its fork.
    pub id: String,
    /// The id of the block that holds its words now. Null for a comment on the whole fork.
    pub block: Option<String>,
    /// The words that it is about, as they read when it was written. Null for a comment on a whole block.
    pub quote: Option<String>,
    /// Plain text.
    pub text: String,
    /// Who wrote it.
    #[serde(flatten)]
    pub by: Signature,
    /// The comment that it answers. A reply has the `block`, `quote` and `change` of its thread.
    pub reply_to: Option<String>,
    /// The change or suggestion that it is about.
    pub change: Option<String>,
    /// What is left of its words, or else its block. Null if that is gone.
    pub range: Option<ItemRange>,
    /// Whether any of its words have been deleted or replaced since.
    pub outdated: bool,
}

/// A stretch of the shared document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ItemRange {
    /// Its first character, or its element.
    pub first: ItemId,
    /// Its last character, or the same element.
    pub last: ItemId,
}
