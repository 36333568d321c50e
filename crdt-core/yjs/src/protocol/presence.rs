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
    let mut reader = Reader::new(payload);
    let entries = (0..reader.client_count()?).map(|_| read_entry(&mut reader)).collect::<Result<_, _>>()?;
    reader.finish().map(|()| entries)
}

fn read_entry<'a>(reader: &mut Reader<'a>) -> Result<PresenceEntry<'a>, DecodeError> {
    let (client, clock, state) = (reader.uint()?, reader.clock()?.into(), reader.string()?);
    json::check(state, MAX_DEPTH)?;
    Ok(PresenceEntry { client, clock, state: (state.trim_ascii() != "null").then_some(state) })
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
