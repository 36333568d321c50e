//! One suite for both stores, and what only PostgreSQL has to show.

mod erasure;
mod inspection;
mod outbox;
mod postgres;

use std::time::Duration;

use bytes::Bytes;
use tempfile::TempDir;
use yfork_forks::Record;

use self::erasure::*;
use self::inspection::*;
use self::outbox::*;
use super::backends::postgres::Postgres;
use super::sql::params;
use super::*;
use crate::common::{DocName, User};

fn name(doc: &str) -> DocName {
    DocName::parse(doc).unwrap()
}

fn create(doc: &str) -> Write {
    Write::Create { doc: name(doc), retired: Vec::new() }
}

fn append(doc: &str, update: impl Into<Bytes>) -> Write {
    Write::Append {
        doc: name(doc),
        update: update.into(),
        editors: Editors { users: vec![User::new("carol", None)], is_last_new: true },
    }
}

fn commit(store: &dyn Store, writes: impl IntoIterator<Item = Write>) {
    let batch = Batch { ticket: Ticket(1), writes: writes.into_iter().collect(), ..Batch::default() };
    assert_eq!(store.commit(&[&batch]).unwrap(), []);
}

fn put_fork(id: &str, owner: &str, is_open: bool, used_at: i64) -> Write {
    let header = ForkHeader {
        id: id.into(),
        doc: name("a"),
        owner: owner.into(),
        agent: None,
        reviewers: Default::default(),
        batch: None,
    };
    Write::Fork(ForkWrite::Put { header, is_open, used_at, state: format!("state of {id}") })
}

/// Opens the same store each time.
type OpenStore<'a> = &'a dyn Fn() -> Result<Box<dyn Store>, StoreError>;

macro_rules! suite {
    ($($test:ident,)*) => {
        mod on_sqlite {
            $(#[test]
            fn $test() {
                let folder = super::TempDir::new().unwrap();
                super::$test(&|| Ok(Box::new(super::Sqlite::open(folder.path())?)));
            })*
        }

        /// One server takes the whole suite, since it is slow to start.
        #[test]
        fn on_postgres() {
            let server = postgres::PostgresServer::start();
            $(
                let url = server.new_database();
                $test(&|| Ok(Box::new(Postgres::open(&url, Sharing::Alone)?)));
            )*
        }
    };
}

suite! {
    keeps_each_log_in_order_across_reopening,
    compaction_and_deletion_replace_all_that_came_before,
    lists_by_prefix_and_page,
    keeps_the_latest_revocation_and_the_last_day_of_spending,
    keeps_a_fork_until_it_closes,
    pages_through_merges,
    hands_each_due_event_to_one_claim,
    keeps_at_most_two_change_events_of_a_document,
    keeps_a_versions_log_until_its_last_version_goes,
    a_failed_commit_stores_nothing,
    refuses_a_second_server,
    keeps_a_merge_s_text_while_a_version_as_old_is_there,
    sums_usage_and_keeps_the_sums_of_an_erased_user,
    notices_a_change_to_any_value,
}

fn keeps_each_log_in_order_across_reopening(open: OpenStore) {
    let store = open().unwrap();
    commit(&*store, [create("a"), create("b")]);
    let mut updates: Vec<_> = (0..10_000).map(|index| Bytes::from(index.to_string())).collect();
    updates[100] = vec![1; 2 << 20].into();
    for chunk in updates.chunks(700) {
        commit(&*store, chunk.iter().flat_map(|update| [append("a", update.clone()), append("b", "other")]));
    }
    drop(store);
    let store = open().unwrap();
    assert_eq!(store.document("a").unwrap().updates, updates);
}

fn compaction_and_deletion_replace_all_that_came_before(open: OpenStore) {
    let store = &*open().unwrap();
    commit(store, [create("a"), append("a", vec![1; 2 << 20]), put_fork("f", "alice", true, 0)]);
    let compact = Write::Compact { doc: name("a"), updates: vec!["snapshot".into()] };
    commit(store, [append("a", "old"), compact, append("a", "new")]);
    assert_eq!(store.document("a").unwrap().updates, ["snapshot", "new"]);
    commit(store, [append("a", "last"), Write::Delete { doc: name("a"), retired: vec![1, 2, 3] }]);
    let stored = store.document("a").unwrap();
    assert_eq!((stored.existence, stored.updates, stored.retired), (Existence::Deleted, vec![], vec![1, 2, 3]));
    assert!(store.forks().header("f").unwrap().is_none());
}

fn lists_by_prefix_and_page(open: OpenStore) {
    let store = &*open().unwrap();
    commit(store, ["a", "Z", "b/", "b/1", "b/\u{10ffff}\u{10ffff}", "b0"].map(create));
    let list = |prefix: &str, after: &str, changed_since| {
        let query =
            ListQuery { prefix: prefix.into(), after: after.into(), changed_since, include_deleted: false, limit: 4 };
        store.list(&query).unwrap().into_iter().map(|listed| listed.name).collect::<Vec<_>>()
    };
    assert_eq!(list("b/", "", 0), ["b/", "b/1", "b/\u{10ffff}\u{10ffff}"]);
    assert_eq!(list("", "b/1", 0), ["b/\u{10ffff}\u{10ffff}", "b0"]);
    assert_eq!(list("", "", 0), ["Z", "a", "b/", "b/1"]);
    let later = crate::common::clock::now_millis() + 1;
    std::thread::sleep(Duration::from_millis(2));
    commit(store, [append("b0", "edit")]);
    assert_eq!(list("", "", later), ["b0"]);
}

fn keeps_the_latest_revocation_and_the_last_day_of_spending(open: OpenStore) {
    let store = &*open().unwrap();
    let user = "nul \0 and \u{1}\u{2} in a name?";
    let revoke =
        |seconds| Write::Revoke(Revocation { user: user.into(), doc: None, until: Duration::from_secs(seconds) });
    commit(store, [revoke(5), revoke(9), revoke(7)]);
    let found =
        Vec::from_iter(store.revocations().unwrap().into_iter().map(|it| (it.user, it.doc, it.until.as_secs())));
    assert_eq!(found, [(user.to_owned(), None, 9)]);
    commit(
        store,
        [(1, 50), (2, u32::MAX), (2, 1)].map(|(day, tokens)| Write::Spend { user: user.into(), day, tokens }),
    );
    assert_eq!([1, 2].map(|day| store.tokens_spent(user, day).unwrap()), [0, 1 << 32]);
}

fn keeps_a_fork_until_it_closes(open: OpenStore) {
    let store = &*open().unwrap();
    let long_key: String = (0..5000).map(|_| rand::random::<char>()).collect();
    let record =
        |key: &str, value: Option<&str>| Record { fork: "z".into(), key: key.into(), value: value.map(Vec::from) };
    let records =
        vec![record("a", Some("1")), record(&long_key, Some("2")), record(&long_key, Some("")), record("a", None)];
    let memory = ForkWrite::Memory { fork: "z".into(), memory: "talk".into() };
    commit(store, [create("a"), put_fork("z", "alice", true, 10), put_fork("y", "alice", true, 20)]);
    commit(store, [ForkWrite::Records { doc: name("a"), records }, memory].map(Write::Fork));
    commit(store, [put_fork("z", "alice", true, 30), put_fork("x", "bob", true, 30)]);
    let ids =
        |headers: Result<Vec<ForkHeader>, _>| Vec::from_iter(headers.unwrap().into_iter().map(|header| header.id));
    assert_eq!(ids(store.forks().open_of("alice")), ["z", "y"]);
    assert_eq!(ids(store.forks().idle(20)), ["y"]);
    assert_eq!(store.forks().in_document("a").unwrap().records, [record(&long_key, Some(""))]);
    assert_eq!(store.forks().memory("z").unwrap().unwrap(), "talk");

    commit(store, [put_fork("z", "alice", false, 30)]);
    let left = store.forks().in_document("a").unwrap();
    assert_eq!((left.forks.len(), left.records, store.forks().memory("z").unwrap()), (2, vec![], None));
    assert_eq!(store.forks().state("z").unwrap().unwrap(), "state of z");
    commit(store, [Write::Fork(ForkWrite::Prune { closed_before: 40, answered_before: 0 })]);
    assert_eq!(["z", "y"].map(|id| store.forks().state(id).unwrap().is_some()), [false, true]);
}

fn merge(id: &str) -> Write {
    let entry = MergeEntry {
        user: Some("alice".into()),
        user_name: None,
        accepted_by: None,
        accepted_by_name: None,
        summary: id.into(),
    };
    let merge = StoredMerge { record: vec![1], update: vec![2] };
    Write::Fork(ForkWrite::Merge { doc: name("a"), id: id.into(), entry, merge })
}

fn version(id: &str) -> Write {
    let version = Version { id: id.into(), created_at: 5, kind: VersionKind::Accept, name: None };
    Write::Version(name("a"), VersionWrite::Add { version, log_length: 0, unless_after: None })
}

fn keeps_a_versions_log_until_its_last_version_goes(open: OpenStore) {
    let store = &*open().unwrap();
    let add = |id: &str, log_length, unless_after: Option<&str>| {
        let version = Version { id: id.into(), created_at: 5, kind: VersionKind::Automatic, name: None };
        Write::Version(name("a"), VersionWrite::Add { version, log_length, unless_after: unless_after.map(Into::into) })
    };
    let remove = |id: &str| Write::Version(name("a"), VersionWrite::Remove { id: id.into() });
    let log = |id| store.version("a", id).unwrap().map(|stored| stored.updates.concat());
    let set_aside = || store.read(|db| db.all::<Vec<u8>>("SELECT records FROM version_logs", params![])).unwrap().len();

    commit(store, [create("a"), append("a", "1"), add("v1", 1, Some("v0")), append("a", "2"), add("v2", 2, None)]);
    let compact = Write::Compact { doc: name("a"), updates: vec!["S".into()] };
    commit(
        store,
        [append("a", "3"), add("v3", 3, Some("v1")), compact, append("a", "4"), add("v4", 2, None), append("a", "5")],
    );
    assert_eq!(["v1", "v2", "v3", "v4"].map(log), [Some("1".into()), Some("12".into()), None, Some("S4".into())]);
    assert_eq!(store.versions("a", Some("v4"), 1).unwrap().1[0].id, "v2");
    assert_eq!(store.surplus_versions(6, 10, 2).unwrap(), [(name("a"), "v4".into())]);

    commit(store, [remove("v2")]);
    assert_eq!((log("v1"), set_aside()), (Some("1".into()), 1));
    commit(store, [remove("v1")]);
    assert_eq!(set_aside(), 0);
    commit(
        store,
        [
            Write::Compact { doc: name("a"), updates: vec!["T".into()] },
            Write::Delete { doc: name("a"), retired: Vec::new() },
        ],
    );
    assert_eq!((log("v4"), set_aside()), (None, 0));
}

fn pages_through_merges(open: OpenStore) {
    let store = &*open().unwrap();
    commit(store, [version("v1"), merge("m"), merge("z"), merge("b")]);
    let page =
        |after| Vec::from_iter(store.forks().merges("a", after, 2).unwrap().into_iter().map(|entry| entry.summary));
    assert_eq!([page(None), page(Some("z")), page(Some("unknown"))], [&["b", "z"][..], &["m"], &[]]);
    assert_eq!(store.forks().merge("a", "z").unwrap().unwrap().update, [2]);
    assert!(store.forks().merge("other", "z").unwrap().is_none());
}

fn a_failed_commit_stores_nothing(open: OpenStore) {
    let store = &*open().unwrap();
    let writes = vec![create("a"), append("a", "edit"), merge("twice"), merge("twice"), create("b")];
    assert!(store.commit(&[&Batch { ticket: Ticket(1), writes, ..Batch::default() }]).is_err());
    assert_eq!(store.read(|db| db.one("SELECT count(*) FROM documents", params![])).unwrap(), Some(0_i64));
    commit(store, [create("a")]);
    assert_eq!(store.document("a").unwrap().existence, Existence::Present);
}

fn refuses_a_second_server(open: OpenStore) {
    let first = open().unwrap();
    assert!(matches!(open(), Err(StoreError::Locked)));
    drop(first);
    open().unwrap();
}

#[test]
fn sqlite_refuses_a_later_format_and_another_program_s_file() {
    let folder = TempDir::new().unwrap();
    drop(Sqlite::open(folder.path()).unwrap());
    let file = rusqlite::Connection::open(folder.path().join(Sqlite::FILE)).unwrap();
    file.pragma_update(None, "user_version", 999).unwrap();
    assert!(matches!(Sqlite::open(folder.path()), Err(StoreError::TooNew { found: 999, .. })));
    file.pragma_update(None, "application_id", 7).unwrap();
    assert!(matches!(Sqlite::open(folder.path()), Err(StoreError::Foreign)));
}
