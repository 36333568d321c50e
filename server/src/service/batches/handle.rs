//! One caller's way to one batch. What they may do to it follows from what they may do to each of its forks.

use axum::http::StatusCode;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use yfork_forks::Status;

use super::applying::{self, CONCURRENT_DOCUMENTS, lock_batch};
use super::view::{BatchEntry, BatchSummary, BatchView};
use crate::common::ids::random_id;
use crate::common::{Access, ApiError, DocName};
use crate::document::CommandError;
use crate::document::commands::{Reject, Share};
use crate::document::forks::permission::{ForkAction, Standing, decide};
use crate::document::forks::view::Person;
use crate::service::Services;
use crate::service::auth::Caller;
use crate::service::forks::listing::{open_handles, views_in_reach};
use crate::service::forks::{ForkHandle, NewFork, opening};
use crate::service::named_locks::NamedLock;
use crate::store::{BatchMember, BatchWrite, ForkHeader, Reviewers, StoredBatch, Write};

/// Reading a batch loads every document in it.
const MAX_FORKS: usize = 2000;

pub struct BatchHandle {
    pub(super) state: Services,
    pub(super) caller: Caller,
    pub(super) stored: StoredBatch,
    pub(super) members: Vec<BatchMember>,
}

pub async fn create(state: &Services, caller: &Caller, title: Option<String>) -> Result<BatchHandle, ApiError> {
    opening::check_title(title.as_deref())?;
    let _lock = opening::reserve_place(state, &caller.user, None).await?;
    let id = random_id();
    let create = BatchWrite::Create { owner: caller.user.clone(), agent: caller.agent.clone(), title };
    let answer = caller.take_answer_key().map(|key| key.write(201, &json!({"batch": id}), None));
    state.storage.commit([Write::Batch(id.clone(), create)].into_iter().chain(answer).collect()).await?;
    BatchHandle::find(state, caller, &id).await
}

/// The open batches in which the caller has this standing, oldest first.
pub async fn list(state: &Services, caller: &Caller, standing: Standing) -> Result<Vec<BatchSummary>, ApiError> {
    let mut ids = Vec::new();
    if standing == Standing::Owner {
        let owner = caller.user.clone();
        ids = state.storage.read(move |store| store.batches().in_use(&owner)).await?;
    } else {
        for fork in open_handles(state, caller, None, Some(standing)).await? {
            ids.extend(fork.batch().map(String::from).filter(|id| !ids.contains(id)));
        }
    }
    let mut batches = Vec::new();
    for id in ids {
        match BatchHandle::find(state, caller, &id).await {
            Err(error) if is_refusal(&error) => {}
            found => batches.push(BatchSummary::from(&found?.stored)),
        }
    }
    Ok(batches)
}

impl BatchHandle {
    /// 404 unless the caller owns the batch, or takes part in it and may see one of its forks.
    pub async fn find(state: &Services, caller: &Caller, id: &str) -> Result<Self, ApiError> {
        let batch = Self::load(state, caller, id).await?;
        let standing = batch.permit(ForkAction::See);
        if standing == Ok(Standing::Owner) {
            return Ok(batch);
        }
        if standing.is_ok() || batch.is_owners() {
            for member in &batch.members {
                if batch.fork_for(member, ForkAction::See).await?.is_some() {
                    return Ok(batch);
                }
            }
        }
        Err(no_such_batch())
    }

    /// Opens a fork in a batch. An agent may also add to one that the person it works for has opened.
    pub async fn open_fork(
        state: &Services,
        caller: &Caller,
        id: &str,
        doc: &DocName,
        new: NewFork,
    ) -> Result<ForkHandle, ApiError> {
        let mut batch = Self::load(state, caller, id).await?;
        if !(batch.is_owners() && batch.stored.agent.is_none()) {
            Self::find(state, caller, id).await?.permit(ForkAction::Suggest)?;
        }
        let _lock = batch.lock().await?;
        batch.require_open()?;
        if batch.members.len() >= MAX_FORKS {
            let message = format!("a batch holds up to {MAX_FORKS} forks; open another batch");
            return Err(ApiError::too_large(message));
        }
        let fork = opening::create(state, caller, doc, NewFork { batch: Some(id.to_owned()), ..new }).await?;
        // An agent cannot share, so what it adds stays private until the owner shares the batch again.
        if !batch.stored.reviewers.is_empty() && caller.agent.is_none() {
            fork.share(batch.stored.reviewers).await?;
        }
        Ok(fork)
    }

    pub async fn get(&self) -> Result<BatchView, ApiError> {
        let handles =
            self.members.iter().filter_map(|it| ForkHandle::new(&self.state, &self.caller, it.header.clone()));
        Ok(BatchView::new(&self.stored, views_in_reach(handles.collect()).await?))
    }

    /// Rejects every fork, and closes the batch. The owner's goes whole, even where they have lost a document.
    pub async fn reject(mut self) -> Result<(Vec<BatchEntry>, BatchView), ApiError> {
        let _lock = self.lock().await?;
        let standing = self.permit(ForkAction::Reject)?;
        if self.stored.accepted.is_some() {
            self.require_open()?;
        }
        if standing == Standing::Reviewer || self.caller.agent.is_some() {
            self.require_for_all(self.open_members(), ForkAction::Reject).await?;
        }
        let reviewer = (standing == Standing::Reviewer)
            .then(|| Person { user: self.caller.user.clone(), name: self.caller.name.clone() });
        let rejects = self.open_members().map(|member| {
            let reject = Reject { fork: member.header.clone(), ids: None, reviewer: reviewer.clone() };
            async { unless_closed(self.state.documents.call(&member.header.doc, reject).await) }
        });
        run_all(rejects.collect()).await?;
        self.write(vec![BatchWrite::ForgetAccept, BatchWrite::Close]).await?;
        let batch = self.get().await?;
        let rejected = batch.forks.iter().flat_map(|fork| {
            let rejected = fork.suggestions.iter().filter(|it| it.status == Status::Rejected);
            rejected.map(|it| BatchEntry { fork: fork.id.clone(), doc: fork.doc.clone(), id: it.id.clone() })
        });
        Ok((rejected.collect(), batch))
    }

    /// Replaces the reviewers of the batch and of its open forks. One that the owner can no longer see is withdrawn.
    pub async fn share(mut self, mut reviewers: Reviewers) -> Result<BatchView, ApiError> {
        reviewers.users.retain(|user| *user != self.stored.owner);
        let action = if reviewers.is_empty() { ForkAction::Withdraw } else { ForkAction::Share };
        self.permit(action)?;
        let _lock = self.lock().await?;
        self.require_open()?;
        let checks = self.open_members().map(|member| async {
            let reviewers = self.fork_for(member, action).await?.map(|_| reviewers.clone()).unwrap_or_default();
            let share = Share { fork: member.header.id.clone(), reviewers, owner_name: self.caller.name.clone() };
            Ok((member.header.doc.clone(), share))
        });
        let shares = run_all(checks.collect()).await?;
        // The batch comes first, since the reviewers of its forks look for it as soon as they hear of one.
        self.write(vec![BatchWrite::Share(reviewers)]).await?;
        let documents = &self.state.documents;
        let shares =
            shares.into_iter().map(|(doc, share)| async move { unless_closed(documents.call(&doc, share).await) });
        run_all(shares.collect()).await?;
        self.reload().await?;
        self.get().await
    }

    /// What the caller could do to a fork with the batch's owner and reviewers, given full access to its document.
    pub(super) fn permit(&self, action: ForkAction) -> Result<Standing, ApiError> {
        self.caller.check(None)?;
        let StoredBatch { id, owner, agent, reviewers, .. } = self.stored.clone();
        let model = ForkHeader { doc: DocName::parse(&id)?, id, owner, agent, reviewers, batch: None };
        decide(&model, &self.caller.as_visitor(Access::Write), action)
            .map_err(|error| if error.status == StatusCode::NOT_FOUND { no_such_batch() } else { error })
    }

    /// Fails unless the caller may do this to every one of these forks. The error names no document that they cannot see.
    pub(super) async fn require_for_all<'a>(
        &self,
        members: impl Iterator<Item = &'a BatchMember>,
        action: ForkAction,
    ) -> Result<(), ApiError> {
        let checks = Vec::from_iter(members.map(|member| self.fork_for(member, action)));
        if checks.is_empty() {
            // The request could still close the batch, so it takes what the forks that the caller sees would take.
            return run_all(self.members.iter().map(|member| self.fork_for(member, action)).collect()).await.map(drop);
        }
        if run_all(checks).await?.iter().all(Option::is_some) {
            return Ok(());
        }
        Err(ApiError::forbidden(
            "the batch also holds drafts that you cannot see; review those that you can one by one",
        ))
    }

    /// None if the caller may not see the fork, and an error if they may see it but not do this.
    pub(super) async fn fork_for(
        &self,
        member: &BatchMember,
        action: ForkAction,
    ) -> Result<Option<ForkHandle>, ApiError> {
        let Some(fork) = ForkHandle::new(&self.state, &self.caller, member.header.clone()) else { return Ok(None) };
        match fork.permit(ForkAction::See).await {
            Err(error) if is_refusal(&error) => return Ok(None),
            seen => seen?,
        };
        if action != ForkAction::See {
            fork.permit(action).await.map_err(|error| in_document(fork.doc(), error))?;
        }
        Ok(Some(fork))
    }

    pub(super) fn open_members(&self) -> impl Iterator<Item = &BatchMember> {
        self.members.iter().filter(|member| member.is_open)
    }

    pub(super) fn require_open(&self) -> Result<(), ApiError> {
        if self.stored.is_closed {
            Err(ApiError::conflict("closed", "the batch is closed; open a new one"))
        } else {
            Ok(())
        }
    }

    /// Waits for whatever else is changing the batch, finishes an accept that was interrupted, and reads it again.
    pub(super) async fn lock(&mut self) -> Result<NamedLock, ApiError> {
        let lock = lock_batch(&self.state, &self.stored.id).await?;
        self.state.storage.health()?;
        self.reload().await?;
        if self.stored.accepting.is_some() {
            applying::finish(&self.state, &self.stored.id).await?;
            self.reload().await?;
        }
        Ok(lock)
    }

    pub(super) async fn reload(&mut self) -> Result<(), ApiError> {
        *self = Self::load(&self.state, &self.caller, &self.stored.id).await?;
        Ok(())
    }

    async fn write(&mut self, writes: Vec<BatchWrite>) -> Result<(), ApiError> {
        let writes = writes.into_iter().map(|write| Write::Batch(self.stored.id.clone(), write));
        self.state.storage.commit(writes.collect()).await?;
        self.reload().await
    }

    /// It checks nothing.
    async fn load(state: &Services, caller: &Caller, id: &str) -> Result<Self, ApiError> {
        let id = id.to_owned();
        let (stored, members) =
            state.storage.read(move |store| store.batches().find(&id)).await?.ok_or_else(no_such_batch)?;
        Ok(Self { state: state.clone(), caller: caller.clone(), stored, members })
    }

    /// Whether the caller is its owner, or any agent of theirs.
    fn is_owners(&self) -> bool {
        self.caller.user == self.stored.owner
    }
}

/// Works on several documents at once, and gives the results in order.
pub(super) async fn run_all<T>(work: Vec<impl Future<Output = Result<T, ApiError>>>) -> Result<Vec<T>, ApiError> {
    stream::iter(work).buffered(CONCURRENT_DOCUMENTS).try_collect().await
}

pub(super) fn in_document(doc: &DocName, error: ApiError) -> ApiError {
    ApiError { message: format!("in the document \"{doc}\": {error}"), ..error }
}

/// Anyone may settle one fork of a batch by itself at any time.
fn unless_closed<T>(reply: Result<T, CommandError>) -> Result<(), ApiError> {
    match reply {
        Ok(_) | Err(CommandError::ForkClosed) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

fn is_refusal(error: &ApiError) -> bool {
    matches!(error.status, StatusCode::FORBIDDEN | StatusCode::NOT_FOUND)
}

/// Someone else's batch gets the same answer as one that never existed.
fn no_such_batch() -> ApiError {
    ApiError::not_found("not_found", "there is no such batch")
}
