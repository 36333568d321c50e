//! A store in memory, with a queue of transactions that a crash loses.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use yfork_forks::Record;
use yfork_yjs::guard::{Replica, Verdict};

use super::words::{Screen, WordSet, fork_of, words_in};
use crate::common::DocName;
use crate::common::limits::Limits;
use crate::document::SharedDocument;
use crate::document::commands::UnloadedFork;
use crate::document::forks::state::{ForkState, Receipt};
use crate::store::{Existence, ForkHeader, ForkWrite, StoredDocument, StoredForks, VersionWrite, Write};

const GATHER_TIME: Duration = Duration::from_millis(25);
const SAVE_WITHIN: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Condition {
    #[default]
    Working,
    Stalled,
    Failing,
}

/// An accept as it reached the disk.
pub struct StoredAccept {
    pub fork: String,
    pub receipt: Receipt,
    pub words_before: WordSet,
    pub words_after: WordSet,
}

pub struct SimulatedDisk {
    pub condition: Condition,
    queue: VecDeque<(Instant, Vec<Write>)>,
    /// How many transactions have left the queue.
    done: usize,
    existence: Existence,
    log: Vec<Bytes>,
    forks: BTreeMap<String, (ForkHeader, bool, String)>,
    records: BTreeMap<(String, String), Vec<u8>>,
    /// What the log holds.
    replica: Replica,
    words: WordSet,
    words_ever: WordSet,
    new_accepts: Vec<StoredAccept>,
    overtaken_compactions: usize,
}

impl SimulatedDisk {
    pub fn new() -> Self {
        Self {
            condition: Condition::default(),
            queue: VecDeque::new(),
            done: 0,
            existence: Existence::Missing,
            log: Vec::new(),
            forks: BTreeMap::new(),
            records: BTreeMap::new(),
            replica: Replica::new(1 << 50),
            words: WordSet::new(),
            words_ever: WordSet::new(),
            new_accepts: Vec::new(),
            overtaken_compactions: 0,
        }
    }

    /// How many compactions were stored with edits that came while they ran, since the last call.
    pub fn take_overtaken_compactions(&mut self) -> usize {
        std::mem::take(&mut self.overtaken_compactions)
    }

    pub fn submit(&mut self, writes: Vec<Write>, now: Instant) {
        self.queue.push_back((now, writes));
    }

    /// Stands for all that has been submitted so far.
    pub fn ticket(&self) -> usize {
        self.done + self.queue.len()
    }

    pub fn is_saved(&self, ticket: usize) -> bool {
        self.done >= ticket
    }

    pub fn is_idle(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn is_behind(&self, now: Instant) -> bool {
        self.condition == Condition::Failing || self.queue.front().is_some_and(|(since, _)| now >= *since + SAVE_WITHIN)
    }

    pub fn is_queued(&self, update: &Bytes) -> bool {
        let mut queued = self.queue.iter().flat_map(|(_, writes)| writes);
        self.log.contains(update)
            || queued.any(|write| matches!(write, Write::Append { update: it, .. } if it == update))
    }

    /// Saves the queue if the disk works, and a write has waited long enough or someone hurries.
    pub fn work(&mut self, now: Instant, hurry: bool) {
        let is_due = hurry || self.queue.front().is_some_and(|(since, _)| now >= *since + GATHER_TIME);
        if self.condition == Condition::Working && is_due {
            self.save_first(self.queue.len());
        }
    }

    /// Saves so many transactions, and loses the others.
    pub fn crash(&mut self, saved: usize) {
        self.save_first(saved.min(self.queue.len()));
        self.done += std::mem::take(&mut self.queue).len();
    }

    /// Fails the last transaction for good. It may have been stored all the same.
    pub fn fail_last(&mut self, is_stored: bool) {
        if is_stored {
            self.save_first(self.queue.len());
        } else if let Some((_, writes)) = self.queue.back_mut() {
            writes.clear();
        }
    }

    pub fn damage_fork(&mut self, id: &str) -> bool {
        self.forks.get_mut(id).filter(|(_, is_open, _)| *is_open).map(|(.., state)| *state = "{".into()).is_some()
    }

    pub fn stored(&self) -> StoredDocument {
        StoredDocument { existence: self.existence, updates: self.log.clone(), ..StoredDocument::default() }
    }

    pub fn load(&self, name: DocName, limits: Arc<Limits>, seed: [u8; 32]) -> SharedDocument {
        let open = self.forks.values().filter(|(_, is_open, _)| *is_open);
        let forks = open.map(|(header, _, state)| (header.clone(), state.clone())).collect();
        let forks = StoredForks { forks, records: self.records_where(|_| true), ..StoredForks::default() };
        SharedDocument::load(name, self.stored(), forks, limits, seed)
            .expect("harms no other: the document cannot load")
    }

    pub fn open_fork(&self, id: &str) -> Option<UnloadedFork> {
        let (header, _, state) = self.forks.get(id).filter(|(_, is_open, _)| *is_open)?;
        let records = self.records_where(|fork| fork == id);
        Some(UnloadedFork { header: header.clone(), state: ForkState::decode(state).ok(), records })
    }

    pub fn has_closed(&self, id: &str) -> bool {
        self.forks.get(id).is_some_and(|(_, is_open, _)| !is_open)
    }

    pub fn replica(&self) -> &Replica {
        &self.replica
    }

    pub fn words(&self) -> &WordSet {
        &self.words
    }

    /// Whether the stored document has held this word at any time.
    pub fn has_held(&self, word: char) -> bool {
        self.words_ever.contains(&word)
    }

    pub fn take_accepts(&mut self) -> Vec<StoredAccept> {
        std::mem::take(&mut self.new_accepts)
    }

    fn records_where(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Record> {
        let wanted = self.records.iter().filter(|((fork, _), _)| is_wanted(fork));
        wanted
            .map(|((fork, key), value)| Record { fork: fork.clone(), key: key.clone(), value: Some(value.clone()) })
            .collect()
    }

    fn save_first(&mut self, count: usize) {
        for (_, writes) in self.queue.drain(..count).collect::<Vec<_>>() {
            self.save(writes);
            self.done += 1;
        }
    }

    fn save(&mut self, writes: Vec<Write>) {
        let (mut merge, mut state, mut appends) = (None, None, 0);
        for write in writes {
            match write {
                Write::Create { .. } => self.existence = Existence::Present,
                Write::Append { update, .. } => {
                    appends += 1;
                    self.append(update);
                }
                Write::Compact { updates, .. } => self.compact(updates),
                Write::Version(_, VersionWrite::Add { log_length, .. }) => {
                    assert_eq!(log_length, self.log.len(), "saved means on disk: a version names another state");
                }
                Write::Fork(ForkWrite::Records { records, .. }) => {
                    for Record { fork, key, value } in records {
                        match value {
                            Some(value) => self.records.insert((fork, key), value),
                            None => self.records.remove(&(fork, key)),
                        };
                    }
                }
                Write::Fork(ForkWrite::Put { header, is_open, state: encoded, .. }) => {
                    state = Some(ForkState::decode(&encoded).unwrap());
                    self.put_fork(header, is_open, encoded);
                }
                Write::Fork(ForkWrite::Removal { .. }) => {}
                Write::Fork(ForkWrite::Merge { id, .. }) => merge = Some(id),
                Write::Authors(..) => {}
                other => panic!("the simulation causes no such write: {other:?}"),
            }
        }
        if appends > 0 {
            self.check_change(merge, state, appends);
        } else {
            assert!(merge.is_none(), "accept is one transaction: a merge was stored without its update");
        }
    }

    fn append(&mut self, update: Bytes) {
        let verdict = self.replica.apply_one(&update, |_, _| {}).0;
        assert_eq!(verdict, Verdict::Applied, "saved means on disk: the log has a gap");
        self.log.push(update);
    }

    fn compact(&mut self, updates: Vec<Bytes>) {
        let compacted = Replica::load(1 << 50, Default::default(), updates.iter().map(|update| &**update)).unwrap();
        if self.log.is_empty() {
            self.words = Screen::of(&compacted).words();
            self.words_ever = self.words.clone();
        } else {
            let content = |replica| (Screen::of(replica).text(), replica.state_vector());
            assert_eq!(content(&compacted), content(&self.replica), "saved means on disk: a compaction differs");
        }
        self.overtaken_compactions += usize::from(updates.len() > 1);
        (self.replica, self.log) = (compacted, updates);
    }

    fn put_fork(&mut self, header: ForkHeader, is_open: bool, state: String) {
        let was_closed = self.forks.get(&header.id).is_some_and(|(_, was_open, _)| !was_open);
        assert!(!(was_closed && is_open), "private: a closed fork was opened again");
        if !is_open {
            assert_eq!(words_in(&state), WordSet::new(), "private: a closed fork keeps words");
            self.records.retain(|(fork, _), _| *fork != header.id);
        }
        self.forks.insert(header.id.clone(), (header, is_open, state));
        if self.forks.values().all(|(_, is_open, _)| !is_open) {
            self.records.clear();
        }
    }

    fn check_change(&mut self, merge: Option<String>, state: Option<ForkState>, appends: usize) {
        let screen = Screen::of(&self.replica);
        let words_before = std::mem::replace(&mut self.words, screen.words());
        assert!(!screen.has_marks, "private: a suggestion's mark is in the shared document");
        let suggested = |word: &char| fork_of(*word).is_some();
        let copies = screen.text().chars().filter(suggested).count();
        assert_eq!(
            copies,
            self.words.iter().copied().filter(suggested).count(),
            "accept is applied exactly once: {}",
            screen.text()
        );
        if let Some(merge) = merge {
            let state = state.expect("accept is one transaction: the fork's state is not in it");
            let receipt = state.receipts.into_iter().find(|receipt| receipt.merge.as_ref() == Some(&merge));
            let receipt = receipt.expect("accept is one transaction: its receipt is not in it");
            assert_eq!(appends, 1, "accept is one transaction: it has several updates");
            self.new_accepts.push(StoredAccept {
                fork: state.id,
                receipt,
                words_before,
                words_after: self.words.clone(),
            });
        } else {
            assert!(state.is_none(), "private: a fork changed the shared document without an accept");
            let leaked = self.words.difference(&self.words_ever).copied().find(suggested);
            assert_eq!(leaked, None, "private: a suggested word entered the document without an accept");
        }
        self.words_ever.extend(&self.words);
    }
}
