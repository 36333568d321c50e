//! An admin's view of who is connected, and having their access checked again.

use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::extract::{Admin, Json, Query, given};
use crate::api::route::{Route, route};
use crate::api::state::AppState;
use crate::common::error::Failure;
use crate::common::{ApiError, DocName};
use crate::host::cluster::AccessNews;
use crate::host::connections::{CensusQuery, ConnectionView};
use crate::service::access_news;
use crate::service::paging::Paging;

pub fn routes() -> Vec<Route> {
    vec![route!(list), route!(recheck)]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ConnectionFilter {
    /// Only this document, or those that start with a prefix that ends in `*`.
    doc: Option<String>,
    /// Only this user's connections.
    user: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct OpenDocumentPage {
    docs: Vec<OpenDocument>,
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct OpenDocument {
    name: String,
    /// Oldest first. A document stays open for a while with none.
    connections: Vec<ConnectionView>,
}

#[derive(Deserialize, ToSchema)]
struct RecheckRequest {
    /// Only this user's access.
    user: Option<String>,
    /// Only in this document, or in all that start with a prefix that ends in `*`.
    doc: Option<DocName>,
}

/// List the open documents, and who is connected to each
///
/// It covers every node of a cluster. Those who watch a fork are left out, since forks are private.
#[utoipa::path(
    get, path = "/v1/connections", operation_id = "listConnections", tag = "Administration",
    params(ConnectionFilter, Paging),
    responses(
        (status = 200, description = "A page, in name order", body = OpenDocumentPage),
        (status = 403, description = "The token is not an admin's", body = Failure),
    ),
)]
async fn list(
    State(state): State<AppState>,
    _: Admin,
    Query(ConnectionFilter { doc, user }): Query<ConnectionFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<OpenDocumentPage>, ApiError> {
    let pattern = doc.and_then(given).unwrap_or_else(|| "*".into());
    let query = CensusQuery {
        prefix: pattern.strip_suffix('*').unwrap_or(&pattern).to_owned(),
        is_exact: !pattern.ends_with('*'),
        user: user.and_then(given),
        after: paging.after().unwrap_or_default(),
        limit: paging.wanted(),
    };
    let mut census = state.documents.census(&query);
    if let Some(cluster) = &state.cluster {
        for (name, connections) in cluster.census(&query).await?.into_iter().flatten() {
            census.entry(name).or_default().extend(connections);
        }
    }
    let mut docs = Vec::from_iter(census.into_iter().map(|(name, connections)| OpenDocument { name, connections }));
    let next = paging.cut(&mut docs, |doc| &doc.name);
    docs.iter_mut().for_each(|doc| doc.connections.sort_by(|a, b| a.connected_at.cmp(&b.connected_at)));
    Ok(Json(OpenDocumentPage { docs, next }))
}

/// Have `--authorize-url` asked again at once
///
/// Tokens stay valid. A socket, run or event stream ends only if the app's answer for it has changed.
#[utoipa::path(
    post, path = "/v1/rechecks", operation_id = "recheckAccess", tag = "Administration",
    request_body = RecheckRequest,
    responses(
        (status = 204, description = "Every node has forgotten those answers"),
        (status = 403, description = "The token is not an admin's", body = Failure),
    ),
)]
async fn recheck(
    State(state): State<AppState>,
    _: Admin,
    Json(RecheckRequest { user, doc }): Json<RecheckRequest>,
) -> Result<StatusCode, ApiError> {
    doc.iter().try_for_each(DocName::require_pattern)?;
    access_news::spread(&state, AccessNews::Recheck { user, doc: doc.as_deref().map(String::from) }).await?;
    Ok(StatusCode::NO_CONTENT)
}
