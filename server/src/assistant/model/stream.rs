//! An answer as it streams, within the caps on its size.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::Response;
use sse_stream::{Sse, SseByteStream};

use super::api::Provider;
use super::error::{ErrorCause, ModelError};
use super::message::{ModelAnswer, StopReason};

const MAX_EVENT_BYTES: usize = 4 << 20;
/// About ten times what the longest output that models allow takes as events.
const MAX_STREAM_BYTES: usize = 256 << 20;
const MAX_OUTPUT_BYTES: usize = 4 << 20;
const MAX_CALLS: usize = 256;

/// Dropping it hangs up.
pub struct AnswerStream {
    provider: &'static dyn Provider,
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    /// Bytes received since the last event.
    unparsed: Arc<AtomicUsize>,
    saw_event: bool,
}

impl AnswerStream {
    pub(super) fn new(provider: &'static dyn Provider, response: Response) -> Self {
        let unparsed = Arc::new(AtomicUsize::new(0));
        let (since_event, mut total) = (unparsed.clone(), 0);
        let bytes = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(|error| if error.is_timeout() { ModelError::Silent } else { ModelError::Cut })?;
            total += chunk.len();
            match since_event.fetch_add(chunk.len(), Relaxed) {
                held if held > MAX_EVENT_BYTES => Err(ModelError::TooLarge("4 MiB for one event")),
                _ if total > MAX_STREAM_BYTES => Err(ModelError::TooLarge("256 MiB")),
                _ => Ok(chunk),
            }
        });
        Self { provider, events: SseByteStream::new(bytes).boxed(), unparsed, saw_event: false }
    }

    /// Adds the next event to the answer. An answer that this closes has its stop reason.
    pub async fn advance(&mut self, answer: &mut ModelAnswer) -> Result<(), ModelError> {
        match self.events.next().await.map(|event| event.map_err(stream_error)) {
            Some(Ok(event)) => {
                let decoded = self.decode(event.data.as_deref().unwrap_or_default().trim(), answer);
                decoded.or_else(|error| close_if_malformed(error, answer))?;
            }
            // Only usage can follow the stop reason, and the answer stands without it.
            Some(Err(_)) | None if answer.stop.is_some() => answer.closed = true,
            Some(Err(error)) => return Err(error),
            None if self.saw_event => return Err(ModelError::Cut),
            None => return Err(ModelError::Unreadable("it is not an event stream of this API")),
        }
        if answer.closed {
            answer.stop_for(StopReason::Finished);
        }
        Ok(())
    }

    fn decode(&mut self, data: &str, answer: &mut ModelAnswer) -> Result<(), ModelError> {
        self.unparsed.store(0, Relaxed);
        self.saw_event = true;
        answer.closed = data == "[DONE]";
        // Gateways send keep-alives in plain words.
        if data.starts_with('{') {
            let event = serde_json::from_str(data).map_err(|_| ModelError::Unreadable("an event is not valid JSON"))?;
            self.provider.decode(&event, answer)?;
        }
        let is_too_large = answer.calls.len() > MAX_CALLS || answer.size() > MAX_OUTPUT_BYTES;
        if is_too_large { Err(ModelError::TooLarge("256 tool calls or 4 MiB of output")) } else { Ok(()) }
    }
}

/// Groq reports a tool call that it cannot read as an error, but that is the model's to repair.
pub(super) fn close_if_malformed(error: ModelError, answer: &mut ModelAnswer) -> Result<(), ModelError> {
    if error.fault().is_none_or(|fault| fault.reason() != ErrorCause::MalformedCall) {
        return Err(error);
    }
    (answer.stop, answer.closed) = (Some(StopReason::MalformedCall), true);
    Ok(())
}

fn stream_error(error: sse_stream::Error) -> ModelError {
    match error {
        sse_stream::Error::Body(cause) => cause.downcast().map_or(ModelError::Cut, |cause| *cause),
        _ => ModelError::Unreadable("it is not UTF-8"),
    }
}
