//! Anchors an edit again, where a [`Trail`] says that its words are today.

use super::comparison::slid;
use super::edit::{Edit, Extent, Put, values_of};
use super::mapping::SeenBlock;
use super::patch::Reshape;
use crate::items::{Atom, ItemId, YChild, YElement};
use crate::layout::editor_id;
use crate::shared::Trail;
use rustc_hash::FxHashMap;
use std::iter::successors;
use std::ops::Range;
use std::sync::Arc;
use yfork_content::{Child, Node};

/// An atom of today: the number of its holder, and its index there.
type Spot = (usize, usize);

/// An element of today.
struct Holder<'a> {
    block: &'a Arc<SeenBlock>,
    element: &'a YElement,
    atoms: Vec<Atom<'a>>,
    /// None for a block.
    spot: Option<Spot>,
}

pub struct Follower<'a> {
    /// The block that the edits were anchored to.
    then: &'a YElement,
    trail: &'a Trail<'a>,
    holders: Vec<Holder<'a>>,
    /// The number of each holder.
    numbers: FxHashMap<ItemId, usize>,
    characters: FxHashMap<ItemId, Spot>,
}

impl<'a> Follower<'a> {
    /// `today` has the blocks that the trail ends in.
    pub fn new(then: &'a YElement, trail: &'a Trail<'a>, today: &'a [Arc<SeenBlock>]) -> Self {
        let (numbers, characters) = (FxHashMap::default(), FxHashMap::default());
        let mut follower = Self { then, trail, holders: Vec::new(), numbers, characters };
        today.iter().for_each(|block| follower.add(block, &block.block, None));
        follower
    }

    fn add(&mut self, block: &'a Arc<SeenBlock>, element: &'a YElement, spot: Option<Spot>) {
        let (number, atoms) = (self.holders.len(), element.atoms());
        self.numbers.insert(element.id, number);
        self.holders.push(Holder { block, element, atoms: atoms.clone(), spot });
        for (index, atom) in atoms.into_iter().enumerate() {
            match atom {
                Atom::Char { id, .. } => _ = self.characters.insert(id, (number, index)),
                Atom::Element(inner) => self.add(block, inner, Some((number, index))),
            }
        }
    }

    /// The same edit today, and its block. None if a person has touched its words, or if it is unclear where they went.
    pub fn exactly(&self, edit: &Edit) -> Option<(&'a Arc<SeenBlock>, Edit)> {
        let (holder, range) = match &edit.put {
            Put::Shape { to, .. } => return self.reshaped(&edit.at.path, to),
            Put::Content(insert) if edit.at.held.is_empty() => self.gap(&edit.at, insert)?,
            Put::Content(_) => self.untouched(&edit.at).filter(|(at, range)| !self.has_grown(&edit.at, *at, range))?,
            Put::Marks(_) => self.untouched(&edit.at)?,
        };
        Some(self.anchored(edit, holder, range))
    }

    /// The edit over whatever now stands between its neighbours. That is what a rebase should strike.
    pub fn roughly(&self, edit: &Edit) -> Option<(&'a Arc<SeenBlock>, Edit)> {
        let Extent { path, left, right, .. } = &edit.at;
        let [left, right] = [left, right].map(|id| self.atom(path, (*id)?));
        let held = Vec::from_iter(edit.at.atoms().filter_map(|atom| self.atom(path, atom.id())));
        let (holder, _) = held.first().copied().or(left).or(right)?;
        let here = |spot: Option<Spot>| spot.filter(|(other, _)| *other == holder).map(|(_, index)| index);
        let held = held.iter().filter_map(|spot| here(Some(*spot)));
        let start = here(left).map(|left| left + 1).or(edit.at.left.is_none().then_some(0)).or(held.clone().min());
        let edge = edit.at.right.is_none().then_some(self.holders[holder].atoms.len());
        let end = here(right).or(held.max().map(|last| last + 1)).or(edge);
        let range = start.or(end)?..end.or(start)?;
        let fits = match edit.put {
            Put::Content(_) => range.start <= range.end,
            Put::Marks(_) => !range.is_empty(),
            Put::Shape { .. } => false,
        };
        fits.then(|| self.anchored(edit, holder, range))
    }

    /// Whether any character that the edit names is now another item, or may be.
    pub fn has_moved(&self, Edit { at, put }: &Edit) -> bool {
        let reshaped = self.element_then(&at.path).filter(|_| matches!(put, Put::Shape { .. }));
        let inside = at.atoms().filter_map(|atom| atom.element()).chain(reshaped).flat_map(characters).map(|it| it.0);
        let mut named = at.atoms().map(|atom| atom.id()).chain(at.left).chain(at.right).chain(inside);
        named.any(|id| self.trail.item(id) != Some(id))
    }

    /// Whether most of the text of the edit's element is among today's blocks.
    pub fn finds_context(&self, edit: &Edit) -> bool {
        let all = self.element_then(&edit.at.path).map(characters).unwrap_or_default();
        2 * all.iter().filter(|(id, _)| self.character(*id).is_some()).count() >= all.len()
    }

    fn anchored(&self, edit: &Edit, holder: usize, range: Range<usize>) -> (&'a Arc<SeenBlock>, Edit) {
        let Holder { block, atoms, .. } = &self.holders[holder];
        (block, Edit { at: Extent::of(&self.path(holder), atoms, range), put: edit.put.clone() })
    }

    fn outwards(&self, holder: usize) -> impl Iterator<Item = usize> + Clone {
        successors(Some(holder), |holder| self.holders[*holder].spot.map(|(outer, _)| outer))
    }

    fn path(&self, holder: usize) -> Vec<ItemId> {
        let outwards = Vec::from_iter(self.outwards(holder).map(|holder| self.holders[holder].element.id));
        outwards.into_iter().rev().skip(1).collect()
    }

    fn untouched(&self, extent: &Extent) -> Option<(usize, Range<usize>)> {
        self.in_place(extent).or_else(|| {
            let (holder, _) = self.character(extent.atoms().last()?.id())?;
            let place = |id| self.character(id).filter(|(other, _)| *other == holder).map(|(_, index)| index);
            Some((holder, slid(extent, &self.holders[holder].atoms, place, |id| self.character(id).is_some())?))
        })
    }

    fn in_place(&self, extent: &Extent) -> Option<(usize, Range<usize>)> {
        let (holder, start) = self.atom(&extent.path, extent.atoms().next()?.id())?;
        let mut today = self.holders[holder].atoms[start..].iter();
        let is_same = |then: Atom| match (then, today.next()) {
            (Atom::Char { id, value, marks }, Some(&Atom::Char { id: now, value: same, marks: own })) => {
                (self.trail.item(id), value, marks) == (Some(now), same, own)
            }
            (Atom::Element(then), Some(Atom::Element(now))) => then.to_node() == now.to_node(),
            _ => false,
        };
        extent.atoms().all(is_same).then(|| (holder, start..start + extent.atoms().count()))
    }

    /// Whether letters were typed onto either end. Those that a join has put there belong to another word.
    fn has_grown(&self, extent: &Extent, holder: usize, range: &Range<usize>) -> bool {
        let atoms = &self.holders[holder].atoms;
        let grew = |neighbour: Option<ItemId>, at: usize, outside: usize| {
            let Some([left, right]) = at.checked_sub(1).and_then(|before| atoms.get(before..=at)) else { return false };
            left.makes_word_with(right)
                && neighbour.and_then(|id| self.trail.item(id)) != Some([left, right][outside].id())
                && !self.trail.seams().any(|seam| seam == (left.id(), right.id()))
        };
        grew(extent.left, range.start, 0) || grew(extent.right, range.end, 1)
    }

    /// Where an insertion goes. Before a character it needs both its neighbours, and otherwise one.
    fn gap(&self, extent: &Extent, insert: &[Child]) -> Option<(usize, Range<usize>)> {
        let Extent { path, left, right, is_before_text, .. } = extent;
        let [after, before] = [left, right].map(|id| self.atom(path, (*id)?));
        let inserted = words(insert);
        let (holder, at) = match (after, before) {
            _ if left.or(*right).is_none() => (self.element(path)?, 0),
            (None, before) => before.filter(|_| left.is_none())?,
            (Some((holder, left)), None) => (!is_before_text).then_some((holder, left + 1))?,
            (Some((holder, left)), Some((same, right))) if holder == same && left < right => {
                let mut between = Node::default();
                self.holders[holder].atoms[left + 1..right].iter().for_each(|atom| atom.copy_to(&mut between));
                (inserted.is_empty() || !words(&between.children).contains(&inserted)).then_some((holder, left + 1))?
            }
            // Enter was pressed just here. A word with its space after it belongs to what follows.
            (_, Some(before)) if *is_before_text && inserted.ends_with(' ') && !inserted.starts_with(' ') => before,
            (Some((holder, left)), _) => (holder, left + 1),
        };
        Some((holder, at..at))
    }

    fn reshaped(&self, path: &[ItemId], to: &Reshape) -> Option<(&'a Arc<SeenBlock>, Edit)> {
        let (then, holder) = (self.element_then(path)?, self.element(path)?);
        let Holder { block, element: now, .. } = self.holders[holder];
        let first = characters(then).first().and_then(|(id, _)| self.trail.item(*id));
        let was_joined = self.trail.seams().any(|(_, right)| Some(right) == first);
        let collides = |(key, wanted)| ![then.attrs.get(key), Some(wanted)].contains(&now.attrs.get(key));
        if was_joined || then.name != now.name || to.attrs.iter().any(collides) {
            return None;
        }
        let from =
            Reshape { name: to.name.as_ref().map(|_| now.name.clone()), attrs: values_of(&now.attrs, &to.attrs) };
        let at = Extent { path: self.path(holder), ..Extent::default() };
        Some((block, Edit { at, put: Put::Shape { from, to: to.clone() } }))
    }

    fn character(&self, id: ItemId) -> Option<Spot> {
        self.characters.get(&self.trail.item(id)?).copied()
    }

    /// Where an atom is that was in the element at `path`.
    fn atom(&self, path: &[ItemId], id: ItemId) -> Option<Spot> {
        self.character(id).or_else(|| self.holders[self.element(&[path, &[id]].concat())?].spot)
    }

    fn element_then(&self, path: &[ItemId]) -> Option<&'a YElement> {
        path.iter().try_fold(self.then, |outer, id| outer.elements().find(|inner| inner.id == *id))
    }

    /// The holder that stands for the element at `path`.
    fn element(&self, path: &[ItemId]) -> Option<usize> {
        let then = self.element_then(path)?;
        let all = characters(then);
        if all.is_empty() {
            return self.without_text(path, then);
        }
        let has_stayed = || all.iter().all(|(id, _)| self.trail.item(*id) == Some(*id));
        self.by_text(then, &all).or_else(|| self.numbers.get(&then.id).copied().filter(|_| has_stayed()))
    }

    /// The element around its first character that is left: one of its own kind, or else one that is as far out.
    fn by_text(&self, then: &YElement, all: &[(ItemId, usize)]) -> Option<usize> {
        let mut found = all.iter().filter_map(|(id, depth)| Some((self.outwards(self.character(*id)?.0), *depth)));
        let element = |holder: &usize| self.holders[*holder].element;
        let name = editor_id(&then.attrs);
        let is_alike = |holder: &usize| element(holder).name == then.name;
        let alike = found.clone().find_map(|(mut around, depth)| {
            let named = around.clone().find(|it| name.is_some() && editor_id(&element(it).attrs) == name);
            named.or_else(|| around.clone().nth(depth).filter(is_alike)).or_else(|| around.find(is_alike))
        });
        alike.or_else(|| found.find_map(|(mut around, depth)| around.nth(depth)))
    }

    /// A line break or an empty cell is found by counting from the nearest neighbour that has text.
    fn without_text(&self, path: &[ItemId], then: &YElement) -> Option<usize> {
        let kept = self.numbers.get(&then.id).copied();
        let Some((_, outer)) = path.split_last() else {
            return self.numbers.get(self.trail.blocks.first()?).copied();
        };
        let siblings = self.element_then(outer)?.atoms();
        let index = siblings.iter().position(|atom| atom.id() == then.id)?;
        let has_text = |at: &usize| siblings[*at].element().is_none_or(|it| !characters(it).is_empty());
        let counted = |(holder, at): Spot, from: usize| {
            let found = self.holders[holder].atoms.get((at + index).checked_sub(from)?)?.element()?;
            self.numbers.get(&found.id).copied().filter(|_| found.to_node() == then.to_node())
        };
        let neighbours = [(0..index).rfind(has_text), (index + 1..siblings.len()).find(has_text)];
        let by_neighbour = neighbours.into_iter().flatten().find_map(|from| {
            let has_moved = |id: ItemId| self.trail.item(id) != Some(id);
            let is_in_place = match siblings[from] {
                Atom::Char { id, .. } => !has_moved(id),
                Atom::Element(sibling) => !characters(sibling).into_iter().any(|(id, _)| has_moved(id)),
            };
            kept.filter(|_| is_in_place).or_else(|| counted(self.atom(outer, siblings[from].id())?, from))
        });
        if neighbours != [None, None] {
            return by_neighbour;
        }
        let holder = self.element(outer)?;
        let is_inside = |kept: &usize| self.holders[*kept].spot.is_some_and(|(outer, _)| outer == holder);
        let is_as_long = self.holders[holder].atoms.len() == siblings.len();
        kept.filter(is_inside).or_else(|| counted((holder, 0), 0).filter(|_| is_as_long))
    }
}

/// The id of each character in an element, with the number of elements between the two.
fn characters(element: &YElement) -> Vec<(ItemId, usize)> {
    fn collect(element: &YElement, depth: usize, all: &mut Vec<(ItemId, usize)>) {
        for child in &element.children {
            match child {
                YChild::Element(inner) => collect(inner, depth + 1, all),
                YChild::Text(text) => all.extend(text.ids().map(|id| (id, depth))),
            }
        }
    }
    let mut all = Vec::new();
    collect(element, 0, &mut all);
    all
}

/// All the characters in some content.
pub fn words(children: &[Child]) -> String {
    let texts = children.iter().map(|child| match child {
        Child::Text(span) => span.text.clone(),
        Child::Element(node) => words(&node.children),
    });
    texts.collect()
}
