//! Servers that speak one API still refuse different parts of it, and tell only by refusing.

use super::error::{ErrorCause, Fault};
use super::request::Thinking;

/// Top-level fields that a request works without.
const OPTIONAL_FIELDS: [&str; 6] =
    ["user", "safety_identifier", "metadata", "stream_options", "parallel_tool_calls", "cache_control"];

/// The form of request that a server takes.
#[derive(Clone)]
pub struct RequestShape {
    pub can_force: bool,
    pub thinking: Option<Thinking>,
    /// What Chat Completions calls the output limit. Ollama knows only the older name, and Azure's reasoning models
    /// only the newer.
    pub limit_field: &'static str,
    pub omitted_fields: Vec<&'static str>,
}

impl RequestShape {
    pub fn new(thinking: Option<Thinking>) -> Self {
        Self { can_force: true, thinking, limit_field: "max_tokens", omitted_fields: Vec::new() }
    }

    /// Gives up what the server's refusal names, and says whether there was such a thing.
    pub(super) fn adapt(&mut self, fault: &Fault, was_forced: bool) -> bool {
        // OpenRouter answers 404 when none of its providers takes a parameter.
        if !matches!(fault.status, Some(400 | 404 | 422))
            || !matches!(fault.reason(), ErrorCause::Other | ErrorCause::NotFound)
        {
            return false;
        }
        if was_forced && fault.mentions(&["tool_choice", "tool choice"]) {
            self.can_force = false;
        } else if self.limit_field == "max_tokens" && fault.mentions(&["max_completion_tokens", "'max_tokens' is not"])
        {
            self.limit_field = "max_completion_tokens";
        } else if self.thinking.is_some() && fault.mentions(&["think", "reasoning", "effort", "output_config"]) {
            // A model that must think is asked to think little, and failing that is left to itself.
            self.thinking = (self.thinking == Some(Thinking::None)).then_some(Thinking::Low);
        } else if let Some(field) = self.refused_field(fault) {
            self.omitted_fields.push(field);
        } else {
            return false;
        }
        true
    }

    fn refused_field(&self, fault: &Fault) -> Option<&'static str> {
        let is_unknown = fault.mentions(&["extra", "unknown", "unrecognized", "unsupported", "not supported"]);
        let mut sent = OPTIONAL_FIELDS.into_iter().filter(|field| !self.omitted_fields.contains(field));
        sent.find(|field| is_unknown && fault.mentions(&[field]))
    }
}
