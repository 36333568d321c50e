//! Carrying out an accept that has been checked and stored.
//!
//! Each fork stores its receipt with its document's change, and a fork that has the receipt changes nothing. So any
//! node can take an unfinished accept from the start again, and no progress has to be kept.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use yfork_forks::OnConflict;

use crate::common::{ApiError, DocName};
use crate::document::CommandError;
use crate::document::commands::{Accept, AcceptChecked};
use crate::document::forks::requests::AcceptRequest;
use crate::service::Services;
use crate::service::named_locks::NamedLock;
use crate::store::{BatchWrite, Write, damaged};

/// How many documents a batch works on at once, so that they can share an fsync.
pub const CONCURRENT_DOCUMENTS: usize = 8;
const RETRY_PAUSE: Duration = Duration::from_secs(2);

/// An accept that has begun. Its JSON belongs to the store's format.
#[derive(Serialize, Deserialize)]
pub struct BegunAccept {
    pub user: String,
    pub user_name: Option<String>,
    pub parts: Vec<ForkPart>,
}

/// What an accept takes of one fork. Its JSON belongs to the store's format.
#[derive(Serialize, Deserialize)]
pub struct ForkPart {
    pub fork: String,
    pub doc: DocName,
    pub ids: Vec<String>,
}

pub fn decode<T: DeserializeOwned>(stored: &str) -> Result<T, ApiError> {
    Ok(serde_json::from_str(stored).map_err(damaged)?)
}

/// Whoever changes a batch holds this.
pub async fn lock_batch(state: &Services, id: &str) -> Result<NamedLock, ApiError> {
    state.locks.take(lock_name(id)).await
}

fn lock_name(id: &str) -> String {
    format!("batch {id}")
}

/// Stores the accept and carries it out. Once it is stored, it will be finished even after a crash.
pub async fn begin(state: &Services, id: &str, accept: BegunAccept, lock: NamedLock) -> Result<NamedLock, ApiError> {
    let (state, id) = (state.clone(), id.to_owned());
    // On a task of its own, so that it goes on when the client hangs up.
    let applying = tokio::spawn(async move {
        state
            .storage
            .commit(vec![Write::Batch(id.clone(), BatchWrite::BeginAccept(json!(accept).to_string()))])
            .await?;
        finish(&state, &id).await.map(|()| lock)
    });
    applying.await.map_err(ApiError::internal)?
}

/// Carries out the batch's accept, if it has one. The caller holds its lock.
pub async fn finish(state: &Services, id: &str) -> Result<(), ApiError> {
    let Some((accepting, accept)) = begun(state, id).await? else { return Ok(()) };
    let applying = Vec::from_iter(accept.parts.iter().map(|part| apply(state, &accept, part)));
    // One document that fails must not hold up the others.
    let applied: Vec<_> = stream::iter(applying).buffered(CONCURRENT_DOCUMENTS).collect().await;
    if let Some(error) = applied.into_iter().find_map(Result::err) {
        tracing::warn!(batch = id, code = %error.code, "a batch's accept was interrupted, and will be tried again");
        return Err(ApiError::unavailable(
            "accepting",
            "the batch's accept was interrupted, and will finish by itself",
        ));
    }
    let wanted = id.to_owned();
    let found = state.storage.read(move |store| store.batches().find(&wanted)).await?;
    let is_settled = found.is_some_and(|(_, members)| members.iter().all(|member| !member.is_open));
    let end = BatchWrite::EndAccept { accepting, accepted: json!(accept.parts).to_string() };
    let writes = [end].into_iter().chain(is_settled.then_some(BatchWrite::Close));
    Ok(state.storage.commit(writes.map(|write| Write::Batch(id.to_owned(), write)).collect()).await?)
}

/// Fails only if another try may succeed. What can never be accepted stays in its fork, and is reported as skipped.
async fn apply(state: &Services, accept: &BegunAccept, part: &ForkPart) -> Result<(), ApiError> {
    if state.is_stopping() {
        return Err(ApiError::shutting_down());
    }
    let request = AcceptRequest { suggestions: Some(part.ids.clone()), on_conflict: OnConflict::Skip, schema: None };
    let (fork, user, user_name) = (part.fork.clone(), accept.user.clone(), accept.user_name.clone());
    match state.documents.call(&part.doc, AcceptChecked(Accept { fork, request, user, user_name })).await {
        Err(CommandError::Other(error)) if error.status.is_server_error() && error.code != "damaged" => Err(error),
        _ => Ok(()),
    }
}

/// The accept that a batch has begun, as it is stored and as it reads.
async fn begun(state: &Services, id: &str) -> Result<Option<(String, BegunAccept)>, ApiError> {
    let id = id.to_owned();
    let found = state.storage.read(move |store| store.batches().find(&id)).await?;
    let accepting = found.and_then(|(batch, _)| batch.accepting);
    accepting.map(|stored| decode(&stored).map(|accept| (stored, accept))).transpose()
}

/// Finishes the accepts that a crash, a lost node or a failing store has left. It runs until the server stops.
pub async fn finish_accepts(state: Services) {
    loop {
        // Each failure has been logged, and the next round tries again.
        for id in state.storage.read(|store| store.batches().accepting()).await.unwrap_or_default() {
            if let Ok(Some(_lock)) = state.locks.try_take(lock_name(&id)).await {
                let _ = finish(&state, &id).await;
            }
        }
        tokio::select! {
            () = tokio::time::sleep(RETRY_PAUSE) => {}
            () = state.stopping() => return,
        }
    }
}

/// Finishes the accepts that would otherwise write a user's name after their erasure.
pub async fn finish_accepts_naming(state: &Services, user: &str) -> Result<(), ApiError> {
    for id in state.storage.read(|store| store.batches().accepting()).await? {
        if begun(state, &id).await?.is_some_and(|(_, accept)| accept.user == user) {
            let _lock = lock_batch(state, &id).await?;
            finish(state, &id).await?;
        }
    }
    Ok(())
}
