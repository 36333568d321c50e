//! An identity provider's public keys, fetched when they are needed and kept while it is down.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header};
use parking_lot::Mutex;
use reqwest::{Client, Url};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use super::jwt;
use super::settings::Parties;
use crate::common::{ApiError, outbound};

const TIMEOUT: Duration = Duration::from_secs(5);
const REFRESH_AFTER: Duration = Duration::from_secs(300);
/// Keys older than this are fetched again before they are used, so that a key that the provider has withdrawn stops
/// working.
const DISTRUST_AFTER: Duration = Duration::from_secs(600);
/// However many tokens name unknown keys, the provider is asked no more often than this.
const MIN_PAUSE: Duration = Duration::from_secs(1);

pub struct IdentityProvider {
    http: Client,
    url: Url,
    parties: Parties,
    known: Mutex<KeySet>,
    /// One fetch at a time.
    fetching: Arc<tokio::sync::Mutex<()>>,
}

/// The last keys that arrived, and how the last fetch went.
#[derive(Clone, Default)]
struct KeySet {
    keys: Arc<[(Option<String>, DecodingKey)]>,
    tried_at: Option<Instant>,
    has_failed: bool,
}

impl IdentityProvider {
    pub fn new(url: &str, parties: Parties) -> anyhow::Result<Self> {
        Ok(Self {
            http: outbound::client().timeout(TIMEOUT).build()?,
            url: outbound::parse_url(url).context("--jwks-url must be an http or https URL")?,
            parties,
            known: Mutex::default(),
            fetching: Arc::default(),
        })
    }

    /// The claims of a token that the provider signed. A key that is not known yet is looked for once more.
    pub async fn verify(self: &Arc<Self>, token: &str, header: &Header) -> Result<Value, ApiError> {
        let (arrived, known) = (Instant::now(), self.known.lock().clone());
        let is_recent = known.tried_at.is_some_and(|tried| arrived < tried + DISTRUST_AFTER);
        if is_recent && let Some(claims) = self.verify_with(&known, token, header)? {
            if known.tried_at.is_some_and(|tried| arrived > tried + REFRESH_AFTER)
                && let Ok(fetching) = self.fetching.clone().try_lock_owned()
            {
                let provider = self.clone();
                tokio::spawn(async move {
                    provider.refresh(arrived).await;
                    drop(fetching);
                });
            }
            return Ok(claims);
        }
        // On a task of its own, so that a client that hangs up can neither cancel the fetch nor get around the pause.
        let provider = self.clone();
        let refreshing = async move {
            let _fetching = provider.fetching.lock().await;
            provider.refresh(arrived).await
        };
        let fresh = tokio::spawn(refreshing).await.map_err(ApiError::internal)?;
        self.verify_with(&fresh, token, header)?.ok_or_else(|| match fresh.has_failed {
            true => ApiError::unavailable("identity_unavailable", "the keys at --jwks-url cannot be read; try again"),
            false => ApiError::unauthorized("the token was not signed with any key at --jwks-url"),
        })
    }

    fn verify_with(&self, set: &KeySet, token: &str, header: &Header) -> Result<Option<Value>, ApiError> {
        let is_named = |id: &Option<String>| id.is_none() || header.kid.is_none() || *id == header.kid;
        let keys = set.keys.iter().filter(|(id, key)| is_named(id) && key.family().algorithms().contains(&header.alg));
        jwt::claims(token, keys.map(|(_, key)| key), &jwt::rules(header.alg, &self.parties))
    }

    /// Fetches the keys, unless a fetch has ended since `wanted_at`.
    async fn refresh(&self, wanted_at: Instant) -> KeySet {
        let known = self.known.lock().clone();
        match known.tried_at {
            Some(tried) if tried >= wanted_at => return known,
            Some(tried) => sleep_until(tried + MIN_PAUSE).await,
            None => {}
        }
        let fetched = self.fetch().await.inspect_err(|cause| tracing::warn!(cause, "cannot read --jwks-url"));
        let (has_failed, tried_at) = (fetched.is_err(), Some(Instant::now()));
        let set = KeySet { keys: fetched.unwrap_or(known.keys), tried_at, has_failed };
        self.known.lock().clone_from(&set);
        set
    }

    async fn fetch(&self) -> Result<Arc<[(Option<String>, DecodingKey)]>, String> {
        #[derive(Deserialize)]
        struct Published {
            keys: Vec<Value>,
        }
        let response = self.http.get(self.url.clone()).send().await.map_err(outbound::cause)?;
        let Published { keys } = outbound::read_json(response).await?;
        Ok(keys.into_iter().filter_map(signing_key).collect())
    }
}

/// Leaves out keys for encryption, kinds that are not known, and secrets, which anyone could read there.
fn signing_key(published: Value) -> Option<(Option<String>, DecodingKey)> {
    let jwk: Jwk = serde_json::from_value(published).ok()?;
    let key = DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
    matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature)).then_some((jwk.common.key_id, key))
}
