//! What it costs a server to open real documents, to take keys in them, and to keep them open.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use futures_util::{StreamExt, stream};
use tokio::select;
use tokio::sync::Mutex;
use yfork_yjs::protocol::Message;
use yrs::updates::decoder::Decode;
use yrs::{Doc, ReadTxn, Snapshot, Transact, Update};

use crate::connection::{Connection, NOTHING};
use crate::fleet;
use crate::histories::{History, Sample};
use crate::launcher::Launcher;
use crate::pairs::{stay_connected, type_keys};
use crate::report::name;
use crate::server::{Product, Server};

/// Typing these takes longer than any server waits before it saves.
const KEYS: usize = 60;
const ACTIVE_AFTER: Duration = Duration::from_secs(3);
const QUIET_AFTER: Duration = Duration::from_secs(60);
/// A run spends most of its time waiting for its server to fall quiet, so the runs overlap.
const RUNS_AT_ONCE: usize = 6;

#[derive(clap::Args)]
#[command(next_help_heading = "Real documents")]
pub struct RealDocuments {
    /// Measure documents with these histories instead [default: all, and the traces only with --traces]
    #[arg(long, value_delimiter = ',', num_args = 0..)]
    real: Option<Vec<History>>,

    /// The folder that holds the editing traces
    #[arg(long, env = "YFORK_TRACES", value_name = "DIR")]
    traces: Option<PathBuf>,

    /// How many copies of the document are open at once
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    copies: u32,

    /// Instead open so many copies of the first history on yfork alone, and type in a twentieth of them
    #[arg(long, value_name = "COUNT", requires = "real", value_parser = clap::value_parser!(u32).range(1..))]
    fleet: Option<u32>,
}

/// For one document: KiB when active and when quiet, and the microseconds of CPU to open it and for a key.
struct Costs {
    figures: [f64; 4],
    /// How long the first key after the quiet minute took to arrive, in the median document.
    first_key: Duration,
}

impl RealDocuments {
    pub fn is_wanted(&self) -> bool {
        self.real.is_some()
    }

    pub async fn print_table(&self, launcher: &Launcher, products: &[Product]) -> Result<()> {
        let mut histories = self.real.clone().unwrap_or_default();
        if histories.is_empty() {
            histories
                .extend(History::value_variants().iter().filter(|it| it.trace().is_none() || self.traces.is_some()));
        }
        let sample_of = |history: History| history.sample(&self.traces.clone().unwrap_or_default(), KEYS + 2);
        if let Some(count) = self.fleet {
            let mut server = launcher.start(Product::YforkHocuspocus).await?;
            println!("{}", fleet::measure(&mut server, &sample_of(histories[0])?, count as usize).await?);
            return Ok(());
        }
        println!(
            "| History | Size (KiB) | Server | Active (KiB) | × yfork | Quiet (KiB) | × yfork | CPU to open (µs) | × yfork \
             | CPU for a key (µs) | × yfork | First key after quiet (ms) |\n|---|--:|---|{}",
            "--:|".repeat(9)
        );
        let samples =
            histories.iter().map(|history| Ok((*history, sample_of(*history)?))).collect::<Result<Vec<_>>>()?;
        let products = products.iter().copied().filter(|product| *product != Product::BareRelay);
        let (cores, copies) = (&Mutex::new(()), self.copies);
        let runs = samples.iter().flat_map(|sample| products.clone().map(move |product| (sample, product)));
        let mut results = stream::iter(runs)
            .map(|(subject @ (_, sample), product)| async move {
                (subject, product, measure(launcher, product, sample, copies, cores).await)
            })
            .buffered(RUNS_AT_ONCE);
        let mut yfork = None;
        while let Some(((history, sample), product, costs)) = results.next().await {
            let head = format!("| {} | {} | {} |", name(history), sample.document.len() >> 10, name(&product));
            match costs {
                Ok(costs) => {
                    if product == Product::Yfork {
                        yfork = Some((history, costs.figures));
                    }
                    println!("{head}{}", costs.cells(yfork.filter(|(of, _)| *of == history).map(|(_, base)| base)));
                }
                Err(error) if product.is_yfork() => return Err(error),
                Err(error) => println!("{head} failed: {error:#} |"),
            }
        }
        Ok(())
    }
}

impl Costs {
    fn cells(&self, yfork: Option<[f64; 4]>) -> String {
        let cell = |(column, figure): (usize, &f64)| {
            let ratio = yfork.map_or(String::new(), |base| format!("{:.1}", figure / base[column]));
            format!(" {figure:.0} | {ratio} |")
        };
        let cells: String = self.figures.iter().enumerate().map(cell).collect();
        format!("{cells} {:.1} |", self.first_key.as_secs_f64() * 1e3)
    }
}

/// A run holds `cores` whenever it gives its server work, so that only one server works at a time.
async fn measure(
    launcher: &Launcher,
    product: Product,
    sample: &Sample,
    copies: u32,
    cores: &Mutex<()>,
) -> Result<Costs> {
    let turn = cores.lock().await;
    let server = &mut launcher.start(product).await?;
    let names = Vec::from_iter((0..copies).map(|number| format!("real-{number}")));
    for name in &names {
        let (mut author, _) = Connection::join(server, name).await?;
        author.sender.send(Message::Update(&sample.document)).await?;
        author.sync(&sample.state, NOTHING).await?;
    }
    drop(turn);
    server.restart().await?;

    let turn = cores.lock().await;
    drop(Connection::join(server, "warm-up").await?);
    let (empty, server) = (server.mebibytes()?, &*server);

    let (writers, opening) = server.measure(open_cold(server, &names, sample)).await?;
    let mut pairs = Vec::new();
    for (name, writer) in names.iter().zip(writers) {
        let mut reader = Connection::open(server, name).await?;
        reader.sync(&sample.state, NOTHING).await?;
        pairs.push([writer, reader]);
    }
    let (_, typing) = server.measure(type_keys(&mut pairs, &sample.keys[1..=KEYS])).await?;
    drop(turn);
    stay_connected(&mut pairs, ACTIVE_AFTER).await?;
    let active = server.mebibytes()?;
    stay_connected(&mut pairs, QUIET_AFTER - ACTIVE_AFTER).await?;
    let quiet = server.mebibytes()?;

    let _turn = select! {
        turn = cores.lock() => turn,
        Err(error) = stay_connected(&mut pairs, Duration::MAX) => return Err(error),
    };
    let mut first_keys = type_keys(&mut pairs, &sample.keys[KEYS + 1..]).await?;
    first_keys.sort_unstable();

    let (_, stored) = Connection::join(server, &names[0]).await?;
    let written = [&sample.document].into_iter().chain(&sample.keys);
    ensure!(items_of(stored)? == items_of(written)?, "the server's copy diverged");
    let kibibytes = |mebibytes: f64| (mebibytes - empty) * 1024.0;
    let (opening, key) = (opening.cpu.as_secs_f64() * 1e6, typing.cpu.as_secs_f64() * 1e6 / KEYS as f64);
    let figures = [kibibytes(active), kibibytes(quiet), opening, key].map(|all| all / f64::from(copies));
    Ok(Costs { figures, first_key: first_keys[first_keys.len() / 2] })
}

/// Opens each document as a new client, and types a key in it.
async fn open_cold(server: &Server, names: &[String], sample: &Sample) -> Result<Vec<Connection>> {
    let mut writers = Vec::new();
    for name in names {
        let (mut writer, mut updates) = Connection::join(server, name).await?;
        // y-websocket answers with an empty document, and sends the content once it has loaded that.
        while updates.iter().all(|update| update == NOTHING) {
            updates.push(writer.receiver.next_update().await?);
        }
        writer.sender.send(Message::Update(&sample.keys[0])).await?;
        // The answer shows that the server has taken the key.
        writer.sync(&sample.state, NOTHING).await?;
        writers.push(writer);
    }
    Ok(writers)
}

/// Which items a client with these updates has, and which of them are deleted.
fn items_of(updates: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Snapshot> {
    let doc = Doc::new();
    let mut txn = doc.transact_mut();
    for update in updates {
        txn.apply_update(Update::decode_v1(update.as_ref())?)?;
    }
    Ok(txn.snapshot())
}
