//! Rewrites what other programs export as the plain HTML that it stands for, so that the reader needs to know none of them.

mod footnotes;
mod generated;
mod lists;
mod markers;
mod math;
mod mathml;
mod spacing;
mod tasks;
mod word;

use super::css::ListFormats;
use super::dom::{Dom, Element};
use super::style::Property;
use super::tags::has_no_text;
use crate::limits::MAX_TAG_DEPTH;
use crate::tally::Tally;
use crate::{ContentError, MAX_NODES};

/// Rewrites everything under `root`, whose elements have their styles.
pub(super) fn simplify(root: &mut Element, formats: &ListFormats, tally: &mut Tally) -> Result<(), ContentError> {
    Rewriter { formats, tally, room: MAX_NODES }.visit(root, 0)
}

struct Rewriter<'a> {
    formats: &'a ListFormats,
    tally: &'a mut Tally,
    /// How many more nodes line breaks may add.
    room: usize,
}

impl Rewriter<'_> {
    fn visit(&mut self, parent: &mut Element, depth: usize) -> Result<(), ContentError> {
        if depth > MAX_TAG_DEPTH {
            return Err(ContentError::TooDeep);
        }
        if parent.tag() == "pre" || has_no_text(&parent.tag) {
            return Ok(());
        }
        math::simplify(parent, self.tally);
        footnotes::simplify(parent, self.tally);
        lists::gather(parent, self.formats, self.tally);
        tasks::simplify(parent);
        name_languages(parent);
        self.room = spacing::keep(parent, self.room).ok_or(ContentError::TooManyNodes(MAX_NODES))?;
        for child in parent.elements_mut() {
            retag(child, self.tally);
            self.visit(child, depth + 1)?;
            generated::insert(child, self.tally);
        }
        Ok(())
    }
}

fn retag(element: &mut Element, tally: &mut Tally) {
    // GitHub's and Confluence's alerts, and Notion's callouts.
    let is_callout = |class: &str| {
        matches!(
            (element.tag(), class),
            ("div", "markdown-alert" | "confluence-information-macro") | ("figure", "callout")
        )
    };
    if element.classes().any(is_callout) {
        tally.lose("callout (kept as a quote)");
        *element = Element::new("blockquote", std::mem::take(&mut element.children));
    } else if element.attr("role") == Some("heading") && matches!(element.tag(), "p" | "div") {
        let level = element.attr("aria-level").and_then(|level| level.parse::<u8>().ok());
        element.tag = format!("h{}", level.unwrap_or(2).clamp(1, 6)).into();
    } else if element.tag() == "o:p" && element.elements().next().is_none() && element.text().trim().is_empty() {
        // Word fills an empty paragraph with a no-break space.
        element.children.clear();
    } else if element.tag() == "hr" && element.style(Property::Display) == Some("none") {
        // This is how Google Docs breaks a page.
        tally.lose("page break");
        *element = Element::new("div", Vec::new());
    } else if element.has_class("selected-value") {
        // Only their margins keep Notion's tags apart.
        element.children.push(Dom::Text(" ".to_owned()));
    }
}

/// Gives each code block in `parent` the language that GitHub, Confluence or Pandoc states in its own way.
fn name_languages(parent: &mut Element) {
    let prefixes = ["highlight-source-", "highlight-text-"];
    let named = parent.classes().find_map(|class| prefixes.iter().find_map(|prefix| class.strip_prefix(prefix)));
    let outer = named.filter(|language| language.len() < 40).map(str::to_owned);
    for pre in parent.elements_mut().filter(|pre| pre.tag() == "pre" && pre.attr("data-language").is_none()) {
        let brush = pre
            .attr("data-syntaxhighlighter-params")
            .and_then(|params| params.split_once("brush:")?.1.split(';').next());
        let pandoc = || pre.classes().skip_while(|class| *class != "sourceCode").nth(1);
        if let Some(language) = brush.or_else(pandoc).or(pre.attr("lang")).or(outer.as_deref()).map(str::to_owned) {
            pre.set_attr("data-language", language.trim());
        }
    }
}
