//! Links pieces into their lists, in the order that Yjs gives them.

use yrs::ID;

use super::{Past, PieceNumber};
use crate::replica::Refusal;

impl Past<'_> {
    /// Links every piece after those that it builds on.
    pub(super) fn link_all(&mut self) -> Result<(), Refusal> {
        let count = self.pieces.len();
        let (mut visited, mut passes, mut stack) = (vec![false; count], Passes::new(count), Vec::new());
        for first in 0..count {
            stack.extend((!std::mem::replace(&mut visited[first], true)).then_some(first as PieceNumber));
            while let Some(&number) = stack.last() {
                let needed @ [_, left, right] = self.dependencies(number)?;
                if let Some(other) = needed.into_iter().flatten().find(|&other| !visited[other as usize]) {
                    visited[other as usize] = true;
                    stack.push(other);
                } else {
                    self.link(number, left, right, &mut passes);
                    stack.pop();
                }
            }
        }
        Ok(())
    }

    /// The piece that its client wrote before, and its left and right origins.
    fn dependencies(&self, number: PieceNumber) -> Result<[Option<PieceNumber>; 3], Refusal> {
        let piece = self.piece(number);
        // Most often it is the piece that arrived just before, which needs no search.
        let neighbour = |id| number.checked_sub(1).filter(|&before| self.piece(before).last_id() == id);
        let find = |id: Option<ID>| {
            id.map(|id| neighbour(id).or_else(|| self.find(id)).ok_or(Refusal::Incomplete)).transpose()
        };
        let earlier = piece.id.clock.checked_sub(1).map(|clock| ID::new(piece.id.client, clock));
        Ok([find(earlier)?, find(piece.origin)?, find(piece.right_origin)?])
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
