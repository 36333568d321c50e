//! Between documents and the editors' formats, for the HTTP routes and the commands alike.

use axum::http::StatusCode;
use bytes::Bytes;
use serde::Deserialize;
use utoipa::IntoParams;
use yfork_content::{ContentError, Dropped, Editor, Format, Schema};
use yfork_forks::ForkError;
use yfork_forks::ydoc::{self, LayoutError};
use yfork_yjs::history::{Past, fold};

use crate::common::ApiError;
use crate::document::damaged;
use crate::store::StoredDocument;

/// Where the editor's content is. What is left out follows the content.
#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Place {
    #[param(inline)]
    pub editor: Option<Editor>,
    /// The name of the Y.Doc's XML root.
    pub fragment: Option<String>,
}

#[derive(Default)]
pub struct Imported {
    pub update: Bytes,
    /// What the editor has no place for.
    pub dropped: Vec<Dropped>,
    /// The types in it that the stock editor lacks.
    pub needs: Vec<String>,
}

pub struct Exported {
    pub text: String,
    /// Whether the editor's root was ever written.
    pub has_content: bool,
    /// The roots that the text leaves out.
    pub other_roots: Vec<String>,
}

/// Makes a new document of `source`. `extensions` lists those that a Tiptap editor has; without it, all are assumed.
pub fn import(source: &[u8], format: Format, place: &Place, extensions: Option<&str>) -> Result<Imported, ApiError> {
    let read =
        |editor| Ok::<_, ApiError>(yfork_content::read_document(source, format, &schema_with(editor, extensions)?));
    let imported = match read(place.editor.unwrap_or(Editor::Tiptap))? {
        Err(ContentError::WrongEditor) if place.editor.is_none() => read(Editor::BlockNote)?,
        other => other,
    };
    let yfork_content::Imported { doc, schema, dropped } = imported.map_err(unreadable)?;
    let fragment = place.fragment.as_deref().unwrap_or(ydoc::default_fragment(Some(schema.editor())));
    let update = ydoc::encode(&doc, &schema, fragment, &mut rand::rng()).into();
    Ok(Imported { update, dropped, needs: Schema::of(&doc, schema.editor()).beyond_stock() })
}

fn schema_with(editor: Editor, extensions: Option<&str>) -> Result<Schema, ApiError> {
    let Some(list) = extensions.filter(|list| !list.is_empty()) else { return Ok(Schema::full(editor)) };
    let names = list.split(',').map(str::trim).filter(|name| !name.eq_ignore_ascii_case("none"));
    Schema::extended(editor, names).map_err(|name| {
        let message = format!("there is no extension \"{name:.60}\"; name table, taskList, image, mention, or none");
        ApiError::bad_request("invalid_request", message)
    })
}

/// The editor's content in a document, as text.
pub fn export(stored: &StoredDocument, format: Format, place: &Place) -> Result<Exported, ApiError> {
    let past = Past::of(&stored.updates).map_err(damaged)?;
    let (layout, doc) = ydoc::read_past(&past, place.fragment.as_deref(), place.editor).map_err(no_content)?;
    let (own, other_roots): (Vec<_>, _) = past.root_names().map(str::to_owned).partition(|it| *it == layout.fragment);
    drop(past);
    let schema: Option<Schema> = stored.schema.as_deref().map(serde_json::from_str).transpose().map_err(damaged)?;
    let schema = schema.filter(|schema| doc.children.is_empty() || schema.editor() == layout.editor);
    let schema = schema.unwrap_or_else(|| Schema::of(&doc, layout.editor));
    let doc = if doc.children.is_empty() { schema.document(Vec::new()) } else { doc };
    Ok(Exported {
        text: yfork_content::write_document(&doc, &schema, format),
        has_content: !own.is_empty(),
        other_roots,
    })
}

/// The whole document as one Yjs update.
pub fn export_update(stored: &StoredDocument) -> Result<Vec<u8>, ApiError> {
    Ok(fold(&stored.updates).map_err(damaged)?.update)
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
