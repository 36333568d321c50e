//! Between the properties of Slate's elements and texts, and the attributes and marks that they are read as.

use crate::layout::stored_type::StoredType;
use serde_json::{Map, Value, json};
use yfork_content::editor::slate::{known_type, mark_of};
use yfork_content::{Attrs, Marks};

pub const TYPE: &str = "type";
/// The id that Plate gives an element, and the attribute that it is read as.
pub const ID: [&str; 2] = ["id", "$id"];

/// A node, a property of its element, and the attribute that this is read as.
const RENAMED: [(&str, &str, &str); 7] = [
    ("image", "url", "src"),
    ("link", "url", "href"),
    ("codeBlock", "lang", "language"),
    ("tableCell", "colSpan", "colspan"),
    ("tableCell", "rowSpan", "rowspan"),
    ("tableHeader", "colSpan", "colspan"),
    ("tableHeader", "rowSpan", "rowspan"),
];

/// The node that an element is read as. One with no type is a paragraph.
pub fn node_of(stored: &StoredType) -> &str {
    match stored.string(TYPE) {
        "" => "paragraph",
        kind => known_type(kind).map_or(kind, |known| known.node),
    }
}

/// The attributes that a node has though its element does not state them.
fn implied(node: &str) -> &'static [&'static str] {
    match node {
        "tableCell" | "tableHeader" => &["colspan", "rowspan"],
        "orderedList" => &["start"],
        _ => &[],
    }
}

pub fn lift_attrs(stored: &StoredType) -> Attrs {
    let node = node_of(stored);
    let own = stored.attrs.iter().filter(|(key, _)| *key != TYPE).map(|(key, value)| {
        let renamed = RENAMED.iter().find(|it| (it.0, it.1) == (node, key)).map(|it| it.2);
        (renamed.or((key == ID[0]).then_some(ID[1])).unwrap_or(key).to_owned(), value.clone())
    });
    let mut attrs = Attrs::from_iter(own);
    for name in implied(node).iter().chain((node == "heading").then_some(&"level")) {
        attrs.entry((*name).to_owned()).or_insert(1.into());
    }
    attrs.extend(known_type(stored.string(TYPE)).and_then(|it| it.level).map(|it| ("level".to_owned(), it.into())));
    attrs
}

/// The inverse of [`lift_attrs`], for an element of the type `kind`.
pub fn lower_attrs(node: &str, kind: &str, attrs: &Attrs) -> Attrs {
    let has_level = known_type(kind).is_some_and(|known| known.level.is_some());
    let is_stated = |(name, value): &(&String, &Value)| {
        !(value.is_null()
            || (has_level && *name == "level")
            || (implied(node).contains(&name.as_str()) && **value == 1))
    };
    let own = attrs.iter().filter(is_stated).map(|(name, value)| {
        let renamed = RENAMED.iter().find(|it| (it.0, it.2) == (node, name)).map(|it| it.1);
        (renamed.or((name == ID[1]).then_some(ID[0])).unwrap_or(name).to_owned(), value.clone())
    });
    own.chain([(TYPE.to_owned(), kind.into())]).collect()
}

/// The mark that an element stands for, if it is a link.
pub fn link_mark(stored: &StoredType) -> Option<Value> {
    (node_of(stored) == "link").then(|| json!({"href": stored.attrs.get("url")}))
}

/// A property that is `true` is a plain mark, and any other value is the mark's `value`.
pub fn lift_marks(formats: &Marks) -> Marks {
    let marks = formats.iter().filter(|(_, value)| **value != false).map(|(key, value)| {
        (mark_of(key).to_owned(), if *value == true { Value::Object(Map::new()) } else { json!({"value": value}) })
    });
    marks.collect()
}

/// The inverse of [`lift_marks`]. Marks that `old` has already stay as it spells them.
pub fn lower_marks(marks: &Marks, old: &Marks) -> Marks {
    let formats = marks.iter().filter(|(key, _)| *key != "link").map(|(key, value)| {
        let usual = if key == "strike" { "strikethrough" } else { key.as_str() };
        let property = old.keys().find(|property| mark_of(property) == key).map_or(usual, String::as_str);
        (property.to_owned(), value.get("value").filter(|value| !value.is_null()).cloned().unwrap_or(true.into()))
    });
    let unset = old.iter().filter(|(key, value)| **value == false && !marks.contains_key(mark_of(key)));
    formats.chain(unset.map(|(key, value)| (key.clone(), value.clone()))).collect()
}
