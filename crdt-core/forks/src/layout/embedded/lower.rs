//! What both vocabularies need to turn a lifted element back into stored types.

use crate::items::{ItemId, TextRun, YChild, YElement, units};
use crate::layout::stored_type::{Form, NEW, StoredChild, StoredType};
use rustc_hash::FxHashMap;
use serde_json::Value;
use std::collections::BTreeMap;

/// Where each item of a stored block is.
#[derive(Default)]
pub struct Origins<'a> {
    types: FxHashMap<ItemId, &'a StoredType>,
    /// By the first unit of each child.
    places: BTreeMap<ItemId, OriginalChild<'a>>,
}

/// A child of a stored type.
#[derive(Clone, Copy)]
pub struct OriginalChild<'a> {
    pub parent: &'a StoredType,
    pub index: usize,
    /// The nearest Y.Map before it.
    pub map: Option<&'a StoredType>,
    units: u32,
}

impl<'a> Origins<'a> {
    pub fn of(block: &'a StoredType) -> Self {
        let mut origins = Self::default();
        block.visit(&mut |parent| {
            origins.types.insert(parent.id, parent);
            let mut map = None;
            for (index, child) in parent.children.iter().enumerate() {
                origins.places.insert(child.first(), OriginalChild { parent, index, map, units: child.units() });
                if let StoredChild::Type(inner) = child {
                    map = Some(inner).filter(|it| it.form == Form::Map);
                }
            }
        });
        origins
    }

    pub fn stored(&self, id: ItemId) -> Option<&'a StoredType> {
        self.types.get(&id).copied()
    }

    /// The child that holds a unit.
    pub fn place(&self, id: ItemId) -> Option<OriginalChild<'a>> {
        let (start, origin) = self.places.range(..=id).next_back()?;
        (start.client == id.client && id.clock - start.clock < origin.units).then_some(*origin)
    }

    /// The types around a unit, from the inside out.
    pub fn around(&self, id: ItemId) -> impl Iterator<Item = &'a StoredType> {
        std::iter::successors(self.place(id), |inner| self.place(inner.parent.id)).map(|origin| origin.parent)
    }

    /// Cuts a run where the stored children that hold it end.
    fn cut(&self, run: &TextRun) -> Vec<TextRun> {
        let (mut pieces, mut start, mut rest) = (Vec::new(), run.start, run.text.as_str());
        while !rest.is_empty() {
            let room = self.place(start).map_or(u32::MAX, |it| it.units - (start.clock - it.child().first().clock));
            let mut taken = 0;
            let is_beyond = |c: char| {
                let before = taken;
                taken += c.len_utf16() as u32;
                before >= room
            };
            let text;
            (text, rest) = rest.split_at(rest.find(is_beyond).unwrap_or(rest.len()));
            pieces.push(TextRun { start, text: text.to_owned(), marks: run.marks.clone() });
            start = start.plus(units(text));
        }
        pieces
    }
}

impl<'a> OriginalChild<'a> {
    pub fn child(&self) -> &'a StoredChild {
        &self.parent.children[self.index]
    }
}

/// A part of an element's content.
pub enum InlinePart<'a> {
    /// Letters that are all new, or all from one stored child.
    Letters(TextRun),
    Element(&'a YElement),
}

impl InlinePart<'_> {
    pub fn id(&self) -> ItemId {
        match self {
            Self::Letters(run) => run.start,
            Self::Element(element) => element.id,
        }
    }
}

pub fn inlines<'a>(children: &'a [YChild], origins: &Origins) -> Vec<InlinePart<'a>> {
    let mut inlines = Vec::new();
    for child in children {
        match child {
            YChild::Element(element) => inlines.push(InlinePart::Element(element)),
            YChild::Text(text) => {
                inlines.extend(text.runs.iter().flat_map(|run| origins.cut(run)).map(InlinePart::Letters))
            }
        }
    }
    inlines
}

/// Content that has one value, or none, for a mark that is stored as an element around its text.
pub struct Wrapping<'a, 'i> {
    pub value: Option<Value>,
    /// The stored element that it can stay in, or [`NEW`].
    pub id: ItemId,
    pub content: &'i [InlinePart<'a>],
}

/// Groups content by such a mark. `value_of` gives the mark that a stored type stands for, if it is one.
pub fn wrapped<'a, 'i>(
    content: &'i [InlinePart<'a>],
    key: &str,
    origins: &Origins,
    value_of: impl Fn(&StoredType) -> Option<Value>,
) -> Vec<Wrapping<'a, 'i>> {
    let (mut groups, mut first): (Vec<Wrapping>, usize) = (Vec::new(), 0);
    for (index, inline) in content.iter().enumerate() {
        let home = origins.around(inline.id()).find_map(|stored| Some((stored.id, value_of(stored)?)));
        let id = home.as_ref().map_or(NEW, |(id, _)| *id);
        // An element has no marks, so it stays in what it was in.
        let value = match inline {
            InlinePart::Letters(run) => run.marks.get(key).cloned(),
            InlinePart::Element(_) => home.map(|(_, value)| value),
        };
        match groups.last_mut() {
            Some(open)
                if open.value == value && (value.is_none() || [open.id, NEW].contains(&id) || open.id == NEW) =>
            {
                open.content = &content[first..=index];
                open.id = if open.id == NEW { id } else { open.id };
            }
            _ => {
                first = index;
                groups.push(Wrapping { value, id, content: &content[index..=index] });
            }
        }
    }
    groups
}
