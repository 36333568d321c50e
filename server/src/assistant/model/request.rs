//! What a model is asked, apart from any provider's spelling of it.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::message::ModelMessage;

#[derive(Clone, Copy)]
pub struct ModelRequest<'a> {
    pub system: &'a str,
    pub messages: &'a [ModelMessage],
    pub tools: &'a [Tool],
    /// Insists on a tool call.
    pub force: bool,
    pub thinking: Option<Thinking>,
    /// Stands for the user, so that a provider can act against one of them and not the whole account.
    pub user_hash: &'a str,
}

#[derive(Clone)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
    /// Whether the schema is one that providers can enforce.
    pub strict: bool,
}

/// How hard a model thinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    None,
    Low,
    Medium,
    High,
}
