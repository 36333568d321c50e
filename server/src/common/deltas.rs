//! Joins a model's deltas into pieces, since handing each on by itself costs far more than its few bytes do.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::stream::Fuse;
use futures_util::{Stream, StreamExt};
use tokio::time::{Instant, timeout_at};

/// Deltas that come faster than this share a piece. One that follows a pause is passed on at once.
const GATHER_TIME: Duration = Duration::from_millis(1);

pub struct Deltas<S> {
    input: Fuse<S>,
    waiting: BytesMut,
    next_piece_at: Instant,
}

impl<S: Stream<Item = Bytes> + Unpin> Deltas<S> {
    pub fn new(input: S) -> Self {
        Self { input: input.fuse(), waiting: BytesMut::new(), next_piece_at: Instant::now() }
    }

    /// None once the input has ended.
    pub async fn next_piece(&mut self, max_bytes: usize) -> Option<Bytes> {
        self.read_ahead(1).await;
        if Instant::now() < self.next_piece_at {
            let _ = timeout_at(self.next_piece_at, self.read_ahead(max_bytes)).await;
        }
        self.next_piece_at = Instant::now() + GATHER_TIME;
        let piece = self.waiting.split_to(self.waiting.len().min(max_bytes));
        (!piece.is_empty()).then(|| piece.freeze())
    }

    /// Reads until so many bytes are waiting, or the input ends. Cancelling it loses nothing.
    pub async fn read_ahead(&mut self, bytes: usize) {
        while self.waiting.len() < bytes
            && let Some(delta) = self.input.next().await
        {
            self.waiting.extend_from_slice(&delta);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::stream;

    use super::*;

    #[tokio::test]
    async fn every_byte_comes_in_order_and_no_piece_is_too_long() {
        let mut deltas = Deltas::new(stream::iter(["", "a", "bcdefghij", "", "k"].map(Bytes::from)));
        let mut pieces = Vec::new();
        while let Some(piece) = deltas.next_piece(4).await {
            pieces.push(piece);
        }
        assert_eq!(pieces.concat(), b"abcdefghijk");
        assert!(pieces.iter().all(|piece| (1..=4).contains(&piece.len())));
    }
}
