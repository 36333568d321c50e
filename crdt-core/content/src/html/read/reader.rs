//! Walks the DOM, and gives each element to what knows its kind.

use super::factory::Factory;
use super::flow::{Flow, adopt};
use super::{lists, marks, math, tables};
use crate::editor::TypeNames;
use crate::editor::blocknote::{CONTAINER, GROUP};
use crate::html::dom::{Dom, Element};
use crate::html::style::Property;
use crate::html::tags::{is_block, is_cell, is_heading, is_list};
use crate::tally::Tally;
use crate::{AttrsPool, Child, ListKind, MAX_DEPTH, Marks, Node, Schema, Scope, Span, TableRole, attrs};

pub(crate) fn blocks(
    root: &Element,
    schema: &Schema,
    scope: Scope,
    context: Option<&Node>,
    tally: &mut Tally,
) -> Vec<Node> {
    let names = schema.editor().names();
    let factory = Factory { schema, names, scope, pool: AttrsPool::default(), tally };
    let mut reader = HtmlReader { schema, names, factory, context, nesting: 0 };
    let mut flow = Flow::new(schema);
    flow.context = context;
    let is_code = context.is_some_and(|context| schema.is_code(&context.content().name));
    flow.preformatted = is_code && !root.children.iter().any(|child| child.is(is_block));
    reader.children(&root.children, &Marks::new(), &mut flow, true);
    reader.factory.end_line(&mut flow);
    flow.blocks
}

struct HtmlReader<'a> {
    schema: &'a Schema,
    names: &'static TypeNames,
    factory: Factory<'a>,
    /// The block that an operation replaces, or adds beside.
    context: Option<&'a Node>,
    /// How many BlockNote blocks enclose the place being read.
    nesting: usize,
}

impl<'a> HtmlReader<'a> {
    /// Reads `children` as blocks. Bare text among them goes into a copy of `template`.
    fn blocks(&mut self, children: &[Dom], marks: &Marks, template: Option<Node>) -> Vec<Node> {
        let mut flow = Flow::new(self.schema);
        flow.template = template;
        self.children(children, marks, &mut flow, false);
        self.factory.end_line(&mut flow);
        flow.blocks
    }

    fn children(&mut self, mut children: &[Dom], marks: &Marks, flow: &mut Flow<'a>, is_root: bool) {
        while let Some(child) = children.first() {
            let run =
                |test: fn(&str) -> bool| children.iter().take_while(|next| next.is(test) || next.is_blank()).count();
            let mut used = 1;
            match child {
                Dom::Literal(text) => flow.text(text.clone(), self.factory.tally.copy(marks)),
                Dom::Text(text) if flow.preformatted => self.factory.code_text(text, marks, flow),
                Dom::Text(text) if is_root && self.factory.scope == Scope::Block => self.factory.paragraphs(text, flow),
                Dom::Text(text) => self.factory.text(text, marks, flow),
                Dom::Element(element) if element.tag() == "li" && !flow.preformatted => {
                    used = run(|tag| tag == "li");
                    self.list(None, &children[..used], marks, flow);
                }
                Dom::Element(element) if (element.tag() == "tr" || is_cell(&element.tag)) && !flow.preformatted => {
                    used = run(|tag| tag == "tr" || is_cell(tag));
                    self.table(&Element::default(), &children[..used], marks, flow);
                }
                Dom::Element(element) => self.at_level(element, flow, |this, flow| this.element(element, marks, flow)),
            }
            children = &children[used..];
        }
    }

    /// Runs `read`, and nests what it adds as deep as BlockNote's export says that `element` was.
    fn at_level(&mut self, element: &Element, flow: &mut Flow<'a>, read: impl FnOnce(&mut Self, &mut Flow<'a>)) {
        let outer = self.nesting;
        let level = match element.attr("data-node-type") {
            Some(GROUP) => outer + usize::from(!flow.blocks.is_empty()),
            _ => element.attr("data-nesting-level").and_then(|level| level.parse().ok()).unwrap_or(0).min(MAX_DEPTH),
        };
        if level <= outer {
            return read(self, flow);
        }
        self.factory.end_line(flow);
        let mut inner = Flow::new(self.schema);
        self.nesting = level;
        read(self, &mut inner);
        self.factory.end_line(&mut inner);
        self.nesting = outer;
        let first = flow.blocks.len();
        flow.blocks.extend(inner.blocks);
        flow.nest(first, level - outer);
    }

    fn element(&mut self, element: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        let tag = element.tag();
        if element.attrs.iter().any(|(name, _)| name.starts_with("on")) {
            self.factory.tally.lose("event handler");
        }
        if self.factory.skips(element) {
            return;
        }
        // Highlighters fill code with tags. Only a declared mark, such as a comment, means something there.
        let has_marks = tag != "pre" && (!flow.preformatted || element.attr("data-mark").is_some());
        let marks = &if has_marks { marks::inside(&mut self.factory, element, marks) } else { marks.clone() };
        if let Some(name) = self.factory.declared_type(element) {
            return self.declared(name, element, marks, flow);
        }
        match tag {
            "br" => self.factory.line_break(element, flow),
            _ if flow.preformatted => self.in_code(element, marks, flow),
            "math" => math::formula(&mut self.factory, element, marks, flow),
            _ if let Some(ticked) = element.checkbox() => self.factory.checkbox(ticked, marks, flow),
            "q" | "rt" => {
                let (open, close) = if tag == "q" { ("“", "”") } else { ("(", ")") };
                flow.text(open.to_owned(), self.factory.tally.copy(marks));
                self.transparent(element, marks, flow);
                flow.text(close.to_owned(), self.factory.tally.copy(marks));
            }
            "img" | "video" | "audio" | "iframe" | "embed" => self.factory.media(element, None, marks, flow),
            "a" if element.attr("data-url").is_some()
                && element.attr("data-name").is_some()
                && self.schema.has("file") =>
            {
                self.factory.leaf("file", element, flow)
            }
            "hr" => self.factory.leaf(self.names.rule, element, flow),
            "p" if flow.template.as_ref().is_some_and(|open| open.name != "paragraph") => {
                let mut open = self.factory.copy_template(flow);
                self.factory.take_layout(&mut open, element);
                self.textblock(open, element, marks, flow);
            }
            "p" => {
                let paragraph = self.factory.node("paragraph", element);
                self.textblock(paragraph, element, marks, flow);
            }
            "pre" => self.code_block(element, flow),
            "blockquote" => self.quote(element, marks, flow),
            "details" => self.toggle(element, marks, flow),
            "figure" => self.figure(element, marks, flow),
            "table" => self.table(element, &element.children, marks, flow),
            _ if is_list(tag) => self.list(Some(element), &element.children, marks, flow),
            _ if is_heading(tag) => {
                let mut heading = self.factory.node("heading", element);
                heading.attrs.insert("level".to_owned(), (tag.as_bytes()[1] - b'0').into());
                self.textblock(heading, element, marks, flow);
            }
            _ => self.transparent(element, marks, flow),
        }
    }

    /// Reads what is inside an element that is no node itself.
    fn transparent(&mut self, element: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        let is_shown_as_block =
            matches!(element.style(Property::Display), Some("block" | "list-item" | "flex" | "grid"));
        if !is_block(&element.tag) && !is_shown_as_block {
            return self.children(&element.children, marks, flow, false);
        }
        self.factory.end_line(flow);
        let outer = std::mem::replace(&mut flow.wrapper, element.layout());
        self.children(&element.children, marks, flow, false);
        self.factory.end_line(flow);
        flow.wrapper = outer;
    }

    fn declared(&mut self, name: &str, element: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        let mut node = self.factory.node(name, element);
        if self.schema.is_leaf(name) {
            // Other programs use the same attribute on a wrapper, whose words must stay.
            let is_wrapper = attrs::of_node(&node, self.schema).is_empty()
                && element.attr("data-type").is_some()
                && element.children.iter().any(|child| !child.is_blank());
            if is_wrapper { self.transparent(element, marks, flow) } else { self.factory.place(node, flow) }
        } else if self.schema.is_inline(name) {
            let lines = self.blocks(&element.children, marks, Some(Node::new("paragraph")));
            tables::lines(&mut self.factory, lines)
                .into_iter()
                .flat_map(|line| line.children)
                .for_each(|child| node.push(child));
            flow.inline(Child::Element(node));
        } else if self.schema.is_textblock(name) {
            // BlockNote surrounds a block's text with tags and controls of its own.
            let is_text = |inner: &&Element| inner.classes().any(|class| class == "bn-inline-content");
            let inner =
                element.elements().flat_map(|child| std::iter::once(child).chain(child.elements())).find(is_text);
            let outer = std::mem::replace(&mut flow.preformatted, inner.is_some() && self.schema.is_code(name));
            self.textblock(node, inner.unwrap_or(element), marks, flow);
            flow.preformatted = outer;
        } else {
            node.children = self.blocks(&element.children, marks, None).into_iter().map(Child::Element).collect();
            self.factory.push_block(node, flow);
        }
    }

    /// Reads the inside of `element` as text blocks like `template`. A block among the text, such as an image, splits it.
    fn textblock(&mut self, template: Node, element: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        self.factory.end_line(flow);
        let (outer, wrapper, before) = (flow.template.replace(template), flow.wrapper.take(), flow.blocks.len());
        // BlockNote exports an empty block with this placeholder.
        if !matches!(element.children.as_slice(), [Dom::Text(text)] if text == "\u{fffc}") {
            self.children(&element.children, marks, flow, false);
        }
        self.factory.end_line(flow);
        flow.wrapper = wrapper;
        let template = std::mem::replace(&mut flow.template, outer);
        if flow.blocks.len() == before {
            flow.blocks.extend(template.map(|empty| self.schema.block(empty)));
        }
    }

    fn quote(&mut self, element: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        let mut quote = self.factory.node(self.names.quote, element);
        if self.schema.is_textblock(&quote.name) {
            self.factory.end_line(flow);
            let (first, is_nested) =
                (flow.blocks.len(), flow.template.as_ref().is_some_and(|open| open.name == quote.name));
            self.textblock(quote, element, marks, flow);
            if is_nested || flow.blocks[first..].iter().any(|block| block.content().name != self.names.quote) {
                self.factory.tally.lose("quote around other blocks (kept its content)");
            }
            return;
        }
        quote.children = self.blocks(&element.children, marks, None).into_iter().map(Child::Element).collect();
        self.factory.push_block(quote, flow);
    }

    fn figure(&mut self, figure: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        let parts: Vec<Option<&Element>> =
            figure.children.iter().filter(|child| !child.is_blank()).map(Dom::element).take(3).collect();
        let takes_caption = |media: &Element| {
            let name = if media.tag() == "img" { "image" } else { media.tag() };
            self.schema.is_leaf(name) && self.schema.node(name).is_some_and(|kind| kind.attrs.contains_key("caption"))
        };
        match parts[..] {
            [Some(media), Some(caption)] if caption.tag() == "figcaption" && takes_caption(media) => {
                let caption = crate::text::write(&self.blocks(&caption.children, &Marks::new(), None), self.schema);
                self.factory.media(media, Some(caption), marks, flow);
            }
            _ => self.transparent(figure, marks, flow),
        }
    }

    fn code_block(&mut self, pre: &Element, flow: &mut Flow<'a>) {
        let mut node = self.factory.node("codeBlock", pre);
        let code = pre.only().filter(|only| only.tag() == "code");
        let mut classes = code.into_iter().chain([pre]).flat_map(Element::classes);
        let named = classes.find_map(|class| class.strip_prefix("language-").or_else(|| class.strip_prefix("lang-")));
        if let Some(language) = named.or_else(|| code?.attr("data-language")) {
            node.attrs.insert("language".to_owned(), language.into());
        }
        flow.preformatted = true;
        self.textblock(node, code.unwrap_or(pre), &Marks::new(), flow);
        flow.preformatted = false;
    }

    fn in_code(&mut self, element: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        self.children(&element.children, marks, flow, false);
        if is_block(&element.tag) {
            flow.space(Span { text: "\n".to_owned(), marks: Marks::new() });
        }
    }

    /// Reads the items of `list`. Bare items have none, and take their kind from the context.
    fn list(&mut self, list: Option<&Element>, children: &[Dom], marks: &Marks, flow: &mut Flow<'a>) {
        self.factory.end_line(flow);
        let context = self.context.filter(|_| list.is_none());
        let plain = match list {
            Some(list) if list.attr("data-type") == Some("taskList") => ListKind::Tasks,
            Some(list) if list.tag() == "ol" => ListKind::Numbers,
            _ => context.and_then(|block| self.names.kind_of(&block.content().name)).unwrap_or(ListKind::Bullets),
        };
        if list.is_some_and(|list| list.attr("reversed").is_some()) {
            self.factory.tally.lose("reversed numbering");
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
                    self.factory.tally.lose("indentation");
                }
                self.between_items(run, previous.is_some() || skips_level && follows_list, marks, flow);
                continue;
            };
            let checked = lists::checked(li)
                .or((plain == ListKind::Tasks).then(|| context.is_some_and(|old| old.content().is_checked())));
            let kind = lists::available(&mut self.factory, if checked.is_some() { ListKind::Tasks } else { plain });
            let own = number(li, "value").filter(|_| kind == ListKind::Numbers).unwrap_or(expected);
            let opens = previous != Some(kind) || own != expected;
            let mut opening = opens.then(|| lists::list_node(&mut self.factory, kind, list, li));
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
        let mut item = self.factory.node(self.names.item(kind), li);
        if let Some(checked) = checked {
            item.attrs.insert("checked".to_owned(), checked.into());
        }
        let marks = marks::inside(&mut self.factory, li, marks);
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
        } else if li.first().is_some_and(|first| first.tag() == "details") && lists::has_toggles(&self.factory) {
            flow.blocks.extend(blocks);
        } else {
            if let Some(start) = opening.as_ref().and_then(|list| list.attrs.get("start")) {
                item.attrs.insert("start".to_owned(), start.clone());
            }
            let block = lists::headed_by(&mut self.factory, item, blocks);
            flow.blocks.push(block);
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
        let blocks = self.blocks(children, marks, lists::paragraph());
        self.nesting -= 1;
        blocks
    }

    fn toggle(&mut self, details: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        self.factory.end_line(flow);
        if !lists::has_toggles(&self.factory) {
            return self.details(details, marks, flow);
        }
        let mut blocks = self.nested_blocks(&details.children, marks);
        let summary = details.first().filter(|first| first.tag() == "summary");
        if summary.is_some_and(|summary| summary.children.iter().all(Dom::is_blank)) {
            blocks.insert(0, Node::with(CONTAINER, lists::paragraph()));
        }
        let is_heading = blocks.first().is_some_and(|first| first.content().name == "heading");
        let mut head =
            self.factory.node(if is_heading { "heading" } else { self.names.item(ListKind::Toggles) }, details);
        head.attrs.extend(is_heading.then(|| ("isToggleable".to_owned(), true.into())));
        let block = lists::headed_by(&mut self.factory, head, blocks);
        flow.blocks.push(block);
    }

    /// A toggle in the shape of Tiptap's Details extension, if the schema has that.
    fn details(&mut self, details: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        let parts = ["detailsSummary", "detailsContent"];
        let at = details.children.iter().position(|child| child.is(|tag| tag == "summary"));
        let Some(at) = at.filter(|_| self.schema.allows_children("details", parts)) else {
            self.factory.tally.lose("toggle (kept its content)");
            return self.transparent(details, marks, flow);
        };
        let (summary, rest) = details.children.split_at(at + 1);
        let (summary, mut content) = (self.blocks(summary, marks, None), self.blocks(rest, marks, None));
        let mut title = Node::new(parts[0]);
        for (at, line) in tables::lines(&mut self.factory, summary).into_iter().enumerate() {
            title.push_text(if at > 0 { " " } else { "" }, marks);
            line.children.into_iter().for_each(|child| title.push(child));
        }
        let is_wrapped = matches!(&content[..], [only] if only.name == parts[1]);
        let content = if is_wrapped { content.remove(0) } else { Node::with(parts[1], content) };
        let node = Node {
            children: vec![Child::Element(title), Child::Element(content)],
            ..self.factory.node("details", details)
        };
        self.factory.push_block(node, flow);
    }

    fn table(&mut self, element: &Element, children: &[Dom], marks: &Marks, flow: &mut Flow<'a>) {
        self.factory.end_line(flow);
        let mut table = self.factory.node(self.schema.table_type(TableRole::Table), element);
        self.rows(children, marks, &mut table, flow);
        if table.elements().all(|row| row.children.is_empty()) {
            return;
        }
        if self.schema.has(&table.name) {
            tables::size_columns(&mut self.factory, element, &mut table);
            return self.factory.push_block(table, flow);
        }
        self.factory.tally.lose("table (kept as lines of text)");
        for row in table.into_elements() {
            let mut line = Node::new("paragraph");
            for (x, cell) in row.into_elements().enumerate() {
                line.push_text(if x > 0 { " | " } else { "" }, &Marks::new());
                for (y, part) in
                    tables::lines(&mut self.factory, cell.into_elements().collect()).into_iter().enumerate()
                {
                    line.push_text(if y > 0 { " " } else { "" }, &Marks::new());
                    part.children.into_iter().for_each(|child| line.push(child));
                }
            }
            self.factory.push_block(line, flow);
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
                    let marks = marks::inside(&mut self.factory, section, marks);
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
        let (mut row, marks) = (
            self.factory.node(self.schema.table_type(TableRole::Row), tr),
            &marks::inside(&mut self.factory, tr, marks),
        );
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
        let mut cell = self.factory.node(self.schema.cell_type(td.tag() == "th"), td);
        for span in ["colspan", "rowspan"] {
            cell.attrs.entry(span.to_owned()).or_insert(1.into());
        }
        let marks = marks::inside(&mut self.factory, td, marks);
        let mut blocks = self.blocks(&td.children, &marks, Some(Node::new("paragraph")));
        if self.names.cell_text != "paragraph" {
            blocks = tables::lines(&mut self.factory, blocks);
            tables::hand_up(&mut self.factory, &mut blocks, &mut cell);
        }
        cell.attrs = self.factory.pool.share(cell.attrs);
        cell.children = blocks.into_iter().map(Child::Element).collect();
        cell.children.shrink_to_fit();
        cell
    }
}
