//! Editor content as a plain tree, apart from any CRDT.

use super::Attrs;
use super::editor::blocknote::{CONTAINER, GROUP};
use base64::prelude::{BASE64_STANDARD, Engine};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::hash::BuildHasher;

/// The marks on a run of text: the Yjs format key (`bold`, `comment--ocC4ydZQ`) and its attributes object.
pub type Marks = Attrs;

/// An element, named after its type in the editor's schema.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Its type, such as `paragraph`.
    pub name: String,
    /// Those that are left out have their defaults. Whole numbers are integers, and `undefined` reads as null.
    pub attrs: Attrs,
    /// Either blocks, or text and inline elements.
    pub children: Vec<Child>,
}

/// What an element holds. Adjacent spans differ in their marks, and none is empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Child {
    /// A block, or an inline element such as a mention.
    Element(Node),
    /// A run of text.
    Text(Span),
}

/// A run of text with one set of marks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    /// The characters.
    pub text: String,
    /// The marks on all of them.
    pub marks: Marks,
}

impl Node {
    /// An element with no attributes and no content.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// An element that holds `children`.
    pub fn with(name: impl Into<String>, children: impl IntoIterator<Item = Node>) -> Self {
        Self { children: children.into_iter().map(Child::Element).collect(), ..Self::new(name) }
    }

    /// Appends text, joining it to the last span when the marks agree.
    pub fn push_text(&mut self, text: &str, marks: &Marks) {
        match self.children.last_mut() {
            _ if text.is_empty() => {}
            Some(Child::Text(last)) if last.marks == *marks => last.text.push_str(text),
            _ => self.append(Child::Text(Span { text: text.to_owned(), marks: marks.clone() })),
        }
    }

    /// The child elements, without the text between them.
    pub fn elements(&self) -> impl DoubleEndedIterator<Item = &Node> {
        self.children.iter().filter_map(|child| match child {
            Child::Element(node) => Some(node),
            Child::Text(_) => None,
        })
    }

    /// [`Self::elements`], to change them.
    pub fn elements_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Node> {
        self.children.iter_mut().filter_map(|child| match child {
            Child::Element(node) => Some(node),
            Child::Text(_) => None,
        })
    }

    /// The type of each child, which for a span is `text`.
    pub fn child_names(&self) -> impl Iterator<Item = &str> {
        self.children.iter().map(|child| match child {
            Child::Element(node) => node.name.as_str(),
            Child::Text(_) => "text",
        })
    }

    /// What a block consists of: the block itself, or the content element of a BlockNote container.
    pub fn content(&self) -> &Node {
        self.elements().next().filter(|_| self.name == CONTAINER).unwrap_or(self)
    }

    /// The top-level blocks of a document.
    pub fn blocks(&self) -> Vec<&Node> {
        let mut blocks = Vec::new();
        for node in self.elements() {
            if node.name == GROUP { blocks.extend(node.elements()) } else { blocks.push(node) }
        }
        blocks
    }

    /// [`Self::blocks`], to keep them.
    pub fn into_blocks(self) -> Vec<Node> {
        self.into_elements()
            .flat_map(|node| if node.name == GROUP { node.into_elements().collect() } else { vec![node] })
            .collect()
    }

    /// The blocks nested under a BlockNote container.
    pub(super) fn nested(&self) -> impl Iterator<Item = &Node> {
        self.elements()
            .take_while(|_| self.name == CONTAINER)
            .filter(|node| node.name == GROUP)
            .flat_map(Node::elements)
    }

    /// [`Self::elements`], to keep them.
    pub fn into_elements(self) -> impl DoubleEndedIterator<Item = Node> {
        self.children.into_iter().filter_map(|child| match child {
            Child::Element(node) => Some(node),
            Child::Text(_) => None,
        })
    }

    /// Appends a child, joining a span to the last one when the marks agree.
    pub fn push(&mut self, child: Child) {
        match (self.children.last_mut(), child) {
            (Some(Child::Text(last)), Child::Text(span)) if last.marks == span.marks => last.text.push_str(&span.text),
            (_, Child::Text(span)) if span.text.is_empty() => {}
            (_, child) => self.append(child),
        }
    }

    /// Most elements have one child, and a vector would make room for four.
    fn append(&mut self, child: Child) {
        self.children.reserve_exact(usize::from(self.children.is_empty()));
        self.children.push(child);
    }

    /// How many elements and spans this is, with all inside it.
    pub fn count(&self) -> usize {
        let count = |child: &Child| if let Child::Element(inner) = child { inner.count() } else { 1 };
        1 + self.children.iter().map(count).sum::<usize>()
    }

    /// The value of an attribute, if it is text.
    pub fn string(&self, attribute: &str) -> Option<&str> {
        self.attrs.get(attribute)?.as_str()
    }

    pub(super) fn is_checked(&self) -> bool {
        self.attrs.get("checked").is_some_and(|checked| *checked == true)
    }

    pub(super) fn level(&self) -> usize {
        self.attrs.get("level").and_then(|level| level.as_u64()).map_or(1, |level| level.clamp(1, 6) as usize)
    }
}

/// The type of the mark with this key: `comment` for `comment--ocC4ydZQ`.
pub fn mark_name(key: &str) -> &str {
    let is_hash =
        |hash: &str| hash.len() == 8 && hash.bytes().all(|c| c.is_ascii_alphanumeric() || b"+/=".contains(&c));
    let parts = key.len().checked_sub(10).and_then(|at| key.split_at_checked(at));
    parts.filter(|(_, suffix)| suffix.strip_prefix("--").is_some_and(is_hash)).map_or(key, |(name, _)| name)
}

/// The Yjs key of a mark that may overlap its own kind. Editors only strip the suffix, so any hash serves.
pub(super) fn overlapping_key(name: &str, value: &Value) -> String {
    format!("{name}--{}", BASE64_STANDARD.encode(&FxBuildHasher.hash_one(value).to_le_bytes()[..6]))
}
