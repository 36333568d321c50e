//! Table geometry. Editors repair a table that is not a rectangle, each viewer in its own way.

use super::limits::MAX_COLUMNS;
use super::{Child, Node};
use serde_json::Value;
use std::ops::Range;

/// Where the cells of a table lie, once spans that overlap or stick out are cut short.
pub(super) struct Grid {
    /// Each cell's columns and number of rows, in document order.
    cells: Vec<(Range<usize>, usize)>,
    /// How many columns of each row are covered.
    covered: Vec<usize>,
    width: usize,
}

impl Grid {
    /// Gives `None` for a table that is too wide.
    pub fn of(table: &Node) -> Option<Self> {
        let height = table.elements().count();
        let mut grid = Self { cells: Vec::new(), covered: Vec::with_capacity(height), width: 1 };
        // For each column, the first row that no cell so far covers.
        let mut free_from: Vec<usize> = Vec::new();
        for (y, row) in table.elements().enumerate() {
            let mut x = 0;
            for cell in row.elements() {
                let is_free = |x: usize| free_from.get(x).is_none_or(|&from| from <= y);
                x = (x..).find(|&x| is_free(x))?;
                let end = x + (x..=MAX_COLUMNS).take(span(cell, "colspan")).take_while(|&x| is_free(x)).count();
                if end > MAX_COLUMNS {
                    return None;
                }
                let rows = span(cell, "rowspan").min(height - y);
                free_from.resize(free_from.len().max(end), 0);
                free_from[x..end].fill(y + rows);
                grid.cells.push((x..end, rows));
                x = end;
            }
            grid.covered.push(free_from.iter().filter(|&&from| from > y).count());
        }
        grid.width = free_from.len().max(1);
        Some(grid)
    }

    /// How many cells the short rows lack.
    pub fn gaps(&self) -> usize {
        self.covered.iter().map(|covered| self.width - covered).sum()
    }

    /// Makes a rectangle of the table that this grid was made from. `empty` gives a new cell, or header cell.
    pub fn square(&self, table: &mut Node, is_header: impl Fn(&Node) -> bool, empty: impl Fn(bool) -> Node) {
        for (cell, (columns, rows)) in cells_mut(table).zip(&self.cells) {
            for (name, count) in [("colspan", columns.len()), ("rowspan", *rows)] {
                if span(cell, name) != count {
                    cell.attrs.insert(name.to_owned(), count.into());
                }
            }
        }
        for (row, covered) in table.elements_mut().zip(&self.covered).filter(|(_, covered)| **covered < self.width) {
            let headers = row.elements().count() > 1 && row.elements().all(&is_header);
            let cell = Child::Element(empty(headers));
            row.children.extend(std::iter::repeat_n(cell, self.width - covered));
        }
    }
}

/// The rows and the columns that each cell of a table covers, in the order of the document.
pub fn cell_areas(table: &Node) -> Vec<[Range<usize>; 2]> {
    let rows = table.elements().enumerate().flat_map(|(y, row)| row.elements().map(move |_| y));
    let cells = Grid::of(table).map(|grid| grid.cells).unwrap_or_default();
    rows.zip(cells).map(|(y, (columns, height))| [y..y + height, columns]).collect()
}

/// Whether a cell covers several rows or columns.
pub fn is_merged_cell(cell: &Node) -> bool {
    span(cell, "colspan") > 1 || span(cell, "rowspan") > 1
}

pub(super) fn is_rectangular(table: &Node) -> bool {
    Grid::of(table).is_some_and(|grid| {
        let spans = cells(table).map(|cell| (span(cell, "colspan"), span(cell, "rowspan")));
        grid.gaps() == 0 && spans.eq(grid.cells.iter().map(|(columns, rows)| (columns.len(), *rows)))
    })
}

/// Gives every cell the width that the first sized cell of its column has.
pub(super) fn share_widths(table: &mut Node) {
    let sized = cells(table).any(|cell| cell.attrs.contains_key("colwidth"));
    let Some(grid) = sized.then(|| Grid::of(table)).flatten() else { return };
    let mut widths: Vec<Option<Value>> = vec![None; grid.width];
    for (cell, (columns, _)) in cells(table).zip(&grid.cells) {
        let own = cell.attrs.get("colwidth").and_then(Value::as_array).into_iter().flatten();
        for (x, width) in columns.clone().zip(own).filter(|(_, width)| width.as_f64().is_some_and(|px| px > 0.0)) {
            widths[x].get_or_insert_with(|| width.clone());
        }
    }
    for (cell, (columns, _)) in cells_mut(table).zip(&grid.cells) {
        let shared = &widths[columns.clone()];
        if shared.iter().any(Option::is_some) {
            let own = |at: usize| cell.attrs.get("colwidth").and_then(|own| own.get(at)).cloned();
            let merged = shared.iter().enumerate().map(|(at, px)| px.clone().or_else(|| own(at)).unwrap_or(0.into()));
            let merged = merged.collect();
            cell.attrs.insert("colwidth".to_owned(), merged);
        }
    }
}

pub(super) fn span(cell: &Node, name: &str) -> usize {
    cell.attrs.get(name).and_then(Value::as_u64).map_or(1, |span| span.max(1) as usize)
}

fn cells(table: &Node) -> impl Iterator<Item = &Node> {
    table.elements().flat_map(Node::elements)
}

fn cells_mut(table: &mut Node) -> impl Iterator<Item = &mut Node> {
    table.elements_mut().flat_map(Node::elements_mut)
}
