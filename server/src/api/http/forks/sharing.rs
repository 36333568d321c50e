//! Handing a fork to reviewers, and dismissing what came of it.

use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::api::extract::Json;
use crate::common::ApiError;
use crate::common::error::Failure;
use crate::document::forks::view::ForkView;
use crate::service::auth::MAX_USER_BYTES;
use crate::service::forks::ForkHandle;
use crate::store::Reviewers;

const MAX_REVIEWERS: usize = 200;

/// It replaces the reviewers. An empty `users` withdraws the share.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ShareRequest {
    /// The ids of users, as in their tokens' `sub`. Each also needs `read` in the document.
    users: Option<Vec<String>>,
    /// Everyone who has `write` in the document.
    writers: Option<bool>,
}

impl TryFrom<ShareRequest> for Reviewers {
    type Error = ApiError;

    fn try_from(ShareRequest { users, writers }: ShareRequest) -> Result<Self, ApiError> {
        let invalid = |rule: String| Err(ApiError::invalid_request(rule));
        if users.is_none() && writers.is_none() {
            return invalid("give \"users\" or \"writers\"; an empty \"users\" withdraws the share".into());
        }
        let mut users = users.unwrap_or_default();
        users.sort_unstable();
        users.dedup();
        if users.len() > MAX_REVIEWERS {
            return invalid(format!("a draft can have up to {MAX_REVIEWERS} named reviewers"));
        }
        if users.iter().any(|user| !(1..=MAX_USER_BYTES).contains(&user.len())) {
            return invalid(format!("a user's id has 1 to {MAX_USER_BYTES} bytes"));
        }
        Ok(Self { users, writers: writers.unwrap_or(false) })
    }
}

/// Set who reviews a fork
///
/// Reviewers see its suggestions and comments, but not its title or its runs.
#[utoipa::path(
    post, path = "/v1/forks/{id}/share", operation_id = "shareFork", tag = "Review",
    request_body = ShareRequest,
    responses(
        (status = 200, description = "The fork", body = ForkView),
        (status = 409, description = "`closed`", body = Failure),
    ),
)]
pub async fn share(fork: ForkHandle, Json(request): Json<ShareRequest>) -> Result<Json<ForkView>, ApiError> {
    fork.share(request.try_into()?).await.map(Json)
}

/// Forget a closed fork, with the outcome of its review
#[utoipa::path(
    delete, path = "/v1/forks/{id}", operation_id = "forgetFork", tag = "Review",
    responses(
        (status = 204, description = "It is gone"),
        (status = 409, description = "`open`: accept or reject it first", body = Failure),
    ),
)]
pub async fn forget(fork: ForkHandle) -> Result<StatusCode, ApiError> {
    fork.forget().await.map(|()| StatusCode::NO_CONTENT)
}
