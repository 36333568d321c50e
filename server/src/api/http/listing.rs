//! Listing and deleting documents.

use axum::extract::State;
use axum::http::StatusCode;

use crate::api::extract::{Json, Query, Writable};
use crate::api::route::{Route, route};
use crate::api::state::AppState;
use crate::common::ApiError;
use crate::document::commands::Delete;
use crate::service::auth::Caller;
use crate::service::listing::{DocumentFilter, DocumentPage, list_documents};
use crate::service::paging::Paging;

pub fn routes() -> Vec<Route> {
    vec![route!(list), route!(remove)]
}

/// List the documents that the caller may read
#[utoipa::path(
    get, path = "/v1/docs", operation_id = "listDocuments", tag = "Documents",
    params(DocumentFilter, Paging),
    responses((status = 200, description = "A page, in name order", body = DocumentPage)),
)]
async fn list(
    State(state): State<AppState>,
    caller: Caller,
    Query(filter): Query<DocumentFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<DocumentPage>, ApiError> {
    list_documents(&state, caller, filter, paging).await.map(Json)
}

/// Delete a document, with its forks and versions
#[utoipa::path(
    delete, path = "/v1/docs/{doc}", operation_id = "deleteDocument", tag = "Documents",
    responses((status = 204, description = "It is deleted")),
)]
async fn remove(State(state): State<AppState>, Writable(doc): Writable) -> Result<StatusCode, ApiError> {
    state.documents.call(&doc, Delete {}).await?;
    Ok(StatusCode::NO_CONTENT)
}
