//! Why a model gave no answer.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use super::event::EventJson;

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    /// No connection, or one that failed before the answer began.
    #[error("The model provider could not be reached ({0}). Check --model-url and the server's network, then retry.")]
    Unreachable(String),
    /// Nothing arrived for the idle timeout.
    #[error("The model provider stopped answering. Retry, or raise --model-timeout if the model is slow.")]
    Silent,
    /// The stream ended before the model did.
    #[error("The connection to the model provider broke in the middle of its answer. Retry.")]
    Cut,
    /// The provider answered with an error, as a status or inside the stream.
    #[error("{0}")]
    Provider(Fault),
    #[error("The model gave an empty answer. Retry, or run `yfork check-model` to see whether it can call tools.")]
    Empty,
    /// The answer is not this API's event stream.
    #[error("The model provider's answer could not be read: {0}. Check --provider and --model-url.")]
    Unreadable(&'static str),
    /// An event, or the answer as a whole, is past its cap.
    #[error("The model provider's answer is over the limit of {0}. Ask for a smaller change.")]
    TooLarge(&'static str),
}

/// A provider's error. It prints without the provider's words, which can quote the key, the prompt or the output.
#[derive(Default)]
pub struct Fault {
    pub(super) status: Option<u16>,
    pub(super) should_retry: Option<bool>,
    pub(super) retry_after: Option<Duration>,
    /// Its codes, its type and the parameter that it blames.
    labels: Vec<String>,
    words: String,
}

/// What a provider's error comes down to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ErrorCause {
    MalformedCall,
    OutOfCredit,
    BadKey,
    TooLong,
    NoTools,
    Busy,
    NotFound,
    Other,
}

/// The labels, and the phrases in lower case, by which providers name each reason. The first that fits counts.
const SIGNS: [(ErrorCause, &[&str]); 5] = [
    (ErrorCause::MalformedCall, &["tool_use_failed"]),
    (
        ErrorCause::OutOfCredit,
        &[
            "insufficient_quota",
            "enforced_spend_limit_reached",
            "billing_error",
            "billing_hard_limit_reached",
            "credit balance",
            "insufficient balance",
            "insufficient credits",
        ],
    ),
    (
        ErrorCause::BadKey,
        &[
            "invalid_api_key",
            "authentication_error",
            "valid api key",
            "api key not valid",
            "incorrect api key",
            "api key expired",
        ],
    ),
    (
        ErrorCause::TooLong,
        &[
            "context_length_exceeded",
            "exceed_context_size_error",
            "request_too_large",
            "prompt is too long",
            "context length",
            "context window",
            "context size",
            "input token count",
            "maximum prompt length",
            "reduce the length",
        ],
    ),
    (
        ErrorCause::NoTools,
        &[
            "not support tools",
            "support tool use",
            "not support function calling",
            "tool calling is not supported",
            "tool calling` is not supported",
            "tools is not supported",
            "tools are not supported",
            "function calling is not enabled",
            "--tool-call-parser",
            "--jinja",
        ],
    ),
];

/// How an error inside a stream, which has no status, says that it will pass.
const BUSY_SIGNS: &[&str] = &[
    "overloaded",
    "api_error",
    "rate_limit",
    "server_error",
    "service_unavailable",
    "slow_down",
    "insufficient_system_resource",
    "capacity",
];

impl ModelError {
    /// An error event inside a 200.
    pub(super) fn in_stream(error: &EventJson) -> Self {
        Self::Provider(Fault::read(&error.to_value()))
    }

    /// The provider ended the answer for a reason that means neither success, a limit nor a refusal.
    pub(super) fn ended_for(reason: &str) -> Self {
        let labels = Vec::from_iter(label(&reason.to_lowercase()));
        Self::Provider(Fault { labels, words: format!("the answer ended with: {reason}"), ..Fault::default() })
    }

    /// The code in a failed run's error.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unreachable(_) | Self::Silent | Self::Cut => "network_error",
            Self::Provider(_) | Self::Empty => "provider_error",
            Self::Unreadable(_) | Self::TooLarge(_) => "parse_error",
        }
    }

    pub(super) fn fault(&self) -> Option<&Fault> {
        if let Self::Provider(fault) = self { Some(fault) } else { None }
    }
}

/// Only what looks like a code may be shown.
fn label(text: &str) -> Option<String> {
    let is_code = text.bytes().all(|byte| byte.is_ascii_lowercase() || b"_.".contains(&byte));
    (is_code && (1..=48).contains(&text.len())).then(|| text.to_owned())
}

impl Fault {
    /// Reads the `error` of any of the APIs, which is an object or a string.
    pub(super) fn read(error: &Value) -> Self {
        let fields = [error, &error["code"], &error["details"]["error_code"], &error["type"], &error["param"]];
        let mut labels = Vec::from_iter(fields.into_iter().filter_map(Value::as_str).filter_map(label));
        labels.dedup();
        // OpenRouter passes on the words of the provider behind it.
        let said = [error, &error["message"], &error["metadata"]["raw"]].into_iter().filter_map(Value::as_str);
        let words = Vec::from_iter(said).join(" ");
        Self {
            // OpenRouter and llama.cpp repeat the status inside a stream.
            status: error["code"].as_u64().and_then(|code| code.try_into().ok()),
            labels,
            words: if words.is_empty() && !error.is_null() { error.to_string() } else { words },
            ..Self::default()
        }
    }

    pub(super) fn words(&self) -> &str {
        &self.words
    }

    /// Whether its words or labels hold any of these, which are in lower case.
    pub(super) fn mentions(&self, phrases: &[&str]) -> bool {
        let all = format!("{} {}", self.labels.join(" "), self.words.to_lowercase());
        phrases.iter().any(|phrase| all.contains(phrase))
    }

    pub(super) fn reason(&self) -> ErrorCause {
        let named = SIGNS.into_iter().find(|(_, signs)| self.mentions(signs));
        named.map(|(reason, _)| reason).unwrap_or_else(|| match self.status {
            Some(402) => ErrorCause::OutOfCredit,
            Some(401 | 403) => ErrorCause::BadKey,
            Some(413) => ErrorCause::TooLong,
            Some(408 | 409 | 429 | 500..) => ErrorCause::Busy,
            Some(300..=399 | 404 | 405) => ErrorCause::NotFound,
            _ if self.mentions(&["model_not_found"]) => ErrorCause::NotFound,
            None if self.mentions(BUSY_SIGNS) => ErrorCause::Busy,
            _ => ErrorCause::Other,
        })
    }

    /// Whether the same request may succeed later.
    pub(super) fn is_passing(&self) -> bool {
        let reason = self.reason();
        reason != ErrorCause::OutOfCredit && self.should_retry.unwrap_or(reason == ErrorCause::Busy)
    }
}

impl ErrorCause {
    fn advice(self) -> &'static str {
        match self {
            Self::MalformedCall => "The model's tool call could not be read: retry, or use another model.",
            Self::OutOfCredit => "The account is out of credit: check its billing.",
            Self::BadKey => {
                "It refused the key: check YFORK_MODEL_KEY, or the model's keyVariable, and that the key may use this model."
            }
            Self::TooLong => "The prompt is too long for the model's context: lower --context-tokens.",
            Self::NoTools => {
                "The model or its server does not support tools: turn tool calling on, or use another model."
            }
            Self::Busy => "It is busy or at a rate limit: retry in a while.",
            Self::NotFound => "Check --model, and that --model-url is the API's base, such as https://host/v1.",
            Self::Other => "Retry. If it happens again, `yfork check-model` shows the provider's own words.",
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.status.map(|status| format!("HTTP {status}"));
        let details: Vec<_> = status.iter().chain(&self.labels).map(String::as_str).collect();
        let details = if details.is_empty() { "no code".into() } else { details.join(", ") };
        write!(f, "The model provider reported an error ({details}). {}", self.reason().advice())
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
