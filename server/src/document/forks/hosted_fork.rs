//! One open fork: its stored state, its viewers, and the course of its run.
//!
//! A run begins, makes tool calls one at a time, and ends once. The parameter `engine` is always the same fork's
//! suggestions.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Instant;

use bytes::Bytes;
use serde_json::{Value, json};
use yfork_forks::{CommentView, Fork, ForkError};

use super::audience::Audience;
use super::permission::{ForkAction, decide};
use super::requests::{CallOptions, RunEnd, RunStart, RunStep};
use super::state::{ForkState, Receipt, RejectionReason, is_unsettled};
use super::view::{CallEnd, ForkView, Outcome, Person, RunError, RunView};
use crate::common::ApiError;
use crate::common::metrics::METRICS;
use crate::document::client::{PeerId, Visitor};
use crate::document::effect::{Effect, Outgoing, RunId};
use crate::document::error::CommandError;
use crate::document::transaction::Transaction;
use crate::store::{ForkHeader, ForkWrite, Reviewers, Write};

pub struct HostedFork {
    state: ForkState,
    header: Arc<ForkHeader>,
    /// The last run, if it began during this load.
    run: Option<LiveRun>,
    audience: Option<Audience>,
    runs_going: RunsGoing,
}

/// Counts the runs that are going in one document's forks.
#[derive(Clone, Default)]
pub struct RunsGoing(Arc<AtomicI64>);

impl RunsGoing {
    pub fn any(&self) -> bool {
        self.0.load(Ordering::Relaxed) > 0
    }

    fn add(&self, runs: i64) {
        self.0.fetch_add(runs, Ordering::Relaxed);
        METRICS.active_runs.add(runs);
    }
}

struct LiveRun {
    id: RunId,
    call: CallState,
    /// Whether the run ends with its first call.
    has_one_call: bool,
}

enum CallState {
    None,
    /// With the bytes of its input so far.
    Open(usize),
    /// Its writer has yet to ask for the results.
    Ended(CallEnd),
}

impl HostedFork {
    /// A run that was going when the state was stored has lost its writer.
    pub fn new(mut state: ForkState, runs_going: &RunsGoing) -> Self {
        state.interrupt_run();
        Self { header: Arc::new(state.header()), state, run: None, audience: None, runs_going: runs_going.clone() }
    }

    pub fn state(&self) -> &ForkState {
        &self.state
    }

    pub fn view(&self, engine: &mut Fork) -> ForkView {
        ForkView { comments: engine.comments(), ..self.state.view(engine.suggestions(), self.written().is_some()) }
    }

    /// The bytes of the tool call that is being written, if one is.
    pub fn written(&self) -> Option<usize> {
        if let Some(LiveRun { call: CallState::Open(bytes), .. }) = self.run { Some(bytes) } else { None }
    }

    /// Whether nothing more will come. An agent may always write more, and a job with parts left can be resumed.
    pub fn is_written(&self) -> bool {
        let has_parts_left = self.state.run.as_ref().is_some_and(|run| run.resumable && run.progress.is_some());
        self.state.agent.is_none() && !self.state.is_running() && !has_parts_left
    }

    /// Whether it is written, and nothing is left to review. A comment on words that are still there has yet to be dealt with.
    pub fn is_reviewed(&self, engine: &Fork) -> bool {
        self.is_written()
            && engine.live_count() == 0
            && !engine.comments().iter().any(|it| it.block.is_some() && it.change.is_none() && !it.outdated)
    }

    /// Restarts the time to expiry, and stores the state.
    pub fn save(&mut self, transaction: &mut Transaction) {
        self.state.used_at = transaction.now.millis;
        transaction.writes.push(self.state.write());
    }

    /// Stores the state, and tells those who follow or watch it.
    pub fn save_and_show(&mut self, transaction: &mut Transaction) {
        self.save(transaction);
        self.announce(&mut transaction.afterwards);
        self.owe_frame();
    }

    /// Tells the owner and the reviewers that the fork may read differently.
    pub fn announce(&self, effects: &mut Vec<Effect>) {
        effects.push(Effect::ForkChanged(self.header.clone()));
    }

    /// The document is being dropped, so its owner must read it again and its writer must stop.
    pub fn abandon(&self, effects: &mut Vec<Effect>) {
        effects.extend(self.run.as_ref().filter(|_| self.state.is_running()).map(|run| Effect::RunEnded(run.id)));
        self.announce(effects);
    }

    /// Keeps what an accept answered, in place of the answer to the same request before.
    pub fn keep_receipt(&mut self, receipt: Receipt) {
        self.state.receipts.retain(|earlier| earlier.asked != receipt.asked);
        self.state.receipts.push(receipt);
    }

    /// Erases its words and dismisses its viewers. No run may be going.
    pub fn close(mut self, engine: &mut Fork, by_accept: bool, transaction: &mut Transaction) -> ForkView {
        let view = self.state.close(engine.suggestions(), by_accept, transaction);
        self.audience.take().into_iter().for_each(|audience| audience.send_final_frame(engine, transaction));
        view
    }

    /// Replaces the reviewers. Those who are left out lose their sockets, and their event streams are told.
    pub fn share(&mut self, reviewers: Reviewers, owner_name: Option<String>, transaction: &mut Transaction) {
        self.announce(&mut transaction.afterwards);
        let added = reviewers.without(&self.state.reviewers);
        (self.state.reviewers, self.state.owner_name) = (reviewers, owner_name);
        self.header = Arc::new(self.state.header());
        self.audience.iter_mut().for_each(|it| it.dismiss_strangers(&self.header, &mut transaction.afterwards));
        self.save_and_show(transaction);
        transaction.writes.push(Write::Fork(ForkWrite::Share { header: self.state.header(), added }));
    }

    /// Notes who has accepted or rejected some of it, unless that is the owner.
    pub fn note_review(&mut self, person: Person, transaction: &mut Transaction) {
        if person.user != self.state.owner && self.state.reviewed_by.iter().all(|known| known.user != person.user) {
            self.note_participant(&person.user, transaction);
            self.state.reviewed_by.push(person);
        }
    }

    /// What a reviewer who rejects the fork has written in it stays for its owner to read, without the words quoted.
    pub fn keep_reasons_of(&mut self, user: &str, engine: &Fork) {
        let theirs = engine.comments().into_iter().filter(|comment| comment.by.user == user);
        self.state.reasons = theirs.map(|CommentView { id, text, by, .. }| RejectionReason { id, text, by }).collect();
    }

    /// Runs an edit by hand or a rebase, which gives the ids of its suggestions. Each keeps the model of the one that
    /// it replaces in its block, and otherwise has `model`.
    pub fn keeping_models(
        &mut self,
        engine: &mut Fork,
        model: Option<String>,
        write: impl FnOnce(&mut Fork) -> Result<Vec<String>, ForkError>,
    ) -> Result<Vec<String>, ForkError> {
        let unsettled = engine.suggestions().into_iter().filter(is_unsettled);
        let before = HashMap::<_, _>::from_iter(
            unsettled.map(|it| (it.block.clone(), self.state.models_of(std::slice::from_ref(&it.id)))),
        );
        let ids = write(engine)?;
        let written = HashSet::<&str>::from_iter(ids.iter().map(String::as_str));
        let written = engine.suggestions().into_iter().filter(|it| written.contains(it.id.as_str()));
        self.state
            .earlier_models
            .extend(written.map(|it| (it.id.clone(), before.get(&it.block).unwrap_or(&model).clone())));
        Ok(ids)
    }

    /// Lets an erasure of the user find the fork.
    pub fn note_participant(&self, user: &str, transaction: &mut Transaction) {
        if user == self.state.owner {
            return;
        }
        let (doc, fork, user) = (self.state.doc.clone(), self.state.id.clone(), user.to_owned());
        transaction.writes.push(Write::Fork(ForkWrite::Participant { doc, fork, user }));
    }

    pub fn forget_reviewer(&mut self, user: &str, transaction: &mut Transaction) {
        self.state.reviewed_by.retain(|known| known.user != user);
        let others = self.state.reviewers.without(&Reviewers { users: vec![user.to_owned()], writers: false });
        self.share(others, self.state.owner_name.clone(), transaction);
    }

    /// The share may have been withdrawn since the viewer's socket was opened.
    pub fn admit(&self, viewer: &Visitor) -> Result<(), ApiError> {
        decide(&self.header, viewer, ForkAction::See).map(drop)
    }

    pub fn is_watched(&self) -> bool {
        self.audience.is_some()
    }

    /// Adds a viewer, and gives the fork's marks and the AI's cursor for it.
    pub fn watch(
        &mut self,
        engine: &mut Fork,
        (viewer, visitor): (PeerId, &Visitor),
        transaction: &mut Transaction,
    ) -> (Bytes, Option<Outgoing>) {
        // The earlier viewers must have the marks that the new one starts from.
        self.draw(engine, None, transaction);
        let overlay = engine.overlay().into();
        let audience = self.audience.get_or_insert_default();
        audience.add(viewer, visitor.clone());
        audience.owe_frame();
        (overlay, audience.cursor(engine))
    }

    pub fn unwatch(&mut self, engine: &mut Fork, viewer: PeerId) {
        self.audience.iter_mut().for_each(|audience| audience.remove(viewer));
        if self.audience.take_if(|audience| audience.is_empty()).is_some() {
            engine.unwatch();
        }
    }

    pub fn next_frame(&self, now: Instant) -> Option<Instant> {
        self.audience.as_ref()?.next_frame(now)
    }

    /// Sends the viewers a frame, with a change to the shared document if there is one.
    pub fn draw(&mut self, engine: &mut Fork, shared: Option<&Bytes>, transaction: &mut Transaction) {
        if let Some(audience) = &mut self.audience {
            audience.send_frame(engine, &self.state, shared, transaction);
        }
    }

    fn owe_frame(&mut self) {
        self.audience.iter_mut().for_each(Audience::owe_frame);
    }

    /// With `only_call`, the run consists of that one call, and ends with it.
    pub fn begin_run(
        &mut self,
        engine: &mut Fork,
        id: RunId,
        start: RunStart,
        only_call: Option<CallOptions>,
        transaction: &mut Transaction,
    ) -> Result<(), CommandError> {
        if self.state.is_running() {
            return Err(ApiError::conflict("busy", "the fork has a run going; wait for it or stop it").into());
        }
        if let Some(CallOptions { format, base }) = &only_call {
            engine.begin(base.as_deref(), *format)?;
        }
        if start.prompt.is_some() && !start.same_prompt {
            engine.set_retry_point();
        }
        if start.model.as_ref() != self.state.model() {
            self.note_earlier_models(engine);
        }
        engine.set_commenter(start.signature.clone(), start.only_comments);
        self.runs_going.add(1);
        let number = self.state.run.as_ref().map_or(0, |last| last.number) + 1;
        let RunStart { prompt, model, memory, question, resumable, .. } = start;
        self.state.run = Some(RunView { number, prompt, model, question, resumable, ..RunView::default() });
        let call = if only_call.is_some() { CallState::Open(0) } else { CallState::None };
        self.run = Some(LiveRun { id, call, has_one_call: only_call.is_some() });
        self.remember(memory, transaction);
        self.save_and_show(transaction);
        Ok(())
    }

    /// A merge names the models that wrote its suggestions, and the next run is another model's.
    fn note_earlier_models(&mut self, engine: &mut Fork) {
        let (model, mut known) = (self.state.model().cloned(), std::mem::take(&mut self.state.earlier_models));
        let unsettled = engine.suggestions().into_iter().filter(is_unsettled);
        let models = unsettled.map(|it| (it.id.clone(), known.remove(&it.id).unwrap_or_else(|| model.clone())));
        self.state.earlier_models = models.collect();
    }

    /// A step that comes after its run has ended changes no suggestion.
    pub fn step(
        &mut self,
        engine: &mut Fork,
        id: RunId,
        step: RunStep,
        transaction: &mut Transaction,
    ) -> Result<(), CommandError> {
        let written = self.written();
        let (Some(run), Some(view)) = (self.run.as_mut().filter(|run| run.id == id), &mut self.state.run) else {
            return Ok(());
        };
        match step {
            RunStep::EndCall => self.end_call(engine, transaction),
            RunStep::Remember(memory) => self.remember(Some(memory), transaction),
            RunStep::Finish(end) => self.finish_run(engine, end, transaction),
            _ if view.outcome.is_some() => return Ok(()),
            RunStep::BeginCall(CallOptions { format, base }) => {
                engine.begin(base.as_deref(), format)?;
                run.call = CallState::Open(0);
            }
            RunStep::Write(input) => {
                let Some(written) = written else { return Ok(()) };
                run.call = CallState::Open(written + input.len());
                let is_valid = engine.write(&input);
                if !is_valid {
                    self.end_call(engine, transaction);
                }
                self.owe_frame();
            }
            RunStep::Reply(text) => view.reply.push_str(&text),
            RunStep::Withdraw(ids) => {
                engine.withdraw(&ids);
                self.owe_frame();
            }
            RunStep::ReturnToRetryPoint => {
                engine.return_to_retry_point();
                self.owe_frame();
            }
            RunStep::Report(news) => {
                view.note(news);
                self.save(transaction);
            }
        }
        self.announce(&mut transaction.afterwards);
        Ok(())
    }

    /// The results of the run's last call, which can be taken once.
    pub fn take_results(&mut self, id: RunId) -> CallEnd {
        match self.run.as_mut().filter(|run| run.id == id).map(|run| std::mem::replace(&mut run.call, CallState::None))
        {
            Some(CallState::Ended(end)) => end,
            Some(_) => CallEnd::default(),
            // The document was loaded again since the run began, so its input was not read.
            None => CallEnd { results: Vec::new(), error: Some(RunError::interrupted()) },
        }
    }

    /// Ends the run, if one is going, and keeps what it has finished.
    pub fn stop(&mut self, engine: &mut Fork, transaction: &mut Transaction) {
        self.finish_run(engine, RunEnd::new(Outcome::Stopped, None), transaction);
    }

    /// Stops the run, and forgets what the model said, which may quote the document.
    pub fn erase_run(&mut self, engine: &mut Fork, transaction: &mut Transaction) {
        self.stop(engine, transaction);
        // Its writer would otherwise still store the conversation.
        self.run = None;
        self.state.run.iter_mut().for_each(RunView::erase_quotations);
        self.save_and_show(transaction);
    }

    pub fn decide_tool(&mut self, call: &str, approve: bool, transaction: &mut Transaction) -> Result<(), ApiError> {
        self.state.run.as_mut().unwrap_or(&mut RunView::default()).decide(call, approve)?;
        self.save_and_show(transaction);
        Ok(())
    }

    /// The call's input has ended, or cannot be read any further.
    fn end_call(&mut self, engine: &mut Fork, transaction: &mut Transaction) {
        let has_one_call = self.run.as_ref().is_some_and(|run| run.has_one_call);
        let Some(CallEnd { error, .. }) = self.close_call(engine).filter(|_| has_one_call) else { return };
        let outcome = match error {
            None => Outcome::Done,
            Some(error) if error.is_truncation() => Outcome::Truncated,
            Some(_) => Outcome::Failed,
        };
        let end = RunEnd::new(outcome, error.clone());
        self.finish_run(engine, end, transaction);
    }

    /// Withdraws the unfinished operation of the open call, if there is one, and keeps the results for its writer.
    fn close_call(&mut self, engine: &mut Fork) -> Option<&mut CallEnd> {
        self.written()?;
        self.owe_frame();
        let run = self.run.as_mut()?;
        run.call = CallState::Ended(engine.end().into());
        if let CallState::Ended(end) = &mut run.call { Some(end) } else { None }
    }

    /// The first end decides the outcome. The writer's own may come after a stop, and still brings usage and memory.
    fn finish_run(&mut self, engine: &mut Fork, end: RunEnd, transaction: &mut Transaction) {
        if let Some(cut_short) = self.close_call(engine) {
            cut_short.error = end.error.clone();
        }
        let (Some(run), Some(view)) = (&self.run, &mut self.state.run) else { return };
        if view.outcome.is_none() {
            view.end(end.outcome, end.error);
            self.runs_going.add(-1);
            METRICS.runs.with_label_values(&[json!(end.outcome).as_str().unwrap_or_default()]).inc();
            transaction.afterwards.push(Effect::RunEnded(run.id));
        }
        if let Value::Object(usage) = end.usage {
            view.usage = usage;
        }
        self.remember(end.memory, transaction);
        self.save_and_show(transaction);
    }

    /// Replaces the stored conversation.
    fn remember(&self, memory: Option<Value>, transaction: &mut Transaction) {
        let write = |memory: Value| ForkWrite::Memory { fork: self.state.id.clone(), memory: memory.to_string() };
        transaction.writes.extend(memory.map(write).map(Write::Fork));
    }
}

impl Drop for HostedFork {
    fn drop(&mut self) {
        self.runs_going.add(-i64::from(self.state.is_running()));
    }
}
