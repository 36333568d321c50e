//! The merge history of a document, and taking a merge back.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::extract::{Json, Path, Query};
use crate::api::state::AppState;
use crate::common::error::Failure;
use crate::common::{Access, ApiError, DocName};
use crate::document::forks::stored::decode_merge;
use crate::document::forks::view::{ForkView, MergeView};
use crate::document::require_present;
use crate::service::auth::Caller;
use crate::service::forks::merges::find;
use crate::service::forks::{NewFork, opening};
use crate::service::paging::Paging;
use crate::store::Store;

#[derive(Serialize, ToSchema)]
pub struct MergePage {
    merges: Vec<MergeView>,
    next: Option<String>,
}

/// List a document's accepted changes
#[utoipa::path(
    get, path = "/v1/docs/{doc}/merges", operation_id = "listMerges", tag = "Review",
    params(Paging),
    responses((status = 200, description = "A page, newest first", body = MergePage)),
)]
pub async fn list(
    State(state): State<AppState>,
    caller: Caller,
    Path(doc): Path<DocName>,
    Query(paging): Query<Paging>,
) -> Result<Json<MergePage>, ApiError> {
    caller.require(&doc, Access::Read).await?;
    // A socket may have made the document a moment ago. A failing store can still be read.
    let _ = state.storage.flush().await;
    let (after, wanted) = (paging.after(), paging.wanted());
    let read =
        move |store: &dyn Store| Ok((store.existence(&doc)?, store.forks().merges(&doc, after.as_deref(), wanted)?));
    let (existence, entries) = state.storage.read(read).await?;
    require_present(existence)?;
    let mut merges = entries.into_iter().map(decode_merge).collect::<Result<_, _>>()?;
    let next = paging.cut(&mut merges, |merge| &merge.id);
    Ok(Json(MergePage { merges, next }))
}

/// Open a fork that proposes the inverse of a merge
#[utoipa::path(
    post, path = "/v1/docs/{doc}/merges/{id}/revert", operation_id = "revertMerge", tag = "Review",
    request_body = NewFork,
    responses(
        (status = 201, description = "The new fork", body = ForkView),
        (status = 422, description = "`ambiguous`, `unsupported` or `idempotency_mismatch`", body = Failure),
        (status = 429, description = "`too_many_forks`", body = Failure),
    ),
)]
pub async fn revert(
    State(state): State<AppState>,
    caller: Caller,
    Path((doc, id)): Path<(DocName, String)>,
    Json(new): Json<NewFork>,
) -> Result<(StatusCode, Json<ForkView>), ApiError> {
    // A merge holds text that it deleted.
    caller.require(&doc, Access::Write).await?;
    let merge = find(&state, &doc, id.clone()).await?;
    let fork = opening::open(&state, &caller, &doc, new, Some((id, merge.record))).await?;
    Ok((StatusCode::CREATED, Json(fork.get().await?)))
}
