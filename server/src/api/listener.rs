//! Accepts connections and speaks HTTP on them.

use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{Sleep, sleep, timeout};

use super::chunks::Gatherer;
use crate::service::Services;

/// How long a client that was told to go may stay silent before the server hangs up.
pub const LINGER: Duration = Duration::from_secs(2);
/// A backlog is cheaper in the server, where readers share its bytes, and a slow reader's progress shows sooner. Data
/// in flight is not limited by this.
#[cfg(target_os = "linux")]
const MAX_UNSENT_IN_KERNEL: u32 = 64 << 10;

/// Ends when the server is stopping and the last request has been answered.
pub async fn accept_connections(services: Services, router: Router, listener: TcpListener) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            () = services.stopping() => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(connections.spawn(serve_http(services.clone(), router.clone(), stream))),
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

async fn serve_http(services: Services, router: Router, stream: TcpStream) {
    let _ = stream.set_nodelay(true);
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(&stream).set_tcp_notsent_lowat(MAX_UNSENT_IN_KERNEL);
    let patience = services.limits.request_timeout;
    let stream = HttpStream { tcp: stream, patience, stall: None };
    let (router, gatherer) = (TowerToHyperService::new(router), Gatherer::default());
    let service = service_fn({
        let gatherer = gatherer.clone();
        move |request: Request<Incoming>| {
            let mut request = request.map(Body::new);
            gatherer.begin(&mut request).answer(router.call(request))
        }
    });
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(patience)
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades();
    tokio::select! {
        _ = gatherer.drive(&mut connection) => {}
        () = services.stopping() => {
            Pin::new(&mut connection).graceful_shutdown();
            return drop(gatherer.drive(&mut connection).await);
        }
    }
    if let Some(parts) = connection.into_parts() {
        hang_up(parts.io.into_inner().tcp, patience).await;
    }
}

/// Tells the client first, or it would send its next request on a connection that is only being drained.
async fn hang_up(mut client: TcpStream, limit: Duration) {
    let _ = client.shutdown().await;
    linger(client, limit).await;
}

/// Reads on while the client sends, for at most `limit`. Closing with bytes unread would reset the connection, and a
/// client that is still sending would never learn why it was refused.
pub async fn linger(mut client: impl AsyncRead + Unpin, limit: Duration) {
    let mut ignored = vec![0; 16 << 10];
    let reading = async { while let Ok(Ok(1..)) = timeout(LINGER, client.read(&mut ignored)).await {} };
    let _ = timeout(limit, reading).await;
}

/// A connection whose writes fail once the client has taken nothing for too long, which frees its answer.
pub struct HttpStream {
    pub tcp: TcpStream,
    patience: Duration,
    stall: Option<Pin<Box<Sleep>>>,
}

impl HttpStream {
    fn watch(&mut self, context: &mut Context, write: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        if write.is_ready() {
            self.stall = None;
            return write;
        }
        ready!(self.stall.get_or_insert_with(|| Box::pin(sleep(self.patience))).as_mut().poll(context));
        Poll::Ready(Err(ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for HttpStream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_read(context, buffer)
    }
}

impl AsyncWrite for HttpStream {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut self.tcp).poll_write_vectored(context, parts);
        self.watch(context, write)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_client_learns_of_the_end_while_its_connection_still_lingers() {
        let (listener, patience) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Duration::from_secs(60));
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let mut lingering = Box::pin(hang_up(listener.accept().await.unwrap().0, patience));
        assert!(lingering.as_mut().now_or_never().is_none());
        assert_eq!(timeout(patience, client.read(&mut [0])).await.unwrap().unwrap(), 0);
    }
}
