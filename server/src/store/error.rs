//! How the store fails, and what clients are told of it.

use axum::http::StatusCode;

use crate::common::ApiError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// The database cannot be read or written now: an I/O error, a lost connection.
    #[error("the store failed: {0}")]
    Unavailable(String),
    /// The database did not take these writes, though it may take others. They do not fit its disk, for example.
    #[error("the store refused a write: {0}")]
    Refused(String),
    /// Something stored fails its checksum, is missing, or cannot be decoded.
    #[error("damaged data: {0}")]
    Damaged(String),
    /// Another server has the store to itself, or this one wants that.
    #[error("another yfork server is using it")]
    Locked,
    /// The document must be loaded again before it is written: its epoch has passed, or a commit's fate is unknown.
    #[error("the document has been claimed again since it was loaded")]
    Fenced,
    /// A later yfork wrote the store.
    #[error("its format is version {found}, and this yfork reads up to version {known}; upgrade yfork")]
    TooNew { found: usize, known: usize },
    /// The file or the database holds something else.
    #[error("it is not a yfork store")]
    Foreign,
    /// The database was reached, but is not set up to hold a store. The text says what it needs.
    #[error("{0}")]
    Unfit(String),
}

pub fn unavailable(error: impl ToString) -> StoreError {
    StoreError::Unavailable(error.to_string())
}

pub fn damaged(what: impl ToString) -> StoreError {
    StoreError::Damaged(what.to_string())
}

/// Gives damage as `None`, for a caller that can go on without the value. Other errors stay errors.
pub fn unless_damaged<T>(result: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
    match result {
        Err(StoreError::Damaged(_)) => Ok(None),
        other => other.map(Some),
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Damaged(_) => Self::new(
                StatusCode::INTERNAL_SERVER_ERROR,
                "damaged",
                "the stored data is damaged; restore a version or a backup, or delete the document",
            ),
            StoreError::Fenced => Self::unavailable("moved", "the document is being loaded again; try again"),
            StoreError::Refused(_) => {
                Self::unavailable("store_unavailable", "the store could not save the change; its disk may be full")
            }
            _ => Self::unavailable("store_unavailable", "the store is not working; try again later"),
        }
    }
}
