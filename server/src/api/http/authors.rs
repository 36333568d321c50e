//! Who wrote a document.

use axum::extract::State;
use serde::Deserialize;
use utoipa::IntoParams;
use yfork_forks::WrittenQuery;

use crate::api::extract::{Json, Path, Query};
use crate::api::route::{Route, route};
use crate::api::state::AppState;
use crate::common::error::Failure;
use crate::common::{ApiError, DocName};
use crate::service::auth::Caller;
use crate::service::authors::{self, AuthoredPage, ItemAuthors};
use crate::service::convert::ContentPlace;

/// Each page reads the document's whole log, so pages are large.
const DEFAULT_BLOCKS: usize = 1000;
const MAX_BLOCKS: usize = 20_000;

pub fn routes() -> Vec<Route> {
    vec![route!(blocks), route!(items)]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct AuthorPaging {
    /// The `next` of the page before.
    after: Option<String>,
    /// 1,000 by default, and 20,000 at most.
    limit: Option<usize>,
}

/// Read each block's text with its authors
#[utoipa::path(
    get, path = "/v1/docs/{doc}/authors", operation_id = "readAuthors", tag = "Documents",
    params(ContentPlace, AuthorPaging),
    responses(
        (status = 200, description = "A page of blocks, in reading order", body = AuthoredPage),
        (status = 422, description = "`ambiguous` or `unsupported`: no editor content was found", body = Failure),
    ),
)]
async fn blocks(
    State(state): State<AppState>,
    caller: Caller,
    Path(doc): Path<DocName>,
    Query(ContentPlace { editor, fragment }): Query<ContentPlace>,
    Query(AuthorPaging { after, limit }): Query<AuthorPaging>,
) -> Result<Json<AuthoredPage>, ApiError> {
    let (after, limit) =
        (after.filter(|after| !after.is_empty()), limit.unwrap_or(DEFAULT_BLOCKS).clamp(1, MAX_BLOCKS));
    authors::blocks(&state, &caller, &doc, WrittenQuery { fragment, editor, after, limit }).await.map(Json)
}

/// Read the author of every Yjs item
///
/// This is for a client that has the Y.Doc, whatever its types.
#[utoipa::path(
    get, path = "/v1/docs/{doc}/authors/items", operation_id = "readItemAuthors", tag = "Documents",
    responses((status = 200, description = "The authors, by client id and clock", body = ItemAuthors)),
)]
async fn items(
    State(state): State<AppState>,
    caller: Caller,
    Path(doc): Path<DocName>,
) -> Result<Json<ItemAuthors>, ApiError> {
    authors::items(&state, &caller, &doc).await.map(Json)
}
