//! Creating and reading documents, in the editors' formats or as Yjs updates.

use std::num::NonZero;
use std::sync::LazyLock;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use yfork_core::content::{self, ContentError, Dropped, Editor, Format, Schema};
use yfork_core::fork::ForkError;
use yfork_core::replica::Replica;
use yfork_core::ydoc::{self, LayoutError};

use super::extract::{Json, Path, Query, Upload};
use crate::auth::{Access, Caller};
use crate::document::{Command, Reply, replica_of};
use crate::error::Failure;
use crate::{ApiError, AppState, DocName, versions};

const EMPTY_UPDATE: &[u8] = &[0, 0];

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::default().routes(routes!(read, create)).routes(routes!(update)).routes(routes!(set_schema))
}

/// What a whole document travels as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    #[default]
    Html,
    Markdown,
    Text,
    Json,
    Xml,
    Yjs,
}

impl Encoding {
    /// The format of the content, and its media type. A Yjs update needs no conversion.
    fn describe(self) -> (Option<Format>, &'static str) {
        match self {
            Self::Html => (Some(Format::Html), "text/html; charset=utf-8"),
            Self::Markdown => (Some(Format::Markdown), "text/markdown; charset=utf-8"),
            Self::Text => (Some(Format::Text), "text/plain; charset=utf-8"),
            Self::Json => (Some(Format::Json), "application/json"),
            Self::Xml => (Some(Format::Xml), "application/xml"),
            Self::Yjs => (None, "application/octet-stream"),
        }
    }

    fn of_upload(headers: &HeaderMap, body: &[u8]) -> Result<Self, ApiError> {
        let declared = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        match declared.split(';').next().unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            "text/html" | "application/xhtml+xml" => Ok(Self::Html),
            "text/markdown" | "text/x-markdown" => Ok(Self::Markdown),
            "text/plain" => Ok(Self::Text),
            "application/json" => Ok(Self::Json),
            "application/octet-stream" => Ok(Self::Yjs),
            _ if body.is_empty() => Ok(Self::Text),
            _ => Err(ApiError::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "unsupported_media_type",
                "set Content-Type to text/html, text/markdown, text/plain, application/json (ProseMirror) or \
                 application/octet-stream (a Yjs update)",
            )),
        }
    }
}

/// Where the editor's content is. What is left out follows the content.
#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Place {
    #[param(inline)]
    pub editor: Option<Editor>,
    /// The name of the Y.Doc's XML root.
    pub fragment: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ReadOptions {
    #[serde(default)]
    #[param(inline)]
    format: Encoding,
    /// The id of an earlier version to read.
    version: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = CreatedDocument)]
struct Created {
    name: DocName,
    /// What the editor has no place for.
    dropped: Vec<Dropped>,
}

/// Create a document
///
/// JSON is ProseMirror's, and bytes are a Yjs update. No body makes an empty document.
#[utoipa::path(
    put, path = "/v1/docs/{doc}", operation_id = "createDocument", tag = "Documents",
    params(Place),
    request_body(content(
        (String = "text/html"), (String = "text/markdown"), (String = "text/plain"),
        (Object = "application/json"), ("application/octet-stream"),
    )),
    responses(
        (status = 201, description = "It is created", body = Created),
        (status = 409, description = "It exists already", body = Failure),
        (status = 415, description = "The body has another media type", body = Failure),
    ),
)]
async fn create(
    State(state): State<AppState>,
    caller: Caller,
    Path(name): Path<DocName>,
    Query(place): Query<Place>,
    headers: HeaderMap,
    Upload(body): Upload,
) -> Result<(StatusCode, Json<Created>), ApiError> {
    caller.require(&name, Access::Write)?;
    let (update, dropped) = match Encoding::of_upload(&headers, &body)?.describe().0 {
        Some(format) => convert(move || import(&body, format, &place)).await?,
        None if body.is_empty() => (Bytes::from_static(EMPTY_UPDATE), Vec::new()),
        None => (body, Vec::new()),
    };
    state.documents.call(&name, Command::Create { update, schema: None }).await?;
    Ok((StatusCode::CREATED, Json(Created { name, dropped })))
}

/// Read a document, or one of its versions
#[utoipa::path(
    get, path = "/v1/docs/{doc}", operation_id = "readDocument", tag = "Documents",
    params(ReadOptions, Place),
    responses(
        (status = 200, description = "The content, in the format that was asked for", content(
            (String = "text/html"), (String = "text/markdown"), (String = "text/plain"),
            (Object = "application/json"), ("application/xml"), ("application/octet-stream"),
        )),
        (status = 413, description = "The stored document is over a limit that has since been lowered",
            body = Failure),
        (status = 422, description = "`ambiguous` or `unsupported`: no editor content was found", body = Failure),
    ),
)]
async fn read(
    State(state): State<AppState>,
    caller: Caller,
    Path(name): Path<DocName>,
    Query(place): Query<Place>,
    Query(options): Query<ReadOptions>,
) -> Result<Response, ApiError> {
    caller.require(&name, Access::Read)?;
    let (format, media_type) = options.format.describe();
    let (log, schema) = match options.version {
        Some(id) => {
            let stored = versions::load(&state.storage, &name, id).await?;
            (
                stored.updates,
                stored.schema.as_deref().map(serde_json::from_str).transpose().map_err(ApiError::internal)?,
            )
        }
        None => match state.documents.call(&name, Command::Snapshot).await? {
            Reply::Snapshot(snapshot, _) if format.is_none() => return Ok(content_as(media_type, snapshot)),
            Reply::Snapshot(snapshot, schema) => (vec![snapshot], schema),
            _ => return Err(ApiError::internal("the document gave no snapshot")),
        },
    };
    // This works on a copy, so that the document's task goes on relaying meanwhile.
    let body = convert(move || {
        let replica = replica_of(&log, state.limits.for_replica())?;
        format.map_or_else(
            || Ok(replica.snapshot()),
            |format| export(&replica, schema, format, &place).map(String::into_bytes),
        )
    });
    Ok(content_as(media_type, body.await?.into()))
}

fn content_as(media_type: &'static str, body: Bytes) -> Response {
    let headers = [(header::CONTENT_TYPE, media_type), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (headers, body).into_response()
}

/// Apply a Yjs update
#[utoipa::path(
    post, path = "/v1/docs/{doc}/updates", operation_id = "updateDocument", tag = "Documents",
    request_body(content(("application/octet-stream"))),
    responses(
        (status = 204, description = "It is on disk"),
        (status = 409, description = "`incomplete_update`: it builds on changes that the document lacks",
            body = Failure),
    ),
)]
async fn update(
    State(state): State<AppState>,
    caller: Caller,
    Path(name): Path<DocName>,
    Upload(update): Upload,
) -> Result<StatusCode, ApiError> {
    caller.require(&name, Access::Write)?;
    match state.documents.call(&name, Command::Update { update }).await? {
        Reply::Incomplete => Err(ApiError::conflict(
            "incomplete_update",
            "part of the update builds on changes that the document lacks, and is not saved; send those, then this again",
        )),
        _ => Ok(StatusCode::NO_CONTENT),
    }
}

/// Store the editor's schema
///
/// Reads, agents and forks that bring no schema use it.
#[utoipa::path(
    put, path = "/v1/docs/{doc}/schema", operation_id = "setSchema", tag = "Documents",
    request_body = Schema,
    responses((status = 204, description = "It is stored")),
)]
async fn set_schema(
    State(state): State<AppState>,
    caller: Caller,
    Path(name): Path<DocName>,
    Json(schema): Json<Schema>,
) -> Result<StatusCode, ApiError> {
    caller.require(&name, Access::Write)?;
    state.documents.call(&name, Command::SetSchema(schema)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Makes a new document of `source`, as a Yjs update.
pub fn import(source: &[u8], format: Format, place: &Place) -> Result<(Bytes, Vec<Dropped>), ApiError> {
    let read = |editor| content::read_document(source, format, &Schema::full(editor));
    let imported = match read(place.editor.unwrap_or(Editor::Tiptap)) {
        Err(ContentError::WrongEditor) if place.editor.is_none() => read(Editor::BlockNote),
        other => other,
    };
    let content::Imported { doc, schema, dropped } = imported.map_err(unreadable)?;
    let fragment = place.fragment.as_deref().unwrap_or(ydoc::default_fragment(Some(schema.editor())));
    Ok((ydoc::encode(&doc, &schema, fragment, &mut rand::rng()).into(), dropped))
}

/// The editor's content in a document, as text. `stored` is the document's schema.
pub fn export(replica: &Replica, stored: Option<Schema>, format: Format, place: &Place) -> Result<String, ApiError> {
    let layout = ydoc::locate(replica.doc(), place.fragment.as_deref(), place.editor).map_err(no_content)?;
    let doc = ydoc::read(replica.doc(), &layout).map_err(no_content)?;
    let schema = stored.filter(|schema| doc.children.is_empty() || schema.editor() == layout.editor);
    let schema = schema.unwrap_or_else(|| {
        let mut stock = Schema::stock(layout.editor);
        stock.learn(&doc);
        stock
    });
    let doc = if doc.children.is_empty() { schema.document(Vec::new()) } else { doc };
    Ok(content::write_document(&doc, &schema, format))
}

/// Runs a conversion off the runtime's threads, one to a core, since each takes many times its document's memory.
async fn convert<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
) -> Result<T, ApiError> {
    static TURNS: LazyLock<Semaphore> =
        LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, NonZero::get).max(2)));
    let turn = TURNS.acquire().await.map_err(ApiError::internal)?;
    let converting = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work()
    });
    converting.await.map_err(|_| ApiError::internal("the conversion failed"))?
}

fn no_content(error: LayoutError) -> ApiError {
    let message = format!("{error}; format=yjs reads any document");
    ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, ForkError::from(error).code(), message)
}

fn unreadable(error: ContentError) -> ApiError {
    use ContentError::{TableTooWide, TooDeep, TooLarge, TooManyAttributes};
    match error {
        TooDeep | TooLarge | TooManyAttributes | TableTooWide => {
            ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", error)
        }
        _ => ApiError::bad_request("invalid_content", error),
    }
}
