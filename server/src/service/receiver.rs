//! The app's endpoint for webhooks or for `--authorize-url`.
//! Requests to it are signed as the Standard Webhooks specification describes.

use std::time::Duration;

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Client, Response, Url, header};
use sha2::Sha256;

use crate::common::{clock, outbound};

pub const TIMEOUT: Duration = Duration::from_secs(10);
const SECRET_FORM: &str = "make one with: echo whsec_$(openssl rand -base64 32)";

pub struct Receiver {
    http: Client,
    url: Url,
    /// Several during a rotation. Each signs every request.
    keys: Vec<Hmac<Sha256>>,
}

impl Receiver {
    pub fn new(url: &str, flag: &str) -> anyhow::Result<Self> {
        Ok(Self {
            http: outbound::client().timeout(TIMEOUT).build()?,
            url: outbound::parse_url(url).with_context(|| format!("{flag} must be an http or https URL"))?,
            keys: keys(&std::env::var("YFORK_WEBHOOK_SECRET").unwrap_or_default(), flag)?,
        })
    }

    /// The error is fit for the log: it has neither the URL nor the answer's body.
    pub async fn post(&self, id: &str, body: String) -> Result<Response, String> {
        let timestamp = clock::now().as_secs();
        let request = (self.http.post(self.url.clone()))
            .header(header::CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", sign(&self.keys, &format!("{id}.{timestamp}.{body}")));
        request.body(body).send().await.map_err(outbound::cause)
    }
}

fn keys(secrets: &str, flag: &str) -> anyhow::Result<Vec<Hmac<Sha256>>> {
    ensure!(!secrets.trim().is_empty(), "{flag} needs YFORK_WEBHOOK_SECRET; {SECRET_FORM}");
    let key = |secret: &str| {
        let bytes = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret)).ok();
        Hmac::new_from_slice(&bytes.filter(|bytes| !bytes.is_empty())?).ok()
    };
    let keys: Option<_> = secrets.split_whitespace().map(key).collect();
    keys.with_context(|| format!("YFORK_WEBHOOK_SECRET must be whsec_ and then base64; {SECRET_FORM}"))
}

fn sign(keys: &[Hmac<Sha256>], content: &str) -> String {
    let signatures = keys.iter().map(|key| key.clone().chain_update(content).finalize().into_bytes());
    Vec::from_iter(signatures.map(|signature| format!("v1,{}", BASE64_STANDARD.encode(signature)))).join(" ")
}
