//! Every change that can be made to the store, as plain data. Times are milliseconds since the Unix epoch.

use std::sync::Arc;

use bytes::Bytes;
use yfork_forks::Record;
use yfork_yjs::history::ItemCopy;
use yrs::ID;

use super::authorship::{Author, AuthoredItems};
use super::values::{
    AgentToken, Contribution, ForkHeader, KeptAnswer, MergeEntry, OutboxEvent, Reviewers, Revocation, StoredMerge,
    UsageRow, Version,
};
use crate::common::{DocName, User};

/// An upload may bring thousands of clients, and the row of each takes as long to write as so many bytes.
const AUTHOR_ROW_BYTES: usize = 2048;

/// Writes that are stored together or not at all.
#[derive(Debug, Default)]
pub struct Batch {
    pub ticket: Ticket,
    pub writes: Vec<Write>,
    /// The batch is left out unless this is still its document's epoch.
    pub epoch: Option<Epoch>,
    /// Whether the epoch ends with this batch.
    pub is_last: bool,
}

/// A batch's place in the order of writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub u64);

/// One node's time as the only writer of a document. Numbers only grow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Epoch {
    pub doc: DocName,
    pub number: u64,
}

#[derive(Clone, Debug)]
pub enum Write {
    /// Makes an empty document, or revives a deleted one. `retired` replaces what `Delete` left.
    Create {
        doc: DocName,
        retired: Vec<u8>,
    },
    /// Adds a Yjs update to the document's log.
    Append {
        doc: DocName,
        update: Bytes,
        editors: Editors,
    },
    /// Replaces the document's log with shorter updates that hold all of it. This also heals a damaged document.
    Compact {
        doc: DocName,
        updates: Vec<Bytes>,
    },
    /// Like `Compact`, and erases whatever else may hold the document's earlier text: its versions, its merges' text,
    /// its closed and damaged forks, and the conversations and stored answers of its open forks.
    EraseHistory {
        doc: DocName,
        snapshot: Bytes,
    },
    /// Sets the editor's schema, as JSON.
    Schema {
        doc: DocName,
        schema: String,
    },
    Title {
        doc: DocName,
        title: Option<String>,
    },
    /// Erases the document with all that belongs to it, but for its name and its state vector.
    Delete {
        doc: DocName,
        retired: Vec<u8>,
    },
    Revoke(Revocation),
    AgentToken(AgentToken),
    /// Adds to a user's share of a document.
    Contribution(Contribution),
    /// Adds model tokens to what a user has spent on a day, counted from the Unix epoch. Only the last day is kept.
    Spend {
        user: String,
        day: u32,
        tokens: u32,
    },
    /// Adds to the row of the same day, tenant, user and model.
    Usage(UsageRow),
    /// Erases a user's forks and answers, and their name from the history and from the usage.
    EraseUser(String),
    /// Keeps the time by which things age, so that the next start can tell how far the clock has moved.
    SettledTime(i64),
    Authors(DocName, AuthorWrite),
    /// Changes the batch of forks that has this id.
    Batch(String, BatchWrite),
    /// Deletes the batches from before a time that have no forks.
    PruneBatches {
        created_before: i64,
    },
    Fork(ForkWrite),
    Outbox(OutboxWrite),
    Version(DocName, VersionWrite),
}

impl Write {
    /// The bytes of the parts that can be large.
    pub fn content_size(&self) -> usize {
        match self {
            Self::Append { update, .. } => update.len(),
            Self::Compact { updates, .. } => updates.iter().map(Bytes::len).sum(),
            Self::EraseHistory { snapshot, .. } => snapshot.len(),
            Self::Fork(ForkWrite::Merge { merge, .. }) => merge.record.len() + merge.update.len(),
            Self::Fork(ForkWrite::Records { records, .. }) => {
                records.iter().flat_map(|record| &record.value).map(Vec::len).sum()
            }
            Self::Authors(..) => AUTHOR_ROW_BYTES,
            _ => 0,
        }
    }
}

/// Who made an update.
#[derive(Clone, Debug, Default)]
pub struct Editors {
    pub users: Vec<User>,
    /// False if the last of them also came last in the update before.
    pub is_last_new: bool,
}

impl Editors {
    pub fn new_last(&self) -> Option<&str> {
        self.users.last().filter(|_| self.is_last_new).map(|user| &*user.id)
    }
}

#[derive(Clone, Debug)]
pub enum AuthorWrite {
    /// The items of one client, from `first` on, are this author's.
    Deliver { first: ID, author: Author },
    /// Gives the copies that each of these edits made the authors of their originals.
    Follow(Vec<Vec<ItemCopy>>),
    /// Gives text that has come back the authors that it had.
    Return(Vec<AuthoredItems>),
    /// Replaces the document's authors with those that were read from another, whose items it has.
    Inherit { original: DocName, authors: Vec<(ID, Author)> },
    /// Names a user in the first version whose id sorts after `at`.
    Editor { at: String, user: User },
    /// The last editor of a document that has had no `Append`.
    Creator(Arc<str>),
}

#[derive(Clone, Debug)]
pub enum ForkWrite {
    /// Keeps the record of what an edit deleted, and drops those whose number is below `oldest`.
    Removal {
        doc: DocName,
        number: i64,
        record: Vec<u8>,
        oldest: i64,
    },
    /// Storing a fork as closed also erases its records and its memory. The records that a document's forks share go
    /// with the last open one.
    Put {
        header: ForkHeader,
        is_open: bool,
        used_at: i64,
        state: String,
    },
    /// Stores the header's reviewers. `added` are those who were not reviewers before.
    Share {
        header: ForkHeader,
        added: Reviewers,
    },
    /// Notes that the fork holds the name of a user who is not its owner, so that their erasure finds it.
    Participant {
        doc: DocName,
        fork: String,
        user: String,
    },
    /// Erases a fork, whether or not it can be read.
    Erase {
        doc: DocName,
        fork: String,
    },
    Records {
        doc: DocName,
        records: Vec<Record>,
    },
    /// The assistant's conversation. It is apart from the state, which is rewritten far more often.
    Memory {
        fork: String,
        memory: String,
    },
    /// The merge counts as being as old as the document's newest version, so the accept's version comes first.
    Merge {
        doc: DocName,
        id: String,
        entry: MergeEntry,
        merge: StoredMerge,
    },
    /// Replaces an earlier answer with the same key.
    Answer {
        key: Vec<u8>,
        user: String,
        answer: KeptAnswer,
    },
    ForgetAnswer {
        key: Vec<u8>,
    },
    Prune {
        closed_before: i64,
        answered_before: i64,
    },
}

#[derive(Clone, Debug)]
pub enum BatchWrite {
    Create {
        owner: String,
        agent: Option<String>,
        title: Option<String>,
    },
    Share(Reviewers),
    BeginAccept(String),
    /// Does nothing unless `accepting` is still the accept that has begun.
    EndAccept {
        accepting: String,
        accepted: String,
    },
    ForgetAccept,
    /// Also erases the title.
    Close,
}

#[derive(Clone, Debug)]
pub enum VersionWrite {
    /// Does nothing if the document has an earlier version whose id sorts after `unless_after`.
    Add { version: Version, log_length: usize, unless_after: Option<String> },
    /// Also erases the text of the merges that are older than every version left.
    Remove { id: String },
}

#[derive(Clone, Debug)]
pub enum OutboxWrite {
    /// A `doc.changed` replaces the document's earlier ones, except the oldest if that is still untried. So a dead
    /// receiver leaves at most two for a document, and steady typing cannot put the delivery off.
    Add(OutboxEvent),
    /// Names a user in a `doc.changed`, or in whichever replaces it.
    Mention {
        id: String,
        doc: DocName,
        user: Arc<str>,
    },
    /// Takes the `limit` longest-due events, counts an attempt for each, and keeps them from others until `until`.
    Claim {
        claim: String,
        now: i64,
        until: i64,
        limit: u32,
    },
    Postpone {
        id: String,
        due: i64,
    },
    Remove {
        id: String,
    },
}
