//! The task of a document whose home is another node: it passes the mailbox on. What the home sends back goes from
//! the link straight to the clients and callers.

use std::time::Duration;

use rustc_hash::FxHashSet;
use tokio::time::timeout;

use super::cluster::{self, Asker, Link, Packet};
use super::mailbox::{Envelope, Inbox, Letter};
use super::socket::Peer;
use crate::common::DocName;
use crate::document::PeerId;

/// How long the home is remembered while nobody uses it.
const IDLE_TIME: Duration = Duration::from_millis(500);
/// After so many bytes the relay waits for the home to catch up, so that the home's mailbox is bounded too.
const WINDOW_BYTES: usize = 512 << 10;

struct Relay<'a> {
    doc: &'a DocName,
    link: &'a Link,
    peers: FxHashSet<PeerId>,
    unconfirmed_bytes: usize,
}

/// Serves until it is unused or the home is gone.
pub async fn relay(doc: &DocName, link: &Link, inbox: &mut Inbox) {
    let mut relay = Relay { doc, link, peers: FxHashSet::default(), unconfirmed_bytes: 0 };
    let _in_use = link.begin_use();
    while link.is_usable()
        && let Some(envelope) = inbox.try_next()
    {
        relay.pass_on(envelope);
        if relay.unconfirmed_bytes > WINDOW_BYTES {
            relay.catch_up().await;
        }
        if relay.peers.is_empty() {
            let _ = timeout(IDLE_TIME, inbox.wait()).await;
        } else {
            inbox.wait().await;
        }
    }
    for id in std::mem::take(&mut relay.peers) {
        relay.leave(id).inspect(|peer| peer.close(cluster::moving().into()));
    }
    // What comes next may take another way, and must not overtake.
    if relay.unconfirmed_bytes > 0 {
        relay.catch_up().await;
    }
}

impl Relay<'_> {
    fn pass_on(&mut self, Envelope { letter, space: _space }: Envelope) {
        let (doc, link) = (|| self.doc.clone(), self.link);
        match letter {
            Letter::Join(peer, role) => {
                let (id, user, address) = (peer.id, peer.user.clone(), peer.address.clone());
                self.peers.insert(id);
                link.attach(peer);
                link.send(Packet::Join { peer: id, doc: doc(), user, address, role });
            }
            Letter::Messages(id, messages) if self.peers.contains(&id) => {
                self.unconfirmed_bytes += messages.iter().map(|message| message.weight()).sum::<usize>();
                link.send(Packet::Messages(id, messages));
            }
            Letter::Query(id, query, _signal) if self.peers.contains(&id) => {
                link.ask(Asker::Done { _signal }, |call| Packet::Query(id, query, call));
            }
            Letter::Leave(id) if self.peers.remove(&id) => drop(self.leave(id)),
            Letter::Call(mut call) => {
                let encoded = match call.encode() {
                    Ok(encoded) => encoded,
                    Err(error) => return call.refuse(error.into()),
                };
                self.unconfirmed_bytes += call.weight();
                call.begins_run().into_iter().for_each(|(run, _)| link.expect_run_end(run));
                match call.detach() {
                    responder if responder.is_awaited() => {
                        link.ask(Asker::Reply(responder), |id| Packet::Call(doc(), encoded, Some(id)));
                    }
                    _ => link.send(Packet::Call(doc(), encoded, None)),
                }
            }
            Letter::Flush(_signal) => link.ask(Asker::Done { _signal }, |call| Packet::Flush(doc(), call)),
            // These peers were closed in an earlier life of the task.
            Letter::Messages(..) | Letter::Query(..) | Letter::Leave(_) | Letter::Wake => {}
        }
    }

    fn leave(&self, id: PeerId) -> Option<Peer> {
        self.link.send(Packet::Leave(id));
        self.link.detach(id)
    }

    async fn catch_up(&mut self) {
        self.link.confirm(|call| Packet::Flush(self.doc.clone(), call)).await;
        self.unconfirmed_bytes = 0;
    }
}
