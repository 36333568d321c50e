//! Tables, and the plain lines that stand in for them and for what a cell cannot hold.

use super::Reader;
use super::flow::Flow;
use crate::html::attributes::is_alignment;
use crate::html::dom::{Dom, Element};
use crate::html::style::{Property, pixels};
use crate::html::tags::is_cell;
use crate::limits::MAX_COLUMNS;
use crate::{Child, ListKind, Marks, Node, Span, attrs, table};
use serde_json::Value;

impl<'a> Reader<'a> {
    pub(super) fn table(&mut self, element: &Element, children: &[Dom], marks: &Marks, flow: &mut Flow<'a>) {
        self.end_line(flow);
        let mut table = self.node("table", element);
        self.rows(children, marks, &mut table, flow);
        if table.elements().all(|row| row.children.is_empty()) {
            return;
        }
        if self.schema.has("table") {
            self.size_columns(element, &mut table);
            return self.push_block(table, flow);
        }
        self.tally.lose("table (kept as lines of text)");
        for row in table.into_elements() {
            let mut line = Node::new("paragraph");
            for (x, cell) in row.into_elements().enumerate() {
                line.push_text(if x > 0 { " | " } else { "" }, &Marks::new());
                for (y, part) in self.lines(cell.into_elements().collect()).into_iter().enumerate() {
                    line.push_text(if y > 0 { " " } else { "" }, &Marks::new());
                    part.children.into_iter().for_each(|child| line.push(child));
                }
            }
            self.push_block(line, flow);
        }
    }

    /// Gives the first row's cells the widths that `<col>` tags state, or else their own. `fit` hands them down the columns.
    fn size_columns(&mut self, element: &Element, table: &mut Node) {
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
            let stated: Vec<Option<&str>> =
                (x..x + span).map(|at| columns.get(at).copied().flatten().or(own)).collect();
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
            self.tally.lose("relative column widths");
        }
    }

    /// Adds rows to `table`. Anything else among them, such as a caption, goes before the table.
    fn rows(&mut self, children: &[Dom], marks: &Marks, table: &mut Node, flow: &mut Flow<'a>) {
        let in_row = |child: &Dom| child.is(is_cell) || child.is_blank();
        for run in children.chunk_by(|a, b| in_row(a) && in_row(b)) {
            let row = match run[0].element() {
                _ if run.iter().any(|child| child.is(is_cell)) => self.row(&Element::default(), run, marks, flow),
                Some(tr) if tr.tag() == "tr" => self.row(tr, &tr.children, marks, flow),
                Some(section) if matches!(section.tag(), "thead" | "tbody" | "tfoot") => {
                    let marks = self.marks_inside(section, marks);
                    self.rows(&section.children, &marks, table, flow);
                    continue;
                }
                _ => {
                    flow.blocks.extend(self.blocks(run, marks, None));
                    continue;
                }
            };
            table.children.push(Child::Element(row));
        }
    }

    fn row(&mut self, tr: &Element, children: &[Dom], marks: &Marks, flow: &mut Flow<'a>) -> Node {
        let (mut row, marks) = (self.node("tableRow", tr), &self.marks_inside(tr, marks));
        row.children.reserve_exact(children.iter().filter(|child| child.is(is_cell)).count());
        for run in children.chunk_by(|a, b| !a.is(is_cell) && !b.is(is_cell)) {
            match run[0].element().filter(|first| is_cell(&first.tag)) {
                Some(td) => row.children.push(Child::Element(self.cell(td, marks))),
                None => flow.blocks.extend(self.blocks(run, marks, None)),
            }
        }
        row
    }

    fn cell(&mut self, td: &Element, marks: &Marks) -> Node {
        let mut cell =
            self.node(if td.tag() == "th" && self.schema.has("tableHeader") { "tableHeader" } else { "tableCell" }, td);
        for span in ["colspan", "rowspan"] {
            cell.attrs.entry(span.to_owned()).or_insert(1.into());
        }
        let marks = self.marks_inside(td, marks);
        let mut blocks = self.blocks(&td.children, &marks, Some(Node::new("paragraph")));
        if self.names.cell_text != "paragraph" {
            blocks = self.lines(blocks);
            self.hand_up(&mut blocks, &mut cell);
        }
        cell.attrs = self.pool.share(cell.attrs);
        cell.children = blocks.into_iter().map(Child::Element).collect();
        cell.children.shrink_to_fit();
        cell
    }

    /// Makes `lines` a cell's own type of text, which has no attributes. The cell takes those that all the lines share.
    fn hand_up(&mut self, lines: &mut [Node], cell: &mut Node) {
        for name in ["textAlignment", "textColor", "backgroundColor"] {
            let stated =
                |line: &Node| line.attrs.get(name).filter(|value| *value != "left" && *value != "default").cloned();
            let mut values = lines.iter().filter(|line| !line.children.is_empty()).map(stated);
            let first = values.next().flatten();
            if values.any(|value| value != first) {
                self.tally.lose(if is_alignment(name) { "text alignment" } else { "colour of a line in a cell" });
            } else if let Some(value) = first {
                cell.attrs.insert(name.to_owned(), value);
            }
        }
        lines.iter_mut().for_each(|line| self.names.cell_text.clone_into(&mut line.name));
    }

    /// Writes the number of each numbered item in `blocks` before its text, and the state of each task.
    fn spell_markers<'n>(&self, blocks: impl Iterator<Item = &'n mut Node>, parent: &str, start: i64) {
        let start_of = |node: &Node| node.attrs.get("start").and_then(Value::as_i64);
        let mut number = start;
        for block in blocks {
            let flat_item = Some(block.content()).filter(|_| self.names.container == Some(&block.name));
            let kind = match flat_item {
                Some(item) => self.names.kind_of(&item.name),
                None => self.names.kind_of(parent).filter(|_| !self.names.has_flat_lists()),
            };
            number = if kind == Some(ListKind::Numbers) { flat_item.and_then(start_of).unwrap_or(number) } else { 0 };
            let marker = match kind {
                Some(ListKind::Numbers) => Some(format!("{number}. ")),
                Some(ListKind::Tasks) => Some(if block.content().is_checked() { "☑ " } else { "☐ " }.to_owned()),
                _ => None,
            };
            number = number.saturating_add(1);
            if let Some((text, line)) =
                marker.zip(block.elements_mut().next().filter(|line| self.schema.is_textblock(&line.name)))
            {
                line.children.insert(0, Child::Text(Span { text, marks: Marks::new() }));
            }
            let (name, start) = (block.name.clone(), start_of(block).unwrap_or(1));
            self.spell_markers(block.elements_mut(), &name, start);
        }
    }

    /// The text blocks inside `blocks`, for a place that holds nothing else.
    pub(super) fn lines(&mut self, mut blocks: Vec<Node>) -> Vec<Node> {
        let mut lines = Vec::new();
        self.spell_markers(blocks.iter_mut(), "", 1);
        blocks.reverse();
        while let Some(block) = blocks.pop() {
            if self.schema.holds_inline(&block) {
                if block.name != "paragraph" && block.name != self.names.cell_text {
                    self.tally.lose(format!("{} (kept as text)", block.name));
                }
                lines.push(block);
            } else if self.schema.is_leaf(&block.name) {
                let url = block.string("url").or_else(|| block.string("src"));
                let link = self.link_to(&block.name, url, attrs::label(&block).as_deref());
                lines.extend(link.map(|link| Node { children: vec![Child::Text(link)], ..Node::new("paragraph") }));
            } else {
                if block.name == "table" {
                    self.tally.lose("table (kept as lines of text)");
                }
                blocks.extend(block.into_elements().rev());
            }
        }
        lines
    }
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
