//! The outer life of a document's task: load, run, and after a failure load again.

use std::panic::AssertUnwindSafe;
use std::pin::pin;

use futures_util::FutureExt;
use tokio::sync::mpsc::UnboundedReceiver;

use super::commands::{self, Command};
use super::task::Document;
use super::{Documents, Envelope, Letter, Reply};
use crate::store::{Storage, StoreError, Write};
use crate::{ApiError, DocName};

pub(super) async fn supervise(documents: Documents, name: DocName, mut mailbox: UnboundedReceiver<Envelope>) {
    let (storage, limits) = (&documents.0.storage, &documents.0.limits);
    while let Some(first) = documents.next_or_retire(&name, &mut mailbox) {
        if !matches!(first.letter, Letter::Join(..) | Letter::Command(..)) {
            continue;
        }
        match Document::load(name.clone(), storage.clone(), limits.clone(), documents.notices().clone()).await {
            Ok(document) => {
                // Dropping the document closes its sockets, and their clients come back to a fresh load.
                if AssertUnwindSafe(document.run(first, &mut mailbox)).catch_unwind().await.is_err() {
                    tracing::error!(doc = %name, "a document's task panicked");
                }
                wait_until_saved(storage, &mut mailbox).await;
            }
            Err(error) => refuse_waiting(storage, &name, error, first, &mut mailbox).await,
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
        Letter::Messages(..) | Letter::Query(..) | Letter::Leave(_) | Letter::Flush(_) => {}
    }
}
