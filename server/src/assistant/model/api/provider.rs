//! What every provider's API has.

use reqwest::RequestBuilder;
use serde_json::Value;

use crate::assistant::model::error::ModelError;
use crate::assistant::model::event::EventJson;
use crate::assistant::model::message::ModelAnswer;
use crate::assistant::model::request::{ModelRequest, Tool};
use crate::assistant::model::shape::RequestShape;

/// The output limit for hosted APIs when none is configured.
pub const DEFAULT_OUTPUT_TOKENS: u32 = 16_384;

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
    fn body(&self, request: &ModelRequest, wording: &RequestSettings) -> Value;

    /// Adds one event to the answer. Unknown events and fields are ignored.
    fn decode(&self, event: &EventJson, answer: &mut ModelAnswer) -> Result<(), ModelError>;
}

/// What one server is told in every request.
pub struct RequestSettings<'a> {
    pub model: &'a str,
    pub max_output_tokens: Option<u32>,
    pub shape: &'a RequestShape,
}
