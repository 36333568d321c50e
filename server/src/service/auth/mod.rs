//! From a token to a [`Caller`], who knows what they may do.

mod authorizer;
mod caller;
mod claims;
mod jwks;
mod jwt;
mod keys;
mod revocations;
mod settings;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::Algorithm;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use self::authorizer::Authorizer;
pub use self::caller::{Ai, Caller, Ended};
use self::caller::{AskedGrants, Grants};
use self::claims::TokenHash;
pub use self::claims::{Actor, Claims};
use self::jwks::IdentityProvider;
pub use self::keys::Keys;
pub use self::revocations::EVERYONE;
use self::revocations::Revocations;
pub use self::settings::{AuthSettings, Parties};
use super::recent::Recent;
use crate::common::maps::prune_if_full;
use crate::common::{ApiError, clock};
use crate::host::cluster::AccessNews;
use crate::store::AgentToken;

/// Room for about 200 tokens.
const VERIFIED_BYTES: usize = 128 << 10;
const MAX_KEPT_TOKEN_BYTES: usize = 2048;

/// A user's id is a key in the store.
pub const MAX_USER_BYTES: usize = 1024;

pub struct Auth {
    pub keys: Keys,
    provider: Option<Arc<IdentityProvider>>,
    /// The provider's clients that people sign in with, if the operator has named them.
    peoples_clients: Vec<String>,
    authorizer: Option<Arc<Authorizer>>,
    revoked: watch::Sender<Revocations>,
    /// The provider's tokens that MCP clients have shown, and when each expires.
    agent_tokens: Mutex<HashMap<TokenHash, Duration>>,
    /// The tokens last verified with the server's own secret, since a client shows the same one with each request.
    /// Whether one has expired or been revoked is still checked at each use.
    verified: Recent<Caller, VERIFIED_BYTES>,
}

impl Auth {
    pub fn new(keys: Keys, settings: &AuthSettings) -> anyhow::Result<Self> {
        let provider = settings.jwks_url.as_ref().map(|url| IdentityProvider::new(url, settings.parties.clone()));
        let authorizer = settings.authorize_url.as_ref().map(|url| Authorizer::new(url, settings.authorize_cache));
        Ok(Self {
            keys,
            provider: provider.transpose()?.map(Arc::new),
            authorizer: authorizer.transpose()?.map(Arc::new),
            peoples_clients: settings.jwt_client.clone(),
            revoked: watch::Sender::default(),
            agent_tokens: Mutex::default(),
            verified: Recent::default(),
        })
    }

    pub async fn verify(&self, token: &str) -> Result<Caller, ApiError> {
        self.verify_as(token, false).await.map(|(caller, _)| caller)
    }

    /// A provider's token is an agent's at `/mcp`. If nothing else says so yet, this also gives what must be remembered.
    pub async fn verify_at_mcp(&self, token: &str) -> Result<(Caller, Option<AgentToken>), ApiError> {
        self.verify_as(token, true).await
    }

    async fn verify_as(&self, token: &str, is_at_mcp: bool) -> Result<(Caller, Option<AgentToken>), ApiError> {
        if let Some(caller) = self.verified.get(token) {
            caller.check(None)?;
            return Ok((caller, None));
        }
        Box::pin(self.verify_afresh(token, is_at_mcp)).await
    }

    async fn verify_afresh(&self, token: &str, is_at_mcp: bool) -> Result<(Caller, Option<AgentToken>), ApiError> {
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| ApiError::unauthorized("the token is not an HS256 JWT, nor any other JWT"))?;
        let (all_claims, is_providers) = match &self.provider {
            _ if header.alg == Algorithm::HS256 => (self.keys.verify(token)?, false),
            Some(provider) => (Box::pin(provider.verify(token, &header)).await?, true),
            None => return Err(ApiError::unauthorized("the token is not an HS256 JWT, and there is no --jwks-url")),
        };
        let mut claims = Claims::deserialize(&all_claims)
            .map_err(|cause| ApiError::unauthorized(format!("the token's claims are wrong: {cause}")))?;
        if !(1..=MAX_USER_BYTES).contains(&claims.sub.len()) {
            return Err(ApiError::unauthorized(format!("the token's \"sub\" must have 1 to {MAX_USER_BYTES} bytes")));
        }
        // Without the signature, which its holder can change for another valid one if it is ECDSA's.
        let hash = || Sha256::digest(token.rsplit_once('.').map_or(token, |(signed, _)| signed)).into();
        let is_marked = is_providers
            && (self.is_for_mcp(&all_claims)
                || self.is_other_clients(&all_claims)
                || self.agent_tokens.lock().contains_key(&hash()));
        let is_unmarked = is_providers && is_at_mcp && !is_marked && claims.act.is_none();
        if is_marked || is_unmarked {
            claims.act.get_or_insert_with(|| Actor { sub: oauth_client(&all_claims).unwrap_or("mcp").to_owned() });
        }
        let grants = match self.authorizer.clone().filter(|_| all_claims.get("docs").is_none()) {
            Some(authorizer) => Grants::Asked(Box::new(AskedGrants { authorizer, token: hash(), claims: all_claims })),
            None => Grants::Patterns(std::mem::take(&mut claims.docs).into_iter().collect()),
        };
        let caller = Caller::new(claims, grants, self.revocations());
        caller.check(None)?;
        // A provider may withdraw its key, and its tokens may turn out to be agents'.
        if !is_providers && token.len() <= MAX_KEPT_TOKEN_BYTES {
            self.verified.keep(token.to_owned(), caller.clone(), 0);
        }
        let unmarked = is_unmarked.then(|| AgentToken { hash: hash(), expires_at: clock::now() + caller.time_left() });
        Ok((caller, unmarked))
    }

    fn is_for_mcp(&self, claims: &Value) -> bool {
        let audiences = claims["aud"].as_array().map_or(std::slice::from_ref(&claims["aud"]), Vec::as_slice);
        self.keys.parties.mcp_audiences().any(|mcp| audiences.iter().any(|audience| audience == mcp))
    }

    fn is_other_clients(&self, claims: &Value) -> bool {
        let client = oauth_client(claims);
        !self.peoples_clients.is_empty() && !self.peoples_clients.iter().any(|known| client == Some(known))
    }

    /// Where MCP clients sign in.
    pub fn provider_issuer(&self) -> Option<&str> {
        self.provider.as_ref().and(self.keys.parties.jwt_issuer.as_deref())
    }

    /// Changes with every revocation.
    pub fn revocations(&self) -> watch::Receiver<Revocations> {
        self.revoked.subscribe()
    }

    pub fn hear(&self, news: AccessNews) {
        match news {
            AccessNews::Revoked(revocation) => self.revoked.send_modify(|revoked| revoked.add(revocation)),
            AccessNews::AgentToken(AgentToken { hash, expires_at }) => {
                let (now, mut known) = (clock::now(), self.agent_tokens.lock());
                prune_if_full(&mut known, |expires_at| *expires_at > now);
                known.insert(hash, expires_at);
            }
            AccessNews::Recheck { user, doc } => {
                self.authorizer.iter().for_each(|authorizer| authorizer.forget(user.as_deref(), doc.as_deref()));
            }
        }
    }
}

/// The OAuth client that a token was issued to. Providers differ in which claim names it.
fn oauth_client(claims: &Value) -> Option<&str> {
    ["client_id", "azp", "cid", "appid"].into_iter().find_map(|claim| claims[claim].as_str())
}
