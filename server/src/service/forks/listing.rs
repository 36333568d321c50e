//! Finding the forks that a caller owns or reviews.

use futures_util::{StreamExt, stream};

use super::ForkHandle;
use crate::common::{Access, ApiError, DocName};
use crate::document::forks::permission::Standing;
use crate::document::forks::state::ForkState;
use crate::document::forks::view::{ForkStatus, ForkView};
use crate::service::Services;
use crate::service::auth::Caller;
use crate::store::Store;

/// How many documents a list reads at once.
const CONCURRENT_READS: usize = 8;

/// The open forks in which the caller has this standing, oldest first, in one document or in all that they may read.
pub async fn list(
    state: &Services,
    caller: &Caller,
    doc: Option<&DocName>,
    standing: Standing,
) -> Result<Vec<ForkView>, ApiError> {
    let mut forks = views_in_reach(open_handles(state, caller, doc, Some(standing)).await?).await?;
    forks.retain(|fork| fork.status != ForkStatus::Closed);
    Ok(forks)
}

/// The caller's closed forks of which a reviewer accepted or rejected something, oldest first.
pub async fn list_reviewed(
    state: &Services,
    caller: &Caller,
    doc: Option<&DocName>,
) -> Result<Vec<ForkView>, ApiError> {
    require_readable(caller, doc).await?;
    let owner = caller.user.clone();
    let stored = state.storage.read(move |store| store.forks().closed_with_others(&owner)).await?;
    let states = stored.iter().filter_map(|stored| ForkState::decode(stored).ok());
    let wanted = states.filter(|fork| !fork.reviewed_by.is_empty() && doc.is_none_or(|doc| *doc == fork.doc));
    views_in_reach(wanted.filter_map(|fork| ForkHandle::new(state, caller, fork.header())).collect()).await
}

/// Handles to the open forks in which the caller has this standing, or any. Whether they may read each fork's document
/// has yet to be checked.
pub async fn open_handles(
    state: &Services,
    caller: &Caller,
    doc: Option<&DocName>,
    standing: Option<Standing>,
) -> Result<Vec<ForkHandle>, ApiError> {
    require_readable(caller, doc).await?;
    let (user, prefixes) = (caller.user.clone(), prefixes_in_reach(caller, doc));
    let read = move |store: &dyn Store| {
        let mut headers = Vec::new();
        if standing != Some(Standing::Reviewer) {
            headers = store.forks().open_of(&user)?;
        }
        if standing != Some(Standing::Owner) {
            headers.extend(store.forks().shared_with(&user, |doc| prefixes.iter().any(|it| doc.starts_with(it)))?);
        }
        Ok(headers)
    };
    let wanted = state.storage.read(read).await?.into_iter().filter(|header| doc.is_none_or(|doc| *doc == header.doc));
    Ok(wanted.filter_map(|header| ForkHandle::new(state, caller, header)).collect())
}

/// Every wanted document that the caller may read starts with one of these.
pub fn prefixes_in_reach(caller: &Caller, doc: Option<&DocName>) -> Vec<String> {
    doc.map_or_else(|| caller.readable_prefixes(), |doc| vec![doc.to_string()])
}

async fn require_readable(caller: &Caller, doc: Option<&DocName>) -> Result<(), ApiError> {
    let Some(doc) = doc else { return Ok(()) };
    caller.require(doc, Access::Read).await.map(drop)
}

pub async fn views_in_reach(handles: Vec<ForkHandle>) -> Result<Vec<ForkView>, ApiError> {
    let mut views =
        stream::iter(handles).map(|fork| async move { fork.get_if_in_reach().await }).buffered(CONCURRENT_READS);
    let mut forks = Vec::new();
    while let Some(view) = views.next().await {
        forks.extend(view?);
    }
    Ok(forks)
}
