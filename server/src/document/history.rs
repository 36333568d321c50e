//! A loaded document's part in making versions.

use std::time::Duration;

use tokio::time::Instant;

use crate::common::{DocName, clock};
use crate::store::{Version, VersionKind, VersionWrite, Write};

pub struct History {
    /// How many updates the stored log has, once all that is queued is saved.
    pub log_length: usize,
    interval: Duration,
    /// When the next change is preceded by a version.
    due: Instant,
    /// Ids sort by time, even within one tick of the clock.
    last_micros: u128,
}

impl History {
    pub fn new(log_length: usize, interval: Duration) -> Self {
        Self { log_length, interval, due: Instant::now(), last_micros: 0 }
    }

    /// A version of the state that the log holds now, and the write that stores it.
    pub fn mark(&mut self, doc: &DocName, kind: VersionKind, name: Option<String>) -> (Version, Write) {
        let now = Duration::from_millis(clock::now_millis() as u64);
        self.due = Instant::now() + self.interval;
        self.last_micros = now.as_micros().max(self.last_micros + 1);
        let version = Version { id: id_at(self.last_micros), created_at: now.as_millis() as i64, kind, name };
        // A document that was unloaded has forgotten its last version, and the store has not.
        let unless_after =
            (kind == VersionKind::Automatic).then(|| id_at(now.saturating_sub(self.interval).as_micros()));
        let write = VersionWrite::Add { version: version.clone(), log_length: self.log_length, unless_after };
        (version, Write::Version(doc.clone(), write))
    }

    /// Counts one more update, and gives a version of the state before it if one is due.
    ///
    /// Looking back like this needs no timer, misses nothing after a crash, and costs an idle document nothing.
    pub fn append(&mut self, doc: &DocName) -> Option<Write> {
        let version = (Instant::now() >= self.due).then(|| self.mark(doc, VersionKind::Automatic, None).1);
        let had_content = self.log_length > 0;
        self.log_length += 1;
        version.filter(|_| had_content)
    }
}

fn id_at(micros: u128) -> String {
    format!("v{micros:014x}")
}
