//! Checksummed records. Each carries its length, so several can be stored end to end.

use bytes::{Buf, BufMut, Bytes};

use crate::store::error::{StoreError, damaged};

/// A record starts with its length and its checksum.
pub const HEADER_BYTES: usize = 8;

pub fn write(payload: &[u8]) -> Vec<u8> {
    write_all(&[payload])
}

pub fn write_all(payloads: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut records = Vec::with_capacity(payloads.iter().map(|payload| HEADER_BYTES + payload.as_ref().len()).sum());
    for payload in payloads.iter().map(AsRef::as_ref) {
        records.put_u32_le(payload.len() as u32);
        records.put_u32_le(crc32fast::hash(payload));
        records.put_slice(payload);
    }
    records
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
