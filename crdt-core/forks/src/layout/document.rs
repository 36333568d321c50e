//! Whole documents: read from a Y.Doc or from a stored log, and written as one update.

use super::detect::{Root, choose, layout_of};
use super::error::LayoutError;
use super::json::{DataReader, read_stored_data};
use super::text;
use super::types::LiveTypes;
use rand::Rng;
use serde_json::{Value, json};
use yfork_content::{Child, Editor, Marks, Node, Schema};
use yfork_yjs::history::Past;
use yrs::{Doc, Transact};

const TOP_NODE: &str = "doc";

/// Reads the whole document. One that nobody has edited has no children.
pub fn read(doc: &Doc, root: &Root) -> Result<Node, LayoutError> {
    let children = match root.editor {
        Editor::Json => {
            vec![Child::Element(as_code(within(DataReader::default().top(&doc.transact()).to_json(), root)))]
        }
        Editor::Text => text::read(&LiveTypes::new(doc), &root.fragment)?,
        editor => layout_of(editor).open(doc, &root.fragment).read_all()?,
    };
    Ok(Node { children, ..Node::new(TOP_NODE) })
}

/// Finds the editor's content as [`locate`](super::locate) does, and reads it as [`read`] does.
pub fn read_past(past: &Past, fragment: Option<&str>, editor: Option<Editor>) -> Result<(Root, Node), LayoutError> {
    let root = choose(past, fragment, editor)?;
    let children = match root.editor {
        Editor::Json => vec![Child::Element(as_code(data_in(past, &root)))],
        Editor::Text => text::read(past, &root.fragment)?,
        editor => layout_of(editor).read_stored(past, &root.fragment)?,
    };
    Ok((root, Node { children, ..Node::new(TOP_NODE) }))
}

/// An object of the roots, if the content is JSON.
pub fn read_past_data(past: &Past, root: &Root) -> Option<Value> {
    (root.editor == Editor::Json).then(|| data_in(past, root))
}

fn data_in(past: &Past, root: &Root) -> Value {
    within(read_stored_data(past).into(), root)
}

/// Those of the roots that a place names, with all keys in order.
fn within(mut data: Value, root: &Root) -> Value {
    let is_named = |name: &String| root.fragment.is_empty() || *name == root.fragment;
    data.as_object_mut().into_iter().for_each(|roots| roots.retain(|name, _| is_named(name)));
    data.sort_all_objects();
    data
}

/// The formats of rich text show data as a block of code, without the roots that are empty.
fn as_code(mut data: Value) -> Node {
    let is_empty = |root: &Value| *root == json!({}) || *root == json!([]);
    data.as_object_mut().into_iter().for_each(|roots| roots.retain(|_, root| !is_empty(root)));
    let mut code = Node::new("codeBlock");
    code.attrs.insert("language".to_owned(), "json".into());
    code.push_text(&format!("{data:#}"), &Marks::new());
    code
}

/// Encodes a document that was read, with the defaults and ids that its editor would have written.
pub fn encode(top: &Node, schema: &Schema, fragment: &str, rng: &mut impl Rng) -> Vec<u8> {
    match schema.editor() {
        Editor::Text => text::encode(top, fragment, rng),
        editor => layout_of(editor).encode(top, schema, fragment, rng),
    }
}
