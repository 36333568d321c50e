//! Starts each product with its default settings.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::Signal;
use tempfile::TempDir;

use crate::process::{Process, free_address};
use crate::server::{Product, SECRET, Server, token};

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
        let data = folder.path().join("data");
        let token = if product.is_yfork() { token(&self.yfork, "bench")? } else { String::new() };
        let redis = if product.is_cluster() { Some(self.start_redis(folder.path()).await?) } else { None };
        let postgres = if product == Product::YforkCluster { Some(start_postgres().await?) } else { None };
        let mut nodes = Vec::new();
        for _ in 0..if product.is_cluster() { 2 } else { 1 } {
            let address = free_address()?;
            let mut command = self.command(product, address, &data);
            if let Some(redis) = &redis {
                command.env("YFORK_REDIS", format!("redis://{}", redis.address));
            }
            if let Some((postgres, _)) = &postgres {
                command.env("YFORK_POSTGRES", format!("postgres://postgres@{}/postgres", postgres.address));
            }
            nodes.push(Process::start(command, address, folder.path()).await?);
        }
        let (yfork, profile) = (self.yfork.clone(), self.profile.clone());
        Ok(Server { product, token, nodes, redis, _postgres: postgres, turn: 0.into(), yfork, profile, folder })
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
        let (mut command, node) = (self.pinned(), self.peers.join("bin/node"));
        match product {
            Product::Yfork | Product::YforkHocuspocus | Product::YforkCluster => {
                // One token stands in for every user.
                command.env("YFORK_MAX_USER_CONNECTIONS", "100000");
                command.arg(&self.yfork).args(["serve", "--listen", &address.to_string(), "--data"]).arg(data)
            }
            Product::BareRelay => {
                command.arg(format!("/proc/{}/exe", std::process::id())).arg(format!("--relay={address}"))
            }
            Product::YSweet => {
                let y_sweet = self.peers.join("bin/y-sweet");
                command.arg(y_sweet).args(["serve", "--prod", "--host", &host, "--port", &port]).arg(data)
            }
            Product::Hocuspocus | Product::HocuspocusCluster => {
                command.arg(node).arg(self.peers.join("hocuspocus.mjs")).arg(port).arg(data)
            }
            Product::YWebsocket => {
                let script = self.peers.join("node_modules/@y/websocket-server/src/server.js");
                command.arg(node).arg(script).env("HOST", host).env("PORT", port).env("YPERSISTENCE", data)
            }
        };
        command
    }
}

/// It shares the load's core.
async fn start_postgres() -> Result<(Process, TempDir)> {
    let (address, folder) = (free_address()?, TempDir::new()?);
    let mut command = Command::new("tests/support/postgres.sh");
    command.arg(folder.path()).arg(address.port().to_string());
    let mut postgres = Process::start(command, address, folder.path()).await?;
    // This signal ends its children too.
    postgres.ended_by = Signal::SIGQUIT;
    // It listens a moment before it takes connections.
    tokio::time::sleep(Duration::from_secs(1)).await;
    Ok((postgres, folder))
}
