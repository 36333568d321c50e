//! The body of a provider's answer, read on a task of its own.
//!
//! A provider sends a chunk for every few bytes of output, and waking the run for each costs more than reading it.

use std::time::Duration;

use bytes::Bytes;
use reqwest::Response;
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};

use super::error::ModelError;

/// Chunks that come faster than this share a piece. One that follows a pause is passed on at once.
const GATHER_TIME: Duration = Duration::from_millis(1);
const PIECE_BYTES: usize = 32 << 10;

/// Dropping it hangs up.
pub struct Download {
    pieces: Receiver<Result<Bytes, ModelError>>,
    task: JoinHandle<()>,
    /// How long the provider may stay silent.
    patience: Duration,
}

impl Download {
    pub fn new(response: Response, patience: Duration) -> Self {
        let (sender, pieces) = channel(1);
        Self { pieces, task: tokio::spawn(pass_on(response, sender)), patience }
    }

    /// The next bytes, or none at the end.
    pub async fn next(&mut self) -> Result<Option<Bytes>, ModelError> {
        timeout(self.patience, self.pieces.recv()).await.map_err(|_| ModelError::Silent)?.transpose()
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn pass_on(mut response: Response, pieces: Sender<Result<Bytes, ModelError>>) {
    let (mut has_more, mut next_send) = (Ok(true), Instant::now());
    while matches!(has_more, Ok(true)) {
        let mut piece = Vec::new();
        has_more = fill(&mut piece, 1, &mut response).await;
        if matches!(has_more, Ok(true)) && Instant::now() < next_send {
            has_more = timeout_at(next_send, fill(&mut piece, PIECE_BYTES, &mut response)).await.unwrap_or(Ok(true));
        }
        next_send = Instant::now() + GATHER_TIME;
        if !piece.is_empty() {
            let _ = pieces.send(Ok(piece.into())).await;
        }
    }
    if let Err(error) = has_more {
        let _ = pieces.send(Err(if error.is_timeout() { ModelError::Silent } else { ModelError::Cut })).await;
    }
}

/// Reads until `piece` has so many bytes. False means that the body has ended.
async fn fill(piece: &mut Vec<u8>, bytes: usize, response: &mut Response) -> reqwest::Result<bool> {
    while piece.len() < bytes {
        let Some(chunk) = response.chunk().await? else { return Ok(false) };
        piece.extend_from_slice(&chunk);
    }
    Ok(true)
}
