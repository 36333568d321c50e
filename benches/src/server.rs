//! A running server, and what it uses.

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

use crate::process::Process;

pub const SECRET: &str = "a-secret-that-only-this-benchmark-uses";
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
    /// Only reads and writes the sockets, in the scenarios with small rooms
    BareRelay,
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

    pub fn is_cluster(self) -> bool {
        matches!(self, Self::YforkCluster | Self::HocuspocusCluster)
    }
}

pub fn token(yfork: &Path, user: &str) -> Result<String> {
    let output = Command::new(yfork).args(["token", "--user", user]).env("YFORK_SECRET", SECRET).output();
    let output = output.with_context(|| format!("cannot run {}", yfork.display()))?;
    ensure!(output.status.success(), "no token: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

/// A running server. Dropping it ends its processes and removes its store.
pub struct Server {
    pub product: Product,
    pub token: String,
    pub nodes: Vec<Process>,
    pub redis: Option<Process>,
    /// With its folder. What it uses is not counted.
    pub _postgres: Option<(Process, TempDir)>,
    /// How many clients have been given a node.
    pub turn: Cell<usize>,
    pub yfork: PathBuf,
    pub profile: Option<PathBuf>,
    pub folder: TempDir,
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
            Product::Yfork | Product::YforkCluster => format!("sync/{document}?token={}", self.token),
            Product::YforkHocuspocus => "hocuspocus".into(),
            Product::YSweet => format!("d/{document}/ws/{document}"),
            Product::Hocuspocus | Product::HocuspocusCluster => String::new(),
            Product::YWebsocket | Product::BareRelay => document.into(),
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

    pub fn peak_mebibytes(&self) -> Result<f64> {
        self.processes().map(|process| process.mebibytes("VmHWM:")).sum()
    }
}
