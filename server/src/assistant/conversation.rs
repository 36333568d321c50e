//! A run with a model: ask, stream its edits into the fork, and hand back what failed until all is applied.

use std::mem::take;
use std::time::Instant;

use bytes::Bytes;
use serde::de::IgnoredAny;
use serde_json::json;

use super::Assistant;
use super::context::{Context, Reader};
use super::memory::Memory;
use super::provider::{Call, Message, Model, ModelError, Request, Stop, Turn, Usage};
use super::step::Step;
use super::tools::{self, EDIT, FIND, Markup, READ, Tool};
use super::{BYTES_PER_TOKEN, prompt, quota};
use crate::common::ApiError;
use crate::common::metrics::METRICS;
use crate::document::forks::requests::{CallOptions, RunEnd};
use crate::document::forks::view::{Outcome, RunError};
use crate::service::auth::Caller;
use crate::service::forks::{GATHER_TIME, Run};

const MAX_LOOKUPS_PER_STEP: usize = 4;
const PARTLY_READ: &str = "This is more text than the assistant reads at once, so it saw only a part. \
                           Select another part to work on that.";

/// One run, from its prompt to its outcome.
pub struct Conversation<'a> {
    assistant: &'a Assistant,
    caller: &'a Caller,
    run: &'a Run,
    model: &'a Model,
    reader: Reader<'a>,
    messages: Vec<Message>,
    /// The answer that is streaming.
    turn: Turn,
    usage: Usage,
    steps: u32,
    /// The size of the request whose answer is still to be charged for.
    uncharged_request: Option<usize>,
    /// The owner has been told something in words.
    has_replied: bool,
    has_looked_up: bool,
}

/// How much of the streaming turn has gone to the fork.
#[derive(Default)]
struct Forwarded {
    /// In bytes, as `input` is.
    text: usize,
    /// Many models put a blank line before a call, and that is no reply.
    has_words: bool,
    /// The index of the call that is being written.
    call: Option<usize>,
    input: usize,
}

impl From<ModelError> for RunError {
    fn from(error: ModelError) -> Self {
        tracing::warn!(code = error.code(), %error, "a run failed");
        METRICS.model_errors.with_label_values(&[error.code()]).inc();
        Self::new(error.code(), error)
    }
}

impl<'a> Conversation<'a> {
    pub fn new(assistant: &'a Assistant, caller: &'a Caller, run: &'a Run, model: &'a Model) -> Self {
        Self {
            assistant,
            caller,
            run,
            model,
            reader: Reader::new(run.fork(), assistant.context_bytes),
            messages: Vec::new(),
            turn: Turn::default(),
            usage: Usage::default(),
            steps: 0,
            uncharged_request: None,
            has_replied: false,
            has_looked_up: false,
        }
    }

    /// Goes on until the model is done or the run is stopped, which hangs up on the provider.
    pub async fn hold(mut self, instruction: String, mut memory: Memory) -> RunEnd {
        self.messages = memory.messages();
        let earlier = self.messages.len();
        let result = tokio::select! {
            biased;
            () = self.run.stopped() => Ok(Outcome::Stopped),
            result = self.converse(&instruction) => result,
        };
        self.charge();
        // Another node may check the budget as soon as the run has ended. A failing store retries the write.
        let _ = self.assistant.services.storage.flush().await;
        let turns = self.messages.drain(earlier..).filter_map(Message::into_turn);
        memory.record(instruction, turns.chain([take(&mut self.turn)]).collect());
        let mut usage = json!(self.usage);
        usage["steps"] = self.steps.into();
        let (outcome, error) = result.map_or_else(|error| (Outcome::Failed, Some(error)), |outcome| (outcome, None));
        RunEnd { outcome, error, usage, memory: Some(json!(memory)) }
    }

    async fn converse(&mut self, instruction: &str) -> Result<Outcome, RunError> {
        let system = prompt::system(self.assistant.system_prompt.as_deref(), &self.run.fork().schema().await?);
        let Context { text, is_cut, lacks_subject } = self.reader.context().await?;
        self.messages.push(Message::User(format!("{text}\n\nInstruction: {instruction}")));
        let mut tools = vec![tools::edit(Markup::Html)];
        if is_cut {
            tools.extend([tools::read(), tools::find()]);
        }
        let outcome = self.take_steps(&system, &tools).await?;
        if outcome == Outcome::Done && lacks_subject && !self.has_looked_up {
            self.begin_paragraph(PARTLY_READ).await;
        }
        Ok(outcome)
    }

    async fn take_steps(&mut self, system: &str, tools: &[Tool]) -> Result<Outcome, RunError> {
        // Once it has called the edit tool, the model may also answer in words, or give up.
        let mut force = true;
        loop {
            let step = self.step(system, tools, force).await?;
            let turn = take(&mut self.turn);
            // A forced model says "nothing to change" with an empty edit, and then gets a turn to say why.
            let owes_answer = force && !self.has_replied && step.is_empty_edit();
            let outcome = step.outcome(turn.stop).filter(|outcome| !(owes_answer && *outcome == Outcome::Done));
            self.messages.push(Message::Model(turn));
            force &= !step.has_edits();
            match outcome {
                Some(outcome) => return Ok(outcome),
                None if self.steps < self.assistant.max_steps => {}
                None if owes_answer => return Ok(Outcome::Done),
                None => return step.parse_failure().map_or(Ok(Outcome::StepLimit), Err),
            }
            quota::check_budget(&self.assistant.services.storage, self.caller).await?;
        }
    }

    /// One model call. Its first edit streams into the fork, and its other calls follow when it ends.
    async fn step(&mut self, system: &str, tools: &[Tool], force: bool) -> Result<Step, RunError> {
        self.steps += 1;
        self.uncharged_request = Some(system.len() + self.messages.iter().map(Message::size).sum::<usize>());
        let began = Instant::now();
        let asked = self.model.ask(Request { system, messages: &self.messages, tools, force }, &mut self.turn).await;
        let mut answer = asked.inspect_err(|_| self.uncharged_request = None)?;
        METRICS.first_output_seconds.observe(began.elapsed().as_secs_f64());
        let mut forwarded = Forwarded::default();
        self.forward(&mut forwarded).await?;
        while !self.turn.closed {
            // What came before a failure still counts.
            let gathered = answer.gather(&mut self.turn, (Instant::now() + GATHER_TIME).into()).await;
            self.forward(&mut forwarded).await?;
            gathered?;
        }
        drop(answer);
        self.charge();
        let step = self.answer_calls(forwarded.call).await?;
        if matches!(self.turn.stop, Some(Stop::Refused | Stop::Disowned)) {
            self.run.withdraw(step.suggestions()).await?;
        }
        if self.turn.stop == Some(Stop::Disowned) {
            return Err(RunError::new("parse_error", "The model's edit did not fit the tool's schema. Retry."));
        }
        Ok(step)
    }

    /// Hands the fork what the turn has gained.
    async fn forward(&mut self, forwarded: &mut Forwarded) -> Result<(), ApiError> {
        self.forward_text(forwarded).await;
        if forwarded.call.is_none()
            && let Some(at) = self.turn.calls.iter().position(|call| call.name == EDIT)
        {
            self.begin_edit().await?;
            forwarded.call = Some(at);
        }
        let input = forwarded.call.map_or("", |at| &self.turn.calls[at].input[forwarded.input..]);
        if !input.is_empty() {
            forwarded.input += input.len();
            self.run.write(Bytes::copy_from_slice(input.as_bytes())).await;
        }
        Ok(())
    }

    async fn forward_text(&mut self, forwarded: &mut Forwarded) {
        let text = self.turn.text[forwarded.text..].to_owned();
        forwarded.text += text.len();
        if forwarded.has_words && !text.is_empty() {
            self.run.reply(&text).await;
        } else if !text.trim().is_empty() {
            forwarded.has_words = true;
            self.begin_paragraph(text.trim_start()).await;
        }
    }

    async fn begin_paragraph(&mut self, text: &str) {
        let gap = if std::mem::replace(&mut self.has_replied, true) { "\n\n" } else { "" };
        self.run.reply(&format!("{gap}{text}")).await;
    }

    async fn begin_edit(&self) -> Result<(), ApiError> {
        self.run.begin_call(CallOptions { base: self.reader.base.clone(), ..CallOptions::default() }).await
    }

    /// Gives each call its result. Edits come first, since they were made from the reads before this step.
    async fn answer_calls(&mut self, streamed: Option<usize>) -> Result<Step, ApiError> {
        let mut calls = take(&mut self.turn.calls);
        let mut step = Step::default();
        if let Some(at) = streamed {
            step.note_edit(&mut calls[at], self.run.end_call().await?);
        }
        for call in calls.iter_mut().filter(|call| call.name == EDIT && call.result.is_empty()) {
            self.begin_edit().await?;
            self.run.write(call.input.clone().into()).await;
            step.note_edit(call, self.run.end_call().await?);
        }
        for (index, call) in calls.iter_mut().filter(|call| call.name != EDIT).enumerate() {
            step.has_other_calls = true;
            call.result = self.look_up(call, index).await?;
        }
        // Providers refuse a conversation that holds a call whose input is not an object.
        for call in &mut calls {
            if !call.input.trim_start().starts_with('{') || serde_json::from_str::<IgnoredAny>(&call.input).is_err() {
                call.input = "{}".into();
            }
        }
        self.turn.calls = calls;
        Ok(step)
    }

    async fn look_up(&mut self, call: &Call, lookups_so_far: usize) -> Result<String, ApiError> {
        let lookup = match serde_json::from_str(&call.input) {
            _ if ![READ, FIND].contains(&call.name.as_str()) => return Ok(format!("No such tool. Edit with {EDIT}.")),
            _ if lookups_so_far >= MAX_LOOKUPS_PER_STEP => return Ok("Too many reads at once. Ask again.".into()),
            Ok(lookup) => lookup,
            Err(error) => return Ok(format!("The input cannot be read: {error}")),
        };
        self.has_looked_up = true;
        match self.reader.look_up(lookup).await {
            Err(error) if error.code == "unknown_block" => Ok(error.message),
            result => result,
        }
    }

    /// Counts the latest step. What the provider has not reported, as after a stop, is estimated.
    fn charge(&mut self) {
        let Some(request_bytes) = self.uncharged_request.take() else { return };
        let estimate = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        let mut usage = self.turn.usage;
        if usage.input_tokens == 0 {
            usage.input_tokens = estimate(request_bytes);
        }
        if usage.output_tokens == 0 || !self.turn.closed {
            usage.output_tokens = usage.output_tokens.max(estimate(self.turn.size()));
        }
        self.usage.add(usage);
        quota::charge(&self.assistant.services.storage, self.caller, usage);
    }
}
