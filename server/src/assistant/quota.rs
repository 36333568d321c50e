//! What one user may spend: runs at once, and model tokens in a day. And the record of what they have spent.

use super::model::TokenUsage;
use crate::common::metrics::METRICS;
use crate::common::{ApiError, clock};
use crate::service::Services;
use crate::service::auth::{Ai, Caller};
use crate::service::named_locks::NamedLock;
use crate::store::{Storage, UsageRow, Write};

/// A tenant's name is part of a key in the store.
const MAX_TENANT_BYTES: usize = 500;

/// One run's place among its user's, on all nodes, until it is dropped.
pub async fn take_slot(state: &Services, limit: usize, user: &str) -> Result<NamedLock, ApiError> {
    for slot in 0..limit {
        if let Some(lock) = state.locks.try_take(format!("run {slot} {user}")).await? {
            return Ok(lock);
        }
    }
    let message = format!("you have {limit} runs going, the limit (--max-runs-per-user); wait for one or stop it");
    Err(ApiError::too_many("too_many_runs", message))
}

/// Refuses a caller whose budget for today is spent.
pub async fn check_budget(storage: &Storage, caller: &Caller) -> Result<(), ApiError> {
    let Ai::Allowed(limits) = &caller.ai else { return Ok(()) };
    let Some(budget) = limits.tokens_per_day else { return Ok(()) };
    // The last step's charge may still be queued.
    storage.flush().await?;
    let user = caller.user.clone();
    if storage.read(move |store| store.tokens_spent(&user, clock::today())).await? < budget {
        return Ok(());
    }
    let message = format!("today's AI budget of {budget} tokens is spent; it starts again at midnight UTC");
    Err(ApiError::too_many("budget_exceeded", message))
}

pub fn charge(storage: &Storage, caller: &Caller, model: &str, usage: TokenUsage) {
    let TokenUsage { input_tokens, output_tokens, cached_input_tokens } = usage;
    for (kind, tokens) in [("input", input_tokens), ("cached_input", cached_input_tokens), ("output", output_tokens)] {
        METRICS.model_tokens.with_label_values(&[kind]).inc_by(tokens);
    }
    let tokens = usage.total().try_into().unwrap_or(u32::MAX);
    let spent = UsageRow { input_tokens, cached_input_tokens, output_tokens, ..no_usage(caller, model) };
    storage.submit(vec![Write::Spend { user: caller.user.clone(), day: spent.day, tokens }, Write::Usage(spent)]);
}

pub fn count_run(storage: &Storage, caller: &Caller, model: &str) {
    storage.submit(vec![Write::Usage(UsageRow { runs: 1, ..no_usage(caller, model) })]);
}

fn no_usage(caller: &Caller, model: &str) -> UsageRow {
    let tenant = caller.tenant.as_ref().map(|tenant| tenant[..tenant.floor_char_boundary(MAX_TENANT_BYTES)].to_owned());
    let (day, user, model) = (clock::today(), Some(caller.user.clone()), model.to_owned());
    UsageRow { day, tenant, user, model, runs: 0, input_tokens: 0, cached_input_tokens: 0, output_tokens: 0 }
}
