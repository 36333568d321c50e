//! `/operations`: a tool call from the caller's own model, applied while its body arrives.

use std::future::ready;
use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;
use yfork_core::content::Format;

use super::routes::given;
use super::{Applied, CallOptions, Fork, ForkHandle, OperationResult};
use crate::ApiError;
use crate::http::extract::{Json, Query};

const MAX_MODEL_BYTES: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Options {
    format: Format,
    base: String,
    model: String,
}

#[derive(Serialize)]
struct Answer {
    results: Vec<OperationResult>,
    fork: Fork,
}

pub async fn apply(fork: ForkHandle, Query(options): Query<Options>, body: Body) -> Result<Response, ApiError> {
    let Options { format, base, model } = options;
    if model.len() > MAX_MODEL_BYTES {
        return Err(ApiError::bad_request("invalid_request", format!("model is over {MAX_MODEL_BYTES} bytes")));
    }
    if !matches!(format, Format::Html | Format::Markdown | Format::Text) {
        return Err(ApiError::bad_request("invalid_request", "operations are written in html, markdown or text"));
    }
    let mut input = Input::new(body, fork.state.limits.request_timeout);
    let chunks = stream::unfold(&mut input, |input| async { Some((input.next().await?, input)) });
    let applied = fork.apply(CallOptions { format, base: given(base) }, given(model), chunks).await;
    let Input { chunks, patience, timed_out } = input;
    // Closing on a client that is still sending could destroy the answer before it is read.
    tokio::spawn(timeout(patience, chunks.count()));
    let Applied { results, error, fork } = applied?;
    let Some(mut error) = error else { return Ok(Json(Answer { results, fork }).into_response()) };
    if timed_out {
        error.message = format!("the body paused for over {patience:?} (--request-timeout)");
    }
    let status = match error.code.as_str() {
        "too_large" => StatusCode::PAYLOAD_TOO_LARGE,
        "interrupted" => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    };
    Ok((status, Json(json!({"error": error, "results": results}))).into_response())
}

/// A body that ends where it breaks off or pauses for too long.
struct Input {
    chunks: BoxStream<'static, Bytes>,
    patience: Duration,
    timed_out: bool,
}

impl Input {
    fn new(body: Body, patience: Duration) -> Self {
        let chunks = body.into_data_stream().scan((), |(), chunk| ready(chunk.ok()));
        Self { chunks: chunks.fuse().boxed(), patience, timed_out: false }
    }

    async fn next(&mut self) -> Option<Bytes> {
        let next = timeout(self.patience, self.chunks.next()).await;
        self.timed_out = next.is_err();
        next.ok()?
    }
}
