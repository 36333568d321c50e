//! Hands what html5gum's tokenizer reads to the DOM builder.

use super::tree::Builder;
use crate::ContentError;
use crate::html::tags::{WORD_LIST_MARKER, is_block, is_common, is_void};
use crate::limits::MAX_ATTRIBUTES;
use html5gum::{Emitter, State, Tokenizer};
use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;

/// Adds `html` to the DOM. `end_tags` is left out for a source that is unfinished, where any tag may yet be ended.
pub(super) fn tokenize(html: &str, builder: &mut Builder, end_tags: Option<&EndTags<'_>>) -> Result<(), ContentError> {
    let mut rest = if end_tags.is_none() { without_unfinished_end(html) } else { html };
    while let Some(false_tag) = run(rest, State::Data, builder, end_tags)? {
        // A real tag may begin inside the false one, as in `a <b and c</p>`. Going back only that far keeps this linear.
        let inner = rest[false_tag.start + 1..false_tag.end].rfind('<');
        let end = inner.map_or(false_tag.end, |at| false_tag.start + 1 + at);
        run(&rest[false_tag.start..end], State::RcData, builder, end_tags)?;
        rest = &rest[end..];
    }
    builder.check()
}

/// Reads `html` up to its end, or up to the first tag that was meant as text, whose place it gives.
fn run(
    html: &str,
    state: State,
    builder: &mut Builder,
    end_tags: Option<&EndTags<'_>>,
) -> Result<Option<Range<usize>>, ContentError> {
    let sink = Sink {
        html,
        builder,
        end_tags,
        position: 0,
        text: Vec::new(),
        tag: Tag::default(),
        raw_tag: Vec::new(),
        stop: None,
    };
    let mut tokenizer = Tokenizer::new_with_emitter(html, sink);
    tokenizer.set_state(state);
    tokenizer.flatten().next().transpose()
}

/// Holds back a last `<`, `</p` or `&am`, which the tokenizer would take for text.
fn without_unfinished_end(html: &str) -> &str {
    let before_name = html.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    ["<", "</", "&", "&#"].into_iter().find_map(|opening| before_name.strip_suffix(opening)).unwrap_or(html)
}

/// The names of all end tags in a source, which are gathered only when a doubtful tag needs them.
pub(super) struct EndTags<'a> {
    source: &'a str,
    names: OnceCell<HashSet<String>>,
}

impl<'a> EndTags<'a> {
    pub fn of(source: &'a str) -> Self {
        Self { source, names: OnceCell::new() }
    }

    fn contains(&self, name: &str) -> bool {
        let names = self.names.get_or_init(|| {
            let names = self.source.split("</").skip(1).filter_map(|rest| rest.split(|c| !is_in_name(c)).next());
            names.take(crate::MAX_NODES).map(str::to_ascii_lowercase).collect()
        });
        names.contains(name)
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | ':')
}

/// The tag or comment that is being read.
#[derive(Default)]
struct Tag {
    /// Where its `<` is.
    start: usize,
    kind: Option<TagKind>,
    /// A tag's name, or the first bytes of a comment.
    name: Vec<u8>,
    /// The names and values of the attributes, one after another.
    attr_bytes: Vec<u8>,
    /// Where each name and each value ends in `attr_bytes`.
    attr_ends: Vec<(usize, usize)>,
    self_closing: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum TagKind {
    Start,
    End,
}

impl Tag {
    fn begin(&mut self, kind: Option<TagKind>) {
        (self.kind, self.self_closing) = (kind, false);
        self.name.clear();
        self.attr_bytes.clear();
        self.attr_ends.clear();
    }

    fn attrs(&self) -> Vec<(&str, &str)> {
        let mut start = 0;
        let mut up_to =
            |end| str::from_utf8(&self.attr_bytes[std::mem::replace(&mut start, end)..end]).unwrap_or_default();
        self.attr_ends.iter().map(|&(name, value)| (up_to(name), up_to(value))).collect()
    }
}

struct Sink<'a, 'b> {
    html: &'a str,
    builder: &'a mut Builder,
    end_tags: Option<&'a EndTags<'b>>,
    /// How many bytes the tokenizer has read.
    position: usize,
    /// Text that the builder has not had yet. It comes in pieces that may cut a character.
    text: Vec<u8>,
    tag: Tag,
    /// The name of the last element, such as `script`, in which only its own end tag is markup.
    raw_tag: Vec<u8>,
    stop: Option<Result<Range<usize>, ContentError>>,
}

impl Sink<'_, '_> {
    fn flush_text(&mut self) {
        if !self.text.is_empty() {
            self.builder.text(&String::from_utf8_lossy(&self.text), false);
            self.text.clear();
        }
    }

    fn check(&mut self) {
        if let Err(error) = self.builder.check() {
            self.stop = Some(Err(error));
        }
    }

    /// Whether the start tag was meant as text, as in `Vec<String>` or `<bob@example.com>`, though a browser would hide it.
    fn is_false_tag(&self, name: &str) -> bool {
        let Some(end_tags) = self.end_tags else { return false };
        if !name.chars().all(is_in_name) || name.ends_with(':') {
            return true;
        }
        let is_bare = self.tag.attr_ends.is_empty();
        if self.tag.self_closing || is_void(name) || (is_common(name) && (is_bare || is_block(name))) {
            return false;
        }
        let inside = self.html.as_bytes().get(self.tag.start + 1..self.position).unwrap_or_default();
        match inside.iter().find(|c| b"=<".contains(c)) {
            Some(sign) => *sign == b'<',
            None => !end_tags.contains(name),
        }
    }

    fn start_element(&mut self, name: &str) -> Option<State> {
        if self.is_false_tag(name) {
            self.stop = Some(Ok(self.tag.start..self.position));
            return None;
        }
        if self.tag.attr_ends.len() > MAX_ATTRIBUTES {
            self.stop = Some(Err(ContentError::TooManyAttributes));
            return None;
        }
        self.builder.start(name, &self.tag.attrs(), self.tag.self_closing);
        let state = match name {
            _ if self.tag.self_closing => return None,
            "script" => State::ScriptData,
            "style" | "iframe" => State::RawText,
            "title" | "textarea" => State::RcData,
            _ => return None,
        };
        self.raw_tag = name.into();
        Some(state)
    }
}

impl Emitter for Sink<'_, '_> {
    /// The tokenizer pauses only at a false tag or a limit. All else goes straight to the builder.
    type Token = Result<Range<usize>, ContentError>;

    fn pop_token(&mut self) -> Option<Self::Token> {
        self.stop.take()
    }

    fn move_position(&mut self, offset: isize) {
        self.position = self.position.saturating_add_signed(offset);
    }

    fn emit_string(&mut self, text: &[u8]) {
        let is_reference =
            || self.position.checked_sub(1).and_then(|last| self.html.as_bytes().get(last)) == Some(&b';');
        // XML tools write a line's carriage return as a reference.
        let ends_line = || self.html.as_bytes().get(self.position) == Some(&b'\n');
        let may_be_layout = matches!(text, [b' ' | b'\t' | b'\n' | b'\r' | b'\x0c']) || text == "\u{fffc}".as_bytes();
        if !may_be_layout || !is_reference() {
            self.text.extend(text);
        } else if text != b"\r" || !ends_line() {
            self.flush_text();
            self.builder.text(&String::from_utf8_lossy(text), true);
            self.check();
        }
    }

    fn start_open_tag(&mut self) {
        self.tag.start = self.position.saturating_sub(1);
    }

    fn init_start_tag(&mut self) {
        self.tag.begin(Some(TagKind::Start));
    }

    fn init_end_tag(&mut self) {
        self.tag.begin(Some(TagKind::End));
    }

    fn push_tag_name(&mut self, part: &[u8]) {
        self.tag.name.extend(part);
    }

    fn set_self_closing(&mut self) {
        self.tag.self_closing = true;
    }

    fn init_attribute(&mut self) {
        if self.tag.attr_ends.len() <= MAX_ATTRIBUTES {
            self.tag.attr_ends.push((self.tag.attr_bytes.len(), self.tag.attr_bytes.len()));
        }
    }

    fn push_attribute_name(&mut self, part: &[u8]) {
        self.push_attribute_value(part);
        self.tag.attr_ends.last_mut().into_iter().for_each(|(name, value)| *name = *value);
    }

    fn push_attribute_value(&mut self, part: &[u8]) {
        self.tag.attr_bytes.extend(part);
        self.tag.attr_ends.last_mut().into_iter().for_each(|(_, value)| *value = self.tag.attr_bytes.len());
    }

    fn emit_current_tag(&mut self) -> Option<State> {
        self.flush_text();
        let name = std::mem::take(&mut self.tag.name);
        let state = match self.tag.kind.take()? {
            TagKind::Start => self.start_element(&String::from_utf8_lossy(&name)),
            TagKind::End => {
                self.builder.end_tag(&String::from_utf8_lossy(&name));
                None
            }
        };
        self.tag.name = name;
        self.check();
        state
    }

    fn current_is_appropriate_end_tag_token(&mut self) -> bool {
        self.tag.kind == Some(TagKind::End) && self.tag.name == self.raw_tag
    }

    fn init_comment(&mut self) {
        self.tag.begin(None);
    }

    fn push_comment(&mut self, part: &[u8]) {
        self.tag.name.extend(part.iter().take(32_usize.saturating_sub(self.tag.name.len())));
    }

    /// Word puts an item's number or bullet between two comments.
    fn emit_current_comment(&mut self) {
        self.flush_text();
        if self.tag.name.eq_ignore_ascii_case(b"[if !supportLists]") {
            self.builder.start(WORD_LIST_MARKER, &[], false);
        } else if self.tag.name.eq_ignore_ascii_case(b"[endif]") {
            self.builder.end(WORD_LIST_MARKER);
        }
        self.check();
    }

    /// A start tag that never ends, as in `if a<b then`, is text too.
    fn emit_eof(&mut self) {
        self.flush_text();
        if self.tag.kind == Some(TagKind::Start) && self.end_tags.is_some() {
            self.stop = Some(Ok(self.tag.start..self.html.len()));
        }
    }

    /// Makes `<![CDATA[…]]>` text, as XHTML means it, and not a comment.
    fn adjusted_current_node_present_but_not_in_html_namespace(&mut self) -> bool {
        true
    }

    fn should_emit_errors(&mut self) -> bool {
        false
    }

    fn emit_error(&mut self, _: html5gum::Error) {}
    fn set_last_start_tag(&mut self, _: Option<&[u8]>) {}
    fn init_doctype(&mut self) {}
    fn push_doctype_name(&mut self, _: &[u8]) {}
    fn set_force_quirks(&mut self) {}
    fn set_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn set_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn emit_current_doctype(&mut self) {}
    fn init_processing_instruction(&mut self) {}
    fn push_processing_instruction_target(&mut self, _: &[u8]) {}
    fn push_processing_instruction_data(&mut self, _: &[u8]) {}
    fn emit_current_processing_instruction(&mut self) {}
}
