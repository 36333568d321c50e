//! A run's course: it begins, makes tool calls one at a time, and ends once.

use serde_json::{Value, json};
use yfork_forks::ForkError;
use yrs::Doc;

use super::Drafts;
use super::command::{CallOptions, Reply, RunEnd, RunId, RunStart, Step};
use super::state::is_unsettled;
use super::view::{CallEnd, Outcome, RunView};
use crate::common::ApiError;
use crate::common::metrics::METRICS;
use crate::store::{ForkWrite, Write};

pub struct LiveRun {
    pub id: RunId,
    call: Call,
    /// Whether the run ends with its first call.
    has_one_call: bool,
}

enum Call {
    None,
    /// With the bytes of its input so far.
    Open(usize),
    /// Its writer has yet to ask for the results.
    Ended(CallEnd),
}

impl LiveRun {
    pub fn is_writing(&self) -> bool {
        matches!(self.call, Call::Open(_))
    }

    pub fn written(&self) -> usize {
        if let Call::Open(bytes) = self.call { bytes } else { 0 }
    }
}

impl Drafts {
    pub(super) fn begin_run(
        &mut self,
        doc: &Doc,
        id: &str,
        run: RunId,
        start: RunStart,
        only_call: Option<CallOptions>,
        writes: &mut Vec<Write>,
    ) -> Result<Reply, ApiError> {
        if self.draft(id)?.state.is_running() {
            return Err(ApiError::conflict("busy", "the fork has a run going; wait for it or stop it"));
        }
        if let Some(CallOptions { format, base }) = &only_call {
            self.engine.fork(doc, id)?.begin(base.as_deref(), *format)?;
        }
        self.prepare_run(doc, id, &start)?;
        self.runs_going += 1;
        METRICS.active_runs.inc();
        let draft = self.draft(id)?;
        let number = draft.state.run.as_ref().map_or(0, |last| last.number) + 1;
        let RunStart { prompt, model, memory, question, resumable, .. } = start;
        draft.state.run = Some(RunView { number, prompt, model, question, resumable, ..RunView::default() });
        let call = if only_call.is_some() { Call::Open(0) } else { Call::None };
        draft.live = Some(LiveRun { id: run, call, has_one_call: only_call.is_some() });
        writes.extend(remember(id, memory));
        self.record_change(id, writes).map(|()| Reply::Done)
    }

    /// Notes what earlier runs left, for a retry and for the merge history.
    fn prepare_run(&mut self, doc: &Doc, id: &str, start: &RunStart) -> Result<(), ApiError> {
        let state = &mut self.open.get_mut(id).ok_or(ForkError::UnknownFork)?.state;
        let model = state.model().cloned();
        if start.prompt.is_none() && start.model == model {
            return Ok(());
        }
        let mut fork = self.engine.fork(doc, id)?;
        if start.prompt.is_some() && !start.same_prompt {
            fork.set_retry_point();
        }
        if start.model != model {
            let unsettled = Vec::from_iter(fork.suggestions().into_iter().filter(is_unsettled));
            let mut known = std::mem::take(&mut state.earlier_models);
            let models =
                unsettled.iter().map(|it| (it.id.clone(), known.remove(&it.id).unwrap_or_else(|| model.clone())));
            state.earlier_models = models.collect();
        }
        Ok(())
    }

    /// A step that comes after its run has ended changes no suggestion.
    pub(super) fn step(
        &mut self,
        doc: &Doc,
        id: &str,
        run: RunId,
        step: Step,
        writes: &mut Vec<Write>,
    ) -> Result<Reply, ApiError> {
        let draft = self.open.get_mut(id).ok_or(ForkError::UnknownFork)?;
        let (Some(live), Some(view)) = (draft.live.as_mut().filter(|live| live.id == run), &mut draft.state.run) else {
            return Ok(Reply::Done);
        };
        match step {
            Step::BeginCall(CallOptions { format, base }) if view.outcome.is_none() => {
                self.engine.fork(doc, id)?.begin(base.as_deref(), format)?;
                live.call = Call::Open(0);
            }
            Step::Write(input) if live.is_writing() => {
                live.call = Call::Open(live.written() + input.len());
                let is_valid = self.engine.fork(doc, id)?.write(&input);
                if !is_valid {
                    self.end_call(doc, id, writes)?;
                }
                self.owe_frame(id);
            }
            Step::Reply(text) if view.outcome.is_none() => view.reply.push_str(&text),
            Step::Withdraw(ids) if view.outcome.is_none() => {
                self.engine.fork(doc, id)?.withdraw(&ids);
                self.owe_frame(id);
            }
            Step::ReturnToRetryPoint if view.outcome.is_none() => {
                self.engine.fork(doc, id)?.return_to_retry_point();
                self.owe_frame(id);
            }
            Step::Report(news) if view.outcome.is_none() => {
                view.note(news);
                writes.push(draft.used());
            }
            Step::Remember(memory) => writes.extend(remember(id, Some(memory))),
            Step::EndCall => return self.take_results(doc, id, writes).map(Reply::Call),
            Step::Finish(end) => self.finish_run(doc, id, end, writes)?,
            _ => return Ok(Reply::Done),
        }
        self.announce(id);
        Ok(Reply::Done)
    }

    pub(super) fn stop(&mut self, doc: &Doc, id: &str, writes: &mut Vec<Write>) -> Result<(), ApiError> {
        self.finish_run(doc, id, RunEnd::new(Outcome::Stopped, None), writes)
    }

    pub(super) fn decide_tool(
        &mut self,
        doc: &Doc,
        id: &str,
        call: &str,
        approve: bool,
        writes: &mut Vec<Write>,
    ) -> Result<Reply, ApiError> {
        self.draft(id)?.state.run.as_mut().unwrap_or(&mut RunView::default()).decide(call, approve)?;
        self.record_change(id, writes)?;
        self.view(doc, id).map(Reply::Fork)
    }

    fn take_results(&mut self, doc: &Doc, id: &str, writes: &mut Vec<Write>) -> Result<CallEnd, ApiError> {
        self.end_call(doc, id, writes)?;
        match self.draft(id)?.live.as_mut().map(|live| std::mem::replace(&mut live.call, Call::None)) {
            Some(Call::Ended(end)) => Ok(end),
            _ => Ok(CallEnd::default()),
        }
    }

    /// The call's input has ended, or cannot be read any further.
    fn end_call(&mut self, doc: &Doc, id: &str, writes: &mut Vec<Write>) -> Result<(), ApiError> {
        let Some((end, has_one_call)) = self.close_call(doc, id)? else { return Ok(()) };
        if !has_one_call {
            return Ok(());
        }
        let outcome = match &end.error {
            None => Outcome::Done,
            Some(error) if error.is_truncation() => Outcome::Truncated,
            Some(_) => Outcome::Failed,
        };
        let end = RunEnd::new(outcome, end.error.clone());
        self.finish_run(doc, id, end, writes)
    }

    /// Withdraws the unfinished operation of the open call, if there is one, and keeps the results for its writer.
    fn close_call(&mut self, doc: &Doc, id: &str) -> Result<Option<(&mut CallEnd, bool)>, ApiError> {
        self.announce(id);
        self.owe_frame(id);
        let live = self.open.get_mut(id).and_then(|draft| draft.live.as_mut());
        let Some(live) = live.filter(|live| live.is_writing()) else { return Ok(None) };
        live.call = Call::Ended(self.engine.fork(doc, id)?.end().into());
        let Call::Ended(end) = &mut live.call else { return Ok(None) };
        Ok(Some((end, live.has_one_call)))
    }

    /// The first end decides the outcome. The writer's own may come after a stop, and still brings usage and memory.
    fn finish_run(&mut self, doc: &Doc, id: &str, end: RunEnd, writes: &mut Vec<Write>) -> Result<(), ApiError> {
        if let Some((cut, _)) = self.close_call(doc, id)? {
            cut.error = end.error.clone();
        }
        let draft = self.open.get_mut(id).ok_or(ForkError::UnknownFork)?;
        let (Some(live), Some(view)) = (&draft.live, &mut draft.state.run) else { return Ok(()) };
        if view.outcome.is_none() {
            view.end(end.outcome, end.error);
            self.runs_going -= 1;
            METRICS.active_runs.dec();
            METRICS.runs.with_label_values(&[json!(end.outcome).as_str().unwrap_or_default()]).inc();
            self.notices.run_ended(live.id);
        }
        if let Value::Object(usage) = end.usage {
            view.usage = usage;
        }
        writes.extend(remember(id, end.memory));
        self.record_change(id, writes)
    }
}

fn remember(fork: &str, memory: Option<Value>) -> Option<Write> {
    memory.map(|memory| Write::Fork(ForkWrite::Memory { fork: fork.to_owned(), memory: memory.to_string() }))
}
