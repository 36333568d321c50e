//! Reads a document's records, in either format.

use super::pending::{PendingRecords, Record};
use super::v1::{BlockCopies, V1Fork};
use super::v2::{is_format_2, read_copies, read_data, read_fork, read_snapshot, save_fork, save_header};
use crate::fork::OpenFork;
use crate::shared::{CopyLog, DataHistory, Snapshots};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Loaded {
    pub forks: Vec<OpenFork>,
    /// The ids of the forks that have a record which cannot be read.
    pub unreadable: Vec<String>,
    pub snapshots: Snapshots,
    pub data: DataHistory,
    pub copies: CopyLog,
    /// What brings the store to today's format. It must be stored in one transaction.
    pub records: PendingRecords,
}

/// The records may come in any order.
pub fn load(records: impl IntoIterator<Item = Record>) -> Loaded {
    let (mut loaded, mut copies) = (Loaded::default(), BlockCopies::default());
    let mut by_fork: BTreeMap<String, BTreeMap<String, Vec<u8>>> = BTreeMap::new();
    for Record { fork, key, value } in records {
        let value = value.unwrap_or_default();
        if !fork.is_empty() {
            by_fork.entry(fork).or_default().insert(key, value);
        } else if let Some(until) = read_data(&key, &value, &mut loaded.data) {
            loaded.snapshots.reach(until);
        } else if let Some(moment) = read_copies(&key, &value, &mut loaded.copies) {
            // The write itself ended that moment. The next one needs a moment, and so a record, of its own.
            loaded.snapshots.reach(moment.saturating_add(1));
        } else if !read_snapshot(&key, &value, &mut loaded.snapshots) {
            copies.add(&key, value);
            loaded.records.delete("", key);
        }
    }
    copies.convert(&mut loaded.snapshots);

    let mut old = Vec::new();
    for (id, records) in by_fork {
        let read = if is_format_2(&records) {
            read_fork(&id, records).map(|fork| loaded.forks.push(fork))
        } else {
            let keys = Vec::from_iter(records.keys().cloned());
            V1Fork::read(&id, records).map(|fork| old.push((fork, keys)))
        };
        loaded.unreadable.extend(read.err().map(|_| id));
    }
    let forks = loaded.forks.iter().chain(old.iter().map(|(old, _)| &old.fork));
    loaded.snapshots.reach(forks.flat_map(OpenFork::moments).max().unwrap_or(0));
    for (old, keys) in old {
        let mut fork = old.upgrade(&copies, loaded.snapshots.now());
        keys.into_iter().for_each(|key| loaded.records.delete(&fork.id, key));
        save_header(&fork, &mut loaded.records);
        save_fork(&mut fork, &mut loaded.records);
        loaded.forks.push(fork);
    }
    loaded
}
