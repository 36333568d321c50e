//! What goes when a version, a user or a document does.

use std::sync::Arc;
use std::time::Instant;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

pub fn keeps_a_merge_s_text_while_a_version_as_old_is_there(open: OpenStore) {
    let store = &*open().unwrap();
    let remove = |id: &str| Write::Version(name("a"), VersionWrite::Remove { id: id.into() });
    let have_text = || ["first", "second"].map(|id| store.forks().merge("a", id).unwrap().is_some());
    commit(
        store,
        [create("a"), version("v1"), version("v2"), merge("first"), version("v3"), merge("second"), version("v4")],
    );
    for (id, left) in [("v2", [true, true]), ("v1", [false, true]), ("v3", [false, false])] {
        commit(store, [remove(id)]);
        assert_eq!(have_text(), left, "{id}");
    }
    assert_eq!(store.forks().merges("a", None, 9).unwrap().len(), 2);
}

pub fn usage(day: u32, user: Option<&str>, runs: u64) -> UsageRow {
    let (user, model) = (user.map(Into::into), "small".into());
    UsageRow {
        day,
        tenant: None,
        user,
        model,
        runs,
        input_tokens: runs * 100,
        cached_input_tokens: runs * 10,
        output_tokens: runs * 2,
    }
}

pub fn sums_usage_and_keeps_the_sums_of_an_erased_user(open: OpenStore) {
    let store = &*open().unwrap();
    let (alice, bob) = (Some("alice"), Some("bob"));
    commit(
        store,
        [usage(2, bob, 1), usage(1, alice, 2), usage(2, alice, 3), usage(2, bob, 4), usage(3, bob, 5)]
            .map(Write::Usage),
    );
    let first = store.usage(1..=2, None, 2).unwrap();
    assert_eq!(first, [usage(1, alice, 2), usage(2, alice, 3)]);
    assert_eq!(store.usage(1..=2, first.last(), 2).unwrap(), [usage(2, bob, 5)]);
    commit(store, ["alice", "bob"].map(|user| Write::EraseUser(user.into())));
    assert_eq!(store.usage(2..=3, None, 9).unwrap(), [usage(2, None, 8), usage(3, None, 5)]);
}

/// Some versions of SQLite leave a copy behind when they move a row, which secure deletion then misses.
#[test]
fn a_purge_leaves_no_trace_of_rows_that_sqlite_had_moved() {
    let folder = TempDir::new().unwrap();
    let store: &dyn Store = &Sqlite::open(folder.path()).unwrap();
    let mut random = StdRng::seed_from_u64(1);
    let text = |doc: u32| format!("secret{doc:04}");
    let docs = 0..300;
    commit(store, docs.clone().map(|doc| create(&doc.to_string())));
    let mut record = |key: u32| {
        let doc = random.random_range(docs.clone());
        let value = Some(text(doc).repeat(random.random_range(1..80)).into_bytes());
        let records = vec![Record { fork: "f".into(), key: key.to_string(), value }];
        Write::Fork(ForkWrite::Records { doc: name(&doc.to_string()), records })
    };
    commit(store, (0..3000).map(&mut record));
    commit(store, (0..200).map(|doc| Write::Delete { doc: name(&doc.to_string()), retired: Vec::new() }));
    let traces = || {
        let file =
            ["yfork.sqlite", "yfork.sqlite-wal"].map(|file| std::fs::read(folder.path().join(file)).unwrap()).concat();
        file.windows(10).filter(|bytes| bytes.starts_with(b"secret0") && (b'0'..=b'1').contains(&bytes[7])).count()
    };

    assert!(traces() > 0);
    assert!(store.purge().unwrap());
    assert_eq!(traces(), 0);
}

#[tokio::test]
async fn a_document_that_is_deleted_during_a_backup_is_purged_after_it() {
    let folder = TempDir::new().unwrap();
    let store = Arc::new(Sqlite::open(folder.path()).unwrap());
    let storage = Storage::start(store.clone()).unwrap();
    storage.commit(vec![create("a")]).await.unwrap();
    let backup = rusqlite::Connection::open(folder.path().join(Sqlite::FILE)).unwrap();
    backup.execute_batch("BEGIN").unwrap();
    assert_eq!(backup.query_row("SELECT count(*) FROM documents", [], |row| row.get(0)).ok(), Some(1));
    let log_bytes = || std::fs::metadata(folder.path().join("yfork.sqlite-wal")).unwrap().len();

    storage.commit(vec![Write::Delete { doc: name("a"), retired: Vec::new() }]).await.unwrap();
    // It gives up at once, so that it keeps no thread from a shutdown. Meanwhile the first planned purge fails too.
    assert!(!store.purge().unwrap());
    tokio::time::sleep(Duration::from_millis(1500)).await;
    assert!(log_bytes() > 0);
    backup.execute_batch("ROLLBACK").unwrap();
    let deadline = Instant::now() + Duration::from_secs(60);
    while log_bytes() > 0 {
        assert!(Instant::now() < deadline, "the purge was not tried again");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
