//! Compacts a document's log on another thread.

use std::future::pending;
use std::panic::resume_unwind;

use tokio::task::JoinHandle;
use yfork_yjs::guard::Compaction;

use crate::common::DocName;
use crate::common::blocking::run_blocking;
use crate::common::memory::Pool;
use crate::document::CompactedLog;

#[derive(Default)]
pub struct Compacting(Option<JoinHandle<Box<CompactedLog>>>);

impl Compacting {
    /// It begins once the pool has room for it.
    pub fn start(&mut self, compaction: Compaction, doc: DocName, pool: Pool) {
        self.0 = Some(tokio::spawn(async move {
            let reservation = pool.reserve(&doc, compaction.memory()).await;
            let compacted = run_blocking(move || (CompactedLog::of(compaction), reservation)).await;
            Box::new(compacted.unwrap_or_else(|error| resume_unwind(Box::new(error))).0)
        }));
    }

    /// Waits for ever if none is running. A compaction that panics fails its document, as any other work would.
    pub async fn finished(&mut self) -> Box<CompactedLog> {
        let Some(job) = &mut self.0 else { return pending().await };
        let compacted = job.await;
        self.0 = None;
        compacted.unwrap_or_else(|error| resume_unwind(Box::new(error)))
    }
}

impl Drop for Compacting {
    fn drop(&mut self) {
        self.0.iter().for_each(JoinHandle::abort);
    }
}
