//! The command that reads blocks with their items' ids, for their authors.

use serde::{Deserialize, Serialize};
use yfork_forks::{WrittenPage, WrittenQuery};

use super::command::Command;
use crate::document::error::CommandError;
use crate::document::shared::SharedDocument;
use crate::document::transaction::{Durability, Transaction};

/// Gives None for a JSON document, which is read from its stored log.
#[derive(Serialize, Deserialize)]
pub struct ReadWritten(pub WrittenQuery);

impl Command for ReadWritten {
    type Reply = Option<WrittenPage>;
    const NEEDS_DOC: bool = true;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<Self::Reply, CommandError> {
        shared.require_present()?;
        let until = transaction.now.instant + shared.limits().unload_after;
        shared.residence_mut().need_doc_until(until);
        let (forks, doc) = shared.forks_mut();
        forks.read_written(doc, &self.0)
    }

    fn durability(&self) -> Durability {
        Durability::Background
    }
}
