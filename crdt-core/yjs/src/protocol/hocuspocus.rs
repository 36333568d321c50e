//! The frames of Hocuspocus: an address, then a y-websocket message or one of its own.

use yrs::encoding::write::Write;

use super::Message;
use super::message::SYNC;
use crate::codec::{DecodeError, Reader};

const AUTH: u64 = 2;
const SYNC_REPLY: u64 = 4;
const STATELESS: u64 = 5;
const CLOSE: u64 = 7;
const SYNC_STATUS: u64 = 8;

const TOKEN: u64 = 0;
const DENIED: u64 = 1;
const AUTHENTICATED: u64 = 2;

/// A whole frame that asks the socket's peer for [`PONG`]. These two have no address, so test for them first.
pub const PING: &[u8] = &[9];
/// The whole frame that answers [`PING`].
pub const PONG: &[u8] = &[10];

/// One Hocuspocus frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Frame<'a> {
    /// The document's name, with `\0` and a session id when several providers on a socket share it. Answers repeat it.
    pub address: &'a str,
    /// What follows the address.
    pub body: Body<'a>,
}

/// What a frame says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Body<'a> {
    /// Sync or presence, encoded as in y-websocket. Unknown types arrive as [`Message::Other`].
    Message(Message<'a>),
    /// The client's token, first or refreshed.
    Token(&'a str),
    /// The server asks for a fresh token.
    TokenRequest,
    /// The server accepts the token, with the scope `read-write` or `readonly`.
    Authenticated(&'a str),
    /// The server refuses the token, with a reason.
    Denied(&'a str),
    /// An application's own text.
    Stateless(&'a str),
    /// Leaves the document, with a reason that may be empty.
    Close(&'a str),
    /// Whether an update or a step 2 was taken.
    SyncStatus(bool),
}

impl<'a> Frame<'a> {
    /// Reads one WebSocket message.
    pub fn decode(frame: &'a [u8]) -> Result<Self, DecodeError> {
        let mut reader = Reader::new(frame);
        let address = reader.string()?;
        // Newer providers append fields to their own messages, such as a version after the token.
        let body = match reader.uint()? {
            AUTH => match reader.uint()? {
                TOKEN if reader.is_empty() => Body::TokenRequest,
                TOKEN => Body::Token(reader.string()?),
                DENIED => Body::Denied(reader.string()?),
                AUTHENTICATED => Body::Authenticated(reader.string()?),
                tag => return Err(DecodeError::UnknownTag { what: "auth message", tag }),
            },
            STATELESS => Body::Stateless(reader.string()?),
            CLOSE if reader.is_empty() => Body::Close(""),
            CLOSE => Body::Close(reader.string()?),
            SYNC_STATUS => Body::SyncStatus(reader.uint()? == 1),
            SYNC_REPLY => Body::Message(Message::read(SYNC, reader)?),
            kind => Body::Message(Message::read(kind, reader)?),
        };
        Ok(Self { address, body })
    }

    /// The address without its session id.
    pub fn document(&self) -> &'a str {
        self.address.split_once('\0').map_or(self.address, |(document, _)| document)
    }

    /// Appends the frame to `out`.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.write_string(self.address);
        let (tags, text): (&[u64], _) = match self.body {
            Body::Message(message) => return message.write(out),
            Body::Token(token) => (&[AUTH, TOKEN], Some(token)),
            Body::TokenRequest => (&[AUTH, TOKEN], None),
            Body::Authenticated(scope) => (&[AUTH, AUTHENTICATED], Some(scope)),
            Body::Denied(reason) => (&[AUTH, DENIED], Some(reason)),
            Body::Stateless(payload) => (&[STATELESS], Some(payload)),
            Body::Close(reason) => (&[CLOSE], Some(reason)),
            Body::SyncStatus(taken) => (&[SYNC_STATUS, taken.into()], None),
        };
        for &tag in tags {
            out.write_var(tag);
        }
        if let Some(text) = text {
            out.write_string(text);
        }
    }

    /// The frame as one WebSocket message.
    pub fn encode(&self) -> Vec<u8> {
        let mut frame = Vec::new();
        self.write(&mut frame);
        frame
    }
}
