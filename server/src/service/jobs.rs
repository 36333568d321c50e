//! Conversions take many times their input's memory and a whole core, so each is admitted before it starts.

use std::num::NonZero;
use std::sync::LazyLock;

use tokio::sync::{Semaphore, SemaphorePermit};
use yfork_content::Format;
use yfork_yjs::history::MEMORY_PER_LOG_BYTE;

use super::Services;
use super::auth::Caller;
use crate::common::ApiError;
use crate::common::blocking::run_blocking;
use crate::common::memory::Reservation;

/// Jobs under this cost take milliseconds. They have their own queue for the cores, so no large job holds them up.
const QUICK_JOB_BYTES: usize = 8 << 20;

/// The limit on nodes keeps an import of any size under this.
const MAX_IMPORT_BYTES: usize = 400 << 20;

/// What to do, and the bytes of its input.
#[derive(Clone, Copy)]
pub enum Job {
    Import(Format, usize),
    /// With no format, the result is a Yjs update.
    Export(Option<Format>, usize),
    Restore(usize),
    /// The format and the bytes of the body, and the bytes of the document.
    Replace(Option<Format>, usize, usize),
    Authors(usize),
}

/// A job that may load its input and run.
pub struct AdmittedJob {
    _memory: Reservation,
    _core: SemaphorePermit<'static>,
}

impl Job {
    pub async fn admit(self, services: &Services, caller: &Caller) -> Result<AdmittedJob, ApiError> {
        static CORES: LazyLock<[Semaphore; 2]> = LazyLock::new(|| {
            [(); 2].map(|()| Semaphore::new(std::thread::available_parallelism().map_or(1, NonZero::get).max(2)))
        });
        let cost = self.peak_memory();
        let memory = services.memory.work.reserve(&caller.user, cost).await?;
        let core = CORES[usize::from(cost > QUICK_JOB_BYTES)].acquire().await.map_err(ApiError::internal)?;
        Ok(AdmittedJob { _memory: memory, _core: core })
    }

    /// The most that it takes with the densest input, which is a table of short cells.
    fn peak_memory(self) -> usize {
        match self {
            Self::Import(Format::Markdown | Format::Text, bytes) => bytes.saturating_mul(250).min(MAX_IMPORT_BYTES),
            Self::Import(_, bytes) => bytes.saturating_mul(120).min(MAX_IMPORT_BYTES),
            Self::Export(None, bytes) => bytes.saturating_mul(4),
            Self::Export(Some(_), bytes) => bytes.saturating_mul(15),
            Self::Replace(None, body, stored) => Self::Restore(body + stored).peak_memory(),
            Self::Replace(Some(format), body, stored) => {
                (Self::Import(format, body).peak_memory() + stored.saturating_mul(45)).min(2 * MAX_IMPORT_BYTES)
            }
            Self::Restore(bytes) | Self::Authors(bytes) => bytes.saturating_mul(MEMORY_PER_LOG_BYTE),
        }
    }
}

impl AdmittedJob {
    /// Runs off the runtime's threads. The job keeps its memory to the end, even if its request is dropped.
    pub async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let running = run_blocking(move || {
            let _admitted = self;
            work()
        });
        running.await.map_err(|_| ApiError::internal("the conversion failed"))?
    }
}
