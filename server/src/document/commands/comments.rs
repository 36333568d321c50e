//! The commands with which people comment on a fork, and suggest by hand.

use serde::{Deserialize, Serialize};
use yfork_forks::{CommentView, Signature, Status, TextSelection, Topic};

use super::command::Command;
use super::review::{Reviewed, show};
use crate::common::ApiError;
use crate::document::error::CommandError;
use crate::document::forks::view::ForkView;
use crate::document::shared::SharedDocument;
use crate::document::transaction::{Durability, Transaction};

#[derive(Serialize, Deserialize)]
pub struct AddComment {
    pub fork: String,
    pub by: Signature,
    pub text: String,
    pub topic: Topic,
}

impl Command for AddComment {
    /// With the comment's id.
    type Reply = Reviewed;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<Reviewed, CommandError> {
        let ((fork, mut engine), user) = (shared.fork(&self.fork)?, self.by.user.clone());
        let ids = vec![engine.comment(self.by, self.text, self.topic)?];
        fork.note_participant(&user, transaction);
        drop(engine);
        Ok(Reviewed { ids, fork: show(shared, &self.fork, transaction)? })
    }

    fn payload_bytes(&self) -> usize {
        self.text.len()
    }
}

#[derive(Serialize, Deserialize)]
pub struct RemoveComment {
    pub fork: String,
    pub comment: String,
    /// Who asks, if they may remove only what they wrote themselves. Other people's replies then stay.
    pub only_of: Option<Signature>,
}

impl Command for RemoveComment {
    type Reply = ForkView;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<ForkView, CommandError> {
        let (fork, mut engine) = shared.fork(&self.fork)?;
        let writer = engine.signature_of(&self.comment)?;
        if self.only_of.as_ref().is_some_and(|asker| (&asker.user, &asker.agent) != (&writer.user, &writer.agent)) {
            return Err(ApiError::forbidden("you can remove only your own comments").into());
        }
        engine.remove_comment(&self.comment, self.only_of.is_none())?;
        // The comment may have been all that kept a settled review open.
        let settled = if fork.is_reviewed(&engine) { engine.suggestions() } else { Vec::new() };
        drop(engine);
        if settled.is_empty() {
            return show(shared, &self.fork, transaction);
        }
        shared.close_fork(&self.fork, settled.iter().any(|it| it.status == Status::Accepted), transaction)
    }

    /// An owner who hears that the fork has closed looks for its outcome in the store.
    fn durability(&self) -> Durability {
        Durability::BeforeAnyone
    }
}

/// Gives the comments with the block ids that a model reads.
#[derive(Serialize, Deserialize)]
pub struct ReadComments {
    pub fork: String,
}

impl Command for ReadComments {
    type Reply = Vec<CommentView>;

    fn run(self, shared: &mut SharedDocument, _: &mut Transaction) -> Result<Vec<CommentView>, CommandError> {
        Ok(shared.fork(&self.fork)?.1.comments_with_short_ids())
    }

    fn durability(&self) -> Durability {
        Durability::Background
    }
}

/// Suggests plain text in place of selected words.
#[derive(Serialize, Deserialize)]
pub struct Propose {
    pub fork: String,
    pub selection: TextSelection,
    pub text: String,
}

impl Command for Propose {
    type Reply = Reviewed;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<Reviewed, CommandError> {
        let (fork, mut engine) = shared.fork(&self.fork)?;
        let ids = fork.keeping_models(&mut engine, None, |it| it.replace_selection(&self.selection, &self.text))?;
        drop(engine);
        Ok(Reviewed { ids, fork: show(shared, &self.fork, transaction)? })
    }

    fn payload_bytes(&self) -> usize {
        self.text.len()
    }
}
