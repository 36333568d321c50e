//! Loading a document. While a large one is built, new clients get its content straight from the stored log.

use std::future::ready;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use tokio::time::sleep;
use yfork_yjs::protocol::state_vector;
use yrs::updates::encoder::Encode;

use super::documents::{Letter, Registry};
use super::inbox::Inbox;
use super::socket::{Peer, PeerId};
use crate::common::DocName;
use crate::document::forks::Drafts;
use crate::document::joining::Answer;
use crate::document::room::LONG_WORK_BYTES;
use crate::document::task::Document;
use crate::document::{Inbound, Role, Room, damaged};
use crate::store::StoreError;

/// Time for an answer to leave before the build competes with it for a core.
const HEAD_START: Duration = Duration::from_millis(4);

/// Leaves every letter in the inbox.
pub(super) async fn load(registry: &Registry, name: &DocName, inbox: &mut Inbox) -> Result<Box<Document>, StoreError> {
    let storage = registry.storage.claim(name).await?;
    let (name, limits, notices) = (name.clone(), registry.limits.clone(), registry.notices.clone());
    let doc = name.clone();
    let (stored, forks) =
        storage.read(move |store| Ok((store.document(&doc)?, store.forks().in_document(&doc)?))).await?;
    let log = stored.updates.clone();
    // Not as part of the read, since only a few reads run at once and a build may take any time.
    let build = async {
        let build = move || {
            let room = Room::load(name, stored, storage, limits)?;
            Ok(Box::new(Document::new(Drafts::load(forks, &room, notices)?, room)))
        };
        tokio::task::spawn_blocking(build).await.unwrap_or_else(|error| Err(damaged(error)))
    };
    if log.iter().map(Bytes::len).sum::<usize>() <= LONG_WORK_BYTES {
        return build.await;
    }
    let mut lobby = Lobby { log, guests: FxHashMap::default(), answer: None, seen: 0 };
    lobby.attend_until(ready(()), inbox).await;
    if lobby.answer.is_some() {
        lobby.attend_until(sleep(HEAD_START), inbox).await;
    }
    lobby.attend_until(build, inbox).await
}

/// The clients that wait for the document.
struct Lobby {
    log: Vec<Bytes>,
    guests: FxHashMap<PeerId, Peer>,
    /// The whole document, and its encoded state vector.
    answer: Option<(Answer, Bytes)>,
    /// How many letters of the inbox it has looked at.
    seen: usize,
}

impl Lobby {
    /// Serves those who are here, and then all who come before `end` resolves.
    async fn attend_until<T>(&mut self, end: impl Future<Output = T>, inbox: &mut Inbox) -> T {
        let mut end = pin!(end);
        loop {
            tokio::select! {
                biased;
                envelope = inbox.peek(self.seen) => self.attend(&mut envelope.letter).await,
                result = &mut end => return result,
            }
            self.seen += 1;
        }
    }

    async fn attend(&mut self, letter: &mut Letter) {
        match letter {
            Letter::Join(peer, Role::Reader | Role::Writer) => drop(self.guests.insert(peer.id, peer.clone())),
            Letter::Query(id, Inbound::Sync(known), _) if *known == state_vector::EMPTY => {
                if let Some(peer) = self.guests.remove(id)
                    && let Some((answer, state)) = self.answer().await
                {
                    answer.send(&peer, None);
                    // The document answers too, with whatever the letters before this one change.
                    *known = state.clone();
                }
            }
            _ => {}
        }
    }

    /// None if the log is damaged, which the build reports.
    async fn answer(&mut self) -> Option<&(Answer, Bytes)> {
        if !self.log.is_empty() {
            let log = std::mem::take(&mut self.log);
            let folded = tokio::task::spawn_blocking(move || Answer::of_log(&log)).await.ok().flatten();
            self.answer = folded.map(|(answer, state)| (answer, state.encode_v1().into()));
        }
        self.answer.as_ref()
    }
}
