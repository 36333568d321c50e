//! Earlier states of documents.
//!
//! A version is a length of the document's update log, so making one costs the same at any size. Before the store
//! compacts a log, it sets aside as much of it as versions need.

mod thinning;

use yfork_yjs::history::{Rewound, fold, rewind};

pub use self::thinning::thin_versions;
use super::Services;
use super::auth::Caller;
use super::jobs::Job;
use super::quotas::Amount;
use crate::common::{ApiError, DocName};
use crate::document::client_id;
use crate::document::commands::{EraseHistory, Heal, Overwrite};
use crate::store::{AuthorsRead, Existence, Storage, Store, StoreError, StoredDocument, Version, VersionKind, damaged};

/// The document as it was in one version.
pub async fn load(storage: &Storage, doc: &DocName, id: String) -> Result<StoredDocument, ApiError> {
    let (doc, id) = (doc.clone(), checked(id)?);
    let stored = storage.read(move |store| store.version(&doc, &id)).await?;
    stored.filter(|stored| stored.existence == Existence::Present).ok_or_else(unknown)
}

/// Who edited the document between the version before this one and it.
pub async fn users_of(services: &Services, doc: DocName, id: String) -> Result<Vec<String>, ApiError> {
    Ok(services.storage.read(move |store| store.editors_of(&doc, &[&id])).await?.concat())
}

/// Goes back to a version with one more edit, and gives the version of the state that this replaced.
pub async fn restore(services: &Services, caller: &Caller, doc: &DocName, id: String) -> Result<Version, ApiError> {
    // Two at once would each bring back their own copy of what was deleted.
    let _lock = services.locks.take(history_lock(doc)).await?;
    let size = log_size(services, doc, None).await? + log_size(services, doc, Some(id.clone())).await?;
    let admitted = Job::Restore(size).admit(services, caller).await?;
    let now = match services.documents.stored_with(doc, AuthorsRead::Intact).await {
        Err(_) if is_damaged(&services.storage, doc).await => {
            let then = load(&services.storage, doc, id.clone()).await?.updates;
            let snapshot = tokio::task::block_in_place(|| fold(&then)).map_err(damaged)?.update.into();
            services.documents.call(doc, Heal { snapshot }).await?;
            services.documents.stored_with(doc, AuthorsRead::Intact).await
        }
        stored => stored,
    };
    let ((now, authorship), then) = (now?, load(&services.storage, doc, id).await?.updates);
    let (shared, name) = (services.clone(), doc.clone());
    let work = move || {
        let Rewound { update, returned } = rewind(&now.updates, &then, client_id()).map_err(damaged)?;
        let authors = returned.map(|it| shared.copies.authors_of(&it, &name, &now.updates, authorship));
        Ok((update, authors.transpose()?))
    };
    let (update, returned) = admitted.run(work).await?;
    let amount = Amount::bytes(update.len());
    let restore = Overwrite { kind: VersionKind::Restore, update: update.into(), returned, user: caller.as_user() };
    let restoring = services.documents.call_once(doc, restore, caller.take_answer_key());
    services.quotas.account(caller).spend_on(doc, amount, restoring).await
}

/// Erases all text that the document no longer shows, from the store and from its files.
pub async fn erase_history(services: &Services, doc: &DocName) -> Result<(), ApiError> {
    // A restore that has read its version would bring that text back.
    let _lock = services.locks.take(history_lock(doc)).await?;
    services.documents.call(doc, EraseHistory {}).await?;
    Ok(services.storage.purge().await?)
}

pub fn history_lock(doc: &DocName) -> String {
    format!("history {doc}")
}

async fn is_damaged(storage: &Storage, doc: &DocName) -> bool {
    let doc = doc.clone();
    matches!(storage.read(move |store: &dyn Store| store.document(&doc)).await, Err(StoreError::Damaged(_)))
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
