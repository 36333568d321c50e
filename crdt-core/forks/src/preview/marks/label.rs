//! How the fork's Y.Doc says which change inserts or strikes something.

use crate::change::ChangeId;
use crate::fork::{Suggestion, change_name};
use serde_json::{Value, json};
use std::cell::OnceCell;
use yfork_content::{Child, Marks, Node};

const INSERTION: &str = "insertion";
pub const DELETION: &str = "deletion";
/// The attribute that flags a whole element. Neither binding syncs marks on nodes.
pub const FLAG_ATTR: &str = "suggestion";

/// The ids of a suggestion and of one of its changes, as the value of a mark.
pub struct Label {
    mark: Value,
    /// What it makes of text that has no marks, as most has.
    on_plain_text: OnceCell<Marks>,
}

/// What [`FLAG_ATTR`] says of an element.
#[derive(Clone, Copy)]
pub enum Flag {
    Insert,
    Delete,
    /// The copy of a block whose nested blocks this suggestion leaves alone, so that a viewer need not show them twice.
    InsertOwnContent,
}

impl Label {
    /// A change of a suggestion's block, under the ids that requests know it by.
    pub fn of(host: &Suggestion, change: ChangeId) -> Self {
        let (home, change) = host.home_of(change);
        Self::new(home, change)
    }

    pub fn new(suggestion: &str, change: ChangeId) -> Self {
        Self::with(json!({ "id": suggestion, "change": change_name(suggestion, change) }))
    }

    fn with(mark: Value) -> Self {
        Self { mark, on_plain_text: OnceCell::new() }
    }

    pub fn mark(&self) -> Value {
        self.mark.clone()
    }

    pub fn flag(&self, flag: Flag) -> Value {
        let mut value = self.mark();
        value["type"] = if matches!(flag, Flag::Delete) { "delete" } else { "insert" }.into();
        if matches!(flag, Flag::InsertOwnContent) {
            value["keepsNested"] = true.into();
        }
        value
    }

    pub fn flagged(&self, mut node: Node, flag: Flag) -> Node {
        node.attrs.insert(FLAG_ATTR.to_owned(), self.flag(flag));
        node
    }

    /// These marks, and the one that says that this change inserts the text.
    pub fn inserted(&self, marks: &Marks) -> Marks {
        let labelled = || {
            let mut marks = marks.clone();
            marks.insert(INSERTION.to_owned(), self.mark());
            marks
        };
        if marks.is_empty() { self.on_plain_text.get_or_init(labelled).clone() } else { labelled() }
    }
}

/// Marks all text as inserted: by the innermost change that inserts an element around it, or else by `outer`.
pub fn mark_inserted(node: &mut Node, outer: &Label) {
    let flag = node.attrs.get(FLAG_ATTR).filter(|flag| flag["type"] == "insert");
    let flag = flag.filter(|flag| flag["change"] != outer.mark["change"] || flag["id"] != outer.mark["id"]);
    let own = flag.map(|flag| Label::with(json!({ "id": flag["id"], "change": flag["change"] })));
    let label = own.as_ref().unwrap_or(outer);
    for child in &mut node.children {
        match child {
            Child::Text(span) => span.marks = label.inserted(&span.marks),
            Child::Element(inner) => mark_inserted(inner, label),
        }
    }
}
