//! A state of a document, read straight from its stored log.
//!
//! This only puts the items in order. That is several times quicker than loading a Y.Doc, and shows what yrs keeps to
//! itself: where each item lies, deleted ones included.

mod cuts;
mod linking;
mod rewind;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use yrs::{ClientID, ID};

use super::block::{Block, Kind, Parent};
use super::{ANY_DEPTH, Refusal, scan};
use cuts::Cuts;
pub use rewind::rewind;

/// A place in [`Past::pieces`].
type PieceNumber = u32;

/// The items of a log in their document order. It borrows their content from the log.
#[derive(Default)]
pub struct Past<'a> {
    /// In the order of their arrival.
    pieces: Vec<Piece<'a>>,
    /// Each client's pieces, by their first clock.
    clients: FxHashMap<ClientID, Vec<(u32, PieceNumber)>>,
    roots: BTreeMap<Cow<'a, str>, Owner>,
    /// Sorted by owner and key.
    lists: Vec<List<'a>>,
}

/// A shared type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Root(usize),
    Nested(ID),
}

/// A type's sequence, or under a key the values that the key has had.
struct List<'a> {
    owner: Owner,
    key: Option<Cow<'a, str>>,
    first: Option<PieceNumber>,
}

/// A part of an item that nothing was inserted into, and that is deleted whole or not at all.
pub struct Piece<'a> {
    pub id: ID,
    pub kind: Kind,
    /// As in a [`Block`].
    pub content: Cow<'a, [u8]>,
    pub alive: bool,
    len: u32,
    origin: Option<ID>,
    right_origin: Option<ID>,
    /// A place in [`Past::lists`]. A collected piece has none.
    list: Option<u32>,
    next: Option<PieceNumber>,
}

impl Piece<'_> {
    fn last_id(&self) -> ID {
        ID::new(self.id.client, self.id.clock + self.len - 1)
    }
}

impl<'a> Past<'a> {
    /// Reads updates that a [`Replica`](super::Replica) gave out, in their order.
    pub fn of(log: &'a [impl AsRef<[u8]>]) -> Result<Self, Refusal> {
        Self::cut(log, &Cuts::of(log)?)
    }

    /// The names of the roots that hold an item, or once did, in order.
    pub fn root_names(&self) -> impl Iterator<Item = &str> {
        self.roots.keys().map(|name| &**name)
    }

    pub fn root(&self, name: &str) -> Option<Owner> {
        self.roots.get(name).copied()
    }

    /// Each list of a type with its key, deleted pieces included. The sequence comes first, and has no key.
    pub fn lists(&self, owner: Owner) -> impl Iterator<Item = (Option<&str>, impl Iterator<Item = &Piece<'a>>)> {
        let lists = self.lists[self.lists.partition_point(|list| list.owner < owner)..].iter();
        lists.take_while(move |list| list.owner == owner).map(|list| {
            let numbers = std::iter::successors(list.first, |&number| self.piece(number).next);
            (list.key.as_deref(), numbers.map(|number| self.piece(number)))
        })
    }

    /// `cuts` holds at least those of this log.
    fn cut(log: &'a [impl AsRef<[u8]>], cuts: &Cuts) -> Result<Self, Refusal> {
        let mut past = Self { pieces: Vec::with_capacity(cuts.len()), ..Self::default() };
        let mut deletions = Vec::new();
        for update in log {
            deletions.append(&mut scan::each_block(update.as_ref(), ANY_DEPTH, |block| past.add(block, cuts))?);
        }
        for deletion in deletions {
            let starts = past.clients.get(&deletion.client).map_or(&[][..], Vec::as_slice);
            let starts = &starts[starts.partition_point(|(clock, _)| *clock < deletion.start)..];
            for (_, number) in starts.iter().take_while(|(clock, _)| *clock < deletion.end) {
                past.pieces[*number as usize].alive = false;
            }
        }
        past.merge_lists();
        past.link_all().map(|()| past)
    }

    fn add(&mut self, mut block: Block<'a>, cuts: &Cuts) {
        for cut in cuts.inside(&block) {
            let tail = block.split_off(cut - block.id.clock);
            self.push(std::mem::replace(&mut block, tail));
        }
        self.push(block);
    }

    /// Until `merge_lists`, each piece that names its parent has a list of its own.
    fn push(&mut self, Block { id, len, origin, right_origin, parent, key, kind, content, .. }: Block<'a>) {
        let number = self.pieces.len() as PieceNumber;
        let starts = self.clients.entry(id.client).or_default();
        // As in a replica, what comes a second time is ignored.
        if starts.last().is_some_and(|(clock, _)| *clock >= id.clock) {
            return;
        }
        starts.push((id.clock, number));
        let next_root = Owner::Root(self.roots.len());
        let owner = parent.map(|parent| match parent {
            Parent::Root(name) => *self.roots.entry(name).or_insert(next_root),
            Parent::Nested(id) => Owner::Nested(id),
        });
        self.lists.extend(owner.map(|owner| List { owner, key, first: Some(number) }));
        let alive = !matches!(kind, Kind::Collected | Kind::Deleted);
        self.pieces.push(Piece { id, kind, content, alive, len, origin, right_origin, list: None, next: None });
    }

    fn merge_lists(&mut self) {
        self.lists.sort_by(|a, b| (a.owner, &a.key).cmp(&(b.owner, &b.key)));
        let is_same = |a: &List, b: &List| a.owner == b.owner && a.key == b.key;
        for (place, same) in (0..).zip(self.lists.chunk_by_mut(is_same)) {
            for number in same.iter_mut().filter_map(|list| list.first.take()) {
                self.pieces[number as usize].list = Some(place);
            }
        }
        self.lists.dedup_by(|a, b| is_same(a, b));
    }

    fn piece(&self, number: PieceNumber) -> &Piece<'a> {
        &self.pieces[number as usize]
    }

    /// The piece that holds this id.
    fn find(&self, id: ID) -> Option<PieceNumber> {
        let starts = self.clients.get(&id.client)?;
        let (_, number) = *starts[..starts.partition_point(|(clock, _)| *clock <= id.clock)].last()?;
        (id <= self.piece(number).last_id()).then_some(number)
    }
}
