//! A request's `Idempotency-Key`, on its way to the command that makes the request's change.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::document::commands::AnswerKey;

pub struct RequestKey {
    named: AnswerKey,
    body_hash: OnceLock<Vec<u8>>,
    is_taken: AtomicBool,
}

impl RequestKey {
    pub fn new(key: Vec<u8>, user: String, target: Vec<u8>) -> Self {
        let named = AnswerKey { key, user, target, body_hash: None };
        Self { named, body_hash: OnceLock::new(), is_taken: AtomicBool::new(false) }
    }

    /// The body has been read to its end.
    pub fn set_body_hash(&self, hash: Vec<u8>) {
        let _ = self.body_hash.set(hash);
    }

    /// True the first time. The first change of a request is the one that its answer goes with.
    pub fn take(&self) -> bool {
        !self.is_taken.swap(true, Ordering::Relaxed)
    }

    /// With as much of the request as is known by now.
    pub fn for_answer(&self) -> AnswerKey {
        AnswerKey { body_hash: self.body_hash.get().cloned(), ..self.named.clone() }
    }
}
