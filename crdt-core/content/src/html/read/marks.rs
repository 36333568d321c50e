//! The marks that an element puts on the text inside it, or takes off.

use super::factory::Factory;
use crate::html::attributes;
use crate::html::dom::Element;
use crate::html::style::{Property, is_color, is_ordinary_color};
use crate::html::tags::{is_block, is_cell, is_common, is_heading};
use crate::node::overlapping_key;
use crate::{Marks, mark_name};
use serde_json::{Map, Value, json};

/// The marks that a style can turn on or off.
const SWITCHES: [&str; 6] = ["bold", "italic", "underline", "strike", "subscript", "superscript"];

/// The marks inside `element`, given those `outside` it.
pub(super) fn inside(factory: &mut Factory<'_>, element: &Element, outside: &Marks) -> Marks {
    let declared = element.attr("data-mark").or_else(|| element.attr("data-style-type"));
    let own = declared.or_else(|| mark_of_tag(factory, element));
    if element.children.is_empty() || (own.is_none() && element.attrs.is_empty() && element.style.get().is_none()) {
        return outside.clone();
    }
    let mut marks = factory.tally.copy(outside);
    let switched = |key: &str| declared.is_none().then(|| switch(key, element, outside)).flatten();
    if let Some(key) = own.filter(|key| switched(key).is_none()) {
        add_mark(factory, &mut marks, key, element);
    }
    for key in SWITCHES.into_iter().take_while(|_| element.style.get().is_some()) {
        match switched(key) {
            Some(true) => add_mark(factory, &mut marks, key, element),
            // A line that is drawn through or under outer text cannot be taken off inside it.
            Some(false) if matches!(key, "bold" | "italic") => remove(&mut marks, key),
            _ => {}
        }
    }
    if declared.is_none() {
        add_colors(factory, &mut marks, element);
        add_fonts(factory, &mut marks, element);
    }
    factory.pool.share(marks)
}

fn mark_of_tag<'e>(factory: &Factory<'_>, element: &'e Element) -> Option<&'e str> {
    Some(match element.tag() {
        "b" | "strong" => "bold",
        "i" | "em" | "cite" | "dfn" | "var" => "italic",
        "u" | "ins" => "underline",
        "s" | "del" | "strike" => "strike",
        "code" | "kbd" | "samp" | "tt" => "code",
        "a" if element.attr("href").is_some() => "link",
        // Notion colours text with a `<mark>` that has no background.
        "mark" if element.style(Property::Background).is_some_and(|color| !is_color(color)) => return None,
        "mark" if factory.schema.has_mark("highlight") || !factory.schema.has_mark("backgroundColor") => "highlight",
        "mark" => "backgroundColor",
        "sub" => "subscript",
        "sup" => "superscript",
        tag if !is_common(tag) && factory.schema.has_mark(tag) => tag,
        _ => return None,
    })
}

/// Adds the mark `key` with the attributes that `element` states.
fn add_mark(factory: &mut Factory<'_>, marks: &mut Marks, key: &str, element: &Element) {
    let name = mark_name(key);
    let Some(kind) = factory.schema.mark(key) else { return factory.tally.lose_mark(key) };
    let attrs = attributes::read(name, &kind.attrs, element, factory.tally);
    let lost_target = element.tag() == "a" && kind.attrs.contains_key("href") && !attrs.contains_key("href");
    if key == "link"
        && !kind.attrs.contains_key("title")
        && element.attr("title").is_some_and(|title| !title.is_empty())
    {
        factory.tally.lose("title of a link");
    }
    let mut stated = Map::with_capacity(kind.attrs.len());
    stated.extend(attrs);
    let mut value = Value::Object(stated);
    if element.tag() == "mark" && key == "backgroundColor" {
        value = json!({"stringValue": "yellow"});
    }
    factory.schema.complete_mark(key, &mut value);
    if lost_target || (kind.attrs.contains_key("stringValue") && value.get("stringValue").is_none()) {
        return;
    }
    let may_overlap = key == name && !factory.schema.displaces(key, key);
    add(factory, marks, if may_overlap { overlapping_key(name, &value) } else { key.to_owned() }, value);
}

fn add_colors(factory: &mut Factory<'_>, marks: &mut Marks, element: &Element) {
    // These have the colours of the page, of code and of links, which the editor has its own for.
    let is_underlined = element.style(Property::TextDecoration).is_some_and(|lines| lines.contains("underline"));
    let is_link = element.tag() == "a" && element.attr("style").is_none();
    if matches!(element.tag(), "html" | "body")
        || marks.contains_key("code")
        || is_link
        || (is_underlined && is_at_link(element, marks))
    {
        return;
    }
    for (property, key, data, attr) in [
        (Property::Color, "textColor", "data-text-color", "color"),
        (Property::Background, "backgroundColor", "data-background-color", "backgroundColor"),
    ] {
        let Some(color) = element.attr(data).filter(|_| !is_block(&element.tag)).or(element.style(property)) else {
            continue;
        };
        if node_holds(factory, element, key) || (property == Property::Color && color == "initial") {
            remove(marks, key);
            if marks.get("textStyle").is_some_and(|style| !style[attr].is_null()) {
                set_text_style(factory, marks, attr, Value::Null);
            }
        } else if !is_color(color)
            || (element.tag() == "mark" && property == Property::Background && !factory.schema.has_mark(key))
        {
        } else if factory.schema.has_mark(key) {
            add(factory, marks, key.to_owned(), json!({"stringValue": color}));
        } else if text_style_holds(factory, attr) {
            set_text_style(factory, marks, attr, color.into());
        } else if property == Property::Background && factory.schema.has_mark("highlight") {
            let mut value = json!({});
            factory.schema.complete_mark("highlight", &mut value);
            value.get_mut("color").into_iter().for_each(|own| *own = color.into());
            add(factory, marks, "highlight".to_owned(), value);
        } else if !is_ordinary_color(property, color) {
            factory.tally.lose_mark(key);
        }
    }
}

fn add_fonts(factory: &mut Factory<'_>, marks: &mut Marks, element: &Element) {
    for (property, attr) in [(Property::FontFamily, "fontFamily"), (Property::FontSize, "fontSize")] {
        // The editor puts the value in a style of its own.
        let is_harmless = |value: &&str| !value.contains([';', '(', '{', '\\']);
        let is_text =
            !is_heading(&element.tag) && !marks.contains_key("code") && !matches!(element.tag(), "html" | "body");
        if let Some(value) =
            element.style(property).filter(is_harmless).filter(|_| is_text && text_style_holds(factory, attr))
        {
            set_text_style(factory, marks, attr, value.into());
        }
    }
}

/// Whether the node that `element` becomes has this attribute, so that its text needs no mark for it.
fn node_holds(factory: &Factory<'_>, element: &Element, attr: &str) -> bool {
    let name = match element.tag() {
        tag if is_cell(tag) => factory.schema.cell_type(false),
        tag if is_heading(tag) => "heading",
        "p" | "li" | "details" => "paragraph",
        "blockquote" => factory.names.quote,
        _ => element.attr("data-content-type").or(element.attr("data-type")).unwrap_or_default(),
    };
    factory.schema.node(name).is_some_and(|kind| kind.attrs.contains_key(attr))
}

/// Tiptap keeps colours and fonts as attributes of one mark.
fn text_style_holds(factory: &Factory<'_>, attr: &str) -> bool {
    factory.schema.mark("textStyle").is_some_and(|kind| kind.attrs.contains_key(attr))
}

fn set_text_style(factory: &mut Factory<'_>, marks: &mut Marks, attr: &str, value: Value) {
    let mut style = marks.remove("textStyle").unwrap_or_default();
    factory.schema.complete_mark("textStyle", &mut style);
    style[attr] = value;
    if style.as_object().is_some_and(|attrs| !attrs.values().all(Value::is_null)) {
        add(factory, marks, "textStyle".to_owned(), style);
    }
}

/// Adds a mark as ProseMirror does, except that a link outlasts code: its target is content, and code only a look.
fn add(factory: &mut Factory<'_>, marks: &mut Marks, key: String, value: Value) {
    let schema = factory.schema;
    let clashes = |other: &str| other != key && schema.excludes(&key, other);
    let yields = |other: &str| key != "link" && (other == "link" || !schema.displaces(&key, other));
    if marks.keys().any(|other| clashes(other) && yields(other)) {
        return factory.tally.lose_mark(&key);
    }
    marks.keys().filter(|other| clashes(other)).for_each(|other| factory.tally.lose_mark(other));
    marks.retain(|other, _| !clashes(other));
    marks.insert(key, value);
}

/// Marks are shared until they are changed, so this looks before it removes.
fn remove(marks: &mut Marks, key: &str) {
    if marks.contains_key(key) {
        marks.remove(key);
    }
}

/// Whether the style of `element` turns the mark `key` on or off, if it does either.
fn switch(key: &str, element: &Element, outside: &Marks) -> Option<bool> {
    let tag = element.tag();
    match key {
        "bold" => match element.style(Property::FontWeight)? {
            "normal" | "lighter" | "initial" => Some(false),
            // These are bold by their type.
            _ if is_heading(tag) || tag == "th" => None,
            "bold" | "bolder" => Some(true),
            "500" if matches!(tag, "b" | "strong") => None,
            weight => Some(weight.parse::<u16>().ok()? >= 600),
        },
        "italic" => match element.style(Property::FontStyle)? {
            "normal" | "initial" => Some(false),
            slant => (slant == "italic" || slant.starts_with("oblique")).then_some(true),
        },
        "underline" | "strike" => {
            let has_line =
                element.style(Property::TextDecoration)?.contains(if key == "strike" { "line-through" } else { key });
            // An edit stays an edit, however it is drawn.
            let is_moot = if has_line {
                key == "underline" && is_at_link(element, outside)
            } else {
                matches!(tag, "del" | "ins")
            };
            (!is_moot).then_some(has_line)
        }
        "subscript" | "superscript" if !is_block(tag) => {
            (element.style(Property::VerticalAlign) == key.strip_suffix("script")).then_some(true)
        }
        _ => None,
    }
}

/// Whether `element` is a link, is inside one, or holds just one. Exports spell out the blue and the line of a link there.
fn is_at_link(element: &Element, marks: &Marks) -> bool {
    let is_link = |element: &Element| element.tag() == "a" && element.attr("href").is_some();
    marks.contains_key("link")
        || is_link(element)
        || element.only().is_some_and(|only| is_link(only) && !is_block(&element.tag))
}
