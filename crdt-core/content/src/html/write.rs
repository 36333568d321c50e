//! Nodes as plain HTML. A type that HTML lacks is a `div` or `span` with `data-type`, or `data-mark` for a mark.

use super::attributes;
use super::escape::{escape, escape_quoted, escape_reference, may_need_escape, plain_runs};
use super::style::is_color;
use crate::editor::blocknote::GROUP;
use crate::inline::{self, Inline, Mark, Text};
use crate::{Child, ListKind, Node, Schema, Scope, TableRole, attrs, mark_name};
use std::fmt::Write;

pub(crate) fn write<'a>(blocks: impl IntoIterator<Item = &'a Node>, schema: &Schema, scope: Scope) -> String {
    let mut out = String::new();
    HtmlWriter { schema, scope, one_line: false, out: &mut out }.blocks(blocks);
    out
}

pub(crate) struct HtmlWriter<'a> {
    pub schema: &'a Schema,
    pub scope: Scope,
    /// Writes no line break even in code, since a blank line would end HTML that is inside Markdown.
    pub one_line: bool,
    pub out: &'a mut String,
}

impl HtmlWriter<'_> {
    pub fn blocks<'n>(&mut self, blocks: impl IntoIterator<Item = &'n Node>) {
        // BlockNote has items but no lists.
        let mut list: Option<(&str, &str)> = None;
        for block in blocks {
            let content = block.content();
            let start = content.attrs.get("start").and_then(|start| start.as_number());
            let wanted = self.list_of(content).map(|tag| (tag, content.name.as_str()));
            if wanted != list || start.is_some() {
                list.into_iter().for_each(|(tag, _)| self.end(tag));
                match (wanted, start) {
                    (Some(("ol", _)), Some(start)) => _ = write!(self.out, "<ol start=\"{start}\">"),
                    _ => wanted.into_iter().for_each(|(tag, _)| self.out.extend(["<", tag, ">"])),
                }
                list = wanted;
            }
            self.block(block);
        }
        list.into_iter().for_each(|(tag, _)| self.end(tag));
    }

    /// The kind of list that `item` belongs to, in an editor whose items are blocks themselves.
    fn kind_of(&self, item: &Node) -> Option<ListKind> {
        let names = self.schema.editor().names();
        names.kind_of(&item.name).filter(|_| names.has_flat_lists())
    }

    fn list_of(&self, item: &Node) -> Option<&'static str> {
        self.kind_of(item).filter(|kind| *kind != ListKind::Toggles).map(list_tag)
    }

    fn block(&mut self, block: &Node) {
        let content = block.content();
        let has_nested = block.nested().next().is_some();
        if self.list_of(content).is_some() {
            self.start("li", content, &["start", "checked"]);
            if self.kind_of(content) == Some(ListKind::Tasks) {
                self.out.push_str(if content.is_checked() {
                    "<input type=\"checkbox\" checked>"
                } else {
                    "<input type=\"checkbox\">"
                });
            }
            self.wrapped(has_nested.then_some("p"), content);
            self.blocks(block.nested());
            self.end("li");
        } else if self.kind_of(content) == Some(ListKind::Toggles) {
            self.start("details", content, &[]);
            self.wrapped(Some("summary"), content);
            self.blocks(block.nested());
            self.end("details");
        } else {
            self.node(content, false);
            if has_nested {
                self.out.extend(["<div data-node-type=\"", GROUP, "\">"]);
                self.blocks(block.nested());
                self.end("div");
            }
        }
    }

    /// Writes one node. `inline` says that it sits among text.
    pub fn node(&mut self, node: &Node, inline: bool) {
        let Some(tag) = self.tag_of(node) else { return self.opaque(node, if inline { "span" } else { "div" }) };
        match tag {
            "pre" => return self.code(node),
            "img" | "video" | "audio" => return self.media(tag, node),
            "br" | "hr" => return self.start(tag, node, &[]),
            _ => self.start(tag, node, if node.name == "heading" { &["level"] } else { &[] }),
        }
        match (tag, self.only_paragraph(node)) {
            ("li" | "td" | "th", Some(paragraph)) => self.content(paragraph),
            _ => self.content(node),
        }
        self.end(tag);
    }

    fn tag_of(&self, node: &Node) -> Option<&'static str> {
        let names = self.schema.editor().names();
        Some(match (node.name.as_str(), names.has_flat_lists()) {
            (name, _) if name == "paragraph" || name == names.cell_text => "p",
            ("heading", _) => ["h1", "h2", "h3", "h4", "h5", "h6"][node.level() - 1],
            ("codeBlock", _) => "pre",
            ("hardBreak", _) => "br",
            ("image", _) if node.children.is_empty() => "img",
            (name, _) if let Some(role) = self.schema.table_role(name) => match role {
                TableRole::Table => "table",
                TableRole::Row => "tr",
                TableRole::Cell => "td",
                TableRole::HeaderCell => "th",
            },
            (name, _) if name == names.quote => "blockquote",
            (name, _) if name == names.rule => "hr",
            (name, false) if let Some(kind) = names.kind_of(name) => list_tag(kind),
            (name, false) if name == names.item(ListKind::Bullets) || name == names.item(ListKind::Tasks) => "li",
            ("video", true) => "video",
            ("audio", true) => "audio",
            _ => return None,
        })
    }

    /// The one plain paragraph of an item or a cell, whose tags a model need not pay for.
    fn only_paragraph<'n>(&self, node: &'n Node) -> Option<&'n Node> {
        let [Child::Element(only)] = node.children.as_slice() else { return None };
        let is_plain = self.tag_of(only) == Some("p") && attrs::of_node(only, self.schema).is_empty();
        (is_plain && self.scope == Scope::Block).then_some(only)
    }

    fn opaque(&mut self, node: &Node, tag: &'static str) {
        self.start(tag, node, &[]);
        let label = attrs::label(node).filter(|_| self.schema.is_leaf(&node.name));
        let url = attrs::of_node(node, self.schema).into_iter().find(|(name, _)| *name == "url");
        match url.and_then(|(_, url)| url.as_str()).filter(|_| self.scope == Scope::Document && node.name == "file") {
            Some(url) => {
                self.out.push_str("<a");
                attributes::push("href", url, self.out);
                self.out.push('>');
                escape_quoted(label.as_deref().unwrap_or(url), self.out);
                self.end("a");
            }
            None => label.into_iter().for_each(|label| escape_quoted(&label, self.out)),
        }
        self.content(node);
        self.end(tag);
    }

    fn media(&mut self, tag: &'static str, node: &Node) {
        let caption = node.string("caption").filter(|caption| !caption.is_empty() && self.scope == Scope::Document);
        self.out.push_str(if caption.is_some() { "<figure>" } else { "" });
        self.start(tag, node, &[]);
        if tag != "img" {
            self.end(tag);
        }
        if let Some(caption) = caption {
            self.out.push_str("<figcaption>");
            escape_quoted(caption, self.out);
            self.out.push_str("</figcaption></figure>");
        }
    }

    fn code(&mut self, node: &Node) {
        let language = attrs::of_node(node, self.schema).into_iter().find(|(name, _)| *name == "language");
        let is_word = |text: &&str| !text.is_empty() && !text.contains(|c: char| c <= ' ');
        let language = language.and_then(|(_, language)| language.as_str()).filter(is_word);
        self.start("pre", node, if language.is_some() { &["language"] } else { &[] });
        self.out.push_str("<code");
        language.into_iter().for_each(|language| attributes::push("class", &format!("language-{language}"), self.out));
        self.out.push('>');
        self.inlines(&inline::nest(node, |_| true), true);
        self.out.push_str("</code></pre>");
    }

    fn wrapped(&mut self, tag: Option<&str>, node: &Node) {
        tag.into_iter().for_each(|tag| self.out.extend(["<", tag, ">"]));
        self.content(node);
        tag.into_iter().for_each(|tag| self.end(tag));
    }

    fn content(&mut self, node: &Node) {
        if self.schema.holds_inline(node) {
            self.inlines(&inline::nest(node, |_| true), false);
        } else {
            self.blocks(node.elements());
        }
    }

    fn inlines(&mut self, items: &[Inline<'_>], in_code: bool) {
        for item in items {
            match item {
                Inline::Text(text) => self.text(text, in_code),
                Inline::Node(node) => self.node(node, true),
                Inline::Mark(mark, inside) => {
                    let tag = self.start_mark(*mark);
                    self.inlines(inside, in_code);
                    self.end(tag);
                }
            }
        }
    }

    fn text(&mut self, text: &Text<'_>, in_code: bool) {
        for (run, at, c) in plain_runs(&text.text, may_need_escape) {
            self.out.push_str(run);
            let needs_reference = match c {
                ' ' | '\t' if in_code => false,
                // A line break next to a tag of a code block is layout, and so is `&#13;` before one.
                '\n' if in_code => {
                    self.one_line || at == 0 || at + 1 == text.text.len() || text.text[..at].ends_with('\r')
                }
                _ => text.needs_reference(at, c, self.scope),
            };
            if needs_reference { escape_reference(c, self.out) } else { escape(c, self.out) }
        }
    }

    /// Writes a mark's start tag, and gives the tag's name.
    pub fn start_mark(&mut self, (key, value): Mark<'_>) -> &'static str {
        let stated = attrs::of_mark(key, value, self.schema);
        let color = value["stringValue"].as_str().filter(|color| is_color(color) && stated.len() == 1);
        let tag = match (key, color) {
            ("textColor" | "backgroundColor", Some(color)) => {
                let property = if key == "textColor" { "color" } else { "background-color" };
                let _ = write!(self.out, "<span style=\"{property}:{color}\">");
                return "span";
            }
            ("bold", _) => "strong",
            ("italic", _) => "em",
            ("underline", _) => "u",
            ("strike", _) => "s",
            ("code", _) => "code",
            ("link", _) if value["href"].as_str().is_some_and(|href| !href.contains('\0')) => "a",
            ("highlight", _) => "mark",
            ("subscript", _) => "sub",
            ("superscript", _) => "sup",
            _ => "span",
        };
        self.out.extend(["<", tag]);
        if tag == "span" {
            // A model has no use for the hash in the key of a mark that may overlap its own kind.
            attributes::push("data-mark", if self.scope == Scope::Block { mark_name(key) } else { key }, self.out);
        }
        attributes::write(tag, self.schema.mark(key).map(|kind| &kind.attrs), &stated, self.out);
        self.out.push('>');
        tag
    }

    /// Writes a node's start tag, without the attributes that are `implied` in another way.
    fn start(&mut self, tag: &str, node: &Node, implied: &[&str]) {
        self.out.extend(["<", tag]);
        let is_task = node.name == "taskItem" && tag == "li";
        // Tiptap knows a task only by its type, and yfork also by its state.
        if matches!(tag, "div" | "span") || node.name == "taskList" || (is_task && self.scope == Scope::Document) {
            attributes::push("data-type", &node.name, self.out);
        }
        if is_task && !node.is_checked() {
            self.out.push_str(" data-checked=\"false\"");
        }
        if matches!(tag, "video" | "audio") && self.scope == Scope::Document {
            self.out.push_str(" controls");
        }
        let mut stated = attrs::of_node(node, self.schema);
        stated.retain(|(name, _)| !implied.contains(name));
        attributes::write(tag, self.schema.node(&node.name).map(|kind| &kind.attrs), &stated, self.out);
        self.out.push('>');
    }

    fn end(&mut self, tag: &str) {
        self.out.extend(["</", tag, ">"]);
    }
}

fn list_tag(kind: ListKind) -> &'static str {
    if kind == ListKind::Numbers { "ol" } else { "ul" }
}
