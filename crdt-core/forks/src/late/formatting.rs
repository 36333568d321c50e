//! Carries late formatting, such as bold, a link or a comment, over to the copy of its text.
//!
//! Yjs writes a mark as two items, one that sets it and one that ends it. Each is found beside the copy of a neighbour.

use super::erasure::holders;
use super::gather::LateText;
use crate::items::{ItemId, TextRun, TextStep, YElement, YText, with_changes};
use crate::layout::Script;
use crate::shared::Blocks;
use rustc_hash::FxHashMap;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use yfork_content::{Marks, Node, Schema};

/// By mark: where in one text it takes a value, counted in UTF-16 units. Null ends it.
type Edges<'a> = BTreeMap<&'a str, Vec<(usize, &'a Value)>>;

/// What gives the copies the marks that one person set. A mark is left out if one of its ends has no place there.
pub fn restyle(late: &[&LateText], blocks: &Blocks, schema: &Schema) -> Script {
    let holders = holders(&late.iter().flat_map(|it| it.left.into_iter().chain(it.right)).collect(), blocks);
    let leaves = holders.iter().flat_map(|block| block.leaves(schema));
    let texts = Vec::from_iter(leaves.flat_map(|leaf| leaf.texts().into_iter().map(move |text| (leaf, text))));
    let mut places = FxHashMap::default();
    for (number, (_, text)) in texts.iter().enumerate() {
        places.extend(units(text).enumerate().map(|(at, (id, _))| (id, (number, at))));
    }
    let (mut by_text, mut homeless) = (BTreeMap::<usize, Edges>::new(), BTreeSet::new());
    for LateText { left, right, edges, .. } in late.iter().copied() {
        let after_left = left.and_then(|id| places.get(&id)).map(|&(text, at)| (text, at + 1));
        let before_right = right.and_then(|id| places.get(&id)).copied();
        for (key, value) in edges.iter() {
            // The accept may have written between the two neighbours, and the mark belongs with the one inside it.
            match if value.is_null() { after_left.or(before_right) } else { before_right.or(after_left) } {
                Some((text, at)) => by_text.entry(text).or_default().entry(key).or_default().push((at, value)),
                None => _ = homeless.insert(key.as_str()),
            }
        }
    }
    let (mut script, mut schema) = (Script::default(), schema.clone());
    for (number, mut edges) in by_text {
        edges.retain(|key, _| !homeless.contains(key));
        let (leaf, text) = texts[number];
        let steps = steps(text, edges);
        if steps.iter().any(|step| matches!(step, TextStep::Restyle(..))) && fits(&steps, leaf, &mut schema) {
            script.texts.push((text.id, steps));
        }
    }
    script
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
            let own_end = edges.next_if(|(_, next)| if value.is_null() { old == Some(next) } else { next.is_null() });
            let next_start = edges.peek().map_or(usize::MAX, |(at, _)| *at);
            let end = own_end.map(|(at, _)| at).or_else(|| Some(natural_end()?.min(next_start)));
            for (id, _) in &units[start..end.unwrap_or(start)] {
                changes.entry(*id).or_default().insert(key.to_owned(), value.clone());
            }
        }
    }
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
