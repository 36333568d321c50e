//! Starts the servers, and reads what they use.

use std::cell::Cell;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;
use tokio::time::sleep;

use crate::process::{Process, free_address};

const SECRET: &str = "a-secret-that-only-this-benchmark-uses";
/// y-sweet and Hocuspocus save at least every ten seconds.
const SLOWEST_SAVE: Duration = Duration::from_secs(11);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Product {
    Yfork,
    /// yfork, spoken to in Hocuspocus's framing
    YforkHocuspocus,
    YSweet,
    Hocuspocus,
    YWebsocket,
    /// Two yfork nodes on Redis and PostgreSQL, with clients spread over them
    YforkCluster,
    /// Two Hocuspocus nodes with its Redis extension
    HocuspocusCluster,
}

impl Product {
    pub fn is_yfork(self) -> bool {
        matches!(self, Self::Yfork | Self::YforkHocuspocus | Self::YforkCluster)
    }

    pub fn speaks_hocuspocus(self) -> bool {
        matches!(self, Self::Hocuspocus | Self::YforkHocuspocus | Self::HocuspocusCluster)
    }

    fn is_cluster(self) -> bool {
        matches!(self, Self::YforkCluster | Self::HocuspocusCluster)
    }
}

#[derive(clap::Args)]
pub struct Launcher {
    /// The yfork binary
    #[arg(long, env = "YFORK_BIN", value_name = "FILE", default_value = "target/release/yfork")]
    yfork: PathBuf,

    /// Where the other servers are installed
    #[arg(long, value_name = "DIR", default_value = "benches/peers")]
    peers: PathBuf,

    /// Where the servers store their documents. It should be a real disk, since yfork syncs to it
    #[arg(long, value_name = "DIR", default_value = "target")]
    scratch: PathBuf,

    /// The cores for the server, as taskset lists them
    #[arg(long, value_name = "LIST", default_value = "0")]
    server_cores: String,

    /// A scratch database for yfork-cluster. Its CPU is not counted; that of Redis, which is started from PATH, is
    #[arg(long, value_name = "URL")]
    postgres: Option<String>,

    /// Record the measured part of the last run with perf
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
}

impl Launcher {
    /// Starts a server with its default settings and an empty store, and waits until it listens.
    pub async fn start(&self, product: Product) -> Result<Server> {
        let folder = TempDir::with_prefix_in("bench-", &self.scratch)?;
        let data = folder.path().join("data");
        let token = if product.is_yfork() { token(&self.yfork, "bench")? } else { String::new() };
        let redis = if product.is_cluster() { Some(self.start_redis(folder.path()).await?) } else { None };
        let mut nodes = Vec::new();
        for _ in 0..if product.is_cluster() { 2 } else { 1 } {
            let address = free_address()?;
            let mut command = self.command(product, address, &data);
            if let Some(redis) = &redis {
                command.env("YFORK_REDIS", format!("redis://{}", redis.address));
            }
            if product == Product::YforkCluster {
                command.env("YFORK_POSTGRES", self.postgres.as_ref().context("yfork-cluster needs --postgres")?);
            }
            nodes.push(Process::start(command, address, folder.path()).await?);
        }
        let (yfork, profile) = (self.yfork.clone(), self.profile.clone());
        Ok(Server { product, token, nodes, redis, turn: Cell::new(0), yfork, profile, folder })
    }

    async fn start_redis(&self, folder: &Path) -> Result<Process> {
        let (address, mut command) = (free_address()?, self.pinned());
        command.args(["redis-server", "--bind", "127.0.0.1", "--save", "", "--port", &address.port().to_string()]);
        Process::start(command, address, folder).await
    }

    fn pinned(&self) -> Command {
        let mut command = Command::new("taskset");
        command.args(["-c", &self.server_cores]).env("YFORK_SECRET", SECRET);
        command
    }

    fn command(&self, product: Product, address: SocketAddr, data: &Path) -> Command {
        let (host, port) = (address.ip().to_string(), address.port().to_string());
        let mut command = self.pinned();
        match product {
            Product::Yfork | Product::YforkHocuspocus | Product::YforkCluster => {
                command.arg(&self.yfork).args(["serve", "--listen", &address.to_string(), "--data"]).arg(data)
            }
            Product::YSweet => {
                let y_sweet = self.peers.join("bin/y-sweet");
                command.arg(y_sweet).args(["serve", "--prod", "--host", &host, "--port", &port]).arg(data)
            }
            Product::Hocuspocus | Product::HocuspocusCluster => {
                command.arg("node").arg(self.peers.join("hocuspocus.mjs")).arg(port).arg(data)
            }
            Product::YWebsocket => {
                let script = self.peers.join("node_modules/@y/websocket-server/src/server.js");
                command.arg("node").arg(script).env("HOST", host).env("PORT", port).env("YPERSISTENCE", data)
            }
        };
        command
    }
}

fn token(yfork: &Path, user: &str) -> Result<String> {
    let output = Command::new(yfork).args(["token", "--user", user]).env("YFORK_SECRET", SECRET).output();
    let output = output.with_context(|| format!("cannot run {}", yfork.display()))?;
    ensure!(output.status.success(), "no token: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

/// A running server. Dropping it ends its processes and removes its store.
pub struct Server {
    pub product: Product,
    pub token: String,
    nodes: Vec<Process>,
    redis: Option<Process>,
    /// How many clients have been given a node.
    turn: Cell<usize>,
    yfork: PathBuf,
    profile: Option<PathBuf>,
    folder: TempDir,
}

/// What a server used.
pub struct Usage {
    /// User and system time of all threads, during the measured work.
    pub cpu: Duration,
    /// Since it started.
    pub peak_mebibytes: f64,
}

impl Server {
    /// The next node's address.
    pub fn address(&self) -> SocketAddr {
        self.nodes[self.turn.replace(self.turn.get() + 1) % self.nodes.len()].address
    }

    pub fn token_for(&self, user: &str) -> Result<String> {
        token(&self.yfork, user)
    }

    /// The next node's address, and the document's URL there.
    pub fn locate(&self, document: &str) -> (SocketAddr, String) {
        let address = self.address();
        let path = match self.product {
            Product::Yfork => format!("sync/{document}?token={}", self.token),
            // The database outlives a run, so each run has its own names.
            Product::YforkCluster => format!("sync/{}/{document}?token={}", self.nodes[0].pid(), self.token),
            Product::YforkHocuspocus => "hocuspocus".into(),
            Product::YSweet => format!("d/{document}/ws/{document}"),
            Product::Hocuspocus | Product::HocuspocusCluster => String::new(),
            Product::YWebsocket => document.into(),
        };
        (address, format!("ws://{address}/{path}"))
    }

    /// Gives the server time to save, kills it, and starts it again on the same store.
    pub async fn restart(&mut self) -> Result<()> {
        sleep(SLOWEST_SAVE).await;
        self.settle().await?;
        for node in &mut self.nodes {
            node.restart(self.folder.path()).await?;
        }
        Ok(())
    }

    fn processes(&self) -> impl Iterator<Item = &Process> {
        self.nodes.iter().chain(&self.redis)
    }

    /// Lets the server finish what came before, then runs `work` and reports what the server used for it.
    pub async fn measure<T>(&self, work: impl Future<Output = Result<T>>) -> Result<(T, Usage)> {
        let profiler = self.profile.as_deref().map(|file| self.start_profiler(file)).transpose()?;
        self.settle().await?;
        let before = self.cpu()?;
        let result = work.await;
        let after = self.cpu();
        if let Some(mut profiler) = profiler {
            kill(Pid::from_raw(profiler.id().cast_signed()), Signal::SIGINT)?;
            profiler.wait()?;
        }
        Ok((result?, Usage { cpu: after? - before, peak_mebibytes: self.peak_mebibytes()? }))
    }

    fn start_profiler(&self, file: &Path) -> Result<Child> {
        let arguments = ["record", "--quiet", "-g", "-p", &self.nodes[0].pid().to_string(), "-o"];
        Command::new("perf").args(arguments).arg(file).spawn().context("cannot run perf")
    }

    async fn settle(&self) -> Result<()> {
        const PAUSE: Duration = Duration::from_millis(300);
        for _ in 0..20 {
            let before = self.cpu()?;
            sleep(PAUSE).await;
            if self.cpu()? - before < PAUSE / 20 {
                break;
            }
        }
        Ok(())
    }

    fn cpu(&self) -> Result<Duration> {
        self.processes().map(Process::cpu).sum()
    }

    /// The resident memory now.
    pub fn mebibytes(&self) -> Result<f64> {
        self.processes().map(|process| process.mebibytes("VmRSS:")).sum()
    }

    fn peak_mebibytes(&self) -> Result<f64> {
        self.processes().map(|process| process.mebibytes("VmHWM:")).sum()
    }
}
