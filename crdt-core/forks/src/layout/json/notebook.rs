//! What Jupyter needs of a notebook. Its editor throws on a cell of another shape.

use super::datum::Datum;
use serde_json::{Value, json};
use std::sync::LazyLock;
use yfork_content::JsonSchema;

const CELL_TYPE: &str = "cell_type";

static NOTEBOOK: LazyLock<JsonSchema> = LazyLock::new(|| {
    let output = json!({"x-yjs": "map", "type": "object", "properties": {"text": {"x-yjs": "text"}}});
    let cell = json!({
        "x-yjs": "map",
        "type": "object",
        "required": ["id", CELL_TYPE, "source", "metadata"],
        "properties": {
            "id": {"type": "string"},
            CELL_TYPE: {"enum": ["code", "markdown", "raw"]},
            "source": {"x-yjs": "text", "type": "string"},
            "metadata": {"x-yjs": "map", "type": "object"},
            "outputs": {"x-yjs": "array", "type": "array", "items": output},
        },
        "if": {"properties": {CELL_TYPE: {"const": "code"}}},
        "then": {"required": ["outputs", "execution_count"]},
    });
    let meta = json!({"properties": {"metadata": {"x-yjs": "map"}}});
    JsonSchema::new(json!({"properties": {"cells": {"items": cell}, "meta": meta}})).expect("the schema is valid")
});

/// The rules for cells, if the document is a notebook.
pub fn notebook_schema(top: &Datum) -> Option<&'static JsonSchema> {
    let is_cell = |cell: &Datum| cell.field(CELL_TYPE).is_some() && cell.field("source").is_some();
    let has_cells = top.field("cells").and_then(|cells| cells.children().next()).is_some_and(is_cell);
    (has_cells || top.field("meta").is_some_and(|meta| meta.field("nbformat").is_some())).then(|| &*NOTEBOOK)
}

/// Whether an editor reads this field of a Y.Map only once, so that a new value needs a new map.
pub fn is_fixed_field(key: &str) -> bool {
    key == CELL_TYPE
}

/// Gives a notebook's file the roots that Jupyter's editor has. Any other JSON stays as it is.
pub fn from_notebook_file(json: Value) -> Value {
    let Value::Object(mut file) = json else { return json };
    if !file.get("nbformat").is_some_and(Value::is_number) {
        return file.into();
    }
    let mut cells = file.remove("cells").unwrap_or_else(|| json!([]));
    for (index, cell) in cells.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut).enumerate() {
        cell.entry("id").or_insert_with(|| format!("cell-{index}").into());
        join_lines(cell.get_mut("source"));
        let outputs = cell.get_mut("outputs").and_then(Value::as_array_mut).into_iter().flatten();
        outputs.for_each(|output| join_lines(output.get_mut("text")));
    }
    json!({"cells": cells, "meta": file})
}

/// A file may hold a text as a list of its lines.
fn join_lines(text: Option<&mut Value>) {
    if let Some(text) = text
        && let Some(lines) = text.as_array()
    {
        *text = String::from_iter(lines.iter().filter_map(Value::as_str)).into();
    }
}
