//! Creating and reading documents, in the editors' formats or as Yjs updates.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use yfork_content::{Dropped, Editor, Format, Schema};

use crate::api::admission::Allowance;
use crate::api::extract::{Json, Path, Query, Upload, Writable};
use crate::api::route::{Route, route};
use crate::api::state::AppState;
use crate::common::error::Failure;
use crate::common::{Access, ApiError, DocName};
use crate::document::commands::{Create, PostUpdate, SetSchema};
use crate::service::auth::Caller;
use crate::service::convert::{self, Content, ContentPlace, ImportTarget, ImportedUpdate};
use crate::service::exports::Export;
use crate::service::jobs::{AdmittedJob, Job};
use crate::service::quotas::Amount;
use crate::service::replace::{WholeBody, replace};
use crate::service::versions;
use crate::store::{Existence, StoredDocument};

pub fn routes() -> Vec<Route> {
    vec![route!(read), route!(create), route!(dropped), route!(update), route!(set_schema)]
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

    fn of_upload(headers: &HeaderMap, body: &[u8], editor: Option<Editor>) -> Result<Self, ApiError> {
        let declared = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        match declared.split(';').next().unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            "text/html" | "application/xhtml+xml" => Ok(Self::Html),
            "text/markdown" | "text/x-markdown" => Ok(Self::Markdown),
            "text/plain" => Ok(Self::Text),
            "application/json" | "application/x-ipynb+json" => Ok(Self::Json),
            "application/octet-stream" => Ok(Self::Yjs),
            // These editors read a file in only one way, whatever its type.
            _ if editor == Some(Editor::Json) => Ok(Self::Json),
            _ if body.is_empty() || editor == Some(Editor::Text) => Ok(Self::Text),
            _ => Err(ApiError::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "unsupported_media_type",
                "set Content-Type to text/html, text/markdown, text/plain, application/json (ProseMirror) or \
                 application/octet-stream (a Yjs update)",
            )),
        }
    }
}

/// The `charset` parameter of the body's media type.
fn charset_of(headers: &HeaderMap) -> Option<&str> {
    let mut parameters =
        headers.get(header::CONTENT_TYPE)?.to_str().ok()?.split(';').filter_map(|it| it.split_once('='));
    let (_, charset) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Some(charset.trim_matches([' ', '"'])).filter(|charset| !charset.is_empty())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct CreateOptions {
    /// The extensions that a Tiptap editor has beside StarterKit, with commas between: any of `table`, `taskList`,
    /// `image` and `mention`, or `none`. Content that needs another is simplified. Without it, the server's
    /// `--schema` decides, or else the editor is taken to have none.
    extensions: Option<String>,
    /// If the document exists, makes it read as the body does, with one edit that keeps what is unchanged.
    #[serde(default)]
    replace: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct DownloadOptions {
    #[serde(default)]
    #[param(inline)]
    format: Encoding,
    /// The id of an earlier version to read, which needs `write`.
    version: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = CreatedDocument)]
struct Created {
    name: DocName,
    /// What the editor has no place for.
    dropped: Vec<Dropped>,
    /// The types in it that need an extension. An editor that lacks one deletes that content for everyone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    needs: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct ExportLosses {
    dropped: Vec<Dropped>,
}

/// Create a document, or replace its content
///
/// JSON is ProseMirror's, and bytes are a Yjs update. No body makes an empty document.
#[utoipa::path(
    put, path = "/v1/docs/{doc}", operation_id = "createDocument", tag = "Documents",
    params(ContentPlace, CreateOptions),
    request_body(content(
        (String = "text/html"), (String = "text/markdown"), (String = "text/plain"),
        (Object = "application/json"), ("application/octet-stream"),
    )),
    responses(
        (status = 200, description = "Its content is replaced", body = Created),
        (status = 201, description = "It is created", body = Created),
        (status = 409, description = "It exists already, and `replace` is not set", body = Failure),
        (status = 422, description = "`ambiguous` or `unsupported`: no content to replace was found", body = Failure),
        (status = 429, description = "`too_many_documents`: the user has created too many today", body = Failure),
        (status = 415, description = "The body has another media type", body = Failure),
    ),
)]
async fn create(
    State(state): State<AppState>,
    caller: Caller,
    Writable(name): Writable,
    Query(place): Query<ContentPlace>,
    Query(CreateOptions { extensions, replace: may_replace }): Query<CreateOptions>,
    headers: HeaderMap,
    Upload(bytes): Upload,
) -> Result<(StatusCode, Json<Created>), ApiError> {
    let (format, charset) = (Encoding::of_upload(&headers, &bytes, place.editor)?.describe().0, charset_of(&headers));
    let body = WholeBody { bytes, format, charset: charset.map(String::from), place, extensions };
    let answer =
        |status, ImportedUpdate { dropped, needs, .. }| (status, Json(Created { name: name.clone(), dropped, needs }));
    let exists = || {
        let name = name.clone();
        state.storage.read(move |store| Ok(store.existence(&name)? == Existence::Present))
    };
    if !(may_replace && exists().await?) {
        match create_from(&state, &caller, &name, body.clone()).await {
            // Someone else was first.
            Err(_) if may_replace && exists().await? => {}
            created => return Ok(answer(StatusCode::CREATED, created?)),
        }
    }
    Ok(answer(StatusCode::OK, replace(&state, &caller, &name, body).await?))
}

async fn create_from(
    state: &AppState,
    caller: &Caller,
    name: &DocName,
    body: WholeBody,
) -> Result<ImportedUpdate, ApiError> {
    let mut imported = match body.format {
        Some(format) => {
            let job = Job::Import(format, body.bytes.len());
            let default = state.limits.default_schema.clone();
            let import = move || {
                let (place, extensions) = (&body.place, body.extensions.as_deref());
                convert::import(
                    body.source(),
                    format,
                    ImportTarget { place, extensions, stored: None, default: &default },
                )
            };
            job.admit(state, caller).await?.run(import).await?
        }
        None => {
            let note = body.place.editor.filter(|editor| *editor == Editor::Text).map(Schema::stock);
            ImportedUpdate { update: body.as_update(), note, ..ImportedUpdate::default() }
        }
    };
    let (update, schema) = (std::mem::take(&mut imported.update), imported.note.take());
    let amount = Amount::new_document(update.len());
    let creating = state.documents.call(name, Create { update, schema, user: caller.as_user() });
    state.quotas.account(caller).spend_on(name, amount, creating).await.map(|()| imported)
}

/// Read a document, or one of its versions
#[utoipa::path(
    get, path = "/v1/docs/{doc}", operation_id = "readDocument", tag = "Documents",
    params(DownloadOptions, ContentPlace),
    responses(
        (status = 200, description = "The content, in the format that was asked for", content(
            (String = "text/html"), (String = "text/markdown"), (String = "text/plain"),
            (Object = "application/json"), ("application/xml"), ("application/octet-stream"),
        )),
        (status = 304, description = "`If-None-Match` names the `ETag` that the content still has"),
        (status = 422, description = "`ambiguous` or `unsupported`: no editor content was found", body = Failure),
    ),
)]
async fn read(
    State(state): State<AppState>,
    caller: Caller,
    Path(name): Path<DocName>,
    Query(place): Query<ContentPlace>,
    Query(options): Query<DownloadOptions>,
    allowance: Allowance,
    request: HeaderMap,
) -> Result<Response, ApiError> {
    require_access(&caller, &name, &options).await?;
    let (format, media_type) = options.format.describe();
    let key = format!("{:?}", (&name, format, &place));
    let revision = if options.version.is_none() { state.documents.revision(&name).await? } else { None };
    let Export { body, etag } = match revision.as_ref().and_then(|revision| state.exports.get(&key, revision)) {
        Some(export) => allowance.hold(export.body.len()).await.map(|()| export)?,
        None => {
            let (admitted, stored) = load(&state, &caller, &name, options, Some(&allowance)).await?;
            let limits = state.limits.clone();
            let write = move || match format {
                Some(format) => Ok(Content::of(&stored, &place, &limits.default_schema)?.write(format).into_bytes()),
                None => convert::export_update(&stored),
            };
            let export = admitted.run(move || write().map(Export::new)).await?;
            if let Some(revision) = revision {
                state.exports.keep(key, revision, export.clone());
            }
            export
        }
    };
    let validation = [(header::ETAG, etag.as_str()), (header::CACHE_CONTROL, "private, no-cache")];
    if has_already(&request, &etag) {
        return Ok((StatusCode::NOT_MODIFIED, validation).into_response());
    }
    let content = [(header::CONTENT_TYPE, media_type), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((validation, content, body).into_response())
}

/// Whether `If-None-Match` names the tag. A proxy that compresses may have made it a weak one.
fn has_already(request: &HeaderMap, etag: &str) -> bool {
    let lists = request.get_all(header::IF_NONE_MATCH).into_iter().filter_map(|value| value.to_str().ok());
    lists.flat_map(|list| list.split(',')).map(str::trim).any(|tag| tag == "*" || tag.trim_start_matches("W/") == etag)
}

/// List what a format cannot hold of a document
#[utoipa::path(
    get, path = "/v1/docs/{doc}/dropped", operation_id = "listDropped", tag = "Documents",
    params(DownloadOptions, ContentPlace),
    responses(
        (status = 200, description = "What a read with the same parameters leaves out", body = ExportLosses),
        (status = 422, description = "`ambiguous` or `unsupported`: no editor content was found", body = Failure),
    ),
)]
async fn dropped(
    State(state): State<AppState>,
    caller: Caller,
    Path(name): Path<DocName>,
    Query(place): Query<ContentPlace>,
    Query(options): Query<DownloadOptions>,
) -> Result<Json<ExportLosses>, ApiError> {
    require_access(&caller, &name, &options).await?;
    let format = options.format.describe().0;
    let (admitted, stored) = load(&state, &caller, &name, options, None).await?;
    let dropped = admitted.run(move || match format {
        Some(format) => Ok(Content::of(&stored, &place, &state.limits.default_schema)?.losses(format)),
        None => Ok(Vec::new()),
    });
    Ok(Json(ExportLosses { dropped: dropped.await? }))
}

/// Earlier versions hold text that someone has deleted since.
async fn require_access(caller: &Caller, name: &DocName, options: &DownloadOptions) -> Result<(), ApiError> {
    caller.require(name, if options.version.is_some() { Access::Write } else { Access::Read }).await.map(drop)
}

/// A document as it is now or in a version, once there is memory to convert it and, with an `allowance`, to send it.
async fn load(
    state: &AppState,
    caller: &Caller,
    name: &DocName,
    options: DownloadOptions,
    allowance: Option<&Allowance>,
) -> Result<(AdmittedJob, StoredDocument), ApiError> {
    let size = versions::log_size(state, name, options.version.clone()).await?;
    if let Some(allowance) = allowance {
        allowance.hold(size).await?;
    }
    let admitted = Job::Export(options.format.describe().0, size).admit(state, caller).await?;
    let stored = match options.version {
        Some(id) => versions::load(&state.storage, name, id).await?,
        None => state.documents.stored(name).await?,
    };
    Ok((admitted, stored))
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
    Writable(name): Writable,
    Upload(update): Upload,
) -> Result<StatusCode, ApiError> {
    let account = state.quotas.account(&caller);
    let _room = account.reserve(Amount::bytes(update.len())).await?;
    state.documents.call(&name, PostUpdate { update, user: caller.as_user() }).await?;
    Ok(StatusCode::NO_CONTENT)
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
    Writable(name): Writable,
    Json(schema): Json<Schema>,
) -> Result<StatusCode, ApiError> {
    state.documents.call(&name, SetSchema(schema)).await?;
    Ok(StatusCode::NO_CONTENT)
}
