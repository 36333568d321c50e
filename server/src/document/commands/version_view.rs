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
}

impl From<Version> for VersionView {
    fn from(Version { id, created_at, kind, name }: Version) -> Self {
        Self { id, created_at: clock::rfc3339(created_at), kind, name }
    }
}
