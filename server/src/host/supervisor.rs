//! The outer life of a document's task: find its home, load, run, and after a failure start again.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;

use futures_util::FutureExt;

use super::cluster::{Cluster, Home, Lease};
use super::environment::Environment;
use super::loading::load;
use super::mailbox::{Envelope, Inbox, Letter};
use super::outlets::Outlets;
use super::relay::relay;
use super::runtime::{now, run_work};
use super::task::DocumentTask;
use super::unloaded;
use crate::common::{ApiError, DocName};
use crate::document::commands::Call;
use crate::document::{Close, CommandError, Document, Input};
use crate::store::{Storage, StoreError};

pub async fn supervise(environment: Arc<Environment>, doc: DocName, mut inbox: Inbox) {
    while let Some(first) = environment.mailboxes.next_or_retire(&doc, &mut inbox) {
        if matches!(first.letter, Letter::Join(..) | Letter::Call(_)) {
            inbox.put_back(first);
            match &environment.cluster {
                Some(cluster) => Box::pin(live_in_cluster(&environment, cluster, &doc, &mut inbox)).await,
                None => live(&environment, &doc, None, &mut inbox).await,
            }
        }
    }
}

async fn live_in_cluster(environment: &Environment, cluster: &Cluster, doc: &DocName, inbox: &mut Inbox) {
    match cluster.locate(doc).await {
        Ok(Home::Here(lease, _stay)) => {
            live(environment, doc, Some(&lease), inbox).await;
            lease.release().await;
        }
        Ok(Home::There(link)) => relay(doc, &link, inbox).await,
        Err(error) => inbox.refuse_all(&error.into()),
    }
}

/// Loads the document on this node, and runs it until it is unloaded or fails.
async fn live(environment: &Environment, doc: &DocName, lease: Option<&Lease>, inbox: &mut Inbox) {
    let mut outlets = match Box::pin(environment.storage.claim(doc)).await {
        Ok(storage) => Outlets::new(environment, doc.clone(), storage),
        Err(error) => return inbox.refuse_all(&error.into()),
    };
    let mut document = match AssertUnwindSafe(Box::pin(start(environment, &mut outlets, inbox))).catch_unwind().await {
        Ok(Some(document)) => document,
        Ok(None) => return,
        // The task must outlive a panic, since its mailbox is the only way to the document, even to delete it.
        Err(_) => {
            tracing::error!(%doc, "loading a document panicked");
            return inbox.refuse_all(&CommandError::document_failed());
        }
    };
    if AssertUnwindSafe(DocumentTask::new(&mut document, &mut outlets).run(lease, inbox)).catch_unwind().await.is_err()
    {
        tracing::error!(%doc, "a document's task panicked");
        outlets.end(CommandError::document_failed().into());
    }
    Box::pin(finish(document, outlets)).await;
    Box::pin(wait_until_saved(&environment.storage, inbox)).await;
}

/// Loads the document, unless every letter in the mailbox can be answered from the store alone.
async fn start(environment: &Environment, outlets: &mut Outlets<'_>, inbox: &mut Inbox) -> Option<Box<Document>> {
    while outlets.ending().is_none() {
        let Envelope { letter, space } = inbox.try_next()?;
        let letter = match letter {
            Letter::Join(..) => Some(letter),
            Letter::Call(call) => unloaded::answer(call, outlets).await.map(Letter::Call),
            // These are from clients that an earlier life has closed.
            _ => None,
        };
        let Some(letter) = letter else { continue };
        inbox.put_back(Envelope { letter, space });
        match load(environment, outlets, inbox).await {
            Ok(Some(document)) => return Some(document),
            Ok(None) => outlets.close_all(&Close::try_later("the document is being deleted")),
            Err(error) => refuse_waiting(error, outlets, inbox).await,
        }
        break;
    }
    None
}

/// One failed load answers everyone who waited for it.
async fn refuse_waiting(error: StoreError, outlets: &mut Outlets<'_>, inbox: &mut Inbox) {
    tracing::error!(doc = %outlets.doc(), %error, "cannot load a document");
    outlets.close_all(&ApiError::from(error.clone()).into());
    while let Some(Envelope { letter, .. }) = inbox.try_next() {
        let Letter::Call(call) = letter else {
            letter.refuse(error.clone().into());
            continue;
        };
        match *call {
            Call::Heal(heal, responder) if matches!(error, StoreError::Damaged(_)) => {
                return unloaded::heal(heal, responder, outlets).await;
            }
            _ => match unloaded::answer(call, outlets).await {
                Some(call) => call.refuse(error.clone().into()),
                // It may have changed what a load would find.
                None => return,
            },
        }
    }
}

/// After an error, its clients come back to a fresh load.
async fn finish(mut document: Box<Document>, mut outlets: Outlets<'_>) {
    if let Some(Err(error)) = outlets.ending().cloned() {
        outlets.close_all(&error.into());
        let abandon = AssertUnwindSafe(|| document.handle(Input::Abandon, now()));
        outlets.perform(catch_unwind(abandon).unwrap_or_default()).await;
    }
    run_work(document.is_small(), || drop(document));
}

/// The next load must see every earlier write, so this task keeps the document's mailbox until they are saved.
async fn wait_until_saved(storage: &Storage, inbox: &mut Inbox) {
    let Err(error) = storage.flush().await else { return };
    let mut saved = pin!(storage.saved(storage.latest()));
    loop {
        tokio::select! {
            biased;
            () = &mut saved => return,
            () = inbox.wait() => inbox.refuse_all(&error.clone().into()),
        }
    }
}
