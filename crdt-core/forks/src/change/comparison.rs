//! Finds the items that an edit names in an element as it is now, or says why they are gone.

use super::columns::take_in_columns;
use super::edit::{Edit, Extent, Put};
use super::fingerprint::Fingerprint;
use super::patch::{ChangeId, Hunk, Patch};
use super::remnant::is_remnant;
use super::stale::Stale;
use super::swap::Suspect;
use crate::items::{Atom, ItemId, YElement};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::ops::Range;
use yfork_content::{Child, Node, Schema, plain_text};

/// An element as a writer saw it, beside the same element today. It serves all the edits of one block.
pub struct Comparison<'a> {
    then: &'a YElement,
    now: &'a YElement,
    schema: &'a Schema,
    has_changed: bool,
    atoms: Vec<Atom<'a>>,
    /// For each stretch of today's atoms with consecutive ids, in order of id: its first id, and where it begins.
    stretches: Vec<(ItemId, u32)>,
    children_then: FxHashMap<ItemId, &'a YElement>,
    /// The old text of each child that has changed.
    rivals: OnceCell<Vec<(ItemId, String)>>,
    /// The children that edits have gone into.
    inner: FxHashMap<ItemId, Result<Comparison<'a>, Stale>>,
}

impl<'a> Comparison<'a> {
    /// Fails if `now` is no longer the element that was seen.
    pub fn new(then: &'a YElement, now: &'a YElement, schema: &'a Schema) -> Result<Self, Stale> {
        let has_changed = !std::ptr::eq(then, now) && then != now;
        if has_changed && !Fingerprint::of(then).matches(now) {
            return Err(Stale::Replaced);
        }
        let atoms = now.atoms();
        let begins = |at: usize| at == 0 || atoms[at - 1].id().plus(1) != atoms[at].id();
        let mut stretches =
            Vec::from_iter((0..atoms.len()).filter(|at| begins(*at)).map(|at| (atoms[at].id(), at as u32)));
        stretches.sort_unstable();
        Ok(Self {
            then,
            now,
            schema,
            has_changed,
            stretches,
            atoms,
            children_then: then.elements().map(|child| (child.id, child)).collect(),
            rivals: OnceCell::new(),
            inner: FxHashMap::default(),
        })
    }

    /// The edit as a patch of today's element. `path` leads from here to the edit's own element.
    pub fn locate(&mut self, path: &[ItemId], edit: &Edit, by: ChangeId) -> Result<Patch, Stale> {
        let hunk = match (path, &edit.put) {
            ([child, rest @ ..], _) => {
                let index = self.place(*child).ok_or(Stale::Changed)?;
                if rest.is_empty() && self.is_filled_too(*child, edit) {
                    return Err(Stale::Filled);
                }
                Hunk::Descend { index, patch: self.inner(*child)?.locate(rest, edit, by)? }
            }
            // Slate changes an element's type in place, and the new shape was meant for the old type.
            ([], Put::Shape { .. }) if self.then.id == self.now.id && self.then.name != self.now.name => {
                return Err(Stale::Changed);
            }
            ([], Put::Shape { to, .. }) => {
                let (then, now) = (&self.then.attrs, &self.now.attrs);
                if to.attrs.iter().any(|(key, wanted)| now.get(key) != then.get(key) && now.get(key) != Some(wanted)) {
                    return Err(Stale::Changed);
                }
                return Ok(Patch { reshape: Some((to.clone(), by)), hunks: Vec::new() });
            }
            ([], Put::Marks(changes)) => {
                Hunk::Restyle { range: self.untouched(&edit.at)?, changes: changes.clone(), by }
            }
            ([], Put::Content(insert)) if edit.at.held.is_empty() => {
                let at = self.gap(&edit.at, insert)?;
                Hunk::Splice { range: at..at, insert: self.fitted(insert), by }
            }
            ([], Put::Content(insert)) => {
                let range = self.untouched(&edit.at)?;
                self.check_word_ends(&edit.at, &range)?;
                Hunk::Splice { range, insert: self.fitted(insert), by }
            }
        };
        Ok(Patch { reshape: None, hunks: vec![hunk] })
    }

    /// Where an atom is today.
    fn place(&self, id: ItemId) -> Option<usize> {
        let (first, start) = self.stretches[..self.stretches.partition_point(|(first, _)| *first <= id)].last()?;
        let at = *start as usize + id.clock.checked_sub(first.clock)? as usize;
        self.atoms.get(at).is_some_and(|atom| atom.id() == id).then_some(at)
    }

    fn fitted(&self, insert: &[Child]) -> Vec<Child> {
        if self.has_changed && self.schema.is_table(&self.now.name) {
            take_in_columns(insert, self.then, self.now, self.schema)
        } else {
            insert.to_vec()
        }
    }

    /// Whether this is a table cell that was empty, and that both the edit and a person fill. "2" and "5" are not "25".
    fn is_filled_too(&self, text: ItemId, edit: &Edit) -> bool {
        self.has_changed
            && matches!(edit.put, Put::Content(_))
            && self.schema.is_table_cell(&self.now.name)
            && self.child(text).is_some_and(|(then, now)| then.atoms().is_empty() && !now.atoms().is_empty())
    }

    fn inner(&mut self, child: ItemId) -> Result<&mut Self, Stale> {
        if !self.inner.contains_key(&child) {
            let comparison = match self.child(child) {
                Some((then, now)) if self.is_swapped(then, now) => Err(Stale::Replaced),
                Some((then, now)) => Self::new(then, now, self.schema),
                None => Err(Stale::Changed),
            };
            self.inner.insert(child, comparison);
        }
        self.inner.get_mut(&child).ok_or(Stale::Changed)?.as_mut().map_err(|stale| *stale)
    }

    /// A child element, as it was and as it is.
    fn child(&self, id: ItemId) -> Option<(&'a YElement, &'a YElement)> {
        self.children_then.get(&id).copied().zip(self.atoms[self.place(id)?].element())
    }

    /// Whether a child, such as a list item or a row, now holds what one of its siblings held.
    fn is_swapped(&self, then: &YElement, now: &YElement) -> bool {
        let Some(suspect) = self.has_changed.then(|| Suspect::of(then, now, self.schema)).flatten() else {
            return false;
        };
        let text = |element: &YElement| plain_text(&element.to_node(), self.schema);
        let rivals = self.rivals.get_or_init(|| {
            let changed = self.then.elements().filter(|old| self.child(old.id).is_none_or(|(then, now)| then != now));
            changed.map(|old| (old.id, text(old))).collect()
        });
        let rivals = rivals.iter().map(|(rival, theirs)| (*rival, theirs));
        suspect.is_swapped(rivals, |rival| self.child(rival).map(|(_, now)| text(now)))
    }

    /// Where an insertion goes. Before a character it needs both its neighbours, and otherwise one.
    fn gap(&self, &Extent { left, right, is_before_text, .. }: &Extent, insert: &[Child]) -> Result<usize, Stale> {
        let neighbour = |id: ItemId| {
            let is_other =
                |(then, now)| then != now && (!Fingerprint::of(then).matches(now) || self.is_swapped(then, now));
            self.place(id).filter(|_| !self.child(id).is_some_and(is_other)).ok_or(Stale::AnchorGone)
        };
        let start = left.map_or(Ok(0), |left| neighbour(left).map(|at| at + 1))?;
        let needed = right.filter(|_| left.is_none() || is_before_text);
        let end = needed.map(neighbour).transpose()?;
        if self.has_changed && self.has_gained(start, right, insert) {
            return Err(Stale::AlreadyThere);
        }
        Ok(if left.is_some() { start } else { end.unwrap_or(0) })
    }

    /// Whether one client has since written just this content into the gap that begins at `start`.
    fn has_gained(&self, start: usize, right: Option<ItemId>, insert: &[Child]) -> bool {
        let is_new = |atom: &&Atom| Some(atom.id()) != right && !self.children_then.contains_key(&atom.id());
        let mut written: FxHashMap<u64, Node> = FxHashMap::default();
        for atom in self.atoms[start..].iter().take_while(is_new) {
            let holder = written.entry(atom.id().client).or_insert_with(|| self.now.shell());
            match atom {
                Atom::Element(element) => holder.push(Child::Element(element.as_first_written())),
                Atom::Char { .. } => atom.copy_to(holder),
            }
        }
        written.values().any(|node| {
            let wanted = Node { children: insert.to_vec(), ..self.now.shell() };
            node.child_names().eq(wanted.child_names())
                && is_remnant(&plain_text(node, self.schema), &plain_text(&wanted, self.schema))
        })
    }

    /// Where an extent's atoms are now, provided that they are all there, as they were, with nothing between them.
    fn untouched(&self, extent: &Extent) -> Result<Range<usize>, Stale> {
        self.in_place(extent).or_else(|stale| slid(extent, &self.atoms, |id| self.place(id), |_| false).ok_or(stale))
    }

    fn in_place(&self, extent: &Extent) -> Result<Range<usize>, Stale> {
        let start = extent.atoms().next().and_then(|first| self.place(first.id())).ok_or(Stale::Changed)?;
        let mut end = start;
        for then in extent.atoms() {
            let is_same = match (then, self.atoms.get(end)) {
                (
                    Atom::Char { id, value, marks },
                    Some(&Atom::Char { id: id_now, value: value_now, marks: marks_now }),
                ) => (id, value, marks) == (id_now, value_now, marks_now),
                (Atom::Element(then), Some(Atom::Element(now))) => then.id == now.id && then.to_node() == now.to_node(),
                _ => false,
            };
            if !is_same {
                return Err(Stale::Changed);
            }
            end += 1;
        }
        Ok(start..end)
    }

    /// Letters typed onto either end of a replaced word make it another word: "Teh" may have become "Tehran".
    fn check_word_ends(&self, extent: &Extent, now: &Range<usize>) -> Result<(), Stale> {
        let grew = |old_neighbour: Option<ItemId>, outside: Option<usize>, inside: usize| {
            let neighbour = outside.and_then(|index| self.atoms.get(index));
            let is_new = neighbour.is_some_and(|it| Some(it.id()) != old_neighbour);
            outside.is_some_and(|at| is_new && self.atoms[at.min(inside)].makes_word_with(&self.atoms[at.max(inside)]))
        };
        let at_start = grew(extent.left, now.start.checked_sub(1), now.start);
        if at_start || grew(extent.right, Some(now.end), now.end - 1) { Err(Stale::Changed) } else { Ok(()) }
    }
}

/// Where an extent's characters are, if text that begins as they do was typed before them.
///
/// The bindings keep what two texts begin with, so "to " typed before "the" takes its first item: "t", "o t", "he".
/// Enter may then part the two, and `is_elsewhere` tells whether a character lives on in another element.
pub fn slid(
    extent: &Extent,
    today: &[Atom],
    place: impl Fn(ItemId) -> Option<usize>,
    is_elsewhere: impl Fn(ItemId) -> bool,
) -> Option<Range<usize>> {
    let end = place(extent.atoms().last()?.id())? + 1;
    let start = end.checked_sub(extent.atoms().count())?;
    let is_same = |(then, at): (Atom, usize)| match (then, today[at]) {
        (Atom::Char { id, value, marks }, Atom::Char { value: same, marks: own, .. }) => {
            (value, marks) == (same, own)
                && place(id).map_or_else(|| is_elsewhere(id), |place| place == at || place < start)
        }
        _ => false,
    };
    extent.atoms().zip(start..end).all(is_same).then_some(start..end)
}
