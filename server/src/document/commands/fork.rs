//! The commands that open and read a fork.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use yfork_content::Schema;
use yfork_forks::{BlockPage, ForkOptions, ReadQuery};

use super::command::Command;
use crate::common::ApiError;
use crate::document::error::CommandError;
use crate::document::forks::state::ForkState;
use crate::document::forks::view::ForkView;
use crate::document::shared::SharedDocument;
use crate::document::transaction::{Durability, Transaction};
use crate::store::ForkHeader;

/// How long a read that belongs to no fork is remembered for the reader's next fork, while the document stays loaded.
const PEEK_LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Serialize, Deserialize)]
pub struct Open {
    pub fork: ForkHeader,
    pub title: Option<String>,
    pub options: ForkOptions,
    /// The id and the record of a merge, whose inverse the new fork proposes.
    pub revert: Option<(String, Vec<u8>)>,
}

impl Command for Open {
    type Reply = ();
    const NEEDS_DOC: bool = true;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        shared.require_present()?;
        let until = transaction.now.instant + shared.limits().unload_after;
        shared.residence_mut().need_doc_until(until);
        let Self { fork, title, mut options, revert } = self;
        let (reverts, record) = revert.unzip();
        let merge = record.map(|record| serde_json::from_slice(&record)).transpose().map_err(ApiError::internal)?;
        let state = ForkState { title, reverts, ..ForkState::new(fork, transaction.now.millis) };
        options.schema = options.schema.take().or_else(|| shared.schema_for(&options));
        let (forks, doc) = shared.forks_mut();
        forks.open(doc, state, options, merge, transaction)
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        shared.log().size() + self.revert.as_ref().map_or(0, |(_, record)| record.len())
    }
}

#[derive(Serialize, Deserialize)]
pub struct GetFork {
    pub fork: String,
}

impl Command for GetFork {
    type Reply = ForkView;

    fn run(self, shared: &mut SharedDocument, _: &mut Transaction) -> Result<ForkView, CommandError> {
        let (fork, mut engine) = shared.fork(&self.fork)?;
        Ok(fork.view(&mut engine))
    }

    fn durability(&self) -> Durability {
        Durability::Background
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        shared.forks().size(&self.fork)
    }
}

/// Gives the schema that the fork's suggestions fit.
#[derive(Serialize, Deserialize)]
pub struct GetSchema {
    pub fork: String,
}

impl Command for GetSchema {
    type Reply = Schema;

    fn run(self, shared: &mut SharedDocument, _: &mut Transaction) -> Result<Schema, CommandError> {
        Ok(shared.fork(&self.fork)?.1.schema().clone())
    }

    fn durability(&self) -> Durability {
        Durability::Background
    }

    fn work(&self, _: &SharedDocument) -> usize {
        0
    }
}

/// Reads a page of blocks. The fork remembers what was read, unless a reviewer reads.
#[derive(Serialize, Deserialize)]
pub struct ReadBlocks {
    pub fork: String,
    pub query: ReadQuery,
}

impl Command for ReadBlocks {
    type Reply = BlockPage;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<BlockPage, CommandError> {
        let (fork, mut engine) = shared.fork(&self.fork)?;
        let page = engine.read(&self.query)?;
        if !self.query.as_reviewer {
            fork.save(transaction);
        }
        Ok(page)
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        shared.work_on_all(&self.fork)
    }
}

/// A read that belongs to no fork.
#[derive(Serialize, Deserialize)]
pub struct Peek {
    pub options: ForkOptions,
    pub query: ReadQuery,
}

impl Command for Peek {
    type Reply = BlockPage;
    const NEEDS_DOC: bool = true;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<BlockPage, CommandError> {
        shared.require_present()?;
        shared.residence_mut().need_doc_until(transaction.now.instant + PEEK_LIFETIME);
        let options = ForkOptions { schema: shared.schema_for(&self.options), ..self.options };
        let (forks, doc) = shared.forks_mut();
        forks.peek(doc, options, &self.query)
    }

    fn durability(&self) -> Durability {
        Durability::Background
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        shared.log().size()
    }
}
