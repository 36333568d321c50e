//! Listing, naming, restoring and erasing versions. One is read with `?version=` on its document.

use std::collections::{BTreeMap, HashSet};

use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::api::extract::{Json, Path, Query, Writable};
use crate::api::route::{Route, route};
use crate::api::state::AppState;
use crate::common::{Access, ApiError, DocName};
use crate::document::commands::{NameVersion, VersionView};
use crate::document::require_present;
use crate::service::auth::Caller;
use crate::service::paging::Paging;
use crate::service::versions;
use crate::store::{Existence, Store, StoreError, VersionWrite, Write};

const MAX_NAME_CHARS: usize = 200;
/// Sorts after every version's id.
const AFTER_ALL_VERSIONS: &str = "z";

pub fn routes() -> Vec<Route> {
    vec![route!(list), route!(name), route!(remove), route!(restore), route!(erase_history)]
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct VersionPage {
    /// Newest first.
    versions: Vec<VersionView>,
    /// Who has edited since the newest version.
    recent_users: Vec<String>,
    /// The names of these users, where a token gave one.
    names: BTreeMap<String, String>,
    next: Option<String>,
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
    params(Paging),
    responses((status = 200, description = "A page", body = VersionPage)),
)]
async fn list(
    State(state): State<AppState>,
    caller: Caller,
    Path(doc): Path<DocName>,
    Query(paging): Query<Paging>,
) -> Result<Json<VersionPage>, ApiError> {
    caller.require(&doc, Access::Read).await?;
    let after = paging.after().map(versions::checked).transpose()?;
    let (existence, page) = state.storage.read(move |store| read_page(store, &doc, after.as_deref(), &paging)).await?;
    require_present(existence).map(|()| Json(page))
}

fn read_page(
    store: &dyn Store,
    doc: &str,
    after: Option<&str>,
    paging: &Paging,
) -> Result<(Existence, VersionPage), StoreError> {
    let (existence, mut found) = store.versions(doc, after, paging.wanted())?;
    let next = paging.cut(&mut found, |version| &version.id);
    let users = store.editors_of(doc, &Vec::from_iter(found.iter().map(|version| version.id.as_str())))?;
    let (recent_users, mut names) = (store.editors_of(doc, &[AFTER_ALL_VERSIONS])?.concat(), store.editors_names(doc)?);
    let named = HashSet::<_>::from_iter(users.iter().flatten().chain(&recent_users));
    names.retain(|user, _| named.contains(user));
    let versions = found.into_iter().zip(users).map(|(version, users)| VersionView::new(version, users)).collect();
    Ok((existence, VersionPage { versions, recent_users, names, next }))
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
    Writable(doc): Writable,
    Json(Naming { name }): Json<Naming>,
) -> Result<(StatusCode, Json<VersionView>), ApiError> {
    if name.as_ref().is_some_and(|name| name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control)) {
        let rule = format!("a version's name has up to {MAX_NAME_CHARS} characters and no control characters");
        return Err(ApiError::invalid_request(rule));
    }
    let version = state.documents.call_once(&doc, NameVersion(name), caller.take_answer_key()).await?;
    let users = versions::users_of(&state, doc, version.id.clone()).await?;
    Ok((StatusCode::CREATED, Json(VersionView::new(version, users))))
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
    caller.require(&doc, Access::Write).await?;
    Ok(Json(Restored { before: versions::restore(&state, &caller, &doc, id).await?.id }))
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
    caller.require(&doc, Access::Write).await?;
    let (name, wanted) = (doc.clone(), versions::checked(id.clone())?);
    let (existence, has_version) =
        state.storage.read(move |store| Ok((store.existence(&name)?, store.has_version(&name, &wanted)?))).await?;
    require_present(existence)?;
    if !has_version {
        return Err(versions::unknown());
    }
    state.storage.commit(vec![Write::Version(doc, VersionWrite::Remove { id })]).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Erase all text that the document no longer shows
///
/// This deletes every version, what merges need to be reverted, and the stale suggestions of open forks.
#[utoipa::path(
    delete, path = "/v1/docs/{doc}/history", operation_id = "eraseHistory", tag = "Versions",
    responses((status = 204, description = "It is erased")),
)]
async fn erase_history(State(state): State<AppState>, Writable(doc): Writable) -> Result<StatusCode, ApiError> {
    versions::erase_history(&state, &doc).await.map(|()| StatusCode::NO_CONTENT)
}
