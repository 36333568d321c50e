//! What one user may spend: runs at once, and model tokens in a day.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::http::StatusCode;

use super::provider::Usage;
use crate::auth::{Ai, Caller};
use crate::monitoring::metrics::METRICS;
use crate::store::{Storage, Write};
use crate::{ApiError, clock};

/// How many runs each user has going.
#[derive(Clone)]
pub struct Slots {
    going: Arc<Mutex<HashMap<String, u32>>>,
    limit: u32,
}

/// One run's place among its user's, until it is dropped.
pub struct Slot {
    slots: Slots,
    user: String,
}

impl Slots {
    pub fn new(limit: u32) -> Self {
        Self { going: Arc::default(), limit }
    }

    pub fn take(&self, user: &str) -> Result<Slot, ApiError> {
        let (mut users, limit) = (self.lock(), self.limit);
        let going = users.entry(user.to_owned()).or_default();
        if *going >= limit {
            let message =
                format!("you have {limit} runs going, the limit (--max-runs-per-user); wait for one or stop it");
            return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "too_many_runs", message));
        }
        *going += 1;
        Ok(Slot { slots: self.clone(), user: user.to_owned() })
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, u32>> {
        self.going.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut users = self.slots.lock();
        match users.get_mut(&self.user) {
            Some(going @ 2..) => *going -= 1,
            _ => drop(users.remove(&self.user)),
        }
    }
}

/// Refuses a caller whose budget for today is spent.
pub async fn check_budget(storage: &Storage, caller: &Caller) -> Result<(), ApiError> {
    let Ai::Allowed { tokens_per_day: Some(budget) } = caller.ai else { return Ok(()) };
    // The last step's charge may still be queued.
    storage.flush().await?;
    let user = caller.user.clone();
    if storage.read(move |store| store.tokens_spent(&user, today())).await? < budget {
        return Ok(());
    }
    let message = format!("today's AI budget of {budget} tokens is spent; it starts again at midnight UTC");
    Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "budget_exceeded", message))
}

pub fn charge(storage: &Storage, caller: &Caller, usage: Usage) {
    let Usage { input_tokens, output_tokens, cached_input_tokens } = usage;
    for (kind, tokens) in [("input", input_tokens), ("cached_input", cached_input_tokens), ("output", output_tokens)] {
        METRICS.model_tokens.with_label_values(&[kind]).inc_by(tokens);
    }
    let tokens = usage.total().try_into().unwrap_or(u32::MAX);
    storage.submit(vec![Write::Spend { user: caller.user.clone(), day: today(), tokens }]);
}

/// Days since the Unix epoch.
fn today() -> u32 {
    (clock::now().as_secs() / 86_400) as u32
}
