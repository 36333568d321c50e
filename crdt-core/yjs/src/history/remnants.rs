//! Pairs the ends of a copy that typing has parted from the rest.
//!
//! One update often holds several edits, such as a word and then Enter. Where the word went into the text that Enter
//! copied, the characters beyond it may be too few to be found by their content. The items show where they are: Yjs
//! keeps the length of what was typed in the original, and a copy's clocks pass over what was typed in it later.

use std::iter::once;

use rustc_hash::FxHashMap;
use yrs::ID;

use super::ItemCopy;
use crate::copies::IdStretch;

/// Up to so many of the units at a seam may be formats, or slips that were deleted before the copy was made.
const MAX_SLIPS: u32 = 16;
/// A match of so few units beside a seam may be chance, as when the space before a word is taken for the one after it.
const CHANCE_UNITS: u32 = 5;
/// So many equal units are believed even if they do not reach a seam.
const SURE_UNITS: usize = 24;

/// Stretches in order. One that begins at a seam has the number of units there that the log does not show.
pub type SeamedText<'a> = Vec<(Option<u32>, IdStretch<'a>)>;

/// The copies that have been `found`, and those that go on from their ends.
pub fn with_remnants<'a>(
    found: Vec<ItemCopy>,
    deleted: &SeamedText,
    written: impl Iterator<Item = &'a IdStretch<'a>>,
) -> Vec<ItemCopy> {
    let paired = found.iter().map(|copy| copy.len as usize).sum::<usize>();
    if !found.iter().any(|copy| copy.has_moved) || paired == deleted.iter().map(|(_, it)| units_in(it)).sum::<usize>() {
        return found;
    }
    let (mut old, mut new, mut all) = (Row::of(deleted), Row::of(&in_clock_order(written)), Vec::new());
    let mut pieces = [Vec::new(), Vec::new()];
    for piece in found.into_iter().flat_map(|copy| old.cut_at_seams(copy)) {
        pieces[usize::from(piece.has_moved && piece.len <= CHANCE_UNITS)].push(piece);
    }
    for mut pieces in pieces {
        pieces.retain(|piece| old.is_open(piece.from, piece.len) && new.is_open(piece.to, piece.len));
        for piece in &pieces {
            old.close(piece.from, piece.len);
            new.close(piece.to, piece.len);
        }
        pieces.iter().filter(|piece| piece.has_moved).for_each(|piece| grow(piece, &mut old, &mut new, &mut all));
        all.append(&mut pieces);
    }
    all
}

fn grow(copy: &ItemCopy, old: &mut Row, new: &mut Row, all: &mut Vec<ItemCopy>) {
    for (offset, step) in [(0, -1), (copy.len - 1, 1)] {
        let mut ends = old.place(copy.from, offset).zip(new.place(copy.to, offset));
        while let Some((a, b, len)) = ends.and_then(|ends| continuation(old, new, ends, step)) {
            for (a, b) in (0..len as isize).map(|count| (a + count * step, b + count * step)) {
                let [from, to] = [&mut old.units[a as usize], &mut new.units[b as usize]];
                (from.is_open, to.is_open, ends) = (false, false, Some((a, b)));
                all.push(ItemCopy { from: from.id, to: to.id, len: 1, has_moved: from.has_moved });
            }
        }
    }
}

/// The first places and the length of the equal units that come next after these two, in the direction of `step`.
fn continuation(old: &Row, new: &Row, (a, b): (isize, isize), step: isize) -> Option<(isize, isize, usize)> {
    // What one side does not show is in the other.
    let skips =
        |hidden: u32| once(0).chain(hidden.saturating_sub(MAX_SLIPS).max(1)..=hidden).map(|it| it as isize * step);
    // Letters that were deleted from the original just before it was copied leave no seam.
    let erased = (1..=MAX_SLIPS as isize).map(|units| (a + units * step, true));
    let olds = erased.chain(skips(new.seam(b, step).unwrap_or(0)).map(|skip| (a + skip, false)));
    let starts = olds.flat_map(|(a, is_guess)| {
        skips(old.seam(a, step).unwrap_or(0)).map(move |skip| ([a + step, b + skip + step], is_guess))
    });
    let measure =
        |([a, b], is_guess): ([isize; 2], bool)| Some((a, b, believed_length(old, new, [a, b], step, is_guess)?));
    starts.filter_map(measure).max_by_key(|(.., len)| *len)
}

/// How many units are equal from two places on, if a side ends with them or with a few more that follow erased letters.
fn believed_length(old: &Row, new: &Row, [mut a, mut b]: [isize; 2], step: isize, is_guess: bool) -> Option<usize> {
    let (mut first_run, mut slips) = (None, 0);
    for equal in 1..=SURE_UNITS {
        while old.open(a)? != new.open(b)? {
            if equal == 1 || slips == MAX_SLIPS {
                return None;
            }
            (first_run, slips, a) = (first_run.or(Some(equal - 1)), slips + 1, a + step);
        }
        let (ends_old, ends_new) = (old.ends_at(a, step), new.ends_at(b, step));
        // Erased letters are assumed only to explain all that was written, and not for a single letter in the middle.
        let is_end = if is_guess || slips > 0 { ends_new && (ends_old || equal > 1) } else { ends_old || ends_new };
        if is_end {
            return first_run.or(Some(equal));
        }
        (a, b) = (a + step, b + step);
    }
    first_run.or(Some(SURE_UNITS))
}

fn in_clock_order<'a>(written: impl Iterator<Item = &'a IdStretch<'a>>) -> SeamedText<'a> {
    let mut stretches = Vec::from_iter(written.map(|stretch| (Some(0), *stretch)));
    stretches.sort_unstable_by_key(|(_, stretch)| stretch.id);
    let mut end: Option<ID> = None;
    for (seam, stretch) in &mut stretches {
        let id = stretch.id;
        let previous = end.replace(ID::new(id.client, id.clock + units_in(stretch) as u32));
        if let Some(previous) = previous.filter(|previous| previous.client == id.client) {
            *seam = Some(id.clock - previous.clock).filter(|hidden| *hidden > 0);
        }
    }
    stretches
}

fn units_in(stretch: &IdStretch) -> usize {
    stretch.text.encode_utf16().count()
}

/// The UTF-16 units of one side.
#[derive(Default)]
struct Row {
    units: Vec<Unit>,
    places: FxHashMap<ID, usize>,
}

struct Unit {
    id: ID,
    value: u16,
    /// The seam before it.
    seam: Option<u32>,
    /// Whether it still has no partner.
    is_open: bool,
    /// Whether its content was found elsewhere. If not, an accept may have written the same letters as its own.
    has_moved: bool,
}

impl Row {
    fn of(text: &SeamedText) -> Self {
        let mut row = Self::default();
        for &(mut seam, IdStretch { id, text }) in text {
            for (value, clock) in text.encode_utf16().zip(id.clock..) {
                let id = ID::new(id.client, clock);
                row.places.insert(id, row.units.len());
                row.units.push(Unit { id, value, seam: seam.take(), is_open: true, has_moved: false });
            }
        }
        row
    }

    fn place(&self, first: ID, offset: u32) -> Option<isize> {
        self.places.get(&ID::new(first.client, first.clock + offset)).map(|at| *at as isize)
    }

    /// Also notes which of the originals have moved.
    fn cut_at_seams(&mut self, copy: ItemCopy) -> Vec<ItemCopy> {
        let mut pieces: Vec<ItemCopy> = Vec::new();
        for offset in 0..copy.len {
            let unit = self.place(copy.from, offset).map(|at| &mut self.units[at as usize]);
            let is_seam = unit.is_some_and(|unit| {
                unit.has_moved = copy.has_moved;
                unit.seam.is_some()
            });
            let [from, to] = [copy.from, copy.to].map(|id| ID::new(id.client, id.clock + offset));
            match pieces.last_mut().filter(|_| !is_seam) {
                Some(last) => last.len += 1,
                None => pieces.push(ItemCopy { from, to, len: 1, ..copy }),
            }
        }
        pieces
    }

    /// Of the units that it has among these, whether none has a partner.
    fn is_open(&self, first: ID, len: u32) -> bool {
        (0..len).filter_map(|offset| self.place(first, offset)).all(|at| self.open(at).is_some())
    }

    fn close(&mut self, first: ID, len: u32) {
        for offset in 0..len {
            self.place(first, offset).into_iter().for_each(|at| self.units[at as usize].is_open = false);
        }
    }

    fn unit(&self, at: isize) -> Option<&Unit> {
        self.units.get(usize::try_from(at).ok()?)
    }

    fn open(&self, at: isize) -> Option<u16> {
        self.unit(at).filter(|unit| unit.is_open).map(|unit| unit.value)
    }

    fn ends_at(&self, at: isize, step: isize) -> bool {
        self.seam(at, step).is_some() || self.open(at + step).is_none()
    }

    /// The seam between a unit and its neighbour.
    fn seam(&self, at: isize, step: isize) -> Option<u32> {
        self.unit(at.max(at + step))?.seam
    }
}
