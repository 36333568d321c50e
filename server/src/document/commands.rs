//! What the HTTP routes ask of a document. Commands and replies are plain data.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use yfork_content::Schema;
use yfork_yjs::guard::Verdict;

use super::forks;
use super::task::Document;
use crate::common::ApiError;
use crate::store::{Storage, Version};

/// The caller has checked access. Every change is fsynced before its reply.
#[derive(Debug, Serialize, Deserialize)]
pub enum Command {
    /// Creates the document from a Yjs update, or answers 409.
    Create {
        update: Bytes,
        schema: Option<Schema>,
    },
    /// Applies a Yjs update. Replies `Done`, or `Incomplete`.
    Update {
        update: Bytes,
    },
    /// Replies `Snapshot`.
    #[cfg(test)]
    Snapshot,
    /// Replies once all that came before it can be read from the store.
    Save,
    SetSchema(Schema),
    /// Replies `Version`.
    NameVersion(Option<String>),
    /// Applies the update that goes back to a version. Replies `Version`, of the state before.
    Restore(Bytes),
    Delete,
    #[cfg(test)]
    Panic,
    /// Replies `Fork`.
    Fork(forks::command::Command),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Done,
    /// Part of the update builds on changes that the document lacks. That part is held in memory and is not saved.
    Incomplete,
    /// The whole document as a Yjs update.
    #[cfg(test)]
    Snapshot(Bytes),
    Version(Version),
    Fork(forks::command::Reply),
}

impl Command {
    /// The run that it begins, and the command that ends the run if its writer's node is lost.
    pub fn begins_run(&self) -> Option<(u64, Self)> {
        let Self::Fork(command) = self else { return None };
        command.begins_run().map(|(run, ending)| (run, Self::Fork(ending)))
    }

    /// Whether its reply waits until all that the document has queued is on disk, while the document goes on.
    pub fn is_durable(&self) -> bool {
        matches!(self, Self::Save) || matches!(self, Self::Fork(command) if command.is_durable())
    }

    /// Its share of the mailbox, in bytes.
    pub fn weight(&self) -> usize {
        match self {
            Self::Create { update, .. } | Self::Update { update } | Self::Restore(update) => update.len().max(4096),
            Self::Fork(command) => command.weight(),
            _ => 4096,
        }
    }
}

impl Document {
    /// Runs after all earlier updates have been applied and relayed.
    pub async fn execute(&mut self, command: Command) -> Result<Reply, ApiError> {
        let room = &mut self.room;
        match command {
            Command::Create { update, schema } => room.create(&update, schema).await.map(|()| Reply::Done),
            Command::Update { update } => self.update(&update).await,
            #[cfg(test)]
            Command::Snapshot => room.require_present().map(|()| Reply::Snapshot(room.snapshot())),
            Command::Save => Ok(Reply::Done),
            Command::SetSchema(schema) => room.set_schema(schema).await.map(|()| Reply::Done),
            Command::NameVersion(name) => self.name_version(name).await.map(Reply::Version),
            Command::Restore(update) => self.restore(&update).await.map(Reply::Version),
            Command::Fork(command) => self.drafts.execute(room, command).await.map(Reply::Fork),
            Command::Delete => room.delete().await.map(|()| Reply::Done),
            #[cfg(test)]
            Command::Panic => panic!("a test asked for it"),
        }
    }

    async fn update(&mut self, update: &[u8]) -> Result<Reply, ApiError> {
        let Self { room, drafts, .. } = self;
        room.require_present()?;
        room.storage.health()?;
        let (verdict, applied) = tokio::task::block_in_place(|| {
            room.replica.apply_one(update, |doc, touched| drafts.before_change(doc, touched))
        });
        if applied.is_some() {
            let writes = drafts.changed(room);
            room.commit(applied, writes).await?;
        } else {
            // A socket may have brought the same update a moment ago.
            room.storage.flush().await?;
        }
        match verdict {
            Verdict::Applied => Ok(Reply::Done),
            Verdict::Held => Ok(Reply::Incomplete),
            Verdict::Refused(refusal) => Err(self.explain(refusal)),
        }
    }
}

/// Answers once what is queued is on disk. The document does not wait for that.
pub fn answer_when_saved(
    storage: &Storage,
    reply: oneshot::Sender<Result<Reply, ApiError>>,
    result: Result<Reply, ApiError>,
) {
    let storage = storage.clone();
    tokio::spawn(async move { reply.send(storage.flush().await.map_err(ApiError::from).and(result)).is_ok() });
}

pub fn answer(reply: Option<oneshot::Sender<Result<Reply, ApiError>>>, result: Result<Reply, ApiError>) {
    if let Some(reply) = reply {
        let _ = reply.send(result);
    }
}
