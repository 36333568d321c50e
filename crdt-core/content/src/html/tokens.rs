//! Feeds HTML to html5ever's tokenizer, and its tokens to the DOM builder.

use super::dom::{Builder, Element};
use super::tags::is_common;
use crate::ContentError;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{BufferQueue, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer, TokenizerOpts};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;

/// The tokenizer compares each attribute of a tag with all before it.
pub(crate) const MAX_ATTRIBUTES: usize = 512;

pub(crate) fn parse(source: &str, partial: bool) -> Result<Element, ContentError> {
    let parser = Parser::new(source, partial);
    parser.html(source)?;
    parser.finish()
}

/// Builds a DOM from pieces of HTML, and from the elements and text of the Markdown between them.
pub(crate) struct Parser<'a> {
    source: &'a str,
    partial: bool,
    tokenizer: Tokenizer<Sink>,
    queue: BufferQueue,
    /// The names of all end tags in the source, in lower case.
    end_tags: OnceCell<HashSet<String>>,
}

struct Sink {
    builder: RefCell<Builder>,
    literal: Cell<bool>,
    /// A tag or a comment has ended since this was last cleared.
    left_markup: Cell<bool>,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a str, partial: bool) -> Self {
        let sink =
            Sink { builder: RefCell::new(Builder::new()), literal: Cell::new(false), left_markup: Cell::new(false) };
        let tokenizer = Tokenizer::new(sink, TokenizerOpts { discard_bom: false, ..TokenizerOpts::default() });
        Self { source, partial, tokenizer, queue: BufferQueue::default(), end_tags: OnceCell::new() }
    }

    pub fn html(&self, html: &str) -> Result<(), ContentError> {
        let last_end = html.rfind('>').unwrap_or(0);
        let (mut fed, mut scanned) = (0, 0);
        for (at, sign) in html.match_indices(['<', '&']) {
            if sign == "&" && !html[at..].starts_with("&#") {
                continue;
            }
            self.feed(&html[fed..at]);
            fed = at;
            if self.tokenizer.sink.left_markup.take() {
                scanned = 0;
            }
            if sign == "&" {
                fed += self.literal_reference(&html[at..]);
            } else if at >= scanned && self.is_text(&html[at..], at < last_end) {
                self.feed("&lt;");
                fed += 1;
            } else if at >= scanned {
                scanned = at + tag_length(&html[at..])?;
            }
        }
        self.feed(&html[fed..]);
        Ok(())
    }

    pub fn start(&self, tag: &str, attrs: &[(&str, &str)]) {
        let attrs = attrs.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect();
        self.tokenizer.sink.builder.borrow_mut().start(tag, attrs, false);
    }

    pub fn end(&self, tag: &str) {
        self.tokenizer.sink.builder.borrow_mut().end(tag);
    }

    pub fn text(&self, text: &str, literal: bool) {
        self.tokenizer.sink.builder.borrow_mut().text(text, literal);
    }

    pub fn finish(self) -> Result<Element, ContentError> {
        if !self.partial {
            self.tokenizer.end();
        }
        self.tokenizer.sink.builder.into_inner().finish(self.partial)
    }

    fn feed(&self, html: &str) {
        if !html.is_empty() {
            self.queue.push_back(html.into());
            let _ = self.tokenizer.feed(&self.queue);
        }
    }

    /// Feeds a leading `&#32;` or the like as text that is meant exactly, and gives its length.
    fn literal_reference(&self, html: &str) -> usize {
        let digits = html.bytes().skip(2).take_while(u8::is_ascii_alphanumeric).count();
        let reference = html.get(..digits + 3).filter(|reference| reference.ends_with(';')).unwrap_or_default();
        self.tokenizer.sink.literal.set(true);
        self.feed(reference);
        self.tokenizer.sink.literal.set(false);
        reference.len()
    }

    /// Whether a leading `<` was meant as text, as in `Vec<String>` or `a<b`, though a browser would see a tag.
    fn is_text(&self, html: &str, can_end: bool) -> bool {
        let name = tag_name(&html[1..]);
        let rest = &html[1 + name.len()..];
        if name.is_empty() || self.partial {
            return false;
        }
        if !can_end
            || !rest.starts_with(|c: char| c.is_ascii_whitespace() || c == '>' || c == '/')
            || name.ends_with(':')
        {
            return true;
        }
        let name = name.to_ascii_lowercase();
        let inside = || &rest[..rest.find(['<', '>']).unwrap_or(rest.len())];
        !is_common(&name) && !inside().contains('=') && !inside().ends_with('/') && !self.end_tags().contains(&name)
    }

    fn end_tags(&self) -> &HashSet<String> {
        self.end_tags
            .get_or_init(|| self.source.split("</").skip(1).map(|rest| tag_name(rest).to_ascii_lowercase()).collect())
    }
}

fn tag_name(html: &str) -> &str {
    let end = html.find(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_' | ':')).unwrap_or(html.len());
    if html.starts_with(|c: char| c.is_ascii_alphabetic()) { &html[..end] } else { "" }
}

/// The length of the tag that `html` starts with, if it does. Fails when the tag has too many attributes.
fn tag_length(html: &str) -> Result<usize, ContentError> {
    if tag_name(html[1..].trim_start_matches('/')).is_empty() {
        return Ok(0);
    }
    let is_blank = |c: char| c.is_ascii_whitespace();
    let mut rest = html[2..].trim_start_matches(|c| !is_blank(c) && c != '/' && c != '>');
    for _ in 0..=MAX_ATTRIBUTES {
        let mut name = rest.trim_start_matches(|c| is_blank(c) || c == '/').chars();
        if matches!(name.next(), None | Some('>')) {
            return Ok(html.len() - name.as_str().len());
        }
        rest = name.as_str().trim_start_matches(|c| !is_blank(c) && !matches!(c, '/' | '>' | '=')).trim_ascii_start();
        if let Some(value) = rest.strip_prefix('=').map(str::trim_ascii_start) {
            rest = match value.chars().next() {
                Some(quote @ ('"' | '\'')) => value[1..].split_once(quote).map_or("", |(_, after)| after),
                _ => value.trim_start_matches(|c| !is_blank(c) && c != '>'),
            };
        }
    }
    Err(ContentError::TooManyAttributes)
}

impl TokenSink for Sink {
    type Handle = ();

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<()> {
        let mut builder = self.builder.borrow_mut();
        if matches!(token, Token::TagToken(_) | Token::CommentToken(_) | Token::DoctypeToken(_)) {
            self.left_markup.set(true);
        }
        match token {
            Token::CharacterTokens(text) => builder.text(&text, self.literal.get()),
            Token::NullCharacterToken => builder.text("\0", false),
            Token::TagToken(tag) if tag.kind == TagKind::EndTag => builder.end(&tag.name),
            Token::TagToken(tag) => {
                let attrs = tag.attrs.iter().map(|attr| (attr.name.local.to_string(), attr.value.to_string()));
                builder.start(
                    &tag.name,
                    if tag.attrs.is_empty() { Rc::default() } else { attrs.collect() },
                    tag.self_closing,
                );
                match &*tag.name {
                    _ if tag.self_closing => {}
                    "script" | "style" | "iframe" => return TokenSinkResult::RawData(RawKind::Rawtext),
                    "title" | "textarea" => return TokenSinkResult::RawData(RawKind::Rcdata),
                    _ => {}
                }
            }
            _ => {}
        }
        TokenSinkResult::Continue
    }
}
