//! Checked, zero-copy decoding and encoding of what Yjs providers send.
//!
//! [`Message`] is a y-websocket frame, and [`hocuspocus`] wraps the same messages in its own framing.
//! Payloads stay bytes: an update is checked by [`crate::replica`], the others by [`state_vector`] and [`presence`].

pub mod hocuspocus;
pub mod json;
mod message;
pub mod presence;
mod reader;
pub mod state_vector;

pub use message::Message;
pub use reader::Reader;

/// Why bytes could not be decoded.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The bytes end before what they announce.
    #[error("the data is cut short")]
    Truncated,
    /// Bytes follow the end of the data.
    #[error("unexpected bytes follow the data")]
    TrailingBytes,
    /// A number is larger than its field allows.
    #[error("a {0} is out of range")]
    OutOfRange(&'static str),
    /// A tag names no known kind of message, content, type or value.
    #[error("unknown {what} {tag}")]
    UnknownTag {
        /// What the tag should have named.
        what: &'static str,
        /// The number that was read.
        tag: u64,
    },
    /// A string is not UTF-8.
    #[error("a string is not valid UTF-8")]
    InvalidUtf8,
    /// A field that clients hand to `JSON.parse` is not JSON.
    #[error("a value is not valid JSON")]
    InvalidJson,
    /// A value has more levels of arrays and objects than the limit.
    #[error("a value is over the nesting limit of {limit} levels")]
    TooDeep {
        /// In levels.
        limit: usize,
    },
}

#[cfg(test)]
mod tests;
