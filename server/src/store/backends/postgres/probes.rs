//! What only a second connection can find out about the way to the database.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::connection::{block_on, failure};
use super::target::{ConnectError, PostgresTarget};
use crate::store::error::{StoreError, unavailable};

/// If an answer takes longer than this, a second connection checks that PostgreSQL is still working on it.
const SUSPECT_AFTER: Duration = Duration::from_millis(1500);
/// Time for an answer that was sent while the probe looked.
const GRACE: Duration = Duration::from_millis(500);
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
const POOLER_TIMEOUT: Duration = Duration::from_secs(30);

pub const OWN_PROCESS: &str = "SELECT pg_backend_pid()";

/// Resolves once the connection to this process of PostgreSQL has fallen silent. A slow statement is not silence.
pub async fn silence(target: &PostgresTarget, process: u32) {
    loop {
        sleep(SUSPECT_AFTER).await;
        if timeout(PROBE_TIMEOUT, may_be_working(target, process)).await != Ok(true) {
            return sleep(GRACE).await;
        }
    }
}

async fn may_be_working(target: &PostgresTarget, process: u32) -> bool {
    let is_working =
        format!("SELECT 1 FROM pg_stat_activity WHERE pid = {process} AND wait_event_type IS DISTINCT FROM 'Client'");
    match target.connect().await {
        Ok(connection) => connection.ask(&is_working).await.is_ok_and(|row| row.is_some()),
        // A database that has no connection to spare is alive, and busy.
        Err(error) => matches!(error, ConnectError::Refused(_)),
    }
}

/// Refuses a pooler in transaction mode, behind which a lock would outlive its server and a setting reach other clients.
pub fn require_own_sessions(target: &PostgresTarget) -> Result<(), StoreError> {
    let found = block_on(async { timeout(POOLER_TIMEOUT, has_own_sessions(target)).await });
    if found.map_err(|_| unavailable(format!("PostgreSQL gave no two sessions in {POOLER_TIMEOUT:?}")))?? {
        return Ok(());
    }
    Err(unavailable(
        "the URL leads to a pooler in transaction mode, such as PgBouncer, and yfork needs sessions of its own; \
         use the database's direct URL, or a pooler in session mode",
    ))
}

/// Two connections take turns. Behind such a pooler, they then share a process, or their processes change.
async fn has_own_sessions(target: &PostgresTarget) -> Result<bool, StoreError> {
    let (first, second) = tokio::try_join!(target.connect(), target.connect())?;
    let first_process = first.ask(OWN_PROCESS).await.map_err(failure)?;
    for _ in 0..3 {
        let held = second.ask(&format!("BEGIN; {OWN_PROCESS}")).await.map_err(failure)?;
        let is_own = held != first_process && first.ask(OWN_PROCESS).await.map_err(failure)? == first_process;
        second.ask("COMMIT").await.map_err(failure)?;
        if !is_own {
            return Ok(false);
        }
    }
    Ok(true)
}
