//! Which root of a Y.Doc holds the editor's content, and which editor wrote it.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use yfork_content::Editor;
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
    let opening = |(name, _)| {
        let root = txn.get_xml_fragment(name).filter(|root| root.len(&txn) > 0)?;
        let first = root.first_child().and_then(XmlOut::into_xml_element);
        Some((name, Opening::of(first.as_ref().map(|first| &**first.tag()))))
    };
    choose(txn.root_refs().filter_map(opening).collect(), fragment, editor)
}

/// The root that the editor binds to unless the app names another.
pub fn default_fragment(editor: Option<Editor>) -> &'static str {
    match editor {
        Some(Editor::BlockNote) => "prosemirror",
        Some(Editor::Tiptap) | None => "default",
    }
}

/// Whether a root of this name holds a title, which apps keep beside the body: `title`, `pageTitle` or `subtitle`.
pub fn is_title(root: &str) -> bool {
    let root = root.to_ascii_lowercase();
    root.contains("title") || matches!(root.as_str(), "heading" | "headline" | "header" | "subject" | "name")
}

/// What the first child of a root shows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Opening {
    Of(Editor),
    NotXml,
}

impl Opening {
    /// `element` is the child's name, if it is an element.
    pub fn of(element: Option<&str>) -> Self {
        element.map_or(Self::NotXml, |name| Self::Of(Editor::of_first_element(name)))
    }
}

/// Settles the layout, given the roots that are not empty.
pub(super) fn choose(
    roots: BTreeMap<&str, Opening>,
    fragment: Option<&str>,
    editor: Option<Editor>,
) -> Result<Layout, LayoutError> {
    let mut xml: Vec<&str> = roots.iter().filter(|root| *root.1 != Opening::NotXml).map(|root| *root.0).collect();
    if !xml.iter().all(|name| is_title(name)) {
        xml.retain(|name| !is_title(name));
    }
    let fragment = match (fragment, &xml[..]) {
        (Some(name), _) | (None, &[name]) => name.to_owned(),
        (None, []) => default_fragment(editor).to_owned(),
        (None, _) => return Err(LayoutError::AmbiguousFragment(xml.into_iter().map(str::to_owned).collect())),
    };
    match (roots.get(fragment.as_str()), editor) {
        (Some(Opening::NotXml), _) => Err(LayoutError::NotXml(fragment)),
        (Some(&Opening::Of(found)), Some(named)) if found != named => Err(LayoutError::WrongEditor(fragment)),
        (Some(&Opening::Of(editor)), _) => Ok(Layout { fragment, editor }),
        (None, named) => Ok(Layout { fragment, editor: named.unwrap_or(Editor::Tiptap) }),
    }
}
