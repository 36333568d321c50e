//! Carries late formatting, such as bold, a link or a comment, over to the copy of its text.
//!
//! Yjs writes a mark as two items, one that sets it and one that ends it. Each is found beside the copy of a neighbour.

use super::erasure::holders;
use super::gather::LateText;
use super::unsetting::{LostFormats, LostMark};
use crate::items::{ItemId, TextRun, TextStep, YElement, YText, with_changes};
use crate::layout::Script;
use crate::shared::Blocks;
use rustc_hash::FxHashMap;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use yfork_content::{Marks, Node, Schema};

/// By mark: where in one text it takes a value, counted in UTF-16 units. Null ends it.
type Edges<'a> = BTreeMap<&'a str, Vec<(usize, &'a Value)>>;

/// The number of a unit's text, and its index there.
type Place = (usize, usize);

/// The texts that hold some characters.
struct Texts<'a> {
    /// Each with its element.
    all: Vec<(&'a YElement, &'a YText)>,
    places: FxHashMap<ItemId, Place>,
}

impl<'a> Texts<'a> {
    fn of(holders: &'a [YElement], schema: &Schema) -> Self {
        let leaves = holders.iter().flat_map(|block| block.leaves(schema));
        let all = Vec::from_iter(leaves.flat_map(|leaf| leaf.texts().into_iter().map(move |text| (leaf, text))));
        let mut places = FxHashMap::default();
        for (number, (_, text)) in all.iter().enumerate() {
            places.extend(units(text).enumerate().map(|(at, (id, _))| (id, (number, at))));
        }
        Self { all, places }
    }

    /// The edges of late marks by the number of their text, and the keys of those that have no place.
    fn edges<'l>(&self, late: &[&'l LateText]) -> (BTreeMap<usize, Edges<'l>>, BTreeSet<&'l str>) {
        let (mut by_text, mut homeless) = (BTreeMap::<usize, Edges>::new(), BTreeSet::new());
        for LateText { left, right, edges, .. } in late.iter().copied() {
            let after_left = left.and_then(|id| self.places.get(&id)).map(|&(text, at)| (text, at + 1));
            let before_right = right.and_then(|id| self.places.get(&id)).copied();
            for (key, value) in edges.iter() {
                // The accept may have written between the two neighbours, and the mark belongs with the one inside it.
                match if value.is_null() { after_left.or(before_right) } else { before_right.or(after_left) } {
                    Some((text, at)) => by_text.entry(text).or_default().entry(key).or_default().push((at, value)),
                    None => _ = homeless.insert(key.as_str()),
                }
            }
        }
        (by_text, homeless)
    }
}

fn neighbours(late: &[&LateText]) -> impl Iterator<Item = ItemId> {
    late.iter().flat_map(|it| it.left.into_iter().chain(it.right))
}

/// What gives the copies the marks that one person set. A mark is left out if one of its ends has no place there.
pub fn restyle(late: &[&LateText], blocks: &Blocks, schema: &Schema) -> Script {
    let holders = holders(&neighbours(late).collect(), blocks);
    let texts = Texts::of(&holders, schema);
    let (by_text, homeless) = texts.edges(late);
    let (mut script, mut schema) = (Script::default(), schema.clone());
    for (number, mut edges) in by_text {
        edges.retain(|key, _| !homeless.contains(key));
        let (leaf, text) = texts.all[number];
        let steps = steps(text, edges);
        if restyles(&steps) && fits(&steps, leaf, &mut schema) {
            script.texts.push((text.id, steps));
        }
    }
    script
}

/// What one person's deleted formats do to the copies, once [`restyle`] has given those the marks of `late`.
pub fn drop_formats(lost: &LostFormats, late: &[&LateText], blocks: &Blocks, schema: &Schema) -> Script {
    let named = lost.openers.iter().flat_map(|it| it.copies.iter().copied().chain(it.previous));
    let named = named.chain(lost.closers.iter().map(|(_, last)| *last));
    let holders = holders(&named.chain(neighbours(late)).collect(), blocks);
    let texts = Texts::of(&holders, schema);
    let (edges, homeless) = texts.edges(late);
    let units = texts.all.iter().map(|(_, text)| units(text).collect()).collect();
    let mut marking = Marking { places: &texts.places, units, edges, changes: FxHashMap::default() };
    lost.openers.iter().filter(|it| !homeless.contains(it.key)).for_each(|mark| marking.remove(mark));
    let starts = lost.openers.iter().filter_map(|it| Some((it.key, *texts.places.get(it.copies.first()?)?))).collect();
    for (key, last) in lost.closers.iter().filter(|(key, _)| !homeless.contains(key)) {
        marking.lengthen(key, *last, &starts);
    }
    let (mut script, mut schema) = (Script::default(), schema.clone());
    for (leaf, text) in &texts.all {
        let steps = restyled(text, &marking.changes);
        if restyles(&steps) && fits(&steps, leaf, &mut schema) {
            script.texts.push((text.id, steps));
        }
    }
    script
}

/// The marks of some texts while they are changed.
struct Marking<'a> {
    places: &'a FxHashMap<ItemId, Place>,
    /// By text.
    units: Vec<Vec<(ItemId, &'a Marks)>>,
    edges: BTreeMap<usize, Edges<'a>>,
    changes: FxHashMap<ItemId, Marks>,
}

impl Marking<'_> {
    fn value(&self, key: &str, (text, at): Place) -> Option<&Value> {
        let (id, marks) = self.units[text].get(at)?;
        self.changes.get(id).and_then(|changes| changes.get(key)).or(marks.get(key)).filter(|value| !value.is_null())
    }

    fn next_edge(&self, key: &str, (text, from): Place) -> Option<usize> {
        self.edges.get(&text)?.get(key)?.iter().map(|(at, _)| *at).filter(|at| *at >= from).min()
    }

    fn set(&mut self, key: &str, text: usize, range: Range<usize>, value: &Value) {
        for (id, _) in &self.units[text][range] {
            self.changes.entry(*id).or_default().insert(key.to_owned(), value.clone());
        }
    }

    /// To shorten a mark at its start, or to change its value, an editor also deletes the format that opens it. It then
    /// writes another, and the mark stays from there on.
    fn remove(&mut self, LostMark { key, copies, previous }: &LostMark) {
        let places = Vec::from_iter(copies.iter().filter_map(|id| self.places.get(id).copied()));
        let deciding = previous.and_then(|id| self.places.get(&id).copied()).map(|(text, at)| match places.first() {
            // The previous span does not reach past a new edge.
            Some(&(same, first))
                if same == text && self.next_edge(key, (text, at + 1)).is_some_and(|it| it < first) =>
            {
                (text, first - 1)
            }
            _ => (text, at),
        });
        if deciding.and_then(|place| self.value(key, place)).is_some() {
            return;
        }
        // The accept may have split the span, and written words of its own in it or at its ends.
        for same in places.chunk_by(|a, b| a.0 == b.0) {
            let ((text, first), (_, last)) = (same[0], same[same.len() - 1]);
            let Some(old) = self.value(key, (text, first)) else { break };
            let differs = |at: &usize| self.value(key, (text, *at)) != Some(old);
            let start = (0..first).rfind(differs).map_or(0, |at| at + 1);
            let end = (first..self.units[text].len()).find(differs).unwrap_or(self.units[text].len());
            let end = self.next_edge(key, (text, start)).map_or(end, |edge| edge.min(end));
            self.set(key, text, start..end, &Value::Null);
            if end <= last {
                break;
            }
        }
    }

    /// The mark goes on to a new edge, or into a span whose opening format is gone too, which `starts` has.
    fn lengthen(&mut self, key: &str, last: ItemId, starts: &BTreeSet<(&str, Place)>) -> Option<()> {
        let (text, last) = *self.places.get(&last)?;
        let (value, edge) = (self.value(key, (text, last))?.clone(), self.next_edge(key, (text, last + 1)));
        let next_span =
            (last + 1..edge.unwrap_or(self.units[text].len())).find(|at| self.value(key, (text, *at)).is_some());
        let end = next_span.map_or(edge, |at| starts.contains(&(key, (text, at))).then_some(at))?;
        self.set(key, text, last + 1..end, &value);
        Some(())
    }
}

fn restyles(steps: &[TextStep]) -> bool {
    steps.iter().any(|step| matches!(step, TextStep::Restyle(..)))
}

fn units(text: &YText) -> impl Iterator<Item = (ItemId, &Marks)> {
    text.runs.iter().flat_map(|run| (0..run.units()).map(move |unit| (run.start.plus(unit), &run.marks)))
}

fn steps(text: &YText, edges: Edges) -> Vec<TextStep> {
    let units = Vec::from_iter(units(text));
    let mut changes: FxHashMap<ItemId, Marks> = FxHashMap::default();
    for (key, mut edges) in edges {
        edges.sort_by_key(|(at, value)| (*at, !value.is_null()));
        let mut edges = edges.into_iter().peekable();
        while let Some((start, value)) = edges.next() {
            let old = units.get(start).and_then(|(_, marks)| marks.get(key));
            // An editor writes no end where the mark already changes, or where it already ends with the text.
            let natural_end = || {
                let change = units[start..].iter().position(|(_, marks)| marks.get(key) != old);
                change.map(|length| start + length).or(old.map(|_| units.len()))
            };
            let is_own_end = |(at, next): &(usize, &Value)| {
                if value.is_null() { old == Some(*next) && Some(*at) <= natural_end() } else { next.is_null() }
            };
            let own_end = edges.peek().copied().filter(is_own_end).map(|(at, _)| at);
            // An end inside an older span also removes the rest of that.
            let is_inside_span = |at: usize| {
                let sides = at.checked_sub(1).and_then(|before| units.get(before..=at));
                sides.is_some_and(|sides| sides.iter().all(|(_, marks)| marks.contains_key(key)))
            };
            edges.next_if(|(at, next)| own_end.is_some() && !(next.is_null() && is_inside_span(*at)));
            let next_start = edges.peek().map_or(usize::MAX, |(at, _)| *at);
            let end = own_end.or_else(|| Some(natural_end()?.min(next_start)));
            for (id, _) in &units[start..end.unwrap_or(start)] {
                changes.entry(*id).or_default().insert(key.to_owned(), value.clone());
            }
        }
    }
    restyled(text, &changes)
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
