//! A state of a document, read straight from its stored log.
//!
//! This only puts the items in order. That is several times quicker than loading a Y.Doc, and shows what yrs keeps to
//! itself: where each item lies, deleted ones included.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use yrs::{ClientID, ID};

use crate::codec::block::{Block, Kind, Parent};
use crate::codec::cuts::Cuts;
use crate::codec::deletions::{Deletion, contain};
use crate::codec::{ANY_DEPTH, DecodeError, scan};

/// About the bytes of a log for each piece, and the most pieces for which room is made before they are read.
const BYTES_PER_PIECE: usize = 24;
const MAX_EXPECTED_PIECES: usize = 1 << 19;

/// A place in [`Past::pieces`].
pub(super) type PieceNumber = u32;

/// The items of a log in their document order. It borrows their content from the log.
#[derive(Default)]
pub struct Past<'a> {
    pieces: Vec<ItemPiece<'a>>,
    /// Each client's pieces, by their first clock.
    clients: FxHashMap<ClientID, Vec<(u32, PieceNumber)>>,
    roots: BTreeMap<Cow<'a, str>, Owner>,
    /// Sorted by owner and key.
    lists: Vec<ItemSequence<'a>>,
}

/// The items of a log as they were written, before they are cut and put in order.
#[derive(Default)]
pub(super) struct Unordered<'a> {
    past: Past<'a>,
    /// Each with the place of its update in the log.
    deletions: Vec<(Deletion, u32)>,
    /// It has only some of the lists, so a client's clocks have gaps.
    is_excerpt: bool,
}

/// A shared type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Root(usize),
    Nested(ID),
}

/// A type's sequence, or under a key the values that the key has had.
struct ItemSequence<'a> {
    owner: Owner,
    key: Option<Cow<'a, str>>,
    first: Option<PieceNumber>,
}

/// A part of an item that nothing was inserted into, and that is deleted whole or not at all.
pub struct ItemPiece<'a> {
    pub id: ID,
    pub kind: Kind,
    /// As in a [`Block`].
    pub content: Cow<'a, [u8]>,
    pub alive: bool,
    /// The places in the log of the updates that wrote and deleted it. `died` is `u32::MAX` while it is alive.
    pub(super) born: u32,
    pub(super) died: u32,
    pub(super) len: u32,
    origin: Option<ID>,
    pub(super) right_origin: Option<ID>,
    /// A place in [`Past::lists`]. A collected piece has none.
    list: Option<u32>,
    pub(super) next: Option<PieceNumber>,
}

impl ItemPiece<'_> {
    /// Whether it was there when the log had so many updates.
    pub(super) fn was_alive_at(&self, length: u32) -> bool {
        self.born < length && length <= self.died
    }

    pub fn last_id(&self) -> ID {
        ID::new(self.id.client, self.end() - 1)
    }

    fn end(&self) -> u32 {
        self.id.clock + self.len
    }

    /// Keeps what comes before a clock, and gives the rest.
    fn split_off(&mut self, clock: u32) -> Self {
        let content = std::mem::take(&mut self.content);
        let mut head =
            Block { kind: self.kind, content, right_origin: self.right_origin, ..Block::collected(self.id, self.len) };
        let Block { id, len, origin, right_origin, content, .. } = head.split_off(clock - self.id.clock);
        (self.len, self.content) = (head.len, head.content);
        Self { id, len, origin, right_origin, content, ..*self }
    }
}

impl<'a> Unordered<'a> {
    /// Adds the cuts that the log's insertions and deletions make.
    pub fn read(log: &'a [impl AsRef<[u8]>], cuts: &mut Cuts) -> Result<Self, DecodeError> {
        let (mut all, bytes) = (Self::default(), log.iter().map(|update| update.as_ref().len()).sum::<usize>());
        all.past.pieces.reserve((bytes / BYTES_PER_PIECE).min(MAX_EXPECTED_PIECES));
        for (update, time) in log.iter().zip(0..) {
            all.add(update.as_ref(), time, None, cuts)?;
        }
        Ok(all)
    }

    /// With `only`, it takes just those items, and no deletions.
    fn add(
        &mut self,
        update: &'a [u8],
        time: u32,
        only: Option<&[Deletion]>,
        cuts: &mut Cuts,
    ) -> Result<(), DecodeError> {
        let deletions = scan::each_block(update, ANY_DEPTH, |block| {
            if only.is_none_or(|items| contain(items, block.id)) {
                cuts.add_origins(&block);
                self.past.push(block, time);
            }
        })?;
        for deletion in deletions.into_iter().filter(|_| only.is_none()) {
            cuts.add_deletion(&deletion);
            self.deletions.push((deletion, time));
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.past.pieces.len()
    }

    /// Adds a cut at each end of each block, for another log that may have them joined.
    pub fn add_ends(&self, cuts: &mut Cuts) {
        for piece in &self.past.pieces {
            cuts.add_deletion(&Deletion { client: piece.id.client, start: piece.id.clock, end: piece.end() });
        }
    }

    /// `cuts` holds at least those of this log.
    pub fn order(self, cuts: &Cuts) -> Result<Past<'a>, DecodeError> {
        self.order_within(cuts, u64::MAX)?.ok_or(DecodeError::Incomplete)
    }

    /// None if finding their places would pass more than `max_steps` pieces in all.
    pub fn order_within(self, cuts: &Cuts, max_steps: u64) -> Result<Option<Past<'a>>, DecodeError> {
        let Self { mut past, deletions, is_excerpt } = self;
        past.cut(cuts);
        for (deletion, time) in deletions {
            let starts = past.clients.get(&deletion.client).map_or(&[][..], Vec::as_slice);
            let starts = &starts[starts.partition_point(|(clock, _)| *clock < deletion.start)..];
            for (_, number) in starts.iter().take_while(|(clock, _)| *clock < deletion.end) {
                let piece = &mut past.pieces[*number as usize];
                (piece.alive, piece.died) = (false, piece.died.min(time));
            }
        }
        past.merge_lists();
        Ok(past.link_all(is_excerpt, max_steps)?.then_some(past))
    }
}

impl<'a> Past<'a> {
    /// Reads updates that a [`Replica`](crate::guard::Replica) gave out, in their order.
    pub fn of(log: &'a [impl AsRef<[u8]>]) -> Result<Self, DecodeError> {
        let mut cuts = Cuts::default();
        Unordered::read(log, &mut cuts)?.order(&cuts.sorted())
    }

    /// Only the lists that `items` make up, which are in order. Each piece that still has its content counts as alive.
    ///
    /// None if finding their places would pass more than `max_steps` pieces in all.
    pub fn excerpt(log: impl Iterator<Item = &'a [u8]>, items: &[Deletion], max_steps: u64) -> Option<Self> {
        let (mut cuts, mut all) = (Cuts::default(), Unordered { is_excerpt: true, ..Unordered::default() });
        for update in log {
            all.add(update, 0, Some(items), &mut cuts).ok()?;
        }
        all.order_within(&cuts.sorted(), max_steps).ok()?
    }

    /// The names of the roots that hold an item, or once did, in order.
    pub fn root_names(&self) -> impl Iterator<Item = &str> {
        self.roots.keys().map(|name| &**name)
    }

    pub fn root(&self, name: &str) -> Option<Owner> {
        self.roots.get(name).copied()
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = Owner> {
        self.roots.values().copied()
    }

    pub(super) fn has_client(&self, client: ClientID) -> bool {
        self.clients.contains_key(&client)
    }

    /// Each list of a type with its key, deleted pieces included. The sequence comes first, and has no key.
    pub fn lists(&self, owner: Owner) -> impl Iterator<Item = (Option<&str>, impl Iterator<Item = &ItemPiece<'a>>)> {
        let lists = self.lists[self.lists.partition_point(|list| list.owner < owner)..].iter();
        lists.take_while(move |list| list.owner == owner).map(|list| {
            let numbers = std::iter::successors(list.first, |&number| self.piece(number).next);
            (list.key.as_deref(), numbers.map(|number| self.piece(number)))
        })
    }

    fn cut(&mut self, cuts: &Cuts) {
        for (client, starts) in &mut self.clients {
            let mut clocks = cuts.of_client(*client);
            let blocks = std::mem::replace(starts, Vec::with_capacity(starts.len() + clocks.len()));
            for (first, mut number) in blocks {
                starts.push((first, number));
                while let [clock, later @ ..] = clocks
                    && *clock < self.pieces[number as usize].end()
                {
                    clocks = later;
                    if *clock > first {
                        let tail = self.pieces[number as usize].split_off(*clock);
                        number = self.pieces.len() as PieceNumber;
                        self.pieces.push(tail);
                        starts.push((*clock, number));
                    }
                }
            }
        }
    }

    /// Until `merge_lists`, each piece that names its parent has a list of its own.
    fn push(&mut self, mut block: Block<'a>, born: u32) {
        let number = self.pieces.len() as PieceNumber;
        let starts = self.clients.entry(block.id.client).or_default();
        // As in a replica, what comes a second time is ignored.
        let known = starts.last().map_or(0, |(_, last)| self.pieces[*last as usize].end());
        if block.end() <= known {
            return;
        } else if block.id.clock < known {
            block = block.split_off(known - block.id.clock);
        }
        let Block { id, len, origin, right_origin, parent, key, kind, content, .. } = block;
        starts.push((id.clock, number));
        let next_root = Owner::Root(self.roots.len());
        let owner = parent.map(|parent| match parent {
            Parent::Root(name) => *self.roots.entry(name).or_insert(next_root),
            Parent::Nested(id) => Owner::Nested(id),
        });
        self.lists.extend(owner.map(|owner| ItemSequence { owner, key, first: Some(number) }));
        let alive = !matches!(kind, Kind::Collected | Kind::Deleted);
        let died = if alive { u32::MAX } else { 0 };
        self.pieces.push(ItemPiece {
            id,
            kind,
            content,
            alive,
            born,
            died,
            len,
            origin,
            right_origin,
            list: None,
            next: None,
        });
    }

    fn merge_lists(&mut self) {
        self.lists.sort_by(|a, b| (a.owner, &a.key).cmp(&(b.owner, &b.key)));
        let is_same = |a: &ItemSequence, b: &ItemSequence| a.owner == b.owner && a.key == b.key;
        for (place, same) in (0..).zip(self.lists.chunk_by_mut(is_same)) {
            for number in same.iter_mut().filter_map(|list| list.first.take()) {
                self.pieces[number as usize].list = Some(place);
            }
        }
        self.lists.dedup_by(|a, b| is_same(a, b));
    }

    pub(super) fn piece(&self, number: PieceNumber) -> &ItemPiece<'a> {
        &self.pieces[number as usize]
    }

    /// In the order of their numbers.
    pub(super) fn pieces(&self) -> impl Iterator<Item = &ItemPiece<'a>> {
        self.pieces.iter()
    }

    /// The piece that holds this id.
    pub(super) fn find(&self, id: ID) -> Option<PieceNumber> {
        let starts = self.clients.get(&id.client)?;
        let (_, number) = *starts[..starts.partition_point(|(clock, _)| *clock <= id.clock)].last()?;
        (id <= self.piece(number).last_id()).then_some(number)
    }

    /// Links every piece after those that it builds on. False if it gives up.
    fn link_all(&mut self, has_gaps: bool, max_steps: u64) -> Result<bool, DecodeError> {
        let (count, earlier) = (self.pieces.len(), self.predecessors(has_gaps)?);
        let (mut visited, mut passes, mut stack) = (vec![false; count], Passes::new(count), Vec::new());
        for first in 0..count as PieceNumber {
            let mut next = Some(first).filter(|first| !visited[*first as usize]);
            loop {
                if let Some(number) = next {
                    visited[number as usize] = true;
                    stack.push((number, self.dependencies(number, earlier[number as usize])?));
                }
                let Some(&(number, needed @ [_, left, right])) = stack.last() else { break };
                next = needed.into_iter().flatten().find(|&other| !visited[other as usize]);
                if next.is_none() {
                    self.link(number, left, right, &mut passes);
                    stack.pop();
                }
                if passes.now > max_steps {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// For each piece, the one that its client wrote before.
    fn predecessors(&self, has_gaps: bool) -> Result<Vec<Option<PieceNumber>>, DecodeError> {
        let mut earlier = vec![None; self.pieces.len()];
        for starts in self.clients.values() {
            let (mut previous, mut end) = (None, 0);
            for &(clock, number) in starts {
                if clock != end && !has_gaps {
                    return Err(DecodeError::Incomplete);
                }
                (earlier[number as usize], end) = (previous.replace(number), self.piece(number).end());
            }
        }
        Ok(earlier)
    }

    /// The piece that its client wrote before, and its left and right origins.
    fn dependencies(
        &self,
        number: PieceNumber,
        earlier: Option<PieceNumber>,
    ) -> Result<[Option<PieceNumber>; 3], DecodeError> {
        let piece = self.piece(number);
        // Most often the left origin is that piece, which needs no search.
        let neighbour = |id| earlier.filter(|&before| self.piece(before).last_id() == id);
        let find = |id: Option<ID>| {
            id.map(|id| neighbour(id).or_else(|| self.find(id)).ok_or(DecodeError::Incomplete)).transpose()
        };
        Ok([earlier, find(piece.origin)?, find(piece.right_origin)?])
    }

    fn link(
        &mut self,
        number: PieceNumber,
        left: Option<PieceNumber>,
        right: Option<PieceNumber>,
        passes: &mut Passes,
    ) {
        let Some(list) = self.piece(left.or(right).unwrap_or(number)).list else { return };
        let link = match self.settle(number, left, right, list, passes) {
            Some(left) => &mut self.pieces[left as usize].next,
            None => &mut self.lists[list as usize].first,
        };
        let next = link.replace(number);
        let piece = &mut self.pieces[number as usize];
        (piece.list, piece.next) = (Some(list), next);
    }

    /// The piece that a new one follows, by Yjs's rule for concurrent insertions between `left` and `right`.
    fn settle(
        &self,
        number: PieceNumber,
        mut left: Option<PieceNumber>,
        right: Option<PieceNumber>,
        list: u32,
        passes: &mut Passes,
    ) -> Option<PieceNumber> {
        let new = self.piece(number);
        let start = left.map_or(self.lists[list as usize].first, |left| self.piece(left).next);
        let (search_began, mut last_moved) = (passes.now, passes.now);
        let rivals = std::iter::successors(start, |&other| self.piece(other).next);
        for other in rivals.take_while(|&other| Some(other) != right) {
            passes.note(other);
            let rival = self.piece(other);
            let goes_first = if rival.origin == new.origin {
                if rival.id.client >= new.id.client && rival.right_origin == new.right_origin {
                    break;
                }
                rival.id.client < new.id.client
            } else {
                match rival.origin.and_then(|origin| self.find(origin)).map(|origin| passes.last[origin as usize]) {
                    Some(passed) if passed > search_began => passed <= last_moved,
                    _ => break,
                }
            };
            if goes_first {
                (left, last_moved) = (Some(other), passes.now);
            }
        }
        left
    }
}

/// When a search for a place last passed each piece.
struct Passes {
    last: Vec<u64>,
    now: u64,
}

impl Passes {
    fn new(count: usize) -> Self {
        Self { last: vec![0; count], now: 0 }
    }

    fn note(&mut self, number: PieceNumber) {
        self.now += 1;
        self.last[number as usize] = self.now;
    }
}
