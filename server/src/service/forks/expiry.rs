//! Closing idle forks, and forgetting what nobody will ask for again.

use std::time::Duration;

use crate::common::{ApiError, clock};
use crate::document::commands::Expire;
use crate::service::Services;
use crate::store::{ForkWrite, Write};

const DAY: Duration = Duration::from_secs(86_400);
/// How long a closed fork can be read, and its accept repeated.
const KEEP_CLOSED: Duration = DAY.saturating_mul(30);
/// How long an `Idempotency-Key` holds.
const KEEP_ANSWERS: Duration = DAY;
const MAX_PAUSE: Duration = Duration::from_secs(600);

/// Runs until the server stops.
pub async fn expire_idle_forks(state: Services) {
    loop {
        // The store reports its own failures, and the next sweep tries again.
        let _ = sweep(&state).await;
        tokio::select! {
            () = tokio::time::sleep((state.limits.fork_expiry / 4).min(MAX_PAUSE)) => {}
            () = state.stopping() => return,
        }
        let prune = ForkWrite::Prune { closed_before: ago(KEEP_CLOSED), answered_before: ago(KEEP_ANSWERS) };
        let batches = Write::PruneBatches { created_before: ago(state.limits.fork_expiry) };
        let _ =
            state.storage.commit(vec![Write::Fork(prune), batches, Write::SettledTime(clock::settled_millis())]).await;
    }
}

async fn sweep(state: &Services) -> Result<(), ApiError> {
    let unused_since = ago(state.limits.fork_expiry);
    for fork in state.storage.read(move |store| store.forks().idle(unused_since)).await? {
        // One failure must not hold up the others.
        let _ = state.documents.call(&fork.doc.clone(), Expire { fork, unused_since }).await;
    }
    Ok(())
}

fn ago(time: Duration) -> i64 {
    clock::settled_millis() - time.as_millis() as i64
}
