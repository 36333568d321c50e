//! Every read and write, one module for each subject.

pub mod answers;
pub mod appends;
pub mod apply;
pub mod authors;
pub mod batches;
pub mod checked;
pub mod contributions;
pub mod documents;
pub mod editors;
pub mod forks;
pub mod log;
pub mod merges;
pub mod outbox;
pub mod record;
pub mod removals;
pub mod reviewers;
pub mod state;
pub mod usage;
pub mod users;
pub mod versions;

/// The tables that hold users' data, which a backup copies. A table comes after those that its rows refer to.
pub static ALL: &[&checked::CheckedTable] = &[
    &documents::DOCUMENTS,
    &log::LOG,
    &log::JOURNAL,
    &versions::VERSION_LOGS,
    &versions::VERSIONS,
    &authors::AUTHORS,
    &editors::EDITORS,
    &editors::LAST_EDITORS,
    &batches::BATCHES,
    &batches::BATCH_REVIEWERS,
    &forks::FORKS,
    &forks::FORK_RECORDS,
    &forks::FORK_MEMORIES,
    &reviewers::FORK_REVIEWERS,
    &merges::MERGES,
    &merges::MERGE_TEXTS,
    &removals::REMOVALS,
    &answers::ANSWERS,
    &outbox::OUTBOX,
    &outbox::OUTBOX_USERS,
    &users::REVOCATIONS,
    &users::SPENDING,
    &users::AGENT_TOKENS,
    &contributions::CONTRIBUTIONS,
    &usage::USAGE,
];
