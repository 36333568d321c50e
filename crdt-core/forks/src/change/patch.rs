//! Edits to one element, by position. A diff gives a patch, and so does planning changes over today's block.
//!
//! Positions count *atoms*: the characters and the child elements of one element, in order.

use super::mapping::Mapping;
use crate::items::YElement;
use std::cell::LazyCell;
use std::ops::Range;
use yfork_content::{Attrs, Child, Marks};

/// Names a change within its suggestion. Ids are in the order of the document.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChangeId {
    /// Counts from 1.
    pub number: u32,
    /// How often the change at this place has been replaced by another.
    pub revision: u32,
}

impl ChangeId {
    pub const FIRST: Self = Self { number: 1, revision: 0 };
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Patch {
    pub reshape: Option<(Reshape, ChangeId)>,
    /// In order, and never overlapping.
    pub hunks: Vec<Hunk>,
}

/// A new type or new attributes for an element.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reshape {
    pub name: Option<String>,
    /// Null removes one.
    pub attrs: Attrs,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Hunk {
    /// Replaces atoms. An empty range is an insertion, and an empty `insert` a deletion.
    Splice { range: Range<usize>, insert: Vec<Child>, by: ChangeId },
    /// Changes marks and keeps the characters; null removes a mark.
    Restyle { range: Range<usize>, changes: Marks, by: ChangeId },
    /// Changes a child element.
    Descend { index: usize, patch: Patch },
}

impl Hunk {
    /// A splice that belongs to no change yet.
    pub fn splice(range: Range<usize>, insert: Vec<Child>) -> Self {
        Self::Splice { range, insert, by: ChangeId::default() }
    }

    pub fn range(&self) -> Range<usize> {
        match self {
            Self::Splice { range, .. } | Self::Restyle { range, .. } => range.clone(),
            Self::Descend { index, .. } => *index..index + 1,
        }
    }

    /// How many atoms stand in its range once it is applied.
    pub fn new_len(&self) -> usize {
        if let Self::Splice { insert, .. } = self { atom_count(insert) } else { self.range().len() }
    }
}

impl Patch {
    pub fn is_empty(&self) -> bool {
        self.reshape.is_none() && self.hunks.is_empty()
    }

    /// The element's new type.
    pub fn retype(&self) -> Option<&String> {
        self.reshape.as_ref()?.0.name.as_ref()
    }

    /// The change that its first edit belongs to.
    pub fn first_change(&self) -> Option<ChangeId> {
        self.reshape.as_ref().map(|(_, by)| *by).or_else(|| match self.hunks.first()? {
            Hunk::Splice { by, .. } | Hunk::Restyle { by, .. } => Some(*by),
            Hunk::Descend { patch, .. } => patch.first_change(),
        })
    }

    /// Makes all of it one change.
    pub fn assign(&mut self, change: ChangeId) {
        self.reshape.iter_mut().for_each(|(_, by)| *by = change);
        for hunk in &mut self.hunks {
            match hunk {
                Hunk::Splice { by, .. } | Hunk::Restyle { by, .. } => *by = change,
                Hunk::Descend { patch, .. } => patch.assign(change),
            }
        }
    }

    /// The part of it that some changes make.
    pub fn only(&self, wanted: &impl Fn(ChangeId) -> bool) -> Self {
        let hunks = self.hunks.iter().filter_map(|hunk| match hunk {
            Hunk::Splice { by, .. } | Hunk::Restyle { by, .. } => wanted(*by).then(|| hunk.clone()),
            Hunk::Descend { index, patch } => {
                Some(patch.only(wanted)).filter(|it| !it.is_empty()).map(|patch| Hunk::Descend { index: *index, patch })
            }
        });
        Self { reshape: self.reshape.clone().filter(|(_, by)| wanted(*by)), hunks: hunks.collect() }
    }

    /// The same hunks, each over the atoms that it leaves once the patch is applied.
    pub fn landed(&self) -> Self {
        let hunks = self.landing_places().map(|(hunk, range)| match hunk {
            Hunk::Splice { by, .. } => Hunk::Splice { range, insert: Vec::new(), by: *by },
            Hunk::Restyle { by, .. } => Hunk::Restyle { range, changes: Marks::new(), by: *by },
            Hunk::Descend { patch, .. } => Hunk::Descend { index: range.start, patch: patch.landed() },
        });
        Self { reshape: self.reshape.clone(), hunks: hunks.collect() }
    }

    /// The other changes' hunks, by their positions once the changes that are `done` have been applied.
    pub fn after(&self, done: &impl Fn(ChangeId) -> bool) -> Self {
        let (mut old_end, mut new_end, mut hunks) = (0, 0, Vec::new());
        for hunk in &self.hunks {
            let start = new_end + hunk.range().start - old_end;
            let range = start..start + hunk.range().len();
            (old_end, new_end) = (hunk.range().end, range.end);
            match hunk {
                Hunk::Splice { by, .. } | Hunk::Restyle { by, .. } if done(*by) => new_end = start + hunk.new_len(),
                Hunk::Splice { insert, by, .. } => hunks.push(Hunk::Splice { range, insert: insert.clone(), by: *by }),
                Hunk::Restyle { changes, by, .. } => {
                    hunks.push(Hunk::Restyle { range, changes: changes.clone(), by: *by });
                }
                Hunk::Descend { patch, .. } => hunks.push(Hunk::Descend { index: start, patch: patch.after(done) }),
            }
        }
        Self { reshape: self.reshape.clone().filter(|(_, by)| !done(*by)), hunks }
    }

    fn landing_places(&self) -> impl Iterator<Item = (&Hunk, Range<usize>)> {
        self.hunks.iter().scan((0, 0), |(old_end, new_end), hunk| {
            let start = *new_end + hunk.range().start - *old_end;
            (*old_end, *new_end) = (hunk.range().end, start + hunk.new_len());
            Some((hunk, start..*new_end))
        })
    }

    /// Adds to a mapping the elements that had to be copied to make `before` into `after`, since their type changed.
    pub fn trace_copies(&self, before: &YElement, after: &YElement, mapping: &mut Mapping) {
        mapping.add_copy(before.id, after.id);
        if !self.hunks.iter().any(|hunk| matches!(hunk, Hunk::Descend { .. })) {
            return;
        }
        let (old, new) = (before.atoms(), after.atoms());
        for (hunk, range) in self.landing_places() {
            if let Hunk::Descend { index, patch } = hunk
                && let Some((old, new)) = old[*index].element().zip(new.get(range.start).and_then(|it| it.element()))
            {
                patch.trace_copies(old, new, mapping);
            }
        }
    }

    /// Whether two patches of one element change the same thing.
    pub fn collides_with(&self, other: &Self) -> bool {
        let collides = |theirs: &Hunk| match (self.overlapping(&theirs.range()), theirs) {
            ([Hunk::Descend { patch, .. }], Hunk::Descend { patch: inner, .. }) => patch.collides_with(inner),
            (ours, _) => !ours.is_empty(),
        };
        (self.reshape.is_some() && other.reshape.is_some()) || other.hunks.iter().any(collides)
    }

    /// Adds the changes that the review could show only as part of another: those in an element that it shows as a copy,
    /// and those after a new element in a text. People's edits can bring such changes together.
    pub fn find_entangled(&self, element: &YElement, mut owner: Option<ChangeId>, entangled: &mut Vec<ChangeId>) {
        if let Some((_, by)) = &self.reshape {
            entangled.extend((*owner.get_or_insert(*by) != *by).then_some(*by));
        }
        let atoms = LazyCell::new(|| element.atoms());
        let holds_text = element.each_atom().any(|atom| atom.element().is_none());
        for hunk in &self.hunks {
            match hunk {
                Hunk::Descend { index, patch } => {
                    atoms[*index].element().into_iter().for_each(|it| patch.find_entangled(it, owner, entangled));
                }
                Hunk::Splice { by, .. } | Hunk::Restyle { by, .. } if owner.is_some_and(|owner| owner != *by) => {
                    entangled.push(*by);
                }
                Hunk::Splice { by, insert, .. }
                    if holds_text && insert.iter().any(|it| matches!(it, Child::Element(_))) =>
                {
                    owner = Some(*by);
                }
                Hunk::Splice { .. } | Hunk::Restyle { .. } => {}
            }
        }
    }

    /// Takes in another patch of the same element. Where the two collide, this one stays as it is.
    pub fn absorb(&mut self, other: Self) {
        match (&mut self.reshape, other.reshape) {
            (Some((ours, _)), Some((theirs, _))) => {
                ours.name = ours.name.take().or(theirs.name);
                let others = theirs.attrs.into_iter().filter(|(key, _)| !ours.attrs.contains_key(key));
                let others = Vec::from_iter(others);
                ours.attrs.extend(others);
            }
            (ours, theirs) => *ours = ours.take().or(theirs),
        }
        for theirs in other.hunks {
            let range = theirs.range();
            let at = self.first_reaching(&range);
            let is_free = self.overlapping(&range).is_empty();
            match (self.hunks.get_mut(at), theirs) {
                (_, theirs) if is_free => self.hunks.insert(at, theirs),
                (Some(Hunk::Descend { patch, .. }), Hunk::Descend { patch: inner, .. }) => patch.absorb(inner),
                _ => {}
            }
        }
    }

    /// The index of the first hunk that does not end at or before the start of a range.
    fn first_reaching(&self, range: &Range<usize>) -> usize {
        self.hunks.partition_point(|hunk| hunk.range().end <= range.start)
    }

    fn overlapping(&self, range: &Range<usize>) -> &[Hunk] {
        let rest = &self.hunks[self.first_reaching(range)..];
        &rest[..rest.partition_point(|hunk| hunk.range().start < range.end)]
    }
}

pub fn atom_count(children: &[Child]) -> usize {
    let counts = children.iter().map(|child| match child {
        Child::Element(_) => 1,
        Child::Text(span) => span.text.chars().count(),
    });
    counts.sum()
}
