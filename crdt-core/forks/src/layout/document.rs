//! Whole documents: read from a Y.Doc or from a stored log, and written as one update.

use super::detect::{Root, choose, layout_of};
use super::error::LayoutError;
use rand::Rng;
use yfork_content::{Editor, Node, Schema};
use yfork_yjs::history::Past;
use yrs::Doc;

const TOP_NODE: &str = "doc";

/// Reads the whole document. One that nobody has edited has no children.
pub fn read(doc: &Doc, root: &Root) -> Result<Node, LayoutError> {
    let children = layout_of(root.editor).open(doc, &root.fragment).read_all()?;
    Ok(Node { children, ..Node::new(TOP_NODE) })
}

/// Finds the editor's content as [`locate`](super::locate) does, and reads it as [`read`] does.
pub fn read_past(past: &Past, fragment: Option<&str>, editor: Option<Editor>) -> Result<(Root, Node), LayoutError> {
    let root = choose(past, fragment, editor)?;
    let children = layout_of(root.editor).read_stored(past, &root.fragment)?;
    Ok((root, Node { children, ..Node::new(TOP_NODE) }))
}

/// Encodes a document that was read, with the defaults and ids that its editor would have written.
pub fn encode(top: &Node, schema: &Schema, fragment: &str, rng: &mut impl Rng) -> Vec<u8> {
    layout_of(schema.editor()).encode(top, schema, fragment, rng)
}
