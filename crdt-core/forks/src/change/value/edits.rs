//! Edits of one state of a JSON document, and the state that they lead to.

use super::path::{Hop, escape, pointer_to, value_at};
use crate::change::placement::Order;
use crate::items::Weight;
use crate::layout::json::{DataList, Datum, MAX_DATA_DEPTH, RESERVED_KEY};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// What happens at a place. `P` names a place in an array.
#[derive(Clone, Debug, PartialEq)]
pub enum Deed<P> {
    /// Adds, replaces or removes the value.
    Put { from: Option<Datum>, to: Option<Datum> },
    /// Adds an entry to the array. The token tells it from every other, whatever becomes of its value and its place.
    Insert { value: Datum, to: P, token: u64 },
    /// Puts the entry elsewhere in its array, as it is at that time.
    Move { to: P },
    /// Replaces some bytes of the Y.Text, which read as `seen`.
    Splice { seen: Arc<str>, range: Range<usize>, insert: Arc<str> },
}

/// The place before an entry, or at the end, and a rank among all that go there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ListGap {
    pub index: usize,
    pub order: Order,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ValueEdit {
    pub at: Vec<Hop>,
    pub deed: Deed<ListGap>,
}

/// One entry of an array after some edits.
#[derive(Clone, Debug, PartialEq)]
pub enum ListSlot {
    Kept(usize),
    Moved(usize, ListGap),
    Added { token: u64, value: Datum, gap: ListGap },
}

impl ListSlot {
    /// Its index before the edits.
    pub fn origin(&self) -> Option<usize> {
        match self {
            Self::Kept(index) | Self::Moved(index, _) => Some(*index),
            Self::Added { .. } => None,
        }
    }

    /// Slots stand in this order.
    pub fn rank(&self) -> (usize, bool, Option<&Order>) {
        match self {
            Self::Kept(index) => (*index, true, None),
            Self::Moved(_, gap) | Self::Added { gap, .. } => (gap.index, false, Some(&gap.order)),
        }
    }
}

impl<P> Deed<P> {
    pub fn place(&self) -> Option<&P> {
        if let Self::Insert { to, .. } | Self::Move { to } = self { Some(to) } else { None }
    }

    /// The same deed, with its place in an array named another way.
    pub fn placed<Q>(&self, rename: impl FnOnce(&P) -> Option<Q>) -> Option<Deed<Q>> {
        Some(match self {
            Self::Put { from, to } => Deed::Put { from: from.clone(), to: to.clone() },
            Self::Insert { value, to, token } => Deed::Insert { value: value.clone(), to: rename(to)?, token: *token },
            Self::Move { to } => Deed::Move { to: rename(to)? },
            Self::Splice { seen, range, insert } => {
                Deed::Splice { seen: seen.clone(), range: range.clone(), insert: insert.clone() }
            }
        })
    }

    /// Of the path to the deed, the part that leads to the array in which it places an entry.
    pub fn list_path<'a, T>(&self, path: &'a [T]) -> &'a [T] {
        &path[..path.len().saturating_sub(matches!(self, Self::Move { .. }).into())]
    }
}

/// Edits that do not collide, at or under one place, in the order of their places.
#[derive(Clone, Copy)]
pub struct Edits<'a> {
    all: &'a [&'a ValueEdit],
    depth: usize,
}

impl<'a> Edits<'a> {
    /// They are all at or under one place, which is `depth` steps down.
    pub fn new(all: &'a mut [&'a ValueEdit], depth: usize) -> Self {
        let start = |edit: &ValueEdit| {
            if let Deed::Splice { range, .. } = &edit.deed { (range.start, range.end) } else { (0, 0) }
        };
        all.sort_by(|a, b| a.at.cmp(&b.at).then(start(a).cmp(&start(b))));
        Self { all, depth }
    }

    /// What happens at the place itself.
    pub fn here(self) -> impl DoubleEndedIterator<Item = &'a Deed<ListGap>> {
        self.all[..self.count_here()].iter().map(|edit| &edit.deed)
    }

    fn count_here(self) -> usize {
        self.all.partition_point(|edit| edit.at.len() == self.depth)
    }

    /// The edits of each child that has any.
    pub fn below(self) -> impl Iterator<Item = (&'a Hop, Self)> {
        let depth = self.depth;
        let children = self.all[self.count_here()..].chunk_by(move |a, b| a.at[depth] == b.at[depth]);
        children.map(move |all| (&all[0].at[depth], Self { all, depth: depth + 1 }))
    }

    /// What takes the place of the whole value, if anything does.
    pub fn put(self) -> Option<Option<&'a Datum>> {
        self.here().find_map(|deed| if let Deed::Put { to, .. } = deed { Some(to.as_ref()) } else { None })
    }

    pub fn apply(self, value: Option<&Datum>) -> Option<Datum> {
        if let Some(put) = self.put() {
            return put.cloned();
        }
        Some(match value? {
            Datum::Text(text, item) => {
                let (mut result, mut done) = (String::new(), 0);
                for deed in self.here() {
                    let Deed::Splice { range, insert, .. } = deed else { continue };
                    result.extend([text.get(done..range.start)?, insert]);
                    done = range.end;
                }
                Datum::Text((result + text.get(done..)?).into(), *item)
            }
            parent @ Datum::Object(object) if !self.all.is_empty() => {
                let mut fields = object.all_fields.clone();
                for (hop, edits) in self.below() {
                    let Hop::Key(key) = hop else { continue };
                    match edits.apply(parent.field(key)) {
                        Some(field) => fields.insert(key.clone(), field),
                        None => fields.remove(key),
                    };
                }
                Datum::object(object.home, fields)
            }
            Datum::List(list) if !self.all.is_empty() => {
                let edited = BTreeMap::from_iter(self.below());
                let entry = |slot: ListSlot| match slot {
                    ListSlot::Added { value, .. } => Some(value),
                    ListSlot::Kept(index) | ListSlot::Moved(index, _) => match edited.get(&Hop::Index(index)) {
                        Some(edits) => edits.apply(list.entries.get(index)),
                        None => list.entries.get(index).cloned(),
                    },
                };
                Datum::list(list.home, self.slots(list).into_iter().filter_map(entry).collect())
            }
            other => other.clone(),
        })
    }

    /// The entries that an array then has.
    pub fn slots(self, list: &DataList) -> Vec<ListSlot> {
        let mut slots = Vec::from_iter((0..list.entries.len()).map(|index| Some(ListSlot::Kept(index))));
        for (hop, edits) in self.below() {
            let Hop::Index(index) = *hop else { continue };
            let moved = edits.here().find_map(|deed| if let Deed::Move { to } = deed { Some(to) } else { None });
            match (slots.get_mut(index), moved) {
                (Some(slot), _) if edits.put().is_some_and(|put| put.is_none()) => *slot = None,
                (Some(slot), Some(gap)) => *slot = Some(ListSlot::Moved(index, gap.clone())),
                _ => {}
            }
        }
        let added = self.here().filter_map(|deed| {
            let Deed::Insert { value, to, token } = deed else { return None };
            Some(ListSlot::Added { token: *token, value: value.clone(), gap: to.clone() })
        });
        let mut slots = Vec::from_iter(slots.into_iter().flatten().chain(added));
        slots.sort_by(|a, b| a.rank().cmp(&b.rank()));
        slots
    }

    fn find_rearranged(self, top: &Datum, found: &mut BTreeMap<Vec<Hop>, Vec<ListSlot>>) {
        let Some(at) = self.all.first().map(|edit| &edit.at[..self.depth]) else { return };
        if let Some(list) = value_at(top, at).and_then(Datum::as_list) {
            let leaves =
                |edits: Self| edits.here().any(|it| matches!(it, Deed::Move { .. } | Deed::Put { to: None, .. }));
            if self.here().any(|deed| matches!(deed, Deed::Insert { .. }))
                || self.below().any(|(_, edits)| leaves(edits))
            {
                found.insert(at.to_vec(), self.slots(list));
            }
        }
        self.below().for_each(|(_, edits)| edits.find_rearranged(top, found));
    }
}

/// The value after edits that are all at or under its place, which is `depth` steps down.
pub fn apply_edits<'a>(
    edits: impl Iterator<Item = &'a ValueEdit>,
    depth: usize,
    value: Option<&Datum>,
) -> Option<Datum> {
    Edits::new(&mut Vec::from_iter(edits.map(|edit| edit as &ValueEdit)), depth).apply(value)
}

/// The slots of each array in `top` that gains, loses or reorders entries.
pub fn rearranged_lists<'a>(
    edits: impl Iterator<Item = &'a ValueEdit>,
    top: &Datum,
) -> BTreeMap<Vec<Hop>, Vec<ListSlot>> {
    let mut found = BTreeMap::new();
    Edits::new(&mut Vec::from_iter(edits.map(|edit| edit as &ValueEdit)), 0).find_rearranged(top, &mut found);
    found
}

/// A value with another, or with none, at a place in it.
pub fn replaced(whole: Option<&Datum>, at: &[Hop], to: Option<Datum>) -> Option<Datum> {
    apply_edits([&ValueEdit { at: at.to_vec(), deed: Deed::Put { from: None, to } }].into_iter(), 0, whole)
}

impl ValueEdit {
    /// The path of the value that it changes or adds. A new entry with no id has the index of its place.
    pub fn pointer(&self, top: &Datum) -> String {
        let Deed::Insert { value, to, .. } = &self.deed else { return pointer_to(top, &self.at) };
        pointer_to(top, &self.at) + &escape(&value.id().unwrap_or_else(|| to.index.to_string().into()))
    }

    /// Says why this edit of `top` can never be written, if it cannot.
    pub fn require_writable(&self, top: &Datum) -> Result<(), &'static str> {
        let is_lost = matches!(self.deed, Deed::Put { .. } | Deed::Move { .. });
        if is_lost && value_at(top, &self.at).is_some_and(Datum::holds_foreign) {
            return Err("holds rich text or a subdocument, which a JSON draft cannot change");
        }
        if self.at.iter().any(|hop| hop.key() == Some(RESERVED_KEY)) || self.at.first().and_then(Hop::key) == Some("") {
            return Err("has a name that Yjs cannot carry");
        }
        let depth = match &self.deed {
            Deed::Put { to: Some(value), .. } | Deed::Insert { value, .. } => value.depth(),
            _ => 0,
        };
        if self.at.len() + depth > MAX_DATA_DEPTH { Err("would nest more than 64 levels deep") } else { Ok(()) }
    }
}

/// It leaves out the text that was seen.
impl<P> Weight for Deed<P> {
    fn weight(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Put { from, to } => from.iter().chain(to).map(Weight::weight).sum(),
                Self::Insert { value, .. } => value.weight(),
                Self::Move { .. } => 0,
                Self::Splice { insert, .. } => insert.len(),
            }
    }
}
