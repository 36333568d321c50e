//! Asks a provider over HTTP, and asks again while it is busy or refuses a part of the request that can go.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::{Client, Response, Url};
use serde_json::Value;
use tokio::time::timeout;

use super::api::{DEFAULT_OUTPUT_TOKENS, Provider, RequestSettings};
use super::download::Download;
use super::error::{ErrorCause, Fault, ModelError};
use super::message::ModelAnswer;
use super::request::{ModelRequest, Thinking};
use super::shape::RequestShape;
use super::stream::{AnswerStream, close_if_malformed};
use crate::common::outbound;

const MAX_RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(400);
/// A person is waiting, so a longer Retry-After fails the run.
const MAX_RETRY_WAIT: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Ends a stream that sends nothing but keep-alives.
const MAX_ANSWER_TIME: Duration = Duration::from_secs(3600);
const MAX_ERROR_BYTES: usize = 64 << 10;

/// Where a model is, and what it is called there.
pub struct Endpoint {
    pub provider: &'static dyn Provider,
    /// The API's base.
    pub url: Url,
    pub key: Option<String>,
    pub model: String,
    pub max_output_tokens: Option<u32>,
    /// How long the provider may stay silent.
    pub timeout: Duration,
}

pub struct Model {
    endpoint: Endpoint,
    url: Url,
    http: Client,
    /// For each thinking level that was asked for, the shape of the last request that the server took.
    shapes: Mutex<HashMap<Option<Thinking>, RequestShape>>,
}

impl Model {
    pub fn new(endpoint: Endpoint) -> reqwest::Result<Self> {
        let mut url = endpoint.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(endpoint.provider.path());
        }
        let http = outbound::client().connect_timeout(CONNECT_TIMEOUT).timeout(MAX_ANSWER_TIME).build()?;
        Ok(Self { endpoint, url, http, shapes: Mutex::default() })
    }

    /// How long an answer may be, as far as is known.
    pub fn output_tokens(&self) -> usize {
        self.endpoint.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS) as usize
    }

    /// Tells this model at this server from others, which must not be sent its reasoning.
    pub fn origin(&self) -> u32 {
        crc32fast::hash(format!("{} {}", self.url, self.endpoint.model).as_bytes())
    }

    /// What the provider said of an error, without the key. It may quote the prompt, so it is only for an operator.
    pub fn own_words(&self, error: &ModelError) -> Option<String> {
        let words = error.fault()?.words().replace(char::is_control, " ");
        let key = self.endpoint.key.as_deref();
        (!words.is_empty()).then(|| key.map_or_else(|| words.clone(), |key| words.replace(key, "[key]")))
    }

    /// Sends the request and reads up to the first output. Until then a failure has shown nothing, so it is retried.
    /// There is no stream if the answer was closed without one.
    pub async fn ask(
        &self,
        request: ModelRequest<'_>,
        answer: &mut ModelAnswer,
    ) -> Result<Option<AnswerStream>, ModelError> {
        let known = self.shapes.lock().get(&request.thinking).cloned();
        let mut shape = known.unwrap_or_else(|| RequestShape::new(request.thinking));
        let (mut force, mut retries) = (request.force, 0);
        loop {
            *answer = ModelAnswer::default();
            force &= shape.can_force;
            let error = match self.attempt(&ModelRequest { force, ..request }, &shape, answer).await {
                Ok(stream) => {
                    self.shapes.lock().insert(request.thinking, shape);
                    return Ok(stream);
                }
                Err(error) => error,
            };
            match error.fault() {
                Some(fault) if shape.adapt(fault, force) => {}
                // Some servers refuse a forced call without saying so. That is a guess, so it is not remembered.
                Some(fault)
                    if force && matches!(fault.status, Some(400 | 422)) && fault.reason() == ErrorCause::Other =>
                {
                    force = false;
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

    async fn attempt(
        &self,
        request: &ModelRequest<'_>,
        shape: &RequestShape,
        answer: &mut ModelAnswer,
    ) -> Result<Option<AnswerStream>, ModelError> {
        let Endpoint { provider, key, model, max_output_tokens, timeout: patience, .. } = &self.endpoint;
        let mut body = provider.body(request, &RequestSettings { model, max_output_tokens: *max_output_tokens, shape });
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|name, _| !shape.omitted_fields.contains(&name.as_str()));
        }
        let post = provider.sign(self.http.post(self.url.clone()).json(&body), key.as_deref());
        drop(body);
        let response = timeout(*patience, post.send()).await.map_err(|_| ModelError::Silent)?.map_err(send_error)?;
        if !response.status().is_success() {
            let fault = read_fault(response, *patience).await;
            return close_if_malformed(ModelError::Provider(fault), answer).map(|()| None);
        }
        let mut stream = AnswerStream::new(*provider, Download::new(response, *patience));
        while answer.is_empty() && !answer.closed {
            stream.advance(answer).await?;
        }
        Ok(Some(stream))
    }
}

fn send_error(error: reqwest::Error) -> ModelError {
    if error.is_timeout() && !error.is_connect() {
        return ModelError::Silent;
    }
    ModelError::Unreachable(outbound::cause(error))
}

async fn read_fault(mut response: Response, patience: Duration) -> Fault {
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Ok(Some(chunk))) = timeout(patience, response.chunk()).await
    {
        body.extend_from_slice(&chunk);
    }
    let body: Value = serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
    // Gemini puts its error in an array.
    let body = body.get(0).unwrap_or(&body);
    let mut fault = Fault::read(body.get("error").unwrap_or(body));
    fault.status = Some(response.status().as_u16());
    fault.should_retry = response.headers().get("x-should-retry").and_then(|value| value.to_str().ok()?.parse().ok());
    fault.retry_after = outbound::retry_after(&response);
    fault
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
