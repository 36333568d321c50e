//! A document's ways out: its clients' sockets, its claim on the store, and the notices. Effects are carried out here.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use tokio::sync::oneshot;

use super::compacting::Compacting;
use super::environment::Environment;
use super::folding::LogFolding;
use super::open_forks::Serving;
use super::socket::{BroadcastFrames, Peer};
use crate::common::memory::Memory;
use crate::common::metrics::METRICS;
use crate::common::{ApiError, DocName};
use crate::document::{
    Acknowledgement, Arrival, Broadcast, Close, CommandError, CompactedLog, Effect, Outgoing, PeerId, Role, StateAnswer,
};
use crate::store::{Storage, StoreError, Ticket};

pub struct Outlets<'a> {
    environment: &'a Environment,
    doc: DocName,
    /// It writes under this document's claim.
    storage: Storage,
    clients: FxHashMap<PeerId, SeatedPeer>,
    /// The last write queued.
    ticket: Ticket,
    /// In the order of the writes that they wait for.
    owed: VecDeque<(Ticket, PeerId, Acknowledgement)>,
    folding: LogFolding,
    compacting: Compacting,
    /// None once it is ending.
    serving: Option<Serving>,
    ending: Option<Result<(), ApiError>>,
}

struct SeatedPeer {
    peer: Peer,
    /// Dropped once its step 1 is answered, which lets it ask again.
    query: Option<oneshot::Sender<()>>,
    /// The memory that its acknowledgements in `owed` take.
    owed_bytes: usize,
}

/// What happened outside the mailbox.
pub enum OutletEvent {
    Folded(Option<StateAnswer>),
    Compacted(Box<CompactedLog>),
    /// An acknowledgement can be sent.
    Saved,
}

impl<'a> Outlets<'a> {
    pub fn new(environment: &'a Environment, doc: DocName, storage: Storage) -> Self {
        Self {
            environment,
            doc,
            storage,
            clients: FxHashMap::default(),
            ticket: Ticket::default(),
            owed: VecDeque::new(),
            folding: LogFolding::default(),
            compacting: Compacting::default(),
            serving: Some(Serving::default()),
            ending: None,
        }
    }

    pub fn doc(&self) -> &DocName {
        &self.doc
    }

    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    pub fn folding(&mut self) -> &mut LogFolding {
        &mut self.folding
    }

    pub fn memory(&self) -> &Memory {
        &self.environment.memory
    }

    /// Waits until this document's writes are on disk. Those of others cause no wait.
    pub async fn save(&mut self) -> Result<(), StoreError> {
        if self.storage.is_saved(self.ticket) { Ok(()) } else { self.storage.flush().await }
    }

    /// Keeps the way to a client, and gives what the document must know of it. A failing store takes no newcomers.
    pub fn seat(&mut self, peer: Peer, role: Role) -> Option<Arrival> {
        if let Err(error) = self.storage.health() {
            peer.close(ApiError::from(error).into());
            return None;
        }
        let limit = self.environment.limits.max_document_connections;
        if self.clients.len() >= limit {
            peer.close(Close::try_later(format!("the document has {limit} connections (--max-document-connections)")));
            return None;
        }
        let arrival =
            Arrival { peer: peer.id, user: peer.user.clone(), role, speaks_hocuspocus: peer.speaks_hocuspocus() };
        self.clients.insert(peer.id, SeatedPeer { peer, query: None, owed_bytes: 0 });
        Some(arrival)
    }

    pub fn unseat(&mut self, peer: PeerId) {
        self.clients.remove(&peer);
    }

    /// Keeps `signal` until the client has been sent its state.
    pub fn hold_until_answered(&mut self, peer: PeerId, signal: oneshot::Sender<()>) {
        if let Some(client) = self.clients.get_mut(&peer) {
            client.query = Some(signal);
        }
    }

    /// Ends the document, unless it has ended already.
    pub fn end(&mut self, error: ApiError) {
        self.serving = None;
        self.ending.get_or_insert(Err(error));
    }

    /// Why the document must be dropped, if it must. `Ok` means that nobody uses it.
    pub fn ending(&self) -> Option<&Result<(), ApiError>> {
        self.ending.as_ref()
    }

    pub fn close_all(&mut self, close: &Close) {
        self.clients.drain().for_each(|(_, client)| client.peer.close(close.clone()));
    }

    pub async fn perform(&mut self, effects: Vec<Effect>) {
        let mut failure: Option<ApiError> = None;
        let is_awaited = effects.iter().any(|effect| matches!(effect, Effect::Reply { waits_for_save: true, .. }));
        for effect in effects {
            match effect {
                Effect::ForkChanged(header) => {
                    self.serving.iter().for_each(|serving| self.environment.open_forks.note(&header, serving));
                    self.environment.notices.changed(&header);
                }
                Effect::RunEnded(run) => self.environment.notices.run_ended(run),
                Effect::Reply { deliver, .. } if failure.is_some() => deliver(failure.clone().map_or(Ok(()), Err)),
                _ if failure.is_some() => {}
                Effect::Save(writes) if is_awaited => self.ticket = self.storage.submit_urgently(writes),
                Effect::Save(writes) => self.ticket = self.storage.submit(writes),
                Effect::Commit(writes) => {
                    // Boxed, since every document's task would otherwise keep room for this rare wait.
                    failure = Box::pin(self.storage.commit(writes)).await.err().map(ApiError::from);
                    failure.iter().for_each(|error| self.end(error.clone()));
                }
                Effect::Reply { waits_for_save: true, deliver } if !self.storage.is_saved(self.ticket) => {
                    let storage = self.storage.clone();
                    tokio::spawn(async move { deliver(storage.flush().await.map_err(ApiError::from)) });
                }
                Effect::Reply { deliver, .. } => deliver(Ok(())),
                Effect::Send(peer, messages) => self.send(peer, &messages),
                Effect::Broadcast(broadcast) => self.broadcast(&broadcast),
                Effect::Stateless(text) => {
                    let listeners = self.clients.values().filter(|client| client.peer.speaks_hocuspocus());
                    listeners.for_each(|client| client.peer.deliver(&[Outgoing::Stateless(text.clone())]));
                }
                Effect::Acknowledge(peer, acknowledgement) => self.owe(peer, acknowledgement),
                Effect::Close(peer, close) => {
                    self.clients.remove(&peer).into_iter().for_each(|it| it.peer.close(close.clone()))
                }
                Effect::Fold { log_bytes } => {
                    self.folding.start(&self.doc, log_bytes, &self.storage, &self.environment.memory)
                }
                Effect::Compact(compaction) => {
                    self.compacting.start(compaction, self.doc.clone(), self.environment.memory.work.clone())
                }
                Effect::Discard(doc) => drop(tokio::task::spawn_blocking(|| drop(doc))),
                Effect::End(error) => (self.serving, self.ending) = (None, Some(error.map_or(Ok(()), Err))),
            }
        }
    }

    /// Waits for a fold, a compaction, or for the write that the next acknowledgement needs.
    pub async fn next_event(&mut self) -> OutletEvent {
        let awaited = self.owed.front().map(|(ticket, ..)| *ticket);
        tokio::select! {
            biased;
            answer = self.folding.finished() => OutletEvent::Folded(answer),
            log = self.compacting.finished() => OutletEvent::Compacted(log),
            () = self.storage.saved(awaited.unwrap_or_default()), if awaited.is_some() => OutletEvent::Saved,
        }
    }

    /// Sends the acknowledgements that are due, a run of them for one peer in one write.
    pub fn send_acknowledgements(&mut self) {
        let due = self.owed.partition_point(|(ticket, ..)| self.storage.is_saved(*ticket));
        for run in self.owed.make_contiguous()[..due].chunk_by(|(_, a, _), (_, b, _)| a == b) {
            let acknowledgements = run.iter().map(|(.., acknowledgement)| acknowledgement);
            if let Some(client) = self.clients.get_mut(&run[0].1) {
                client.owed_bytes -= acknowledgements.clone().map(Acknowledgement::weight).sum::<usize>();
                client.peer.acknowledge(acknowledgements);
            }
        }
        self.owed.drain(..due);
    }

    fn send(&mut self, peer: PeerId, messages: &[Outgoing]) {
        let Some(client) = self.clients.get_mut(&peer) else { return };
        client.peer.deliver(messages);
        client.query.take_if(|_| messages.iter().any(|message| matches!(message, Outgoing::State { .. })));
    }

    fn broadcast(&self, Broadcast { update, presence, recipients, gathered_since }: &Broadcast) {
        let mut frames = BroadcastFrames::new(update.as_ref(), presence.as_deref());
        for recipient in recipients {
            if let Some(client) = self.clients.get(&recipient.peer) {
                frames.send(&client.peer, recipient.gets_update, recipient.gets_presence);
            }
        }
        gathered_since.inspect(|since| METRICS.delivery_seconds.observe(since.elapsed().as_secs_f64()));
    }

    /// While the store is down nothing is acknowledged, so a client that keeps asking is closed at some point.
    fn owe(&mut self, peer: PeerId, acknowledgement: Acknowledgement) {
        let Some(client) = self.clients.get_mut(&peer) else { return };
        client.owed_bytes += acknowledgement.weight();
        if client.owed_bytes > self.environment.limits.max_pending_size && !self.storage.is_saved(self.ticket) {
            client.peer.close(Close::try_later("too many acknowledgements wait for the store (--max-pending-size)"));
            self.owed.retain(|(_, other, _)| *other != peer);
            return self.unseat(peer);
        }
        // Hocuspocus is told of every key, so only message 102 is worth an fsync of its own.
        if matches!(acknowledgement, Acknowledgement::Saved(_)) && !self.storage.is_saved(self.ticket) {
            self.storage.hurry();
        }
        self.owed.push_back((self.ticket, peer, acknowledgement));
    }
}

impl Drop for Outlets<'_> {
    /// Clients are left only after a panic.
    fn drop(&mut self) {
        self.close_all(&ApiError::from(CommandError::document_failed()).into());
    }
}
