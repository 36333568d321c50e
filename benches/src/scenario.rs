//! The loads, and their sizes.

use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::RangedU64ValueParser;
use tokio::time::timeout;

use crate::documents::Habit;
use crate::joining::{self, Arrival};
use crate::report::Measurement;
use crate::room::{Pace, Shape};
use crate::server::{Product, Server};
use crate::{soak, typing};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Scenario {
    /// 100 documents of 4 clients, each typing 5 keys a second with a cursor update per key
    Rooms,
    /// The same in 500 documents
    ManyRooms,
    /// 500 clients in one document, 20 of them typing 10 keys a second
    Hot,
    /// The same with what stock clients add: a cursor update per key, which every client sends back
    HotStock,
    /// 4 writers with 128 keys in flight each, and 50 readers
    Flood,
    /// 200 clients open a 1.1 MB document at once; each counts as one delivery
    Join,
    /// The same while someone types 20 keys a second
    BusyJoin,
    /// 200 clients that have that document already reconnect at once
    Rejoin,
    /// 10,000 clients in 1,000 documents, with one key in each to show that they are still served
    Idle,
    /// One client opens a document of 500,000 keystrokes after a restart
    Cold,
    /// yfork alone: 18,000 clients for five minutes, a tenth of them typing, beside 200 streaming AI drafts
    Soak,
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
    #[arg(long, default_value_t = 400)]
    deadline: u64,
}

fn at_least(minimum: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(minimum..)
}

impl Scenario {
    pub fn suits(self, product: Product) -> bool {
        match product {
            Product::BareRelay => matches!(self, Self::Rooms | Self::ManyRooms),
            _ => self != Self::Soak || product == Product::Yfork,
        }
    }

    pub async fn run(self, sizes: &Sizes, server: &mut Server) -> Result<Measurement> {
        let run = timeout(Duration::from_secs(sizes.deadline), self.run_to_the_end(sizes, server));
        run.await.ok().with_context(|| format!("not done in {} s", sizes.deadline))?
    }

    async fn run_to_the_end(self, sizes: &Sizes, server: &mut Server) -> Result<Measurement> {
        let crowd = |arrival| joining::crowd(server, sizes.clients.unwrap_or(200), sizes.document_bytes, arrival);
        let shape = |clients, typists, keys, pace| Shape {
            clients,
            typists,
            keys,
            pace,
            cursors: matches!(self, Self::Rooms | Self::ManyRooms | Self::HotStock),
            echoes: self == Self::HotStock,
            habit: Habit::STEADY,
        };
        let (documents, shape) = match self {
            Self::Rooms => (100, shape(4, 4, 40, Pace::per_second(5))),
            Self::ManyRooms => (500, shape(4, 4, 40, Pace::per_second(5))),
            Self::Hot | Self::HotStock => (1, shape(500, 20, 80, Pace::per_second(10))),
            Self::Flood => (1, shape(54, 4, 10_000, Pace::InFlight(128))),
            Self::Idle => (1_000, shape(10, 1, 1, Pace::Every(Duration::from_secs(5)))),
            Self::Soak => (1_800, shape(10, 1, 600, Pace::per_second(2))),
            Self::Join => return crowd(Arrival::Fresh).await,
            Self::BusyJoin => return crowd(Arrival::WhileTyping).await,
            Self::Rejoin => return crowd(Arrival::Returning).await,
            Self::Cold => return joining::cold(server, sizes.keys.unwrap_or(125_000)).await,
        };
        let (documents, shape) = (sizes.documents.unwrap_or(documents), sizes.resize(shape));
        match self {
            Self::Soak => soak::measure(server, documents, shape).await,
            _ => typing::measure(server, documents, shape).await,
        }
    }
}

impl Sizes {
    fn resize(&self, shape: Shape) -> Shape {
        let clients = self.clients.unwrap_or(shape.clients);
        Shape {
            clients,
            typists: self.typists.unwrap_or(shape.typists).min(clients),
            keys: self.keys.unwrap_or(shape.keys),
            pace: self.rate.map(Pace::per_second).or(self.in_flight.map(Pace::InFlight)).unwrap_or(shape.pace),
            ..shape
        }
    }
}
