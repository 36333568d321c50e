//! Checksummed records. Each carries its length, so several can be stored end to end.

use bytes::{Buf, Bytes};

use super::StoreError;

pub fn write(payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_le_bytes(), &crc32fast::hash(payload).to_le_bytes(), payload].concat()
}

pub fn read_all(mut records: Bytes, payloads: &mut Vec<Bytes>) -> Result<(), StoreError> {
    while !records.is_empty() {
        payloads.push(read(&mut records).ok_or_else(|| StoreError::Damaged("an update fails its checksum".into()))?);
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
