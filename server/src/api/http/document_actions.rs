//! What is done to a document apart from its content: naming it, copying it, and telling its clients something.

use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::api::extract::{Json, Path, Writable};
use crate::api::route::{Route, route};
use crate::api::state::AppState;
use crate::common::error::Failure;
use crate::common::title::checked_title;
use crate::common::{Access, ApiError, DocName};
use crate::document::commands::{Create, CreateCopy, SendMessage, SetTitle};
use crate::service::auth::Caller;
use crate::service::jobs::Job;
use crate::service::quotas::Amount;
use crate::service::{convert, versions};
use crate::store::AuthorsRead;

const MAX_PAYLOAD_BYTES: usize = 1 << 20;

pub fn routes() -> Vec<Route> {
    vec![route!(rename), route!(copy), route!(send_message)]
}

#[derive(Deserialize, ToSchema)]
struct Renaming {
    /// Up to 1,000 characters on one line. Null or a blank one removes it.
    #[serde(deserialize_with = "required")]
    #[schema(required = true)]
    title: Option<String>,
}

/// An optional value that must be stated, so that an empty body removes nothing.
fn required<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Option::deserialize(deserializer)
}

#[derive(Serialize, ToSchema)]
struct TitledDocument {
    name: DocName,
    #[schema(required = true)]
    title: Option<String>,
}

#[derive(Deserialize, ToSchema)]
struct Copying {
    to: DocName,
    /// The copy's title, in place of the original's.
    title: Option<String>,
}

#[derive(Deserialize, ToSchema)]
struct StatelessMessage {
    /// Clients get a string as it is, and any other value as JSON text.
    payload: Value,
}

/// Change a document's title
///
/// Its name, and so its address and its tokens' patterns, stays as it is.
#[utoipa::path(
    patch, path = "/v1/docs/{doc}", operation_id = "renameDocument", tag = "Documents",
    request_body = Renaming,
    responses((status = 200, description = "The title is stored", body = TitledDocument)),
)]
async fn rename(
    State(state): State<AppState>,
    Writable(name): Writable,
    Json(Renaming { title }): Json<Renaming>,
) -> Result<Json<TitledDocument>, ApiError> {
    let title = checked_title(title)?;
    state.documents.call(&name, SetTitle(title.clone())).await?;
    Ok(Json(TitledDocument { name, title }))
}

/// Copy a document
///
/// The copy has every root, the schema and the title, and no versions, forks or deleted text. It needs `read` on the
/// original and `write` on the new name.
#[utoipa::path(
    post, path = "/v1/docs/{doc}/copy", operation_id = "copyDocument", tag = "Documents",
    request_body = Copying,
    responses(
        (status = 201, description = "The copy", body = TitledDocument),
        (status = 409, description = "`exists`: a document has the new name", body = Failure),
        (status = 429, description = "`too_many_documents`: the user has created too many today", body = Failure),
    ),
)]
async fn copy(
    State(state): State<AppState>,
    caller: Caller,
    Path(original): Path<DocName>,
    Json(Copying { to: name, title }): Json<Copying>,
) -> Result<(StatusCode, Json<TitledDocument>), ApiError> {
    caller.require(&original, Access::Read).await?;
    caller.require(&name, Access::Write).await?;
    let title = checked_title(title)?;
    let size = versions::log_size(&state, &original, None).await?;
    let admitted = Job::Authors(size).admit(&state, &caller).await?;
    let (mut stored, mut authorship) = state.documents.stored_with(&original, AuthorsRead::Intact).await?;
    let (title, schema) = (title.or(stored.title.take()), convert::stored_schema(&stored)?);
    let (shared, doc) = (state.clone(), original.clone());
    let export = move || {
        shared.copies.follow(&doc, &stored.updates, &mut authorship)?;
        Ok((convert::export_update(&stored)?, Vec::from_iter(authorship.0)))
    };
    let (update, authors) = admitted.run(export).await?;
    let amount = Amount::new_document(update.len());
    let create = Create { update: update.into(), schema, user: caller.as_user() };
    let copying = state.documents.call(&name, CreateCopy { create, original, authors, title: title.clone() });
    state.quotas.account(&caller).spend_on(&name, amount, copying).await?;
    Ok((StatusCode::CREATED, Json(TitledDocument { name, title })))
}

/// Send a stateless message to a document's Hocuspocus clients
///
/// It is not stored, so only those who are connected now get it.
#[utoipa::path(
    post, path = "/v1/docs/{doc}/messages", operation_id = "sendMessage", tag = "Documents",
    request_body = StatelessMessage,
    responses((status = 204, description = "It is on its way")),
)]
async fn send_message(
    State(state): State<AppState>,
    Writable(name): Writable,
    Json(StatelessMessage { payload }): Json<StatelessMessage>,
) -> Result<StatusCode, ApiError> {
    let text = if let Value::String(text) = payload { text } else { payload.to_string() };
    if text.len() > MAX_PAYLOAD_BYTES {
        let rule = format!("a message's payload has up to {MAX_PAYLOAD_BYTES} bytes");
        return Err(ApiError::too_large(rule));
    }
    state.documents.call(&name, SendMessage(text)).await?;
    Ok(StatusCode::NO_CONTENT)
}
