//! The shared document with its open forks, and the one path by which every change to either is applied and stored.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use yfork_content::{Editor, Schema};
use yfork_forks::layout::locate;
use yfork_forks::{AcceptOptions, Acceptance, Fork, ForkOptions, PlainValues, Removal, Rescued};
use yfork_yjs::codec::encode::join_updates;
use yfork_yjs::guard::{Incoming, Refusal, Replica, UpdateLimits, Verdict};
use yfork_yjs::history::ItemCopy;
use yfork_yjs::protocol::state_vector;
use yrs::updates::encoder::Encode;
use yrs::{ClientID, Doc, StateVector};

use super::compaction::{CompactedLog, logged_copies};
use super::credits::{Credits, credit_accept, request_sender};
use super::effect::Effect;
use super::error::{CommandError, deleted, require_present};
use super::forks::view::ForkView;
use super::forks::{HostedFork, HostedForks};
use super::log::Log;
use super::removals::Removals;
use super::residence::Residence;
use super::transaction::{AppliedEdit, Transaction};
use crate::common::ids::draw_id;
use crate::common::limits::Limits;
use crate::common::{ApiError, DocName, User};
use crate::store::{
    Author, AuthorWrite, Existence, StoreError, StoredDocument, StoredForks, Version, VersionKind, Write, damaged,
};

pub struct SharedDocument {
    name: DocName,
    existence: Existence,
    residence: Residence,
    forks: HostedForks,
    log: Log,
    credits: Credits,
    removals: Removals,
    plain_values: PlainValues,
    /// The editor's schema, if one was stored.
    schema: Option<Schema>,
    /// What the deleted documents of this name held.
    retired: StateVector,
    limits: Arc<Limits>,
    rng: StdRng,
}

impl SharedDocument {
    /// Open forks need the yrs document, which may take any time. Ids are drawn from `seed`, which must be fresh.
    pub fn load(
        name: DocName,
        stored: StoredDocument,
        mut forks: StoredForks,
        limits: Arc<Limits>,
        seed: [u8; 32],
    ) -> Result<Self, StoreError> {
        let mut rng = StdRng::from_seed(seed);
        let retired = retired_state(&stored)?;
        let residence = Residence::new(load_replica(&stored.updates, &retired, &limits, &mut rng)?);
        if !forks.forks.is_empty() || !forks.damaged.is_empty() {
            residence.replica().doc();
        }
        let schema = decode_schema(stored.schema.as_deref())?;
        let removals = Removals::load(std::mem::take(&mut forks.removals));
        let plain_values = PlainValues::load(removals.iter(), residence.replica());
        let mut forks = HostedForks::load(name.clone(), residence.doc(), forks, rng.random());
        forks.set_ceiling(schema.as_ref(), &limits.default_schema);
        let log = Log::new(name.clone(), &stored.updates, limits.version_interval);
        let credits = Credits::default();
        Ok(Self {
            name,
            existence: stored.existence,
            residence,
            forks,
            log,
            credits,
            removals,
            plain_values,
            schema,
            retired,
            limits,
            rng,
        })
    }

    pub fn name(&self) -> &DocName {
        &self.name
    }

    pub fn existence(&self) -> Existence {
        self.existence
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub fn replica(&self) -> &Replica {
        self.residence.replica()
    }

    pub fn residence(&self) -> &Residence {
        &self.residence
    }

    pub fn residence_mut(&mut self) -> &mut Residence {
        &mut self.residence
    }

    /// When the yrs document can be dropped, if there is one and no fork is open.
    pub fn release_time(&self, now: Instant) -> Option<Instant> {
        (self.residence.has_doc() && self.forks.is_empty()).then(|| self.residence.doc_needed_until().unwrap_or(now))
    }

    /// Gives up the yrs document, with all that the forks' engine remembers of it. No fork may be open.
    pub fn release_doc(&mut self) -> Option<Doc> {
        let doc = self.residence.replica_mut().take_doc(draw_client_id(&mut self.rng));
        self.forks.restart(self.rng.random());
        self.forks.set_ceiling(self.schema.as_ref(), &self.limits.default_schema);
        doc
    }

    /// Takes the stored log, which has not changed since the document fell asleep.
    pub fn wake(&mut self, log: &[Bytes]) -> Result<(), StoreError> {
        self.residence = Residence::new(load_replica(log, &self.retired, &self.limits, &mut self.rng)?);
        Ok(())
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    /// The schema of a fork that brings none. That of `--schema` serves only the documents of its own editor.
    pub fn schema_for(&self, options: &ForkOptions) -> Option<Schema> {
        let fits =
            |schema: &&Schema| locate(self.residence.doc(), options.fragment.as_deref(), Some(schema.editor())).is_ok();
        let default = &self.limits.default_schema;
        default.behind(self.schema.as_ref()).or_else(|| default.for_editor(options.editor).filter(fits)).cloned()
    }

    pub fn forks(&self) -> &HostedForks {
        &self.forks
    }

    /// The forks, and the document for them to read.
    pub fn forks_mut(&mut self) -> (&mut HostedForks, &Doc) {
        (&mut self.forks, self.residence.doc())
    }

    /// An open fork, and its suggestions.
    pub fn fork(&mut self, id: &str) -> Result<(&mut HostedFork, Fork<'_>), CommandError> {
        self.forks.get(self.residence.doc(), id)
    }

    /// The bytes that a command goes through if it may read the whole document, and draw it for the forks' viewers.
    pub fn work_on_all(&self, fork: &str) -> usize {
        self.log.size() + self.forks.size(fork) + self.forks.bytes_to_draw()
    }

    /// The bytes for a command that reads only one fork. If it may end an open tool call, that can read any block.
    pub fn work_in_fork(&self, fork: &str) -> usize {
        if self.forks.written(fork) > 0 { self.work_on_all(fork) } else { self.forks.size(fork) }
    }

    pub fn close_fork(
        &mut self,
        id: &str,
        by_accept: bool,
        transaction: &mut Transaction,
    ) -> Result<ForkView, CommandError> {
        let view = self.forks.close(self.residence.doc(), id, by_accept, transaction)?;
        // Another request often follows.
        self.residence.need_doc_until(transaction.now.instant + self.limits.unload_after);
        Ok(view)
    }

    /// 404 unless the document exists.
    pub fn require_present(&self) -> Result<(), ApiError> {
        require_present(self.existence)
    }

    /// An id that nobody can guess.
    pub fn new_id(&mut self) -> String {
        draw_id(&mut self.rng)
    }

    /// Applies updates from outside through the guard, and gives a verdict on each.
    pub fn apply<'a>(
        &mut self,
        updates: impl Iterator<Item = (Incoming<'a>, &'a User)> + Clone,
        transaction: &mut Transaction,
    ) -> Vec<Verdict> {
        let senders = Vec::from_iter(updates.clone().map(|(incoming, user)| (incoming.sender, user)));
        let (replica, updates) = (self.residence.replica_mut(), updates.map(|(incoming, _)| incoming));
        self.removals.moved_text().into_iter().for_each(|ranges| replica.watch_moved_text(ranges));
        let mut outcome = self.forks.apply(replica, updates);
        let credit = self.credits.of_batch(&outcome, &senders, replica.is_waiting());
        let mut rescued = self.forks.merge_values(replica, &outcome, &mut self.plain_values);
        self.removals.add(&self.name, self.plain_values.take_record(), &mut transaction.writes);
        let (written, removal) = self.forks.rescue(replica, &mut outcome, &self.removals);
        self.removals.add(&self.name, removal, &mut transaction.writes);
        rescued.extend(written);
        transaction.edit = outcome.update.take().map(|update| AppliedEdit { update: update.into(), credit });
        if !rescued.is_empty() {
            self.add_rescued(rescued, &senders, transaction);
        }
        outcome.verdicts
    }

    /// See [`yfork_forks::may_contest`].
    pub fn may_contest(&self, update: &[u8]) -> bool {
        yfork_forks::may_contest(update, self.removals.iter())
    }

    /// Makes what the server wrote for late edits part of the same edit.
    fn add_rescued(&mut self, rescued: Vec<Rescued>, senders: &[(u64, &User)], transaction: &mut Transaction) {
        // A late deletion changes nothing by itself.
        let (sent, mut credit) = transaction.edit.take().map(|it| (Some(it.update), it.credit)).unwrap_or_default();
        for it in &rescued {
            // An update that was held may be of someone who has left, and who was credited with it just now.
            let typist = senders.iter().find(|(sender, _)| *sender == it.sender).map(|(_, user)| (*user).clone());
            if let Some(user) = typist.or_else(|| credit.editors.last().cloned()) {
                credit.add(&user, it.first_item.map(|first| (first, Author::person(user.id.clone()))));
            }
        }
        let updates = Vec::from_iter(sent.as_deref().into_iter().chain(rescued.iter().map(|it| &it.update[..])));
        transaction.edit = Some(AppliedEdit { update: join_updates(&updates).into(), credit });
        transaction.holds_own_edit = true;
        // More keys often follow.
        self.residence.need_doc_until(transaction.now.instant + self.limits.unload_after);
    }

    /// Notes what an update of the server's own making has just deleted, for the typing that is still on its way there.
    pub fn note_removal(&mut self, update: &[u8], transaction: &mut Transaction) {
        let mut removal = Removal::of(self.replica(), update);
        if let Some((removal, edit)) = removal.as_mut().zip(transaction.edit.as_mut()) {
            let mut update = std::mem::take(&mut edit.update).into();
            removal.end_edit(self.residence.replica_mut(), &mut update, Vec::new());
            edit.update = update.into();
        }
        self.removals.add(&self.name, removal, &mut transaction.writes);
    }

    pub fn apply_one(&mut self, update: &[u8], user: &User, transaction: &mut Transaction) -> Verdict {
        self.apply([(Incoming { sender: request_sender(user), update }, user)].into_iter(), transaction).remove(0)
    }

    /// Writes a fork's suggestions into the document.
    pub fn accept(
        &mut self,
        fork: &str,
        options: &AcceptOptions,
        accepter: &User,
        transaction: &mut Transaction,
    ) -> Result<Acceptance, CommandError> {
        let first_item = self.replica().next_own_item();
        let mut acceptance = self.forks.accept(self.residence.replica_mut(), fork, options)?;
        self.removals.add(&self.name, acceptance.removal.take(), &mut transaction.writes);
        if let Some((update, _)) = &acceptance.merged {
            if self.fork(fork)?.1.root().editor == Editor::Json {
                self.plain_values.note(update, self.residence.replica());
                self.removals.add(&self.name, self.plain_values.take_record(), &mut transaction.writes);
            }
            let items = Some(first_item).filter(|first| *first != self.replica().next_own_item());
            let credit = credit_accept(self.fork(fork)?.0.state(), &acceptance, accepter, items);
            transaction.edit = Some(AppliedEdit { update: Bytes::copy_from_slice(update), credit });
        }
        Ok(acceptance)
    }

    /// The ids that an accept would take, and those that it would skip.
    pub fn check_accept(
        &mut self,
        fork: &str,
        options: &AcceptOptions,
    ) -> Result<(Vec<String>, Vec<String>), CommandError> {
        self.forks.check_accept(self.residence.replica_mut(), fork, options)
    }

    /// Ends a transaction. Its edit, its own writes and all that the forks have recorded are stored together, and
    /// what it has to tell follows.
    pub fn store(&mut self, mut transaction: Transaction, effects: &mut Vec<Effect>) {
        if let Some(AppliedEdit { update, credit }) = transaction.edit.take() {
            tracing::trace!(doc = %self.name, editors = ?credit.editors, bytes = update.len(), "storing a change");
            self.forks.draw_change(self.residence.doc(), &update, &mut transaction);
            let (now, writes) = (transaction.now, &mut transaction.writes);
            let editors = self.credits.record(&self.name, credit, writes);
            if transaction.restarts_log {
                self.log.replace(vec![update], writes);
                self.log.note_editors(&editors.users, now, writes);
                let creator = editors.users.last().map(|user| AuthorWrite::Creator(user.id.clone()));
                writes.extend(creator.map(|creator| Write::Authors(self.name.clone(), creator)));
            } else {
                self.log.append(update, editors, now, writes);
            }
        }
        self.forks.take_records(&mut transaction);
        transaction.finish(effects);
    }

    /// Keeps the state from before the transaction's edit as a version.
    pub fn add_version(&mut self, kind: VersionKind, name: Option<String>, transaction: &mut Transaction) -> Version {
        self.log.add_version(kind, name, transaction.now, &mut transaction.writes)
    }

    /// Compacts the log here and now.
    pub fn compact(&mut self, transaction: &mut Transaction) {
        let compacted = CompactedLog::of(self.residence.replica_mut().begin_compaction());
        self.finish_compaction(compacted, transaction);
    }

    pub fn begin_compaction(&mut self) -> Effect {
        self.log.set_compacting(true);
        Effect::Compact(self.residence.replica_mut().begin_compaction())
    }

    pub fn finish_compaction(&mut self, compacted: CompactedLog, transaction: &mut Transaction) {
        self.log.set_compacting(false);
        let CompactedLog { for_replica, snapshot, copies } = compacted;
        if !self.residence.replica_mut().finish_compaction(for_replica) {
            return;
        }
        let later = self.replica().log().updates().skip(1).map(Bytes::copy_from_slice);
        let updates = [snapshot].into_iter().chain(later).collect();
        if copies.is_empty() {
            self.log.compact(updates, &mut transaction.writes);
        } else {
            self.follow_copies(copies, transaction);
            self.log.replace(updates, &mut transaction.writes);
        }
    }

    /// Has the store give the log's copies the authors of their originals, whose text only the log still has. If there
    /// are any, the log must be replaced in the same transaction.
    fn follow_copies(&self, copies: Vec<Vec<ItemCopy>>, transaction: &mut Transaction) {
        if !copies.is_empty() {
            transaction.writes.push(Write::Authors(self.name.clone(), AuthorWrite::Follow(copies)));
        }
    }

    /// Stores the document as it is in memory in place of its log, whatever that holds.
    pub fn rewrite_log(&mut self, transaction: &mut Transaction) {
        self.follow_copies(logged_copies(self.replica().log()), transaction);
        self.log.replace(vec![self.residence.replica_mut().compact().into()], &mut transaction.writes);
        transaction.restarts_log = true;
    }

    pub fn erase_history(&mut self, transaction: &mut Transaction) {
        self.forks.erase_history(self.residence.doc(), transaction);
        self.plain_values = PlainValues::default();
        self.removals.forget_values(&self.name, &mut transaction.writes);
        self.follow_copies(logged_copies(self.replica().log()), transaction);
        let snapshot = Bytes::from(self.residence.replica_mut().compact());
        self.log.restart(std::slice::from_ref(&snapshot));
        transaction.writes.push(Write::EraseHistory { doc: self.name.clone(), snapshot });
        transaction.restarts_log = true;
    }

    /// A writer's first connection does this.
    pub fn create_empty(&mut self, transaction: &mut Transaction) {
        self.existence = Existence::Present;
        transaction.writes.push(Write::Create { doc: self.name.clone(), retired: Vec::new() });
    }

    pub fn create(&mut self, update: &[u8], user: &User, transaction: &mut Transaction) -> Result<(), CommandError> {
        if self.existence == Existence::Present {
            return Err(CommandError::Exists);
        }
        let empty = Replica::without_doc(draw_client_id(&mut self.rng), self.limits.for_replica());
        let before = std::mem::replace(self.residence.replica_mut(), empty);
        let verdict = self.apply_one(update, user, transaction);
        if let Err(error) = require_applied(verdict) {
            (*self.residence.replica_mut(), transaction.edit) = (before, None);
            return Err(error.into());
        }
        // Whoever uploads all that a client wrote in the deleted document is restoring that client's work.
        let restored = self.replica().state_vector();
        let lost = self.retired.iter().filter(|(client, clock)| restored.get(client) < **clock);
        self.retired = lost.map(|(client, clock)| (*client, *clock)).collect();
        self.residence.replica_mut().forbid_clients(self.retired.iter().map(|(client, _)| client.get()));
        (self.existence, transaction.restarts_log) = (Existence::Present, true);
        transaction.writes.push(Write::Create { doc: self.name.clone(), retired: self.retired.encode_v1() });
        Ok(())
    }

    /// Whether storing this schema would change nothing, not even the order of its types.
    pub fn has_schema(&self, schema: &Schema) -> bool {
        self.schema.as_ref().is_some_and(|stored| encode_schema(stored) == encode_schema(schema))
    }

    pub fn set_schema(&mut self, schema: Schema, transaction: &mut Transaction) {
        transaction.writes.push(Write::Schema { doc: self.name.clone(), schema: encode_schema(&schema) });
        self.forks.set_ceiling(Some(&schema), &self.limits.default_schema);
        self.schema = Some(schema);
    }

    pub fn delete(&mut self, transaction: &mut Transaction) {
        transaction.writes.push(deletion(self.name.clone(), self.replica().state_vector(), self.retired.clone()));
        transaction.afterwards.push(Effect::End(Some(deleted())));
    }

    /// Whether a client in this state holds some of a deleted document of this name.
    pub fn holds_deleted_history(&self, known: &StateVector) -> bool {
        let mut suspects = known.iter().filter(|(client, _)| self.retired.contains_client(client)).peekable();
        suspects.peek().is_some() && {
            let present = self.replica().state_vector();
            suspects.any(|(client, clock)| *clock > present.get(client))
        }
    }

    /// Why an update was refused, in terms of this document.
    pub fn explain(&self, refusal: Refusal) -> ApiError {
        match refusal {
            Refusal::ForbiddenClient(client) if self.retired.contains_client(&ClientID::new(client)) => deleted(),
            refusal => refusal.into(),
        }
    }
}

/// The write that deletes a document in this state. Its clients' histories stay barred, with those barred before.
pub fn deletion(doc: DocName, mut state: StateVector, retired: StateVector) -> Write {
    state.merge(retired);
    Write::Delete { doc, retired: state.encode_v1() }
}

/// What the deleted documents of this name held.
pub fn retired_state(stored: &StoredDocument) -> Result<StateVector, StoreError> {
    state_vector::decode(if stored.retired.is_empty() { state_vector::EMPTY } else { &stored.retired }).map_err(damaged)
}

fn encode_schema(schema: &Schema) -> String {
    serde_json::to_string(schema).expect("a schema is plain JSON")
}

pub fn decode_schema(stored: Option<&str>) -> Result<Option<Schema>, StoreError> {
    stored.map(serde_json::from_str).transpose().map_err(damaged)
}

/// For an update that no sync follows to complete it.
pub fn require_applied(verdict: Verdict) -> Result<(), ApiError> {
    match verdict {
        Verdict::Applied => Ok(()),
        Verdict::Held => Err(ApiError::bad_request("invalid_update", "the update builds on changes that it lacks")),
        Verdict::Refused(refusal) => Err(refusal.into()),
    }
}

/// The document that a stored log holds.
pub fn replica_of(log: &[Bytes], limits: UpdateLimits) -> Result<Replica, StoreError> {
    Replica::load_without_doc(client_id(), limits, log.iter().map(|update| &**update)).map_err(damaged)
}

fn load_replica(
    log: &[Bytes],
    retired: &StateVector,
    limits: &Limits,
    rng: &mut StdRng,
) -> Result<Replica, StoreError> {
    let log = log.iter().map(|update| &**update);
    let mut replica = Replica::load_without_doc(draw_client_id(rng), limits.for_replica(), log).map_err(damaged)?;
    replica.forbid_clients(retired.iter().map(|(client, _)| client.get()));
    Ok(replica)
}

/// A fresh id for the server to write under, outside a loaded document.
pub fn client_id() -> u64 {
    draw_client_id(&mut rand::rng())
}

fn draw_client_id(rng: &mut impl RngExt) -> u64 {
    rng.random::<u32>().into()
}
