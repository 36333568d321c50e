//! The payload of a presence message, which Yjs calls awareness.

use yrs::encoding::write::Write;

use crate::codec::{DecodeError, Reader, json};

/// Clients compare states by recursion, so a deeper one could overflow their stacks.
const MAX_DEPTH: usize = 256;

/// One client's presence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PresenceEntry<'a> {
    /// The Yjs client id.
    pub client: u64,
    /// Grows with each change. It fits 32 bits when decoded, so there is room to count on.
    pub clock: u64,
    /// Valid JSON, or `None` when the client has left.
    pub state: Option<&'a str>,
}

/// Reads the entries, and checks that each state is JSON that a browser can take.
pub fn decode(payload: &[u8]) -> Result<Vec<PresenceEntry<'_>>, DecodeError> {
    decode_after(payload, |_| None)
}

/// Does the same, but checks no state whose clock is at or below its client's `known_clock`. Such a state must not be
/// passed on. Most states in a crowded document are echoes of that kind.
pub fn decode_after(
    payload: &[u8],
    known_clock: impl Fn(u64) -> Option<u64>,
) -> Result<Vec<PresenceEntry<'_>>, DecodeError> {
    let mut reader = Reader::new(payload);
    let entries = (0..reader.client_count()?).map(|_| {
        let (client, clock, state) = (reader.uint()?, reader.clock()?.into(), reader.string()?);
        if known_clock(client).is_none_or(|known| clock > known) {
            json::check(state, MAX_DEPTH)?;
        }
        Ok(PresenceEntry { client, clock, state: (state.trim_ascii() != "null").then_some(state) })
    });
    let entries = entries.collect::<Result<_, DecodeError>>()?;
    reader.finish().map(|()| entries)
}

/// Writes the entries as one payload.
pub fn encode<'a>(entries: impl IntoIterator<Item = PresenceEntry<'a>, IntoIter: ExactSizeIterator>) -> Vec<u8> {
    let entries = entries.into_iter();
    let mut payload = Vec::with_capacity(256 * entries.len() + 1);
    payload.write_var(entries.len());
    for entry in entries {
        payload.write_var(entry.client);
        payload.write_var(entry.clock);
        payload.write_string(entry.state.unwrap_or("null"));
    }
    payload
}
