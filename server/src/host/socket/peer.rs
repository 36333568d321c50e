//! One client in one document, as the document's task sees it.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use bytes::Bytes;
use yfork_yjs::protocol::Message;
use yfork_yjs::protocol::hocuspocus::{Body, Frame};
use yrs::encoding::write::Write;

use super::{Lane, Outbox, frames};
use crate::common::User;
use crate::document::{Acknowledgement, Close, Outgoing, PeerId};

/// From this size on, an update is shared among its readers rather than copied into a frame.
const LARGE: usize = 16 << 10;
/// Room for a key or a cursor move.
const USUAL_BYTES: usize = 256;

/// The way to a client. It hides which protocol the client speaks. Cheap to clone.
#[derive(Clone)]
pub struct Peer(Arc<PeerDetails>);

pub struct PeerDetails {
    pub id: PeerId,
    pub user: User,
    way: Way,
    /// On a Hocuspocus socket, the address that starts each message.
    pub address: Option<String>,
    /// Whether the document was closed on a Hocuspocus socket, which itself stays open.
    dismissed: AtomicBool,
}

enum Way {
    Socket(Arc<Outbox>),
    /// In a cluster, a socket on another node.
    Remote(Box<dyn RemoteWay>),
}

/// The way to a client whose socket is on another node.
pub trait RemoteWay: Send + Sync {
    fn send(&self, frames: &Bytes);

    fn send_large(&self, head: &Bytes, body: &Bytes, lane: Lane);

    fn close(&self, close: Close);
}

impl Peer {
    pub fn new(user: User, outbox: Arc<Outbox>, address: Option<String>) -> Self {
        Self::by_way(user, Way::Socket(outbox), address)
    }

    pub fn remote(user: User, socket: Box<dyn RemoteWay>, address: Option<String>) -> Self {
        Self::by_way(user, Way::Remote(socket), address)
    }

    fn by_way(user: User, way: Way, address: Option<String>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self(Arc::new(PeerDetails { id, user, way, address, dismissed: AtomicBool::new(false) }))
    }

    pub fn speaks_hocuspocus(&self) -> bool {
        self.address.is_some()
    }

    /// Sends the messages in one write.
    pub fn send(&self, messages: &[Message]) {
        self.send_bodies(messages.iter().copied().map(Body::Message));
    }

    /// Sends a document's messages. Small ones share a write, and a large payload is not copied.
    pub fn deliver(&self, messages: &[Outgoing]) {
        let mut frames = Vec::new();
        for message in messages {
            let (empty, payload, lane) = match message {
                Outgoing::Step1(known) => (Message::SyncStep1(&[]), known, Lane::Live),
                Outgoing::State { update, is_last, is_whole_document } => {
                    let empty = if *is_last { Message::SyncStep2(&[]) } else { Message::Update(&[]) };
                    (empty, update, if *is_whole_document { Lane::State } else { Lane::Live })
                }
                Outgoing::Update(update) => (Message::Update(&[]), update, Lane::Live),
                Outgoing::Presence(entries) => (Message::Presence(&[]), entries, Lane::Live),
                Outgoing::PresenceQuery => {
                    frames.extend_from_slice(&frame(self.address.as_deref(), [Body::Message(Message::PresenceQuery)]));
                    continue;
                }
                Outgoing::Stateless(text) => {
                    self.add_message(Body::Stateless(""), text, Lane::Live, &mut frames);
                    continue;
                }
            };
            self.add_message(Body::Message(empty), payload, lane, &mut frames);
        }
        self.send_framed(&frames.into());
    }

    pub fn acknowledge<'a>(&self, acknowledgements: impl Iterator<Item = &'a Acknowledgement>) {
        self.send_bodies(acknowledgements.map(|acknowledgement| match acknowledgement {
            Acknowledgement::Saved(payload) => Body::Message(Message::Saved(payload)),
            Acknowledgement::SyncStatus => Body::SyncStatus(true),
        }));
    }

    /// Adds to `frames` the message `empty`, with `payload` in place of its own. If that is large, all is sent now.
    fn add_message(&self, empty: Body, payload: &Bytes, lane: Lane, frames: &mut Vec<u8>) {
        let mut start = Vec::new();
        write(self.address.as_deref(), empty, &mut start);
        // The last byte is the length of the empty payload.
        start.pop();
        start.write_var(payload.len());
        frames::begin_message(frames, start.len() + payload.len());
        frames.append(&mut start);
        if payload.len() < LARGE {
            frames.extend_from_slice(payload);
        } else {
            self.send_large(std::mem::take(frames).into(), payload.clone(), lane);
        }
    }

    /// Sends whole frames, the last of which ends with a shared body.
    pub fn send_large(&self, head: Bytes, body: Bytes, lane: Lane) {
        match &self.way {
            _ if self.is_dismissed() => {}
            Way::Socket(outbox) => outbox.send_large(head, body, lane),
            Way::Remote(socket) => socket.send_large(&head, &body, lane),
        }
    }

    /// Sends in one write what this peer's protocol has words for.
    pub fn send_bodies<'a>(&self, bodies: impl IntoIterator<Item = Body<'a>>) {
        self.send_framed(&frame(self.address.as_deref(), bodies));
    }

    /// Ends this peer. A final refusal spares the other documents of a Hocuspocus socket; any other closes the socket,
    /// since only that makes the provider come back.
    pub fn close(&self, close: Close) {
        match &self.way {
            Way::Remote(socket) => return socket.close(close),
            Way::Socket(outbox) if !(self.speaks_hocuspocus() && close.is_final()) => return outbox.close(&close),
            Way::Socket(_) => {}
        }
        close.count();
        let denied = matches!(close.code, 4401 | 4403 | 4404).then_some(Body::Denied(&close.reason));
        self.send_bodies(denied.into_iter().chain([Body::Close(&close.reason)]));
        self.dismiss();
    }

    /// Whether nothing more will reach the client.
    pub fn is_closed(&self) -> bool {
        self.is_dismissed() || matches!(&self.way, Way::Socket(outbox) if outbox.is_closing())
    }

    /// Sends nothing from now on.
    pub fn dismiss(&self) {
        self.dismissed.store(true, Ordering::Relaxed);
    }

    pub fn is_dismissed(&self) -> bool {
        self.dismissed.load(Ordering::Relaxed)
    }

    pub fn send_framed(&self, frames: &Bytes) {
        match &self.way {
            _ if frames.is_empty() || self.is_dismissed() => {}
            Way::Socket(outbox) => outbox.send(frames),
            Way::Remote(socket) => socket.send(frames),
        }
    }
}

impl Deref for Peer {
    type Target = PeerDetails;

    fn deref(&self) -> &PeerDetails {
        &self.0
    }
}

/// An update and presence for many peers, framed once for all those with the same protocol and address.
pub struct BroadcastFrames<'a> {
    update: Option<&'a Bytes>,
    presence: Option<&'a [u8]>,
    /// The last framing for each protocol and choice of parts, with the address that it was made for.
    framed: [Option<(Option<&'a str>, Bytes)>; 8],
}

impl<'a> BroadcastFrames<'a> {
    pub fn new(update: Option<&'a Bytes>, presence: Option<&'a [u8]>) -> Self {
        Self { update, presence, framed: Default::default() }
    }

    pub fn send(&mut self, peer: &'a Peer, with_update: bool, with_presence: bool) {
        let mut update = self.update.filter(|_| with_update);
        let presence = self.presence.filter(|_| with_presence);
        if let Some(large) = update.take_if(|update| update.len() >= LARGE) {
            peer.deliver(&[Outgoing::Update(large.clone())]);
        }
        let address = peer.address.as_deref();
        let choice = [address.is_some(), update.is_some(), presence.is_some()];
        let slot = &mut self.framed[choice.into_iter().fold(0, |slot, chosen| slot * 2 + usize::from(chosen))];
        slot.take_if(|(made_for, _)| *made_for != address);
        let (_, frames) = slot.get_or_insert_with(|| {
            let messages =
                update.map(|update| Message::Update(update)).into_iter().chain(presence.map(Message::Presence));
            (address, frame(address, messages.map(Body::Message)))
        });
        peer.send_framed(frames);
    }
}

/// Frames for the wire. Without an address, only y-websocket's own messages are kept.
pub fn frame<'a>(address: Option<&str>, bodies: impl IntoIterator<Item = Body<'a>>) -> Bytes {
    let (mut framed, mut message) = (Vec::new(), Vec::with_capacity(USUAL_BYTES));
    for body in bodies {
        write(address, body, &mut message);
        if !message.is_empty() {
            framed.reserve(message.len() + USUAL_BYTES);
            frames::begin_message(&mut framed, message.len());
            framed.append(&mut message);
        }
    }
    framed.into()
}

fn write(address: Option<&str>, body: Body, out: &mut Vec<u8>) {
    match (address, body) {
        (Some(address), body) => Frame { address, body }.write(out),
        (None, Body::Message(message)) => message.write(out),
        (None, _) => {}
    }
}
