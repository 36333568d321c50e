//! The tokens that were last verified with the server's own secret. A client shows the same one with each request.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::caller::Caller;

const MAX_TOKENS: usize = 256;
const MAX_TOKEN_BYTES: usize = 2048;

/// It vouches for the signature and the claims. Whether a token has expired or been revoked is checked at each use.
#[derive(Default)]
pub struct VerifiedTokens(Mutex<HashMap<String, Caller>>);

impl VerifiedTokens {
    pub fn get(&self, token: &str) -> Option<Caller> {
        self.0.lock().get(token).cloned()
    }

    pub fn keep(&self, token: &str, caller: &Caller) {
        if token.len() > MAX_TOKEN_BYTES {
            return;
        }
        let mut callers = self.0.lock();
        if callers.len() >= MAX_TOKENS {
            callers.clear();
        }
        callers.insert(token.to_owned(), caller.clone());
    }
}
