//! What the server knows of a fork, beside the engine's suggestions.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use yfork_content::Editor;
use yfork_forks::{CommentView, OnConflict, Signature, Status, SuggestionView, suggestion_of};

use super::permission::Standing;
use super::requests::AcceptRequest;
use super::stored::{StoredClosing, StoredForkState, StoredReason, StoredReceipt, convert_all};
pub use super::view::is_unsettled;
use super::view::{ForkStatus, ForkView, Outcome, Person, RunError, RunView};
use crate::common::DocName;
use crate::common::clock::rfc3339;
use crate::common::metrics::METRICS;
use crate::document::effect::Effect;
use crate::document::transaction::Transaction;
use crate::store::{ForkHeader, ForkWrite, Reviewers, StoreError, Write};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForkState {
    pub id: String,
    pub doc: DocName,
    pub owner: String,
    pub agent: Option<String>,
    pub title: Option<String>,
    /// The root that it changes. Forks of format 1 did not note it.
    pub fragment: Option<String>,
    pub editor: Option<Editor>,
    /// The merge that it proposes to take back.
    pub reverts: Option<String>,
    pub created_at: i64,
    pub used_at: i64,
    pub run: Option<RunView>,
    /// The model behind each suggestion that the last run's model did not write.
    pub earlier_models: HashMap<String, Option<String>>,
    pub receipts: Vec<Receipt>,
    pub closed: Option<Closed>,
    pub reviewers: Reviewers,
    pub batch: Option<String>,
    /// From the token that shared it.
    pub owner_name: Option<String>,
    /// The reviewers who have accepted or rejected some of it.
    pub reviewed_by: Vec<Person>,
    /// Empty until it closes.
    pub reasons: Vec<RejectionReason>,
}

/// A comment by the reviewer who rejected the fork.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RejectionReason {
    pub id: String,
    pub text: String,
    pub by: Signature,
}

impl From<RejectionReason> for CommentView {
    fn from(RejectionReason { id, text, by }: RejectionReason) -> Self {
        Self { id, text, by, block: None, quote: None, reply_to: None, change: None, range: None, outdated: false }
    }
}

impl From<RejectionReason> for StoredReason {
    fn from(RejectionReason { id, text, by }: RejectionReason) -> Self {
        Self { id, text, user: by.user, name: by.name, created_at: by.created_at }
    }
}

impl From<StoredReason> for RejectionReason {
    fn from(StoredReason { id, text, user, name, created_at }: StoredReason) -> Self {
        Self { id, text, by: Signature { user, name, created_at, ..Signature::default() } }
    }
}

/// What an accept answered, so that its repetition can answer the same.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub asked: Option<BTreeSet<String>>,
    pub accepted: Vec<String>,
    pub skipped: Vec<String>,
    /// None if nothing was written.
    pub merge: Option<String>,
}

/// All that is left of a closed fork's review.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Closed {
    pub by_accept: bool,
    pub suggestions: Vec<Arc<SuggestionView>>,
}

impl ForkState {
    pub fn new(ForkHeader { id, doc, owner, agent, reviewers, batch }: ForkHeader, now: i64) -> Self {
        Self {
            id,
            doc,
            owner,
            agent,
            title: None,
            fragment: None,
            editor: None,
            reverts: None,
            created_at: now,
            used_at: now,
            run: None,
            earlier_models: HashMap::new(),
            receipts: Vec::new(),
            closed: None,
            reviewers,
            batch,
            owner_name: None,
            reviewed_by: Vec::new(),
            reasons: Vec::new(),
        }
    }

    pub fn decode(stored: &str) -> Result<Self, StoreError> {
        // serde's message could quote a prompt.
        let unreadable = |_| StoreError::Damaged("a fork's state cannot be read".into());
        let stored: StoredForkState = serde_json::from_str(stored).map_err(unreadable)?;
        let receipt = |StoredReceipt { asked, accepted, skipped, merge }| Receipt { asked, accepted, skipped, merge };
        let closed = |StoredClosing { by_accept, suggestions }| Closed {
            by_accept,
            suggestions: suggestions.into_iter().map(|it| Arc::new(it.into())).collect(),
        };
        Ok(Self {
            id: stored.id,
            doc: stored.doc,
            owner: stored.owner,
            agent: stored.agent,
            title: stored.title,
            fragment: stored.fragment,
            editor: stored.editor.map(Into::into),
            reverts: stored.reverts,
            created_at: stored.created_at,
            used_at: stored.used_at,
            run: stored.run.map(Into::into),
            earlier_models: stored.earlier_models,
            receipts: stored.receipts.into_iter().map(receipt).collect(),
            closed: stored.closed.map(closed),
            reviewers: stored.reviewers.into(),
            batch: stored.batch,
            owner_name: stored.owner_name,
            reviewed_by: convert_all(stored.reviewed_by),
            reasons: convert_all(stored.reasons),
        })
    }

    fn encode(self) -> String {
        let receipt = |Receipt { asked, accepted, skipped, merge }| StoredReceipt { asked, accepted, skipped, merge };
        let closed =
            |Closed { by_accept, suggestions }| StoredClosing { by_accept, suggestions: convert_all(suggestions) };
        let stored = StoredForkState {
            id: self.id,
            doc: self.doc,
            owner: self.owner,
            agent: self.agent,
            title: self.title,
            fragment: self.fragment,
            editor: self.editor.map(Into::into),
            reverts: self.reverts,
            created_at: self.created_at,
            used_at: self.used_at,
            run: self.run.map(Into::into),
            earlier_models: self.earlier_models,
            receipts: self.receipts.into_iter().map(receipt).collect(),
            closed: self.closed.map(closed),
            reviewers: self.reviewers.into(),
            batch: self.batch,
            owner_name: self.owner_name,
            reviewed_by: convert_all(self.reviewed_by),
            reasons: convert_all(self.reasons),
        };
        serde_json::to_string(&stored).expect("a fork's state is plain JSON")
    }

    pub fn header(&self) -> ForkHeader {
        ForkHeader {
            id: self.id.clone(),
            doc: self.doc.clone(),
            owner: self.owner.clone(),
            agent: self.agent.clone(),
            reviewers: self.reviewers.clone(),
            batch: self.batch.clone(),
        }
    }

    pub fn write(&self) -> Write {
        Write::Fork(ForkWrite::Put {
            header: self.header(),
            is_open: self.closed.is_none(),
            used_at: self.used_at,
            state: self.clone().encode(),
        })
    }

    pub fn is_running(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.outcome.is_none())
    }

    pub fn model(&self) -> Option<&String> {
        self.run.as_ref()?.model.as_ref()
    }

    /// The names of the models that wrote these suggestions.
    pub fn models_of(&self, suggestions: &[String]) -> Option<String> {
        let model_of = |id: &String| self.earlier_models.get(suggestion_of(id)).map_or(self.model(), Option::as_ref);
        let models: BTreeSet<_> = suggestions.iter().filter_map(model_of).map(String::as_str).collect();
        (!models.is_empty()).then(|| Vec::from_iter(models).join(", "))
    }

    /// The fork with these suggestions, while a tool call is or is not being written.
    pub fn view(&self, suggestions: Vec<Arc<SuggestionView>>, is_writing: bool) -> ForkView {
        let has_work = suggestions.iter().any(is_unsettled);
        let status = match self.run.as_ref().map(|run| run.outcome) {
            _ if self.closed.is_some() => ForkStatus::Closed,
            Some(None) if is_writing => ForkStatus::Writing,
            Some(None) => ForkStatus::Thinking,
            Some(Some(Outcome::Failed)) => ForkStatus::Error,
            _ if has_work => ForkStatus::Reviewing,
            Some(Some(Outcome::Refused | Outcome::Truncated | Outcome::StepLimit)) => ForkStatus::Error,
            _ => ForkStatus::Open,
        };
        ForkView {
            id: self.id.clone(),
            doc: self.doc.clone(),
            owner: self.owner.clone(),
            role: Standing::Owner,
            owner_name: self.owner_name.clone(),
            agent: self.agent.clone(),
            title: self.title.clone(),
            batch: self.batch.clone(),
            fragment: self.fragment.clone(),
            editor: self.editor,
            status,
            created_at: rfc3339(self.created_at),
            run: self.run.clone(),
            suggestions,
            comments: convert_all(self.reasons.clone()),
            reviewers: self.reviewers.clone(),
            reviewed_by: self.reviewed_by.clone(),
        }
    }

    pub fn closed_view(&self) -> ForkView {
        self.view(self.closed.as_ref().map_or_else(Vec::new, |closed| closed.suggestions.clone()), false)
    }

    /// How a fork that is set aside reads, so that its owner can find it and reject it.
    pub fn damaged_view(mut self) -> ForkView {
        let error = RunError::new("damaged", "the draft's stored data is damaged; reject it, and start again");
        self.run.get_or_insert_default().end(Outcome::Failed, Some(error));
        self.view(Vec::new(), false)
    }

    /// Ends a run that was going when the state was stored.
    pub fn interrupt_run(&mut self) {
        if let Some(run) = self.run.as_mut().filter(|run| run.outcome.is_none()) {
            run.end(Outcome::Failed, Some(RunError::interrupted()));
        }
    }

    /// Forgets every word that was written in or about the fork, stores it as closed, and tells those who follow it.
    pub fn close(
        &mut self,
        mut suggestions: Vec<Arc<SuggestionView>>,
        by_accept: bool,
        transaction: &mut Transaction,
    ) -> ForkView {
        suggestions.iter_mut().for_each(|it| Arc::make_mut(it).forget_text());
        self.run.iter_mut().for_each(RunView::erase_words);
        (self.title, self.earlier_models) = Default::default();
        self.closed = Some(Closed { by_accept, suggestions });
        self.used_at = transaction.now.millis;
        transaction.writes.push(self.write());
        transaction.afterwards.push(Effect::ForkChanged(Arc::new(self.header())));
        METRICS.closed_forks.with_label_values(&[if by_accept { "accept" } else { "reject" }]).inc();
        self.closed_view()
    }

    /// The answer to an earlier accept that asked the same.
    pub fn receipt_for(&self, request: &AcceptRequest) -> Option<Receipt> {
        let asked = request.suggestions.clone().map(BTreeSet::from_iter);
        let may_skip = request.on_conflict == OnConflict::Skip;
        self.receipts.iter().find(|receipt| receipt.asked == asked && (may_skip || receipt.skipped.is_empty())).cloned()
    }

    /// Whether the fork was closed with all these suggestions or changes in this status.
    pub fn closed_with(&self, ids: &[String], status: Status) -> bool {
        let settled = self.closed.iter().flat_map(|closed| &closed.suggestions);
        let settled = settled.flat_map(|it| it.statuses());
        let settled: HashSet<_> = settled.filter(|(_, theirs)| *theirs == status).map(|(id, _)| id).collect();
        ids.iter().all(|id| settled.contains(id.as_str()))
    }
}

/// Tells one caller's reads without a fork from those of others.
pub fn reader_name(user: &str, agent: Option<&str>) -> String {
    format!("{user:?} {agent:?}")
}
