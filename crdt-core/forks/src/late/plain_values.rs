//! Merges a person's write to a plain JSON value with an accept's, when neither knew of the other.
//!
//! Yjs keeps one of the two whole. But each write names the value that it replaced, which tells what its writer changed.
//!
//! In a Y.Array, Yjs keeps both. There an entry's `id` field tells that they are one.

use super::removal::Removal;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use yfork_yjs::codec::block::{Block, Kind};
use yfork_yjs::codec::deletions::{Deletion, contain};
use yfork_yjs::guard::{BatchOutcome, Replica, each_block};
use yrs::encoding::read::Cursor;
use yrs::{Any, BranchID, Doc, ID};

/// Past this many bytes the oldest values go. Each takes some more than its own.
const MAX_BYTES: usize = 2 << 20;
const BYTES_PER_VALUE: usize = 96;

/// A key is named by the first of its values that is known.
type Key = ID;
type Encoded = Arc<[u8]>;
/// An array, and the `id` of an object in it.
type EntryName = (BranchID, String);

/// The objects and arrays that accepts replaced, and the later values of the same keys.
#[derive(Default)]
pub struct PlainValues {
    values: FxHashMap<ID, (Key, Encoded)>,
    /// Each key's value, when a write to it was last seen.
    current: FxHashMap<Key, ID>,
    /// The values that each entry of an array has had, oldest first. Some may have been forgotten.
    entries: FxHashMap<EntryName, Vec<ID>>,
    oldest_first: VecDeque<ID>,
    bytes: usize,
    /// The values that the server's own writes have replaced since the last record.
    unrecorded: Vec<ID>,
}

/// What a batch wrote under one key.
struct Writes {
    /// The value from before the batch, and then each new one.
    items: Vec<ID>,
    merged: Encoded,
    /// The latest write whose writer had missed another.
    late: Option<ID>,
}

/// An object that a batch put in an array.
struct WrittenEntry {
    name: EntryName,
    item: ID,
    value: Encoded,
    origins: [Option<ID>; 2],
}

impl PlainValues {
    /// Goes on from the records that [`Self::take_record`] gave, oldest first.
    pub fn load<'a>(records: impl Iterator<Item = &'a Removal>, replica: &Replica) -> Self {
        let (mut all, mut shown) = (Self::default(), BTreeSet::new());
        for (item, value) in records.flat_map(|record| &record.values) {
            let (item, Ok(value)) = (ID::from(*item), BASE64_STANDARD.decode(value)) else { continue };
            if let Some(key) = replica.shown_value(item) {
                all.add(key, item, value.into());
                shown.insert(key);
            } else if let Some(name) = entry_name(item, &value, replica) {
                all.add_entry(name, item, value.into());
            }
        }
        logged(shown, replica).into_iter().for_each(|(item, value)| all.set(item, item, value));
        all.forget_oldest();
        all
    }

    /// What has to be stored, since a compacted log lacks the values that were replaced.
    pub fn take_record(&mut self) -> Option<Removal> {
        let encoded = |item: ID| Some((item.into(), BASE64_STANDARD.encode(&self.values.get(&item)?.1)));
        let values = Vec::from_iter(self.unrecorded.drain(..).filter_map(encoded));
        (!values.is_empty()).then(|| Removal { values, ..Removal::default() })
    }

    /// Notes what an accept has just replaced.
    pub fn note(&mut self, update: &[u8], replica: &Replica) {
        let (mut unknown, mut entries) = (BTreeMap::new(), FxHashMap::default());
        let deleted = each_block(update, |block| {
            entries.extend(entries_in(&block, replica).map(|(name, item, value)| (name, (item, value))));
            let Some((old, new)) = block.origin.filter(|it| replica.is_keyed(*it)).zip(value_at(&block, block.id))
            else {
                return;
            };
            self.unrecorded.push(old);
            match self.values.get(&old).map(|(key, _)| *key).filter(|key| self.current.get(key) == Some(&old)) {
                Some(key) => self.set(key, block.id, new),
                None if matches!(decode(&new), Any::Map(_) | Any::Array(_)) => _ = unknown.insert(old, (block.id, new)),
                None => {}
            }
        });
        let lists = FxHashSet::from_iter(entries.keys().map(|(list, _)| list.clone()));
        let deleted = deleted.iter().filter(|_| !lists.is_empty());
        let deleted = deleted.flat_map(|it| (it.start..it.end).map(|clock| ID::new(it.client, clock)));
        let removed = deleted.filter(|item| replica.list_of(*item).is_some_and(|list| lists.contains(&list)));
        // Only the log still has a replaced value.
        for (old, value) in logged(unknown.keys().copied().chain(removed).collect(), replica) {
            if let Some((item, new)) = unknown.remove(&old) {
                self.add(old, old, value);
                self.set(old, item, new);
            } else if let Some((name, (item, new))) =
                entry_name(old, &value, replica).and_then(|it| entries.remove_entry(&it))
            {
                self.add_entry(name.clone(), old, value);
                self.add_entry(name, item, new);
                self.unrecorded.extend([old, item]);
            }
        }
        self.forget_oldest();
    }

    /// After a batch: gives each key that was written late the changes of all its writers. Gives each late item,
    /// with the item and the update that were written for it.
    pub(crate) fn merge(
        &mut self,
        replica: &mut Replica,
        outcome: &BatchOutcome,
        mut before_change: impl FnMut(&Doc, &[BranchID]),
    ) -> Vec<(ID, ID, Vec<u8>)> {
        let Some(update) = outcome.update.as_deref().filter(|_| !self.values.is_empty()) else { return Vec::new() };
        let (mut written, mut entries) = (BTreeMap::new(), Vec::new());
        let deleted = each_block(update, |block| {
            self.follow(&block, &mut written);
            for (name, item, value) in entries_in(&block, replica).take_while(|_| !self.entries.is_empty()) {
                let left = if item == block.id { block.origin } else { Some(ID::new(item.client, item.clock - 1)) };
                entries.push(WrittenEntry { name, item, value, origins: [left, block.right_origin] });
            }
        });
        let mut rescued = Vec::new();
        for entry in entries {
            rescued.extend(self.merge_entry(entry, replica, outcome, &deleted, &mut before_change));
        }
        for (key, Writes { items, merged, late }) in written {
            self.current.remove(&key);
            // A key that has been removed, or has had a value which is not known, is left to Yjs.
            let was_current = !replica.is_deleted(items[0]) || contain(&deleted, items[0]);
            let Some(shown) = items.iter().copied().find(|it| was_current && !replica.is_deleted(*it)) else {
                continue;
            };
            self.current.insert(key, shown);
            let Some(late) = late else { continue };
            self.unrecorded.extend(items);
            let (value, item) = (decode(&merged), replica.next_own_item());
            if value == decode(&self.values[&shown].1) || replica.require_room(merged.len()).is_err() {
                continue;
            }
            if let Some(update) = replica.replace_values(&[shown], &value, [Some(shown), None], &mut before_change) {
                self.set(key, item, merged);
                rescued.push((late, item, update));
            }
        }
        self.forget_oldest();
        rescued
    }

    /// `deleted` has what the batch has newly deleted.
    fn merge_entry(
        &mut self,
        WrittenEntry { name, item, value, origins }: WrittenEntry,
        replica: &mut Replica,
        outcome: &BatchOutcome,
        deleted: &[Deletion],
        before_change: impl FnOnce(&Doc, &[BranchID]),
    ) -> Option<(ID, ID, Vec<u8>)> {
        let known = self.entries.get(&name).filter(|_| !replica.is_deleted(item))?;
        // Its writer has deleted the value that it began from: in the same update, or just before it and beside it.
        let sender = outcome.sender_of(item);
        let repeated = Vec::from_iter(outcome.repeated.iter().filter(|it| it.sender == sender));
        let latest = |is_base: &dyn Fn(ID) -> bool| known.iter().copied().rfind(|it| is_base(*it));
        let base = latest(&|it| repeated.iter().any(|sent| contain(&sent.ranges, it)))
            .or_else(|| latest(&|it| contain(deleted, it)))
            .or_else(|| latest(&|it| origins.contains(&Some(it))))?;
        let current = *known.last()?;
        self.add_entry(name.clone(), item, value.clone());
        if base == current || (replica.is_deleted(current) && !contain(deleted, current)) {
            return None;
        }
        let [base, ours] = [base, current].map(|it| self.values.get(&it).map(|(_, value)| decode(value)));
        let (merged, mut encoded) = (merge(Some(&base?), Some(&ours?), Some(&decode(&value)))?, Vec::new());
        merged.encode(&mut encoded);
        replica.require_room(encoded.len()).ok()?;
        let own = replica.next_own_item();
        let update = replica.replace_values(&[current, item], &merged, [origins[0], Some(item)], before_change)?;
        self.add_entry(name, own, encoded.into());
        self.unrecorded.extend([item, own]);
        Some((item, own, update))
    }

    fn add_entry(&mut self, name: EntryName, item: ID, value: Encoded) {
        if !self.values.contains_key(&item) {
            let known = self.entries.entry(name).or_default();
            known.drain(..known.iter().take_while(|it| !self.values.contains_key(it)).count());
            known.push(item);
            self.add(item, item, value);
        }
    }

    fn follow(&mut self, block: &Block, written: &mut BTreeMap<Key, Writes>) -> Option<()> {
        let (key, base) = self.values.get(&block.origin?)?.clone();
        let (current, item) = (*self.current.get(&key)?, block.last_id());
        // A value that its writer has replaced again comes with no content, and the next one shows both changes.
        let value = if block.has_content() { value_at(block, item)? } else { base.clone() };
        let merged = self.values.get(&current)?.1.clone();
        let writes = written.entry(key).or_insert_with(|| Writes { items: vec![current], merged, late: None });
        if writes.late.is_none() && writes.items.last() == block.origin.as_ref() {
            writes.merged = value.clone();
        } else {
            let [base, ours, theirs] = [&base, &writes.merged, &value].map(|it| decode(it));
            let mut merged = Vec::new();
            merge(Some(&base), Some(&ours), Some(&theirs))?.encode(&mut merged);
            (writes.merged, writes.late) = (merged.into(), Some(item));
        }
        writes.items.push(item);
        self.add(key, item, value);
        Some(())
    }

    fn set(&mut self, key: Key, item: ID, value: Encoded) {
        self.add(key, item, value);
        self.current.insert(key, item);
    }

    fn add(&mut self, key: Key, item: ID, value: Encoded) {
        self.bytes += value.len() + BYTES_PER_VALUE;
        match self.values.insert(item, (key, value)) {
            Some((_, old)) => self.bytes -= old.len() + BYTES_PER_VALUE,
            None => self.oldest_first.push_back(item),
        }
    }

    fn forget_oldest(&mut self) {
        while self.bytes > MAX_BYTES
            && let Some((item, (key, value))) =
                self.oldest_first.pop_front().and_then(|it| self.values.remove_entry(&it))
        {
            self.bytes -= value.len() + BYTES_PER_VALUE;
            if self.current.get(&key) == Some(&item) {
                self.current.remove(&key);
            }
        }
        if self.entries.len() > self.values.len() {
            self.entries.retain(|_, known| known.last().is_some_and(|last| self.values.contains_key(last)));
        }
    }
}

fn entry_name(item: ID, value: &[u8], replica: &Replica) -> Option<EntryName> {
    Some((replica.list_of(item)?, id_of(&decode(value))?))
}

/// The objects with an id that a block puts in an array.
fn entries_in<'a>(block: &'a Block, replica: &'a Replica) -> impl Iterator<Item = (EntryName, ID, Encoded)> + 'a {
    let is_listed = block.kind == Kind::Values && !replica.is_keyed(block.id);
    let mut rest = Cursor::new(if is_listed { &block.content } else { &[] });
    let values = (block.id.clock..block.end()).map_while(move |clock| {
        let start = rest.next;
        Some((ID::new(block.id.client, clock), Any::decode(&mut rest).ok()?, start..rest.next))
    });
    values.filter_map(|(item, value, bytes)| {
        Some(((replica.list_of(item)?, id_of(&value)?), item, block.content[bytes].into()))
    })
}

/// Those of these items that the log has a value for, each with that.
fn logged(mut items: BTreeSet<ID>, replica: &Replica) -> Vec<(ID, Encoded)> {
    let mut values = Vec::new();
    for update in replica.log().updates() {
        if items.is_empty() {
            break;
        }
        each_block(update, |block| {
            let held = items.extract_if(block.id..=block.last_id(), |_| true);
            values.extend(held.filter_map(|item| Some((item, value_at(&block, item)?))));
        });
    }
    values
}

fn value_at(block: &Block, item: ID) -> Option<Encoded> {
    let bytes_before = |clock: u32| block.prefix(|clocks, _| clocks >= clock - block.id.clock).1;
    (block.kind == Kind::Values).then(|| block.content[bytes_before(item.clock)..bytes_before(item.clock + 1)].into())
}

fn decode(value: &[u8]) -> Any {
    Any::decode(&mut Cursor::new(value)).unwrap_or(Any::Undefined)
}

/// `ours` with the changes that lead from `base` to `theirs`. None stands for a missing field.
fn merge(base: Option<&Any>, ours: Option<&Any>, theirs: Option<&Any>) -> Option<Any> {
    match (base, ours, theirs) {
        _ if theirs == base => ours.cloned(),
        (Some(Any::Map(base)), Some(Any::Map(ours)), Some(Any::Map(theirs))) => {
            let field = |key: &String| Some((key.clone(), merge(base.get(key), ours.get(key), theirs.get(key))?));
            let keys = BTreeSet::from_iter(ours.keys().chain(theirs.keys()));
            Some(Any::Map(Arc::new(keys.into_iter().filter_map(field).collect())))
        }
        (Some(Any::Array(base)), Some(Any::Array(ours)), Some(Any::Array(theirs))) if base != ours => {
            Some(Any::Array(merge_entries(base, ours, theirs).map_or_else(|| theirs.clone(), Arc::from)))
        }
        _ => theirs.cloned(),
    }
}

/// None unless every entry has an id of its own. The order is ours, unless they have added, removed or moved an entry.
fn merge_entries(base: &[Any], ours: &[Any], theirs: &[Any]) -> Option<Vec<Any>> {
    let [base_ids, our_ids, their_ids] = [ids(base)?, ids(ours)?, ids(theirs)?];
    let [base, ours, theirs] = [(&base_ids, base), (&our_ids, ours), (&their_ids, theirs)]
        .map(|(ids, entries)| FxHashMap::from_iter(ids.iter().zip(entries)));
    let (first, second) = if their_ids == base_ids { (&our_ids, &their_ids) } else { (&their_ids, &our_ids) };
    let mut seen = BTreeSet::new();
    let entry = |id: &String| merge(base.get(&id).copied(), ours.get(&id).copied(), theirs.get(&id).copied());
    Some(first.iter().chain(second).filter(|id| seen.insert(*id)).filter_map(entry).collect())
}

fn id_of(entry: &Any) -> Option<String> {
    if let Any::Map(fields) = entry { fields.get("id").map(Any::to_string) } else { None }
}

fn ids(entries: &[Any]) -> Option<Vec<String>> {
    let ids: Vec<_> = entries.iter().map(id_of).collect::<Option<_>>()?;
    (BTreeSet::from_iter(&ids).len() == ids.len()).then_some(ids)
}
