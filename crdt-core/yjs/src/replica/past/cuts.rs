//! Where a log's items must be cut, so that each insertion and each deletion falls between two pieces.

use rustc_hash::FxHashMap;
use yrs::{ClientID, ID};

use crate::replica::block::Block;
use crate::replica::{ANY_DEPTH, Refusal, scan};

/// For each client, in order, the clocks at which a piece starts or ends.
#[derive(Default)]
pub(super) struct Cuts(FxHashMap<ClientID, Vec<u32>>);

impl Cuts {
    pub fn of(updates: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Self, Refusal> {
        let mut cuts = Self::default();
        for update in updates {
            for deletion in scan::each_block(update.as_ref(), ANY_DEPTH, |block| cuts.add_block(&block))? {
                cuts.add(deletion.first_id());
                cuts.add_after(deletion.last_id());
            }
        }
        for clocks in cuts.0.values_mut() {
            clocks.sort();
            clocks.dedup();
        }
        Ok(cuts)
    }

    /// At least the number of pieces.
    pub fn len(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    /// The clocks at which a piece of the block starts, apart from its first.
    pub fn inside(&self, block: &Block) -> &[u32] {
        let Some(clocks) = (block.len > 1).then(|| self.0.get(&block.id.client)).flatten() else { return &[] };
        let later = &clocks[clocks.partition_point(|clock| *clock <= block.id.clock)..];
        &later[..later.iter().take_while(|clock| **clock < block.end()).count()]
    }

    fn add_block(&mut self, block: &Block) {
        block.origin.into_iter().for_each(|origin| self.add_after(origin));
        block.right_origin.into_iter().for_each(|origin| self.add(origin));
        self.add_after(block.last_id());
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
}
