//! Estimates of the memory that content takes, for the budgets.

use super::tree::{TextRun, YChild, YElement};
use serde_json::Value;
use yfork_content::{Attrs, Child, Node};

/// What an element, a run of text or a JSON value takes apart from its strings.
const OVERHEAD: usize = 80;
/// What a suggested element takes more while its fork is watched, and it is drawn as Yjs items.
const DRAWN: usize = 1 << 10;

pub trait Weight {
    /// About how many bytes of memory this holds.
    fn weight(&self) -> usize;
}

impl<T: Weight> Weight for [T] {
    fn weight(&self) -> usize {
        self.iter().map(T::weight).sum()
    }
}

impl Weight for Value {
    fn weight(&self) -> usize {
        OVERHEAD
            + match self {
                Self::String(text) => text.len(),
                Self::Array(items) => items.weight(),
                Self::Object(entries) => entries.iter().map(|(key, value)| key.len() + value.weight()).sum(),
                Self::Null | Self::Bool(_) | Self::Number(_) => 0,
            }
    }
}

impl Weight for Attrs {
    fn weight(&self) -> usize {
        self.iter().map(|(key, value)| key.len() + value.weight()).sum()
    }
}

impl Weight for Node {
    fn weight(&self) -> usize {
        DRAWN + OVERHEAD + self.name.len() + self.attrs.weight() + self.children.weight()
    }
}

impl Weight for Child {
    fn weight(&self) -> usize {
        match self {
            Self::Element(node) => node.weight(),
            Self::Text(span) => OVERHEAD + span.text.len() + span.marks.weight(),
        }
    }
}

impl Weight for YElement {
    fn weight(&self) -> usize {
        OVERHEAD + self.name.len() + self.attrs.weight() + self.children.weight()
    }
}

impl Weight for YChild {
    fn weight(&self) -> usize {
        match self {
            Self::Element(element) => element.weight(),
            Self::Text(text) => OVERHEAD + text.runs.weight(),
        }
    }
}

impl Weight for TextRun {
    fn weight(&self) -> usize {
        OVERHEAD + self.text.len() + self.marks.weight()
    }
}
