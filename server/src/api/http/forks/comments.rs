//! Commenting on a fork, and suggesting by hand.

use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use yfork_forks::{TextSelection, Topic};

use crate::api::extract::{Json, Path};
use crate::api::state::AppState;
use crate::common::ApiError;
use crate::common::error::Failure;
use crate::document::forks::view::ForkView;
use crate::service::auth::Caller;
use crate::service::forks::ForkHandle;

/// With none of `replyTo`, `change`, `block` and `selection`, it is about the whole fork.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CommentRequest {
    /// Plain text, of up to 16 KiB.
    text: String,
    /// The id of the comment that it answers.
    reply_to: Option<String>,
    /// The id of a change or a suggestion.
    change: Option<String>,
    /// The id of a block.
    block: Option<String>,
    /// A phrase that occurs once in `block`.
    find: Option<String>,
    selection: Option<TextSelection>,
}

#[derive(Serialize, ToSchema)]
pub struct Commented {
    /// The new comment's id.
    comment: String,
    fork: ForkView,
}

/// Comment on a fork, or answer a comment
#[utoipa::path(
    post, path = "/v1/forks/{id}/comments", operation_id = "addComment", tag = "Review",
    request_body = CommentRequest,
    responses(
        (status = 200, description = "The comment's id", body = Commented),
        (status = 409, description = "`settled` or `closed`", body = Failure),
    ),
)]
pub async fn add(fork: ForkHandle, Json(request): Json<CommentRequest>) -> Result<Json<Commented>, ApiError> {
    let CommentRequest { text, reply_to, change, block, find, selection } = request;
    let topic = match (reply_to, change, block, find.filter(|find| !find.is_empty()), selection) {
        (None, None, None, None, None) => Topic::Fork,
        // A reply is about what its thread is about, so a change beside it adds nothing.
        (Some(comment), _, None, None, None) => Topic::Comment(comment),
        (None, Some(change), None, None, None) => Topic::Change(change),
        (None, None, Some(block), find, None) => Topic::Block(block, find),
        (None, None, None, None, Some(selection)) => Topic::Selection(selection),
        _ => {
            let rule =
                "give at most one of \"replyTo\", \"change\", \"block\" and \"selection\"; \"find\" needs \"block\"";
            return Err(ApiError::invalid_request(rule));
        }
    };
    let (comment, fork) = fork.comment(text, topic).await?;
    Ok(Json(Commented { comment, fork }))
}

/// Remove a comment
///
/// The fork's owner, and a reviewer with `write`, remove any comment with its replies. Others remove their own.
#[utoipa::path(
    delete, path = "/v1/forks/{id}/comments/{comment}", operation_id = "removeComment", tag = "Review",
    responses(
        (status = 200, description = "The fork", body = ForkView),
        (status = 409, description = "`closed`", body = Failure),
    ),
)]
pub async fn remove(
    State(state): State<AppState>,
    caller: Caller,
    Path((id, comment)): Path<(String, String)>,
) -> Result<Json<ForkView>, ApiError> {
    ForkHandle::find(&state, &caller, &id).await?.remove_comment(comment).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProposalRequest {
    selection: TextSelection,
    /// The plain text that is to take its place. An empty one deletes it.
    text: String,
}

#[derive(Serialize, ToSchema)]
pub struct Proposed {
    /// Empty if the text is the same.
    suggestions: Vec<String>,
    fork: ForkView,
}

/// Suggest text in place of selected words, with no model
#[utoipa::path(
    post, path = "/v1/forks/{id}/proposals", operation_id = "proposeText", tag = "Forks",
    request_body = ProposalRequest,
    responses(
        (status = 200, description = "The new suggestions", body = Proposed),
        (status = 409, description = "`busy` or `closed`", body = Failure),
    ),
)]
pub async fn propose(fork: ForkHandle, Json(request): Json<ProposalRequest>) -> Result<Json<Proposed>, ApiError> {
    let (suggestions, fork) = fork.propose(request.selection, request.text).await?;
    Ok(Json(Proposed { suggestions, fork }))
}
