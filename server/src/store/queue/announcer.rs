//! Derives webhook events from writes, so that each is stored together with its change, whatever route made that.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::{DocName, clock};
use crate::store::values::{MergeEntry, OutboxEvent};
use crate::store::write::{ForkWrite, OutboxWrite, Write};

/// Between the end of a debounce window and its delivery, for another node's clock being ahead.
const CLOCK_MARGIN_MILLIS: i64 = 250;

/// Adds to a batch of writes the events that it causes.
pub(super) struct Announcer {
    debounce_millis: i64,
    /// Until when each document's changes are covered by an event that is queued already. It is by claim
    /// too, since the writes of one that is lost are dropped.
    covered: HashMap<(DocName, u64), i64>,
    prune_at: i64,
}

impl Announcer {
    pub(super) fn new(debounce: Duration) -> Self {
        Self { debounce_millis: debounce.as_millis() as i64, covered: HashMap::new(), prune_at: 0 }
    }

    /// A batch that `may_be_dropped` cannot vouch for the changes after it.
    pub(super) fn announce(&mut self, writes: &mut Vec<Write>, claim: u64, may_be_dropped: bool) {
        let now = clock::now_millis();
        let mut events = Vec::new();
        for write in writes.iter() {
            events.extend(match write {
                Write::Create { doc, .. } | Write::Append { doc, .. } => self.changed(doc, claim, now, may_be_dropped),
                Write::Delete { doc, .. } => Some(event("doc.deleted", doc, json!({}), now)),
                Write::Fork(ForkWrite::Merge { doc, entry, .. }) => {
                    let data = accepted(entry, writes);
                    Some(OutboxEvent { user: entry.user.clone(), ..event("fork.accepted", doc, data, now) })
                }
                _ => None,
            });
        }
        writes.extend(events.into_iter().map(|event| Write::Outbox(OutboxWrite::Add(event))));
    }

    fn changed(&mut self, doc: &DocName, claim: u64, now: i64, may_be_dropped: bool) -> Option<OutboxEvent> {
        let key = (doc.clone(), claim);
        if self.covered.get(&key).is_some_and(|until| now < *until) {
            return None;
        }
        let until = now + self.debounce_millis;
        if now >= self.prune_at {
            self.covered.retain(|_, until| now < *until);
            self.prune_at = until;
        }
        if !may_be_dropped {
            self.covered.insert(key, until);
        }
        Some(OutboxEvent { due: until + CLOCK_MARGIN_MILLIS, ..event(OutboxEvent::DOC_CHANGED, doc, json!({}), now) })
    }
}

/// Ids and names from a merge's summary, and the fork that the same batch updates.
fn accepted(entry: &MergeEntry, writes: &[Write]) -> Value {
    let merge: Value = serde_json::from_str(&entry.summary).unwrap_or_default();
    let fork = writes.iter().find_map(|write| match write {
        Write::Fork(ForkWrite::Put { header, .. }) => Some(&header.id),
        _ => None,
    });
    json!({"fork": fork, "merge": merge["id"], "user": entry.user, "agent": merge["agent"], "model": merge["model"]})
}

fn event(kind: &'static str, doc: &DocName, mut data: Value, now: i64) -> OutboxEvent {
    data["doc"] = json!(doc);
    let body = json!({"type": kind, "timestamp": clock::rfc3339(now), "data": data}).to_string();
    OutboxEvent {
        id: format!("msg_{:032x}", rand::random::<u128>()),
        kind,
        doc: doc.clone(),
        user: None,
        due: now,
        body,
    }
}
