//! Plans the writes that put late text back into the document.

use super::gather::LateText;
use super::removal::FormerPlace;
use crate::change::BlockAnchor;
use crate::items::{Atom, ItemId, TextRun, TextStep, YText, with_changes};
use crate::layout::{Gap, Rearrangement, Script, give_ids};
use crate::shared::Blocks;
use rand::Rng;
use rustc_hash::FxHashSet;
use std::iter::once;
use yfork_content::{Child, Marks, Node, Schema, Span};
use yrs::{Assoc, BranchID, StickyIndex};

/// How late text is written.
pub struct Rewritten {
    pub script: Script,
    /// Where its block goes, if it gets one of its own.
    gap: Option<Gap>,
}

/// `after` is the block that earlier text from the same place was given. None if the text is best left where it is.
pub fn rewrite(
    text: &LateText,
    after: Option<ItemId>,
    blocks: &Blocks,
    schema: &Schema,
    rng: &mut impl Rng,
) -> Option<Rewritten> {
    let beside = [(text.left, true), (text.right, false)];
    if let Some(script) = beside.into_iter().find_map(|(id, is_left)| beside_copy(text, id?, is_left, blocks, schema)) {
        return Some(Rewritten { script, gap: None });
    }
    if strike_original(text, blocks).is_some() {
        return None;
    }
    let mut block = schema.empty_block();
    fill(&mut block, &text.runs, schema);
    give_ids(&mut block, schema, rng);
    let gap = after.map_or_else(|| anchor_at(&text.place, blocks), BlockAnchor::After).gap(blocks);
    let mut script = Script::default();
    blocks.rearrange(vec![Rearrangement { gap, leaving: Vec::new(), arriving: vec![block] }], &mut script);
    Some(Rewritten { script, gap: Some(gap) })
}

/// What deletes late text from where it was typed. None if it went with its type.
pub fn strike_original(late: &LateText, blocks: &Blocks) -> Option<Script> {
    let (_, text) = text_with(late.runs.first()?.start, blocks)?;
    let typed = FxHashSet::from_iter(late.runs.iter().flat_map(TextRun::atoms).map(|atom| atom.id()));
    let mut steps = Vec::new();
    for run in &text.runs {
        let characters = Vec::from_iter(run.atoms().map(|atom| atom.id()).zip(run.text.chars()));
        for piece in characters.chunk_by(|a, b| typed.contains(&a.0) == typed.contains(&b.0)) {
            let run =
                TextRun { start: piece[0].0, text: piece.iter().map(|it| it.1).collect(), marks: run.marks.clone() };
            steps.push(if typed.contains(&run.start) { TextStep::Strike(run) } else { TextStep::Keep(run) });
        }
    }
    Some(Script { texts: vec![(text.id, steps)], ..Script::default() })
}

/// The text that holds a character, and the type of its element. None if the character has been deleted.
fn text_with(id: ItemId, blocks: &Blocks) -> Option<(String, YText)> {
    let block = blocks.read_items(blocks.caret(&StickyIndex::from_id(id.into(), Assoc::After))?.block).ok()?;
    let text = block.texts().into_iter().find(|text| text.runs.iter().any(|run| holds(run, id)))?;
    Some((block.way_to(text.id)?.last()?.0.name.clone(), text.clone()))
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

/// None unless the character is still there.
fn beside_copy(late: &LateText, id: ItemId, is_left: bool, blocks: &Blocks, schema: &Schema) -> Option<Script> {
    let (holder, text) = text_with(id, blocks)?;
    let mut steps = Vec::new();
    for run in &text.runs {
        if !holds(run, id) {
            steps.push(TextStep::Keep(run.clone()));
            continue;
        }
        let is_before = |atom: &Atom| if is_left { atom.id() <= id } else { atom.id() < id };
        let bytes = run.text.chars().take(run.atoms().take_while(is_before).count()).map(char::len_utf8).sum();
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

impl Rewritten {
    /// After the write: the block that the text was given, if any.
    pub fn own_block(&self, blocks: &Blocks) -> Option<ItemId> {
        self.gap.and_then(|gap| blocks.following(gap.parent, gap.left))
    }
}
