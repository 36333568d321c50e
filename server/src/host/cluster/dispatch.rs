//! Acting on another node's packets, and on its loss.

use std::sync::Arc;

use anyhow::Context;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::OptionFuture;

use super::link::{Link, RemoteSocket, interrupted};
use super::local::LocalNode;
use super::packet::{CallId, Notice, Packet};
use crate::common::{ApiError, DocName};
use crate::document::{Command, Reply};
use crate::host::socket::{Peer, PeerId};

/// Never waits, so that no document holds up the mail of the others. Edges bound what they have in flight.
pub fn handle(packet: Packet, payloads: &[Bytes], link: &Arc<Link>, node: &LocalNode) -> anyhow::Result<()> {
    let payload = |place: usize| payloads.get(place).context("a batch lacks a payload");
    let away = |peer: PeerId| link.ties().away.get(&peer).cloned();
    match packet {
        Packet::Join { peer, doc, user, address, role } => {
            let guest = Peer::remote(user, RemoteSocket { link: link.clone(), peer }, address);
            let seat = node.documents.join(doc, guest, role);
            link.ties().guests.insert(peer, seat);
        }
        Packet::Messages(peer, messages) => {
            if let Some(seat) = link.ties().guests.get(&peer) {
                seat.pass_on(messages);
            }
        }
        Packet::Query(peer, query, call) => {
            let answered = link.ties().guests.get(&peer).map(|seat| seat.pass_on_query(query));
            confirm_after(link, call, OptionFuture::from(answered).map(drop));
        }
        Packet::Leave(peer) => drop(link.ties().guests.remove(&peer)),
        Packet::Command(doc, command, call) => execute(doc, *command, call, link, node),
        Packet::Flush(doc, call) => confirm_after(link, call, node.documents.flush_one(&doc)),
        Packet::Send(peer, frames) => {
            if let Some(peer) = away(peer) {
                peer.send_framed(payload(frames)?);
            }
        }
        Packet::SendLarge(peer, head, body, lane) => {
            if let Some(peer) = away(peer) {
                peer.send_large(payload(head)?.clone(), payload(body)?.clone(), lane);
            }
        }
        Packet::Close(peer, close) => {
            if let Some(peer) = link.detach(peer) {
                peer.close(close);
            }
        }
        Packet::Answer(call, result) => {
            if let Some(waiter) = link.ties().calls.remove(&call) {
                waiter.answer(*result);
            }
        }
        Packet::Notice(notice, call) => {
            hear(notice, link, node);
            call.into_iter().for_each(|call| confirm_after(link, call, settled(link.clone())));
        }
    }
    Ok(())
}

/// Ends all that depended on a link.
pub fn undo(link: &Link, node: &LocalNode) {
    let (was_farewell, ties) = (!link.is_usable(), link.sever());
    ties.away.into_values().for_each(|peer| peer.close(super::moving().into()));
    ties.calls.into_values().for_each(|waiter| waiter.answer(Err(interrupted())));
    for (run, ending) in ties.runs {
        match ending {
            Some((doc, command)) => drop(node.documents.pass_on(&doc, command)),
            None => node.documents.notices().hear_run_ended(run),
        }
    }
    if !was_farewell {
        // The node may have died with news unsent.
        node.documents.notices().interrupt();
        tokio::spawn(super::reload_revocations(node.clone()));
    }
}

fn execute(doc: DocName, command: Command, call: Option<CallId>, link: &Arc<Link>, node: &LocalNode) {
    if let Some((run, ending)) = command.begins_run() {
        link.ties().runs.insert(run, Some((doc.clone(), ending)));
    }
    let reply = node.documents.pass_on(&doc, command);
    let (Some(call), link) = (call, link.clone()) else { return };
    tokio::spawn(async move { answer(&link, call, reply.await) });
}

fn hear(notice: Notice, link: &Link, node: &LocalNode) {
    match notice {
        Notice::Joined => {}
        Notice::Leaving => {
            link.mark_leaving();
            node.documents.wake_all();
        }
        Notice::Revoked(revocation) => (node.revoke)(revocation),
        Notice::ForkChanged(header) => node.documents.notices().hear_changed(header),
        Notice::RunEnded(run) => node.documents.notices().hear_run_ended(run),
    }
}

/// A node that is leaving serves on until this one has finished with it.
async fn settled(link: Arc<Link>) {
    while !link.is_usable() && link.is_in_use() {
        tokio::time::sleep(super::POLL).await;
    }
}

fn confirm_after(link: &Arc<Link>, call: CallId, done: impl Future<Output = ()> + Send + 'static) {
    let link = link.clone();
    tokio::spawn(async move {
        done.await;
        answer(&link, call, Ok(Reply::Done));
    });
}

fn answer(link: &Link, call: CallId, result: Result<Reply, ApiError>) {
    link.send(Packet::Answer(call, Box::new(result)));
}
