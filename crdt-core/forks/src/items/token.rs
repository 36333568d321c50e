//! New content in the shape that Yjs stores it.

use super::value::changed_attrs;
use serde_json::Value;
use yfork_content::{Attrs, Child, Marks, Node};

/// One new item, with the items inside it.
#[derive(Clone, Debug, PartialEq)]
pub enum ItemToken {
    /// Sets a mark from here on; null ends it.
    Format(String, Value),
    Chars(String),
    Text(Vec<ItemToken>),
    Element {
        name: String,
        attrs: Attrs,
        children: Vec<ItemToken>,
    },
}

impl ItemToken {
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

    pub fn children(&self) -> &[Self] {
        match self {
            Self::Text(children) | Self::Element { children, .. } => children,
            Self::Format(..) | Self::Chars(_) => &[],
        }
    }

    /// This element or text with other children.
    pub fn holding(&self, children: Vec<Self>) -> Self {
        match self {
            Self::Text(_) => Self::Text(children),
            Self::Element { name, attrs, .. } => Self::Element { name: name.clone(), attrs: attrs.clone(), children },
            Self::Format(..) | Self::Chars(_) => self.clone(),
        }
    }

    /// The formats that lead from one set of marks to another.
    pub fn transition<'a>(from: &'a Marks, to: &'a Marks) -> impl Iterator<Item = Self> {
        changed_attrs(from, to).map(|(key, value)| Self::Format(key.clone(), value.clone()))
    }
}
