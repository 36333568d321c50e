//! The inputs of the MCP tools. Their doc comments are the descriptions that agents read.

use rmcp::schemars::{self, JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde_json::Value;
use yfork_content::Editor;
use yfork_forks::ForkOptions;

use crate::assistant::prompt::data;
use crate::assistant::prompt::tools::{self, Markup};
use crate::common::DocName;

#[derive(Deserialize, JsonSchema)]
pub struct ListInput {
    /// The `next` of the page before.
    pub after: Option<String>,
    /// Documents in a page. The default is 100.
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Read {
    /// The document's name. Not needed with `draft`.
    #[schemars(with = "Option<String>")]
    pub doc: Option<DocName>,
    /// A draft's id, to read the document with that draft's suggestions applied. Give it when you mean to edit.
    #[serde(alias = "fork")]
    pub draft: Option<String>,
    /// How blocks are written. The default is html.
    pub format: Option<Markup>,
    /// The `next` of the page before, or any block's id.
    pub after: Option<String>,
    /// The most blocks to return. The default is 200.
    pub limit: Option<usize>,
    /// Also give each list item and table row, with an id that works in every operation.
    pub nested: Option<bool>,
    #[serde(flatten)]
    pub layout: LayoutInput,
}

#[derive(Deserialize, JsonSchema)]
pub struct LayoutInput {
    /// Only when an error asks for it.
    #[schemars(with = "Option<String>")]
    editor: Option<Editor>,
    /// Only when an error asks for it: the name of the document's XML root.
    fragment: Option<String>,
}

impl From<LayoutInput> for ForkOptions {
    fn from(LayoutInput { editor, fragment }: LayoutInput) -> Self {
        Self { editor, fragment, ..Self::default() }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Find {
    /// A word or phrase, as plain text. Letter case does not matter.
    #[serde(alias = "query")]
    pub text: String,
    #[serde(flatten)]
    pub read: Read,
}

#[derive(Deserialize, JsonSchema)]
pub struct OpenInput {
    /// The document's name.
    #[schemars(with = "String")]
    pub doc: DocName,
    /// What the draft is for, as its reviewer will see it.
    pub title: Option<String>,
    /// The id of a batch that the draft is to be part of.
    pub batch: Option<String>,
    #[serde(flatten)]
    pub layout: LayoutInput,
}

#[derive(Deserialize, JsonSchema)]
pub struct Suggest {
    /// The draft's id.
    #[serde(alias = "fork")]
    pub draft: String,
    /// The edits, in order.
    #[schemars(schema_with = "operations")]
    pub operations: Value,
    /// The `base` of the read that the edits are made from.
    pub base: Option<String>,
    /// How the operations write blocks. The default is html.
    pub format: Option<Markup>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Draft {
    /// The draft's id.
    #[serde(alias = "fork")]
    pub draft: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct DraftPage {
    /// The draft's id.
    #[serde(alias = "fork")]
    pub draft: String,
    /// The `next` of the page before.
    pub after: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchInput {
    /// A word or phrase, as plain text. Letter case does not matter.
    #[serde(alias = "query")]
    pub text: String,
    /// Only documents whose names start with this.
    pub prefix: Option<String>,
    /// The `next` of the page before.
    pub after: Option<String>,
    /// The most documents to return. The default is 50.
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct OpenBatchInput {
    /// What the batch is for, as its reviewers will see it.
    pub title: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct BatchInput {
    /// The batch's id.
    pub batch: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct BatchPage {
    /// The batch's id.
    pub batch: String,
    /// The `next` of the page before.
    pub after: Option<String>,
}

fn operations(_: &mut SchemaGenerator) -> Schema {
    let mut all = tools::operations("A whole block, in the call's format.");
    data::add_operations(&mut all);
    all.try_into().unwrap_or_default()
}
