//! Writes Yjs items straight into an update, with no Y.Doc. Each item costs the same wherever it goes,
//! where yrs walks the parent's children for every insertion.

use super::tree::{ItemId, units};
use super::value::to_any;
use crate::content::{Attrs, Child, Marks, Node};
use serde_json::Value;
use std::borrow::Borrow;
use std::ops::Range;
use std::sync::Arc;
use yrs::IdSet;
use yrs::block::{
    BLOCK_ITEM_ANY_REF_NUMBER, BLOCK_ITEM_DELETED_REF_NUMBER, BLOCK_ITEM_FORMAT_REF_NUMBER,
    BLOCK_ITEM_STRING_REF_NUMBER, BLOCK_ITEM_TYPE_REF_NUMBER, HAS_ORIGIN, HAS_PARENT_SUB, HAS_RIGHT_ORIGIN,
};
use yrs::encoding::write::Write;
use yrs::types::{TYPE_REFS_XML_ELEMENT, TYPE_REFS_XML_TEXT};
use yrs::updates::encoder::{Encode, Encoder, EncoderV1};

/// Content in the shape that Yjs stores it.
#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// Sets a mark from here on; null ends it.
    Format(String, Value),
    Chars(String),
    Text(Vec<Token>),
    Element {
        name: String,
        attrs: Attrs,
        children: Vec<Token>,
    },
}

impl Token {
    pub fn element(node: &Node) -> Self {
        Self::Element { name: node.name.clone(), attrs: node.attrs.clone(), children: Self::sequence(&node.children) }
    }

    /// An element's children, with each stretch of text in one Y.XmlText.
    pub fn sequence(children: &[Child]) -> Vec<Self> {
        let stretches = children.chunk_by(|a, b| matches!((a, b), (Child::Text(_), Child::Text(_))));
        let tokens = stretches.map(|stretch| {
            let mut tokens = Vec::new();
            let mut open = &Marks::new();
            for child in stretch {
                match child {
                    Child::Element(node) => return Self::element(node),
                    Child::Text(span) => {
                        tokens.extend(Self::transition(open, &span.marks));
                        tokens.push(Self::Chars(span.text.clone()));
                        open = &span.marks;
                    }
                }
            }
            tokens.extend(Self::transition(open, &Marks::new()));
            Self::Text(tokens)
        });
        tokens.collect()
    }

    /// The formats that lead from one set of marks to another.
    pub fn transition(from: &Marks, to: &Marks) -> impl Iterator<Item = Self> + use<> {
        changes(from, to).into_iter().map(|(key, value)| Self::Format(key, value))
    }
}

/// What differs between two sets of marks or attributes: the new value, or null for one that is gone.
pub fn changes(from: &Attrs, to: &Attrs) -> Attrs {
    let gone = from.keys().filter(|key| !to.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let set = to.iter().filter(|(key, value)| from.get(*key) != Some(value));
    gone.chain(set.map(|(key, value)| (key.clone(), value.clone()))).collect()
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Parent {
    Root(Arc<str>),
    Item(ItemId),
}

/// A place between two neighbours in a parent's content.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    pub parent: Parent,
    pub left: Option<ItemId>,
    pub right: Option<ItemId>,
}

impl Slot {
    pub fn inside(parent: ItemId) -> Self {
        Self { parent: Parent::Item(parent), left: None, right: None }
    }
}

/// The payload of one item.
pub enum Payload {
    Format(String, Value),
    Chars(String),
    Text,
    Element(String),
    Attribute(Value),
    Deleted(u32),
}

impl Payload {
    fn units(&self) -> u32 {
        match self {
            Self::Chars(text) => units(text),
            Self::Deleted(units) => *units,
            _ => 1,
        }
    }
}

struct Item {
    clock: u32,
    slot: Slot,
    /// The attribute that this item sets, if it is not part of the parent's sequence.
    key: Option<String>,
    payload: Payload,
}

/// The items of one client, in clock order.
pub struct ItemLog {
    client: u64,
    clock: u32,
    items: Vec<Item>,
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
    pub fn push(&mut self, slot: Slot, key: Option<String>, payload: Payload) -> ItemId {
        let clock = self.clock;
        self.clock += payload.units();
        self.items.push(Item { clock, slot, key, payload });
        ItemId { client: self.client, clock: self.clock - 1 }
    }

    /// Adds a token without its children, and returns the id of its last unit.
    pub fn open(&mut self, slot: Slot, token: &Token) -> ItemId {
        let payload = match token {
            Token::Format(key, value) => Payload::Format(key.clone(), value.clone()),
            Token::Chars(text) => Payload::Chars(text.clone()),
            Token::Text(_) => Payload::Text,
            Token::Element { name, .. } => Payload::Element(name.clone()),
        };
        let id = self.push(slot, None, payload);
        if let Token::Element { attrs, .. } = token {
            self.set_attributes(id, attrs);
        }
        id
    }

    /// Adds tokens side by side, with everything in them.
    pub fn write(&mut self, slot: &Slot, tokens: &[impl Borrow<Token>]) {
        let mut left = slot.left;
        for token in tokens {
            let id = self.open(Slot { left, ..slot.clone() }, token.borrow());
            if let Token::Text(children) | Token::Element { children, .. } = token.borrow() {
                self.write(&Slot::inside(id), children);
            }
            left = Some(id);
        }
    }

    /// Gives a new, empty Y.XmlElement or Y.XmlText what the token holds.
    pub fn fill(&mut self, id: ItemId, token: &Token) {
        if let Token::Element { attrs, .. } = token {
            self.set_attributes(id, attrs);
        }
        if let Token::Text(children) | Token::Element { children, .. } = token {
            self.write(&Slot::inside(id), children);
        }
    }

    fn set_attributes(&mut self, element: ItemId, attrs: &Attrs) {
        for (key, value) in attrs.iter().filter(|(_, value)| !value.is_null()) {
            self.push(Slot::inside(element), Some(key.clone()), Payload::Attribute(value.clone()));
        }
    }

    /// Deletes this log's items that start in a range of clocks. Their content is forgotten, their places are not.
    pub fn erase(&mut self, clocks: Range<u32>) {
        let first = self.items.partition_point(|item| item.clock < clocks.start);
        for item in self.items[first..].iter_mut().take_while(|item| item.clock < clocks.end) {
            item.payload = Payload::Deleted(item.payload.units());
        }
        self.delete(ItemId { client: self.client, clock: clocks.start }, clocks.len() as u32);
    }

    /// Deletes items of any client.
    pub fn delete(&mut self, start: ItemId, units: u32) {
        self.deleted.insert(start.into(), units);
        self.unsent_deletions.insert(start.into(), units);
    }

    /// Everything so far, as an update.
    pub fn encode_all(&self) -> Vec<u8> {
        self.encode(&self.items, &self.deleted)
    }

    /// What is new since the last call, as an update.
    pub fn take_update(&mut self) -> Option<Vec<u8>> {
        let from = std::mem::replace(&mut self.unsent_from, self.items.len());
        let deletions = std::mem::take(&mut self.unsent_deletions);
        (from < self.items.len() || !deletions.is_empty()).then(|| self.encode(&self.items[from..], &deletions))
    }

    fn encode(&self, items: &[Item], deletions: &IdSet) -> Vec<u8> {
        let mut out = EncoderV1::new();
        out.write_var(u32::from(!items.is_empty()));
        if let Some(first) = items.first() {
            out.write_var(items.len());
            out.write_var(self.client);
            out.write_var(first.clock);
        }
        items.iter().for_each(|item| item.encode(&mut out));
        deletions.encode(&mut out);
        out.to_vec()
    }
}

impl Item {
    fn encode(&self, out: &mut EncoderV1) {
        let Slot { parent, left, right } = &self.slot;
        let kind = match self.payload {
            Payload::Format(..) => BLOCK_ITEM_FORMAT_REF_NUMBER,
            Payload::Chars(_) => BLOCK_ITEM_STRING_REF_NUMBER,
            Payload::Text | Payload::Element(_) => BLOCK_ITEM_TYPE_REF_NUMBER,
            Payload::Attribute(_) => BLOCK_ITEM_ANY_REF_NUMBER,
            Payload::Deleted(_) => BLOCK_ITEM_DELETED_REF_NUMBER,
        };
        let flags =
            [(left.is_some(), HAS_ORIGIN), (right.is_some(), HAS_RIGHT_ORIGIN), (self.key.is_some(), HAS_PARENT_SUB)];
        out.write_info(flags.iter().filter(|(set, _)| *set).fold(kind, |info, (_, flag)| info | flag));
        for origin in [left, right].into_iter().flatten() {
            out.write_left_id(&(*origin).into());
        }
        // An item with a neighbour takes its parent and key from it.
        if left.is_none() && right.is_none() {
            out.write_parent_info(matches!(parent, Parent::Root(_)));
            match parent {
                Parent::Root(name) => out.write_string(name),
                Parent::Item(id) => out.write_left_id(&(*id).into()),
            }
            self.key.iter().for_each(|key| out.write_string(key));
        }
        self.payload.encode(out);
    }
}

impl Payload {
    fn encode(&self, out: &mut EncoderV1) {
        match self {
            Self::Format(key, value) => {
                out.write_key(key);
                out.write_string(&value.to_string());
            }
            Self::Chars(text) => out.write_string(text),
            Self::Text => out.write_type_ref(TYPE_REFS_XML_TEXT),
            Self::Element(name) => {
                out.write_type_ref(TYPE_REFS_XML_ELEMENT);
                out.write_key(name);
            }
            Self::Attribute(value) => {
                out.write_len(1);
                out.write_any(&to_any(value));
            }
            Self::Deleted(units) => out.write_len(*units),
        }
    }
}
