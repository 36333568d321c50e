//! Editor content as a plain tree, apart from any CRDT.

use super::Attrs;
use serde::{Deserialize, Serialize};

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
            _ => self.children.push(Child::Text(Span { text: text.to_owned(), marks: marks.clone() })),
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
    pub(crate) fn elements_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Node> {
        self.children.iter_mut().filter_map(|child| match child {
            Child::Element(node) => Some(node),
            Child::Text(_) => None,
        })
    }

    /// The type of each child, which for a span is `text`.
    pub(crate) fn child_names(&self) -> impl Iterator<Item = &str> {
        self.children.iter().map(|child| match child {
            Child::Element(node) => node.name.as_str(),
            Child::Text(_) => "text",
        })
    }
}

/// The type of the mark with this key: `comment` for `comment--ocC4ydZQ`.
pub(crate) fn mark_name(key: &str) -> &str {
    let is_hash =
        |hash: &str| hash.len() == 8 && hash.bytes().all(|c| c.is_ascii_alphanumeric() || b"+/=".contains(&c));
    let parts = key.len().checked_sub(10).and_then(|at| key.split_at_checked(at));
    parts.filter(|(_, suffix)| suffix.strip_prefix("--").is_some_and(is_hash)).map_or(key, |(name, _)| name)
}
