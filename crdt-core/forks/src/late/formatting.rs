//! Carries late formatting, such as bold, a link or a comment, over to the copy of its text.
//!
//! Yjs keeps a mark as items between the characters, each of which gives it a value from there on. Editors change marks
//! by writing and deleting such formats. A copy has one wherever a mark changes, so the same is done to those.

use super::erasure::holders;
use super::gather::LateText;
use super::unsetting::{CopiedSpan, LostFormats};
use crate::items::{ItemId, TextRun, TextStep, YElement, YText, with_changes};
use crate::layout::Script;
use crate::shared::Blocks;
use rustc_hash::FxHashMap;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;
use yfork_content::{Marks, Node, Schema};

/// The value of one mark, if a character has it.
type Mark<'a> = Option<&'a Value>;

/// The number of a text, and an index there in UTF-16 units.
type Place = (usize, usize);

/// What someone did to the formats of one mark in one text.
#[derive(Default)]
struct FormatEdit<'a> {
    /// By place, in the order of their writing.
    written: FxHashMap<usize, Vec<Mark<'a>>>,
    /// Each place where a format was deleted, with the one that is left there.
    deleted: FxHashMap<usize, Option<Mark<'a>>>,
    /// The text begins in the middle of a span, which the accept split.
    goes_on: bool,
}

/// By mark and text.
type FormatEdits<'a> = BTreeMap<(&'a str, usize), FormatEdit<'a>>;

/// What gives the copies the marks that one person set and removed. A mark is left out if a new format has no place.
pub fn restyle(late: &[&LateText], lost: &LostFormats, blocks: &Blocks, schema: &Schema) -> Script {
    let named = late.iter().flat_map(|it| it.left.into_iter().chain(it.right));
    let named = named.chain(lost.openers.iter().flat_map(|it| it.characters.iter().copied().chain(it.before)));
    let holders = with_previous(holders(&named.chain(lost.closers.iter().map(|it| it.1)).collect(), blocks), blocks);
    let (texts, mut edits) = (Texts::of(&holders, schema), FormatEdits::new());
    lost.openers.iter().for_each(|mark| _ = texts.delete_opener(mark, &mut edits));
    lost.closers.iter().for_each(|(key, last)| _ = texts.delete_closer(key, *last, &mut edits));
    lost.survivors.iter().for_each(|format| _ = texts.keep_format(format, &mut edits));
    let homeless = texts.write_formats(late, &mut edits);
    let late_formats = lost.openers.iter().filter(|it| it.closes.is_some()).map(|it| it.key);
    let closed = BTreeSet::from_iter(lost.closers.iter().map(|(key, _)| *key).chain(late_formats));

    let (mut changes, mut latest) = (FxHashMap::<ItemId, Marks>::default(), None);
    for (&(key, text), edit) in edits.iter().filter(|((key, _), _)| !homeless.contains(key)) {
        let carried = text.checked_sub(1).and_then(|previous| match latest {
            Some((edited, mark)) if edited == (key, previous) => mark,
            _ => texts.mark(key, (previous, texts.units[previous].len().saturating_sub(1))),
        });
        let old = Vec::from_iter((0..texts.units[text].len()).map(|at| texts.mark(key, (text, at))));
        let new = edit.apply(&old, carried, edits.contains_key(&(key, text + 1)), closed.contains(key));
        latest = Some(((key, text), new.last().copied().flatten()));
        for (((id, _), _), mark) in texts.units[text].iter().zip(old).zip(new).filter(|((_, old), new)| old != new) {
            changes.entry(*id).or_default().insert(key.to_owned(), mark.cloned().unwrap_or_default());
        }
    }
    let (mut script, mut schema) = (Script::default(), schema.clone());
    for (leaf, text) in &texts.all {
        let steps = restyled(text, &changes);
        if steps.iter().any(|step| matches!(step, TextStep::Restyle(..))) && fits(&steps, leaf, &mut schema) {
            script.texts.push((text.id, steps));
        }
    }
    script
}

/// Adds the block before each, from which the accept may have split it, and puts neighbours in order.
fn with_previous(holders: Vec<YElement>, blocks: &Blocks) -> Vec<YElement> {
    let ids = BTreeSet::from_iter(holders.iter().flat_map(|it| [Some(it.id), blocks.previous(it.id)]).flatten());
    let firsts = ids.iter().filter(|id| blocks.previous(**id).is_none_or(|previous| !ids.contains(&previous)));
    let in_order = firsts.flat_map(|id| successors(Some(*id), |id| blocks.next(*id).filter(|next| ids.contains(next))));
    in_order.filter_map(|id| blocks.read_items(id).ok()).collect()
}

impl<'a> FormatEdit<'a> {
    /// The marks of a text afterwards. `carried` is the mark that the text before it now ends with.
    ///
    /// An editor writes no format that changes nothing. So one that seems to ends a stretch which began further back,
    /// before a format of the accept's or in the text before.
    fn apply(&self, old: &[Mark<'a>], carried: Mark<'a>, may_go_on: bool, lost_closer: bool) -> Vec<Mark<'a>> {
        let (mut new, mut mark) = (Vec::with_capacity(old.len()), carried.filter(|_| self.goes_on));
        // Where the writer's latest stretch began, and its mark.
        let mut begun = Some((0, carried));
        let (mut is_own, mut last_format) = (false, 0);
        for at in 0..=old.len() {
            let [left, right] = [at.wrapping_sub(1), at].map(|at| old.get(at).copied().flatten());
            let written = self.written.get(&at).map_or(&[][..], Vec::as_slice);
            let older = self.deleted.get(&at).copied().unwrap_or((left != right).then_some(right));
            // An editor deletes the older format in its way, unless that opens a mark after the one that it closes.
            let older = older.filter(|it| written.last().is_none_or(|last| last.is_none() && it.is_some() && at > 0));
            let is_end = at == old.len();
            let end = (is_end && mark.is_some() && written.is_empty() && older.is_none()).then_some(mark);
            let formats = written.iter().map(|it| (*it, true)).chain(older.or(end).map(|it| (it, false)));
            for (format, is_written) in formats {
                if format == mark && (is_written || !is_end || !may_go_on) {
                    match begun.filter(|(_, other)| *other != mark) {
                        Some((start, other)) => new[start..].fill(other),
                        // Its partner is out of sight: the accept took it, or it stayed in the original text.
                        None if !is_written && (mark.is_some() || !lost_closer) => {
                            new[last_format..].copy_from_slice(&old[last_format..at])
                        }
                        None => {}
                    }
                }
                if is_written {
                    (begun, is_own) = ((format != right).then_some((at, format)), true);
                } else if at > 0 && !is_own {
                    begun = None;
                }
                (mark, last_format) = (format, at);
            }
            new.extend((!is_end).then_some(mark));
        }
        new
    }
}

/// The texts of some blocks.
struct Texts<'a> {
    /// Each with its element.
    all: Vec<(&'a YElement, &'a YText)>,
    /// By text.
    units: Vec<Vec<(ItemId, &'a Marks)>>,
    places: FxHashMap<ItemId, Place>,
}

impl<'a> Texts<'a> {
    fn of(holders: &'a [YElement], schema: &Schema) -> Self {
        let leaves = holders.iter().flat_map(|block| block.leaves(schema));
        let all = Vec::from_iter(leaves.flat_map(|leaf| leaf.texts().into_iter().map(move |text| (leaf, text))));
        let units_of = |run: &'a TextRun| (0..run.units()).map(move |unit| (run.start.plus(unit), &run.marks));
        let units: Vec<Vec<_>> = all.iter().map(|(_, text)| text.runs.iter().flat_map(units_of).collect()).collect();
        let mut places = FxHashMap::default();
        for (number, units) in units.iter().enumerate() {
            places.extend(units.iter().enumerate().map(|(at, (id, _))| (*id, (number, at))));
        }
        Self { all, units, places }
    }

    fn mark(&self, key: &str, (text, at): Place) -> Mark<'a> {
        self.units[text].get(at)?.1.get(key).filter(|value| !value.is_null())
    }

    fn after(&self, character: Option<ItemId>) -> Option<Place> {
        self.places.get(&character?).map(|&(text, at)| (text, at + 1))
    }

    /// Gives the keys of those that have no place.
    fn write_formats(&self, late: &[&'a LateText], edits: &mut FormatEdits<'a>) -> BTreeSet<&'a str> {
        let mut homeless = BTreeSet::new();
        for LateText { left, right, edges, formats, runs, .. } in late.iter().copied() {
            let (after_left, before_right) = (self.after(*left), right.and_then(|id| self.places.get(&id)).copied());
            for (key, value) in edges.iter() {
                let mark = Some(value).filter(|value| !value.is_null());
                // The accept may have written between the two neighbours, and the format belongs with the one inside it.
                let Some((text, at)) = mark.map_or(after_left.or(before_right), |_| before_right.or(after_left)) else {
                    homeless.insert(key.as_str());
                    continue;
                };
                let written = edits.entry((key, text)).or_default().written.entry(at).or_default();
                // Editors close a mark and open it again wherever another one changes.
                let reopens = mark.is_some() && formats.iter().any(|it| it.key == *key && it.closes == Some(true));
                written.extend((reopens && runs.is_empty()).then_some(None));
                written.push(mark);
            }
        }
        homeless
    }

    fn delete_opener(&self, lost: &CopiedSpan<'a>, edits: &mut FormatEdits<'a>) -> Option<()> {
        let (key, before) = (lost.key, self.after(lost.before));
        let places = Vec::from_iter(lost.characters.iter().filter_map(|id| self.places.get(id).copied()));
        let (text, first) = self.place_of(lost)?;
        // The accept may have written words of its own at the start of the span.
        let differs = |at: &usize| self.mark(key, (text, *at)) != self.mark(key, (text, first));
        let start = match before.filter(|it| it.0 == text) {
            Some((_, at)) => at.min(first),
            None if lost.closes.is_some() => first,
            None => (0..first).rfind(differs).map_or(0, |at| at + 1),
        };
        edits.entry((key, text)).or_default().deleted.extend((start..=first).map(|at| (at, None)));
        // Where it split the span, the formats are its own too.
        for (&(earlier, _), &(later, _)) in places.iter().zip(places.iter().skip(1)).filter(|(a, b)| a.0 != b.0) {
            edits.entry((key, earlier)).or_default().deleted.insert(self.units[earlier].len(), None);
            let edit = edits.entry((key, later)).or_default();
            edit.deleted.insert(0, None);
            edit.goes_on = true;
        }
        Some(())
    }

    /// Where the format of a span is. As for a new one, that is beside the character inside the mark.
    fn place_of(&self, span: &CopiedSpan) -> Option<Place> {
        let (before, first) =
            (self.after(span.before), span.characters.iter().find_map(|id| self.places.get(id).copied()));
        if span.closes == Some(true) { before.or(first) } else { first.or(before) }
    }

    fn keep_format(&self, format: &CopiedSpan<'a>, edits: &mut FormatEdits<'a>) -> Option<()> {
        let (key, (text, at)) = (format.key, self.place_of(format)?);
        let left = edits.get_mut(&(key, text))?.deleted.get_mut(&at)?;
        // Its value is not stored, and is that of the nearest span.
        let nearest = || (0..=at).rev().chain(at..self.units[text].len()).find_map(|at| self.mark(key, (text, at)));
        *left = Some(if format.closes? { None } else { Some(nearest()?) });
        Some(())
    }

    fn delete_closer(&self, key: &'a str, last: ItemId, edits: &mut FormatEdits<'a>) -> Option<()> {
        let (text, last) = *self.places.get(&last)?;
        let mark = self.mark(key, (text, last));
        let end = (last..=self.units[text].len()).find(|at| mark.is_none() || self.mark(key, (text, *at)) != mark)?;
        // Another value has a format that opens it.
        let is_closer = mark.is_some() && self.mark(key, (text, end)).is_none();
        edits.entry((key, text)).or_default().deleted.extend(is_closer.then_some((end, None)));
        Some(())
    }
}

fn restyled(text: &YText, changes: &FxHashMap<ItemId, Marks>) -> Vec<TextStep> {
    let step = |(run, changes): (TextRun, Option<&Marks>)| match changes
        .map(|changes| with_changes(&run.marks, changes))
        .filter(|marks| *marks != run.marks)
    {
        Some(marks) => TextStep::Restyle(run, marks),
        None => TextStep::Keep(run),
    };
    text.runs.iter().flat_map(|run| run.cut_by(|id| changes.get(&id))).map(step).collect()
}

/// The schema learns the marks, since a person's editor has written them. Code that the accept made may still refuse them.
fn fits(steps: &[TextStep], leaf: &YElement, schema: &mut Schema) -> bool {
    let mut node: Node = leaf.shell();
    steps.iter().filter_map(TextStep::outcome).for_each(|(text, marks)| node.push_text(text, marks));
    if !schema.is_code(&leaf.name) {
        schema.learn(&node);
    }
    schema.check(&node).is_ok()
}
