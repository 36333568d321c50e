//! Compares a block with what a writer proposes for it, and gives the difference as a [`Patch`].
//!
//! Positions count *atoms*: the characters and the child elements of one element, in order.

mod children;
mod growing;
mod marks;
mod words;

pub use children::closest;

use crate::ydoc::items::changes;
use crate::ydoc::{ID_ATTR, set_ids};
use serde_json::Value;
use std::ops::Range;
use yfork_content::{Attrs, Child, Format, Marks, Node, Schema};

/// The changes to one element.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Patch {
    /// The element's new type.
    pub retype: Option<String>,
    /// New attribute values; null removes one.
    pub attrs: Attrs,
    /// In order, and never overlapping.
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Hunk {
    /// Replaces atoms. An empty range is an insertion, and an empty `insert` a deletion.
    Splice { range: Range<usize>, insert: Vec<Child> },
    /// Changes marks and keeps the characters; null removes a mark.
    Restyle { range: Range<usize>, changes: Marks },
    /// Changes a child element.
    Descend { index: usize, patch: Patch },
}

impl Patch {
    pub fn is_empty(&self) -> bool {
        self.retype.is_none() && self.attrs.is_empty() && self.hunks.is_empty()
    }
}

/// How to read a proposal.
#[derive(Clone, Copy)]
pub struct Differ<'a> {
    pub schema: &'a Schema,
    /// What the proposal was written in. JSON states everything; in other formats an attribute that is left out,
    /// or a mark that the format does not show, stays as it was.
    pub format: Format,
    /// The proposal is still arriving, so what it has not reached counts as unchanged.
    pub partial: bool,
}

impl<'a> Differ<'a> {
    /// For a proposal that is whole and states everything.
    pub fn exact(schema: &'a Schema) -> Self {
        Self { schema, format: Format::Json, partial: false }
    }

    pub fn diff(self, old: &Node, new: &Node) -> Patch {
        let hunks = match (self.holds_text(old), self.holds_text(new)) {
            (true, true) if old.children == new.children => Vec::new(),
            (true, true) => words::diff(self, old, new),
            (false, false) => children::diff(self, old, new),
            _ => vec![Hunk::Splice { range: 0..atom_count(old), insert: self.fresh(&new.children) }],
        };
        Patch { retype: (old.name != new.name).then(|| new.name.clone()), attrs: self.attr_changes(old, new), hunks }
    }

    fn is_exact(self) -> bool {
        self.format == Format::Json
    }

    fn holds_text(self, node: &Node) -> bool {
        self.schema.is_textblock(&node.name) || node.children.iter().any(|child| matches!(child, Child::Text(_)))
    }

    fn attr_changes(self, old: &Node, new: &Node) -> Attrs {
        let retyped = old.name != new.name;
        if !retyped && !self.is_exact() && new.attrs.iter().all(|(key, value)| old.attrs.get(key) == Some(value)) {
            return Attrs::new();
        }
        let mut wanted = if self.is_exact() { Attrs::new() } else { old.attrs.clone() };
        wanted
            .retain(|key, _| !retyped || self.schema.node(&new.name).is_some_and(|kind| kind.attrs.contains_key(key)));
        wanted.extend(new.attrs.clone());
        wanted.retain(|_, value| !value.is_null());
        if self.schema.carries_id(&new.name) || self.schema.carries_id(&old.name) {
            wanted.remove(ID_ATTR);
            let kept = old.attrs.get(ID_ATTR).filter(|_| self.schema.carries_id(&new.name));
            wanted.extend(kept.map(|id| (ID_ATTR.to_owned(), id.clone())));
        }
        let wanted = self.with_defaults(&new.name, wanted);
        // A default that the element merely lacks is no change.
        let present = if retyped { old.attrs.clone() } else { self.with_defaults(&old.name, old.attrs.clone()) };
        changes(&present, &wanted)
    }

    fn with_defaults(self, name: &str, attrs: Attrs) -> Attrs {
        let mut shell = Node { name: name.to_owned(), attrs, children: Vec::new() };
        // BlockNote writes a width for each column of a cell, even when none is set.
        shell.attrs.retain(|_, value| {
            !value.as_array().is_some_and(|items| !items.is_empty() && items.iter().all(Value::is_null))
        });
        self.schema.fill_defaults(&mut shell);
        shell.attrs
    }

    /// Content to insert: with its defaults, and without unique ids, which may still be in use.
    fn fresh(self, children: &[Child]) -> Vec<Child> {
        let mut children = children.to_vec();
        for child in &mut children {
            if let Child::Element(node) = child {
                self.schema.fill_defaults(node);
                set_ids(node, self.schema, &mut |_| None);
            }
        }
        children
    }
}

fn atom_count(node: &Node) -> usize {
    let counts = node.children.iter().map(|child| match child {
        Child::Element(_) => 1,
        Child::Text(span) => span.text.chars().count(),
    });
    counts.sum()
}

/// A stretch of two sequences that either agree or do not.
#[derive(Clone, Debug)]
struct Stretch {
    equal: bool,
    old: Range<usize>,
    new: Range<usize>,
}

/// Appends a stretch, joining it to a neighbour of the same kind.
fn push_stretch(stretches: &mut Vec<Stretch>, next: Stretch) {
    match stretches.last_mut() {
        _ if next.old.is_empty() && next.new.is_empty() => {}
        Some(last) if last.equal == next.equal => (last.old.end, last.new.end) = (next.old.end, next.new.end),
        _ => stretches.push(next),
    }
}

/// Aligns two sequences. The stretches cover both, and alternate in kind.
fn align<T: Eq + std::hash::Hash>(old: &[T], new: &[T]) -> Vec<Stretch> {
    let mut stretches = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    for op in similar::capture_diff_slices(similar::Algorithm::Myers, old, new) {
        let (old_end, new_end) = (old_at + op.old_range().len(), new_at + op.new_range().len());
        let equal = op.tag() == similar::DiffTag::Equal;
        push_stretch(&mut stretches, Stretch { equal, old: old_at..old_end, new: new_at..new_end });
        (old_at, new_at) = (old_end, new_end);
    }
    stretches
}
