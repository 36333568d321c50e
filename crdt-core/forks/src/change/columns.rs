//! A change of a table's columns also covers the rows that people have added since it was written.

use super::patch::{Hunk, Patch};
use crate::items::YElement;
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
    let resizes =
        |row: &Patch| cell_splices(row).map(|it| it.new_len() as isize - it.range().len() as isize).sum::<isize>() != 0;
    let (mut covered, mut model) = (HashSet::new(), None);
    for hunk in &table.hunks {
        match hunk {
            Hunk::Descend { index, patch } if resizes(patch) => model = Some((*index, patch)),
            Hunk::Descend { .. } => continue,
            Hunk::Splice { .. } | Hunk::Restyle { .. } => {}
        }
        covered.extend(hunk.range());
    }
    let is_plain = |row: &YElement| row.elements().all(|cell| !is_merged_cell(&cell.shell()));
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
                    let width = cell.attrs.get("colwidth").cloned();
                    *cell = empty_cell(&like, schema);
                    cell.attrs.extend(width.map(|width| ("colwidth".to_owned(), width)));
                }
            }
            hunk
        });
        Hunk::Descend { index, patch: Patch { reshape: None, hunks: hunks.collect() } }
    });
    fitted.collect()
}

/// A cell of the same type as another, with no text.
pub fn empty_cell(like: &Node, schema: &Schema) -> Node {
    let text = schema.accepted_textblock(|name| schema.may_hold(&like.name, name));
    let mut cell = Node::with(like.name.as_str(), text.map(Node::new));
    schema.fill_defaults(&mut cell);
    cell
}
