//! One caller's way to one fork. An open fork is in its document's task, and a closed one only in the store.

use std::time::{Duration, Instant};

use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use yfork_content::Schema;
use yfork_forks::{BlockPage, CommentView, ForkOptions, ReadQuery, Signature, Status, TextSelection, Topic};

use crate::common::{Access, ApiError, DocName, clock};
use crate::document::commands::{
    Accept, AcceptReply, AddComment, Amend, Answered, Callable, DecideTool, GetFork, GetSchema, Keyed, Peek, Propose,
    ReadBlocks, ReadComments, Rebase, Reject, RemoveComment, Reviewed, Save, Share, Stop,
};
use crate::document::forks::permission::{ForkAction, Standing, decide};
use crate::document::forks::requests::AcceptRequest;
use crate::document::forks::state::{ForkState, Receipt};
use crate::document::forks::view::{Accepted, ForkStatus, ForkView, Outcome, Person, RunView};
use crate::document::{CommandError, no_such_fork};
use crate::service::Services;
use crate::service::auth::Caller;
use crate::store::{ForkHeader, ForkWrite, Reviewers, StoreError, Write};

/// A stopped run's writer stores what it has finished a moment later. This is the longest wait for that.
const WIND_DOWN_TIME: Duration = Duration::from_secs(2);
const WIND_DOWN_POLL: Duration = Duration::from_millis(10);

/// Every use checks that the token still holds, and that the caller may do that to the fork.
#[derive(Clone)]
pub struct ForkHandle {
    pub state: Services,
    pub caller: Caller,
    header: ForkHeader,
}

/// A command's reply, of which a reviewer may see less than the owner does.
pub trait Reviewable {
    fn hide_from_reviewer(&mut self);
}

impl Reviewable for () {
    fn hide_from_reviewer(&mut self) {}
}

impl Reviewable for ForkView {
    fn hide_from_reviewer(&mut self) {
        Self::hide_from_reviewer(self);
    }
}

impl Reviewable for Reviewed {
    fn hide_from_reviewer(&mut self) {
        self.fork.hide_from_reviewer();
    }
}

impl Reviewable for AcceptReply {
    fn hide_from_reviewer(&mut self) {
        self.fork.hide_from_reviewer();
    }
}

impl Reviewable for BlockPage {
    fn hide_from_reviewer(&mut self) {
        (self.selection, self.cursor) = (None, None);
    }
}

impl ForkHandle {
    /// 404 unless the caller owns or reviews the fork.
    pub async fn find(state: &Services, caller: &Caller, id: &str) -> Result<Self, ApiError> {
        let header = match state.documents.own_fork(id, &caller.user) {
            Some(header) => header,
            None => stored_header(state, id).await?,
        };
        let fork = Self::new(state, caller, header).ok_or_else(no_such_fork)?;
        fork.decide(&fork.header, ForkAction::See).await.map(|_| fork)
    }

    /// None if no access to the document would let the caller see the fork.
    pub fn new(state: &Services, caller: &Caller, header: ForkHeader) -> Option<Self> {
        let may_see = decide(&header, &caller.as_visitor(Access::Write), ForkAction::See).is_ok();
        may_see.then(|| Self { state: state.clone(), caller: caller.clone(), header })
    }

    /// Fails unless the caller may do this now. A share may have been withdrawn while their request was arriving.
    pub async fn permit(&self, action: ForkAction) -> Result<Standing, ApiError> {
        match self.decide(&self.header, action).await? {
            Standing::Owner => Ok(Standing::Owner),
            Standing::Reviewer => self.decide(&stored_header(&self.state, self.id()).await?, action).await,
        }
    }

    async fn decide(&self, header: &ForkHeader, action: ForkAction) -> Result<Standing, ApiError> {
        self.caller.check(self.is_owner().then_some(self.doc()))?;
        decide(header, &self.caller.as_visitor(self.caller.access(self.doc()).await?), action)
    }

    /// Otherwise the caller is a reviewer, if they may see the fork at all.
    pub fn is_owner(&self) -> bool {
        self.header.owner == self.caller.user
    }

    /// As much of a reply as the caller may see.
    fn shown<R: Reviewable>(&self, mut reply: R) -> R {
        if !self.is_owner() {
            reply.hide_from_reviewer();
        }
        reply
    }

    pub fn id(&self) -> &str {
        &self.header.id
    }

    pub fn doc(&self) -> &DocName {
        &self.header.doc
    }

    pub fn batch(&self) -> Option<&str> {
        self.header.batch.as_deref()
    }

    pub async fn get(&self) -> Result<ForkView, ApiError> {
        Ok(self.try_get().await?)
    }

    /// None if the trouble is with this fork's document, so that the caller's other forks can still be shown.
    pub async fn get_if_in_reach(&self) -> Result<Option<ForkView>, ApiError> {
        match self.try_get().await {
            Err(CommandError::Damaged(_)) => Ok(None),
            Err(CommandError::Other(ApiError { status: StatusCode::FORBIDDEN | StatusCode::NOT_FOUND, .. })) => {
                Ok(None)
            }
            view => Ok(Some(view?)),
        }
    }

    async fn try_get(&self) -> Result<ForkView, CommandError> {
        self.decide(&self.header, ForkAction::See).await?;
        let fork = self.or_stored(self.call(GetFork { fork: self.id().into() }).await).await?;
        // The reviewers are read with the content, so nothing that follows a withdrawal can get out.
        self.decide(&ForkHeader { reviewers: fork.reviewers.clone(), ..self.header.clone() }, ForkAction::See).await?;
        Ok(fork)
    }

    /// The document as it would read with the suggestions accepted. The fork remembers what its owner read.
    pub async fn blocks(&self, query: ReadQuery) -> Result<BlockPage, ApiError> {
        let query = ReadQuery { as_reviewer: !self.is_owner(), ..query };
        Ok(self.change(ForkAction::See, ReadBlocks { fork: self.id().into(), query }).await?)
    }

    pub async fn schema(&self) -> Result<Schema, ApiError> {
        self.permit(ForkAction::See).await?;
        Ok(self.call(GetSchema { fork: self.id().into() }).await?)
    }

    /// What the last run left for the next. It is erased when the fork closes.
    pub async fn memory(&self) -> Result<Option<Value>, ApiError> {
        self.permit(ForkAction::Direct).await?;
        self.call(Save {}).await?;
        let id = self.id().to_owned();
        let memory = self.state.storage.read(move |store| store.forks().memory(&id)).await?;
        let damaged = |_| StoreError::Damaged("a fork's conversation cannot be read".into()).into();
        memory.map(|memory| serde_json::from_str(&memory).map_err(damaged)).transpose()
    }

    /// The fork's last run, once its writer has stored how far it came.
    pub async fn last_run(&self) -> Result<Option<RunView>, ApiError> {
        self.permit(ForkAction::Direct).await?;
        let deadline = Instant::now() + WIND_DOWN_TIME;
        loop {
            let run = self.get().await?.run;
            // The usage comes with the writer's last word.
            let is_winding_down =
                |run: &RunView| run.resumable && run.outcome == Some(Outcome::Stopped) && run.usage.is_empty();
            if !run.as_ref().is_some_and(is_winding_down) || Instant::now() > deadline {
                return Ok(run);
            }
            tokio::time::sleep(WIND_DOWN_POLL).await;
        }
    }

    /// Approves or declines a call of the app's tools that the run is waiting with.
    pub async fn decide_tool(&self, call: String, approve: bool) -> Result<ForkView, ApiError> {
        let reply =
            self.change_once(ForkAction::ApproveTool, DecideTool { fork: self.id().into(), call, approve }).await;
        Ok(self.or_stored(reply).await?)
    }

    /// Ends the run, if one is going, and keeps what it has finished.
    pub async fn stop(&self) -> Result<ForkView, ApiError> {
        Ok(self.or_stored(self.change(ForkAction::Direct, Stop { fork: self.id().into() }).await).await?)
    }

    pub async fn accept(&self, request: AcceptRequest) -> Result<Accepted, CommandError> {
        let (user, user_name) = (self.caller.user.clone(), self.caller.name.clone());
        let accept = Accept { fork: self.id().into(), request: request.clone(), user, user_name };
        let (receipt, update, fork) = match self.change(ForkAction::Accept, accept).await {
            Err(CommandError::ForkClosed) => {
                let state = self.stored_state().await?;
                (
                    repeated_accept(&state, request).ok_or(CommandError::ForkClosed)?,
                    None,
                    self.shown(state.closed_view()),
                )
            }
            reply => reply.map(|reply| (reply.receipt, reply.update, reply.fork))?,
        };
        let update = match (update, receipt.merge) {
            (Some(update), _) => update.into(),
            (None, Some(merge)) => super::merges::update_of(&self.state, self.doc(), merge).await?,
            (None, None) => yrs::Update::EMPTY_V1.to_vec(),
        };
        Ok(Accepted {
            accepted: receipt.accepted,
            skipped: receipt.skipped,
            update: BASE64_STANDARD.encode(update),
            fork,
        })
    }

    /// Gives the ids that it rejected. Without `ids` it also stops the run and closes the fork.
    pub async fn reject(&self, ids: Option<Vec<String>>) -> Result<(Vec<String>, ForkView), ApiError> {
        let reviewer =
            (!self.is_owner()).then(|| Person { user: self.caller.user.clone(), name: self.caller.name.clone() });
        let reject = Reject { fork: self.header.clone(), ids: ids.clone(), reviewer };
        let state = match self.change(ForkAction::Reject, reject).await {
            Err(CommandError::ForkClosed) => self.stored_state().await?,
            reply => return Ok(reply.map(|Reviewed { ids, fork }| (ids, fork))?),
        };
        let fork = self.shown(state.closed_view());
        match ids {
            Some(ids) if state.closed_with(&ids, Status::Rejected) => Ok((ids, fork)),
            None if state.closed.is_some_and(|closed| !closed.by_accept) => {
                let rejected = fork.suggestions.iter().filter(|suggestion| suggestion.status == Status::Rejected);
                Ok((rejected.map(|suggestion| suggestion.id.clone()).collect(), fork))
            }
            _ => Err(CommandError::ForkClosed.into()),
        }
    }

    /// Closes a fork whose opening request is being refused after all, and lets that request be tried again.
    pub async fn undo_opening(&self) {
        let forget = self.caller.request_key().map(|key| ForkWrite::ForgetAnswer { key: key.for_answer().key });
        // The request is refused either way, and an empty fork that is left over expires.
        let _ = self.reject(None).await;
        if let Some(forget) = forget {
            let _ = self.state.storage.commit(vec![Write::Fork(forget)]).await;
        }
    }

    /// Proposes stale suggestions again over today's text, and gives their new ids.
    pub async fn rebase(&self, ids: Vec<String>) -> Result<(Vec<String>, ForkView), ApiError> {
        let Reviewed { ids, fork } =
            self.change_once(ForkAction::Suggest, Rebase { fork: self.id().into(), ids }).await?;
        Ok((ids, fork))
    }

    /// Replaces the text that a change inserts, and gives its new id, unless it has nothing left to do.
    pub async fn amend(&self, change: String, after: String) -> Result<(Option<String>, ForkView), ApiError> {
        let amend = Amend { fork: self.id().into(), change, after };
        let Reviewed { mut ids, fork } = self.change_once(ForkAction::Amend, amend).await?;
        Ok((ids.pop(), fork))
    }

    /// The caller, as the writer of a comment now.
    pub fn signature(&self, model: Option<String>) -> Signature {
        let (user, name, agent) = (self.caller.user.clone(), self.caller.name.clone(), self.caller.agent.clone());
        let created_at = clock::rfc3339(clock::now_millis());
        Signature { user, name, agent, model, created_at }
    }

    /// Gives the new comment's id.
    pub async fn comment(&self, text: String, topic: Topic) -> Result<(String, ForkView), ApiError> {
        let add = AddComment { fork: self.id().into(), by: self.signature(None), text, topic };
        let Reviewed { mut ids, fork } = self.change_once(ForkAction::Comment, add).await?;
        Ok((ids.pop().unwrap_or_default(), fork))
    }

    pub async fn remove_comment(&self, comment: String) -> Result<ForkView, ApiError> {
        let only_of = self.permit(ForkAction::Resolve).await.is_err().then(|| self.signature(None));
        Ok(self.change(ForkAction::Comment, RemoveComment { fork: self.id().into(), comment, only_of }).await?)
    }

    /// The comments, with the block ids that a model reads.
    pub async fn comments_for_model(&self) -> Result<Vec<CommentView>, ApiError> {
        self.permit(ForkAction::Direct).await?;
        Ok(self.call(ReadComments { fork: self.id().into() }).await?)
    }

    /// Suggests text in place of selected words, and gives the suggestions' ids.
    pub async fn propose(&self, selection: TextSelection, text: String) -> Result<(Vec<String>, ForkView), ApiError> {
        let propose = Propose { fork: self.id().into(), selection, text };
        let Reviewed { ids, fork } = self.change_once(ForkAction::Suggest, propose).await?;
        Ok((ids, fork))
    }

    /// Replaces the reviewers. With none, the fork is private again.
    pub async fn share(&self, mut reviewers: Reviewers) -> Result<ForkView, ApiError> {
        reviewers.users.retain(|user| *user != self.header.owner);
        let action = if reviewers.is_empty() { ForkAction::Withdraw } else { ForkAction::Share };
        Ok(self
            .change(action, Share { fork: self.id().into(), reviewers, owner_name: self.caller.name.clone() })
            .await?)
    }

    /// Erases what is left of a closed fork.
    pub async fn forget(&self) -> Result<(), ApiError> {
        self.permit(ForkAction::Withdraw).await?;
        if self.get().await?.status != ForkStatus::Closed {
            return Err(ApiError::conflict("open", "the fork is still open; accept or reject it first"));
        }
        let erase = ForkWrite::Erase { doc: self.doc().clone(), fork: self.id().into() };
        Ok(self.state.storage.commit(vec![Write::Fork(erase)]).await?)
    }

    /// Makes a change, and waits until it is on disk.
    pub async fn change<C>(&self, action: ForkAction, command: C) -> Result<C::Reply, CommandError>
    where
        C: Callable<Reply: Reviewable>,
    {
        self.permit(action).await?;
        self.state.storage.health()?;
        Ok(self.shown(self.call(command).await?))
    }

    /// Like `change`, for one that must not be made again when its request is repeated.
    pub async fn change_once<C>(&self, action: ForkAction, command: C) -> Result<C::Reply, CommandError>
    where
        C: Answered + Callable<Reply: Reviewable>,
        Keyed<C>: Callable<Reply = C::Reply>,
    {
        self.permit(action).await?;
        self.state.storage.health()?;
        Ok(self.shown(self.state.documents.call_once(self.doc(), command, self.caller.take_answer_key()).await?))
    }

    /// It checks nothing, and hides nothing of the reply.
    pub(super) async fn call<C: Callable>(&self, command: C) -> Result<C::Reply, CommandError> {
        self.state.documents.call(self.doc(), command).await
    }

    /// The fork in a reply, or else as the store has it, if it is closed or set aside.
    pub async fn or_stored(&self, reply: Result<ForkView, CommandError>) -> Result<ForkView, CommandError> {
        Ok(self.shown(match reply {
            Err(CommandError::ForkClosed) => self.stored_state().await?.closed_view(),
            Err(CommandError::ForkDamaged) => {
                let unreadable = |_| ForkState::new(self.header.clone(), clock::now_millis());
                self.stored_state().await.unwrap_or_else(unreadable).damaged_view()
            }
            reply => reply?,
        }))
    }

    async fn stored_state(&self) -> Result<ForkState, CommandError> {
        let id = self.id().to_owned();
        let stored = self.state.storage.read(move |store| store.forks().state(&id)).await?;
        Ok(ForkState::decode(&stored.ok_or_else(no_such_fork)?)?)
    }
}

async fn stored_header(state: &Services, id: &str) -> Result<ForkHeader, ApiError> {
    let id = id.to_owned();
    state.storage.read(move |store| store.forks().header(&id)).await?.ok_or_else(no_such_fork)
}

/// A document's blocks as a new fork would read them, for a caller who may only read or has opened none.
pub async fn peek(
    state: &Services,
    caller: &Caller,
    doc: &DocName,
    options: ForkOptions,
    query: ReadQuery,
) -> Result<BlockPage, ApiError> {
    caller.require(doc, Access::Read).await?;
    Ok(state.documents.call(doc, Peek { options, query }).await?)
}

/// The answer to an accept of a closed fork, if an earlier accept has already done all that it asks.
fn repeated_accept(state: &ForkState, request: AcceptRequest) -> Option<Receipt> {
    state.receipt_for(&request).or_else(|| {
        let accepted = request.suggestions.filter(|ids| state.closed_with(ids, Status::Accepted))?;
        Some(Receipt { asked: None, accepted, skipped: Vec::new(), merge: None })
    })
}
