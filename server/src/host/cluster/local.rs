//! What the cluster needs of the node that it runs on.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::packet::Notice;
use crate::common::DocName;
use crate::document::Role;
use crate::document::commands::Call;
use crate::host::mailbox::Seat;
use crate::host::socket::Peer;
use crate::store::Storage;

const RETRY_AFTER: Duration = Duration::from_millis(200);

pub type LocalNode = Arc<dyn ClusterHost>;

/// No method waits for room in a mailbox, so that no document holds up the mail of the others.
pub trait ClusterHost: Send + Sync {
    fn join(&self, doc: DocName, peer: Peer, role: Role) -> Seat;

    fn post(&self, doc: &DocName, call: Box<Call>);

    /// Resolves once the document has handed all that it has received to the store.
    fn flush_one(&self, doc: &DocName) -> BoxFuture<'static, ()>;

    fn flush_all(&self) -> BoxFuture<'_, ()>;

    /// The cluster has changed, so every document's task must see whether it may go on.
    fn wake_all(&self);

    fn hear(&self, notice: Notice);

    /// Notices may have been lost, so those who follow forks must start afresh.
    fn interrupt_listeners(&self);

    fn storage(&self) -> &Storage;
}

/// Learns of the revocations whose notice was missed.
pub async fn reload_revocations(node: LocalNode) {
    loop {
        match node.storage().read(|store| store.revocations()).await {
            Ok(revocations) => return revocations.into_iter().for_each(|it| node.hear(Notice::Revoked(it))),
            Err(_) => tokio::time::sleep(RETRY_AFTER).await,
        }
    }
}
