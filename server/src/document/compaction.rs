//! The slow part of compacting a document's log, which runs beside the typing.

use bytes::Bytes;
use yfork_yjs::guard::{Compacted, Compaction, UpdateLog};
use yfork_yjs::history::{ItemCopy, copies_in};

pub struct CompactedLog {
    pub(super) for_replica: Compacted,
    pub(super) snapshot: Bytes,
    /// The copies that each of the folded edits made.
    pub(super) copies: Vec<Vec<ItemCopy>>,
}

impl CompactedLog {
    pub fn of(compaction: Compaction) -> Self {
        let copies = logged_copies(compaction.log());
        let (for_replica, snapshot) = compaction.run();
        Self { for_replica, snapshot: snapshot.into(), copies }
    }
}

pub(super) fn logged_copies(log: &UpdateLog) -> Vec<Vec<ItemCopy>> {
    // The replica has read this log, so it holds no error.
    copies_in(&Vec::from_iter(log.updates()), 0).unwrap_or_default().into_iter().map(|(_, copies)| copies).collect()
}
