//! Counts every request that may store something against its user's quota, whichever route it is for.
//!
//! What a request stores is in its body, or else in its answer, as with a revert or an accept. The few routes that store
//! more than either, such as a copy, spend from the account themselves.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequestParts, MatchedPath, Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::TryStreamExt;

use super::extract::Path;
use super::state::AppState;
use crate::common::{ApiError, DocName};
use crate::service::auth::Caller;
use crate::service::quotas::{Amount, REQUEST_BYTES};

/// A user who is at the limit may still use these routes and every DELETE. They make room or store next to nothing,
/// and the owner of a shared draft must always be able to take it back.
const ALWAYS_ALLOWED: [&str; 4] = ["/reject", "/stop", "/messages", "/share"];

pub async fn meter(State(state): State<AppState>, request: Request, next: Next) -> Result<Response, ApiError> {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("", MatchedPath::as_str);
    if !route.starts_with("/v1/") || !matches!(*request.method(), Method::POST | Method::PUT | Method::PATCH) {
        return Ok(next.run(request).await);
    }
    let (mut parts, body) = request.into_parts();
    let caller = Caller::from_request_parts(&mut parts, &state).await?;
    let account = state.quotas.account(&caller);
    match account.reserve(Amount::bytes(REQUEST_BYTES)).await {
        Ok(_) => {}
        // The key's answer would be stored, and these requests can be repeated without one.
        Err(_) if ALWAYS_ALLOWED.iter().any(|end| route.ends_with(end)) => {
            drop(parts.headers.remove("idempotency-key"))
        }
        Err(refusal) => return Err(refusal),
    }
    let named = Path::<HashMap<String, String>>::from_request_parts(&mut parts, &state).await;
    let mut named = named.map(|path| path.0).unwrap_or_default();
    let (doc, fork) = (named.remove("doc"), named.remove("id").filter(|_| route.starts_with("/v1/forks/")));
    let (body, received) = counted(body);
    let running = next.run(Request::from_parts(parts, body));
    // A stream of operations is stored as it arrives, so it counts even if its client hangs up.
    let (report, outcome) = tokio::sync::oneshot::channel();
    tokio::spawn(async move {
        let (is_success, answer_bytes) = outcome.await.unwrap_or((false, 0));
        let doc = match (doc, fork) {
            (Some(doc), _) => DocName::parse(&doc).ok().filter(|_| is_success),
            (None, Some(fork)) => document_of_fork(&state, &caller, fork, is_success).await,
            (None, None) => None,
        };
        if doc.is_some() || is_success {
            account.count(doc.as_ref(), REQUEST_BYTES + received.load(Ordering::Relaxed) + answer_bytes);
        }
    });
    let response = running.await;
    let _ = report.send((response.status().is_success(), response.body().size_hint().lower() as usize));
    Ok(response)
}

/// The body, and how many bytes it has or has had so far.
fn counted(body: Body) -> (Body, Arc<AtomicUsize>) {
    let known = body.size_hint().exact();
    let bytes = Arc::new(AtomicUsize::new(known.unwrap_or(0).min(u32::MAX.into()) as usize));
    if known.is_some() {
        return (body, bytes);
    }
    let count = bytes.clone();
    let stream = body.into_data_stream().inspect_ok(move |chunk| _ = count.fetch_add(chunk.len(), Ordering::Relaxed));
    (Body::from_stream(stream), bytes)
}

/// The document that a request to a fork counts against. After a failure, that is only so if the caller owns the fork.
async fn document_of_fork(state: &AppState, caller: &Caller, fork: String, is_success: bool) -> Option<DocName> {
    let header = state.storage.read(move |store| store.forks().header(&fork)).await.ok()??;
    (is_success || header.owner == caller.user).then_some(header.doc)
}
