//! The data path: clients' updates are gathered, applied in one transaction, queued for the store, and relayed.

use bytes::Bytes;
use tokio::time::Instant;
use yfork_yjs::guard::{Incoming, Outcome, Refusal, Verdict};
use yfork_yjs::protocol::Message;

use super::members::{Author, Receipt};
use super::task::Document;
use super::{long_work, room};
use crate::common::ApiError;
use crate::common::metrics::METRICS;
use crate::host::socket::{Close, PeerId};

const MAX_GATHERED_BYTES: usize = 256 << 10;

/// What has arrived since the last flush, in order.
#[derive(Default)]
pub struct Gathered {
    items: Vec<(PeerId, Item)>,
    bytes: usize,
    /// When the first item came.
    since: Option<Instant>,
}

pub enum Item {
    Update { update: Bytes, is_step_2: bool },
    Saved(Bytes),
}

impl Gathered {
    pub fn push(&mut self, sender: PeerId, item: Item) {
        let (Item::Update { update: bytes, .. } | Item::Saved(bytes)) = &item;
        self.bytes += bytes.len() + size_of::<Item>();
        self.since.get_or_insert_with(Instant::now);
        self.items.push((sender, item));
    }

    pub fn is_full(&self) -> bool {
        self.bytes > MAX_GATHERED_BYTES
    }

    fn updates(&self) -> impl Iterator<Item = Incoming<'_>> {
        self.items.iter().filter_map(|(sender, item)| match item {
            Item::Update { update, .. } => Some(Incoming { sender: *sender, update }),
            Item::Saved(_) => None,
        })
    }
}

impl Document {
    /// When to flush, if there is anything to. A quiet room's time has passed already.
    pub fn flush_time(&self) -> Option<Instant> {
        (!self.gathered.items.is_empty() || self.presence.has_changes())
            .then(|| self.pace.next_flush(self.members.count()))
    }

    pub async fn flush(&mut self, now: Instant) {
        let mut gathered = std::mem::take(&mut self.gathered);
        // An edit is relayed only while the store can be expected to save it in time.
        if gathered.updates().next().is_some()
            && self.room.storage.is_behind(now.into_std())
            && let Err(error) = Box::pin(self.room.storage.flush()).await
        {
            let close = Close::from(ApiError::from(error));
            gathered.items.drain(..).for_each(|(sender, _)| self.dismiss(sender, close.clone()));
        }
        let (update, author, verdicts) = self.apply(&gathered);
        let presence = self.presence.take_changes();
        if update.is_some() || presence.is_some() {
            self.pace.flushed(now);
            let presence = presence.as_ref().map(|(payload, mover)| (payload.as_slice(), *mover));
            self.members.broadcast(update.as_ref().map(|update| (update, author)), presence);
        }
        if let Some(since) = gathered.since.filter(|_| update.is_some()) {
            METRICS.delivery_seconds.observe(since.elapsed().as_secs_f64());
            METRICS.updates.inc_by(verdicts.len() as u64);
        }
        self.answer(gathered.items.drain(..), verdicts);
        if let Some(update) = &update {
            self.relayed(update);
        }
        gathered.items.shrink_to(16);
        self.gathered.items = gathered.items;
    }

    /// Relays the updates that a command has saved.
    pub fn relay_committed(&mut self) {
        for update in std::mem::take(&mut self.room.committed) {
            self.members.broadcast(Some((&update, Author::Several)), None);
            self.relayed(&update);
        }
    }

    /// Why an update was refused, in terms of this document.
    pub fn explain(&self, refusal: Refusal) -> ApiError {
        match refusal {
            Refusal::ForbiddenClient(client) if self.room.is_retired(client) => room::deleted(),
            refusal => refusal.into(),
        }
    }

    fn apply(&mut self, gathered: &Gathered) -> (Option<Bytes>, Author, Vec<Verdict>) {
        let Self { room, drafts, .. } = self;
        // A batch may release held updates, which are news to its sender too.
        let mut author = if room.replica.is_waiting() { Author::Several } else { Author::Nobody };
        if gathered.updates().map(|incoming| author.add(incoming.sender)).count() == 0 {
            return (None, author, Vec::new());
        }
        let is_quick = room.replica.applies_quickly(gathered.updates().map(|incoming| incoming.update.len()).sum());
        let Outcome { update, verdicts } = long_work(if is_quick { 0 } else { usize::MAX }, || {
            room.replica.apply(gathered.updates(), |doc, touched| drafts.before_change(doc, touched))
        });
        let update = update.map(Bytes::from);
        if let Some(update) = &update {
            let mut writes = drafts.changed(room);
            writes.push(room.log(update));
            room.save(writes);
        }
        (update, author, verdicts)
    }

    fn relayed(&mut self, update: &Bytes) {
        self.drafts.relayed(&mut self.room, update);
        self.room.compact_if_due();
    }

    /// Settles with the peers whose updates were held, once those have been applied or forgotten.
    pub fn review_held(&mut self) {
        let times_forgotten = self.room.replica.times_forgotten();
        let forgotten = std::mem::replace(&mut self.times_forgotten, times_forgotten) != times_forgotten;
        if forgotten || !self.room.replica.is_waiting() {
            for id in self.members.incomplete() {
                if forgotten {
                    self.dismiss(id, Close::try_later("too many updates are out of order (--max-held-size)"));
                } else {
                    self.members.complete(id, self.room.ticket);
                }
            }
        }
    }

    fn answer(&mut self, items: impl Iterator<Item = (PeerId, Item)>, verdicts: Vec<Verdict>) {
        let mut verdicts = verdicts.into_iter();
        for (sender, item) in items {
            match item {
                Item::Update { is_step_2, .. } => {
                    verdicts.next().into_iter().for_each(|verdict| self.answer_update(sender, is_step_2, verdict));
                }
                Item::Saved(payload) if self.members.is_incomplete(sender) => {
                    self.members.park(sender, Receipt::Saved(payload));
                }
                Item::Saved(payload) => {
                    self.members.owe(self.room.ticket, sender, Receipt::Saved(payload));
                    if !self.room.storage.is_saved(self.room.ticket) {
                        self.room.storage.hurry();
                    }
                }
            }
        }
    }

    fn answer_update(&mut self, sender: PeerId, is_step_2: bool, verdict: Verdict) {
        let Some(member) = self.members.get(sender) else { return };
        let receipt = member.peer.speaks_hocuspocus().then_some(Receipt::SyncStatus);
        match verdict {
            Verdict::Applied => {
                if is_step_2 {
                    self.members.complete(sender, self.room.ticket);
                }
                receipt.into_iter().for_each(|receipt| self.members.owe(self.room.ticket, sender, receipt));
            }
            Verdict::Held => {
                let peer = member.peer.clone();
                receipt.into_iter().for_each(|receipt| self.members.park(sender, receipt));
                // Step 2 is all that the client has, so asking again would bring nothing.
                if self.members.mark_incomplete(sender) && !is_step_2 {
                    peer.send(&[Message::SyncStep1(&self.room.replica.encode_state_vector())]);
                }
            }
            Verdict::Refused(refusal) => self.dismiss(sender, self.explain(refusal).into()),
        }
    }
}
