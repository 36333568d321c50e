//! This node, as the cluster sees it.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::cluster::{AccessNews, ClusterHost, Notice};
use super::connections::{Census, CensusQuery};
use super::documents::Documents;
use super::mailbox::Seat;
use super::socket::Peer;
use crate::common::DocName;
use crate::document::Role;
use crate::document::commands::Call;
use crate::store::Storage;

pub struct ThisNode {
    pub documents: Documents,
    pub storage: Storage,
    pub hear_access: Box<dyn Fn(AccessNews) + Send + Sync>,
}

impl ClusterHost for ThisNode {
    fn join(&self, doc: DocName, peer: Peer, role: Role) -> Seat {
        self.documents.join(doc, peer, role)
    }

    fn post(&self, doc: &DocName, call: Box<Call>) {
        self.documents.pass_on(doc, call);
    }

    fn flush_one(&self, doc: &DocName) -> BoxFuture<'static, ()> {
        self.documents.flush_one(doc).boxed()
    }

    fn flush_all(&self) -> BoxFuture<'_, ()> {
        self.documents.flush().boxed()
    }

    fn wake_all(&self) {
        self.documents.wake_all();
    }

    fn hear(&self, notice: Notice) {
        match notice {
            Notice::Joined => {}
            Notice::Leaving => self.documents.wake_all(),
            Notice::Access(news) => (self.hear_access)(news),
            Notice::ForkChanged(header) => self.documents.notices().hear_changed(&header),
            Notice::RunEnded(run) => self.documents.notices().hear_run_ended(run),
        }
    }

    fn census(&self, query: &CensusQuery) -> Census {
        self.documents.census(query)
    }

    fn interrupt_listeners(&self) {
        self.documents.notices().interrupt();
    }

    fn storage(&self) -> &Storage {
        &self.storage
    }
}
