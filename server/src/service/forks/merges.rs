//! The text of accepted changes. It lasts only while a version at least as old as the merge does.

use axum::http::StatusCode;

use crate::common::{ApiError, DocName};
use crate::document::require_present;
use crate::service::Services;
use crate::store::{Store, StoredMerge};

pub async fn find(state: &Services, doc: &DocName, id: String) -> Result<StoredMerge, ApiError> {
    let doc = doc.clone();
    let read = move |store: &dyn Store| {
        Ok((store.existence(&doc)?, store.forks().merge(&doc, &id)?, store.forks().has_merge(&doc, &id)?))
    };
    let (existence, merge, is_listed) = state.storage.read(read).await?;
    require_present(existence)?;
    match (merge, is_listed) {
        (Some(merge), _) => Ok(merge),
        (None, true) => {
            let message = "the text that this merge replaced was erased with the versions from before it";
            Err(ApiError::new(StatusCode::GONE, "erased", message))
        }
        (None, false) => Err(ApiError::not_found("not_found", "the document has no such merge")),
    }
}

/// For an accept that is repeated. Once the update is erased, clients get its change by syncing.
pub async fn update_of(state: &Services, doc: &DocName, id: String) -> Result<Vec<u8>, ApiError> {
    let doc = doc.clone();
    let merge = state.storage.read(move |store| store.forks().merge(&doc, &id)).await?;
    Ok(merge.map_or_else(|| yrs::Update::EMPTY_V1.into(), |merge| merge.update))
}
