//! The commands behind a backend's work on whole documents.

use serde::{Deserialize, Serialize};
use yfork_yjs::history::ItemCopy;

use super::command::Command;
use super::content::Create;
use crate::common::DocName;
use crate::document::effect::Effect;
use crate::document::error::CommandError;
use crate::document::shared::SharedDocument;
use crate::document::transaction::{Durability, Transaction};
use crate::store::{AuthorWrite, Write};

/// Creates the document with the items of another.
#[derive(Serialize, Deserialize)]
pub struct CreateCopy {
    pub create: Create,
    pub original: DocName,
    /// The copies that the edits in the original's log made.
    pub logged_copies: Vec<Vec<ItemCopy>>,
    pub title: Option<String>,
}

impl Command for CreateCopy {
    type Reply = ();

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        self.create.run(shared, transaction)?;
        let authors = [AuthorWrite::Inherit(self.original), AuthorWrite::Follow(self.logged_copies)];
        transaction.last_writes.extend(authors.map(|write| Write::Authors(shared.name().clone(), write)));
        SetTitle(self.title).run(shared, transaction)
    }

    fn durability(&self) -> Durability {
        Durability::BeforeAnyone
    }

    fn payload_bytes(&self) -> usize {
        self.create.payload_bytes()
    }
}

#[derive(Serialize, Deserialize)]
pub struct SetTitle(pub Option<String>);

impl SetTitle {
    pub fn write(self, doc: DocName) -> Write {
        Write::Title { doc, title: self.0 }
    }
}

impl Command for SetTitle {
    type Reply = ();

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        shared.require_present()?;
        transaction.writes.push(self.write(shared.name().clone()));
        Ok(())
    }

    fn durability(&self) -> Durability {
        Durability::BeforeAnyone
    }

    fn work(&self, _: &SharedDocument) -> usize {
        0
    }
}

/// Sends an app's text to every Hocuspocus client.
#[derive(Serialize, Deserialize)]
pub struct SendMessage(pub String);

impl Command for SendMessage {
    type Reply = ();

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        shared.require_present()?;
        transaction.afterwards.push(Effect::Stateless(self.0.into()));
        Ok(())
    }

    fn durability(&self) -> Durability {
        Durability::Background
    }

    fn work(&self, _: &SharedDocument) -> usize {
        self.0.len()
    }

    fn payload_bytes(&self) -> usize {
        self.0.len()
    }
}
