//! Delivers the store's outbox to the operator's receiver, at least once. Editing never waits for it.

use std::sync::Arc;
use std::time::Duration;

use reqwest::StatusCode;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::Services;
use super::receiver::{self, Receiver};
use crate::common::ids::random_id;
use crate::common::metrics::METRICS;
use crate::common::units::parse_duration;
use crate::common::{clock, outbound};
use crate::store::{Claimed, OutboxWrite, Storage, StoreError, Write};

const POLL: Duration = Duration::from_millis(250);
const CONCURRENT_DELIVERIES: usize = 32;
/// How long an event stays with the node that took it. After a crash it is tried again this much later.
const LEASE: Duration = receiver::TIMEOUT.saturating_add(Duration::from_secs(5));
const MAX_BACKOFF: Duration = Duration::from_secs(600);
/// The longest that a receiver can have deliveries pause, with `Retry-After` or with 410.
const MAX_PAUSE: Duration = Duration::from_secs(3600);
/// About a week.
const MAX_ATTEMPTS: u32 = 1100;

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Webhooks")]
pub struct WebhookSettings {
    /// Where to post events, signed with YFORK_WEBHOOK_SECRET
    #[arg(long, env = "YFORK_WEBHOOK", value_name = "URL", hide_env_values = true)]
    pub webhook: Option<String>,

    /// How long a document's changes are gathered into one doc.changed
    #[arg(long, env = "YFORK_WEBHOOK_DEBOUNCE", value_name = "TIME", default_value = "3s", value_parser = parse_duration)]
    pub webhook_debounce: Duration,
}

/// Does nothing without `--webhook`. Changes before this call make no events.
pub fn start(state: &Services, settings: &WebhookSettings) -> anyhow::Result<()> {
    let WebhookSettings { webhook: Some(url), webhook_debounce } = settings else { return Ok(()) };
    tokio::spawn(deliver(state.clone(), Arc::new(Receiver::new(url, "--webhook")?)));
    state.storage.announce_changes(*webhook_debounce);
    Ok(())
}

/// Runs until the server stops.
async fn deliver(state: Services, receiver: Arc<Receiver>) {
    let mut deliveries: JoinSet<Instant> = JoinSet::new();
    let mut paused_until = Instant::now();
    loop {
        while let Some(ended) = deliveries.try_join_next() {
            paused_until = paused_until.max(ended.unwrap_or(paused_until));
        }
        let room = if Instant::now() < paused_until { 0 } else { CONCURRENT_DELIVERIES - deliveries.len() };
        // The store reports its own failures, and the next round tries again.
        for event in claim(&state.storage, room).await.unwrap_or_default() {
            deliveries.spawn(attempt(state.storage.clone(), receiver.clone(), event));
        }
        tokio::select! {
            () = state.stopping() => return deliveries.detach_all(),
            Some(Ok(resume_at)) = deliveries.join_next() => paused_until = paused_until.max(resume_at),
            () = sleep(POLL) => {}
        }
    }
}

/// Takes events that are due. Of several nodes, only one gets each.
async fn claim(storage: &Storage, limit: usize) -> Result<Vec<Claimed>, StoreError> {
    let now = clock::now_millis();
    if limit == 0 || storage.read(|store| store.next_event_due()).await?.is_none_or(|due| due > now) {
        return Ok(Vec::new());
    }
    let claim = random_id();
    let write = OutboxWrite::Claim { claim: claim.clone(), now, until: after(LEASE), limit: limit as u32 };
    storage.commit(vec![Write::Outbox(write)]).await?;
    storage.read(move |store| store.claimed_events(&claim)).await
}

/// Gives the time until which the receiver wants no other event either.
async fn attempt(storage: Storage, receiver: Arc<Receiver>, Claimed { id, body, attempts }: Claimed) -> Instant {
    let response = receiver.post(&id, body).await;
    let is_gone = response.as_ref().is_ok_and(|response| response.status() == StatusCode::GONE);
    let (failure, pause) = match response {
        Ok(response) if response.status().is_success() => (None, None),
        Ok(response) => (Some(format!("HTTP {}", response.status().as_u16())), outbound::retry_after(&response)),
        Err(cause) => (Some(cause), None),
    };
    let pause = if is_gone { MAX_PAUSE } else { pause.unwrap_or_default().min(MAX_PAUSE) };
    let (result, write) = match failure {
        None => ("delivered", OutboxWrite::Remove { id }),
        Some(cause) if is_gone || attempts >= MAX_ATTEMPTS => {
            tracing::error!(id, cause, attempts, "a webhook is given up");
            ("abandoned", OutboxWrite::Remove { id })
        }
        Some(cause) => {
            tracing::warn!(id, cause, attempts, "a webhook was not delivered");
            ("failed", OutboxWrite::Postpone { id, due: after(backoff(attempts).max(pause)) })
        }
    };
    METRICS.webhook_attempts.with_label_values(&[result]).inc();
    storage.submit(vec![Write::Outbox(write)]);
    Instant::now() + pause
}

/// Doubles from a second. The jitter spreads out what piled up during an outage.
fn backoff(attempts: u32) -> Duration {
    let doubled = Duration::from_secs(2u64.saturating_pow(attempts.saturating_sub(1)));
    doubled.min(MAX_BACKOFF).mul_f64(rand::random_range(0.8..1.0))
}

fn after(time: Duration) -> i64 {
    clock::now_millis() + time.as_millis() as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backs_off_from_a_second_and_keeps_trying_for_about_a_week() {
        assert!((800..=1000).contains(&backoff(1).as_millis()));
        assert!((6400..=8000).contains(&backoff(4).as_millis()));
        let hours = (1..MAX_ATTEMPTS).map(backoff).sum::<Duration>().as_secs() / 3600;
        assert!((6 * 24..8 * 24).contains(&hours), "{hours}");
    }
}
