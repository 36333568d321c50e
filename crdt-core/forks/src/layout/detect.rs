//! Which root of a Y.Doc holds the editor's content, and which layout it has.

use super::blocknote::BLOCKNOTE;
use super::contract::Layout;
use super::error::{LayoutError, MAX_FRAGMENT_BYTES};
use super::lexical::LEXICAL;
use super::recognize::{RootKind, recognize};
use super::slate::SLATE;
use super::tiptap::TIPTAP;
use super::types::{LiveTypes, SharedTypes};
use std::collections::BTreeMap;
use yfork_content::Editor;
use yrs::Doc;

/// Where an editor keeps its content in a Y.Doc.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Root {
    /// The name of the root. For JSON, an empty name stands for every root.
    pub fragment: String,
    /// Whose layout it has.
    pub editor: Editor,
}

pub fn layout_of(editor: Editor) -> &'static dyn Layout {
    match editor {
        Editor::Tiptap => &TIPTAP,
        Editor::BlockNote => &BLOCKNOTE,
        // These two have media of their own, and no tree of blocks.
        Editor::Text | Editor::Json => &TIPTAP,
        Editor::Lexical => &LEXICAL,
        Editor::Slate => &SLATE,
    }
}

/// Finds the editor's content. What the caller leaves open follows the document, and is Tiptap's where that is empty.
pub fn locate(doc: &Doc, fragment: Option<&str>, editor: Option<Editor>) -> Result<Root, LayoutError> {
    choose(&LiveTypes::new(doc), fragment, editor)
}

/// The root that the editor binds to unless the app names another.
pub fn default_fragment(editor: Option<Editor>) -> &'static str {
    match editor.unwrap_or(Editor::Tiptap) {
        Editor::Text => super::text::DEFAULT_FRAGMENT,
        editor => layout_of(editor).default_fragment(),
    }
}

/// Whether a root of this name holds a title, which apps keep beside the body: `title`, `pageTitle` or `subtitle`.
pub fn is_title(root: &str) -> bool {
    let root = root.to_ascii_lowercase();
    root.contains("title") || matches!(root.as_str(), "heading" | "headline" | "header" | "subject" | "name")
}

/// Picks a root, and refuses one whose layout is not supported.
pub fn choose(types: &impl SharedTypes, fragment: Option<&str>, editor: Option<Editor>) -> Result<Root, LayoutError> {
    let wanted = types.roots().into_iter().filter(|(name, _)| fragment.is_none_or(|fragment| fragment == name));
    let kinds = wanted.filter_map(|(name, root)| recognize(types, &name, root).map(|kind| (name, kind)));
    let kinds = BTreeMap::from_iter(kinds);
    let (fragment, named) = match fragment {
        Some(name) if name.len() > MAX_FRAGMENT_BYTES => return Err(LayoutError::LongFragment),
        Some(name) => (name.to_owned(), editor),
        None => likeliest(&kinds, editor)?,
    };
    let unsupported = |what| Err(LayoutError::Unsupported(fragment.clone(), what));
    let editor = match (kinds.get(&fragment), named) {
        (None, _) => named.unwrap_or(Editor::Tiptap),
        (Some(RootKind::InlineXml), Some(Editor::Slate)) => Editor::Slate,
        (Some(RootKind::InlineXml), _) => return unsupported("text that is in no block"),
        (Some(RootKind::Quill), _) => return unsupported("Quill's formatted text"),
        (Some(RootKind::LexicalV2), _) => return unsupported("Lexical's second, experimental layout"),
        (Some(RootKind::Yjs14), _) => return Err(LayoutError::Yjs14),
        (Some(&RootKind::Of(found)), _) if named.is_none_or(|named| named == found) => found,
        (Some(RootKind::Of(_)), _) => return Err(LayoutError::WrongEditor(fragment)),
    };
    Ok(Root { fragment, editor })
}

/// The root that holds the document's body, and its editor if that is known apart from the root.
fn likeliest(
    kinds: &BTreeMap<String, RootKind>,
    editor: Option<Editor>,
) -> Result<(String, Option<Editor>), LayoutError> {
    let named = editor.map(RootKind::Of);
    let mut roots = Vec::from_iter(kinds.iter().map(|(name, kind)| (name.as_str(), *kind)));
    // An empty editor beside an app's own data is still that editor's document.
    roots.retain(|root| named.is_none_or(|named| Genre::of(named) == Genre::of(root.1)));
    prefer(&mut roots, |root| Genre::of(root.1) == Genre::Rich);
    prefer(&mut roots, |root| !is_title(root.0));
    prefer(&mut roots, |root| Genre::of(root.1) == Genre::Plain);
    prefer(&mut roots, |root| root.1 != RootKind::InlineXml);
    prefer(&mut roots, |root| Some(root.1) == named);
    match roots[..] {
        [] if editor == Some(Editor::Json) => Ok((String::new(), editor)),
        [] => Ok((default_fragment(editor).to_owned(), editor)),
        [(_, RootKind::Of(Editor::Json)), ..] => Ok((String::new(), Some(Editor::Json))),
        [(name, RootKind::InlineXml), ..] if is_title(name) => Ok((default_fragment(editor).to_owned(), editor)),
        [(name, _)] => Ok((name.to_owned(), editor)),
        _ => Err(LayoutError::AmbiguousFragment(roots.iter().map(|root| root.0.to_owned()).collect())),
    }
}

/// Keeps only the roots that pass a test, if any does.
fn prefer(roots: &mut Vec<(&str, RootKind)>, test: impl Fn(&(&str, RootKind)) -> bool) {
    if roots.iter().any(&test) {
        roots.retain(test);
    }
}

/// Apps keep plain text and data beside rich text, and data beside plain text. The richest root is the document.
#[derive(Clone, Copy, PartialEq)]
enum Genre {
    Rich,
    Plain,
    Data,
}

impl Genre {
    fn of(kind: RootKind) -> Self {
        match kind {
            RootKind::Of(Editor::Json) => Self::Data,
            RootKind::Of(Editor::Text) | RootKind::Quill | RootKind::InlineXml => Self::Plain,
            RootKind::Of(_) | RootKind::LexicalV2 | RootKind::Yjs14 => Self::Rich,
        }
    }
}
