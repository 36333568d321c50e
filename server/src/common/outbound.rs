//! What the server's own requests have in common: those to a model, and webhooks.

use reqwest::{Client, ClientBuilder, Url, redirect};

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
