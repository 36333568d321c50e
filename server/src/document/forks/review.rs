//! Accepting, rejecting and closing.

use yfork_forks::{AcceptOptions, Acceptance, ForkError, Merge, Status, SuggestionView};
use yrs::Doc;

use super::audience::Farewell;
use super::command::{AcceptRequest, Reply};
use super::state::Receipt;
use super::view::{Fork, MergeView};
use super::{Drafts, new_id};
use crate::common::metrics::METRICS;
use crate::common::{ApiError, clock};
use crate::document::{Room, long_work};
use crate::store::{ForkWrite, MergeEntry, StoredMerge, VersionKind, Write};

fn is_stale(suggestion: &SuggestionView) -> bool {
    suggestion.status == Status::Stale
}

impl Drafts {
    /// The update, the merge and the fork's new state go in one transaction, and nobody hears of them before it ends.
    pub(super) async fn accept(
        &mut self,
        room: &mut Room,
        id: &str,
        request: AcceptRequest,
        user_name: Option<String>,
    ) -> Result<Reply, ApiError> {
        if let Some(receipt) = self.draft(id)?.state.receipt_for(&request) {
            let fork = self.view(room.replica.doc(), id)?;
            // Once a skipped suggestion has been rebased, or more have come, accepting all is a new request.
            let mut left = fork.suggestions.iter().filter(|it| super::state::is_unsettled(it));
            if receipt.asked.is_some() || left.clone().map(|it| &it.id).eq(&receipt.skipped) && left.all(is_stale) {
                return Ok(Reply::Accepted { receipt, update: None, fork });
            }
        }
        if request.suggestions.is_none() && self.draft(id)?.state.is_running() {
            return Err(ForkError::Busy.into());
        }
        let (reply, writes, farewell) =
            long_work(room.size() + self.size(id), || self.merge(room, id, request, user_name))?;
        let update = if let Reply::Accepted { update, .. } = &reply { update.clone() } else { None };
        room.commit(update, writes).await?;
        farewell.into_iter().for_each(Farewell::send);
        Ok(reply)
    }

    /// The part of an accept that happens in memory. Gives what to store, and then to tell the fork's viewers.
    fn merge(
        &mut self,
        room: &mut Room,
        id: &str,
        request: AcceptRequest,
        user_name: Option<String>,
    ) -> Result<(Reply, Vec<Write>, Option<Farewell>), ApiError> {
        let AcceptRequest { suggestions, on_conflict, schema } = &request;
        let options = AcceptOptions { ids: suggestions.as_deref(), on_conflict: *on_conflict, schema: schema.as_ref() };
        let Acceptance { accepted, skipped, merged } = self.engine.accept(&mut room.replica, id, &options)?;
        let mut writes = Vec::new();
        let mut receipt =
            Receipt { asked: request.suggestions.map(FromIterator::from_iter), accepted, skipped, merge: None };
        if let Some((update, merge)) = &merged {
            writes.push(room.history.mark(&room.name, VersionKind::Accept, None).1);
            writes.push(self.record_merge(id, &mut receipt, user_name, merge, update)?);
        }
        let update = merged.map(|(update, _)| update);
        let (fork, farewell) = self.settle(room.replica.doc(), id, &receipt, update.as_deref(), &mut writes)?;
        let mut records = self.changed(room);
        records.append(&mut writes);
        Ok((Reply::Accepted { receipt, update, fork }, records, farewell))
    }

    fn record_merge(
        &mut self,
        id: &str,
        receipt: &mut Receipt,
        user_name: Option<String>,
        merge: &Merge,
        update: &[u8],
    ) -> Result<Write, ApiError> {
        let state = &self.draft(id)?.state;
        let view = MergeView {
            id: receipt.merge.insert(new_id()).clone(),
            user: None,
            name: None,
            agent: state.agent.clone(),
            model: state.models_of(&receipt.accepted),
            accepted_at: clock::rfc3339(clock::now_millis()),
            blocks: merge.blocks(),
            reverts: state.reverts.clone(),
        };
        let summary = serde_json::to_string(&view).expect("a merge's summary is plain JSON");
        let entry = MergeEntry { user: Some(state.owner.clone()), user_name, summary };
        let merge =
            StoredMerge { record: serde_json::to_vec(merge).expect("a merge is plain JSON"), update: update.to_vec() };
        Ok(Write::Fork(ForkWrite::Merge { doc: state.doc.clone(), id: view.id, entry, merge }))
    }

    /// Keeps the receipt of an accept, and closes the fork if that was the end of its review.
    fn settle(
        &mut self,
        doc: &Doc,
        id: &str,
        receipt: &Receipt,
        update: Option<&[u8]>,
        writes: &mut Vec<Write>,
    ) -> Result<(Box<Fork>, Option<Farewell>), ApiError> {
        let took_all = receipt.asked.is_none() && receipt.skipped.is_empty();
        let closes = took_all || (!receipt.accepted.is_empty() && self.is_reviewed(doc, id)?);
        if closes || receipt.merge.is_some() {
            let receipts = &mut self.draft(id)?.state.receipts;
            receipts.retain(|earlier| earlier.asked != receipt.asked);
            receipts.push(receipt.clone());
        }
        if closes {
            return self.close(doc, id, true, update, writes);
        }
        self.record_change(id, writes)?;
        Ok((self.view(doc, id)?, None))
    }

    pub(super) fn reject(
        &mut self,
        doc: &Doc,
        id: &str,
        asked: Option<Vec<String>>,
        writes: &mut Vec<Write>,
    ) -> Result<Reply, ApiError> {
        if asked.is_none() {
            self.stop(doc, id, writes)?;
        }
        let ids = self.engine.fork(doc, id)?.reject(asked.as_deref())?;
        if asked.is_none() || (!ids.is_empty() && self.is_reviewed(doc, id)?) {
            let (fork, farewell) = self.close(doc, id, false, None, writes)?;
            farewell.into_iter().for_each(Farewell::send);
            return Ok(Reply::Reviewed { ids, fork });
        }
        self.record_change(id, writes)?;
        Ok(Reply::Reviewed { ids, fork: self.view(doc, id)? })
    }

    pub(super) fn expire(&mut self, doc: &Doc, id: &str, since: i64, writes: &mut Vec<Write>) -> Result<(), ApiError> {
        let is_watched = self.audiences.contains_key(id);
        let draft = self.draft(id)?;
        if is_watched || draft.state.is_running() {
            writes.push(draft.used());
        } else if draft.state.used_at <= since {
            self.reject(doc, id, None, writes)?;
        }
        Ok(())
    }

    /// Whether nothing is left to review and nothing more will come. An agent may always write more.
    fn is_reviewed(&mut self, doc: &Doc, id: &str) -> Result<bool, ApiError> {
        let state = &self.draft(id)?.state;
        Ok(state.agent.is_none() && !state.is_running() && self.engine.fork(doc, id)?.live_count() == 0)
    }

    /// `update` is a change to the shared document that the fork's viewers have not had yet.
    fn close(
        &mut self,
        doc: &Doc,
        id: &str,
        by_accept: bool,
        update: Option<&[u8]>,
        writes: &mut Vec<Write>,
    ) -> Result<(Box<Fork>, Option<Farewell>), ApiError> {
        self.announce(id);
        let mut draft = self.open.remove(id).ok_or(ForkError::UnknownFork)?;
        let mut fork = self.engine.fork(doc, id)?;
        draft.state.close(fork.suggestions(), by_accept);
        let farewell = self.audiences.remove(id).map(|audience| audience.farewell(&mut fork, update));
        drop(fork);
        self.engine.close(id);
        METRICS.closed_forks.with_label_values(&[if by_accept { "accept" } else { "reject" }]).inc();
        writes.push(draft.used());
        Ok((Box::new(draft.state.closed_view()), farewell))
    }
}
