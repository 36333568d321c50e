//! Folding a replica's log into one update, on any thread.

use yrs::ClientID;

use super::batch::UpdateBatch;
use super::log::UpdateLog;
use super::state::{CompactionStart, ReplicaState, UpdateLimits};
use crate::history::MEMORY_PER_LOG_BYTE;

/// All that it takes to compact a replica's log as it was at one moment.
pub struct Compaction {
    client_id: ClientID,
    log: UpdateLog,
}

/// The result of a [`Compaction`], for [`Replica::finish_compaction`](super::Replica::finish_compaction).
pub struct Compacted {
    /// It holds only the snapshot.
    log: UpdateLog,
    /// How many updates the snapshot stands for.
    folded: usize,
}

impl Compaction {
    pub(super) fn begin(replica: &mut ReplicaState) -> Self {
        replica.compaction = Some(CompactionStart { clocks: replica.clocks(), growth: 0 });
        Self { client_id: replica.client_id, log: replica.log.clone() }
    }

    pub fn log(&self) -> &UpdateLog {
        &self.log
    }

    /// About the most bytes that work on its log will take.
    pub fn memory(&self) -> usize {
        self.log.bytes() * MEMORY_PER_LOG_BYTE
    }

    /// Gives the snapshot too.
    pub fn run(self) -> (Compacted, Vec<u8>) {
        // Only an index knows which items lie in deleted types.
        let mut scratch = ReplicaState::new(self.client_id, UpdateLimits::default());
        UpdateBatch::load_log(&mut scratch, self.log.updates()).expect("the guard has taken the log once");
        let snapshot = scratch.compact();
        (Compacted { log: scratch.log, folded: self.log.updates().count() }, snapshot)
    }
}

impl Compacted {
    /// False if the log has been replaced since the compaction began.
    pub(super) fn finish(mut self, replica: &mut ReplicaState) -> bool {
        let Some(CompactionStart { clocks, growth }) = replica.compaction.take() else { return false };
        let size = self.log.bytes() + growth;
        replica.log.updates().skip(self.folded).for_each(|update| self.log.push(update));
        replica.shorten_log(self.log, clocks, size);
        true
    }
}
