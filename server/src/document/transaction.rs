//! All that one input changes, gathered so that it is stored together.

use std::sync::Arc;

use bytes::Bytes;

use super::effect::Effect;
use super::now::Now;
use crate::store::Write;

/// How a transaction's writes reach the disk, and what waits for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// They are queued, and nothing waits.
    Background,
    /// They are queued, and the reply waits until they and all earlier writes are on disk. The document goes on.
    BeforeReply,
    /// Nobody hears of the change until they are on disk, and the document waits.
    BeforeAnyone,
}

/// A change to the shared document that the replica has already.
pub struct AppliedEdit {
    pub update: Bytes,
    /// The users who made it. A batch of keystrokes may have several.
    pub authors: Vec<Arc<str>>,
}

pub struct Transaction {
    pub now: Now,
    pub durability: Durability,
    pub edit: Option<AppliedEdit>,
    /// Whether the writes begin the log afresh, so that nothing made from the old one may be sent any more.
    pub restarts_log: bool,
    pub writes: Vec<Write>,
    /// What follows once the writes are queued or stored.
    pub afterwards: Vec<Effect>,
}

impl Transaction {
    pub fn new(now: Now, durability: Durability) -> Self {
        Self { now, durability, edit: None, restarts_log: false, writes: Vec::new(), afterwards: Vec::new() }
    }

    /// Gives its writes to the store as one, followed by what it has to tell.
    pub fn finish(self, effects: &mut Vec<Effect>) {
        let Self { durability, writes, mut afterwards, .. } = self;
        if !writes.is_empty() {
            effects.push(if durability == Durability::BeforeAnyone {
                Effect::Commit(writes)
            } else {
                Effect::Save(writes)
            });
        }
        effects.append(&mut afterwards);
    }

    pub fn update(&self) -> Option<Bytes> {
        self.edit.as_ref().map(|edit| edit.update.clone())
    }
}
