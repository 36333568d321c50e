//! Every change that can be made to the store.

use bytes::Bytes;

use super::appends::Appends;
use super::outbox::{self, OutboxWrite};
use super::sql::{Sql, params};
use super::{ForkWrite, Revocation, StoreError, VersionWrite, documents, forks, users, versions};
use crate::common::{DocName, clock};

/// One change to the store. None can be refused for its content, so a failed one can be tried again.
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
    },
    /// Replaces the document's log with one update that holds all of it.
    Compact {
        doc: DocName,
        snapshot: Bytes,
    },
    /// Sets the editor's schema, as JSON.
    Schema {
        doc: DocName,
        schema: String,
    },
    /// Erases the document with all that belongs to it, but for its name and its state vector.
    Delete {
        doc: DocName,
        retired: Vec<u8>,
    },
    Revoke(Revocation),
    /// Adds model tokens to what a user has spent on a day, counted from the Unix epoch. Only the last day is kept.
    Spend {
        user: String,
        day: u32,
        tokens: u32,
    },
    /// Erases a user's forks and answers, and their name from the history.
    EraseUser(String),
    Fork(ForkWrite),
    Outbox(OutboxWrite),
    Version(DocName, VersionWrite),
}

impl Write {
    /// The bytes of the parts that can be large.
    pub fn content_size(&self) -> usize {
        match self {
            Self::Append { update: content, .. } | Self::Compact { snapshot: content, .. } => content.len(),
            Self::Fork(ForkWrite::Merge { merge, .. }) => merge.record.len() + merge.update.len(),
            Self::Fork(ForkWrite::Records { records, .. }) => {
                records.iter().flat_map(|record| &record.value).map(Vec::len).sum()
            }
            _ => 0,
        }
    }
}

pub fn apply_all<'a>(
    db: &dyn Sql,
    writes: impl IntoIterator<Item = &'a Write>,
    appends: &mut dyn Appends,
) -> Result<(), StoreError> {
    let now = clock::now_millis();
    writes.into_iter().try_for_each(|write| apply(db, write, appends, now))?;
    appends.settle(db)
}

fn apply(db: &dyn Sql, write: &Write, appends: &mut dyn Appends, now: i64) -> Result<(), StoreError> {
    match write {
        Write::Create { doc, retired } => documents::reset(db, doc, false, retired, now),
        Write::Append { doc, update } => appends.append(db, doc, update, now),
        Write::Compact { doc, snapshot } => {
            appends.settle(db)?;
            versions::set_log_aside(db, doc)?;
            documents::compact(db, doc, snapshot)
        }
        Write::Schema { doc, schema } => {
            db.execute("UPDATE documents SET schema = ?2 WHERE name = ?1", params![doc, schema])
        }
        Write::Delete { doc, retired } => {
            appends.settle(db)?;
            documents::erase_log(db, doc)?;
            forks::erase_document(db, doc)?;
            versions::erase_document(db, doc)?;
            documents::reset(db, doc, true, retired, now)
        }
        Write::Outbox(write) => outbox::apply(db, write),
        Write::Revoke(revocation) => users::revoke(db, revocation),
        Write::Spend { user, day, tokens } => users::spend(db, user, *day, *tokens),
        Write::EraseUser(user) => users::erase(db, user),
        Write::Version(doc, write) => versions::apply(db, doc, write),
        Write::Fork(write) => forks::apply(db, write, now),
    }
}
