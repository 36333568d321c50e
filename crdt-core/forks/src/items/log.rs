//! Writes Yjs items straight into an update, with no Y.Doc. Each item costs the same wherever it goes,
//! where yrs walks the parent's children for every insertion.

use super::id::{ItemId, units};
use super::token::ItemToken;
use super::value::to_any;
use serde_json::Value;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use yfork_yjs::codec::block::{self, Block, Kind};
use yfork_yjs::codec::deletions::Deletion;
use yfork_yjs::codec::encode;
use yrs::IdSet;
use yrs::encoding::write::Write;
use yrs::types::{TYPE_REFS_MAP, TYPE_REFS_XML_ELEMENT, TYPE_REFS_XML_TEXT};

/// The type that an item goes into.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SlotParent {
    Root(Arc<str>),
    Item(ItemId),
}

/// A place between two neighbours in a parent's content.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemSlot {
    pub parent: SlotParent,
    pub left: Option<ItemId>,
    pub right: Option<ItemId>,
}

impl ItemSlot {
    pub fn inside(parent: ItemId) -> Self {
        Self { parent: SlotParent::Item(parent), left: None, right: None }
    }

    /// A new item in this place.
    pub fn block<'a>(
        self,
        id: ItemId,
        key: Option<Cow<'a, str>>,
        kind: Kind,
        len: u32,
        content: Cow<'a, [u8]>,
    ) -> Block<'a> {
        // An item with a neighbour takes its parent and key from it.
        let alone = self.left.is_none() && self.right.is_none();
        let parent = alone.then(|| match self.parent {
            SlotParent::Root(name) => block::Parent::Root(name.to_string().into()),
            SlotParent::Item(id) => block::Parent::Nested(id.into()),
        });
        Block {
            origin: self.left.map(Into::into),
            right_origin: self.right.map(Into::into),
            parent,
            keyed: key.is_some(),
            key: key.filter(|_| alone),
            kind,
            content,
            ..Block::collected(id.into(), len)
        }
    }
}

/// The items of one client, in clock order.
pub struct ItemLog {
    client: u64,
    clock: u32,
    items: Vec<Block<'static>>,
    deleted: IdSet,
    unsent_from: usize,
    unsent_deletions: IdSet,
}

impl ItemLog {
    pub fn new(client: u64, clock: u32) -> Self {
        let (deleted, unsent_deletions) = (IdSet::new(), IdSet::new());
        Self { client, clock, items: Vec::new(), deleted, unsent_from: 0, unsent_deletions }
    }

    pub fn client(&self) -> u64 {
        self.client
    }

    /// The id that the next item will take.
    pub fn next_id(&self) -> ItemId {
        ItemId { client: self.client, clock: self.clock }
    }

    /// Adds one item, and returns the id of its last unit.
    fn push(&mut self, slot: ItemSlot, key: Option<&str>, kind: Kind, len: u32, content: Vec<u8>) -> ItemId {
        let block = slot.block(self.next_id(), key.map(|key| key.to_owned().into()), kind, len, content.into());
        self.clock += len;
        self.items.push(block);
        ItemId { client: self.client, clock: self.clock - 1 }
    }

    /// Sets an attribute. A value that replaces another must follow it, or it loses to it.
    pub fn set_attribute(&mut self, element: ItemId, key: &str, value: &Value, replaces: Option<ItemId>) -> ItemId {
        let mut content = Vec::new();
        to_any(value).encode(&mut content);
        self.push(ItemSlot { left: replaces, ..ItemSlot::inside(element) }, Some(key), Kind::Values, 1, content)
    }

    /// Adds a token without its children, and returns the id of its last unit.
    pub fn open(&mut self, slot: ItemSlot, token: &ItemToken) -> ItemId {
        let mut content = Vec::new();
        let (kind, len) = match token {
            ItemToken::Format(key, value) => {
                write_format(key, value, &mut content);
                (Kind::Format, 1)
            }
            ItemToken::Chars(text) => {
                content.extend_from_slice(text.as_bytes());
                (Kind::Text, units(text))
            }
            ItemToken::Text(_) => {
                content.push(TYPE_REFS_XML_TEXT);
                (Kind::Type, 1)
            }
            ItemToken::Element { name, .. } => {
                write_element(name, &mut content);
                (Kind::Type, 1)
            }
        };
        let id = self.push(slot, None, kind, len, content);
        self.set_attributes(id, token);
        id
    }

    /// Adds an empty Y.Map: to a parent's content, or under one of its keys.
    pub fn open_map(&mut self, slot: ItemSlot, key: Option<&str>) -> ItemId {
        self.push(slot, key, Kind::Type, 1, vec![TYPE_REFS_MAP])
    }

    /// Adds tokens side by side, with everything in them.
    pub fn write(&mut self, slot: &ItemSlot, tokens: &[ItemToken]) {
        let mut left = slot.left;
        for token in tokens {
            let id = self.open(ItemSlot { left, ..slot.clone() }, token);
            self.write(&ItemSlot::inside(id), token.children());
            left = Some(id);
        }
    }

    /// Gives a new, empty Y.XmlElement or Y.XmlText what the token holds.
    pub fn fill(&mut self, id: ItemId, token: &ItemToken) {
        self.set_attributes(id, token);
        self.write(&ItemSlot::inside(id), token.children());
    }

    fn set_attributes(&mut self, element: ItemId, token: &ItemToken) {
        let ItemToken::Element { attrs, .. } = token else { return };
        for (key, value) in attrs.iter().filter(|(_, value)| !value.is_null()) {
            self.set_attribute(element, key, value, None);
        }
    }

    /// Deletes this log's items that start in a range of clocks. Their content is forgotten, their places are not.
    pub fn erase(&mut self, clocks: Range<u32>) {
        let first = self.items.partition_point(|item| item.id.clock < clocks.start);
        for item in self.items[first..].iter_mut().take_while(|item| item.id.clock < clocks.end) {
            (item.kind, item.content) = (Kind::Deleted, Cow::default());
        }
        self.delete(ItemId { client: self.client, clock: clocks.start }, clocks.len() as u32);
    }

    /// Deletes items of any client.
    pub fn delete(&mut self, start: ItemId, units: u32) {
        self.deleted.insert(start.into(), units);
        self.unsent_deletions.insert(start.into(), units);
    }

    /// Moves the items so far out of the log, and gives their number.
    pub fn drain_into(&mut self, update: &mut encode::Stream) -> usize {
        self.items.iter().for_each(|item| update.push(item));
        self.items.drain(..).len()
    }

    /// Everything so far, as an update.
    pub fn encode_all(&self) -> Vec<u8> {
        update(&self.items, &self.deleted)
    }

    /// What is new since the last call, as an update.
    pub fn take_update(&mut self) -> Option<Vec<u8>> {
        let from = std::mem::replace(&mut self.unsent_from, self.items.len());
        let deletions = std::mem::take(&mut self.unsent_deletions);
        (from < self.items.len() || !deletions.is_empty()).then(|| update(&self.items[from..], &deletions))
    }
}

/// Writes the content of an item that sets a mark.
pub fn write_format(key: &str, value: &Value, content: &mut Vec<u8>) {
    content.write_string(key);
    content.write_buf(serde_json::to_vec(value).expect("all keys are strings"));
}

/// Writes the content of an item that is a Y.XmlElement.
pub fn write_element(name: &str, content: &mut Vec<u8>) {
    content.push(TYPE_REFS_XML_ELEMENT);
    content.write_string(name);
}

fn update(items: &[Block], deletions: &IdSet) -> Vec<u8> {
    encode::update(items, &Deletion::all_in(deletions).collect::<Vec<_>>())
}
