//! Keeps what a writer could not see, and so cannot have meant to remove: an image from a local file, for one.

use super::align::align;
use super::marks::MarkRules;
use super::reading::ProposalReading;
use crate::change::patch::{Hunk, Patch, atom_count};
use unicode_segmentation::UnicodeSegmentation;
use yfork_content::{Child, Marks, Node};

/// Whether a patch does anything to what is there, beyond replacing characters.
pub fn may_be_lost_by(patch: &Patch, old: &Node) -> bool {
    let (mut elements, mut at) = (Vec::new(), 0);
    for child in &old.children {
        if let Child::Element(node) = child {
            elements.push((at, node));
        }
        at += atom_count(std::slice::from_ref(child));
    }
    let loses = |hunk: &Hunk| {
        let first = elements.get(elements.partition_point(|(at, _)| *at < hunk.range().start));
        match (hunk, first.filter(|(at, _)| hunk.range().contains(at))) {
            (Hunk::Descend { patch, .. }, Some((_, inner))) => may_be_lost_by(patch, inner),
            (Hunk::Restyle { .. }, _) => true,
            (_, struck) => struck.is_some(),
        }
    };
    patch.reshape.is_some() || patch.hunks.iter().any(loses)
}

/// Takes out of a patch what it shares with `lost`, the patch that writing the block back as it was read would give.
pub fn keep(patch: &mut Patch, lost: &Patch) {
    if let (Some((reshape, _)), Some((lost, _))) = (&mut patch.reshape, &lost.reshape)
        && reshape.name == lost.name
    {
        reshape.name = None;
        reshape.attrs.retain(|key, value| lost.attrs.get(key) != Some(value));
        patch.reshape.take_if(|(reshape, _)| reshape.attrs.is_empty());
    }
    for mut hunk in std::mem::take(&mut patch.hunks) {
        let range = hunk.range();
        let rest = &lost.hunks[lost.hunks.partition_point(|it| it.range().start < range.start)..];
        let inside = Vec::from_iter(rest.iter().take_while(|it| it.range().end <= range.end));
        match (&mut hunk, &inside[..]) {
            (hunk, inside) if inside.contains(&&*hunk) => continue,
            (Hunk::Descend { patch: inner, .. }, [Hunk::Descend { patch: lost, .. }]) => {
                keep(inner, lost);
                if inner.is_empty() {
                    continue;
                }
            }
            (Hunk::Splice { range, insert, .. }, _) => {
                for lost in inside {
                    let Hunk::Splice { range: kept, insert: shown, .. } = lost else { continue };
                    // The writer repeated this stretch as it was shown, so the splice goes around it.
                    let found = (0..=insert.len()).rev().find(|at| insert[*at..].starts_with(shown));
                    if let Some(at) = found.filter(|_| !kept.is_empty()) {
                        let before = Vec::from_iter(insert.drain(..at + shown.len()).take(at));
                        let before = Hunk::splice(range.start..kept.start, before);
                        patch.hunks.extend(Some(before).filter(|it| !is_idle(it)));
                        range.start = kept.end;
                    }
                }
            }
            _ => {}
        }
        patch.hunks.extend(Some(hunk).filter(|it| !is_idle(it)));
    }
}

fn is_idle(hunk: &Hunk) -> bool {
    matches!(hunk, Hunk::Splice { range, insert, .. } if range.is_empty() && insert.is_empty())
}

/// Content that takes the place of `old` in another structure, as when a paragraph becomes a list. The words that it
/// repeats get back their hidden marks, such as comments.
pub fn carry_marks(reading: ProposalReading, old: &Node, new: &Node) -> Node {
    let mut new = Node { name: new.name.clone(), attrs: new.attrs.clone(), children: reading.fresh(&new.children) };
    let (mut old_words, mut new_words) = (Vec::new(), Vec::new());
    list_words(old, &mut old_words);
    let is_hidden = |marks: &Marks| marks.iter().any(|(key, value)| !reading.format.shows_mark_with(key, value));
    if reading.is_exact() || !old_words.iter().any(|(_, marks)| is_hidden(marks)) {
        return new;
    }
    list_words(&new, &mut new_words);
    let mut inherited = vec![None; new_words.len()];
    let [old_keys, new_keys] =
        [&old_words, &new_words].map(|words| Vec::from_iter(words.iter().map(|(word, _)| *word)));
    for stretch in align(&old_keys, &new_keys).into_iter().filter(|stretch| stretch.equal) {
        stretch.old.zip(stretch.new).for_each(|(from, to)| inherited[to] = Some(old_words[from].1));
    }
    give_marks(reading, &mut new, &mut inherited.into_iter());
    new
}

fn list_words<'a>(node: &'a Node, words: &mut Vec<(&'a str, &'a Marks)>) {
    for child in &node.children {
        match child {
            Child::Element(inner) => list_words(inner, words),
            Child::Text(span) => words.extend(span.text.split_word_bounds().map(|word| (word, &span.marks))),
        }
    }
}

fn give_marks<'a>(reading: ProposalReading, node: &mut Node, inherited: &mut impl Iterator<Item = Option<&'a Marks>>) {
    let holder = Node::new(node.name.as_str());
    let rules = MarkRules::new(reading, &holder);
    for child in std::mem::take(&mut node.children) {
        match child {
            Child::Element(mut inner) => {
                give_marks(reading, &mut inner, inherited);
                node.push(Child::Element(inner));
            }
            Child::Text(span) => {
                for (word, old) in span.text.split_word_bounds().zip(&mut *inherited) {
                    node.push_text(
                        word,
                        &old.map_or_else(|| span.marks.clone(), |old| rules.with_hidden(&span.marks, old)),
                    );
                }
            }
        }
    }
}
