//! Why bytes could not be decoded.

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
    /// A client has two sections in the update.
    #[error("the update lists client {0} twice")]
    RepeatedClient(u64),
    /// An item builds on itself, or on a later item of its own client.
    #[error("an item refers to itself or to its own future")]
    SelfReference,
    /// The updates of a log build on one that is not among them.
    #[error("the updates build on changes that are missing")]
    Incomplete,
    /// A value has more levels of arrays and objects than the limit.
    #[error("a value is over the nesting limit of {limit} levels")]
    TooDeep {
        /// In levels.
        limit: usize,
    },
}
