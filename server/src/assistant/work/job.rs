//! What the steps of one run share.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use serde_json::json;

use crate::assistant::app::AppContext;
use crate::assistant::catalog::NamedModel;
use crate::assistant::memory::{ForkMemory, LineInDoubt, Recall};
use crate::assistant::model::{ModelError, ModelMessage, Thinking, TokenUsage};
use crate::assistant::prompt::system::Additions;
use crate::assistant::quota;
use crate::assistant::reading::{LineReader, LineTarget};
use crate::common::ApiError;
use crate::common::ids::hex_hash;
use crate::common::metrics::METRICS;
use crate::service::Services;
use crate::service::auth::Caller;
use crate::service::forks::{Outcome, Run, RunEnd, RunError};

/// What is settled before a run begins.
pub struct Brief<'a> {
    pub services: &'a Services,
    pub caller: &'a Caller,
    pub model: &'a NamedModel,
    pub thinking: Option<Thinking>,
    pub additions: Additions<'a>,
    pub context: &'a AppContext,
    pub max_steps: u32,
    /// Adds what the provider said to an error's message. That is only for an operator's own check.
    pub quotes_provider: bool,
}

pub struct RunJob<'a> {
    pub brief: Brief<'a>,
    pub run: &'a Run,
    pub reader: LineReader<'a>,
    pub memory: Mutex<ForkMemory>,
    /// A fork takes one tool call at a time, so parts hold this while they write.
    pub writing: tokio::sync::Mutex<()>,
    pub user_hash: String,
    spent: Mutex<Spent>,
    has_replied: AtomicBool,
}

#[derive(Default)]
struct Spent {
    usage: TokenUsage,
    steps: u32,
}

/// Why work cannot go on.
pub enum Halt {
    Stopped,
    Failed(RunError),
}

impl From<ApiError> for Halt {
    fn from(error: ApiError) -> Self {
        Self::Failed(error.into())
    }
}

impl<'a> RunJob<'a> {
    pub fn new(brief: Brief<'a>, run: &'a Run, memory: ForkMemory) -> Self {
        let reader =
            LineReader::new(run.fork(), brief.model.context_bytes, brief.model.part_bytes(), memory.is_retrying);
        let identity = json!(["yfork", brief.caller.tenant, brief.caller.user]).to_string();
        Self {
            reader: if memory.request.is_question() { reader.citing() } else { reader },
            user_hash: hex_hash(identity, 16),
            brief,
            run,
            memory: Mutex::new(memory),
            writing: tokio::sync::Mutex::default(),
            spent: Mutex::default(),
            has_replied: false.into(),
        }
    }

    /// Gives up waiting once the run is stopped. Only waits for others end so: a write is always seen through, so that
    /// a resume knows exactly what was done.
    pub async fn unless_stopped<T>(&self, waiting: impl Future<Output = T>) -> Result<T, Halt> {
        tokio::select! {
            biased;
            () = self.run.stopped() => Err(Halt::Stopped),
            done = waiting => Ok(done),
        }
    }

    pub fn failure(&self, error: &ModelError) -> Halt {
        tracing::warn!(code = error.code(), %error, "a run failed");
        METRICS.model_errors.with_label_values(&[error.code()]).inc();
        let words = self.brief.model.client.own_words(error).filter(|_| self.brief.quotes_provider);
        let message = words.map_or_else(|| error.to_string(), |words| format!("{error}\nThe provider said: {words}"));
        Halt::Failed(RunError::new(error.code(), message))
    }

    /// The earlier conversation, and then a request. `shared` is the same in all of this run's requests.
    pub fn conversation(&self, recall: Recall, shared: &str, text: String) -> Vec<ModelMessage> {
        let mut messages = self.memory.lock().messages(recall);
        messages.push(ModelMessage::User { shared: format!("{}{shared}", self.brief.context.text), text });
        messages
    }

    /// Begins a paragraph of the reply.
    pub async fn say(&self, text: &str) {
        let gap = if self.has_replied.swap(true, Relaxed) { "\n\n" } else { "" };
        self.run.reply(&format!("{gap}{text}")).await;
    }

    /// Counts a step that is about to begin. The first was checked against the budget when the run was admitted.
    pub async fn count_step(&self) -> Result<(), ApiError> {
        if self.spent.lock().steps > 0 {
            quota::check_budget(&self.brief.services.storage, self.brief.caller).await?;
        }
        self.spent.lock().steps += 1;
        Ok(())
    }

    pub fn charge(&self, usage: TokenUsage) {
        self.spent.lock().usage.add(usage);
        quota::charge(&self.brief.services.storage, self.brief.caller, &self.brief.model.name, usage);
    }

    /// Takes targets off the list of what is left to do.
    pub fn check_off<'t>(&self, targets: impl IntoIterator<Item = &'t LineTarget>) {
        if let Some(unfinished) = &mut self.memory.lock().unfinished {
            targets.into_iter().for_each(|target| unfinished.targets.remove(target));
        }
    }

    pub fn set_in_doubt(&self, lines: Vec<LineInDoubt>) {
        if let Some(unfinished) = &mut self.memory.lock().unfinished {
            unfinished.in_doubt = lines;
        }
    }

    /// Stores the memory, so that the run can resume even after a crash.
    pub async fn save(&self) {
        let memory = json!(*self.memory.lock());
        self.run.remember(memory).await;
    }

    pub async fn end(self, result: Result<Outcome, Halt>) -> RunEnd {
        // Another node may check the budget as soon as the run has ended. A failing store retries the write.
        let _ = self.brief.services.storage.flush().await;
        let (outcome, error) = match result {
            Ok(outcome) => (outcome, None),
            Err(Halt::Stopped) => (Outcome::Stopped, None),
            Err(Halt::Failed(error)) => (Outcome::Failed, Some(error)),
        };
        let Spent { usage, steps } = self.spent.into_inner();
        let mut usage = json!(usage);
        usage["steps"] = steps.into();
        RunEnd { outcome, error, usage, memory: Some(json!(self.memory.into_inner())) }
    }
}
