//! Between the properties of Lexical's nodes and the names, attributes and marks that they are read as.

use crate::layout::stored_type::{Form, StoredType};
use serde_json::{Map, Value, json};
use yfork_content::{Attrs, Marks};

pub const TYPE: &str = "__type";
/// The Y.Map of a node's state, and the attribute that it is read as.
const STATE: [&str; 2] = ["__state", "$state"];
/// Says that a node has slots or a nested editor, which a copy would lack.
pub const UNCOPIED: &str = "$uncopied";
/// Says that a node is a decorator, and no element.
pub const DECORATOR: &str = "decorator";
/// Whether a header cell heads its row, its column or both.
pub const HEADER_STATE: &str = "$headerState";

/// The marks that are elements around their text, from the outside in.
pub const WRAPPERS: [&str; 2] = ["mark", "link"];

/// By the value of an element's `__format`, from 1.
const ALIGNMENTS: [&str; 6] = ["left", "center", "right", "justify", "start", "end"];
/// By their bit in a text's `__format`.
const FORMATS: [&str; 11] = [
    "bold",
    "italic",
    "strike",
    "underline",
    "code",
    "subscript",
    "superscript",
    "highlight",
    "lowercase",
    "uppercase",
    "capitalize",
];
/// The mark of a text's CSS, and that of a plain text node with any other property.
const STYLE_MARK: &str = "textStyle";
const TEXT_MARK: &str = "textNode";

/// A stored type, and the node that it is read as.
const NODES: [(&str, &str); 7] = [
    ("quote", "blockquote"),
    ("code", "codeBlock"),
    ("horizontalrule", "horizontalRule"),
    ("tablerow", "tableRow"),
    ("tablecell", "tableCell"),
    ("listitem", "listItem"),
    ("linebreak", "hardBreak"),
];
/// By `__listType`: the node, and `__tag`.
const LISTS: [(&str, &str, &str); 3] =
    [("bullet", "bulletList", "ul"), ("number", "orderedList", "ol"), ("check", "taskList", "ul")];
/// A stored type, one of its properties, and the attribute that this is read as.
const RENAMED: [(&str, &str, &str); 4] = [
    ("tablecell", "colSpan", "colspan"),
    ("tablecell", "rowSpan", "rowspan"),
    ("image", "altText", "alt"),
    ("link", "url", "href"),
];

/// The properties of a type other than `__type`, without their prefix.
fn own(stored: &StoredType) -> Attrs {
    let kind = if stored.string(TYPE) == "autolink" { "link" } else { stored.string(TYPE) };
    let attrs = stored.attrs.iter().filter(|(key, _)| *key != TYPE).map(|(key, value)| {
        let name = key.strip_prefix("__").map_or_else(|| format!("$.{key}"), str::to_owned);
        (RENAMED.iter().find(|it| (it.0, it.1) == (kind, &name)).map_or(name, |it| it.2.to_owned()), value.clone())
    });
    let maps = stored.maps.iter().map(|(key, values)| match key == STATE[0] {
        true => (STATE[1].to_owned(), json!(values)),
        false => (UNCOPIED.to_owned(), true.into()),
    });
    attrs.chain(maps).collect()
}

/// The inverse of [`own`], over the properties that a type has unless it says otherwise.
fn stored(form: Form, kind: &str, mut defaults: Attrs, own: Attrs) -> StoredType {
    let mut maps = Vec::new();
    for (name, value) in own {
        match (name.strip_prefix("$."), value) {
            (_, Value::Object(state)) if name == STATE[1] => maps.push((STATE[0].to_owned(), Attrs::from_iter(state))),
            (Some(key), value) => _ = defaults.insert(key.to_owned(), value),
            (None, _) if name.starts_with('$') => {}
            (None, value) => {
                let name = RENAMED.iter().find(|it| (it.0, it.2) == (kind, &name)).map_or(&*name, |it| it.1);
                defaults.insert(format!("__{name}"), value);
            }
        }
    }
    defaults.insert(TYPE.to_owned(), kind.into());
    StoredType { maps, ..StoredType::new(form, defaults) }
}

fn attrs_of(object: Value) -> Attrs {
    if let Value::Object(entries) = object { entries.into_iter().collect() } else { Attrs::new() }
}

fn element_defaults() -> Attrs {
    attrs_of(json!({"__format": 0, "__style": "", "__indent": 0, "__textFormat": 0, "__textStyle": ""}))
}

/// An element's properties, without those that Lexical works out by itself or that say nothing.
fn stated(stored: &StoredType) -> Attrs {
    let mut attrs = own(stored);
    attrs.retain(|name, value| match name.as_str() {
        "textFormat" | "textStyle" | "isSyntaxHighlightSupported" => stored.form != Form::Text,
        "format" | "frozenColumnCount" | "frozenRowCount" => *value != 0,
        "style" => value != "",
        "rowStriping" => *value != false,
        _ => true,
    });
    attrs
}

/// The name and attributes of an element or a decorator. `is_task` says that it is in a list of tasks.
pub fn lift_head(stored: &StoredType, is_task: bool) -> (String, Attrs) {
    let (kind, mut attrs) = (stored.string(TYPE), stated(stored));
    let mut name = NODES.iter().find(|it| it.0 == kind).map_or(kind, |it| it.1);
    let mut set = Vec::new();
    if let Some(alignment) = attrs.get("format").and_then(|it| ALIGNMENTS.get(it.as_u64()?.checked_sub(1)? as usize)) {
        set.push(("textAlign", json!(alignment)));
        attrs.remove("format");
    }
    if !matches!(kind, "paragraph" | "heading" | "quote") {
        attrs.retain(|name, value| name != "indent" || *value != 0);
    }
    match kind {
        "heading" => {
            let level = attrs.remove("tag").and_then(|tag| tag.as_str()?.strip_prefix('h')?.parse::<u8>().ok());
            set.push(("level", level.unwrap_or(1).clamp(1, 6).into()));
        }
        "list" => {
            name = LISTS.iter().find(|it| it.0 == stored.string("__listType")).unwrap_or(&LISTS[1]).1;
            attrs.retain(|key, _| key != "listType" && key != "tag" && (key != "start" || name == "orderedList"));
        }
        "listitem" => {
            let is_checked = attrs.remove("checked").is_some_and(|checked| checked == true);
            attrs.remove("value");
            if is_task {
                name = "taskItem";
                set.push(("checked", is_checked.into()));
            }
        }
        "tablecell" => {
            if let Some(state) = attrs.remove("headerState").filter(|state| *state != 0) {
                name = "tableHeader";
                set.push((HEADER_STATE, state));
            }
        }
        "horizontalrule" => {}
        _ => set.extend((stored.form == Form::Element).then(|| (DECORATOR, true.into()))),
    }
    attrs.extend(set.into_iter().map(|(name, value)| (name.to_owned(), value)));
    (name.to_owned(), attrs)
}

/// The inverse of [`lift_head`].
pub fn lower_head(name: &str, attrs: &Attrs, is_decorator: bool) -> StoredType {
    let mut attrs = attrs.clone();
    let mut kind = NODES.iter().find(|it| it.1 == name).map_or(name, |it| it.0);
    let alignment = attrs.remove("textAlign").and_then(|it| ALIGNMENTS.iter().position(|known| it == *known));
    attrs.extend(alignment.map(|index| ("format".to_owned(), (index + 1).into())));
    attrs.remove(DECORATOR);
    let implied = match (name, LISTS.iter().find(|it| it.1 == name)) {
        ("hardBreak", _) => return stored(Form::Map, kind, Attrs::new(), attrs),
        _ if is_decorator || name == "horizontalRule" => return stored(Form::Element, kind, Attrs::new(), attrs),
        ("heading", _) => json!({"__tag": format!("h{}", attrs.remove("level").unwrap_or(1.into()))}),
        ("tableCell" | "tableHeader", _) => {
            kind = "tablecell";
            let state = attrs.remove(HEADER_STATE).unwrap_or(1.into());
            json!({"__colSpan": 1, "__rowSpan": 1, "__headerState": if name == "tableHeader" { state } else { 0.into() }})
        }
        ("taskItem", _) => {
            kind = "listitem";
            json!({"__checked": false})
        }
        (_, Some((list_type, _, tag))) => {
            kind = "list";
            json!({"__listType": list_type, "__tag": tag, "__start": 1})
        }
        _ => Value::Null,
    };
    stored(Form::Text, kind, element_defaults().into_iter().chain(attrs_of(implied)).collect(), attrs)
}

/// The mark that an element around text stands for, if it is such an element.
pub fn wrapper_mark(stored: &StoredType) -> Option<(&'static str, Value)> {
    let (key, attrs): (_, &[_]) = match stored.string(TYPE) {
        _ if stored.form != Form::Text => return None,
        "link" | "autolink" => ("link", &["href", "target", "rel", "title"]),
        "mark" => ("mark", &["ids"]),
        _ => return None,
    };
    let own = own(stored);
    Some((key, attrs.iter().map(|name| (*name, own.get(*name).cloned().unwrap_or_default())).collect()))
}

/// The inverse of [`wrapper_mark`].
pub fn lower_wrapper(key: &str, value: &Value) -> StoredType {
    let mut attrs = attrs_of(value.clone());
    attrs.retain(|_, value| !value.is_null());
    stored(Form::Text, key, element_defaults(), attrs)
}

/// The marks that a text node's map stands for.
pub fn lift_marks(map: &StoredType) -> Marks {
    let mut own = own(map);
    let format = own.remove("format").and_then(|format| format.as_u64()).unwrap_or(0);
    let set = FORMATS.iter().enumerate().filter(|(bit, _)| format >> bit & 1 == 1);
    let mut marks = Marks::from_iter(set.map(|(_, name)| ((*name).to_owned(), Value::Object(Map::new()))));
    if let Some(style) = own.remove("style").filter(|style| style != "") {
        marks.insert(STYLE_MARK.to_owned(), json!({"css": style}));
    }
    own.retain(|name, value| !matches!(name.as_str(), "mode" | "detail") || *value != 0);
    match map.string(TYPE) {
        "tab" => {}
        "text" => marks.extend((!own.is_empty()).then(|| (TEXT_MARK.to_owned(), json!(own)))),
        kind => _ = marks.insert(kind.to_owned(), json!(own)),
    }
    marks
}

/// The inverse of [`lift_marks`]. Any mark that is no format names a subclass of the text node.
pub fn lower_marks(marks: &Marks, is_tab: bool) -> StoredType {
    let (mut format, mut style, mut kind, mut own) = (0, json!(""), "text", Attrs::new());
    for (key, value) in marks.iter().filter(|(key, _)| !WRAPPERS.contains(&key.as_str())) {
        match FORMATS.iter().position(|name| name == key) {
            Some(bit) => format |= 1 << bit,
            None if key == STYLE_MARK => style = value["css"].as_str().unwrap_or_default().into(),
            None => (kind, own) = (if key == TEXT_MARK { "text" } else { key.as_str() }, attrs_of(value.clone())),
        }
    }
    own.retain(|_, value| !value.is_null() && !is_tab);
    // A tab is unmergeable.
    let (kind, detail) = if is_tab { ("tab", 2) } else { (kind, 0) };
    stored(
        Form::Map,
        kind,
        attrs_of(json!({"__format": format, "__style": style, "__mode": 0, "__detail": detail})),
        own,
    )
}
