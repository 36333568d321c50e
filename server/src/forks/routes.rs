//! The HTTP routes and the socket of forks.

use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;
use yfork_core::content::Format;
use yfork_core::fork::{BlockPage, ReadQuery, Start, Status};

use super::{AcceptRequest, Applied, CallOptions, Fork, ForkHandle, NewFork, OperationResult, events, history};
use crate::auth::Caller;
use crate::http::extract::{Json, Path, Query};
use crate::socket::{Target, Upgrade};
use crate::{ApiError, AppState, DocName};

const DEFAULT_PAGE: usize = 1000;
const MAX_PAGE: usize = 10_000;
const MAX_MODEL_BYTES: usize = 200;
/// How many chunks of a body, if they are there already, go to the document as one.
const CHUNKS_AT_ONCE: usize = 1024;

pub fn routes() -> Router<AppState> {
    Router::new()
        .route("/v1/docs/{doc}/forks", get(list_in_document).post(create))
        .route("/v1/docs/{doc}/merges", get(history::list))
        .route("/v1/docs/{doc}/merges/{id}/revert", post(history::revert))
        .route("/v1/events", get(events::events))
        .route("/v1/forks", get(list))
        .route("/v1/forks/{id}", get(async |fork: ForkHandle| fork.get().await.map(Json)))
        .route("/v1/forks/{id}/blocks", get(blocks))
        .route("/v1/forks/{id}/operations", post(operations))
        .route("/v1/forks/{id}/stop", post(async |fork: ForkHandle| fork.stop().await.map(Json)))
        .route("/v1/forks/{id}/accept", post(accept))
        .route("/v1/forks/{id}/reject", post(reject))
        .route("/v1/forks/{id}/rebase", post(rebase))
        .route("/v1/forks/{id}/sync", get(watch))
}

/// The caller's fork whose id is in the path.
impl FromRequestParts<AppState> for ForkHandle {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, ApiError> {
        let caller = Caller::from_request_parts(parts, state).await?;
        let Path(id) = Path::<String>::from_request_parts(parts, state).await?;
        Self::find(state, &caller, &id).await
    }
}

async fn create(
    State(state): State<AppState>,
    caller: Caller,
    Path(doc): Path<DocName>,
    Json(new): Json<NewFork>,
) -> Result<(StatusCode, Json<Fork>), ApiError> {
    let fork = super::create(&state, &caller, &doc, new).await?;
    Ok((StatusCode::CREATED, Json(fork.get().await?)))
}

#[derive(Serialize)]
struct Listing {
    forks: Vec<Fork>,
}

async fn list(State(state): State<AppState>, caller: Caller) -> Result<Json<Listing>, ApiError> {
    super::list(&state, &caller, None).await.map(|forks| Json(Listing { forks }))
}

async fn list_in_document(
    State(state): State<AppState>,
    caller: Caller,
    Path(doc): Path<DocName>,
) -> Result<Json<Listing>, ApiError> {
    super::list(&state, &caller, Some(&doc)).await.map(|forks| Json(Listing { forks }))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BlocksQuery {
    format: Format,
    find: String,
    kind: String,
    after: String,
    limit: Option<usize>,
    short_ids: bool,
}

async fn blocks(fork: ForkHandle, Query(query): Query<BlocksQuery>) -> Result<Json<BlockPage>, ApiError> {
    let query = ReadQuery {
        format: query.format,
        start: given(query.after).map_or(Start::Top, Start::After),
        limit: query.limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE),
        find: given(query.find),
        kind: given(query.kind),
        short_ids: query.short_ids,
    };
    fork.blocks(query).await.map(Json)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OperationsQuery {
    format: Format,
    base: String,
    model: String,
}

#[derive(Serialize)]
struct Operated {
    results: Vec<OperationResult>,
    fork: Fork,
}

async fn operations(fork: ForkHandle, Query(query): Query<OperationsQuery>, body: Body) -> Result<Response, ApiError> {
    if query.model.len() > MAX_MODEL_BYTES {
        return Err(ApiError::bad_request("invalid_request", format!("model is over {MAX_MODEL_BYTES} bytes")));
    }
    if !matches!(query.format, Format::Html | Format::Markdown | Format::Text) {
        return Err(ApiError::bad_request("invalid_request", "operations are written in html, markdown or text"));
    }
    let patience = fork.state.limits.request_timeout;
    let mut chunks = body.into_data_stream().ready_chunks(CHUNKS_AT_ONCE);
    let mut timed_out = false;
    let input = stream::unfold((&mut chunks, &mut timed_out), async move |(chunks, timed_out)| {
        let ready = timeout(patience, chunks.next()).await.inspect_err(|_| *timed_out = true).ok()??;
        let ready = Vec::from_iter(ready.into_iter().map_while(Result::ok));
        (!ready.is_empty()).then(|| (ready.concat().into(), (chunks, timed_out)))
    });
    let applied = fork.apply(CallOptions { format: query.format, base: given(query.base) }, given(query.model), input).await;
    // Closing on a client that is still sending could destroy the answer before it is read.
    tokio::spawn(timeout(patience, chunks.count()));
    let Applied { results, error, fork } = applied?;
    let Some(mut error) = error else { return Ok(Json(Operated { results, fork }).into_response()) };
    if timed_out {
        error.message = format!("the body paused for over {patience:?} (--request-timeout)");
    }
    let status = match error.code.as_str() {
        "too_large" => StatusCode::PAYLOAD_TOO_LARGE,
        "interrupted" => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    };
    Ok((status, Json(json!({"error": error, "results": results}))).into_response())
}

async fn accept(fork: ForkHandle, Json(request): Json<AcceptRequest>) -> Result<Response, ApiError> {
    let error = match fork.accept(request).await {
        Err(error) if error.code == "stale" => error,
        result => return result.map(|accepted| Json(accepted).into_response()),
    };
    let stale = fork.get().await?.suggestions.into_iter().filter(|suggestion| suggestion.status == Status::Stale);
    let stale = stale.map(|it| json!({"id": it.id, "block": it.block, "reason": it.reason, "current": it.current}));
    let body = json!({"error": {"code": error.code, "message": error.message}, "stale": Vec::from_iter(stale)});
    Ok((error.status, Json(body)).into_response())
}

// A misspelt "suggestions" would otherwise reject everything.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Named<T> {
    suggestions: T,
}

async fn reject(fork: ForkHandle, Json(named): Json<RejectRequest>) -> Result<impl IntoResponse, ApiError> {
    let (rejected, fork) = fork.reject(named.suggestions).await?;
    Ok(Json(json!({"rejected": rejected, "fork": fork})))
}

type RejectRequest = Named<Option<Vec<String>>>;

async fn rebase(fork: ForkHandle, Json(named): Json<Named<Vec<String>>>) -> Result<impl IntoResponse, ApiError> {
    let (rebased, fork) = fork.rebase(named.suggestions).await?;
    Ok(Json(json!({"rebased": rebased, "fork": fork})))
}

async fn watch(upgrade: Upgrade, id: Result<Path<String>, ApiError>) -> Response {
    upgrade.serve(|state, caller| async move {
        let fork = ForkHandle::find(&state, &caller, &id?.0).await?;
        Ok(Target { doc: fork.doc().clone(), fork: Some(fork.id().to_owned()) })
    })
}

/// An empty query parameter counts as left out.
fn given(parameter: String) -> Option<String> {
    (!parameter.is_empty()).then_some(parameter)
}
