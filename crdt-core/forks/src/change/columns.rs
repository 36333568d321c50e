//! Keeps a table's rows equally wide when people add to it. A change of its columns also covers their new rows, and
//! a suggested row gets an empty cell in their new columns.

use super::patch::{Hunk, Patch};
use crate::items::{ItemId, YElement};
use rustc_hash::FxHashMap;
use std::collections::HashSet;
use yfork_content::{Child, Node, Schema, is_merged_cell};

/// Extends a patch, so that every row of its tables gains and loses the same cells.
pub fn take_in_rows(patch: &mut Patch, element: &YElement, schema: &Schema) {
    if patch.hunks.is_empty() || element.is_leaf(schema) {
        return;
    }
    let children = Vec::from_iter(element.elements());
    for hunk in &mut patch.hunks {
        if let Hunk::Descend { index, patch } = hunk {
            children.get(*index).into_iter().for_each(|child| take_in_rows(patch, child, schema));
        }
    }
    if schema.is_table(&element.name) {
        for hunk in missing_rows(patch, &children, schema) {
            patch.absorb(Patch { reshape: None, hunks: vec![hunk] });
        }
    }
}

fn cell_splices(row: &Patch) -> impl Iterator<Item = &Hunk> {
    row.hunks.iter().filter(|hunk| matches!(hunk, Hunk::Splice { .. }))
}

fn missing_rows(table: &Patch, rows: &[&YElement], schema: &Schema) -> Vec<Hunk> {
    let resizes = |row: &Patch| cell_splices(row).any(|it| it.new_len() != it.range().len());
    let (mut covered, mut model) = (HashSet::new(), None);
    for hunk in &table.hunks {
        match hunk {
            Hunk::Descend { index, patch } if resizes(patch) => model = Some((*index, patch)),
            Hunk::Descend { .. } => continue,
            Hunk::Splice { .. } | Hunk::Restyle { .. } => {}
        }
        covered.extend(hunk.range());
    }
    let Some((model, patch)) = model.filter(|(index, _)| is_plain(rows[*index])) else { return Vec::new() };
    let lacks = |(index, row): &(usize, &&YElement)| {
        !covered.contains(index) && row.children.len() == rows[model].children.len() && is_plain(row)
    };
    let fitted = rows.iter().enumerate().filter(lacks).map(|(index, row)| {
        let hunks = cell_splices(patch).cloned().map(|mut hunk| {
            if let Hunk::Splice { insert, .. } = &mut hunk {
                let like = row.elements().last().map(YElement::to_node).unwrap_or_default();
                for cell in insert {
                    let Child::Element(cell) = cell else { continue };
                    *cell = empty_cell_under(cell, &like, schema);
                }
            }
            hunk
        });
        Hunk::Descend { index, patch: Patch { reshape: None, hunks: hunks.collect() } }
    });
    fitted.collect()
}

/// The rows to insert into a table, with an empty cell in each column that it has gained between `then` and `now`.
pub fn take_in_columns(rows: &[Child], then: &YElement, now: &YElement, schema: &Schema) -> Vec<Child> {
    let mut rows = rows.to_vec();
    let old_rows = FxHashMap::from_iter(then.elements().filter(|row| is_plain(row)).map(|row| (row.id, row)));
    let model = now.elements().filter(|row| is_plain(row)).find_map(|row| Some((*old_rows.get(&row.id)?, row)));
    let Some((old, new)) = model else { return rows };
    let old_cells = HashSet::<ItemId>::from_iter(old.elements().map(|cell| cell.id));
    let gained = Vec::from_iter(new.elements().enumerate().filter(|(_, cell)| !old_cells.contains(&cell.id)));
    for row in &mut rows {
        let Child::Element(row) = row else { continue };
        let lacks_them =
            row.children.len() == old_cells.len() && row.children.len() + gained.len() == new.children.len();
        let Some(like) = row.elements().last().filter(|_| lacks_them).cloned() else { continue };
        for (at, cell) in &gained {
            row.children.insert(*at, Child::Element(empty_cell_under(&cell.shell(), &like, schema)));
        }
    }
    rows
}

fn is_plain(row: &YElement) -> bool {
    row.elements().all(|cell| !is_merged_cell(&cell.shell()))
}

/// An empty cell of the type of `like`, for the column that `above` is in.
fn empty_cell_under(above: &Node, like: &Node, schema: &Schema) -> Node {
    let mut cell = empty_cell(like, schema);
    cell.attrs.extend(above.attrs.get("colwidth").map(|width| ("colwidth".to_owned(), width.clone())));
    cell
}

/// A cell of the same type as another, with no text.
pub fn empty_cell(like: &Node, schema: &Schema) -> Node {
    let text = schema.accepted_textblock(|name| schema.may_hold(&like.name, name));
    let mut cell = Node::with(like.name.as_str(), text.map(Node::new));
    schema.fill_defaults(&mut cell);
    cell
}
