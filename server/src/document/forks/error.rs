//! How a fork's refusals reach the caller.

use axum::http::StatusCode;
use yfork_forks::ForkError;

use crate::common::ApiError;

impl From<ForkError> for ApiError {
    fn from(error: ForkError) -> Self {
        let status = match error {
            ForkError::UnknownFork => return closed(),
            ForkError::UnknownSuggestion(_) => StatusCode::NOT_FOUND,
            ForkError::Superseded(_) | ForkError::Settled(_) | ForkError::Busy | ForkError::Stale(_) => {
                StatusCode::CONFLICT
            }
            ForkError::Layout(_) | ForkError::DoesNotFit(..) => StatusCode::UNPROCESSABLE_ENTITY,
            ForkError::Damaged { .. } => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        Self::new(status, error.code(), error)
    }
}

pub const CLOSED: &str = "closed";

pub fn closed() -> ApiError {
    ApiError::conflict(CLOSED, "the fork is closed; open a new one")
}

/// Someone else's fork gets the same answer as one that never existed.
pub fn no_such_fork() -> ApiError {
    ApiError::not_found("not_found", "there is no such fork")
}
