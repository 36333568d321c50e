//! Brings a model's edit into the fork.
//!
//! An edit normally streams in as it is, so that its owner sees it being typed. That takes the fork's one call until the
//! answer ends. So parts, which share the fork, and edits of items, which the fork does not know, go by whole operations.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::time::Instant;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::sync::mpsc::UnboundedReceiver;
use yfork_forks::operations::{InvalidOperation, Operation, OperationParser, Pending};

use super::job::RunJob;
use super::shown::{Shown, subject_of};
use crate::assistant::memory::LineInDoubt;
use crate::assistant::reading::{Line, LongBlock, markup};
use crate::common::ApiError;
use crate::service::forks::{CallEnd, CallOptions, RunError};

const CHANGED: &str = "changed";

type ParsedOperation = Result<Operation, InvalidOperation>;
/// The suggestions that an operation made, or why it was skipped.
pub type OperationEffect = Result<Vec<String>, RunError>;

/// One call of the edit tool.
#[derive(Default)]
pub struct EditCall {
    parser: OperationParser,
    /// Those that arrived whole.
    pub operations: Vec<ParsedOperation>,
    /// One for each of them, unless the run was stopped.
    pub effects: Vec<OperationEffect>,
}

impl EditCall {
    /// Applies the input as it arrives. Gives nothing if there is none.
    pub async fn apply(
        job: &RunJob<'_>,
        shown: &mut Shown,
        mut input: UnboundedReceiver<Bytes>,
    ) -> Result<Option<Self>, ApiError> {
        let Some(first) = input.recv().await else { return Ok(None) };
        let mut edit = Self::default();
        edit.read(&first);
        if shown.is_part || shown.has_items() {
            edit.apply_by_operation(job, shown, input).await?;
        } else {
            edit.stream(job, shown, first, input).await?;
        }
        Ok(Some(edit))
    }

    /// Why the input could not be read to its end.
    pub fn error(&self) -> Option<RunError> {
        self.parser.finish().err().map(RunError::from)
    }

    /// Applies the whole blocks of an `add` that the output limit cut off, which may be pages of writing.
    pub async fn rescue_cut_add(&mut self, job: &RunJob<'_>, shown: &mut Shown) -> Result<(), ApiError> {
        let Some(Pending::Add { reference_id, position, blocks: [whole @ .., _] }) = self.parser.pending() else {
            return Ok(());
        };
        if !whole.is_empty() {
            self.operations.push(Ok(Operation::Add {
                reference_id: reference_id.into(),
                position,
                blocks: whole.to_vec(),
            }));
            self.apply_waiting(job, shown, self.operations.len()).await?;
        }
        Ok(())
    }

    /// The operations that applied, with their suggestions.
    pub fn applied(&self) -> impl DoubleEndedIterator<Item = (&Operation, &Vec<String>)> {
        self.operations
            .iter()
            .zip(&self.effects)
            .filter_map(|(operation, effect)| operation.as_ref().ok().zip(effect.as_ref().ok()))
    }

    fn read(&mut self, chunk: &[u8]) {
        // The parser keeps its error.
        let _ = self.parser.push(chunk, &mut self.operations);
    }

    async fn stream(
        &mut self,
        job: &RunJob<'_>,
        shown: &mut Shown,
        first: Bytes,
        mut input: UnboundedReceiver<Bytes>,
    ) -> Result<(), ApiError> {
        let mut held = first.to_vec();
        while job.reader.hides_last_run() && !replace_last_run(job, shown, &self.operations).await? {
            let Some(chunk) = input.recv().await else { break };
            self.read(&chunk);
            held.extend_from_slice(&chunk);
        }
        job.run.begin_call(CallOptions { base: shown.base.clone(), ..CallOptions::default() }).await?;
        let rest = stream::poll_fn(|context| input.poll_recv(context)).inspect(|chunk| self.read(chunk));
        job.run.write(stream::iter([Bytes::from(held)]).chain(rest)).await;
        self.effects = effects_of(job.run.end_call().await?);
        self.applied().for_each(|(operation, _)| shown.note_applied(operation));
        Ok(())
    }

    async fn apply_by_operation(
        &mut self,
        job: &RunJob<'_>,
        shown: &mut Shown,
        mut input: UnboundedReceiver<Bytes>,
    ) -> Result<(), ApiError> {
        // Blocks that are put in one place keep their order only within one call, so those wait for the end.
        let places_blocks =
            |parsed: &ParsedOperation| matches!(parsed, Ok(Operation::Add { .. } | Operation::Move { .. }));
        let (mut chunks, mut is_holding) = (Vec::new(), false);
        while input.recv_many(&mut chunks, usize::MAX).await > 0 {
            chunks.drain(..).for_each(|chunk| self.read(&chunk));
            if is_holding {
                continue;
            }
            let ready = self.operations[self.effects.len()..].iter().take_while(|it| !places_blocks(it)).count();
            let (end, began) = (self.effects.len() + ready, Instant::now());
            is_holding = end < self.operations.len();
            self.apply_waiting(job, shown, end).await?;
            // Each edit of a long block costs its whole size. Resting as long lets people's typing through.
            if ready > 0 && !input.is_closed() {
                tokio::time::sleep(began.elapsed()).await;
            }
        }
        self.apply_waiting(job, shown, self.operations.len()).await
    }

    /// Applies the operations up to `end` that have no effect yet.
    async fn apply_waiting(&mut self, job: &RunJob<'_>, shown: &mut Shown, end: usize) -> Result<(), ApiError> {
        let Some(batch) = self.operations.get(self.effects.len()..end).filter(|batch| !batch.is_empty()) else {
            return Ok(());
        };
        let _writing = job.writing.lock().await;
        replace_last_run(job, shown, batch).await?;
        if shown.is_part {
            job.set_in_doubt(updated_lines(shown, batch));
            job.save().await;
        }
        let mut effects: Vec<OperationEffect> = vec![Err(RunError::new("stopped", "the run has ended")); batch.len()];
        let (mut on_blocks, mut on_items) = (Vec::new(), BTreeMap::<String, Vec<_>>::new());
        for (at, parsed) in batch.iter().enumerate() {
            match parsed
                .as_ref()
                .map_err(invalid)
                .and_then(|operation| Ok((operation, long_block_of(operation, shown)?)))
            {
                Ok((operation, Some(block))) => on_items.entry(block).or_default().push((at, operation)),
                Ok((operation, None)) => on_blocks.push((at, operation)),
                Err(error) => effects[at] = Err(error),
            }
        }
        for (block, operations) in on_items {
            edit_items(job, shown, &block, &operations, &mut effects).await?;
        }
        let (places, operations): (Vec<_>, Vec<_>) =
            on_blocks.into_iter().map(|(at, operation)| (at, with_block_id(operation, shown))).unzip();
        let operations = Vec::from_iter(operations.iter().map(Cow::as_ref));
        for (at, effect) in places.into_iter().zip(send(job, shown.base.clone(), &operations).await?) {
            effects[at] = effect;
        }
        // A part asks for such an item again, as it reads now, so there is nothing for the model to repair.
        for (parsed, effect) in batch.iter().zip(&mut effects) {
            if shown.is_part && effect.as_ref().is_err_and(|error| error.code == CHANGED) {
                parsed.iter().map(subject_of).for_each(|id| shown.note_outdated(id));
                *effect = Ok(Vec::new());
            }
        }
        let applied = batch.iter().zip(&effects).filter(|(_, effect)| effect.is_ok());
        applied.flat_map(|(parsed, _)| parsed).for_each(|operation| shown.note_applied(operation));
        self.effects.append(&mut effects);
        if shown.is_part {
            job.check_off(shown.finished());
            job.set_in_doubt(Vec::new());
            job.save().await;
        }
        Ok(())
    }
}

fn updated_lines(shown: &Shown, operations: &[ParsedOperation]) -> Vec<LineInDoubt> {
    let updates = operations.iter().flatten().filter(|operation| matches!(operation, Operation::Update { .. }));
    updates.filter_map(|operation| shown.line(subject_of(operation))).map(LineInDoubt::of).collect()
}

/// A retry takes back the last run's suggestions only once it has an operation to put in their place. Says if it did.
async fn replace_last_run(job: &RunJob<'_>, shown: &Shown, operations: &[ParsedOperation]) -> Result<bool, ApiError> {
    let is_known = |id: &str| id.is_empty() || shown.is_data || shown.line(id).is_some() || shown.is_partly_shown(id);
    let names_a_block = |operation| is_known(subject_of(operation));
    if !job.reader.hides_last_run() || !operations.iter().flatten().any(names_a_block) {
        return Ok(false);
    }
    job.run.return_to_retry_point().await?;
    job.reader.show_all();
    job.memory.lock().is_retrying = false;
    job.save().await;
    Ok(true)
}

async fn send(
    job: &RunJob<'_>,
    base: Option<String>,
    operations: &[&Operation],
) -> Result<Vec<OperationEffect>, ApiError> {
    if operations.is_empty() {
        return Ok(Vec::new());
    }
    let call = CallOptions { base, ..CallOptions::default() };
    Ok(effects_of(job.run.call_whole(call, &json!({"operations": operations})).await?))
}

fn effects_of(end: CallEnd) -> Vec<OperationEffect> {
    end.results
        .into_iter()
        .map(|result| result.error.map_or_else(|| Ok(result.suggestions.unwrap_or_default()), Err))
        .collect()
}

fn invalid(message: impl ToString) -> RunError {
    RunError::new("invalid_operation", message)
}

/// The fork does not know items, so a comment on one is sent with the id of its block.
fn with_block_id<'a>(operation: &'a Operation, shown: &Shown) -> Cow<'a, Operation> {
    match (operation, shown.line(subject_of(operation)).filter(|line| line.target.item.is_some())) {
        (Operation::Comment { find, text, .. }, Some(line)) => {
            let find = find.clone().or_else(|| line.text().lines().find(|text| !text.is_empty()).map(String::from));
            Cow::Owned(Operation::Comment { id: line.target.block.clone(), find, text: text.clone() })
        }
        _ => Cow::Borrowed(operation),
    }
}

/// The block whose item the operation is about. None means that it is about whole blocks.
fn long_block_of(operation: &Operation, shown: &Shown) -> Result<Option<String>, RunError> {
    let look_up = |id: &str| match shown.line(id) {
        None if shown.is_part && !shown.is_own_addition(id) => {
            Err(RunError::new("unknown_block", format!("`{id}` is not in this part; copy an id exactly")))
        }
        line => Ok(line.filter(|line| line.target.item.is_some()).map(|line| line.target.block.clone())),
    };
    if matches!(operation, Operation::Comment { .. }) {
        return Ok(None);
    }
    let block = look_up(subject_of(operation))?;
    match operation {
        Operation::Move { reference_id, .. } if look_up(reference_id)? != block => {
            Err(invalid("an item moves only within its own block; delete it, and add it at the other place"))
        }
        Operation::Update { id, .. } if shown.is_partly_shown(id) => {
            Err(invalid(format!("you have seen only some items of `{id}`; update those by their own ids")))
        }
        _ => Ok(block),
    }
}

/// Makes operations on items into one update of their block. It is read afresh, since other parts edit it too, and its
/// owner may have reviewed some of it.
async fn edit_items(
    job: &RunJob<'_>,
    shown: &mut Shown,
    block: &str,
    operations: &[(usize, &Operation)],
    effects: &mut [OperationEffect],
) -> Result<(), ApiError> {
    let (html, base) = job.reader.block(block).await?.unwrap_or_default();
    let mut splicer = Splicer { block: LongBlock::new(&html), shown, found: HashMap::new() };
    for (at, operation) in operations {
        effects[*at] = splicer.apply(operation).map(|()| Vec::new());
    }
    let Splicer { block: mut long, found, .. } = splicer;
    if operations.iter().all(|(at, _)| effects[*at].is_err()) {
        return Ok(());
    }
    let edited = long.edited();
    let as_it_reads = |(id, range): (String, Range<usize>)| {
        let item = shown.item(shown.line(&id)?)?.rewritten(long.item_mut(&range));
        Some((id, item))
    };
    let rewritten = Vec::from_iter(found.into_iter().filter_map(as_it_reads));
    let whole = if markup::content(&edited).is_some_and(|content| content.is_empty()) {
        Operation::Delete { id: block.into() }
    } else {
        Operation::Update { id: block.into(), block: edited }
    };
    let sent = send(job, Some(base), &[&whole]).await?.pop();
    if let Err(error) = sent.unwrap_or_else(|| Err(RunError::new("stopped", "the run has ended"))) {
        operations.iter().for_each(|(at, _)| effects[*at] = Err(error.clone()));
        return Ok(());
    }
    rewritten.into_iter().for_each(|(id, item)| shown.note_rewritten_item(id, item));
    Ok(())
}

/// Applies operations to the items of one block.
struct Splicer<'a> {
    block: LongBlock<'a>,
    shown: &'a Shown,
    /// Where each item that an operation named is.
    found: HashMap<String, Range<usize>>,
}

impl Splicer<'_> {
    fn apply(&mut self, operation: &Operation) -> Result<(), RunError> {
        let range = self.find(subject_of(operation))?;
        match operation {
            Operation::Update { block, .. } => {
                *self.block.item_mut(&range) = self.block.unwrapped(&range, block).into()
            }
            Operation::Comment { .. } => {}
            Operation::Delete { .. } => self.block.item_mut(&range).clear(),
            Operation::Replace { find, with, all, .. } => replace_text(self.block.item_mut(&range), find, with, *all)?,
            Operation::Add { position, blocks, .. } => {
                blocks
                    .iter()
                    .for_each(|added| self.block.insert(&range, *position, self.block.unwrapped(&range, added)));
            }
            Operation::Move { reference_id, position, .. } => {
                let beside = self.find(reference_id)?;
                let moved = std::mem::take(self.block.item_mut(&range));
                self.block.insert(&beside, *position, &moved);
            }
            _ => return Err(invalid("an item takes update, add, delete, replace or move")),
        }
        Ok(())
    }

    fn find(&mut self, id: &str) -> Result<Range<usize>, RunError> {
        let changed =
            || RunError::new(CHANGED, format!("someone has changed or removed `{id}` meanwhile; read it again"));
        let line: &Line = self.shown.line(id).ok_or_else(changed)?;
        let range = self.shown.item(line).and_then(|item| self.block.locate(&item)).ok_or_else(changed)?;
        Ok(self.found.entry(line.id.clone()).or_insert(range).clone())
    }
}

/// Replaces the one place where `html` has the text `find`, or all of them.
fn replace_text(html: &mut String, find: &str, with: &str, all: bool) -> Result<(), RunError> {
    let text = markup::text(html);
    let matches = Vec::from_iter(text.match_indices(find).map(|(at, _)| text[..at].chars().count()));
    if matches.is_empty() || (matches.len() > 1 && !all) {
        return Err(invalid(format!(
            "\"find\" is in the item {} times; copy words that occur once, or use update",
            matches.len()
        )));
    }
    let characters = Vec::from_iter(markup::characters(html).map(|(place, _)| place));
    let places = matches.into_iter().rev().map(|start| {
        let place = characters.get(start)?.start..characters.get(start + find.chars().count() - 1)?.end;
        Some(place).filter(|place| !html[place.clone()].contains('<'))
    });
    for place in places.collect::<Option<Vec<_>>>().ok_or_else(|| invalid("\"find\" runs across tags; use update"))? {
        html.replace_range(place, &markup::escape(with));
    }
    Ok(())
}
