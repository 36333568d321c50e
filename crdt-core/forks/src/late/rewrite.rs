//! Plans the writes that put late text back into the document.

use super::erasure::{erase_inside, holders};
use super::gather::LateText;
use super::removal::FormerPlace;
use super::rewritten::Rewritten;
use crate::change::BlockAnchor;
use crate::items::{ItemId, TextRun, TextStep, YElement, YText, with_changes};
use crate::layout::{Rearrangement, Script, give_ids};
use crate::shared::Blocks;
use rand::Rng;
use std::iter::once;
use yfork_content::{Child, Marks, Node, Schema, Span};
use yrs::{Assoc, BranchID, StickyIndex};

/// `after` is the block that earlier text from the same place was given. None if the text is best left where it is.
pub fn rewrite(
    text: &LateText,
    after: Option<ItemId>,
    blocks: &Blocks,
    schema: &Schema,
    rng: &mut impl Rng,
) -> Option<Rewritten> {
    // A neighbour that has been deleted since still marks the place, though less well than one that is there.
    let beside = [true, false].map(|is_alive| [(text.left, true, is_alive), (text.right, false, is_alive)]);
    // Text that is still there moves only to a living copy: an undo restores it beside its original, and deletes the copy.
    let typed = text.characters().map(|atom| atom.id()).collect();
    let originals = holders(&typed, blocks);
    let is_still_there = originals.iter().flat_map(YElement::texts).flat_map(YText::ids).any(|id| typed.contains(&id));
    let mut beside = beside.into_iter().flatten().filter(|(.., is_alive)| *is_alive || !is_still_there);
    if let Some(mut script) =
        beside.find_map(|(id, is_left, is_alive)| beside_copy(text, (id?, is_left, is_alive), blocks, schema))
    {
        originals.iter().for_each(|block| erase_inside(block, &typed, schema, &mut script));
        return Some(Rewritten { script, strikes_original: is_still_there, ..Rewritten::default() });
    }
    if is_still_there {
        return None;
    }
    let mut block = schema.empty_block();
    fill(&mut block, &text.runs, schema);
    Some(as_own_blocks(text, vec![block], after, blocks, schema, rng))
}

pub(super) fn as_own_blocks(
    late: &LateText,
    mut arriving: Vec<Node>,
    after: Option<ItemId>,
    blocks: &Blocks,
    schema: &Schema,
    rng: &mut impl Rng,
) -> Rewritten {
    arriving.iter_mut().for_each(|block| give_ids(block, schema, rng));
    let gap = after.map_or_else(|| anchor_at(&late.place, blocks), BlockAnchor::After).gap(blocks);
    let (mut script, own) = (Script::default(), Some((gap, arriving.len())));
    blocks.rearrange(vec![Rearrangement { gap, leaving: Vec::new(), arriving }], &mut script);
    Rewritten { script, own, ..Rewritten::default() }
}

fn holds(run: &TextRun, id: ItemId) -> bool {
    (run.start..=run.last()).contains(&id)
}

/// Puts the text into the innermost element of an empty block.
fn fill(node: &mut Node, runs: &[TextRun], schema: &Schema) {
    if let Some(inner) = node.elements_mut().next() {
        return fill(inner, runs, schema);
    }
    spans(runs, &node.name.clone(), &Marks::new(), schema).for_each(|span| node.push(Child::Text(span)));
}

/// None unless the character's text is still there, and with `must_live` the character too.
fn beside_copy(
    late: &LateText,
    (id, is_left, must_live): (ItemId, bool, bool),
    blocks: &Blocks,
    schema: &Schema,
) -> Option<Script> {
    let caret = blocks.caret(&StickyIndex::from_id(id.into(), Assoc::After))?;
    let block = blocks.read_items(caret.block).ok()?;
    let is_holder =
        |text: &&YText| if must_live { text.runs.iter().any(|run| holds(run, id)) } else { text.id == caret.holder };
    let text = block.texts().into_iter().find(is_holder)?;
    let holder = block.way_to(text.id)?.last()?.0.name.clone();
    let mut before = if must_live {
        let index = text.runs.iter().flat_map(TextRun::atoms).position(|atom| atom.has_unit(id))?;
        index + usize::from(is_left)
    } else {
        let starts = text
            .runs
            .iter()
            .flat_map(TextRun::atoms)
            .scan(0, |end, atom| Some(std::mem::replace(end, *end + atom.units())));
        starts.take_while(|start| *start < caret.index).count()
    };
    if text.runs.is_empty() {
        let steps = spans(&late.runs, &holder, &Marks::new(), schema).map(TextStep::Insert).collect();
        return Some(Script { texts: vec![(text.id, steps)], ..Script::default() });
    }
    let (mut steps, mut is_placed) = (Vec::new(), false);
    for run in &text.runs {
        // Between two runs it takes the marks of the neighbour that it is placed by.
        let count = run.text.chars().count();
        if is_placed || before > count || (before == count && must_live && !is_left) {
            before = before.saturating_sub(count);
            steps.push(TextStep::Keep(run.clone()));
            continue;
        }
        is_placed = true;
        let bytes = run.text.chars().take(before).map(char::len_utf8).sum();
        let head = TextRun { text: run.text[..bytes].to_owned(), ..run.clone() };
        let tail = TextRun { start: run.start.plus(head.units()), text: run.text[bytes..].to_owned(), ..run.clone() };
        let kept = |run: TextRun| (!run.text.is_empty()).then_some(TextStep::Keep(run));
        let inserted = spans(&late.runs, &holder, &run.marks, schema).map(TextStep::Insert);
        steps.extend(kept(head).into_iter().chain(inserted).chain(kept(tail)));
    }
    Some(Script { texts: vec![(text.id, steps)], ..Script::default() })
}

/// The text with the marks around it and its own, unless an element of this type cannot hold those.
fn spans<'a>(
    runs: &'a [TextRun],
    holder: &'a str,
    around: &'a Marks,
    schema: &'a Schema,
) -> impl Iterator<Item = Span> {
    runs.iter().map(move |run| {
        let span = Span { text: run.text.clone(), marks: with_changes(around, &run.marks) };
        let fits = schema.check(&Node { children: vec![Child::Text(span.clone())], ..Node::new(holder) }).is_ok();
        if fits { span } else { Span { marks: around.clone(), ..span } }
    })
}

/// Where the deleted block was, or else after the block that the deleted type was part of, or else at the end.
fn anchor_at(place: &FormerPlace, blocks: &Blocks) -> BlockAnchor {
    let (left, right) = blocks.around_deleted(place.id).unwrap_or_default();
    let outer = place.parent.and_then(|parent| blocks.touch(&BranchID::Nested(parent.into()))?.part);
    let outer =
        outer.and_then(|(block, _)| once(block).chain(blocks.ancestors(block)).find(|it| !blocks.is_wrapper(*it)));
    let beside = left.map(BlockAnchor::After).or(right.map(BlockAnchor::Before));
    beside.or(outer.map(BlockAnchor::After)).unwrap_or(BlockAnchor::End(None))
}
