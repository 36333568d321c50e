//! Carries out the steps of one formatted text, and leaves no format that a viewer would tidy away.

use crate::items::{ItemId, TextRun, TextStep, attr_changes, to_any, units};
use yfork_content::{Attrs, Marks};
use yrs::types::Delta;
use yrs::{Any, Text, TransactionMut};

const TYPE_UNIT: &str = "\u{fffc}";
const FEW_STEPS: usize = 64;

/// Stands in the steps for a shared type among the letters.
pub fn type_unit() -> TextRun {
    TextRun { start: ItemId::default(), text: TYPE_UNIT.to_owned(), marks: Marks::new() }
}

/// After a deletion yrs reads ahead to the next letter, even past a type. A second deletion in the same delta, behind
/// that type, would take the formats there for redundant and delete them.
fn is_type(run: &TextRun) -> bool {
    run.start == ItemId::default() && run.text == TYPE_UNIT
}

pub fn write_steps(txn: &mut TransactionMut, text: &impl Text, steps: &[TextStep]) {
    if steps.len() > FEW_STEPS {
        text.apply_delta(txn, long_pieces(steps));
    }
    text.apply_delta(txn, tidying(steps));
    text.apply_delta(txn, additions(steps));
    removals(steps).into_iter().for_each(|delta| text.apply_delta(txn, delta));
}

/// Each time yrs cuts an item it copies all the rest, so a text with many steps is first cut at only a few of them.
fn long_pieces(steps: &[TextStep]) -> Vec<Delta<Any>> {
    let units = |piece: &[TextStep]| piece.iter().filter_map(TextStep::old_run).map(TextRun::units).sum();
    steps.chunks(steps.len().isqrt()).map(|piece| Delta::Retain(units(piece), None)).collect()
}

/// Clears formats that mark nothing. New text could settle between two of them, which some viewer has already deleted.
fn tidying(steps: &[TextStep]) -> Vec<Delta<Any>> {
    let old = steps.iter().filter_map(TextStep::old_run);
    let passes =
        old.flat_map(|run| [(!is_type(run)).then_some(Delta::Deleted(0)), Some(Delta::Retain(run.units(), None))]);
    passes.flatten().chain([Delta::Deleted(0)]).collect()
}

/// New text goes in first, so that it lands inside the marks that the old text would take with it.
fn additions(steps: &[TextStep]) -> Vec<Delta<Any>> {
    let marks =
        |marks: &Attrs| Some(Box::new(marks.iter().map(|(key, value)| (key.as_str().into(), to_any(value))).collect()));
    let mut delta = Vec::new();
    for step in in_written_order(steps) {
        let next = match step {
            TextStep::Keep(run) | TextStep::Strike(run) => Delta::Retain(run.units(), None),
            TextStep::Restyle(run, new) => Delta::Retain(run.units(), marks(&attr_changes(&run.marks, new))),
            TextStep::Insert(span) => Delta::Inserted(span.text.as_str().into(), marks(&span.marks)),
        };
        match (delta.last_mut(), next) {
            (Some(Delta::Retain(units, marks)), Delta::Retain(more, same)) if *marks == same => *units += more,
            (_, next) => delta.push(next),
        }
    }
    delta
}

/// A deletion, even of nothing, also clears the formats that have become redundant there, which viewers would otherwise
/// delete. yrs gets that right for one set of marks at a time, and then loses track of the marks in force until the next
/// character. So a deletion is followed by a retain, or else by a new delta.
fn removals(steps: &[TextStep]) -> Vec<Vec<Delta<Any>>> {
    let (mut deltas, mut delta) = (Vec::new(), Vec::new());
    let (mut at, mut struck, mut struck_marks) = (0, 0, None);
    let mut follows_change = false;
    for step in in_written_order(steps) {
        let is_changed_before = std::mem::replace(&mut follows_change, !matches!(step, TextStep::Keep(_)));
        if let TextStep::Strike(run) = step {
            if struck_marks.replace(&run.marks).is_some_and(|marks| *marks != run.marks) {
                delta.push(Delta::Deleted(std::mem::take(&mut struck)));
                deltas.push(std::mem::replace(&mut delta, vec![Delta::Retain(at, None)]));
            }
            struck += run.units();
        } else if let Some((text, _)) = step.outcome() {
            if !step.old_run().is_some_and(is_type) {
                delta.push(Delta::Deleted(struck));
            } else if is_changed_before {
                delta.push(Delta::Deleted(struck));
                deltas.push(std::mem::replace(&mut delta, vec![Delta::Retain(at, None)]));
            }
            delta.push(Delta::Retain(units(text), None));
            (at, struck, struck_marks) = (at + units(text), 0, None);
        }
    }
    delta.push(Delta::Deleted(struck));
    deltas.push(delta);
    deltas
}

/// The steps, with the new text of each replacement before the old.
fn in_written_order(steps: &[TextStep]) -> impl Iterator<Item = &TextStep> {
    let replaces = |step: &TextStep| matches!(step, TextStep::Strike(_) | TextStep::Insert(_));
    steps.chunk_by(move |a, b| replaces(a) && replaces(b)).flat_map(|group| {
        let part = |inserted: bool| group.iter().filter(move |step| matches!(step, TextStep::Insert(_)) == inserted);
        part(true).chain(part(false))
    })
}
