//! Between an editor's typed attributes and the text of HTML's.
//!
//! `textColor` is `data-text-color`, unless HTML has its own name for it. What would not read back the same that way
//! goes into one JSON object, `data-attrs`.

use super::dom::Element;
use super::escape::escape_quoted;
use super::style::{Property, is_color};
use crate::Attrs;
use crate::attrs::{is_safe, make_whole};
use crate::schema::{AttrType, AttrTypes};
use crate::tally::Tally;
use serde_json::{Map, Number, Value};
use std::borrow::Cow;

/// The `data-` attributes that say what an element is.
const RESERVED: [&str; 8] =
    ["type", "mark", "attrs", "nodeType", "contentType", "inlineContentType", "styleType", "nestingLevel"];

/// What a value in an attribute's JSON counts as, against the memory that a source may grow to.
const JSON_VALUE_BYTES: usize = 256;

/// The attributes among `types` that `element` states, with no unsafe URL and none of the wrong type.
pub(super) fn read(owner: &str, types: &AttrTypes, element: &Element, tally: &mut Tally) -> Attrs {
    let mut attrs = Attrs::new();
    if element.attrs.is_empty() && element.style.get().is_none() {
        return attrs;
    }
    let mut exact: Map<String, Value> =
        element.attr("data-attrs").and_then(|json| from_json(json, tally)).unwrap_or_default();
    for (name, attr) in types {
        let mut value = exact.swap_remove(name).or_else(|| {
            let text = find(element, name)?;
            let may_be_json = text.trim_start().starts_with(['[', '{']) || name == "colwidth";
            (!may_be_json || affords_json(text, tally)).then(|| parse(name, Some(attr), text))?
        });
        value.iter_mut().for_each(make_whole);
        match value.filter(|value| attr.fits(owner, name, value)) {
            Some(value) if is_safe(owner, name, &value) => _ = attrs.insert(name.clone(), value),
            Some(_) => tally.lose("unsafe URL"),
            None => {}
        }
    }
    attrs
}

fn from_json(json: &str, tally: &mut Tally) -> Option<Map<String, Value>> {
    affords_json(json, tally).then(|| serde_json::from_str(json).ok())?
}

/// Counts what the values in `json` take in memory, which for `[0,0,0]` is many times their text.
fn affords_json(json: &str, tally: &mut Tally) -> bool {
    let values = json.bytes().filter(|c| b",[{".contains(c)).count();
    tally.spend(values * JSON_VALUE_BYTES)
}

fn find<'a>(element: &'a Element, name: &str) -> Option<&'a str> {
    let spells =
        |written: &str| written.bytes().filter(|c| *c != b'-').eq(name.bytes().map(|c| c.to_ascii_lowercase()));
    let named = |prefix: &str| {
        let mut attrs = element.attrs.iter();
        attrs.find(|(written, _)| written.strip_prefix(prefix).is_some_and(spells)).map(|(_, value)| &**value)
    };
    let data = || named("data-").filter(|_| !RESERVED.contains(&name));
    let plain = || named("").filter(|_| name != "style" && !name.starts_with("on"));
    match name {
        _ if is_alignment(name) => data().or_else(|| alignment(element)),
        "dir" => data().or(element.style(Property::Direction).filter(|way| matches!(*way, "ltr" | "rtl" | "auto"))),
        _ => data().or_else(plain).or_else(|| match name {
            "url" => element.attr("src").or_else(|| element.attr("href")),
            "name" => element.attr("alt"),
            "caption" => element.attr("title"),
            "previewWidth" => element.attr("width"),
            "stringValue" => element.attr("data-value"),
            "textColor" | "color" => element.style(Property::Color).filter(|color| is_color(color)),
            "backgroundColor" => element.style(Property::Background).filter(|color| is_color(color)),
            _ => None,
        }),
    }
}

const ALIGNMENTS: [&str; 4] = ["left", "center", "right", "justify"];

pub(super) fn is_alignment(name: &str) -> bool {
    matches!(name, "textAlignment" | "textAlign" | "align")
}

pub(super) fn alignment(element: &Element) -> Option<&'static str> {
    let given = element.style(Property::TextAlign)?;
    ALIGNMENTS.into_iter().find(|known| known.eq_ignore_ascii_case(given))
}

/// The standard library reads back every fraction exactly, where the JSON parser may miss its last bit.
fn number(text: &str) -> Option<Value> {
    let text = text.trim();
    text.parse::<i64>().ok().map(Value::from).or_else(|| Number::from_f64(text.parse().ok()?).map(Value::Number))
}

fn parse(name: &str, attr: Option<&AttrType>, text: &str) -> Option<Value> {
    let boolean = || Value::Bool(!text.eq_ignore_ascii_case("false"));
    match attr.and_then(|attr| attr.default.as_ref()) {
        Some(Value::String(_)) => Some(text.into()),
        Some(Value::Number(_)) => number(text),
        Some(Value::Bool(_)) => Some(boolean()),
        Some(Value::Array(_) | Value::Object(_)) => serde_json::from_str(text).ok(),
        _ if name == "colwidth" => text.split(',').map(number).collect(),
        _ if matches!(name, "start" | "listStart" | "indent" | "width" | "height" | "previewWidth") => {
            number(text).or_else(|| Some(text.into()))
        }
        _ if attr.is_some_and(|attr| !attr.allows(&text.into())) => serde_json::from_str(text).ok(),
        _ => Some(text.into()),
    }
}

/// Appends the attributes of a `tag`, each after a space.
pub(super) fn write(tag: &str, types: Option<&AttrTypes>, attrs: &[(&str, &Value)], out: &mut String) {
    let mut exact = Map::new();
    let mut aligned = false;
    for &(name, value) in attrs {
        let text = spell(value);
        let reads_back =
            !text.contains('\0') && parse(name, types.and_then(|types| types.get(name)), &text).as_ref() == Some(value);
        let is_style = is_alignment(name) && ALIGNMENTS.contains(&&*text);
        match html_name(tag, name, &text).filter(|_| reads_back) {
            Some(_) if is_style && !std::mem::replace(&mut aligned, true) => {
                push("style", &format!("text-align:{text}"), out)
            }
            Some(html_name) => push(&html_name, &text, out),
            None => _ = exact.insert(name.to_owned(), value.clone()),
        }
    }
    if !exact.is_empty() {
        push("data-attrs", &Value::Object(exact).to_string(), out);
    }
}

pub(super) fn push(name: &str, value: &str, out: &mut String) {
    out.extend([" ", name, "=\""]);
    escape_quoted(value, out);
    out.push('"');
}

fn spell(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(Value::to_string).collect::<Vec<_>>().join(",").into(),
        _ => value.to_string().into(),
    }
}

fn html_name<'a>(tag: &str, name: &'a str, text: &str) -> Option<Cow<'a, str>> {
    Some(match (tag, name) {
        ("a", "href" | "target" | "rel" | "class" | "title")
        | ("img", "src" | "alt" | "title" | "width" | "height")
        | ("ol", "start" | "type")
        | ("td" | "th", "colspan" | "rowspan" | "colwidth") => name.into(),
        (_, "dir") if matches!(text, "ltr" | "rtl" | "auto") => name.into(),
        ("img" | "video" | "audio", "url") => "src".into(),
        ("img" | "video", "previewWidth") => "width".into(),
        ("img", "name") => "alt".into(),
        _ if RESERVED.contains(&name) => return None,
        _ if !name.starts_with(|c: char| c.is_ascii_lowercase())
            || !name.bytes().all(|c| c.is_ascii_alphanumeric()) =>
        {
            return None;
        }
        _ => {
            let dashed = name
                .chars()
                .flat_map(|c| c.is_ascii_uppercase().then_some('-').into_iter().chain([c.to_ascii_lowercase()]));
            "data-".chars().chain(dashed).collect::<String>().into()
        }
    })
}
