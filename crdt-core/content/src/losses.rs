//! What a format cannot say of a document.

use super::tally::{Dropped, Tally};
use super::{Child, Format, Node, Schema, Scope, attrs, mark_name, markdown, plain_text, viewer};

/// The attributes that Markdown has a place for, in a block that it does not write as HTML.
const MARKDOWN_ATTRS: [&str; 10] =
    ["level", "start", "checked", "language", "src", "url", "alt", "name", "title", "caption"];

/// Lists what [`write_document`](super::write_document) leaves out in this format.
pub fn export_losses(doc: &Node, schema: &Schema, format: Format) -> Vec<Dropped> {
    let mut walk = Walk { schema, format, tally: Tally::new("") };
    if format != Format::Json {
        let blocks = doc.blocks();
        for block in viewer::without_trailing_paragraph(&blocks, schema) {
            walk.node(block, format == Format::Markdown, blocks.len() > 1);
        }
    }
    walk.tally.into_dropped()
}

struct Walk<'a> {
    schema: &'a Schema,
    format: Format,
    tally: Tally,
}

impl Walk<'_> {
    /// `in_markdown` says that no block around `node` is written as HTML.
    fn node(&mut self, node: &Node, in_markdown: bool, at_top: bool) {
        let names = self.schema.editor().names();
        let is_group = names.group == Some(&node.name);
        let is_wrapper = is_group || names.container == Some(&node.name);
        let in_markdown = in_markdown && (is_wrapper || markdown::has_form(node, self.schema, Scope::Document));
        for (name, value) in &node.attrs {
            if !attrs::is_safe(&node.name, name, value) {
                self.tally.lose("unsafe URL");
            }
        }
        if self.format == Format::Text && !is_wrapper {
            self.in_text(node);
        } else if in_markdown && !is_wrapper {
            self.in_markdown(node, at_top);
        } else if in_markdown && node.nested().next().is_some() && names.kind_of(&node.content().name).is_none() {
            self.tally.lose("indentation");
        }
        for child in &node.children {
            match child {
                Child::Element(inner) => {
                    self.node(inner, in_markdown, at_top && is_wrapper && names.group != Some(&inner.name))
                }
                Child::Text(span) => span.marks.iter().for_each(|mark| self.mark(mark.0, mark.1, in_markdown)),
            }
        }
    }

    fn mark(&mut self, key: &str, value: &serde_json::Value, in_markdown: bool) {
        if value.get("href").is_some_and(|href| !attrs::is_safe(key, "href", href)) {
            self.tally.lose("unsafe URL");
        } else if self.format == Format::Text || (in_markdown && !markdown::writes_mark((key, value), self.schema)) {
            self.tally.lose(format!("{:.60} formatting", mark_name(key)));
        }
    }

    fn in_text(&mut self, node: &Node) {
        let is_part = !self.schema.is_block_content(&node.name) && !self.schema.is_inline(&node.name);
        if !is_part && !matches!(node.name.as_str(), "paragraph" | "hardBreak") {
            let kept = if plain_text(node, self.schema).is_empty() { "" } else { " (kept as text)" };
            self.tally.lose(format!("{:.60}{kept}", node.name));
        } else {
            self.attributes(node, |name| name == "checked");
        }
    }

    fn in_markdown(&mut self, node: &Node, at_top: bool) {
        let is_cell = self.schema.table_role(&node.name).is_some_and(|role| role.is_cell());
        self.attributes(node, |name| {
            MARKDOWN_ATTRS.contains(&name) || (is_cell && matches!(name, "align" | "textAlignment"))
        });
        if at_top && node.name == "paragraph" && node.children.is_empty() {
            self.tally.lose("empty paragraph");
        }
    }

    fn attributes(&mut self, node: &Node, is_kept: impl Fn(&str) -> bool) {
        for (name, _) in attrs::of_node(node, self.schema).into_iter().filter(|(name, _)| !is_kept(name)) {
            self.tally.lose(match name {
                "textAlign" | "textAlignment" | "align" => "text alignment".to_owned(),
                "textColor" | "backgroundColor" => "block colour".to_owned(),
                "width" | "height" | "previewWidth" => format!("{:.60} size", node.name),
                "colwidth" => "column width".to_owned(),
                _ => format!("{name:.60} of a {:.60}", node.name),
            });
        }
    }
}
