//! A copy of editor content that remembers the Yjs item behind every element and character.

use super::ID_ATTR;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use yfork_content::{Attrs, Child, Marks, Node};
use yrs::branch::Branch;
use yrs::{BranchID, ClientID, ID};

/// The id of a Yjs item, or of one UTF-16 unit in a text item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct ItemId {
    /// The Yjs client that wrote it.
    pub client: u64,
    /// How many units that client had written before it.
    pub clock: u32,
}

impl ItemId {
    /// The item that holds a nested type. A root has none, and gets the default.
    pub(crate) fn of(branch: &impl AsRef<Branch>) -> Self {
        match branch.as_ref().id() {
            BranchID::Nested(id) => id.into(),
            BranchID::Root(_) => Self::default(),
        }
    }

    pub(crate) fn plus(self, units: u32) -> Self {
        Self { clock: self.clock + units, ..self }
    }
}

impl From<ID> for ItemId {
    fn from(id: ID) -> Self {
        Self { client: id.client.get(), clock: id.clock }
    }
}

impl From<ItemId> for ID {
    fn from(id: ItemId) -> Self {
        ID::new(ClientID::new(id.client), id.clock)
    }
}

/// A Y.XmlElement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Element {
    pub id: ItemId,
    pub name: String,
    pub attrs: Attrs,
    pub children: Vec<Content>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    Element(Element),
    Text(Text),
}

/// A Y.XmlText.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Text {
    pub id: ItemId,
    pub runs: Vec<Run>,
}

/// Characters with consecutive ids and one set of marks. Never empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub start: ItemId,
    pub text: String,
    pub marks: Marks,
}

/// One step of an element's content: a character or a child element.
#[derive(Clone, Copy, Debug)]
pub enum Atom<'a> {
    Char { id: ItemId, value: char, marks: &'a Marks },
    Element(&'a Element),
}

impl Atom<'_> {
    pub fn id(&self) -> ItemId {
        match self {
            Self::Char { id, .. } => *id,
            Self::Element(element) => element.id,
        }
    }
}

impl Content {
    pub fn id(&self) -> ItemId {
        match self {
            Self::Element(element) => element.id,
            Self::Text(text) => text.id,
        }
    }

    /// Appends this content to a plain node.
    pub fn copy_to(&self, node: &mut Node) {
        match self {
            Self::Element(element) => node.children.push(Child::Element(element.to_node())),
            Self::Text(text) => text.runs.iter().for_each(|run| node.push_text(&run.text, &run.marks)),
        }
    }
}

impl Element {
    /// Gives a node made-up ids, counting from `next`, so that a patch can be laid over it.
    pub fn untracked(node: &Node, next: &mut ItemId) -> Self {
        fn take(next: &mut ItemId, units: u32) -> ItemId {
            std::mem::replace(next, next.plus(units))
        }
        let id = take(next, 1);
        let children = node.children.iter().map(|child| match child {
            Child::Element(child) => Content::Element(Self::untracked(child, next)),
            Child::Text(span) => {
                let run =
                    Run { start: take(next, units(&span.text)), text: span.text.clone(), marks: span.marks.clone() };
                Content::Text(Text { id: take(next, 1), runs: vec![run] })
            }
        });
        Self { id, name: node.name.clone(), attrs: node.attrs.clone(), children: children.collect() }
    }

    pub fn to_node(&self) -> Node {
        let mut node = Node { name: self.name.clone(), attrs: self.attrs.clone(), children: Vec::new() };
        self.children.iter().for_each(|child| child.copy_to(&mut node));
        node
    }

    /// The id that the editor gave this element.
    pub fn editor_id(&self) -> Option<&str> {
        self.attrs.get(ID_ATTR)?.as_str()
    }

    pub fn atoms(&self) -> Vec<Atom<'_>> {
        let mut atoms = Vec::new();
        for child in &self.children {
            match child {
                Content::Element(element) => atoms.push(Atom::Element(element)),
                Content::Text(text) => atoms.extend(text.runs.iter().flat_map(Run::atoms)),
            }
        }
        atoms
    }

    /// Every text at any depth, in order.
    pub fn texts(&self) -> Vec<&Text> {
        let nested = self.children.iter().flat_map(|child| match child {
            Content::Element(element) => element.texts(),
            Content::Text(text) => vec![text],
        });
        nested.collect()
    }
}

impl Run {
    pub fn units(&self) -> u32 {
        units(&self.text)
    }

    /// The id of the last UTF-16 unit.
    pub fn last(&self) -> ItemId {
        self.start.plus(self.units().saturating_sub(1))
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom<'_>> {
        self.text.chars().scan(self.start, |next, value| {
            let id = std::mem::replace(next, next.plus(value.len_utf16() as u32));
            Some(Atom::Char { id, value, marks: &self.marks })
        })
    }
}

/// The length of a text as Yjs counts it.
pub fn units(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}
