//! One edit inside a block: the items that it replaces or stands between, what it expects there, and what it puts there.

use super::mapping::Mapping;
use super::patch::{ChangeId, Hunk, Patch, Reshape};
use crate::items::{Atom, ItemId, TextRun, Weight, YElement};
use serde_json::Value;
use std::ops::Range;
use yfork_content::{Attrs, Child, Marks, Node};

#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub at: Extent,
    pub put: Put,
}

/// A stretch of one element's content, which may be empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extent {
    /// The elements from a child of the block down to that element. Empty for the block itself.
    pub path: Vec<ItemId>,
    /// The atom before the stretch, and the one after it.
    pub left: Option<ItemId>,
    pub right: Option<ItemId>,
    /// Whether `right` is a character.
    pub is_before_text: bool,
    pub held: Vec<HeldContent>,
    /// Its words moved and it could not follow them, so it only says where a rebase should look.
    pub is_lost: bool,
}

/// Content that an edit expects to find.
#[derive(Clone, Debug, PartialEq)]
pub enum HeldContent {
    Run(TextRun),
    Element(YElement),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Put {
    /// In place of what the extent holds.
    Content(Vec<Child>),
    /// On the characters of the extent, which all have the same marks. Null removes a mark.
    Marks(Marks),
    /// On the extent's element. `from` has the old values of all that `to` names.
    Shape { from: Reshape, to: Reshape },
}

impl Edit {
    /// Ties each hunk of a patch to the items of its block. The edits are in the order of the document.
    pub fn anchor(patch: &Patch, block: &YElement) -> Vec<(ChangeId, Self)> {
        let mut edits = Vec::new();
        anchor(patch, block, &mut Vec::new(), &mut edits);
        edits
    }

    pub fn map(&self, mapping: &Mapping) -> Self {
        let Extent { path, left, right, held, .. } = &self.at;
        let item = |item: &ItemId| mapping.item(*item);
        let held = held.iter().map(|held| match held {
            HeldContent::Run(run) => HeldContent::Run(TextRun { start: item(&run.start), ..run.clone() }),
            HeldContent::Element(element) => {
                HeldContent::Element(YElement { id: item(&element.id), ..element.clone() })
            }
        });
        let (left, right) = (left.as_ref().map(item), right.as_ref().map(item));
        Self {
            at: Extent { path: path.iter().map(item).collect(), left, right, held: held.collect(), ..self.at },
            put: self.put.clone(),
        }
    }

    /// The edit that takes this one back, given the extent that it left.
    pub fn invert(&self, landed: Extent) -> Self {
        let put = match &self.put {
            Put::Content(_) => Put::Content(self.at.content()),
            Put::Marks(changes) => {
                let old = self
                    .at
                    .atoms()
                    .find_map(|atom| if let Atom::Char { marks, .. } = atom { Some(marks) } else { None });
                Put::Marks(values_of(old.unwrap_or(&Marks::new()), changes))
            }
            Put::Shape { from, to } => Put::Shape { from: to.clone(), to: from.clone() },
        };
        Self { at: landed, put }
    }

    /// The content that the review shows as inserted, for an edit that leaves its element's shape alone.
    pub fn inserted(&self) -> Vec<Child> {
        if let Put::Content(children) = &self.put { children.clone() } else { self.at.content() }
    }
}

impl Extent {
    pub(super) fn of(path: &[ItemId], atoms: &[Atom], range: Range<usize>) -> Self {
        let (mut held, mut next) = (Vec::new(), None);
        for atom in atoms.get(range.clone()).unwrap_or_default() {
            match (*atom, held.last_mut()) {
                (Atom::Element(element), _) => held.push(HeldContent::Element(element.clone())),
                (Atom::Char { id, value, marks }, last) => {
                    match last {
                        Some(HeldContent::Run(run)) if next == Some(id) && run.marks == *marks => run.text.push(value),
                        _ => {
                            held.push(HeldContent::Run(TextRun { start: id, text: value.into(), marks: marks.clone() }))
                        }
                    }
                    next = Some(id.plus(value.len_utf16() as u32));
                }
            }
        }
        let id = |index: Option<usize>| atoms.get(index?).map(Atom::id);
        let is_before_text = matches!(atoms.get(range.end), Some(Atom::Char { .. }));
        Self {
            path: path.to_vec(),
            left: id(range.start.checked_sub(1)),
            right: id(Some(range.end)),
            is_before_text,
            held,
            is_lost: false,
        }
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom<'_>> {
        self.held.iter().flat_map(|held| {
            let (run, element) = match held {
                HeldContent::Run(run) => (Some(run), None),
                HeldContent::Element(element) => (None, Some(Atom::Element(element))),
            };
            run.into_iter().flat_map(TextRun::atoms).chain(element)
        })
    }

    /// What it holds, without ids.
    pub fn content(&self) -> Vec<Child> {
        let mut holder = Node::default();
        for held in &self.held {
            match held {
                HeldContent::Run(run) => holder.push_text(&run.text, &run.marks),
                HeldContent::Element(element) => holder.push(Child::Element(element.to_node())),
            }
        }
        holder.children
    }
}

impl Weight for Edit {
    fn weight(&self) -> usize {
        let held = self.at.held.iter().map(|held| match held {
            HeldContent::Run(run) => run.weight(),
            HeldContent::Element(element) => element.weight(),
        });
        let put = match &self.put {
            Put::Content(children) => children.weight(),
            Put::Marks(changes) => changes.weight(),
            Put::Shape { from, to } => from.attrs.weight() + to.attrs.weight(),
        };
        size_of::<Self>() + size_of_val(&self.at.path[..]) + held.sum::<usize>() + put
    }
}

fn anchor(patch: &Patch, element: &YElement, path: &mut Vec<ItemId>, edits: &mut Vec<(ChangeId, Edit)>) {
    if let Some((to, by)) = &patch.reshape {
        let from = Reshape {
            name: to.name.as_ref().map(|_| element.name.clone()),
            attrs: values_of(&element.attrs, &to.attrs),
        };
        let at = Extent { path: path.clone(), ..Extent::default() };
        edits.push((*by, Edit { at, put: Put::Shape { from, to: to.clone() } }));
    }
    // Only each hunk's own atoms and their two neighbours are listed. The list begins with atom number `first`.
    let (mut unread, mut atoms, mut first) = (element.each_atom(), Vec::new(), 0);
    for hunk in &patch.hunks {
        let passed = hunk.range().start.saturating_sub(1 + first);
        let dropped = atoms.drain(..passed.min(atoms.len())).len();
        unread.by_ref().take(passed - dropped).for_each(drop);
        first += passed;
        let range = hunk.range().start - first..hunk.range().end - first;
        atoms.extend(unread.by_ref().take((range.end + 1).saturating_sub(atoms.len())));
        let (by, put) = match hunk {
            Hunk::Splice { insert, by, .. } => (by, Put::Content(insert.clone())),
            Hunk::Restyle { changes, by, .. } => (by, Put::Marks(changes.clone())),
            Hunk::Descend { patch, .. } => {
                if let Some(child) = atoms.get(range.start).and_then(Atom::element) {
                    path.push(child.id);
                    anchor(patch, child, path, edits);
                    path.pop();
                }
                continue;
            }
        };
        edits.push((*by, Edit { at: Extent::of(path, &atoms, range), put }));
    }
}

/// What `values` has under each key of `changes`, with null for nothing.
pub(super) fn values_of(values: &Attrs, changes: &Attrs) -> Attrs {
    changes.keys().map(|key| (key.clone(), values.get(key).cloned().unwrap_or(Value::Null))).collect()
}
