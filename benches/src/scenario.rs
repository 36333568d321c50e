//! The loads, and what is measured of each.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use clap::builder::RangedU64ValueParser;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use rand::SeedableRng;
use rand::rngs::StdRng;
use tokio::time::{Instant, sleep, timeout};

use crate::connection::Connection;
use crate::documents;
use crate::report::Measurement;
use crate::room::{Pace, Room, Shape, upload};
use crate::server::Server;

/// How many documents are opened at once, and how many are checked for convergence.
const AT_ONCE: usize = 20;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Scenario {
    /// 100 documents of 4 clients, each typing 5 keys a second with a cursor update per key
    Rooms,
    /// The same in 500 documents
    ManyRooms,
    /// 500 clients in one document, 20 of them typing 10 keys a second
    Hot,
    /// 4 writers with 128 keys in flight each, and 50 readers
    Flood,
    /// 200 clients open a 1.1 MB document at once; each counts as one delivery
    Join,
    /// 10,000 clients in 1,000 documents, with one key in each to show that they are still served
    Idle,
    /// One client opens a document of 500,000 keystrokes after a restart
    Cold,
}

/// Overrides of the scenarios' sizes.
#[derive(clap::Args)]
#[command(next_help_heading = "Sizes")]
pub struct Sizes {
    /// Documents
    #[arg(long, value_parser = at_least(1))]
    documents: Option<usize>,
    /// Clients in each document
    #[arg(long, value_parser = at_least(2))]
    clients: Option<usize>,
    /// How many of a document's clients type
    #[arg(long, value_parser = at_least(1))]
    typists: Option<usize>,
    /// Measured keys for each typist; a quarter as many warm the server up first
    #[arg(long, value_parser = at_least(1))]
    keys: Option<usize>,
    /// Keys a second for each typist
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    rate: Option<u32>,
    /// Keys that a typist may have in flight, instead of a rate
    #[arg(long, value_parser = at_least(1), conflicts_with = "rate")]
    in_flight: Option<usize>,
    /// The size of the document to join
    #[arg(long, default_value_t = 1_100_000)]
    document_bytes: usize,
    /// Seconds after which a run counts as failed
    #[arg(long, default_value_t = 60)]
    deadline: u64,
}

fn at_least(minimum: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(minimum..)
}

fn per_second(keys: u32) -> Pace {
    Pace::Every(Duration::from_secs(1) / keys)
}

impl Scenario {
    pub async fn run(self, sizes: &Sizes, server: &mut Server) -> Result<Measurement> {
        let run = self.run_to_the_end(sizes, server);
        timeout(Duration::from_secs(sizes.deadline), run)
            .await
            .ok()
            .with_context(|| format!("not done in {} s", sizes.deadline))?
    }

    async fn run_to_the_end(self, sizes: &Sizes, server: &mut Server) -> Result<Measurement> {
        let rooms = Shape { clients: 4, typists: 4, keys: 40, pace: per_second(5), cursors: true };
        let (documents, shape) = match self {
            Self::Rooms => (100, rooms),
            Self::ManyRooms => (500, rooms),
            Self::Hot => (1, Shape { clients: 500, typists: 20, keys: 80, pace: per_second(10), cursors: false }),
            Self::Flood => {
                (1, Shape { clients: 54, typists: 4, keys: 10_000, pace: Pace::InFlight(128), cursors: false })
            }
            Self::Idle => {
                let pace = Pace::Every(Duration::from_secs(5));
                (1_000, Shape { clients: 10, typists: 1, keys: 1, pace, cursors: false })
            }
            Self::Cold => return cold_open(server, sizes.keys.unwrap_or(125_000)).await,
            Self::Join => return join(server, sizes.clients.unwrap_or(200), sizes.document_bytes).await,
        };
        let clients = sizes.clients.unwrap_or(shape.clients);
        let shape = Shape {
            clients,
            typists: sizes.typists.unwrap_or(shape.typists).min(clients),
            keys: sizes.keys.unwrap_or(shape.keys),
            pace: sizes.rate.map(per_second).or(sizes.in_flight.map(Pace::InFlight)).unwrap_or(shape.pace),
            ..shape
        };
        typing(server, sizes.documents.unwrap_or(documents), shape).await
    }
}

async fn typing(server: &Server, documents: usize, shape: Shape) -> Result<Measurement> {
    let warm_up = shape.keys / 4;
    let shape = Shape { keys: warm_up + shape.keys, ..shape };
    let open = |number| Room::open(server, format!("room-{number}"), shape, StdRng::seed_from_u64(number as u64));
    let mut rooms: Vec<_> = stream::iter(0..documents).map(open).buffered(AT_ONCE).try_collect().await?;

    deliver(&mut rooms, 0..warm_up).await?;
    rooms.iter().for_each(|room| drop(room.take_latencies()));
    let ((), usage) = server.measure(deliver(&mut rooms, warm_up..shape.keys)).await?;

    for room in rooms.iter().step_by(documents.div_ceil(AT_ONCE)) {
        room.check_convergence(server).await?;
    }
    Ok(Measurement::new(usage, rooms.iter().flat_map(Room::take_latencies).collect()))
}

/// Types the keys in every room, and waits until each has reached every other client.
async fn deliver(rooms: &mut [Room], keys: Range<usize>) -> Result<()> {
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

/// Four clients type, as in the flood, and the server is killed once it has had time to save.
async fn cold_open(server: &mut Server, keys: usize) -> Result<Measurement> {
    let shape = Shape { clients: 4, typists: 4, keys, pace: Pace::InFlight(128), cursors: false };
    let mut rooms = [Room::open(server, "cold".into(), shape, StdRng::seed_from_u64(0)).await?];
    deliver(&mut rooms, 0..keys).await?;
    let expected = documents::read(Connection::join(server, "cold").await?.1)?;
    server.restart().await?;
    let ((latency, updates, _), usage) = server.measure(timed_join(server, "cold")).await?;
    ensure!(documents::read(updates)? == expected, "the restarted server gave another document");
    Ok(Measurement::new(usage, vec![latency]))
}

async fn timed_join(server: &Server, document: &str) -> Result<(Duration, Vec<Bytes>, Connection)> {
    let start = Instant::now();
    let (connection, updates) = Connection::join(server, document).await?;
    Ok((start.elapsed(), updates, connection))
}

async fn join(server: &Server, clients: usize, bytes: usize) -> Result<Measurement> {
    let document = documents::revised(bytes, &mut StdRng::seed_from_u64(0));
    let _author = upload(server, "big", &document).await?;
    let (mut joined, usage) = server.measure(try_join_all((0..clients).map(|_| timed_join(server, "big")))).await?;

    let latencies = joined.iter().map(|(latency, ..)| *latency).collect();
    let expected = documents::read([document.snapshot()])?;
    joined.dedup_by(|(_, updates, _), (_, same, _)| updates == same);
    for (_, updates, _) in &joined {
        ensure!(documents::read(updates)? == expected, "a client got another document");
    }
    Ok(Measurement::new(usage, latencies))
}
