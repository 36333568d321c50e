//! Tokens: verifying them, and learning when they end.

mod caller;
mod claims;
mod keys;

use std::collections::HashMap;
use std::time::Duration;

use tokio::sync::watch;

pub use self::caller::{Ai, Caller};
pub use self::claims::{Actor, Claims};
pub use self::keys::Keys;
use crate::common::ApiError;
use crate::host::socket::Close;
use crate::store::{Revocation, pseudonym};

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

/// One user's tokens issued until these times are void.
#[derive(Default)]
pub struct Cutoffs {
    everywhere: Option<Duration>,
    documents: HashMap<String, Duration>,
}

pub struct Auth {
    pub keys: Keys,
    revoked: watch::Sender<HashMap<String, Cutoffs>>,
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
        let issued_at = caller::since_epoch(claims.iat.as_ref());
        let revoked_in = self.revoked.borrow().get(&pseudonym(&claims.sub)).map_or_else(Vec::new, |cutoffs| {
            cutoffs.documents.iter().filter(|(_, until)| issued_at <= **until).map(|(doc, _)| doc.clone()).collect()
        });
        let caller = Caller::new(claims, revoked_in);
        self.check(&caller, "")?;
        Ok(caller)
    }

    /// Whether a token that was verified earlier still holds for `doc`.
    pub fn check(&self, caller: &Caller, doc: &str) -> Result<(), Ended> {
        let covers = |until: Option<&Duration>| until.is_some_and(|until| caller.issued_at <= *until);
        match self.revoked.borrow().get(&caller.pseudonym) {
            Some(cutoffs) if covers(cutoffs.everywhere.as_ref()) => Err(Ended::Revoked),
            Some(cutoffs) if covers(cutoffs.documents.get(doc)) => Err(Ended::RevokedForDocument),
            _ if caller.time_left().is_zero() => Err(Ended::Expired),
            _ => Ok(()),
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

    /// Changes with every revocation.
    pub fn revocations(&self) -> watch::Receiver<HashMap<String, Cutoffs>> {
        self.revoked.subscribe()
    }

    pub fn revoke(&self, Revocation { user, doc, until }: Revocation) {
        self.revoked.send_modify(|users| {
            let cutoffs = users.entry(user).or_default();
            let cutoff = match doc {
                Some(doc) => cutoffs.documents.entry(doc).or_default(),
                None => cutoffs.everywhere.get_or_insert_default(),
            };
            *cutoff = until.max(*cutoff);
        });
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
