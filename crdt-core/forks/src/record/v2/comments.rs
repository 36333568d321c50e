//! The records of a fork's comments.

use super::content::{StoredId, each};
use crate::api::Signature;
use crate::error::ForkError;
use crate::fork::{Comment, CommentSubject, Comments};
use crate::record::json::{damaged, decode};
use crate::record::pending::PendingRecords;
use serde::{Deserialize, Serialize};

/// Followed by a comment's number, or by `LAST`.
pub const COMMENT: &str = "comment";
/// The greatest number that was given.
const LAST: &str = "last";

#[derive(Serialize, Deserialize)]
struct StoredComment {
    user: String,
    name: Option<String>,
    agent: Option<String>,
    model: Option<String>,
    created_at: String,
    text: String,
    reply_to: Option<u64>,
    retractable: bool,
    block: Option<String>,
    element: Option<StoredId>,
    quote: Option<String>,
    words: Vec<StoredId>,
    change: Option<String>,
}

fn key(name: impl std::fmt::Display) -> String {
    format!("{COMMENT}/{name}")
}

pub fn save_comments(fork: &str, comments: &mut Comments, records: &mut PendingRecords) {
    for number in comments.take_unsaved() {
        records.set(fork, key(number), comments.get(number).cloned().map(StoredComment::from));
        records.set(fork, key(LAST), Some(comments.last_number()));
    }
}

/// Restores the record whose key ends in `name`.
pub fn read_comment(name: &str, value: &[u8], comments: &mut Comments) -> Result<(), ForkError> {
    if name == LAST {
        comments.restore_last_number(decode(COMMENT, value)?);
    } else {
        comments.restore(name.parse().map_err(|_| damaged(COMMENT))?, decode::<StoredComment>(COMMENT, value)?.into());
    }
    Ok(())
}

impl From<Comment> for StoredComment {
    fn from(Comment { by, text, reply_to, subject, is_retractable: retractable }: Comment) -> Self {
        let Signature { user, name, agent, model, created_at } = by;
        let CommentSubject { block, element, quote, words, change } = subject;
        let (element, words) = (element.as_ref().map(Into::into), each(&words));
        Self { user, name, agent, model, created_at, text, reply_to, retractable, block, element, quote, words, change }
    }
}

impl From<StoredComment> for Comment {
    fn from(stored: StoredComment) -> Self {
        let StoredComment { user, name, agent, model, created_at, text, reply_to, block, quote, change, .. } = stored;
        let (element, words) = (stored.element.map(Into::into), each(stored.words));
        Self {
            by: Signature { user, name, agent, model, created_at },
            text,
            reply_to,
            subject: CommentSubject { block, element, quote, words, change },
            is_retractable: stored.retractable,
        }
    }
}
