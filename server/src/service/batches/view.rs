//! Batches as their owners and reviewers see them.

use serde::Serialize;
use utoipa::ToSchema;

use crate::common::DocName;
use crate::common::clock::rfc3339;
use crate::document::forks::view::{ForkStatus, ForkView, is_unsettled};
use crate::store::{Reviewers, StoredBatch};

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BatchSummary {
    pub id: String,
    /// Reviewers see it too. Null once the batch is accepted or rejected.
    pub title: Option<String>,
    owner: String,
    /// The agent that opened it for its owner.
    agent: Option<String>,
    created_at: String,
    reviewers: Reviewers,
}

impl From<&StoredBatch> for BatchSummary {
    fn from(batch: &StoredBatch) -> Self {
        let StoredBatch { id, title, owner, agent, created_at, reviewers, .. } = batch.clone();
        Self { id, title, owner, agent, created_at: rfc3339(created_at), reviewers }
    }
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Batch)]
pub struct BatchView {
    #[serde(flatten)]
    pub summary: BatchSummary,
    pub status: BatchStatus,
    /// Those that the caller may see, open and closed, oldest first.
    pub forks: Vec<ForkView>,
}

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum BatchStatus {
    Open,
    Reviewing,
    Accepting,
    Closed,
}

impl BatchView {
    pub fn new(batch: &StoredBatch, forks: Vec<ForkView>) -> Self {
        let is_settled = !forks.is_empty() && forks.iter().all(|fork| fork.status == ForkStatus::Closed);
        let status = if batch.accepting.is_some() {
            BatchStatus::Accepting
        } else if batch.is_closed || is_settled {
            BatchStatus::Closed
        } else if forks.iter().flat_map(|fork| &fork.suggestions).any(is_unsettled) {
            BatchStatus::Reviewing
        } else {
            BatchStatus::Open
        };
        Self { summary: batch.into(), status, forks }
    }
}

/// One suggestion or change in a batch.
#[derive(Debug, Serialize, ToSchema)]
pub struct BatchEntry {
    pub fork: String,
    pub doc: DocName,
    /// Its id in that fork.
    pub id: String,
}
