//! Commands of requests that have an `Idempotency-Key`. The request's answer is stored in the command's own
//! transaction, so no crash can leave a change without the answer that stops it from being made again.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::command::Command;
use super::comments::{AddComment, Propose};
use super::content::{NameVersion, Overwrite};
use super::fork::Open;
use super::review::{Amend, Rebase, Reviewed};
use super::run::{BeginRun, DecideTool, TakeResults};
use super::version_view::VersionView;
use crate::document::error::CommandError;
use crate::document::forks::view::{CallEnd, ForkView, RunError};
use crate::document::shared::SharedDocument;
use crate::document::transaction::{Durability, Transaction};
use crate::store::{ForkWrite, KeptAnswer, Version, Write};

/// Identifies a request, by hashes of its key, its path and its body.
#[derive(Clone, Serialize, Deserialize)]
pub struct AnswerKey {
    pub key: Vec<u8>,
    pub user: String,
    pub target: Vec<u8>,
    /// None while the body is still arriving.
    pub body_hash: Option<Vec<u8>>,
}

impl AnswerKey {
    /// `body` has null in the place of `fork`, so that it holds no draft text.
    pub fn write(self, status: u16, body: &Value, fork: Option<String>) -> Write {
        let Self { key, user, target, body_hash } = self;
        let answer = KeptAnswer { target, body_hash, status, body: body.to_string(), fork };
        Write::Fork(ForkWrite::Answer { key, user, answer })
    }
}

/// A command that would do something again if it were repeated.
pub trait Answered: Command {
    /// The fork that the answer shows.
    fn fork(&self) -> Option<String> {
        None
    }

    /// How a reply becomes the status and the body of the answer.
    fn answer(&self) -> fn(&Self::Reply) -> (u16, Value);
}

#[derive(Serialize, Deserialize)]
pub struct Keyed<C>(pub C, pub AnswerKey);

impl<C: Answered> Command for Keyed<C> {
    type Reply = C::Reply;
    const NEEDS_DOC: bool = C::NEEDS_DOC;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<C::Reply, CommandError> {
        let Self(command, key) = self;
        let (fork, answer) = (command.fork(), command.answer());
        let reply = command.run(shared, transaction)?;
        let (status, body) = answer(&reply);
        let fork = fork.filter(|_| body.is_null() || body.get("fork").is_some());
        transaction.writes.push(key.write(status, &body, fork));
        Ok(reply)
    }

    fn durability(&self) -> Durability {
        self.0.durability()
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        self.0.work(shared)
    }

    fn payload_bytes(&self) -> usize {
        self.0.payload_bytes()
    }
}

impl Answered for Open {
    fn fork(&self) -> Option<String> {
        Some(self.fork.id.clone())
    }

    fn answer(&self) -> fn(&()) -> (u16, Value) {
        |()| (201, Value::Null)
    }
}

impl Answered for BeginRun {
    fn fork(&self) -> Option<String> {
        Some(self.fork.clone())
    }

    /// A single call's operations are stored as they arrive, so it counts as interrupted until its results follow.
    fn answer(&self) -> fn(&()) -> (u16, Value) {
        match self.only_call {
            Some(_) => |()| (503, json!({"error": RunError::interrupted()})),
            None => |()| (202, Value::Null),
        }
    }
}

impl Answered for TakeResults {
    fn fork(&self) -> Option<String> {
        Some(self.fork.clone())
    }

    fn answer(&self) -> fn(&CallEnd) -> (u16, Value) {
        |CallEnd { results, error }| match error {
            Some(error) => (error.status().as_u16(), json!({"error": error, "results": results})),
            None => (200, json!({"results": results, "fork": null})),
        }
    }
}

impl Answered for DecideTool {
    fn fork(&self) -> Option<String> {
        Some(self.fork.clone())
    }

    fn answer(&self) -> fn(&ForkView) -> (u16, Value) {
        |_| (200, Value::Null)
    }
}

impl Answered for Rebase {
    fn fork(&self) -> Option<String> {
        Some(self.fork.clone())
    }

    fn answer(&self) -> fn(&Reviewed) -> (u16, Value) {
        |reviewed| (200, json!({"rebased": reviewed.ids, "fork": null}))
    }
}

impl Answered for Amend {
    fn fork(&self) -> Option<String> {
        Some(self.fork.clone())
    }

    fn answer(&self) -> fn(&Reviewed) -> (u16, Value) {
        |reviewed| (200, json!({"change": reviewed.ids.first(), "fork": null}))
    }
}

impl Answered for AddComment {
    fn fork(&self) -> Option<String> {
        Some(self.fork.clone())
    }

    fn answer(&self) -> fn(&Reviewed) -> (u16, Value) {
        |reviewed| (200, json!({"comment": reviewed.ids.first(), "fork": null}))
    }
}

impl Answered for Propose {
    fn fork(&self) -> Option<String> {
        Some(self.fork.clone())
    }

    fn answer(&self) -> fn(&Reviewed) -> (u16, Value) {
        |reviewed| (200, json!({"suggestions": reviewed.ids, "fork": null}))
    }
}

impl Answered for NameVersion {
    fn answer(&self) -> fn(&Version) -> (u16, Value) {
        |version| (201, json!(VersionView::new(version.clone(), Vec::new())))
    }
}

impl Answered for Overwrite {
    fn answer(&self) -> fn(&Version) -> (u16, Value) {
        |before| (200, json!({"before": before.id}))
    }
}
