//! One caller's way to one fork. An open fork is in its document's task, and a closed one only in the store.

use std::time::{Duration, Instant};

use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use yfork_content::Schema;
use yfork_forks::{BlockPage, ForkOptions, ReadQuery, Status};

use crate::common::Access;
use crate::common::{ApiError, DocName, clock};
use crate::document::commands::{
    Accept, Amend, Answered, Callable, DecideTool, GetFork, GetSchema, Keyed, Peek, ReadBlocks, Rebase, Reject,
    Reviewed, Save, Stop,
};
use crate::document::forks::requests::AcceptRequest;
use crate::document::forks::state::{ForkState, Receipt};
use crate::document::forks::view::{Accepted, ForkView, Outcome, RunView};
use crate::document::{CommandError, no_such_fork};
use crate::service::Services;
use crate::service::auth::Caller;
use crate::store::{ForkHeader, ForkWrite, StoreError, Write};

/// A stopped run's writer stores what it has finished a moment later. This is the longest wait for that.
const WIND_DOWN_TIME: Duration = Duration::from_secs(2);
const WIND_DOWN_POLL: Duration = Duration::from_millis(10);

/// Every use checks that the token still holds and grants enough in the fork's document.
#[derive(Clone)]
pub struct ForkHandle {
    pub state: Services,
    pub caller: Caller,
    header: ForkHeader,
}

impl ForkHandle {
    /// 404 unless the fork is the caller's own.
    pub async fn find(state: &Services, caller: &Caller, id: &str) -> Result<Self, ApiError> {
        let id = id.to_owned();
        let header = state.storage.read(move |store| store.forks().header(&id)).await?;
        let fork = header.and_then(|header| Self::new(state, caller, header)).ok_or_else(no_such_fork)?;
        fork.require(Access::Read).await.map(|()| fork)
    }

    /// None unless the fork is the caller's own. An agent owns only those that it opened.
    pub fn new(state: &Services, caller: &Caller, header: ForkHeader) -> Option<Self> {
        let is_own = header.owner == caller.user && (caller.agent.is_none() || caller.agent == header.agent);
        is_own.then(|| Self { state: state.clone(), caller: caller.clone(), header })
    }

    pub fn id(&self) -> &str {
        &self.header.id
    }

    pub fn doc(&self) -> &DocName {
        &self.header.doc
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
        self.require(Access::Read).await?;
        self.or_stored(self.call(GetFork { fork: self.id().into() }).await).await
    }

    /// The document as it would read with the suggestions accepted. The fork remembers what was read.
    pub async fn blocks(&self, query: ReadQuery) -> Result<BlockPage, ApiError> {
        Ok(self.change(Access::Read, ReadBlocks { fork: self.id().into(), query }).await?)
    }

    pub async fn schema(&self) -> Result<Schema, ApiError> {
        self.require(Access::Read).await?;
        Ok(self.call(GetSchema { fork: self.id().into() }).await?)
    }

    /// What the last run left for the next. It is erased when the fork closes.
    pub async fn memory(&self) -> Result<Option<Value>, ApiError> {
        self.require(Access::Read).await?;
        self.call(Save).await?;
        let id = self.id().to_owned();
        let memory = self.state.storage.read(move |store| store.forks().memory(&id)).await?;
        let damaged = |_| StoreError::Damaged("a fork's conversation cannot be read".into()).into();
        memory.map(|memory| serde_json::from_str(&memory).map_err(damaged)).transpose()
    }

    /// The fork's last run, once its writer has stored how far it came.
    pub async fn last_run(&self) -> Result<Option<RunView>, ApiError> {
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
        if self.caller.agent.is_some() {
            return Err(ApiError::forbidden("an agent cannot approve a tool call; the person it works for does"));
        }
        let reply = self.change_once(Access::Suggest, DecideTool { fork: self.id().into(), call, approve }).await;
        Ok(self.or_stored(reply).await?)
    }

    /// Ends the run, if one is going, and keeps what it has finished.
    pub async fn stop(&self) -> Result<ForkView, ApiError> {
        Ok(self.or_stored(self.change(Access::Read, Stop { fork: self.id().into() }).await).await?)
    }

    pub async fn accept(&self, request: AcceptRequest) -> Result<Accepted, CommandError> {
        if self.caller.agent.is_some() {
            return Err(ApiError::forbidden("an agent cannot accept; the person it works for reviews the draft").into());
        }
        let (user, user_name) = (self.caller.user.clone(), self.caller.name.clone());
        let accept = Accept { fork: self.id().into(), request: request.clone(), user, user_name };
        let (receipt, update, fork) = match self.change(Access::Write, accept).await {
            Err(CommandError::ForkClosed) => {
                let state = self.stored_state().await?;
                (repeated_accept(&state, request).ok_or(CommandError::ForkClosed)?, None, state.closed_view())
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
        let state = match self.change(Access::Read, Reject { fork: self.header.clone(), ids: ids.clone() }).await {
            Err(CommandError::ForkClosed) => self.stored_state().await?,
            reply => return Ok(reply.map(|Reviewed { ids, fork }| (ids, fork))?),
        };
        let fork = state.closed_view();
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
        let Reviewed { ids, fork } = self.change_once(Access::Suggest, Rebase { fork: self.id().into(), ids }).await?;
        Ok((ids, fork))
    }

    /// Replaces the text that a change inserts, and gives its new id, unless it has nothing left to do.
    pub async fn amend(&self, change: String, after: String) -> Result<(Option<String>, ForkView), ApiError> {
        let amend = Amend { fork: self.id().into(), change, after };
        let Reviewed { mut ids, fork } = self.change_once(Access::Suggest, amend).await?;
        Ok((ids.pop(), fork))
    }

    pub async fn require(&self, access: Access) -> Result<(), ApiError> {
        self.caller.require(self.doc(), access).await.map(drop)
    }

    /// Makes a change, and waits until it is on disk.
    pub async fn change<C: Callable>(&self, access: Access, command: C) -> Result<C::Reply, CommandError> {
        self.require(access).await?;
        self.state.storage.health()?;
        self.call(command).await
    }

    /// Like `change`, for one that must not be made again when its request is repeated.
    pub async fn change_once<C>(&self, access: Access, command: C) -> Result<C::Reply, CommandError>
    where
        C: Answered + Callable,
        Keyed<C>: Callable<Reply = C::Reply>,
    {
        self.require(access).await?;
        self.state.storage.health()?;
        self.state.documents.call_once(self.doc(), command, self.caller.take_answer_key()).await
    }

    pub async fn call<C: Callable>(&self, command: C) -> Result<C::Reply, CommandError> {
        self.state.documents.call(self.doc(), command).await
    }

    /// The fork in a reply, or else as the store has it, if it is closed or set aside.
    pub async fn or_stored(&self, reply: Result<ForkView, CommandError>) -> Result<ForkView, CommandError> {
        match reply {
            Err(CommandError::ForkClosed) => Ok(self.stored_state().await?.closed_view()),
            Err(CommandError::ForkDamaged) => {
                let unreadable = |_| ForkState::new(self.header.clone(), clock::now_millis());
                Ok(self.stored_state().await.unwrap_or_else(unreadable).damaged_view())
            }
            reply => reply,
        }
    }

    async fn stored_state(&self) -> Result<ForkState, CommandError> {
        let id = self.id().to_owned();
        let stored = self.state.storage.read(move |store| store.forks().state(&id)).await?;
        Ok(ForkState::decode(&stored.ok_or_else(no_such_fork)?)?)
    }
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

/// What to answer when all that an accept asks of a closed fork has been done before.
fn repeated_accept(state: &ForkState, request: AcceptRequest) -> Option<Receipt> {
    state.receipt_for(&request).or_else(|| {
        let accepted = request.suggestions.filter(|ids| state.closed_with(ids, Status::Accepted))?;
        Some(Receipt { asked: None, accepted, skipped: Vec::new(), merge: None })
    })
}
