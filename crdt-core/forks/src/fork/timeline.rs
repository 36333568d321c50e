//! Remembers what blocks held at earlier moments, so that an operation can be diffed against what its writer read.
//!
//! Opening a fork or reading it takes a [`Mark`], which copies nothing. A block is copied only when it is about to
//! change for the first time since the latest mark, and all forks of the document share that copy.

use super::blocks::{Block, group_in};
use super::records::{Outbox, PAST};
use super::swaps::text_in;
use crate::ydoc::reader::Reader;
use crate::ydoc::tree::Element;
use crate::ydoc::{ItemId, LayoutError};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::sync::OnceLock;
use yfork_content::{CONTAINER, GROUP};
use yrs::XmlFragment;

/// A moment in the document's life. Later ones are greater.
pub type Mark = u64;

/// A block at some moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    pub own: Element,
    /// The blocks nested in it.
    pub children: Vec<ItemId>,
}

impl Version {
    pub fn of(reader: &mut Reader, block: &Block) -> Result<Self, LayoutError> {
        let group = (&**block.tag() == CONTAINER).then(|| group_in(reader.txn(), block)).flatten();
        let children =
            group.iter().flat_map(|group| group.children(reader.txn())).map(|child| ItemId::of(&child)).collect();
        Ok(Self { own: reader.element(block, Some(GROUP))?, children })
    }
}

/// What a block held at every mark after its previous copy's, up to and including `until`.
#[derive(Serialize, Deserialize)]
pub struct Past {
    until: Mark,
    version: Version,
    #[serde(skip)]
    text: OnceLock<String>,
}

impl Past {
    fn key(&self) -> String {
        let ItemId { client, clock } = self.version.own.id;
        format!("{PAST}/{client}/{clock}/{}", self.until)
    }
}

#[derive(Default)]
pub struct Timeline {
    /// Counts the changes since the document was loaded.
    tick: u64,
    latest: Mark,
    /// The tick at which `latest` was taken.
    marked_at: Option<u64>,
    copies: FxHashMap<ItemId, Vec<Past>>,
    copied_since_pruning: usize,
}

impl Timeline {
    pub fn restore(&mut self, copy: Past) {
        self.reach(copy.until);
        let copies = self.copies.entry(copy.version.own.id).or_default();
        copies.insert(copies.partition_point(|other| other.until < copy.until), copy);
    }

    /// Notes a mark that was taken before the document was loaded.
    pub fn reach(&mut self, mark: Mark) {
        self.latest = self.latest.max(mark);
    }

    pub fn tick(&self) -> u64 {
        self.tick
    }

    pub fn advance(&mut self) {
        self.tick += 1;
    }

    /// Names the present.
    pub fn mark(&mut self) -> Mark {
        if self.marked_at.replace(self.tick) != Some(self.tick) {
            self.latest += 1;
        }
        self.latest
    }

    /// Whether a change to this block would lose what it held at the latest mark.
    pub fn needs_copy(&self, block: ItemId) -> bool {
        self.at(block, self.latest).is_none()
    }

    pub fn keep(&mut self, version: Version, outbox: &mut Outbox) {
        let copy = Past { until: self.latest, version, text: OnceLock::new() };
        outbox.put("", copy.key(), &copy);
        self.copies.entry(copy.version.own.id).or_default().push(copy);
        self.copied_since_pruning += 1;
    }

    /// The block at a mark, or none if it has not changed since.
    pub fn at(&self, block: ItemId, mark: Mark) -> Option<&Version> {
        Some(&covering(self.copies.get(&block)?, mark)?.version)
    }

    /// What a block has held, oldest first, each with the last mark at which it did.
    pub fn versions(&self, block: ItemId) -> impl DoubleEndedIterator<Item = (Mark, &Version)> {
        self.copies.get(&block).into_iter().flatten().map(|copy| (copy.until, &copy.version))
    }

    /// The text at a mark of each block that has changed since.
    pub fn texts_at(&self, mark: Mark) -> impl Iterator<Item = (ItemId, &str)> {
        let copies = self.copies.values().filter_map(move |copies| covering(copies, mark));
        copies.map(|copy| (copy.version.own.id, copy.text.get_or_init(|| text_in(&copy.version.own)).as_str()))
    }

    /// The block that had this editor id at a mark, among those that have changed since.
    pub fn holder_of(&self, editor_id: &str, mark: Mark) -> Option<ItemId> {
        let held = |block: &ItemId| self.at(*block, mark).is_some_and(|then| then.own.editor_id() == Some(editor_id));
        self.copies.keys().copied().filter(held).min()
    }

    /// Pruning visits every copy, so it waits until that is paid for.
    pub fn is_overgrown(&self) -> bool {
        self.copied_since_pruning > self.copies.len().max(256)
    }

    /// Forgets the copies that no mark in use can ask for.
    pub fn prune(&mut self, in_use: &BTreeSet<Mark>, outbox: &mut Outbox) {
        self.copied_since_pruning = 0;
        self.copies.retain(|_, copies| {
            let mut from = 0;
            copies.retain(|copy| {
                let needed = in_use.range(std::mem::replace(&mut from, copy.until + 1)..=copy.until).next().is_some();
                if !needed {
                    outbox.delete("", copy.key());
                }
                needed
            });
            !copies.is_empty()
        });
    }
}

fn covering(copies: &[Past], mark: Mark) -> Option<&Past> {
    copies.get(copies.partition_point(|copy| copy.until < mark))
}
