//! Runs slow work away from the runtime's threads.

use std::any::Any;

use tokio::task::{JoinError, spawn_blocking};

type Erased = Box<dyn Any + Send>;

/// Tokio's `spawn_blocking`, for callers that are generic: it would compile a whole task again for each of their types.
pub async fn run_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, JoinError> {
    let work: Box<dyn FnOnce() -> Erased + Send> = Box::new(|| Box::new(work()));
    Ok(*spawn_blocking(work).await?.downcast().expect("it is what the work returned"))
}
