//! Admits a request, and starts it as a new run, a retry or a resume.

use std::sync::Arc;

use serde_json::json;

use super::app::{AppContext, ToolServer};
use super::catalog::{Catalog, NamedModel};
use super::memory::ForkMemory;
use super::prompt::system::Additions;
use super::reach::Reach;
use super::request::{RunRequest, RunTask, TaskKind};
use super::settings::AssistantSettings;
use super::work::{self, Brief, Halt, RunJob};
use super::{proofreader, quota};
use crate::common::ApiError;
use crate::service::Services;
use crate::service::auth::Caller;
use crate::service::forks::{ForkHandle, Run, RunEnd, RunStart};
use crate::service::named_locks::NamedLock;

pub struct Assistant {
    services: Services,
    catalog: Catalog,
    tool_server: Option<ToolServer>,
    system_prompt: Option<String>,
    max_steps: u32,
    max_runs_per_user: usize,
    quotes_provider: bool,
}

/// A request that its caller may run. It holds one of their places for runs.
pub struct Admitted {
    assistant: Arc<Assistant>,
    caller: Caller,
    request: RunRequest,
    task: RunTask,
    /// The proofreader needs none.
    model: Option<Arc<NamedModel>>,
    context: AppContext,
    slot: NamedLock,
}

/// How a run follows the fork's last.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Beginning {
    New,
    Retry,
    Resume,
}

impl Assistant {
    pub fn new(settings: &AssistantSettings, services: Services) -> anyhow::Result<Self> {
        Ok(Self {
            services,
            catalog: Catalog::new(settings)?,
            tool_server: settings.tool_server.as_deref().map(ToolServer::new).transpose()?,
            system_prompt: settings.system_prompt()?,
            max_steps: settings.max_steps.get(),
            max_runs_per_user: settings.max_runs_per_user.get() as usize,
            quotes_provider: false,
        })
    }

    /// For an operator's own check: a run's error also holds what the provider said, and no app's tool is called.
    pub fn for_check(self) -> Self {
        Self { quotes_provider: true, tool_server: None, ..self }
    }

    pub fn model_names(&self) -> Vec<String> {
        self.catalog.names().map(str::to_owned).collect()
    }

    /// The names of the models that the caller may use, their default first.
    pub fn models_of(&self, caller: &Caller) -> Vec<String> {
        self.catalog.allowed(caller).into_iter().map(|model| model.name.clone()).collect()
    }

    /// Checks a request against the token and its quotas, before any fork is touched.
    pub async fn admit(self: &Arc<Self>, caller: &Caller, request: RunRequest) -> Result<Admitted, ApiError> {
        self.admit_to(None, caller, request).await
    }

    /// `slot` is a place that the caller holds already.
    async fn admit_to(
        self: &Arc<Self>,
        slot: Option<NamedLock>,
        caller: &Caller,
        mut request: RunRequest,
    ) -> Result<Admitted, ApiError> {
        let model = self.catalog.choose(caller, request.model.as_deref());
        let task = request.task(model.is_ok() || request.model.is_some())?;
        let model = if task.kind == TaskKind::Proofread { None } else { Some(model?.clone()) };
        if model.is_some() {
            quota::check_budget(&self.services.storage, caller).await?;
        }
        let slot = match slot {
            Some(slot) => slot,
            None => quota::take_slot(&self.services, self.max_runs_per_user, &caller.user).await?,
        };
        let (entries, budget) = (request.context.as_deref_mut(), model.as_ref().map_or(0, |model| model.context_bytes));
        let context = AppContext::gather(&self.services, caller, entries.unwrap_or_default(), budget).await?;
        Ok(Admitted { assistant: self.clone(), caller: caller.clone(), request, task, model, context, slot })
    }

    /// Runs the fork's last request again. What that suggested stays until there is something to put in its place.
    pub async fn retry(self: &Arc<Self>, caller: &Caller, fork: &ForkHandle) -> Result<(), ApiError> {
        let memory = ForkMemory::of(fork).await?;
        if memory.request.is_empty() {
            return Err(ApiError::conflict(
                "nothing_to_retry",
                "the fork is closed, or the assistant has not run in it",
            ));
        }
        self.admit(caller, memory.request.clone()).await?.launch(fork, memory, Beginning::Retry).await
    }

    /// Carries on with what the fork's last run left undone.
    pub async fn resume(self: &Arc<Self>, caller: &Caller, fork: &ForkHandle) -> Result<(), ApiError> {
        if !fork.last_run().await?.is_some_and(|run| run.resumable) {
            return Err(ApiError::conflict("nothing_to_resume", "the fork's last run left no work undone"));
        }
        let memory = ForkMemory::of(fork).await?;
        self.admit(caller, memory.request.clone()).await?.launch(fork, memory, Beginning::Resume).await
    }
}

impl Admitted {
    /// Starts the run as a follow-up to the fork's earlier ones. A prompt such as "go on" resumes an unfinished job.
    pub async fn start(self, fork: &ForkHandle) -> Result<(), ApiError> {
        let asks_for_rest = self.task.kind == TaskKind::Edit(Some(Reach::Rest));
        if asks_for_rest {
            // A run that was stopped a moment ago may still be storing what it left.
            fork.last_run().await?;
        }
        let mut memory = ForkMemory::of(fork).await?;
        if asks_for_rest && memory.unfinished.as_ref().is_some_and(|unfinished| unfinished.is_latest) {
            let resumed = self.assistant.admit_to(Some(self.slot), &self.caller, memory.request.clone()).await?;
            return resumed.launch(fork, memory, Beginning::Resume).await;
        }
        let max_bytes = self.model.as_ref().map_or(usize::MAX, |model| model.context_bytes / 2);
        memory.follow_up(self.request.clone(), &self.task.instruction, max_bytes);
        self.launch(fork, memory, Beginning::New).await
    }

    /// The run gets a task of its own, so it goes on when its caller leaves.
    async fn launch(self, fork: &ForkHandle, mut memory: ForkMemory, beginning: Beginning) -> Result<(), ApiError> {
        if beginning == Beginning::Retry {
            memory.is_retrying = true;
            memory.unfinished.take_if(|unfinished| unfinished.is_latest);
        }
        let start = RunStart {
            prompt: Some(self.task.label.clone()),
            model: Some(self.model.as_ref().map_or(proofreader::NAME, |model| &model.name).into()),
            memory: Some(json!(memory)),
            same_prompt: beginning != Beginning::New,
            question: self.task.kind == TaskKind::Question,
            resumable: matches!(self.task.kind, TaskKind::Edit(_)),
            only_comments: self.request.is_review(),
            ..RunStart::default()
        };
        let run = Run::begin(fork, start).await?;
        tokio::spawn(async move {
            let end = match &self.model {
                Some(model) => self.work(&run, model, memory, beginning).await,
                None => proofreader::run(&run, self.request.is_review(), beginning == Beginning::Retry).await,
            };
            // Whoever sees the run end may start another at once.
            drop(self.slot);
            if let Err(error) = run.finish(end).await {
                tracing::debug!(code = %error.code, "a run's end was not recorded");
            }
        });
        Ok(())
    }

    async fn work(&self, run: &Run, model: &NamedModel, memory: ForkMemory, beginning: Beginning) -> RunEnd {
        let Self { assistant, caller, request, task, context, .. } = self;
        quota::count_run(&assistant.services.storage, caller, &model.name);
        let (instructions, is_resumed) =
            (memory.instructions.clone(), beginning == Beginning::Resume && !memory.is_retrying);
        let brief = Brief {
            services: &assistant.services,
            caller,
            model,
            thinking: request.thinking.or(model.thinking),
            additions: Additions { custom: assistant.system_prompt.as_deref(), instructions: instructions.as_deref() },
            context,
            max_steps: assistant.max_steps,
            quotes_provider: assistant.quotes_provider,
        };
        let job = RunJob::new(brief, run, memory);
        let result: Result<_, Halt> = match task.kind {
            TaskKind::Edit(reach) => {
                work::edit(&job, assistant.tool_server.as_ref(), &task.instruction, reach, is_resumed).await
            }
            _ => work::answer(&job, &task.instruction).await,
        };
        if !context.cut.is_empty() {
            job.say(&format!("The assistant read only the start of this context: {}.", context.cut.join(", "))).await;
        }
        job.end(result).await
    }
}
