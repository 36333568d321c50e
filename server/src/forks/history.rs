//! The merge history of a document, and taking a merge back.

use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use super::view::MergeView;
use super::{Fork, NewFork, opening};
use crate::auth::{Access, Caller};
use crate::http::extract::{Json, Path, Query};
use crate::store::{Existence, MergeEntry, Store, StoreError, StoredMerge};
use crate::{ApiError, AppState, DocName};

const DEFAULT_PAGE: usize = 100;
const MAX_PAGE: usize = 1000;

#[derive(Deserialize)]
pub struct PageQuery {
    /// The `next` of the page before.
    after: Option<String>,
    limit: Option<usize>,
}

#[derive(Serialize)]
pub struct Page {
    merges: Vec<MergeView>,
    next: Option<String>,
}

/// Newest first.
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
