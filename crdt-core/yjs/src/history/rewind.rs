//! Takes a document back to an earlier state by a forward edit, whatever its shape.
//!
//! Items that are in both states stay, with the cursors on them. Newer ones are deleted, and each one deleted since
//! is copied, byte for byte, to the place of its tombstone. Formats are items too, so they need no rule of their own.

use yrs::{ClientID, ID};

use super::past::Unordered;
use super::{ItemCopy, ItemPiece, Owner, Past, ReturnedText};
use crate::codec::block::{Block, Kind, Parent};
use crate::codec::cuts::Cuts;
use crate::codec::deletions::{self, Deletion};
use crate::codec::{DecodeError, encode};

pub struct Rewound {
    pub update: Vec<u8>,
    /// None if it writes nothing.
    pub returned: Option<ReturnedText>,
}

/// The update that makes the document in the log `now` read as it did when its log was `then`.
///
/// It writes under the first client id from `client_id` on that is new to the document.
pub fn rewind<U: AsRef<[u8]>>(now: &[U], then: &[U], client_id: u64) -> Result<Rewound, DecodeError> {
    // Until the log is compacted, a version is its start, and needs no order of its own.
    let is_start = then.len() <= now.len() && then.iter().zip(now).all(|(a, b)| a.as_ref() == b.as_ref());
    let (then_length, mut cuts) = (then.len() as u32, Cuts::default());
    let now = Unordered::read(now, &mut cuts)?;
    let apart = (!is_start).then(|| Unordered::read(then, &mut cuts)).transpose()?;
    // With the same cuts, a piece of one state is a whole piece of the other.
    apart.iter().flat_map(|then| [then, &now]).for_each(|log| log.add_ends(&mut cuts));
    let cuts = cuts.sorted();
    let (now, apart) = (&now.order(&cuts)?, apart.map(|then| then.order(&cuts)).transpose()?);
    let then = apart.as_ref().unwrap_or(now);
    let mut next = ID::new(ClientID::new(client_id), 0);
    while now.has_client(next.client) {
        next.client = ClientID::new(next.client.get() + 1);
    }
    let mut edit =
        Rewinder { then, then_length, now, next, copies: Vec::new(), originals: Vec::new(), deletions: Vec::new() };
    now.roots().for_each(|root| edit.rewind(root));
    deletions::normalize(&mut edit.deletions);
    let shared_length = || {
        let known = now.pieces().filter(|piece| piece.born > 0 && then.find(piece.id).is_some());
        known.map(|piece| piece.born + 1).max().unwrap_or(0)
    };
    let returned = (!edit.originals.is_empty()).then(|| ReturnedText {
        copies: edit.originals,
        log_length: if is_start { then_length } else { shared_length() } as usize,
    });
    Ok(Rewound { update: encode::update(&edit.copies, &edit.deletions), returned })
}

struct Rewinder<'a> {
    /// The earlier state is that after its first `then_length` updates.
    then: &'a Past<'a>,
    then_length: u32,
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
                match (self.original_of(piece), piece.alive) {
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

    /// The same piece in the earlier state, if it was alive there.
    fn original_of(&self, piece: &'a ItemPiece<'a>) -> Option<&'a ItemPiece<'a>> {
        let same = if std::ptr::eq(self.then, self.now) { piece } else { self.then.piece(self.then.find(piece.id)?) };
        same.was_alive_at(self.then_length).then_some(same)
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
            let length = self.then_length;
            for (key, pieces) in self.then.lists(Owner::Nested(original.id)) {
                let originals = pieces.filter(|piece| piece.was_alive_at(length));
                self.copy_all(originals, Neighbours { parent: Some(last), key, ..Neighbours::default() });
            }
        }
        last
    }
}
