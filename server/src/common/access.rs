//! Levels of access to a document.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::error::ApiError;

/// What a token may do with a document. Each level includes those before it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum, utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    None,
    Read,
    /// May fork and run AI, but not edit or accept.
    Suggest,
    Write,
}

impl Access {
    /// 403 unless it includes `needed`.
    pub fn require(self, needed: Self) -> Result<(), ApiError> {
        if self >= needed {
            return Ok(());
        }
        Err(ApiError::forbidden(format!("this needs {needed} access to the document, and the token has {self}")))
    }
}

impl fmt::Display for Access {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
