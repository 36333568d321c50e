//! Carries out a script on XML content, in one transaction.

use super::reader::find;
use crate::items::{ItemId, ItemLog, ItemToken, SlotParent, TextStep, attr_changes, to_any, units};
use crate::layout::script::{Insertion, Script};
use yfork_content::Attrs;
use yrs::types::Delta;
use yrs::types::xml::XmlIn;
use yrs::updates::decoder::Decode;
use yrs::{
    Any, ReadTxn, Text, TextRef, TransactionMut, Update, WriteTxn, Xml, XmlElementPrelim, XmlOut, XmlTextPrelim,
};

pub fn write(txn: &mut TransactionMut, mut script: Script) {
    for (id, steps) in &script.texts {
        if let Some(XmlOut::Text(text)) = find(txn, *id) {
            text.apply_delta(txn, tidying(steps));
            text.apply_delta(txn, additions(steps));
            removals(steps).into_iter().for_each(|delta| text.apply_delta(txn, delta));
        }
    }
    for (id, changes) in &script.attrs {
        let Some(XmlOut::Element(element)) = find(txn, *id) else { continue };
        for (key, value) in changes {
            if value.is_null() {
                element.remove_attribute(txn, key);
            } else {
                element.insert_attribute(txn, key.as_str(), to_any(value));
            }
        }
    }
    // Deletions come after all, so that every index still holds.
    script.inserts.sort_by(|a, b| (&a.parent, a.index).cmp(&(&b.parent, b.index)));
    let lists = script.inserts.chunk_by(|a, b| a.parent == b.parent);
    let shells: Vec<_> = lists.flat_map(|inserts| insert_shells(txn, inserts)).collect();
    // yrs has placed each new child among its neighbours. Its inside has none, and can be written directly.
    let mut log = ItemLog::new(txn.doc().client_id().get(), txn.store().get_local_state());
    shells.into_iter().for_each(|(id, token)| log.fill(id, token));
    script.deletes.iter().for_each(|&element| log.delete(element, 1));
    let update = Update::decode_v1(&log.encode_all()).expect("the log writes valid updates");
    txn.apply_update(update).expect("every parent was made in this transaction");
}

/// Inserts empty children into one parent, and gives the id of each.
///
/// The parent is written as a text: a delta passes over its children once, where each insertion would start at the first.
fn insert_shells<'a>(txn: &mut TransactionMut, inserts: &'a [Insertion]) -> Vec<(ItemId, &'a ItemToken)> {
    let parent = match &inserts[0].parent {
        SlotParent::Root(name) => Some(XmlOut::Fragment(txn.get_or_insert_xml_fragment(name.clone()))),
        SlotParent::Item(id) => find(txn, *id),
    };
    let Some(parent) = parent else { return Vec::new() };
    let (mut delta, mut passed) = (Vec::new(), 0);
    for Insertion { index, tokens, .. } in inserts {
        delta.push(Delta::Retain(index - std::mem::replace(&mut passed, *index), None));
        delta.extend(tokens.iter().map(|token| Delta::Inserted(shell(token), None)));
    }
    let first = ItemId { client: txn.doc().client_id().get(), clock: txn.store().get_local_state() };
    TextRef::from(parent.as_ptr()).apply_delta(txn, delta);
    (0..).map(|count| first.plus(count)).zip(inserts.iter().flat_map(|insert| &insert.tokens)).collect()
}

fn shell(token: &ItemToken) -> XmlIn {
    match token {
        ItemToken::Element { name, .. } => XmlElementPrelim::empty(name.as_str()).into(),
        _ => XmlTextPrelim::new("").into(),
    }
}

/// Clears formats that mark nothing. New text could settle between two of them, which some viewer has already deleted.
fn tidying(steps: &[TextStep]) -> Vec<Delta<Any>> {
    let old = steps.iter().filter_map(TextStep::old_run).map(|run| run.units());
    old.flat_map(|units| [Delta::Deleted(0), Delta::Retain(units, None)]).chain([Delta::Deleted(0)]).collect()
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
    for step in in_written_order(steps) {
        if let TextStep::Strike(run) = step {
            if struck_marks.replace(&run.marks).is_some_and(|marks| *marks != run.marks) {
                delta.push(Delta::Deleted(std::mem::take(&mut struck)));
                deltas.push(std::mem::replace(&mut delta, vec![Delta::Retain(at, None)]));
            }
            struck += run.units();
        } else if let Some((text, _)) = step.outcome() {
            delta.extend([Delta::Deleted(struck), Delta::Retain(units(text), None)]);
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
