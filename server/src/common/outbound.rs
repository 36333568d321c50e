//! What the server's own requests have in common: those to a model, to the app and to an identity provider.

use std::time::{Duration, SystemTime};

use reqwest::{Client, ClientBuilder, Response, Url, header, redirect};
use serde::de::DeserializeOwned;

const MAX_JSON_BYTES: usize = 1 << 20;

/// It follows no redirect, which would carry the body and its key or signature to another host.
pub fn client() -> ClientBuilder {
    Client::builder().user_agent(concat!("yfork/", env!("CARGO_PKG_VERSION"))).redirect(redirect::Policy::none())
}

pub fn parse_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Only the root cause, since reqwest's own message has the URL and any credentials in it.
pub fn cause(error: reqwest::Error) -> String {
    anyhow::Error::new(error.without_url()).root_cause().to_string()
}

/// The body of a successful answer. The error is fit for the log: it quotes nothing.
pub async fn read_json<T: DeserializeOwned>(mut response: Response) -> Result<T, String> {
    if !response.status().is_success() {
        return Err(format!("HTTP {}", response.status().as_u16()));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(cause)? {
        if body.len() + chunk.len() > MAX_JSON_BYTES {
            return Err(format!("the answer is over {MAX_JSON_BYTES} bytes"));
        }
        body.extend_from_slice(&chunk);
    }
    serde_json::from_slice(&body).map_err(|_| "the answer is not the JSON that was expected".into())
}

/// How long the answer's `Retry-After` asks to wait, as seconds or as a date.
pub fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    let until_date =
        || Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until_date)
}
