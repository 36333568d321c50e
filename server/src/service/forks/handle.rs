//! One caller's way to one fork. An open fork is in its document's task, and a closed one only in the store.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use yfork_content::Schema;
use yfork_forks::{BlockPage, ForkOptions, ReadQuery, Status};

use crate::common::Access;
use crate::common::{ApiError, DocName};
use crate::document;
use crate::document::forks::command::{AcceptRequest, Command, Reply, Request};
use crate::document::forks::error::{CLOSED, closed, no_such_fork};
use crate::document::forks::state::{ForkState, Receipt};
use crate::document::forks::view::{Accepted, Fork};
use crate::service::Services;
use crate::service::auth::Caller;
use crate::store::{ForkHeader, StoreError};

/// Every use checks that the token still holds and grants enough in the fork's document.
#[derive(Clone)]
pub struct ForkHandle {
    pub state: Services,
    pub caller: Caller,
    id: String,
    doc: DocName,
}

impl ForkHandle {
    /// 404 unless the fork is the caller's own.
    pub async fn find(state: &Services, caller: &Caller, id: &str) -> Result<Self, ApiError> {
        let id = id.to_owned();
        let header = state.storage.read(move |store| store.forks().header(&id)).await?;
        let fork = header.and_then(|header| Self::new(state, caller, header)).ok_or_else(no_such_fork)?;
        fork.require(Access::Read).map(|()| fork)
    }

    /// None unless the fork is the caller's own. An agent owns only those that it opened.
    pub fn new(state: &Services, caller: &Caller, header: ForkHeader) -> Option<Self> {
        let is_own = header.owner == caller.user && (caller.agent.is_none() || caller.agent == header.agent);
        is_own.then(|| Self { state: state.clone(), caller: caller.clone(), id: header.id, doc: header.doc })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn doc(&self) -> &DocName {
        &self.doc
    }

    pub async fn get(&self) -> Result<Fork, ApiError> {
        self.require(Access::Read)?;
        self.view(self.call(Request::Get).await).await
    }

    /// The document as it would read with the suggestions accepted. The fork remembers what was read.
    pub async fn blocks(&self, query: ReadQuery) -> Result<BlockPage, ApiError> {
        match self.change(Access::Read, Request::Read(query)).await? {
            Reply::Page(page) => Ok(page),
            _ => Err(wrong_reply()),
        }
    }

    pub async fn schema(&self) -> Result<Schema, ApiError> {
        self.require(Access::Read)?;
        match self.call(Request::Schema).await? {
            Reply::Schema(schema) => Ok(schema),
            _ => Err(wrong_reply()),
        }
    }

    /// What the last run left for the next. It is erased when the fork closes.
    pub async fn memory(&self) -> Result<Option<Value>, ApiError> {
        self.require(Access::Read)?;
        self.call(Request::Saved).await?;
        let id = self.id.clone();
        let memory = self.state.storage.read(move |store| store.forks().memory(&id)).await?;
        let damaged = |_| StoreError::Damaged("a fork's conversation cannot be read".into()).into();
        memory.map(|memory| serde_json::from_str(&memory).map_err(damaged)).transpose()
    }

    /// Ends the run, if one is going, and keeps what it has finished.
    pub async fn stop(&self) -> Result<Fork, ApiError> {
        self.view(self.change(Access::Read, Request::Stop).await).await
    }

    pub async fn accept(&self, request: AcceptRequest) -> Result<Accepted, ApiError> {
        if self.caller.agent.is_some() {
            return Err(ApiError::forbidden("an agent cannot accept; the person it works for reviews the draft"));
        }
        self.require(Access::Write)?;
        self.state.storage.health()?;
        let accept = Request::Accept { request: request.clone(), user_name: self.caller.name.clone() };
        let (receipt, update, fork) = match self.call(accept).await {
            Ok(Reply::Accepted { receipt, update, fork }) => (receipt, update, *fork),
            reply => {
                let state = self.closed_state(reply).await?;
                (repeated_accept(&state, request).ok_or_else(closed)?, None, state.closed_view())
            }
        };
        let update = match (update, receipt.merge) {
            (Some(update), _) => update,
            (None, Some(merge)) => super::merges::update_of(&self.state, &self.doc, merge).await?,
            (None, None) => yrs::Update::EMPTY_V1.into(),
        };
        Ok(Accepted {
            accepted: receipt.accepted,
            skipped: receipt.skipped,
            update: BASE64_STANDARD.encode(update),
            fork,
        })
    }

    /// Gives the ids that it rejected. Without `ids` it also stops the run and closes the fork.
    pub async fn reject(&self, ids: Option<Vec<String>>) -> Result<(Vec<String>, Fork), ApiError> {
        let state = match self.change(Access::Read, Request::Reject(ids.clone())).await {
            Ok(Reply::Reviewed { ids, fork }) => return Ok((ids, *fork)),
            reply => self.closed_state(reply).await?,
        };
        let fork = state.closed_view();
        match ids {
            Some(ids) if state.closed_with(&ids, Status::Rejected) => Ok((ids, fork)),
            None if state.closed.is_some_and(|closed| !closed.by_accept) => {
                let rejected = fork.suggestions.iter().filter(|suggestion| suggestion.status == Status::Rejected);
                Ok((rejected.map(|suggestion| suggestion.id.clone()).collect(), fork))
            }
            _ => Err(closed()),
        }
    }

    /// Proposes stale suggestions again over today's text, and gives their new ids.
    pub async fn rebase(&self, ids: Vec<String>) -> Result<(Vec<String>, Fork), ApiError> {
        match self.change(Access::Suggest, Request::Rebase(ids)).await? {
            Reply::Reviewed { ids, fork } => Ok((ids, *fork)),
            _ => Err(wrong_reply()),
        }
    }

    pub fn require(&self, access: Access) -> Result<(), ApiError> {
        self.state.auth.check(&self.caller, &self.doc)?;
        self.caller.require(&self.doc, access)
    }

    /// Makes a change, and waits until it is on disk.
    pub async fn change(&self, access: Access, request: Request) -> Result<Reply, ApiError> {
        self.require(access)?;
        self.state.storage.health()?;
        self.call(request).await
    }

    pub async fn call(&self, request: Request) -> Result<Reply, ApiError> {
        match self.state.documents.call(&self.doc, command(&self.id, request)).await? {
            document::Reply::Fork(reply) => Ok(reply),
            _ => Err(wrong_reply()),
        }
    }

    /// Waits only for room in the document's mailbox.
    pub async fn send(&self, request: Request) {
        self.state.documents.send(&self.doc, command(&self.id, request)).await;
    }

    /// The fork in a reply, or else in the store if it is closed.
    pub async fn view(&self, reply: Result<Reply, ApiError>) -> Result<Fork, ApiError> {
        match reply {
            Ok(Reply::Fork(fork)) => Ok(*fork),
            reply => Ok(self.closed_state(reply).await?.closed_view()),
        }
    }

    /// The stored state, if `reply` says that the fork is closed.
    async fn closed_state(&self, reply: Result<Reply, ApiError>) -> Result<ForkState, ApiError> {
        let error = reply.err().unwrap_or_else(wrong_reply);
        if error.code != CLOSED {
            return Err(error);
        }
        let id = self.id.clone();
        let stored = self.state.storage.read(move |store| store.forks().state(&id)).await?;
        let state = ForkState::decode(&stored.ok_or_else(no_such_fork)?)?;
        // An open fork that its document lacks was set aside.
        state.closed.is_some().then_some(state).ok_or_else(|| crate::store::StoreError::Damaged("a fork".into()).into())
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
    caller.require(doc, Access::Read)?;
    match state.documents.call(doc, command("", Request::Peek(Box::new(options), query))).await? {
        document::Reply::Fork(Reply::Page(page)) => Ok(page),
        _ => Err(wrong_reply()),
    }
}

/// What to answer when all that an accept asks of a closed fork has been done before.
fn repeated_accept(state: &ForkState, request: AcceptRequest) -> Option<Receipt> {
    state.receipt_for(&request).or_else(|| {
        let accepted = request.suggestions.filter(|ids| state.closed_with(ids, Status::Accepted))?;
        Some(Receipt { asked: None, accepted, skipped: Vec::new(), merge: None })
    })
}

pub fn command(fork: &str, request: Request) -> document::Command {
    document::Command::Fork(Command { fork: fork.to_owned(), request })
}

fn wrong_reply() -> ApiError {
    ApiError::internal("the document answered another question than it was asked")
}
