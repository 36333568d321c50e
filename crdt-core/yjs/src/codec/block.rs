//! The unit of an update: consecutive clocks of one client, with their place and content.

use std::borrow::Cow;

use yrs::ID;

use super::deletions::Deletion;
use super::value;

/// A kind of content, numbered as in Yjs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Garbage-collected with its parent, so it has no place either.
    Collected = 0,
    Deleted = 1,
    Binary = 3,
    Text = 4,
    Embed = 5,
    Format = 6,
    Type = 7,
    Values = 8,
    Subdocument = 9,
}

/// The type that holds a block.
#[derive(Debug, Clone)]
pub enum Parent<'a> {
    Root(Cow<'a, str>),
    Nested(ID),
}

#[derive(Debug, Clone)]
pub struct Block<'a> {
    pub id: ID,
    /// In clocks, and never zero.
    pub len: u32,
    /// The neighbours that its writer saw.
    pub origin: Option<ID>,
    pub right_origin: Option<ID>,
    /// Stated only by a block with no neighbours, as is `key`.
    pub parent: Option<Parent<'a>>,
    pub key: Option<Cow<'a, str>>,
    /// Whether it is a value of a map key or an attribute. The index sets this.
    pub keyed: bool,
    pub kind: Kind,
    /// The encoded content. For text and values it lacks the length prefix, so that it can be cut and joined.
    pub content: Cow<'a, [u8]>,
}

impl<'a> Block<'a> {
    pub fn collected(id: ID, len: u32) -> Self {
        Self {
            id,
            len,
            origin: None,
            right_origin: None,
            parent: None,
            key: None,
            keyed: false,
            kind: Kind::Collected,
            content: Cow::Borrowed(&[]),
        }
    }

    /// The first clock after the block.
    pub fn end(&self) -> u32 {
        self.id.clock + self.len
    }

    pub fn last_id(&self) -> ID {
        ID::new(self.id.client, self.end() - 1)
    }

    /// All its clocks.
    pub fn range(&self) -> Deletion {
        Deletion { client: self.id.client, start: self.id.clock, end: self.end() }
    }

    /// Whether it may have content, as opposed to being what is left of deleted content.
    pub fn has_content(&self) -> bool {
        !matches!(self.kind, Kind::Collected | Kind::Deleted)
    }

    /// The items that must exist before this one, besides its client's earlier ones.
    #[inline]
    pub fn dependencies(&self) -> impl Iterator<Item = ID> {
        let parent = match self.parent {
            Some(Parent::Nested(id)) => Some(id),
            _ => None,
        };
        self.origin.into_iter().chain(self.right_origin).chain(parent)
    }

    /// At least the bytes that it takes in an update, bar unusually large client ids.
    pub fn weight(&self) -> usize {
        let root = match &self.parent {
            Some(Parent::Root(name)) => name.len(),
            _ => 0,
        };
        24 + root + self.key.as_ref().map_or(0, |key| key.len()) + self.content.len()
    }

    /// About how many items take as much memory as it does. One item can hold any number of values.
    pub fn item_cost(&self) -> usize {
        const VALUES_PER_ITEM: usize = 4;
        let values = match self.kind {
            Kind::Values => value::count(&self.content),
            // These hold JSON text.
            Kind::Embed | Kind::Format => self.content.iter().filter(|byte| b",[{".contains(*byte)).count(),
            _ => 0,
        };
        1 + values / VALUES_PER_ITEM
    }

    /// Whether `next` reads the same when written as more of this block, as the next keystroke does.
    pub fn is_continued_by(&self, next: &Block) -> bool {
        let follows = next.origin == Some(self.last_id()) && next.right_origin == self.right_origin;
        let joins = match self.kind {
            Kind::Collected => true,
            Kind::Deleted | Kind::Text | Kind::Values => follows && !self.keyed,
            _ => false,
        };
        joins && next.kind == self.kind && next.id == ID::new(self.id.client, self.end())
    }

    /// Keeps the first `offset` clocks and returns the others. Neither part may be empty.
    pub fn split_off(&mut self, offset: u32) -> Self {
        let mut tail = Self::collected(ID::new(self.id.client, self.id.clock + offset), self.len - offset);
        self.len = offset;
        if self.kind == Kind::Collected {
            return tail;
        }
        let (clocks, bytes) = self.prefix(|clocks, _| clocks >= offset);
        let content = match &mut self.content {
            Cow::Borrowed(content) => Cow::Borrowed(content.split_off(bytes..).unwrap_or_default()),
            Cow::Owned(content) => Cow::Owned(content.split_off(bytes)),
        };
        tail = Self { origin: Some(self.last_id()), right_origin: self.right_origin, content, ..tail };
        if clocks > offset {
            // The cut runs through a surrogate pair, and Yjs replaces both halves.
            self.content.to_mut().splice(bytes - 4.., "\u{fffd}".bytes());
            tail.content.to_mut().splice(..0, "\u{fffd}".bytes());
        }
        Self { kind: self.kind, keyed: self.keyed, ..tail }
    }

    /// The clocks and bytes of the fewest leading characters or values that are `enough`.
    /// Other content has no bytes to cut, and gives zeros.
    pub fn prefix(&self, enough: impl Fn(u32, usize) -> bool) -> (u32, usize) {
        let (mut clocks, mut bytes) = (0, 0);
        while bytes < self.content.len() && !enough(clocks, bytes) {
            let size = match self.kind {
                Kind::Text => self.content[bytes].leading_ones().max(1) as usize,
                Kind::Values => value::first_len(&self.content[bytes..]).unwrap_or(1),
                _ => break,
            };
            clocks += if self.kind == Kind::Text && size == 4 { 2 } else { 1 };
            bytes += size;
        }
        (clocks, bytes)
    }

    pub fn into_owned(self) -> Block<'static> {
        let parent = self.parent.map(|parent| match parent {
            Parent::Root(name) => Parent::Root(name.into_owned().into()),
            Parent::Nested(id) => Parent::Nested(id),
        });
        Block {
            id: self.id,
            len: self.len,
            origin: self.origin,
            right_origin: self.right_origin,
            parent,
            key: self.key.map(|key| key.into_owned().into()),
            keyed: self.keyed,
            kind: self.kind,
            content: self.content.into_owned().into(),
        }
    }
}
