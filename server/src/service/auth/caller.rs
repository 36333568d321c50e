//! Who is calling, and what they may do.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Number;
use tokio::sync::watch;

use super::claims::{AiClaim, AiLimits, Claims};
use super::revocations::Revocations;
use crate::common::Access;
use crate::common::{ApiError, clock};

/// A verified token. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Caller(Arc<Identity>);

#[derive(Debug)]
pub struct Identity {
    pub user: String,
    /// What revocations know the user by.
    pub(super) pseudonym: String,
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
    pub(super) issued_at: Duration,
    expires_at: Duration,
    grants: Vec<(String, Access)>,
    revoked: watch::Receiver<Revocations>,
}

/// Whether the caller may use the server's models.
#[derive(Debug)]
pub enum Ai {
    Forbidden,
    Allowed(AiLimits),
}

impl Caller {
    pub(super) fn new(claims: Claims, revoked: watch::Receiver<Revocations>) -> Self {
        Self(Arc::new(Identity {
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
            grants: claims.docs.into_iter().collect(),
            revoked,
        }))
    }

    /// The access that the longest matching pattern grants. A document's own name beats every prefix.
    pub fn access(&self, doc: &str) -> Access {
        if self.revoked.borrow().end_in(doc, &self.pseudonym, self.issued_at) {
            return Access::None;
        }
        let matches = self.grants.iter().filter_map(|(pattern, access)| match pattern.strip_suffix('*') {
            Some(prefix) => doc.starts_with(prefix).then_some((prefix.len(), *access)),
            None => (pattern == doc).then_some((usize::MAX, *access)),
        });
        let granted = matches.max().map_or(Access::None, |(_, access)| access);
        if self.agent.is_some() { granted.min(Access::Suggest) } else { granted }
    }

    pub fn require(&self, doc: &str, needed: Access) -> Result<(), ApiError> {
        match self.access(doc) {
            granted if granted >= needed => Ok(()),
            granted => Err(ApiError::forbidden(format!(
                "this needs {needed} access to the document, and the token has {granted}"
            ))),
        }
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
        let readable = self.grants.iter().filter(|(_, access)| *access >= Access::Read);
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
        &self.0
    }
}

fn since_epoch(seconds: Option<&Number>) -> Duration {
    // The bound keeps a far-off expiry from overflowing the clock that it is added to.
    Duration::from_secs_f64(seconds.and_then(Number::as_f64).unwrap_or(0.0).clamp(0.0, 1e11))
}
