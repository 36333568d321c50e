//! The marks that an element puts on the text inside it.

use super::attributes::{self, is_color};
use super::dom::Element;
use super::read::Reader;
use super::tags::{is_block, is_common};
use crate::node::overlapping_key;
use crate::{Marks, mark_name};
use serde_json::{Value, json};

impl Reader<'_> {
    /// The marks inside `element`, if they differ from those `outside` it.
    pub(super) fn marks_inside(&mut self, element: &Element, outside: &Marks) -> Option<Marks> {
        let mut added = Vec::new();
        let declared = element.attr("data-mark").or_else(|| element.attr("data-style-type"));
        if let Some(key) = declared.or_else(|| self.mark_of_tag(element)) {
            added.extend(self.mark(key, element));
        }
        if declared.is_none() && !element.attrs.is_empty() && !is_block(&element.tag) {
            self.styles(element, &mut added);
        }
        if element.tag == "mark" && !self.schema.has_mark("highlight") && self.schema.has_mark("backgroundColor") {
            added.insert(0, ("backgroundColor".to_owned(), json!({"stringValue": "yellow"})));
        }
        let mut marks = (!added.is_empty()).then(|| self.tally.copy(outside))?;
        added.into_iter().for_each(|(key, value)| self.add(&mut marks, key, value));
        Some(marks)
    }

    fn mark_of_tag<'e>(&self, element: &'e Element) -> Option<&'e str> {
        Some(match element.tag.as_str() {
            // Google Docs wraps a whole document in such a tag.
            "b" | "strong" if matches!(element.style("font-weight"), Some("normal" | "400")) => return None,
            "b" | "strong" => "bold",
            "i" | "em" => "italic",
            "u" | "ins" => "underline",
            "s" | "del" | "strike" => "strike",
            "code" | "kbd" | "samp" | "tt" => "code",
            "a" if element.attr("href").is_some() => "link",
            "mark" if self.schema.has_mark("highlight") || !self.schema.has_mark("backgroundColor") => "highlight",
            "sub" => "subscript",
            "sup" => "superscript",
            tag if !is_common(tag) && self.schema.has_mark(tag) => tag,
            _ => return None,
        })
    }

    fn mark(&mut self, key: &str, element: &Element) -> Option<(String, Value)> {
        let name = mark_name(key);
        let Some(kind) = self.schema.mark(key) else {
            self.tally.lose_mark(key);
            return None;
        };
        let attrs = attributes::read(name, &kind.attrs, element, self.tally);
        let lost_target = element.tag == "a" && kind.attrs.contains_key("href") && !attrs.contains_key("href");
        let mut value = Value::from_iter(attrs);
        self.schema.complete_mark(key, &mut value);
        let lacks_value = kind.attrs.contains_key("stringValue") && value.get("stringValue").is_none();
        let key = if key == name && !self.schema.displaces(key, key) {
            overlapping_key(name, &value)
        } else {
            key.to_owned()
        };
        (!lost_target && !lacks_value).then_some((key, value))
    }

    fn styles(&mut self, element: &Element, added: &mut Vec<(String, Value)>) {
        let weight = element.style("font-weight").unwrap_or_default();
        let lines =
            element.style("text-decoration").or_else(|| element.style("text-decoration-line")).unwrap_or_default();
        let flags = [
            ("bold", weight.starts_with("bold") || weight.parse::<u16>().is_ok_and(|weight| weight >= 600)),
            ("italic", element.style("font-style") == Some("italic")),
            ("underline", lines.contains("underline")),
            ("strike", lines.contains("line-through")),
        ];
        for (key, _) in flags.into_iter().filter(|(_, set)| *set) {
            added.extend(self.mark(key, element));
        }
        let text = element.attr("data-text-color").or_else(|| element.style("color")).or_else(|| element.attr("color"));
        let background = element.attr("data-background-color").or_else(|| element.style("background-color"));
        for (key, color) in [("textColor", text), ("backgroundColor", background)] {
            match color.filter(|color| is_color(color)) {
                Some(color) if self.schema.has_mark(key) => added.push((key.to_owned(), json!({"stringValue": color}))),
                Some(_) if element.tag == "mark" => {}
                Some(_) => {
                    added.extend(self.mark(if self.schema.has_mark("textStyle") { "textStyle" } else { key }, element))
                }
                None => {}
            }
        }
    }

    /// Adds a mark as ProseMirror does, except that a link outlasts code: its target is content, and code only a look.
    fn add(&mut self, marks: &mut Marks, key: String, value: Value) {
        let schema = self.schema;
        let clashes = |other: &str| other != key && schema.excludes(&key, other);
        let yields = |other: &str| key != "link" && (other == "link" || !schema.displaces(&key, other));
        if marks.keys().any(|other| clashes(other) && yields(other)) {
            return self.tally.lose_mark(&key);
        }
        marks.keys().filter(|other| clashes(other)).for_each(|other| self.tally.lose_mark(other));
        marks.retain(|other, _| !clashes(other));
        marks.insert(key, value);
    }
}
