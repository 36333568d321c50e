//! Places in a JSON document: as counted in one state, as found again in another, and as a JSON Pointer.

use crate::items::ItemId;
use crate::layout::json::{DataList, Datum};
use std::sync::Arc;

/// One step down, in one state of the document.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hop {
    Key(Arc<str>),
    Index(usize),
}

/// One step down, in any state.
#[derive(Clone, Debug, PartialEq)]
pub enum PathStep {
    Key(Arc<str>),
    Entry(EntryMark),
}

/// What an array's entry is known by after people have added, removed and moved others.
#[derive(Clone, Debug, PartialEq)]
pub enum EntryMark {
    Named { id: Arc<str>, item: Option<ItemId> },
    Unnamed(EntryLikeness),
}

/// An entry with no id, as its writer saw it.
#[derive(Clone, Debug, PartialEq)]
pub struct EntryLikeness {
    pub item: Option<ItemId>,
    pub index: usize,
    /// The length of its array.
    pub len: usize,
    /// The hashes of the entry before, of itself and of the entry after. An edge is zero.
    pub hashes: [u64; 3],
    /// No other entry had its value.
    pub is_unique: bool,
}

impl Hop {
    pub fn follow<'a>(&self, from: &'a Datum) -> Option<&'a Datum> {
        match self {
            Self::Key(key) => from.field(key),
            Self::Index(index) => from.as_list()?.entries.get(*index),
        }
    }

    pub fn key(&self) -> Option<&str> {
        if let Self::Key(key) = self { Some(key) } else { None }
    }
}

pub fn value_at<'a>(top: &'a Datum, at: &[Hop]) -> Option<&'a Datum> {
    at.iter().try_fold(top, |parent, hop| hop.follow(parent))
}

impl EntryMark {
    pub fn of(list: &DataList, index: usize) -> Option<Self> {
        let entry = list.entries.get(index)?;
        let item = entry.item();
        Some(list.id_at(index).map_or_else(
            || {
                let (hashes, is_unique) = (hashes_at(list, index), list.with_hash(entry.hash()).is_some());
                Self::Unnamed(EntryLikeness { item, index, len: list.entries.len(), hashes, is_unique })
            },
            |id| Self::Named { id, item },
        ))
    }

    /// Where the entry is now. None if it is gone, or cannot be told from others.
    pub fn find(&self, list: &DataList) -> Option<usize> {
        match self {
            Self::Named { id, item } => list.with_id(id).or_else(|| list.with_item((*item)?)),
            Self::Unnamed(likeness) => likeness.find(list),
        }
    }

    pub fn name(&self) -> Arc<str> {
        match self {
            Self::Named { id, .. } => id.clone(),
            Self::Unnamed(likeness) => likeness.index.to_string().into(),
        }
    }
}

impl EntryLikeness {
    fn find(&self, list: &DataList) -> Option<usize> {
        let by_value = || list.with_hash(self.hashes[1]).filter(|_| self.is_unique);
        if let Some(item) = self.item {
            // A move or an undo leaves a copy.
            return list.with_item(item).or_else(by_value);
        }
        by_value().or_else(|| {
            let [before, own, after] = self.hashes;
            let (there, is_same_length) = (hashes_at(list, self.index), list.entries.len() == self.len);
            // Between the same neighbours, another value is an edit of this entry.
            if is_same_length && (there[1] == own || (there[0] == before && there[2] == after)) {
                return Some(self.index);
            }
            let mut alike = (0..list.entries.len()).filter(|index| hashes_at(list, *index) == self.hashes);
            let only = alike.next().filter(|_| alike.next().is_none());
            only.or((there[0] == before && there[1] == own).then_some(self.index))
        })
    }
}

fn hashes_at(list: &DataList, index: usize) -> [u64; 3] {
    [index.wrapping_sub(1), index, index + 1].map(|index| list.entries.get(index).map_or(0, Datum::hash))
}

/// What a path calls a child: its key, its id, or else its index.
pub fn name_of(parent: Option<&Datum>, hop: &Hop) -> Arc<str> {
    match hop {
        Hop::Key(key) => key.clone(),
        Hop::Index(index) => {
            parent.and_then(|parent| parent.as_list()?.id_at(*index)).unwrap_or_else(|| index.to_string().into())
        }
    }
}

pub fn pointer_to(top: &Datum, at: &[Hop]) -> String {
    let (mut pointer, mut parent) = (String::new(), Some(top));
    for hop in at {
        pointer += &escape(&name_of(parent, hop));
        parent = parent.and_then(|parent| hop.follow(parent));
    }
    pointer
}

/// One name of a JSON Pointer, with the slash before it.
pub fn escape(name: &str) -> String {
    format!("/{}", name.replace('~', "~0").replace('/', "~1"))
}

/// The names in a JSON Pointer. Writers leave out its first slash, which changes nothing.
pub fn segments(pointer: &str) -> Vec<String> {
    let names = pointer.strip_prefix('/').unwrap_or(pointer);
    let names = names.split('/').take_while(|_| !names.is_empty());
    names.map(|name| name.replace("~1", "/").replace("~0", "~")).collect()
}

pub fn pointer_of(names: &[impl AsRef<str>]) -> String {
    names.iter().map(|name| escape(name.as_ref())).collect()
}

/// Whether a pointer leads to the value at `outer`, or to one inside it.
pub fn is_within(pointer: &str, outer: &str) -> bool {
    pointer.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The value at the names of a pointer.
pub fn value_named<'a>(top: &'a Datum, names: &[impl AsRef<str>]) -> Option<&'a Datum> {
    names.iter().try_fold(top, |parent, name| match parent.as_list() {
        Some(list) => list.entries.get(list.named(name.as_ref())?),
        None => parent.field(name.as_ref()),
    })
}

/// The fields or entries of a value, each with what a path calls it.
pub fn named_children(parent: &Datum) -> impl Iterator<Item = (Arc<str>, &Datum)> {
    let fields = parent.as_object().into_iter().flat_map(|object| object.fields());
    let entries = parent.as_list().into_iter().flat_map(|list| list.entries.iter().enumerate());
    let entries = entries.map(move |(index, entry)| (name_of(Some(parent), &Hop::Index(index)), entry));
    fields.map(|(key, field)| (key.clone(), field)).chain(entries)
}
