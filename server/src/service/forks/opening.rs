//! Opening forks.

use serde::Deserialize;
use utoipa::ToSchema;
use yfork_forks::ForkOptions;

use super::ForkHandle;
use crate::common::ids::random_id;
use crate::common::{Access, ApiError, DocName};
use crate::document::commands::Open;
use crate::document::forks::permission::ForkAction;
use crate::document::no_such_fork;
use crate::service::Services;
use crate::service::auth::Caller;
use crate::service::named_locks::NamedLock;
use crate::store::{ForkHeader, Reviewers};

const MAX_TITLE_BYTES: usize = 1000;

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
pub struct NewFork {
    pub title: Option<String>,
    /// Only a batch sets this, once it has let the fork in.
    #[serde(skip)]
    pub batch: Option<String>,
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
    NewFork { title, batch, options }: NewFork,
    revert: Option<(String, Vec<u8>)>,
) -> Result<ForkHandle, ApiError> {
    caller.require(doc, access).await?;
    check_title(title.as_deref())?;
    let _lock = reserve_place(state, &caller.user, batch.clone()).await?;
    let header = ForkHeader {
        id: random_id(),
        batch,
        doc: doc.clone(),
        owner: caller.user.clone(),
        agent: caller.agent.clone(),
        reviewers: Reviewers::default(),
    };
    let fork = ForkHandle::new(state, caller, header.clone()).ok_or_else(no_such_fork)?;
    fork.change_once(ForkAction::run_with(access), Open { fork: header, title, options, revert }).await?;
    Ok(fork)
}

pub fn check_title(title: Option<&str>) -> Result<(), ApiError> {
    if title.is_some_and(|title| title.len() > MAX_TITLE_BYTES) {
        let message = format!("the title is over the limit of {MAX_TITLE_BYTES} bytes");
        return Err(ApiError::too_large(message));
    }
    Ok(())
}

/// Fails if the user is at the limit of open forks. All the forks of a batch share one place.
pub async fn reserve_place(state: &Services, user: &str, batch: Option<String>) -> Result<NamedLock, ApiError> {
    let lock = lock_opening(state, user).await?;
    let (owner, limit) = (user.to_owned(), state.limits.max_open_forks);
    if state.storage.read(move |store| store.batches().places_taken(&owner, batch.as_deref())).await? >= limit {
        let message = format!("you have {limit} open forks, the limit (--max-open-forks); accept or reject some");
        return Err(ApiError::too_many("too_many_forks", message));
    }
    Ok(lock)
}

/// A user's forks open one after another, so that each is counted before the next.
pub async fn lock_opening(state: &Services, user: &str) -> Result<NamedLock, ApiError> {
    state.locks.take(format!("forks {user}")).await
}
