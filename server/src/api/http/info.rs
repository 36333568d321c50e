//! What an editor needs to know about a document beside its content.

use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use yfork_content::Schema;

use crate::api::extract::{Json, Path};
use crate::api::state::AppState;
use crate::common::{Access, ApiError, DocName};
use crate::document::{decode_schema, require_present};
use crate::service::auth::Caller;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = DocumentInfo)]
pub struct InfoView {
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    /// The stored schema, or else the server's `--schema`.
    schema: Option<Schema>,
    /// The id of the version that was made just before the latest restore.
    last_restore: Option<String>,
}

/// Read a document's title, schema and its latest restore
///
/// It neither loads nor creates the document, so it is cheap enough to poll.
#[utoipa::path(
    get, path = "/v1/docs/{doc}/info", operation_id = "readDocumentInfo", tag = "Documents",
    responses((status = 200, description = "The document exists", body = InfoView)),
)]
pub async fn read(
    State(state): State<AppState>,
    caller: Caller,
    Path(doc): Path<DocName>,
) -> Result<Json<InfoView>, ApiError> {
    caller.require(&doc, Access::Read).await?;
    let info = state.storage.read(move |store| store.document_info(&doc)).await?;
    require_present(info.existence)?;
    let stored = decode_schema(info.schema.as_deref())?;
    let schema = stored.or_else(|| state.limits.default_schema.for_editor(None).cloned());
    Ok(Json(InfoView { title: info.title, schema, last_restore: info.last_restore }))
}
