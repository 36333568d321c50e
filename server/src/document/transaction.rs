//! All that one input changes, gathered so that it is stored together.

use bytes::Bytes;
use yrs::ID;

use super::effect::Effect;
use super::now::Now;
use crate::common::User;
use crate::store::{Author, Write};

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
    /// It must name an author for all new items, or they go to whoever last wrote under their client id.
    pub credit: Credit,
}

/// Who made an edit.
#[derive(Default)]
pub struct Credit {
    /// Each client's new items from this one on are this author's.
    pub items: Vec<(ID, Author)>,
    /// The one who came last is last.
    pub editors: Vec<User>,
}

impl Credit {
    /// Credits `user` with the edit, and `author` with the items of one client from `first` on.
    pub fn add(&mut self, user: &User, items: Option<(ID, Author)>) {
        if self.editors.last() != Some(user) {
            self.editors.retain(|editor| editor.id != user.id);
            self.editors.push(user.clone());
        }
        self.items.extend(items);
    }
}

pub struct Transaction {
    pub now: Now,
    pub durability: Durability,
    pub edit: Option<AppliedEdit>,
    /// Whether the writes begin the log afresh, so that nothing made from the old one may be sent any more.
    pub restarts_log: bool,
    /// Whether the server has added to its clients' edit, which is then news to them too.
    pub holds_own_edit: bool,
    pub writes: Vec<Write>,
    /// Writes that must follow those which store the edit.
    pub last_writes: Vec<Write>,
    /// What follows once the writes are queued or stored.
    pub afterwards: Vec<Effect>,
}

impl Transaction {
    pub fn new(now: Now, durability: Durability) -> Self {
        Self {
            now,
            durability,
            edit: None,
            restarts_log: false,
            holds_own_edit: false,
            writes: Vec::new(),
            last_writes: Vec::new(),
            afterwards: Vec::new(),
        }
    }

    /// Gives its writes to the store as one, followed by what it has to tell.
    pub fn finish(self, effects: &mut Vec<Effect>) {
        let Self { durability, mut writes, last_writes, mut afterwards, .. } = self;
        writes.extend(last_writes);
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
