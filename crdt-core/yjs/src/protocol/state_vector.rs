//! The payload of sync step 1. yrs's own decoder reserves memory for whatever count the sender claims.

use yrs::StateVector;

use crate::codec::{DecodeError, Reader};

/// The encoded state vector of an empty document.
pub const EMPTY: &[u8] = &[0];

/// Reads a state vector. A client that is listed twice gets its higher clock.
pub fn decode(payload: &[u8]) -> Result<StateVector, DecodeError> {
    let mut reader = Reader::new(payload);
    let mut state_vector = StateVector::default();
    for _ in 0..reader.client_count()? {
        state_vector.set_max(reader.client()?, reader.clock()?);
    }
    reader.finish().map(|()| state_vector)
}
