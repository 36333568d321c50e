//! The outer life of a document's task: find its home, load, run, and after a failure start again.

use std::panic::AssertUnwindSafe;
use std::pin::pin;

use futures_util::FutureExt;

use super::cluster::{Cluster, Lease, Place};
use super::documents::{Documents, Letter};
use super::inbox::Inbox;
use super::loading::load;
use super::relay::relay;
use crate::common::{ApiError, DocName};
use crate::document::Reply;
use crate::document::commands::{self, Command};
use crate::store::{Storage, StoreError, Write};

pub(super) async fn supervise(documents: Documents, name: DocName, mut inbox: Inbox) {
    while let Some(first) = documents.next_or_retire(&name, &mut inbox) {
        if matches!(first.letter, Letter::Join(..) | Letter::Command(..)) {
            inbox.put_back(first);
            match &documents.0.cluster {
                Some(cluster) => Box::pin(live_in_cluster(&documents, cluster, &name, &mut inbox)).await,
                None => live(&documents, &name, None, &mut inbox).await,
            }
        }
    }
}

async fn live_in_cluster(documents: &Documents, cluster: &Cluster, name: &DocName, inbox: &mut Inbox) {
    match cluster.locate(name).await {
        Ok(Place::Here(lease, _home)) => {
            live(documents, name, Some(&lease), inbox).await;
            lease.release().await;
        }
        Ok(Place::There(link)) => relay(name, &link, inbox).await,
        Err(error) => inbox.waiting().for_each(|envelope| refuse(envelope.letter, error.clone())),
    }
}

/// One life of the document on this node.
async fn live(documents: &Documents, name: &DocName, lease: Option<&Lease>, inbox: &mut Inbox) {
    let storage = &documents.0.storage;
    match Box::pin(load(&documents.0, name, inbox)).await {
        Ok(document) => {
            // Dropping the document closes its sockets, and their clients come back to a fresh load.
            if AssertUnwindSafe(document.run(lease, inbox)).catch_unwind().await.is_err() {
                tracing::error!(doc = %name, "a document's task panicked");
            }
            wait_until_saved(storage, inbox).await;
        }
        Err(error) => refuse_waiting(storage, name, error, inbox).await,
    }
}

/// The next load must see every write of the last life, so the name stays taken until they are saved.
async fn wait_until_saved(storage: &Storage, inbox: &mut Inbox) {
    let Err(error) = storage.flush().await else { return };
    let mut saved = pin!(storage.saved(storage.latest()));
    loop {
        tokio::select! {
            biased;
            () = &mut saved => return,
            _ = inbox.peek(0) => inbox.waiting().for_each(|envelope| refuse(envelope.letter, error.clone().into())),
        }
    }
}

/// One failed load answers everyone who waited for it. A damaged document can still be deleted.
async fn refuse_waiting(storage: &Storage, name: &DocName, error: StoreError, inbox: &mut Inbox) {
    tracing::error!(doc = %name, %error, "cannot load a document");
    for envelope in inbox.waiting() {
        match envelope.letter {
            Letter::Command(command, reply)
                if matches!((&*command, &error), (Command::Delete, StoreError::Damaged(_))) =>
            {
                let deleted = storage.commit(vec![Write::Delete { doc: name.clone(), retired: Vec::new() }]).await;
                return commands::answer(reply, deleted.map(|()| Reply::Done).map_err(ApiError::from));
            }
            letter => refuse(letter, error.clone().into()),
        }
    }
}

fn refuse(letter: Letter, error: ApiError) {
    match letter {
        Letter::Join(peer, _) => peer.close(error.into()),
        Letter::Command(_, reply) => commands::answer(reply, Err(error)),
        Letter::Messages(..) | Letter::Query(..) | Letter::Leave(_) | Letter::Flush(_) | Letter::Wake => {}
    }
}
