//! `Idempotency-Key`: a POST that is sent again gets the first answer, and is not done twice.
//!
//! A stored answer names its fork or batch and does not hold it, so it has no draft text. A replay shows it as it is then.
//! Likewise it holds none of a version's users, who may be erased meanwhile.

use std::sync::Arc;
use std::task::Poll;

use axum::body::{Body, to_bytes};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::api::extract::{Json, Path, Upload};
use crate::api::state::AppState;
use crate::common::{ApiError, DocName};
use crate::service::auth::Caller;
use crate::service::batches::BatchHandle;
use crate::service::forks::ForkHandle;
use crate::service::request_key::RequestKey;
use crate::service::versions;
use crate::store::KeptAnswer;

const MAX_KEY_BYTES: usize = 255;

/// The request's key, if its route takes one.
pub fn key_of(request: &Request) -> Option<HeaderValue> {
    let applies = request.method() == Method::POST && request.uri().path().starts_with("/v1/");
    request.headers().get("idempotency-key").filter(|_| applies).cloned()
}

pub async fn once<F: Future<Output = Response> + Send>(
    state: AppState,
    key: HeaderValue,
    request: Request,
    handle: impl FnOnce(Request) -> F + Send + 'static,
) -> Result<Response, ApiError> {
    let (mut parts, body) = request.into_parts();
    let caller = Caller::from_request_parts(&mut parts, &state).await?;
    let key = key.to_str().ok().filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len())).ok_or_else(|| {
        ApiError::invalid_request(format!("Idempotency-Key has 1 to {MAX_KEY_BYTES} ASCII characters"))
    })?;
    let key = hash(json!([caller.user, caller.agent, key]).to_string());
    let lock = state.locks.take(format!("answer {key:?}")).await?;
    // The first request may have been refused while its writes were still queued.
    state.storage.flush().await?;
    let wanted = key.clone();
    if let Some(answer) = state.storage.read(move |store| store.forks().answer(&wanted)).await? {
        return replay(&state, &caller, answer, Request::from_parts(parts, body)).await;
    }
    let key = Arc::new(RequestKey::new(key, caller.user.clone(), hash(parts.uri.to_string())));
    parts.extensions.insert(caller.with_request_key(key.clone()));
    let request = Request::from_parts(parts, hashed(body, key.clone()));
    // A client that hangs up is the likeliest to try again, so the answer is stored even then.
    let recording = tokio::spawn(async move {
        let _lock = lock;
        record(&state, &key, handle(request).await).await
    });
    recording.await.map_err(ApiError::internal)?
}

/// A change that must not be made twice has stored its answer already. This keeps the answers of all the others.
async fn record(state: &AppState, key: &RequestKey, response: Response) -> Result<Response, ApiError> {
    if !(response.status().is_success() && key.take()) {
        return Ok(response);
    }
    let (parts, body) = response.into_parts();
    let bytes = to_bytes(body, usize::MAX).await.map_err(ApiError::internal)?;
    let mut body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    put_batch_aside(&mut body);
    let fork = fork_in(&mut body).map(Value::take).and_then(|fork| fork["id"].as_str().map(String::from));
    state.storage.submit(vec![key.for_answer().write(parts.status.as_u16(), &body, fork)]);
    state.storage.flush().await?;
    Ok(Response::from_parts(parts, bytes.into()))
}

async fn replay(state: &AppState, caller: &Caller, answer: KeptAnswer, request: Request) -> Result<Response, ApiError> {
    let target = hash(request.uri().to_string());
    let (mut parts, body) = request.into_parts();
    let doc = Path::<DocName>::from_request_parts(&mut parts, state).await;
    let Upload(body) = Upload::from_request(Request::from_parts(parts, body), state).await?;
    if target != answer.target || answer.body_hash.is_some_and(|first| first != hash(body)) {
        let message = "this Idempotency-Key was used for a different request; make a new one";
        return Err(ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "idempotency_mismatch", message));
    }
    let mut body: Value = serde_json::from_str(&answer.body).map_err(ApiError::internal)?;
    if let Some(id) = body["batch"].as_str() {
        let batch = json!(BatchHandle::find(state, caller, id).await?.get().await?);
        let is_alone = body.as_object().is_some_and(|fields| fields.len() == 1);
        *(if is_alone { &mut body } else { &mut body["batch"] }) = batch;
    }
    if let Some(id) = answer.fork {
        let place = if body.is_null() { &mut body } else { &mut body["fork"] };
        *place = json!(ForkHandle::find(state, caller, &id).await?.get().await?);
    }
    if let (Ok(Path(doc)), Some(version), Some(_)) = (doc, body["id"].as_str(), body.get("users")) {
        body["users"] = json!(versions::users_of(state, doc, version.to_owned()).await?);
    }
    let mut response = if body.is_null() { Response::default() } else { Json(body).into_response() };
    *response.status_mut() = StatusCode::from_u16(answer.status).map_err(ApiError::internal)?;
    response.headers_mut().insert("idempotent-replayed", HeaderValue::from_static("true"));
    Ok(response)
}

/// Leaves only the id of the batch that an answer is, or has under `batch`.
fn put_batch_aside(body: &mut Value) {
    if body["forks"].is_array() {
        *body = json!({"batch": body["id"]});
    } else if body["batch"].is_object() {
        body["batch"] = body["batch"]["id"].take();
    }
}

/// An answer is a fork, or has one under `fork`, or has none.
fn fork_in(body: &mut Value) -> Option<&mut Value> {
    if body.get("owner").is_some() { Some(body) } else { body.get_mut("fork") }
}

/// Passes the body on as it arrives, and leaves its hash with `key` if it is read to a clean end.
fn hashed(body: Body, key: Arc<RequestKey>) -> Body {
    let mut chunks = body.into_data_stream();
    let mut hasher = Some(Sha256::new());
    Body::from_stream(stream::poll_fn(move |context| {
        let next = chunks.poll_next_unpin(context);
        match &next {
            Poll::Ready(Some(Ok(chunk))) => hasher.iter_mut().for_each(|hasher| hasher.update(chunk)),
            Poll::Ready(Some(Err(_))) => hasher = None,
            Poll::Ready(None) => hasher.take().into_iter().for_each(|hasher| {
                key.set_body_hash(hasher.finalize().to_vec());
            }),
            Poll::Pending => {}
        }
        next
    }))
}

fn hash(data: impl AsRef<[u8]>) -> Vec<u8> {
    Sha256::digest(data).to_vec()
}
