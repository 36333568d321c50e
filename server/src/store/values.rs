//! What reads give and writes carry. Times are milliseconds since the Unix epoch.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use yfork_forks::Record;

use crate::common::DocName;
use crate::common::ids::hex_hash;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Existence {
    #[default]
    Missing,
    Present,
    Deleted,
}

#[derive(Debug, Default)]
pub struct StoredDocument {
    pub existence: Existence,
    /// The whole log, oldest first. Every checksum has been verified.
    pub updates: Vec<Bytes>,
    pub schema: Option<String>,
    pub title: Option<String>,
    /// The encoded state vector of the deleted documents of this name, or nothing.
    pub retired: Vec<u8>,
}

/// Tells a document's stored state from all its earlier ones, without reading its log. It may also change while the
/// content does not, as when the log is compacted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revision {
    pub updated_at: i64,
    pub update_count: i64,
    pub log_bytes: i64,
    pub first_row: i64,
    pub schema: Option<String>,
}

/// What can be known of a document without reading its log.
#[derive(Debug, Default)]
pub struct DocumentInfo {
    pub existence: Existence,
    pub schema: Option<String>,
    pub title: Option<String>,
    /// The id of the version that the last restore made.
    pub last_restore: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct ListQuery {
    pub prefix: String,
    /// Only names that sort after this one.
    pub after: String,
    pub changed_since: i64,
    pub include_deleted: bool,
    pub limit: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    pub name: String,
    pub title: Option<String>,
    pub updated_at: i64,
    pub updated_by: Option<String>,
    pub deleted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// Later ones sort later.
    pub id: String,
    pub created_at: i64,
    pub kind: VersionKind,
    pub name: Option<String>,
}

/// Why a version was made. All but `named` hold the state just before a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum VersionKind {
    Automatic,
    Accept,
    Restore,
    Named,
    Replace,
}

/// Whose a fork is, and where.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForkHeader {
    pub id: String,
    pub doc: DocName,
    pub owner: String,
    pub agent: Option<String>,
    pub reviewers: Reviewers,
    pub batch: Option<String>,
}

/// One review of forks in many documents.
#[derive(Clone, Debug)]
pub struct StoredBatch {
    pub id: String,
    pub owner: String,
    pub agent: Option<String>,
    pub title: Option<String>,
    pub created_at: i64,
    pub is_closed: bool,
    pub reviewers: Reviewers,
    /// The accept that has begun and not ended, as JSON.
    pub accepting: Option<String>,
    /// What the last accept asked for, as JSON.
    pub accepted: Option<String>,
}

/// A fork in a batch.
#[derive(Clone, Debug)]
pub struct BatchMember {
    pub header: ForkHeader,
    pub is_open: bool,
}

/// Whom a fork is shared with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Reviewers {
    /// The ids of users, sorted.
    pub users: Vec<String>,
    /// Whether all who have `write` in the document review it too.
    pub writers: bool,
}

impl Reviewers {
    /// In a table, it stands for the writers in the place of a user's id, which is never empty.
    pub(super) const WRITERS: &str = "";

    pub(super) fn from_rows(rows: impl Iterator<Item = String>) -> Self {
        let (writers, users): (Vec<_>, _) = rows.partition(|user| user == Self::WRITERS);
        Self { users, writers: !writers.is_empty() }
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = &str> {
        self.users.iter().map(String::as_str).chain(self.writers.then_some(Self::WRITERS))
    }

    pub fn is_empty(&self) -> bool {
        self.users.is_empty() && !self.writers
    }

    /// Those who are not among `others`.
    pub fn without(&self, others: &Self) -> Self {
        let users = self.users.iter().filter(|user| !others.users.contains(user)).cloned().collect();
        Self { users, writers: self.writers && !others.writers }
    }
}

/// A document's open forks.
#[derive(Debug, Default)]
pub struct StoredForks {
    /// Each with its state.
    pub forks: Vec<(ForkHeader, String)>,
    pub records: Vec<Record>,
    /// The ids of the forks that are left out, because a row of theirs is damaged or lost.
    pub damaged: Vec<String>,
    /// The records of what its accepts and restores deleted, each with its number.
    pub removals: Vec<(i64, Vec<u8>)>,
}

/// What the history shows of a merge. Who made it is apart from the rest, so that it can be erased.
#[derive(Clone, Debug)]
pub struct MergeEntry {
    pub user: Option<String>,
    pub user_name: Option<String>,
    pub accepted_by: Option<String>,
    pub accepted_by_name: Option<String>,
    /// JSON.
    pub summary: String,
}

/// The parts of a merge that hold text. They last only while a version at least as old as the merge does.
#[derive(Clone, Debug)]
pub struct StoredMerge {
    /// What a revert needs.
    pub record: Vec<u8>,
    pub update: Vec<u8>,
}

/// The answer to a request with an `Idempotency-Key`.
#[derive(Clone, Debug)]
pub struct KeptAnswer {
    /// The hash of the request's path and query.
    pub target: Vec<u8>,
    /// None if the request's body was not read to its end.
    pub body_hash: Option<Vec<u8>>,
    pub status: u16,
    /// JSON, with null in the place of `fork`.
    pub body: String,
    pub fork: Option<String>,
}

/// A webhook event that is still to be delivered.
#[derive(Clone, Debug)]
pub struct OutboxEvent {
    pub id: String,
    pub kind: &'static str,
    pub doc: DocName,
    /// Whom the body names, for erasure.
    pub user: Option<String>,
    pub due: i64,
    pub body: String,
}

impl OutboxEvent {
    pub const DOC_CHANGED: &str = "doc.changed";
}

/// An event that a claim took.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claimed {
    pub id: String,
    pub body: String,
    /// Including the one to be made now.
    pub attempts: u32,
}

/// Stands for a user in rows that only have to recognise them. So a revocation outlasts their erasure, and a row that
/// is written just after it names nobody.
pub fn pseudonym(user: &str) -> String {
    hex_hash(user, 32)
}

/// Ends a user's tokens, in one document or everywhere.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revocation {
    /// The user's [`pseudonym`].
    pub user: String,
    pub doc: Option<String>,
    /// Tokens issued until this time, since the Unix epoch.
    pub until: Duration,
}

/// An identity provider's token that an MCP client has shown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentToken {
    pub hash: [u8; 32],
    /// Since the Unix epoch.
    pub expires_at: Duration,
}

/// Bytes that a user has sent to a document.
#[derive(Clone, Debug)]
pub struct Contribution {
    /// The user's [`pseudonym`].
    pub user: String,
    pub doc: DocName,
    pub bytes: u64,
    /// Days since the Unix epoch if this created the document, and otherwise 0.
    pub created_on: u32,
}

/// What counts against one user's limits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    pub bytes: u64,
    pub documents_today: u64,
}

/// What one user of one tenant spent on one model in a day.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UsageRow {
    /// Days since the Unix epoch.
    pub day: u32,
    pub tenant: Option<String>,
    /// None for users who were erased.
    pub user: Option<String>,
    pub model: String,
    pub runs: u64,
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub output_tokens: u64,
}
