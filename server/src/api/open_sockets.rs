//! The sockets that are open, to wake them when tokens are revoked or the server stops. Each would otherwise keep
//! room for two more waits, and set them up again after every message.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::host::socket::Outbox;
use crate::service::Services;

/// By their addresses.
#[derive(Default)]
pub struct OpenSockets(Mutex<FxHashMap<usize, Arc<Outbox>>>);

impl OpenSockets {
    pub fn add(&self, outbox: &Arc<Outbox>) {
        self.0.lock().insert(Arc::as_ptr(outbox).addr(), outbox.clone());
    }

    /// Says whether it was there.
    pub fn remove(&self, outbox: &Arc<Outbox>) -> bool {
        self.0.lock().remove(&Arc::as_ptr(outbox).addr()).is_some()
    }

    /// Ends when the server is stopping.
    pub async fn wake_on_news(&self, services: &Services) {
        let mut revocations = services.auth.revocations();
        loop {
            let is_stopping = services.is_stopping();
            self.0.lock().values().for_each(|outbox| outbox.wake());
            tokio::select! {
                () = services.stopping() => if is_stopping { return },
                _ = revocations.changed() => {}
            }
        }
    }
}
