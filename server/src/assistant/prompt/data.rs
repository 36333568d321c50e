//! What a model is told about a JSON document.

use serde_json::{Value, json};
use yfork_content::Schema;

use super::tools::{EDIT, EDIT_DESCRIPTION, kind, object, string};
use crate::assistant::model::Tool;
use crate::assistant::reading::prompt_json;

/// For the server's assistant and for outside agents alike.
pub const GUIDANCE: &str = r#"A JSON document is an object of named roots. It is shown as values, each with its path: a JSON Pointer that starts with the root's name. Your edits are suggestions that a person reviews. "operations" is a list of these:
{"type":"set","path":"/nodes/n1/data/label","value":"Review"}
{"type":"insert","path":"/todos/-","value":{"id":"t9","title":"Book a room"}}
{"type":"remove","path":"/edges/e4"}
{"type":"replace","id":"/cells/c2/source","find":"on Monday","with":"on Friday"}
- set changes a value or adds a field to an object. insert adds an entry to an array: before the entry that the path names, or with - at the end. replace changes text that occurs once in a long string.
- In a path, an array's entry is named by its "id" field. If it has none, use its index as it was shown, whatever your other operations add or remove.
- "value" is the JSON itself, never JSON inside a string. Give new things the shape of those beside them, and an id that is not in use.
- Change only what was asked for, at the deepest path that will do. When you remove something, also remove what refers to it.
- A root that is empty may not be shown."#;

/// The document's JSON Schema, if it has one.
pub fn describe(schema: &Schema) -> String {
    let Some(rules) = schema.data() else { return "The document has no JSON Schema.".into() };
    let rules = prompt_json(rules.source());
    format!("After each operation, the object of the roots must be valid under this JSON Schema:\n{rules}")
}

/// A value may be any JSON, which the providers' strict modes cannot say.
pub fn tool() -> Tool {
    let replace = object([
        kind("replace", "Change a part of a string."),
        ("id", string("The path of the string.")),
        ("find", string("Text that occurs once in it.")),
        ("with", string("What takes its place.")),
    ]);
    let comment = object([
        kind(
            "comment",
            "Remark on a value without changing it, or answer a comment. Do so only when you are asked to.",
        ),
        ("id", string("The path of the value, or the id of the comment to answer.")),
        ("text", string("Plain text.")),
    ]);
    let all = json!({"type": "array", "items": {"anyOf": Vec::from_iter(operations().into_iter().chain([replace, comment]))}});
    Tool {
        name: EDIT.into(),
        description: EDIT_DESCRIPTION.into(),
        schema: object([("operations", all)]),
        strict: false,
    }
}

/// Widens the schema of a list of operations by those that only a JSON document takes.
pub fn add_operations(list: &mut Value) {
    list["items"]["anyOf"].as_array_mut().into_iter().for_each(|kinds| kinds.extend(operations()));
}

fn operations() -> [Value; 3] {
    let path = || ("path", string("A JSON Pointer that starts with a root's name."));
    let value = || ("value", json!({"description": "Any JSON value."}));
    [
        object([kind("set", "In a JSON document: change a value, or add a field."), path(), value()]),
        object([kind("insert", "In a JSON document: add an entry to an array."), path(), value()]),
        object([kind("remove", "In a JSON document: remove a field or an entry."), path()]),
    ]
}
