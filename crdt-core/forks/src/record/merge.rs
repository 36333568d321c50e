//! What is stored of an accept, so that it can be reverted.

use super::json::{damaged, decode, encode};
use super::v1::invert_applied;
use super::v2::StoredChanges;
use crate::accept::Inverse;
use crate::change::Change;
use crate::error::ForkError;
use crate::fork::public_id;
use crate::items::ItemId;
use crate::layout::Root;
use crate::shared::Moment;
use serde::{Deserialize, Serialize};
use yfork_content::{Editor, Schema};
use yrs::StateVector;

/// What one accept changed. It holds shared content only.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Merge {
    layout: StoredRoot,
    blocks: Vec<String>,
    /// Whether a reviewer reworded any of it.
    #[serde(default)]
    pub amended: bool,
    /// How much each client had written once it was accepted, in order of client. Format 1 did not note it.
    #[serde(default)]
    clocks: Vec<(u64, u32)>,
    #[serde(flatten)]
    body: MergeBody,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredRoot {
    fragment: String,
    editor: Editor,
}

/// JSON in a string, since it may nest more deeply than a caller's decoder allows.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum MergeBody {
    /// What the accept did.
    #[serde(rename = "applied")]
    Format1(String),
    /// The changes that take it back.
    #[serde(rename = "inverse")]
    Format2(String),
}

impl Merge {
    pub(crate) fn new(Root { fragment, editor }: Root, inverse: Inverse, state: &StateVector) -> Self {
        let mut clocks = Vec::from_iter(state.iter().map(|(client, clock)| (client.get(), *clock)));
        clocks.sort_unstable();
        // One at a time, so that a large accept is never in memory in three forms.
        let mut json = String::from("[");
        for (at, changes) in inverse.suggestions.into_iter().enumerate() {
            json.extend([if at > 0 { "," } else { "" }, &encode(&StoredChanges::of(&changes))]);
        }
        let blocks = inverse.blocks.iter().map(|block| public_id(block)).collect();
        Self {
            layout: StoredRoot { fragment, editor },
            blocks,
            clocks,
            amended: inverse.is_amended,
            body: MergeBody::Format2(json + "]"),
        }
    }

    /// The ids of the blocks that the accept changed.
    pub fn blocks(&self) -> Vec<String> {
        self.blocks.clone()
    }

    /// Whether an item is known to have been written after the accept.
    pub(crate) fn is_later(&self, item: ItemId) -> bool {
        let at = self.clocks.binary_search_by_key(&item.client, |(client, _)| *client);
        !self.clocks.is_empty() && at.ok().is_none_or(|at| self.clocks[at].1 <= item.clock)
    }

    pub(crate) fn root(&self) -> Root {
        Root { fragment: self.layout.fragment.clone(), editor: self.layout.editor }
    }

    /// The changes of each suggestion that takes it back. The snapshots of its time are gone, so they count as made `now`.
    pub(crate) fn inverse(&self, schema: &Schema, now: Moment) -> Result<Vec<Vec<Change>>, ForkError> {
        match &self.body {
            MergeBody::Format1(json) => invert_applied(json, schema, now),
            MergeBody::Format2(json) => {
                let stored: Vec<StoredChanges> = decode("merge", json.as_bytes())?;
                stored.into_iter().map(|it| it.into_changes(Some(now)).ok_or_else(|| damaged("merge"))).collect()
            }
        }
    }
}
