//! Tokens: verifying them, and learning when they end.

mod caller;
mod claims;
mod keys;
mod revocations;

use tokio::sync::watch;

pub use self::caller::{Ai, Caller};
pub use self::claims::{Actor, Claims};
pub use self::keys::Keys;
pub use self::revocations::EVERYONE;
use self::revocations::Revocations;
use crate::common::ApiError;
use crate::document::Close;
use crate::store::Revocation;

/// A user's id is a key in the store.
pub const MAX_USER_BYTES: usize = 1024;

/// Why a token that was valid no longer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Ended {
    /// Its `exp` has passed.
    #[error("the token has expired; get a new one")]
    Expired,
    /// An admin ended all of the user's tokens.
    #[error("the token was revoked")]
    Revoked,
    /// An admin ended the user's tokens for this document.
    #[error("the token was revoked for this document")]
    RevokedForDocument,
}

impl From<Ended> for ApiError {
    fn from(ended: Ended) -> Self {
        match ended {
            Ended::Expired | Ended::Revoked => Self::unauthorized(ended),
            Ended::RevokedForDocument => Self::forbidden(ended),
        }
    }
}

pub struct Auth {
    pub keys: Keys,
    revoked: watch::Sender<Revocations>,
}

impl Auth {
    pub fn new(keys: Keys, revocations: Vec<Revocation>) -> Self {
        let auth = Self { keys, revoked: watch::Sender::default() };
        revocations.into_iter().for_each(|revocation| auth.revoke(revocation));
        auth
    }

    pub fn verify(&self, token: &str) -> Result<Caller, ApiError> {
        let claims = self.keys.verify(token)?;
        if !(1..=MAX_USER_BYTES).contains(&claims.sub.len()) {
            return Err(ApiError::unauthorized(format!("the token's \"sub\" must have 1 to {MAX_USER_BYTES} bytes")));
        }
        let caller = Caller::new(claims, self.revocations());
        self.check(&caller, "")?;
        Ok(caller)
    }

    /// Whether a token that was verified earlier still holds for `doc`.
    pub fn check(&self, caller: &Caller, doc: &str) -> Result<(), Ended> {
        let revoked = self.revoked.borrow();
        if revoked.end_everywhere(&caller.pseudonym, caller.issued_at) {
            Err(Ended::Revoked)
        } else if !doc.is_empty() && revoked.end_in(doc, &caller.pseudonym, caller.issued_at) {
            Err(Ended::RevokedForDocument)
        } else if caller.time_left().is_zero() {
            Err(Ended::Expired)
        } else {
            Ok(())
        }
    }

    /// Resolves as soon as the token expires or is revoked for `doc`. With `""`, no document's revocation counts.
    pub async fn ended(&self, caller: &Caller, doc: &str) -> Ended {
        let mut revocations = self.revocations();
        loop {
            if let Err(ended) = self.check(caller, doc) {
                return ended;
            }
            let _ = tokio::time::timeout(caller.time_left(), revocations.changed()).await;
        }
    }

    /// Resolves when the token is next revoked for some documents, so that its holder can be told to get a new one.
    pub async fn narrowed(&self, caller: &Caller) {
        let mut revocations = self.revocations();
        let count = |revoked: &Revocations| revoked.count_narrowing(&caller.pseudonym, caller.issued_at);
        let before = count(&revocations.borrow());
        let _ = revocations.wait_for(|revoked| count(revoked) > before).await;
    }

    /// Changes with every revocation.
    pub fn revocations(&self) -> watch::Receiver<Revocations> {
        self.revoked.subscribe()
    }

    pub fn revoke(&self, revocation: Revocation) {
        self.revoked.send_modify(|revoked| revoked.add(revocation));
    }
}

impl From<Ended> for Close {
    fn from(ended: Ended) -> Self {
        match ended {
            // The client comes back with a fresh token, or is then refused for good.
            Ended::Expired => Self::new(Self::TOKEN_EXPIRED, ended),
            _ => ApiError::from(ended).into(),
        }
    }
}
