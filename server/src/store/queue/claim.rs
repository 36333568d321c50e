//! The right to write one document, for as long as it is loaded.
//!
//! Each write builds on those before it. So once one is not stored, the later ones are dropped too, and the document
//! must be loaded again.

use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::watch;

use crate::store::error::StoreError;
use crate::store::write::{Epoch, Ticket};

pub struct Claim {
    /// In a store with several writers, only the latest epoch can write, however long an earlier holder was frozen.
    pub epoch: Option<Epoch>,
    /// Tells it from this process's other claims. It is never zero.
    pub serial: u64,
    /// The first batch that was not stored, and why.
    loss: watch::Sender<Option<(Ticket, StoreError)>>,
}

impl Claim {
    pub fn new(epoch: Option<Epoch>) -> Self {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);
        Self { epoch, serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed), loss: watch::Sender::new(None) }
    }

    pub fn lose(&self, ticket: Ticket, cause: StoreError) {
        if self.lost_before(ticket).is_none() {
            self.loss.send_replace(Some((ticket, cause)));
        }
    }

    /// Why an earlier batch than this was not stored, if one was not.
    pub fn lost_before(&self, ticket: Ticket) -> Option<StoreError> {
        self.loss.borrow().as_ref().filter(|(first, _)| *first < ticket).map(|(_, cause)| cause.clone())
    }

    pub fn require(&self) -> Result<(), StoreError> {
        self.lost_before(Ticket(u64::MAX)).map_or(Ok(()), Err)
    }

    pub async fn lost(&self) {
        let _ = self.loss.subscribe().wait_for(Option::is_some).await;
    }
}
