//! The diff of plain text: first by lines, and then by words inside each hunk.

use super::splice::{LineEdit, with_line_feeds};
use crate::change::diff::{AlignedStretch, align, growing_align, push_stretch};
use crate::shared::LineCopy;
use std::ops::Range;
use unicode_segmentation::UnicodeSegmentation;

/// The time of a diff grows faster than what it compares. Past this many lines from the first difference to the last, all
/// of them are one hunk. Past this many words, a hunk is replaced whole.
const MAX_LINES: usize = 500_000;
const MAX_WORDS: usize = 10_000;

/// Lines that differ, between lines that do not.
pub enum LineHunk {
    Rewrite(LineCopy, Vec<LineEdit>),
    /// New lines above the whole passage, or else below this line of it.
    Insert(Option<LineCopy>, String),
    Remove(LineCopy),
}

/// What makes a passage read as `new`.
pub fn hunks(old: &LineCopy, new: &str) -> Vec<LineHunk> {
    let (bytes, new) = (old.lines(), Vec::from_iter(new.split('\n')));
    let keys = Vec::from_iter(bytes.iter().map(|line| &old.text[line.clone()]));
    let part = |lines: Range<usize>| old.part(bytes[lines.start].start..bytes[lines.end - 1].end);
    let hunks = bounded_align(&keys, &new, MAX_LINES).into_iter().filter(|stretch| !stretch.equal).map(|stretch| {
        let (lines, text) = (stretch.old, new[stretch.new.clone()].join("\n"));
        if lines.is_empty() {
            LineHunk::Insert(lines.start.checked_sub(1).map(|above| part(above..lines.start)), text)
        } else if stretch.new.is_empty() {
            LineHunk::Remove(part(lines))
        } else {
            let seen = part(lines);
            let edits = word_edits(&seen.text, 0..seen.text.len(), &text);
            LineHunk::Rewrite(seen, edits)
        }
    });
    hunks.collect()
}

/// What makes a whole text read as `new`, whose lines end in `\n`.
pub fn all_edits(old: &str, new: &str) -> Vec<LineEdit> {
    let plain = with_line_feeds(old);
    let [keys, lines] = [&plain[..], new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let ends = old.match_indices('\n').map(|(at, _)| at + 1);
    let starts = Vec::from_iter([0].into_iter().chain(ends).chain([old.len()]));
    let hunks = bounded_align(&keys, &lines, MAX_LINES).into_iter().filter(|stretch| !stretch.equal);
    hunks.flat_map(|at| word_edits(old, starts[at.old.start]..starts[at.old.end], &lines[at.new].concat())).collect()
}

/// What makes some bytes of a text read as `new`. No edit splits a character, or a `\r\n`.
pub fn word_edits(old: &str, bytes: Range<usize>, new: &str) -> Vec<LineEdit> {
    let (old, new) = (Words::of(old, bytes), Words::of(new, 0..new.len()));
    let (aligned, mut folded) = (bounded_align(&old.keys, &new.keys, MAX_WORDS), Vec::new());
    for (index, stretch) in aligned.iter().enumerate() {
        // Two changed words with only a space between them read better as one.
        let is_island = index > 0 && index + 1 < aligned.len() && old.keys[stretch.old.clone()] == [" "];
        push_stretch(&mut folded, AlignedStretch { equal: stretch.equal && !is_island, ..stretch.clone() });
    }
    edits_of(folded, &old, &new)
}

/// Like [`word_edits`], for a text that is still arriving.
pub fn growing_edits(old: &str, new: &str) -> Vec<LineEdit> {
    let (old, new) = (Words::of(old, 0..old.len()), Words::of(new, 0..new.len()));
    edits_of(growing_align(&old.keys, &new.keys), &old, &new)
}

fn edits_of(stretches: Vec<AlignedStretch>, old: &Words, new: &Words) -> Vec<LineEdit> {
    let edit = |at: AlignedStretch| LineEdit {
        bytes: old.starts[at.old.start]..old.starts[at.old.end],
        text: new.keys[at.new].concat(),
    };
    stretches.into_iter().filter(|stretch| !stretch.equal).map(edit).collect()
}

/// A text cut into words. In code a full stop or a colon parts two names, so it does here.
struct Words<'a> {
    keys: Vec<&'a str>,
    /// The first byte of each word, and then the end.
    starts: Vec<usize>,
}

impl<'a> Words<'a> {
    fn of(text: &'a str, bytes: Range<usize>) -> Self {
        let mut words = Self { keys: Vec::new(), starts: vec![bytes.start] };
        let parts = text[bytes.clone()].split_word_bounds().flat_map(|word| word.split_inclusive(['.', ':']));
        let parts = parts
            .flat_map(|part| <[&str; 2]>::from(part.split_at(part.strip_suffix(['.', ':']).unwrap_or(part).len())));
        let mut end = bytes.start;
        for word in parts.filter(|word| !word.is_empty()) {
            end += word.len();
            words.keys.push(if word == "\r\n" { "\n" } else { word });
            words.starts.push(end);
        }
        words
    }
}

fn bounded_align(old: &[&str], new: &[&str], most: usize) -> Vec<AlignedStretch> {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);
    if old_end.max(new_end) - head <= most {
        return align(old, new);
    }
    let mut stretches = Vec::new();
    push_stretch(&mut stretches, AlignedStretch { equal: true, old: 0..head, new: 0..head });
    push_stretch(&mut stretches, AlignedStretch { equal: false, old: head..old_end, new: head..new_end });
    push_stretch(&mut stretches, AlignedStretch { equal: true, old: old_end..old.len(), new: new_end..new.len() });
    stretches
}
