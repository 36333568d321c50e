//! Content and places as format 1 wrote them.

use crate::change::{BlockAnchor, Taken};
use crate::items::{ItemId, TextRun, YChild, YElement, YText};
use crate::record::json::StoredAttrs;
use serde::Deserialize;
use yfork_content::{Child, Node, Span};

#[derive(Clone, Copy, Deserialize)]
pub struct V1Id {
    client: u64,
    clock: u32,
}

impl From<V1Id> for ItemId {
    fn from(V1Id { client, clock }: V1Id) -> Self {
        Self { client, clock }
    }
}

#[derive(Deserialize)]
pub struct V1Node {
    name: String,
    attrs: StoredAttrs,
    children: Vec<V1Child>,
}

#[derive(Deserialize)]
enum V1Child {
    Element(V1Node),
    Text { text: String, marks: StoredAttrs },
}

impl From<V1Node> for Node {
    fn from(V1Node { name, attrs, children }: V1Node) -> Self {
        let children = children.into_iter().map(|child| match child {
            V1Child::Element(node) => Child::Element(node.into()),
            V1Child::Text { text, marks } => Child::Text(Span { text, marks: marks.0 }),
        });
        Self { name, attrs: attrs.0, children: children.collect() }
    }
}

#[derive(Deserialize)]
pub struct V1Element {
    id: V1Id,
    name: String,
    attrs: StoredAttrs,
    children: Vec<V1Content>,
}

#[derive(Deserialize)]
enum V1Content {
    Element(V1Element),
    Text { id: V1Id, runs: Vec<V1Run> },
}

#[derive(Deserialize)]
struct V1Run {
    start: V1Id,
    text: String,
    marks: StoredAttrs,
}

impl From<V1Element> for YElement {
    fn from(V1Element { id, name, attrs, children }: V1Element) -> Self {
        let run = |V1Run { start, text, marks }| TextRun { start: start.into(), text, marks: marks.0 };
        let children = children.into_iter().map(|child| match child {
            V1Content::Element(element) => YChild::Element(element.into()),
            V1Content::Text { id, runs } => {
                YChild::Text(YText { id: id.into(), runs: runs.into_iter().map(run).collect() })
            }
        });
        Self { id: id.into(), name, attrs: attrs.0, children: children.collect() }
    }
}

#[derive(Deserialize)]
pub struct V1Origin {
    item: V1Id,
    node: V1Node,
}

impl From<V1Origin> for Taken {
    fn from(V1Origin { item, node }: V1Origin) -> Self {
        Self { block: item.into(), node: node.into() }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum V1Anchor {
    Before(V1Id),
    After(V1Id),
    End(Option<V1Id>),
}

impl From<V1Anchor> for BlockAnchor {
    fn from(anchor: V1Anchor) -> Self {
        match anchor {
            V1Anchor::Before(block) => Self::Before(block.into()),
            V1Anchor::After(block) => Self::After(block.into()),
            V1Anchor::End(parent) => Self::End(parent.map(Into::into)),
        }
    }
}
