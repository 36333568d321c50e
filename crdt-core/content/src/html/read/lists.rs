//! Lists and toggles. Tiptap puts items in a list element, and in BlockNote each item is a block with children.

use super::Reader;
use super::flow::{Flow, adopt};
use crate::editor::blocknote::CONTAINER;
use crate::html::dom::{Dom, Element};
use crate::html::style::Property;
use crate::html::tags::{is_list, list_type};
use crate::{Child, ListKind, Marks, Node};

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
            Some(list) if list.tag() == "ol" => ListKind::Numbers,
            _ => context.and_then(|block| self.names.kind_of(&block.content().name)).unwrap_or(ListKind::Bullets),
        };
        if list.is_some_and(|list| list.attr("reversed").is_some()) {
            self.tally.lose("reversed numbering");
        }
        let number = |element: &Element, attr| element.attr(attr)?.trim().parse::<i32>().ok().map(i64::from);
        let (mut previous, mut expected) = (None, list.and_then(|list| number(list, "start")).unwrap_or(1));
        let is_item = |child: &Dom| child.is(|tag| tag == "li");
        for run in children.chunk_by(|a, b| !is_item(a) && !is_item(b)) {
            let Some(li) = run[0].element().filter(|first| first.tag() == "li") else {
                // Word and LibreOffice start a list that is to be nested in the one before with `<ul><ul>`.
                let skips_level = previous.is_none() && run.iter().any(|child| child.is(is_list));
                let follows_list =
                    flow.blocks.last().is_some_and(|last| self.names.kind_of(&last.content().name).is_some());
                if skips_level && !follows_list {
                    self.tally.lose("indentation");
                }
                self.between_items(run, previous.is_some() || skips_level && follows_list, marks, flow);
                continue;
            };
            let checked = checked(li)
                .or((plain == ListKind::Tasks).then(|| context.is_some_and(|old| old.content().is_checked())));
            let kind = self.available(if checked.is_some() { ListKind::Tasks } else { plain });
            let own = number(li, "value").filter(|_| kind == ListKind::Numbers).unwrap_or(expected);
            let opens = previous != Some(kind) || own != expected;
            let mut opening = opens.then(|| self.list_node(kind, list, li));
            // An editor numbers a list from its start alone, so one whose numbers jump becomes two.
            let follows_numbers =
                list.is_some() && flow.blocks.last().is_some_and(|last| last.content().name == self.names.item(kind));
            if let Some(opening) = opening
                .as_mut()
                .filter(|_| kind == ListKind::Numbers && (own != 1 || own != expected || follows_numbers))
            {
                opening.attrs.insert("start".to_owned(), own.into());
            }
            (previous, expected) = (Some(kind), own + 1);
            self.at_level(li, flow, |this, flow| this.item(li, kind, checked, opening, marks, flow));
        }
    }

    fn available(&mut self, kind: ListKind) -> ListKind {
        if kind == ListKind::Bullets || self.schema.has(self.names.list(kind).unwrap_or(self.names.item(kind))) {
            return kind;
        }
        self.tally.lose(if kind == ListKind::Tasks {
            "task (kept as a bullet)"
        } else {
            "numbered item (kept as a bullet)"
        });
        ListKind::Bullets
    }

    /// An empty list that `first` is the first item of. Where there are no list elements, it only carries `start`.
    fn list_node(&mut self, kind: ListKind, list: Option<&Element>, first: &Element) -> Node {
        let name = self.names.list(kind).unwrap_or(self.names.item(kind));
        let Some(list) = list else { return Node::new(name) };
        let mut node = self.node(name, list);
        let stated = [first.style(Property::ListStyle), list.style(Property::ListStyle), list.attr("type")];
        let counter = stated
            .into_iter()
            .flatten()
            .find_map(list_type)
            .filter(|counter| kind == ListKind::Numbers && *counter != "1");
        match counter {
            Some(counter) if self.schema.node(name).is_some_and(|kind| kind.attrs.contains_key("type")) => {
                node.attrs.insert("type".to_owned(), counter.into());
            }
            Some(_) => self.tally.lose("list of letters or Roman numerals (kept as numbers)"),
            None => {}
        }
        node
    }

    /// `opening` is the new list, if this item starts one.
    fn item(
        &mut self,
        li: &Element,
        kind: ListKind,
        checked: Option<bool>,
        opening: Option<Node>,
        marks: &Marks,
        flow: &mut Flow<'a>,
    ) {
        let mut item = self.node(self.names.item(kind), li);
        if let Some(checked) = checked {
            item.attrs.insert("checked".to_owned(), checked.into());
        }
        let marks = self.marks_inside(li, marks);
        let blocks = self.nested_blocks(&li.children, &marks);
        if let Some(list_name) = self.names.list(kind) {
            item.children = blocks.into_iter().map(Child::Element).collect();
            item.children.shrink_to_fit();
            match (opening, flow.blocks.last_mut()) {
                (None, Some(open)) if open.name == list_name => open.children.push(Child::Element(item)),
                (list, _) => flow.blocks.push(Node {
                    children: vec![Child::Element(item)],
                    ..list.unwrap_or_else(|| Node::new(list_name))
                }),
            }
        } else if li.first().is_some_and(|first| first.tag() == "details") && self.has_toggles() {
            flow.blocks.extend(blocks);
        } else {
            if let Some(start) = opening.as_ref().and_then(|list| list.attrs.get("start")) {
                item.attrs.insert("start".to_owned(), start.clone());
            }
            let block = self.headed_by(item, blocks);
            flow.blocks.push(block);
        }
    }

    fn has_toggles(&self) -> bool {
        self.names.has_flat_lists() && self.schema.has(self.names.item(ListKind::Toggles))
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
    fn headed_by(&mut self, head: Node, mut blocks: Vec<Node>) -> Node {
        let is_text =
            |block: &Node| block.name == CONTAINER && matches!(block.content().name.as_str(), "paragraph" | "heading");
        let mut container =
            if blocks.first().is_some_and(is_text) { blocks.remove(0) } else { Node::with(CONTAINER, paragraph()) };
        if let Some(content) = container.elements_mut().next() {
            if content.name == "heading" && head.name != "heading" {
                self.tally.lose("heading (kept as text)");
            }
            content.name = head.name;
            content.attrs = self.pool.share(std::mem::take(&mut content.attrs).into_iter().chain(head.attrs).collect());
        }
        adopt(&mut container, blocks, 1);
        container
    }

    pub(super) fn toggle(&mut self, details: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        self.end_line(flow);
        if !self.has_toggles() {
            return self.details(details, marks, flow);
        }
        let mut blocks = self.nested_blocks(&details.children, marks);
        let summary = details.first().filter(|first| first.tag() == "summary");
        if summary.is_some_and(|summary| summary.children.iter().all(Dom::is_blank)) {
            blocks.insert(0, Node::with(CONTAINER, paragraph()));
        }
        let is_heading = blocks.first().is_some_and(|first| first.content().name == "heading");
        let mut head = self.node(if is_heading { "heading" } else { self.names.item(ListKind::Toggles) }, details);
        head.attrs.extend(is_heading.then(|| ("isToggleable".to_owned(), true.into())));
        let block = self.headed_by(head, blocks);
        flow.blocks.push(block);
    }

    /// A toggle in the shape of Tiptap's Details extension, if the schema has that.
    fn details(&mut self, details: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        let parts = ["detailsSummary", "detailsContent"];
        let at = details.children.iter().position(|child| child.is(|tag| tag == "summary"));
        let Some(at) = at.filter(|_| self.schema.allows_children("details", parts)) else {
            self.tally.lose("toggle (kept its content)");
            return self.transparent(details, marks, flow);
        };
        let (summary, rest) = details.children.split_at(at + 1);
        let (summary, mut content) = (self.blocks(summary, marks, None), self.blocks(rest, marks, None));
        let mut title = Node::new(parts[0]);
        for (at, line) in self.lines(summary).into_iter().enumerate() {
            title.push_text(if at > 0 { " " } else { "" }, marks);
            line.children.into_iter().for_each(|child| title.push(child));
        }
        let is_wrapped = matches!(&content[..], [only] if only.name == parts[1]);
        let content = if is_wrapped { content.remove(0) } else { Node::with(parts[1], content) };
        let node =
            Node { children: vec![Child::Element(title), Child::Element(content)], ..self.node("details", details) };
        self.push_block(node, flow);
    }
}

/// Whether an item is done, if it is a task.
fn checked(li: &Element) -> Option<bool> {
    let stated = li.attr("data-checked").map(|state| !state.eq_ignore_ascii_case("false"));
    stated.or((li.attr("data-type") == Some("taskItem")).then_some(false))
}
