//! GitHub's alerts and Obsidian's callouts: quotes whose first line is a marker such as `[!NOTE]`.

use crate::Schema;

const TYPES: [&str; 3] = ["callout", "alert", "admonition"];
const KIND_ATTRIBUTES: [&str; 4] = ["type", "kind", "tone", "variant"];

/// The kind that a leading marker names, and what follows the marker.
pub(super) fn split_marker(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix("[!")?;
    let (kind, rest) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && !"-_| ".contains(c))?);
    Some((kind, rest.strip_prefix(']')?)).filter(|_| !kind.is_empty())
}

/// The schema's own type for an alert, and the attribute that holds its kind.
pub(super) fn node_type(schema: &Schema) -> Option<(&'static str, &'static str)> {
    TYPES.into_iter().find_map(|name| {
        let kind = schema.node(name).filter(|kind| !kind.inline && !kind.content.is_empty())?;
        Some((name, KIND_ATTRIBUTES.into_iter().find(|attr| kind.attrs.contains_key(*attr))?))
    })
}
