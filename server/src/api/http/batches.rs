//! The routes of batches.

use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::forks::ShareRequest;
use crate::api::extract::{Json, Path, Query};
use crate::api::route::{Route, route};
use crate::api::state::AppState;
use crate::common::ApiError;
use crate::common::error::{Cause, Failure};
use crate::service::auth::Caller;
use crate::service::batches::{
    self, BatchAcceptOutcome, BatchAcceptRequest, BatchAccepted, BatchEntry, BatchHandle, BatchSummary, BatchView,
};
use crate::service::forks::Standing;

pub fn routes() -> Vec<Route> {
    vec![route!(list), route!(create), route!(show), route!(accept), route!(reject), route!(share)]
}

/// The batch whose id is in the path, which the caller owns or reviews.
impl FromRequestParts<AppState> for BatchHandle {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, ApiError> {
        let caller = Caller::from_request_parts(parts, state).await?;
        let Path(id) = Path::<String>::from_request_parts(parts, state).await?;
        Self::find(state, &caller, &id).await
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewBatch {
    /// What the batch is for. Its reviewers see this.
    title: Option<String>,
}

/// Open a batch
///
/// A fork that is opened with its id as `batch` belongs to it.
#[utoipa::path(
    post, path = "/v1/batches", operation_id = "openBatch", tag = "Batches",
    request_body = NewBatch,
    responses(
        (status = 201, description = "The new batch", body = BatchView),
        (status = 429, description = "`too_many_forks`: a batch counts as one open fork", body = Failure),
    ),
)]
async fn create(
    State(state): State<AppState>,
    caller: Caller,
    Json(NewBatch { title }): Json<NewBatch>,
) -> Result<(StatusCode, Json<BatchView>), ApiError> {
    Ok((StatusCode::CREATED, Json(batches::create(&state, &caller, title).await?.get().await?)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct BatchFilter {
    /// `reviewer` gives the batches that wait for the caller's review, in place of their own.
    #[param(inline)]
    role: Option<Standing>,
}

#[derive(Serialize, ToSchema)]
struct BatchList {
    batches: Vec<BatchSummary>,
}

/// List the caller's open batches
#[utoipa::path(
    get, path = "/v1/batches", operation_id = "listBatches", tag = "Batches",
    params(BatchFilter),
    responses((status = 200, description = "Oldest first, without their forks", body = BatchList)),
)]
async fn list(
    State(state): State<AppState>,
    caller: Caller,
    Query(BatchFilter { role }): Query<BatchFilter>,
) -> Result<Json<BatchList>, ApiError> {
    batches::list(&state, &caller, role.unwrap_or(Standing::Owner)).await.map(|batches| Json(BatchList { batches }))
}

/// Read a batch and its forks
#[utoipa::path(
    get, path = "/v1/batches/{id}", operation_id = "readBatch", tag = "Batches",
    responses((status = 200, description = "The batch", body = BatchView)),
)]
async fn show(batch: BatchHandle) -> Result<Json<BatchView>, ApiError> {
    batch.get().await.map(Json)
}

#[derive(Serialize, ToSchema)]
struct BatchConflict {
    error: Cause,
    /// Only with the code `stale`.
    #[schema(required = false)]
    stale: Vec<BatchEntry>,
}

/// Accept a batch
///
/// Every fork is checked before any document changes. From then on the accept finishes, even after a crash.
#[utoipa::path(
    post, path = "/v1/batches/{id}/accept", operation_id = "acceptBatch", tag = "Batches",
    request_body = BatchAcceptRequest,
    responses(
        (status = 200, description = "What was accepted", body = BatchAccepted),
        (status = 409, description = "`stale`, `overlap`, `superseded`, `settled`, `busy` or `closed`", body = BatchConflict),
    ),
)]
async fn accept(batch: BatchHandle, Json(request): Json<BatchAcceptRequest>) -> Result<Response, ApiError> {
    Ok(match batches::accept(batch, request).await? {
        BatchAcceptOutcome::Accepted(accepted) => Json(accepted).into_response(),
        BatchAcceptOutcome::Stale(stale) => {
            let message = "people have edited what some suggestions change; settle those, or accept with \"onConflict\": \"skip\"";
            let error = ApiError::conflict("stale", message);
            (error.status, Json(BatchConflict { error: error.into(), stale })).into_response()
        }
    })
}

/// It has no fields, so that a request for part of a batch cannot reject all of it.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct BatchRejectRequest {}

#[derive(Serialize, ToSchema)]
struct BatchRejected {
    rejected: Vec<BatchEntry>,
    batch: BatchView,
}

/// Reject all of a batch, and close it
#[utoipa::path(
    post, path = "/v1/batches/{id}/reject", operation_id = "rejectBatch", tag = "Batches",
    request_body = BatchRejectRequest,
    responses(
        (status = 200, description = "What was rejected", body = BatchRejected),
        (status = 409, description = "`closed`", body = Failure),
    ),
)]
async fn reject(batch: BatchHandle, Json(_): Json<BatchRejectRequest>) -> Result<Json<BatchRejected>, ApiError> {
    batch.reject().await.map(|(rejected, batch)| Json(BatchRejected { rejected, batch }))
}

/// Set who reviews a batch and its forks
#[utoipa::path(
    post, path = "/v1/batches/{id}/share", operation_id = "shareBatch", tag = "Batches",
    request_body = ShareRequest,
    responses(
        (status = 200, description = "The batch", body = BatchView),
        (status = 409, description = "`closed`", body = Failure),
    ),
)]
async fn share(batch: BatchHandle, Json(request): Json<ShareRequest>) -> Result<Json<BatchView>, ApiError> {
    batch.share(request.try_into()?).await.map(Json)
}
