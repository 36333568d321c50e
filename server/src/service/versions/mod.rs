//! Earlier states of documents.
//!
//! A version is a length of the document's update log, so making one costs the same at any size. Before the store
//! compacts a log, it sets aside as much of it as versions need.

mod thinning;

pub use self::thinning::thin_versions;
use super::Services;
use crate::common::{ApiError, DocName};
use crate::store::{Existence, Storage, StoredDocument};

/// The document as it was in one version.
pub async fn load(storage: &Storage, doc: &DocName, id: String) -> Result<StoredDocument, ApiError> {
    let (doc, id) = (doc.clone(), checked(id)?);
    let stored = storage.read(move |store| store.version(&doc, &id)).await?;
    stored.filter(|stored| stored.existence == Existence::Present).ok_or_else(unknown)
}

/// The bytes that reading the document, or one of its versions, would load.
pub async fn log_size(services: &Services, doc: &DocName, version: Option<String>) -> Result<usize, ApiError> {
    let (doc, version) = (doc.clone(), version.map(checked).transpose()?);
    Ok(services.storage.read(move |store| store.log_size(&doc, version.as_deref())).await?)
}

/// PostgreSQL fails on some text, such as a NUL, where it should find nothing.
pub fn checked(id: String) -> Result<String, ApiError> {
    if id.bytes().all(|c| c.is_ascii_alphanumeric()) { Ok(id) } else { Err(unknown()) }
}

pub fn unknown() -> ApiError {
    ApiError::not_found("unknown_version", "the document has no such version; list its versions")
}
