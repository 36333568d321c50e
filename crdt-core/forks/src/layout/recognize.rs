//! Tells what wrote a root. An update does not say what type a root is, so its first few children have to.

use super::types::{SharedTypes, TypeEntry, TypeKind};
use yfork_content::Editor;

/// How many children of a root are looked into.
const SAMPLED: usize = 32;

/// What a root holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RootKind {
    Of(Editor),
    Quill,
    LexicalV2,
    Yjs14,
    /// Text directly in a Y.XmlFragment, as ProseMirror writes a document of one line.
    InlineXml,
}

/// What wrote a root, unless it is empty.
pub fn recognize<S: SharedTypes>(types: &S, name: &str, root: S::Type) -> Option<RootKind> {
    let entries = types.sampled_entries(root, SAMPLED);
    let sampled = entries.iter().take(SAMPLED).filter_map(|entry| match entry {
        TypeEntry::Type(_, kind @ (TypeKind::XmlText | TypeKind::XmlElement(_)), child) => Some((kind, *child)),
        _ => None,
    });
    let children = Vec::from_iter(sampled);
    let has_key = |test: fn(&str) -> bool| children.iter().any(|it| types.attrs(it.1).keys().any(|key| test(key)));
    Some(match children.first() {
        Some(_) if children.iter().all(|it| types.attrs(it.1).contains_key("__type")) => RootKind::Of(Editor::Lexical),
        Some((TypeKind::XmlElement(first), _)) => {
            let inside = Vec::from_iter(children.iter().flat_map(|it| types.sampled_entries(it.1, SAMPLED)));
            if inside.iter().any(|entry| matches!(entry, TypeEntry::Run(_))) {
                RootKind::Yjs14
            } else if name == "root-v2" || has_key(is_lexical_field) || has_lexical_formats(types, &inside) {
                RootKind::LexicalV2
            } else {
                RootKind::Of(Editor::of_first_element(first))
            }
        }
        // A Slate element need have no properties, and then only Plate's name for the root tells it from a line of XML.
        Some(_) if name == "content" || has_key(|_| true) => RootKind::Of(Editor::Slate),
        Some(_) => RootKind::InlineXml,
        None if entries.iter().any(|entry| matches!(entry, TypeEntry::Run(_) | TypeEntry::Embed)) => {
            let is_plain = entries.iter().all(|entry| matches!(entry, TypeEntry::Run(run) if run.marks.is_empty()));
            // Quill's text is plain too until someone formats it.
            if is_plain && name != "quill" { RootKind::Of(Editor::Text) } else { RootKind::Quill }
        }
        None if !entries.is_empty() => RootKind::Of(Editor::Json),
        // An emptied Lexical root keeps its own properties.
        None => types.attrs(root).keys().any(|key| !is_lexical_field(key)).then_some(RootKind::Of(Editor::Json))?,
    })
}

fn is_lexical_field(key: &str) -> bool {
    matches!(
        key,
        "__dir" | "__format" | "__indent" | "__style" | "__tag" | "__textFormat" | "__listType" | "__language"
    )
}

/// Lexical's second layout keeps a text's properties in a format named `p`.
fn has_lexical_formats<S: SharedTypes>(types: &S, inside: &[TypeEntry<S::Type>]) -> bool {
    let texts = inside.iter().filter_map(|entry| match entry {
        TypeEntry::Type(_, TypeKind::XmlText, text) => Some(types.formats(*text, "p")),
        _ => None,
    });
    texts.flatten().any(|value| value.as_object().is_some_and(|it| it.keys().any(|key| is_lexical_field(key))))
}
