//! The outer life of a document's task: find its home, load, run, and after a failure start again.

use std::panic::AssertUnwindSafe;
use std::pin::pin;

use futures_util::FutureExt;
use tokio::sync::mpsc::UnboundedReceiver;

use super::commands::{self, Command};
use super::relay::relay;
use super::task::Document;
use super::{Documents, Envelope, Letter, Reply};
use crate::cluster::{Cluster, Lease, Place};
use crate::store::{Storage, StoreError, Write};
use crate::{ApiError, DocName};

pub(super) async fn supervise(documents: Documents, name: DocName, mut mailbox: UnboundedReceiver<Envelope>) {
    let mut unread = None;
    while let Some(first) = unread.take().or_else(|| documents.next_or_retire(&name, &mut mailbox)) {
        if matches!(first.letter, Letter::Join(..) | Letter::Command(..)) {
            unread = match &documents.0.cluster {
                Some(cluster) => Box::pin(live_in_cluster(&documents, cluster, &name, first, &mut mailbox)).await,
                None => live(&documents, &name, None, first, &mut mailbox).await,
            };
        }
    }
}

async fn live_in_cluster(
    documents: &Documents,
    cluster: &Cluster,
    name: &DocName,
    first: Envelope,
    mailbox: &mut UnboundedReceiver<Envelope>,
) -> Option<Envelope> {
    match cluster.locate(name).await {
        Ok(Place::Here(lease, _home)) => {
            let unread = live(documents, name, Some(&lease), first, mailbox).await;
            lease.release().await;
            unread
        }
        Ok(Place::There(link)) => relay(name, &link, first, mailbox).await,
        Err(error) => {
            let waiting = std::iter::from_fn(|| mailbox.try_recv().ok());
            [first].into_iter().chain(waiting).for_each(|envelope| refuse(envelope.letter, error.clone()));
            None
        }
    }
}

/// One life of the document on this node. Gives back a letter that came too late for it.
async fn live(
    documents: &Documents,
    name: &DocName,
    lease: Option<&Lease>,
    first: Envelope,
    mailbox: &mut UnboundedReceiver<Envelope>,
) -> Option<Envelope> {
    let (storage, limits) = (&documents.0.storage, &documents.0.limits);
    match Document::load(name.clone(), storage.clone(), limits.clone(), documents.notices().clone()).await {
        Ok(document) => {
            // Dropping the document closes its sockets, and their clients come back to a fresh load.
            let ended = AssertUnwindSafe(document.run(lease, first, mailbox)).catch_unwind().await;
            wait_until_saved(storage, mailbox).await;
            ended.inspect_err(|_| tracing::error!(doc = %name, "a document's task panicked")).ok().flatten()
        }
        Err(error) => {
            refuse_waiting(storage, name, error, first, mailbox).await;
            None
        }
    }
}

/// The next load must see every write of the last life, so the name stays taken until they are saved.
async fn wait_until_saved(storage: &Storage, mailbox: &mut UnboundedReceiver<Envelope>) {
    let Err(error) = storage.flush().await else { return };
    let mut saved = pin!(storage.saved(storage.latest()));
    loop {
        tokio::select! {
            biased;
            () = &mut saved => return,
            Some(envelope) = mailbox.recv() => refuse(envelope.letter, error.clone().into()),
        }
    }
}

/// One failed load answers everyone who waited for it. A damaged document can still be deleted.
async fn refuse_waiting(
    storage: &Storage,
    name: &DocName,
    error: StoreError,
    first: Envelope,
    mailbox: &mut UnboundedReceiver<Envelope>,
) {
    tracing::error!(doc = %name, %error, "cannot load a document");
    let mut next = Some(first);
    while let Some(Envelope { letter, .. }) = next {
        match letter {
            Letter::Command(command, reply)
                if matches!((&*command, &error), (Command::Delete, StoreError::Damaged(_))) =>
            {
                let deleted = storage.commit(vec![Write::Delete { doc: name.clone(), retired: Vec::new() }]).await;
                return commands::answer(reply, deleted.map(|()| Reply::Done).map_err(ApiError::from));
            }
            letter => refuse(letter, error.clone().into()),
        }
        next = mailbox.try_recv().ok();
    }
}

fn refuse(letter: Letter, error: ApiError) {
    match letter {
        Letter::Join(peer, _) => peer.close(error.into()),
        Letter::Command(_, reply) => commands::answer(reply, Err(error)),
        Letter::Messages(..) | Letter::Query(..) | Letter::Leave(_) | Letter::Flush(_) | Letter::Wake => {}
    }
}
