//! The merge history of a document, and taking a merge back.

use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::view::MergeView;
use super::{Fork, NewFork, opening};
use crate::auth::{Access, Caller};
use crate::error::Failure;
use crate::http::extract::{Json, Path, Query};
use crate::store::{Existence, MergeEntry, Store, StoreError, StoredMerge};
use crate::{ApiError, AppState, DocName};

const DEFAULT_PAGE: usize = 100;
const MAX_PAGE: usize = 1000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// The `next` of the page before.
    after: Option<String>,
    /// 100 by default, and 1,000 at most.
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = MergePage)]
pub struct Page {
    merges: Vec<MergeView>,
    next: Option<String>,
}

/// List a document's accepted changes
#[utoipa::path(
    get, path = "/v1/docs/{doc}/merges", operation_id = "listMerges", tag = "Review",
    params(PageQuery),
    responses((status = 200, description = "A page, newest first", body = Page)),
)]
pub async fn list(
    State(state): State<AppState>,
    caller: Caller,
    Path(doc): Path<DocName>,
    Query(PageQuery { after, limit }): Query<PageQuery>,
) -> Result<Json<Page>, ApiError> {
    caller.require(&doc, Access::Read)?;
    let limit = limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE);
    // A socket may have made the document a moment ago. A failing store can still be read.
    let _ = state.storage.flush().await;
    let after = after.filter(|after| !after.is_empty());
    let read =
        move |store: &dyn Store| Ok((store.existence(&doc)?, store.forks().merges(&doc, after.as_deref(), limit + 1)?));
    let (existence, entries) = state.storage.read(read).await?;
    if existence != Existence::Present {
        return Err(ApiError::not_found("not_found", "there is no such document"));
    }
    let has_more = entries.len() > limit;
    let merges: Vec<_> = entries.into_iter().take(limit).map(view).collect::<Result<_, _>>()?;
    let next = merges.last().filter(|_| has_more).map(|merge| merge.id.clone());
    Ok(Json(Page { merges, next }))
}

fn view(MergeEntry { user, user_name, summary }: MergeEntry) -> Result<MergeView, StoreError> {
    let rest = serde_json::from_str(&summary).map_err(|error| StoreError::Damaged(error.to_string()))?;
    Ok(MergeView { user, name: user_name, ..rest })
}

/// Open a fork that proposes the inverse of a merge
#[utoipa::path(
    post, path = "/v1/docs/{doc}/merges/{id}/revert", operation_id = "revertMerge", tag = "Review",
    request_body = NewFork,
    responses(
        (status = 201, description = "The new fork", body = Fork),
        (status = 422, description = "`ambiguous`, `unsupported` or `idempotency_mismatch`", body = Failure),
        (status = 429, description = "`too_many_forks`", body = Failure),
    ),
)]
pub async fn revert(
    State(state): State<AppState>,
    caller: Caller,
    Path((doc, id)): Path<(DocName, String)>,
    Json(new): Json<NewFork>,
) -> Result<(StatusCode, Json<Fork>), ApiError> {
    caller.require(&doc, Access::Suggest)?;
    let merge = find(&state, &doc, id.clone()).await?;
    let fork = opening::open(&state, &caller, &doc, new, Some((id, merge.record))).await?;
    Ok((StatusCode::CREATED, Json(fork.get().await?)))
}

pub(super) async fn find(state: &AppState, doc: &DocName, id: String) -> Result<StoredMerge, ApiError> {
    let doc = doc.clone();
    let merge = state.storage.read(move |store| store.forks().merge(&doc, &id)).await?;
    merge.ok_or_else(|| ApiError::not_found("not_found", "the document has no such merge"))
}
