//! Adds and removes whole columns before cells are compared, so that no other cell is rewritten.

use super::splice::common_ends;
use crate::change::empty_cell;
use crate::parts::{PartIndex, PartTree};
use rustc_hash::FxHashSet;
use yfork_content::{Child, Node, Schema, is_merged_cell, plain_text};

/// How many columns in a row can be told apart as added or removed. Beyond that, cells are rewritten.
const LOOK_AHEAD: usize = 16;

/// The cells of one column that hold text.
struct Column {
    head: String,
    texts: FxHashSet<String>,
}

/// Gives the table the columns of a proposal for `part`, which is the table or one of its rows.
///
/// A row that lacks a cell only empties it, unless it is the first. `may_remove` is asked about each cell that would go.
/// Says whether the table has changed.
pub fn match_columns(
    tree: &mut PartTree,
    part: PartIndex,
    proposal: &mut Node,
    may_remove: impl Fn(&PartTree, PartIndex) -> bool,
) -> bool {
    let schema = tree.schema().clone();
    let is_row = schema.is_table_row(tree.name(part)) && schema.is_table_row(&proposal.name);
    let is_table = schema.is_table(tree.name(part)) && schema.is_table(&proposal.name);
    let Some(table) = (if is_row { tree.parent(part) } else { is_table.then_some(part) }) else { return false };
    let first = tree.children(table).next();
    let old_width = if is_row { Some(part) } else { first }.map_or(0, |row| tree.children(row).count());
    let new_rows = if is_row { vec![&*proposal] } else { proposal.elements().collect() };
    let new_width = new_rows.first().map_or(0, |row| row.children.len());
    if (old_width == new_width && !is_table) || new_width == 0 || has_merged_cells(new_rows.iter().copied()) {
        return false;
    }
    let old = tree.node(part);
    if has_merged_cells(tree.node(table).elements()) {
        return false;
    }
    let old_rows = if is_row { vec![&old] } else { old.elements().collect() };
    let (old_columns, new_columns) = (columns(&old_rows, old_width, &schema), columns(&new_rows, new_width, &schema));
    let exchange = is_table.then(|| exchanged(&old_columns, &new_columns)).flatten();
    let is_exchange = exchange.is_some();
    let [gone, added] = exchange.unwrap_or_else(|| unmatched(&old_columns, &new_columns));
    let cells_of = |row| tree.children(row).enumerate().filter(|(at, _)| gone.binary_search(at).is_ok());
    let cells = Vec::from_iter(tree.children(table).flat_map(cells_of).map(|(_, cell)| cell));
    if cells.is_empty() || ((is_table || first == Some(part)) && cells.iter().all(|cell| may_remove(tree, *cell))) {
        cells.into_iter().for_each(|cell| tree.set_removed(cell, true));
        add_columns(tree, table, &added);
        return !(gone.is_empty() && added.is_empty());
    }
    if is_exchange {
        return false;
    }
    let rows = if is_row { vec![proposal] } else { proposal.elements_mut().collect() };
    for row in rows {
        for &at in &gone {
            let like = if is_row { old.elements().nth(at) } else { row.elements().last() };
            let cell = like.map(|like| Child::Element(empty_cell(like, &schema)));
            cell.into_iter().for_each(|cell| row.children.insert(at.min(row.children.len()), cell));
        }
    }
    false
}

/// Pads a new row to the width of the row `like`, or else widens their table.
pub fn match_width(tree: &mut PartTree, like: PartIndex, row: &mut Node) {
    let (schema, width) = (tree.schema().clone(), tree.children(like).count());
    let Some(table) = tree.parent(like).filter(|_| schema.is_table_row(&row.name) && row.children.len() != width)
    else {
        return;
    };
    if has_merged_cells(tree.node(table).elements().chain([&*row])) {
        return;
    }
    add_columns(tree, table, &Vec::from_iter(width..row.children.len()));
    let padding = empty_cell(&Node::new(schema.cell_type(false)), &schema);
    row.children.resize(width.max(row.children.len()), Child::Element(padding));
}

fn has_merged_cells<'a>(mut rows: impl Iterator<Item = &'a Node>) -> bool {
    rows.any(|row| row.elements().any(is_merged_cell))
}

/// `places` are in order, and count the new columns too.
fn add_columns(tree: &mut PartTree, table: PartIndex, places: &[usize]) {
    for row in Vec::from_iter(tree.children(table).take_while(|_| !places.is_empty())) {
        let mut cells = Vec::from_iter(tree.children(row));
        let Some(like) = cells.last().map(|last| Node::new(tree.name(*last))) else { continue };
        let empty = empty_cell(&like, tree.schema());
        for at in places {
            let at = cells.len().min(*at);
            cells.insert(at, tree.insert(row, cells[..at].last().copied(), empty.clone()));
        }
    }
}

fn columns(rows: &[&Node], width: usize, schema: &Schema) -> Vec<Column> {
    let mut columns = Vec::from_iter((0..width).map(|_| Column { head: String::new(), texts: FxHashSet::default() }));
    for (number, row) in rows.iter().enumerate() {
        for (column, cell) in columns.iter_mut().zip(row.elements()) {
            let text = plain_text(cell, schema);
            if number == 0 {
                column.head.clone_from(&text);
            }
            column.texts.extend(Some(text).filter(|text| !text.is_empty()));
        }
    }
    columns
}

/// The places of the old columns that go, and of the new ones that come. Only one of the two has any.
fn unmatched(old: &[Column], new: &[Column]) -> [Vec<usize>; 2] {
    if old.len() > new.len() { [unpaired(old, new), Vec::new()] } else { [Vec::new(), unpaired(new, old)] }
}

/// Like [`unmatched`], if columns go on one side of a column that stays, and others come on its other side.
fn exchanged(old: &[Column], new: &[Column]) -> Option<[Vec<usize>; 2]> {
    let is_same = |a: &Column, b: &Column| {
        a.head == b.head && 2 * a.texts.intersection(&b.texts).count() > a.texts.len().max(b.texts.len()).max(2)
    };
    let (mut places, mut passed) = ([Vec::new(), Vec::new()], [0, 0]);
    for at in 0..=old.len() {
        let mut ahead = (passed[1]..new.len()).take(LOOK_AHEAD);
        let same = old.get(at).map_or(Some(new.len()), |column| ahead.find(|it| is_same(column, &new[*it])));
        let Some(same) = same else { continue };
        for (side, between) in unmatched(&old[passed[0]..at], &new[passed[1]..same]).into_iter().enumerate() {
            places[side].extend(between.into_iter().map(|place| passed[side] + place));
        }
        passed = [at + 1, same + 1];
    }
    // A column that only moves is rewritten cell by cell, since removing it would take the text of people's new rows.
    let heads = FxHashSet::from_iter(new.iter().map(|column| &column.head));
    let moves = places[0].iter().any(|gone| heads.contains(&old[*gone].head));
    (!moves && places.iter().all(|side| !side.is_empty())).then_some(places)
}

/// The places of the columns that the wider table has and the narrower one lacks.
fn unpaired(wide: &[Column], narrow: &[Column]) -> Vec<usize> {
    let likeness = |a: &Column, b: &Column| {
        (a.head == b.head, a.texts.intersection(&b.texts).count(), common_ends(&a.head, &b.head).0)
    };
    let (mut places, mut next) = (Vec::new(), 0);
    for column in narrow {
        let spare = (wide.len() - narrow.len() - places.len()).min(LOOK_AHEAD);
        let best = (next..=next + spare).rev().max_by_key(|at| likeness(&wide[*at], column)).unwrap_or(next);
        places.extend(next..best);
        next = best + 1;
    }
    places.extend(next..wide.len());
    places
}
