//! The HTTP routes and the socket of forks.

mod comments;
mod erasure;
mod events;
mod history;
mod operations;
mod review;
mod sharing;

use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};
use yfork_content::Format;
use yfork_forks::{BlockPage, ForkOptions, ReadQuery, Start};

pub use self::sharing::ShareRequest;
use crate::api::extract::{Json, Path, Query, given};
use crate::api::route::{Route, route};
use crate::api::state::AppState;
use crate::api::websocket::{Credentials, SocketTarget, Upgrade, serve_target};
use crate::assistant::RunRequest;
use crate::common::error::Failure;
use crate::common::{ApiError, DocName};
use crate::document::forks::view::ForkView;
use crate::service::auth::Caller;
use crate::service::batches::BatchHandle;
use crate::service::forks;
use crate::service::forks::{ForkHandle, NewFork, Standing};

const DEFAULT_PAGE: usize = 1000;
const MAX_PAGE: usize = 10_000;

pub fn routes() -> Vec<Route> {
    vec![
        route!(list_in_document),
        route!(create),
        route!(history::list),
        route!(history::revert),
        route!(events::events),
        route!(list),
        route!(show),
        route!(sharing::forget),
        route!(blocks),
        route!(operations::apply),
        route!(stop),
        route!(review::accept),
        route!(review::reject),
        route!(review::rebase),
        route!(review::amend),
        route!(sharing::share),
        route!(comments::add),
        route!(comments::remove),
        route!(comments::propose),
        route!(watch),
        route!(erasure::erase_user),
    ]
}

/// The fork whose id is in the path, which the caller owns or reviews.
impl FromRequestParts<AppState> for ForkHandle {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, ApiError> {
        let caller = Caller::from_request_parts(parts, state).await?;
        let Path(id) = Path::<String>::from_request_parts(parts, state).await?;
        Self::find(state, &caller, &id).await
    }
}

/// A new fork, and perhaps a run to start in it.
#[derive(Deserialize, ToSchema)]
struct Opening {
    title: Option<String>,
    /// The id of the batch that it is to belong to.
    batch: Option<String>,
    #[serde(flatten)]
    options: ForkOptions,
    #[serde(flatten)]
    run: RunRequest,
    #[serde(flatten)]
    #[schema(ignore)]
    unknown: Map<String, Value>,
}

/// Open a private draft
///
/// A run's fields start one at once. If that is refused, no fork stays open.
#[utoipa::path(
    post, path = "/v1/docs/{doc}/forks", operation_id = "openFork", tag = "Forks",
    request_body = Opening,
    responses(
        (status = 201, description = "The new fork", body = ForkView),
        (status = 409, description = "`no_model`, or `closed` for a batch that is", body = Failure),
        (status = 422, description = "`ambiguous`, `unsupported` or `idempotency_mismatch`", body = Failure),
        (status = 429, description = "Too many open forks or runs, or a spent budget", body = Failure),
    ),
)]
async fn create(
    State(state): State<AppState>,
    caller: Caller,
    Path(doc): Path<DocName>,
    Json(Opening { title, batch, options, run, unknown }): Json<Opening>,
) -> Result<(StatusCode, Json<ForkView>), ApiError> {
    if let Some(field) = unknown.keys().next() {
        return Err(ApiError::invalid_request(format!("a fork and its run have no field {field:?}")));
    }
    let is_question = run.is_question();
    caller.require(&doc, caller.access_to_run(is_question)).await?;
    let run = if run.is_empty() { None } else { Some(state.assistant.admit(&caller, run).await?) };
    let new = NewFork { title, batch: None, options };
    let fork = match batch {
        Some(batch) => BatchHandle::open_fork(&state, &caller, &batch, &doc, new).await?,
        None => forks::opening::create_for_run(&state, &caller, &doc, new, is_question).await?,
    };
    if let Some(run) = run
        && let Err(error) = run.start(&fork).await
    {
        fork.undo_opening().await;
        return Err(error);
    }
    Ok((StatusCode::CREATED, Json(fork.get().await?)))
}

#[derive(Serialize, ToSchema)]
#[schema(as = ForkList)]
struct Listing {
    forks: Vec<ForkView>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ListFilter {
    /// `reviewer` gives the forks that wait for the caller's review, in place of their own.
    #[param(inline)]
    role: Option<Standing>,
    /// Gives the caller's closed forks of which a reviewer accepted or rejected something, in place of the open ones.
    #[serde(default)]
    reviewed: bool,
}

impl ListFilter {
    async fn list(self, state: &AppState, caller: &Caller, doc: Option<&DocName>) -> Result<Json<Listing>, ApiError> {
        let forks = match (self.role.unwrap_or(Standing::Owner), self.reviewed) {
            (standing, false) => forks::list(state, caller, doc, standing).await?,
            (Standing::Owner, true) => forks::listing::list_reviewed(state, caller, doc).await?,
            (Standing::Reviewer, true) => {
                return Err(ApiError::invalid_request("reviewed=true lists only the caller's own forks"));
            }
        };
        Ok(Json(Listing { forks }))
    }
}

/// List the caller's open forks
#[utoipa::path(
    get, path = "/v1/forks", operation_id = "listForks", tag = "Forks",
    params(ListFilter),
    responses((status = 200, description = "Oldest first", body = Listing)),
)]
async fn list(
    State(state): State<AppState>,
    caller: Caller,
    Query(filter): Query<ListFilter>,
) -> Result<Json<Listing>, ApiError> {
    filter.list(&state, &caller, None).await
}

/// List the caller's open forks of a document
#[utoipa::path(
    get, path = "/v1/docs/{doc}/forks", operation_id = "listDocumentForks", tag = "Forks",
    params(ListFilter),
    responses((status = 200, description = "Oldest first", body = Listing)),
)]
async fn list_in_document(
    State(state): State<AppState>,
    caller: Caller,
    Path(doc): Path<DocName>,
    Query(filter): Query<ListFilter>,
) -> Result<Json<Listing>, ApiError> {
    filter.list(&state, &caller, Some(&doc)).await
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
struct BlocksQuery {
    #[param(inline)]
    format: Format,
    /// Only blocks that hold this text, in any letter case.
    find: String,
    /// Only blocks of this type, such as `heading`.
    kind: String,
    /// The `next` of the page before.
    after: String,
    /// 1,000 by default, and 10,000 at most.
    limit: Option<usize>,
    /// Gives ids such as `b7$` in place of long ones.
    short_ids: bool,
    /// Also gives each list item, table row and child of a container, after the block that holds it.
    nested: bool,
}

/// Read the blocks, with the pending suggestions applied
#[utoipa::path(
    get, path = "/v1/forks/{id}/blocks", operation_id = "readBlocks", tag = "Forks",
    params(BlocksQuery),
    responses(
        (status = 200, description = "A page", body = BlockPage),
        (status = 409, description = "`closed`", body = Failure),
        (status = 422, description = "`unsupported`: the content is not what a fork can hold", body = Failure),
    ),
)]
async fn blocks(fork: ForkHandle, Query(query): Query<BlocksQuery>) -> Result<Json<BlockPage>, ApiError> {
    let query = ReadQuery {
        format: query.format,
        start: given(query.after).map_or(Start::Top, Start::After),
        limit: query.limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE),
        find: given(query.find),
        kind: given(query.kind),
        short_ids: query.short_ids,
        nested: query.nested,
        ..ReadQuery::default()
    };
    fork.blocks(query).await.map(Json)
}

/// Read a fork and its suggestions
#[utoipa::path(
    get, path = "/v1/forks/{id}", operation_id = "readFork", tag = "Forks",
    responses((status = 200, description = "The fork", body = ForkView)),
)]
async fn show(fork: ForkHandle) -> Result<Json<ForkView>, ApiError> {
    fork.get().await.map(Json)
}

/// Stop the run, and keep what it has finished
#[utoipa::path(
    post, path = "/v1/forks/{id}/stop", operation_id = "stopRun", tag = "Forks",
    responses(
        (status = 200, description = "The fork", body = ForkView),
        (status = 409, description = "`closed`", body = Failure),
    ),
)]
async fn stop(fork: ForkHandle) -> Result<Json<ForkView>, ApiError> {
    fork.stop().await.map(Json)
}

/// Watch a fork by y-websocket
///
/// The socket is read-only, and shows the shared document with the suggestions as marks.
#[utoipa::path(
    get, path = "/v1/forks/{id}/sync", operation_id = "watchFork", tag = "Sockets",
    security(()),
    params(Credentials),
    responses(
        (status = 101, description = "The socket is open. A refusal follows as a close code"),
        (status = 426, description = "The request is not a WebSocket upgrade", body = Failure),
    ),
)]
async fn watch(upgrade: Upgrade, id: Result<Path<String>, ApiError>) -> Response {
    serve_target(upgrade, |state, caller| async move {
        let fork = ForkHandle::find(&state, &caller, &id?.0).await?;
        Ok(SocketTarget { doc: fork.doc().clone(), fork: Some(fork.id().to_owned()) })
    })
}
