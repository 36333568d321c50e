//! Loads in which people open a document.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use bytes::Bytes;
use futures_util::future::try_join_all;
use rand::SeedableRng;
use rand::rngs::StdRng;
use tokio::time::Instant;
use yfork_yjs::guard::{Replica, UpdateLimits};
use yfork_yjs::protocol::state_vector;

use crate::connection::{Connection, NOTHING};
use crate::documents::{self, Habit};
use crate::report::Measurement;
use crate::room::{Pace, Room, Shape};
use crate::server::{Product, Server};
use crate::typing::deliver;

/// More than anyone types before the slowest server is done.
const BACKGROUND_KEYS: usize = 10_000;

/// What a crowd meets when it opens the document.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    /// The document is quiet, and new to them.
    Fresh,
    /// The same, while someone types 20 keys a second.
    WhileTyping,
    /// They have all of it already, as after a dropped connection.
    Returning,
}

struct Joined {
    latency: Duration,
    updates: Vec<Bytes>,
    connection: Connection,
}

pub async fn crowd(server: &Server, clients: usize, bytes: usize, arrival: Arrival) -> Result<Measurement> {
    let mut rng = StdRng::seed_from_u64(0);
    let document = documents::revised(bytes, &mut rng);
    let (whole, state, deletions) =
        (document.snapshot(), document.encode_state_vector(), document.diff(&document.state_vector()));
    let (had, known, offer) = match arrival {
        Arrival::Returning => (&whole[..], &state[..], &deletions[..]),
        _ => (NOTHING, state_vector::EMPTY, NOTHING),
    };
    let keys = if arrival == Arrival::WhileTyping { BACKGROUND_KEYS } else { 0 };
    let mut room = Room::open(server, "big".into(), document, Shape::pair(keys, Pace::per_second(20)), rng).await?;

    let joins = try_join_all((0..clients).map(|_| join(server, "big", known, offer)));
    let (mut joined, usage) = server.measure(beside_typing(&mut room, keys, joins)).await?;

    let latencies = joined.iter().map(|joined| joined.latency).collect();
    let expected = room.read_with_all_keys([&whole[..]])?;
    joined.dedup_by(|next, kept| next.updates == kept.updates);
    for Joined { updates, .. } in &joined {
        let updates = [had].into_iter().chain(updates.iter().map(Bytes::as_ref));
        ensure!(room.read_with_all_keys(updates)? == expected, "a client got another document");
    }
    Ok(Measurement::new(usage, latencies))
}

/// Four clients type, and the server is killed once it has had time to save. Then one client opens the document while
/// someone types in another.
pub async fn cold(server: &mut Server, keys: usize) -> Result<Measurement> {
    let shape = Shape {
        clients: 4,
        typists: 4,
        keys,
        pace: Pace::InFlight(128),
        cursors: false,
        echoes: false,
        habit: Habit::REVISING,
    };
    let mut rng = StdRng::seed_from_u64(1);
    let mut written = [Room::open(server, "cold".into(), documents::short(4, &mut rng), shape, rng).await?];
    if matches!(server.product, Product::YSweet | Product::YWebsocket) {
        // These would take many minutes to store the keys one by one.
        written[0].upload_all_keys(server).await?;
    } else {
        deliver(&mut written, 0..keys).await?;
    }
    let (_, updates) = Connection::join(server, "cold").await?;
    let state = Replica::load(0, UpdateLimits::default(), updates.iter().map(Bytes::as_ref))?.encode_state_vector();
    let expected = documents::read(updates)?;
    server.restart().await?;

    let mut other = Room::open_many(server, 1, Shape::pair(BACKGROUND_KEYS, Pace::per_second(1000))).await?.remove(0);
    let opening = async {
        let (start, mut joined) = (Instant::now(), join(server, "cold", state_vector::EMPTY, NOTHING).await?);
        // y-websocket answers with an empty document, and sends the content once it has loaded that.
        while joined.updates.iter().all(|update| update == NOTHING) {
            joined.updates.push(joined.connection.receiver.next_update().await?);
            joined.latency = start.elapsed();
        }
        // A server may answer before it has loaded the document. This answer shows that it could take a key.
        joined.connection.sync(&state, NOTHING).await?;
        Ok((joined, start.elapsed()))
    };
    let ((Joined { latency, updates, .. }, ready), usage) =
        server.measure(beside_typing(&mut other, BACKGROUND_KEYS, opening)).await?;
    ensure!(documents::read(updates)? == expected, "the restarted server gave another document");
    let stall = other.take_latencies().into_iter().max().unwrap_or_default();
    let note = format!("ready for keys after {ready:.1?}; the slowest key in another document took {stall:.1?}");
    Ok(Measurement { note, ..Measurement::new(usage, vec![latency]) })
}

async fn join(server: &Server, document: &str, known: &[u8], offer: &[u8]) -> Result<Joined> {
    let start = Instant::now();
    let mut connection = Connection::open(server, document).await?;
    let updates = connection.sync(known, offer).await?;
    Ok(Joined { latency: start.elapsed(), updates, connection })
}

/// Does `work` while the room's typist sends up to so many keys.
async fn beside_typing<T>(room: &mut Room, keys: usize, work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        done = work => done,
        typed = room.type_keys(0..keys, Instant::now()), if keys > 0 => {
            typed.and(Err(anyhow!("the typist ran out of keys")))
        }
    }
}
