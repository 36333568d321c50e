//! Talks to a provider over HTTP: retries, the fallback from a forced call, timeouts and size caps.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::header::HeaderMap;
use reqwest::{Client, Response, Url};
use serde_json::Value;
use sse_stream::{Sse, SseByteStream};
use tokio::time::{Instant, timeout_at};

use super::error::Fault;
use super::{ModelError, Options, Provider, Request, Stop, Turn};
use crate::common::outbound;

const MAX_RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(400);
/// A person is waiting, so a longer Retry-After fails the run.
const MAX_RETRY_WAIT: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Ends a stream that sends nothing but keep-alives.
const MAX_ANSWER_TIME: Duration = Duration::from_secs(3600);
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_EVENT_BYTES: usize = 4 << 20;
/// About ten times what the longest output that models allow takes as events.
const MAX_STREAM_BYTES: usize = 256 << 20;
const MAX_OUTPUT_BYTES: usize = 4 << 20;
const MAX_CALLS: usize = 256;

/// A configured model.
pub struct Model {
    provider: &'static dyn Provider,
    http: Client,
    endpoint: Url,
    key: Option<String>,
    options: Options,
    /// Cleared once the model has said that it cannot be forced to call a tool.
    forceable: AtomicBool,
}

/// A streaming answer. Dropping it hangs up.
pub struct Answer {
    provider: &'static dyn Provider,
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    /// Bytes received since the last event.
    unparsed: Arc<AtomicUsize>,
    saw_event: bool,
}

impl Model {
    pub fn new(
        provider: &'static dyn Provider,
        mut endpoint: Url,
        key: Option<String>,
        options: Options,
        idle_timeout: Duration,
    ) -> reqwest::Result<Self> {
        if let Ok(mut path) = endpoint.path_segments_mut() {
            path.pop_if_empty().extend(provider.path());
        }
        let http = outbound::client()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(idle_timeout)
            .timeout(MAX_ANSWER_TIME)
            .build()?;
        Ok(Self { provider, http, endpoint, key, options, forceable: AtomicBool::new(true) })
    }

    pub fn name(&self) -> &str {
        &self.options.model
    }

    /// Sends the request and reads up to the first output. Until then a failure has shown nothing, so it is retried.
    pub async fn ask(&self, mut request: Request<'_>, turn: &mut Turn) -> Result<Answer, ModelError> {
        request.force &= self.forceable.load(Relaxed);
        let mut retries = 0;
        loop {
            *turn = Turn::default();
            let error = match self.attempt(&request, turn).await {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            match &error {
                ModelError::Provider(fault) if request.force && matches!(fault.status, Some(400 | 422)) => {
                    self.forceable.fetch_and(!fault.about_tool_choice, Relaxed);
                    request.force = false;
                }
                _ => {
                    let Some(wait) = retry_wait(&error, retries) else { return Err(error) };
                    tracing::debug!(%error, ?wait, "retrying the model request");
                    tokio::time::sleep(wait).await;
                    retries += 1;
                }
            }
        }
    }

    async fn attempt(&self, request: &Request<'_>, turn: &mut Turn) -> Result<Answer, ModelError> {
        let post = self.http.post(self.endpoint.clone()).json(&self.provider.body(request, &self.options));
        let response = self.provider.sign(post, self.key.as_deref()).send().await.map_err(send_error)?;
        if !response.status().is_success() {
            return Err(ModelError::Provider(read_fault(response).await));
        }
        let mut answer = Answer::new(self.provider, response);
        while turn.is_empty() && !turn.closed {
            answer.advance(turn).await?;
        }
        Ok(answer)
    }
}

impl Answer {
    fn new(provider: &'static dyn Provider, response: Response) -> Self {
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

    /// Adds the next event to the turn, and any others that arrive before `until`.
    pub async fn gather(&mut self, turn: &mut Turn, until: Instant) -> Result<(), ModelError> {
        self.advance(turn).await?;
        if Instant::now() >= until {
            return Ok(());
        }
        let others = async {
            while !turn.closed {
                self.advance(turn).await?;
            }
            Ok(())
        };
        timeout_at(until, others).await.unwrap_or(Ok(()))
    }

    /// Adds the next event to the turn. A turn that this closes has its stop reason.
    async fn advance(&mut self, turn: &mut Turn) -> Result<(), ModelError> {
        match self.events.next().await.map(|event| event.map_err(stream_error)) {
            Some(Ok(event)) => self.decode(event.data.as_deref().unwrap_or_default().trim(), turn)?,
            // Only usage can follow the stop reason, and the answer stands without it.
            Some(Err(_)) | None if turn.stop.is_some() => turn.closed = true,
            Some(Err(error)) => return Err(error),
            None if self.saw_event => return Err(ModelError::Cut),
            None => return Err(ModelError::Unreadable("it is not an event stream of this API")),
        }
        if turn.closed {
            turn.stop_for(Stop::Finished);
        }
        Ok(())
    }

    fn decode(&mut self, data: &str, turn: &mut Turn) -> Result<(), ModelError> {
        self.unparsed.store(0, Relaxed);
        self.saw_event = true;
        turn.closed = data == "[DONE]";
        // Gateways send keep-alives in plain words.
        if data.starts_with('{') {
            let event = serde_json::from_str(data).map_err(|_| ModelError::Unreadable("an event is not valid JSON"))?;
            self.provider.decode(&event, turn)?;
        }
        let is_too_large = turn.calls.len() > MAX_CALLS || turn.size() > MAX_OUTPUT_BYTES;
        if is_too_large { Err(ModelError::TooLarge("256 tool calls or 4 MiB of output")) } else { Ok(()) }
    }
}

fn stream_error(error: sse_stream::Error) -> ModelError {
    match error {
        sse_stream::Error::Body(cause) => cause.downcast().map_or(ModelError::Cut, |cause| *cause),
        _ => ModelError::Unreadable("it is not UTF-8"),
    }
}

fn send_error(error: reqwest::Error) -> ModelError {
    if error.is_timeout() && !error.is_connect() {
        return ModelError::Silent;
    }
    ModelError::Unreachable(outbound::cause(error))
}

async fn read_fault(mut response: Response) -> Fault {
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    Fault {
        status: Some(response.status().as_u16()),
        should_retry: header(response.headers(), "x-should-retry").and_then(|value| value.parse().ok()),
        retry_after: retry_after(response.headers(), SystemTime::now()),
        ..Fault::read(body.get("error").unwrap_or(&body))
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let number = |name, unit: f64| Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? * unit).ok();
    let date = || httpdate::parse_http_date(header(headers, "retry-after")?).ok()?.duration_since(now).ok();
    number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(date)
}

/// How long to wait before another attempt, if one is worth making.
fn retry_wait(error: &ModelError, retries: u32) -> Option<Duration> {
    let asked = match error {
        ModelError::Provider(fault) if fault.is_passing() => fault.retry_after,
        ModelError::Unreachable(_) | ModelError::Cut => None,
        _ => return None,
    };
    let wait = asked.unwrap_or_else(|| (FIRST_BACKOFF * (1 << retries)).mul_f64(rand::random_range(0.75..1.0)));
    (retries < MAX_RETRIES && wait <= MAX_RETRY_WAIT).then_some(wait)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(headers: &[(&'static str, &str)]) -> Option<u128> {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        retry_after(&headers, SystemTime::UNIX_EPOCH).map(|wait| wait.as_millis())
    }

    #[test]
    fn reads_every_form_of_retry_after() {
        assert_eq!(wait(&[("retry-after", "2")]), Some(2000));
        assert_eq!(wait(&[("retry-after", "Thu, 01 Jan 1970 00:00:07 GMT")]), Some(7000));
        assert_eq!(wait(&[("retry-after", "2"), ("retry-after-ms", "250")]), Some(250));
        for nonsense in ["-1", "NaN", "1e300", "soon"] {
            assert_eq!(wait(&[("retry-after", nonsense)]), None, "{nonsense}");
        }
    }
}
