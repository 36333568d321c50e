//! Operations on the parts of one block are gathered, and become one suggestion only when that is needed.
//!
//! Making a suggestion costs the size of its block, so a thousand edits of one list must not make a thousand.

use super::edited_block::EditedBlock;
use super::input::Operation;
use super::named::NamedTarget;
use super::writer::OperationWriter;
use crate::error::OperationError;
use crate::fork::OpenFork;
use std::collections::BTreeMap;

/// The blocks that a call has edited by part.
#[derive(Default)]
pub struct OpenBlocks {
    by_id: BTreeMap<String, OpenBlock>,
    /// By the number of each block's last waiting operation: the block, and that operation's seed. A suggestion takes its
    /// turn and its id from that operation, so neither depends on when someone looked.
    due: BTreeMap<usize, (String, u64)>,
}

struct OpenBlock {
    block: EditedBlock,
    /// The suggestion that the block had when the two last agreed.
    basis: Option<String>,
    /// The numbers of the operations that the fork does not have yet.
    waiting: Vec<usize>,
}

impl OpenBlocks {
    /// Applies the call's operation `number` to its block, if it stays inside one block that has parts. Says whether it did.
    pub fn take(
        &mut self,
        operation: &Operation,
        (number, seed): (usize, u64),
        writer: &mut OperationWriter,
    ) -> Result<bool, OperationError> {
        let Some(id) = writer.block_around(operation) else { return Ok(false) };
        let is_current = |open: &OpenBlock| !open.waiting.is_empty() || open.basis == basis(&open.block, writer.fork);
        let open = match self.by_id.remove(&id).filter(is_current) {
            Some(open) => open,
            None => {
                let mut block = writer.open(&id)?;
                if !block.has_parts() {
                    return Ok(false);
                }
                block.name_parts();
                OpenBlock { basis: basis(&block, writer.fork), block, waiting: Vec::new() }
            }
        };
        let open = self.by_id.entry(id.clone()).or_insert(open);
        let differed = std::mem::take(&mut open.block.differs);
        let outcome = writer.edit_inside(&mut open.block, operation);
        if open.block.differs && outcome.is_ok() {
            open.waiting.last().into_iter().for_each(|earlier| drop(self.due.remove(earlier)));
            open.waiting.push(number);
            self.due.insert(number, (id, seed));
        }
        open.block.differs |= differed;
        outcome
    }

    /// The seed of the writer that [`Self::suggest_next`] needs.
    pub fn next_seed(&self) -> Option<u64> {
        self.due.first_key_value().map(|(_, (_, seed))| *seed)
    }

    /// Makes one block's suggestion, if any has operations waiting. Gives their numbers, and whether it was refused.
    pub fn suggest_next(&mut self, writer: &mut OperationWriter) -> Option<(Vec<usize>, Result<(), OperationError>)> {
        let (_, (id, _)) = self.due.pop_first()?;
        let open = self.by_id.get_mut(&id)?;
        let outcome =
            writer.suggest_edited(&mut open.block, Vec::new(), false).and_then(|()| writer.check_block_order());
        let waiting = std::mem::take(&mut open.waiting);
        (open.basis, open.block.differs) = (basis(&open.block, writer.fork), false);
        if outcome.is_err() {
            self.by_id.remove(&id);
        }
        Some((waiting, outcome))
    }
}

fn basis(block: &EditedBlock, fork: &OpenFork) -> Option<String> {
    let suggestion = match &block.named {
        NamedTarget::Shared(shared) => fork.suggestions.targeting(shared.block),
        NamedTarget::Placed(id) => fork.suggestions.get(id),
        NamedTarget::Trailing(_) => None,
    };
    suggestion.map(|it| it.id.clone())
}
