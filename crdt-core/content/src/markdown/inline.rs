//! A text block's content as one stretch of Markdown. Where a delimiter would not be read as one, a tag stands in.

use crate::html::{self, escape_reference};
use crate::inline::{self, Inline, Mark, Text};
use crate::{Format, Node, Schema, Scope, attrs};

/// Where the text stands, which decides what needs escaping.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Paragraph,
    Heading,
    Cell,
}

pub(super) fn line(block: &Node, place: Place, schema: &Schema, scope: Scope) -> String {
    let mut writer = Writer { schema, scope, place, starred: false, out: String::new() };
    writer.items(&inline::nest(block, |key| Format::Markdown.shows_mark(key)));
    // A bar ends a cell even inside code, a link or a tag.
    if place == Place::Cell { writer.out.replace('|', "\\|") } else { writer.out }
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

struct Writer<'a> {
    schema: &'a Schema,
    scope: Scope,
    place: Place,
    /// An enclosing mark is written with stars.
    starred: bool,
    out: String,
}

impl Writer<'_> {
    fn items(&mut self, items: &[Inline<'_>]) {
        for (at, item) in items.iter().enumerate() {
            let next = items.get(at + 1);
            match item {
                Inline::Text(text) => self.text(text),
                Inline::Node(node) if node.name == "hardBreak" && self.place == Place::Paragraph => {
                    let between_text = at > 0 && matches!(next, Some(Inline::Text(_) | Inline::Mark(..)));
                    self.out.push_str(if between_text { "\\\n" } else { "<br>" });
                }
                Inline::Node(node) => self.node(node),
                Inline::Mark(mark, inside) => {
                    let after = if let Some(Inline::Text(text)) = next { text.text.chars().next() } else { None };
                    self.mark(*mark, inside, after);
                }
            }
        }
    }

    fn node(&mut self, node: &Node) {
        if let Some(image) = (node.name == "image").then(|| image(node, self.schema)).flatten() {
            return self.out.push_str(&image);
        }
        let start = self.out.len();
        self.html().node(node, true);
        // Between its tags a label is Markdown again, and in a cell no bar may be left.
        let html = self.out.split_off(start);
        let mut in_tag = false;
        for c in html.chars() {
            in_tag = c == '<' || (in_tag && c != '>');
            if c == '|' || (!in_tag && "\\[]*_`~".contains(c)) {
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
            ("link", _, Some(href)) if is_plain => {
                self.out.push('[');
                self.items(inside);
                target(
                    href,
                    stated.iter().find(|(name, _)| *name == "title").and_then(|(_, title)| title.as_str()),
                    &mut self.out,
                );
            }
            ("code", [Inline::Text(code)], _) if stated.is_empty() && self.can_quote(&code.text) => {
                self.code(&code.text)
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
        !code.contains(|c: char| c < ' ' || (c == '|' && self.place == Place::Cell)) && !self.out.ends_with('`')
    }

    fn code(&mut self, code: &str) {
        let fence = "`".repeat(longest_run(code, '`') + 1);
        let spaced = code.starts_with(' ') && code.ends_with(' ') && code.contains(|c| c != ' ');
        let pad = if spaced || code.starts_with('`') || code.ends_with('`') { " " } else { "" };
        self.out.extend([&fence, pad, code, pad, &fence]);
    }

    fn text(&mut self, text: &Text<'_>) {
        let source: &str = &text.text;
        // Where a leading `1.` would start a list.
        let number_end = source.bytes().take_while(u8::is_ascii_digit).count();
        for (at, c) in source.char_indices() {
            let (before, after) = (source[..at].chars().next_back(), source[at + c.len_utf8()..].chars().next());
            let is_markup = match c {
                '\\' | '*' | '`' | '[' | ']' | '~' => true,
                '_' => !(before.is_some_and(char::is_alphanumeric) && after.is_some_and(char::is_alphanumeric)),
                '<' => after != Some(' '),
                '&' => after.is_none_or(|next| next.is_ascii_alphanumeric() || next == '#'),
                '!' => after.is_none() && !text.ends_line,
                '#' if self.place == Place::Heading => after.is_none_or(|next| next == '#' || next == ' '),
                '#' | '>' | '-' | '+' | '=' | '|' | ':' => {
                    at == 0 && text.starts_line && self.place == Place::Paragraph
                }
                '.' | ')' => at == number_end && at > 0 && text.starts_line && after.is_none_or(|next| next == ' '),
                _ => false,
            };
            match c {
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

    fn html(&mut self) -> html::Writer<'_> {
        html::Writer { schema: self.schema, scope: self.scope, one_line: true, out: &mut self.out }
    }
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
    text.split(|c| c != of).map(str::len).max().unwrap_or(0)
}
