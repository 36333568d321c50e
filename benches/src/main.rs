//! Starts each server on a core of its own, puts the same load on it over loopback, and prints a table.

mod chart;
mod connection;
mod documents;
mod fleet;
mod guard;
mod histories;
mod joining;
mod launcher;
mod pairs;
mod process;
mod real;
mod relay;
mod report;
mod room;
mod scenario;
mod server;
mod soak;
mod typing;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};

use launcher::Launcher;
use real::RealDocuments;
use report::Row;
use scenario::{Scenario, Sizes};
use server::Product;

/// The server's allocator, so that the guard is timed as it runs there.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Compares yfork with other Yjs servers. `benches/run` installs them and pins this program to another core.
#[derive(Parser)]
struct Cli {
    /// The scenarios to run [default: all]
    scenarios: Vec<Scenario>,

    /// The servers to compare
    #[arg(long, value_delimiter = ',', default_value = "yfork,y-sweet,hocuspocus,y-websocket,bare-relay")]
    servers: Vec<Product>,

    /// Run the servers in turn so many times, and report each one's median run by CPU
    #[arg(long, default_value = "1")]
    rounds: NonZeroUsize,

    /// Also draw the CPU figures as an SVG chart
    #[arg(long, value_name = "FILE")]
    chart: Option<std::path::PathBuf>,

    /// Time the update guard alone instead, with no server
    #[arg(long)]
    guard: bool,

    /// Be the bare relay at this address
    #[arg(long, hide = true)]
    relay: Option<std::net::SocketAddr>,

    #[command(flatten)]
    launcher: Launcher,

    #[command(flatten)]
    sizes: Sizes,

    #[command(flatten)]
    real_documents: RealDocuments,
}

fn main() -> anyhow::Result<ExitCode> {
    let cli = Cli::parse();
    if cli.guard {
        return guard::print_table().map(|()| ExitCode::SUCCESS);
    }
    let scenarios = if cli.scenarios.is_empty() { Scenario::value_variants() } else { &cli.scenarios };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    if let Some(address) = cli.relay {
        return tokio::task::LocalSet::new().block_on(&runtime, relay::serve(address)).map(|()| ExitCode::SUCCESS);
    }
    if cli.real_documents.is_wanted() {
        return runtime
            .block_on(cli.real_documents.print_table(&cli.launcher, &cli.servers))
            .map(|()| ExitCode::SUCCESS);
    }
    let mut rows = Vec::new();
    for &scenario in scenarios {
        let products = Vec::from_iter(cli.servers.iter().copied().filter(|product| scenario.suits(*product)));
        let mut runs = Vec::new();
        for &product in products.iter().cycle().take(products.len() * cli.rounds.get()) {
            // Dropping the task set closes the run's sockets.
            let result = tokio::task::LocalSet::new().block_on(&runtime, async {
                let mut server = cli.launcher.start(product).await?;
                scenario.run(&cli.sizes, &mut server).await
            });
            let run = Row { scenario, product, result };
            eprintln!("{}", run.line(&[]));
            runs.push(run);
        }
        let median_of = |product| Row::median(runs.extract_if(.., |run| run.product == product).collect());
        rows.extend(products.into_iter().filter_map(median_of));
    }
    report::print_table(&rows);
    if let Some(file) = &cli.chart {
        std::fs::write(file, chart::draw(&rows))?;
    }
    let yfork_failed = rows.iter().any(|row| row.product.is_yfork() && row.result.is_err());
    Ok(if yfork_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
