//! The mail that waits for one other node, and how much of it may be on its way.
//!
//! A node says how many bytes it has read, and is sent at most a window more. So a slow node fills neither Redis nor,
//! since its busiest clients are then closed, the sender.

use std::collections::VecDeque;

use bytes::Bytes;
use rustc_hash::FxHashMap;

use super::packet::{MailBatch, Packet};
use super::roster::NodeId;

/// A batch is cut after this much, to stay far below the largest value that Redis takes.
const BATCH_BYTES: usize = 4 << 20;
/// No batch is sent while this much is unread.
const WINDOW_BYTES: u64 = 16 << 20;
/// A node that has no mail to send still reports once it has read this much.
const REPORT_BYTES: u64 = WINDOW_BYTES / 4;
/// With more batches waiting than this, the link is congested.
const CONGESTED_BATCHES: usize = 4;
/// About what a packet takes besides its content.
const PACKET_BYTES: usize = 32;

#[derive(Default)]
pub struct OutgoingMail {
    batches: VecDeque<(Vec<Bytes>, Vec<Packet>)>,
    /// Where each payload is in the last batch, by its address and length.
    places: FxHashMap<(usize, usize), usize>,
    last_batch_bytes: usize,
    /// How often the link has become congested.
    congestions: u64,
    sent_batches: u64,
    sent_bytes: u64,
    /// How many of those the other node has read.
    confirmed_bytes: u64,
    /// The bytes that this node has read from the other, and how many of them it has told it of.
    read_bytes: u64,
    reported_bytes: u64,
}

impl OutgoingMail {
    /// Adds a packet, which may `place` payloads. Tells whether it began a batch, which the sender must hear of.
    pub fn push(&mut self, packet: impl FnOnce(&mut Self) -> Packet) -> bool {
        let is_first = self.batches.is_empty() || self.last_batch_bytes > BATCH_BYTES;
        if is_first {
            self.congestions += u64::from(self.batches.len() == CONGESTED_BATCHES);
            self.batches.push_back(Default::default());
            self.places.clear();
            self.last_batch_bytes = 0;
        }
        let packet = packet(self);
        self.last_batch_bytes += PACKET_BYTES + packet.content_bytes();
        self.last_batch().1.push(packet);
        is_first
    }

    /// The batch keeps each payload alive, so no other can have its address.
    pub fn place(&mut self, payload: &Bytes) -> usize {
        let next = self.last_batch().0.len();
        let place = *self.places.entry((payload.as_ptr().addr(), payload.len())).or_insert(next);
        if place == next {
            self.last_batch_bytes += payload.len();
            self.last_batch().0.push(payload.clone());
        }
        place
    }

    /// While the link is congested, a number that tells this congestion from earlier ones.
    pub fn congestion(&self) -> Option<u64> {
        (self.batches.len() > CONGESTED_BATCHES).then_some(self.congestions)
    }

    /// The next batch, if the window has room. A report that is due always goes, or two full windows would wait forever.
    pub fn take(&mut self, from: NodeId) -> Option<MailBatch> {
        let waiting = if self.has_room() { self.batches.pop_front() } else { None };
        let (payloads, packets) = waiting.or_else(|| self.owes_report().then(Default::default))?;
        self.reported_bytes = self.read_bytes;
        self.sent_batches += 1;
        Some(MailBatch { from, number: self.sent_batches - 1, read_bytes: self.read_bytes, payloads, packets })
    }

    pub fn note_sent(&mut self, bytes: usize) {
        self.sent_bytes += bytes as u64;
    }

    /// Takes in a batch of the other node, of this size. Tells whether there is now something to `take`.
    pub fn note_read(&mut self, batch: &MailBatch, bytes: usize) -> bool {
        self.read_bytes += bytes as u64;
        self.confirmed_bytes = batch.read_bytes;
        self.owes_report() || (self.has_room() && !self.batches.is_empty())
    }

    fn has_room(&self) -> bool {
        self.sent_bytes.saturating_sub(self.confirmed_bytes) < WINDOW_BYTES
    }

    fn owes_report(&self) -> bool {
        self.read_bytes - self.reported_bytes >= REPORT_BYTES
    }

    fn last_batch(&mut self) -> &mut (Vec<Bytes>, Vec<Packet>) {
        self.batches.back_mut().expect("`push` has begun a batch")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::wire;

    fn push_payload(mail: &mut OutgoingMail, payload: &Bytes) {
        mail.push(|mail| Packet::Send(1, mail.place(payload)));
    }

    /// Takes all that may be sent now.
    fn send(mail: &mut OutgoingMail) -> Vec<Vec<u8>> {
        let mut next = || {
            let encoded = wire::encode(&mail.take(1)?).unwrap();
            mail.note_sent(encoded.len());
            Some(encoded)
        };
        std::iter::from_fn(&mut next).collect()
    }

    /// Gives the number of packets.
    fn read(mail: &mut OutgoingMail, batches: &[Vec<u8>]) -> usize {
        let read_one = |encoded: &Vec<u8>| {
            let batch: MailBatch = wire::decode(encoded).unwrap();
            mail.note_read(&batch, encoded.len());
            batch.packets.len()
        };
        batches.iter().map(read_one).sum()
    }

    #[test]
    fn a_broadcast_crosses_the_link_once() {
        let (mut mail, frames) = (OutgoingMail::default(), Bytes::from(vec![7; 10_000]));
        (0..100).for_each(|_| push_payload(&mut mail, &frames));
        let [encoded] = &send(&mut mail)[..] else { panic!("expected one batch") };
        let received: MailBatch = wire::decode(encoded).unwrap();
        assert_eq!((received.payloads, received.packets.len()), (vec![frames], 100));
    }

    #[test]
    fn two_nodes_with_full_windows_wait_for_each_other_and_get_everything() {
        let mut nodes = [OutgoingMail::default(), OutgoingMail::default()];
        for mail in &mut nodes {
            (0..12).for_each(|_| push_payload(mail, &vec![0; 5 << 20].into()));
            assert!(mail.congestion().is_some());
        }
        let mut delivered = Vec::new();
        for _ in 0..6 {
            let [there, back] = nodes.each_mut().map(send);
            assert!(send(&mut nodes[0]).is_empty());
            delivered.push((read(&mut nodes[1], &there), read(&mut nodes[0], &back)));
        }
        assert_eq!(delivered, [(4, 4), (0, 0), (4, 4), (0, 0), (4, 4), (0, 0)]);
        assert!(nodes[0].congestion().is_none());
    }
}
