//! The tools that a model is given. One schema suits every provider's strict mode.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;
use yfork_content::Format;

pub const EDIT: &str = "applyDocumentOperations";
pub const READ: &str = "readBlocks";
pub const FIND: &str = "findBlocks";

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: Value,
}

/// The formats that a model can both read and write blocks in.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline, description = "")]
pub enum Markup {
    #[default]
    Html,
    Markdown,
}

impl Markup {
    pub fn name(self) -> &'static str {
        match self {
            Self::Html => "HTML",
            Self::Markdown => "Markdown",
        }
    }
}

impl From<Markup> for Format {
    fn from(markup: Markup) -> Self {
        match markup {
            Markup::Html => Self::Html,
            Markup::Markdown => Self::Markdown,
        }
    }
}

pub fn edit(markup: Markup) -> Tool {
    Tool {
        name: EDIT,
        description: "Suggest changes to the document. The operations apply in order, and a person reviews them.",
        schema: object([("operations", operations(&format!("A whole block, as {}.", markup.name())))]),
    }
}

pub fn read() -> Tool {
    let after = json!({"type": ["string", "null"], "description": "The block to read on from, or null for the top."});
    Tool { name: READ, description: "Read the blocks that follow a block.", schema: object([("after", after)]) }
}

pub fn find() -> Tool {
    let after = json!({"type": ["string", "null"], "description": "The block to search on from, or null for the top."});
    Tool {
        name: FIND,
        description: "Find the blocks that hold a word or phrase.",
        schema: object([("text", string("Plain text. Letter case does not matter.")), ("after", after)]),
    }
}

/// The list of operations. Models write keys in schema order, and a preview needs the type and id before the content.
pub fn operations(block: &str) -> Value {
    let id = || string("A block id, with its final $.");
    let position = || json!({"type": "string", "enum": ["before", "after"]});
    let kind = |name: &str, about: &str| ("type", json!({"type": "string", "enum": [name], "description": about}));
    let blocks = json!({"type": "array", "items": string(block)});
    json!({"type": "array", "items": {"anyOf": [
        object([kind("update", "Rewrite a block."), ("id", id()), ("block", string(block))]),
        object([
            kind("add", "Insert new blocks beside a block."),
            ("referenceId", id()), ("position", position()), ("blocks", blocks),
        ]),
        object([kind("delete", "Remove a block."), ("id", id())]),
        object([
            kind("replace", "Change a few words inside a block."),
            ("id", id()), ("find", string("Plain text that occurs once in the block.")), ("with", string("Plain text.")),
        ]),
        object([
            kind("move", "Put a block beside another."),
            ("id", id()), ("referenceId", id()), ("position", position()),
        ]),
    ]}})
}

fn string(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

/// Strict modes want every property required and no others allowed.
fn object<const N: usize>(properties: [(&str, Value); N]) -> Value {
    let required: Vec<_> = properties.iter().map(|(name, _)| *name).collect();
    let properties: Map<_, _> = properties.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}
