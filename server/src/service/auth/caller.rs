//! Who is calling, and what they may do.

use std::future::pending;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Number, Value};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use super::authorizer::Authorizer;
use super::claims::{AiClaim, AiLimits, Claims, TokenHash};
use super::revocations::Revocations;
use crate::common::{Access, ApiError, User, clock};
use crate::document::commands::AnswerKey;
use crate::document::{Close, Visitor};
use crate::service::request_key::RequestKey;

/// A verified token. Cheap to clone.
#[derive(Clone)]
pub struct Caller {
    identity: Arc<Identity>,
    request_key: Option<Arc<RequestKey>>,
}

pub struct Identity {
    pub user: String,
    /// What revocations know the user by.
    pseudonym: String,
    /// The name that others see, if the token gives one.
    pub name: Option<String>,
    /// The agent that works for `user`, if this is an agent's token.
    pub agent: Option<String>,
    pub admin: bool,
    pub tenant: Option<String>,
    pub ai: Ai,
    /// Whether the token grants the models by name, which lets a reader ask them questions.
    names_ai: bool,
    /// Since the Unix epoch. A token that does not say counts as the oldest possible.
    issued_at: Duration,
    expires_at: Duration,
    grants: Grants,
    revoked: watch::Receiver<Revocations>,
}

/// Where a caller's access comes from.
pub(super) enum Grants {
    /// The token's own, by name or by a prefix ending in `*`.
    Patterns(Box<[(String, Access)]>),
    Asked(Box<AskedGrants>),
}

/// What it takes to ask `--authorize-url`.
pub(super) struct AskedGrants {
    pub authorizer: Arc<Authorizer>,
    pub token: TokenHash,
    pub claims: Value,
}

/// Why a token that was valid no longer is, or no longer gives what it gave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Ended {
    #[error("the token has expired; get a new one")]
    Expired,
    #[error("the token was revoked")]
    Revoked,
    #[error("the token was revoked for this document")]
    RevokedForDocument,
    #[error("the user no longer has access to this document")]
    AccessWithdrawn,
    #[error("the user's access to this document has changed; connect again")]
    AccessChanged,
    #[error("--authorize-url gave no answer; try again")]
    AccessUnknown,
}

impl From<Ended> for ApiError {
    fn from(ended: Ended) -> Self {
        match ended {
            Ended::Expired | Ended::Revoked => Self::unauthorized(ended),
            Ended::RevokedForDocument | Ended::AccessWithdrawn | Ended::AccessChanged => Self::forbidden(ended),
            Ended::AccessUnknown => Self::unavailable("authorize_unavailable", ended),
        }
    }
}

impl From<Ended> for Close {
    fn from(ended: Ended) -> Self {
        match ended {
            Ended::Expired | Ended::AccessChanged => Self::new(Self::TOKEN_EXPIRED, ended),
            _ => ApiError::from(ended).into(),
        }
    }
}

/// Whether the caller may use the server's models.
#[derive(Debug)]
pub enum Ai {
    Forbidden,
    Allowed(AiLimits),
}

impl Caller {
    pub(super) fn new(claims: Claims, grants: Grants, revoked: watch::Receiver<Revocations>) -> Self {
        let identity = Arc::new(Identity {
            issued_at: since_epoch(claims.iat.as_ref()),
            expires_at: since_epoch(Some(&claims.exp)),
            pseudonym: crate::store::pseudonym(&claims.sub),
            user: claims.sub,
            name: claims.name,
            admin: claims.admin && claims.act.is_none(),
            agent: claims.act.map(|actor| actor.sub),
            tenant: claims.tenant,
            names_ai: matches!(claims.ai, Some(AiClaim::Allowed(true) | AiClaim::Limited(_))),
            ai: match claims.ai {
                Some(AiClaim::Allowed(false)) => Ai::Forbidden,
                Some(AiClaim::Limited(limits)) => Ai::Allowed(limits),
                Some(AiClaim::Allowed(true)) | None => Ai::Allowed(AiLimits::default()),
            },
            grants,
            revoked,
        });
        Self { identity, request_key: None }
    }

    /// The same caller, making a request that has an `Idempotency-Key`.
    pub fn with_request_key(self, key: Arc<RequestKey>) -> Self {
        Self { request_key: Some(key), ..self }
    }

    /// Whom their edits are credited to.
    pub fn as_user(&self) -> User {
        User::new(&self.user, self.name.as_deref())
    }

    pub fn request_key(&self) -> Option<&RequestKey> {
        self.request_key.as_deref()
    }

    /// The request's key, for the first who asks.
    pub fn take_request_key(&self) -> Option<Arc<RequestKey>> {
        self.request_key.clone().filter(|key| key.take())
    }

    /// Like `take_request_key`, for a request whose body has been read.
    pub fn take_answer_key(&self) -> Option<AnswerKey> {
        self.take_request_key().map(|key| key.for_answer())
    }

    /// Fails only if the app must be asked and does not answer.
    pub async fn access(&self, doc: &str) -> Result<Access, ApiError> {
        self.access_until(doc).await.map(|(access, _)| access)
    }

    /// Gives the whole access, which may be more than is needed.
    pub async fn require(&self, doc: &str, needed: Access) -> Result<Access, ApiError> {
        self.check(Some(doc))?;
        let granted = self.access(doc).await?;
        granted.require(needed).map(|()| granted)
    }

    /// The caller as a fork sees them, with this access to its document.
    pub fn as_visitor(&self, access: Access) -> Visitor {
        Visitor { user: self.user.clone(), agent: self.agent.clone(), access }
    }

    /// The access, and when to ask again if it can change.
    async fn access_until(&self, doc: &str) -> Result<(Access, Option<Instant>), ApiError> {
        if self.revoked.borrow().end_in(doc, &self.pseudonym, self.issued_at) {
            return Ok((Access::None, None));
        }
        let (granted, until) = match &self.grants {
            Grants::Patterns(patterns) => (longest_match(patterns, doc), None),
            Grants::Asked(asked) => {
                let AskedGrants { authorizer, token, claims } = &**asked;
                Box::pin(authorizer.access(*token, claims, doc)).await.map(|(access, until)| (access, Some(until)))?
            }
        };
        Ok((if self.agent.is_some() { granted.min(Access::Suggest) } else { granted }, until))
    }

    /// Whether its access comes from `--authorize-url`.
    pub fn asks_the_app(&self) -> bool {
        matches!(self.grants, Grants::Asked(_))
    }

    /// Whether the token still holds, at all or for one document.
    pub fn check(&self, doc: Option<&str>) -> Result<(), Ended> {
        let revoked = self.revoked.borrow();
        if revoked.end_everywhere(&self.pseudonym, self.issued_at) {
            Err(Ended::Revoked)
        } else if doc.is_some_and(|doc| revoked.end_in(doc, &self.pseudonym, self.issued_at)) {
            Err(Ended::RevokedForDocument)
        } else if self.time_left().is_zero() {
            Err(Ended::Expired)
        } else {
            Ok(())
        }
    }

    /// Resolves as soon as the token expires or is revoked, or its access to `doc` is no longer what it is now.
    pub async fn ended(&self, doc: Option<&str>) -> Ended {
        let changed = async {
            let Some(doc) = doc else { return pending().await };
            match self.access(doc).await {
                Ok(granted) => self.access_changed(doc, granted).await,
                Err(_) => Ended::AccessUnknown,
            }
        };
        let void = async {
            let mut revocations = self.revoked.clone();
            loop {
                if let Err(ended) = self.check(doc) {
                    return ended;
                }
                let _ = timeout(self.time_left(), revocations.changed()).await;
            }
        };
        tokio::select! {
            biased;
            ended = void => ended,
            ended = changed => ended,
        }
    }

    /// Asks the app again whenever its answer runs out or is dropped, until that is no longer `granted`.
    pub async fn access_changed(&self, doc: &str, granted: Access) -> Ended {
        let Grants::Asked(asked) = &self.grants else { return pending().await };
        let mut forgotten = asked.authorizer.forgotten();
        loop {
            match self.access_until(doc).await {
                Ok((access, Some(until))) if access == granted => drop(timeout_at(until, forgotten.changed()).await),
                Ok((access, None)) if access == granted => return pending().await,
                Ok((Access::None, _)) => return Ended::AccessWithdrawn,
                Ok(_) => return Ended::AccessChanged,
                Err(_) => return Ended::AccessUnknown,
            }
        }
    }

    /// Resolves when the token is next revoked for some documents, so that its holder can be told to get a new one.
    pub async fn narrowed(&self) {
        let mut revocations = self.revoked.clone();
        let count = |revoked: &Revocations| revoked.count_narrowing(&self.pseudonym, self.issued_at);
        let before = count(&revocations.borrow());
        let _ = revocations.wait_for(|revoked| count(revoked) > before).await;
    }

    /// The access that it takes to open a fork for a run, and to start that run.
    pub fn access_to_run(&self, is_question: bool) -> Access {
        if is_question && self.names_ai { Access::Read } else { Access::Suggest }
    }

    pub fn require_admin(&self) -> Result<(), ApiError> {
        if self.admin { Ok(()) } else { Err(ApiError::forbidden("this needs an admin token")) }
    }

    /// Every document that the caller may read starts with one of these. Sorted, and none is a prefix of another.
    pub fn readable_prefixes(&self) -> Vec<String> {
        let Grants::Patterns(patterns) = &self.grants else { return vec![String::new()] };
        let readable = patterns.iter().filter(|(_, access)| *access >= Access::Read);
        let mut prefixes: Vec<_> = readable.map(|(pattern, _)| pattern.strip_suffix('*').unwrap_or(pattern)).collect();
        prefixes.sort_unstable();
        prefixes.dedup_by(|later, earlier| later.starts_with(*earlier));
        prefixes.into_iter().map(String::from).collect()
    }

    /// Zero once the token has expired.
    pub fn time_left(&self) -> Duration {
        self.expires_at.saturating_sub(clock::now())
    }
}

impl Deref for Caller {
    type Target = Identity;

    fn deref(&self) -> &Identity {
        &self.identity
    }
}

/// A document's own name beats every prefix, and a longer prefix beats a shorter one.
fn longest_match(patterns: &[(String, Access)], doc: &str) -> Access {
    let matches = patterns.iter().filter_map(|(pattern, access)| match pattern.strip_suffix('*') {
        Some(prefix) => doc.starts_with(prefix).then_some((prefix.len(), *access)),
        None => (pattern == doc).then_some((usize::MAX, *access)),
    });
    matches.max().map_or(Access::None, |(_, access)| access)
}

fn since_epoch(seconds: Option<&Number>) -> Duration {
    // The bound keeps a far-off expiry from overflowing the clock that it is added to.
    Duration::from_secs_f64(seconds.and_then(Number::as_f64).unwrap_or(0.0).clamp(0.0, 1e11))
}
