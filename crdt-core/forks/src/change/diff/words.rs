//! The word diff of one text block.

use super::align::{AlignedStretch, align, push_stretch};
use super::growing;
use super::marks::{InlineAtom, MarkRules};
use super::reading::ProposalReading;
use crate::change::patch::{Hunk, atom_count};
use std::ops::Range;
use unicode_segmentation::UnicodeSegmentation;
use yfork_content::{Child, Format, Node};

/// Unchanged text up to this long, between two changes at least twice as long, is rewritten with them.
const ISLAND_ATOMS: usize = 5;

/// A text block cut at Unicode word boundaries. An ideograph, an emoji and an inline node are each one word.
struct TextWords<'a> {
    atoms: Vec<InlineAtom<'a>>,
    spelled: String,
    /// For each word, then for the end: its first atom, and its first byte in `spelled`.
    starts: Vec<(usize, usize)>,
}

impl<'a> TextWords<'a> {
    fn of(reading: ProposalReading, node: &'a Node) -> Self {
        let mut words = Self {
            atoms: Vec::with_capacity(atom_count(&node.children)),
            spelled: String::new(),
            starts: vec![(0, 0)],
        };
        for child in &node.children {
            match child {
                Child::Text(span) => {
                    words.atoms.extend(span.text.chars().map(|value| InlineAtom::Char(value, &span.marks)));
                    words.spelled.push_str(&span.text);
                }
                Child::Element(inline) => {
                    words.cut();
                    words.atoms.push(InlineAtom::Node(inline));
                    let identity = serde_json::json!(reading.fresh(std::slice::from_ref(child)));
                    words.spelled.push_str(&format!("\u{fffc}{identity}"));
                    words.starts.push((words.atoms.len(), words.spelled.len()));
                }
            }
        }
        words.cut();
        words
    }

    /// Cuts the text that has been added since the last word.
    fn cut(&mut self) {
        let (mut atom, mut byte) = self.starts.last().copied().unwrap_or_default();
        for word in self.spelled[byte..].split_word_bounds() {
            (atom, byte) = (atom + word.chars().count(), byte + word.len());
            self.starts.push((atom, byte));
        }
    }

    fn keys(&self) -> Vec<&str> {
        self.starts.windows(2).map(|pair| &self.spelled[pair[0].1..pair[1].1]).collect()
    }

    fn atoms_of(&self, words: Range<usize>) -> Range<usize> {
        self.starts[words.start].0..self.starts[words.end].0
    }
}

pub fn diff(reading: ProposalReading, old_node: &Node, new_node: &Node) -> Vec<Hunk> {
    let (old, new) = (TextWords::of(reading, old_node), TextWords::of(reading, new_node));
    let aligned =
        if reading.partial { growing::align(&old.keys(), &new.keys()) } else { align(&old.keys(), &new.keys()) };
    let in_atoms =
        aligned.into_iter().map(|at| AlignedStretch { old: old.atoms_of(at.old), new: new.atoms_of(at.new), ..at });
    let mut stretches: Vec<AlignedStretch> = in_atoms.collect();
    if !reading.partial {
        stretches = fold_islands(&stretches, &old.atoms);
    }
    let rules = MarkRules::new(reading, new_node);
    let mut hunks = Vec::new();
    for AlignedStretch { equal, old: range, new: written } in stretches {
        if equal {
            hunks.extend(rules.restyles(range.start, &old.atoms[range], &new.atoms[written]));
        } else {
            let inherited = rules.inherited(&old.atoms, range.clone());
            hunks.push(Hunk::splice(range, reading.fresh(&rules.content(&new.atoms[written], &inherited))));
        }
    }
    hunks
}

/// A rewrite that happens to share a space or an "a" with the old text reads better as one change.
fn fold_islands(stretches: &[AlignedStretch], old: &[InlineAtom]) -> Vec<AlignedStretch> {
    let size = |stretch: &AlignedStretch| stretch.old.len().max(stretch.new.len());
    let mut folded: Vec<AlignedStretch> = Vec::new();
    for (index, stretch) in stretches.iter().enumerate() {
        let around = folded.last().zip(stretches.get(index + 1)).map(|(left, right)| size(left).min(size(right)));
        let folds = stretch.equal && around.is_some_and(|around| is_island(&old[stretch.old.clone()], around));
        push_stretch(&mut folded, AlignedStretch { equal: stretch.equal && !folds, ..stretch.clone() });
    }
    folded
}

fn is_island(atoms: &[InlineAtom], smaller_neighbour: usize) -> bool {
    // A node or a comment anchor is worth more than a tidy diff.
    let expendable =
        |atom: &InlineAtom| atom.marks().is_some_and(|marks| marks.keys().all(|key| Format::Html.shows_mark(key)));
    atoms.len() <= ISLAND_ATOMS
        && atoms.iter().all(expendable)
        && (atoms.iter().all(InlineAtom::is_space) || smaller_neighbour >= 2 * atoms.len())
}
