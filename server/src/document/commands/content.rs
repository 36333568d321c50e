//! The commands that act on the shared document.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use yfork_content::Schema;
use yfork_yjs::guard::Verdict;
use yfork_yjs::history::state_of;
use yrs::StateVector;

use super::command::Command;
use crate::common::{ApiError, DocName, User};
use crate::document::error::{CommandError, require_present};
use crate::document::shared::{SharedDocument, deletion, require_applied, retired_state};
use crate::document::transaction::{Durability, Transaction};
use crate::store::{AuthorWrite, AuthoredItems, StoreError, StoredDocument, Version, VersionKind, Write};

/// Creates the document from a Yjs update.
#[derive(Serialize, Deserialize)]
pub struct Create {
    pub update: Bytes,
    pub schema: Option<Schema>,
    pub user: User,
}

impl Command for Create {
    type Reply = ();

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        shared.create(&self.update, &self.user, transaction)?;
        self.schema.into_iter().for_each(|schema| shared.set_schema(schema, transaction));
        Ok(())
    }

    fn durability(&self) -> Durability {
        Durability::BeforeAnyone
    }

    fn payload_bytes(&self) -> usize {
        self.update.len()
    }
}

/// Applies a Yjs update.
#[derive(Serialize, Deserialize)]
pub struct PostUpdate {
    pub update: Bytes,
    pub user: User,
}

impl Command for PostUpdate {
    type Reply = ();

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        shared.require_present()?;
        let refusal = match shared.apply_one(&self.update, &self.user, transaction) {
            Verdict::Applied => return Ok(()),
            Verdict::Held => ApiError::conflict(
                "incomplete_update",
                "part of the update builds on changes that the document lacks, and is not saved; send those, then this again",
            ),
            Verdict::Refused(refusal) => shared.explain(refusal),
        };
        Err(refusal.into())
    }

    fn durability(&self) -> Durability {
        Durability::BeforeAnyone
    }

    fn payload_bytes(&self) -> usize {
        self.update.len()
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        if shared.replica().applies_quickly(self.update.len()) { self.update.len() } else { usize::MAX }
    }
}

/// Does nothing, and so answers once all that came before it can be read from the store.
#[derive(Serialize, Deserialize)]
pub struct Save {}

impl Command for Save {
    type Reply = ();

    fn run(self, _: &mut SharedDocument, _: &mut Transaction) -> Result<(), CommandError> {
        Ok(())
    }

    fn work(&self, _: &SharedDocument) -> usize {
        0
    }
}

#[derive(Serialize, Deserialize)]
pub struct SetSchema(pub Schema);

impl Command for SetSchema {
    type Reply = ();

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        shared.require_present()?;
        // Apps send their schema each time that they open a document.
        if !shared.has_schema(&self.0) {
            shared.set_schema(self.0, transaction);
        }
        Ok(())
    }

    fn durability(&self) -> Durability {
        Durability::BeforeAnyone
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        // Storing a schema is quick, but fitting the open forks to it may not be.
        if shared.forks().is_empty() { 0 } else { usize::MAX }
    }
}

/// Keeps the present state as a version.
#[derive(Serialize, Deserialize)]
pub struct NameVersion(pub Option<String>);

impl Command for NameVersion {
    type Reply = Version;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<Version, CommandError> {
        shared.require_present()?;
        Ok(shared.add_version(VersionKind::Named, self.0, transaction))
    }

    fn durability(&self) -> Durability {
        Durability::BeforeAnyone
    }

    fn work(&self, _: &SharedDocument) -> usize {
        0
    }
}

/// Applies the update that makes the document read as a version or an upload does. The state just before is kept as
/// a version, which is the reply, so nothing is lost.
#[derive(Serialize, Deserialize)]
pub struct Overwrite {
    pub kind: VersionKind,
    pub update: Bytes,
    /// The items that bring back earlier text, which keeps its authors.
    pub returned: Option<Vec<AuthoredItems>>,
    pub user: User,
}

impl Command for Overwrite {
    type Reply = Version;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<Version, CommandError> {
        shared.require_present()?;
        require_applied(shared.apply_one(&self.update, &self.user, transaction))?;
        shared.note_removal(&self.update, transaction);
        let credit = |returned| Write::Authors(shared.name().clone(), AuthorWrite::Return(returned));
        transaction.last_writes.extend(self.returned.map(credit));
        Ok(shared.add_version(self.kind, None, transaction))
    }

    fn durability(&self) -> Durability {
        Durability::BeforeAnyone
    }

    fn payload_bytes(&self) -> usize {
        self.update.len()
    }
}

/// Replaces a damaged log. A loaded document writes what it has in memory, and any other takes the snapshot.
#[derive(Serialize, Deserialize)]
pub struct Heal {
    pub snapshot: Bytes,
}

impl Heal {
    /// For a document that has failed to load.
    pub fn unloaded(self, doc: DocName) -> Write {
        Write::Compact { doc, updates: vec![self.snapshot] }
    }
}

impl Command for Heal {
    type Reply = ();

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        shared.require_present()?;
        shared.rewrite_log(transaction);
        Ok(())
    }

    fn durability(&self) -> Durability {
        Durability::BeforeAnyone
    }

    fn payload_bytes(&self) -> usize {
        self.snapshot.len()
    }
}

/// Erases all text that the document no longer shows, from its log, its versions and its forks.
#[derive(Serialize, Deserialize)]
pub struct EraseHistory {}

impl Command for EraseHistory {
    type Reply = ();

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        shared.require_present()?;
        shared.erase_history(transaction);
        Ok(())
    }

    fn durability(&self) -> Durability {
        Durability::BeforeAnyone
    }
}

#[derive(Serialize, Deserialize)]
pub struct Delete {}

impl Delete {
    /// The write that deletes a document which is not loaded, whether or not its log could be read.
    pub fn unloaded(doc: DocName, stored: Result<StoredDocument, StoreError>) -> Result<Write, CommandError> {
        let stored = match stored {
            Err(StoreError::Damaged(_)) => return Ok(deletion(doc, StateVector::default(), StateVector::default())),
            stored => stored?,
        };
        require_present(stored.existence)?;
        Ok(deletion(doc, state_of(&stored.updates).unwrap_or_default(), retired_state(&stored).unwrap_or_default()))
    }
}

impl Command for Delete {
    type Reply = ();

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        shared.require_present()?;
        shared.delete(transaction);
        Ok(())
    }

    fn durability(&self) -> Durability {
        Durability::BeforeAnyone
    }
}
