//! A version as callers see it.

use serde::Serialize;
use utoipa::ToSchema;

use crate::common::clock;
use crate::store::{Version, VersionKind};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Version)]
pub struct VersionView {
    pub id: String,
    created_at: String,
    kind: VersionKind,
    name: Option<String>,
    /// Who edited the document between the version before and this one.
    users: Vec<String>,
}

impl VersionView {
    pub fn new(Version { id, created_at, kind, name }: Version, users: Vec<String>) -> Self {
        Self { id, created_at: clock::rfc3339(created_at), kind, name, users }
    }
}
