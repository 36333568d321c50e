//! That nothing stored escapes the checksums.

use super::*;
use crate::store::backends::sqlite::{Scratch, schema};
use crate::store::inspection::inspect;
use crate::store::sql::Value;
use crate::store::{format, tables};

#[test]
fn every_table_and_column_of_the_format_is_checked_and_backed_up() {
    let scratch = Scratch::new(&std::env::temp_dir(), format::VERSION).unwrap();
    let mut unchecked = Vec::new();
    for (name, columns) in schema::catalogue(&*scratch.connection()).unwrap() {
        let Some(table) = tables::ALL.iter().find(|table| table.name == name) else {
            unchecked.push(name);
            continue;
        };
        let others = columns.split(", ").filter(|column| table.names().all(|known| known != *column));
        unchecked.extend(others.map(|column| format!("{name}.{column}")));
    }
    unchecked.sort();
    let bookkeeping = [
        "batches.number",
        "forks.number",
        "journal.id",
        "log.id",
        "merges.number",
        "outbox.claim",
        "row_counts",
        "store_state",
    ];
    assert_eq!(unchecked, bookkeeping);
}

/// A row in every table, with no null in it.
fn one_of_everything() -> Vec<Write> {
    use crate::store::{AgentToken, BatchWrite, Contribution};
    let some = |text: &str| Some(text.to_owned());
    let reviewers = crate::store::Reviewers { users: vec!["bob".into()], writers: false };
    let header = ForkHeader {
        id: "f".into(),
        doc: name("a"),
        owner: "alice".into(),
        agent: some("bot"),
        reviewers,
        batch: some("b"),
    };
    let named = Version { id: "v1".into(), created_at: 5, kind: VersionKind::Named, name: some("First") };
    let entry = MergeEntry {
        user: some("alice"),
        user_name: some("Alice"),
        accepted_by: some("bob"),
        accepted_by_name: some("Bob"),
        summary: "{}".into(),
    };
    let answer =
        KeptAnswer { target: vec![1], body_hash: Some(vec![2]), status: 200, body: "{}".into(), fork: some("f") };
    let event = OutboxEvent {
        id: "e".into(),
        kind: "doc.deleted",
        doc: name("a"),
        user: some("alice"),
        due: 1,
        body: "{}".into(),
    };
    let [user, agent, model, accepted_by] = ["alice", "bot", "model", "bob"].map(|name| Some(name.into()));
    let author = Author { user, agent, model, accepted_by };
    let batch = [
        BatchWrite::Create { owner: "alice".into(), agent: some("bot"), title: some("Rename") },
        BatchWrite::Share(header.reviewers.clone()),
        BatchWrite::BeginAccept("{}".into()),
        BatchWrite::EndAccept { accepting: "{}".into(), accepted: "[]".into() },
        BatchWrite::BeginAccept("{}".into()),
    ];
    let forks = [
        ForkWrite::Share { header: header.clone(), added: header.reviewers.clone() },
        ForkWrite::Put { header, is_open: true, used_at: 1, state: "{}".into() },
        ForkWrite::Records {
            doc: name("a"),
            records: vec![Record { fork: "f".into(), key: "k".into(), value: Some(vec![1]) }],
        },
        ForkWrite::Removal { doc: name("a"), number: 1, record: vec![1], oldest: 0 },
        ForkWrite::Memory { fork: "f".into(), memory: "talk".into() },
        ForkWrite::Merge {
            doc: name("a"),
            id: "m".into(),
            entry,
            merge: StoredMerge { record: vec![1], update: vec![2] },
        },
        ForkWrite::Answer { key: vec![1], user: "alice".into(), answer },
    ];
    let others = [
        create("a"),
        append("a", "one"),
        Write::Schema { doc: name("a"), schema: "{}".into() },
        Write::Title { doc: name("a"), title: some("Plan") },
        Write::AgentToken(AgentToken { hash: [1; 32], expires_at: Duration::from_secs(u32::MAX.into()) }),
        Write::Contribution(Contribution { user: "alice".into(), doc: name("a"), bytes: 3, created_on: 1 }),
        Write::Version(name("a"), VersionWrite::Add { version: named, log_length: 1, unless_after: None }),
        Write::Compact { doc: name("a"), updates: vec!["snapshot".into()] },
        append("a", "two"),
        Write::Authors(name("a"), AuthorWrite::Deliver { first: yrs::ID::new(yrs::ClientID::new(1), 0), author }),
        Write::Authors(name("a"), AuthorWrite::Editor { at: "v0".into(), user: User::new("alice", Some("Alice")) }),
        Write::Outbox(OutboxWrite::Add(event)),
        Write::Outbox(OutboxWrite::Mention { id: "e".into(), doc: name("a"), user: "alice".into() }),
        Write::Outbox(OutboxWrite::Claim { claim: "c".into(), now: 5, until: 9, limit: 1 }),
        Write::Revoke(Revocation { user: "bob".into(), doc: None, until: Duration::from_secs(1) }),
        Write::Spend { user: "alice".into(), day: 1, tokens: 2 },
        Write::Spend { user: "alice".into(), day: 1, tokens: 3 },
        Write::Usage(usage(1, Some("alice"), 1)),
    ];
    others.into_iter().chain(forks.map(Write::Fork)).chain(batch.map(|write| Write::Batch("b".into(), write))).collect()
}

pub fn notices_a_change_to_any_value(open: OpenStore) {
    let store = &*open().unwrap();
    commit(store, one_of_everything());
    assert_eq!(store.read(|db| inspect(db, None)).unwrap(), []);
    for table in tables::ALL {
        for column in table.names() {
            let mut values = Vec::new();
            let select = format!("SELECT {column} FROM {} ORDER BY checksum LIMIT 1", table.name);
            let mut keep = |row| {
                values = row;
                Ok(())
            };
            store.read(|db| db.each(&select, params![], &mut keep)).unwrap();
            let other = match values.pop() {
                Some(Value::Integer(number)) => Value::Integer(number + 1),
                Some(Value::Text(text)) => Value::Text(text + "x"),
                Some(Value::Blob(bytes)) => Value::Blob([&bytes[..], b"x"].concat()),
                // PostgreSQL keeps no journal.
                None if table.name == "journal" => continue,
                _ => panic!("{select} gives nothing to change"),
            };
            let rolled_back = store.fill(&mut |db| {
                db.execute(
                    &format!(
                        "UPDATE {0} SET {column} = ?1 WHERE checksum = (SELECT min(checksum) FROM {0})",
                        table.name
                    ),
                    &[other.as_param().unwrap()],
                )?;
                assert_ne!(inspect(db, None)?, [], "{select}");
                Err(StoreError::Fenced)
            });
            assert!(matches!(rolled_back, Err(StoreError::Fenced)), "{select}: {rolled_back:?}");
        }
    }
}
