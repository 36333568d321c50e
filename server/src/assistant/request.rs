//! What a run is asked to do: a prompt, a preset or the built-in proofreader.

use std::sync::Arc;

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::provider::Model;
use crate::common::ApiError;

const MAX_PROMPT_BYTES: usize = 256 << 10;
const MAX_LANGUAGE_BYTES: usize = 100;

/// What to run: exactly one of `prompt`, `preset` and `builtin`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct RunRequest {
    prompt: Option<String>,
    /// One of those that `/v1/assistant` lists.
    preset: Option<String>,
    /// For the preset `translate`.
    language: Option<String>,
    /// `spelling`, which needs no model.
    #[schema(examples("spelling"))]
    builtin: Option<String>,
}

/// A checked request.
pub enum Task {
    Proofread,
    /// `label` is what the person sees as the run's prompt, and `instruction` is what the model reads.
    Ask {
        model: Arc<Model>,
        label: String,
        instruction: String,
    },
}

pub struct Preset {
    pub name: &'static str,
    pub label: &'static str,
    instruction: &'static str,
}

pub const SPELLING: Preset = Preset {
    name: "spelling",
    label: "Fix spelling",
    instruction: "Fix the mistakes in spelling, grammar and punctuation. Change nothing else.",
};

pub const PRESETS: [Preset; 7] = [
    SPELLING,
    Preset {
        name: "improve",
        label: "Improve writing",
        instruction: "Improve the writing: make it clear, direct and easy to read. Keep its meaning, facts and tone.",
    },
    Preset {
        name: "shorten",
        label: "Make shorter",
        instruction: "Make the text shorter, by about a third. Keep every point that matters.",
    },
    Preset {
        name: "lengthen",
        label: "Make longer",
        instruction: "Make the text longer by developing what it says, in the same voice. Invent no facts.",
    },
    Preset {
        name: "translate",
        label: "Translate into {language}",
        instruction: "Translate the text into {language}, in place. Leave names, code and URLs as they are.",
    },
    Preset {
        name: "summarise",
        label: "Summarise",
        instruction: "Add a short summary as new blocks: after the selection if there is one, otherwise of the whole \
                      document at the cursor or the end. Leave the existing text as it is.",
    },
    Preset {
        name: "continue",
        label: "Continue writing",
        instruction: "Continue writing for a paragraph or two in the same voice, from the selection or the cursor, \
                      otherwise from the end. Leave the existing text as it is.",
    },
];

impl RunRequest {
    /// Whether no run is asked for.
    pub fn is_empty(&self) -> bool {
        self.prompt.is_none() && self.preset.is_none() && self.builtin.is_none()
    }

    /// Without a model, the spelling preset falls to the proofreader.
    pub(super) fn task(&self, model: Result<&Arc<Model>, ApiError>) -> Result<Task, ApiError> {
        let (label, instruction) = match (self.prompt.as_deref(), self.preset.as_deref(), self.builtin.as_deref()) {
            (None, None, Some("spelling")) => return Ok(Task::Proofread),
            (None, None, Some(_)) => return Err(invalid("the only \"builtin\" is \"spelling\"")),
            (None, Some("spelling"), None) if model.is_err() => return Ok(Task::Proofread),
            (None, Some(preset), None) => fill_preset(preset, self.language.as_deref().unwrap_or_default().trim())?,
            (Some(prompt), None, None) => check_prompt(prompt).map(|()| (prompt.to_owned(), prompt.to_owned()))?,
            _ => return Err(invalid("a run needs exactly one of \"prompt\", \"preset\" and \"builtin\"")),
        };
        Ok(Task::Ask { model: model?.clone(), label, instruction })
    }
}

fn check_prompt(prompt: &str) -> Result<(), ApiError> {
    if prompt.len() > MAX_PROMPT_BYTES {
        return Err(ApiError::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "too_large",
            "the prompt is over the limit of 256 KiB",
        ));
    }
    if prompt.trim().is_empty() { Err(invalid("the prompt is empty")) } else { Ok(()) }
}

/// The preset's label and instruction.
fn fill_preset(name: &str, language: &str) -> Result<(String, String), ApiError> {
    let Some(preset) = PRESETS.iter().find(|preset| preset.name == name) else {
        return Err(invalid(format!("\"preset\" is one of {}", PRESETS.map(|preset| preset.name).join(", "))));
    };
    if preset.label.contains("{language}") && !(1..=MAX_LANGUAGE_BYTES).contains(&language.len()) {
        return Err(invalid("this preset needs a \"language\" of up to 100 bytes, such as \"French\""));
    }
    let fill = |template: &str| template.replace("{language}", language);
    Ok((fill(preset.label), fill(preset.instruction)))
}

fn invalid(message: impl std::fmt::Display) -> ApiError {
    ApiError::bad_request("invalid_request", message)
}
