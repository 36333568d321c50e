//! The body of a provider's answer, read on a task of its own.
//!
//! A provider sends a chunk for every few bytes of output, and waking the run for each costs more than reading it.

use std::future::ready;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use reqwest::Response;
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::error::ModelError;
use crate::common::deltas::Deltas;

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

async fn pass_on(response: Response, pieces: Sender<Result<Bytes, ModelError>>) {
    let mut failure = None;
    let until_failure = |_: &mut (), chunk: reqwest::Result<_>| ready(chunk.map_err(|it| failure = Some(it)).ok());
    let mut deltas = Deltas::new(response.bytes_stream().scan((), until_failure));
    while let Some(piece) = deltas.next_piece(PIECE_BYTES).await {
        let _ = pieces.send(Ok(piece)).await;
    }
    if let Some(error) = failure {
        let _ = pieces.send(Err(if error.is_timeout() { ModelError::Silent } else { ModelError::Cut })).await;
    }
}
