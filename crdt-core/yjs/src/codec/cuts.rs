//! Where blocks must be cut, so that each insertion and each deletion falls between two pieces.
//!
//! A reader that has to make a cut itself copies the block's text and moves all later items of its client, in yrs and
//! in Yjs. For a long block with many edits in it, that takes quadratic time.

use rustc_hash::FxHashMap;
use yrs::{ClientID, ID};

use super::block::{Block, Kind};
use super::deletions::Deletion;

/// So few changes cannot cause enough cuts to be worth a search for them.
const FEW_CHANGES: usize = 256;

/// For each client, the clocks at which a piece starts or ends. They must be sorted once all have been added.
#[derive(Default)]
pub(crate) struct Cuts(FxHashMap<ClientID, Vec<u32>>);

impl Cuts {
    /// The cuts that these changes make, unless they are few.
    pub fn of_changes(blocks: &[Block], deletions: &[Deletion]) -> Self {
        if blocks.len() + deletions.len() > FEW_CHANGES { Self::of_all(blocks, deletions) } else { Self::default() }
    }

    /// The cuts that these changes make.
    pub fn of_all<'a>(blocks: impl IntoIterator<Item = &'a Block<'a>>, deletions: &[Deletion]) -> Self {
        let mut cuts = Self::default();
        blocks.into_iter().for_each(|block| cuts.add_origins(block));
        deletions.iter().for_each(|deletion| cuts.add_deletion(deletion));
        cuts.sorted()
    }

    pub fn count(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    pub fn of_client(&self, client: ClientID) -> &[u32] {
        self.0.get(&client).map_or(&[], Vec::as_slice)
    }

    /// Hands on the block's pieces in order.
    pub fn split<'a>(&self, mut block: Block<'a>, mut take: impl FnMut(Block<'a>)) {
        for cut in self.inside(&block) {
            let tail = block.split_off(cut - block.id.clock);
            take(std::mem::replace(&mut block, tail));
        }
        take(block);
    }

    /// Replaces each block by its pieces. A collected block stays whole, since no reader cuts one.
    pub fn split_all(&self, blocks: &mut Vec<Block>) {
        let is_cut = |block: &Block| block.kind != Kind::Collected && !self.inside(block).is_empty();
        let Some(first) = blocks.iter().position(is_cut) else { return };
        for block in blocks.split_off(first) {
            if block.kind == Kind::Collected {
                blocks.push(block)
            } else {
                self.split(block, |piece| blocks.push(piece))
            }
        }
    }

    /// The clocks at which a piece of the block starts, apart from its first.
    fn inside(&self, block: &Block) -> &[u32] {
        let clocks = if block.len > 1 { self.of_client(block.id.client) } else { &[] };
        let later = &clocks[clocks.partition_point(|clock| *clock <= block.id.clock)..];
        &later[..later.iter().take_while(|clock| **clock < block.end()).count()]
    }

    pub fn add_origins(&mut self, block: &Block) {
        // A keystroke that follows the one before it cuts nothing.
        let after_origin = block.origin.map(|origin| ID::new(origin.client, origin.clock + 1));
        after_origin.filter(|id| *id != block.id).into_iter().chain(block.right_origin).for_each(|id| self.add(id));
    }

    pub fn add_deletion(&mut self, deletion: &Deletion) {
        self.add(deletion.first_id());
        self.add_after(deletion.last_id());
    }

    fn add_after(&mut self, id: ID) {
        self.add(ID::new(id.client, id.clock + 1));
    }

    fn add(&mut self, id: ID) {
        let clocks = self.0.entry(id.client).or_default();
        if clocks.last() != Some(&id.clock) {
            clocks.push(id.clock);
        }
    }

    pub fn sorted(mut self) -> Self {
        for clocks in self.0.values_mut() {
            clocks.sort();
            clocks.dedup();
        }
        self
    }
}
