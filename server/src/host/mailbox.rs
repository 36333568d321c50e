//! Everything reaches a document through its mailbox, in the order in which it was posted.

use std::collections::{HashMap, VecDeque};
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};

use futures_util::future::OptionFuture;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::task::coop::cooperative;

use super::socket::Peer;
use crate::common::{ApiError, DocName};
use crate::document::commands::Call;
use crate::document::{CommandError, Inbound, PeerId, Role};

/// The bytes that may wait in a mailbox. Senders then wait, and so stop reading their sockets.
const MAILBOX_BYTES: usize = 1 << 20;
/// An empty mailbox keeps room for so many letters, so that a key allocates none.
const KEPT_LETTERS: usize = 4;

pub enum Letter {
    Join(Peer, Role),
    Messages(PeerId, Vec<Inbound>),
    /// The sender is dropped once the query is answered.
    Query(PeerId, Inbound, oneshot::Sender<()>),
    Leave(PeerId),
    Call(Box<Call>),
    /// Dropped once all that came before it has gone to the store.
    Flush(oneshot::Sender<()>),
    /// The cluster has changed, so the task must see whether it may go on.
    Wake,
}

impl Letter {
    /// Tells its sender, if that waits to hear, that the document cannot take it.
    pub fn refuse(self, error: CommandError) {
        match self {
            Self::Join(peer, _) => peer.close(ApiError::from(error).into()),
            Self::Call(call) => call.refuse(error),
            Self::Messages(..) | Self::Query(..) | Self::Leave(_) | Self::Flush(_) | Self::Wake => {}
        }
    }
}

pub struct Envelope {
    pub letter: Letter,
    /// Its share of the mailbox, which is free again when this is dropped.
    pub space: Option<OwnedSemaphorePermit>,
}

impl From<Letter> for Envelope {
    fn from(letter: Letter) -> Self {
        Self { letter, space: None }
    }
}

/// The mailboxes of the documents that have a task.
#[derive(Default)]
pub struct Mailboxes(Mutex<HashMap<DocName, Mailbox>>);

impl Mailboxes {
    /// If the document has no mailbox, this makes one, and `start` must begin the task that reads it.
    ///
    /// It posts under the lock that `next_or_retire` takes, so that no task ends with a call or a join unread.
    pub fn post(&self, doc: &DocName, envelope: Envelope, start: impl FnOnce(Inbox)) -> Mailbox {
        let mut mailboxes = self.0.lock();
        let mailbox = mailboxes.entry(doc.clone()).or_insert_with(|| {
            let letters = Letters::default();
            start(Inbox(letters.clone()));
            Mailbox { letters, space: Arc::new(Semaphore::new(MAILBOX_BYTES)) }
        });
        mailbox.post(envelope);
        mailbox.clone()
    }

    /// The next envelope; or if there is none, takes the document off the list.
    pub fn next_or_retire(&self, doc: &DocName, inbox: &mut Inbox) -> Option<Envelope> {
        let mut mailboxes = self.0.lock();
        let next = inbox.try_next();
        if next.is_none() {
            mailboxes.remove(doc);
        }
        next
    }

    pub fn get(&self, doc: &DocName) -> Option<Mailbox> {
        self.0.lock().get(doc).cloned()
    }

    pub fn names(&self) -> Vec<DocName> {
        self.0.lock().keys().cloned().collect()
    }

    pub fn count(&self) -> usize {
        self.0.lock().len()
    }

    pub fn each<T>(&self, visit: impl FnMut(&Mailbox) -> T) -> Vec<T> {
        self.0.lock().values().map(visit).collect()
    }
}

type Letters = Arc<Mutex<LetterQueue>>;

/// Most are empty, and a channel would keep room for 32 letters in each.
#[derive(Default)]
struct LetterQueue {
    unread: VecDeque<Envelope>,
    /// Set while the task waits for a letter.
    reader: Option<Waker>,
    is_closed: bool,
}

/// The posting end. Cheap to clone.
#[derive(Clone)]
pub struct Mailbox {
    letters: Letters,
    space: Arc<Semaphore>,
}

impl Mailbox {
    /// A task that has ended closed its peers first, so their late letters may be lost.
    pub fn post(&self, envelope: Envelope) {
        let mut letters = self.letters.lock();
        if !letters.is_closed {
            letters.unread.push_back(envelope);
            let reader = letters.reader.take();
            drop(letters);
            reader.into_iter().for_each(Waker::wake);
        }
    }

    pub fn flush(&self) -> oneshot::Receiver<()> {
        let (done, flushed) = oneshot::channel();
        self.post(Letter::Flush(done).into());
        flushed
    }

    /// A letter larger than the mailbox waits until it has all of it.
    pub async fn reserve(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        let bytes = bytes.min(MAILBOX_BYTES) as u32;
        match self.space.clone().try_acquire_many_owned(bytes) {
            Ok(space) => Some(space),
            // Boxed, since every socket's task would otherwise keep room for this rare wait.
            Err(_) => Box::pin(self.space.clone().acquire_many_owned(bytes)).await.ok(),
        }
    }

    pub fn queued_bytes(&self) -> usize {
        MAILBOX_BYTES - self.space.available_permits()
    }
}

/// The reading end.
pub struct Inbox(Letters);

impl Inbox {
    pub fn try_next(&mut self) -> Option<Envelope> {
        self.0.lock().unread.pop_front()
    }

    /// Makes the letter the next one again.
    pub fn put_back(&mut self, envelope: Envelope) {
        self.0.lock().unread.push_front(envelope);
    }

    /// Waits until there is a letter. A task that always has one still gives others their turn.
    pub async fn wait(&mut self) {
        let has_letter = poll_fn(|context| {
            let mut letters = self.0.lock();
            if !letters.unread.is_empty() {
                return Poll::Ready(());
            }
            letters.unread.shrink_to(KEPT_LETTERS);
            letters.reader = Some(context.waker().clone());
            Poll::Pending
        });
        cooperative(has_letter).await;
    }

    /// Refuses all that is there now.
    pub fn refuse_all(&mut self, error: &CommandError) {
        std::iter::from_fn(|| self.try_next()).for_each(|envelope| envelope.letter.refuse(error.clone()));
    }
}

impl Drop for Inbox {
    /// Whoever waits for an unread letter learns that it will not be answered.
    fn drop(&mut self) {
        let closed = LetterQueue { is_closed: true, ..LetterQueue::default() };
        let unread = std::mem::replace(&mut *self.0.lock(), closed);
        drop(unread);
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
    /// For a peer whose `Letter::Join` is in this mailbox.
    pub fn new(doc: DocName, peer: Peer, mailbox: Mailbox) -> Self {
        Self { doc, peer, mailbox, last_query: None }
    }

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
        self.mailbox.post(Letter::Messages(self.peer.id, messages).into());
    }

    /// Posts at once. The receiver resolves when the query has been answered.
    pub fn pass_on_query(&self, query: Inbound) -> oneshot::Receiver<()> {
        let (answered, answer) = oneshot::channel();
        self.mailbox.post(Letter::Query(self.peer.id, query, answered).into());
        answer
    }

    async fn post(&self, messages: Vec<Inbound>) {
        if !messages.is_empty() {
            let space = self.mailbox.reserve(messages.iter().map(Inbound::weight).sum()).await;
            self.mailbox.post(Envelope { letter: Letter::Messages(self.peer.id, messages), space });
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.mailbox.post(Letter::Leave(self.peer.id).into());
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn open() -> (Mailbox, Inbox) {
        let mut inbox = None;
        let doc = DocName::parse("doc").unwrap();
        (Mailboxes::default().post(&doc, Letter::Wake.into(), |it| inbox = Some(it)), inbox.unwrap())
    }

    #[test]
    fn nobody_is_left_waiting_for_a_task_that_has_ended() {
        let (mailbox, inbox) = open();
        let mut unread = mailbox.flush();
        assert!((&mut unread).now_or_never().is_none());
        drop(inbox);
        assert!(unread.now_or_never().is_some());
        assert!(mailbox.flush().now_or_never().is_some());
    }

    #[tokio::test]
    async fn a_task_that_always_has_a_letter_gives_others_their_turn() {
        let (_mailbox, mut inbox) = open();
        let other = tokio::spawn(async {});
        for _ in 0..1000 {
            inbox.wait().await;
        }
        assert!(other.is_finished());
    }
}
