//! One tool call: its input goes in as it arrives, and each operation is applied as soon as it is whole.
//!
//! The unfinished operation is the *draft*. It is applied provisionally, and only when someone looks.

use super::edit::{Pen, Writer};
use super::timeline::Mark;
use super::{CallReport, Fork, ForkError, OperationError, Suggested};
use crate::operations::{Operation, Parser, Pending, Position};
use rand::RngExt;
use std::collections::HashMap;
use yfork_content::Format;

/// A draft is read again from the start of its last block, so it waits until that has grown by this fraction.
/// The work then stays linear in the block's size, and a block under 2 KB never waits for more than 4 bytes.
const REDRAFT_FRACTION: usize = 512;

/// One side of the block with this id.
type Side = (String, Position);

pub struct Call {
    parser: Parser,
    base: Option<Mark>,
    format: Format,
    results: Vec<Result<Suggested, OperationError>>,
    /// For each side of a reference, the block that this call last added there. Further ones follow that block.
    last_added: HashMap<Side, String>,
    /// Draws the ids of the operation that is arriving, so that they are the same in its draft and when it is whole.
    seed: u64,
    draft: Draft,
}

#[derive(Default)]
struct Draft {
    /// How many whole strings of an `add` are applied, the ledger's checkpoint after them, and their last block.
    strings: usize,
    checkpoint: usize,
    last_block: Option<String>,
    /// How many strings there were, and how long the last was, when the draft was applied.
    applied: (usize, usize),
    /// What the whole strings lost.
    dropped: Vec<yfork_content::Dropped>,
}

impl Call {
    fn pen(&self, writing: bool) -> Pen {
        Pen { base: self.base, format: self.format, seed: self.seed, writing }
    }

    fn redraft(&mut self, writer: &mut Writer) -> Result<(), OperationError> {
        match self.parser.pending() {
            Some(Pending::Update { id, block }) if self.draft.is_due(1, block.len()) => {
                writer.fork.state.ledger.roll_back(0);
                writer.for_string(0, true).update(id, block)?;
            }
            Some(Pending::Add { reference_id, position, blocks })
                if self.draft.is_due(blocks.len(), blocks.last().map_or(0, String::len)) =>
            {
                self.draft.add(writer, &(reference_id.to_owned(), position), blocks, &self.last_added)?;
            }
            _ => return Ok(()),
        }
        writer.check_root()
    }

    /// Applies a whole operation. An `add` goes on from the strings that its draft has applied.
    fn apply(&mut self, operation: Operation, mut draft: Draft, writer: &mut Writer) -> Result<(), OperationError> {
        writer.fork.state.ledger.roll_back(draft.checkpoint);
        match operation {
            Operation::Update { id, block } => writer.update(&id, &block)?,
            Operation::Delete { id } => writer.delete(&id)?,
            Operation::Replace { id, find, with } => writer.replace(&id, &find, &with)?,
            Operation::Move { id, reference_id, position } => writer.relocate(&id, &reference_id, position)?,
            Operation::Add { reference_id, position, blocks } => {
                let side = (reference_id, position);
                draft.add(writer, &side, &blocks, &self.last_added)?;
                return writer.check_root().map(|()| self.last_added.extend(draft.last_block.map(|last| (side, last))));
            }
        }
        writer.check_root()
    }
}

impl Fork<'_> {
    /// Begins a tool call whose blocks are in `format`. `base` names the read that its writer works from.
    pub fn begin(&mut self, base: Option<&str>, format: Format) -> Result<(), ForkError> {
        if self.state.call.is_some() {
            return Err(ForkError::Busy);
        }
        let named =
            |base: &str| self.state.head.reads.named(base).ok_or_else(|| ForkError::UnknownBase(base.to_owned()));
        let base = base.map(named).transpose()?;
        let (parser, results, last_added, draft) = Default::default();
        self.state.call =
            Some(Call { parser, base, format, results, last_added, seed: self.common.rng.random(), draft });
        Ok(())
    }

    /// Takes more of the input, in chunks of any size. False means that no more can be read, and the call should end.
    pub fn write(&mut self, bytes: &[u8]) -> bool {
        let Some(call) = &mut self.state.call else { return false };
        let mut finished = Vec::new();
        let readable = call.parser.push(bytes, &mut finished).is_ok();
        for operation in finished {
            let Some(mut call) = self.state.call.take() else { break };
            let draft = std::mem::take(&mut call.draft);
            let outcome = operation.map_err(|error| OperationError::Invalid(error.to_string()));
            let mut writer = Writer::new(self, call.pen(false));
            writer.dropped.clone_from(&draft.dropped);
            let outcome = outcome.and_then(|operation| call.apply(operation, draft, &mut writer));
            let dropped = writer.dropped;
            if outcome.is_err() {
                self.state.ledger.roll_back(0);
            }
            call.results.push(outcome.map(|()| Suggested { suggestions: self.commit(), dropped }));
            call.seed = self.common.rng.random();
            self.state.call = Some(call);
        }
        readable
    }

    /// Ends the call, whether or not its input is whole. An unfinished operation is withdrawn.
    pub fn end(&mut self) -> CallReport {
        self.withdraw_draft();
        match self.state.call.take() {
            Some(call) => CallReport { error: call.parser.finish().err(), results: call.results },
            None => CallReport { results: Vec::new(), error: None },
        }
    }

    /// Brings the draft up to date with the input.
    pub(super) fn refresh_draft(&mut self) {
        let Some(mut call) = self.state.call.take() else { return };
        if call.redraft(&mut Writer::new(self, call.pen(true))).is_err() {
            self.state.ledger.roll_back(0);
            call.draft = Draft { applied: call.draft.applied, ..Draft::default() };
        }
        self.state.call = Some(call);
    }

    /// Takes the draft out of the ledger. It returns, under the same ids, when someone next looks.
    pub(super) fn withdraw_draft(&mut self) {
        self.state.ledger.roll_back(0);
        if let Some(call) = &mut self.state.call {
            call.draft = Draft::default();
        }
    }
}

impl Draft {
    /// Keeps the whole strings that are applied, and applies the others. While it is arriving, the last is unfinished.
    fn add(
        &mut self,
        writer: &mut Writer,
        side: &Side,
        blocks: &[String],
        last_added: &HashMap<Side, String>,
    ) -> Result<(), OperationError> {
        if self.strings == 0 {
            self.last_block = last_added.get(side).cloned();
        }
        writer.fork.state.ledger.roll_back(self.checkpoint);
        let (reference, position) = side;
        for (index, source) in blocks.iter().enumerate().skip(self.strings) {
            let partial = writer.pen.writing && index + 1 == blocks.len();
            let last = writer.for_string(index, partial).add(reference, *position, self.last_block.clone(), source)?;
            if !partial {
                if writer.pen.writing {
                    self.dropped.append(&mut writer.dropped);
                }
                (self.strings, self.last_block) = (index + 1, last);
                self.checkpoint = writer.fork.state.ledger.checkpoint();
            }
        }
        Ok(())
    }

    /// Whether the input has grown enough to be applied again, which it then is.
    fn is_due(&mut self, strings: usize, length: usize) -> bool {
        let due = strings != self.applied.0 || length > self.applied.1 + self.applied.1 / REDRAFT_FRACTION;
        if due {
            self.applied = (strings, length);
        }
        due
    }
}
