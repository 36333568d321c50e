//! The frames of y-websocket.

use yrs::encoding::write::Write;

use crate::codec::{DecodeError, Reader};

pub(super) const SYNC: u64 = 0;
const PRESENCE: u64 = 1;
const PRESENCE_QUERY: u64 = 3;
const SAVED: u64 = 102;

const STEP_1: u64 = 0;
const STEP_2: u64 = 1;
const UPDATE: u64 = 2;

/// One y-websocket frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Message<'a> {
    /// Asks for whatever this encoded state vector lacks.
    SyncStep1(&'a [u8]),
    /// The update that answers step 1.
    SyncStep2(&'a [u8]),
    /// An update.
    Update(&'a [u8]),
    /// Encoded presence entries.
    Presence(&'a [u8]),
    /// Asks for everyone's presence.
    PresenceQuery,
    /// Message 102, with all that follows its type. It comes back once what was sent before it is saved.
    Saved(&'a [u8]),
    /// A type that an application added, or y-websocket's unused auth message.
    Other {
        /// The message's type.
        kind: u64,
        /// All that follows it.
        payload: &'a [u8],
    },
}

impl<'a> Message<'a> {
    /// Reads one WebSocket message. Its payload stays unchecked.
    pub fn decode(frame: &'a [u8]) -> Result<Self, DecodeError> {
        let mut reader = Reader::new(frame);
        Self::read(reader.uint()?, reader)
    }

    /// Reads what follows the type `kind`.
    pub(super) fn read(kind: u64, mut reader: Reader<'a>) -> Result<Self, DecodeError> {
        let message = match kind {
            SYNC => match reader.uint()? {
                STEP_1 => Self::SyncStep1(reader.bytes()?),
                STEP_2 => Self::SyncStep2(reader.bytes()?),
                UPDATE => Self::Update(reader.bytes()?),
                tag => return Err(DecodeError::UnknownTag { what: "sync message", tag }),
            },
            PRESENCE => Self::Presence(reader.bytes()?),
            PRESENCE_QUERY => Self::PresenceQuery,
            SAVED => return Ok(Self::Saved(reader.rest())),
            kind => return Ok(Self::Other { kind, payload: reader.rest() }),
        };
        reader.finish().map(|()| message)
    }

    /// Appends the frame to `out`.
    pub fn write(&self, out: &mut Vec<u8>) {
        let (tags, sized, unsized_tail): (&[u64], _, &[u8]) = match *self {
            Self::SyncStep1(state_vector) => (&[SYNC, STEP_1], Some(state_vector), &[]),
            Self::SyncStep2(update) => (&[SYNC, STEP_2], Some(update), &[]),
            Self::Update(update) => (&[SYNC, UPDATE], Some(update), &[]),
            Self::Presence(entries) => (&[PRESENCE], Some(entries), &[]),
            Self::PresenceQuery => (&[PRESENCE_QUERY], None, &[]),
            Self::Saved(payload) => (&[SAVED], None, payload),
            Self::Other { kind, payload } => (&[kind], None, payload),
        };
        out.reserve(sized.unwrap_or(unsized_tail).len() + 8);
        for &tag in tags {
            out.write_var(tag);
        }
        if let Some(payload) = sized {
            out.write_buf(payload);
        }
        out.extend_from_slice(unsized_tail);
    }

    /// The frame as one WebSocket message.
    pub fn encode(&self) -> Vec<u8> {
        let mut frame = Vec::new();
        self.write(&mut frame);
        frame
    }
}
