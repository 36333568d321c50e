//! Hands a batch to yrs, in one transaction.

use std::iter::successors;

use rustc_hash::FxHashSet;
use yrs::updates::decoder::Decode;
use yrs::{BranchID, Doc, IdSet, Transact, TransactionMut, Update};

use super::Batch;
use crate::replica::block::{Block, Kind};
use crate::replica::deletions::{self, Deletion};
use crate::replica::{Size, encode, verbatim};

/// yrs orders an update in time quadratic in its clients, so it gets no more than this many at once.
const CLIENTS_PER_PIECE: usize = 128;

impl Batch<'_, '_> {
    /// Applies the batch, and returns it as one update if it changed anything.
    pub fn commit(mut self, before_change: impl FnOnce(&Doc, &[BranchID])) -> Option<Vec<u8>> {
        if self.blocks.is_empty() && self.deletions.is_empty() {
            return None;
        }
        self.settle_deletions();
        before_change(&self.replica.doc.clone(), &self.touched_types());
        let mut update = encode::blocks(&self.blocks);
        let deleted = self.integrate(Some(&update));
        // These are only the new deletions, with those that follow from them.
        encode::append_deletions(&deleted, &mut update);
        Some(update)
    }

    /// Applies the batch to a new document.
    pub fn restore(mut self) {
        self.settle_deletions();
        self.integrate(None);
    }

    /// Takes note of a batch that yrs has made itself.
    pub fn record(mut self, deleted: &IdSet) {
        self.replica.verbatim.keep(&self.blocks);
        self.account(deleted);
    }

    fn settle_deletions(&mut self) {
        // Only a key's last value lives. If a block's earlier ones stayed, yrs would free their parent under them.
        let overwritten =
            self.blocks.iter().filter(|block| block.keyed && block.len > 1 && block.kind != Kind::Deleted);
        self.deletions.extend(overwritten.map(|block| Deletion {
            client: block.id.client,
            start: block.id.clock,
            end: block.end() - 1,
        }));
        deletions::normalize(&mut self.deletions);
    }

    fn touched_types(&mut self) -> Vec<BranchID> {
        let index = &self.replica.index;
        self.touched.extend(self.deletions.iter().flat_map(|deletion| index.types_hit_by(deletion)));
        self.touched.sort_unstable();
        self.touched.dedup();
        let ids = self.touched.iter().map(|&number| (number, index.type_id(number)));
        // To Yjs, every root exists from the start.
        ids.filter(|(number, id)| *number < self.first_new_type || matches!(id, BranchID::Root(_)))
            .map(|(_, id)| id.clone())
            .collect()
    }

    /// Runs the transaction and returns what it deleted. `encoded` is the blocks, if the caller has encoded them.
    fn integrate(&mut self, encoded: Option<&[u8]>) -> Vec<Deletion> {
        self.replica.verbatim.keep(&self.blocks);
        let replaced = verbatim::use_stand_ins(&mut self.blocks);
        let updates: Vec<_> = match encoded {
            Some(encoded) if !replaced && piece_len(&self.blocks) == self.blocks.len() => vec![encoded.to_vec()],
            _ => pieces(&self.blocks).map(encode::blocks).collect(),
        };
        // yrs is about to need as much memory again.
        self.blocks = Vec::new();
        let doc = self.replica.doc.clone();
        let mut txn = doc.transact_mut();
        let last = updates.len() - 1;
        for (number, mut update) in updates.into_iter().enumerate() {
            encode::append_deletions(if number == last { &self.deletions } else { &[] }, &mut update);
            feed(&mut txn, &update);
        }
        self.account(txn.delete_set())
    }

    fn account(&mut self, deleted: &IdSet) -> Vec<Deletion> {
        let deleted: Vec<_> = Deletion::all_in(deleted).collect();
        for deletion in &deleted {
            self.replica.deleted.insert(*deletion);
            self.replica.verbatim.forget(deletion);
        }
        let bytes = self.replica.size.bytes + self.bytes + size_of_val(&deleted[..]);
        self.replica.size = Size { bytes, measured: false };
        deleted
    }
}

/// The blocks in the portions that yrs gets, of which there is at least one.
fn pieces<'b, 'a>(blocks: &'b [Block<'a>]) -> impl Iterator<Item = &'b [Block<'a>]> {
    let split = |rest: &'b [Block<'a>]| rest.split_at(piece_len(rest));
    successors(Some(split(blocks)), move |(_, rest)| (!rest.is_empty()).then(|| split(rest))).map(|(piece, _)| piece)
}

/// How many of the leading blocks yrs gets at once.
fn piece_len(blocks: &[Block]) -> usize {
    if blocks.len() <= CLIENTS_PER_PIECE {
        return blocks.len();
    }
    let mut clients = FxHashSet::default();
    let overflow = blocks.iter().position(|block| clients.insert(block.id.client) && clients.len() > CLIENTS_PER_PIECE);
    overflow.unwrap_or(blocks.len())
}

/// A failure here is a hole in the guard and leaves the document half changed, so its owner must reload it.
fn feed(txn: &mut TransactionMut, update: &[u8]) {
    let update = Update::decode_v1(update).expect("yrs decodes what the guard wrote");
    txn.apply_update(update).expect("yrs applies what the guard admitted");
}
