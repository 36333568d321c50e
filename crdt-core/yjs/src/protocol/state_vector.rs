//! The payload of sync step 1. yrs's own decoder reserves memory for whatever count the sender claims.

use std::collections::HashMap;

use yrs::{ClientID, StateVector};

use crate::codec::encode::write_uint;
use crate::codec::{DecodeError, Reader};

/// The encoded state vector of an empty document.
pub const EMPTY: &[u8] = &[0];

/// What an id of five bytes and a short clock take.
const USUAL_ENTRY_BYTES: usize = 6;

/// Reads a state vector. A client that is listed twice gets its higher clock.
pub fn decode(payload: &[u8]) -> Result<StateVector, DecodeError> {
    let mut reader = Reader::new(payload);
    let count = reader.client_count()?;
    let room = count.min(payload.len() / USUAL_ENTRY_BYTES);
    let mut state_vector = StateVector::new(HashMap::with_capacity_and_hasher(room, Default::default()));
    for _ in 0..count {
        state_vector.set_max(reader.client()?, reader.clock()?);
    }
    reader.finish().map(|()| state_vector)
}

pub(crate) fn encode(clocks: impl ExactSizeIterator<Item = (ClientID, u32)>) -> Vec<u8> {
    let mut payload = Vec::new();
    write_uint(clocks.len() as u64, &mut payload);
    for (client, clock) in clocks {
        write_uint(client.get(), &mut payload);
        write_uint(clock.into(), &mut payload);
    }
    payload
}
