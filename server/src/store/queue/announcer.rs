//! Derives webhook events from writes, so that each is stored together with its change, whatever route made that.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::{DocName, clock};
use crate::store::values::{ForkHeader, MergeEntry, OutboxEvent};
use crate::store::write::{AuthorWrite, ForkWrite, OutboxWrite, Write};

/// Between the end of a debounce window and its delivery, for another node's clock being ahead.
const CLOCK_MARGIN_MILLIS: i64 = 250;

/// Adds to a batch of writes the events that it causes.
pub(super) struct Announcer {
    debounce_millis: i64,
    /// It is by claim as well as by document, since the writes of one that is lost are dropped.
    covered: HashMap<(DocName, u64), Cover>,
    prune_at: i64,
}

/// A `doc.changed` that is queued already, and covers its document's changes for a while.
struct Cover {
    id: String,
    until: i64,
    users: HashSet<Arc<str>>,
}

impl Announcer {
    pub(super) fn new(debounce: Duration) -> Self {
        Self { debounce_millis: debounce.as_millis() as i64, covered: HashMap::new(), prune_at: 0 }
    }

    /// A batch that `may_be_dropped` cannot vouch for the changes after it.
    pub(super) fn announce(&mut self, writes: &mut Vec<Write>, claim: u64, may_be_dropped: bool) {
        let now = clock::now_millis();
        let (mut events, mut mentions) = (Vec::new(), Vec::new());
        for write in writes.iter() {
            events.extend(match write {
                Write::Create { doc, .. } | Write::Title { doc, .. } => {
                    self.changed(doc, creator(writes).into_iter(), claim, now, may_be_dropped, &mut mentions)
                }
                Write::Append { doc, editors, .. } => {
                    let users = editors.users.iter().map(|user| &user.id);
                    self.changed(doc, users, claim, now, may_be_dropped, &mut mentions)
                }
                Write::Delete { doc, .. } => Some(event("doc.deleted", doc, json!({}), now)),
                Write::Fork(ForkWrite::Merge { doc, entry, .. }) => {
                    let data = accepted(entry, writes);
                    Some(OutboxEvent { user: entry.user.clone(), ..event("fork.accepted", doc, data, now) })
                }
                Write::Fork(ForkWrite::Share { header, added }) if !added.is_empty() => {
                    let ForkHeader { id, doc, owner, agent, batch, .. } = header;
                    let mut data = json!({"fork": id, "user": owner, "agent": agent, "reviewers": added});
                    batch.iter().for_each(|batch| data["batch"] = json!(batch));
                    Some(OutboxEvent { user: Some(owner.clone()), ..event("fork.shared", doc, data, now) })
                }
                _ => None,
            });
        }
        writes.extend(events.into_iter().map(OutboxWrite::Add).chain(mentions).map(Write::Outbox));
    }

    /// Gives a new event unless one covers the change, and adds the users that the event does not name yet.
    fn changed<'a>(
        &mut self,
        doc: &DocName,
        users: impl Iterator<Item = &'a Arc<str>>,
        claim: u64,
        now: i64,
        may_be_dropped: bool,
        mentions: &mut Vec<OutboxWrite>,
    ) -> Option<OutboxEvent> {
        let mention = |cover: &mut Cover| {
            for user in users {
                if !cover.users.contains(user) {
                    cover.users.extend((!may_be_dropped).then(|| user.clone()));
                    mentions.push(OutboxWrite::Mention { id: cover.id.clone(), doc: doc.clone(), user: user.clone() });
                }
            }
        };
        let key = (doc.clone(), claim);
        if let Some(cover) = self.covered.get_mut(&key).filter(|cover| now < cover.until) {
            mention(cover);
            return None;
        }
        let until = now + self.debounce_millis;
        if now >= self.prune_at {
            self.covered.retain(|_, cover| now < cover.until);
            self.prune_at = until;
        }
        let event = event(OutboxEvent::DOC_CHANGED, doc, json!({}), now);
        let mut cover = Cover { id: event.id.clone(), until, users: HashSet::new() };
        mention(&mut cover);
        if !may_be_dropped {
            self.covered.insert(key, cover);
        }
        Some(OutboxEvent { due: until + CLOCK_MARGIN_MILLIS, ..event })
    }
}

fn creator(writes: &[Write]) -> Option<&Arc<str>> {
    writes
        .iter()
        .find_map(|write| if let Write::Authors(_, AuthorWrite::Creator(user)) = write { Some(user) } else { None })
}

/// Ids and names from a merge's summary, and the fork that the same batch updates.
fn accepted(entry: &MergeEntry, writes: &[Write]) -> Value {
    let merge: Value = serde_json::from_str(&entry.summary).unwrap_or_default();
    let fork = writes.iter().find_map(|write| match write {
        Write::Fork(ForkWrite::Put { header, .. }) => Some(&header.id),
        _ => None,
    });
    json!({
        "fork": fork, "merge": merge["id"], "user": entry.user, "acceptedBy": entry.accepted_by,
        "agent": merge["agent"], "model": merge["model"],
    })
}

fn event(kind: &'static str, doc: &DocName, mut data: Value, now: i64) -> OutboxEvent {
    data["doc"] = json!(doc);
    let body = json!({"type": kind, "timestamp": clock::rfc3339(now), "data": data}).to_string();
    OutboxEvent {
        id: format!("msg_{now:012x}{:020x}", rand::random::<u128>() >> 48),
        kind,
        doc: doc.clone(),
        user: None,
        due: now,
        body,
    }
}
