//! What a run is asked to do.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::app::ContextEntry;
use super::model::Thinking;
use super::presets::{ADDRESS, PRESETS, REVIEW, SPELLING};
use super::reach::Reach;
use crate::common::ApiError;

const MAX_PROMPT_BYTES: usize = 256 << 10;
const MAX_LANGUAGE_BYTES: usize = 100;

/// What to run: exactly one of `prompt`, `question`, `preset` and `builtin`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RunRequest {
    pub(super) prompt: Option<String>,
    /// Answered in words, with no suggestions.
    question: Option<String>,
    /// One of those that `/v1/assistant` lists, or `address`, which deals with the fork's comments.
    preset: Option<String>,
    /// For the preset `translate`.
    language: Option<String>,
    /// `spelling` corrects misspellings and `review` comments on them. Neither needs a model.
    #[schema(examples("spelling"))]
    builtin: Option<String>,
    /// Texts and other documents for the model to read.
    pub(super) context: Option<Vec<ContextEntry>>,
    /// Added to the system prompt, in this run and the fork's later ones.
    pub(super) instructions: Option<String>,
    /// One of those that `/v1/assistant` lists.
    pub(super) model: Option<String>,
    pub(super) thinking: Option<Thinking>,
}

/// A checked request.
pub struct RunTask {
    /// What the person sees as the run's prompt.
    pub label: String,
    /// What the model reads.
    pub instruction: String,
    pub kind: TaskKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TaskKind {
    Proofread,
    Question,
    /// With its reach, if that is known without asking the model.
    Edit(Option<Reach>),
}

impl RunRequest {
    /// Whether no run is asked for.
    pub fn is_empty(&self) -> bool {
        let texts = [&self.prompt, &self.question, &self.preset, &self.builtin, &self.instructions, &self.model];
        texts.iter().all(|text| text.is_none()) && self.context.is_none() && self.thinking.is_none()
    }

    pub fn is_question(&self) -> bool {
        self.question.is_some()
    }

    /// Whether its run may only comment.
    pub(super) fn is_review(&self) -> bool {
        self.preset.as_deref().or(self.builtin.as_deref()) == Some(REVIEW.name)
    }

    /// For a caller who has no model, the spelling and review presets fall to the proofreader.
    pub(super) fn task(&self, has_model: bool) -> Result<RunTask, ApiError> {
        check_size("instructions", self.instructions.as_deref().unwrap_or_default())?;
        let label = if self.is_review() { REVIEW.label } else { SPELLING.label };
        let proofread = || RunTask { label: label.into(), instruction: String::new(), kind: TaskKind::Proofread };
        match [&self.prompt, &self.question, &self.preset, &self.builtin].map(Option::as_deref) {
            [Some(prompt), None, None, None] => written("prompt", prompt, TaskKind::Edit(Reach::stated_by(prompt))),
            [None, Some(question), None, None] => written("question", question, TaskKind::Question),
            [None, None, Some("spelling" | "review"), None] if !has_model => Ok(proofread()),
            [None, None, Some(preset), None] => filled(preset, self.language.as_deref().unwrap_or_default().trim()),
            [None, None, None, Some("spelling" | "review")] => Ok(proofread()),
            [None, None, None, Some(_)] => Err(ApiError::invalid_request("\"builtin\" is \"spelling\" or \"review\"")),
            _ => Err(ApiError::invalid_request(
                "a run needs exactly one of \"prompt\", \"question\", \"preset\" and \"builtin\"",
            )),
        }
    }
}

fn check_size(field: &str, text: &str) -> Result<(), ApiError> {
    let too_large = format!("\"{field}\" is over the limit of {} KiB", MAX_PROMPT_BYTES >> 10);
    if text.len() > MAX_PROMPT_BYTES { Err(ApiError::too_large(too_large)) } else { Ok(()) }
}

fn written(field: &str, text: &str, kind: TaskKind) -> Result<RunTask, ApiError> {
    check_size(field, text)?;
    if text.trim().is_empty() {
        return Err(ApiError::invalid_request(format!("the {field} is empty")));
    }
    Ok(RunTask { label: text.to_owned(), instruction: text.to_owned(), kind })
}

fn filled(name: &str, language: &str) -> Result<RunTask, ApiError> {
    let Some(preset) = PRESETS.iter().chain([&ADDRESS]).find(|preset| preset.name == name) else {
        return Err(ApiError::invalid_request(format!(
            "\"preset\" is one of {}",
            PRESETS.map(|preset| preset.name).join(", ")
        )));
    };
    if preset.label.contains("{language}") && !(1..=MAX_LANGUAGE_BYTES).contains(&language.len()) {
        return Err(ApiError::invalid_request(
            "this preset needs a \"language\" of up to 100 bytes, such as \"French\"",
        ));
    }
    let fill = |template: &str| template.replace("{language}", language);
    Ok(RunTask {
        label: fill(preset.label),
        instruction: fill(preset.instruction),
        kind: TaskKind::Edit(Some(preset.reach)),
    })
}
