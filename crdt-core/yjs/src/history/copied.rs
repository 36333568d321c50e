//! Finds in a stored log the text that its edits copied, as editors do on Enter, a drag or an undo.
//!
//! A log keeps deleted text until it is compacted, so this can be worked out long after the edits, and costs a
//! keystroke nothing.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use yrs::ID;

use super::ItemCopy;
use super::past::{Past, PieceNumber};
use crate::codec::block::Kind;
use crate::codec::cuts::Cuts;
use crate::codec::deletions::Deletion;
use crate::codec::scan::each_block;
use crate::codec::{ANY_DEPTH, DecodeError};
use crate::copies::{self, IdPassage, IdStretch};

/// How much unchanged text on either side of a change is compared too, in bytes and in pieces.
const CONTEXT_BYTES: usize = 200;
const CONTEXT_PIECES: usize = 1000;
/// The most that one person's keys write or delete in one update.
const KEYS_BYTES: usize = 2;
/// Text that comes back in a later edit is a copy if it is this long, or else if an undo put it in its old place.
const MIN_PASTED_BYTES: usize = 24;
/// Putting the items in order is given up after so many steps for each. Only a hostile log takes that many.
const STEPS_PER_PIECE: u64 = 64;
const FREE_STEPS: u64 = 1 << 21;

/// The copies of each edit that made any, oldest first. `log` holds the updates that a replica gave out.
pub fn copies_in(log: &[impl AsRef<[u8]>]) -> Result<Vec<Vec<ItemCopy>>, DecodeError> {
    let Some(edits) = edits_that_may_copy(log)? else { return Ok(Vec::new()) };
    let cuts = Cuts::of_log(log)?;
    let past = Past::within(log, &cuts, FREE_STEPS + STEPS_PER_PIECE * cuts.count() as u64)?;
    Ok(past.map(|past| LogReplay::new(&past).run(&edits)).unwrap_or_default())
}

/// Like [`copies_in`], for a log that has been put in order already.
pub(super) fn copies_in_past(log: &[impl AsRef<[u8]>], past: &Past) -> Result<Vec<Vec<ItemCopy>>, DecodeError> {
    Ok(edits_that_may_copy(log)?.map(|edits| LogReplay::new(past).run(&edits)).unwrap_or_default())
}

/// All the edits after the log's first update, or None if they are sure to hold no copy.
fn edits_that_may_copy(log: &[impl AsRef<[u8]>]) -> Result<Option<Vec<LoggedEdit>>, DecodeError> {
    let edits = log.iter().skip(1).map(|update| LoggedEdit::of(update.as_ref()));
    let edits = edits.collect::<Result<Vec<_>, _>>()?;
    let may_copy = edits.iter().skip_while(|edit| edit.deleted.is_empty()).any(LoggedEdit::may_copy);
    Ok(may_copy.then_some(edits))
}

/// One update of a log.
struct LoggedEdit {
    written_text: Vec<Deletion>,
    deleted: Vec<Deletion>,
}

impl LoggedEdit {
    fn of(update: &[u8]) -> Result<Self, DecodeError> {
        let mut written_text = Vec::new();
        let deleted = each_block(update, ANY_DEPTH, |block| {
            written_text.extend((block.kind == Kind::Text).then(|| block.range()))
        })?;
        Ok(Self { written_text, deleted })
    }

    /// Whether it is a key each from one or more people, with at most one character deleted. Most edits are.
    fn is_only_keys(&self) -> bool {
        units(&self.deleted) <= 1 && self.written_text.iter().all(|range| range.end - range.start == 1)
    }

    fn may_copy(&self) -> bool {
        !self.written_text.is_empty() && !self.is_only_keys()
    }
}

fn units(ranges: &[Deletion]) -> u64 {
    ranges.iter().map(|range| u64::from(range.end - range.start)).sum()
}

/// Goes through a log's edits, to see the text before and after each. An edit's time is its place in the log.
struct LogReplay<'p, 'a> {
    past: &'p Past<'a>,
    links: Vec<PieceLinks>,
    /// Counts the walks through an edit's surroundings.
    visit: u32,
    /// The stretches of text that edits have deleted so far. Of equal ones, the latest.
    removed: FxHashMap<String, IdPassage>,
}

#[derive(Clone, Copy, Default)]
struct PieceLinks {
    previous: Option<PieceNumber>,
    /// The last visit that reached it.
    seen: u32,
}

/// What one edit did to a piece.
#[derive(Clone, Copy, PartialEq)]
enum PieceFate {
    Kept,
    Written,
    Deleted,
    /// It is not text, or is neither there before the edit nor after it.
    Absent,
}

/// The text around an edit's changes. Changes that lie close together share a passage.
#[derive(Default)]
struct Neighbourhood {
    before: Vec<IdPassage>,
    after: Vec<IdPassage>,
    /// Each stretch between two kept characters: what was deleted there, and what was written.
    hunks: Vec<(IdPassage, IdPassage)>,
    /// Whether one of the texts keeps nothing.
    has_whole_text: bool,
}

impl Neighbourhood {
    /// The original and the copy, if one text went elsewhere and the rest is people's keys, as on most presses of Enter.
    fn plain_move(&self) -> Option<(&IdPassage, &IdPassage)> {
        let is_key = |(deleted, written): &&(IdPassage, IdPassage)| bytes_in(deleted) + bytes_in(written) <= 1;
        let others = Vec::from_iter(self.hunks.iter().filter(|hunk| !is_key(hunk)));
        let [(original, inserted), (removed, copy)] = others[..] else { return None };
        let is_move = self.has_whole_text && inserted.is_empty() && removed.is_empty();
        (is_move && text_of(original) == text_of(copy)).then_some((original, copy))
    }

    /// Several people's keys and backspaces often share an update, and are not worth comparing.
    fn may_hold_copies(&self) -> bool {
        let sizes = Vec::from_iter(self.hunks.iter().map(|(deleted, written)| (bytes_in(deleted), bytes_in(written))));
        let is_large = sizes.iter().any(|(deleted, written)| *deleted.max(written) > KEYS_BYTES);
        let replacements = sizes.iter().filter(|(deleted, written)| *deleted.min(written) > 0).count();
        let does_both = sizes.iter().any(|size| size.0 > 0) && sizes.iter().any(|size| size.1 > 0);
        does_both && (is_large || replacements > 1 || self.has_whole_text)
    }
}

impl<'p, 'a> LogReplay<'p, 'a> {
    fn new(past: &'p Past<'a>) -> Self {
        let mut links = Vec::from_iter(past.pieces().map(|_| PieceLinks::default()));
        for (number, piece) in (0..).zip(past.pieces()) {
            piece.next.into_iter().for_each(|next| links[next as usize].previous = Some(number));
        }
        Self { past, links, visit: 0, removed: FxHashMap::default() }
    }

    fn run(mut self, edits: &[LoggedEdit]) -> Vec<Vec<ItemCopy>> {
        (1..).zip(edits).map(|(time, edit)| self.copies_of(time, edit)).filter(|it| !it.is_empty()).collect()
    }

    fn copies_of(&mut self, time: u32, edit: &LoggedEdit) -> Vec<ItemCopy> {
        if edit.is_only_keys() {
            return Vec::new();
        }
        let near = self.surroundings(time, edit, 1);
        let mut found = Vec::new();
        if let Some((original, copy)) = near.plain_move() {
            link(original, copy, true, &mut found);
        } else if near.may_hold_copies() {
            let Neighbourhood { before, after, hunks, .. } = self.surroundings(time, edit, CONTEXT_BYTES);
            let mut places = BTreeMap::new();
            for (place, (deleted, written)) in hunks.iter().enumerate() {
                places.extend(deleted.iter().chain(written).map(|stretch| (stretch.id, (place, end_of(stretch)))));
            }
            let place_of = |id: ID| places.range(..=id).next_back().filter(|(_, it)| id < it.1).map(|(_, it)| it.0);
            found.extend(copies::pair(&before, &after).into_iter().map(|copies::Copied { from, to, len }| ItemCopy {
                from,
                to,
                len,
                has_moved: place_of(from).is_none() || place_of(from) != place_of(to),
            }));
        }
        let (hunks, paired) = (near.hunks, FxHashSet::from_iter(found.iter().map(|copy| copy.to)));
        for (_, written) in &hunks {
            if !written.iter().any(|stretch| paired.contains(&stretch.id)) {
                self.find_returned(written, &mut found);
            }
        }
        let deleted = hunks.into_iter().map(|(deleted, _)| deleted).filter(|deleted| !deleted.is_empty());
        self.removed.extend(deleted.map(|deleted| (text_of(&deleted), deleted)));
        found
    }

    /// Pairs text with the same text that an earlier edit deleted: it was cut and pasted, or the deletion was undone.
    fn find_returned(&self, written: &IdPassage, found: &mut Vec<ItemCopy>) {
        let text = text_of(written);
        let Some(original) = self.removed.get(&text) else { return };
        // Yjs puts what it restores before the deleted original, and what someone types after it.
        let first = self.past.find(written[0].id).map(|number| self.past.piece(number));
        if text.len() < MIN_PASTED_BYTES && first.is_none_or(|first| first.right_origin != Some(original[0].id)) {
            return;
        }
        link(original, written, false, found);
    }

    fn fate(&self, number: PieceNumber, time: u32) -> PieceFate {
        let piece = self.past.piece(number);
        match (piece.was_alive_at(time), piece.was_alive_at(time + 1)) {
            _ if piece.kind != Kind::Text => PieceFate::Absent,
            (true, true) => PieceFate::Kept,
            (true, false) => PieceFate::Deleted,
            (false, true) => PieceFate::Written,
            (false, false) => PieceFate::Absent,
        }
    }

    fn surroundings(&mut self, time: u32, edit: &LoggedEdit, context: usize) -> Neighbourhood {
        let mut around = Neighbourhood::default();
        self.visit += 1;
        for number in pieces_in(self.past, &edit.deleted).chain(pieces_in(self.past, &edit.written_text)) {
            let is_changed = matches!(self.fate(number, time), PieceFate::Written | PieceFate::Deleted);
            if is_changed && self.links[number as usize].seen != self.visit {
                self.add_passage(number, time, context, &mut around);
            }
        }
        around
    }

    fn add_passage(&mut self, changed: PieceNumber, time: u32, context: usize, around: &mut Neighbourhood) {
        self.links[changed as usize].seen = self.visit;
        let middle = (self.fate(changed, time), self.stretch(changed));
        let left = self.walk(changed, time, context, false);
        let right = self.walk(changed, time, context, true);
        let (mut before, mut after, mut is_in_hunk, mut keeps_any) = (Vec::new(), Vec::new(), false, false);
        for (fate, (id, text)) in left.into_iter().rev().chain([middle]).chain(right) {
            if fate != PieceFate::Written {
                extend(&mut before, id, text);
            }
            if fate != PieceFate::Deleted {
                extend(&mut after, id, text);
            }
            if !std::mem::replace(&mut is_in_hunk, fate != PieceFate::Kept) && is_in_hunk {
                around.hunks.push(Default::default());
            }
            match around.hunks.last_mut().filter(|_| is_in_hunk) {
                Some((deleted, written)) => {
                    extend(if fate == PieceFate::Deleted { deleted } else { written }, id, text)
                }
                None => keeps_any = true,
            }
        }
        around.has_whole_text |= !keeps_any;
        around.before.extend((!before.is_empty()).then_some(before));
        around.after.extend((!after.is_empty()).then_some(after));
    }

    /// The text on one side of a piece, nearest first, up to `context` bytes beyond the last change.
    fn walk(
        &mut self,
        from: PieceNumber,
        time: u32,
        context: usize,
        rightwards: bool,
    ) -> Vec<(PieceFate, (ID, &'p str))> {
        let (mut found, mut number, mut bytes, mut pieces) = (Vec::new(), from, 0, 0);
        while bytes < context && pieces < CONTEXT_PIECES {
            let neighbour =
                if rightwards { self.past.piece(number).next } else { self.links[number as usize].previous };
            let Some(next) = neighbour.filter(|next| self.links[*next as usize].seen != self.visit) else { break };
            let (fate, (id, text)) = (self.fate(next, time), self.stretch(next));
            if fate == PieceFate::Kept && text.len() > 2 * context + 8 {
                // Its other end may be the context of other changes.
                let part = if rightwards {
                    (id, &text[..text.ceil_char_boundary(context)])
                } else {
                    let tail = &text[text.floor_char_boundary(text.len() - context)..];
                    (after(id, self.past.piece(next).len - utf16_len(tail)), tail)
                };
                found.push((fate, part));
                break;
            }
            (bytes, pieces) = match fate {
                PieceFate::Kept => (bytes + text.len(), pieces + 1),
                PieceFate::Absent => (bytes, pieces + 1),
                PieceFate::Written | PieceFate::Deleted => (0, 0),
            };
            found.extend((fate != PieceFate::Absent).then_some((fate, (id, text))));
            (self.links[next as usize].seen, number) = (self.visit, next);
        }
        found
    }

    /// A piece's first item, and its text if it is text.
    fn stretch(&self, number: PieceNumber) -> (ID, &'p str) {
        let piece = self.past.piece(number);
        let text = (piece.kind == Kind::Text).then(|| str::from_utf8(&piece.content).ok());
        (piece.id, text.flatten().unwrap_or_default())
    }
}

/// Pairs the characters of two passages that read the same.
fn link(original: &IdPassage, copy: &IdPassage, has_moved: bool, found: &mut Vec<ItemCopy>) {
    let start = found.len();
    for (from, to) in items_of(original).zip(items_of(copy)) {
        match found[start..].last_mut() {
            Some(last) if (after(last.from, last.len), after(last.to, last.len)) == (from, to) => last.len += 1,
            _ => found.push(ItemCopy { from, to, len: 1, has_moved }),
        }
    }
}

fn pieces_in<'s>(past: &'s Past, ranges: &'s [Deletion]) -> impl Iterator<Item = PieceNumber> + 's {
    ranges.iter().flat_map(move |range| {
        std::iter::successors(past.find(range.first_id()), move |number| {
            let next = after(past.piece(*number).last_id(), 1);
            past.find(next).filter(|_| next.clock < range.end)
        })
    })
}

fn extend(passage: &mut IdPassage, id: ID, text: &str) {
    passage.push(IdStretch { id, text: text.to_owned() });
}

fn items_of(passage: &IdPassage) -> impl Iterator<Item = ID> {
    passage.iter().flat_map(|stretch| (0..utf16_len(&stretch.text)).map(|offset| after(stretch.id, offset)))
}

fn text_of(passage: &IdPassage) -> String {
    passage.iter().map(|stretch| stretch.text.as_str()).collect()
}

fn bytes_in(passage: &IdPassage) -> usize {
    passage.iter().map(|stretch| stretch.text.len()).sum()
}

fn end_of(stretch: &IdStretch) -> ID {
    after(stretch.id, utf16_len(&stretch.text))
}

fn after(id: ID, units: u32) -> ID {
    ID::new(id.client, id.clock + units)
}

fn utf16_len(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}
