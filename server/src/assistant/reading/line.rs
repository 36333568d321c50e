//! One block or item, as a model reads it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::markup;
use super::target::LineTarget;

/// The bytes of JSON around a line's id and HTML.
const FRAME_BYTES: usize = r#"{"id":"","block":""} "#.len();

#[derive(Clone)]
pub struct Line {
    /// What the model calls it.
    pub id: String,
    pub target: LineTarget,
    pub html: String,
    /// In a JSON document, the pointer to its value. `html` is then that value as JSON.
    pub path: Option<String>,
    /// `html` is a line of a plain text document, and so no markup.
    pub is_plain: bool,
    /// `html` is only the start, since the whole has no items and is over the budget.
    pub is_cut: bool,
    /// The block without the fork's suggestions, if they change it.
    pub before: Option<String>,
    pub depth: usize,
    pub is_selected: bool,
    pub has_cursor: bool,
    pub is_editable: bool,
    /// Why it is not, unless that goes without saying.
    pub read_only: Option<String>,
    pub item_of: Option<Arc<ItemParent>>,
}

/// What a reader of some items needs to know of their block.
pub struct ItemParent {
    /// Its HTML up to the end of the first item, which for a table names the columns.
    pub beginning: String,
    pub item_count: usize,
}

impl Line {
    /// About how much of a prompt it takes.
    pub fn size(&self) -> usize {
        FRAME_BYTES + self.id.len() + self.html.len() + self.before.as_ref().map_or(0, String::len)
    }

    pub fn text(&self) -> String {
        if self.path.is_some() || self.is_plain { self.html.clone() } else { markup::text(&self.html) }
    }

    /// A heading's level.
    pub fn level(&self) -> Option<usize> {
        markup::tag_name(&self.html)?.strip_prefix('h').filter(|_| !self.is_plain)?.parse().ok()
    }

    /// Its text is escaped, so it can end neither its line nor its section.
    fn to_json(&self, previous: Option<&Self>) -> String {
        let content = |text: &str| {
            let data = self.path.as_ref().and_then(|_| serde_json::from_str::<Value>(text).ok());
            data.unwrap_or_else(|| text.into())
        };
        let mut line = match &self.path {
            Some(path) if self.id.starts_with(path) => json!({"path": path, "value": content(&self.html)}),
            Some(path) => json!({"id": self.id, "path": path, "value": content(&self.html)}),
            None => json!({"id": self.id, "block": self.html}),
        };
        if self.depth > 0 {
            line["depth"] = self.depth.into();
        }
        if let Some(before) = &self.before {
            line["before"] = content(before);
        }
        if self.is_selected {
            line["selected"] = true.into();
        }
        if let Some(reason) = &self.read_only {
            line["readOnly"] = reason.as_str().into();
        }
        if self.is_cut {
            line["cut"] = "Only its start is shown. Change it with replace, never with update.".into();
        }
        if let Some(parent) = &self.item_of
            && previous.is_none_or(|previous| previous.target.block != self.target.block)
        {
            line["itemOf"] = json!({"id": self.target.block, "items": parent.item_count, "begins": parent.beginning});
        }
        match &self.path {
            Some(_) => prompt_json(&line),
            None if self.is_plain => line.to_string().replace("</", "<\\/"),
            None => line.to_string(),
        }
    }
}

/// JSON for a prompt. Its `<` is escaped, so that nothing in it can pass for one of the prompt's sections.
pub fn prompt_json(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}

pub fn section(tag: &str, lines: &[Line]) -> String {
    let lines = lines.iter().enumerate().map(|(at, line)| line.to_json(lines[..at].last()));
    format!("<{tag}>\n{}\n</{tag}>", Vec::from_iter(lines).join("\n"))
}

/// How many of the first lines fit. The very first always does.
pub fn fitting(lines: &[Line], budget: usize) -> usize {
    let mut used = 0;
    let too_many = lines.iter().position(|line| {
        used += line.size();
        used > budget
    });
    too_many.map_or(lines.len(), |count| count.max(1))
}

/// How many blocks to ask for, so that their frames take a quarter of `budget` at most.
pub fn most_lines(budget: usize) -> usize {
    1 + budget / 4 / FRAME_BYTES
}
