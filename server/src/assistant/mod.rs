//! The server's assistant. A run asks a model, or the proofreader, and streams its operations into a fork.

mod context;
mod conversation;
mod memory;
pub mod prompt;
mod proofread;
pub mod provider;
mod quota;
pub mod request;
mod settings;
mod spelling;
mod step;
pub mod tools;

use std::sync::Arc;

use axum::http::StatusCode;
use serde_json::json;

use self::conversation::Conversation;
use self::memory::Memory;
use self::provider::Model;
pub use self::request::RunRequest;
use self::request::Task;
pub use self::settings::Settings;
use crate::common::ApiError;
use crate::service::Services;
use crate::service::auth::{Ai, Caller};
use crate::service::forks::{ForkHandle, RunStart};
use crate::service::named_locks::Turn;

/// A cautious average: English takes about four bytes a token, and markup and other scripts take fewer.
const BYTES_PER_TOKEN: usize = 3;

/// The server's model, if it has one, and the limits of a run.
pub struct Assistant {
    services: Services,
    model: Option<Arc<Model>>,
    system_prompt: Option<String>,
    max_steps: u32,
    max_runs_per_user: usize,
    context_bytes: usize,
}

impl Assistant {
    pub fn new(settings: &Settings, services: Services) -> anyhow::Result<Self> {
        Ok(Self {
            services,
            max_runs_per_user: settings.max_runs_per_user.get() as usize,
            model: settings.model()?.map(Arc::new),
            system_prompt: settings.system_prompt()?,
            max_steps: settings.max_steps.get(),
            context_bytes: settings.context_tokens.get().saturating_mul(BYTES_PER_TOKEN),
        })
    }

    pub fn model_for(&self, caller: &Caller) -> Result<&Arc<Model>, ApiError> {
        if matches!(caller.ai, Ai::Forbidden) {
            return Err(ApiError::new(
                StatusCode::FORBIDDEN,
                "ai_forbidden",
                "this token may not use the server's model",
            ));
        }
        let how = "no model is configured; start the server with --provider openai, anthropic or openai-compatible and \
                   --model NAME, with the key in YFORK_MODEL_KEY (and --model-url for a server of your own). \
                   Fix spelling works without one";
        self.model.as_ref().ok_or_else(|| ApiError::conflict("no_model", how))
    }
}

/// A request that its caller may run. It holds one of their places for runs.
pub struct Admitted {
    assistant: Arc<Assistant>,
    caller: Caller,
    request: RunRequest,
    task: Task,
    slot: Turn,
}

/// Checks a request against the token and its quotas, before any fork is touched.
pub async fn admit(assistant: &Arc<Assistant>, caller: &Caller, request: RunRequest) -> Result<Admitted, ApiError> {
    let task = request.task(assistant.model_for(caller))?;
    if let Task::Ask { .. } = task {
        quota::check_budget(&assistant.services.storage, caller).await?;
    }
    let slot = quota::take_slot(&assistant.services, assistant.max_runs_per_user, &caller.user).await?;
    Ok(Admitted { assistant: assistant.clone(), caller: caller.clone(), request, task, slot })
}

/// Runs the fork's last request again, in place of what that suggested.
pub async fn retry(assistant: &Arc<Assistant>, caller: &Caller, fork: &ForkHandle) -> Result<(), ApiError> {
    let mut memory = Memory::of(fork).await?;
    if memory.request.is_empty() {
        return Err(ApiError::conflict("nothing_to_retry", "the fork is closed, or the assistant has not run in it"));
    }
    memory.retry();
    admit(assistant, caller, memory.request.clone()).await?.launch(fork, memory, true).await
}

impl Admitted {
    /// Starts the run as a follow-up to the fork's earlier ones.
    pub async fn start(self, fork: &ForkHandle) -> Result<(), ApiError> {
        let mut memory = Memory::of(fork).await?;
        memory.follow_up(self.request.clone(), self.assistant.context_bytes / 2);
        self.launch(fork, memory, false).await
    }

    /// The run gets a task of its own, so it goes on when its caller leaves.
    async fn launch(self, fork: &ForkHandle, memory: Memory, retry: bool) -> Result<(), ApiError> {
        let Self { assistant, caller, task, slot, .. } = self;
        let (prompt, model) = match &task {
            Task::Proofread => (request::SPELLING.label, proofread::NAME),
            Task::Ask { model, label, .. } => (label.as_str(), model.name()),
        };
        let start = RunStart {
            prompt: Some(prompt.into()),
            model: Some(model.into()),
            memory: Some(json!(memory)),
            same_prompt: retry,
            ..RunStart::default()
        };
        let run = fork.begin_run(start).await?;
        tracing::debug!(tenant = caller.tenant, "a run began");
        if retry {
            run.return_to_retry_point().await?;
        }
        tokio::spawn(async move {
            let end = match task {
                Task::Proofread => proofread::run(&run).await,
                Task::Ask { model, instruction, .. } => {
                    Conversation::new(&assistant, &caller, &run, &model).hold(instruction, memory).await
                }
            };
            // Whoever sees the run end may start another at once.
            drop(slot);
            if let Err(error) = run.finish(end).await {
                tracing::debug!(code = %error.code, "a run's end was not recorded");
            }
        });
        Ok(())
    }
}
