//! Acting on another node's packets, and on its loss.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use tokio::sync::oneshot;

use super::link::{Link, RemoteSocket, interrupted, moving};
use super::local::{LocalNode, reload_revocations};
use super::packet::{CallId, Notice, Packet};
use super::roster::POLL;
use crate::common::{DocName, wire};
use crate::document::commands::{Call, Responder};
use crate::document::{CommandError, PeerId, QUICK_BYTES};
use crate::host::runtime::run_work;
use crate::host::socket::Peer;

/// Never waits, so that no document holds up the mail of the others. The sending node limits how much is on its way.
pub fn handle(packet: Packet, payloads: &[Bytes], link: &Arc<Link>, node: &LocalNode) {
    let away = |peer: PeerId| link.ties().away.get(&peer).cloned();
    match packet {
        Packet::Join { peer, doc, user, address, role } => {
            let guest = Peer::remote(user, Box::new(RemoteSocket::new(link.clone(), peer)), address);
            let seat = node.join(doc, guest, role);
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
        Packet::Call(doc, call, id) => match run_work(call.len() / 16 <= QUICK_BYTES, || Call::decode(call)) {
            Ok(call) => execute(doc, call, id, link, node),
            Err(error) => id.into_iter().for_each(|id| answer(link, id, Err(error.clone().into()))),
        },
        Packet::Flush(doc, call) => confirm_after(link, call, node.flush_one(&doc)),
        Packet::Send(peer, frames) => match (away(peer), payloads.get(frames)) {
            (Some(peer), Some(frames)) => peer.send_framed(frames),
            (peer, _) => start_afresh(peer),
        },
        Packet::SendLarge(peer, head, body, lane) => match (away(peer), payloads.get(head), payloads.get(body)) {
            (Some(peer), Some(head), Some(body)) => peer.send_large(head.clone(), body.clone(), lane),
            (peer, ..) => start_afresh(peer),
        },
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
        Packet::Census(query, call) => {
            answer(link, call, wire::encode(&node.census(&query)).map(Bytes::from).map_err(CommandError::from));
        }
        Packet::Notice(notice, call) => {
            if matches!(notice, Notice::Leaving) {
                link.mark_leaving();
            }
            node.hear(notice);
            call.into_iter().for_each(|call| confirm_after(link, call, settled(link.clone())));
        }
    }
}

/// A client that has missed something syncs again.
fn start_afresh(peers: impl IntoIterator<Item = Peer>) {
    peers.into_iter().for_each(|peer| peer.close(moving().into()));
}

/// Ends the clients, calls and runs that went through a link.
pub fn undo(link: &Link, node: &LocalNode) {
    let (left_in_order, ties) = (!link.is_usable(), link.sever());
    start_afresh(ties.away.into_values());
    ties.calls.into_values().for_each(|waiter| waiter.answer(Err(interrupted().into())));
    for (run, ending) in ties.runs {
        match ending {
            Some((doc, call)) => node.post(&doc, call),
            None => node.hear(Notice::RunEnded(run)),
        }
    }
    if !left_in_order {
        // The node may have died with news unsent.
        node.interrupt_listeners();
        tokio::spawn(reload_revocations(node.clone()));
    }
}

fn execute(doc: DocName, mut call: Box<Call>, id: Option<CallId>, link: &Arc<Link>, node: &LocalNode) {
    if let Some((run, ending)) = call.begins_run() {
        link.ties().runs.insert(run, Some((doc.clone(), ending)));
    }
    if let Some(id) = id {
        let ((sender, reply), link) = (oneshot::channel(), link.clone());
        call.attach(Responder::new(|result| drop(sender.send(result))));
        tokio::spawn(
            async move { answer(&link, id, reply.await.unwrap_or_else(|_| Err(CommandError::document_failed()))) },
        );
    }
    node.post(&doc, call);
}

/// A node that is leaving serves on until this one has finished with it.
async fn settled(link: Arc<Link>) {
    while !link.is_usable() && link.is_in_use() {
        tokio::time::sleep(POLL).await;
    }
}

fn confirm_after(link: &Arc<Link>, call: CallId, done: impl Future<Output = ()> + Send + 'static) {
    let link = link.clone();
    tokio::spawn(async move {
        done.await;
        answer(&link, call, Ok(Bytes::new()));
    });
}

fn answer(link: &Link, call: CallId, result: Result<Bytes, CommandError>) {
    link.send(Packet::Answer(call, Box::new(result)));
}
