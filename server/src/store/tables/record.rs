//! Checksummed records. Each carries its length, so several can be stored end to end.

use bytes::{Buf, Bytes};

use crate::store::error::{StoreError, damaged};

/// A record starts with its length and its checksum.
pub const HEADER_BYTES: usize = 8;

pub fn write(payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_le_bytes(), &crc32fast::hash(payload).to_le_bytes(), payload].concat()
}

/// After an error, `payloads` has those that came before the damage.
pub fn read_all(mut records: Bytes, payloads: &mut Vec<Bytes>) -> Result<(), StoreError> {
    while !records.is_empty() {
        payloads.push(read(&mut records).ok_or_else(|| damaged("an update fails its checksum"))?);
    }
    Ok(())
}

fn read(records: &mut Bytes) -> Option<Bytes> {
    let length = records.try_get_u32_le().ok()? as usize;
    let checksum = records.try_get_u32_le().ok()?;
    // No payload is empty, and a run of zeros would otherwise pass as empty records.
    let payload = (1..=records.len()).contains(&length).then(|| records.split_to(length))?;
    (crc32fast::hash(&payload) == checksum).then_some(payload)
}
