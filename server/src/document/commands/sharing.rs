//! The commands that change who takes part in a fork.

use serde::{Deserialize, Serialize};

use super::command::Command;
use crate::document::error::CommandError;
use crate::document::forks::view::ForkView;
use crate::document::shared::SharedDocument;
use crate::document::transaction::{Durability, Transaction};
use crate::store::Reviewers;

/// Replaces the fork's reviewers.
#[derive(Serialize, Deserialize)]
pub struct Share {
    pub fork: String,
    pub reviewers: Reviewers,
    pub owner_name: Option<String>,
}

impl Command for Share {
    type Reply = ForkView;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<ForkView, CommandError> {
        let (fork, mut engine) = shared.fork(&self.fork)?;
        fork.share(self.reviewers, self.owner_name, transaction);
        Ok(fork.view(&mut engine))
    }

    /// A reviewer who hears of the fork looks for it in the store.
    fn durability(&self) -> Durability {
        Durability::BeforeAnyone
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        shared.work_in_fork(&self.fork)
    }
}

/// Takes a user who is being erased out of someone else's fork.
#[derive(Serialize, Deserialize)]
pub struct ForgetReviewer {
    pub fork: String,
    pub user: String,
}

impl Command for ForgetReviewer {
    type Reply = ();

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        let (fork, mut engine) = shared.fork(&self.fork)?;
        engine.remove_comments_of(&self.user);
        fork.forget_reviewer(&self.user, transaction);
        Ok(())
    }
}
