//! Finds in a stored log the text that its edits copied, as editors do on Enter, a drag or an undo.
//!
//! A log keeps deleted text until it is compacted, so this can be worked out long after the edits, and costs a
//! keystroke nothing.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use yrs::ID;

use super::ItemCopy;
use super::past::{Past, PieceNumber, Unordered};
use super::remnants::{SeamedText, with_remnants};
use crate::codec::block::Kind;
use crate::codec::cuts::Cuts;
use crate::codec::deletions::Deletion;
use crate::codec::scan::each_block;
use crate::codec::{ANY_DEPTH, DecodeError};
use crate::copies::{self, Copied, IdPassage, IdStretch};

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

/// The copies of each edit that made any, with its place in the log, from the place `first` on. `log` holds the updates
/// that a replica gave out.
pub fn copies_in(log: &[impl AsRef<[u8]>], first: usize) -> Result<Vec<(usize, Vec<ItemCopy>)>, DecodeError> {
    // Nothing was there for the first update to copy.
    let edits = log.iter().skip(1).map(|update| LoggedEdit::of(update.as_ref())).collect::<Result<Vec<_>, _>>()?;
    let first = first.max(1 + edits.iter().take_while(|edit| edit.deleted.is_empty()).count());
    if !edits.iter().skip(first - 1).any(LoggedEdit::may_copy) {
        return Ok(Vec::new());
    }
    let mut cuts = Cuts::default();
    let items = Unordered::read(log, &mut cuts)?;
    let cuts = cuts.sorted();
    let max_steps = FREE_STEPS + STEPS_PER_PIECE * (items.count() + cuts.count()) as u64;
    let past = items.order_within(&cuts, max_steps)?;
    Ok(past.map(|past| LogReplay::new(&past, &edits).run(first)).unwrap_or_default())
}

/// One update of a log.
struct LoggedEdit {
    written_text: Vec<Deletion>,
    deleted: Vec<Deletion>,
    makes_type: bool,
}

impl LoggedEdit {
    fn of(update: &[u8]) -> Result<Self, DecodeError> {
        let (mut written_text, mut makes_type) = (Vec::new(), false);
        let deleted = each_block(update, ANY_DEPTH, |block| {
            written_text.extend((block.kind == Kind::Text).then(|| block.range()));
            makes_type |= block.kind == Kind::Type;
        })?;
        Ok(Self { written_text, deleted, makes_type })
    }

    /// Whether it is a key each from one or more people, with at most one character deleted. Most edits are.
    fn is_only_keys(&self) -> bool {
        // Enter before a text's last character takes that into a new type.
        units(&self.deleted) + u64::from(self.makes_type) <= 1
            && self.written_text.iter().all(|range| range.end - range.start == 1)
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
    /// All but the log's first.
    edits: &'p [LoggedEdit],
    links: Vec<PieceLinks>,
    /// Counts the walks through an edit's surroundings.
    visit: u32,
    /// The stretches of text that the edits up to the time `removed_until` deleted. Of equal ones, the latest.
    removed: FxHashMap<String, IdPassage<'p>>,
    removed_until: u32,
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
    /// The edit wrote it and deleted it again, so it may have lost its content.
    Fleeting,
    /// It is not text, or is neither there before the edit nor after it.
    Absent,
}

/// The text around an edit's changes. Changes that lie close together share a passage.
#[derive(Default)]
struct Neighbourhood<'p> {
    before: Vec<IdPassage<'p>>,
    after: Vec<IdPassage<'p>>,
    /// Each stretch between two kept characters: what was deleted there, and what was written.
    hunks: Vec<(IdPassage<'p>, IdPassage<'p>)>,
    /// All that was deleted, in reading order.
    deleted: SeamedText<'p>,
    /// Whether one of the texts keeps nothing.
    has_whole_text: bool,
}

impl<'p> Neighbourhood<'p> {
    /// The original and the copy, if one text went elsewhere and the rest is people's keys, as on most presses of Enter.
    fn plain_move(&self) -> Option<(&IdPassage<'p>, &IdPassage<'p>)> {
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
    fn new(past: &'p Past<'a>, edits: &'p [LoggedEdit]) -> Self {
        let mut links = Vec::from_iter(past.pieces().map(|_| PieceLinks::default()));
        for (number, piece) in (0..).zip(past.pieces()) {
            piece.next.into_iter().for_each(|next| links[next as usize].previous = Some(number));
        }
        Self { past, edits, links, visit: 0, removed: FxHashMap::default(), removed_until: 0 }
    }

    fn run(mut self, first: usize) -> Vec<(usize, Vec<ItemCopy>)> {
        let all = (first..=self.edits.len()).map(|time| (time, self.copies_of(time as u32)));
        all.filter(|(_, copies)| !copies.is_empty()).collect()
    }

    fn copies_of(&mut self, time: u32) -> Vec<ItemCopy> {
        let edit = &self.edits[time as usize - 1];
        if !edit.may_copy() {
            return Vec::new();
        }
        let near = self.surroundings(time, edit, 1);
        let mut found = Vec::new();
        if let Some((original, copy)) = near.plain_move() {
            link(original, copy, true, &mut found);
        } else if near.may_hold_copies() {
            let Neighbourhood { before, after, hunks, deleted, .. } = self.surroundings(time, edit, CONTEXT_BYTES);
            let copies = with_places(copies::pair(&before, &after), &hunks);
            found = with_remnants(copies, &deleted, hunks.iter().flat_map(|(_, written)| written));
        }
        let paired = FxHashSet::from_iter(found.iter().map(|copy| copy.to));
        for (_, written) in near.hunks.iter().filter(|(_, written)| !written.is_empty()) {
            if !written.iter().any(|stretch| paired.contains(&stretch.id)) {
                self.find_returned(time, written, &mut found);
            }
        }
        found
    }

    /// Pairs text with the same text that an earlier edit deleted: it was cut and pasted, or the deletion was undone.
    fn find_returned(&mut self, time: u32, written: &IdPassage, found: &mut Vec<ItemCopy>) -> Option<()> {
        let piece = |id| self.past.find(id).map(|number| self.past.piece(number));
        let is_pasted = bytes_in(written) >= MIN_PASTED_BYTES;
        // Yjs puts what it restores before the deleted original, and what someone types after it.
        let is_deleted = |id: &ID| piece(*id).is_some_and(|next| next.died < time);
        let restored = if is_pasted { None } else { Some(piece(written[0].id)?.right_origin.filter(is_deleted)?) };
        self.note_removed(time - 1);
        let original = self.removed.get(&text_of(written)).filter(|it| restored.is_none_or(|id| id == it[0].id))?;
        link(original, written, false, found);
        Some(())
    }

    /// Few edits bring text back, so this waits until one may.
    fn note_removed(&mut self, until: u32) {
        for time in std::mem::replace(&mut self.removed_until, until) + 1..=until {
            let edit = &self.edits[time as usize - 1];
            if !edit.deleted.is_empty() && !edit.is_only_keys() {
                let deleted = self.surroundings(time, edit, 1).hunks.into_iter().map(|(deleted, _)| deleted);
                self.removed.extend(deleted.filter(|it| !it.is_empty()).map(|it| (text_of(&it), it)));
            }
        }
    }

    fn fate(&self, number: PieceNumber, time: u32) -> PieceFate {
        let piece = self.past.piece(number);
        match (piece.kind, piece.was_alive_at(time), piece.was_alive_at(time + 1)) {
            (Kind::Text, true, true) => PieceFate::Kept,
            (Kind::Text, true, false) => PieceFate::Deleted,
            (Kind::Text, false, true) => PieceFate::Written,
            (Kind::Text | Kind::Deleted, ..) if piece.born == time => PieceFate::Fleeting,
            _ => PieceFate::Absent,
        }
    }

    fn surroundings(&mut self, time: u32, edit: &LoggedEdit, context: usize) -> Neighbourhood<'p> {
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

    fn add_passage(&mut self, changed: PieceNumber, time: u32, context: usize, around: &mut Neighbourhood<'p>) {
        self.links[changed as usize].seen = self.visit;
        let mut pieces = Vec::new();
        self.walk(changed, time, context, false, &mut pieces);
        pieces.reverse();
        pieces.push((self.fate(changed, time), self.stretch(changed), 0));
        self.walk(changed, time, context, true, &mut pieces);
        let (mut before, mut after, mut is_in_hunk, mut keeps_any) = (Vec::new(), Vec::new(), false, false);
        let mut seam = Some(0);
        for (fate, stretch, units) in pieces {
            match fate {
                PieceFate::Deleted => around.deleted.push((seam.take(), stretch)),
                PieceFate::Fleeting => {
                    seam = Some(units.saturating_add(seam.unwrap_or(0)));
                    continue;
                }
                _ => seam = seam.or(Some(0)),
            }
            before.extend((fate != PieceFate::Written).then_some(stretch));
            after.extend((fate != PieceFate::Deleted).then_some(stretch));
            if !std::mem::replace(&mut is_in_hunk, fate != PieceFate::Kept) && is_in_hunk {
                around.hunks.push(Default::default());
            }
            match around.hunks.last_mut().filter(|_| is_in_hunk) {
                Some((deleted, written)) => if fate == PieceFate::Deleted { deleted } else { written }.push(stretch),
                None => keeps_any = true,
            }
        }
        around.has_whole_text |= !keeps_any;
        around.before.extend((!before.is_empty()).then_some(before));
        around.after.extend((!after.is_empty()).then_some(after));
    }

    /// Adds the text on one side of a piece, nearest first, up to `context` bytes beyond the last change. Each
    /// stretch comes with the length of its piece.
    fn walk(
        &mut self,
        from: PieceNumber,
        time: u32,
        context: usize,
        rightwards: bool,
        found: &mut Vec<(PieceFate, IdStretch<'p>, u32)>,
    ) {
        let (mut number, mut bytes, mut pieces) = (from, 0, 0);
        while bytes < context && pieces < CONTEXT_PIECES {
            let neighbour =
                if rightwards { self.past.piece(number).next } else { self.links[number as usize].previous };
            let Some(next) = neighbour.filter(|next| self.links[*next as usize].seen != self.visit) else { break };
            let (fate, piece) = (self.fate(next, time), self.past.piece(next));
            if fate != PieceFate::Absent {
                let stretch @ IdStretch { id, text } = self.stretch(next);
                if fate == PieceFate::Kept && text.len() > 2 * context + 8 {
                    // Its other end may be the context of other changes.
                    let part = if rightwards {
                        IdStretch { id, text: &text[..text.ceil_char_boundary(context)] }
                    } else {
                        let text = &text[text.floor_char_boundary(text.len() - context)..];
                        IdStretch { id: after(id, piece.len - utf16_len(text)), text }
                    };
                    return found.push((fate, part, piece.len));
                }
                found.push((fate, stretch, piece.len));
            }
            (bytes, pieces) = match fate {
                PieceFate::Kept => (bytes + piece.content.len(), pieces + 1),
                PieceFate::Absent | PieceFate::Fleeting => (bytes, pieces + 1),
                PieceFate::Written | PieceFate::Deleted => (0, 0),
            };
            (self.links[next as usize].seen, number) = (self.visit, next);
        }
    }

    /// Only for a piece of text, or one that has lost its content.
    fn stretch(&self, number: PieceNumber) -> IdStretch<'p> {
        let piece = self.past.piece(number);
        IdStretch { id: piece.id, text: str::from_utf8(&piece.content).unwrap_or_default() }
    }
}

/// Tells the copies that have moved from those that stand in the hunk of their original.
fn with_places(copies: Vec<Copied>, hunks: &[(IdPassage, IdPassage)]) -> Vec<ItemCopy> {
    let mut places = BTreeMap::new();
    for (place, (deleted, written)) in hunks.iter().enumerate().take_while(|_| !copies.is_empty()) {
        places.extend(deleted.iter().chain(written).map(|stretch| (stretch.id, (place, end_of(stretch)))));
    }
    let place_of = |id: ID| places.range(..=id).next_back().filter(|(_, it)| id < it.1).map(|(_, it)| it.0);
    let has_moved = |from, to| place_of(from).is_none() || place_of(from) != place_of(to);
    copies
        .into_iter()
        .map(|Copied { from, to, len }| ItemCopy { from, to, len, has_moved: has_moved(from, to) })
        .collect()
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

fn items_of(passage: &IdPassage) -> impl Iterator<Item = ID> {
    passage.iter().flat_map(|stretch| (0..utf16_len(stretch.text)).map(|offset| after(stretch.id, offset)))
}

fn text_of(passage: &IdPassage) -> String {
    passage.iter().map(|stretch| stretch.text).collect()
}

fn bytes_in(passage: &IdPassage) -> usize {
    passage.iter().map(|stretch| stretch.text.len()).sum()
}

fn end_of(stretch: &IdStretch) -> ID {
    after(stretch.id, utf16_len(stretch.text))
}

fn after(id: ID, units: u32) -> ID {
    ID::new(id.client, id.clock + units)
}

fn utf16_len(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}
