//! Turns writes into statements.

use super::appends::Appends;
use super::{
    answers, authors, batches, contributions, documents, editors, forks, log, merges, outbox, removals, reviewers,
    state, usage, users, versions,
};
use crate::common::clock;
use crate::store::error::StoreError;
use crate::store::sql::{Sql, params};
use crate::store::write::{AuthorWrite, ForkWrite, VersionWrite, Write};

pub fn apply_all<'a>(
    db: &dyn Sql,
    writes: impl IntoIterator<Item = &'a Write>,
    appends: &mut dyn Appends,
) -> Result<(), StoreError> {
    let now = clock::now_millis();
    let mut added = Vec::new();
    for write in writes {
        match write {
            Write::Contribution(contribution) => added.push(contribution),
            write => apply(db, write, appends, now)?,
        }
    }
    appends.settle(db)?;
    contributions::add(db, added)
}

fn apply(db: &dyn Sql, write: &Write, appends: &mut dyn Appends, now: i64) -> Result<(), StoreError> {
    if let Write::Compact { doc, .. } | Write::EraseHistory { doc, .. } | Write::Delete { doc, .. } = write {
        appends.settle(db)?;
        appends.forget(db, doc)?;
        documents::lock(db, doc)?;
        editors::keep_last(db, doc)?;
    }
    match write {
        Write::Create { doc, retired } => documents::reset(db, doc, false, retired, now),
        Write::Append { doc, update, editors } => appends.append(db, doc, update, editors.new_last(), now),
        Write::Compact { doc, updates } => {
            versions::set_log_aside(db, doc)?;
            documents::replace_log(db, doc, updates, now)
        }
        Write::EraseHistory { doc, snapshot } => {
            answers::erase_bodies(db, doc)?;
            forks::erase_history(db, doc)?;
            merges::MERGE_TEXTS.erase_document(db, doc)?;
            versions::erase_document(db, doc)?;
            editors::merge_around(db, doc, "")?;
            documents::replace_log(db, doc, std::slice::from_ref(snapshot), now)
        }
        Write::Schema { doc, schema } => documents::set_schema(db, doc, schema),
        Write::Delete { doc, retired } => {
            answers::erase_document(db, doc)?;
            forks::erase_document(db, doc)?;
            merges::erase_document(db, doc)?;
            removals::REMOVALS.erase_document(db, doc)?;
            versions::erase_document(db, doc)?;
            authors::AUTHORS.erase_document(db, doc)?;
            editors::erase_document(db, doc)?;
            log::erase(db, doc)?;
            documents::reset(db, doc, true, retired, now)
        }
        Write::Title { doc, title } => documents::set_title(db, doc, title.as_deref(), now),
        Write::AgentToken(token) => users::add_agent_token(db, token),
        Write::Contribution(contribution) => contributions::add(db, vec![contribution]),
        Write::Revoke(revocation) => users::revoke(db, revocation),
        Write::Spend { user, day, tokens } => users::spend(db, user, *day, *tokens),
        Write::Usage(row) => usage::add(db, row),
        Write::EraseUser(user) => {
            let tables = [
                answers::erase_user,
                authors::erase_user,
                batches::erase_user,
                editors::erase_user,
                forks::erase_user,
                merges::erase_user,
                outbox::erase_user,
                reviewers::erase_user,
                contributions::erase_user,
                usage::erase_user,
                users::erase,
            ];
            tables.into_iter().try_for_each(|erase| erase(db, user))
        }
        Write::SettledTime(time) => state::set_settled_time(db, *time),
        Write::Authors(doc, write) => apply_to_authors(db, doc, write),
        Write::Batch(id, write) => batches::apply(db, id, write, now),
        Write::PruneBatches { created_before } => batches::prune(db, *created_before),
        Write::Fork(write) => apply_to_forks(db, write, now),
        Write::Outbox(write) => outbox::apply(db, write),
        Write::Version(doc, VersionWrite::Add { version, log_length, unless_after }) => {
            versions::add(db, doc, version, *log_length, unless_after.as_deref())
        }
        Write::Version(doc, VersionWrite::Remove { id }) => {
            documents::lock(db, doc)?;
            versions::remove(db, doc, id)?;
            editors::merge_around(db, doc, id)?;
            merges::erase_unversioned_text(db, doc)
        }
    }
}

fn apply_to_authors(db: &dyn Sql, doc: &str, write: &AuthorWrite) -> Result<(), StoreError> {
    match write {
        AuthorWrite::Deliver { first, author } => authors::deliver(db, doc, *first, author),
        AuthorWrite::Follow(edits) => authors::rewrite(db, doc, &|it| it.follow_all(edits)),
        AuthorWrite::Return(returned) => authors::assign(db, doc, returned),
        AuthorWrite::Inherit { original, authors: entries } => authors::inherit(db, doc, original, entries),
        AuthorWrite::Editor { at, user } => editors::add(db, doc, at, user),
        AuthorWrite::Creator(user) => editors::set_last(db, doc, user),
    }
}

fn apply_to_forks(db: &dyn Sql, write: &ForkWrite, now: i64) -> Result<(), StoreError> {
    match write {
        ForkWrite::Put { header, is_open, used_at, state } => forks::put(db, header, *is_open, *used_at, state),
        ForkWrite::Share { header, .. } => reviewers::set(db, header),
        ForkWrite::Participant { doc, fork, user } => reviewers::note_participant(db, doc, fork, user),
        ForkWrite::Erase { doc, fork } => {
            batches::erase_with_last_fork(db, fork)?;
            forks::erase(db, doc, fork)
        }
        ForkWrite::Records { doc, records } => {
            records.iter().try_for_each(|record| forks::write_record(db, doc, record))
        }
        ForkWrite::Memory { fork, memory } => forks::FORK_MEMORIES.put(db, params![fork, memory]),
        ForkWrite::Merge { doc, id, entry, merge } => merges::add(db, doc, id, entry, merge),
        ForkWrite::Removal { doc, number, record, oldest } => removals::add(db, doc, *number, record, *oldest),
        ForkWrite::Answer { key, user, answer } => answers::put(db, key, user, answer, now),
        ForkWrite::ForgetAnswer { key } => answers::forget(db, key),
        ForkWrite::Prune { closed_before, answered_before } => {
            forks::prune(db, *closed_before)?;
            answers::prune(db, *answered_before)
        }
    }
}
