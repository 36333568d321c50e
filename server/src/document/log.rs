//! A loaded document's account of its stored log: how large it is, its versions, and when to compact it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use rustc_hash::FxHashSet;

use super::now::Now;
use crate::common::{DocName, User};
use crate::store::{AuthorWrite, Editors, Version, VersionKind, VersionWrite, Write};

/// A log is compacted when its tail outweighs both its snapshot and this, so the cost of an edit stays constant.
const MIN_TAIL_WEIGHT: usize = 256 << 10;
/// What one more update in the log adds to a load, counted in bytes.
const UPDATE_WEIGHT: usize = 16;

pub struct Log {
    doc: DocName,
    /// How many updates the stored log has, once all that is queued is saved.
    length: usize,
    snapshot_bytes: usize,
    tail_weight: usize,
    is_compacting: bool,
    version_interval: Duration,
    last_version_at: Option<Instant>,
    /// Ids sort by time, even within one tick of the clock.
    last_version_micros: i64,
    /// Those whom the store knows to have edited since the last version.
    editors: FxHashSet<Arc<str>>,
}

impl Log {
    pub fn new(doc: DocName, updates: &[Bytes], version_interval: Duration) -> Self {
        let snapshot_bytes = updates.iter().map(Bytes::len).max().unwrap_or(0);
        let tail_weight = weight_of(updates) - snapshot_bytes;
        let length = updates.len();
        Self {
            doc,
            length,
            snapshot_bytes,
            tail_weight,
            is_compacting: false,
            version_interval,
            last_version_at: None,
            last_version_micros: 0,
            editors: FxHashSet::default(),
        }
    }

    /// About the bytes of the encoded document.
    pub fn size(&self) -> usize {
        self.snapshot_bytes + self.tail_weight
    }

    /// Stores an update, after a version of the state before it if one is due.
    ///
    /// Looking back like this needs no timer, misses nothing after a crash, and costs an idle document nothing.
    pub fn append(&mut self, update: Bytes, editors: Editors, now: Now, writes: &mut Vec<Write>) {
        if self.length == 0 {
            self.last_version_at = Some(now.instant);
        } else if self.last_version_at.is_none_or(|last| now.instant >= last + self.version_interval) {
            self.add_version(VersionKind::Automatic, None, now, writes);
        }
        self.length += 1;
        self.tail_weight += update.len() + UPDATE_WEIGHT;
        self.note_editors(&editors.users, now, writes);
        writes.push(Write::Append { doc: self.doc.clone(), update, editors });
    }

    /// Names these users in the next version.
    pub fn note_editors(&mut self, users: &[User], now: Now, writes: &mut Vec<Write>) {
        for user in users {
            if !self.editors.contains(&user.id) {
                self.editors.insert(user.id.clone());
                let write = AuthorWrite::Editor { at: self.next_id(now), user: user.clone() };
                writes.push(Write::Authors(self.doc.clone(), write));
            }
        }
    }

    fn next_id(&mut self, now: Now) -> String {
        self.last_version_micros = (now.millis * 1000).max(self.last_version_micros + 1);
        version_id(self.last_version_micros)
    }

    /// Stores a version of the state that the log holds now.
    pub fn add_version(
        &mut self,
        kind: VersionKind,
        name: Option<String>,
        now: Now,
        writes: &mut Vec<Write>,
    ) -> Version {
        self.last_version_at = Some(now.instant);
        self.editors.clear();
        let version = Version { id: self.next_id(now), created_at: now.millis, kind, name };
        // A document that was unloaded has forgotten its last version, and the store has not.
        let interval_ago = (now.millis * 1000).saturating_sub_unsigned(self.version_interval.as_micros() as u64);
        let unless_after = (kind == VersionKind::Automatic).then(|| version_id(interval_ago.max(0)));
        let write = VersionWrite::Add { version: version.clone(), log_length: self.length, unless_after };
        writes.push(Write::Version(self.doc.clone(), write));
        version
    }

    pub fn needs_compaction(&self) -> bool {
        !self.is_compacting && self.tail_weight > self.snapshot_bytes.max(MIN_TAIL_WEIGHT)
    }

    /// Whether a compaction is under way on another thread.
    pub fn is_compacting(&self) -> bool {
        self.is_compacting
    }

    pub fn set_compacting(&mut self, is_compacting: bool) {
        self.is_compacting = is_compacting;
    }

    /// A lower bar than while editing, so that the next load is quick.
    pub fn needs_compaction_before_unloading(&self) -> bool {
        self.tail_weight > self.snapshot_bytes / 8 + 1024
    }

    /// Like [`Self::replace`], unless that would save next to nothing.
    pub fn compact(&mut self, updates: Vec<Bytes>, writes: &mut Vec<Write>) {
        // A log of a few large updates, as an upload leaves, would be rewritten for nothing.
        if updates[0].len() + weight_of(&updates[1..]) > self.size() - self.size() / 16 {
            (self.snapshot_bytes, self.tail_weight) = (self.size(), 0);
        } else {
            self.replace(updates, writes);
        }
    }

    /// Stores a snapshot, and any updates after it, in place of the whole log.
    pub fn replace(&mut self, updates: Vec<Bytes>, writes: &mut Vec<Write>) {
        self.restart(&updates);
        writes.push(Write::Compact { doc: self.doc.clone(), updates });
    }

    /// Notes that the log now holds only a snapshot, and any updates after it.
    pub fn restart(&mut self, updates: &[Bytes]) {
        (self.length, self.snapshot_bytes, self.tail_weight) =
            (updates.len(), updates[0].len(), weight_of(&updates[1..]));
    }
}

fn weight_of(updates: &[Bytes]) -> usize {
    updates.iter().map(|update| update.len() + UPDATE_WEIGHT).sum()
}

fn version_id(micros: i64) -> String {
    format!("v{micros:014x}")
}
