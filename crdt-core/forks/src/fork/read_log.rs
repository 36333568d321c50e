//! What a fork's reads have shown: which block each id meant, and in which states.

use crate::change::value::{Hop, ListSlot};
use crate::items::ItemId;
use crate::shared::Moment;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::ops::Deref;
use std::sync::Arc;

/// How many of a fork's latest reads can be named as `base`.
const REMEMBERED_READS: usize = 1000;
/// About the memory that the log takes for a block, apart from its id and its states.
const BLOCK_WEIGHT: usize = 256;

/// The entries of each JSON array that pending changes had rearranged.
pub type ListsAsRead = Arc<BTreeMap<Vec<Hop>, Vec<ListSlot>>>;

/// The moments at which a fork was opened and read.
#[derive(Clone, Default)]
pub struct ReadMoments {
    pub opened: Moment,
    /// Reads of an unchanged document share an entry.
    pub recent: VecDeque<Moment>,
    /// How many came before those.
    pub forgotten: usize,
}

/// One state in which a block was shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BlockRead {
    /// The first read that showed this state.
    pub since: Moment,
    /// A moment at which the block was in it. None if there was no such moment: the reader saw a suggestion in the
    /// block, which was then accepted together with someone's edit.
    pub at: Option<Moment>,
    pub block: ItemId,
}

/// All that reads have shown under one id.
pub struct BlockReads {
    pub states: BlockStates,
    /// The id that they gave in its place, to save a model tokens.
    pub short_id: Option<Box<str>>,
}

/// Oldest first. Nearly every block has one, which then takes no allocation.
pub enum BlockStates {
    One(BlockRead),
    Several(Vec<BlockRead>),
}

impl Deref for BlockStates {
    type Target = [BlockRead];

    fn deref(&self) -> &[BlockRead] {
        match self {
            Self::One(state) => std::slice::from_ref(state),
            Self::Several(states) => states,
        }
    }
}

impl FromIterator<BlockRead> for BlockStates {
    fn from_iter<I: IntoIterator<Item = BlockRead>>(states: I) -> Self {
        let states = Vec::from_iter(states);
        if let [only] = states[..] { Self::One(only) } else { Self::Several(states) }
    }
}

/// What one record is to hold.
pub enum UnsavedReads<'a> {
    /// Blocks that were first shown or first shortened together, with the number of their record. It overrides
    /// earlier groups.
    Group(usize, Vec<(&'a str, &'a BlockReads)>),
    /// A block whose reads changed in another way. It overrides all groups.
    Single(&'a str, &'a BlockReads),
}

/// Which record holds a block's reads.
#[derive(Clone, Copy, PartialEq)]
enum Stored {
    InNextGroup,
    InGroup,
    MaybeAlone,
}

#[derive(Default)]
pub struct ReadLog {
    /// While this is set, nothing is noted.
    pub is_paused: bool,
    /// As the latest read showed them.
    lists: Option<ListsAsRead>,
    are_lists_unsaved: bool,
    moments: ReadMoments,
    blocks: HashMap<Box<str>, (BlockReads, Stored)>,
    /// By short id.
    long_ids: HashMap<String, String>,
    weight: usize,
    are_moments_unsaved: bool,
    /// The blocks of the next group.
    new: Vec<String>,
    unsaved: BTreeSet<String>,
    pub next_group: usize,
}

impl ReadLog {
    pub fn new(moments: ReadMoments) -> Self {
        Self { moments, are_moments_unsaved: true, ..Self::default() }
    }

    pub fn restore(&mut self, id: &str, reads: BlockReads) {
        self.long_ids.extend(reads.short_id.as_deref().map(|short| (short.to_owned(), id.to_owned())));
        self.add(id, reads, Stored::MaybeAlone);
    }

    fn add(&mut self, id: &str, reads: BlockReads, stored: Stored) {
        self.weight += BLOCK_WEIGHT + id.len() + size_of_val(&reads.states[..]);
        self.new.push(id.to_owned());
        self.blocks.insert(id.into(), (reads, stored));
    }

    /// A change that happens only `once` to a block may go into another group, since the groups then stay bounded.
    fn change(&mut self, id: &str, once: bool, change: impl FnOnce(&mut BlockReads)) {
        let Some((reads, stored)) = self.blocks.get_mut(id) else {
            let mut reads = BlockReads { states: BlockStates::Several(Vec::new()), short_id: None };
            change(&mut reads);
            return self.add(id, reads, Stored::InNextGroup);
        };
        match *stored {
            Stored::InNextGroup => {}
            Stored::InGroup if once => {
                *stored = Stored::InNextGroup;
                self.new.push(id.to_owned());
            }
            Stored::InGroup | Stored::MaybeAlone => {
                *stored = Stored::MaybeAlone;
                self.unsaved.insert(id.to_owned());
            }
        }
        self.weight -= size_of_val(&reads.states[..]);
        change(reads);
        self.weight += size_of_val(&reads.states[..]);
    }

    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn opened(&self) -> Moment {
        self.moments.opened
    }

    /// Notes a read, and gives the `base` that names it.
    pub fn note_read(&mut self, moment: Moment) -> String {
        let ReadMoments { recent, forgotten, .. } = &mut self.moments;
        if recent.back() != Some(&moment) {
            if self.is_paused {
                return format!("r{}", *forgotten + recent.len() + 1);
            }
            recent.push_back(moment);
            if recent.len() > REMEMBERED_READS {
                recent.pop_front();
                *forgotten += 1;
            }
            self.are_moments_unsaved = true;
        }
        format!("r{}", *forgotten + recent.len())
    }

    pub fn note_lists(&mut self, lists: Option<ListsAsRead>) {
        if !self.is_paused {
            self.are_lists_unsaved |= self.lists != lists;
            self.lists = lists;
        }
    }

    pub fn restore_lists(&mut self, lists: ListsAsRead) {
        self.lists = Some(lists);
    }

    /// The lists of the latest read, if that was at this moment.
    pub fn lists_at(&self, moment: Moment) -> Option<ListsAsRead> {
        self.lists.clone().filter(|_| self.moments.recent.back() == Some(&moment))
    }

    pub fn has_read_lists(&self) -> bool {
        self.lists.is_some()
    }

    /// The lists, if they have changed since the last call.
    pub fn take_unsaved_lists(&mut self) -> Option<Option<&ListsAsRead>> {
        std::mem::take(&mut self.are_lists_unsaved).then_some(self.lists.as_ref())
    }

    /// The moment of the read that a `base` names.
    pub fn moment_of(&self, base: &str) -> Option<Moment> {
        let number: usize = base.strip_prefix('r')?.parse().ok()?;
        self.moments.recent.get(number.checked_sub(self.moments.forgotten + 1)?).copied()
    }

    /// The states in which a block was shown, oldest first.
    pub fn states(&self, id: &str) -> &[BlockRead] {
        self.blocks.get(id).map_or(&[], |(reads, _)| &reads.states)
    }

    /// The state that the read at `base` knew, if it or an earlier one showed the block.
    pub fn known_at(&self, id: &str, base: Moment) -> Option<BlockRead> {
        self.states(id).iter().rfind(|state| state.since <= base).copied()
    }

    /// Keeps the first `kept` states of a block, and adds one.
    pub fn note_state(&mut self, id: &str, kept: usize, state: BlockRead) {
        if self.is_paused {
            return;
        }
        self.change(id, false, |reads| {
            let earlier = &reads.states[..kept.min(reads.states.len())];
            reads.states = match &earlier[earlier.len().saturating_sub(REMEMBERED_READS)..] {
                [] => BlockStates::One(state),
                earlier => BlockStates::Several([earlier, &[state]].concat()),
            };
        });
    }

    pub fn short_id(&self, id: &str) -> Option<&str> {
        self.blocks.get(id)?.0.short_id.as_deref()
    }

    pub fn long_id(&self, short: &str) -> Option<&str> {
        self.long_ids.get(short).map(String::as_str)
    }

    pub fn short_ids_given(&self) -> usize {
        self.long_ids.len()
    }

    pub fn shorten(&mut self, id: &str, short: String) {
        self.long_ids.insert(short.clone(), id.to_owned());
        self.change(id, true, |reads| reads.short_id = Some(short.into()));
    }

    pub fn all_states(&self) -> impl Iterator<Item = &BlockRead> {
        self.blocks.values().flat_map(|(reads, _)| reads.states.iter())
    }

    /// Every moment that an operation may yet be compared with.
    pub fn moments(&self) -> impl Iterator<Item = Moment> {
        self.moments
            .recent
            .iter()
            .copied()
            .chain([self.moments.opened])
            .chain(self.all_states().filter_map(|state| state.at))
    }

    /// The moments, if they have changed since the last call.
    pub fn take_unsaved_moments(&mut self) -> Option<&ReadMoments> {
        std::mem::take(&mut self.are_moments_unsaved).then_some(&self.moments)
    }

    /// The reads that have changed since the last call. A page of new blocks takes only one record.
    pub fn take_unsaved(&mut self) -> impl Iterator<Item = UnsavedReads<'_>> {
        let (new, changed) = (std::mem::take(&mut self.new), std::mem::take(&mut self.unsaved));
        for id in &new {
            if let Some((_, stored @ Stored::InNextGroup)) = self.blocks.get_mut(id.as_str()) {
                *stored = Stored::InGroup;
            }
        }
        let number = self.next_group;
        self.next_group += usize::from(!new.is_empty());
        let blocks = &self.blocks;
        let reads_of = |id: String| blocks.get_key_value(id.as_str()).map(|(id, (reads, _))| (&**id, reads));
        let (group, singles) =
            (Vec::from_iter(new.into_iter().filter_map(reads_of)), changed.into_iter().filter_map(reads_of));
        let group = (!group.is_empty()).then_some(UnsavedReads::Group(number, group));
        group.into_iter().chain(singles.map(|(id, reads)| UnsavedReads::Single(id, reads)))
    }
}
