//! The routes that accept, reject, rebase and amend suggestions.

use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use yfork_forks::Status;

use crate::api::extract::Json;
use crate::common::ApiError;
use crate::common::error::{Cause, Failure};
use crate::document::CommandError;
use crate::document::forks::requests::AcceptRequest;
use crate::document::forks::view::{Accepted, ForkView};
use crate::service::forks::ForkHandle;

#[derive(Serialize, ToSchema)]
struct AcceptConflict {
    error: Cause,
    /// Only with the code `stale`.
    #[schema(required = false)]
    stale: Vec<StaleSuggestion>,
}

#[derive(Serialize, ToSchema)]
struct StaleSuggestion {
    id: String,
    block: String,
    reason: Option<String>,
    /// What the block holds now, as HTML.
    current: Option<String>,
}

/// Accept suggestions into the shared document
///
/// The same request sent again changes nothing, and gives the same answer.
#[utoipa::path(
    post, path = "/v1/forks/{id}/accept", operation_id = "acceptSuggestions", tag = "Review",
    request_body = AcceptRequest,
    responses(
        (status = 200, description = "What was accepted", body = Accepted),
        (status = 409, description = "`stale`, `superseded`, `settled`, `busy` or `closed`", body = AcceptConflict),
    ),
)]
pub async fn accept(fork: ForkHandle, Json(request): Json<AcceptRequest>) -> Result<Response, ApiError> {
    let error = match fork.accept(request).await {
        Err(CommandError::Stale(error)) => error,
        result => {
            let answer = result?;
            return Ok(Json(Accepted { fork: answer.fork.answering(&answer.accepted), ..answer }).into_response());
        }
    };
    let stale = fork.get().await?.suggestions.into_iter().filter(|suggestion| suggestion.status == Status::Stale);
    let stale = stale.map(std::sync::Arc::unwrap_or_clone);
    let stale = stale.map(|it| StaleSuggestion { id: it.id, block: it.block, reason: it.reason, current: it.current });
    Ok((error.status, Json(AcceptConflict { error: error.into(), stale: stale.collect() })).into_response())
}

// A misspelt "suggestions" would otherwise reject everything.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RejectRequest {
    /// Without ids it stops the run, rejects all and closes the fork.
    suggestions: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
pub struct Rejected {
    rejected: Vec<String>,
    fork: ForkView,
}

/// Reject suggestions
#[utoipa::path(
    post, path = "/v1/forks/{id}/reject", operation_id = "rejectSuggestions", tag = "Review",
    request_body = RejectRequest,
    responses(
        (status = 200, description = "What was rejected", body = Rejected),
        (status = 409, description = "`superseded`, `settled`, `busy` or `closed`", body = Failure),
    ),
)]
pub async fn reject(fork: ForkHandle, Json(request): Json<RejectRequest>) -> Result<Json<Rejected>, ApiError> {
    let (rejected, fork) = fork.reject(request.suggestions).await?;
    Ok(Json(Rejected { fork: fork.answering(&rejected), rejected }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RebaseRequest {
    suggestions: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Rebased {
    /// The new ids.
    rebased: Vec<String>,
    fork: ForkView,
}

/// Propose stale suggestions again, over today's text
#[utoipa::path(
    post, path = "/v1/forks/{id}/rebase", operation_id = "rebaseSuggestions", tag = "Review",
    request_body = RebaseRequest,
    responses(
        (status = 200, description = "What was proposed", body = Rebased),
        (status = 409, description = "`superseded`, `settled`, `busy` or `closed`", body = Failure),
    ),
)]
pub async fn rebase(fork: ForkHandle, Json(request): Json<RebaseRequest>) -> Result<Json<Rebased>, ApiError> {
    let (rebased, fork) = fork.rebase(request.suggestions).await?;
    Ok(Json(Rebased { rebased, fork: fork.answering(&[]) }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AmendRequest {
    /// The id of a change, or of a suggestion that has only one.
    change: String,
    /// The plain text that it is to insert.
    after: String,
}

#[derive(Serialize, ToSchema)]
pub struct Amended {
    /// Its new id. Null if it was left with nothing to do, and so is rejected.
    change: Option<String>,
    fork: ForkView,
}

/// Replace the text that a change inserts
#[utoipa::path(
    post, path = "/v1/forks/{id}/amend", operation_id = "amendChange", tag = "Review",
    request_body = AmendRequest,
    responses(
        (status = 200, description = "The change's new id", body = Amended),
        (status = 409, description = "`stale`, `superseded`, `settled`, `busy` or `closed`", body = Failure),
    ),
)]
pub async fn amend(fork: ForkHandle, Json(request): Json<AmendRequest>) -> Result<Json<Amended>, ApiError> {
    let (change, fork) = fork.amend(request.change, request.after).await?;
    Ok(Json(Amended { change, fork: fork.answering(&[]) }))
}
