//! All that this node has going with one other. A link loses nothing while it lasts, and it lasts until either
//! node's membership ends. Then its clients are closed and its calls fail, and they start afresh.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use tokio::sync::{Notify, oneshot};

use super::packet::{CallId, MailBatch, Packet};
use super::roster::NodeId;
use crate::common::{ApiError, DocName};
use crate::document::commands::{Call, EncodedResponder};
use crate::document::{Close, CommandError, PeerId, RunId};
use crate::host::mailbox::Seat;
use crate::host::socket::{Lane, Peer, RemoteWay};

/// A batch is cut after this much, to stay far below the largest value that Redis takes.
const BATCH_BYTES: usize = 4 << 20;

pub struct Link {
    pub(super) node: NodeId,
    /// Tells the task that sends mail.
    wake: Arc<Notify>,
    outgoing: Mutex<UnsentMail>,
    ties: Mutex<Ties>,
    is_broken: AtomicBool,
    is_leaving: AtomicBool,
    /// Each relay holds a clone.
    relays: Arc<()>,
}

#[derive(Default)]
struct UnsentMail {
    batches: Vec<(Vec<Bytes>, Vec<Packet>)>,
    /// Where each payload is in the last batch, by its address and length.
    places: FxHashMap<(usize, usize), usize>,
    /// The size of the last batch.
    bytes: usize,
    sent: u64,
}

/// What must be undone if the link breaks.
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
        self.queue(|outgoing| {
            outgoing.bytes += match &packet {
                Packet::Messages(_, messages) => messages.iter().map(|message| message.weight()).sum(),
                Packet::Call(_, call, _) => call.weight(),
                Packet::Answer(_, answer) => answer.as_deref().map_or(0, <[u8]>::len),
                _ => 0,
            };
            packet
        });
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

    pub(super) fn take_batches(&self, from: NodeId) -> Vec<MailBatch> {
        let outgoing = &mut *self.outgoing.lock();
        let numbered = outgoing.batches.drain(..).map(|(payloads, packets)| {
            outgoing.sent += 1;
            MailBatch { from, number: outgoing.sent - 1, payloads, packets }
        });
        numbered.collect()
    }

    fn is_broken(&self) -> bool {
        self.is_broken.load(Ordering::SeqCst)
    }

    fn queue(&self, packet: impl FnOnce(&mut UnsentMail) -> Packet) {
        if self.is_broken() {
            return;
        }
        let outgoing = &mut *self.outgoing.lock();
        if outgoing.batches.is_empty() || outgoing.bytes > BATCH_BYTES {
            outgoing.batches.push(Default::default());
            outgoing.places.clear();
            outgoing.bytes = 0;
            self.wake.notify_one();
        }
        let packet = packet(outgoing);
        outgoing.last_batch().1.push(packet);
    }
}

impl UnsentMail {
    fn last_batch(&mut self) -> &mut (Vec<Bytes>, Vec<Packet>) {
        self.batches.last_mut().expect("`queue` has begun a batch")
    }

    /// The batch keeps each payload alive, so no other can have its address.
    fn place(&mut self, payload: &Bytes) -> usize {
        let next = self.last_batch().0.len();
        let place = *self.places.entry((payload.as_ptr().addr(), payload.len())).or_insert(next);
        if place == next {
            self.bytes += payload.len();
            self.last_batch().0.push(payload.clone());
        }
        place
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
    pub(super) link: Arc<Link>,
    pub(super) peer: PeerId,
}

impl RemoteWay for RemoteSocket {
    fn send(&self, frames: &Bytes) {
        self.link.queue(|outgoing| Packet::Send(self.peer, outgoing.place(frames)));
    }

    fn send_large(&self, head: &Bytes, body: &Bytes, lane: Lane) {
        self.link.queue(|outgoing| Packet::SendLarge(self.peer, outgoing.place(head), outgoing.place(body), lane));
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
    fn a_broadcast_crosses_the_link_once() {
        let link = Arc::new(Link::new(2, Arc::default()));
        let frames = Bytes::from(vec![7; 10_000]);
        (0..100).for_each(|peer| RemoteSocket { link: link.clone(), peer }.send(&frames));
        let [batch] = &link.take_batches(1)[..] else { panic!("expected one batch") };
        let received = MailBatch::decode(&batch.encode().unwrap()).unwrap();
        assert_eq!((received.payloads, received.packets.len()), (vec![frames], 100));
    }
}
