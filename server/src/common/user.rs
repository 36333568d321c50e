//! A person, as their token names them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    pub id: Arc<str>,
    /// The name that others see.
    pub name: Option<Arc<str>>,
}

impl User {
    pub fn new(id: &str, name: Option<&str>) -> Self {
        Self { id: id.into(), name: name.map(Into::into) }
    }
}
