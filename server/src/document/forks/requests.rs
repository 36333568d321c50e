//! What a fork's owner and its writer ask for.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use yfork_content::{Format, Schema};
use yfork_forks::{OnConflict, Signature};

use super::view::{Outcome, RunError, RunNews};

/// What a run's writer does next.
#[derive(Debug, Serialize, Deserialize)]
pub enum RunStep {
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

impl RunStep {
    /// Ends a run whose writer is gone.
    pub fn interruption() -> Self {
        Self::Finish(RunEnd::new(Outcome::Failed, Some(RunError::interrupted())))
    }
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
    /// It reviews, so any operation but a comment is refused.
    pub only_comments: bool,
    /// For its comments.
    pub signature: Signature,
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
