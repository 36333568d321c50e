//! Which attributes are worth writing, and which are safe to carry.

use super::schema::AttrTypes;
use super::{Node, Schema, math};
use serde_json::Value;

pub(super) type Stated<'a> = Vec<(&'a str, &'a Value)>;

/// The attributes of a node that a reader could not guess: not its id, its defaults, or those that the editor ignores.
pub(super) fn of_node<'a>(node: &'a Node, schema: &Schema) -> Stated<'a> {
    let unset = |value: &Value| {
        value.is_null() || value.as_array().is_some_and(|all| all.iter().all(Value::is_null) && !all.is_empty())
    };
    let own =
        node.attrs.iter().filter(|(name, value)| !unset(value) && (*name != "id" || !schema.carries_id(&node.name)));
    stated(&node.name, schema.node(&node.name).map(|kind| &kind.attrs), own)
}

pub(super) fn of_mark<'a>(key: &str, value: &'a Value, schema: &Schema) -> Stated<'a> {
    stated(key, schema.mark(key).map(|kind| &kind.attrs), value.as_object().into_iter().flatten())
}

fn stated<'a>(
    owner: &str,
    types: Option<&AttrTypes>,
    attrs: impl Iterator<Item = (&'a String, &'a Value)>,
) -> Stated<'a> {
    let differs = |name: &str, value: &Value| {
        types.is_none_or(|types| types.get(name).is_some_and(|attr| attr.default.as_ref() != Some(value)))
    };
    let attrs = attrs.map(|(name, value)| (name.as_str(), value));
    attrs.filter(|(name, value)| differs(name, value) && is_safe(owner, name, value)).collect()
}

/// Whether an attribute is something other than a URL that runs code or opens a local file.
pub(super) fn is_safe(owner: &str, name: &str, value: &Value) -> bool {
    if !matches!(name, "href" | "src" | "url" | "poster") {
        return true;
    }
    // JavaScript would turn an array into the string inside it.
    let Some(url) = value.as_str() else { return !value.is_array() };
    // Browsers skip blanks and control characters when they look for the scheme.
    let mut start = String::with_capacity(32);
    start.extend(url.chars().filter(|c| *c > ' ' && !c.is_whitespace()).take(32).map(|c| c.to_ascii_lowercase()));
    match start.split_once(':') {
        Some(("javascript" | "vbscript" | "livescript" | "file", _)) => false,
        Some(("data" | "blob", _)) if name == "href" => false,
        Some(("data", media)) if media.starts_with("image/svg") => owner == "image",
        Some(("data", media)) => ["image/", "video/", "audio/", "application/pdf", "text/plain", "text/csv"]
            .iter()
            .any(|kind| media.starts_with(kind)),
        _ => true,
    }
}

/// What a reader sees of a node that holds no text: a formula, or the name of a person, a file or a page.
pub(super) fn label(node: &Node) -> Option<String> {
    let first = |names: &[&str]| names.iter().find_map(|name| node.string(name).filter(|text| !text.is_empty()));
    if node.name == "mention" {
        let sign = node.string("mentionSuggestionChar").unwrap_or("@");
        return first(&["label", "name", "user", "id"]).map(|name| format!("{sign}{name}"));
    }
    let names = ["caption", "label", "alt", "emoji", "text", "name", "title", "content", "value", "date"];
    first(&math::ATTRIBUTES).or_else(|| first(&names)).map(str::to_owned)
}

/// JavaScript has one kind of number, so `2.0` is `2`.
pub(super) fn make_whole(value: &mut Value) {
    match value.as_f64() {
        Some(number) if value.is_f64() && number.fract() == 0.0 && number.abs() < 1e15 => {
            *value = (number as i64).into()
        }
        _ => value.as_array_mut().into_iter().flatten().for_each(make_whole),
    }
}
