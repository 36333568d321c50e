//! Operations on a JSON document. `finder` follows a path through what the writer saw, and `writer` suggests the
//! difference between the value there and the writer's.

mod finder;
mod writer;

use super::input::Operation;
use super::writer::WriteOptions;
use crate::change::value::{pointer_of, segments, value_named};
use crate::error::OperationError;
use crate::fork::{ListsAsRead, OpenFork};
use crate::preview::data::{DataPlan, WHOLE_READ, block_path};
use crate::shared::{Moment, SharedData};
use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;
use writer::{DataWriter, Wish};

const OTHER_TYPES: &str = "this is a JSON document; use set, insert or remove with a \"path\", or replace with the path of a string as \"id\"";

/// What a call keeps between its operations.
#[derive(Default)]
pub struct DataProgress {
    /// The plan over the state at a moment, while the suggestions have this revision.
    plan: Option<(Moment, u64, DataPlan)>,
    /// For each state, the arrays as they were when the call began.
    lists: HashMap<Moment, ListsAsRead>,
    /// How many values and changes it has gone through.
    steps: Cell<usize>,
}

impl DataProgress {
    pub fn apply(
        &mut self,
        operation: Operation,
        data: &SharedData,
        fork: &mut OpenFork,
        options: WriteOptions,
    ) -> Result<(), OperationError> {
        let (path, wish) = match operation {
            Operation::Set { path, value } => (path, Wish::Set(writer::admit(&value)?)),
            Operation::Insert { path, value } => (path, Wish::Insert(writer::admit(&value)?)),
            Operation::Remove { path } => (path, Wish::Remove),
            Operation::Replace { id, find, with, all } => (id, Wish::Replace { find, with, is_all: all }),
            _ => return Err(OperationError::Invalid(OTHER_TYPES.into())),
        };
        let names = segments(&path);
        let seen = seen_at(data, fork, &names, options.base)?;
        match self.write(data, seen, fork, options, &names, &wish) {
            // The writer knows of something newer than its reads of this fork, so it has nothing to overwrite.
            Err(OperationError::UnknownPath(_)) if data.has_changed_since(seen) && is_unread(fork, &names) => {
                self.write(data, data.now(), fork, options, &names, &wish)
            }
            written => written,
        }
    }

    fn write(
        &mut self,
        data: &SharedData,
        seen: Moment,
        fork: &mut OpenFork,
        options: WriteOptions,
        names: &[String],
        wish: &Wish,
    ) -> Result<(), OperationError> {
        let mut plan = match self.plan.take() {
            Some((at, revision, plan)) if at == seen && revision == fork.suggestions.revision() => plan,
            _ => {
                finder::spend(&self.steps, PLANNING_STEPS * fork.suggestions.len())?;
                DataPlan::new(data.at(seen).ok_or_else(|| OperationError::ReadAgain(pointer_of(names)))?, fork)
            }
        };
        let as_read = fork.reads.lists_at(seen);
        let lists = self.lists.entry(seen).or_insert_with(|| as_read.unwrap_or_else(|| Arc::new(plan.lists(&[]))));
        let written = DataWriter::new(fork, &mut plan, lists, &self.steps, options).write(names, wish);
        // A failed operation is rolled back, which changes the revision if it had suggested anything.
        self.plan = Some((seen, fork.suggestions.revision(), plan));
        written
    }
}

/// What planning one suggestion counts for.
const PLANNING_STEPS: usize = 8;

fn is_unread(fork: &OpenFork, names: &[String]) -> bool {
    fork.reads.states(&pointer_of(block_path(names))).is_empty()
}

/// The moment at which the writer saw the value at a path.
fn seen_at(
    data: &SharedData,
    fork: &OpenFork,
    names: &[String],
    base: Option<Moment>,
) -> Result<Moment, OperationError> {
    let block = pointer_of(block_path(names));
    if let Some(base) = base {
        return Ok(fork.reads.known_at(&block, base).and_then(|state| state.at).unwrap_or(base));
    }
    let moments = Vec::from_iter(fork.reads.states(&block).iter().filter_map(|state| state.at));
    let value_at = |moment: &Moment| data.at(*moment).map(|top| value_named(&top, names).cloned());
    if moments.windows(2).any(|pair| value_at(&pair[0]) != value_at(&pair[1])) {
        return Err(OperationError::BaseRequired(pointer_of(names)));
    }
    let whole = || fork.reads.states(WHOLE_READ).last()?.at;
    let peeked = || data.last_seen(fork.reader.as_deref()?);
    Ok(moments.last().copied().or_else(whole).or_else(peeked).unwrap_or(fork.reads.opened()))
}
