//! An answer as it streams, within the caps on its size.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::Poll;

use bytes::Bytes;
use futures_util::stream::{BoxStream, poll_fn};
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use sse_stream::{Sse, SseByteStream};

use super::api::Provider;
use super::download::Download;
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
    body: Download,
    /// The events in the bytes that were put into `unread`. It is never waited for.
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    unread: Arc<Mutex<Option<Bytes>>>,
    total_bytes: usize,
    bytes_since_event: usize,
    saw_event: bool,
    /// It is told only after the events that came before it have been passed on.
    failure: Option<ModelError>,
}

impl AnswerStream {
    pub(super) fn new(provider: &'static dyn Provider, body: Download) -> Self {
        let unread = Arc::new(Mutex::new(None));
        let source = unread.clone();
        let bytes = poll_fn(move |_| {
            source.lock().take().map_or(Poll::Pending, |it| Poll::Ready(Some(Ok::<_, Infallible>(it))))
        });
        let events = SseByteStream::new(bytes).boxed();
        Self { provider, body, events, unread, total_bytes: 0, bytes_since_event: 0, saw_event: false, failure: None }
    }

    /// Adds to the answer all the events that the next bytes complete. An answer that this closes has its stop reason.
    pub async fn advance(&mut self, answer: &mut ModelAnswer) -> Result<(), ModelError> {
        self.failure.take().map_or(Ok(()), Err)?;
        match self.receive().await {
            Ok(chunk) => {
                *self.unread.lock() = Some(chunk);
                self.failure = self.decode_unread(answer).err();
            }
            Err(error) => close_if_stopped(error, answer)?,
        }
        if answer.closed {
            answer.stop_for(StopReason::Finished);
        }
        Ok(())
    }

    async fn receive(&mut self) -> Result<Bytes, ModelError> {
        let chunk = match self.body.next().await? {
            Some(chunk) => chunk,
            None if self.saw_event => return Err(ModelError::Cut),
            None => return Err(ModelError::Unreadable("it is not an event stream of this API")),
        };
        if self.bytes_since_event > MAX_EVENT_BYTES {
            return Err(ModelError::TooLarge("4 MiB for one event"));
        }
        self.bytes_since_event += chunk.len();
        self.total_bytes += chunk.len();
        if self.total_bytes > MAX_STREAM_BYTES { Err(ModelError::TooLarge("256 MiB")) } else { Ok(chunk) }
    }

    fn decode_unread(&mut self, answer: &mut ModelAnswer) -> Result<(), ModelError> {
        while !answer.closed
            && let Some(Some(event)) = self.events.next().now_or_never()
        {
            let Ok(event) = event else { return close_if_stopped(ModelError::Unreadable("it is not UTF-8"), answer) };
            let decoded = self.decode(event.data.as_deref().unwrap_or_default().trim(), answer);
            decoded.or_else(|error| close_if_malformed(error, answer))?;
        }
        Ok(())
    }

    fn decode(&mut self, data: &str, answer: &mut ModelAnswer) -> Result<(), ModelError> {
        self.bytes_since_event = 0;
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

/// Only usage can follow the stop reason, and the answer stands without it.
fn close_if_stopped(error: ModelError, answer: &mut ModelAnswer) -> Result<(), ModelError> {
    answer.closed = answer.stop.is_some();
    if answer.closed { Ok(()) } else { Err(error) }
}
