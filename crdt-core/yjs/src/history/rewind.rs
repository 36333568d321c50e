//! Takes a document back to an earlier state by a forward edit, whatever its shape.
//!
//! Items that are in both states stay, with the cursors on them. Newer ones are deleted, and each one deleted since
//! is copied, byte for byte, to the place of its tombstone. Formats are items too, so they need no rule of their own.

use yrs::{ClientID, ID};

use super::{ItemCopy, ItemPiece, Owner, Past};
use crate::codec::block::{Block, Kind, Parent};
use crate::codec::cuts::Cuts;
use crate::codec::deletions::{self, Deletion};
use crate::codec::{DecodeError, encode};

pub struct Rewound {
    pub update: Vec<u8>,
    /// The original of each item that it writes.
    pub copies: Vec<ItemCopy>,
}

/// The update that makes the document in the log `now` read as it did when its log was `then`.
///
/// It writes under the first client id from `client_id` on that is new to the document.
pub fn rewind<U: AsRef<[u8]>>(now: &[U], then: &[U], client_id: u64) -> Result<Rewound, DecodeError> {
    // With the same cuts, a piece of one state is a whole piece of the other.
    let cuts = Cuts::of_log(now.iter().chain(then))?;
    let (now, then) = (&Past::cut(now, &cuts)?, &Past::cut(then, &cuts)?);
    let mut next = ID::new(ClientID::new(client_id), 0);
    while now.has_client(next.client) {
        next.client = ClientID::new(next.client.get() + 1);
    }
    let mut edit = Rewinder { then, now, next, copies: Vec::new(), originals: Vec::new(), deletions: Vec::new() };
    now.roots().for_each(|root| edit.rewind(root));
    deletions::normalize(&mut edit.deletions);
    Ok(Rewound { update: encode::update(&edit.copies, &edit.deletions), copies: edit.originals })
}

struct Rewinder<'a> {
    then: &'a Past<'a>,
    now: &'a Past<'a>,
    next: ID,
    copies: Vec<Block<'a>>,
    originals: Vec<ItemCopy>,
    deletions: Vec<Deletion>,
}

/// Where a copy goes. With no neighbours, it is the first in a list of the new type `parent`.
#[derive(Clone, Copy, Default)]
struct Neighbours<'a> {
    left: Option<ID>,
    right: Option<ID>,
    parent: Option<ID>,
    key: Option<&'a str>,
}

impl<'a> Rewinder<'a> {
    /// Rewinds a type that is in both states.
    fn rewind(&mut self, owner: Owner) {
        for (key, pieces) in self.now.lists(owner) {
            let (mut missing, mut left) = (Vec::new(), None);
            for piece in pieces {
                let original = self.then.find(piece.id).map(|number| self.then.piece(number));
                match (original.filter(|original| original.alive), piece.alive) {
                    (Some(_), true) => {
                        self.copy_all(
                            missing.drain(..),
                            Neighbours { left, right: Some(piece.id), ..Neighbours::default() },
                        );
                        if piece.kind == Kind::Type {
                            self.rewind(Owner::Nested(piece.id));
                        }
                    }
                    (Some(original), false) => missing.push(original),
                    (None, true) => self.delete(piece),
                    (None, false) => {}
                }
                left = Some(piece.last_id());
            }
            self.copy_all(missing, Neighbours { left, key, ..Neighbours::default() });
        }
    }

    fn delete(&mut self, &ItemPiece { id, len, kind, .. }: &ItemPiece) {
        self.deletions.push(Deletion { client: id.client, start: id.clock, end: id.clock + len });
        if kind == Kind::Type {
            let inside = self.now.lists(Owner::Nested(id)).flat_map(|(_, pieces)| pieces);
            inside.filter(|inner| inner.alive).for_each(|inner| self.delete(inner));
        }
    }

    fn copy_all(&mut self, originals: impl IntoIterator<Item = &'a ItemPiece<'a>>, mut place: Neighbours<'a>) {
        for original in originals {
            place.left = Some(self.copy(original, place));
        }
    }

    /// Copies a piece with all that was in it, and gives the copy's last id.
    fn copy(&mut self, original: &'a ItemPiece<'a>, place: Neighbours<'a>) -> ID {
        let parent = place.parent.filter(|_| place.left.is_none());
        let copy = Block {
            origin: place.left,
            right_origin: place.right,
            parent: parent.map(Parent::Nested),
            key: parent.and(place.key).map(Into::into),
            keyed: place.key.is_some(),
            kind: original.kind,
            content: (&*original.content).into(),
            ..Block::collected(self.next, original.len)
        };
        match self.originals.last_mut() {
            Some(last) if ID::new(last.from.client, last.from.clock + last.len) == original.id => last.len += copy.len,
            _ => self.originals.push(ItemCopy { from: original.id, to: copy.id, len: copy.len, has_moved: true }),
        }
        let last = copy.last_id();
        self.next.clock = copy.end();
        self.copies.push(copy);
        if original.kind == Kind::Type {
            for (key, pieces) in self.then.lists(Owner::Nested(original.id)) {
                let originals = pieces.filter(|piece| piece.alive);
                self.copy_all(originals, Neighbours { parent: Some(last), key, ..Neighbours::default() });
            }
        }
        last
    }
}
