//! Writing to a fork: a run, as its writer holds it.

use std::ops::RangeInclusive;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};

use super::ForkHandle;
use crate::common::ApiError;
use crate::common::deltas::Deltas;
use crate::document::commands::{BeginRun, TakeResults, TakeStep};
use crate::document::forks::permission::ForkAction;
use crate::document::forks::requests::{CallOptions, RunEnd, RunStart, RunStep};
use crate::document::forks::view::{CallEnd, ForkView, OperationResult, Outcome, RunError, RunNews, ToolState};
use crate::document::{CommandError, RunId};
use crate::host::notices::RunSignal;
use crate::service::request_key::RequestKey;

/// A long input goes to the document in pieces, and people's edits get a turn between them.
const PIECE_BYTES: RangeInclusive<usize> = 128..=8 << 10;
const FIRST_PIECE_BYTES: usize = 1 << 10;
/// Pieces shrink while they take longer than this. A few bytes can be a long job, if they are about a huge block.
const PIECE_TIME: Duration = Duration::from_millis(10);
/// A notice from another node can be lost, so whoever waits for one also looks this often.
const RECHECK_TIME: Duration = Duration::from_secs(2);

/// A run makes one tool call at a time. Once it has been stopped, all that it writes is ignored.
pub struct Run {
    fork: ForkHandle,
    id: RunId,
    signal: RunSignal,
    /// Of the request that waits for the results of its only call.
    request_key: Option<Arc<RequestKey>>,
    /// Tells the guard when the writer is gone.
    _alive: oneshot::Sender<()>,
}

/// The end of a run that was one tool call.
#[derive(Debug)]
pub struct Applied {
    pub results: Vec<OperationResult>,
    /// Why the input could not be read to its end. The finished operations stand.
    pub error: Option<RunError>,
    pub fork: ForkView,
}

impl Run {
    /// 409 `busy` while another run is going.
    pub async fn begin(fork: &ForkHandle, start: RunStart) -> Result<Self, ApiError> {
        Self::start(fork, start, None).await
    }

    /// Runs one tool call, applying `input` as it arrives, until that ends or the run is stopped.
    pub async fn apply(
        fork: &ForkHandle,
        call: CallOptions,
        model: Option<String>,
        input: impl Stream<Item = Bytes>,
    ) -> Result<Applied, ApiError> {
        let run = Self::start(fork, RunStart { model, ..RunStart::default() }, Some(call)).await?;
        run.write(input).await;
        let CallEnd { results, error } = run.end_call().await?;
        Ok(Applied { results, error, fork: fork.get().await? })
    }

    async fn start(fork: &ForkHandle, start: RunStart, only_call: Option<CallOptions>) -> Result<Self, ApiError> {
        fork.permit(ForkAction::run_with(fork.caller.access_to_run(start.question))).await?;
        fork.state.storage.health()?;
        let start = RunStart { signature: fork.signature(start.model.clone()), ..start };
        let id = rand::random();
        let signal = fork.state.documents.notices().await_run(id);
        let (alive, writer_gone) = oneshot::channel();
        let (begun, has_begun) = oneshot::channel();
        let request_key = fork.caller.take_request_key();
        let answer_key = request_key.as_ref().map(|key| key.for_answer());
        let request_key = request_key.filter(|_| only_call.is_some());
        let run = Self { request_key, fork: fork.clone(), id, signal: signal.clone(), _alive: alive };
        // On a task of its own, so that no run is left going when its writer's request is dropped.
        let fork = fork.clone();
        tokio::spawn(async move {
            let last_step = if only_call.is_some() { RunStep::EndCall } else { RunStep::interruption() };
            let begin = BeginRun { fork: fork.id().into(), run: id, start, only_call };
            let result = fork.state.documents.call_once(fork.doc(), begin, answer_key).await;
            let is_going = result.is_ok();
            let _ = begun.send(result);
            if is_going && let Some(step) = guard(&fork, signal, writer_gone, last_step).await {
                let _ = fork.call(TakeStep { fork: fork.id().into(), run: id, step }).await;
            }
            fork.state.documents.notices().run_ended(id);
        });
        has_begun.await.map_err(ApiError::internal)??;
        Ok(run)
    }

    pub fn fork(&self) -> &ForkHandle {
        &self.fork
    }

    /// Resolves when the run has ended: by a stop or a reject, or with its token, its document or the server.
    pub fn stopped(&self) -> impl Future<Output = ()> + use<> {
        self.signal.clone().ended()
    }

    pub async fn begin_call(&self, call: CallOptions) -> Result<(), ApiError> {
        self.call(RunStep::BeginCall(call)).await
    }

    /// Makes one call whose input is whole already.
    pub async fn call_whole(&self, call: CallOptions, input: &Value) -> Result<CallEnd, ApiError> {
        self.begin_call(call).await?;
        self.write(stream::iter([input.to_string().into()])).await;
        self.end_call().await
    }

    /// Writes `input` until it or the run ends. What arrives soon after a piece, or while it is read, goes into the next.
    pub async fn write(&self, input: impl Stream<Item = Bytes>) {
        let input = pin!(input.take_until(self.stopped()));
        let (mut deltas, mut size) = (Deltas::new(input), FIRST_PIECE_BYTES);
        while let Some(piece) = deltas.next_piece(size).await {
            let mut written = pin!(self.write_piece(piece, size));
            size = tokio::select! {
                biased;
                next_size = &mut written => next_size,
                () = deltas.read_ahead(*PIECE_BYTES.end()) => written.await,
            };
        }
    }

    /// Waits until the document has read a piece of up to `size` bytes, and gives the size for the next.
    async fn write_piece(&self, piece: Bytes, size: usize) -> usize {
        let started = Instant::now();
        let _ = self.call(RunStep::Write(piece)).await;
        let size = if started.elapsed() > PIECE_TIME { size / 2 } else { size * 2 };
        size.clamp(*PIECE_BYTES.start(), *PIECE_BYTES.end())
    }

    pub async fn end_call(&self) -> Result<CallEnd, ApiError> {
        unless_closed(
            self.fork
                .state
                .documents
                .call_once(
                    self.fork.doc(),
                    TakeResults { fork: self.fork.id().into(), run: self.id },
                    self.request_key.as_ref().map(|key| key.for_answer()),
                )
                .await,
        )
    }

    /// Takes back suggestions of this run. The earlier ones that they replaced return.
    pub async fn withdraw(&self, suggestions: Vec<String>) -> Result<(), ApiError> {
        self.call(RunStep::Withdraw(suggestions)).await
    }

    /// Takes back all that was suggested since the last prompt, and brings back what that replaced.
    pub async fn return_to_retry_point(&self) -> Result<(), ApiError> {
        self.call(RunStep::ReturnToRetryPoint).await
    }

    /// Adds to the text that the model says to the owner.
    pub async fn reply(&self, text: &str) {
        self.send(RunStep::Reply(text.to_owned())).await;
    }

    pub async fn report(&self, news: RunNews) {
        self.send(RunStep::Report(news)).await;
    }

    /// Replaces what [`ForkHandle::memory`] gives.
    pub async fn remember(&self, memory: Value) {
        self.send(RunStep::Remember(memory)).await;
    }

    /// Waits until the owner decides about a tool call that was reported as waiting, and says whether it may run.
    pub async fn approval(&self, call: &str) -> Result<bool, ApiError> {
        let changes = self.fork.state.documents.notices().subscribe(&self.fork.caller.user, Vec::new());
        loop {
            let calls = self.fork.get().await?.run.map(|run| run.tools).unwrap_or_default();
            match calls.into_iter().find(|known| known.id == call).map(|known| known.state) {
                Some(ToolState::Waiting) => drop(timeout(RECHECK_TIME, changes.next()).await),
                state => return Ok(state == Some(ToolState::Running)),
            }
        }
    }

    /// After a stop the outcome stays as it is, and the usage and the memory are still kept.
    pub async fn finish(self, end: RunEnd) -> Result<(), ApiError> {
        self.call(RunStep::Finish(end)).await
    }

    async fn call(&self, step: RunStep) -> Result<(), ApiError> {
        unless_closed(self.fork.call(self.command(step)).await)
    }

    /// Waits only for room in the document's mailbox.
    async fn send(&self, step: RunStep) {
        self.fork.state.documents.send(self.fork.doc(), self.command(step)).await;
    }

    fn command(&self, step: RunStep) -> TakeStep {
        TakeStep { fork: self.fork.id().into(), run: self.id, step }
    }
}

/// Waits for the run's end, or for a reason to end it, and then gives the step that does so.
async fn guard(
    fork: &ForkHandle,
    signal: RunSignal,
    writer_gone: oneshot::Receiver<()>,
    last_step: RunStep,
) -> Option<RunStep> {
    tokio::select! {
        biased;
        () = signal.ended() => None,
        ended = fork.caller.ended(Some(fork.doc())) => {
            Some(RunStep::Finish(RunEnd::new(Outcome::Stopped, Some(RunError::new("unauthorized", ended)))))
        }
        () = fork.state.stopping() => Some(RunStep::interruption()),
        _ = writer_gone => Some(last_step),
    }
}

/// The fork may have been closed under its run, which is no fault of the writer's.
fn unless_closed<T: Default>(reply: Result<T, CommandError>) -> Result<T, ApiError> {
    match reply {
        Err(CommandError::ForkClosed) => Ok(T::default()),
        reply => Ok(reply?),
    }
}
