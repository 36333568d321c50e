//! Counts every request that may store something against its user's quota, whichever route it is for.
//!
//! What a request stores is in its body, or else in its answer, as with a revert or an accept. The few routes that store
//! more than either, such as a copy, spend from the account themselves.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequestParts, MatchedPath, RawPathParams, Request};
use axum::http::Method;
use axum::response::Response;
use futures_util::TryStreamExt;

use super::state::AppState;
use crate::common::{ApiError, DocName};
use crate::service::auth::Caller;
use crate::service::quotas::{Account, Amount, REQUEST_BYTES};
use crate::store::Storage;

/// A user who is at the limit may still use these routes and every DELETE. They make room or store next to nothing,
/// and the owner of a shared draft must always be able to take it back.
const ALWAYS_ALLOWED: [&str; 4] = ["/reject", "/stop", "/messages", "/share"];

/// Counts a request against its user's quota when it is dropped. A stream of operations is stored as it arrives, so it
/// must count even if its client hangs up.
pub struct Tally {
    account: Account,
    subject: Option<Subject>,
    received: Arc<AtomicUsize>,
    is_success: bool,
    answer_bytes: usize,
}

/// What a request counts against.
enum Subject {
    Document(DocName),
    /// The document of a fork that the caller owns.
    OwnFork(DocName),
    /// A fork that only the store knows.
    StoredFork {
        id: String,
        user: String,
        storage: Storage,
    },
}

/// Gives no tally for a request that stores nothing.
pub async fn begin(state: &AppState, request: Request) -> Result<(Request, Option<Tally>), ApiError> {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("", MatchedPath::as_str);
    if !route.starts_with("/v1/") || !matches!(*request.method(), Method::POST | Method::PUT | Method::PATCH) {
        return Ok((request, None));
    }
    let (mut parts, body) = request.into_parts();
    let caller = Caller::from_request_parts(&mut parts, state).await?;
    let account = state.quotas.account(&caller);
    match account.reserve(Amount::bytes(REQUEST_BYTES)).await {
        Ok(_) => {}
        // The key's answer would be stored, and these requests can be repeated without one.
        Err(_) if ALWAYS_ALLOWED.iter().any(|end| route.ends_with(end)) => {
            drop(parts.headers.remove("idempotency-key"))
        }
        Err(refusal) => return Err(refusal),
    }
    let named = RawPathParams::from_request_parts(&mut parts, state).await;
    let subject = named.iter().flatten().find_map(|parameter| match parameter {
        ("doc", doc) => DocName::parse(doc).ok().map(Subject::Document),
        ("id", id) if route.starts_with("/v1/forks/") => Some(match state.documents.own_fork(id, &caller.user) {
            Some(header) => Subject::OwnFork(header.doc),
            None => {
                Subject::StoredFork { id: id.to_owned(), user: caller.user.clone(), storage: state.storage.clone() }
            }
        }),
        _ => None,
    });
    let (body, received) = counted(body);
    Ok((
        Request::from_parts(parts, body),
        Some(Tally { account, subject, received, is_success: false, answer_bytes: 0 }),
    ))
}

impl Tally {
    pub fn end(mut self, response: &Response) {
        (self.is_success, self.answer_bytes) =
            (response.status().is_success(), response.body().size_hint().lower() as usize);
    }
}

impl Drop for Tally {
    /// A failure counts only against a fork that the caller owns.
    fn drop(&mut self) {
        let (account, is_success) = (self.account.clone(), self.is_success);
        let bytes = REQUEST_BYTES + self.received.load(Ordering::Relaxed) + self.answer_bytes;
        let count = move |doc: Option<DocName>| {
            if doc.is_some() || is_success {
                account.count(doc.as_ref(), bytes);
            }
        };
        match self.subject.take() {
            None => count(None),
            Some(Subject::Document(doc)) => count(is_success.then_some(doc)),
            Some(Subject::OwnFork(doc)) => count(Some(doc)),
            Some(Subject::StoredFork { id, user, storage }) => drop(tokio::spawn(async move {
                let header = storage.read(move |store| store.forks().header(&id)).await.ok().flatten();
                count(header.filter(|header| is_success || header.owner == user).map(|header| header.doc));
            })),
        }
    }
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
