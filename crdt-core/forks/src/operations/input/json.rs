//! A JSON lexer that takes its input in pieces of any size, and hands strings on as they arrive.

use super::operation::{MAX_DEPTH, ParseError};

const MAX_SCALAR_BYTES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum JsonEvent<'a> {
    Object,
    Array,
    /// Ends an object or an array.
    Close,
    /// Starts a key, which goes on like a string.
    Key,
    String,
    Text(&'a str),
    StringEnd,
    Null,
    /// A number or a boolean.
    Scalar(&'a serde_json::Value),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Expect {
    #[default]
    Start,
    Value,
    ValueOrClose,
    Key,
    KeyOrClose,
    Colon,
    CommaOrClose,
    Nothing,
}

/// The token that the input has stopped inside.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Inside {
    #[default]
    Nothing,
    ByteOrderMark,
    Scalar,
    String,
    Character,
    Escape,
    UnicodeEscape,
}

#[derive(Debug, Default)]
pub(super) struct Lexer {
    expect: Expect,
    inside: Inside,
    /// The closing bracket of each open object and array.
    open: Vec<u8>,
    /// The bytes so far of a scalar, a character or an escape.
    held: Vec<u8>,
    high_surrogate: Option<u16>,
    offset: usize,
}

type JsonSink<'s> = dyn FnMut(JsonEvent<'_>) -> Result<(), ParseError> + 's;

impl Lexer {
    pub fn offset(&self) -> usize {
        self.offset
    }

    pub fn is_complete(&self) -> bool {
        self.expect == Expect::Nothing && self.inside == Inside::Nothing
    }

    pub fn push(&mut self, mut bytes: &[u8], sink: &mut JsonSink<'_>) -> Result<(), ParseError> {
        while let Some(&byte) = bytes.first() {
            let used = match self.inside {
                Inside::String if !matches!(byte, b'"' | b'\\') => self.plain_text(bytes, sink)?,
                Inside::Scalar if !is_scalar_byte(byte) => self.end_scalar(sink).map(|()| 0)?,
                _ => self.byte(byte, sink).map(|()| 1)?,
            };
            self.offset += used;
            bytes = &bytes[used..];
        }
        Ok(())
    }

    fn byte(&mut self, byte: u8, sink: &mut JsonSink<'_>) -> Result<(), ParseError> {
        match self.inside {
            Inside::Nothing => return self.structure(byte, sink),
            Inside::String if byte == b'"' => {
                self.text("", sink)?;
                self.inside = Inside::Nothing;
                return sink(JsonEvent::StringEnd);
            }
            Inside::String => self.inside = Inside::Escape,
            Inside::Escape if byte == b'u' => self.inside = Inside::UnicodeEscape,
            Inside::Escape => return self.text(unescape(byte).ok_or(self.invalid("a valid escape"))?, sink),
            Inside::UnicodeEscape => return self.hex_digit(byte, sink),
            Inside::Character => return self.character_byte(byte, sink),
            Inside::Scalar if self.held.len() < MAX_SCALAR_BYTES => self.held.push(byte),
            Inside::ByteOrderMark if (self.offset, byte) == (1, 0xBB) => {}
            Inside::ByteOrderMark if (self.offset, byte) == (2, 0xBF) => self.inside = Inside::Nothing,
            Inside::Scalar | Inside::ByteOrderMark => return Err(self.invalid("a value")),
        }
        Ok(())
    }

    fn structure(&mut self, byte: u8, sink: &mut JsonSink<'_>) -> Result<(), ParseError> {
        use Expect::{Colon, CommaOrClose, Key, KeyOrClose, Nothing, Start, Value, ValueOrClose};
        match (self.expect, byte) {
            (_, b' ' | b'\t' | b'\r' | b'\n') => {}
            (Start, 0xEF) if self.offset == 0 => self.inside = Inside::ByteOrderMark,
            (ValueOrClose | KeyOrClose | CommaOrClose, _) if self.open.last() == Some(&byte) => {
                self.open.pop();
                self.expect = self.after_value();
                sink(JsonEvent::Close)?;
            }
            (Start | Value | ValueOrClose, b'{' | b'[') if self.open.len() == MAX_DEPTH => Err(ParseError::TooDeep)?,
            (Start | Value | ValueOrClose, b'{') => self.enter(b'}', KeyOrClose, JsonEvent::Object, sink)?,
            (Start | Value | ValueOrClose, b'[') => self.enter(b']', ValueOrClose, JsonEvent::Array, sink)?,
            (Start | Value | ValueOrClose, b'"') => {
                (self.inside, self.expect) = (Inside::String, self.after_value());
                sink(JsonEvent::String)?;
            }
            (Value | ValueOrClose, b'-' | b'0'..=b'9' | b't' | b'f' | b'n') => {
                (self.inside, self.expect) = (Inside::Scalar, self.after_value());
                self.held.push(byte);
            }
            (Key | KeyOrClose, b'"') => {
                (self.inside, self.expect) = (Inside::String, Colon);
                sink(JsonEvent::Key)?;
            }
            (Colon, b':') => self.expect = Value,
            (CommaOrClose, b',') => self.expect = if self.open.last() == Some(&b'}') { Key } else { Value },
            (Start, _) => return Err(self.invalid("an object")),
            (Value | ValueOrClose, _) => return Err(self.invalid("a value")),
            (Key | KeyOrClose, _) => return Err(self.invalid("a key in double quotes")),
            (Colon, _) => return Err(self.invalid("a colon")),
            (CommaOrClose, _) => return Err(self.invalid("a comma or a closing bracket")),
            (Nothing, _) => return Err(self.invalid("the end of the input")),
        }
        Ok(())
    }

    fn enter(
        &mut self,
        closer: u8,
        expect: Expect,
        event: JsonEvent<'_>,
        sink: &mut JsonSink<'_>,
    ) -> Result<(), ParseError> {
        self.open.push(closer);
        self.expect = expect;
        sink(event)
    }

    fn after_value(&self) -> Expect {
        if self.open.is_empty() { Expect::Nothing } else { Expect::CommaOrClose }
    }

    fn end_scalar(&mut self, sink: &mut JsonSink<'_>) -> Result<(), ParseError> {
        let value: serde_json::Value = serde_json::from_slice(&self.held).map_err(|_| self.invalid("a value"))?;
        self.held.clear();
        self.inside = Inside::Nothing;
        sink(if value.is_null() { JsonEvent::Null } else { JsonEvent::Scalar(&value) })
    }

    /// Takes the text up to the next quote or escape, and gives its length. Raw line breaks pass: models write them.
    fn plain_text(&mut self, bytes: &[u8], sink: &mut JsonSink<'_>) -> Result<usize, ParseError> {
        let end = bytes.iter().position(|byte| matches!(byte, b'"' | b'\\')).unwrap_or(bytes.len());
        let text = bytes[..end].utf8_chunks().next().map_or("", |chunk| chunk.valid());
        if text.is_empty() {
            self.inside = Inside::Character;
        } else {
            self.text(text, sink)?;
        }
        Ok(text.len())
    }

    fn character_byte(&mut self, byte: u8, sink: &mut JsonSink<'_>) -> Result<(), ParseError> {
        self.held.push(byte);
        match String::from_utf8(std::mem::take(&mut self.held)) {
            Ok(character) => return self.text(&character, sink),
            Err(error) if error.utf8_error().error_len().is_none() => self.held = error.into_bytes(),
            Err(_) => return Err(self.invalid("UTF-8")),
        }
        Ok(())
    }

    fn hex_digit(&mut self, byte: u8, sink: &mut JsonSink<'_>) -> Result<(), ParseError> {
        let digit = char::from(byte).to_digit(16).ok_or(self.invalid("a hexadecimal digit"))?;
        self.held.push(digit as u8);
        if self.held.len() < 4 {
            return Ok(());
        }
        let unit = self.held.drain(..).fold(0, |unit, digit| unit << 4 | u16::from(digit));
        if (0xD800..0xDC00).contains(&unit) {
            self.text("", sink)?;
            self.high_surrogate = Some(unit);
            return Ok(());
        }
        let units: Vec<u16> = self.high_surrogate.take().into_iter().chain([unit]).collect();
        self.text(&String::from_utf16_lossy(&units), sink)
    }

    fn text(&mut self, text: &str, sink: &mut JsonSink<'_>) -> Result<(), ParseError> {
        self.inside = Inside::String;
        if self.high_surrogate.take().is_some() {
            sink(JsonEvent::Text("\u{FFFD}"))?;
        }
        sink(JsonEvent::Text(text))
    }

    fn invalid(&self, expected: &'static str) -> ParseError {
        ParseError::InvalidJson { offset: self.offset, expected }
    }
}

fn is_scalar_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.')
}

fn unescape(byte: u8) -> Option<&'static str> {
    Some(match byte {
        b'"' => "\"",
        b'\\' => "\\",
        b'/' => "/",
        b'b' => "\u{8}",
        b'f' => "\u{c}",
        b'n' => "\n",
        b'r' => "\r",
        b't' => "\t",
        _ => return None,
    })
}
