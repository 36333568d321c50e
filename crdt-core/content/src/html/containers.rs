//! Lists, quotes, tables and figures, which the two editors shape differently.

use super::dom::{Dom, Element};
use super::flow::{Flow, adopt};
use super::read::{Reader, is_checkbox};
use super::tags::{is_cell, is_list};
use crate::{CONTAINER, Child, Editor, Marks, Node, attrs, plain};

#[derive(Clone, Copy, PartialEq)]
enum ListKind {
    Bullets,
    Numbers,
    Tasks,
    Toggles,
}

impl ListKind {
    /// Tiptap's list and item, and BlockNote's item.
    fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Bullets => ("bulletList", "listItem", "bulletListItem"),
            Self::Numbers => ("orderedList", "listItem", "numberedListItem"),
            Self::Tasks => ("taskList", "taskItem", "checkListItem"),
            Self::Toggles => ("bulletList", "listItem", "toggleListItem"),
        }
    }

    fn of(block: &Node) -> Option<Self> {
        let all = [Self::Bullets, Self::Numbers, Self::Tasks, Self::Toggles];
        all.into_iter().find(|kind| [kind.names().0, kind.names().2].contains(&block.content().name.as_str()))
    }
}

fn paragraph() -> Option<Node> {
    Some(Node::new("paragraph"))
}

impl<'a> Reader<'a> {
    /// Reads the items of `list`. Bare items have none, and take their kind from the context.
    pub(super) fn list(&mut self, list: Option<&Element>, children: &[Dom], marks: &Marks, flow: &mut Flow<'a>) {
        self.end_line(flow);
        let context = self.context.filter(|_| list.is_none());
        let plain = match list {
            Some(list) if list.attr("data-type") == Some("taskList") => ListKind::Tasks,
            Some(list) if list.tag == "ol" => ListKind::Numbers,
            _ => context.and_then(ListKind::of).unwrap_or(ListKind::Bullets),
        };
        let mut previous = None;
        let is_item = |child: &Dom| child.is(|tag| tag == "li");
        for run in children.chunk_by(|a, b| !is_item(a) && !is_item(b)) {
            let Some(li) = run[0].element().filter(|first| first.tag == "li") else {
                self.between_items(run, previous.is_some(), marks, flow);
                continue;
            };
            let checked = checked(li)
                .or((plain == ListKind::Tasks).then(|| context.is_some_and(|old| old.content().is_checked())));
            let kind = self.available(if checked.is_some() { ListKind::Tasks } else { plain });
            let opening = (previous.replace(kind) != Some(kind)).then_some(list);
            self.at_level(li, flow, |this, flow| this.item(li, kind, checked, opening, marks, flow));
        }
    }

    fn available(&mut self, kind: ListKind) -> ListKind {
        if kind == ListKind::Bullets || self.schema.has(kind.names().0) || self.schema.has(kind.names().2) {
            return kind;
        }
        self.tally.lose(if kind == ListKind::Tasks {
            "task (kept as a bullet)"
        } else {
            "numbered item (kept as a bullet)"
        });
        ListKind::Bullets
    }

    /// `opening` is set for the first item of a run of one kind, and holds the list's tag if there is one.
    fn item(
        &mut self,
        li: &Element,
        kind: ListKind,
        checked: Option<bool>,
        opening: Option<Option<&Element>>,
        marks: &Marks,
        flow: &mut Flow<'a>,
    ) {
        let (list_name, item_name, block_name) = kind.names();
        let is_tiptap = self.editor == Editor::Tiptap;
        let mut item = self.node(if is_tiptap { item_name } else { block_name }, li);
        item.attrs.extend(checked.map(|checked| ("checked".to_owned(), checked.into())));
        let blocks = self.nested_blocks(&li.children, marks);
        let list = opening.map(|list| match list {
            Some(list) => self.node(if is_tiptap { list_name } else { block_name }, list),
            None => Node::new(list_name),
        });
        if is_tiptap {
            item.children = blocks.into_iter().map(Child::Element).collect();
            match (list, flow.blocks.last_mut()) {
                (None, Some(open)) if open.name == list_name => open.children.push(Child::Element(item)),
                (list, _) => flow.blocks.push(Node {
                    children: vec![Child::Element(item)],
                    ..list.unwrap_or_else(|| Node::new(list_name))
                }),
            }
        } else if li.first().is_some_and(|first| first.tag == "details") && self.schema.has("toggleListItem") {
            flow.blocks.extend(blocks);
        } else {
            item.attrs.extend(list.into_iter().flat_map(|list| list.attrs).filter(|(name, _)| name == "start"));
            flow.blocks.push(self.headed_by(item, blocks));
        }
    }

    /// A list directly inside a list belongs to the item before it.
    fn between_items(&mut self, run: &[Dom], follows_item: bool, marks: &Marks, flow: &mut Flow<'a>) {
        if run.iter().all(Dom::is_blank) {
            return;
        }
        let blocks = self.nested_blocks(run, marks);
        match flow.blocks.last_mut().filter(|_| follows_item) {
            Some(container) if container.name == CONTAINER => adopt(container, blocks, 1),
            Some(list) => match list.children.last_mut() {
                Some(Child::Element(item)) => item.children.extend(blocks.into_iter().map(Child::Element)),
                _ => flow.blocks.extend(blocks),
            },
            None => flow.blocks.extend(blocks),
        }
    }

    fn nested_blocks(&mut self, children: &[Dom], marks: &Marks) -> Vec<Node> {
        self.nesting += 1;
        let blocks = self.blocks(children, marks, paragraph());
        self.nesting -= 1;
        blocks
    }

    /// A BlockNote block whose content is `head` with the text of the first of `blocks`, and whose children are the rest.
    fn headed_by(&self, head: Node, mut blocks: Vec<Node>) -> Node {
        let is_text =
            |block: &Node| block.name == CONTAINER && matches!(block.content().name.as_str(), "paragraph" | "heading");
        let mut container =
            if blocks.first().is_some_and(is_text) { blocks.remove(0) } else { Node::with(CONTAINER, paragraph()) };
        if let Some(content) = container.elements_mut().next() {
            content.name = head.name;
            content.attrs.extend(head.attrs);
        }
        adopt(&mut container, blocks, 1);
        container
    }

    pub(super) fn toggle(&mut self, details: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        self.end_line(flow);
        let mut blocks = self.nested_blocks(&details.children, marks);
        let summary = details.first().filter(|first| first.tag == "summary");
        if summary.is_some_and(|summary| summary.children.iter().all(Dom::is_blank)) {
            blocks.insert(0, Node::with(CONTAINER, paragraph()));
        }
        let is_heading = blocks.first().is_some_and(|first| first.content().name == "heading");
        let mut head = self.node(if is_heading { "heading" } else { "toggleListItem" }, details);
        head.attrs.extend(is_heading.then(|| ("isToggleable".to_owned(), true.into())));
        flow.blocks.push(self.headed_by(head, blocks));
    }

    pub(super) fn quote(&mut self, element: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        if self.editor == Editor::BlockNote {
            let quote = self.node("quote", element);
            return self.textblock(quote, element, marks, flow);
        }
        let mut quote = self.node("blockquote", element);
        quote.children = self.blocks(&element.children, marks, None).into_iter().map(Child::Element).collect();
        self.push_block(quote, flow);
    }

    pub(super) fn figure(&mut self, figure: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        let parts: Vec<Option<&Element>> =
            figure.children.iter().filter(|child| !child.is_blank()).map(Dom::element).take(3).collect();
        let takes_caption = |media: &Element| {
            let name = if media.tag == "img" { "image" } else { media.tag.as_str() };
            self.schema.is_leaf(name) && self.schema.node(name).is_some_and(|kind| kind.attrs.contains_key("caption"))
        };
        match parts[..] {
            [Some(media), Some(caption)] if caption.tag == "figcaption" && takes_caption(media) => {
                let caption = plain::text(&self.blocks(&caption.children, &Marks::new(), None), self.schema);
                self.media(media, Some(caption), marks, flow);
            }
            _ => self.transparent(figure, marks, flow),
        }
    }

    pub(super) fn table(&mut self, element: &Element, children: &[Dom], marks: &Marks, flow: &mut Flow<'a>) {
        self.end_line(flow);
        let mut table = self.node("table", element);
        self.rows(children, marks, &mut table, flow);
        if table.elements().all(|row| row.children.is_empty()) {
            return;
        }
        if self.schema.has("table") {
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

    /// Adds rows to `table`. Anything else among them, such as a caption, goes before the table.
    fn rows(&mut self, children: &[Dom], marks: &Marks, table: &mut Node, flow: &mut Flow<'a>) {
        let in_row = |child: &Dom| child.is(is_cell) || child.is_blank();
        for run in children.chunk_by(|a, b| in_row(a) && in_row(b)) {
            let row = match run[0].element() {
                _ if run.iter().any(|child| child.is(is_cell)) => self.row(&Element::default(), run, marks, flow),
                Some(tr) if tr.tag == "tr" => self.row(tr, &tr.children, marks, flow),
                Some(section) if matches!(section.tag.as_str(), "thead" | "tbody" | "tfoot") => {
                    self.rows(&section.children, marks, table, flow);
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
        let mut row = self.node("tableRow", tr);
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
            self.node(if td.tag == "th" && self.schema.has("tableHeader") { "tableHeader" } else { "tableCell" }, td);
        for span in ["colspan", "rowspan"] {
            cell.attrs.entry(span.to_owned()).or_insert(1.into());
        }
        let mut blocks = self.blocks(&td.children, marks, paragraph());
        if self.editor == Editor::BlockNote {
            blocks =
                self.lines(blocks).into_iter().map(|line| Node { name: "tableParagraph".to_owned(), ..line }).collect();
        }
        cell.children = blocks.into_iter().map(Child::Element).collect();
        cell
    }

    /// The text blocks inside `blocks`, for a place that holds nothing else.
    pub(super) fn lines(&mut self, mut blocks: Vec<Node>) -> Vec<Node> {
        let mut lines = Vec::new();
        blocks.reverse();
        while let Some(block) = blocks.pop() {
            if self.schema.holds_inline(&block) {
                if !matches!(block.name.as_str(), "paragraph" | "tableParagraph") {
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

/// Whether an item is done, if it is a task.
fn checked(li: &Element) -> Option<bool> {
    if let Some(state) = li.attr("data-checked") {
        return Some(!state.eq_ignore_ascii_case("false"));
    }
    let mut openers = std::iter::successors(li.first(), |outer| outer.first()).take_while(|inner| !is_list(&inner.tag));
    let checkbox = openers
        .find(|inner| is_checkbox(inner))
        .map(|input| input.attr("checked").is_some_and(|state| state != "false"));
    checkbox.or((li.attr("data-type") == Some("taskItem")).then_some(false))
}
