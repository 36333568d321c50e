//! Nodes as XML, named after the editor's types.

use super::html::{escape, may_need_escape, plain_runs};
use super::inline::{self, Inline};
use super::{Node, Schema, Scope, attrs, mark_name};
use serde_json::Value;
use std::borrow::Cow;

pub(super) fn write<'a>(nodes: impl IntoIterator<Item = &'a Node>, schema: &Schema, scope: Scope) -> String {
    let mut writer = Xml { schema, scope, out: String::new() };
    nodes.into_iter().for_each(|node| writer.item(&Inline::Node(node)));
    writer.out
}

struct Xml<'a> {
    schema: &'a Schema,
    scope: Scope,
    out: String,
}

impl Xml<'_> {
    fn item(&mut self, item: &Inline<'_>) {
        match item {
            Inline::Text(text) => self.text(&text.text, false),
            Inline::Mark((key, value), inside) => {
                self.element(mark_name(key), &attrs::of_mark(key, value, self.schema), inside)
            }
            Inline::Node(node) => {
                let mut stated = attrs::of_node(node, self.schema);
                if self.scope == Scope::Document && self.schema.carries_id(&node.name) {
                    stated.extend(node.attrs.get("id").map(|id| ("id", id)));
                }
                self.element(&node.name, &stated, &inline::nest(node, |_| true));
            }
        }
    }

    fn element(&mut self, name: &str, attrs: &[(&str, &Value)], inside: &[Inline<'_>]) {
        let name = xml_name(name);
        self.out.extend(["<", &name]);
        for (attr, value) in attrs {
            self.out.extend([" ", &xml_name(attr), "=\""]);
            self.text(&value.as_str().map_or_else(|| value.to_string(), str::to_owned), true);
            self.out.push('"');
        }
        self.out.push('>');
        inside.iter().for_each(|item| self.item(item));
        self.out.extend(["</", &name, ">"]);
    }

    fn text(&mut self, text: &str, quoted: bool) {
        for (run, _, c) in plain_runs(text, may_need_escape) {
            self.out.push_str(run);
            match c {
                '"' if quoted => self.out.push_str("&quot;"),
                '\u{a0}' | '\n' | '\t' | '\r' => self.out.push(c),
                ..' ' => self.out.push('\u{fffd}'),
                _ => escape(c, &mut self.out),
            }
        }
    }
}

/// Any client can name an element, so a name is never trusted to be well formed.
fn xml_name(name: &str) -> Cow<'_, str> {
    if !name.is_empty() && name.bytes().all(|c| c.is_ascii_alphabetic()) {
        return name.into();
    }
    let lead = (!name.starts_with(|c: char| c.is_ascii_alphabetic())).then_some('_');
    lead.into_iter().chain(name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })).collect()
}
