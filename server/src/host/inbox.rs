//! The reading end of a document's mailbox.

use std::collections::VecDeque;

use tokio::sync::mpsc::UnboundedReceiver;

use super::documents::Envelope;

/// Gives letters in the order that they were posted, even after a look ahead.
pub struct Inbox {
    receiver: UnboundedReceiver<Envelope>,
    /// Taken from the receiver, and not read yet.
    set_aside: VecDeque<Envelope>,
}

impl Inbox {
    pub fn new(receiver: UnboundedReceiver<Envelope>) -> Self {
        Self { receiver, set_aside: VecDeque::new() }
    }

    pub fn try_next(&mut self) -> Option<Envelope> {
        self.set_aside.pop_front().or_else(|| self.receiver.try_recv().ok())
    }

    /// All that is there now.
    pub fn waiting(&mut self) -> impl Iterator<Item = Envelope> {
        std::iter::from_fn(|| self.try_next())
    }

    /// Makes the letter the next one again.
    pub fn put_back(&mut self, envelope: Envelope) {
        self.set_aside.push_front(envelope);
    }

    /// Waits for the letter that has `position` others before it, and leaves it in its place.
    pub async fn peek(&mut self, position: usize) -> &mut Envelope {
        while self.set_aside.len() <= position {
            let envelope = self.receiver.recv().await.expect("the registry holds a sender while the task runs");
            self.set_aside.push_back(envelope);
        }
        &mut self.set_aside[position]
    }
}
