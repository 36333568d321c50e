//! A child process that listens on loopback.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::time::sleep;

pub fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?)
}

/// Dropping it ends the process.
pub struct Process {
    pub address: SocketAddr,
    pub ended_by: Signal,
    command: Command,
    child: Child,
}

impl Process {
    /// Runs the command with its log in `folder`, and waits until it listens on `address`.
    pub async fn start(mut command: Command, address: SocketAddr, folder: &Path) -> Result<Self> {
        let log = File::options().create(true).append(true).open(folder.join("log"))?;
        let spawned = command.stdout(Stdio::null()).stderr(log).spawn();
        let child = spawned.with_context(|| format!("cannot run {command:?}"))?;
        let mut process = Self { address, ended_by: Signal::SIGKILL, command, child };
        process.listening(folder).await?;
        Ok(process)
    }

    pub async fn restart(&mut self, folder: &Path) -> Result<()> {
        self.end();
        self.child = self.command.spawn()?;
        self.listening(folder).await
    }

    async fn listening(&mut self, folder: &Path) -> Result<()> {
        for _ in 0..600 {
            if tokio::net::TcpStream::connect(self.address).await.is_ok() {
                return Ok(());
            }
            ensure!(
                self.child.try_wait()?.is_none(),
                "the server ended: {:?}",
                fs::read_to_string(folder.join("log"))?
            );
            sleep(Duration::from_millis(50)).await;
        }
        bail!("the server did not listen within 30 s")
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    pub fn cpu(&self) -> Result<Duration> {
        Ok(nix::time::clock_getcpuclockid(self.pid())?.now()?.into())
    }

    /// One of the sizes in the kernel's status file.
    pub fn mebibytes(&self, label: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid()))?;
        let field = status.lines().find_map(|line| line.strip_prefix(label)).context("the server ended")?;
        Ok(field.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }

    fn end(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = kill(self.pid(), self.ended_by);
        }
        let _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}
