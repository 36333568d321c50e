//! The server's life: start, accept connections, drain.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::config::Config;
use super::welcome;
use crate::api::websocket::linger;
use crate::api::{self, AppState};
use crate::assistant::Assistant;
use crate::common::advice::Advise;
use crate::service::auth::Keys;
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
    let keys = if sharing == Sharing::Cluster { Keys::shared() } else { Keys::load(&config.store.data) }?;
    let store = config.store.open(sharing)?;
    let state = start(&config, keys, store)?;
    if let Some(cluster) = &state.cluster {
        cluster.start(&state.as_node()).await?;
    }
    webhooks::start(&state, &config.webhooks)?;
    welcome::create(&state).await.context("cannot create the welcome document")?;
    let listener = listen(&config.listen).await?;
    let signal = stop_signal()?;
    welcome::announce(&state, listener.local_addr()?)?;
    serve(state, listener, signal).await
}

/// Puts the layers together over an open store.
pub fn start(config: &Config, keys: Keys, store: Arc<dyn Store>) -> anyhow::Result<AppState> {
    let services = Services::new(config.limits.clone(), keys, store, config.redis.as_deref())?;
    let assistant = Assistant::new(&config.assistant, services.clone())?;
    Ok(AppState::new(services, assistant, config.allowed_origins()))
}

/// Serves until `stop` resolves, then saves everything that was received.
pub async fn serve(state: AppState, listener: TcpListener, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
    let accepting = tokio::spawn(accept_connections(state.clone(), listener));
    tokio::spawn(forks::expire_idle_forks(Services::clone(&state)));
    tokio::spawn(crate::service::versions::thin_versions(Services::clone(&state)));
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

async fn listen(address: &str) -> anyhow::Result<TcpListener> {
    let bound = bind(address).await;
    let advice = match bound.as_ref().map_err(io::Error::kind) {
        Err(ErrorKind::AddrInUse) => "Stop the program that uses the port, or choose another with --listen HOST:PORT.",
        Err(ErrorKind::PermissionDenied) => "Choose a port above 1023 with --listen HOST:PORT.",
        _ => "Give --listen an address of this machine and a port, such as 127.0.0.1:1234 or 0.0.0.0:1234.",
    };
    bound.with_context(|| format!("cannot listen on {address}")).advise(advice)
}

async fn bind(address: &str) -> io::Result<TcpListener> {
    let address = tokio::net::lookup_host(address).await?.next().ok_or(ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(ACCEPT_BACKLOG)
}

/// Ends when the server is stopping and the last request has been answered.
async fn accept_connections(state: AppState, listener: TcpListener) {
    let router = api::router(&state);
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            () = state.stopping() => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(connections.spawn(serve_http(state.clone(), router.clone(), stream))),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}

async fn serve_http(state: AppState, router: Router, stream: TcpStream) {
    let _ = stream.set_nodelay(true);
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(state.limits.request_timeout)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut connection = connection.with_upgrades();
    tokio::select! {
        _ = &mut connection => {}
        () = state.stopping() => {
            std::pin::Pin::new(&mut connection).graceful_shutdown();
            return drop(connection.await);
        }
    }
    if let Some(parts) = connection.into_parts() {
        linger(parts.io.into_inner()).await;
    }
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
