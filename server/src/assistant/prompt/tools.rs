//! The tools that a model is given. One schema suits every provider's strict mode.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;
use yfork_content::Format;

use crate::assistant::model::Tool;

pub const EDIT: &str = "applyDocumentOperations";
pub const READ: &str = "readBlocks";
pub const FIND: &str = "findBlocks";

pub(super) const EDIT_DESCRIPTION: &str =
    "Suggest changes to the document. The operations apply in order, and a person reviews them.";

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
    strict_tool(EDIT, EDIT_DESCRIPTION, object([("operations", whole_blocks(markup))]))
}

/// The edit tool for a long text. The model first says how far the instruction reaches.
pub fn edit_with_reach(has_unfinished_work: bool) -> Tool {
    let mut about = "here: one place or a few, which you edit now. everywhere: all of the document or selection is to be \
                     rewritten or checked, as in a translation; send no operations, and you get it part by part. overview: \
                     you must read all of it to write in one place, as for a summary; if some is not shown, send no \
                     operations, and you get notes on all of it."
        .to_owned();
    let mut reaches = vec!["here", "everywhere", "overview"];
    if has_unfinished_work {
        about += " rest: the user wants the unfinished earlier instruction carried on; send no operations.";
        reaches.push("rest");
    }
    let reach = json!({"type": "string", "enum": reaches, "description": about});
    strict_tool(EDIT, EDIT_DESCRIPTION, object([("reach", reach), ("operations", whole_blocks(Markup::Html))]))
}

/// Gemini takes no list of types, so an empty string stands for null here.
pub fn read() -> Tool {
    let after = string("The id to read on from, or an empty string for the top.");
    strict_tool(
        READ,
        "Read the blocks that follow a block. Do so before you edit, which ends the work.",
        object([("after", after)]),
    )
}

pub fn find() -> Tool {
    let after = string("The id to search on from, or an empty string for the top.");
    let input = object([("text", string("Plain text. Letter case does not matter.")), ("after", after)]);
    strict_tool(FIND, "Find the blocks that hold a word or phrase. Do so before you edit, which ends the work.", input)
}

fn strict_tool(name: &str, description: &str, schema: Value) -> Tool {
    Tool { name: name.into(), description: description.into(), schema, strict: true }
}

fn whole_blocks(markup: Markup) -> Value {
    operations(&format!("A whole block, as {}.", markup.name()))
}

/// The list of operations. Models write keys in schema order, and a preview needs the type and id before the content.
pub fn operations(block: &str) -> Value {
    operations_finding(block, "Plain text that occurs once in the block.")
}

/// Like [`operations`], with another description of what `replace` looks for.
pub fn operations_finding(block: &str, find: &str) -> Value {
    let id = || string("A block id, with its final $.");
    let position = || json!({"type": "string", "enum": ["before", "after"]});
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
            ("id", id()), ("find", string(find)), ("with", string("Plain text.")),
        ]),
        object([
            kind("replace", "Change every occurrence of a phrase."),
            ("id", string("A block id, or an empty string for the whole document or selection.")),
            ("find", string("Plain text.")), ("with", string("Plain text.")), ("all", json!({"type": "boolean"})),
        ]),
        object([
            kind("move", "Put a block beside another."),
            ("id", id()), ("referenceId", id()), ("position", position()),
        ]),
        object([
            kind("comment", "Remark on words without changing them, or answer a comment."),
            ("id", string("A block id, or the id of the comment to answer.")),
            ("find", string("Plain text that occurs once in the block, or an empty string for all of it.")),
            ("text", string("Plain text.")),
        ]),
    ]}})
}

pub(super) fn kind(name: &str, about: &str) -> (&'static str, Value) {
    ("type", json!({"type": "string", "enum": [name], "description": about}))
}

pub(super) fn string(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

/// Strict modes want every property required and no others allowed.
pub(super) fn object<const N: usize>(properties: [(&str, Value); N]) -> Value {
    let required: Vec<_> = properties.iter().map(|(name, _)| *name).collect();
    let properties: Map<_, _> = properties.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}
