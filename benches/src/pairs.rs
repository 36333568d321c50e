//! Documents that each have one client who types and one who reads.

use std::time::Duration;

use anyhow::{Result, anyhow};
use futures_util::future::try_join_all;
use tokio::time::{Instant, interval, timeout};
use yfork_yjs::protocol::Message;

use crate::connection::Connection;

/// Each document gets five keys a second.
const KEY_PERIOD: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(60);

/// Types in the documents in turn, and gives the time that each key took to reach the reader.
pub async fn type_keys(pairs: &mut [[Connection; 2]], keys: &[Vec<u8>]) -> Result<Vec<Duration>> {
    let (mut ticks, mut latencies) = (interval(KEY_PERIOD / pairs.len() as u32), Vec::new());
    for key in keys {
        for [writer, reader] in &mut *pairs {
            ticks.tick().await;
            let sent = Instant::now();
            writer.sender.send(Message::Update(key)).await?;
            timeout(PATIENCE, reader.receiver.next_update()).await??;
            latencies.push(sent.elapsed());
        }
    }
    Ok(latencies)
}

pub async fn stay_connected(pairs: &mut [[Connection; 2]], time: Duration) -> Result<()> {
    match timeout(time, try_join_all(pairs.iter_mut().flatten().map(Connection::listen))).await {
        Ok(ended) => ended.and(Err(anyhow!("no client is connected"))),
        Err(_) => Ok(()),
    }
}
