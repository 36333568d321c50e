//! One tool call: its input goes in as it arrives, and each operation is applied as soon as it is whole.
//!
//! The unfinished operation is applied provisionally, and only when someone looks.

use super::comment::{about_block, about_change, about_value};
use super::data::DataProgress;
use super::gathered::OpenBlocks;
use super::input::{Operation, OperationParser, ParseError, Pending, Position};
use super::targets::Targets;
use super::writer::{OperationWriter, WriteOptions};
use crate::api::Suggested;
use crate::error::OperationError;
use crate::fork::{Comment, CommentSubject, OpenFork};
use crate::preview::{Preview, orders_blocks};
use crate::shared::{Blocks, Moment, SharedData};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use std::collections::HashMap;
use yfork_content::{Dropped, Format};

/// An unfinished operation is read again from the start of its last block, so it waits until that has grown by this
/// fraction. The work then stays linear in the block's size, and a block under 2 KB never waits for more than 4 bytes.
const REAPPLY_FRACTION: usize = 512;

const ONLY_COMMENTS: &str = "this is a review, which changes nothing; say it in a comment";

/// One side of the block with this id.
type BlockSide = (String, Position);

/// How a tool call ended.
#[derive(Debug, Default)]
pub struct CallReport {
    /// For each finished operation, what it did or why it was skipped.
    pub results: Vec<Result<Suggested, OperationError>>,
    /// Set when the input was cut off or was not JSON. The finished operations stand.
    pub error: Option<ParseError>,
}

/// Turns operations into provisional suggestions.
pub trait Operator {
    /// Applies a whole operation, and gives what it lost.
    fn apply(
        &self,
        operation: Operation,
        fork: &mut OpenFork,
        options: WriteOptions,
        progress: &mut CallProgress,
    ) -> Result<Vec<Dropped>, OperationError>;

    /// What a comment on a block, or on a phrase in it, is about.
    fn about_block(
        &self,
        id: &str,
        find: Option<&str>,
        fork: &OpenFork,
        base: Option<Moment>,
    ) -> Result<CommentSubject, OperationError>;

    /// Takes an operation into `gathered`, to be suggested with others later, and gives what it lost. None leaves it
    /// to [`Self::apply`].
    fn gather(
        &self,
        _operation: (usize, &Operation),
        _fork: &mut OpenFork,
        _options: WriteOptions,
        _gathered: &mut OpenBlocks,
    ) -> Result<Option<Vec<Dropped>>, OperationError> {
        Ok(None)
    }

    /// See [`OpenBlocks::suggest_next`].
    fn suggest_gathered(
        &self,
        _fork: &mut OpenFork,
        _options: WriteOptions,
        _gathered: &mut OpenBlocks,
    ) -> Option<(Vec<usize>, Result<(), OperationError>)> {
        None
    }

    /// Applies as much of an operation as has arrived.
    fn show(
        &self,
        _pending: Pending,
        _fork: &mut OpenFork,
        _options: WriteOptions,
        _progress: &mut CallProgress,
    ) -> Result<(), OperationError> {
        Ok(())
    }
}

pub struct ToolCall {
    parser: OperationParser,
    base: Option<Moment>,
    format: Format,
    results: Vec<Result<Suggested, OperationError>>,
    rng: StdRng,
    /// Draws the ids of the operation that is arriving.
    seed: u64,
    checks_order: bool,
    progress: CallProgress,
    gathered: OpenBlocks,
}

/// What a call's earlier input means for its next operation.
#[derive(Default)]
pub struct CallProgress {
    /// For each side of a reference, the block that this call last added there. Further ones follow that block.
    pub last_added: HashMap<BlockSide, String>,
    unfinished: Unfinished,
    pub data: DataProgress,
}

/// How much of the operation that is arriving has been applied.
#[derive(Default)]
struct Unfinished {
    /// For an `add`: how many whole strings, the checkpoint after them, their last block, and what they lost.
    strings: usize,
    checkpoint: usize,
    last_block: Option<String>,
    dropped: Vec<Dropped>,
    /// How many strings there were at that time, and how long the last was.
    size: (usize, usize),
}

impl ToolCall {
    pub fn new(fork: &OpenFork, base: Option<Moment>, format: Format, seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        Self {
            parser: OperationParser::new(),
            base,
            format,
            results: Vec::new(),
            seed: rng.random(),
            rng,
            checks_order: orders_blocks(fork.schema.get()),
            progress: CallProgress::default(),
            gathered: OpenBlocks::default(),
        }
    }

    /// The moment of the read that it is made from.
    pub fn base(&self) -> Option<Moment> {
        self.base
    }

    fn options(&self, is_unfinished: bool, max_weight: usize) -> WriteOptions {
        WriteOptions {
            base: self.base,
            format: self.format,
            seed: self.seed,
            is_unfinished,
            max_weight,
            checks_order: self.checks_order,
        }
    }

    /// Takes more of the input. False means that no more can be read. The fork may grow to `max_weight`.
    pub fn write(&mut self, bytes: &[u8], fork: &mut OpenFork, operator: &dyn Operator, max_weight: usize) -> bool {
        let mut finished = Vec::new();
        let is_readable = self.parser.push(bytes, &mut finished).is_ok();
        for operation in finished {
            fork.suggestions.roll_back(self.progress.unfinished.checkpoint);
            let operation = operation.map_err(|error| OperationError::Invalid(error.to_string()));
            let outcome = operation.and_then(|operation| match operation {
                Operation::Comment { id, find, text } => {
                    self.suggest_gathered(fork, operator, max_weight);
                    let options = self.options(false, max_weight);
                    comment(&id, find.as_deref(), text, fork, operator, options).map(|id| (Some(id), Vec::new()))
                }
                _ if fork.comments.commenter.only_comments => Err(OperationError::Invalid(ONLY_COMMENTS.into())),
                operation => self.apply(operation, fork, operator, max_weight).map(|lost| (None, lost)),
            });
            self.forget_unfinished();
            if outcome.is_err() {
                fork.suggestions.roll_back(0);
            }
            self.results.push(outcome.map(|(comment, dropped)| Suggested {
                comment,
                suggestions: fork.commit(),
                dropped: summed(dropped),
            }));
            if matches!(self.results.last(), Some(Err(OperationError::TooLarge(_)))) {
                self.parser.stop(ParseError::TooMany);
                return false;
            }
            self.seed = self.rng.random();
        }
        is_readable
    }

    fn apply(
        &mut self,
        operation: Operation,
        fork: &mut OpenFork,
        operator: &dyn Operator,
        max_weight: usize,
    ) -> Result<Vec<Dropped>, OperationError> {
        let options = self.options(false, max_weight);
        if let Some(dropped) = operator.gather((self.results.len(), &operation), fork, options, &mut self.gathered)? {
            return Ok(dropped);
        }
        self.suggest_gathered(fork, operator, max_weight);
        operator.apply(operation, fork, options, &mut self.progress)
    }

    /// Makes suggestions of the operations that have been gathered. Nothing is provisional while there are any.
    pub fn suggest_gathered(&mut self, fork: &mut OpenFork, operator: &dyn Operator, max_weight: usize) {
        let options = self.options(false, max_weight);
        while let Some((numbers, outcome)) = operator.suggest_gathered(fork, options, &mut self.gathered) {
            if outcome.is_err() {
                fork.suggestions.roll_back(0);
            }
            let made = outcome.map(|()| fork.commit());
            for number in numbers {
                match (&mut self.results[number], made.clone()) {
                    (Ok(result), Ok(suggestions)) => result.suggestions = suggestions,
                    (result, made) => *result = made.map(|_| Suggested::default()),
                }
            }
        }
    }

    /// Forgets the blocks that it has edited by part, since something else is about to change their suggestions.
    pub fn forget_gathered(&mut self) {
        self.gathered = OpenBlocks::default();
    }

    /// Brings the unfinished operation up to date with the input.
    pub fn show_unfinished(&mut self, fork: &mut OpenFork, operator: &dyn Operator, max_weight: usize) {
        if fork.comments.commenter.only_comments {
            return;
        }
        self.suggest_gathered(fork, operator, max_weight);
        let options = self.options(true, max_weight);
        let Some(pending) = self.parser.pending().filter(|it| self.progress.unfinished.is_due(it)) else { return };
        fork.suggestions.roll_back(self.progress.unfinished.checkpoint);
        if operator.show(pending, fork, options, &mut self.progress).is_err() {
            fork.suggestions.roll_back(0);
            self.progress.unfinished = Unfinished { size: self.progress.unfinished.size, ..Unfinished::default() };
        }
    }

    /// Notes that the unfinished operation has been rolled back. It returns, under the same ids, when it is next shown.
    pub fn forget_unfinished(&mut self) {
        self.progress.unfinished = Unfinished::default();
    }

    pub fn end(self) -> CallReport {
        CallReport { error: self.parser.finish().err(), results: self.results }
    }
}

/// Adds a comment, unless its writer has made the same one before, as a resumed run may. Gives its id.
fn comment(
    id: &str,
    find: Option<&str>,
    text: String,
    fork: &mut OpenFork,
    operator: &dyn Operator,
    options: WriteOptions,
) -> Result<String, OperationError> {
    let reply_to = fork.comments.find(id).ok();
    let is_change = !fork.suggestions.members(id).is_empty() && fork.suggestions.placing(id).is_none();
    let subject = match reply_to {
        Some(_) => CommentSubject::default(),
        None if is_change => about_change(id, fork)?,
        None => operator.about_block(id, find, fork, options.base)?,
    };
    let by = fork.comments.commenter.signature.clone();
    let comment = Comment { is_retractable: by.model.is_some(), by, text, reply_to, subject };
    let room = options.max_weight.saturating_sub(fork.weight());
    fork.comments.twin_of(&comment).map_or_else(|| Ok(fork.comments.add(comment, room)?), Ok)
}

impl Operator for Blocks<'_> {
    fn about_block(
        &self,
        id: &str,
        find: Option<&str>,
        fork: &OpenFork,
        base: Option<Moment>,
    ) -> Result<CommentSubject, OperationError> {
        about_block(Targets { preview: Preview { blocks: self, fork }, base }, id, find)
    }

    /// An `add` goes on from the strings that are applied.
    fn apply(
        &self,
        operation: Operation,
        fork: &mut OpenFork,
        options: WriteOptions,
        progress: &mut CallProgress,
    ) -> Result<Vec<Dropped>, OperationError> {
        let writer = &mut OperationWriter::new(fork, self, options);
        let (mut done, mut added) = (std::mem::take(&mut progress.unfinished), None);
        match operation {
            Operation::Update { id, block } => writer.update(&id, &block)?,
            Operation::Set { .. } | Operation::Insert { .. } | Operation::Remove { .. } => {
                return Err(OperationError::only_for_data());
            }
            // The call itself applies it, since it makes no suggestion.
            Operation::Comment { .. } => {}
            Operation::Delete { id } => writer.delete(&id)?,
            Operation::Replace { id, find, with, all } => writer.replace(&id, &find, &with, all)?,
            Operation::Move { id, reference_id, position } => writer.relocate(&id, &reference_id, position)?,
            Operation::Add { reference_id, position, blocks } if writer.is_part(&reference_id) => {
                writer.add_parts(&reference_id, position, &blocks)?;
            }
            Operation::Add { reference_id, position, blocks } => {
                let side = (reference_id, position);
                done.add(writer, &side, &blocks, &progress.last_added)?;
                added = done.last_block.map(|last| (side, last));
            }
        }
        writer.check_block_order()?;
        progress.last_added.extend(added);
        Ok(done.dropped.into_iter().chain(writer.take_dropped()).collect())
    }

    fn gather(
        &self,
        (number, operation): (usize, &Operation),
        fork: &mut OpenFork,
        options: WriteOptions,
        gathered: &mut OpenBlocks,
    ) -> Result<Option<Vec<Dropped>>, OperationError> {
        let writer = &mut OperationWriter::new(fork, self, options);
        Ok(gathered.take(operation, (number, options.seed), writer)?.then(|| writer.take_dropped()))
    }

    fn suggest_gathered(
        &self,
        fork: &mut OpenFork,
        options: WriteOptions,
        gathered: &mut OpenBlocks,
    ) -> Option<(Vec<usize>, Result<(), OperationError>)> {
        let options = WriteOptions { seed: gathered.next_seed()?, ..options };
        gathered.suggest_next(&mut OperationWriter::new(fork, self, options))
    }

    fn show(
        &self,
        pending: Pending,
        fork: &mut OpenFork,
        options: WriteOptions,
        progress: &mut CallProgress,
    ) -> Result<(), OperationError> {
        let mut writer = OperationWriter::new(fork, self, options);
        match pending {
            Pending::Update { id, block } => writer.for_string(0, true).update(id, block)?,
            Pending::Add { reference_id, position, blocks } if writer.is_part(reference_id) => {
                writer.add_parts(reference_id, position, blocks)?;
            }
            Pending::Add { reference_id, position, blocks } => {
                let side = (reference_id.to_owned(), position);
                progress.unfinished.add(&mut writer, &side, blocks, &progress.last_added)?;
            }
        }
        writer.check_block_order()
    }
}

impl Operator for SharedData<'_> {
    fn about_block(
        &self,
        id: &str,
        find: Option<&str>,
        fork: &OpenFork,
        _: Option<Moment>,
    ) -> Result<CommentSubject, OperationError> {
        about_value(self, id, find, fork)
    }

    fn apply(
        &self,
        operation: Operation,
        fork: &mut OpenFork,
        options: WriteOptions,
        progress: &mut CallProgress,
    ) -> Result<Vec<Dropped>, OperationError> {
        progress.data.apply(operation, self, fork, options).map(|()| Vec::new())
    }
}

impl Unfinished {
    /// Applies the strings of an `add` after those that are applied for good.
    fn add(
        &mut self,
        writer: &mut OperationWriter,
        side: &BlockSide,
        blocks: &[String],
        last_added: &HashMap<BlockSide, String>,
    ) -> Result<(), OperationError> {
        if self.strings == 0 {
            self.last_block = last_added.get(side).cloned();
        }
        let (reference, position) = side;
        for (index, source) in blocks.iter().enumerate().skip(self.strings) {
            let writer = writer.for_string(index, index + 1 == blocks.len());
            let last = writer.add(reference, *position, self.last_block.clone(), source)?;
            if !writer.is_partial() {
                (self.strings, self.last_block) = (index + 1, last);
                self.checkpoint = writer.fork.suggestions.checkpoint();
                self.dropped.extend(writer.take_dropped());
            }
        }
        Ok(())
    }

    /// Whether the input has grown enough to be applied again, which it then is.
    fn is_due(&mut self, pending: &Pending) -> bool {
        let (strings, length) = match pending {
            Pending::Update { block, .. } => (1, block.len()),
            Pending::Add { blocks, .. } => (blocks.len(), blocks.last().map_or(0, String::len)),
        };
        let is_due = strings != self.size.0 || length > self.size.1 + self.size.1 / REAPPLY_FRACTION;
        if is_due {
            self.size = (strings, length);
        }
        is_due
    }
}

/// Each kind of loss once, with its total.
fn summed(mut dropped: Vec<Dropped>) -> Vec<Dropped> {
    dropped.sort_by(|a, b| a.what.cmp(&b.what));
    let kinds = dropped.chunk_by(|a, b| a.what == b.what);
    kinds.map(|kind| Dropped { what: kind[0].what.clone(), count: kind.iter().map(|it| it.count).sum() }).collect()
}
