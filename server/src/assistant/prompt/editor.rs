//! Describes an editor's schema as the HTML that a model is to write.

use serde_json::{Value, json};
use yfork_content::{Attrs, Editor, Format, Marks, Node, Schema, TableRole, write_block};

use crate::assistant::reading::markup;

/// Types whose HTML every model knows, and how to name them.
const PLAIN_FORMS: &[(&[&str], &str)] = &[
    (&["paragraph"], "<p>"),
    (&["heading"], "<h1> to <h6>"),
    (&["blockquote", "quote"], "<blockquote>"),
    (&["bulletList", "bulletListItem"], "<ul>"),
    (&["orderedList", "numberedListItem"], "<ol>"),
    (&["taskList"], "<ul><li data-checked=\"false\">"),
    (&["checkListItem"], "<ul><li><input type=\"checkbox\">"),
    (&["codeBlock"], "<pre><code>"),
    (&["horizontalRule", "divider"], "<hr>"),
    (&["table"], "<table>"),
    (&["image"], "<img>"),
    (&["hardBreak"], "<br>"),
    (&["bold"], "<strong>"),
    (&["italic"], "<em>"),
    (&["underline"], "<u>"),
    (&["strike"], "<s>"),
    (&["code"], "<code>"),
    (&["link"], "<a href>"),
    (&["highlight"], "<mark>"),
    (&["subscript"], "<sub>"),
    (&["superscript"], "<sup>"),
];

/// Types that come with one of those, or that no writer ever spells.
const IMPLIED: &[&str] = &["text", "listItem", "taskItem", "tableParagraph", "insertion", "deletion", "modification"];

/// Stands for any text in an example.
const ANY: &str = "...";

pub fn describe(schema: &Schema) -> String {
    let has = |name: &&str| {
        schema.has(name)
            || schema.has_mark(name)
            || (*name == "table" && schema.has(schema.table_type(TableRole::Table)))
    };
    let tags = Vec::from_iter(PLAIN_FORMS.iter().filter(|(names, _)| names.iter().any(has)).map(|(_, form)| *form));
    let lists = match schema.editor() {
        Editor::BlockNote => "Each list item is a block, and \"depth\" shows how far a block is nested.",
        _ => "A whole list is one block.",
    };
    let mut lines = vec![format!("This editor has {}. {lists}", tags.join(", "))];
    let spec = json!(schema);
    let names = schema.editor().names();
    let is_custom = |name: &&str| {
        let is_frame = *name == schema.top_node() || [names.group, names.container].contains(&Some(*name));
        !is_frame
            && schema.table_role(name).is_none()
            && !IMPLIED.contains(name)
            && !PLAIN_FORMS.iter().any(|(names, _)| names.contains(name))
    };
    let nodes = schema.node_names().filter(is_custom).map(|name| custom_node(schema, name, &spec["nodes"][name]));
    let marks = schema.mark_names().filter(is_custom).map(|name| custom_mark(schema, name, &spec["marks"][name]));
    let custom = Vec::from_iter(nodes.chain(marks));
    if !custom.is_empty() {
        lines.push(format!("It also has these, whose attributes you may leave out:\n{}", custom.join("\n")));
    }
    lines.extend(block_attributes(schema, &spec["nodes"]["paragraph"]));
    lines.join("\n")
}

fn custom_node(schema: &Schema, name: &str, spec: &Value) -> String {
    let mut node = Node { attrs: example_attrs(spec, &schema_wide_attrs(schema)), ..Node::new(name) };
    let content = spec["content"].as_str().unwrap_or_default();
    if !content.is_empty() {
        node.push_text(ANY, &Marks::new());
    }
    let is_inline = spec["inline"] == true;
    let html = if is_inline { inside_paragraph(schema, Node::with("paragraph", [node])) } else { write(schema, node) };
    let holds_blocks = !content.is_empty() && !is_inline && !schema.is_textblock(name);
    let holds = if holds_blocks { format!(" (it holds: {content})") } else { String::new() };
    format!("- {name}: {html}{holds}")
}

fn custom_mark(schema: &Schema, name: &str, spec: &Value) -> String {
    let value =
        Value::Object(example_attrs(spec, &[]).iter().map(|(key, value)| (key.clone(), value.clone())).collect());
    let mut paragraph = Node::new("paragraph");
    paragraph.push_text(ANY, &Marks::from_iter([(name.to_owned(), value)]));
    format!("- {name}: {}", inside_paragraph(schema, paragraph))
}

/// The attributes that every block has, which are described once.
fn schema_wide_attrs(schema: &Schema) -> Vec<&str> {
    schema
        .node("paragraph")
        .into_iter()
        .flat_map(|paragraph| paragraph.attrs.keys())
        .map(String::as_str)
        .filter(|name| *name != "id")
        .collect()
}

/// A value for each attribute that is not its default, since HTML leaves those out.
fn example_attrs(spec: &Value, except: &[&str]) -> Attrs {
    let attrs = spec["attrs"].as_object().into_iter().flatten().filter(|(name, _)| !except.contains(&name.as_str()));
    let examples = attrs.map(|(name, attr)| {
        let example = match &attr["default"] {
            Value::Bool(default) => json!(!default),
            Value::Number(default) => json!(default.as_i64().unwrap_or(0).saturating_add(1)),
            _ if name == "stringValue" || name.to_lowercase().ends_with("color") => json!("red"),
            _ if name.starts_with("textAlign") => json!("center"),
            _ => json!(ANY),
        };
        (name.clone(), example)
    });
    examples.collect()
}

/// How to set the attributes of a paragraph, and how to clear them.
fn block_attributes(schema: &Schema, spec: &Value) -> Option<String> {
    let attrs = example_attrs(spec, &["id"]);
    let cleared = attrs.keys().filter_map(|name| match &spec["attrs"][name]["default"] {
        _ if name.starts_with("textAlign") => Some(" style=\"text-align:left\"".to_owned()),
        Value::Null => None,
        default => {
            // The writer knows the attribute's name in HTML, but would leave out its default.
            let alone = Attrs::from_iter([(name.clone(), attrs.get(name)?.clone())]);
            let html = write(schema, Node { attrs: alone, ..Node::new("paragraph") });
            let (spelled, _) = html.strip_prefix("<p")?.split_once('=')?;
            Some(format!("{spelled}=\"{}\"", default.as_str().map_or_else(|| default.to_string(), markup::escape)))
        }
    });
    let cleared = String::from_iter(cleared);
    let set = write(schema, Node { attrs, ..Node::new("paragraph") });
    let set = markup::start_tag(&set)?;
    (!cleared.is_empty()).then(|| format!("A block takes attributes as in {set}. To clear them, write <p{cleared}>."))
}

fn write(schema: &Schema, node: Node) -> String {
    write_block(&node, schema, Format::Html)
}

fn inside_paragraph(schema: &Schema, paragraph: Node) -> String {
    let html = write(schema, paragraph);
    markup::content(&html).map_or_else(|| html.clone(), |content| html[content].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offers_only_what_the_editor_has() {
        assert!(!describe(&Schema::stock(Editor::Tiptap)).contains("<table>"));
        assert!(describe(&Schema::full(Editor::Tiptap)).contains("<table>"));
    }
}
