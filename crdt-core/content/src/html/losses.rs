//! Lists the formatting that the reader has no node, attribute or mark for, and so never looks at.

use super::dom::{Dom, Element};
use super::style::{Property, pixels};
use super::tags::{has_no_text, is_heading};
use crate::tally::Tally;
use crate::{Schema, Scope};
use std::collections::HashMap;

pub(super) fn list(root: &Element, schema: &Schema, scope: Scope, tally: &mut Tally) {
    let has_direction = schema.node("paragraph").is_some_and(|kind| kind.attrs.contains_key("dir"));
    let mut losses = Losses { tally, has_direction, families: Usage::default(), sizes: Usage::default() };
    losses.visit(root, Surroundings::default());
    for (usage, attr, what) in [(losses.families, "fontFamily", "font"), (losses.sizes, "fontSize", "font size")] {
        if !schema.mark("textStyle").is_some_and(|mark| mark.attrs.contains_key(attr)) {
            (0..usage.unusual_runs(scope)).for_each(|_| tally.lose(what));
        }
    }
    if root.find(&links_sheet).is_some() && root.find(&|element| element.attr("class").is_some()).is_some() {
        tally.lose("linked style sheet (not fetched)");
    }
}

fn links_sheet(element: &Element) -> bool {
    // Google Docs and Notion import only their fonts and the look of formulas.
    let is_wanted = |rule: &str| !["font", "katex"].iter().any(|word| rule.contains(word));
    match element.tag() {
        "link" => element.attr("rel").is_some_and(|rel| rel.eq_ignore_ascii_case("stylesheet")),
        "style" => element.text().split("@import").skip(1).filter_map(|rest| rest.split(';').next()).any(is_wanted),
        _ => false,
    }
}

struct Losses<'a> {
    tally: &'a mut Tally,
    has_direction: bool,
    families: Usage,
    sizes: Usage,
}

#[derive(Clone, Copy, Default)]
struct Surroundings {
    hidden: bool,
    /// In a heading or code, whose font goes with its type.
    has_own_font: bool,
}

/// How many bytes, and how many runs of text, have each value of a property.
#[derive(Default)]
struct Usage {
    unstated: (usize, usize),
    stated: HashMap<String, (usize, usize)>,
}

impl Usage {
    fn add(&mut self, value: String, text: &str) {
        let (bytes, runs) = if value.is_empty() { &mut self.unstated } else { self.stated.entry(value).or_default() };
        (*bytes, *runs) = (*bytes + text.len(), *runs + 1);
    }

    /// A document's main font is its theme, which the editor's own replaces. Only text that stands out loses something.
    fn unusual_runs(&self, scope: Scope) -> usize {
        let all = || self.stated.values().chain([&self.unstated]);
        let usual = all().max().filter(|_| scope == Scope::Document).unwrap_or(&self.unstated);
        all().map(|(_, runs)| runs).sum::<usize>() - usual.1
    }
}

impl Losses<'_> {
    fn visit(&mut self, element: &Element, mut around: Surroundings) {
        let tag = element.tag();
        if has_no_text(tag) {
            return;
        }
        around.hidden |= element.style(Property::Display) == Some("none");
        around.has_own_font |= is_heading(tag)
            || matches!(tag, "pre" | "code" | "kbd" | "samp" | "tt" | "sub" | "sup")
            || matches!(element.style(Property::VerticalAlign), Some("sub" | "super"));
        let is_indented = || {
            let indents = [Property::MarginLeft, Property::PaddingLeft, Property::TextIndent];
            indents.into_iter().filter_map(|property| pixels(element.style(property)?)).any(|pixels| pixels >= 16.0)
        };
        let is_page_or_link = matches!(tag, "" | "html" | "body" | "a");
        if element.style(Property::Uncertain).is_some() && !is_page_or_link && !element.children.is_empty() {
            self.tally.lose("formatting by a style that could not be worked out");
        }
        match tag {
            "dl" => self.tally.lose("definition list (kept as paragraphs)"),
            "abbr" | "acronym" if element.attr("title").is_some() => self.tally.lose("title of an abbreviation"),
            "p" if is_indented() && element.attr("data-nesting-level").is_none() => self.tally.lose("indentation"),
            "div" if element.has_class("indented") && element.first().is_some() => self.tally.lose("indentation"),
            "div" if element.has_class("column-list") => self.tally.lose("columns (kept one below the other)"),
            "ol" if element.elements().any(|item| item.attr("data-checked").is_some()) => {
                self.tally.lose("numbers of tasks");
            }
            _ => {}
        }
        for child in &element.children {
            match child {
                Dom::Element(inner) => self.visit(inner, around),
                Dom::Text(text) | Dom::Literal(text) if text.trim_start().is_empty() => {}
                Dom::Text(text) | Dom::Literal(text) => self.text(text, element, around),
            }
        }
    }

    fn text(&mut self, text: &str, parent: &Element, around: Surroundings) {
        let style = |property| parent.style(property).unwrap_or_default();
        if around.hidden || style(Property::Visibility) == "hidden" {
            self.tally.lose("hidden text (now shown)");
        }
        if !self.has_direction && style(Property::Direction) == "rtl" {
            self.tally.lose("right-to-left direction");
        }
        let changes_case = matches!(style(Property::TextTransform), "uppercase" | "lowercase" | "capitalize");
        if changes_case || style(Property::FontVariant).contains("small-caps") {
            self.tally.lose("capitals by style (kept as typed)");
        }
        if !around.has_own_font && parent.style.get().is_none() {
            self.families.add(String::new(), text);
            self.sizes.add(String::new(), text);
        } else if !around.has_own_font {
            let family = style(Property::FontFamily).split(',').next().unwrap_or_default();
            self.families.add(family.trim_matches(['"', '\'', ' ']).to_lowercase(), text);
            let size = style(Property::FontSize);
            self.sizes.add(pixels(size).map_or_else(|| size.to_owned(), |pixels| pixels.round().to_string()), text);
        }
    }
}
