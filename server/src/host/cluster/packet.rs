//! What nodes say to each other. A node whose client uses another node's document is that client's *edge*.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::roster::NodeId;
use crate::common::{DocName, User};
use crate::document::{Close, CommandError, Inbound, PeerId, Role, RunId};
use crate::host::connections::CensusQuery;
use crate::host::socket::Lane;
use crate::store::{AgentToken, ForkHeader, Revocation};

/// Pairs a question with its answer.
pub type CallId = u64;

/// The packets that one node sends to another in one write to Redis.
#[derive(Serialize, Deserialize)]
pub struct MailBatch {
    pub from: NodeId,
    /// Counts from zero on each link, so that a lost batch is noticed.
    pub number: u64,
    /// How much of the receiver's mail the sender has read.
    pub read_bytes: u64,
    /// Bytes for clients' sockets. A broadcast is here once, however many of the edge's clients get it.
    pub payloads: Vec<Bytes>,
    pub packets: Vec<Packet>,
}

/// Peers go by the id that their edge gave them.
#[derive(Serialize, Deserialize)]
pub enum Packet {
    /// Edge to home: a client enters a document.
    Join { peer: PeerId, doc: DocName, user: User, address: Option<String>, role: Role },
    /// Edge to home: a client's messages.
    Messages(PeerId, Vec<Inbound>),
    /// Edge to home: a message that is answered once it has been handled.
    Query(PeerId, Inbound, CallId),
    /// Edge to home: a client is gone.
    Leave(PeerId),
    /// Edge to home: a command, and where its reply goes. It is encoded by itself, so that one that cannot be read
    /// fails alone.
    Call(DocName, Bytes, Option<CallId>),
    /// Edge to home: answered once the document has handled all that came before.
    Flush(DocName, CallId),
    /// Home to edge: this payload is frames for a client.
    Send(PeerId, usize),
    /// Home to edge: these payloads are the start and the body of a message for a client.
    SendLarge(PeerId, usize, usize, Lane),
    /// Home to edge: end a client.
    Close(PeerId, Close),
    /// A call's reply as it was encoded, or no bytes for any other question.
    Answer(CallId, Box<Result<Bytes, CommandError>>),
    /// To every node: answered with its open documents and connections.
    Census(CensusQuery, CallId),
    /// To every node, with an answer if it is asked for.
    Notice(Notice, Option<CallId>),
}

/// News for every node.
#[derive(Clone, Serialize, Deserialize)]
pub enum Notice {
    /// The sender has joined, and wants the news from now on.
    Joined,
    /// The sender is about to give up its documents. Answered once nothing more will be sent for them.
    Leaving,
    Access(AccessNews),
    ForkChanged(ForkHeader),
    RunEnded(RunId),
}

/// A change to what tokens allow.
#[derive(Clone, Serialize, Deserialize)]
pub enum AccessNews {
    Revoked(Revocation),
    AgentToken(AgentToken),
    /// The app's answers for this user, or for everyone, no longer hold in the documents of this pattern, or in any.
    Recheck {
        user: Option<String>,
        doc: Option<String>,
    },
}

impl Packet {
    /// The size of what it carries, apart from the batch's payloads.
    pub fn content_bytes(&self) -> usize {
        match self {
            Self::Messages(_, messages) => messages.iter().map(Inbound::weight).sum(),
            Self::Query(_, query, _) => query.weight(),
            Self::Call(_, call, _) => call.len(),
            Self::Answer(_, answer) => answer.as_deref().map_or(0, <[u8]>::len),
            _ => 0,
        }
    }
}
