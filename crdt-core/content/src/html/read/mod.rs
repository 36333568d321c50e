//! From the DOM to the editor's nodes.

mod flow;
mod lists;
mod marks;
mod math;
mod tables;

use super::attributes;
use super::dom::{Dom, Element};
use super::style::Property;
use super::tags::{has_no_text, is_block, is_cell, is_common, is_heading, is_list};
use crate::editor::Names;
use crate::editor::blocknote::{CONTAINER, GROUP};
use crate::tally::Tally;
use crate::{AttrsPool, Child, ListKind, MAX_DEPTH, Marks, Node, Schema, Scope, Span, attrs};
use flow::Flow;
pub(crate) use flow::like;
use serde_json::json;

pub(super) fn blocks(
    root: &Element,
    schema: &Schema,
    scope: Scope,
    context: Option<&Node>,
    tally: &mut Tally,
) -> Vec<Node> {
    let mut reader = Reader {
        schema,
        names: schema.editor().names(),
        pool: AttrsPool::default(),
        scope,
        context,
        tally,
        nesting: 0,
    };
    let mut flow = Flow::new(schema);
    flow.context = context;
    let is_code = context.is_some_and(|context| schema.is_code(&context.content().name));
    flow.preformatted = is_code && !root.children.iter().any(|child| child.is(is_block));
    reader.children(&root.children, &Marks::new(), &mut flow, true);
    reader.end_line(&mut flow);
    flow.blocks
}

struct Reader<'a> {
    schema: &'a Schema,
    names: &'static Names,
    /// Lets equal marks and attributes be stored once.
    pool: AttrsPool,
    scope: Scope,
    context: Option<&'a Node>,
    tally: &'a mut Tally,
    /// How many BlockNote blocks enclose the place being read.
    nesting: usize,
}

impl<'a> Reader<'a> {
    /// Reads `children` as blocks. Bare text among them goes into a copy of `template`.
    fn blocks(&mut self, children: &[Dom], marks: &Marks, template: Option<Node>) -> Vec<Node> {
        let mut flow = Flow::new(self.schema);
        flow.template = template;
        self.children(children, marks, &mut flow, false);
        self.end_line(&mut flow);
        flow.blocks
    }

    fn children(&mut self, mut children: &[Dom], marks: &Marks, flow: &mut Flow<'a>, is_root: bool) {
        while let Some(child) = children.first() {
            let run =
                |test: fn(&str) -> bool| children.iter().take_while(|next| next.is(test) || next.is_blank()).count();
            let mut used = 1;
            match child {
                Dom::Literal(text) => flow.text(text.clone(), self.tally.copy(marks)),
                Dom::Text(text) if flow.preformatted => self.code_text(text, marks, flow),
                Dom::Text(text) if is_root && self.scope == Scope::Block => self.paragraphs(text, flow),
                Dom::Text(text) => self.text(text, marks, flow),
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
        self.end_line(flow);
        let mut inner = Flow::new(self.schema);
        self.nesting = level;
        read(self, &mut inner);
        self.end_line(&mut inner);
        self.nesting = outer;
        let first = flow.blocks.len();
        flow.blocks.extend(inner.blocks);
        flow.nest(first, level - outer);
    }

    fn element(&mut self, element: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        let tag = element.tag();
        if element.attrs.iter().any(|(name, _)| name.starts_with("on")) {
            self.tally.lose("event handler");
        }
        if self.skips(element) {
            return;
        }
        // Highlighters fill code with tags. Only a declared mark, such as a comment, means something there.
        let has_marks = tag != "pre" && (!flow.preformatted || element.attr("data-mark").is_some());
        let marks = &if has_marks { self.marks_inside(element, marks) } else { marks.clone() };
        if let Some(name) = self.declared_type(element) {
            return self.declared(name, element, marks, flow);
        }
        match tag {
            "br" => self.line_break(element, flow),
            _ if flow.preformatted => self.in_code(element, marks, flow),
            "math" => self.formula(element, marks, flow),
            _ if let Some(ticked) = element.checkbox() => self.checkbox(ticked, marks, flow),
            "q" | "rt" => {
                let (open, close) = if tag == "q" { ("“", "”") } else { ("(", ")") };
                flow.text(open.to_owned(), self.tally.copy(marks));
                self.transparent(element, marks, flow);
                flow.text(close.to_owned(), self.tally.copy(marks));
            }
            "img" | "video" | "audio" | "iframe" | "embed" => self.media(element, None, marks, flow),
            "a" if element.attr("data-url").is_some()
                && element.attr("data-name").is_some()
                && self.schema.has("file") =>
            {
                self.leaf("file", element, flow)
            }
            "hr" => self.leaf(self.names.rule, element, flow),
            "p" if flow.template.as_ref().is_some_and(|open| open.name != "paragraph") => {
                let mut open = self.copy_template(flow);
                self.take_layout(&mut open, element);
                self.textblock(open, element, marks, flow);
            }
            "p" => {
                let paragraph = self.node("paragraph", element);
                self.textblock(paragraph, element, marks, flow);
            }
            "pre" => self.code_block(element, flow),
            "blockquote" => self.quote(element, marks, flow),
            "details" => self.toggle(element, marks, flow),
            "figure" => self.figure(element, marks, flow),
            "table" => self.table(element, &element.children, marks, flow),
            _ if is_list(tag) => self.list(Some(element), &element.children, marks, flow),
            _ if is_heading(tag) => {
                let mut heading = self.node("heading", element);
                heading.attrs.insert("level".to_owned(), (tag.as_bytes()[1] - b'0').into());
                self.textblock(heading, element, marks, flow);
            }
            _ => self.transparent(element, marks, flow),
        }
    }

    fn skips(&mut self, element: &Element) -> bool {
        match element.tag() {
            "iframe" => return false,
            "input" if element.checkbox().is_some() => return false,
            "input" if element.attr("type") == Some("hidden") => {}
            "svg" if element.attr("aria-hidden") == Some("true") => {}
            tag @ ("script" | "svg" | "canvas" | "object" | "input" | "select") => self.tally.lose(format!("<{tag}>")),
            tag => return has_no_text(tag),
        }
        true
    }

    /// A checkbox that starts no list item. BlockNote's own is beside an item that knows its state.
    fn checkbox(&mut self, ticked: bool, marks: &Marks, flow: &mut Flow<'a>) {
        if flow.template.as_ref().is_none_or(|open| open.name != self.names.item(ListKind::Tasks)) {
            self.tally.lose("checkbox (kept as a sign)");
            flow.text(if ticked { "☑" } else { "☐" }.to_owned(), self.tally.copy(marks));
        }
    }

    /// Reads what is inside an element that is no node itself.
    fn transparent(&mut self, element: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        let is_shown_as_block =
            matches!(element.style(Property::Display), Some("block" | "list-item" | "flex" | "grid"));
        if !is_block(&element.tag) && !is_shown_as_block {
            return self.children(&element.children, marks, flow, false);
        }
        self.end_line(flow);
        let outer = std::mem::replace(&mut flow.wrapper, element.layout());
        self.children(&element.children, marks, flow, false);
        self.end_line(flow);
        flow.wrapper = outer;
    }

    /// The node type that an element names, in the way of yfork, Tiptap or BlockNote.
    fn declared_type(&mut self, element: &Element) -> Option<&'a str> {
        let schema = self.schema;
        let keys = ["data-type", "data-content-type", "data-inline-content-type", "data-node-type"];
        let Some(name) = keys.into_iter().find_map(|key| element.attr(key)) else {
            let is_custom = !is_common(&element.tag) && !matches!(element.tag(), "video" | "audio" | "text" | "doc");
            return is_custom.then(|| schema.node_names().find(|name| name.eq_ignore_ascii_case(&element.tag)))?;
        };
        let says_more =
            matches!((element.tag(), name), ("pre", "codeBlock") | ("img", "image") | ("blockquote", "quote"));
        let has_own_tag = says_more
            || is_heading(&element.tag) && name == "heading"
            || is_list(&element.tag)
            || matches!(name, "link" | "text" | "table" | "blockOuter" | CONTAINER | GROUP);
        if has_own_tag || name == schema.top_node() {
            return None;
        }
        let known = schema.node_names().find(|known| *known == name);
        if known.is_none() {
            self.tally.lose(format!("{name:.60} (kept its content)"));
        }
        known
    }

    fn declared(&mut self, name: &str, element: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        let mut node = self.node(name, element);
        if self.schema.is_leaf(name) {
            // Other programs use the same attribute on a wrapper, whose words must stay.
            let is_wrapper = attrs::of_node(&node, self.schema).is_empty()
                && element.attr("data-type").is_some()
                && element.children.iter().any(|child| !child.is_blank());
            if is_wrapper { self.transparent(element, marks, flow) } else { self.place(node, flow) }
        } else if self.schema.is_inline(name) {
            let lines = self.blocks(&element.children, marks, Some(Node::new("paragraph")));
            self.lines(lines).into_iter().flat_map(|line| line.children).for_each(|child| node.push(child));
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
            self.push_block(node, flow);
        }
    }

    /// A node with the attributes that `element` states, apart from an id.
    fn node(&mut self, name: &str, element: &Element) -> Node {
        let mut node = Node::new(name);
        if let Some(kind) = self.schema.node(name) {
            node.attrs = attributes::read(name, &kind.attrs, element, self.tally);
            node.attrs.retain(|attr, value| !value.is_null() && (attr != "id" || !self.schema.carries_id(name)));
            let is_aligned = attributes::alignment(element).is_some_and(|side| side != "left");
            let holds_text =
                self.schema.is_textblock(name) || matches!(element.tag(), "li" | "td" | "th" | "blockquote");
            if is_aligned && holds_text && !kind.attrs.keys().any(|attr| attributes::is_alignment(attr)) {
                self.tally.lose("text alignment");
            }
        }
        node.attrs = self.pool.share(node.attrs);
        node
    }

    /// Gives `line` the attributes of an element around its text, where it has none of its own.
    fn take_layout(&mut self, line: &mut Node, around: &Element) {
        if around.style.get().is_some() {
            for (name, value) in self.node(&line.name, around).attrs {
                line.attrs.entry(name).or_insert(value);
            }
        }
    }

    fn leaf(&mut self, name: &str, element: &Element, flow: &mut Flow<'a>) {
        let node = self.node(name, element);
        self.place(node, flow);
    }

    fn place(&mut self, node: Node, flow: &mut Flow<'a>) {
        if self.schema.is_inline(&node.name) { flow.inline(Child::Element(node)) } else { self.push_block(node, flow) }
    }

    fn push_block(&mut self, content: Node, flow: &mut Flow<'a>) {
        self.end_line(flow);
        flow.blocks.push(self.schema.block(content));
    }

    fn end_line(&mut self, flow: &mut Flow<'a>) {
        let children = flow.take_line();
        if !children.is_empty() {
            let mut line = Node { children, ..self.copy_template(flow) };
            if let Some(wrapper) = flow.wrapper.as_ref() {
                self.take_layout(&mut line, wrapper);
            }
            flow.push_line(line);
        }
    }

    fn copy_template(&mut self, flow: &Flow<'a>) -> Node {
        match &flow.template {
            Some(open) => Node { attrs: self.tally.copy(&open.attrs), ..Node::new(&open.name) },
            None => Node::new("paragraph"),
        }
    }

    /// Reads the inside of `element` as text blocks like `template`. A block among the text, such as an image, splits it.
    fn textblock(&mut self, template: Node, element: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        self.end_line(flow);
        let (outer, wrapper, before) = (flow.template.replace(template), flow.wrapper.take(), flow.blocks.len());
        // BlockNote exports an empty block with this placeholder.
        if !matches!(element.children.as_slice(), [Dom::Text(text)] if text == "\u{fffc}") {
            self.children(&element.children, marks, flow, false);
        }
        self.end_line(flow);
        flow.wrapper = wrapper;
        let template = std::mem::replace(&mut flow.template, outer);
        if flow.blocks.len() == before {
            flow.blocks.extend(template.map(|empty| self.schema.block(empty)));
        }
    }

    fn quote(&mut self, element: &Element, marks: &Marks, flow: &mut Flow<'a>) {
        let mut quote = self.node(self.names.quote, element);
        if self.schema.is_textblock(&quote.name) {
            self.end_line(flow);
            let (first, is_nested) =
                (flow.blocks.len(), flow.template.as_ref().is_some_and(|open| open.name == quote.name));
            self.textblock(quote, element, marks, flow);
            if is_nested || flow.blocks[first..].iter().any(|block| block.content().name != self.names.quote) {
                self.tally.lose("quote around other blocks (kept its content)");
            }
            return;
        }
        quote.children = self.blocks(&element.children, marks, None).into_iter().map(Child::Element).collect();
        self.push_block(quote, flow);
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
                self.media(media, Some(caption), marks, flow);
            }
            _ => self.transparent(figure, marks, flow),
        }
    }

    fn code_block(&mut self, pre: &Element, flow: &mut Flow<'a>) {
        let mut node = self.node("codeBlock", pre);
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

    /// One line break at each end of a code block is layout.
    fn code_text(&mut self, text: &str, marks: &Marks, flow: &mut Flow<'a>) {
        let text = text.strip_prefix('\n').filter(|_| flow.is_line_empty()).unwrap_or(text);
        let body = text.strip_suffix('\n');
        flow.text(body.unwrap_or(text).to_owned(), self.tally.copy(marks));
        if body.is_some() {
            flow.space(Span { text: "\n".to_owned(), marks: self.tally.copy(marks) });
        }
    }

    fn line_break(&mut self, br: &Element, flow: &mut Flow<'a>) {
        let is_layout = br.classes().any(|class| class == "ProseMirror-trailingBreak")
            || (flow.template.is_none() && flow.is_line_empty());
        if flow.preformatted {
            flow.text("\n".to_owned(), Marks::new());
        } else if !is_layout {
            flow.inline(Child::Element(self.node("hardBreak", br)));
        }
    }

    /// A model that writes no tags parts its paragraphs with blank lines.
    fn paragraphs(&mut self, text: &str, flow: &mut Flow<'a>) {
        for (at, line) in text.split_inclusive('\n').enumerate() {
            if at > 0 && line.ends_with('\n') && line.trim_ascii().is_empty() {
                self.end_line(flow);
            }
            self.text(line, &Marks::new(), flow);
        }
    }

    fn text(&mut self, text: &str, marks: &Marks, flow: &mut Flow<'a>) {
        let words = text.trim_ascii();
        if text.starts_with(|c: char| c.is_ascii_whitespace()) && !flow.is_line_empty() {
            let lead = &text[..text.len() - text.trim_ascii_start().len()];
            flow.space(Span { text: self.collapse(lead), marks: self.tally.copy(marks) });
        }
        if !words.is_empty() {
            flow.text(self.collapse(words), self.tally.copy(marks));
            let tail = &text[text.trim_ascii_end().len()..];
            if !tail.is_empty() {
                flow.space(Span { text: self.collapse(tail), marks: self.tally.copy(marks) });
            }
        }
    }

    /// Makes one space of each run of white space, except that a model's run within a line stays as it is.
    fn collapse(&self, mut text: &str) -> String {
        let mut out = String::with_capacity(text.len());
        while let Some(start) = text.bytes().position(|c| c.is_ascii_whitespace()) {
            let rest = text[start..].trim_ascii_start();
            let run = &text[start..text.len() - rest.len()];
            out.extend([&text[..start], if self.scope == Scope::Block && !run.contains('\n') { run } else { " " }]);
            text = rest;
        }
        out + text
    }

    /// An image, a video or a sound. Where the editor has no such block, a link to it stays.
    fn media(&mut self, element: &Element, caption: Option<String>, marks: &Marks, flow: &mut Flow<'a>) {
        let name = if element.tag() == "img" { "image" } else { element.tag() };
        let source = element.attr("src").or_else(|| element.elements().find_map(|source| source.attr("src")));
        if source.is_some_and(|url| !attrs::is_safe(name, "src", &url.into())) {
            return self.tally.lose("unsafe URL");
        }
        if !self.schema.is_leaf(name) {
            let label = element.attr("alt").or_else(|| element.attr("title")).filter(|label| !label.is_empty());
            let link = self.link_to(name, source, label);
            return link.into_iter().for_each(|link| flow.inline(Child::Text(link)));
        }
        if marks.contains_key("link") {
            self.tally.lose(format!("link around {name}"));
        }
        let mut node = self.node(name, element);
        for (attr, text) in [("src", source), ("url", source), ("caption", caption.as_deref())] {
            if let Some(text) = text {
                node.attrs.entry(attr.to_owned()).or_insert_with(|| text.into());
            }
        }
        self.place(node, flow);
    }

    /// The text that stands in for a `name` that cannot stay.
    fn link_to(&mut self, name: &str, url: Option<&str>, label: Option<&str>) -> Option<Span> {
        let url = url.filter(|url| !url.is_empty() && attrs::is_safe("link", "href", &(*url).into()));
        let kept = if url.is_some() {
            " (kept as a link)"
        } else if label.is_some() {
            " (kept as text)"
        } else {
            ""
        };
        self.tally.lose(format!("{name}{kept}"));
        let link = url.map(|url| {
            let mut value = json!({"href": url});
            self.schema.complete_mark("link", &mut value);
            ("link".to_owned(), value)
        });
        Some(Span { text: label.or(url)?.to_owned(), marks: link.into_iter().collect() })
    }
}
