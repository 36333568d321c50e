//! The way to any document, loaded or not, on this node or another.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use tokio::sync::oneshot;

use super::cluster::Cluster;
use super::connections::{Census, CensusQuery, Connections};
use super::environment::Environment;
use super::mailbox::{Envelope, Letter, Mailbox, Mailboxes, Seat};
use super::notices::Notices;
use super::open_forks::OpenForks;
use super::socket::Peer;
use super::supervisor::supervise;
use crate::common::limits::Limits;
use crate::common::memory::Memory;
use crate::common::{ApiError, DocName};
use crate::document::commands::{AnswerKey, Answered, Call, Callable, Keyed, Responder, Save};
use crate::document::{CommandError, Role, require_present};
use crate::store::{AuthorsRead, Authorship, ForkHeader, Revision, Storage, StoredDocument};

/// Cheap to clone.
#[derive(Clone)]
pub struct Documents(Arc<Environment>);

impl Documents {
    pub fn new(storage: Storage, limits: Arc<Limits>, memory: Memory, cluster: Option<Cluster>) -> Self {
        let (notices, mailboxes) = (Notices::new(cluster.clone()), Mailboxes::default());
        Self(Arc::new(Environment {
            storage,
            limits,
            memory,
            notices,
            cluster,
            mailboxes,
            connections: Connections::default(),
            open_forks: OpenForks::default(),
        }))
    }

    /// Runs a command on the document, which is loaded if need be.
    pub async fn call<C: Callable>(&self, doc: &DocName, command: C) -> Result<C::Reply, CommandError> {
        let (sender, reply) = oneshot::channel();
        self.send_call(doc, command.into_call(Responder::new(|result| drop(sender.send(result))))).await;
        reply.await.unwrap_or_else(|_| Err(CommandError::document_failed()))
    }

    /// Like `call`. With a key, the request's answer is stored together with the change.
    pub async fn call_once<C>(
        &self,
        doc: &DocName,
        command: C,
        key: Option<AnswerKey>,
    ) -> Result<C::Reply, CommandError>
    where
        C: Answered + Callable,
        Keyed<C>: Callable<Reply = C::Reply>,
    {
        match key {
            Some(key) => self.call(doc, Keyed(command, key)).await,
            None => self.call(doc, command).await,
        }
    }

    /// Like `call`, but waits only for room in the mailbox.
    pub async fn send(&self, doc: &DocName, command: impl Callable) {
        self.send_call(doc, command.into_call(Responder::default())).await;
    }

    /// Posts at once a call that has had its wait on another node.
    pub fn pass_on(&self, doc: &DocName, call: Box<Call>) {
        self.post(doc, Letter::Call(call).into());
    }

    /// Like [`Self::stored`], but it only tells whether that has changed.
    pub async fn revision(&self, doc: &DocName) -> Result<Option<Revision>, ApiError> {
        self.save(doc).await?;
        let doc = doc.clone();
        Ok(self.0.storage.read(move |store| store.revision(&doc)).await?)
    }

    /// The document's log with every edit that has reached it, for long work that must not hold up its task.
    pub async fn stored(&self, doc: &DocName) -> Result<StoredDocument, ApiError> {
        Ok(self.stored_with(doc, AuthorsRead::None).await?.0)
    }

    /// Like [`Self::stored`], with the authors that were stored at the same moment.
    pub async fn stored_with(
        &self,
        doc: &DocName,
        authors: AuthorsRead,
    ) -> Result<(StoredDocument, Authorship), ApiError> {
        self.save(doc).await?;
        let doc = doc.clone();
        let found = self.0.storage.read(move |store| store.with_authors(&doc, authors)).await?;
        require_present(found.0.existence).map(|()| found)
    }

    /// Seats a client in the document. If it cannot stay, the document closes the peer.
    pub fn join(&self, doc: DocName, peer: Peer, role: Role) -> Seat {
        let mailbox = self.post(&doc, Letter::Join(peer.clone(), role).into());
        Seat::new(doc, peer, mailbox)
    }

    /// Resolves once every document has handed what it received to the store.
    pub async fn flush(&self) {
        for flushed in self.0.mailboxes.each(Mailbox::flush) {
            let _ = flushed.await;
        }
    }

    /// Like `flush`, for one document. It is posted before this returns.
    pub fn flush_one(&self, doc: &DocName) -> impl Future<Output = ()> + use<> {
        OptionFuture::from(self.0.mailboxes.get(doc).map(|mailbox| mailbox.flush())).map(drop)
    }

    pub fn wake_all(&self) {
        self.0.mailboxes.each(|mailbox| mailbox.post(Letter::Wake.into()));
    }

    /// What the documents announce about their forks.
    pub fn notices(&self) -> &Notices {
        &self.0.notices
    }

    /// The header of a fork that `user` owns, if this node has it at hand. Otherwise the store must be asked.
    pub fn own_fork(&self, id: &str, user: &str) -> Option<ForkHeader> {
        self.0.open_forks.of_owner(id, user)
    }

    pub fn connections(&self) -> &Connections {
        &self.0.connections
    }

    /// The documents that are open on this node, with their connections to it.
    pub fn census(&self, query: &CensusQuery) -> Census {
        self.0.connections.census(query, self.0.mailboxes.names())
    }

    /// How many documents have a task.
    pub fn loaded(&self) -> usize {
        self.0.mailboxes.count()
    }

    /// The bytes that wait in all mailboxes.
    pub fn queued_bytes(&self) -> usize {
        self.0.mailboxes.each(Mailbox::queued_bytes).into_iter().sum()
    }

    /// Waits until every edit that has reached the document can be read from the store.
    async fn save(&self, doc: &DocName) -> Result<(), ApiError> {
        if self.0.cluster.is_some() {
            self.call(doc, Save {}).await?;
        } else {
            // A failing store can still be read.
            self.flush_one(doc).await;
            let _ = self.0.storage.flush().await;
        }
        Ok(())
    }

    async fn send_call(&self, doc: &DocName, call: Box<Call>) {
        let space = match self.0.mailboxes.get(doc) {
            Some(mailbox) => mailbox.reserve(call.weight()).await,
            None => None,
        };
        self.post(doc, Envelope { letter: Letter::Call(call), space });
    }

    fn post(&self, doc: &DocName, envelope: Envelope) -> Mailbox {
        self.0.mailboxes.post(doc, envelope, |inbox| drop(tokio::spawn(supervise(self.0.clone(), doc.clone(), inbox))))
    }
}
