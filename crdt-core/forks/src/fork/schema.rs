//! The schema that a fork writes by.

use crate::change::Rewrite;
use yfork_content::{Node, Schema, SchemaError};

#[derive(Clone)]
pub struct ForkSchema {
    /// The one that the fork was opened with, or a guess.
    own: Schema,
    /// A guess starts as the editor's stock schema, and learns from what the document holds.
    is_guessed: bool,
    /// `own` within the document's stored schema, if that has one.
    narrowed: Option<Schema>,
    is_unsaved: bool,
}

impl ForkSchema {
    pub fn new(own: Schema, is_guessed: bool) -> Self {
        Self { own, is_guessed, narrowed: None, is_unsaved: true }
    }

    /// The schema that all the fork's suggestions must fit.
    pub fn get(&self) -> &Schema {
        self.narrowed.as_ref().unwrap_or(&self.own)
    }

    /// Whether the document's stored schema limits it.
    pub fn has_ceiling(&self) -> bool {
        self.narrowed.is_some()
    }

    pub fn set_ceiling(&mut self, ceiling: Option<&Schema>) {
        // A stored schema is better than any guess.
        self.narrowed = ceiling.map(|ceiling| if self.is_guessed { ceiling.clone() } else { self.own.within(ceiling) });
    }

    /// Checks content of the shared document. A guess learns from it first, since an editor wrote it.
    pub fn admit(&mut self, block: &Node) -> Result<(), SchemaError> {
        if self.get().check(block).is_ok() {
            return Ok(());
        }
        self.learn(block);
        self.get().check(block)
    }

    /// Whether a block is valid once it is rewritten. A person may have put something in it that a guess has yet to learn.
    pub fn allows(&self, rewrite: &Rewrite) -> bool {
        let (fits, mut wider) = (|schema: &Self| schema.get().check(&rewrite.result).is_ok(), self.clone());
        fits(self) || (wider.admit(&rewrite.block().to_node()).is_ok() && fits(&wider))
    }

    /// Widens a guess by what a block holds.
    pub fn learn(&mut self, block: &Node) {
        if !self.is_guessed || self.has_ceiling() {
            return;
        }
        let mut wider = self.own.clone();
        wider.learn(block);
        // Any client can name an element, and a schema that cannot spell the name could be stored but not read back.
        let reads_back = || serde_json::to_vec(&wider).and_then(|json| serde_json::from_slice::<Schema>(&json)).is_ok();
        if wider != self.own && reads_back() {
            (self.own, self.is_unsaved) = (wider, true);
        }
    }

    /// The fork's own schema and whether it is a guess, if that has changed since the last call.
    pub fn take_unsaved(&mut self) -> Option<(&Schema, bool)> {
        std::mem::take(&mut self.is_unsaved).then_some((&self.own, self.is_guessed))
    }
}
