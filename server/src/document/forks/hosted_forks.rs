//! The open forks of one document.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use bytes::Bytes;
use yfork_content::Schema;
use yfork_forks::{
    AcceptOptions, Acceptance, BlockPage, Ceiling, Fork, ForkOptions, Forks, Merge, PlainValues, ReadQuery, Removal,
    Rescued, WrittenPage, WrittenQuery, merge_values, rescue,
};
use yfork_yjs::guard::{BatchOutcome, Incoming, Replica};
use yrs::{Doc, StateVector};

use super::hosted_fork::{HostedFork, RunsGoing};
use super::state::{ForkState, reader_name};
use super::view::ForkView;
use crate::common::default_schema::DefaultSchema;
use crate::common::{ApiError, DocName};
use crate::document::client::{PeerId, Visitor};
use crate::document::effect::{Effect, Outgoing};
use crate::document::error::{CommandError, no_such_fork};
use crate::document::removals::Removals;
use crate::document::transaction::Transaction;
use crate::store::{ForkHeader, ForkWrite, StoredForks, Write};

pub struct HostedForks {
    doc: DocName,
    engine: Forks,
    open: BTreeMap<String, HostedFork>,
    /// The forks whose stored state or records cannot be read. They stay in the store until they are rejected.
    set_aside: BTreeSet<String>,
    /// The forks that someone is watching. A keystroke looks at no others.
    watched: BTreeSet<String>,
    runs_going: RunsGoing,
}

impl HostedForks {
    /// A fork that cannot be read is set aside, so that it locks nobody out of the document.
    pub fn load(name: DocName, doc: &Doc, stored: StoredForks, seed: [u8; 32]) -> Self {
        let ((mut engine, _), runs_going) = (Forks::load(stored.records, seed), RunsGoing::default());
        let (mut open, mut set_aside) = (BTreeMap::new(), BTreeSet::from_iter(stored.damaged));
        for (ForkHeader { id, .. }, state) in stored.forks {
            match ForkState::decode(&state) {
                Ok(state) if engine.fork(doc, &id).is_ok() => {
                    drop(open.insert(id, HostedFork::new(state, &runs_going)))
                }
                _ => drop(set_aside.insert(id)),
            }
        }
        for fork in &set_aside {
            tracing::error!(doc = %name, fork, "a fork cannot be read, and is set aside until it is rejected");
        }
        Self { doc: name, engine, open, set_aside, watched: BTreeSet::new(), runs_going }
    }

    /// Whether it has no forks, not even one that is set aside.
    pub fn is_empty(&self) -> bool {
        self.open.is_empty() && self.set_aside.is_empty()
    }

    /// Forgets all that the engine knows of the document. It must be empty.
    pub fn restart(&mut self, seed: [u8; 32]) {
        self.engine = Forks::new(seed);
    }

    /// No fork may write what the document's schema lacks.
    pub fn set_ceiling(&mut self, stored: Option<&Schema>, default: &DefaultSchema) {
        self.engine.set_ceiling(Ceiling {
            stored: default.behind(stored).cloned(),
            fallback: default.for_editor(None).cloned(),
        });
    }

    /// An open fork, and its suggestions.
    pub fn get<'a>(&'a mut self, doc: &'a Doc, id: &str) -> Result<(&'a mut HostedFork, Fork<'a>), CommandError> {
        match self.open.get_mut(id) {
            Some(fork) => Ok((fork, self.engine.fork(doc, id)?)),
            None if self.set_aside.contains(id) => Err(CommandError::ForkDamaged),
            None => Err(CommandError::ForkClosed),
        }
    }

    /// With a merge, the new fork proposes its inverse.
    pub fn open(
        &mut self,
        doc: &Doc,
        mut state: ForkState,
        mut options: ForkOptions,
        revert: Option<Merge>,
        transaction: &mut Transaction,
    ) -> Result<(), CommandError> {
        // Someone else's reads would give away text that has been deleted since.
        options.reader.take_if(|reader| *reader != reader_name(&state.owner, state.agent.as_deref()));
        match revert {
            Some(merge) => self.engine.open_revert(doc, &state.id, &merge, options.schema)?,
            None => self.engine.open(doc, &state.id, options)?,
        }
        let root = self.engine.fork(doc, &state.id)?.root().clone();
        (state.fragment, state.editor) = (Some(root.fragment), Some(root.editor));
        self.open
            .entry(state.id.clone())
            .or_insert(HostedFork::new(state, &self.runs_going))
            .save_and_show(transaction);
        Ok(())
    }

    /// Reads a page as a new fork would.
    pub fn peek(&mut self, doc: &Doc, options: ForkOptions, query: &ReadQuery) -> Result<BlockPage, CommandError> {
        Ok(self.engine.peek(doc, options, query)?)
    }

    pub fn read_written(&mut self, doc: &Doc, query: &WrittenQuery) -> Result<Option<WrittenPage>, CommandError> {
        Ok(self.engine.read_written(doc, query)?)
    }

    pub fn check_accept(
        &mut self,
        replica: &mut Replica,
        id: &str,
        options: &AcceptOptions,
    ) -> Result<(Vec<String>, Vec<String>), CommandError> {
        Ok(self.engine.check_accept(replica, id, options)?)
    }

    pub fn accept(
        &mut self,
        replica: &mut Replica,
        id: &str,
        options: &AcceptOptions,
    ) -> Result<Acceptance, CommandError> {
        Ok(self.engine.accept(replica, id, options)?)
    }

    /// Ends a fork's review. No run may be going.
    pub fn close(
        &mut self,
        doc: &Doc,
        id: &str,
        by_accept: bool,
        transaction: &mut Transaction,
    ) -> Result<ForkView, CommandError> {
        let fork = self.open.remove(id).ok_or(CommandError::ForkClosed)?;
        let view = fork.close(&mut self.engine.fork(doc, id)?, by_accept, transaction);
        self.watched.remove(id);
        self.engine.close(id);
        Ok(view)
    }

    /// Closes the fork if it is set aside.
    pub fn close_damaged(&mut self, header: &ForkHeader, transaction: &mut Transaction) -> Option<ForkView> {
        self.set_aside.take(&header.id)?;
        self.engine.close(&header.id);
        Some(ForkState::new(header.clone(), transaction.now.millis).close(Vec::new(), false, transaction))
    }

    /// Erases all that may quote text which the document no longer shows.
    pub fn erase_history(&mut self, doc: &Doc, transaction: &mut Transaction) {
        for fork in std::mem::take(&mut self.set_aside) {
            self.engine.close(&fork);
            transaction.writes.push(Write::Fork(ForkWrite::Erase { doc: self.doc.clone(), fork }));
        }
        for (id, fork) in &mut self.open {
            if let Ok(mut engine) = self.engine.fork(doc, id) {
                fork.erase_run(&mut engine, transaction);
            }
        }
        self.engine.forget_removed_text(doc);
    }

    /// About the bytes that it takes to list a fork's suggestions, finished or not.
    pub fn size(&self, id: &str) -> usize {
        self.engine.bytes(id) + self.written(id)
    }

    /// The bytes of the tool call that is being written in a fork.
    pub fn written(&self, id: &str) -> usize {
        self.open.get(id).and_then(HostedFork::written).unwrap_or(0)
    }

    /// A run keeps its document loaded, though that has no clients.
    pub fn has_run_going(&self) -> bool {
        self.runs_going.any()
    }

    pub fn abandon(&self, effects: &mut Vec<Effect>) {
        self.open.values().for_each(|fork| fork.abandon(effects));
    }

    /// Applies clients' updates, with the forks following them.
    pub fn apply<'a>(&mut self, replica: &mut Replica, updates: impl Iterator<Item = Incoming<'a>>) -> BatchOutcome {
        self.engine.apply(replica, updates)
    }

    /// See [`rescue`].
    pub fn rescue(
        &mut self,
        replica: &mut Replica,
        outcome: &mut BatchOutcome,
        removals: &Removals,
    ) -> (Vec<Rescued>, Option<Removal>) {
        rescue(&mut self.engine, replica, outcome, removals.iter())
    }

    /// See [`merge_values`].
    pub fn merge_values(
        &mut self,
        replica: &mut Replica,
        outcome: &BatchOutcome,
        values: &mut PlainValues,
    ) -> Vec<Rescued> {
        merge_values(&mut self.engine, replica, outcome, values)
    }

    /// Adds what the engine has recorded to the transaction, and tells the owners of the forks that it has affected.
    pub fn take_records(&mut self, transaction: &mut Transaction) {
        for id in self.engine.take_changed() {
            self.open.get(&*id).inspect(|fork| fork.announce(&mut transaction.afterwards));
        }
        let records = self.engine.take_records();
        if !records.is_empty() {
            // They go first, since storing a fork as closed erases its records.
            transaction.writes.insert(0, Write::Fork(ForkWrite::Records { doc: self.doc.clone(), records }));
        }
    }

    /// Refuses a viewer whose fork is gone, or who holds marks that can no longer be updated.
    pub fn admit_viewer(
        &mut self,
        doc: &Doc,
        (id, visitor): (&str, &Visitor),
        known: &StateVector,
    ) -> Result<(), ApiError> {
        if self.get_for_viewer(doc, id, visitor)?.1.is_retired(known) {
            return Err(ApiError::conflict("rebuilt", "the fork was rebuilt; connect again with a new Y.Doc"));
        }
        Ok(())
    }

    /// Adds a viewer, perhaps not for the first time, and gives the fork's marks and the AI's cursor for it.
    pub fn watch(
        &mut self,
        doc: &Doc,
        (id, visitor): (&str, &Visitor),
        viewer: PeerId,
        transaction: &mut Transaction,
    ) -> Result<(Bytes, Option<Outgoing>), ApiError> {
        let (fork, mut engine) = self.get_for_viewer(doc, id, visitor)?;
        let first_frame = fork.watch(&mut engine, (viewer, visitor), transaction);
        drop(engine);
        self.watched.insert(id.to_owned());
        Ok(first_frame)
    }

    /// A viewer left, perhaps before it sent step 1.
    pub fn unwatch(&mut self, doc: &Doc, id: &str, viewer: PeerId) {
        let is_watched = self.get(doc, id).is_ok_and(|(fork, mut engine)| {
            fork.unwatch(&mut engine, viewer);
            fork.is_watched()
        });
        if !is_watched {
            self.watched.remove(id);
        }
    }

    pub fn next_frame(&self, now: Instant) -> Option<Instant> {
        self.watched.iter().filter_map(|id| self.open.get(id)?.next_frame(now)).min()
    }

    pub fn bytes_to_draw(&self) -> usize {
        self.watched.iter().map(|id| self.size(id)).sum()
    }

    /// Sends the frames that are due.
    pub fn draw_due(&mut self, doc: &Doc, transaction: &mut Transaction) {
        self.draw(doc, None, transaction);
    }

    /// Sends every viewer a change to the shared document, with the marks that follow from it.
    pub fn draw_change(&mut self, doc: &Doc, update: &Bytes, transaction: &mut Transaction) {
        self.draw(doc, Some(update), transaction);
    }

    fn draw(&mut self, doc: &Doc, shared: Option<&Bytes>, transaction: &mut Transaction) {
        let now = transaction.now.instant;
        for id in &self.watched {
            let is_due =
                |fork: &&mut HostedFork| shared.is_some() || fork.next_frame(now).is_some_and(|due| due <= now);
            if let Some(fork) = self.open.get_mut(id).filter(is_due)
                && let Ok(mut engine) = self.engine.fork(doc, id)
            {
                fork.draw(&mut engine, shared, transaction);
            }
        }
    }

    fn get_for_viewer<'a>(
        &'a mut self,
        doc: &'a Doc,
        id: &str,
        visitor: &Visitor,
    ) -> Result<(&'a mut HostedFork, Fork<'a>), ApiError> {
        let (fork, engine) = self.get(doc, id).map_err(|error| match error {
            CommandError::ForkClosed => no_such_fork(),
            // A provider would try again for ever after any other code.
            CommandError::ForkDamaged => ApiError::not_found("damaged", ApiError::from(error)),
            error => error.into(),
        })?;
        fork.admit(visitor).map(|()| (fork, engine))
    }
}
