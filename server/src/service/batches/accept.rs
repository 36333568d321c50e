//! Checking a batch's accept in all its documents, and telling what came of it.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use yfork_forks::{OnConflict, Status};

use super::applying::{self, BegunAccept, ForkPart};
use super::handle::{BatchHandle, in_document, run_all};
use super::view::{BatchEntry, BatchView};
use crate::common::{ApiError, DocName};
use crate::document::commands::{CheckAccept, CheckedAccept};
use crate::document::forks::permission::ForkAction;
use crate::document::{CommandError, no_such_fork};
use crate::store::BatchMember;

// A misspelt "forks" would otherwise accept everything.
#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BatchAcceptRequest {
    /// For each fork's id, the ids of the suggestions or changes to accept. Without it, all of every fork.
    forks: Option<HashMap<String, Vec<String>>>,
    #[serde(default)]
    on_conflict: OnConflict,
}

#[derive(Serialize, ToSchema)]
pub struct BatchAccepted {
    accepted: Vec<BatchEntry>,
    /// What was stale, or was settled or replaced before its document's turn came.
    skipped: Vec<BatchEntry>,
    batch: BatchView,
}

pub enum BatchAcceptOutcome {
    Accepted(Box<BatchAccepted>),
    /// Nothing was accepted, because of these.
    Stale(Vec<BatchEntry>),
}

/// Changes no document unless all pass the check. An accept that has closed the batch is answered again.
pub async fn accept(mut batch: BatchHandle, request: BatchAcceptRequest) -> Result<BatchAcceptOutcome, ApiError> {
    let mut lock = batch.lock().await?;
    batch.permit(ForkAction::Accept)?;
    if !(batch.stored.is_closed && batch.stored.accepted.is_some()) {
        batch.require_open()?;
        let takes_all = request.forks.is_none();
        let checked = check(&batch, request.forks).await?;
        if request.on_conflict == OnConflict::Fail {
            let stale = Vec::from_iter(checked.iter().flat_map(|(part, it)| entries(part, &it.stale)));
            if !stale.is_empty() {
                return Ok(BatchAcceptOutcome::Stale(stale));
            }
            refuse_overlap(&checked)?;
        }
        if takes_all && only_repeats_skips(&batch, &checked)? {
            return last_accept(&batch).await.map(Box::new).map(BatchAcceptOutcome::Accepted);
        }
        let parts = checked.into_iter().map(|(part, _)| part).collect();
        let accept = BegunAccept { user: batch.caller.user.clone(), user_name: batch.caller.name.clone(), parts };
        lock = applying::begin(&batch.state, &batch.stored.id, accept, lock).await?;
        batch.reload().await?;
    }
    drop(lock);
    last_accept(&batch).await.map(Box::new).map(BatchAcceptOutcome::Accepted)
}

async fn check(
    batch: &BatchHandle,
    named: Option<HashMap<String, Vec<String>>>,
) -> Result<Vec<(ForkPart, CheckedAccept)>, ApiError> {
    let is_chosen = |it: &&BatchMember| named.as_ref().map_or(it.is_open, |named| named.contains_key(&it.header.id));
    let chosen = Vec::from_iter(batch.members.iter().filter(is_chosen));
    if named.as_ref().is_some_and(|named| named.len() > chosen.len()) {
        return Err(no_such_fork());
    }
    batch.require_for_all(chosen.iter().copied(), ForkAction::Accept).await?;
    let checks = chosen.iter().map(|BatchMember { header, .. }| {
        check_fork(batch, &header.doc, &header.id, named.as_ref().and_then(|named| named.get(&header.id).cloned()))
    });
    run_all(checks.collect()).await
}

async fn check_fork(
    batch: &BatchHandle,
    doc: &DocName,
    fork: &str,
    ids: Option<Vec<String>>,
) -> Result<(ForkPart, CheckedAccept), ApiError> {
    let checked = match batch.state.documents.call(doc, CheckAccept { fork: fork.into(), ids: ids.clone() }).await {
        Err(CommandError::ForkClosed) => CheckedAccept::default(),
        checked => checked.map_err(|error| in_document(doc, error.into()))?,
    };
    let ids = ids.unwrap_or_else(|| [&checked.sound[..], &checked.stale].concat());
    Ok((ForkPart { fork: fork.into(), doc: doc.clone(), ids }, checked))
}

fn last_parts(batch: &BatchHandle) -> Result<Vec<ForkPart>, ApiError> {
    Ok(batch.stored.accepted.as_deref().map(applying::decode).transpose()?.unwrap_or_default())
}

/// Whether all that is left is what the last accept skipped, as when its answer was lost and it is sent again.
fn only_repeats_skips(batch: &BatchHandle, checked: &[(ForkPart, CheckedAccept)]) -> Result<bool, ApiError> {
    let last = last_parts(batch)?;
    let asked = HashSet::<_>::from_iter(last.iter().flat_map(|part| part.ids.iter().map(|id| (&part.fork, id))));
    let was_skipped = |(part, it): &(ForkPart, CheckedAccept)| {
        it.sound.is_empty() && !it.stale.is_empty() && it.stale.iter().all(|id| asked.contains(&(&part.fork, id)))
    };
    Ok(!checked.is_empty() && checked.iter().all(was_skipped))
}

async fn last_accept(batch: &BatchHandle) -> Result<BatchAccepted, ApiError> {
    let parts = last_parts(batch)?;
    let view = batch.get().await?;
    let forks = HashMap::<_, _>::from_iter(view.forks.iter().map(|fork| (&fork.id, fork)));
    let (mut accepted, mut skipped) = (Vec::new(), Vec::new());
    for (part, fork) in parts.iter().filter_map(|part| Some((part, forks.get(&part.fork)?))) {
        let statuses = fork.suggestions.iter().flat_map(|it| it.statuses());
        let taken: HashSet<_> = statuses.filter(|(_, status)| *status == Status::Accepted).map(|(id, _)| id).collect();
        for entry in entries(part, &part.ids) {
            if taken.contains(entry.id.as_str()) { accepted.push(entry) } else { skipped.push(entry) }
        }
    }
    Ok(BatchAccepted { accepted, skipped, batch: view })
}

fn entries<'a>(part: &'a ForkPart, ids: &'a [String]) -> impl Iterator<Item = BatchEntry> + 'a {
    ids.iter().map(|id| BatchEntry { fork: part.fork.clone(), doc: part.doc.clone(), id: id.clone() })
}

/// Each fork is checked against the document as it is, so no check can tell what one will do to another.
fn refuse_overlap(checked: &[(ForkPart, CheckedAccept)]) -> Result<(), ApiError> {
    let mut seen = HashSet::new();
    let mut blocks = checked.iter().flat_map(|(part, it)| it.blocks.iter().map(move |block| (&part.doc, block)));
    let Some((doc, _)) = blocks.find(|block| !seen.insert(*block)) else { return Ok(()) };
    let message =
        "two of the batch's forks change the same block; settle one first, or accept with \"onConflict\": \"skip\"";
    Err(in_document(doc, ApiError::conflict("overlap", message)))
}
