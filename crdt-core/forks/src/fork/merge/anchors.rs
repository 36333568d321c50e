//! Finds the places that a patch names in the element as it is now, or says why they are gone.

use crate::fork::stale::{Stale, Witness};
use crate::fork::swaps::{Rewrite, text_in};
use crate::ydoc::tree::{Atom, Element, ItemId};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::ops::Range;

/// The base's atoms, and today's.
pub struct Anchors<'base, 'now> {
    then: Vec<Atom<'base>>,
    now: Vec<Atom<'now>>,
    /// None while nothing has changed, which is the usual case.
    places: Option<FxHashMap<ItemId, usize>>,
    /// The text of each child element of the base, by its index.
    texts: OnceCell<Vec<(usize, String)>>,
}

impl<'base, 'now> Anchors<'base, 'now> {
    pub fn new(base: &'base Element, current: &'now Element) -> Self {
        let now = current.atoms();
        let has_changed = !std::ptr::eq(base, current) && base != current;
        let places = has_changed.then(|| now.iter().enumerate().map(|(at, atom)| (atom.id(), at)).collect());
        Self { then: base.atoms(), now, places, texts: OnceCell::new() }
    }

    pub fn has_changed(&self) -> bool {
        self.places.is_some()
    }

    pub fn atoms_now(&self) -> usize {
        self.now.len()
    }

    /// Where the base's child element at `index` is now, with what it was and what it is.
    pub fn child(&self, index: usize) -> Result<(usize, &'base Element, &'now Element), Stale> {
        let at = self.find(index).ok_or(Stale::Changed)?;
        match (self.then[index], self.now[at]) {
            (Atom::Element(then), Atom::Element(now)) if self.is_swapped(then, now) => Err(Stale::Replaced),
            (Atom::Element(then), Atom::Element(now)) => Ok((at, then, now)),
            _ => Err(Stale::Changed),
        }
    }

    fn find(&self, index: usize) -> Option<usize> {
        let id = self.then.get(index)?.id();
        self.places.as_ref().map_or(Some(index), |places| places.get(&id).copied())
    }

    /// Whether a child element, such as a list item or a row, now holds what one of its siblings held.
    fn is_swapped(&self, then: &Element, now: &Element) -> bool {
        let Some(rewrite) = self.places.as_ref().and_then(|_| Rewrite::of(then, now)) else { return false };
        let text = |atom: &Atom| if let Atom::Element(element) = atom { Some(text_in(element)) } else { None };
        let texts = self
            .texts
            .get_or_init(|| self.then.iter().enumerate().filter_map(|(at, atom)| Some((at, text(atom)?))).collect());
        let mut sources = texts.iter().filter(|(_, theirs)| rewrite.resembles(theirs));
        sources.any(|(index, theirs)| rewrite.took(theirs, self.find(*index).and_then(|at| text(&self.now[at]))))
    }

    /// Where an insertion before the base atom `index` goes. Text needs both its neighbours, an element one.
    pub fn gap(&self, index: usize) -> Result<usize, Stale> {
        let anchor = |index: usize| {
            let at = self.find(index).ok_or(Stale::AnchorGone)?;
            if let (Atom::Element(then), Atom::Element(now)) = (self.then[index], self.now[at])
                && (Witness::of(then).check(now).is_err() || self.is_swapped(then, now))
            {
                return Err(Stale::AnchorGone);
            }
            Ok(at)
        };
        match (index.checked_sub(1), self.then.get(index)) {
            (None, None) => Ok(0),
            (None, Some(_)) => anchor(index),
            (Some(left), Some(Atom::Char { .. })) => anchor(index).and(anchor(left)).map(|at| at + 1),
            (Some(left), _) => anchor(left).map(|at| at + 1),
        }
    }

    /// Where base atoms are now, provided that they are all there, as they were, with nothing between them.
    pub fn untouched(&self, range: &Range<usize>) -> Result<Range<usize>, Stale> {
        let start = self.find(range.start).ok_or(Stale::Changed)?;
        let now = self.now.get(start..start + range.len()).ok_or(Stale::Changed)?;
        let same = self.then[range.clone()].iter().zip(now).all(|pair| match pair {
            (Atom::Char { id, value, marks }, Atom::Char { id: id_now, value: value_now, marks: marks_now }) => {
                (id, value, marks) == (id_now, value_now, marks_now)
            }
            (Atom::Element(then), Atom::Element(now)) => then.id == now.id && then.to_node() == now.to_node(),
            _ => false,
        });
        if same { Ok(start..start + range.len()) } else { Err(Stale::Changed) }
    }

    /// Letters typed onto either end of a replaced word make it another word: "Teh" may have become "Tehran".
    pub fn check_word_ends(&self, then: &Range<usize>, now: &Range<usize>) -> Result<(), Stale> {
        let grew = |outside_then: Option<usize>, outside_now: Option<usize>, inside: usize| {
            let before = outside_then.and_then(|index| self.then.get(index)).map(Atom::id);
            let neighbour = outside_now.and_then(|index| self.now.get(index));
            neighbour.is_some_and(|atom| Some(atom.id()) != before && is_letter(atom) && is_letter(&self.now[inside]))
        };
        let at_start = grew(then.start.checked_sub(1), now.start.checked_sub(1), now.start);
        if at_start || grew(Some(then.end), Some(now.end), now.end - 1) { Err(Stale::Changed) } else { Ok(()) }
    }
}

/// A letter or digit of a script that puts spaces between words.
fn is_letter(atom: &Atom) -> bool {
    const FIRST_CJK: char = '\u{2e80}';
    matches!(atom, Atom::Char { value, .. } if value.is_alphanumeric() && *value < FIRST_CJK)
}
