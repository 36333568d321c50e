//! Which root of a Y.Doc holds the editor's content, and which editor wrote it.

use crate::content::{Editor, GROUP};
use serde::{Deserialize, Serialize};
use yrs::{Doc, ReadTxn, Transact, XmlFragment, XmlOut};

/// Where an editor keeps its content in a Y.Doc.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// The name of the root Y.XmlFragment.
    pub fragment: String,
    /// How the blocks are laid out in it.
    pub editor: Editor,
}

/// Why a Y.Doc cannot be read as editor content.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LayoutError {
    /// Several roots hold XML, and none was named.
    #[error("the document has several XML roots ({}); name one as `fragment`", .0.join(", "))]
    AmbiguousFragment(Vec<String>),
    /// The root is empty, so it does not show its editor.
    #[error("the editor is ambiguous, because the document has no blocks yet; give `editor` as tiptap or blocknote")]
    AmbiguousEditor,
    /// The root holds a Y.Text, Y.Array or Y.Map.
    #[error("the root `{0}` does not hold Tiptap or BlockNote content")]
    NotXml(String),
    /// The content was written by the other editor.
    #[error("the root `{0}` was written by another editor than the one named; leave `editor` out")]
    WrongEditor(String),
    /// Text sits directly in elements, as the Yjs 14 bindings write it.
    #[error("the content uses the Yjs 14 layout, which syncs but cannot be read or forked; use the Yjs 13 binding")]
    Yjs14,
    /// A text holds something other than characters, which neither editor writes.
    #[error("a text holds an embedded object, which neither Tiptap nor BlockNote writes")]
    Embed,
}

/// Finds the editor's content. What the caller leaves open follows the document, and is Tiptap's where that is empty.
pub fn locate(doc: &Doc, fragment: Option<&str>, editor: Option<Editor>) -> Result<Layout, LayoutError> {
    let txn = doc.transact();
    let fragment = match fragment {
        Some(name) => name.to_owned(),
        None => only_xml_root(&txn)?.unwrap_or_else(|| default_fragment(editor).to_owned()),
    };
    match (editor_of(&txn, &fragment)?, editor) {
        (Some(found), Some(named)) if found != named => Err(LayoutError::WrongEditor(fragment)),
        (found, named) => Ok(Layout { fragment, editor: found.or(named).unwrap_or(Editor::Tiptap) }),
    }
}

/// The root that the editor binds to unless the app names another.
pub fn default_fragment(editor: Option<Editor>) -> &'static str {
    match editor {
        Some(Editor::BlockNote) => "prosemirror",
        Some(Editor::Tiptap) | None => "default",
    }
}

fn only_xml_root(txn: &impl ReadTxn) -> Result<Option<String>, LayoutError> {
    let names = txn.root_refs().map(|(name, _)| name);
    let mut names: Vec<String> =
        names.filter(|name| matches!(editor_of(txn, name), Ok(Some(_)))).map(str::to_owned).collect();
    if names.len() > 1 {
        names.sort();
        return Err(LayoutError::AmbiguousFragment(names));
    }
    Ok(names.pop())
}

/// The editor that a root's first element shows, or none for an empty root.
fn editor_of(txn: &impl ReadTxn, fragment: &str) -> Result<Option<Editor>, LayoutError> {
    let Some(root) = txn.get_xml_fragment(fragment).filter(|root| root.len(txn) > 0) else { return Ok(None) };
    match root.first_child() {
        Some(XmlOut::Element(first)) if &**first.tag() == GROUP => Ok(Some(Editor::BlockNote)),
        Some(XmlOut::Element(_)) => Ok(Some(Editor::Tiptap)),
        _ => Err(LayoutError::NotXml(fragment.to_owned())),
    }
}
