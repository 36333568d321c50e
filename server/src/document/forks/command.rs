//! What a document's task is asked about its forks, and what it answers. Whoever asks has checked access.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use yfork_content::{Format, Schema};
use yfork_forks::{BlockPage, ForkOptions, OnConflict, ReadQuery};

use super::state::{ForkState, Receipt};
use super::view::{CallEnd, Fork, Outcome, RunError, RunNews};

/// Tells a run from the fork's earlier and later ones.
pub type RunId = u64;

#[derive(Debug, Serialize, Deserialize)]
pub struct Command {
    pub fork: String,
    pub request: Request,
}

impl Command {
    /// The run that it begins, and the command that interrupts that run.
    pub fn begins_run(&self) -> Option<(RunId, Self)> {
        let Request::BeginRun { run, .. } = self.request else { return None };
        Some((run, Self { fork: self.fork.clone(), request: Request::Run(run, interruption()) }))
    }

    /// Its share of the document's mailbox, in bytes.
    pub fn weight(&self) -> usize {
        match &self.request {
            Request::Run(_, Step::Write(input)) => input.len() + 256,
            _ => 4096,
        }
    }

    /// Whether a successful reply waits until all that the document has queued is on disk. A refusal always does.
    pub fn is_durable(&self) -> bool {
        match &self.request {
            Request::Get | Request::Schema | Request::Peek(..) => false,
            Request::BeginRun { only_call, .. } => only_call.is_none(),
            Request::Run(_, step) => matches!(step, Step::EndCall | Step::Finish(_)),
            _ => true,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// With the record of a merge, the new fork proposes its inverse.
    Open {
        state: Box<ForkState>,
        options: Box<ForkOptions>,
        revert: Option<Vec<u8>>,
    },
    Get,
    Schema,
    /// Does nothing, and so answers once what came before it can be read from the store.
    Saved,
    Read(ReadQuery),
    /// A read that belongs to no fork.
    Peek(Box<ForkOptions>, ReadQuery),
    /// With `only_call`, the run consists of that one call, and ends with it.
    BeginRun {
        run: RunId,
        start: RunStart,
        only_call: Option<CallOptions>,
    },
    Run(RunId, Step),
    Stop,
    DecideTool {
        call: String,
        approve: bool,
    },
    Accept {
        request: AcceptRequest,
        user_name: Option<String>,
    },
    Reject(Option<Vec<String>>),
    Rebase(Vec<String>),
    /// Closes the fork unless it was used after this time.
    Expire {
        unused_since: i64,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Step {
    BeginCall(CallOptions),
    Write(Bytes),
    EndCall,
    Reply(String),
    Withdraw(Vec<String>),
    /// Takes back all that was suggested since the last prompt, and brings back what that replaced.
    ReturnToRetryPoint,
    Report(RunNews),
    /// Replaces what the fork remembers for its next run.
    Remember(Value),
    Finish(RunEnd),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Done,
    Fork(Box<Fork>),
    Schema(Schema),
    Page(BlockPage),
    Call(CallEnd),
    /// A repeated accept has no `update`: it is stored with the merge.
    Accepted {
        receipt: Receipt,
        update: Option<Vec<u8>>,
        fork: Box<Fork>,
    },
    /// The suggestions that were rejected, or that a rebase made.
    Reviewed {
        ids: Vec<String>,
        fork: Box<Fork>,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunStart {
    pub prompt: Option<String>,
    pub model: Option<String>,
    /// Replaces the fork's stored conversation.
    pub memory: Option<Value>,
    /// It works on the last prompt again, as a retry or a resume does, so the retry point stays where it is.
    pub same_prompt: bool,
    pub question: bool,
    pub resumable: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunEnd {
    pub outcome: Outcome,
    pub error: Option<RunError>,
    /// An object, or null to leave it as it is.
    pub usage: Value,
    /// Replaces the fork's stored conversation.
    pub memory: Option<Value>,
}

impl RunEnd {
    pub fn new(outcome: Outcome, error: Option<RunError>) -> Self {
        Self { outcome, error, ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CallOptions {
    /// How the operations write their blocks.
    pub format: Format,
    /// The read that they were made from.
    pub base: Option<String>,
}

// A misspelt "suggestions" would otherwise accept everything.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AcceptRequest {
    /// Without ids it accepts all, and closes the fork unless some were skipped.
    pub suggestions: Option<Vec<String>>,
    #[serde(default)]
    pub on_conflict: OnConflict,
    /// The schema of the reviewer's editor. Nothing is accepted unless all that would be written fits it.
    pub schema: Option<Schema>,
}

pub fn interruption() -> Step {
    Step::Finish(RunEnd::new(Outcome::Failed, Some(RunError::interrupted())))
}
