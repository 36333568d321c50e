//! How a document refuses.

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use yfork_forks::ForkError;
use yfork_forks::layout::LayoutError;

use crate::common::ApiError;
use crate::store::{Existence, StoreError};

/// Why a command failed. The causes that callers act on have variants of their own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum CommandError {
    /// The fork is not among the document's open ones. If it was closed, its state is in the store.
    ForkClosed,
    /// The fork is set aside, because what is stored of it cannot be read. It can only be rejected.
    ForkDamaged,
    /// An accept met stale suggestions.
    Stale(ApiError),
    /// The document cannot be created, since it is there already.
    Exists,
    /// The document cannot be loaded.
    Damaged(ApiError),
    Other(ApiError),
}

impl CommandError {
    /// The document's task panicked.
    pub fn document_failed() -> Self {
        Self::Other(ApiError::internal("the document failed and will be reloaded; try again"))
    }
}

impl From<CommandError> for ApiError {
    fn from(error: CommandError) -> Self {
        match error {
            CommandError::ForkClosed => Self::conflict("closed", "the fork is closed; open a new one"),
            CommandError::ForkDamaged => Self::new(
                StatusCode::INTERNAL_SERVER_ERROR,
                "damaged",
                "the fork's stored data is damaged; reject it, and open a new one",
            ),
            CommandError::Exists => Self::conflict(
                "exists",
                "the document exists already; choose another name, or replace its content with PUT and ?replace=true",
            ),
            CommandError::Stale(error) | CommandError::Damaged(error) | CommandError::Other(error) => error,
        }
    }
}

impl From<ApiError> for CommandError {
    fn from(error: ApiError) -> Self {
        Self::Other(error)
    }
}

impl From<StoreError> for CommandError {
    fn from(error: StoreError) -> Self {
        if matches!(error, StoreError::Damaged(_)) { Self::Damaged(error.into()) } else { Self::Other(error.into()) }
    }
}

impl From<ForkError> for CommandError {
    fn from(error: ForkError) -> Self {
        let status = match error {
            ForkError::UnknownFork => return Self::ForkClosed,
            ForkError::Stale(_) => return Self::Stale(ApiError::conflict(error.code(), error)),
            ForkError::UnknownSuggestion(_) | ForkError::UnknownComment(_) => StatusCode::NOT_FOUND,
            ForkError::Superseded(_) | ForkError::Settled(_) | ForkError::Busy => StatusCode::CONFLICT,
            ForkError::TooLarge(refusal) => return Self::Other(refusal.into()),
            ForkError::Full => StatusCode::PAYLOAD_TOO_LARGE,
            ForkError::Layout(LayoutError::LongFragment) => StatusCode::BAD_REQUEST,
            ForkError::Layout(_) | ForkError::DoesNotFit(..) => StatusCode::UNPROCESSABLE_ENTITY,
            ForkError::Damaged { .. } => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        Self::Other(ApiError::new(status, error.code(), error))
    }
}

/// Someone else's fork gets the same answer as one that never existed.
pub fn no_such_fork() -> ApiError {
    ApiError::not_found("not_found", "there is no such fork")
}

/// 404 unless the document exists.
pub fn require_present(existence: Existence) -> Result<(), ApiError> {
    match existence {
        Existence::Present => Ok(()),
        Existence::Missing => Err(ApiError::not_found("not_found", "there is no such document")),
        Existence::Deleted => Err(deleted()),
    }
}

pub fn deleted() -> ApiError {
    ApiError::not_found("deleted", "the document was deleted")
}
