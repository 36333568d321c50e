//! Closes a socket when `--authorize-url` no longer gives the access that it joined with.

use tokio::task::AbortHandle;

use crate::common::Access;
use crate::host::mailbox::Seat;
use crate::service::auth::Caller;

/// Watches until it is dropped.
pub struct Recheck(AbortHandle);

impl Recheck {
    /// `None` for a token that names its own access, which cannot change.
    pub fn start(caller: &Caller, seat: &Seat, granted: Access) -> Option<Self> {
        caller.asks_the_app().then(|| {
            let (caller, doc, peer) = (caller.clone(), seat.doc.clone(), seat.peer.clone());
            let watching = async move { peer.close(caller.access_changed(&doc, granted).await.into()) };
            Self(tokio::spawn(watching).abort_handle())
        })
    }
}

impl Drop for Recheck {
    fn drop(&mut self) {
        self.0.abort();
    }
}
