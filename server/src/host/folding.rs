//! Makes a large document's answer for new clients from its stored log, on a thread of its own.

use std::future::pending;
use std::sync::Arc;

use bytes::Bytes;
use tokio::task::{JoinHandle, spawn_blocking};

use crate::common::DocName;
use crate::common::memory::Memory;
use crate::document::StateAnswer;
use crate::store::Storage;

/// The fold of a larger log waits until there is memory for it.
const FREE_LOG_BYTES: usize = 4 << 20;
/// A fold holds the same bytes as the log, as one update, and as that update's pieces.
const COPIES_IN_A_FOLD: usize = 3;
/// So many answers count as part of the open document. Readers that stall could keep any number of them in memory, so
/// further ones count against the budget for transfers.
const FREE_ANSWERS: usize = 2;

#[derive(Default)]
pub struct LogFolding {
    job: Option<JoinHandle<Option<StateAnswer>>>,
    /// While the document is being built, its log cannot change, and a fold need not read it again.
    unchanged_log: Option<Vec<Bytes>>,
    /// Each answer that is still in memory holds a clone.
    answers: Arc<()>,
}

impl LogFolding {
    pub fn set_unchanged_log(&mut self, log: Option<Vec<Bytes>>) {
        self.unchanged_log = log;
    }

    pub fn is_running(&self) -> bool {
        self.job.is_some()
    }

    /// Gives up an earlier fold.
    pub fn start(&mut self, doc: &DocName, log_bytes: usize, storage: &Storage, memory: &Memory) {
        let needed = if log_bytes > FREE_LOG_BYTES { log_bytes } else { 0 };
        let kept = if Arc::strong_count(&self.answers) > FREE_ANSWERS { needed } else { 0 };
        let (doc, storage, memory) = (doc.clone(), storage.clone(), memory.clone());
        let (log, counter) = (self.unchanged_log.clone(), self.answers.clone());
        let job = async move {
            let transfer = memory.transfers.reserve(&doc, kept).await.ok()?;
            let work = memory.work.reserve(&doc, needed * COPIES_IN_A_FOLD).await.ok()?;
            let log = match log {
                Some(log) => log,
                None => read_log(doc, storage).await?,
            };
            // Not as part of the read, since only a few of those run at once.
            let (answer, _work) = spawn_blocking(move || (StateAnswer::of_log(&log), work)).await.ok()?;
            Some(answer?.guarded_by((counter, transfer)))
        };
        self.job.replace(tokio::spawn(job)).inspect(JoinHandle::abort);
    }

    /// Waits for ever if no fold is running. None if the log could not be read.
    pub async fn finished(&mut self) -> Option<StateAnswer> {
        let Some(job) = &mut self.job else { return pending().await };
        let answer = job.await;
        self.job = None;
        answer.ok()?
    }
}

impl Drop for LogFolding {
    fn drop(&mut self) {
        self.job.iter().for_each(JoinHandle::abort);
    }
}

async fn read_log(doc: DocName, storage: Storage) -> Option<Vec<Bytes>> {
    storage.flush().await.ok()?;
    Some(storage.read(move |store| store.document(&doc)).await.ok()?.updates)
}
