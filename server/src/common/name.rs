//! Document names.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ApiError;

pub const MAX_NAME_BYTES: usize = 512;

/// A checked document name. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, description = "A document's name: 1 to 512 bytes, with no control characters.")]
pub struct DocName(Arc<str>);

impl DocName {
    pub fn parse(name: &str) -> Result<Self, ApiError> {
        if name.is_empty() || name.len() > MAX_NAME_BYTES || name.chars().any(char::is_control) {
            let rule = format!("a document name has 1 to {MAX_NAME_BYTES} bytes and no control characters");
            return Err(ApiError::bad_request("invalid_name", rule));
        }
        Ok(Self(name.into()))
    }

    /// For a name that may also be a prefix ending in `*`. Other wildcards would be taken as a name, and match nothing.
    pub fn require_pattern(&self) -> Result<(), ApiError> {
        let is_misplaced = self.contains("/*/") || self.contains("**");
        let rule = "a * may stand only at the end of \"doc\"";
        if is_misplaced { Err(ApiError::invalid_request(rule)) } else { Ok(()) }
    }
}

impl TryFrom<String> for DocName {
    type Error = ApiError;

    fn try_from(name: String) -> Result<Self, ApiError> {
        Self::parse(&name)
    }
}

impl Deref for DocName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for DocName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
