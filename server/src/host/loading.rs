//! Loading a document. While a large one is built, an `UnbuiltDocument` serves its new clients.

use std::time::Duration;

use bytes::Bytes;
use tokio::task::spawn_blocking;

use super::environment::Environment;
use super::mailbox::{Envelope, Inbox, Letter};
use super::outlets::{OutletEvent, Outlets};
use super::runtime::now;
use crate::document::commands::Call;
use crate::document::{Document, QUICK_BYTES, QUICK_LOG_BYTES, SharedDocument, UnbuiltDocument};
use crate::store::{StoreError, damaged};

/// Time for an answer to leave before the build competes with it for a core.
const HEAD_START: Duration = Duration::from_millis(4);

/// Gives None if a `Delete` arrived during the load. That call is then the next letter in the mailbox.
pub async fn load(
    environment: &Environment,
    outlets: &mut Outlets<'_>,
    inbox: &mut Inbox,
) -> Result<Option<Box<Document>>, StoreError> {
    let (doc, name, limits) = (outlets.doc().clone(), outlets.doc().clone(), environment.limits.clone());
    let (stored, forks) =
        outlets.storage().read(move |store| Ok((store.document(&doc)?, store.forks().in_document(&doc)?))).await?;
    let log_bytes = stored.updates.iter().map(Bytes::len).sum();
    let has_forks = !(forks.forks.is_empty() && forks.damaged.is_empty() && forks.records.is_empty());
    let is_quick = log_bytes <= QUICK_LOG_BYTES && !has_forks;
    outlets.folding().set_unchanged_log(Some(stored.updates.clone()));
    let build = move || SharedDocument::load(name, stored, forks, limits, rand::random());
    let mut lobby =
        Lobby { unbuilt: UnbuiltDocument::default(), log_bytes, outlets, inbox, deferred: Vec::new(), deletion: None };
    let built = if is_quick {
        Some(build())
    } else {
        lobby.serve_those_here().await;
        // Not as part of the read, since only a few reads run at once and a build may take any time.
        lobby.serve_until(async { spawn_blocking(build).await.unwrap_or_else(|panic| Err(damaged(panic))) }).await
    };
    let unbuilt = lobby.leave();
    let Some(shared) = built.transpose()? else { return Ok(None) };
    let (document, effects) = Document::new(shared, unbuilt, now());
    outlets.perform(effects).await;
    Ok(Some(Box::new(document)))
}

/// Reads the mailbox during a build.
struct Lobby<'a, 'e> {
    unbuilt: UnbuiltDocument,
    log_bytes: usize,
    outlets: &'a mut Outlets<'e>,
    inbox: &'a mut Inbox,
    /// The letters that need the document, in order.
    deferred: Vec<Envelope>,
    deletion: Option<Envelope>,
}

impl Lobby<'_, '_> {
    /// The clients that caused the load get their answer before the build begins.
    async fn serve_those_here(&mut self) {
        self.read_mail().await;
        if self.outlets.folding().is_running() {
            let event = self.outlets.next_event().await;
            self.handle(event).await;
            self.serve_until(tokio::time::sleep(HEAD_START)).await;
        }
    }

    /// None if the document is to be deleted first.
    async fn serve_until<T>(&mut self, end: impl Future<Output = T>) -> Option<T> {
        let mut end = std::pin::pin!(end);
        while self.deletion.is_none() {
            tokio::select! {
                biased;
                result = &mut end => return Some(result),
                event = self.outlets.next_event() => self.handle(event).await,
                () = self.inbox.wait() => self.read_mail().await,
            }
        }
        None
    }

    async fn handle(&mut self, event: OutletEvent) {
        if let OutletEvent::Folded(answer) = event {
            self.outlets.perform(self.unbuilt.folded(answer, now())).await;
        }
    }

    async fn read_mail(&mut self) {
        let is_large = self.log_bytes > QUICK_BYTES;
        while self.deletion.is_none()
            && let Some(Envelope { letter, space }) = self.inbox.try_next()
        {
            match letter {
                Letter::Join(peer, role) if is_large => {
                    self.outlets.seat(peer, role).map_or((), |it| self.unbuilt.join(it))
                }
                Letter::Query(peer, query, answered)
                    if let Some(effects) = self.unbuilt.receive(peer, &query, self.log_bytes) =>
                {
                    self.outlets.hold_until_answered(peer, answered);
                    self.outlets.perform(effects).await;
                }
                Letter::Call(ref call) if matches!(**call, Call::Delete(..)) => {
                    self.deletion = Some(Envelope { letter, space })
                }
                letter => self.deferred.push(Envelope { letter, space }),
            }
        }
    }

    /// Puts the letters that it has not dealt with back into the inbox.
    fn leave(self) -> UnbuiltDocument {
        self.outlets.folding().set_unchanged_log(None);
        self.deletion.into_iter().chain(self.deferred).rev().for_each(|envelope| self.inbox.put_back(envelope));
        self.unbuilt
    }
}
