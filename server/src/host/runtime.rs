//! The async runtime, the clock, and how long work is kept out of other tasks' way.

use std::time::Instant;

use tokio::runtime::{Builder, Runtime};

use crate::common::clock;
use crate::document::Now;

/// Each document may keep one thread busy. With fewer than there are such documents, the others would wait.
const MAX_THREADS: usize = 16_384;

pub fn build() -> std::io::Result<Runtime> {
    Builder::new_multi_thread().enable_all().max_blocking_threads(MAX_THREADS).build()
}

pub fn now() -> Now {
    Now { instant: Instant::now(), millis: clock::now_millis() }
}

/// Runs `work` on this thread. Unless it `is_quick`, the thread's other tasks move to another first.
pub fn run_work<T>(is_quick: bool, work: impl FnOnce() -> T) -> T {
    if is_quick { work() } else { tokio::task::block_in_place(work) }
}
