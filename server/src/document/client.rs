//! A document's clients, and what they tell it, whichever protocol they speak.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use yfork_yjs::protocol::Message;

use crate::common::{Access, User};

/// Names one client in one document. It is unique in this process, and a later peer has a higher one.
pub type PeerId = u64;

/// A client that enters a document.
pub struct Arrival {
    pub peer: PeerId,
    pub user: User,
    pub role: Role,
    pub speaks_hocuspocus: bool,
}

/// The peers that a batch of changes came from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Senders {
    #[default]
    Nobody,
    Only(PeerId),
    Several,
}

impl Senders {
    pub fn add(&mut self, peer: PeerId) {
        *self = if *self == Self::Nobody || *self == Self::Only(peer) { Self::Only(peer) } else { Self::Several };
    }
}

/// Someone who asks for a fork, with their access to its document.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Visitor {
    pub user: String,
    /// The agent that works for `user`, if it is one that asks.
    pub agent: Option<String>,
    pub access: Access,
}

/// What a client is in a document. The transport has checked its access, and passes on only a writer's updates.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Its arrival creates a missing document.
    Writer,
    Reader,
    /// It watches this fork, and is invisible to the others.
    Viewer(Box<(String, Visitor)>),
}

impl Role {
    pub fn for_access(access: Access) -> Self {
        if access == Access::Write { Self::Writer } else { Self::Reader }
    }

    pub fn viewer(fork: String, visitor: Visitor) -> Self {
        Self::Viewer(Box::new((fork, visitor)))
    }

    /// The fork that it watches.
    pub fn fork(&self) -> Option<&str> {
        self.viewing().map(|(fork, _)| fork)
    }

    /// The fork that it watches, and as whom.
    pub fn viewing(&self) -> Option<(&str, &Visitor)> {
        if let Self::Viewer(viewing) = self { Some((&viewing.0, &viewing.1)) } else { None }
    }
}

/// A client's message. Its payload is still unchecked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Inbound {
    /// Sync step 1, with a state vector.
    Sync(Bytes),
    /// An update, which as step 2 answers the server's step 1.
    Update {
        update: Bytes,
        is_step_2: bool,
    },
    Presence(Bytes),
    PresenceQuery,
    /// Message 102, to come back once all before it is saved.
    Saved(Bytes),
    /// An application's text, checked to be UTF-8, for the document's other Hocuspocus clients.
    Stateless(Bytes),
}

impl Inbound {
    /// `message` borrows from `frame`. Types that the server does not know are skipped, as y-websocket's server does.
    pub fn new(message: Message, frame: &Bytes) -> Option<Self> {
        Some(match message {
            Message::SyncStep1(known) => Self::Sync(frame.slice_ref(known)),
            Message::SyncStep2(update) => Self::Update { update: frame.slice_ref(update), is_step_2: true },
            Message::Update(update) => Self::Update { update: frame.slice_ref(update), is_step_2: false },
            Message::Presence(entries) => Self::Presence(frame.slice_ref(entries)),
            Message::PresenceQuery => Self::PresenceQuery,
            Message::Saved(payload) => Self::Saved(Bytes::copy_from_slice(payload)),
            Message::Other { .. } => return None,
        })
    }

    /// Whether answering it takes time in proportion to the document, however short it is.
    pub fn is_query(&self) -> bool {
        matches!(self, Self::Sync(_) | Self::PresenceQuery)
    }

    /// About the memory that it holds.
    pub fn weight(&self) -> usize {
        let payload = match self {
            Self::Sync(bytes)
            | Self::Update { update: bytes, .. }
            | Self::Presence(bytes)
            | Self::Saved(bytes)
            | Self::Stateless(bytes) => bytes.len(),
            Self::PresenceQuery => 0,
        };
        payload + 2 * size_of::<Self>()
    }
}
