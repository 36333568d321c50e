//! `/operations`: a tool call from the caller's own model, applied while its body arrives.

use std::future::ready;
use std::pin::Pin;
use std::time::Duration;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, Sleep, sleep, timeout};
use utoipa::{IntoParams, ToSchema};
use yfork_content::Format;

use crate::api::admission::Allowance;
use crate::api::extract::{Json, Query, given};
use crate::common::ApiError;
use crate::common::error::Failure;
use crate::document::forks::requests::CallOptions;
use crate::document::forks::view::{ForkView, OperationResult, RunError};
use crate::service::forks::{Applied, ForkHandle, Run};

const MAX_MODEL_BYTES: usize = 200;
/// The input is held as text, as content, and in the answer.
const INPUT_COPIES: usize = 4;

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct Options {
    /// How the blocks are written: `html`, `markdown` or `text`.
    #[param(inline)]
    format: Format,
    /// The read that the operations were made from.
    base: String,
    /// The model's name, for the history.
    model: String,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Applied)]
struct AppliedCall {
    results: Vec<OperationResult>,
    fork: ForkView,
}

#[derive(Serialize, ToSchema)]
struct BrokenOff {
    error: RunError,
    /// The operations that were finished, and stand. Left out if the call never began.
    #[schema(required = false)]
    results: Vec<OperationResult>,
}

/// Apply a tool call from your own model
///
/// The body is applied while it arrives, and counts as a run. A bad operation is skipped and reported.
#[utoipa::path(
    post, path = "/v1/forks/{id}/operations", operation_id = "applyOperations", tag = "Forks",
    params(Options),
    request_body = ref("#/components/schemas/Operations"),
    responses(
        (status = 200, description = "A result for each operation", body = AppliedCall),
        (status = 409, description = "`busy` or `closed`", body = Failure),
        (status = 413, description = "The input is over a limit", body = BrokenOff),
        (status = 422, description = "`truncated`, `invalid_json` or `idempotency_mismatch`", body = BrokenOff),
        (status = 503, description = "The call was interrupted, or the store is down", body = BrokenOff),
    ),
)]
pub async fn apply(
    fork: ForkHandle,
    Query(options): Query<Options>,
    allowance: Allowance,
    body: Body,
) -> Result<Response, ApiError> {
    let Options { format, base, model } = options;
    if model.len() > MAX_MODEL_BYTES {
        return Err(ApiError::invalid_request(format!("model is over {MAX_MODEL_BYTES} bytes")));
    }
    if !matches!(format, Format::Html | Format::Markdown | Format::Text) {
        return Err(ApiError::invalid_request("operations are written in html, markdown or text"));
    }
    let mut input = OperationsBody::new(body, allowance, fork.state.limits.request_timeout);
    let chunks = stream::unfold(&mut input, |input| async { Some((input.next().await?, input)) });
    let applied = Run::apply(&fork, CallOptions { format, base: given(base) }, given(model), chunks).await;
    let OperationsBody { chunks, patience, timed_out, has_ended, .. } = input;
    // Closing on a client that is still sending could destroy the answer before it is read.
    if !has_ended {
        tokio::spawn(timeout(patience, chunks.count()));
    }
    let Applied { results, error, fork } = applied?;
    let Some(mut error) = error else {
        return Ok(Json(AppliedCall { results, fork: fork.answering(&[]) }).into_response());
    };
    if timed_out {
        error.message = format!("the body paused for over {patience:?} (--request-timeout)");
    }
    Ok((error.status(), Json(BrokenOff { error, results })).into_response())
}

/// A body that ends where it breaks off, pauses for too long, or is refused more memory.
struct OperationsBody {
    chunks: BoxStream<'static, Bytes>,
    patience: Duration,
    /// Moving a timer is cheaper than making one for each chunk.
    pause: Pin<Box<Sleep>>,
    timed_out: bool,
    has_ended: bool,
    allowance: Allowance,
    received: usize,
}

impl OperationsBody {
    fn new(body: Body, allowance: Allowance, patience: Duration) -> Self {
        let chunks = body.into_data_stream().scan((), |(), chunk| ready(chunk.ok()));
        Self {
            chunks: chunks.fuse().boxed(),
            patience,
            pause: Box::pin(sleep(patience)),
            timed_out: false,
            has_ended: false,
            allowance,
            received: 0,
        }
    }

    async fn next(&mut self) -> Option<Bytes> {
        let chunk = self.next_in_time().await?;
        self.received += chunk.len();
        self.allowance.hold(self.received.next_power_of_two().saturating_mul(INPUT_COPIES)).await.ok()?;
        Some(chunk)
    }

    async fn next_in_time(&mut self) -> Option<Bytes> {
        self.pause.as_mut().reset(Instant::now() + self.patience);
        tokio::select! {
            biased;
            next = self.chunks.next() => {
                self.has_ended = next.is_none();
                next
            }
            () = &mut self.pause => {
                self.timed_out = true;
                None
            }
        }
    }
}
