//! Accepted changes, as they are stored.

use crate::common::{ApiError, DocName};
use crate::service::Services;
use crate::store::StoredMerge;

pub async fn find(state: &Services, doc: &DocName, id: String) -> Result<StoredMerge, ApiError> {
    let doc = doc.clone();
    let merge = state.storage.read(move |store| store.forks().merge(&doc, &id)).await?;
    merge.ok_or_else(|| ApiError::not_found("not_found", "the document has no such merge"))
}
