//! The commands that settle suggestions and close forks.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use yfork_forks::{AcceptOptions, Acceptance, ForkError, Forks, Merge, Record, Status};
use yrs::Doc;

use super::command::Command;
use crate::common::User;
use crate::common::clock::rfc3339;
use crate::document::error::CommandError;
use crate::document::forks::HostedFork;
use crate::document::forks::requests::AcceptRequest;
use crate::document::forks::state::{ForkState, Receipt, is_unsettled};
use crate::document::forks::stored::encode_merge;
use crate::document::forks::view::{ForkView, MergeView, Person};
use crate::document::shared::SharedDocument;
use crate::document::transaction::{Durability, Transaction};
use crate::store::{ForkHeader, ForkWrite, StoredMerge, VersionKind, Write};

/// The update, the merge and the fork's new state go in one transaction, and nobody hears of them before it ends.
#[derive(Serialize, Deserialize)]
pub struct Accept {
    pub fork: String,
    pub request: AcceptRequest,
    /// Who accepts: the owner or a reviewer.
    pub user: String,
    pub user_name: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct AcceptReply {
    pub receipt: Receipt,
    /// A repeated accept has none: it is stored with the merge.
    pub update: Option<Bytes>,
    pub fork: ForkView,
}

impl Command for Accept {
    type Reply = AcceptReply;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<AcceptReply, CommandError> {
        let ids = self.request.suggestions.clone();
        self.take(ids, false, shared, transaction)
    }

    fn durability(&self) -> Durability {
        Durability::BeforeAnyone
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        shared.work_on_all(&self.fork)
    }
}

impl Accept {
    /// Accepts `ids`, and keeps the receipt under what the request asked for. After the last accept, even an agent's
    /// fork closes if nothing is left in it.
    pub(super) fn take(
        self,
        ids: Option<Vec<String>>,
        is_last: bool,
        shared: &mut SharedDocument,
        transaction: &mut Transaction,
    ) -> Result<AcceptReply, CommandError> {
        if let Some(repeated) = self.repeat(shared)? {
            return Ok(repeated);
        }
        let AcceptRequest { suggestions, on_conflict, schema } = &self.request;
        let (fork, engine) = shared.fork(&self.fork)?;
        if suggestions.is_none() && fork.state().is_running() {
            return Err(ForkError::Busy.into());
        }
        // Unless several models have written in the fork, all its text has one author.
        let lists_texts = !fork.state().earlier_models.is_empty();
        let closes_if_emptied = suggestions.is_none()
            || (is_last && !fork.state().is_running())
            || (fork.is_written() && !engine.has_comments());
        drop(engine);
        let (ids, schema) = (ids.as_deref(), schema.as_ref());
        let options = AcceptOptions { ids, on_conflict: *on_conflict, schema, lists_texts, closes_if_emptied };
        let accepter = User::new(&self.user, self.user_name.as_deref());
        let Acceptance { accepted, skipped, merged, .. } =
            shared.accept(&self.fork, &options, &accepter, transaction)?;
        let mut receipt =
            Receipt { asked: suggestions.clone().map(FromIterator::from_iter), accepted, skipped, merge: None };
        if let Some(merged) = merged {
            shared.add_version(VersionKind::Accept, None, transaction);
            let id = receipt.merge.insert(shared.new_id()).clone();
            let state = shared.fork(&self.fork)?.0.state();
            transaction.writes.push(self.merge_write(id, state, &receipt.accepted, merged, transaction.now.millis));
        }
        let took_all = receipt.asked.is_none() && receipt.skipped.is_empty();
        let (fork, engine) = shared.fork(&self.fork)?;
        let is_emptied = is_last && !fork.state().is_running() && engine.live_count() == 0;
        let closes = took_all || is_emptied || (!receipt.accepted.is_empty() && fork.is_reviewed(&engine));
        if closes || receipt.merge.is_some() {
            fork.keep_receipt(receipt.clone());
            fork.note_review(Person { user: self.user, name: self.user_name }, transaction);
        }
        drop(engine);
        let fork = if closes {
            shared.close_fork(&self.fork, true, transaction)
        } else {
            show(shared, &self.fork, transaction)
        };
        Ok(AcceptReply { receipt, update: transaction.update(), fork: fork? })
    }

    /// The answer to an earlier accept that asked the same.
    fn repeat(&self, shared: &mut SharedDocument) -> Result<Option<AcceptReply>, CommandError> {
        let (fork, mut engine) = shared.fork(&self.fork)?;
        let Some(receipt) = fork.state().receipt_for(&self.request) else { return Ok(None) };
        let fork = fork.view(&mut engine);
        // Once a skipped suggestion has been rebased, or more have come, accepting all is a new request.
        let mut left = fork.suggestions.iter().filter(|it| is_unsettled(it));
        let is_same = receipt.asked.is_some()
            || (left.clone().map(|it| &it.id).eq(&receipt.skipped) && left.all(|it| it.status == Status::Stale));
        Ok(is_same.then_some(AcceptReply { receipt, update: None, fork }))
    }

    fn merge_write(
        &self,
        id: String,
        state: &ForkState,
        accepted: &[String],
        (update, merge): (Vec<u8>, Merge),
        now: i64,
    ) -> Write {
        let view = MergeView {
            id: id.clone(),
            user: Some(state.owner.clone()),
            name: if self.user == state.owner { self.user_name.clone() } else { state.owner_name.clone() },
            accepted_by: Some(self.user.clone()),
            accepted_by_name: self.user_name.clone(),
            agent: state.agent.clone(),
            model: state.models_of(accepted),
            accepted_at: rfc3339(now),
            blocks: merge.blocks(),
            reverts: state.reverts.clone(),
            amended: merge.amended,
        };
        let merge = StoredMerge { record: serde_json::to_vec(&merge).expect("a merge is plain JSON"), update };
        Write::Fork(ForkWrite::Merge { doc: state.doc.clone(), id, entry: encode_merge(view), merge })
    }
}

/// The suggestions that were rejected, or that a rebase made.
#[derive(Serialize, Deserialize)]
pub struct Reviewed {
    pub ids: Vec<String>,
    pub fork: ForkView,
}

/// Without ids it also stops the run and closes the fork.
#[derive(Serialize, Deserialize)]
pub struct Reject {
    pub fork: ForkHeader,
    pub ids: Option<Vec<String>>,
    /// Who rejects, unless it is the owner or the server.
    pub reviewer: Option<Person>,
}

impl Command for Reject {
    type Reply = Reviewed;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<Reviewed, CommandError> {
        let (id, rejects_all) = (&self.fork.id, self.ids.is_none());
        if rejects_all && let Some(fork) = shared.forks_mut().0.close_damaged(&self.fork, transaction) {
            return Ok(Reviewed { ids: Vec::new(), fork });
        }
        let (fork, mut engine) = shared.fork(id)?;
        if rejects_all {
            fork.stop(&mut engine, transaction);
        }
        let ids = engine.reject(self.ids.as_deref())?;
        let closes = rejects_all || (!ids.is_empty() && fork.is_reviewed(&engine));
        if let Some(reviewer) = self.reviewer.filter(|_| closes || !ids.is_empty()) {
            if closes {
                fork.keep_reasons_of(&reviewer.user, &engine);
            }
            fork.note_review(reviewer, transaction);
        }
        drop(engine);
        let fork = if closes { shared.close_fork(id, false, transaction) } else { show(shared, id, transaction) };
        Ok(Reviewed { ids, fork: fork? })
    }

    /// An owner who hears that a reviewer has closed the fork looks for its outcome in the store.
    fn durability(&self) -> Durability {
        if self.reviewer.is_some() { Durability::BeforeAnyone } else { Durability::BeforeReply }
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        shared.work_in_fork(&self.fork.id)
    }
}

/// Proposes stale suggestions again over today's text.
#[derive(Serialize, Deserialize)]
pub struct Rebase {
    pub fork: String,
    pub ids: Vec<String>,
}

impl Command for Rebase {
    type Reply = Reviewed;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<Reviewed, CommandError> {
        let (fork, mut engine) = shared.fork(&self.fork)?;
        let ids = fork.keeping_models(&mut engine, fork.state().model().cloned(), |it| it.rebase(&self.ids))?;
        drop(engine);
        Ok(Reviewed { ids, fork: show(shared, &self.fork, transaction)? })
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        shared.work_on_all(&self.fork)
    }
}

/// Replaces the text that a change inserts.
#[derive(Serialize, Deserialize)]
pub struct Amend {
    pub fork: String,
    pub change: String,
    pub after: String,
}

impl Command for Amend {
    /// With the change's new id, unless it has nothing left to do.
    type Reply = Reviewed;

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<Reviewed, CommandError> {
        let ids = Vec::from_iter(shared.fork(&self.fork)?.1.amend(&self.change, &self.after)?);
        Ok(Reviewed { ids, fork: show(shared, &self.fork, transaction)? })
    }

    fn payload_bytes(&self) -> usize {
        self.after.len()
    }

    fn work(&self, shared: &SharedDocument) -> usize {
        shared.work_on_all(&self.fork) + self.after.len()
    }
}

/// Rejects the fork unless it is in use, or was used after a time.
#[derive(Serialize, Deserialize)]
pub struct Expire {
    pub fork: ForkHeader,
    pub unused_since: i64,
}

impl Command for Expire {
    type Reply = ();

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        match shared.fork(&self.fork.id).map(|(fork, _)| fork) {
            Ok(fork) if is_in_use(fork) => fork.save(transaction),
            Ok(fork) if fork.state().used_at > self.unused_since => {}
            _ => drop(Reject { fork: self.fork, ids: None, reviewer: None }.run(shared, transaction)?),
        }
        Ok(())
    }
}

fn is_in_use(fork: &HostedFork) -> bool {
    fork.is_watched() || fork.state().is_running()
}

/// Stores a fork that stays open, and tells its owner and its viewers.
pub(super) fn show(
    shared: &mut SharedDocument,
    id: &str,
    transaction: &mut Transaction,
) -> Result<ForkView, CommandError> {
    let (fork, mut engine) = shared.fork(id)?;
    fork.save_and_show(transaction);
    Ok(fork.view(&mut engine))
}

/// An open fork as the store has it, for a document that is not loaded.
pub struct UnloadedFork {
    /// None if it cannot be read.
    pub state: Option<ForkState>,
    pub header: ForkHeader,
    /// Its own records, without those that the document's forks share. Empty if they cannot be read.
    pub records: Vec<Record>,
}

impl UnloadedFork {
    /// Does what `Expire` does.
    pub fn expire(self, unused_since: i64, transaction: &mut Transaction) {
        if self.state.as_ref().is_none_or(|state| state.used_at <= unused_since) {
            self.reject(transaction);
        }
    }

    /// Does what `Reject` does without ids. Rejecting reads no block, so an empty document stands in for the real one.
    pub fn reject(self, transaction: &mut Transaction) -> Reviewed {
        let (mut engine, doc) = (Forks::load(self.records, [0; 32]).0, Doc::new());
        let (ids, suggestions) = match engine.fork(&doc, &self.header.id) {
            Ok(mut fork) => (fork.reject(None).unwrap_or_default(), fork.suggestions()),
            Err(_) => Default::default(),
        };
        let mut state = self.state.unwrap_or_else(|| ForkState::new(self.header, transaction.now.millis));
        state.interrupt_run();
        Reviewed { ids, fork: state.close(suggestions, false, transaction) }
    }
}
