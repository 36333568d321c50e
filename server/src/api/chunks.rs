//! Hands a chunked body to its route many chunks at a time.
//!
//! A model's delta is a few bytes. hyper holds one chunk, and would wake the route, with every layer around it, for each.
//! Only chunks that have arrived already are gathered, so none is delayed.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::extract::Request;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, Fuse};
use parking_lot::Mutex;

/// Past either limit the route is woken, and other tasks get their turn.
const MAX_CHUNKS: usize = 256;
const MAX_BYTES: usize = 16 << 10;

/// Gathers for one connection. Its flag says that a chunk was just taken, so hyper must be polled for the next.
#[derive(Clone, Default)]
pub struct Gatherer(Arc<AtomicBool>);

impl Gatherer {
    /// Polls the connection, and at once again after each chunk.
    pub async fn drive<F: Future + Unpin>(&self, connection: &mut F) -> F::Output {
        poll_fn(|context| {
            loop {
                let polled = Pin::new(&mut *connection).poll(context);
                if polled.is_ready() || !self.0.swap(false, Ordering::Relaxed) {
                    return polled;
                }
            }
        })
        .await
    }

    /// Prepares a request of the connection that [`Self::drive`] polls. Its answer must go through [`Gathering::answer`].
    pub fn begin(&self, request: &mut Request) -> Gathering {
        let mut gathering = Gathering { has_taken: self.0.clone(), chunks: Weak::new() };
        if request.body().size_hint().exact().is_none() {
            let chunks = Arc::new(Mutex::new(Chunks::new(std::mem::take(request.body_mut()))));
            gathering.chunks = Arc::downgrade(&chunks);
            *request.body_mut() = Body::from_stream(stream::poll_fn(move |context| chunks.lock().poll_next(context)));
        }
        gathering
    }
}

/// Gathers for one request.
pub struct Gathering {
    has_taken: Arc<AtomicBool>,
    /// Weak, since hyper must learn when a route drops its body.
    chunks: Weak<Mutex<Chunks>>,
}

impl Gathering {
    /// Polls the route only once no more chunks are at hand.
    pub async fn answer<F: Future>(self, route: F) -> F::Output {
        let mut route = pin!(route);
        poll_fn(|context| {
            if self.chunks.upgrade().is_some_and(|chunks| chunks.lock().gather(context)) {
                self.has_taken.store(true, Ordering::Relaxed);
                return Poll::Pending;
            }
            route.as_mut().poll(context)
        })
        .await
    }
}

struct Chunks {
    arriving: Fuse<BodyDataStream>,
    gathered: Vec<u8>,
    count: usize,
    /// It came after the gathered bytes.
    error: Option<axum::Error>,
    /// Set while the route waits for the body. Nothing is read before it asks.
    reader: Option<Waker>,
}

impl Chunks {
    fn new(body: Body) -> Self {
        Self { arriving: body.into_data_stream().fuse(), gathered: Vec::new(), count: 0, error: None, reader: None }
    }

    /// Takes a chunk for a reader on this task, and says whether there was one.
    fn gather(&mut self, context: &mut Context) -> bool {
        let has_room = self.count < MAX_CHUNKS && self.gathered.len() < MAX_BYTES && self.error.is_none();
        if !has_room || !self.reader.as_ref().is_some_and(|reader| reader.will_wake(context.waker())) {
            return false;
        }
        let Poll::Ready(Some(next)) = self.arriving.poll_next_unpin(context) else { return false };
        self.count += 1;
        match next {
            Ok(chunk) => self.gathered.extend_from_slice(&chunk),
            Err(error) => self.error = Some(error),
        }
        true
    }

    fn poll_next(&mut self, context: &mut Context) -> Poll<Option<Result<Bytes, axum::Error>>> {
        (self.count, self.reader) = (0, None);
        if !self.gathered.is_empty() {
            return Poll::Ready(Some(Ok(std::mem::take(&mut self.gathered).into())));
        }
        if let Some(error) = self.error.take() {
            return Poll::Ready(Some(Err(error)));
        }
        let next = self.arriving.poll_next_unpin(context);
        self.reader = next.is_pending().then(|| context.waker().clone());
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a route gets of chunks that are handed over as hyper does it: at most one for each poll of the connection.
    async fn received(chunks: Vec<Result<&'static str, &'static str>>) -> Vec<Result<Bytes, String>> {
        let (gatherer, (sender, mut receiver)) = (Gatherer::default(), tokio::sync::mpsc::channel(1));
        let mut request = Request::new(Body::from_stream(stream::poll_fn(move |context| receiver.poll_recv(context))));
        let gathering = gatherer.begin(&mut request);
        let route = request.into_body().into_data_stream().map(|it| it.map_err(|it| it.to_string())).collect();
        let mut answer = pin!(tokio::task::unconstrained(gathering.answer(route)));
        let (mut sender, mut chunks) = (Some(sender), chunks.into_iter());
        let mut connection = poll_fn(|context| {
            if let Some(room) = sender.clone().and_then(|it| it.try_reserve_owned().ok()) {
                sender = chunks.next().map(|chunk| room.send(chunk));
                context.waker().wake_by_ref();
            }
            answer.as_mut().poll(context)
        });
        gatherer.drive(&mut connection).await
    }

    #[tokio::test]
    async fn a_rush_of_chunks_arrives_whole_in_a_few_pieces() {
        let pieces = Vec::from_iter(received([Ok("ab"), Ok("c")].repeat(500)).await.into_iter().map(Result::unwrap));
        assert_eq!(pieces.concat(), b"abc".repeat(500));
        assert!(pieces.len() < 10 && pieces.iter().all(|piece| piece.len() <= 2 * MAX_CHUNKS));
    }

    #[tokio::test]
    async fn an_error_follows_the_bytes_before_it() {
        let pieces = received(vec![Ok("a"), Ok("b"), Ok("c"), Err("cut")]).await;
        assert_eq!(pieces, [Ok("a".into()), Ok("bc".into()), Err("cut".into())]);
    }
}
