//! Starts the servers, and reads what they use.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;
use tokio::time::sleep;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Product {
    Yfork,
    /// yfork, spoken to in Hocuspocus's framing
    YforkHocuspocus,
    YSweet,
    Hocuspocus,
    YWebsocket,
}

impl Product {
    pub fn is_yfork(self) -> bool {
        matches!(self, Self::Yfork | Self::YforkHocuspocus)
    }

    pub fn speaks_hocuspocus(self) -> bool {
        matches!(self, Self::Hocuspocus | Self::YforkHocuspocus)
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

    /// Record the measured part of the last run with perf
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
}

impl Launcher {
    /// Starts a server with its default settings and an empty store, and waits until it listens.
    pub async fn start(&self, product: Product) -> Result<Server> {
        let folder = TempDir::with_prefix_in("bench-", &self.scratch)?;
        let (data, log) = (folder.path().join("data"), folder.path().join("log"));
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let token = if product.is_yfork() { self.token(&data)? } else { String::new() };
        let mut command = self.command(product, address, &data);
        let process =
            command.stdout(Stdio::null()).stderr(File::create(&log)?).spawn().context("cannot run taskset")?;
        let mut server = Server { product, address, token, process, profile: self.profile.clone(), _folder: folder };
        for _ in 0..600 {
            if tokio::net::TcpStream::connect(address).await.is_ok() {
                return Ok(server);
            }
            ensure!(server.process.try_wait()?.is_none(), "the server ended: {:?}", fs::read_to_string(&log)?);
            sleep(Duration::from_millis(50)).await;
        }
        bail!("the server did not listen within 30 s")
    }

    fn command(&self, product: Product, address: SocketAddr, data: &Path) -> Command {
        let (host, port) = (address.ip().to_string(), address.port().to_string());
        let mut command = Command::new("taskset");
        command.args(["-c", &self.server_cores]);
        match product {
            Product::Yfork | Product::YforkHocuspocus => {
                command.arg(&self.yfork).args(["serve", "--listen", &address.to_string(), "--data"]).arg(data)
            }
            Product::YSweet => {
                let y_sweet = self.peers.join("bin/y-sweet");
                command.arg(y_sweet).args(["serve", "--prod", "--host", &host, "--port", &port]).arg(data)
            }
            Product::Hocuspocus => command.arg("node").arg(self.peers.join("hocuspocus.mjs")).arg(port).arg(data),
            Product::YWebsocket => {
                let script = self.peers.join("node_modules/@y/websocket-server/src/server.js");
                command.arg("node").arg(script).env("HOST", host).env("PORT", port).env("YPERSISTENCE", data)
            }
        };
        command
    }

    fn token(&self, data: &Path) -> Result<String> {
        let output = Command::new(&self.yfork).args(["token", "--user", "bench", "--data"]).arg(data).output();
        let output = output.with_context(|| format!("cannot run {}", self.yfork.display()))?;
        ensure!(output.status.success(), "no token: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    }
}

/// A running server. Dropping it ends the process and removes its store.
pub struct Server {
    pub product: Product,
    pub address: SocketAddr,
    pub token: String,
    process: Child,
    profile: Option<PathBuf>,
    _folder: TempDir,
}

/// What a server used.
pub struct Usage {
    /// User and system time of all threads, during the measured work.
    pub cpu: Duration,
    /// Since it started.
    pub peak_mebibytes: f64,
}

impl Server {
    pub fn url(&self, document: &str) -> String {
        let path = match self.product {
            Product::Yfork => format!("sync/{document}?token={}", self.token),
            Product::YforkHocuspocus => "hocuspocus".into(),
            Product::YSweet => format!("d/{document}/ws/{document}"),
            Product::Hocuspocus => String::new(),
            Product::YWebsocket => document.into(),
        };
        format!("ws://{}/{path}", self.address)
    }

    /// Lets the server finish what came before, then runs `work` and reports what the server used for it.
    pub async fn measure<T>(&self, work: impl Future<Output = Result<T>>) -> Result<(T, Usage)> {
        let profiler = self.profile.as_deref().map(|file| self.start_profiler(file)).transpose()?;
        self.settle().await?;
        let before = self.cpu()?;
        let result = work.await;
        let after = self.cpu();
        if let Some(mut profiler) = profiler {
            kill(pid(&profiler), Signal::SIGINT)?;
            profiler.wait()?;
        }
        Ok((result?, Usage { cpu: after? - before, peak_mebibytes: self.peak_mebibytes()? }))
    }

    fn start_profiler(&self, file: &Path) -> Result<Child> {
        let arguments = ["record", "--quiet", "-g", "-p", &self.process.id().to_string(), "-o"];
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
        Ok(nix::time::clock_getcpuclockid(pid(&self.process))?.now()?.into())
    }

    fn peak_mebibytes(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let field = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("the server ended")?;
        Ok(field.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn pid(process: &Child) -> Pid {
    Pid::from_raw(process.id().cast_signed())
}
