//! How forks are stored: as small JSON records, so that one operation writes only what it changed.

use super::{ForkError, Record};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;

/// A fork's layout, schema, focus and reads.
pub const HEAD: &str = "head";
/// One for each live suggestion.
pub const SUGGESTION: &str = "suggestion";
/// One for each suggestion that is no longer live.
pub const SETTLED: &str = "settled";
/// One for each block that a read has shown.
pub const SEEN: &str = "seen";
/// The number of the last suggestion before the latest prompt, if there was one.
pub const RETRY: &str = "retry";
/// One for each suggestion that a retry would bring back.
pub const REPLACED: &str = "replaced";
/// The document's own: one for each copy of a block in the timeline.
pub const PAST: &str = "past";

/// The changes that the store has not been given yet.
#[derive(Default)]
pub struct Outbox(BTreeMap<(String, String), Option<Vec<u8>>>);

impl Outbox {
    /// Gives the record's size.
    pub fn put(&mut self, fork: &str, key: String, value: &impl Serialize) -> usize {
        let bytes = encode(value).into_bytes();
        let size = bytes.len();
        self.0.insert((fork.to_owned(), key), Some(bytes));
        size
    }

    pub fn delete(&mut self, fork: &str, key: String) {
        self.0.insert((fork.to_owned(), key), None);
    }

    pub fn take(&mut self) -> Vec<Record> {
        std::mem::take(&mut self.0).into_iter().map(|((fork, key), value)| Record { fork, key, value }).collect()
    }
}

pub fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("records have string keys")
}

pub fn decode<T: DeserializeOwned>(key: &str, bytes: &[u8]) -> Result<T, ForkError> {
    let mut json = serde_json::Deserializer::from_slice(bytes);
    // A level of a document is three of JSON, and the update guard already bounds a document's depth.
    json.disable_recursion_limit();
    // serde's own message may quote the record, which is draft text.
    let damaged = |error: serde_json::Error| ForkError::Damaged { key: key.to_owned(), offset: error.column() };
    T::deserialize(&mut json).map_err(damaged)
}
