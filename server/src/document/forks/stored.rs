//! The JSON in which a fork's state and a merge's summary are stored.
//!
//! These types belong to the store's format, so the types in memory and in the API can change without them. A field
//! that a format adds has a default, which is how the earlier formats read. None is ever renamed.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use yfork_content::Editor;
use yfork_forks::{ChangeView, ItemId, Status, SuggestionKind, SuggestionView};

use super::view::{AppToolCall, BlockReference, MergeView, Outcome, Person, RunError, RunProgress, RunView, ToolState};
use crate::common::DocName;
use crate::store::{MergeEntry, Reviewers, StoreError, damaged};

#[derive(Serialize, Deserialize)]
pub struct StoredForkState {
    pub id: String,
    pub doc: DocName,
    pub owner: String,
    pub agent: Option<String>,
    pub title: Option<String>,
    pub reverts: Option<String>,
    pub created_at: i64,
    pub used_at: i64,
    pub run: Option<StoredRunState>,
    pub earlier_models: HashMap<String, Option<String>>,
    pub receipts: Vec<StoredReceipt>,
    pub closed: Option<StoredClosing>,
    /// This and the rest since format 2.
    pub fragment: Option<String>,
    pub editor: Option<StoredEditor>,
    pub batch: Option<String>,
    #[serde(default)]
    pub reviewers: StoredReviewers,
    pub owner_name: Option<String>,
    #[serde(default)]
    pub reviewed_by: Vec<StoredPerson>,
    #[serde(default)]
    pub reasons: Vec<StoredReason>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredReason {
    pub id: String,
    pub text: String,
    pub user: String,
    pub name: Option<String>,
    pub created_at: String,
}

#[derive(Serialize, Deserialize)]
pub struct StoredReceipt {
    pub asked: Option<BTreeSet<String>>,
    pub accepted: Vec<String>,
    pub skipped: Vec<String>,
    pub merge: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredClosing {
    pub by_accept: bool,
    pub suggestions: Vec<ClosedSuggestion>,
}

/// Who made and who accepted the merge is in columns of its own, so that it can be erased.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredMergeSummary {
    id: String,
    agent: Option<String>,
    model: Option<String>,
    accepted_at: String,
    blocks: Vec<String>,
    #[serde(default)]
    amended: bool,
    reverts: Option<String>,
}

pub fn encode_merge(
    MergeView { id, user, name, accepted_by, accepted_by_name, agent, model, accepted_at, blocks, amended, reverts }: MergeView,
) -> MergeEntry {
    let summary = StoredMergeSummary { id, agent, model, accepted_at, blocks, amended, reverts };
    let summary = serde_json::to_string(&summary).expect("a merge's summary is plain JSON");
    MergeEntry { user, user_name: name, accepted_by, accepted_by_name, summary }
}

pub fn decode_merge(
    MergeEntry { user, user_name, accepted_by, accepted_by_name, summary }: MergeEntry,
) -> Result<MergeView, StoreError> {
    let StoredMergeSummary { id, agent, model, accepted_at, blocks, amended, reverts } =
        serde_json::from_str(&summary).map_err(damaged)?;
    Ok(MergeView {
        id,
        user,
        name: user_name,
        accepted_by,
        accepted_by_name,
        agent,
        model,
        accepted_at,
        blocks,
        amended,
        reverts,
    })
}

/// Declares the stored twin of an enum or a struct of plain fields, with the conversions both ways.
macro_rules! stored_as {
    ($visibility:vis enum $stored:ident = $live:ident { $($variant:ident),* }) => {
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        $visibility enum $stored { $($variant),* }

        impl From<$live> for $stored {
            fn from(live: $live) -> Self { match live { $($live::$variant => Self::$variant),* } }
        }

        impl From<$stored> for $live {
            fn from(stored: $stored) -> Self { match stored { $($stored::$variant => Self::$variant),* } }
        }
    };
    ($(#[$more:meta])* $visibility:vis struct $stored:ident = $live:ident { $($field:ident: $type:ty),* }) => {
        #[derive(Serialize, Deserialize)]
        $(#[$more])*
        $visibility struct $stored { $($field: $type),* }

        impl From<$live> for $stored {
            fn from($live { $($field),* }: $live) -> Self { Self { $($field: $field.into()),* } }
        }

        impl From<$stored> for $live {
            fn from($stored { $($field),* }: $stored) -> Self { Self { $($field: $field.into()),* } }
        }
    };
}

stored_as!(pub enum StoredEditor = Editor { Tiptap, BlockNote, Text, Json, Lexical, Slate });
stored_as!(enum StoredOutcome = Outcome { Done, Stopped, Refused, Truncated, StepLimit, Failed });
stored_as!(enum StoredToolState = ToolState { Waiting, Running, Done, Failed, Declined });
stored_as!(enum ClosedKind = SuggestionKind { Update, Add, Delete, Move });
stored_as!(enum ClosedStatus = Status { Writing, Pending, Stale, Accepted, Rejected });
stored_as!(struct ClosedItem = ItemId { client: u64, clock: u32 });
stored_as!(#[derive(Default)] pub struct StoredReviewers = Reviewers { users: Vec<String>, writers: bool });
stored_as!(pub struct StoredPerson = Person { user: String, name: Option<String> });
stored_as!(struct StoredRunError = RunError { code: String, message: String });
stored_as!(struct StoredProgress = RunProgress { done: usize, total: usize });
stored_as!(struct StoredReference = BlockReference { label: String, block: String });
stored_as!(struct StoredToolCall = AppToolCall { id: String, name: String, title: String, input: Value, state: StoredToolState });

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredRunState {
    number: u64,
    outcome: Option<StoredOutcome>,
    prompt: Option<String>,
    model: Option<String>,
    reply: String,
    usage: Map<String, Value>,
    error: Option<StoredRunError>,
    /// This and the rest since format 2.
    question: bool,
    resumable: bool,
    progress: Option<StoredProgress>,
    references: Vec<StoredReference>,
    tools: Vec<StoredToolCall>,
}

/// Converts between the two forms of a run, whose fields have the same names.
macro_rules! convert_run {
    ($from:ident => $to:ident) => {
        impl From<$from> for $to {
            fn from(run: $from) -> Self {
                Self {
                    number: run.number,
                    outcome: run.outcome.map(Into::into),
                    prompt: run.prompt,
                    model: run.model,
                    reply: run.reply,
                    usage: run.usage,
                    error: run.error.map(Into::into),
                    question: run.question,
                    resumable: run.resumable,
                    progress: run.progress.map(Into::into),
                    references: convert_all(run.references),
                    tools: convert_all(run.tools),
                }
            }
        }
    };
}

convert_run!(RunView => StoredRunState);
convert_run!(StoredRunState => RunView);

/// A suggestion of a closed fork. It has no field that could hold text.
#[derive(Serialize, Deserialize)]
pub struct ClosedSuggestion {
    id: String,
    kind: ClosedKind,
    block: String,
    status: ClosedStatus,
    item: Option<ClosedItem>,
    /// Each change's id and status, since format 2.
    #[serde(default)]
    changes: Vec<(String, ClosedStatus)>,
}

impl From<Arc<SuggestionView>> for ClosedSuggestion {
    fn from(view: Arc<SuggestionView>) -> Self {
        Self {
            id: view.id.clone(),
            kind: view.kind.into(),
            block: view.block.clone(),
            status: view.status.into(),
            item: view.item.map(Into::into),
            changes: view.changes.iter().map(|change| (change.id.clone(), change.status.into())).collect(),
        }
    }
}

impl From<ClosedSuggestion> for SuggestionView {
    fn from(ClosedSuggestion { id, kind, block, status, item, changes }: ClosedSuggestion) -> Self {
        let change = |(id, status): (_, ClosedStatus)| ChangeView {
            id,
            status: status.into(),
            before: None,
            after: None,
            reason: None,
            data: None,
        };
        Self {
            id,
            kind: kind.into(),
            block,
            status: status.into(),
            item: item.map(Into::into),
            changes: changes.into_iter().map(change).collect(),
            before: None,
            after: None,
            reason: None,
            current: None,
        }
    }
}

pub fn convert_all<T: Into<U>, U>(items: Vec<T>) -> Vec<U> {
    items.into_iter().map(Into::into).collect()
}
