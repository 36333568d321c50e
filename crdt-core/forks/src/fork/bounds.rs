//! What a selection leaves out of the blocks that it only partly covers.
//!
//! It names what is outside, because that outlasts an accept which rewrites all that is inside.

use crate::items::{Atom, ItemId, YChild, YElement};
use crate::layout::Caret;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use yfork_content::{Schema, cell_areas};

#[derive(Clone, Default)]
pub struct Bounds {
    /// The text blocks and atoms that are wholly outside.
    pub leaves: BTreeSet<ItemId>,
    /// In the text where the selection starts: the first id and the length of each run before it.
    pub before: BTreeMap<ItemId, u32>,
    /// Likewise for what follows its end.
    pub after: BTreeMap<ItemId, u32>,
}

/// A position in a block: how many leaves come before it, and how many atoms of the next.
type LeafPosition = (usize, usize);

/// Where an atom is, seen from the selection.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Before,
    Inside,
    After,
}

impl Bounds {
    pub fn is_empty(&self) -> bool {
        self.leaves.is_empty() && self.before.is_empty() && self.after.is_empty()
    }

    pub fn len(&self) -> usize {
        self.leaves.len() + self.before.len() + self.after.len()
    }

    /// Leaves out all of a block but these elements.
    pub fn keep_only(&mut self, block: &YElement, kept: &BTreeSet<ItemId>, schema: &Schema) {
        if kept.contains(&block.id) {
            return;
        }
        if block.is_leaf(schema) {
            self.leaves.insert(block.id);
        } else {
            block.elements().for_each(|child| self.keep_only(child, kept, schema));
        }
    }

    /// Leaves out what a block has before a range starts and after it ends. An end that is not given is in another block.
    pub fn keep_range(&mut self, block: &YElement, ends: [Option<&Caret>; 2], schema: &Schema) {
        if let [Some(start), Some(end)] = ends
            && let Some(cells) = cells_between(block, [start, end], schema)
        {
            return self.keep_only(block, &cells, schema);
        }
        let leaves = block.leaves(schema);
        let [start, end] = ends.map(|caret| position(block, caret?, schema));
        let (start, end) = (start.unwrap_or((0, 0)), end.unwrap_or((leaves.len(), 0)));
        let (start, end) = (start.min(end), start.max(end));
        if start == end {
            return;
        }
        for (number, leaf) in leaves.into_iter().enumerate() {
            let atoms = if number == start.0 || number == end.0 { leaf.atoms() } else { Vec::new() };
            let is_grazed = (number, 0) == end && (!atoms.is_empty() || ends[1].is_some_and(|it| it.holder != leaf.id));
            if number < start.0 || number > end.0 || is_grazed {
                self.leaves.insert(leaf.id);
                continue;
            }
            let from = if number == start.0 { start.1 } else { 0 };
            let inside = whole_words(&atoms, from..if number == end.0 { end.1 } else { atoms.len() });
            add_runs(&mut self.before, &atoms[..inside.start]);
            add_runs(&mut self.after, &atoms[inside.end..]);
        }
    }

    /// Which atoms of a text are inside, unless all are. What people have typed among those outside is outside too.
    pub fn inside(&self, leaf: &YElement) -> Option<Range<usize>> {
        let atoms = leaf.atoms();
        let start = atoms.iter().rposition(|atom| holds(&self.before, atom.id())).map_or(0, |last| last + 1);
        let end = atoms.iter().position(|atom| holds(&self.after, atom.id())).unwrap_or(atoms.len());
        // People may have put what followed the selection before what led up to it.
        Some(start..end.max(start)).filter(|inside| inside.len() < atoms.len())
    }

    /// Also leaves out the unselected content that a write has copied, or has joined to the selected.
    ///
    /// `before` has the blocks that it touched, each with whether the selection covered it. `after` has those that
    /// hold the covered ones' content now, and `copy` gives a character's copy.
    pub fn follow(
        &mut self,
        before: &[(&YElement, bool)],
        after: &[YElement],
        copy: impl Fn(ItemId) -> Option<ItemId>,
        schema: &Schema,
    ) {
        let old = before.iter().flat_map(|(block, covered)| block.leaves(schema).into_iter().map(|it| (it, *covered)));
        let (old, new) = (Vec::from_iter(old), Vec::from_iter(after.iter().flat_map(|block| block.leaves(schema))));
        let twins = copied_elements(old.iter().map(|(leaf, _)| *leaf), &new);
        let (mut sides, mut was_inside) = (FxHashMap::default(), FxHashSet::default());
        for (leaf, is_covered) in &old {
            let atoms = leaf.atoms();
            let is_outside = !is_covered || self.leaves.contains(&leaf.id);
            let inside =
                if is_outside { atoms.len()..atoms.len() } else { self.inside(leaf).unwrap_or(0..atoms.len()) };
            for (at, id) in atoms.iter().map(Atom::id).enumerate() {
                let side = side_of(at, &inside);
                sides.extend(twins.get(&id).copied().or_else(|| copy(id)).map(|copy| (copy, side)));
                was_inside.extend((side == Side::Inside).then_some(id));
            }
        }
        let old = FxHashSet::from_iter(old.iter().map(|(leaf, _)| leaf.id));
        for leaf in new {
            let atoms = leaf.atoms();
            let sides = Vec::from_iter(atoms.iter().map(|atom| sides.get(&atom.id()).copied()));
            let is_all = |side| !sides.is_empty() && sides.iter().all(|it| *it == Some(side));
            if self.leaves.contains(&leaf.id)
                || !old.contains(&leaf.id) && (is_all(Side::Before) || is_all(Side::After))
            {
                self.leaves.insert(leaf.id);
                continue;
            }
            let is_inside = |side: &Option<Side>| *side == Some(Side::Inside);
            let inside = sides.iter().position(is_inside).zip(sides.iter().rposition(is_inside));
            for (at, (atom, side)) in atoms.iter().zip(sides).enumerate() {
                // An item that was inside stays so, for the writers who read it before an editor gave it to other words.
                let is_known = was_inside.contains(&atom.id())
                    || [&self.before, &self.after].iter().any(|it| holds(it, atom.id()));
                let place =
                    inside.map(|(first, last)| side_of(at, &(first..last + 1))).filter(|it| *it != Side::Inside);
                match side.filter(|_| !is_known).map(|side| place.unwrap_or(side)) {
                    Some(Side::Before) => add_run(&mut self.before, atom.id(), atom.units()),
                    Some(Side::After) => add_run(&mut self.after, atom.id(), atom.units()),
                    Some(Side::Inside) | None => {}
                }
            }
        }
    }
}

fn side_of(at: usize, inside: &Range<usize>) -> Side {
    match at {
        _ if at < inside.start => Side::Before,
        _ if at < inside.end => Side::Inside,
        _ => Side::After,
    }
}

/// The new inline elements, such as mentions, by the like ones that have gone.
fn copied_elements<'a>(old: impl Iterator<Item = &'a YElement>, new: &[&YElement]) -> FxHashMap<ItemId, ItemId> {
    let old = Vec::from_iter(old.flat_map(YElement::elements));
    let new = Vec::from_iter(new.iter().flat_map(|leaf| leaf.elements()));
    let [old_ids, new_ids] = [&old, &new].map(|all| FxHashSet::from_iter(all.iter().map(|it| it.id)));
    let mut gone = old.iter().filter(|it| !new_ids.contains(&it.id));
    let made = new.iter().filter(|it| !old_ids.contains(&it.id));
    made.filter_map(|copy| Some((gone.find(|it| it.name == copy.name && it.attrs == copy.attrs)?.id, copy.id)))
        .collect()
}

fn holds(runs: &BTreeMap<ItemId, u32>, id: ItemId) -> bool {
    let last = runs.range(..=id).next_back();
    last.is_some_and(|(start, units)| start.client == id.client && id.clock - start.clock < *units)
}

fn add_runs(runs: &mut BTreeMap<ItemId, u32>, atoms: &[Atom]) {
    for atom in atoms {
        add_run(runs, atom.id(), atom.units());
    }
}

fn add_run(runs: &mut BTreeMap<ItemId, u32>, id: ItemId, units: u32) {
    match runs.range_mut(..id).next_back() {
        Some((start, known)) if start.plus(*known) == id => *known += units,
        _ => _ = runs.insert(id, units),
    }
}

/// A range that cuts a word takes in all of it.
fn whole_words(atoms: &[Atom], Range { start, end }: Range<usize>) -> Range<usize> {
    let is_cut = |at: &usize| *at > 0 && atoms.get(*at).is_some_and(|next| atoms[at - 1].is_bound_to(next));
    let (start, end) = (start.min(atoms.len()), end.min(atoms.len()));
    (0..=start).rfind(|at| !is_cut(at)).unwrap_or(0)..(end..=atoms.len()).find(|at| !is_cut(at)).unwrap_or(end)
}

fn position(block: &YElement, caret: &Caret, schema: &Schema) -> Option<LeafPosition> {
    let mut way = block.way_to(caret.holder)?;
    let holder = way.last().map(|(parent, at)| &parent.children[*at]);
    let mut in_text = 0;
    match holder {
        Some(YChild::Text(text)) => {
            let chars = text.runs.iter().flat_map(|run| run.text.chars());
            let ends = chars.scan(0, |units, value| {
                *units += value.len_utf16() as u32;
                Some(*units)
            });
            in_text = ends.take_while(|end| *end <= caret.index).count();
        }
        Some(YChild::Element(element)) => way.push((element, caret.index as usize)),
        None => way.push((block, caret.index as usize)),
    }
    let mut leaves = 0;
    for (element, at) in way {
        let passed = element.children.iter().take(at);
        if element.is_leaf(schema) {
            let atoms = passed.map(|child| match child {
                YChild::Text(text) => text.runs.iter().map(|run| run.text.chars().count()).sum(),
                YChild::Element(_) => 1,
            });
            return Some((leaves, atoms.sum::<usize>() + in_text));
        }
        leaves +=
            passed.map(|it| if let YChild::Element(it) = it { it.leaves(schema).len() } else { 0 }).sum::<usize>();
    }
    Some((leaves, 0))
}

/// The table around a position, and the row and the place in it of the cell that holds the position or follows it.
pub fn cell_at<'a>(block: &'a YElement, caret: &Caret, schema: &Schema) -> Option<(&'a YElement, [usize; 2])> {
    let way = block.way_to(caret.holder)?;
    let table = way.iter().rposition(|(element, _)| schema.is_table(&element.name))?;
    let column = way.get(table + 1).map_or(caret.index as usize, |(_, column)| *column);
    Some((way[table].0, [way[table].1, column]))
}

/// The rectangle of cells that two positions in one table span. None if they only span words in one cell.
fn cells_between(block: &YElement, ends: [&Caret; 2], schema: &Schema) -> Option<BTreeSet<ItemId>> {
    let [(table, first), (other, last)] = [cell_at(block, ends[0], schema)?, cell_at(block, ends[1], schema)?];
    let is_beside_cell = |caret: &&Caret| table.elements().any(|row| row.id == caret.holder);
    if table.id != other.id || (first == last && !ends.iter().any(is_beside_cell)) {
        return None;
    }
    let rows = table.elements().enumerate();
    let cells = rows.flat_map(|(y, row)| row.elements().enumerate().map(move |(x, cell)| ([y, x], cell.id)));
    let cells = Vec::from_iter(cells.zip(cell_areas(&table.to_node())));
    let area = |place| cells.iter().rfind(|((at, _), _)| *at <= place).map(|(_, area)| area);
    let (first, last) = (area(first)?, area(last)?);
    let reaches = |area: &[Range<usize>; 2], axis: usize| {
        area[axis].start < first[axis].end.max(last[axis].end)
            && area[axis].end > first[axis].start.min(last[axis].start)
    };
    Some(cells.iter().filter(|(_, area)| reaches(area, 0) && reaches(area, 1)).map(|((_, id), _)| *id).collect())
}
