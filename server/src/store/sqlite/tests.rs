use bytes::Bytes;
use tempfile::TempDir;

use super::*;
use crate::DocName;
use crate::store::Existence;

fn name(doc: &str) -> DocName {
    DocName::parse(doc).unwrap()
}

fn create(doc: &str) -> Write {
    Write::Create { doc: name(doc), retired: Vec::new() }
}

fn append(doc: &str, update: impl Into<Bytes>) -> Write {
    Write::Append { doc: name(doc), update: update.into() }
}

fn commit(store: &Sqlite, writes: impl IntoIterator<Item = Write>) {
    store.commit(&writes.into_iter().collect::<Vec<_>>().iter().collect::<Vec<_>>()).unwrap();
}

#[test]
fn keeps_each_log_in_order_across_filing_and_reopening() {
    let folder = TempDir::new().unwrap();
    let store = Sqlite::open(folder.path()).unwrap();
    commit(&store, [create("a"), create("b")]);
    let mut updates: Vec<_> = (0..10_000).map(|index| Bytes::from(index.to_string())).collect();
    updates[100] = vec![1; 2 << 20].into();
    for chunk in updates.chunks(700) {
        commit(&store, chunk.iter().flat_map(|update| [append("a", update.clone()), append("b", "other")]));
    }
    drop(store);
    let store = Sqlite::open(folder.path()).unwrap();
    assert!(!store.is_new);
    assert_eq!(store.document("a").unwrap().updates, updates);
}

#[test]
fn compaction_and_deletion_replace_all_that_came_before() {
    let folder = TempDir::new().unwrap();
    let store = Sqlite::open(folder.path()).unwrap();
    commit(&store, [create("a"), append("a", vec![1; 2 << 20])]);
    let compact = Write::Compact { doc: name("a"), snapshot: "snapshot".into() };
    commit(&store, [append("a", "old"), compact, append("a", "new")]);
    assert_eq!(store.document("a").unwrap().updates, ["snapshot", "new"]);
    commit(&store, [Write::Delete { doc: name("a"), retired: vec![1, 2, 3] }]);
    let stored = store.document("a").unwrap();
    assert_eq!((stored.existence, stored.updates, stored.retired), (Existence::Deleted, vec![], vec![1, 2, 3]));
}

#[test]
fn lists_by_prefix_and_page() {
    let folder = TempDir::new().unwrap();
    let store = Sqlite::open(folder.path()).unwrap();
    commit(&store, ["a", "b/", "b/1", "b/\u{10ffff}", "b0"].map(create));
    let list = |prefix: &str, after: &str| {
        let query = ListQuery { prefix: prefix.into(), after: after.into(), changed_since: 0, limit: 4 };
        store.list(&query).unwrap().into_iter().map(|listed| listed.name).collect::<Vec<_>>()
    };
    assert_eq!(list("b/", ""), ["b/", "b/1", "b/\u{10ffff}"]);
    assert_eq!(list("", "b/1"), ["b/\u{10ffff}", "b0"]);
    assert_eq!(list("", "").len(), 4);
}

#[test]
fn refuses_a_store_from_a_later_version() {
    let folder = TempDir::new().unwrap();
    lock(&Sqlite::open(folder.path()).unwrap().writer).connection.pragma_update(None, "user_version", 999).unwrap();
    assert!(matches!(Sqlite::open(folder.path()), Err(StoreError::TooNew { found: 999, .. })));
}
