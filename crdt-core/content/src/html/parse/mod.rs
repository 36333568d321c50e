//! From a source to the DOM.

mod charset;
mod tokens;
mod tree;

use super::dom::Element;
use crate::ContentError;
pub(crate) use charset::declared_charset;
use tokens::EndTags;
use tree::Builder;

pub(crate) fn parse(source: &str, partial: bool) -> Result<Element, ContentError> {
    let mut parser = DomBuilder::new(source, partial);
    parser.html(source)?;
    parser.finish()
}

/// Parses plain text, in which a blank line parts paragraphs and any other line break is kept.
pub(crate) fn parse_text(source: &str) -> Result<Element, ContentError> {
    let mut parser = DomBuilder::new(source, false);
    let mut in_paragraph = false;
    for line in source.lines().map(str::trim_ascii_end) {
        let has_words = !line.trim().is_empty();
        if has_words {
            parser.start(if in_paragraph { "br" } else { "div" }, &[]);
            parser.text(line, true);
        } else {
            parser.end("div");
        }
        in_paragraph = has_words;
        parser.check()?;
    }
    parser.finish()
}

/// Builds a DOM from pieces of HTML, and from the elements and text of the Markdown between them.
pub(crate) struct DomBuilder<'a> {
    builder: Builder,
    end_tags: EndTags<'a>,
    /// The source is unfinished.
    partial: bool,
}

impl<'a> DomBuilder<'a> {
    pub fn new(source: &'a str, partial: bool) -> Self {
        Self { builder: Builder::new(), end_tags: EndTags::of(source), partial }
    }

    pub fn html(&mut self, html: &str) -> Result<(), ContentError> {
        tokens::tokenize(html, &mut self.builder, (!self.partial).then_some(&self.end_tags))
    }

    pub fn start(&mut self, tag: &str, attrs: &[(&str, &str)]) {
        self.builder.start(tag, attrs, false);
    }

    pub fn end(&mut self, tag: &str) {
        self.builder.end(tag);
    }

    pub fn text(&mut self, text: &str, literal: bool) {
        self.builder.text(text, literal);
    }

    /// Fails once the DOM has passed a limit.
    pub fn check(&self) -> Result<(), ContentError> {
        self.builder.check()
    }

    pub fn finish(self) -> Result<Element, ContentError> {
        self.builder.finish(self.partial)
    }
}
