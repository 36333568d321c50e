//! Locks by name, for requests that must not overlap.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

#[derive(Default)]
pub struct Turns(Mutex<HashMap<String, Weak<AsyncMutex<()>>>>);

impl Turns {
    /// Waits for those who asked for this name earlier. The turn lasts until the guard is dropped.
    pub async fn take(&self, name: String) -> OwnedMutexGuard<()> {
        self.queue(name).lock_owned().await
    }

    fn queue(&self, name: String) -> Arc<AsyncMutex<()>> {
        let mut queues = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if queues.len() == queues.capacity() {
            queues.retain(|_, queue| queue.strong_count() > 0);
        }
        let slot = queues.entry(name).or_default();
        let queue = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&queue);
        queue
    }
}
