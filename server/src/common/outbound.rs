//! What the server's own requests have in common: those to a model, to the app and to an identity provider.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use reqwest::{Client, ClientBuilder, Response, Url, redirect};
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

/// How long the answer asks to wait: by `Retry-After`, as seconds or a date, or by the `retry-after-ms` of model APIs.
pub fn retry_after(response: &Response) -> Option<Duration> {
    wait_asked_by(response.headers(), SystemTime::now())
}

fn wait_asked_by(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name, unit: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok();
    let date = || Some(httpdate::parse_http_date(header("retry-after")?).ok()?.duration_since(now).unwrap_or_default());
    number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(date)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(headers: &[(&'static str, &str)]) -> Option<u128> {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        wait_asked_by(&headers, SystemTime::UNIX_EPOCH).map(|wait| wait.as_millis())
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
