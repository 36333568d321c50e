//! `--authorize-url`: the app says what a user may do with a document, and its answers are kept for a while.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, timeout};

use super::claims::TokenHash;
use crate::common::ids::random_id;
use crate::common::maps::{SharedByName, prune_if_full};
use crate::common::{Access, ApiError, outbound};
use crate::service::receiver::Receiver;

/// How long a question to the app may take, including its wait for a free slot.
const TIMEOUT: Duration = Duration::from_secs(5);
const CONCURRENT_QUESTIONS: usize = 64;
/// So that one user's crowd of requests cannot make everyone else's questions time out.
const CONCURRENT_QUESTIONS_OF_ONE_USER: usize = 16;
/// A failure is kept this long, so that clients that retry do not flood an app that is down.
const KEEP_FAILURE: Duration = Duration::from_secs(1);
const MAX_KEPT: usize = 200_000;

pub struct Authorizer {
    receiver: Receiver,
    keep: Duration,
    slots: Semaphore,
    users_slots: SharedByName<Semaphore>,
    /// Changes whenever answers are dropped before their time.
    forgotten: watch::Sender<()>,
    /// An answer belongs to one token, since the app may decide by any of its claims.
    decisions: Mutex<HashMap<(TokenHash, String), Decision>>,
}

/// All who ask while the app is answering share one request.
#[derive(Clone)]
struct Decision {
    access: Shared<BoxFuture<'static, Option<Access>>>,
    asked_at: Instant,
    user: Arc<str>,
}

impl Authorizer {
    pub fn new(url: &str, keep: Duration) -> anyhow::Result<Self> {
        let receiver = Receiver::new(url, "--authorize-url")?;
        Ok(Self {
            receiver,
            keep,
            slots: Semaphore::new(CONCURRENT_QUESTIONS),
            users_slots: SharedByName::new(),
            forgotten: watch::Sender::default(),
            decisions: Mutex::default(),
        })
    }

    /// Drops the answers for one user or all, in the documents of a pattern or in all.
    pub fn forget(&self, user: Option<&str>, pattern: Option<&str>) {
        let covers =
            |doc: &str, pattern: &str| pattern.strip_suffix('*').map_or(doc == pattern, |it| doc.starts_with(it));
        self.decisions.lock().retain(|(_, doc), decision| {
            !(user.is_none_or(|user| *decision.user == *user) && pattern.is_none_or(|pattern| covers(doc, pattern)))
        });
        self.forgotten.send_replace(());
    }

    pub fn forgotten(&self) -> watch::Receiver<()> {
        self.forgotten.subscribe()
    }

    /// The access, and until when that answer holds.
    pub async fn access(
        self: &Arc<Self>,
        token: TokenHash,
        claims: &Value,
        doc: &str,
    ) -> Result<(Access, Instant), ApiError> {
        let Decision { access, asked_at, .. } = self.decision(token, claims, doc);
        let failed = || ApiError::unavailable("authorize_unavailable", "--authorize-url gave no answer; try again");
        Ok((access.await.ok_or_else(failed)?, asked_at + self.keep))
    }

    fn decision(self: &Arc<Self>, token: TokenHash, claims: &Value, doc: &str) -> Decision {
        let (now, key) = (Instant::now(), (token, doc.to_owned()));
        let holds = |decision: &Decision| match decision.access.peek() {
            Some(Some(_)) => now < decision.asked_at + self.keep,
            Some(None) => now < decision.asked_at + KEEP_FAILURE,
            None => now < decision.asked_at + TIMEOUT.min(self.keep),
        };
        let mut decisions = self.decisions.lock();
        if let Some(known) = decisions.get(&key).filter(|known| holds(known)) {
            return known.clone();
        }
        if decisions.len() >= MAX_KEPT {
            decisions.clear();
        }
        prune_if_full(&mut decisions, holds);
        // On a task of its own, so that it keeps no slot when its request is dropped.
        let user = claims["sub"].as_str().unwrap_or_default();
        let question = json!({"user": user, "doc": doc, "claims": claims});
        let asking = tokio::spawn(self.clone().ask(question, self.slots_of(user)));
        let access = asking.map(Result::unwrap_or_default).boxed().shared();
        let decision = Decision { access, asked_at: now, user: user.into() };
        decisions.insert(key, decision.clone());
        decision
    }

    fn slots_of(&self, user: &str) -> Arc<Semaphore> {
        self.users_slots.get_or_create(user.to_owned(), || Semaphore::new(CONCURRENT_QUESTIONS_OF_ONE_USER))
    }

    async fn ask(self: Arc<Self>, question: Value, users_slots: Arc<Semaphore>) -> Option<Access> {
        #[derive(Deserialize)]
        struct Granted {
            access: Access,
        }
        let asking = async {
            let _slots = (users_slots.acquire().await, self.slots.acquire().await);
            let id = format!("msg_{}", random_id());
            outbound::read_json::<Granted>(self.receiver.post(&id, question.to_string()).await?).await
        };
        let granted = timeout(TIMEOUT, asking).await.unwrap_or_else(|_| Err(format!("it took over {TIMEOUT:?}")));
        granted.inspect_err(|cause| tracing::warn!(cause, "--authorize-url failed")).ok().map(|it| it.access)
    }
}
