//! Forks: a state for each, and for an open one the engine's records and the assistant's conversation.

use std::collections::{BTreeSet, HashSet};

use sha2::{Digest, Sha256};
use yfork_forks::Record;

use super::checked::ColumnType::{Blob, Integer, Text};
use super::checked::{CheckedRow, CheckedTable};
use super::reviewers::{self, delete_forks};
use crate::store::error::{StoreError, unless_damaged};
use crate::store::sql::{Param, Sql, params};
use crate::store::values::{BatchMember, ForkHeader, Reviewers, StoredForks};

pub static FORKS: CheckedTable = CheckedTable::new(
    "forks",
    &["id"],
    &[
        ("id", Text),
        ("doc", Text),
        ("owner", Text),
        ("agent", Text),
        ("state", Text),
        ("batch", Text),
        ("is_open", Integer),
        ("used_at", Integer),
    ],
)
.numbered_by("number");

pub static FORK_RECORDS: CheckedTable = CheckedTable::new(
    "fork_records",
    &["doc", "fork", "key_hash"],
    &[("doc", Text), ("fork", Text), ("key", Text), ("value", Blob), ("key_hash", Blob)],
)
.counted();

pub static FORK_MEMORIES: CheckedTable =
    CheckedTable::new("fork_memories", &["fork"], &[("fork", Text), ("memory", Text)]);

/// In the place of a fork's id, for the records that a document's forks share.
const SHARED: &str = "";

/// A damaged row gives what it seems to say, so that an owner who has the fork's id can still reject it.
pub fn header(db: &dyn Sql, fork: &str) -> Result<Option<ForkHeader>, StoreError> {
    let Some(row) = FORKS.rows(db, &["id"], "", params![fork])?.pop() else { return Ok(None) };
    let (doc, owner, agent) = (row.unverified("doc"), row.unverified("owner"), row.unverified("agent").flatten());
    let (id, reviewers) = (fork.to_owned(), Reviewers::default());
    let seeming = doc.zip(owner).map(|(doc, owner)| ForkHeader { id, doc, owner, agent, reviewers, batch: None });
    match decode_fork(row) {
        Ok((header, _)) => Ok(Some(ForkHeader { reviewers: reviewers::of(db, fork)?, ..header })),
        Err(damage) => seeming.map(Some).ok_or(damage),
    }
}

pub fn state(db: &dyn Sql, fork: &str) -> Result<Option<String>, StoreError> {
    Ok(find(db, fork)?.map(|(_, state)| state))
}

pub fn open_of(db: &dyn Sql, owner: &str) -> Result<Vec<ForkHeader>, StoreError> {
    headers(db, &["owner"], "AND is_open = 1 ORDER BY number", params![owner])
}

/// The open forks that are shared with a user or with writers, in the documents that `is_wanted`.
pub fn shared_with(db: &dyn Sql, user: &str, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<ForkHeader>, StoreError> {
    let wanted = reviewers::open_for(db, user)?.into_iter().filter(|(_, doc)| is_wanted(doc));
    wanted.filter_map(|(fork, _)| unless_damaged(header(db, &fork)).map(Option::flatten).transpose()).collect()
}

/// The open forks of others that hold a user's name.
pub fn open_naming(db: &dyn Sql, user: &str) -> Result<Vec<ForkHeader>, StoreError> {
    headers(db, &[], "AND is_open = 1 AND id IN (SELECT fork FROM fork_reviewers WHERE user_id = ?1)", params![user])
}

/// The states of an owner's closed forks in which someone else took part, oldest first.
pub fn closed_with_others(db: &dyn Sql, owner: &str) -> Result<Vec<String>, StoreError> {
    let rest =
        "AND is_open = 0 AND EXISTS (SELECT 1 FROM fork_reviewers WHERE fork = id AND is_named = 0) ORDER BY number";
    let rows = FORKS.rows(db, &["owner"], rest, params![owner])?;
    Ok(rows.into_iter().filter_map(|row| Some(decode_fork(row).ok()?.1)).collect())
}

/// A batch's forks, oldest first. Damaged ones are left out, as they are of every list.
pub fn in_batch(db: &dyn Sql, batch: &str) -> Result<Vec<BatchMember>, StoreError> {
    let (mut members, mut shared) = (Vec::new(), reviewers::in_batch(db, batch)?);
    FORKS.each(db, &["batch"], "ORDER BY number", params![batch], |row| {
        let is_open = row.unverified("is_open") == Some(true);
        let Ok((mut header, _)) = decode_fork(row) else { return Ok(()) };
        header.reviewers = shared.remove(&header.id).unwrap_or_default();
        members.push(BatchMember { header, is_open });
        Ok(())
    })?;
    Ok(members)
}

/// How many of a user's open forks are in no open batch.
pub fn count_unbatched(db: &dyn Sql, owner: &str) -> Result<usize, StoreError> {
    let open = "AND is_open = 1
        AND NOT EXISTS (SELECT 1 FROM batches WHERE batches.id = forks.batch AND is_closed = 0)";
    headers(db, &["owner"], open, params![owner]).map(|forks| forks.len())
}

pub fn idle(db: &dyn Sql, unused_since: i64) -> Result<Vec<ForkHeader>, StoreError> {
    headers(db, &[], "AND is_open = 1 AND used_at <= ?1", params![unused_since])
}

pub fn memory(db: &dyn Sql, fork: &str) -> Result<Option<String>, StoreError> {
    let row = FORK_MEMORIES.one::<(String, _)>(db, &["fork"], params![fork])?;
    Ok(row.map(|(_, memory)| memory))
}

pub fn records_of(db: &dyn Sql, doc: &str, fork: &str) -> Result<Vec<Record>, StoreError> {
    let rows = FORK_RECORDS.rows(db, &["doc", "fork"], "", params![doc, fork])?;
    rows.into_iter().map(decode_record).collect()
}

fn find(db: &dyn Sql, fork: &str) -> Result<Option<(ForkHeader, String)>, StoreError> {
    FORKS.rows(db, &["id"], "", params![fork])?.pop().map(decode_fork).transpose()
}

/// Leaves damaged forks out.
fn headers(db: &dyn Sql, by: &[&str], rest: &str, params: &[Param]) -> Result<Vec<ForkHeader>, StoreError> {
    let mut headers = Vec::new();
    FORKS.each(db, by, rest, params, |row| {
        headers.extend(decode_fork(row).map(|(header, _)| header));
        Ok(())
    })?;
    Ok(headers)
}

/// The header lacks its reviewers, who are in a table of their own.
fn decode_fork(row: CheckedRow) -> Result<(ForkHeader, String), StoreError> {
    let reviewers = Reviewers::default();
    row.decode()
        .map(|(id, doc, owner, agent, state, batch)| (ForkHeader { id, doc, owner, agent, reviewers, batch }, state))
}

fn decode_record(row: CheckedRow) -> Result<Record, StoreError> {
    row.decode().map(|(_, fork, key, value): (String, _, _, Vec<u8>)| Record { fork, key, value: Some(value) })
}

pub fn open_forks(db: &dyn Sql, doc: &str) -> Result<StoredForks, StoreError> {
    let (mut forks, mut records, mut damaged) = (Vec::new(), Vec::new(), BTreeSet::new());
    let rows = unless_damaged(FORKS.rows(db, &["doc"], "AND is_open = 1", params![doc]))?;
    for row in rows.into_iter().flatten() {
        let id = row.unverified("id");
        decode_fork(row).map_or_else(|_| damaged.extend(id), |fork| forks.push(fork));
    }
    let open: HashSet<String> = forks.iter().map(|(header, _)| header.id.clone()).collect();
    let (mut count, mut is_anyones) = (0, false);
    let read = FORK_RECORDS.each(db, &["doc"], "", params![doc], |row| {
        count += 1;
        let fork: String = row.unverified("fork").unwrap_or_default();
        match decode_record(row) {
            Ok(record) if fork == SHARED || open.contains(&fork) => records.push(record),
            Err(_) if !open.contains(&fork) && !damaged.contains(&fork) => is_anyones = true,
            _ => drop(damaged.insert(fork)),
        }
        Ok(())
    });
    let is_whole = read.and_then(|()| FORK_RECORDS.require_count(db, Some(doc), || Ok(Some(count))));
    // A record that is lost, shared or of no known fork may have belonged to any of them.
    if unless_damaged(is_whole)?.is_none() || is_anyones {
        damaged.extend(open);
        records.clear();
    }
    forks.retain(|(header, _)| !damaged.contains(&header.id));
    records.retain(|record| !damaged.contains(&record.fork));
    Ok(StoredForks {
        forks,
        records,
        damaged: damaged.into_iter().collect(),
        removals: super::removals::of_document(db, doc)?,
    })
}

pub fn put(db: &dyn Sql, header: &ForkHeader, is_open: bool, used_at: i64, state: &str) -> Result<(), StoreError> {
    let ForkHeader { id, doc, owner, agent, batch, .. } = header;
    FORKS.put(db, params![id, doc, owner, agent, state, batch, is_open, used_at])?;
    if is_open { Ok(()) } else { erase_content(db, doc, id) }
}

pub fn write_record(db: &dyn Sql, doc: &str, Record { fork, key, value }: &Record) -> Result<(), StoreError> {
    let key_hash = &Sha256::digest(key)[..16];
    let delete = "DELETE FROM fork_records WHERE doc = ?1 AND fork = ?2 AND key_hash = ?3";
    match value {
        Some(value) => FORK_RECORDS.put(db, params![doc, fork, key, value, key_hash]),
        None if key == Record::ALL => delete_records(db, doc, fork),
        None => db.execute(delete, params![doc, fork, key_hash]),
    }
}

pub fn erase(db: &dyn Sql, doc: &str, fork: &str) -> Result<(), StoreError> {
    delete_forks(db, "id = ?1", params![fork])?;
    erase_content(db, doc, fork)
}

/// Erases what a fork that is no longer open had beside its state.
fn erase_content(db: &dyn Sql, doc: &str, fork: &str) -> Result<(), StoreError> {
    db.execute("DELETE FROM fork_memories WHERE fork = ?1", params![fork])?;
    match db.one::<i64>("SELECT 1 FROM forks WHERE doc = ?1 AND is_open = 1 LIMIT 1", params![doc])? {
        Some(_) => delete_records(db, doc, fork),
        None => FORK_RECORDS.erase_document(db, doc),
    }
}

pub fn prune(db: &dyn Sql, closed_before: i64) -> Result<(), StoreError> {
    delete_forks(db, "is_open = 0 AND used_at < ?1", params![closed_before])
}

/// Leaves only the open forks that are intact, without their conversations.
pub fn erase_history(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    erase_memories(db, doc)?;
    delete_forks(db, "doc = ?1 AND is_open = 0", params![doc])?;
    let StoredForks { forks, damaged, .. } = open_forks(db, doc)?;
    damaged.iter().try_for_each(|fork| erase(db, doc, fork))?;
    if forks.is_empty() { erase_document(db, doc) } else { Ok(()) }
}

pub fn erase_document(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    erase_memories(db, doc)?;
    FORK_RECORDS.erase_document(db, doc)?;
    delete_forks(db, "doc = ?1", params![doc])
}

fn erase_memories(db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
    db.execute("DELETE FROM fork_memories WHERE fork IN (SELECT id FROM forks WHERE doc = ?1)", params![doc])
}

pub fn erase_user(db: &dyn Sql, user: &str) -> Result<(), StoreError> {
    let open = db.all("SELECT doc, id FROM forks WHERE owner = ?1 AND is_open = 1", params![user])?;
    open.iter().try_for_each(|(doc, fork): &(String, String)| erase(db, doc, fork))?;
    db.execute("DELETE FROM fork_memories WHERE fork IN (SELECT id FROM forks WHERE owner = ?1)", params![user])?;
    delete_forks(db, "owner = ?1", params![user])
}

fn delete_records(db: &dyn Sql, doc: &str, fork: &str) -> Result<(), StoreError> {
    db.execute("DELETE FROM fork_records WHERE doc = ?1 AND fork = ?2", params![doc, fork])
}
