//! The calls that are answered from the store alone, so that they work on a document that is too costly, or too
//! damaged, to load.

use super::outlets::Outlets;
use super::runtime::{now, run_work};
use crate::document::commands::{Call, Delete, Expire, GetFork, Heal, Reject, Responder, UnloadedFork};
use crate::document::forks::state::ForkState;
use crate::document::{CommandError, Durability, Effect, Transaction, require_present};
use crate::store::{ForkHeader, Store, StoreError};

/// Gives the call back if it needs the document.
pub async fn answer(call: Box<Call>, outlets: &mut Outlets<'_>) -> Option<Box<Call>> {
    match *call {
        // The last load saved all its writes before it ended.
        Call::Save(_, responder) => responder.respond(Ok(())),
        // It has no clients.
        Call::SendMessage(_, responder) => responder.respond(require_stored(outlets).await),
        Call::SetTitle(command, responder) => {
            let write = require_stored(outlets).await.map(|()| command.write(outlets.doc().clone()));
            commit(outlets, responder, |transaction| write.map(|write| transaction.writes.push(write))).await;
        }
        Call::Delete(_, responder) => {
            let (doc, name) = (outlets.doc().clone(), outlets.doc().clone());
            let stored = outlets.storage().read(move |store| store.document(&name)).await;
            let delete =
                |transaction: &mut Transaction| Delete::unloaded(doc, stored).map(|it| transaction.writes.push(it));
            commit(outlets, responder, delete).await;
        }
        Call::Reject(Reject { fork, ids: None, reviewer: None }, responder) => {
            let fork = read_fork(fork, outlets).await;
            commit(outlets, responder, |transaction| Ok(fork?.reject(transaction))).await;
        }
        Call::Expire(Expire { fork, unused_since }, responder) => {
            let fork = read_fork(fork, outlets).await;
            commit(outlets, responder, |transaction| fork.map(|fork| fork.expire(unused_since, transaction))).await;
        }
        // Whoever follows a fork reads it once more when it has been closed.
        Call::GetFork(GetFork { fork }, responder) => {
            let id = fork.clone();
            if outlets.storage().read(move |store| read_state(store, &id)).await.is_ok_and(|state| state.is_closed()) {
                responder.respond(Err(CommandError::ForkClosed));
            } else {
                return Some(Box::new(Call::GetFork(GetFork { fork }, responder)));
            }
        }
        _ => return Some(call),
    }
    None
}

async fn require_stored(outlets: &Outlets<'_>) -> Result<(), CommandError> {
    let doc = outlets.doc().clone();
    Ok(require_present(outlets.storage().read(move |store| store.existence(&doc)).await?)?)
}

/// For a document whose load has found damage.
pub async fn heal(heal: Heal, responder: Responder<()>, outlets: &mut Outlets<'_>) {
    let write = heal.unloaded(outlets.doc().clone());
    let heal = |transaction: &mut Transaction| {
        transaction.writes.push(write);
        Ok(())
    };
    commit(outlets, responder, heal).await;
}

async fn commit<T: Send + 'static>(
    outlets: &mut Outlets<'_>,
    responder: Responder<T>,
    work: impl FnOnce(&mut Transaction) -> Result<T, CommandError>,
) {
    let (mut transaction, mut effects) = (Transaction::new(now(), Durability::BeforeAnyone), Vec::<Effect>::new());
    let result = run_work(false, || work(&mut transaction));
    transaction.finish(&mut effects);
    effects.push(responder.reply(result, Durability::BeforeAnyone));
    outlets.perform(effects).await;
}

enum StoredState {
    Open(Box<ForkState>),
    Unreadable,
    ClosedOrErased,
}

impl StoredState {
    fn is_closed(&self) -> bool {
        matches!(self, Self::ClosedOrErased)
    }
}

fn read_state(store: &dyn Store, fork: &str) -> Result<StoredState, StoreError> {
    match store.forks().state(fork).and_then(|state| state.as_deref().map(ForkState::decode).transpose()) {
        Ok(Some(state)) if state.closed.is_none() => Ok(StoredState::Open(Box::new(state))),
        Ok(_) => Ok(StoredState::ClosedOrErased),
        Err(StoreError::Damaged(_)) => Ok(StoredState::Unreadable),
        Err(error) => Err(error),
    }
}

async fn read_fork(header: ForkHeader, outlets: &Outlets<'_>) -> Result<UnloadedFork, CommandError> {
    let read = move |store: &dyn Store| {
        let state = match read_state(store, &header.id)? {
            StoredState::Open(state) => Some(*state),
            StoredState::Unreadable => None,
            StoredState::ClosedOrErased => return Ok(None),
        };
        let records = match store.forks().records_of(&header.doc, &header.id) {
            Err(StoreError::Damaged(_)) => Vec::new(),
            records => records?,
        };
        Ok(Some(UnloadedFork { header, state, records }))
    };
    outlets.storage().read(read).await?.ok_or(CommandError::ForkClosed)
}
