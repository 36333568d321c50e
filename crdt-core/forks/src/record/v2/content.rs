//! Content, with and without item ids.

use crate::items::{ItemId, TextRun, YChild, YElement, YText};
use crate::record::json::StoredAttrs;
use serde::{Deserialize, Serialize};
use yfork_content::{Child, Node, Span};

/// Each of these as another type.
pub fn each<A, B: From<A>>(items: impl IntoIterator<Item = A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}

/// A client and a clock.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct StoredId(u64, u32);

impl From<&ItemId> for StoredId {
    fn from(id: &ItemId) -> Self {
        Self(id.client, id.clock)
    }
}

impl From<StoredId> for ItemId {
    fn from(StoredId(client, clock): StoredId) -> Self {
        Self { client, clock }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredNode(String, StoredAttrs, Vec<StoredChild>);

impl From<&Node> for StoredNode {
    fn from(node: &Node) -> Self {
        Self(node.name.clone(), StoredAttrs(node.attrs.clone()), each(&node.children))
    }
}

impl From<StoredNode> for Node {
    fn from(StoredNode(name, attrs, children): StoredNode) -> Self {
        Self { name, attrs: attrs.0, children: each(children) }
    }
}

#[derive(Serialize, Deserialize)]
pub enum StoredChild {
    #[serde(rename = "e")]
    Element(StoredNode),
    #[serde(rename = "t")]
    Text(String, StoredAttrs),
}

impl From<&Child> for StoredChild {
    fn from(child: &Child) -> Self {
        match child {
            Child::Element(node) => Self::Element(node.into()),
            Child::Text(span) => Self::Text(span.text.clone(), StoredAttrs(span.marks.clone())),
        }
    }
}

impl From<StoredChild> for Child {
    fn from(child: StoredChild) -> Self {
        match child {
            StoredChild::Element(node) => Self::Element(node.into()),
            StoredChild::Text(text, marks) => Self::Text(Span { text, marks: marks.0 }),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredElement(StoredId, String, StoredAttrs, Vec<StoredYChild>);

impl From<&YElement> for StoredElement {
    fn from(YElement { id, name, attrs, children }: &YElement) -> Self {
        Self(id.into(), name.clone(), StoredAttrs(attrs.clone()), each(children))
    }
}

impl From<StoredElement> for YElement {
    fn from(StoredElement(id, name, attrs, children): StoredElement) -> Self {
        Self { id: id.into(), name, attrs: attrs.0, children: each(children) }
    }
}

#[derive(Serialize, Deserialize)]
enum StoredYChild {
    #[serde(rename = "e")]
    Element(StoredElement),
    #[serde(rename = "t")]
    Text(StoredId, Vec<StoredRun>),
}

impl From<&YChild> for StoredYChild {
    fn from(child: &YChild) -> Self {
        match child {
            YChild::Element(element) => Self::Element(element.into()),
            YChild::Text(YText { id, runs }) => Self::Text(id.into(), each(runs)),
        }
    }
}

impl From<StoredYChild> for YChild {
    fn from(child: StoredYChild) -> Self {
        match child {
            StoredYChild::Element(element) => Self::Element(element.into()),
            StoredYChild::Text(id, runs) => Self::Text(YText { id: id.into(), runs: each(runs) }),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredRun(StoredId, String, StoredAttrs);

impl From<&TextRun> for StoredRun {
    fn from(TextRun { start, text, marks }: &TextRun) -> Self {
        Self(start.into(), text.clone(), StoredAttrs(marks.clone()))
    }
}

impl From<StoredRun> for TextRun {
    fn from(StoredRun(start, text, marks): StoredRun) -> Self {
        Self { start: start.into(), text, marks: marks.0 }
    }
}
