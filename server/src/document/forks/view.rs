//! Forks as their owners and reviewers see them.

use std::collections::HashSet;
use std::sync::Arc;

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use yfork_content::{Dropped, Editor};
use yfork_forks::operations::ParseError;
use yfork_forks::{CallReport, CommentView, SuggestionView};

use super::permission::Standing;
use crate::common::{ApiError, DocName};
use crate::store::Reviewers;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Fork)]
pub struct ForkView {
    pub id: String,
    pub doc: DocName,
    pub owner: String,
    /// What the caller is to it.
    pub role: Standing,
    /// The owner's name, once they have shared it.
    pub owner_name: Option<String>,
    /// The agent that opened it for its owner.
    pub agent: Option<String>,
    /// Null for a reviewer.
    pub title: Option<String>,
    /// The id of the batch that it belongs to.
    pub batch: Option<String>,
    /// The name of the root in the Y.Doc that it changes.
    pub fragment: Option<String>,
    /// The kind of that root, which says whether a suggestion's content is HTML, plain text or JSON.
    pub editor: Option<Editor>,
    pub status: ForkStatus,
    pub created_at: String,
    /// The run that is going, or else the last one. Null for a reviewer.
    pub run: Option<RunView>,
    #[schema(value_type = Vec<SuggestionView>)]
    pub suggestions: Vec<Arc<SuggestionView>>,
    /// Oldest first. A closed fork keeps only those of a reviewer who rejected it.
    pub comments: Vec<CommentView>,
    pub reviewers: Reviewers,
    /// The reviewers who have accepted or rejected some of it.
    pub reviewed_by: Vec<Person>,
}

impl ForkView {
    /// Leaves out all that could tell a reviewer what was asked, or how a run went. A title may quote the prompt.
    pub fn hide_from_reviewer(&mut self) {
        (self.role, self.title, self.run) = (Standing::Reviewer, None, None);
        if self.status == ForkStatus::Error {
            let has_work = self.suggestions.iter().any(is_unsettled);
            self.status = if has_work { ForkStatus::Reviewing } else { ForkStatus::Open };
        }
    }
}

pub fn is_unsettled(suggestion: &Arc<SuggestionView>) -> bool {
    !suggestion.is_settled()
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Person {
    pub user: String,
    /// From their token.
    pub name: Option<String>,
}

impl ForkView {
    /// Once it has more settled suggestions than this, only a read of an open fork lists them all.
    const LISTED_SETTLED: usize = 16;

    /// Leaves out the settled suggestions that are no news, so that the answers of a long-lived fork do not grow.
    pub fn without_old(mut self, is_news: impl Fn(&SuggestionView) -> bool) -> Self {
        let settled = self.suggestions.iter().filter(|it| it.is_settled()).count();
        if settled > Self::LISTED_SETTLED && self.status != ForkStatus::Closed {
            self.suggestions.retain(|it| !it.is_settled() || is_news(it));
        }
        self
    }

    /// The fork for the answer to a request that settled these suggestions or changes.
    pub fn answering(self, ids: &[String]) -> Self {
        let ids: HashSet<&String> = ids.iter().collect();
        self.without_old(|it| ids.contains(&it.id) || it.changes.iter().any(|change| ids.contains(&change.id)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ForkStatus {
    Open,
    Thinking,
    Writing,
    Reviewing,
    Error,
    Closed,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = Run)]
pub struct RunView {
    /// Counts the fork's runs, from 1.
    pub number: u64,
    /// Null while the run is going.
    pub outcome: Option<Outcome>,
    pub prompt: Option<String>,
    pub model: Option<String>,
    pub reply: String,
    #[schema(value_type = Object)]
    pub usage: serde_json::Map<String, Value>,
    pub error: Option<RunError>,
    /// Whether `prompt` is a question, which `reply` answers in Markdown.
    #[serde(default)]
    pub question: bool,
    /// Whether work is left that `/resume` can carry on once the run has ended.
    #[serde(default)]
    pub resumable: bool,
    /// Null unless the work is done in parts.
    #[serde(default)]
    pub progress: Option<RunProgress>,
    /// The blocks that the answer to a question cites.
    #[serde(default)]
    pub references: Vec<BlockReference>,
    /// The calls of the app's tools.
    #[serde(default)]
    pub tools: Vec<AppToolCall>,
}

/// How many parts of a long job are finished.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = Progress)]
pub struct RunProgress {
    pub done: usize,
    pub total: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BlockReference {
    /// What stands for the block in the reply, between square brackets.
    pub label: String,
    /// The block's id.
    pub block: String,
}

/// One call of a tool that `--tool-server` offers.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AppToolCall {
    pub id: String,
    pub name: String,
    /// The tool's name for people.
    pub title: String,
    #[schema(value_type = Object)]
    pub input: Value,
    pub state: ToolState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ToolState {
    /// It needs the owner's approval.
    Waiting,
    Running,
    Done,
    Failed,
    Declined,
}

/// News from a run's writer.
#[derive(Debug, Serialize, Deserialize)]
pub enum RunNews {
    Progress(RunProgress),
    Cited(BlockReference),
    /// A new call, or the new state of an earlier one.
    Tool(AppToolCall),
}

impl RunView {
    pub fn note(&mut self, news: RunNews) {
        match news {
            RunNews::Progress(progress) => self.progress = Some(progress),
            RunNews::Cited(reference) => self.references.push(reference),
            RunNews::Tool(call) => match self.tools.iter_mut().find(|known| known.id == call.id) {
                Some(known) => *known = call,
                None => self.tools.push(call),
            },
        }
    }

    /// Lets a waiting tool call run, or declines it. Giving the same answer again changes nothing.
    pub fn decide(&mut self, call: &str, approve: bool) -> Result<(), ApiError> {
        let call = self.tools.iter_mut().find(|known| known.id == call);
        let call = call.ok_or_else(|| ApiError::not_found("not_found", "the run has no such tool call"))?;
        match call.state {
            ToolState::Waiting => call.state = if approve { ToolState::Running } else { ToolState::Declined },
            state if (state == ToolState::Declined) != approve => {}
            _ => return Err(ApiError::conflict("not_waiting", "the tool call is no longer waiting for approval")),
        }
        Ok(())
    }

    pub fn end(&mut self, outcome: Outcome, error: Option<RunError>) {
        (self.outcome, self.error) = (Some(outcome), error);
        self.resumable &= outcome != Outcome::Done;
        for call in &mut self.tools {
            call.state = match call.state {
                ToolState::Waiting => ToolState::Declined,
                ToolState::Running => ToolState::Failed,
                state => state,
            };
        }
    }

    /// Forgets every word that the owner or the model wrote.
    pub fn erase_words(&mut self) {
        self.prompt = None;
        self.erase_answers();
    }

    /// Forgets all that may quote the document. The prompt is the owner's own.
    pub fn erase_quotations(&mut self) {
        self.erase_answers();
        self.error.iter_mut().for_each(|error| error.message = "the message was erased with the history".into());
    }

    fn erase_answers(&mut self) {
        (self.reply, self.resumable) = (String::new(), false);
        self.references.clear();
        self.tools.clear();
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Done,
    Stopped,
    Refused,
    Truncated,
    StepLimit,
    Failed,
}

/// What went wrong with a run, a tool call or one operation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RunError {
    pub code: String,
    pub message: String,
}

impl RunError {
    pub fn new(code: &str, message: impl ToString) -> Self {
        Self { code: code.to_owned(), message: message.to_string() }
    }

    pub fn interrupted() -> Self {
        Self::new("interrupted", "the server interrupted the run; what it had finished is kept, and you can retry")
    }

    /// The status of a request whose tool call broke off for this reason.
    pub fn status(&self) -> StatusCode {
        match self.code.as_str() {
            "too_large" => StatusCode::PAYLOAD_TOO_LARGE,
            "interrupted" => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        }
    }

    pub fn is_truncation(&self) -> bool {
        self.code == "truncated"
    }
}

impl From<ApiError> for RunError {
    fn from(error: ApiError) -> Self {
        Self::new(&error.code, error.message)
    }
}

impl From<ParseError> for RunError {
    fn from(error: ParseError) -> Self {
        let code = match error {
            ParseError::Truncated => "truncated",
            ParseError::InvalidJson { .. } | ParseError::NoOperations | ParseError::MisplacedOption(_) => {
                "invalid_json"
            }
            ParseError::TooLarge | ParseError::TooMany | ParseError::TooDeep => "too_large",
        };
        Self::new(code, error)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct OperationResult {
    pub ok: bool,
    /// What the operation made; empty if it changed nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestions: Option<Vec<String>>,
    /// The id of the comment that it made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// What the operation left out or simplified, if anything.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<Dropped>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<RunError>,
}

/// How a tool call ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CallEnd {
    /// One for each finished operation.
    pub results: Vec<OperationResult>,
    /// Why the input could not be read to its end. A stop is not an error.
    pub error: Option<RunError>,
}

impl From<CallReport> for CallEnd {
    fn from(report: CallReport) -> Self {
        let results = report.results.into_iter().map(|result| OperationResult {
            ok: result.is_ok(),
            error: result.as_ref().err().map(|error| RunError::new(error.code(), error)),
            dropped: result.as_ref().map(|made| made.dropped.clone()).unwrap_or_default(),
            comment: result.as_ref().ok().and_then(|made| made.comment.clone()),
            suggestions: result.ok().map(|made| made.suggestions),
        });
        Self { results: results.collect(), error: report.error.map(RunError::from) }
    }
}

/// The answer to an accept.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Accepted {
    pub accepted: Vec<String>,
    pub skipped: Vec<String>,
    /// The Yjs update of the accept's own transaction, in base64.
    pub update: String,
    pub fork: ForkView,
}

/// One accept in a document's history. All its readers see it, so it tells nothing of the fork.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Merge)]
pub struct MergeView {
    pub id: String,
    /// The fork's owner. Null once they have been erased.
    pub user: Option<String>,
    pub name: Option<String>,
    /// The owner or a reviewer. Null once they have been erased.
    pub accepted_by: Option<String>,
    pub accepted_by_name: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub accepted_at: String,
    pub blocks: Vec<String>,
    /// Whether a reviewer reworded any of what the model wrote. Left out if not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub amended: bool,
    /// The merge that this one takes back.
    pub reverts: Option<String>,
}
