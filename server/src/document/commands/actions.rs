//! The commands behind a backend's work on whole documents.

use serde::{Deserialize, Serialize};
use yrs::ID;

use super::command::Command;
use super::content::Create;
use crate::common::DocName;
use crate::document::effect::Effect;
use crate::document::error::CommandError;
use crate::document::shared::SharedDocument;
use crate::document::transaction::{Durability, Transaction};
use crate::store::{Author, AuthorWrite, Write};

/// Creates the document with the items of another.
#[derive(Serialize, Deserialize)]
pub struct CreateCopy {
    pub create: Create,
    pub original: DocName,
    /// The original's entries, as they were when its items were read.
    pub authors: Vec<(ID, Author)>,
    pub title: Option<String>,
}

impl Command for CreateCopy {
    type Reply = ();

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        self.create.run(shared, transaction)?;
        let authors = AuthorWrite::Inherit { original: self.original, authors: self.authors };
        transaction.last_writes.push(Write::Authors(shared.name().clone(), authors));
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
