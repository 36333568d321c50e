//! Epochs: only whoever claimed a document last can write it, however long an earlier holder was frozen.

use tokio::sync::watch;

use crate::common::DocName;

/// One tenure of a document. Numbers only grow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Epoch {
    pub doc: DocName,
    pub number: u64,
}

/// An epoch as its holder knows it.
pub struct Claim {
    pub epoch: Epoch,
    lost: watch::Sender<bool>,
}

impl Claim {
    pub fn new(epoch: Epoch) -> Self {
        Self { epoch, lost: watch::Sender::new(false) }
    }

    pub fn lose(&self) {
        self.lost.send_replace(true);
    }

    pub fn is_lost(&self) -> bool {
        *self.lost.borrow()
    }

    pub async fn lost(&self) {
        let _ = self.lost.subscribe().wait_for(|lost| *lost).await;
    }
}
