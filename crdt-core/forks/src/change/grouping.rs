//! Decides which hunks of a patch are one change: those that are valid, or can be shown, only together.

use super::patch::{ChangeId, Hunk, Patch};
use crate::items::YElement;
use std::ops::Range;
use yfork_content::{Child, Schema};

/// Each try goes through all of an element's children, and a schema's rules of order concern the first few.
const MAX_TRIED_ALONE: usize = 16;

/// Gives every hunk its change. The numbers rise through the document, and may have gaps.
pub fn group(patch: &mut Patch, block: &YElement, schema: &Schema) {
    Grouper { schema, numbered: 0 }.element(patch, block);
}

struct Grouper<'a> {
    schema: &'a Schema,
    numbered: u32,
}

impl Grouper<'_> {
    fn next(&mut self) -> ChangeId {
        self.numbered += 1;
        ChangeId { number: self.numbered, revision: 0 }
    }

    /// Says whether the review has to show the element struck and a copy beside it, which makes it all one change.
    fn element(&mut self, patch: &mut Patch, element: &YElement) -> bool {
        let holds_text = self.schema.is_textblock(&element.name) || element.elements().count() < element.children.len();
        let is_copied = patch.reshape.is_some() || !self.hunks(&mut patch.hunks, element, holds_text);
        if is_copied
            || (self.schema.is_table(&element.name) && changes_columns(patch))
            || !(holds_text || self.is_each_valid_alone(&patch.hunks, element))
        {
            patch.assign(self.next());
        }
        is_copied
    }

    /// A list item must begin with a paragraph, so its first can become a heading only once another stands before it.
    fn is_each_valid_alone(&self, hunks: &[Hunk], element: &YElement) -> bool {
        let steps = Vec::from_iter(hunks.iter().filter_map(|hunk| match hunk {
            Hunk::Splice { by, insert, .. } => {
                let names =
                    insert.iter().filter_map(|it| if let Child::Element(it) = it { Some(&it.name) } else { None });
                Some((*by, hunk.range(), Vec::from_iter(names)))
            }
            Hunk::Descend { patch, .. } => Some((patch.first_change()?, hunk.range(), vec![patch.retype()?])),
            Hunk::Restyle { .. } => None,
        }));
        let changes = || steps.chunk_by(|a, b| a.0 == b.0);
        let is_valid = |change: &[(ChangeId, Range<usize>, Vec<&String>)]| {
            let mut names = Vec::from_iter(element.elements().map(|child| &child.name));
            change.iter().rev().for_each(|(_, range, new)| drop(names.splice(range.clone(), new.iter().copied())));
            self.schema.allows_children(&element.name, names)
        };
        changes().nth(1).is_none() || changes().take(MAX_TRIED_ALONE).all(is_valid)
    }

    /// Says whether the element can hold its old children and its new ones side by side.
    fn hunks(&mut self, hunks: &mut [Hunk], element: &YElement, holds_text: bool) -> bool {
        let atoms = element.atoms();
        let mut new_names: Vec<(usize, String)> = Vec::new();
        // The change that the next hunk joins if it begins by this position.
        let mut open: Option<(ChangeId, usize)> = None;
        for hunk in hunks {
            let range = hunk.range();
            let joined = open.filter(|(_, reach)| range.start <= *reach);
            let (by, insert) = match hunk {
                Hunk::Splice { by, insert, .. } => (by, &insert[..]),
                Hunk::Restyle { by, .. } => (by, &[][..]),
                Hunk::Descend { index, patch } => {
                    if let Some(child) = atoms[*index].element().filter(|child| self.element(patch, child)) {
                        new_names.push((range.end, patch.retype().unwrap_or(&child.name).clone()));
                    }
                    continue;
                }
            };
            *by = joined.map_or_else(|| self.next(), |(change, _)| change);
            let known = new_names.len();
            new_names.extend(insert.iter().filter_map(|child| match child {
                Child::Element(node) => Some((range.end, node.name.clone())),
                Child::Text(_) => None,
            }));
            // A new element in a text has to copy the characters after it, and so whatever happens to them.
            let reach = if holds_text && new_names.len() > known { usize::MAX } else { range.end };
            open = Some((*by, reach.max(joined.map_or(0, |(_, reach)| reach))));
        }
        if holds_text || new_names.is_empty() {
            return true;
        }
        let mut names = Vec::from_iter(new_names.iter().map(|(at, name)| (*at, name)));
        names.extend(element.elements().map(|child| &child.name).enumerate());
        names.sort_by_key(|(at, _)| *at);
        self.schema.allows_children(&element.name, names.into_iter().map(|(_, name)| name))
    }
}

/// Whether a table's patch adds, removes or reshapes a cell. The rows must stay equally wide.
fn changes_columns(table: &Patch) -> bool {
    let changes_cell = |hunk: &Hunk| !matches!(hunk, Hunk::Descend { patch, .. } if patch.reshape.is_none());
    table.hunks.iter().any(|row| matches!(row, Hunk::Descend { patch, .. } if patch.hunks.iter().any(changes_cell)))
}
