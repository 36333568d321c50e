//! From Markdown to the DOM that HTML is read into, so that both share one way into the editor's nodes.

use super::events::events;
use super::masked::{Masked, MaskedPiece, Pieces};
use super::partial::settled;
use super::{alert, front_matter};
use crate::html::{self, Element};
use crate::tally::Tally;
use crate::{ContentError, Schema, Scope, math};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Tag, TagEnd};
use serde_json::json;
use std::collections::HashSet;
use std::ops::Range;

pub(crate) fn parse(
    source: &str,
    schema: &Schema,
    scope: Scope,
    partial: bool,
    tally: &mut Tally,
) -> Result<Element, ContentError> {
    let mut reader = MarkdownReader {
        dom: html::DomBuilder::new(source, partial),
        schema,
        scope,
        tally,
        pieces: Pieces::default(),
        open: Vec::new(),
        columns: Vec::new(),
        column: 0,
        cell_end: 0,
        follows_numbered_list: false,
        note: None,
        in_marker_line: false,
        follows_math: false,
        open_asides: 0,
    };
    let settings = front_matter::find(source);
    if let Some(settings) = &settings {
        reader.tally.lose("front matter (kept as a code block)");
        reader.code(settings.language, settings.text);
    }
    reader.read(settings.map_or(source, |settings| settings.body), partial, true)?;
    reader.dom.finish()
}

/// Whether the editor has a mark for `==text==`.
pub(super) fn has_highlights(schema: &Schema) -> bool {
    schema.has_mark("highlight") || schema.has_mark("backgroundColor")
}

struct MarkdownReader<'a> {
    dom: html::DomBuilder<'a>,
    schema: &'a Schema,
    scope: Scope,
    tally: &'a mut Tally,
    pieces: Pieces,
    /// The tag of each open element. One that ends by other means has none.
    open: Vec<&'static str>,
    /// The alignments of the open table, and how many of its cells have begun.
    columns: Vec<Alignment>,
    column: usize,
    /// Where in the source the last cell ended.
    cell_end: usize,
    follows_numbered_list: bool,
    note: Option<Note>,
    /// The line being read is the first of an alert.
    in_marker_line: bool,
    /// The text so far ends in the source of math that has lines of its own.
    follows_math: bool,
    open_asides: usize,
}

/// A footnote, or an alert where quotes hold only text. Its paragraphs stay one block, with an empty line between them.
struct Note {
    what: &'static str,
    /// How many elements are open around its paragraphs.
    depth: usize,
    has_text: bool,
    /// A block of another type has ended its text.
    is_cut: bool,
}

impl MarkdownReader<'_> {
    /// `is_whole` is false for the Markdown inside a tag.
    fn read(&mut self, source: &str, partial: bool, is_whole: bool) -> Result<(), ContentError> {
        let Masked { text, pieces, open_highlight } = Masked::new(source, has_highlights(self.schema));
        let outer = std::mem::replace(&mut self.pieces, pieces);
        let source = if partial { settled(&text[..open_highlight.unwrap_or(text.len())]) } else { &text };
        let mut events = events(source);
        let mut unused: HashSet<String> =
            events.reference_definitions().iter().map(|(id, _)| id.to_lowercase()).collect();
        // The end of an alert's marker, where the editor has a node for it.
        let mut skipped = 0;
        while let Some((event, range)) = events.next() {
            let mut inside = events.by_ref().map(|(event, _)| event);
            if let Event::Start(Tag::Link { id, .. } | Tag::Image { id, .. }) = &event {
                unused.remove(&id.to_lowercase());
            }
            self.follow_note(&event);
            let ends_numbered_list = matches!(event, Event::End(TagEnd::List(true)))
                || (self.follows_numbered_list && matches!(event, Event::Start(Tag::HtmlBlock)));
            match event {
                Event::Text(_) | Event::SoftBreak | Event::HardBreak if range.start < skipped => {}
                Event::Start(Tag::Paragraph) if range.end <= skipped => self.open.push(""),
                Event::Start(Tag::Image { dest_url, title, .. }) => {
                    self.image(&dest_url, &title, &text_inside(&mut inside))
                }
                Event::Start(Tag::HtmlBlock) => self.html_block(&text_inside(&mut inside), is_whole)?,
                Event::Start(Tag::CodeBlock(kind)) => self.code_block(&kind, &text_inside(&mut inside)),
                Event::Start(Tag::BlockQuote(_)) => skipped = self.quote(source, range),
                Event::Html(html) | Event::InlineHtml(html) => self.html(&html)?,
                event => self.event(event, source, range),
            }
            self.follows_numbered_list = ends_numbered_list;
            self.dom.check()?;
        }
        unused.iter().for_each(|_| self.tally.lose("unused link definition"));
        self.pieces = outer;
        Ok(())
    }

    fn event(&mut self, event: Event<'_>, source: &str, range: Range<usize>) {
        let follows_math = std::mem::take(&mut self.follows_math);
        let precedes_math = || {
            self.pieces.is_block_math(source[range.end..].trim_start_matches([' ', '\t', '>']))
                && math::node_type(self.schema, true).is_none()
        };
        match event {
            Event::SoftBreak if !self.in_marker_line && !follows_math && !precedes_math() => self.dom.text("\n", false),
            Event::Start(Tag::Paragraph) => self.paragraph(),
            Event::Start(Tag::FootnoteDefinition(label)) => self.footnote(&label),
            Event::Start(tag) => self.start(&tag),
            Event::End(tag) => self.end(tag, source, range.end),
            Event::Text(text) => self.text(&text, source[range].starts_with("&#")),
            Event::FootnoteReference(label) => self.text(&format!("[^{label}]"), false),
            Event::Code(code) => {
                self.dom.start("code", &[]);
                self.dom.text(&self.pieces.restore(&code), true);
                self.dom.end("code");
            }
            Event::SoftBreak | Event::HardBreak => {
                self.in_marker_line = false;
                self.dom.start("br", &[]);
            }
            Event::Rule => self.dom.start("hr", &[]),
            Event::TaskListMarker(done) => {
                self.dom.start("input", &[("type", "checkbox"), ("checked", if done { "" } else { "false" })])
            }
            _ => {}
        }
    }

    fn text(&mut self, text: &str, literal: bool) {
        if !Pieces::may_be_in(text) {
            return self.dom.text(text, literal);
        }
        for piece in self.pieces.split(text) {
            self.follows_math = false;
            match piece {
                MaskedPiece::Text(text) => self.dom.text(&text, false),
                MaskedPiece::Verbatim(text) => self.dom.text(&text, true),
                MaskedPiece::Math { source, delimiter, is_block } => self.math(&source, delimiter, is_block),
                MaskedPiece::Highlight { starts: true } => self.dom.start("mark", &[]),
                MaskedPiece::Highlight { starts: false } => self.dom.end("mark"),
            }
        }
    }

    fn math(&mut self, source: &str, delimiter: usize, is_block: bool) {
        let tex = source[delimiter..source.len() - delimiter].trim_matches('`').trim();
        if self.math_node(tex, is_block) {
            return;
        }
        self.follows_math = is_block;
        for (at, line) in source.split('\n').enumerate() {
            if at > 0 {
                self.dom.start("br", &[]);
            }
            self.dom.text(line, true);
        }
    }

    /// Adds a formula as the editor's own node, if it has one.
    fn math_node(&mut self, tex: &str, is_block: bool) -> bool {
        let Some(kind) = math::node_type(self.schema, is_block) else { return false };
        let attrs = kind.attr.map_or_else(|| json!({}), |attr| json!({attr: tex})).to_string();
        self.dom.start("span", &[("data-type", kind.name), ("data-attrs", &attrs)]);
        if kind.attr.is_none() {
            self.dom.text(tex, true);
        }
        self.dom.end("span");
        true
    }

    fn start(&mut self, tag: &Tag<'_>) {
        match tag {
            Tag::Heading { level, .. } => self.open(["h1", "h2", "h3", "h4", "h5", "h6"][*level as usize - 1], &[]),
            Tag::List(None) => self.open("ul", &[]),
            Tag::List(Some(1)) if !self.follows_numbered_list => self.open("ol", &[]),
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
            Tag::Link { dest_url, title, .. } => self.link(dest_url, title),
            _ => self.open("span", &[]),
        }
    }

    /// Ends the open element, whose source ends at `at`.
    fn end(&mut self, tag: TagEnd, source: &str, at: usize) {
        match tag {
            TagEnd::Paragraph | TagEnd::BlockQuote(_) => self.in_marker_line = false,
            TagEnd::TableCell => self.cell_end = at,
            // The parser skips the cells past the header's, which often come of a stray bar.
            TagEnd::TableRow => {
                let excess = source.get(self.cell_end..at).unwrap_or_default();
                let excess = excess.trim_matches(|c: char| c == '|' || c.is_whitespace());
                if !excess.is_empty() {
                    self.dom.start("td", &[]);
                    self.text(excess, false);
                }
            }
            _ => {}
        }
        if self.note.take_if(|note| note.depth == self.open.len()).is_some_and(|note| !note.is_cut) {
            self.dom.end("p");
        }
        self.open.pop().filter(|tag| !tag.is_empty()).into_iter().for_each(|tag| self.dom.end(tag));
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

    fn paragraph(&mut self) {
        let Some(note) = self.note.as_mut().filter(|note| note.depth == self.open.len() && !note.is_cut) else {
            return self.open("p", &[]);
        };
        if std::mem::replace(&mut note.has_text, true) {
            self.dom.start("br", &[]);
            self.dom.start("br", &[]);
        }
        self.open.push("");
    }

    /// A footnote stays where it is, as a paragraph that starts with its label.
    fn footnote(&mut self, label: &str) {
        self.open.push("");
        self.begin_note("footnote");
        self.text(&format!("[^{label}]: "), false);
    }

    fn begin_note(&mut self, what: &'static str) {
        self.dom.start("p", &[]);
        self.note = Some(Note { what, depth: self.open.len(), has_text: false, is_cut: false });
    }

    /// Ends the text of the open note at its first block that is no paragraph.
    fn follow_note(&mut self, event: &Event<'_>) {
        let is_other_block =
            matches!(event, Event::Start(_) | Event::Rule) && !matches!(event, Event::Start(Tag::Paragraph));
        if let Some(note) =
            self.note.as_mut().filter(|note| is_other_block && note.depth == self.open.len() && !note.is_cut)
        {
            note.is_cut = true;
            self.tally.lose(format!("blocks in a {} (kept after it)", note.what));
            self.dom.end("p");
        }
    }

    /// Opens a quote or an alert. Gives the place up to which the source is a marker that a node stands for.
    fn quote(&mut self, source: &str, range: Range<usize>) -> usize {
        let text =
            source[range.clone()].trim_start().strip_prefix('>').unwrap_or_default().trim_start_matches([' ', '\t']);
        let marker = alert::split_marker(text);
        let (line, rest) =
            marker.map_or(("", ""), |(_, rest)| rest.split_at(rest.find('\n').map_or(rest.len(), |at| at + 1)));
        // A title and a fold sign have no place in the node.
        let own = alert::node_type(self.schema).zip(marker).filter(|_| line.trim().is_empty());
        match own {
            Some(((name, attr), (kind, _))) => self
                .open("div", &[("data-type", name), ("data-attrs", &json!({attr: kind.to_lowercase()}).to_string())]),
            None => self.open("blockquote", &[]),
        }
        let holder = own.map_or(self.schema.editor().names().quote, |((name, _), _)| name);
        if marker.is_some() && self.schema.is_textblock(holder) && self.note.is_none() {
            self.begin_note("callout");
        }
        self.in_marker_line = marker.is_some() && own.is_none();
        if own.is_some() { range.end - rest.len() } else { 0 }
    }

    fn link(&mut self, url: &str, title: &str) {
        let (url, title) = (self.pieces.restore(url), self.pieces.restore(title));
        self.open("a", &[("href", &*url), ("title", &*title)][..if title.is_empty() { 1 } else { 2 }]);
    }

    fn image(&mut self, url: &str, title: &str, alt: &str) {
        let [url, alt, title] = [url, alt, title].map(|text| self.pieces.restore(text));
        let attrs = [("src", &*url), ("alt", &*alt), ("title", &*title)];
        self.dom.start("img", &attrs.into_iter().filter(|(_, value)| !value.is_empty()).collect::<Vec<_>>());
    }

    fn code_block(&mut self, kind: &CodeBlockKind<'_>, code: &str) {
        let mut info = if let CodeBlockKind::Fenced(info) = kind { info } else { "" }.split_ascii_whitespace();
        let (language, code) = (info.next().unwrap_or_default(), self.pieces.restore(code));
        if info.next().is_some() {
            self.tally.lose("options of a code block");
        }
        if !(language == "math" && self.scope == Scope::Document && self.math_node(code.trim(), true)) {
            self.code(language, code.strip_suffix('\n').unwrap_or(&code));
        }
    }

    fn code(&mut self, language: &str, code: &str) {
        self.dom.start("pre", &[("data-language", language)][..usize::from(!language.is_empty())]);
        self.dom.text(code, true);
        self.dom.end("pre");
    }

    /// Notion writes a callout as Markdown between `<aside>` tags, with no blank line after the first.
    fn html_block(&mut self, html: &str, is_whole: bool) -> Result<(), ContentError> {
        if let Some((_, inside)) = html.split_once('\n').filter(|(first, _)| is_whole && first.trim() == "<aside>") {
            self.tally.lose("callout (kept as a quote)");
            self.dom.start("blockquote", &[]);
            self.open_asides += 1;
            let inside = self.pieces.restore(inside);
            return self.read(&inside, false, false);
        }
        match html.trim_start().strip_prefix("</aside>").filter(|_| self.open_asides > 0) {
            Some(rest) => {
                self.open_asides -= 1;
                self.dom.end("blockquote");
                self.html(rest)
            }
            None => self.html(html),
        }
    }

    fn html(&mut self, html: &str) -> Result<(), ContentError> {
        let comments = html.split("<!--").skip(1).filter(|rest| !rest.trim_start().starts_with("-->"));
        comments.for_each(|_| self.tally.lose("HTML comment"));
        self.dom.html(&self.pieces.restore(html))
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
            Event::FootnoteReference(label) => text.extend(["[^", &label, "]"]),
            _ => text.push(' '),
        }
    }
    text
}
