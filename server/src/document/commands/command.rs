//! What every command has.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::document::error::CommandError;
use crate::document::shared::SharedDocument;
use crate::document::transaction::{Durability, Transaction};

/// Whoever sends a command has checked access.
pub trait Command: Sized + Send + 'static {
    type Reply: Serialize + DeserializeOwned + Send + 'static;

    /// Whether it reads the content although no fork may be open, so that the yrs document must be built for it.
    const NEEDS_DOC: bool = false;

    /// What it writes goes into `transaction`, which is stored even after an error.
    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<Self::Reply, CommandError>;

    fn durability(&self) -> Durability {
        Durability::BeforeReply
    }

    /// The most bytes that running it has to go through. The default is for work that has no such bound.
    fn work(&self, _: &SharedDocument) -> usize {
        usize::MAX
    }

    /// The bytes of its parts that can be large.
    fn payload_bytes(&self) -> usize {
        0
    }
}
