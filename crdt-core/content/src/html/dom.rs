//! A small DOM, built with the end tags that HTML lets writers leave out.
//!
//! A browser's tree builder takes quadratic time on some input and drops a bare `<td>`, so only its tokenizer is used.

use super::tags::{is_block, is_cell, is_formatting, is_heading, is_list, is_table_part, is_void};
use crate::ContentError;
use std::rc::Rc;

/// The deepest nesting of tags. It bounds every search of the open elements.
pub(crate) const MAX_TAG_DEPTH: usize = 200;
/// How many formatting tags carry on past an end tag that cuts through them.
const MAX_REOPENED: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Element {
    pub(super) tag: String,
    pub(super) attrs: Rc<[(String, String)]>,
    pub(super) children: Vec<Dom>,
}

#[derive(Debug)]
pub(super) enum Dom {
    Element(Element),
    /// Text whose white space may be layout.
    Text(String),
    /// Text that is meant exactly, such as `&#32;`.
    Literal(String),
}

impl Dom {
    pub fn element(&self) -> Option<&Element> {
        if let Self::Element(element) = self { Some(element) } else { None }
    }

    pub fn is_blank(&self) -> bool {
        matches!(self, Self::Text(text) if text.trim_ascii().is_empty())
    }

    pub fn is(&self, test: impl Fn(&str) -> bool) -> bool {
        self.element().is_some_and(|element| test(&element.tag))
    }
}

impl Element {
    /// Plain text, in which a blank line parts paragraphs and any other line break is kept.
    pub fn of_text(source: &str) -> Self {
        let mut root = Self::default();
        let lines: Vec<&str> = source.lines().map(str::trim_ascii_end).collect();
        for paragraph in lines.split(|line| line.trim().is_empty()).filter(|lines| !lines.is_empty()) {
            let br = || Dom::Element(Self { tag: "br".into(), ..Self::default() });
            let children = paragraph.iter().flat_map(|line| [br(), Dom::Literal((*line).to_owned())]).skip(1).collect();
            root.children.push(Dom::Element(Self { tag: "div".into(), children, ..Self::default() }));
        }
        root
    }

    pub(super) fn attr(&self, name: &str) -> Option<&str> {
        self.attrs.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn classes(&self) -> impl Iterator<Item = &str> {
        self.attr("class").unwrap_or_default().split_ascii_whitespace()
    }

    /// The value of a property in the `style` attribute.
    pub(super) fn style(&self, property: &str) -> Option<&str> {
        let mut rules = self.attr("style")?.rsplit(';').filter_map(|rule| rule.split_once(':'));
        let (_, value) = rules.find(|(name, _)| name.trim().eq_ignore_ascii_case(property))?;
        Some(value.trim().trim_end_matches("!important").trim_end())
    }

    pub(super) fn elements(&self) -> impl Iterator<Item = &Element> {
        self.children.iter().filter_map(Dom::element)
    }

    /// The element that this one starts with, unless text comes first.
    pub(super) fn first(&self) -> Option<&Element> {
        self.children.iter().find(|child| !child.is_blank())?.element()
    }
}

#[derive(Debug)]
pub(super) struct Builder {
    /// The root, then each open element.
    open: Vec<Element>,
    too_deep: bool,
}

impl Builder {
    pub fn new() -> Self {
        Self { open: vec![Element::default()], too_deep: false }
    }

    pub fn start(&mut self, tag: &str, attrs: Rc<[(String, String)]>, self_closing: bool) {
        self.end_implied(tag);
        let element = Element { tag: tag.to_owned(), attrs, children: Vec::new() };
        if self_closing || is_void(tag) {
            self.children().push(Dom::Element(element));
        } else if self.open.len() <= MAX_TAG_DEPTH {
            self.open.push(element);
        } else {
            self.too_deep = true;
        }
    }

    pub fn end(&mut self, tag: &str) {
        let matches = |open: &str| open == tag || (is_heading(open) && is_heading(tag));
        let shields = |open: &str| match tag {
            "table" => false,
            _ if is_table_part(tag) => open == "table",
            _ => is_cell(open) || (tag == "li" && is_list(open)),
        };
        if let Some(at) = self.find(matches, shields) {
            let cut = self.open[at + 1..].iter().filter(|inner| is_formatting(&inner.tag) && !is_block(tag));
            let reopened =
                cut.map(|inner| Element { tag: inner.tag.clone(), attrs: inner.attrs.clone(), children: Vec::new() });
            let reopened: Vec<Element> = reopened.take(MAX_REOPENED).collect();
            self.close_from(at);
            self.open.extend(reopened);
        }
    }

    pub fn text(&mut self, text: &str, literal: bool) {
        match (self.children().last_mut(), literal) {
            (Some(Dom::Text(last)), false) | (Some(Dom::Literal(last)), true) => last.push_str(text),
            (_, false) => self.children().push(Dom::Text(text.to_owned())),
            (_, true) => self.children().push(Dom::Literal(text.to_owned())),
        }
    }

    /// Closes what is open. In a `partial` source, an element with no content yet may still become something else.
    pub fn finish(mut self, partial: bool) -> Result<Element, ContentError> {
        while partial && self.open.len() > 1 && self.children().iter().all(Dom::is_blank) {
            self.open.pop();
        }
        self.close_from(1);
        self.open.pop().filter(|_| !self.too_deep).ok_or(ContentError::TooDeep)
    }

    fn end_implied(&mut self, tag: &str) {
        let ended = match tag {
            "li" => self.find(|open| open == "li", |open| is_list(open) || is_cell(open)),
            "dt" | "dd" => self.find(|open| matches!(open, "dt" | "dd"), |open| open == "dl" || is_cell(open)),
            "td" | "th" => self.open_in_table(is_cell),
            "tr" => self
                .open_in_table(|open| matches!(open, "tr" | "caption" | "colgroup"))
                .or_else(|| self.open_in_table(is_cell)),
            "thead" | "tbody" | "tfoot" => self.find(|open| open == "table", |_| false).map(|table| table + 1),
            "a" => self.find(|open| open == "a", is_block),
            _ if is_heading(tag) => self.find(is_heading, is_block),
            _ => None,
        };
        if let Some(at) = ended {
            self.close_from(at);
        }
        if let Some(at) = is_block(tag).then(|| self.find(|open| open == "p", is_block)).flatten() {
            // `<p><ul>…</ul></p>` means the list alone.
            if at + 1 == self.open.len() && tag != "p" && self.children().iter().all(Dom::is_blank) {
                self.open.pop();
            }
            self.close_from(at);
        }
    }

    /// The innermost open element that `matches`, unless one that `shields` lies inside it.
    fn find(&self, matches: impl Fn(&str) -> bool, shields: impl Fn(&str) -> bool) -> Option<usize> {
        let at = self.open.iter().rposition(|open| matches(&open.tag) || shields(&open.tag))?;
        matches(&self.open[at].tag).then_some(at)
    }

    fn open_in_table(&self, matches: fn(&str) -> bool) -> Option<usize> {
        self.find(matches, |open| open == "table")
    }

    fn close_from(&mut self, at: usize) {
        while self.open.len() > at.max(1) {
            let closed = self.open.pop().map(Dom::Element);
            self.children().extend(closed);
        }
    }

    fn children(&mut self) -> &mut Vec<Dom> {
        &mut self.open.last_mut().expect("the root stays open").children
    }
}
