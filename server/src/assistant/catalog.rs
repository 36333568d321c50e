//! The server's models by name, and which of them a caller may use.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use axum::http::StatusCode;
use reqwest::Url;
use serde::Deserialize;

use super::model::api::{Anthropic, Chat, Provider, Responses};
use super::model::{Endpoint, Model, Thinking};
use super::settings::{AssistantSettings, ProviderName, read_text};
use crate::common::units::parse_duration;
use crate::common::{ApiError, outbound};
use crate::service::auth::{Ai, Caller};

/// A cautious average: English takes about four bytes a token, and markup and other scripts take fewer.
pub const BYTES_PER_TOKEN: usize = 3;
/// Models grow careless in longer answers, and smaller parts can be reviewed sooner.
const MAX_PART_BYTES: usize = 12 << 10;
const MAX_NAME_BYTES: usize = 200;
const FLAGS_KEY_VARIABLE: &str = "YFORK_MODEL_KEY";

pub struct Catalog {
    models: BTreeMap<String, Arc<NamedModel>>,
    /// The model for tokens that list none.
    default: Option<String>,
}

/// A model with its limits.
pub struct NamedModel {
    pub name: String,
    pub client: Model,
    pub thinking: Option<Thinking>,
    /// How much of the document goes with a prompt.
    pub context_bytes: usize,
    pub parallel_parts: usize,
}

/// One model in the `--models` file. A limit that it leaves out is the flag's.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ModelEntry {
    provider: ProviderName,
    /// Its name at the provider, if that is not its name in the file.
    model: Option<String>,
    url: Option<String>,
    key_variable: Option<String>,
    #[serde(default)]
    default: bool,
    thinking: Option<Thinking>,
    max_output_tokens: Option<NonZeroU32>,
    context_tokens: Option<NonZeroUsize>,
    parallel_parts: Option<NonZeroUsize>,
    timeout: Option<String>,
}

impl Catalog {
    /// Nothing is sent yet.
    pub fn new(settings: &AssistantSettings) -> anyhow::Result<Self> {
        let mut catalog = Self { models: BTreeMap::new(), default: None };
        if let (Some(provider), Some(name)) = (settings.provider, &settings.model) {
            let key_variable = variable(FLAGS_KEY_VARIABLE).map(|_| FLAGS_KEY_VARIABLE.to_owned());
            catalog.add(name, ModelEntry::of_flags(provider, settings.model_url.clone(), key_variable), settings)?;
        }
        if let Some(path) = &settings.models {
            catalog.add_file(path, settings)?;
        }
        Ok(catalog)
    }

    fn add_file(&mut self, path: &Path, settings: &AssistantSettings) -> anyhow::Result<()> {
        let entries: BTreeMap<String, ModelEntry> = serde_json::from_str(&read_text("--models", path)?)
            .with_context(|| format!("--models {} is not a JSON object of models by name", path.display()))?;
        entries.into_iter().try_for_each(|(name, entry)| {
            self.add(&name, entry, settings)
                .with_context(|| format!("cannot use \"{name}\" in --models {}", path.display()))
        })
    }

    fn add(&mut self, name: &str, entry: ModelEntry, settings: &AssistantSettings) -> anyhow::Result<()> {
        ensure!((1..=MAX_NAME_BYTES).contains(&name.len()), "a model's name has 1 to {MAX_NAME_BYTES} bytes");
        ensure!(!self.models.contains_key(name), "--model has that name already");
        if entry.default
            && let Some(other) = self.default.replace(name.to_owned())
        {
            bail!("\"{other}\" is the default model already");
        }
        let (url, key) = destination(entry.provider, entry.url.as_deref(), entry.key_variable.as_deref(), variable)?;
        let timeout = entry.timeout.as_deref().map(parse_duration).transpose().map_err(anyhow::Error::msg)?;
        let client = Model::new(Endpoint {
            provider: api_of(entry.provider),
            url,
            key,
            model: entry.model.unwrap_or_else(|| name.to_owned()),
            max_output_tokens: entry.max_output_tokens.or(settings.max_output_tokens).map(u32::from),
            timeout: timeout.unwrap_or(settings.model_timeout),
        })?;
        let model = NamedModel {
            name: name.to_owned(),
            client,
            thinking: entry.thinking.or(settings.thinking),
            context_bytes: entry
                .context_tokens
                .unwrap_or(settings.context_tokens)
                .get()
                .saturating_mul(BYTES_PER_TOKEN),
            parallel_parts: entry.parallel_parts.unwrap_or(settings.parallel_parts).get(),
        };
        self.models.insert(name.to_owned(), Arc::new(model));
        Ok(())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.models.keys().map(String::as_str)
    }

    /// The caller's models, their default first. One may hold a customer's own key, so only a list in the token grants
    /// any but the server's default.
    pub fn allowed(&self, caller: &Caller) -> Vec<&Arc<NamedModel>> {
        let Ai::Allowed(limits) = &caller.ai else { return Vec::new() };
        let names = limits.models.as_deref().unwrap_or(self.default.as_slice());
        names.iter().filter_map(|name| self.models.get(name)).collect()
    }

    /// The model with this name, or else the caller's default.
    pub fn choose(&self, caller: &Caller, name: Option<&str>) -> Result<&Arc<NamedModel>, ApiError> {
        let chosen = self.allowed(caller).into_iter().find(|model| name.is_none_or(|name| name == model.name));
        let forbidden = |message| ApiError::new(StatusCode::FORBIDDEN, "ai_forbidden", message);
        chosen.ok_or_else(|| match name {
            _ if matches!(caller.ai, Ai::Forbidden) => forbidden("this token may not use the server's model"),
            _ if self.models.is_empty() => ApiError::conflict(
                "no_model",
                "no model is configured; start the server with --provider openai, anthropic or openai-compatible and \
                 --model NAME, with the key in YFORK_MODEL_KEY (and --model-url for a server of your own). \
                 Fix spelling works without one",
            ),
            Some(name) if !self.models.contains_key(name) => {
                ApiError::bad_request("unknown_model", "the server has no such model; GET /v1/assistant lists yours")
            }
            Some(_) => forbidden("the token's \"ai.models\" does not list this model"),
            None => forbidden("the token's \"ai.models\" must list one of the server's models"),
        })
    }
}

impl NamedModel {
    /// How much of a document one part holds. Its rewrite may be three times as long, as a translation into another
    /// script is, and must still fit one answer.
    pub fn part_bytes(&self) -> usize {
        let output_bytes = self.client.output_tokens().saturating_mul(BYTES_PER_TOKEN);
        (output_bytes / 3).min(self.context_bytes / 2).min(MAX_PART_BYTES)
    }
}

impl ModelEntry {
    fn of_flags(provider: ProviderName, url: Option<String>, key_variable: Option<String>) -> Self {
        Self {
            provider,
            url,
            key_variable,
            default: true,
            model: None,
            thinking: None,
            max_output_tokens: None,
            context_tokens: None,
            parallel_parts: None,
            timeout: None,
        }
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn api_of(provider: ProviderName) -> &'static dyn Provider {
    match provider {
        ProviderName::Openai => &Responses,
        ProviderName::Anthropic => &Anthropic,
        ProviderName::OpenaiCompatible => &Chat,
    }
}

/// Where requests go and with which key. A service's own variable goes to that service alone.
fn destination(
    provider: ProviderName,
    url: Option<&str>,
    key_variable: Option<&str>,
    env: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<(Url, Option<String>)> {
    let (url, variable) = match (url, provider) {
        (Some(url), _) => (url, key_variable),
        (None, ProviderName::Openai) => ("https://api.openai.com/v1", key_variable.or(Some("OPENAI_API_KEY"))),
        (None, ProviderName::Anthropic) => ("https://api.anthropic.com/v1", key_variable.or(Some("ANTHROPIC_API_KEY"))),
        (None, ProviderName::OpenaiCompatible) => {
            bail!("openai-compatible needs --model-url, such as http://localhost:11434/v1, or a \"url\" in --models")
        }
    };
    let other_way =
        if key_variable.is_none() { " or YFORK_MODEL_KEY (with --models, name the variable there)" } else { "" };
    let missing = |name: &str| format!("the model needs a key: set {name}{other_way}");
    let key = variable.map(|name| env(name).with_context(|| missing(name))).transpose()?;
    ensure!(
        key.iter().all(|key| key.bytes().all(|byte| byte.is_ascii_graphic())),
        "the model key holds a space or a non-ASCII character"
    );
    let url = outbound::parse_url(url);
    Ok((url.context("--model-url must be an http or https URL, such as http://localhost:11434/v1")?, key))
}

#[cfg(test)]
mod tests {
    use super::ProviderName::{Anthropic, Openai, OpenaiCompatible};
    use super::*;

    fn resolve(provider: ProviderName, url: Option<&str>, key_variable: Option<&str>) -> Result<String, String> {
        let env = |name: &str| (name != "UNSET").then(|| format!("from-{name}"));
        let (url, key) = destination(provider, url, key_variable, env).map_err(|error| error.to_string())?;
        Ok(format!("{url} {}", key.as_deref().unwrap_or("no key")))
    }

    #[test]
    fn a_services_own_key_goes_to_that_service_alone() {
        assert_eq!(resolve(Openai, None, None).unwrap(), "https://api.openai.com/v1 from-OPENAI_API_KEY");
        assert_eq!(resolve(Anthropic, None, None).unwrap(), "https://api.anthropic.com/v1 from-ANTHROPIC_API_KEY");
        for provider in [Openai, Anthropic, OpenaiCompatible] {
            assert_eq!(resolve(provider, Some("http://localhost/v1"), None).unwrap(), "http://localhost/v1 no key");
        }
    }

    #[test]
    fn a_named_key_wins_and_has_no_stand_in() {
        assert_eq!(resolve(Openai, None, Some("ACME")).unwrap(), "https://api.openai.com/v1 from-ACME");
        assert!(resolve(Openai, None, Some("UNSET")).unwrap_err().contains("set UNSET"));
    }

    #[test]
    fn says_what_is_wrong_with_the_url() {
        assert!(resolve(OpenaiCompatible, None, None).unwrap_err().contains("needs --model-url"));
        assert!(resolve(OpenaiCompatible, Some("localhost:11434"), None).unwrap_err().contains("http or https"));
    }
}
