//! Uploads of JSON documents.

use serde_json::{Value, json};
use yfork_content::{Editor, Format, Schema, Source};

use crate::common::ApiError;

fn invalid(cause: impl ToString) -> ApiError {
    ApiError::bad_request("invalid_content", cause.to_string())
}

/// The object of roots that an upload holds. With a `root`, the upload may also be that root's own value.
pub fn read_roots(source: Source<'_>, format: Format, root: Option<&str>) -> Result<Value, ApiError> {
    let text = source.decode(format).map_err(invalid)?;
    if text.trim().is_empty() {
        return Ok(json!({}));
    }
    let json: Value = serde_json::from_str(&text).map_err(|error| invalid(format!("the body is not JSON: {error}")))?;
    let is_only_root = |name: &str| json.as_object().is_some_and(|roots| roots.len() == 1 && roots.contains_key(name));
    Ok(match root.filter(|name| !name.is_empty() && !is_only_root(name)) {
        Some(name) => json!({name: json}),
        None => json,
    })
}

/// Whether an upload that names no editor is a Jupyter notebook's file.
pub fn is_notebook(source: Source<'_>, format: Format) -> bool {
    #[derive(serde::Deserialize)]
    struct NotebookFile {
        #[serde(rename = "nbformat")]
        _version: u32,
    }
    let parses = |text: &str| text.trim_start().starts_with('{') && serde_json::from_str::<NotebookFile>(text).is_ok();
    format == Format::Json && source.decode(format).is_ok_and(|text| parses(&text))
}

/// The update that makes a new document of an upload.
pub fn import(
    source: Source<'_>,
    format: Format,
    root: Option<&str>,
    schema: Option<&Schema>,
) -> Result<Vec<u8>, ApiError> {
    let rules = schema.filter(|schema| schema.editor() == Editor::Json).and_then(Schema::data);
    yfork_forks::layout::encode_data(read_roots(source, format, root)?, rules, rand::random()).map_err(invalid)
}
