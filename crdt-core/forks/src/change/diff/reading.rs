//! What a proposal means by what it leaves out.

use crate::items::attr_changes;
use crate::layout::{ID_ATTR, Layout, set_ids};
use serde_json::Value;
use yfork_content::{Attrs, Child, Format, Node, Schema, is_private};

/// How to read a proposal.
#[derive(Clone, Copy)]
pub struct ProposalReading<'a> {
    pub schema: &'a Schema,
    pub layout: &'static dyn Layout,
    /// What the proposal was written in. JSON states everything; in other formats an attribute that is left out,
    /// or a mark that the format does not show, stays as it was.
    pub format: Format,
    /// The proposal is still arriving, so what it has not reached counts as unchanged.
    pub partial: bool,
}

impl ProposalReading<'_> {
    pub fn is_exact(self) -> bool {
        self.format == Format::Json
    }

    pub fn holds_text(self, node: &Node) -> bool {
        self.schema.is_textblock(&node.name) || node.children.iter().any(|child| matches!(child, Child::Text(_)))
    }

    pub fn new_attrs(self, old: &Node, new: &Node) -> Attrs {
        let retyped = old.name != new.name;
        if !retyped && !self.is_exact() && new.attrs.iter().all(|(key, value)| old.attrs.get(key) == Some(value)) {
            return Attrs::new();
        }
        let mut wanted = old.attrs.clone();
        wanted.retain(|key, _| !self.is_exact() || is_private(key));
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
        attr_changes(&present, &wanted)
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
    pub fn fresh(self, children: &[Child]) -> Vec<Child> {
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
