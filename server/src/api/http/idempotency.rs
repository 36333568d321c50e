//! `Idempotency-Key`: a POST that is sent again gets the first answer, and is not done twice.
//!
//! A stored answer names its fork and does not hold it, so it has no draft text. A replay shows the fork as it is then.

use std::sync::Arc;
use std::task::Poll;

use axum::body::{Body, to_bytes};
use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::api::extract::{Json, Upload};
use crate::api::state::AppState;
use crate::common::ApiError;
use crate::service::auth::Caller;
use crate::service::forks::ForkHandle;
use crate::store::{Answer, ForkWrite, Write};

const MAX_KEY_BYTES: usize = 255;

pub async fn once(State(state): State<AppState>, request: Request, next: Next) -> Result<Response, ApiError> {
    let applies = request.method() == Method::POST && request.uri().path().starts_with("/v1/");
    let Some(key) = request.headers().get("idempotency-key").filter(|_| applies) else {
        return Ok(next.run(request).await);
    };
    let (key, (mut parts, body)) = (key.clone(), request.into_parts());
    let caller = Caller::from_request_parts(&mut parts, &state).await?;
    let request = Request::from_parts(parts, body);
    let key = key.to_str().ok().filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len())).ok_or_else(|| {
        ApiError::bad_request("invalid_request", format!("Idempotency-Key has 1 to {MAX_KEY_BYTES} ASCII characters"))
    })?;
    let key = hash(json!([caller.user, caller.agent, key]).to_string());
    let turn = state.turns.take(format!("answer {key:?}")).await?;
    let wanted = key.clone();
    if let Some(answer) = state.storage.read(move |store| store.forks().answer(&wanted)).await? {
        return replay(&state, &caller, answer, request).await;
    }
    // A client that hangs up is the likeliest to try again, so the answer is stored even then.
    let recording = tokio::spawn(async move {
        let _turn = turn;
        record(&state, &caller, key, request, next).await
    });
    recording.await.map_err(ApiError::internal)?
}

async fn record(
    state: &AppState,
    caller: &Caller,
    key: Vec<u8>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let target = hash(request.uri().to_string());
    let body_hash = Arc::default();
    let (parts, body) = next.run(request.map(|body| hashed(body, Arc::clone(&body_hash)))).await.into_parts();
    let bytes = to_bytes(body, usize::MAX).await.map_err(ApiError::internal)?;
    let mut body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    // A refusal changed nothing and may be tried again. A tool call that broke off did change something.
    if parts.status.is_success() || body.get("results").is_some() {
        let fork = fork_in(&mut body).map(Value::take).and_then(|fork| fork["id"].as_str().map(String::from));
        let body_hash = body_hash.lock().take();
        let answer = Answer { target, body_hash, status: parts.status.as_u16(), body: body.to_string(), fork };
        state.storage.submit(vec![Write::Fork(ForkWrite::Answer { key, user: caller.user.clone(), answer })]);
        state.storage.flush().await?;
    }
    Ok(Response::from_parts(parts, bytes.into()))
}

async fn replay(state: &AppState, caller: &Caller, answer: Answer, request: Request) -> Result<Response, ApiError> {
    let target = hash(request.uri().to_string());
    let Upload(body) = Upload::from_request(request, state).await?;
    if target != answer.target || answer.body_hash.is_some_and(|first| first != hash(body)) {
        let message = "this Idempotency-Key was used for a different request; make a new one";
        return Err(ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "idempotency_mismatch", message));
    }
    let mut body: Value = serde_json::from_str(&answer.body).map_err(ApiError::internal)?;
    if let Some(id) = answer.fork {
        let place = if body.is_null() { &mut body } else { &mut body["fork"] };
        *place = json!(ForkHandle::find(state, caller, &id).await?.get().await?);
    }
    let mut response = if body.is_null() { Response::default() } else { Json(body).into_response() };
    *response.status_mut() = StatusCode::from_u16(answer.status).map_err(ApiError::internal)?;
    response.headers_mut().insert("idempotent-replayed", HeaderValue::from_static("true"));
    Ok(response)
}

/// An answer is a fork, or has one under `fork`, or has none.
fn fork_in(body: &mut Value) -> Option<&mut Value> {
    if body.get("owner").is_some() { Some(body) } else { body.get_mut("fork") }
}

/// Passes the body on as it arrives, and leaves its hash in `result` if it is read to a clean end.
fn hashed(body: Body, result: Arc<Mutex<Option<Vec<u8>>>>) -> Body {
    let mut chunks = body.into_data_stream();
    let mut hasher = Some(Sha256::new());
    Body::from_stream(stream::poll_fn(move |context| {
        let next = chunks.poll_next_unpin(context);
        match &next {
            Poll::Ready(Some(Ok(chunk))) => hasher.iter_mut().for_each(|hasher| hasher.update(chunk)),
            Poll::Ready(Some(Err(_))) => hasher = None,
            Poll::Ready(None) => hasher.take().into_iter().for_each(|hasher| {
                *result.lock() = Some(hasher.finalize().to_vec());
            }),
            Poll::Pending => {}
        }
        next
    }))
}

fn hash(data: impl AsRef<[u8]>) -> Vec<u8> {
    Sha256::digest(data).to_vec()
}
