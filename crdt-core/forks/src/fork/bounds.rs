//! What a selection leaves out of the blocks that it only partly covers.
//!
//! It names what is outside, because that outlasts an accept which rewrites all that is inside.

use crate::items::{Atom, ItemId, YChild, YElement};
use crate::layout::Caret;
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
        (start <= end && end - start < atoms.len()).then_some(start..end)
    }

    /// Also leaves out the copies that an editor has made of what is outside in a block. `copy` gives a character's.
    pub fn follow(&mut self, block: &YElement, copy: impl Fn(ItemId) -> Option<ItemId>, schema: &Schema) {
        for leaf in block.leaves(schema) {
            for atom in leaf.atoms() {
                let Some(copy) = copy(atom.id()).filter(|copy| *copy != atom.id()) else { continue };
                if holds(&self.after, atom.id()) {
                    add_run(&mut self.after, copy, atom.units());
                } else if self.leaves.contains(&leaf.id) || holds(&self.before, atom.id()) {
                    add_run(&mut self.before, copy, atom.units());
                }
            }
        }
    }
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
