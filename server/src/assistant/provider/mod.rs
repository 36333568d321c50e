//! Model providers. Each API says how a request is spelled and what its events mean; `Model` does the HTTP.

mod anthropic;
mod chat;
mod error;
mod model;
mod responses;
mod turn;

pub use anthropic::Anthropic;
pub use chat::Chat;
pub use error::ModelError;
pub use model::Model;
pub use responses::Responses;
pub use turn::{Call, Message, Stop, Turn, Usage};

use super::settings::Thinking;
use super::tools::Tool;
use reqwest::RequestBuilder;
use serde_json::Value;

/// The output limit for hosted APIs when none is configured.
const DEFAULT_OUTPUT_TOKENS: u32 = 16_384;

/// One provider API.
pub trait Provider: Send + Sync {
    /// The endpoint, below the base URL.
    fn path(&self) -> &'static [&'static str];

    /// Adds the key and any other header that the API needs.
    fn sign(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        match key {
            Some(key) => request.bearer_auth(key),
            None => request,
        }
    }

    /// A tool's definition.
    fn tool(&self, tool: &Tool) -> Value;

    /// The body of a streaming request.
    fn body(&self, request: &Request, options: &Options) -> Value;

    /// Adds one event to the model's turn. Unknown events and fields are ignored.
    fn decode(&self, event: &Value, turn: &mut Turn) -> Result<(), ModelError>;
}

/// What the model is asked.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [Tool],
    /// Insists on a tool call.
    pub force: bool,
}

/// What is the same in every request.
pub struct Options {
    pub model: String,
    pub max_output_tokens: Option<u32>,
    pub thinking: Option<Thinking>,
}

/// A string field, or nothing where it is missing or null.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A token count, or zero where it is missing or null.
fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}
