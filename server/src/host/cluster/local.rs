//! What the cluster needs of the node that it runs on.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::packet::{AccessNews, Notice};
use crate::common::DocName;
use crate::document::Role;
use crate::document::commands::Call;
use crate::host::connections::{Census, CensusQuery};
use crate::host::mailbox::Seat;
use crate::host::socket::Peer;
use crate::store::{Storage, Store, StoreError};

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

    fn census(&self, query: &CensusQuery) -> Census;

    /// Notices may have been lost, so those who follow forks must start afresh.
    fn interrupt_listeners(&self);

    fn storage(&self) -> &Storage;
}

/// The revocations and the agents' tokens that are in the store.
pub fn stored_access_news(store: &dyn Store) -> Result<Vec<AccessNews>, StoreError> {
    let agent_tokens = store.agent_tokens()?.into_iter().map(AccessNews::AgentToken);
    Ok(store.revocations()?.into_iter().map(AccessNews::Revoked).chain(agent_tokens).collect())
}

/// Learns of the revocations and agents' tokens whose notice was missed.
pub async fn reload_revocations(node: LocalNode) {
    loop {
        match node.storage().read(stored_access_news).await {
            Ok(news) => return news.into_iter().for_each(|it| node.hear(Notice::Access(it))),
            Err(_) => tokio::time::sleep(RETRY_AFTER).await,
        }
    }
}
