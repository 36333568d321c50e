//! Between documents and the editors' formats, for the HTTP routes and the commands alike.

use axum::http::StatusCode;
use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;
use yfork_content::{ContentError, Dropped, Editor, Format, Node, Schema, Source};
use yfork_forks::ForkError;
use yfork_forks::layout::{self, LayoutError, Root};
use yfork_yjs::history::{Past, fold};

use super::data;
use crate::common::ApiError;
use crate::common::default_schema::DefaultSchema;
use crate::document::decode_schema;
use crate::store::{StoredDocument, damaged};

/// Where the editor's content is. What is left out follows the content.
#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ContentPlace {
    #[param(inline)]
    pub editor: Option<Editor>,
    /// The name of the Y.Doc's root.
    pub fragment: Option<String>,
}

#[derive(Default)]
pub struct ImportedUpdate {
    pub update: Bytes,
    /// What the editor has no place for.
    pub dropped: Vec<Dropped>,
    /// The types in it that the stock editor lacks.
    pub needs: Vec<String>,
    /// A schema for the document to keep. Plain text and JSON can be empty or look like each other, and it tells which.
    pub note: Option<Schema>,
}

/// What an import is told of the editor that will open the document.
#[derive(Clone, Copy)]
pub struct ImportTarget<'a> {
    pub place: &'a ContentPlace,
    /// Tiptap's extensions beside StarterKit, with commas between.
    pub extensions: Option<&'a str>,
    /// The schema that the document stores.
    pub stored: Option<&'a Schema>,
    pub default: &'a DefaultSchema,
}

impl ImportTarget<'_> {
    /// The schema that someone has declared for this editor, if any.
    fn schema(self, editor: Editor) -> Result<Option<Schema>, ApiError> {
        let stored = self.stored.filter(|schema| schema.editor() == editor);
        let Some(list) = self.extensions.filter(|list| !list.is_empty()) else {
            return Ok(stored.or(self.default.for_editor(Some(editor))).cloned());
        };
        let names = list.split(',').map(str::trim).filter(|name| !name.eq_ignore_ascii_case("none"));
        let named = Schema::extended(editor, names).map_err(|name| {
            let message =
                format!("there is no extension \"{name:.60}\"; name table, taskList, image, mention, or none");
            ApiError::invalid_request(message)
        })?;
        Ok(Some(stored.map_or_else(|| named.clone(), |ceiling| named.within(ceiling))))
    }
}

/// The editor's content in a stored document.
pub struct Content {
    pub doc: Node,
    pub schema: Schema,
    /// Where the body is, whether it has no blocks, and how many blocks of titles stand before it in `doc`.
    pub root: Root,
    pub is_empty: bool,
    pub titles: usize,
    /// Whether the editor's root was ever written.
    pub is_written: bool,
    /// The roots that `doc` leaves out.
    pub other_roots: Vec<String>,
    /// For a JSON document: its roots, which `doc` shows as code.
    data: Option<Value>,
}

impl Content {
    /// Reads the root that `place` names, or else the titles and then the body.
    pub fn of(stored: &StoredDocument, place: &ContentPlace, default: &DefaultSchema) -> Result<Self, ApiError> {
        let past = Past::of(&stored.updates).map_err(damaged)?;
        // Data may lie beside plain text, and either may be empty. Then only the stored schema shows what the content is.
        let of_schema =
            stored_schema(stored)?.map(|it| it.editor()).filter(|it| matches!(it, Editor::Text | Editor::Json));
        let named = place.editor.or(of_schema.filter(|_| place.fragment.is_none()));
        let (root, body) = layout::read_past(&past, place.fragment.as_deref(), named).map_err(no_content)?;
        let mut roots: Vec<&str> = past.root_names().collect();
        if let Some(data) = layout::read_past_data(&past, &root) {
            let other_roots = roots.into_iter().filter(|name| data.get(name).is_none()).map(str::to_owned).collect();
            let (schema, data) = (Schema::stock(Editor::Json), Some(data));
            return Ok(Self {
                doc: body,
                schema,
                root,
                is_empty: false,
                titles: 0,
                is_written: true,
                other_roots,
                data,
            });
        }
        let is_written = roots.contains(&root.fragment.as_str());
        roots.retain(|name| *name != root.fragment);
        // A subtitle follows the title.
        roots.sort_by_key(|name| (name.to_ascii_lowercase().contains("sub"), *name));
        let mut titles = Vec::new();
        roots.retain(|name| {
            let is_wanted = place.fragment.is_none() && root.editor != Editor::Text && layout::is_title(name);
            let title = is_wanted.then(|| layout::read_past(&past, Some(name), None).ok()).flatten();
            title.map(|(_, title)| titles.extend(title.into_blocks())).is_none()
        });
        let other_roots = roots.into_iter().map(str::to_owned).collect();
        drop(past);

        let is_empty = body.children.is_empty();
        let schema = stored_schema(stored)?.filter(|schema| is_empty || schema.editor() == root.editor);
        let editor = place.editor.or((!is_empty).then_some(root.editor));
        let schema = schema.or_else(|| default.for_editor(editor).cloned());
        let schema = schema.unwrap_or_else(|| Schema::of(&body, root.editor));
        titles.retain(|block| !yfork_content::plain_text(block, &schema).is_empty());
        let title_count = titles.len();
        let doc = if titles.is_empty() && !is_empty {
            body
        } else {
            schema.document(titles.into_iter().map(|block| schema.block(block)).chain(body.into_blocks()).collect())
        };
        Ok(Self { doc, schema, root, is_empty, titles: title_count, is_written, other_roots, data: None })
    }

    pub fn write(&self, format: Format) -> String {
        match &self.data {
            Some(data) if format == Format::Json => data.to_string(),
            _ => yfork_content::write_document(&self.doc, &self.schema, format),
        }
    }

    /// What [`Self::write`] leaves out.
    pub fn losses(&self, format: Format) -> Vec<Dropped> {
        let roots = self.other_roots.iter().map(|name| Dropped { what: format!("the root \"{name:.60}\""), count: 1 });
        yfork_content::export_losses(&self.doc, &self.schema, format).into_iter().chain(roots).collect()
    }
}

pub fn stored_schema(stored: &StoredDocument) -> Result<Option<Schema>, ApiError> {
    Ok(decode_schema(stored.schema.as_deref())?)
}

/// Makes a new document of `source`, with only what its editor can hold.
pub fn import(source: Source<'_>, format: Format, target: ImportTarget<'_>) -> Result<ImportedUpdate, ApiError> {
    let declared = target.default.behind(target.stored).or(target.default.for_editor(target.place.editor));
    let note = |editor| target.stored.is_none().then(|| Schema::stock(editor));
    let is_data = |editor| editor == Editor::Json;
    if target.place.editor.or(declared.map(Schema::editor)).map_or_else(|| data::is_notebook(source, format), is_data) {
        let update = data::import(source, format, target.place.fragment.as_deref(), declared)?.into();
        return Ok(ImportedUpdate { update, note: note(Editor::Json), ..ImportedUpdate::default() });
    }
    let yfork_content::Imported { doc, schema, dropped } = read(source, format, target)?;
    let update = layout::encode(&doc, &schema, &root_for(target.place, &schema).fragment, &mut rand::rng()).into();
    let note = note(Editor::Text).filter(|_| schema.editor() == Editor::Text);
    Ok(ImportedUpdate { update, dropped, needs: Schema::of(&doc, schema.editor()).beyond_stock(), note })
}

/// Where content that was read with this schema goes in an empty document.
pub fn root_for(place: &ContentPlace, schema: &Schema) -> Root {
    let fragment = place.fragment.as_deref().unwrap_or(layout::default_fragment(Some(schema.editor())));
    Root { fragment: fragment.to_owned(), editor: schema.editor() }
}

/// Reads `source`, and keeps only what its editor can hold.
pub fn read(source: Source<'_>, format: Format, target: ImportTarget<'_>) -> Result<yfork_content::Imported, ApiError> {
    let read = |editor| {
        let declared = target.schema(editor)?;
        let read =
            yfork_content::read_document(source, format, &declared.clone().unwrap_or_else(|| Schema::stock(editor)));
        // JSON comes from an editor, so its types show what that editor has, unless a schema says otherwise.
        Ok::<_, ApiError>(match declared {
            Some(schema) => read.and_then(|imported| imported.within(&schema)),
            None => read,
        })
    };
    let declared = target.stored.or(target.default.for_editor(None)).filter(|_| target.extensions.is_none());
    let editor = target.place.editor.or(declared.map(Schema::editor)).unwrap_or(Editor::Tiptap);
    let imported = match read(editor)? {
        Err(ContentError::WrongEditor) if target.place.editor.is_none() => {
            read(if editor == Editor::Tiptap { Editor::BlockNote } else { Editor::Tiptap })?
        }
        other => other,
    };
    imported.map_err(unreadable)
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
    if error.is_too_large() { ApiError::too_large(error) } else { ApiError::bad_request("invalid_content", error) }
}
