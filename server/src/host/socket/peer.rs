//! One client in one document, as the document's task sees it.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use bytes::Bytes;
use yfork_yjs::protocol::Message;
use yfork_yjs::protocol::hocuspocus::{Body, Frame};
use yrs::encoding::write::Write;

use super::{Close, Lane, Outbox, frames};
use crate::host::cluster::RemoteSocket;

/// From this size on, an update is shared among its readers rather than copied into a frame.
const LARGE: usize = 16 << 10;

/// Unique in this process. A later peer has a higher one.
pub type PeerId = u64;

/// The way to a client. It hides which protocol the client speaks. Cheap to clone.
#[derive(Clone)]
pub struct Peer(Arc<Link>);

pub struct Link {
    pub id: PeerId,
    pub user: String,
    way: Way,
    /// On a Hocuspocus socket, the address that starts each message.
    pub address: Option<String>,
    /// Whether the document was closed on a Hocuspocus socket, which itself stays open.
    dismissed: AtomicBool,
}

enum Way {
    Socket(Arc<Outbox>),
    /// In a cluster, a socket on another node.
    Remote(RemoteSocket),
}

impl Peer {
    pub fn new(user: String, outbox: Arc<Outbox>, address: Option<String>) -> Self {
        Self::by_way(user, Way::Socket(outbox), address)
    }

    pub fn remote(user: String, socket: RemoteSocket, address: Option<String>) -> Self {
        Self::by_way(user, Way::Remote(socket), address)
    }

    fn by_way(user: String, way: Way, address: Option<String>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self(Arc::new(Link { id, user, way, address, dismissed: AtomicBool::new(false) }))
    }

    pub fn speaks_hocuspocus(&self) -> bool {
        self.address.is_some()
    }

    /// Sends the messages in one write.
    pub fn send(&self, messages: &[Message]) {
        self.send_bodies(messages.iter().copied().map(Body::Message));
    }

    pub fn send_update(&self, update: &[u8]) {
        self.send(&[Message::Update(update)]);
    }

    /// Sends `update` as `Message::Update` or `Message::SyncStep2`, with no copy if it is large.
    pub fn send_shared(&self, as_step_2: bool, update: &Bytes, lane: Lane) {
        let message = if as_step_2 { Message::SyncStep2 } else { Message::Update };
        self.send_with_payload(Body::Message(message(&[])), update, lane);
    }

    /// Sends an application's text, if the peer speaks Hocuspocus.
    pub fn send_stateless(&self, text: &Bytes) {
        if self.speaks_hocuspocus() {
            self.send_with_payload(Body::Stateless(""), text, Lane::Live);
        }
    }

    /// Sends the message `empty` with `payload` in place of its own.
    fn send_with_payload(&self, empty: Body, payload: &Bytes, lane: Lane) {
        let mut start = Vec::new();
        write(self.address.as_deref(), empty, &mut start);
        // The last byte is the length of the empty payload.
        start.pop();
        start.write_var(payload.len());
        let mut head = Vec::new();
        frames::begin_message(&mut head, start.len() + payload.len());
        head.append(&mut start);
        if payload.len() < LARGE {
            head.extend_from_slice(payload);
            self.send_framed(&head.into());
        } else {
            self.send_large(head.into(), payload.clone(), lane);
        }
    }

    /// Sends one framed message, as its start and a shared body.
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
    type Target = Link;

    fn deref(&self) -> &Link {
        &self.0
    }
}

/// An update and presence for many peers, framed once for all that speak alike.
pub struct Broadcast<'a> {
    update: Option<&'a Bytes>,
    presence: Option<&'a [u8]>,
    /// The last framing for each protocol and choice of parts, with the address that it was made for.
    framed: [Option<(Option<&'a str>, Bytes)>; 8],
}

impl<'a> Broadcast<'a> {
    pub fn new(update: Option<&'a Bytes>, presence: Option<&'a [u8]>) -> Self {
        Self { update, presence, framed: Default::default() }
    }

    pub fn send(&mut self, peer: &'a Peer, with_update: bool, with_presence: bool) {
        let mut update = self.update.filter(|_| with_update);
        let presence = self.presence.filter(|_| with_presence);
        if let Some(large) = update.take_if(|update| update.len() >= LARGE) {
            peer.send_shared(false, large, Lane::Live);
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
    let (mut framed, mut message) = (Vec::new(), Vec::new());
    for body in bodies {
        write(address, body, &mut message);
        if !message.is_empty() {
            framed.reserve(message.len() + 512);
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
