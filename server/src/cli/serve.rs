//! The server's life: start, accept connections, drain.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::net::{TcpListener, TcpSocket};
use tokio::time::timeout;

use super::config::Config;
use super::welcome;
use crate::api::{self, AppState};
use crate::assistant::Assistant;
use crate::common::advice::Advise;
use crate::common::{allocator, clock};
use crate::service::auth::{Auth, Keys};
use crate::service::{Services, forks, webhooks};
use crate::store::{Sharing, Store};

/// Room for every client to reconnect at once after a restart.
const ACCEPT_BACKLOG: u32 = 8192;
/// How long requests and sockets have to end at shutdown.
const DRAIN_TIME: Duration = Duration::from_secs(5);

/// Serves until SIGTERM or Ctrl+C.
pub async fn run(config: Config) -> anyhow::Result<()> {
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let sharing = if config.redis.is_some() { Sharing::Cluster } else { Sharing::Alone };
    let parties = &config.auth.parties;
    let keys =
        if sharing == Sharing::Cluster { Keys::shared(parties) } else { Keys::load(&config.store.data, parties) }?;
    let store = config.store.open(sharing)?;
    // A store that cannot tell the time is damaged in more ways, which other reads report.
    clock::keep_steady(store.settled_time().unwrap_or_default())?;
    let state = start(&config, keys, store)?;
    if let Some(cluster) = &state.cluster {
        cluster.start(&state.as_node()).await?;
    }
    webhooks::start(&state, &config.webhooks)?;
    welcome::create(&state).await.context("cannot create the welcome document")?;
    let listener = listen(&config.listen, "--listen").await?;
    if let Some(address) = &config.metrics_listen {
        let listener = listen(address, "--metrics-listen").await?;
        tracing::info!(address = %listener.local_addr()?, "serving /metrics");
        tokio::spawn(api::accept_connections(Services::clone(&state), api::metrics_router(&state), listener));
    }
    let signal = stop_signal()?;
    welcome::announce(&state, listener.local_addr()?)?;
    serve(state, listener, signal).await
}

/// Puts the layers together over an open store.
pub fn start(config: &Config, keys: Keys, store: Arc<dyn Store>) -> anyhow::Result<AppState> {
    let services =
        Services::new(config.limits.clone(), Auth::new(keys, &config.auth)?, store, config.redis.as_deref())?;
    let assistant = Assistant::new(&config.assistant, services.clone())?;
    Ok(AppState::new(services, assistant, config.allowed_origins()))
}

/// Serves until `stop` resolves, then saves everything that was received.
pub async fn serve(state: AppState, listener: TcpListener, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
    let accepting = tokio::spawn(api::accept_connections(Services::clone(&state), api::router(&state), listener));
    let watched = state.clone();
    tokio::spawn(async move { watched.sockets.wake_on_news(&watched).await });
    tokio::spawn(forks::expire_idle_forks(Services::clone(&state)));
    tokio::spawn(crate::service::batches::finish_accepts(Services::clone(&state)));
    tokio::spawn(crate::service::versions::thin_versions(Services::clone(&state)));
    tokio::spawn(allocator::keep_returning_freed_memory());
    // This thread has done the start-up, and now sleeps until the end.
    allocator::return_freed_memory();
    stop.await;
    tracing::info!("shutting down");
    state.begin_stopping();
    let drained = async {
        let _ = accepting.await;
        let _ = state.socket_slots.acquire_many(state.limits.max_connections).await;
    };
    let _ = timeout(DRAIN_TIME, drained).await;
    state.documents.flush().await;
    if let Some(cluster) = &state.cluster {
        cluster.hand_over(&state.as_node()).await;
    }
    state.storage.close().await.context("the last edits were not saved")
}

async fn listen(address: &str, flag: &str) -> anyhow::Result<TcpListener> {
    let bound = bind(address).await;
    let advice = match bound.as_ref().map_err(io::Error::kind) {
        Err(ErrorKind::AddrInUse) => {
            format!("Stop the program that uses the port, or choose another with {flag} HOST:PORT.")
        }
        Err(ErrorKind::PermissionDenied) => format!("Choose a port above 1023 with {flag} HOST:PORT."),
        _ => format!("Give {flag} an address of this machine and a port, such as 127.0.0.1:1234 or 0.0.0.0:1234."),
    };
    bound.with_context(|| format!("cannot listen on {address}")).advise(&advice)
}

async fn bind(address: &str) -> io::Result<TcpListener> {
    let address = tokio::net::lookup_host(address).await?.next().ok_or(ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(ACCEPT_BACKLOG)
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // With a handler in place, a limit on file size fails the write, as a full disk does, instead of killing the server.
    drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { drop(interrupt.recv().await) })
}
