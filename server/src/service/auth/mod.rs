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
use std::time::Instant;

use jsonwebtoken::Algorithm;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use self::authorizer::Authorizer;
use self::caller::Grants;
pub use self::caller::{Ai, Caller, Ended};
use self::claims::TokenHash;
pub use self::claims::{Actor, Claims};
use self::jwks::IdentityProvider;
pub use self::keys::Keys;
pub use self::revocations::EVERYONE;
use self::revocations::Revocations;
pub use self::settings::{AuthSettings, Parties};
use crate::common::ApiError;
use crate::store::Revocation;

/// A user's id is a key in the store.
pub const MAX_USER_BYTES: usize = 1024;

pub struct Auth {
    pub keys: Keys,
    provider: Option<Arc<IdentityProvider>>,
    authorizer: Option<Arc<Authorizer>>,
    revoked: watch::Sender<Revocations>,
    /// The provider's tokens that MCP clients have shown, and when each expires.
    seen_at_mcp: Mutex<HashMap<TokenHash, Instant>>,
}

impl Auth {
    pub fn new(keys: Keys, settings: &AuthSettings) -> anyhow::Result<Self> {
        let provider = settings.jwks_url.as_ref().map(|url| IdentityProvider::new(url, settings.parties.clone()));
        let authorizer = settings.authorize_url.as_ref().map(|url| Authorizer::new(url, settings.authorize_cache));
        Ok(Self {
            keys,
            provider: provider.transpose()?.map(Arc::new),
            authorizer: authorizer.transpose()?.map(Arc::new),
            revoked: watch::Sender::default(),
            seen_at_mcp: Mutex::default(),
        })
    }

    pub async fn verify(&self, token: &str) -> Result<Caller, ApiError> {
        self.verify_as(token, false).await
    }

    /// An MCP client that signed in through the identity provider holds a token in the user's own name. It is an agent
    /// all the same, here and wherever it shows that token later.
    pub async fn verify_at_mcp(&self, token: &str) -> Result<Caller, ApiError> {
        self.verify_as(token, true).await
    }

    async fn verify_as(&self, token: &str, is_at_mcp: bool) -> Result<Caller, ApiError> {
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
        let hash = || Sha256::digest(token).into();
        if is_providers && (is_at_mcp || self.is_for_mcp(&all_claims) || self.seen_at_mcp.lock().contains_key(&hash()))
        {
            claims.act.get_or_insert_with(|| oauth_client(&all_claims));
        }
        let grants = match self.authorizer.clone().filter(|_| all_claims.get("docs").is_none()) {
            Some(authorizer) => Grants::Asked { authorizer, token: hash(), claims: all_claims },
            None => Grants::Patterns(std::mem::take(&mut claims.docs)),
        };
        let caller = Caller::new(claims, grants, self.revocations());
        caller.check(None)?;
        if is_providers && is_at_mcp {
            let (now, mut seen) = (Instant::now(), self.seen_at_mcp.lock());
            if seen.len() == seen.capacity() {
                seen.retain(|_, expiry| *expiry > now);
            }
            seen.insert(hash(), now + caller.time_left());
        }
        Ok(caller)
    }

    fn is_for_mcp(&self, claims: &Value) -> bool {
        let audiences = claims["aud"].as_array().map_or(std::slice::from_ref(&claims["aud"]), Vec::as_slice);
        self.keys.parties.mcp_audience().is_some_and(|mcp| audiences.iter().any(|audience| audience == mcp))
    }

    /// Where MCP clients sign in.
    pub fn provider_issuer(&self) -> Option<&str> {
        self.provider.as_ref().and(self.keys.parties.jwt_issuer.as_deref())
    }

    /// Changes with every revocation.
    pub fn revocations(&self) -> watch::Receiver<Revocations> {
        self.revoked.subscribe()
    }

    pub fn revoke(&self, revocation: Revocation) {
        self.revoked.send_modify(|revoked| revoked.add(revocation));
    }
}

fn oauth_client(claims: &Value) -> Actor {
    let name = ["client_id", "azp"].into_iter().find_map(|claim| claims[claim].as_str());
    Actor { sub: name.unwrap_or("mcp").to_owned() }
}
