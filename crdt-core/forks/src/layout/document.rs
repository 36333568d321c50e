//! Reads a whole document, from a Y.Doc or from a stored log.

use super::detect::{Root, choose, editor_of, layout_of};
use super::error::LayoutError;
use super::xml::{first_stored_element, read_stored};
use yfork_content::{Editor, Node};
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
    let detect = |name| Some((name, first_stored_element(past, name)?.and_then(editor_of)));
    let root = choose(past.root_names().filter_map(detect).collect(), fragment, editor)?;
    let children = read_stored(past, &root.fragment)?;
    Ok((root, Node { children, ..Node::new(TOP_NODE) }))
}
