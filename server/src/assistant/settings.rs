//! The assistant's flags.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::{Args, ValueEnum};
use serde::Deserialize;

use super::model::Thinking;
use crate::common::units::parse_duration;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Assistant")]
pub struct AssistantSettings {
    /// The model's API. Without one, the assistant only fixes spelling.
    #[arg(long, env = "YFORK_PROVIDER", requires = "model", ignore_case = true)]
    pub provider: Option<ProviderName>,

    /// The model's name at the provider.
    #[arg(long, env = "YFORK_MODEL", requires = "provider", value_name = "NAME")]
    pub model: Option<String>,

    /// The API's base, such as http://localhost:11434/v1. Only YFORK_MODEL_KEY is sent to it.
    #[arg(long, env = "YFORK_MODEL_URL", requires = "provider", value_name = "URL", hide_env_values = true)]
    pub model_url: Option<String>,

    /// A JSON file of further models by name, which tokens may be allowed to use.
    #[arg(long, env = "YFORK_MODELS", value_name = "FILE")]
    pub models: Option<PathBuf>,

    /// An MCP server whose tools the model may call for the user.
    #[arg(long, env = "YFORK_TOOL_SERVER", value_name = "URL", hide_env_values = true)]
    pub tool_server: Option<String>,

    /// Replaces the built-in system prompt. Write {default} where you want to keep it.
    #[arg(long, env = "YFORK_SYSTEM_PROMPT_FILE", value_name = "FILE")]
    pub system_prompt_file: Option<PathBuf>,

    /// Model calls in one run, or in one part of a long one.
    #[arg(long, env = "YFORK_MAX_STEPS", value_name = "N", default_value = "8")]
    pub max_steps: NonZeroU32,

    /// Parts of a long document that one run works on at once.
    #[arg(long, env = "YFORK_PARALLEL_PARTS", value_name = "N", default_value = "4")]
    pub parallel_parts: NonZeroUsize,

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

#[derive(Clone, Copy, Debug, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ProviderName {
    /// OpenAI's Responses API.
    Openai,
    /// Anthropic's Messages API.
    Anthropic,
    /// Chat Completions: Ollama, vLLM, llama.cpp, Groq, Gemini, OpenRouter and others.
    OpenaiCompatible,
}

impl AssistantSettings {
    /// The text of `--system-prompt-file`.
    pub(super) fn system_prompt(&self) -> anyhow::Result<Option<String>> {
        self.system_prompt_file.as_deref().map(|path| read_text("--system-prompt-file", path)).transpose()
    }
}

/// A settings file, as any editor saves it.
pub(super) fn read_text(flag: &str, path: &Path) -> anyhow::Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {flag} {}", path.display()))?;
    let text = text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
    ensure!(!text.is_empty(), "{flag} {} is empty", path.display());
    Ok(text)
}
