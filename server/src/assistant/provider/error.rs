//! Why a model gave no answer.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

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
    /// The answer is not this API's event stream.
    #[error("The model provider's answer could not be read: {0}. Check --provider and --model-url.")]
    Unreadable(&'static str),
    /// An event, or the answer as a whole, is past its cap.
    #[error("The model provider's answer is over the limit of {0}. Ask for a smaller change.")]
    TooLarge(&'static str),
}

/// A provider's error without its message, which can quote the key, the prompt or the model's output.
#[derive(Debug, Default)]
pub struct Fault {
    pub status: Option<u16>,
    /// Its codes, its type and the parameter that it blames.
    pub labels: Vec<String>,
    pub about_tool_choice: bool,
    pub should_retry: Option<bool>,
    pub retry_after: Option<Duration>,
}

impl ModelError {
    /// An error event inside a 200.
    pub(super) fn in_stream(error: &Value) -> Self {
        Self::Provider(Fault::read(error))
    }

    /// The code in a failed run's error.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unreachable(_) | Self::Silent | Self::Cut => "network_error",
            Self::Provider(_) => "provider_error",
            Self::Unreadable(_) | Self::TooLarge(_) => "parse_error",
        }
    }
}

impl Fault {
    /// Reads the `error` object of any of the APIs.
    pub(super) fn read(error: &Value) -> Self {
        let is_label = |text: &&str| {
            (1..=48).contains(&text.len())
                && text.bytes().all(|byte| byte.is_ascii_lowercase() || b"_.".contains(&byte))
        };
        let fields = [&error["code"], &error["details"]["error_code"], &error["type"], &error["param"]];
        let mut labels: Vec<_> =
            fields.into_iter().filter_map(Value::as_str).filter(is_label).map(String::from).collect();
        labels.dedup();
        Self {
            // OpenRouter and llama.cpp repeat the status inside a stream.
            status: error["code"].as_u64().and_then(|code| code.try_into().ok()),
            labels,
            about_tool_choice: error.to_string().contains("tool_choice"),
            ..Self::default()
        }
    }

    /// Whether the same request may succeed later.
    pub(super) fn is_passing(&self) -> bool {
        let busy =
            self.has(&["overloaded_error", "api_error", "rate_limit_error", "rate_limit_exceeded", "server_error"]);
        let by_status = self.status.map_or(busy, |status| matches!(status, 408 | 409 | 429 | 500..));
        !self.is_out_of_credit() && self.should_retry.unwrap_or(by_status)
    }

    fn is_out_of_credit(&self) -> bool {
        self.status == Some(402) || self.has(&["insufficient_quota", "enforced_spend_limit_reached", "billing_error"])
    }

    fn has(&self, labels: &[&str]) -> bool {
        self.labels.iter().any(|label| labels.contains(&label.as_str()))
    }

    fn advice(&self) -> &'static str {
        let too_long = self.has(&["context_length_exceeded", "exceed_context_size_error", "request_too_large"]);
        match self.status {
            _ if self.is_out_of_credit() => "The account is out of credit: check its billing.",
            _ if too_long => "The request does not fit the model: lower --context-tokens.",
            Some(401 | 403) => "Check the key in YFORK_MODEL_KEY and that it may use this model.",
            Some(300..=399 | 404 | 405) => {
                "Check --model, and that --model-url is the API's base, such as https://host/v1."
            }
            _ if self.is_passing() => "It is busy or at a rate limit: retry in a while.",
            _ => "Check that the model supports tools, and suits --thinking, --max-output-tokens and --context-tokens.",
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.status.map(|status| format!("HTTP {status}"));
        let details: Vec<_> = status.iter().chain(&self.labels).map(String::as_str).collect();
        let details = if details.is_empty() { "no code".into() } else { details.join(", ") };
        write!(f, "The model provider reported an error ({details}). {}", self.advice())
    }
}
