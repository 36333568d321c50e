//! The suite's tests of the webhook outbox.

use super::{OpenStore, commit, name};
use crate::store::{OutboxEvent, OutboxWrite, Store, Write};

const DOC_CHANGED: &str = OutboxEvent::DOC_CHANGED;

fn add(id: &str, kind: &'static str, doc: &str, due: i64) -> Write {
    Write::Outbox(OutboxWrite::Add(OutboxEvent {
        id: id.into(),
        kind,
        doc: name(doc),
        user: None,
        due,
        body: "{}".into(),
    }))
}

/// The ids and attempts of what a claim takes, for 100 ms.
fn claim(store: &dyn Store, now: i64, limit: u32) -> Vec<String> {
    let claim = rand::random::<u64>().to_string();
    commit(store, [Write::Outbox(OutboxWrite::Claim { claim: claim.clone(), now, until: now + 100, limit })]);
    let events = store.claimed_events(&claim).unwrap();
    let mut taken = Vec::from_iter(events.iter().map(|event| format!("{}#{}", event.id, event.attempts)));
    taken.sort();
    taken
}

pub fn hands_each_due_event_to_one_claim(open: OpenStore) {
    let store = open().unwrap();
    assert_eq!(store.next_event_due().unwrap(), None);
    commit(&*store, [("c", 3), ("a", 1), ("b", 2), ("d", 50)].map(|(id, due)| add(id, "doc.deleted", "notes", due)));
    assert_eq!(claim(&*store, 10, 2), ["a#1", "b#1"]);
    assert_eq!(claim(&*store, 10, 2), ["c#1"]);
    let settled = [OutboxWrite::Remove { id: "a".into() }, OutboxWrite::Postpone { id: "b".into(), due: 20 }];
    commit(&*store, settled.map(Write::Outbox));
    assert_eq!((store.next_event_due().unwrap(), store.counts().unwrap()), (Some(20), (0, 3)));
    assert_eq!(claim(&*store, 110, 9), ["b#2", "c#2", "d#1"]);
}

pub fn keeps_at_most_two_change_events_of_a_document(open: OpenStore) {
    let store = open().unwrap();
    commit(&*store, [add("accept", "fork.accepted", "notes", 1), add("other", DOC_CHANGED, "other", 1)]);
    commit(&*store, [("first", 2), ("second", 3), ("third", 4)].map(|(id, due)| add(id, DOC_CHANGED, "notes", due)));
    assert_eq!(claim(&*store, 10, 9), ["accept#1", "first#1", "other#1", "third#1"]);
    commit(&*store, [add("fourth", DOC_CHANGED, "notes", 20)]);
    assert_eq!(claim(&*store, 500, 9), ["accept#2", "fourth#1", "other#2"]);
}
