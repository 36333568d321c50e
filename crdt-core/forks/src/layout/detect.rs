//! Which root of a Y.Doc holds the editor's content, and which layout it has.

use super::blocknote::BLOCKNOTE;
use super::contract::Layout;
use super::error::{LayoutError, MAX_FRAGMENT_BYTES};
use super::tiptap::TIPTAP;
use std::collections::BTreeMap;
use yfork_content::Editor;
use yrs::{Doc, ReadTxn, Transact, XmlFragment, XmlOut};

/// Every layout, in the order in which they are asked whether a root is theirs.
static LAYOUTS: [&dyn Layout; 2] = [&BLOCKNOTE, &TIPTAP];

/// Where an editor keeps its content in a Y.Doc.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Root {
    /// The name of the Y.XmlFragment.
    pub fragment: String,
    /// Whose layout it has.
    pub editor: Editor,
}

pub fn layout_of(editor: Editor) -> &'static dyn Layout {
    match editor {
        Editor::Tiptap => &TIPTAP,
        Editor::BlockNote => &BLOCKNOTE,
    }
}

/// Finds the editor's content. What the caller leaves open follows the document, and is Tiptap's where that is empty.
pub fn locate(doc: &Doc, fragment: Option<&str>, editor: Option<Editor>) -> Result<Root, LayoutError> {
    let txn = doc.transact();
    let detect = |(name, _)| {
        let root = txn.get_xml_fragment(name).filter(|root| root.len(&txn) > 0)?;
        let first = root.first_child().and_then(XmlOut::into_xml_element);
        Some((name, first.and_then(|first| editor_of(first.tag()))))
    };
    choose(txn.root_refs().filter_map(detect).collect(), fragment, editor)
}

/// The root that the editor binds to unless the app names another.
pub fn default_fragment(editor: Option<Editor>) -> &'static str {
    layout_of(editor.unwrap_or(Editor::Tiptap)).default_fragment()
}

/// Whether a root of this name holds a title, which apps keep beside the body: `title`, `pageTitle` or `subtitle`.
pub fn is_title(root: &str) -> bool {
    let root = root.to_ascii_lowercase();
    root.contains("title") || matches!(root.as_str(), "heading" | "headline" | "header" | "subject" | "name")
}

/// The editor whose roots begin with an element of this name.
pub fn editor_of(first_element: &str) -> Option<Editor> {
    LAYOUTS.iter().find(|layout| layout.detect(first_element)).map(|layout| layout.editor())
}

/// Picks a root, given those that are not empty, each with its editor if it has one.
pub fn choose(
    roots: BTreeMap<&str, Option<Editor>>,
    fragment: Option<&str>,
    editor: Option<Editor>,
) -> Result<Root, LayoutError> {
    let mut xml: Vec<&str> = roots.iter().filter(|root| root.1.is_some()).map(|root| *root.0).collect();
    if !xml.iter().all(|name| is_title(name)) {
        xml.retain(|name| !is_title(name));
    }
    let fragment = match (fragment, &xml[..]) {
        (Some(name), _) if name.len() > MAX_FRAGMENT_BYTES => return Err(LayoutError::LongFragment),
        (Some(name), _) | (None, &[name]) => name.to_owned(),
        (None, []) => default_fragment(editor).to_owned(),
        (None, _) => return Err(LayoutError::AmbiguousFragment(xml.into_iter().map(str::to_owned).collect())),
    };
    match (roots.get(fragment.as_str()), editor) {
        (Some(None), _) => Err(LayoutError::NotXml(fragment)),
        (Some(&Some(found)), Some(named)) if found != named => Err(LayoutError::WrongEditor(fragment)),
        (Some(&Some(editor)), _) => Ok(Root { fragment, editor }),
        (None, named) => Ok(Root { fragment, editor: named.unwrap_or(Editor::Tiptap) }),
    }
}
