//! Takes a document back to an earlier state by a forward edit, whatever its shape.
//!
//! Items that are in both states stay, with the cursors on them. Newer ones are deleted, and each one deleted since
//! is copied, byte for byte, to the place of its tombstone. Formats are items too, so they need no rule of their own.

mod order;
#[cfg(test)]
mod tests;

use yrs::{ClientID, ID};

use super::block::{Block, Kind, Parent};
use super::deletions::{self, Deletion};
use super::scan::scan;
use super::{ANY_DEPTH, Replica, encode};
use order::{Ordered, Owner, Piece, boundaries};

impl Replica {
    /// The update that makes this document read as `earlier` does, which is a state that it has been in.
    /// `client_id` must be new to the document.
    pub fn rewind_to(&self, earlier: &Self, client_id: u64) -> Vec<u8> {
        let snapshots = [earlier.snapshot(), self.snapshot()];
        let [then, now] = snapshots.each_ref().map(|update| scan(update, ANY_DEPTH).expect("snapshots are valid"));
        // With the same cuts, a piece of one state is a whole piece of the other.
        let mut cuts: Vec<ID> = boundaries(&then).chain(boundaries(&now)).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let (then, now) = (&Ordered::new(then, &cuts), &Ordered::new(now, &cuts));
        let next = ID::new(ClientID::new(client_id), 0);
        let mut edit = Edit { then, now, next, copies: Vec::new(), deletions: Vec::new() };
        now.roots().for_each(|root| edit.rewind(root));
        deletions::normalize(&mut edit.deletions);
        encode::update(&edit.copies, &edit.deletions)
    }
}

struct Edit<'t, 'a> {
    then: &'t Ordered<'a>,
    now: &'t Ordered<'a>,
    next: ID,
    copies: Vec<Block<'a>>,
    deletions: Vec<Deletion>,
}

/// Where a copy goes. With no neighbours, it is the first in a list of the new type `parent`.
#[derive(Clone, Copy, Default)]
struct Place<'k> {
    left: Option<ID>,
    right: Option<ID>,
    parent: Option<ID>,
    key: Option<&'k str>,
}

impl<'t, 'a> Edit<'t, 'a> {
    /// Rewinds a type that is in both states.
    fn rewind(&mut self, owner: &Owner) {
        for (key, pieces) in self.now.lists(owner) {
            let (mut missing, mut left) = (Vec::new(), None);
            for piece in pieces {
                let id = piece.block.id;
                match (self.then.alive(id), piece.alive) {
                    (Some(_), true) => {
                        self.copy_all(missing.drain(..), Place { left, right: Some(id), ..Place::default() });
                        if piece.block.kind == Kind::Type {
                            self.rewind(&Owner::Nested(id));
                        }
                    }
                    (Some(original), false) => missing.push(original),
                    (None, true) => self.delete(piece),
                    (None, false) => {}
                }
                left = Some(piece.block.last_id());
            }
            self.copy_all(missing, Place { left, key, ..Place::default() });
        }
    }

    fn delete(&mut self, piece: &Piece<'_>) {
        let block = &piece.block;
        self.deletions.push(Deletion { client: block.id.client, start: block.id.clock, end: block.end() });
        if block.kind == Kind::Type {
            let owner = Owner::Nested(block.id);
            let inside = self.now.lists(&owner).flat_map(|(_, pieces)| pieces);
            inside.filter(|inner| inner.alive).for_each(|inner| self.delete(inner));
        }
    }

    fn copy_all(&mut self, originals: impl IntoIterator<Item = &'t Block<'a>>, mut place: Place<'_>) {
        for original in originals {
            place.left = Some(self.copy(original, place));
        }
    }

    /// Copies a piece with all that was in it, and gives the copy's last id.
    fn copy(&mut self, original: &'t Block<'a>, place: Place<'_>) -> ID {
        let parent = place.parent.filter(|_| place.left.is_none());
        let copy = Block {
            id: self.next,
            origin: place.left,
            right_origin: place.right,
            parent: parent.map(Parent::Nested),
            key: parent.and(place.key).map(|key| key.to_owned().into()),
            keyed: place.key.is_some(),
            ..original.clone()
        };
        let last = copy.last_id();
        self.next.clock = copy.end();
        self.copies.push(copy);
        if original.kind == Kind::Type {
            for (key, pieces) in self.then.lists(&Owner::Nested(original.id)) {
                let originals = pieces.filter(|piece| piece.alive).map(|piece| &piece.block);
                self.copy_all(originals, Place { parent: Some(last), key, ..Place::default() });
            }
        }
        last
    }
}
