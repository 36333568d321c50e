//! Loads in which people type.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep};

use crate::report::Measurement;
use crate::room::{Room, Shape};
use crate::server::Server;

const CHECKED_ROOMS: usize = 20;

pub async fn measure(server: &Server, documents: usize, shape: Shape) -> Result<Measurement> {
    let warm_up = shape.keys / 4;
    let shape = Shape { keys: warm_up + shape.keys, ..shape };
    let mut rooms = Room::open_many(server, documents, shape).await?;

    deliver(&mut rooms, 0..warm_up).await?;
    drop(take_latencies(&rooms));
    let ((), usage) = server.measure(deliver(&mut rooms, warm_up..shape.keys)).await?;
    check_convergence(&rooms, server).await?;
    Ok(Measurement::new(usage, take_latencies(&rooms)))
}

/// Types the keys in every room, and waits until each has reached every other client.
pub async fn deliver(rooms: &mut [Room], keys: Range<usize>) -> Result<()> {
    const PATIENCE: Duration = Duration::from_secs(10);
    let start = Instant::now();
    stream::iter(&mut *rooms).map(Ok).try_for_each_concurrent(None, |room| room.type_keys(keys.clone(), start)).await?;
    let (mut outstanding, mut progressed) = (usize::MAX, Instant::now());
    while outstanding > 0 {
        for room in &mut *rooms {
            room.check_listeners().await?;
        }
        match rooms.iter().map(Room::outstanding).sum() {
            fewer if fewer < outstanding => (outstanding, progressed) = (fewer, Instant::now()),
            _ if progressed.elapsed() > PATIENCE => bail!("{outstanding} keys or cursor moves never arrived"),
            _ => sleep(Duration::from_millis(10)).await,
        }
    }
    Ok(())
}

pub async fn check_convergence(rooms: &[Room], server: &Server) -> Result<()> {
    for room in rooms.iter().step_by(rooms.len().div_ceil(CHECKED_ROOMS)) {
        room.check_convergence(server).await?;
    }
    Ok(())
}

pub fn take_latencies(rooms: &[Room]) -> Vec<Duration> {
    rooms.iter().flat_map(Room::take_latencies).collect()
}
