//! From JSON to nodes. It comes from an editor, so it is checked and never repaired.

use super::size;
use crate::attrs::{self, make_whole};
use crate::node::overlapping_key;
use crate::tally::Tally;
use crate::{Attrs, Child, ContentError, Editor, MAX_BLOCK_NODES, MAX_DEPTH, MAX_NODES, Marks, Node, Schema, Span};
use serde::Deserialize;
use serde_json::Value;
use std::collections::HashSet;

/// A node or a mark. Other keys would be content that gets lost.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a \"type\"")]
struct Parsed {
    r#type: String,
    attrs: Option<Attrs>,
    content: Option<Vec<Parsed>>,
    text: Option<String>,
    marks: Option<Vec<Parsed>>,
}

/// Reads one block, or an array of them.
pub(crate) fn read_blocks(source: &str, schema: &Schema, tally: &mut Tally) -> Result<Vec<Node>, ContentError> {
    size::check(source, MAX_BLOCK_NODES)?;
    let parsed = if source.trim_start().starts_with('[') { parse(source)? } else { vec![parse(source)?] };
    let read = |parsed| {
        let mut block = schema.block(JsonReader { schema, tally }.node(parsed, 2)?);
        if !schema.is_block_content(&block.content().name) {
            return Err(ContentError::Unsupported(format!("{:.60} node", block.content().name)));
        }
        remove_ids(&mut block, schema, &mut |_| true);
        Ok(block)
    };
    parsed.into_iter().map(read).collect()
}

/// Reads a document's blocks. The JSON comes from an editor, so `schema` learns the custom types in it.
pub(crate) fn read_document(source: &str, schema: &mut Schema, tally: &mut Tally) -> Result<Vec<Node>, ContentError> {
    size::check(source, MAX_NODES)?;
    let top = schema.top_node().to_owned();
    let not_a_document = || ContentError::Json(format!("it must be an object whose \"type\" is \"{top}\""));
    if source.trim_start().starts_with('[') {
        return Err(not_a_document());
    }
    let mut doc = JsonReader { schema, tally }.node(parse(source)?, 0)?;
    let editor = doc.child_names().next().map(Editor::of_first_element);
    match editor {
        _ if doc.name != top => return Err(not_a_document()),
        None => return Ok(Vec::new()),
        Some(editor) if editor.names().group != schema.editor().names().group => return Err(ContentError::WrongEditor),
        Some(_) => schema.learn(&doc),
    }
    schema.check(&doc)?;
    let mut seen = HashSet::new();
    remove_ids(&mut doc, schema, &mut |id| !seen.insert(id.clone()));
    Ok(doc.into_blocks())
}

fn parse<'a, T: Deserialize<'a>>(source: &'a str) -> Result<T, ContentError> {
    serde_json::from_str(source).map_err(|error| match error.to_string() {
        message if message.starts_with("recursion limit") => ContentError::TooDeep,
        message => ContentError::Json(format!("{message:.300}")),
    })
}

fn remove_ids(node: &mut Node, schema: &Schema, unwanted: &mut impl FnMut(&Value) -> bool) {
    if schema.carries_id(&node.name) && node.attrs.get("id").is_some_and(&mut *unwanted) {
        node.attrs.remove("id");
    }
    node.elements_mut().for_each(|inner| remove_ids(inner, schema, unwanted));
}

struct JsonReader<'a> {
    schema: &'a Schema,
    tally: &'a mut Tally,
}

impl JsonReader<'_> {
    fn node(&mut self, parsed: Parsed, depth: usize) -> Result<Node, ContentError> {
        if depth > MAX_DEPTH {
            return Err(ContentError::TooDeep);
        }
        let mut node = Node { name: parsed.r#type, attrs: parsed.attrs.unwrap_or_default(), children: Vec::new() };
        node.attrs.iter_mut().for_each(|(_, value)| make_whole(value));
        if parsed.text.is_some() {
            return Err(ContentError::Json(format!(
                "a \"{:.60}\" node has \"text\" in place of \"content\"",
                node.name
            )));
        }
        if parsed.marks.is_some_and(|marks| !marks.is_empty()) {
            self.tally.lose(format!("marks on a {:.60} node", node.name));
        }
        node.attrs.retain(|name, value| !value.is_null() && self.is_safe(&node.name, name, value));
        for child in parsed.content.unwrap_or_default() {
            node.push(match child {
                Parsed { r#type, text: Some(text), marks, .. } if r#type == "text" => {
                    Child::Text(Span { text, marks: self.marks(marks.unwrap_or_default()) })
                }
                Parsed { r#type, .. } if r#type == "text" => {
                    return Err(ContentError::Json("a text node lacks \"text\"".into()));
                }
                _ => Child::Element(self.node(child, depth + 1)?),
            });
        }
        Ok(node)
    }

    fn marks(&mut self, parsed: Vec<Parsed>) -> Marks {
        let mut marks = Marks::new();
        for Parsed { r#type: name, attrs, .. } in parsed {
            let attrs = attrs.unwrap_or_default();
            if !attrs.iter().all(|(attr, value)| self.is_safe(&name, attr, value)) {
                continue;
            }
            let mut value = Value::from_iter(attrs);
            self.schema.complete_mark(&name, &mut value);
            if !self.tally.count_mark(&value) {
                continue;
            }
            let overlaps = match self.schema.has_mark(&name) {
                true => !self.schema.displaces(&name, &name),
                false => name == "comment" || marks.contains_key(&name),
            };
            marks.insert(if overlaps { overlapping_key(&name, &value) } else { name }, value);
        }
        marks
    }

    fn is_safe(&mut self, owner: &str, name: &str, value: &Value) -> bool {
        let safe = attrs::is_safe(owner, name, value);
        if !safe {
            self.tally.lose("unsafe URL");
        }
        safe
    }
}
