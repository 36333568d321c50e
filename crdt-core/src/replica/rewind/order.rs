//! The items of a snapshot in their document order, which yrs keeps to itself.

use std::collections::BTreeMap;

use yrs::ID;

use crate::replica::block::{Block, Kind, Parent};
use crate::replica::deletions::{self, Deletion};
use crate::replica::scan::Scanned;

/// A shared type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Root(String),
    Nested(ID),
}

/// A type's lists: its sequence under `None`, and the successive values of each key.
type Lists = BTreeMap<Option<String>, usize>;

pub(super) struct Piece<'a> {
    pub block: Block<'a>,
    pub alive: bool,
    list: Option<usize>,
    next: Option<usize>,
}

pub(super) struct Ordered<'a> {
    /// Sorted by id.
    pieces: Vec<Piece<'a>>,
    owners: BTreeMap<Owner, Lists>,
    /// The first piece of each list.
    heads: Vec<Option<usize>>,
}

/// The ids at which something starts: a block, a deletion, or an insertion inside a block.
pub(super) fn boundaries(update: &Scanned<'_>) -> impl Iterator<Item = ID> {
    let after = |id: ID| ID::new(id.client, id.clock + 1);
    let blocks = update.sections.iter().flat_map(|section| &section.blocks);
    let of_blocks = blocks.flat_map(move |block| {
        [Some(block.id), Some(after(block.last_id())), block.origin.map(after), block.right_origin]
    });
    of_blocks.flatten().chain(update.deletions.iter().flat_map(move |range| [range.first_id(), after(range.last_id())]))
}

impl<'a> Ordered<'a> {
    /// `cuts` is sorted, and holds at least the update's own [`boundaries`].
    pub fn new(update: Scanned<'a>, cuts: &[ID]) -> Self {
        let Scanned { mut sections, deletions: mut deleted } = update;
        deletions::normalize(&mut deleted);
        sections.sort_by_key(|section| section.client);
        let mut ordered = Self { pieces: Vec::new(), owners: BTreeMap::new(), heads: Vec::new() };
        for mut block in sections.into_iter().flat_map(|section| section.blocks) {
            let last = block.last_id();
            for cut in cuts[cuts.partition_point(|cut| *cut <= block.id)..].iter().take_while(|cut| **cut <= last) {
                let tail = block.split_off(cut.clock - block.id.clock);
                ordered.add(std::mem::replace(&mut block, tail), &deleted);
            }
            ordered.add(block, &deleted);
        }
        ordered.link_all();
        ordered
    }

    pub fn roots(&self) -> impl Iterator<Item = &Owner> {
        self.owners.keys().take_while(|owner| matches!(owner, Owner::Root(_)))
    }

    /// Each list of a type with its key, deleted pieces included.
    pub fn lists(&self, owner: &Owner) -> impl Iterator<Item = (Option<&str>, impl Iterator<Item = &Piece<'a>>)> {
        self.owners.get(owner).into_iter().flatten().map(|(key, &list)| {
            let places = std::iter::successors(self.heads[list], |&at| self.pieces[at].next);
            (key.as_deref(), places.map(|at| &self.pieces[at]))
        })
    }

    /// The piece that holds this id, unless it is absent or deleted.
    pub fn alive(&self, id: ID) -> Option<&Block<'a>> {
        self.find(id).map(|at| &self.pieces[at]).filter(|piece| piece.alive).map(|piece| &piece.block)
    }

    fn add(&mut self, block: Block<'a>, deleted: &[Deletion]) {
        let range = deleted[..deleted.partition_point(|range| range.first_id() <= block.id)].last();
        let is_deleted = range.is_some_and(|range| block.id <= range.last_id());
        let alive = !is_deleted && !matches!(block.kind, Kind::Collected | Kind::Deleted);
        self.pieces.push(Piece { block, alive, list: None, next: None });
    }

    fn find(&self, id: ID) -> Option<usize> {
        let at = self.pieces.partition_point(|piece| piece.block.id <= id).checked_sub(1)?;
        (id <= self.pieces[at].block.last_id()).then_some(at)
    }

    /// Links every piece after those that it builds on. As in Yjs, the highest client goes first.
    fn link_all(&mut self) {
        let count = self.pieces.len();
        let (mut visited, mut marks, mut stack) = (vec![false; count], Marks::new(count), Vec::new());
        for first in (0..count).rev() {
            stack.extend((!std::mem::replace(&mut visited[first], true)).then_some(first));
            while let Some(&at) = stack.last() {
                let block = &self.pieces[at].block;
                let earlier = (block.id.clock > 0).then(|| at.saturating_sub(1));
                let mut needed = earlier.into_iter().chain(block.dependencies().filter_map(|id| self.find(id)));
                match needed.find(|&other| !visited[other]) {
                    Some(other) => {
                        visited[other] = true;
                        stack.push(other);
                    }
                    None => {
                        drop(needed);
                        self.link(at, &mut marks);
                        stack.pop();
                    }
                }
            }
        }
    }

    fn link(&mut self, at: usize, marks: &mut Marks) {
        let block = &self.pieces[at].block;
        let [left, right] = [block.origin, block.right_origin].map(|id| self.find(id?));
        let list = match &block.parent {
            Some(parent) => {
                let owner = match parent {
                    Parent::Root(name) => Owner::Root(name.to_string()),
                    Parent::Nested(id) => Owner::Nested(*id),
                };
                let lists = self.owners.entry(owner).or_default();
                Some(*lists.entry(block.key.as_deref().map(str::to_owned)).or_insert_with(|| {
                    self.heads.push(None);
                    self.heads.len() - 1
                }))
            }
            None => left.or(right).and_then(|neighbour| self.pieces[neighbour].list),
        };
        let Some(list) = list else { return };
        let link = match self.settle(at, left, right, list, marks) {
            Some(left) => &mut self.pieces[left].next,
            None => &mut self.heads[list],
        };
        let next = link.replace(at);
        (self.pieces[at].list, self.pieces[at].next) = (Some(list), next);
    }

    /// The piece that a new one follows, by Yjs's rule for concurrent insertions between `left` and `right`.
    fn settle(
        &self,
        at: usize,
        mut left: Option<usize>,
        right: Option<usize>,
        list: usize,
        marks: &mut Marks,
    ) -> Option<usize> {
        let new = &self.pieces[at].block;
        let start = left.map_or(self.heads[list], |left| self.pieces[left].next);
        let (scan_began, mut last_moved) = (marks.now, marks.now);
        for other in
            std::iter::successors(start, |&other| self.pieces[other].next).take_while(|&other| Some(other) != right)
        {
            marks.pass(other);
            let rival = &self.pieces[other].block;
            let goes_first = if rival.origin == new.origin {
                if rival.id.client >= new.id.client && rival.right_origin == new.right_origin {
                    break;
                }
                rival.id.client < new.id.client
            } else {
                match rival.origin.and_then(|origin| self.find(origin)).map(|origin| marks.passed[origin]) {
                    Some(passed) if passed > scan_began => passed <= last_moved,
                    _ => break,
                }
            };
            if goes_first {
                (left, last_moved) = (Some(other), marks.now);
            }
        }
        left
    }
}

/// When a search for a place last passed each piece.
struct Marks {
    passed: Vec<u64>,
    now: u64,
}

impl Marks {
    fn new(count: usize) -> Self {
        Self { passed: vec![0; count], now: 0 }
    }

    fn pass(&mut self, at: usize) {
        self.now += 1;
        self.passed[at] = self.now;
    }
}
