//! All that this node has going with one other. A link loses nothing while it lasts, and it lasts until either
//! node's membership ends. Then its clients are closed and its calls fail, and they start afresh.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use tokio::sync::{Notify, oneshot};

use super::outgoing::OutgoingMail;
use super::packet::{CallId, MailBatch, Packet};
use super::roster::NodeId;
use crate::common::{ApiError, DocName, wire};
use crate::document::commands::{Call, EncodedResponder};
use crate::document::{Close, CommandError, PeerId, RunId};
use crate::host::mailbox::Seat;
use crate::host::socket::{Lane, Peer, RemoteWay};

/// How much may be queued for one client while its link is congested.
const BACKLOG_BYTES: usize = 8 << 20;

pub struct Link {
    pub(super) node: NodeId,
    /// Tells the task that sends mail.
    wake: Arc<Notify>,
    outgoing: Mutex<OutgoingMail>,
    ties: Mutex<Ties>,
    is_broken: AtomicBool,
    is_leaving: AtomicBool,
    /// Each relay holds a clone.
    relays: Arc<()>,
}

/// The clients, calls and runs that go through the link, and must be ended if it breaks.
#[derive(Default)]
pub(super) struct Ties {
    pub received: u64,
    /// This node's clients in the other's documents.
    pub away: FxHashMap<PeerId, Peer>,
    /// The other's clients in this node's documents.
    pub guests: FxHashMap<PeerId, Seat>,
    pub calls: FxHashMap<CallId, Asker>,
    /// Runs with their writer on one node and their document on the other. The home keeps the command that ends one.
    pub runs: HashMap<RunId, Option<(DocName, Box<Call>)>>,
    last_call: CallId,
}

/// Who waits for an answer.
pub enum Asker {
    Reply(EncodedResponder),
    /// Waits only for this to be dropped.
    Done {
        _signal: oneshot::Sender<()>,
    },
}

impl Link {
    pub(super) fn new(node: NodeId, wake: Arc<Notify>) -> Self {
        Self {
            node,
            wake,
            outgoing: Mutex::default(),
            ties: Mutex::default(),
            relays: Arc::default(),
            is_broken: false.into(),
            is_leaving: false.into(),
        }
    }

    /// Whether documents may still be reached over it.
    pub fn is_usable(&self) -> bool {
        !self.is_broken() && !self.is_leaving.load(Ordering::SeqCst)
    }

    /// A node that is leaving waits until the result is dropped. Check `is_usable` afterwards.
    pub fn begin_use(&self) -> impl Sized + use<> {
        self.relays.clone()
    }

    /// Whether a relay runs over it, or a command awaits its reply.
    pub(super) fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.relays) > 1 || self.ties().calls.values().any(|call| matches!(call, Asker::Reply(_)))
    }

    pub fn send(&self, packet: Packet) {
        self.queue(&mut self.outgoing.lock(), |_| packet);
    }

    /// Sends a packet whose answer goes to `waiter`.
    pub fn ask(&self, waiter: Asker, packet: impl FnOnce(CallId) -> Packet) {
        let mut ties = self.ties();
        if self.is_broken() {
            return waiter.answer(Err(interrupted().into()));
        }
        ties.last_call += 1;
        let call = ties.last_call;
        ties.calls.insert(call, waiter);
        drop(ties);
        self.send(packet(call));
    }

    /// Sends a packet. The future resolves with its answer, or when the link breaks.
    pub fn confirm<F: FnOnce(CallId) -> Packet>(&self, packet: F) -> impl Future<Output = ()> + use<F> {
        let (_signal, done) = oneshot::channel();
        self.ask(Asker::Done { _signal }, packet);
        async { drop(done.await) }
    }

    /// From now on, what the other node has for this peer goes to it.
    pub fn attach(&self, peer: Peer) {
        self.ties().away.insert(peer.id, peer);
    }

    pub fn detach(&self, peer: PeerId) -> Option<Peer> {
        self.ties().away.remove(&peer)
    }

    /// Notes that a writer here begins a run on the other node.
    pub fn expect_run_end(&self, run: RunId) {
        self.ties().runs.insert(run, None);
    }

    pub(super) fn ties(&self) -> MutexGuard<'_, Ties> {
        self.ties.lock()
    }

    pub(super) fn mark_leaving(&self) {
        self.is_leaving.store(true, Ordering::SeqCst);
    }

    /// Nothing more is sent. Gives what is left to undo.
    pub(super) fn sever(&self) -> Ties {
        let mut ties = self.ties();
        self.is_broken.store(true, Ordering::SeqCst);
        std::mem::take(&mut ties)
    }

    /// The next batch that may be sent now, encoded.
    pub(super) fn next_batch(&self, from: NodeId) -> Result<Option<Vec<u8>>, ApiError> {
        let batch = self.outgoing.lock().take(from);
        let encoded = batch.as_ref().map(wire::encode).transpose()?;
        Ok(encoded.inspect(|encoded| self.outgoing.lock().note_sent(encoded.len())))
    }

    pub(super) fn note_read(&self, batch: &MailBatch, bytes: usize) {
        if self.outgoing.lock().note_read(batch, bytes) {
            self.wake.notify_one();
        }
    }

    fn is_broken(&self) -> bool {
        self.is_broken.load(Ordering::SeqCst)
    }

    fn queue(&self, outgoing: &mut OutgoingMail, packet: impl FnOnce(&mut OutgoingMail) -> Packet) {
        if !self.is_broken() && outgoing.push(packet) {
            self.wake.notify_one();
        }
    }
}

impl Asker {
    pub(super) fn answer(self, result: Result<Bytes, CommandError>) {
        if let Self::Reply(responder) = self {
            responder.respond(result);
        }
    }
}

/// The way to a client whose socket is on another node.
pub struct RemoteSocket {
    link: Arc<Link>,
    peer: PeerId,
    /// The link's last congestion, and the bytes that were queued for this client during it.
    backlog: Mutex<(u64, usize)>,
    is_dropped: AtomicBool,
}

impl RemoteSocket {
    pub(super) fn new(link: Arc<Link>, peer: PeerId) -> Self {
        Self { link, peer, backlog: Mutex::default(), is_dropped: false.into() }
    }

    /// Like a slow reader on this node, a client that is too far behind is closed, and nothing is ever skipped.
    fn queue(&self, live_bytes: usize, packet: impl FnOnce(&mut OutgoingMail) -> Packet) {
        let outgoing = &mut *self.link.outgoing.lock();
        if self.is_dropped.load(Ordering::Relaxed) {
            return;
        }
        if let Some(congestion) = outgoing.congestion() {
            let mut backlog = self.backlog.lock();
            let waiting = if backlog.0 == congestion { backlog.1 } else { 0 };
            if waiting > BACKLOG_BYTES {
                self.is_dropped.store(true, Ordering::Relaxed);
                let close = Close::try_later("the link between two nodes is too slow for this document");
                return self.link.queue(outgoing, |_| Packet::Close(self.peer, close));
            }
            *backlog = (congestion, waiting + live_bytes);
        }
        self.link.queue(outgoing, packet);
    }
}

impl RemoteWay for RemoteSocket {
    fn send(&self, frames: &Bytes) {
        self.queue(frames.len(), |outgoing| Packet::Send(self.peer, outgoing.place(frames)));
    }

    fn send_large(&self, head: &Bytes, body: &Bytes, lane: Lane) {
        // A client asks for the whole document only after its last request has been answered.
        let live_bytes = if matches!(lane, Lane::Live) { head.len() + body.len() } else { 0 };
        self.queue(live_bytes, |outgoing| {
            Packet::SendLarge(self.peer, outgoing.place(head), outgoing.place(body), lane)
        });
    }

    fn close(&self, close: Close) {
        self.link.send(Packet::Close(self.peer, close));
    }
}

pub fn moving() -> ApiError {
    ApiError::unavailable("moving", "the document is moving to another node; try again")
}

pub(super) fn interrupted() -> ApiError {
    ApiError::unavailable(
        "moving",
        "the document's node was lost, and the request may or may not have happened; try again",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_congested_link_closes_the_client_that_fills_it_and_no_other() {
        let link = Arc::new(Link::new(2, Arc::default()));
        let [busy, quiet] = [1, 2].map(|peer| RemoteSocket::new(link.clone(), peer));
        for _ in 0..200 {
            busy.send(&vec![0; 1 << 20].into());
            quiet.send(&vec![0; 100].into());
        }
        let batches = std::iter::from_fn(|| link.outgoing.lock().take(1));
        let packets = Vec::from_iter(batches.flat_map(|batch| batch.packets));
        let sent_to =
            |client| packets.iter().filter(|it| matches!(it, Packet::Send(peer, _) if *peer == client)).count();
        let closed = packets.iter().filter_map(|it| if let Packet::Close(peer, _) = it { Some(*peer) } else { None });
        assert!((16..40).contains(&sent_to(1)));
        assert_eq!((sent_to(2), Vec::from_iter(closed)), (200, vec![1]));
    }
}
