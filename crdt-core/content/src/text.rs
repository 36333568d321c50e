//! Nodes as bare text.

use super::{Child, Node, Schema, attrs};

/// A node's text: a line for each block inside it, a tab between the cells of a row, and the name or the formula of an
/// element that holds no text.
pub fn plain_text(node: &Node, schema: &Schema) -> String {
    write([node], schema)
}

/// A blank line parts the blocks.
pub(super) fn write<'a>(blocks: impl IntoIterator<Item = &'a Node>, schema: &Schema) -> String {
    let mut out = String::new();
    for (at, block) in blocks.into_iter().enumerate() {
        out.push_str(if at > 0 { "\n\n" } else { "" });
        push_text(block, schema, "\n", &mut out);
    }
    out
}

fn push_text(node: &Node, schema: &Schema, newline: &str, out: &mut String) {
    let (between, newline) = match node.name.as_str() {
        "hardBreak" => return out.push_str(newline),
        name if schema.is_table_row(name) => ("\t", " "),
        _ if node.children.is_empty() => return out.push_str(&attrs::label(node).unwrap_or_default()),
        _ if schema.holds_inline(node) => ("", newline),
        _ => (newline, newline),
    };
    for (at, child) in node.children.iter().enumerate() {
        out.push_str(if at > 0 { between } else { "" });
        match child {
            Child::Text(span) => out.push_str(&span.text),
            Child::Element(inner) => push_text(inner, schema, newline, out),
        }
    }
}
