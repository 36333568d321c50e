//! Finding the documents that a caller may read.

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Services;
use super::auth::Caller;
use super::paging::Paging;
use crate::common::{Access, ApiError};
use crate::store::{ListQuery, Listed};

/// A caller may see few of the names, so even a short page reads this many at a time.
const MIN_READ: usize = 100;
/// How many documents of one list `--authorize-url` is asked about at once.
const CONCURRENT_CHECKS: usize = 16;

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct DocumentFilter {
    /// Only names that start with this.
    prefix: Option<String>,
    /// An RFC 3339 time, or milliseconds since the Unix epoch.
    changed_since: Option<String>,
    /// Also lists deleted documents, with the time of their deletion.
    #[serde(default)]
    include_deleted: bool,
}

impl DocumentFilter {
    pub fn with_prefix(prefix: Option<String>) -> Self {
        Self { prefix, ..Self::default() }
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct DocumentPage {
    pub docs: Vec<DocumentEntry>,
    pub next: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DocumentEntry {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub updated_at: String,
    /// Who edited it last. Null if that is not known, or they have been erased.
    pub updated_by: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deleted: bool,
}

/// One page of the documents that the caller may read, in name order.
pub async fn list_documents(
    state: &Services,
    caller: Caller,
    filter: DocumentFilter,
    paging: Paging,
) -> Result<DocumentPage, ApiError> {
    let query = ListQuery {
        prefix: filter.prefix.unwrap_or_default(),
        after: paging.after().unwrap_or_default(),
        changed_since: filter.changed_since.as_deref().map_or(Ok(0), parse_time)?,
        include_deleted: filter.include_deleted,
        limit: paging.wanted(),
    };
    // The list includes edits that are still queued; a failing store can still be read.
    let _ = state.storage.flush().await;
    let mut found = readable(state, &caller, query).await?;
    let next = paging.cut(&mut found, |listed| &listed.name);
    let entry = |Listed { name, title, updated_at, updated_by, deleted }| DocumentEntry {
        name,
        title,
        updated_at: crate::common::clock::rfc3339(updated_at),
        updated_by,
        deleted,
    };
    Ok(DocumentPage { docs: found.into_iter().map(entry).collect(), next })
}

/// At least `query.limit` documents, if there are so many. Only the name ranges that the token covers are read.
async fn readable(state: &Services, caller: &Caller, query: ListQuery) -> Result<Vec<Listed>, ApiError> {
    let (mut found, wanted) = (Vec::new(), query.limit);
    for granted in caller.readable_prefixes() {
        let prefix = match &query.prefix {
            asked if asked.starts_with(&granted) => asked.clone(),
            asked if granted.starts_with(asked) => granted,
            _ => continue,
        };
        let mut query = ListQuery { prefix, limit: query.limit.max(MIN_READ), ..query.clone() };
        while found.len() < wanted {
            let read = query.clone();
            let page = state.storage.read(move |store| store.list(&read)).await?;
            let last = page.get(query.limit - 1).map(|listed| listed.name.clone());
            let with_access = |listed: Listed| async move { (caller.access(&listed.name).await, listed) };
            let mut page = match caller.asks_the_app() {
                true => stream::iter(page).map(with_access).buffered(CONCURRENT_CHECKS).boxed(),
                false => stream::iter(page).then(with_access).boxed(),
            };
            while found.len() < wanted
                && let Some((access, listed)) = page.next().await
            {
                found.extend((access? >= Access::Read).then_some(listed));
            }
            let Some(last) = last else { break };
            query.after = last;
        }
    }
    Ok(found)
}

fn parse_time(text: &str) -> Result<i64, ApiError> {
    // A query string reads the unescaped plus of a time zone as a space.
    let rfc3339 = || text.parse::<Timestamp>().or_else(|_| text.replace(' ', "+").parse());
    text.parse().or_else(|_| rfc3339().map(Timestamp::as_millisecond)).map_err(|_| {
        let message = "changedSince is a time such as 2030-01-31T12:00:00Z, or milliseconds since 1970";
        ApiError::invalid_request(message)
    })
}
