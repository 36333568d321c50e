//! A text block's content as one stretch of Markdown. Where a delimiter would not be read as one, a tag stands in.

use super::syntax::{self, HIDDEN};
use super::{alert, read};
use crate::bytes::{find_byte, has_byte};
use crate::html::{self, escape_reference};
use crate::inline::{self, Inline, Mark, Text};
use crate::tally::Tally;
use crate::{Child, Format, Node, Schema, Scope, attrs, links, math};
use std::ops::Range;

/// Where the text stands, which decides what needs escaping.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TextPlace {
    Paragraph,
    /// The first paragraph of a quote, which may start with an alert's marker.
    Quote,
    Heading,
    Cell,
}

/// How much is written as people write it, though a reader might take it otherwise.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Leniency {
    /// Every sign is escaped, so the text surely reads back.
    None,
    /// Math, wiki links, footnotes, alerts and highlights are in their own syntax.
    Extensions,
    /// A lone `$`, `==` or pair of brackets is not escaped either.
    All,
}

/// Writes the most lenient form that reads back as the escaped one does.
pub(super) fn line(block: &Node, place: TextPlace, schema: &Schema, scope: Scope) -> String {
    let items = inline::nest_marks(block, &|mark| writes_mark(mark, schema));
    let room = block.children.iter().map(|child| if let Child::Text(span) = child { span.text.len() + 4 } else { 0 });
    let room = room.sum();
    let write = |leniency| {
        let mut writer = InlineWriter {
            schema,
            scope,
            place,
            leniency,
            starred: false,
            in_link: false,
            in_note: false,
            has_address: false,
            out: String::with_capacity(room),
        };
        writer.items(&items);
        // A bar ends a cell even inside code, a link or a tag.
        (if place == TextPlace::Cell { writer.out.replace('|', "\\|") } else { writer.out }, writer.has_address)
    };
    let (escaped, has_address) = write(Leniency::None);
    if !has_byte(&escaped, |byte| (byte == b'\\') | (byte == b'<')) && !has_address {
        return escaped;
    }
    let reading = |line: &str| match place {
        TextPlace::Paragraph => reading(line, schema, scope),
        TextPlace::Quote => reading(&format!("> {}", line.replace('\n', "\n> ")), schema, scope),
        TextPlace::Heading => reading(&format!("# {line}"), schema, scope),
        TextPlace::Cell => reading(&format!("| {line} |\n|-|"), schema, scope),
    };
    let mut meant = None;
    let mut forms =
        [Leniency::All, Leniency::Extensions].into_iter().map(|it| write(it).0).take_while(|form| *form != escaped);
    let reads_back =
        |form: &String| reading(form).is_some_and(|read| *meant.get_or_insert_with(|| reading(&escaped)) == Some(read));
    forms.find(reads_back).unwrap_or(escaped)
}

/// The nodes that some Markdown stands for.
pub(super) fn reading(markdown: &str, schema: &Schema, scope: Scope) -> Option<Vec<Node>> {
    let mut tally = Tally::new(markdown);
    super::check_size(markdown, crate::MAX_BLOCK_NODES).ok()?;
    let root = read::parse(markdown, schema, scope, false, &mut tally).ok()?;
    let mut nodes = html::read(root, schema, scope, None, &mut tally).ok()?;
    links::link_addresses(&mut nodes, schema, None, &mut tally);
    Some(nodes)
}

/// Whether Markdown has a form for this mark. In an editor with no highlights, yellow stands for one.
pub(crate) fn writes_mark((key, value): Mark<'_>, schema: &Schema) -> bool {
    Format::Markdown.shows_mark(key)
        || (key == "backgroundColor" && value["stringValue"] == "yellow" && !schema.has_mark("highlight"))
}

/// An image, if Markdown can say where it is.
pub(super) fn image(node: &Node, schema: &Schema) -> Option<String> {
    let stated = attrs::of_node(node, schema);
    let text =
        |names: [&str; 2]| stated.iter().find(|(name, _)| names.contains(name)).and_then(|(_, value)| value.as_str());
    let mut out = "![".to_owned();
    escape_all(text(["alt", "name"]).unwrap_or_default(), "\\[]<&*_`~!", &mut out);
    target(
        text(["src", "url"]).filter(|url| !url.is_empty() && !url.contains('\0'))?,
        text(["title", "caption"]),
        &mut out,
    );
    node.children.is_empty().then_some(out)
}

struct InlineWriter<'a> {
    schema: &'a Schema,
    scope: Scope,
    place: TextPlace,
    leniency: Leniency,
    /// An enclosing mark is written with stars.
    starred: bool,
    in_link: bool,
    /// Obsidian's `^[` has begun a note.
    in_note: bool,
    /// It has met a link that is only its address.
    has_address: bool,
    out: String,
}

impl InlineWriter<'_> {
    fn items(&mut self, items: &[Inline<'_>]) {
        let is_plain = |item: &Inline<'_>| matches!(item, Inline::Text(_)) || is_break(item);
        let mut at = 0;
        for run in items.chunk_by(|a, b| is_plain(a) && is_plain(b)) {
            at += run.len();
            match (&run[0], items.get(at)) {
                (Inline::Mark(mark, inside), Some(Inline::Text(next))) => {
                    self.mark(*mark, inside, next.text.chars().next())
                }
                (Inline::Mark(mark, inside), _) => self.mark(*mark, inside, None),
                (Inline::Node(node), _) if node.name != "hardBreak" => self.node(node),
                (_, next) => self.lines(run, matches!(next, Some(Inline::Mark(..)))),
            }
        }
    }

    /// Writes text and line breaks with no marks between them. Math may span several of its lines.
    fn lines(&mut self, run: &[Inline<'_>], precedes_mark: bool) {
        let is_first = self.out.is_empty();
        let mut view = String::new();
        for item in run {
            match item {
                Inline::Text(text) if !has_byte(&text.text, |byte| byte < b' ') => view.push_str(&text.text),
                Inline::Text(text) => {
                    view.extend(text.text.chars().map(|c| if c < ' ' && c != '\t' { HIDDEN } else { c }))
                }
                _ => view.push('\n'),
            }
        }
        let verbatim = self.verbatim(&view, is_first);
        let (mut at, mut items) = (0, run.iter().enumerate());
        while let Some((index, item)) = items.next() {
            let is_verbatim = |at: usize| {
                verbatim.get(verbatim.partition_point(|range| range.end <= at)).is_some_and(|range| range.start <= at)
            };
            let precedes_text = |skip| run.get(index + skip).map_or(precedes_mark, |next| !is_break(next));
            match item {
                Inline::Text(text) => {
                    self.text(text, |offset| is_verbatim(at + offset));
                    at += text.text.len();
                    continue;
                }
                _ if is_verbatim(at) => self.out.push('\n'),
                _ if !self.has_lines() || self.out.is_empty() => self.out.push_str("<br>"),
                _ if view[at..].starts_with("\n\n") && precedes_text(2) && self.paragraph_gap().is_some() => {
                    self.out.push_str(self.paragraph_gap().unwrap_or_default());
                    items.next();
                    at += 1;
                }
                _ if !precedes_text(1) => self.out.push_str("<br>"),
                _ if is_verbatim(at + 1) && view[at + 1..].starts_with("$$") => self.out.push('\n'),
                _ if view[..at].ends_with("$$") && is_verbatim(at - 1) => self.out.push('\n'),
                _ if self.is_alert() && !self.out.contains('\n') => self.out.push('\n'),
                _ => self.out.push_str("\\\n"),
            }
            at += 1;
        }
    }

    /// The stretches of `view` to write with no escapes.
    fn verbatim(&self, view: &str, is_first: bool) -> Vec<Range<usize>> {
        let (mut found, mut at) = (Vec::new(), 0);
        while at < view.len() && self.leniency > Leniency::None {
            let Some(skipped) = find_byte(0, &view.as_bytes()[at..], |_, byte| syntax::may_start(byte)) else { break };
            at += skipped;
            let length = match syntax::verbatim_at(view, at, view.len()) {
                Some(math) if math.delimiter.is_some() && math::node_type(self.schema, false).is_some() => None,
                Some(stretch) => Some(stretch.range.len()),
                None => view.get(at..).and_then(|rest| self.brackets(rest, is_first && at == 0)),
            };
            match length.map(|length| at..at + length) {
                Some(range) if !view[range.clone()].contains(HIDDEN) => {
                    at = range.end;
                    // What is inside brackets is still Markdown.
                    if view[range.clone()].starts_with('[') && !view[range.clone()].starts_with("[[") {
                        found.extend([range.start..range.start + 1, range.end - 1..range.end]);
                    } else {
                        found.push(range);
                    }
                }
                _ => at += if view.as_bytes()[at] == b'\\' { 2 } else { 1 },
            }
        }
        found
    }

    /// The length of a leading pair of brackets that needs no escapes, such as a footnote's label.
    fn brackets(&self, text: &str, starts_block: bool) -> Option<usize> {
        let inside = text.strip_prefix('[').filter(|_| !self.in_link)?;
        let inside = &inside[..inside.find(['[', ']', '\n']).filter(|end| inside[*end..].starts_with(']'))?];
        let is_bare = match inside.chars().next()? {
            '^' => !inside.contains(|c: char| !c.is_alphanumeric() && !"^-_".contains(c)),
            '!' if starts_block => self.place == TextPlace::Quote,
            // In an item, this would be a checkbox.
            ' ' | 'x' | 'X' if starts_block && inside.len() == 1 => false,
            _ => self.leniency == Leniency::All && !inside.contains('$'),
        };
        is_bare.then_some(inside.len() + 2)
    }

    fn has_lines(&self) -> bool {
        matches!(self.place, TextPlace::Paragraph | TextPlace::Quote)
    }

    fn is_alert(&self) -> bool {
        self.place == TextPlace::Quote && alert::split_marker(&self.out).is_some()
    }

    /// What parts the paragraphs of a footnote or an alert that is one text block.
    fn paragraph_gap(&self) -> Option<&'static str> {
        let label_end = self.out.strip_prefix("[^").and_then(|rest| rest.split_once(']'));
        if label_end.is_some_and(|(_, rest)| rest.starts_with(": ")) {
            return Some("\n\n    ");
        }
        (self.is_alert() && self.schema.is_textblock(self.schema.editor().names().quote)).then_some("\n\n")
    }

    fn node(&mut self, node: &Node) {
        if let Some(image) = (node.name == "image").then(|| image(node, self.schema)).flatten() {
            return self.out.push_str(&image);
        }
        if let Some(tex) = math::formula(node, self.schema).filter(|_| self.leniency > Leniency::None) {
            return self.out.extend(["$", tex, "$"]);
        }
        let start = self.out.len();
        self.html().node(node, true);
        // Between its tags a label is Markdown again, and in a cell no bar may be left.
        let html = self.out.split_off(start);
        let mut in_tag = false;
        for c in html.chars() {
            in_tag = c == '<' || (in_tag && c != '>');
            if c == '|' || (!in_tag && "\\[]*_`~$=:".contains(c)) {
                escape_reference(c, &mut self.out)
            } else {
                self.out.push(c)
            }
        }
    }

    /// `after` is the text that follows directly. Anything else that can follow starts with punctuation.
    fn mark(&mut self, mark: Mark<'_>, inside: &[Inline<'_>], after: Option<char>) {
        let stated = attrs::of_mark(mark.0, mark.1, self.schema);
        let is_plain = stated.iter().all(|(name, value)| {
            matches!(*name, "href" | "title")
                && value.as_str().is_some_and(|text| !text.is_empty() && !text.contains('\0'))
        });
        match (mark.0, inside, mark.1["href"].as_str()) {
            ("link", [Inline::Text(text)], Some(href))
                if is_plain && stated.len() == 1 && self.is_bare(&text.text, href) =>
            {
                self.out.push_str(&text.text)
            }
            ("link", _, Some(href)) if is_plain => {
                self.out.push('[');
                self.in_link = true;
                self.items(inside);
                self.in_link = false;
                target(
                    href,
                    stated.iter().find(|(name, _)| *name == "title").and_then(|(_, title)| title.as_str()),
                    &mut self.out,
                );
            }
            ("code", [Inline::Text(code)], _) if stated.is_empty() && self.can_quote(&code.text) => {
                self.code(&code.text)
            }
            ("highlight" | "backgroundColor", ..) if stated.is_empty() || mark.0 != "highlight" => {
                let (open, close) = if self.leniency > Leniency::None { ("==", "==") } else { ("<mark>", "</mark>") };
                self.out.push_str(open);
                self.items(inside);
                self.out.push_str(close);
            }
            _ => match self.delimiter(mark.0, inside, after).filter(|_| stated.is_empty()) {
                Some(delimiter) => {
                    let outer = self.starred;
                    self.starred |= delimiter.starts_with('*');
                    self.out.push_str(delimiter);
                    self.items(inside);
                    self.out.push_str(delimiter);
                    self.starred = outer;
                }
                None => {
                    let start = self.out.len();
                    let tag = self.html().start_mark(mark);
                    let opening = self.out.split_off(start);
                    self.out.push_str(&opening.replace('|', "&#124;"));
                    self.items(inside);
                    self.out.extend(["</", tag, ">"]);
                }
            },
        }
    }

    /// Whether a link is only its address, which a file needs no brackets for. A model is shown that it is a link.
    fn is_bare(&mut self, text: &str, href: &str) -> bool {
        let is_address = self.scope == Scope::Document && links::target_of(text).is_some_and(|it| it == href);
        self.has_address |= is_address;
        is_address && self.leniency == Leniency::All
    }

    /// The delimiter that will open and close here, by CommonMark's rules on what may stand next to one.
    fn delimiter(&self, key: &str, inside: &[Inline<'_>], after: Option<char>) -> Option<&'static str> {
        let edge = |item: Option<&Inline<'_>>, pick: fn(&str) -> Option<char>| match item {
            Some(Inline::Text(text)) => pick(&text.text),
            _ => Some('<'),
        };
        let (first, last) =
            (edge(inside.first(), |text| text.chars().next())?, edge(inside.last(), |text| text.chars().next_back())?);
        let before = self.out.chars().next_back();
        let is_gap = |c: Option<char>| c.is_none_or(|c| c == ' ' || c == '\n' || c.is_ascii_punctuation());
        let holds = |inner: char, outer| !inner.is_whitespace() && (inner.is_alphanumeric() || is_gap(outer));
        let star = !self.starred && before != Some('*');
        let underscore = self.starred && is_gap(before) && is_gap(after) && before != Some('_');
        match key {
            _ if !holds(first, before) || !holds(last, after) => None,
            "bold" if star => Some("**"),
            "bold" if underscore => Some("__"),
            "italic" if star => Some("*"),
            "italic" if underscore => Some("_"),
            "strike" if before != Some('~') => Some("~~"),
            _ => None,
        }
    }

    fn can_quote(&self, code: &str) -> bool {
        !code.contains(|c: char| c < ' ' || (c == '|' && self.place == TextPlace::Cell)) && !self.out.ends_with('`')
    }

    fn code(&mut self, code: &str) {
        let fence = "`".repeat(longest_run(code, '`') + 1);
        let spaced = code.starts_with(' ') && code.ends_with(' ') && code.contains(|c| c != ' ');
        let pad = if spaced || code.starts_with('`') || code.ends_with('`') { " " } else { "" };
        self.out.extend([&fence, pad, code, pad, &fence]);
    }

    fn text(&mut self, text: &Text<'_>, is_verbatim: impl Fn(usize) -> bool) {
        let source: &str = &text.text;
        // Where a leading `1.` would start a list.
        let number_end = source.bytes().take_while(u8::is_ascii_digit).count();
        for (run, at, c) in html::plain_runs(source, |byte| !(byte.is_ascii_alphanumeric() | (byte == b' '))) {
            self.out.push_str(run);
            let (before, after) = (source[..at].chars().next_back(), source[at + c.len_utf8()..].chars().next());
            let is_markup = match c {
                '[' if before == Some('^') && self.leniency == Leniency::All && !self.in_link && !is_verbatim(at) => {
                    self.in_note = true;
                    false
                }
                ']' if self.in_note && !self.in_link => !std::mem::take(&mut self.in_note),
                '\\' | '*' | '`' | '[' | ']' | '~' => true,
                '_' => !(before.is_some_and(char::is_alphanumeric) && after.is_some_and(char::is_alphanumeric)),
                '<' => after != Some(' '),
                '&' => after.is_none_or(|next| next.is_ascii_alphanumeric() || next == '#'),
                '!' => after.is_none() && !text.ends_line,
                '#' if self.place == TextPlace::Heading => after.is_none_or(|next| next == '#' || next == ' '),
                '$' => self.leniency < Leniency::All || before == Some('$') || after == Some('$'),
                // The reader would take a delimiter that follows for a part of the address.
                ':' if after == Some('/') && self.starred && !self.in_link => self.leniency == Leniency::None,
                '=' if self.leniency < Leniency::All && read::has_highlights(self.schema) => {
                    before.is_none() || after.is_none_or(|next| next == '=')
                }
                '#' | ':' if after.is_some_and(char::is_alphanumeric) => false,
                '=' if at == 0 && !source.trim_start_matches('=').trim().is_empty() => false,
                '#' | '>' | '-' | '+' | '=' | '|' | ':' => at == 0 && text.starts_line && self.has_lines(),
                '.' | ')' => at == number_end && at > 0 && text.starts_line && after.is_none_or(|next| next == ' '),
                _ => false,
            };
            match c {
                _ if is_verbatim(at) => self.out.push(c),
                '\u{a0}' => html::escape(c, &mut self.out),
                _ if text.needs_reference(at, c, self.scope)
                    || (c.is_whitespace() && c != ' ' && (before.is_none() || after.is_none())) =>
                {
                    escape_reference(c, &mut self.out);
                }
                _ => self.out.extend(is_markup.then_some('\\').into_iter().chain([c])),
            }
        }
    }

    fn html(&mut self) -> html::HtmlWriter<'_> {
        html::HtmlWriter { schema: self.schema, scope: self.scope, one_line: true, out: &mut self.out }
    }
}

fn is_break(item: &Inline<'_>) -> bool {
    matches!(item, Inline::Node(node) if node.name == "hardBreak")
}

/// Ends a link or an image: `](url "title")`.
fn target(url: &str, title: Option<&str>, out: &mut String) {
    out.push_str("](");
    for (at, c) in url.char_indices() {
        let starts_entity =
            || url[at + 1..].trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#').starts_with(';');
        match c {
            '\u{1}'..=' ' | '\u{7f}' | '|' | '`' => escape_reference(c, out),
            '\\' | '(' | ')' | '<' | '>' => out.extend(['\\', c]),
            '&' if starts_entity() => out.push_str("\\&"),
            _ => out.push(c),
        }
    }
    if let Some(title) = title.filter(|title| !title.is_empty()) {
        out.push_str(" \"");
        escape_all(title, "\\\"&", out);
        out.push('"');
    }
    out.push(')');
}

fn escape_all(text: &str, special: &str, out: &mut String) {
    for c in text.chars() {
        match c {
            '\u{1}'..' ' | '|' | '`' => escape_reference(c, out),
            _ => out.extend(special.contains(c).then_some('\\').into_iter().chain([c])),
        }
    }
}

pub(super) fn longest_run(text: &str, of: char) -> usize {
    let (mut rest, mut longest) = (text, 0);
    while let Some(start) = rest.find(of) {
        let after = rest[start..].trim_start_matches(of);
        (rest, longest) = (after, longest.max(rest.len() - start - after.len()));
    }
    longest
}
