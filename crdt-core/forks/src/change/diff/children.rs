//! The diff of an element that holds other elements: a list, a quote, a table, a row or a cell.

use super::align::{AlignedStretch, align};
use super::hidden::carry_marks;
use super::reading::ProposalReading;
use crate::change::patch::{Hunk, Patch};
use rustc_hash::FxHashSet;
use std::ops::Range;
use unicode_segmentation::UnicodeSegmentation;
use yfork_content::{Node, Schema, plain_text};

/// How far ahead a child looks for the one that it is a rewrite of.
const LOOK_AHEAD: usize = 8;
/// The share of words that two children need in common for others to be skipped in their favour.
const ALIKE: f32 = 0.4;

struct Siblings<'a> {
    nodes: Vec<&'a Node>,
    texts: Vec<String>,
}

impl<'a> Siblings<'a> {
    fn of(parent: &'a Node, schema: &Schema) -> Self {
        Self::new(parent.elements().collect(), schema)
    }

    fn new(nodes: Vec<&'a Node>, schema: &Schema) -> Self {
        Self { texts: nodes.iter().map(|node| plain_text(node, schema).trim_end().to_owned()).collect(), nodes }
    }

    fn keys(&self) -> Vec<(&str, &str)> {
        self.nodes.iter().zip(&self.texts).map(|(node, text)| (node.name.as_str(), text.as_str())).collect()
    }
}

/// `inner` compares two children that are paired.
pub fn diff(
    reading: ProposalReading,
    old_parent: &Node,
    new_parent: &Node,
    inner: fn(ProposalReading, &Node, &Node) -> Patch,
) -> Vec<Hunk> {
    let (old, new) = (Siblings::of(old_parent, reading.schema), Siblings::of(new_parent, reading.schema));
    // The reader pads an unfinished table, so the writer has come only as far as the last child with text.
    let writing = new.texts.iter().rposition(|text| !text.is_empty()).unwrap_or(0);
    let name = &old_parent.name;
    let positional = old.nodes.len() == new.nodes.len()
        && (reading.schema.is_table_row(name) || reading.layout.has_positional_children(name));
    let pairs = if positional {
        (0..old.nodes.len())
            .map(|index| (index, index))
            .take_while(|(at, _)| !reading.partial || *at <= writing)
            .collect()
    } else if reading.partial {
        pair_growing(reading, &old, &new, writing)
    } else {
        pair_all(reading, &old, &new)
    };

    let mut hunks = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    let splice = |range: Range<usize>, written: Range<usize>| {
        let holding = |nodes: &[&Node]| Node::with("", nodes.iter().map(|node| (*node).clone()));
        let insert = carry_marks(reading, &holding(&old.nodes[range.clone()]), &holding(&new.nodes[written])).children;
        (!range.is_empty() || !insert.is_empty()).then(|| Hunk::splice(range, insert))
    };
    for (index, written) in pairs {
        hunks.extend(splice(old_at..index, new_at..written));
        let reading = ProposalReading { partial: reading.partial && written >= writing, ..reading };
        let patch = inner(reading, old.nodes[index], new.nodes[written]);
        hunks.extend((!patch.is_empty()).then_some(Hunk::Descend { index, patch }));
        (old_at, new_at) = (index + 1, written + 1);
    }
    if !reading.partial || old_at == old.nodes.len() {
        hunks.extend(splice(old_at..old.nodes.len(), new_at..new.nodes.len()));
    } else {
        hunks.extend(splice(old_at..old_at, new_at..writing.max(new_at)));
    }
    hunks
}

pub fn pair_blocks(reading: ProposalReading, old: &[Node], new: &[Node]) -> Vec<(usize, usize)> {
    let [old, new] = [old, new].map(|blocks| Siblings::new(blocks.iter().collect(), reading.schema));
    pair_all(reading, &old, &new)
}

/// Pairs unchanged children first, then the changed ones between them.
fn pair_all(reading: ProposalReading, old: &Siblings, new: &Siblings) -> Vec<(usize, usize)> {
    let stretches = align(&old.keys(), &new.keys()).into_iter();
    let pairs =
        stretches.flat_map(
            |AlignedStretch { equal, old: olds, new: news }| {
                if equal { olds.zip(news).collect() } else { pair_alike(reading, old, olds, new, news) }
            },
        );
    pairs.collect()
}

/// Pairs the finished children, then the one being written with the old child that it has come to.
fn pair_growing(reading: ProposalReading, old: &Siblings, new: &Siblings, writing: usize) -> Vec<(usize, usize)> {
    let mut pairs = pair_alike(reading, old, 0..old.nodes.len(), new, 0..writing);
    let next = pairs.last().map_or(0, |(index, _)| index + 1);
    if let Some(node) = new.nodes.get(writing) {
        let mut ahead =
            (next..old.nodes.len()).take(LOOK_AHEAD).filter(|&index| can_pair(reading, old.nodes[index], node));
        let nearest = ahead.clone().next().filter(|&index| index == next);
        // While the text could be the beginning of a later child, it is too early to say.
        match ahead.find(|&index| old.texts[index].starts_with(&new.texts[writing])) {
            Some(index) if index > next => {}
            _ => pairs.extend(nearest.map(|index| (index, writing))),
        }
    }
    pairs
}

/// Pairs children in order, skipping some where a later one is clearly the better match.
fn pair_alike(
    reading: ProposalReading,
    old: &Siblings,
    mut olds: Range<usize>,
    new: &Siblings,
    mut news: Range<usize>,
) -> Vec<(usize, usize)> {
    // Without a choice there is nothing to weigh. A deep list would otherwise be read again at each level.
    let has_choice = olds.len() > 1 || news.len() > 1;
    let score = |(index, written): (usize, usize)| {
        let weigh = || if has_choice { likeness(&old.texts[index], &new.texts[written]) } else { 1.0 };
        can_pair(reading, old.nodes[index], new.nodes[written]).then(weigh)
    };
    let mut pairs = Vec::new();
    while !olds.is_empty() && !news.is_empty() {
        let here = (olds.start, news.start);
        let mut best = score(here).map(|score| (here, score));
        let later_old = olds.clone().skip(1).take(LOOK_AHEAD).map(|index| (index, news.start));
        let later_new = news.clone().skip(1).take(LOOK_AHEAD).map(|written| (olds.start, written));
        for pair in later_old.chain(later_new) {
            if best.is_some_and(|(_, best)| best >= 1.0) {
                break;
            }
            let better = score(pair).filter(|&score| best.is_none_or(|(_, best)| score >= ALIKE && score > best));
            best = better.map(|score| (pair, score)).or(best);
        }
        let (index, written) = best.map_or(here, |(pair, _)| pair);
        pairs.extend(best.map(|(pair, _)| pair));
        (olds.start, news.start) = (index + 1, written + 1);
    }
    pairs
}

/// Whether one child can be edited into the other.
fn can_pair(reading: ProposalReading, old: &Node, new: &Node) -> bool {
    let shape = |node: &Node| if reading.holds_text(node) { Some(true) } else { node.children.first().map(|_| false) };
    old.name == new.name || shape(old).is_some_and(|old| Some(old) == shape(new))
}

/// The share of their words that two texts have in common, from 0 to 1.
fn likeness(old: &str, new: &str) -> f32 {
    let [old, new]: [FxHashSet<&str>; 2] = [old, new].map(|text| text.unicode_words().collect());
    2.0 * old.intersection(&new).count() as f32 / (old.len() + new.len()).max(1) as f32
}

/// Which of several blocks is the rewrite of `old`: the first, unless another is clearly more like it.
pub fn closest(old: &Node, blocks: &[Node], schema: &Schema) -> usize {
    if blocks.len() < 2 {
        return 0;
    }
    let old = plain_text(old, schema);
    let scores = blocks.iter().map(|block| likeness(&old, &plain_text(block, schema))).enumerate();
    scores
        .reduce(|best, next| if next.1 >= ALIKE && next.1 > best.1 { next } else { best })
        .map_or(0, |(index, _)| index)
}
