//! Slate has no vocabulary of its own. Its layout reads the names that apps commonly use under Tiptap's, and the stock
//! editor is Plate.

use super::{TypeNames, tiptap};
use std::slice::from_ref;

pub(super) static NAMES: TypeNames = TypeNames {
    schema: include_str!("slate.json"),
    extensions: &[],
    read_as: |kind| known_type(kind).map_or(&[], |known| from_ref(&known.node)),
    trailing_paragraph: false,
    ..tiptap::NAMES
};

/// A type that yfork understands, and what apps call it.
#[derive(Debug, PartialEq)]
pub struct KnownType {
    /// The node that it is read as.
    pub node: &'static str,
    /// The level of a heading that has it in its name.
    pub level: Option<u8>,
    /// Plate's name, then the one in Slate's own examples, then any others.
    pub names: &'static [&'static str],
}

const fn known(node: &'static str, names: &'static [&'static str]) -> KnownType {
    KnownType { node, level: None, names }
}

const fn heading(level: u8, names: &'static [&'static str]) -> KnownType {
    KnownType { node: "heading", level: Some(level), names }
}

pub(crate) const STYLE: &str = "listStyleType";
pub(crate) const START: &str = "listStart";
pub(crate) const CHECKED: &str = "checked";
/// What a paragraph has only when it is one of Plate's list items.
pub(crate) const ITEM_ATTRS: [&str; 3] = [STYLE, START, CHECKED];

/// One line of a code block, which is read as that block's text.
pub const CODE_LINE: &str = "codeLine";

/// Every type that is known by its name.
pub static KNOWN_TYPES: [KnownType; 22] = [
    known("paragraph", &["p", "paragraph"]),
    known("paragraph", &["lic", "list-item-text"]),
    heading(1, &["h1", "heading-one", "heading-1"]),
    heading(2, &["h2", "heading-two", "heading-2"]),
    heading(3, &["h3", "heading-three", "heading-3"]),
    heading(4, &["h4", "heading-four", "heading-4"]),
    heading(5, &["h5", "heading-five", "heading-5"]),
    heading(6, &["h6", "heading-six", "heading-6"]),
    known("heading", &["heading"]),
    known("blockquote", &["blockquote", "block-quote", "quote"]),
    known("codeBlock", &["code_block", "code-block", "code"]),
    known(CODE_LINE, &["code_line", "code-line"]),
    known("bulletList", &["ul", "bulleted-list", "bullet-list", "unordered-list"]),
    known("orderedList", &["ol", "numbered-list", "ordered-list"]),
    known("listItem", &["li", "list-item"]),
    known("horizontalRule", &["hr", "divider", "horizontal-rule", "thematic-break"]),
    known("image", &["img", "image"]),
    known("table", &["table"]),
    known("tableRow", &["tr", "table-row"]),
    known("tableCell", &["td", "table-cell"]),
    known("tableHeader", &["th", "table-header", "table-header-cell"]),
    known("link", &["a", "link"]),
];

/// What a name means, whatever its case and separators: `headingOne` is `heading-one`.
pub fn known_type(kind: &str) -> Option<&'static KnownType> {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|c| !b"-_".contains(c)).map(|c| c.to_ascii_lowercase())
    }
    KNOWN_TYPES.iter().find(|known| known.names.iter().any(|name| letters(name).eq(letters(kind))))
}

/// The mark that a property of a text is read as.
pub fn mark_of(property: &str) -> &str {
    if property == "strikethrough" { "strike" } else { property }
}
