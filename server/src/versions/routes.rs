//! Listing, naming, restoring and deleting versions. One is read with `?version=` on its document.

use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{Access, Caller};
use crate::document::{Command, Reply};
use crate::http::extract::{Json, Path, Query};
use crate::store::{Existence, Version, VersionKind, VersionWrite, Write};
use crate::{ApiError, AppState, DocName, clock};

const DEFAULT_PAGE: usize = 100;
const MAX_PAGE: usize = 1000;
const MAX_NAME_CHARS: usize = 200;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::default().routes(routes!(list, name)).routes(routes!(remove)).routes(routes!(restore))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ListOptions {
    /// The `next` of the page before.
    after: Option<String>,
    /// 100 by default, and 1,000 at most.
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct VersionPage {
    /// Newest first.
    versions: Vec<VersionView>,
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Version)]
struct VersionView {
    id: String,
    created_at: String,
    kind: VersionKind,
    name: Option<String>,
}

impl From<Version> for VersionView {
    fn from(Version { id, created_at, kind, name }: Version) -> Self {
        Self { id, created_at: clock::rfc3339(created_at), kind, name }
    }
}

#[derive(Deserialize, ToSchema)]
struct Naming {
    name: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Restored {
    /// The version of the state that the restore replaced.
    before: String,
}

/// List a document's versions
#[utoipa::path(
    get, path = "/v1/docs/{doc}/versions", operation_id = "listVersions", tag = "Versions",
    params(ListOptions),
    responses((status = 200, description = "A page", body = VersionPage)),
)]
async fn list(
    State(state): State<AppState>,
    caller: Caller,
    Path(doc): Path<DocName>,
    Query(options): Query<ListOptions>,
) -> Result<Json<VersionPage>, ApiError> {
    caller.require(&doc, Access::Read)?;
    let limit = options.limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE);
    let after = options.after.filter(|id| !id.is_empty()).map(super::checked).transpose()?;
    let (existence, mut found) =
        state.storage.read(move |store| store.versions(&doc, after.as_deref(), limit + 1)).await?;
    if existence != Existence::Present {
        return Err(ApiError::not_found("not_found", "there is no such document"));
    }
    let next = (found.len() > limit).then(|| found[limit - 1].id.clone());
    found.truncate(limit);
    Ok(Json(VersionPage { versions: found.into_iter().map(VersionView::from).collect(), next }))
}

/// Keep the present state as a named version
#[utoipa::path(
    post, path = "/v1/docs/{doc}/versions", operation_id = "nameVersion", tag = "Versions",
    request_body = Naming,
    responses((status = 201, description = "The version", body = VersionView)),
)]
async fn name(
    State(state): State<AppState>,
    caller: Caller,
    Path(doc): Path<DocName>,
    Json(Naming { name }): Json<Naming>,
) -> Result<(StatusCode, Json<VersionView>), ApiError> {
    caller.require(&doc, Access::Write)?;
    if name.as_ref().is_some_and(|name| name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control)) {
        let rule = format!("a version's name has up to {MAX_NAME_CHARS} characters and no control characters");
        return Err(ApiError::bad_request("invalid_request", rule));
    }
    let version = ask(&state, &doc, Command::NameVersion(name)).await?;
    Ok((StatusCode::CREATED, Json(version.into())))
}

/// Restore a version
///
/// This is a forward edit, which open editors receive live.
#[utoipa::path(
    post, path = "/v1/docs/{doc}/versions/{id}/restore", operation_id = "restoreVersion", tag = "Versions",
    responses((status = 200, description = "It is restored", body = Restored)),
)]
async fn restore(
    State(state): State<AppState>,
    caller: Caller,
    Path((doc, id)): Path<(DocName, String)>,
) -> Result<Json<Restored>, ApiError> {
    caller.require(&doc, Access::Write)?;
    Ok(Json(Restored { before: ask(&state, &doc, Command::Restore(id)).await?.id }))
}

/// Delete a version
#[utoipa::path(
    delete, path = "/v1/docs/{doc}/versions/{id}", operation_id = "deleteVersion", tag = "Versions",
    responses((status = 204, description = "It is deleted")),
)]
async fn remove(
    State(state): State<AppState>,
    caller: Caller,
    Path((doc, id)): Path<(DocName, String)>,
) -> Result<StatusCode, ApiError> {
    caller.require(&doc, Access::Write)?;
    super::load(&state.storage, &doc, id.clone()).await?;
    state.storage.commit(vec![Write::Version(doc, VersionWrite::Remove { id })]).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn ask(state: &AppState, doc: &DocName, command: Command) -> Result<Version, ApiError> {
    match state.documents.call(doc, command).await? {
        Reply::Version(version) => Ok(version),
        _ => Err(ApiError::internal("the document gave no version")),
    }
}
