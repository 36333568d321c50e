//! The document's records of where writes took its text.

use super::content::{StoredId, each};
use crate::record::json::decode;
use crate::record::pending::PendingRecords;
use crate::shared::{Copies, CopyLog, Moment};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "copies/";

#[derive(Serialize, Deserialize)]
struct StoredCopies {
    text: Vec<(StoredId, u32, Option<StoredId>)>,
    blocks: Vec<(StoredId, Vec<StoredId>)>,
    seams: Vec<(StoredId, StoredId)>,
}

/// Stores what has changed. Without `keep`, it deletes all these records.
pub fn save_copies(log: &mut CopyLog, keep: bool, records: &mut PendingRecords) {
    for (until, copies) in log.take_unsaved(keep) {
        let stored = copies.map(|Copies { text, blocks, seams }| StoredCopies {
            text: text.iter().map(|(from, (units, to))| (from.into(), *units, to.as_ref().map(Into::into))).collect(),
            blocks: blocks.iter().map(|(block, holders)| (block.into(), each(holders))).collect(),
            seams: seams.iter().map(|(left, right)| (left.into(), right.into())).collect(),
        });
        records.set("", format!("{PREFIX}{until}"), stored);
    }
}

/// Restores one record, and gives its moment. None if it is of another kind, or cannot be read.
pub fn read_copies(name: &str, value: &[u8], log: &mut CopyLog) -> Option<Moment> {
    let until = name.strip_prefix(PREFIX)?.parse().ok()?;
    let StoredCopies { text, blocks, seams } = decode(name, value).ok()?;
    let copies = Copies {
        text: text.into_iter().map(|(from, units, to)| (from.into(), (units, to.map(Into::into)))).collect(),
        blocks: blocks.into_iter().map(|(block, holders)| (block.into(), each(holders))).collect(),
        seams: seams.into_iter().map(|(left, right)| (left.into(), right.into())).collect(),
    };
    log.restore(until, copies);
    Some(until)
}
