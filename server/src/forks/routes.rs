//! The HTTP routes and the socket of forks.

use axum::Router;
use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use serde::{Deserialize, Serialize};
use serde_json::json;
use yfork_core::content::Format;
use yfork_core::fork::{BlockPage, ReadQuery, Start, Status};

use super::{AcceptRequest, Fork, ForkHandle, NewFork, erasure, events, history, operations};
use crate::assistant::{self, RunRequest};
use crate::auth::{Access, Caller};
use crate::http::extract::{Json, Path, Query};
use crate::socket::{Target, Upgrade};
use crate::{ApiError, AppState, DocName};

const DEFAULT_PAGE: usize = 1000;
const MAX_PAGE: usize = 10_000;

pub fn routes() -> Router<AppState> {
    Router::new()
        .route("/v1/docs/{doc}/forks", get(list_in_document).post(create))
        .route("/v1/docs/{doc}/merges", get(history::list))
        .route("/v1/docs/{doc}/merges/{id}/revert", post(history::revert))
        .route("/v1/events", get(events::events))
        .route("/v1/forks", get(list))
        .route("/v1/forks/{id}", get(async |fork: ForkHandle| fork.get().await.map(Json)))
        .route("/v1/forks/{id}/blocks", get(blocks))
        .route("/v1/forks/{id}/operations", post(operations::apply))
        .route("/v1/forks/{id}/stop", post(async |fork: ForkHandle| fork.stop().await.map(Json)))
        .route("/v1/forks/{id}/accept", post(accept))
        .route("/v1/forks/{id}/reject", post(reject))
        .route("/v1/forks/{id}/rebase", post(rebase))
        .route("/v1/forks/{id}/sync", get(watch))
        .route("/v1/users/{sub}", delete(erasure::erase_user))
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

/// A new fork, and perhaps a run to start in it.
#[derive(Deserialize)]
struct Opening {
    #[serde(flatten)]
    new: NewFork,
    #[serde(flatten)]
    run: RunRequest,
}

async fn create(
    State(state): State<AppState>,
    caller: Caller,
    Path(doc): Path<DocName>,
    Json(Opening { new, run }): Json<Opening>,
) -> Result<(StatusCode, Json<Fork>), ApiError> {
    caller.require(&doc, Access::Suggest)?;
    let run = if run.is_empty() { None } else { Some(assistant::admit(&state, &caller, run).await?) };
    let fork = super::create(&state, &caller, &doc, new).await?;
    if let Some(run) = run
        && let Err(error) = run.start(&fork).await
    {
        let _ = fork.reject(None).await;
        return Err(error);
    }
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
        ..ReadQuery::default()
    };
    fork.blocks(query).await.map(Json)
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

type Ids = Vec<String>;

// A misspelt "suggestions" would otherwise reject everything.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Named<T> {
    suggestions: T,
}

async fn reject(fork: ForkHandle, Json(named): Json<Named<Option<Ids>>>) -> Result<impl IntoResponse, ApiError> {
    let (rejected, fork) = fork.reject(named.suggestions).await?;
    Ok(Json(json!({"rejected": rejected, "fork": fork})))
}

async fn rebase(fork: ForkHandle, Json(named): Json<Named<Ids>>) -> Result<impl IntoResponse, ApiError> {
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
pub(super) fn given(parameter: String) -> Option<String> {
    (!parameter.is_empty()).then_some(parameter)
}
