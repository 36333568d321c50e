//! From Markdown to the DOM that HTML is read into, so that both share one way into the editor's nodes.

use super::partial::settled;
use crate::ContentError;
use crate::html::{self, Element};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

pub(super) fn events(source: &str) -> pulldown_cmark::OffsetIter<'_> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(source, options).into_offset_iter()
}

pub(crate) fn parse(source: &str, partial: bool) -> Result<Element, ContentError> {
    let source = if partial { settled(source) } else { source };
    let mut reader = Reader {
        dom: html::Parser::new(source, partial),
        open: Vec::new(),
        columns: Vec::new(),
        column: 0,
        cell_end: 0,
    };
    let mut events = events(source);
    while let Some((event, range)) = events.next() {
        let mut inside = events.by_ref().map(|(event, _)| event);
        match event {
            Event::Start(Tag::Image { dest_url, title, .. }) => {
                reader.image(&dest_url, &title, &text_inside(&mut inside))
            }
            Event::Start(Tag::HtmlBlock) => reader.dom.html(&text_inside(&mut inside))?,
            Event::Start(Tag::CodeBlock(kind)) => reader.code_block(&kind, &text_inside(&mut inside)),
            Event::Start(tag) => reader.start(&tag),
            Event::End(tag) => reader.end(tag, source, range.end),
            Event::Text(text) => reader.dom.text(&text, source[range].starts_with("&#")),
            Event::Code(code) => {
                reader.dom.start("code", &[]);
                reader.dom.text(&code, true);
                reader.dom.end("code");
            }
            Event::Html(html) | Event::InlineHtml(html) => reader.dom.html(&html)?,
            Event::SoftBreak => reader.dom.text("\n", false),
            Event::HardBreak => reader.dom.start("br", &[]),
            Event::Rule => reader.dom.start("hr", &[]),
            Event::TaskListMarker(done) => {
                reader.dom.start("input", &[("type", "checkbox"), ("checked", if done { "" } else { "false" })])
            }
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }
    reader.dom.finish()
}

/// The document after a leading block of YAML settings, if it has one.
pub(crate) fn after_front_matter(source: &str) -> Option<&str> {
    let mut lines = source.split_inclusive('\n');
    let (fence, first) = (lines.next()?, lines.next()?);
    let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    if fence.trim_end() != "---" || !first.split_once(':').is_some_and(|(key, _)| is_key(key)) {
        return None;
    }
    lines.find(|line| line.trim_end() == "---")?;
    Some(&source[source.len() - lines.map(str::len).sum::<usize>()..])
}

struct Reader<'a> {
    dom: html::Parser<'a>,
    open: Vec<&'static str>,
    /// The alignments of the open table, and how many of its cells have begun.
    columns: Vec<Alignment>,
    column: usize,
    /// Where in the source the last cell ended.
    cell_end: usize,
}

impl Reader<'_> {
    fn start(&mut self, tag: &Tag<'_>) {
        match tag {
            Tag::Paragraph => self.open("p", &[]),
            Tag::Heading { level, .. } => self.open(["h1", "h2", "h3", "h4", "h5", "h6"][*level as usize - 1], &[]),
            Tag::BlockQuote(_) => self.open("blockquote", &[]),
            Tag::List(None) => self.open("ul", &[]),
            Tag::List(Some(1)) => self.open("ol", &[]),
            Tag::List(Some(start)) => self.open("ol", &[("start", &start.to_string())]),
            Tag::Item => self.open("li", &[]),
            Tag::Table(columns) => {
                (self.columns, self.column) = (columns.clone(), 0);
                self.open("table", &[]);
            }
            Tag::TableHead | Tag::TableRow => self.open("tr", &[]),
            Tag::TableCell => self.cell(),
            Tag::Emphasis => self.open("em", &[]),
            Tag::Strong => self.open("strong", &[]),
            Tag::Strikethrough => self.open("s", &[]),
            Tag::Link { link_type: LinkType::Email, dest_url, .. } => {
                self.open("a", &[("href", &format!("mailto:{dest_url}"))])
            }
            Tag::Link { dest_url, title, .. } if title.is_empty() => self.open("a", &[("href", dest_url)]),
            Tag::Link { dest_url, title, .. } => self.open("a", &[("href", dest_url), ("title", title)]),
            _ => self.open("span", &[]),
        }
    }

    /// Ends the open element, whose source ends at `at`.
    fn end(&mut self, tag: TagEnd, source: &str, at: usize) {
        match tag {
            TagEnd::TableCell => self.cell_end = at,
            // The parser skips the cells past the header's, which often come of a stray bar.
            TagEnd::TableRow => {
                let excess = source
                    .get(self.cell_end..at)
                    .unwrap_or_default()
                    .trim_matches(|c: char| c == '|' || c.is_whitespace());
                if !excess.is_empty() {
                    self.dom.start("td", &[]);
                    self.dom.text(excess, false);
                }
            }
            _ => {}
        }
        self.open.pop().into_iter().for_each(|tag| self.dom.end(tag));
    }

    fn open(&mut self, tag: &'static str, attrs: &[(&str, &str)]) {
        self.dom.start(tag, attrs);
        self.open.push(tag);
    }

    fn cell(&mut self) {
        let tag = if self.column < self.columns.len() { "th" } else { "td" };
        let alignment = self.columns.get(self.column % self.columns.len().max(1));
        self.column += 1;
        match alignment {
            Some(Alignment::Left) => self.open(tag, &[("align", "left")]),
            Some(Alignment::Center) => self.open(tag, &[("align", "center")]),
            Some(Alignment::Right) => self.open(tag, &[("align", "right")]),
            _ => self.open(tag, &[]),
        }
    }

    fn image(&self, url: &str, title: &str, alt: &str) {
        let attrs = [("src", url), ("alt", alt), ("title", title)];
        self.dom.start("img", &attrs.into_iter().filter(|(_, value)| !value.is_empty()).collect::<Vec<_>>());
    }

    fn code_block(&self, kind: &CodeBlockKind<'_>, code: &str) {
        let info = if let CodeBlockKind::Fenced(info) = kind { &**info } else { "" };
        match info.split_ascii_whitespace().next() {
            Some(language) => self.dom.start("pre", &[("data-language", language)]),
            None => self.dom.start("pre", &[]),
        }
        self.dom.text(code.strip_suffix('\n').unwrap_or(code), true);
        self.dom.end("pre");
    }
}

/// The text up to the end of the element that has just begun.
fn text_inside<'a>(events: &mut impl Iterator<Item = Event<'a>>) -> String {
    let (mut text, mut depth) = (String::new(), 0_usize);
    for event in events {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(TagEnd::Image | TagEnd::CodeBlock | TagEnd::HtmlBlock) if depth == 0 => break,
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Text(part) | Event::Code(part) | Event::Html(part) | Event::InlineHtml(part) => text.push_str(&part),
            _ => text.push(' '),
        }
    }
    text
}
