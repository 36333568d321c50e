//! The assistant's flags for `yfork serve`.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::{Args, ValueEnum};
use reqwest::Url;
use serde::Serialize;

use super::provider::{Anthropic, Chat, Model, Options, Provider, Responses};
use crate::common::units::parse_duration;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Assistant")]
pub struct Settings {
    /// The model's API. Without one, the assistant only fixes spelling.
    #[arg(long, env = "YFORK_PROVIDER", requires = "model", ignore_case = true)]
    pub provider: Option<ProviderName>,

    /// The model's name at the provider.
    #[arg(long, env = "YFORK_MODEL", requires = "provider", value_name = "NAME")]
    pub model: Option<String>,

    /// The API's base, such as http://localhost:11434/v1. Only YFORK_MODEL_KEY is sent to it.
    #[arg(long, env = "YFORK_MODEL_URL", requires = "provider", value_name = "URL", hide_env_values = true)]
    pub model_url: Option<String>,

    /// Replaces the built-in system prompt. Write {default} where you want to keep it.
    #[arg(long, env = "YFORK_SYSTEM_PROMPT_FILE", value_name = "FILE")]
    pub system_prompt_file: Option<PathBuf>,

    /// Model calls in one run.
    #[arg(long, env = "YFORK_MAX_STEPS", value_name = "N", default_value = "8")]
    pub max_steps: NonZeroU32,

    /// How hard the model thinks. Without this flag, the model's own default.
    #[arg(long, env = "YFORK_THINKING", value_name = "LEVEL", ignore_case = true)]
    pub thinking: Option<Thinking>,

    /// Tokens in one answer [default: 16384, or the server's own limit for openai-compatible]
    #[arg(long, env = "YFORK_MAX_OUTPUT_TOKENS", value_name = "N")]
    pub max_output_tokens: Option<NonZeroU32>,

    /// Tokens of the document that go with a prompt. The model reads the rest with tools.
    #[arg(long, env = "YFORK_CONTEXT_TOKENS", value_name = "N", default_value = "16000")]
    pub context_tokens: NonZeroUsize,

    /// How long the provider may stay silent.
    #[arg(long, env = "YFORK_MODEL_TIMEOUT", value_name = "TIME", default_value = "3m", value_parser = parse_duration)]
    pub model_timeout: Duration,

    /// Runs that one user may have going at once.
    #[arg(long, env = "YFORK_MAX_RUNS_PER_USER", value_name = "N", default_value = "10")]
    pub max_runs_per_user: NonZeroU32,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum ProviderName {
    /// OpenAI's Responses API.
    Openai,
    /// Anthropic's Messages API.
    Anthropic,
    /// Chat Completions: Ollama, vLLM, llama.cpp, Groq, Gemini, OpenRouter and others.
    OpenaiCompatible,
}

#[derive(Clone, Copy, Debug, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    None,
    Low,
    Medium,
    High,
}

impl ProviderName {
    fn api(self) -> &'static dyn Provider {
        match self {
            Self::Openai => &Responses,
            Self::Anthropic => &Anthropic,
            Self::OpenaiCompatible => &Chat,
        }
    }

    /// The hosted service's base URL, and the variable that holds its key.
    fn hosted(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Openai => Some(("https://api.openai.com/v1", "OPENAI_API_KEY")),
            Self::Anthropic => Some(("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY")),
            Self::OpenaiCompatible => None,
        }
    }
}

impl Settings {
    /// The configured model, if there is one. Nothing is sent yet.
    pub(super) fn model(&self) -> anyhow::Result<Option<Model>> {
        let (Some(provider), Some(model)) = (self.provider, self.model.clone()) else { return Ok(None) };
        let (url, key) = destination(provider, self.model_url.as_deref(), |name| std::env::var(name).ok())?;
        let options =
            Options { model, max_output_tokens: self.max_output_tokens.map(u32::from), thinking: self.thinking };
        Ok(Some(Model::new(provider.api(), url, key, options, self.model_timeout)?))
    }

    /// The text of `--system-prompt-file`.
    pub(super) fn system_prompt(&self) -> anyhow::Result<Option<String>> {
        let Some(path) = &self.system_prompt_file else { return Ok(None) };
        let text = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read --system-prompt-file {}", path.display()))?;
        let text = text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
        ensure!(!text.is_empty(), "--system-prompt-file {} is empty", path.display());
        Ok(Some(text))
    }
}

/// Where requests go and with which key. A service's own variable goes to that service alone.
fn destination(
    provider: ProviderName,
    model_url: Option<&str>,
    env: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<(Url, Option<String>)> {
    let key_in = |name| env(name).map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
    let key = key_in("YFORK_MODEL_KEY");
    let (url, key) = match (model_url, provider.hosted()) {
        (Some(url), _) => (url, key),
        (None, Some((url, variable))) => {
            let key = key.or_else(|| key_in(variable));
            (url, Some(key.with_context(|| format!("the model needs a key: set {variable} or YFORK_MODEL_KEY"))?))
        }
        (None, None) => bail!("--provider openai-compatible needs --model-url, such as http://localhost:11434/v1"),
    };
    ensure!(
        key.iter().all(|key| key.bytes().all(|byte| byte.is_ascii_graphic())),
        "the model key holds a space or a non-ASCII character"
    );
    let url = crate::common::outbound::parse_url(url);
    Ok((url.context("--model-url must be an http or https URL, such as http://localhost:11434/v1")?, key))
}

#[cfg(test)]
mod tests {
    use super::ProviderName::{Anthropic, Openai, OpenaiCompatible};
    use super::*;

    fn resolve(provider: ProviderName, url: Option<&str>, variables: &[&str]) -> Result<String, String> {
        let env = |name: &str| variables.contains(&name).then(|| format!("from-{name}\n"));
        let (url, key) = destination(provider, url, env).map_err(|error| error.to_string())?;
        Ok(format!("{url} {}", key.as_deref().unwrap_or("no key")))
    }

    #[test]
    fn a_services_own_key_goes_to_that_service_alone() {
        let both = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"];
        assert_eq!(resolve(Openai, None, &both).unwrap(), "https://api.openai.com/v1 from-OPENAI_API_KEY");
        assert_eq!(resolve(Anthropic, None, &both).unwrap(), "https://api.anthropic.com/v1 from-ANTHROPIC_API_KEY");
        for provider in [Openai, Anthropic, OpenaiCompatible] {
            assert_eq!(resolve(provider, Some("http://localhost/v1"), &both).unwrap(), "http://localhost/v1 no key");
        }
    }

    #[test]
    fn the_yfork_key_wins() {
        let resolved = resolve(Openai, None, &["OPENAI_API_KEY", "YFORK_MODEL_KEY"]);
        assert_eq!(resolved.unwrap(), "https://api.openai.com/v1 from-YFORK_MODEL_KEY");
    }

    #[test]
    fn says_what_is_missing() {
        assert!(resolve(Anthropic, None, &["OPENAI_API_KEY"]).unwrap_err().contains("ANTHROPIC_API_KEY"));
        assert!(resolve(OpenaiCompatible, None, &[]).unwrap_err().contains("needs --model-url"));
        assert!(resolve(OpenaiCompatible, Some("localhost:11434"), &[]).unwrap_err().contains("http or https"));
    }
}
