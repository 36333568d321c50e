//! Makes the nodes and text that one element or one run of text stands for, without looking inside elements.

use super::flow::Flow;
use crate::bytes::find_byte;
use crate::editor::TypeNames;
use crate::editor::blocknote::{CONTAINER, GROUP};
use crate::html::attributes;
use crate::html::dom::Element;
use crate::html::tags::{has_no_text, is_common, is_heading, is_list};
use crate::tally::Tally;
use crate::{AttrsPool, Child, ListKind, Marks, Node, Schema, Scope, Span, attrs};
use serde_json::json;

pub(super) struct Factory<'a> {
    pub schema: &'a Schema,
    pub names: &'static TypeNames,
    pub scope: Scope,
    /// Lets equal marks and attributes be stored once.
    pub pool: AttrsPool,
    pub tally: &'a mut Tally,
}

impl<'a> Factory<'a> {
    pub fn skips(&mut self, element: &Element) -> bool {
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
    pub fn checkbox(&mut self, ticked: bool, marks: &Marks, flow: &mut Flow<'a>) {
        if flow.template.as_ref().is_none_or(|open| open.name != self.names.item(ListKind::Tasks)) {
            self.tally.lose("checkbox (kept as a sign)");
            flow.text(if ticked { "☑" } else { "☐" }.to_owned(), self.tally.copy(marks));
        }
    }

    /// The node type that an element names, in the way of yfork, Tiptap or BlockNote.
    pub fn declared_type(&mut self, element: &Element) -> Option<&'a str> {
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

    /// A node with the attributes that `element` states, apart from an id.
    pub fn node(&mut self, name: &str, element: &Element) -> Node {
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
    pub fn take_layout(&mut self, line: &mut Node, around: &Element) {
        if around.style.get().is_some() {
            for (name, value) in self.node(&line.name, around).attrs {
                line.attrs.entry(name).or_insert(value);
            }
        }
    }

    pub fn leaf(&mut self, name: &str, element: &Element, flow: &mut Flow<'a>) {
        let node = self.node(name, element);
        self.place(node, flow);
    }

    pub fn place(&mut self, node: Node, flow: &mut Flow<'a>) {
        if self.schema.is_inline(&node.name) { flow.inline(Child::Element(node)) } else { self.push_block(node, flow) }
    }

    pub fn push_block(&mut self, content: Node, flow: &mut Flow<'a>) {
        self.end_line(flow);
        flow.blocks.push(self.schema.block(content));
    }

    pub fn end_line(&mut self, flow: &mut Flow<'a>) {
        let children = flow.take_line();
        if !children.is_empty() {
            let mut line = Node { children, ..self.copy_template(flow) };
            if let Some(wrapper) = flow.wrapper.as_ref() {
                self.take_layout(&mut line, wrapper);
            }
            flow.push_line(line);
        }
    }

    pub fn copy_template(&mut self, flow: &Flow<'a>) -> Node {
        match &flow.template {
            Some(open) => Node { attrs: self.tally.copy(&open.attrs), ..Node::new(&open.name) },
            None => Node::new("paragraph"),
        }
    }

    /// One line break at each end of a code block is layout.
    pub fn code_text(&mut self, text: &str, marks: &Marks, flow: &mut Flow<'a>) {
        let text = text.strip_prefix('\n').filter(|_| flow.is_line_empty()).unwrap_or(text);
        let body = text.strip_suffix('\n');
        flow.text(body.unwrap_or(text).to_owned(), self.tally.copy(marks));
        if body.is_some() {
            flow.space(Span { text: "\n".to_owned(), marks: self.tally.copy(marks) });
        }
    }

    pub fn line_break(&mut self, br: &Element, flow: &mut Flow<'a>) {
        let is_layout = br.classes().any(|class| class == "ProseMirror-trailingBreak")
            || (flow.template.is_none() && flow.is_line_empty());
        if flow.preformatted {
            flow.text("\n".to_owned(), Marks::new());
        } else if !is_layout {
            flow.inline(Child::Element(self.node("hardBreak", br)));
        }
    }

    /// A model that writes no tags parts its paragraphs with blank lines.
    pub fn paragraphs(&mut self, text: &str, flow: &mut Flow<'a>) {
        for (at, line) in text.split_inclusive('\n').enumerate() {
            if at > 0 && line.ends_with('\n') && line.trim_ascii().is_empty() {
                self.end_line(flow);
            }
            self.text(line, &Marks::new(), flow);
        }
    }

    pub fn text(&mut self, text: &str, marks: &Marks, flow: &mut Flow<'a>) {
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
        // There is room for the space that often follows.
        let mut out = String::with_capacity(text.len() + 1);
        let is_unusual = |before, byte| (byte < b' ') | ((before == b' ') & (byte == b' '));
        if find_byte(0, text.as_bytes(), is_unusual).is_none() {
            return out + text;
        }
        while let Some(start) = text.bytes().position(|c| c.is_ascii_whitespace()) {
            let rest = text[start..].trim_ascii_start();
            let run = &text[start..text.len() - rest.len()];
            out.extend([&text[..start], if self.scope == Scope::Block && !run.contains('\n') { run } else { " " }]);
            text = rest;
        }
        out + text
    }

    /// An image, a video or a sound. Where the editor has no such block, a link to it stays.
    pub fn media(&mut self, element: &Element, caption: Option<String>, marks: &Marks, flow: &mut Flow<'a>) {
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
    pub fn link_to(&mut self, name: &str, url: Option<&str>, label: Option<&str>) -> Option<Span> {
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
