//! The widths of columns, and the plain lines that stand in for a table or for what a cell cannot hold.

use super::factory::Factory;
use crate::html::attributes::is_alignment;
use crate::html::dom::Element;
use crate::html::style::{Property, pixels};
use crate::html::tags::is_cell;
use crate::limits::MAX_COLUMNS;
use crate::{Child, ListKind, Marks, Node, Span, attrs, table};
use serde_json::Value;

/// Gives the first row's cells the widths that `<col>` tags state, or else their own. `fit` hands them down the columns.
pub(super) fn size_columns(factory: &mut Factory<'_>, element: &Element, table: &mut Node) {
    let columns = column_widths(element);
    let first_row = element.find(&|row| row.tag() == "tr");
    let mut own_widths = first_row
        .into_iter()
        .flat_map(Element::elements)
        .filter(|td| is_cell(&td.tag))
        .map(|td| td.style(Property::Width));
    let (mut x, mut shares) = (0, Vec::new());
    for cell in table.elements_mut().take(1).flat_map(Node::elements_mut) {
        let span = table::span(cell, "colspan").min(MAX_COLUMNS);
        let own = own_widths.next().flatten().filter(|_| span == 1);
        let stated: Vec<Option<&str>> = (x..x + span).map(|at| columns.get(at).copied().flatten().or(own)).collect();
        let widths: Vec<u32> =
            stated.iter().map(|width| width.and_then(pixels).map_or(0, |px| px.round() as u32)).collect();
        if widths.iter().any(|width| *width > 0) && !cell.attrs.contains_key("colwidth") {
            cell.attrs.insert("colwidth".to_owned(), Value::from(widths));
        }
        shares.extend(stated.into_iter().map(|width| width.filter(|width| width.ends_with(['%', '*']))));
        x += span;
        if x > MAX_COLUMNS {
            return;
        }
    }
    if shares.windows(2).any(|pair| pair[0] != pair[1]) {
        factory.tally.lose("relative column widths");
    }
}

/// Makes `lines` a cell's own type of text, which has no attributes. The cell takes those that all the lines share.
pub(super) fn hand_up(factory: &mut Factory<'_>, lines: &mut [Node], cell: &mut Node) {
    for name in ["textAlignment", "textColor", "backgroundColor"] {
        let stated =
            |line: &Node| line.attrs.get(name).filter(|value| *value != "left" && *value != "default").cloned();
        let mut values = lines.iter().filter(|line| !line.children.is_empty()).map(stated);
        let first = values.next().flatten();
        if values.any(|value| value != first) {
            factory.tally.lose(if is_alignment(name) { "text alignment" } else { "colour of a line in a cell" });
        } else if let Some(value) = first {
            cell.attrs.insert(name.to_owned(), value);
        }
    }
    lines.iter_mut().for_each(|line| factory.names.cell_text.clone_into(&mut line.name));
}

/// Writes the number of each numbered item in `blocks` before its text, and the state of each task.
fn spell_markers<'n>(factory: &Factory<'_>, blocks: impl Iterator<Item = &'n mut Node>, parent: &str, start: i64) {
    let start_of = |node: &Node| node.attrs.get("start").and_then(Value::as_i64);
    let mut number = start;
    for block in blocks {
        let flat_item = Some(block.content()).filter(|_| factory.names.container == Some(&block.name));
        let kind = match flat_item {
            Some(item) => factory.names.kind_of(&item.name),
            None => factory.names.kind_of(parent).filter(|_| !factory.names.has_flat_lists()),
        };
        number = if kind == Some(ListKind::Numbers) { flat_item.and_then(start_of).unwrap_or(number) } else { 0 };
        let marker = match kind {
            Some(ListKind::Numbers) => Some(format!("{number}. ")),
            Some(ListKind::Tasks) => Some(if block.content().is_checked() { "☑ " } else { "☐ " }.to_owned()),
            _ => None,
        };
        number = number.saturating_add(1);
        if let Some((text, line)) =
            marker.zip(block.elements_mut().next().filter(|line| factory.schema.is_textblock(&line.name)))
        {
            line.children.insert(0, Child::Text(Span { text, marks: Marks::new() }));
        }
        let (name, start) = (block.name.clone(), start_of(block).unwrap_or(1));
        spell_markers(factory, block.elements_mut(), &name, start);
    }
}

/// The text blocks inside `blocks`, for a place that holds nothing else.
pub(super) fn lines(factory: &mut Factory<'_>, mut blocks: Vec<Node>) -> Vec<Node> {
    let mut lines = Vec::new();
    spell_markers(factory, blocks.iter_mut(), "", 1);
    blocks.reverse();
    while let Some(block) = blocks.pop() {
        if factory.schema.holds_inline(&block) {
            if block.name != "paragraph" && block.name != factory.names.cell_text {
                factory.tally.lose(format!("{} (kept as text)", block.name));
            }
            lines.push(block);
        } else if factory.schema.is_leaf(&block.name) {
            let url = block.string("url").or_else(|| block.string("src"));
            let link = factory.link_to(&block.name, url, attrs::label(&block).as_deref());
            lines.extend(link.map(|link| Node { children: vec![Child::Text(link)], ..Node::new("paragraph") }));
        } else {
            if factory.schema.is_table(&block.name) {
                factory.tally.lose("table (kept as lines of text)");
            }
            blocks.extend(block.into_elements().rev());
        }
    }
    lines
}

/// The width that each column's `<col>` states.
fn column_widths(table: &Element) -> Vec<Option<&str>> {
    let mut columns = table.elements().filter(|child| matches!(child.tag(), "col" | "colgroup")).peekable();
    let mut widths = Vec::new();
    while let Some(column) = columns.next().filter(|_| widths.len() < MAX_COLUMNS) {
        if column.tag() == "col" || columns.peek().is_none_or(|next| next.tag() != "col") {
            let span = column.attr("span").and_then(|span| span.parse().ok()).unwrap_or(1);
            widths.extend(std::iter::repeat_n(column.style(Property::Width), usize::clamp(span, 1, MAX_COLUMNS)));
        }
    }
    widths
}
