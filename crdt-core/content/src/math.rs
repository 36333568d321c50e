//! The node types in which editors keep a formula.

use super::{Child, Node, Schema};

/// Tiptap's names, then those of prosemirror-math and of common custom nodes.
const INLINE: [&str; 5] = ["inlineMath", "math_inline", "mathInline", "inlineEquation", "math"];
const DISPLAY: [&str; 6] = ["blockMath", "math_display", "mathBlock", "displayMath", "equation", "math"];
/// The attributes that hold a formula's TeX.
pub(crate) const ATTRIBUTES: [&str; 6] = ["latex", "tex", "formula", "equation", "expression", "math"];

/// A node type that holds a formula.
pub(crate) struct MathType {
    pub name: &'static str,
    /// Where its TeX is, unless that is its text.
    pub attr: Option<&'static str>,
}

/// The schema's type for a formula on a line of its own, if `display`, or else among text.
pub(crate) fn node_type(schema: &Schema, display: bool) -> Option<MathType> {
    let names: &[&str] = if display { &DISPLAY } else { &INLINE };
    names.iter().find_map(|name| {
        let kind = schema.node(name).filter(|kind| kind.inline != display)?;
        let attr = ATTRIBUTES.into_iter().find(|attr| kind.attrs.contains_key(*attr) && !kind.holds_inline);
        (attr.is_some() || kind.holds_inline).then_some(MathType { name, attr })
    })
}

/// The TeX of `node`, if it is a formula.
pub(crate) fn formula<'a>(node: &'a Node, schema: &Schema) -> Option<&'a str> {
    let kind = node_type(schema, !schema.is_inline(&node.name)).filter(|kind| kind.name == node.name)?;
    match (kind.attr, node.children.as_slice()) {
        (Some(attr), _) => node.string(attr),
        (None, [Child::Text(span)]) => Some(&span.text),
        _ => None,
    }
}
