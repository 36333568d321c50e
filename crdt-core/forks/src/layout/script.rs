//! The writes of an accept, gathered and checked in full before the first is made.

use crate::items::{ItemId, ItemToken, SlotParent, TextStep};
use serde_json::Value;
use yfork_content::Attrs;

/// The most that Yjs spends on one item apart from its content: its kind, two neighbours and a length.
pub const ITEM_BYTES: usize = 32;

#[derive(Default)]
pub struct Script {
    pub texts: Vec<(ItemId, Vec<TextStep>)>,
    /// By element: the attributes to set, with null for those to remove.
    pub attrs: Vec<(ItemId, Attrs)>,
    pub inserts: Vec<Insertion>,
    /// Only for the layouts that keep elements among the letters of a text.
    pub embeds: Vec<Embedding>,
    pub deletes: Vec<ItemId>,
    /// The bytes of text in the elements that it deletes.
    pub deleted_text: usize,
}

/// New children, side by side.
pub struct Insertion {
    pub parent: SlotParent,
    /// Counts the children that the parent has before the script runs.
    pub index: u32,
    pub tokens: Vec<ItemToken>,
}

/// New children in the middle of a text.
pub struct Embedding {
    pub text: ItemId,
    /// The character that follows them.
    pub tail: ItemId,
    pub tokens: Vec<ItemToken>,
}

impl Script {
    pub fn is_empty(&self) -> bool {
        self.inserts.is_empty() && self.items().next().is_none()
    }

    /// The elements and texts that it changes, each with whether it is deleted.
    pub fn items(&self) -> impl Iterator<Item = (ItemId, bool)> {
        let parents = self.inserts.iter().filter_map(|insertion| match insertion.parent {
            SlotParent::Item(parent) => Some(parent),
            SlotParent::Root(_) => None,
        });
        let edited = self.texts.iter().map(|it| it.0).chain(self.attrs.iter().map(|it| it.0)).chain(parents);
        let edited = edited.chain(self.embeds.iter().map(|it| it.text));
        edited.map(|item| (item, false)).chain(self.deletes.iter().map(|item| (*item, true)))
    }

    /// An upper bound on the bytes that it adds to the encoded document, less the text that it deletes.
    pub fn growth(&self) -> usize {
        let inserted = self.inserts.iter().map(|it| &it.tokens).chain(self.embeds.iter().map(|it| &it.tokens));
        let inserted = inserted.flatten().map(token_bytes);
        let mut added: usize = inserted.chain(self.attrs.iter().map(|(_, attrs)| attr_bytes(attrs))).sum();
        let mut removed = self.deleted_text;
        for step in self.texts.iter().flat_map(|(_, steps)| steps) {
            // Each mark is an item at either end of its text.
            match step {
                TextStep::Keep(_) => {}
                TextStep::Strike(run) => removed += run.text.len(),
                TextStep::Restyle(run, marks) => added += 2 * (attr_bytes(&run.marks) + attr_bytes(marks)),
                TextStep::Insert(span) => added += ITEM_BYTES + span.text.len() + 2 * attr_bytes(&span.marks),
            }
        }
        added.saturating_sub(removed)
    }
}

fn token_bytes(token: &ItemToken) -> usize {
    let own = match token {
        ItemToken::Format(key, value) => entry_bytes(key, value),
        ItemToken::Chars(text) => ITEM_BYTES + text.len(),
        ItemToken::Text(_) => ITEM_BYTES,
        ItemToken::Element { name, attrs, .. } => ITEM_BYTES + name.len() + attr_bytes(attrs),
    };
    own + token.children().iter().map(token_bytes).sum::<usize>()
}

fn attr_bytes(attrs: &Attrs) -> usize {
    attrs.iter().map(|(key, value)| entry_bytes(key, value)).sum()
}

fn entry_bytes(key: &str, value: &Value) -> usize {
    ITEM_BYTES + key.len() + value.as_str().map_or_else(|| value.to_string().len(), str::len)
}
