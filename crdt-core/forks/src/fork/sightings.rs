//! What a fork's reads have shown: which element each block id meant, and in which states.

use super::records::{Outbox, SEEN};
use super::timeline::Mark;
use crate::ydoc::ItemId;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, VecDeque};

/// How many of a fork's latest reads can be named as `base`.
const REMEMBERED_READS: usize = 1000;

/// The moments at which a fork was opened and read.
#[derive(Serialize, Deserialize)]
pub struct Reads {
    pub opened: Mark,
    /// Reads of an unchanged document share an entry.
    recent: VecDeque<Mark>,
    forgotten: usize,
}

impl Reads {
    pub fn new(opened: Mark) -> Self {
        Self { opened, recent: VecDeque::new(), forgotten: 0 }
    }

    /// Notes a read, and says whether it is of a new moment.
    pub fn note(&mut self, mark: Mark) -> bool {
        if self.recent.back() == Some(&mark) {
            return false;
        }
        self.recent.push_back(mark);
        if self.recent.len() > REMEMBERED_READS {
            self.recent.pop_front();
            self.forgotten += 1;
        }
        true
    }

    /// The `base` of the latest read.
    pub fn latest_name(&self) -> String {
        format!("r{}", self.forgotten + self.recent.len())
    }

    pub fn named(&self, base: &str) -> Option<Mark> {
        let number: usize = base.strip_prefix('r')?.parse().ok()?;
        self.recent.get(number.checked_sub(self.forgotten + 1)?).copied()
    }

    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        self.recent.iter().copied().chain([self.opened])
    }
}

/// One state in which a block was shown.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    /// The first read that showed this state.
    pub since: Mark,
    /// A moment at which the block was in it.
    pub mark: Mark,
    pub item: ItemId,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Seen {
    states: Vec<Sighting>,
    short: Option<String>,
}

/// By block id.
#[derive(Default)]
pub struct Sightings {
    blocks: HashMap<String, Seen>,
    long_ids: FxHashMap<String, String>,
}

impl Sightings {
    pub fn restore(&mut self, id: &str, seen: Seen) {
        self.long_ids.extend(seen.short.clone().map(|short| (short, id.to_owned())));
        self.blocks.insert(id.to_owned(), seen);
    }

    pub fn states(&self, id: &str) -> &[Sighting] {
        self.blocks.get(id).map_or(&[], |seen| &seen.states)
    }

    /// The state that the read at `base` knew, if it or an earlier one showed the block.
    pub fn known_at(&self, id: &str, base: Mark) -> Option<Sighting> {
        self.states(id).iter().rfind(|state| state.since <= base).copied()
    }

    /// Keeps the first `kept` states, and adds one.
    pub fn record(&mut self, fork: &str, id: &str, kept: usize, state: Sighting, outbox: &mut Outbox) {
        let seen = self.blocks.entry(id.to_owned()).or_default();
        seen.states.truncate(kept);
        seen.states.push(state);
        if seen.states.len() > REMEMBERED_READS + 1 {
            seen.states.remove(0);
        }
        outbox.put(fork, key(id), seen);
    }

    pub fn short_id(&self, id: &str) -> Option<&str> {
        self.blocks.get(id)?.short.as_deref()
    }

    pub fn long_id(&self, short: &str) -> Option<&str> {
        self.long_ids.get(short).map(String::as_str)
    }

    pub fn short_ids_given(&self) -> usize {
        self.long_ids.len()
    }

    pub fn shorten(&mut self, fork: &str, id: &str, short: String, outbox: &mut Outbox) {
        self.long_ids.insert(short.clone(), id.to_owned());
        let seen = self.blocks.entry(id.to_owned()).or_default();
        seen.short = Some(short);
        outbox.put(fork, key(id), seen);
    }

    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        self.blocks.values().flat_map(|seen| &seen.states).map(|state| state.mark)
    }

    pub fn record_keys(&self) -> impl Iterator<Item = String> {
        self.blocks.keys().map(|id| key(id))
    }
}

fn key(id: &str) -> String {
    format!("{SEEN}/{id}")
}
