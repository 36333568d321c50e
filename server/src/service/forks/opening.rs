//! Opening forks.

use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;
use yfork_forks::ForkOptions;

use super::ForkHandle;
use crate::common::Access;
use crate::common::{ApiError, DocName};
use crate::document::commands::Open;
use crate::document::forks::permission::ForkAction;
use crate::document::no_such_fork;
use crate::service::Services;
use crate::service::auth::Caller;
use crate::store::{ForkHeader, Reviewers};

const MAX_TITLE_BYTES: usize = 1000;

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
pub struct NewFork {
    pub title: Option<String>,
    #[serde(flatten)]
    pub options: ForkOptions,
}

pub async fn create(state: &Services, caller: &Caller, doc: &DocName, new: NewFork) -> Result<ForkHandle, ApiError> {
    open(state, caller, doc, new, None).await
}

/// Opens a fork for a run, which takes less access if that is a question.
pub async fn create_for_run(
    state: &Services,
    caller: &Caller,
    doc: &DocName,
    new: NewFork,
    is_question: bool,
) -> Result<ForkHandle, ApiError> {
    open_with(caller.access_to_run(is_question), state, caller, doc, new, None).await
}

/// `revert` is the id and the record of a merge to take back.
pub async fn open(
    state: &Services,
    caller: &Caller,
    doc: &DocName,
    new: NewFork,
    revert: Option<(String, Vec<u8>)>,
) -> Result<ForkHandle, ApiError> {
    open_with(Access::Suggest, state, caller, doc, new, revert).await
}

async fn open_with(
    access: Access,
    state: &Services,
    caller: &Caller,
    doc: &DocName,
    NewFork { title, options }: NewFork,
    revert: Option<(String, Vec<u8>)>,
) -> Result<ForkHandle, ApiError> {
    caller.require(doc, access).await?;
    if title.as_ref().is_some_and(|title| title.len() > MAX_TITLE_BYTES) {
        let message = format!("the title is over the limit of {MAX_TITLE_BYTES} bytes");
        return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message));
    }
    let _lock = lock_opening(state, &caller.user).await?;
    let (owner, limit) = (caller.user.clone(), state.limits.max_open_forks);
    if state.storage.read(move |store| store.forks().open_of(&owner)).await?.len() >= limit {
        let message = format!("you have {limit} open forks, the limit (--max-open-forks); accept or reject some");
        return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "too_many_forks", message));
    }
    let id = format!("{:032x}", rand::random::<u128>());
    let header = ForkHeader {
        id,
        doc: doc.clone(),
        owner: caller.user.clone(),
        agent: caller.agent.clone(),
        reviewers: Reviewers::default(),
    };
    let fork = ForkHandle::new(state, caller, header.clone()).ok_or_else(no_such_fork)?;
    fork.change_once(ForkAction::run_with(access), Open { fork: header, title, options, revert }).await?;
    Ok(fork)
}

/// A user's forks open one after another, so that each is counted before the next.
pub async fn lock_opening(state: &Services, user: &str) -> Result<crate::service::named_locks::NamedLock, ApiError> {
    state.locks.take(format!("forks {user}")).await
}
