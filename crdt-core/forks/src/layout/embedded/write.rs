//! Makes stored types equal to what they should become, and keeps every item that it can.

use super::encode::{NAMELESS, fill};
use super::lower::Origins;
use crate::items::{ItemId, ItemLog, TextRun, TextStep, attr_changes, to_any, units};
use crate::layout::stored_type::{Form, StoredChild, StoredType};
use crate::layout::text_steps::{type_unit, write_steps};
use yfork_content::Span;
use yrs::branch::BranchPtr;
use yrs::types::Delta;
use yrs::updates::decoder::Decode;
use yrs::{
    BranchID, In, Map, MapPrelim, MapRef, ReadTxn, Text, TextRef, TransactionMut, Update, XmlElementPrelim,
    XmlTextPrelim,
};

pub struct TypeWriter<'t, 'doc, 'a> {
    txn: &'t mut TransactionMut<'doc>,
    writes_nulls: bool,
    /// The empty types that yrs has placed among their neighbours, and what they are to hold.
    shells: Vec<(ItemId, &'a StoredType)>,
}

/// What happens at one place in a type's content.
enum ContentStep<'a> {
    Letters(TextStep),
    KeepType,
    StrikeType,
    InsertType(&'a StoredType),
}

impl<'t, 'doc, 'a> TypeWriter<'t, 'doc, 'a> {
    pub fn new(txn: &'t mut TransactionMut<'doc>, writes_nulls: bool) -> Self {
        Self { txn, writes_nulls, shells: Vec::new() }
    }

    /// `origins` is of the block that holds `old`.
    pub fn change(&mut self, old: &StoredType, new: &'a StoredType, origins: &Origins) {
        let Some(branch) = BranchID::get_nested(self.txn, &old.id.into()).filter(|_| old != new) else { return };
        for (key, value) in attr_changes(&old.attrs, &new.attrs) {
            match value.is_null() {
                true if !old.attrs.contains_key(&key) => {}
                true if !self.writes_nulls => _ = MapRef::from(branch).remove(self.txn, &key),
                _ => _ = MapRef::from(branch).insert(self.txn, key, to_any(&value)),
            }
        }
        let (steps, kept) = align(old, new, origins);
        let is_marked = |child: &StoredChild| matches!(child, StoredChild::Letters(run) if !run.marks.is_empty());
        let changes =
            |step: &ContentStep| !matches!(step, ContentStep::KeepType | ContentStep::Letters(TextStep::Keep(_)));
        if steps.iter().any(changes) {
            match old.children.iter().chain(&new.children).any(is_marked) {
                true => self.write_marked(branch, steps),
                false => self.write_plain(branch, &steps),
            }
        }
        kept.into_iter().for_each(|(old, new)| self.change(old, new, origins));
    }

    /// Puts types into a parent. Each index counts what the parent has now, and they are in order.
    pub fn insert(&mut self, parent: BranchPtr, types: impl IntoIterator<Item = (u32, &'a StoredType)>) {
        let (mut steps, mut passed) = (Vec::new(), 0);
        for (index, stored) in types {
            steps.extend((passed..index).map(|_| ContentStep::KeepType).chain([ContentStep::InsertType(stored)]));
            passed = index;
        }
        self.write_plain(parent, &steps);
    }

    /// Fills the new types, and deletes whole ones.
    pub fn finish(self, deleted: impl IntoIterator<Item = ItemId>) {
        let mut log = ItemLog::new(self.txn.doc().client_id().get(), self.txn.store().get_local_state());
        self.shells.into_iter().for_each(|(id, stored)| fill(&mut log, id, stored));
        deleted.into_iter().for_each(|id| log.delete(id, 1));
        let update = Update::decode_v1(&log.encode_all()).expect("the log writes valid updates");
        self.txn.apply_update(update).expect("every parent was made in this transaction");
    }

    /// Writes the steps in their order, which Lexical depends on.
    fn write_plain(&mut self, parent: BranchPtr, steps: &[ContentStep<'a>]) {
        let mut delta: Vec<Delta<In>> = Vec::new();
        for step in steps {
            let next = match step {
                ContentStep::Letters(TextStep::Keep(run) | TextStep::Restyle(run, _)) => {
                    Delta::Retain(run.units(), None)
                }
                ContentStep::Letters(TextStep::Strike(run)) => Delta::Deleted(run.units()),
                ContentStep::Letters(TextStep::Insert(span)) => {
                    Delta::Inserted(In::Any(span.text.as_str().into()), None)
                }
                ContentStep::KeepType => Delta::Retain(1, None),
                ContentStep::StrikeType => Delta::Deleted(1),
                ContentStep::InsertType(stored) => Delta::Inserted(shell(stored.form), None),
            };
            match (delta.last_mut(), next) {
                (Some(Delta::Retain(units, _)), Delta::Retain(more, _)) => *units += more,
                (_, next) => delta.push(next),
            }
        }
        let first = ItemId { client: self.txn.doc().client_id().get(), clock: self.txn.store().get_local_state() };
        TextRef::from(parent).apply_delta(self.txn, delta);
        // Formats around the new types take clocks too, so each clock is asked what it holds.
        let written = (first.clock..self.txn.store().get_local_state()).map(|clock| ItemId { clock, ..first });
        let ids = written.filter(|id| BranchID::get_nested(self.txn, &(*id).into()).is_some());
        let types = steps.iter().filter_map(|it| if let ContentStep::InsertType(it) = it { Some(*it) } else { None });
        self.shells.extend(types.zip(ids).map(|(stored, id)| (id, stored)));
    }

    /// Writes the letters and the deletions, and then the new types between them.
    fn write_marked(&mut self, parent: BranchPtr, steps: Vec<ContentStep<'a>>) {
        let (mut letters, mut types, mut at) = (Vec::new(), Vec::new(), 0);
        for step in steps {
            let step = match step {
                ContentStep::Letters(step) => step,
                ContentStep::KeepType => TextStep::Keep(type_unit()),
                ContentStep::StrikeType => TextStep::Strike(type_unit()),
                ContentStep::InsertType(stored) => {
                    types.push((at, stored));
                    continue;
                }
            };
            at += step.outcome().map_or(0, |(text, _)| units(text));
            push_step(&mut letters, step);
        }
        write_steps(self.txn, &TextRef::from(parent), &letters);
        self.insert(parent, types);
    }
}

/// An open Slate editor gives a restyled run's new marks also to letters that are inserted just before it with its old
/// ones. So in that case the run's first character is written afresh, which keeps the two apart.
fn push_step(steps: &mut Vec<TextStep>, step: TextStep) {
    match (steps.last(), step) {
        (Some(TextStep::Insert(span)), TextStep::Restyle(run, marks)) if span.marks == run.marks => {
            let (first, rest) = run.text.split_at(run.text.ceil_char_boundary(1));
            let part = |start, text: &str| TextRun { start, text: text.to_owned(), marks: run.marks.clone() };
            steps.push(TextStep::Insert(Span { text: first.to_owned(), marks: marks.clone() }));
            steps.push(TextStep::Strike(part(run.start, first)));
            steps
                .extend((!rest.is_empty()).then(|| TextStep::Restyle(part(run.start.plus(units(first)), rest), marks)));
        }
        (_, step) => steps.push(step),
    }
}

fn shell(form: Form) -> In {
    match form {
        Form::Text => XmlTextPrelim::new("").into(),
        Form::Map => MapPrelim::default().into(),
        Form::Element => XmlElementPrelim::empty(NAMELESS).into(),
    }
}

type KeptTypes<'o, 'a> = Vec<(&'o StoredType, &'a StoredType)>;

/// The steps from the old content to the new. A child stays if it was in this type, after the last one that stayed.
fn align<'o, 'a>(
    old: &'o StoredType,
    new: &'a StoredType,
    origins: &Origins,
) -> (Vec<ContentStep<'a>>, KeptTypes<'o, 'a>) {
    let (mut steps, mut kept, mut inserted) = (Vec::new(), Vec::new(), Vec::new());
    // A child of `old`, and a unit in it.
    let mut passed = (0, 0);
    for child in &new.children {
        let place = origins.place(child.first()).filter(|place| place.parent.id == old.id);
        let at = place.map(|place| (place.index, child.first().clock - place.child().first().clock));
        let staying = at.filter(|at| *at >= passed).and_then(|at| {
            let step = match (&old.children[at.0], child) {
                (StoredChild::Type(was), StoredChild::Type(is)) if was.form == is.form => {
                    kept.push((was, is));
                    ContentStep::KeepType
                }
                (StoredChild::Letters(was), StoredChild::Letters(is)) => {
                    let run = TextRun { marks: was.marks.clone(), ..is.clone() };
                    let is_same = was.marks == is.marks;
                    ContentStep::Letters(if is_same {
                        TextStep::Keep(run)
                    } else {
                        TextStep::Restyle(run, is.marks.clone())
                    })
                }
                _ => return None,
            };
            Some((at, step))
        });
        match (staying, child) {
            (Some((at, step)), _) => {
                replace(&old.children, passed..at, std::mem::take(&mut inserted), &mut steps);
                steps.push(step);
                passed = (at.0, at.1 + child.units());
            }
            (None, StoredChild::Type(stored)) => inserted.push(ContentStep::InsertType(stored)),
            (None, StoredChild::Letters(TextRun { text, marks, .. })) => {
                inserted
                    .push(ContentStep::Letters(TextStep::Insert(Span { text: text.clone(), marks: marks.clone() })));
            }
        }
    }
    replace(&old.children, passed..(old.children.len(), 0), inserted, &mut steps);
    (steps, kept)
}

/// New content goes after the old letters that it replaces, and before the first old type. In any other order, Lexical
/// would meet a type inside a run of letters with no map after it: now, or when the accept is undone.
fn replace<'a>(
    old: &[StoredChild],
    range: std::ops::Range<(usize, u32)>,
    mut inserted: Vec<ContentStep<'a>>,
    steps: &mut Vec<ContentStep<'a>>,
) {
    for (index, child) in old.iter().enumerate().take(range.end.0 + 1).skip(range.start.0) {
        let from = if index == range.start.0 { range.start.1 } else { 0 };
        let to = if index == range.end.0 { range.end.1 } else { child.units() };
        match child {
            _ if from >= to => {}
            StoredChild::Type(_) => steps.extend(inserted.drain(..).chain([ContentStep::StrikeType])),
            StoredChild::Letters(run) => {
                let letters = Vec::from_iter(run.text.encode_utf16().take(to as usize).skip(from as usize));
                let (start, text) = (run.start.plus(from), String::from_utf16_lossy(&letters));
                steps.push(ContentStep::Letters(TextStep::Strike(TextRun { start, text, marks: run.marks.clone() })));
            }
        }
    }
    steps.append(&mut inserted);
}
