//! Documents in memory. One task owns each, and everything reaches it through its mailbox.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use super::cluster::Cluster;
use super::inbox::Inbox;
use super::notices::Notices;
use super::socket::{Peer, PeerId};
use super::supervisor;
use crate::common::limits::Limits;
use crate::common::{ApiError, DocName};
use crate::document::{Command, Inbound, Reply, Role, require_present};
use crate::store::{Storage, StoredDocument};

/// The bytes that may wait in a mailbox. Senders then wait, and so stop reading their sockets.
const MAILBOX_BYTES: usize = 1 << 20;

/// All loaded documents. Cheap to clone.
#[derive(Clone)]
pub struct Documents(pub(super) Arc<Registry>);

pub struct Registry {
    pub storage: Storage,
    pub limits: Arc<Limits>,
    pub notices: Notices,
    pub cluster: Option<Cluster>,
    mailboxes: Mutex<HashMap<DocName, Mailbox>>,
}

#[derive(Clone)]
struct Mailbox {
    sender: mpsc::UnboundedSender<Envelope>,
    space: Arc<Semaphore>,
}

pub struct Envelope {
    pub letter: Letter,
    pub _space: Option<OwnedSemaphorePermit>,
}

pub enum Letter {
    Join(Peer, Role),
    Messages(PeerId, Vec<Inbound>),
    /// The sender is dropped once the query is answered.
    Query(PeerId, Inbound, oneshot::Sender<()>),
    Leave(PeerId),
    Command(Box<Command>, Option<oneshot::Sender<Result<Reply, ApiError>>>),
    /// Dropped once all that came before it has gone to the store.
    Flush(oneshot::Sender<()>),
    /// The cluster has changed, so the task must see whether it may go on.
    Wake,
}

impl Documents {
    pub fn new(storage: Storage, limits: Arc<Limits>, cluster: Option<Cluster>) -> Self {
        let notices = Notices::new(cluster.clone());
        Self(Arc::new(Registry { storage, limits, notices, cluster, mailboxes: Mutex::default() }))
    }

    /// Runs a command on the document, which is loaded if need be.
    pub async fn call(&self, doc: &DocName, command: Command) -> Result<Reply, ApiError> {
        let (reply, answer) = oneshot::channel();
        self.post_command(doc, command, Some(reply)).await;
        receive(answer).await
    }

    /// Like `call`, for a command that has had its wait on another node. It is posted before this returns.
    pub fn pass_on(&self, doc: &DocName, command: Command) -> impl Future<Output = Result<Reply, ApiError>> + use<> {
        let (reply, answer) = oneshot::channel();
        self.post(doc, Envelope { letter: Letter::Command(Box::new(command), Some(reply)), _space: None });
        receive(answer)
    }

    /// Like `call`, but waits only for room in the mailbox.
    pub async fn send(&self, doc: &DocName, command: Command) {
        self.post_command(doc, command, None).await;
    }

    /// The document's log with every edit that has reached it, for long work that must not hold up its task.
    pub async fn stored(&self, doc: &DocName) -> Result<StoredDocument, ApiError> {
        if self.0.cluster.is_some() {
            self.call(doc, Command::Save).await?;
        } else {
            // This loads nothing. A failing store can still be read.
            self.flush_one(doc).await;
            let _ = self.0.storage.flush().await;
        }
        let doc = doc.clone();
        let stored = self.0.storage.read(move |store| store.document(&doc)).await?;
        require_present(stored.existence).map(|()| stored)
    }

    /// Seats a client in the document. If it cannot stay, the document closes the peer.
    pub fn join(&self, doc: DocName, peer: Peer, role: Role) -> Seat {
        let mailbox = self.post(&doc, Envelope { letter: Letter::Join(peer.clone(), role), _space: None });
        Seat { doc, peer, mailbox, last_query: None }
    }

    /// Resolves once every document has handed what it received to the store.
    pub async fn flush(&self) {
        let pending: Vec<_> = self.0.mailboxes.lock().values().map(Mailbox::flush).collect();
        for flushed in pending {
            let _ = flushed.await;
        }
    }

    /// Like `flush`, for one document. It is posted before this returns.
    pub fn flush_one(&self, doc: &DocName) -> impl Future<Output = ()> + use<> {
        OptionFuture::from(self.0.mailboxes.lock().get(doc).map(Mailbox::flush)).map(drop)
    }

    pub fn wake_all(&self) {
        self.0.mailboxes.lock().values().for_each(|mailbox| mailbox.post(Letter::Wake, None));
    }

    /// What the documents announce about their forks.
    pub fn notices(&self) -> &Notices {
        &self.0.notices
    }

    /// How many documents have a task.
    pub fn loaded(&self) -> usize {
        self.0.mailboxes.lock().len()
    }

    /// The bytes that wait in all mailboxes.
    pub fn queued_bytes(&self) -> usize {
        self.0.mailboxes.lock().values().map(|mailbox| MAILBOX_BYTES - mailbox.space.available_permits()).sum()
    }

    async fn post_command(
        &self,
        doc: &DocName,
        command: Command,
        reply: Option<oneshot::Sender<Result<Reply, ApiError>>>,
    ) {
        let mailbox = self.0.mailboxes.lock().get(doc).cloned();
        let space = match mailbox {
            Some(mailbox) => mailbox.reserve(command.weight()).await,
            None => None,
        };
        self.post(doc, Envelope { letter: Letter::Command(Box::new(command), reply), _space: space });
    }

    /// Posts under the lock that `next_or_retire` takes, so that no task ends with a command or a join unread.
    fn post(&self, doc: &DocName, envelope: Envelope) -> Mailbox {
        let mut mailboxes = self.0.mailboxes.lock();
        let mailbox = mailboxes.entry(doc.clone()).or_insert_with(|| {
            let (sender, receiver) = mpsc::unbounded_channel();
            tokio::spawn(supervisor::supervise(self.clone(), doc.clone(), Inbox::new(receiver)));
            Mailbox { sender, space: Arc::new(Semaphore::new(MAILBOX_BYTES)) }
        });
        let _ = mailbox.sender.send(envelope);
        mailbox.clone()
    }

    /// The next envelope; or if there is none, takes the document off the list.
    pub(super) fn next_or_retire(&self, doc: &DocName, inbox: &mut Inbox) -> Option<Envelope> {
        let mut mailboxes = self.0.mailboxes.lock();
        let next = inbox.try_next();
        if next.is_none() {
            mailboxes.remove(doc);
        }
        next
    }
}

async fn receive(answer: oneshot::Receiver<Result<Reply, ApiError>>) -> Result<Reply, ApiError> {
    answer.await.unwrap_or_else(|_| Err(ApiError::internal("the document failed and will be reloaded; try again")))
}

impl Mailbox {
    fn flush(&self) -> oneshot::Receiver<()> {
        let (done, flushed) = oneshot::channel();
        self.post(Letter::Flush(done), None);
        flushed
    }

    /// A letter larger than the mailbox waits until it has all of it.
    async fn reserve(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        let bytes = bytes.min(MAILBOX_BYTES) as u32;
        match self.space.clone().try_acquire_many_owned(bytes) {
            Ok(space) => Some(space),
            // Boxed, since every socket's task would otherwise keep room for this rare wait.
            Err(_) => Box::pin(self.space.clone().acquire_many_owned(bytes)).await.ok(),
        }
    }

    /// A task that has ended closed its peers first, so their late letters may be lost.
    fn post(&self, letter: Letter, space: Option<OwnedSemaphorePermit>) {
        let _ = self.sender.send(Envelope { letter, _space: space });
    }
}

/// A client's place in a document. Dropping it leaves.
pub struct Seat {
    pub doc: DocName,
    pub peer: Peer,
    mailbox: Mailbox,
    last_query: Option<oneshot::Receiver<()>>,
}

impl Seat {
    /// Waits for room in the mailbox, so that a fast client is read no faster than its document works.
    pub async fn deliver(&mut self, messages: Vec<Inbound>) {
        if messages.iter().any(Inbound::is_query) {
            Box::pin(self.deliver_with_queries(messages)).await;
        } else {
            self.post(messages).await;
        }
    }

    async fn deliver_with_queries(&mut self, messages: Vec<Inbound>) {
        let mut batch = Vec::new();
        for message in messages {
            if message.is_query() {
                self.post(std::mem::take(&mut batch)).await;
                self.ask(message).await;
            } else {
                batch.push(message);
            }
        }
        self.post(batch).await;
    }

    /// A client has one query in the mailbox at a time, so it cannot keep the others waiting with many.
    async fn ask(&mut self, query: Inbound) {
        OptionFuture::from(self.last_query.take()).await;
        self.last_query = (!self.peer.is_closed()).then(|| self.pass_on_query(query));
    }

    /// Posts at once what has had its wait on another node.
    pub fn pass_on(&self, messages: Vec<Inbound>) {
        self.mailbox.post(Letter::Messages(self.peer.id, messages), None);
    }

    /// Posts at once. The receiver resolves when the query has been answered.
    pub fn pass_on_query(&self, query: Inbound) -> oneshot::Receiver<()> {
        let (answered, answer) = oneshot::channel();
        self.mailbox.post(Letter::Query(self.peer.id, query, answered), None);
        answer
    }

    async fn post(&self, messages: Vec<Inbound>) {
        if !messages.is_empty() {
            let space = self.mailbox.reserve(messages.iter().map(Inbound::weight).sum()).await;
            self.mailbox.post(Letter::Messages(self.peer.id, messages), space);
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.mailbox.post(Letter::Leave(self.peer.id), None);
    }
}
