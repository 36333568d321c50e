//! Reads the input of the tool `applyDocumentOperations` while it is still arriving.
//!
//! Each byte is read once, and the result does not depend on where the input is cut.

mod fields;
mod json;
#[cfg(test)]
mod tests;

use fields::Fields;
use json::{Event, Lexer};
use serde::{Deserialize, Serialize};

/// The largest tool input.
pub const MAX_BYTES: usize = 16 << 20;
/// The most operations in one tool input, and the most blocks in one operation.
pub const MAX_OPERATIONS: usize = 100_000;
/// The deepest nesting of JSON objects and arrays.
pub const MAX_DEPTH: usize = 64;
/// How many times over the operations may be encoded as a JSON string.
const MAX_QUOTING: usize = 2;

/// One edit. Ids are as the writer gave them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Operation {
    /// Rewrites a block's own content.
    Update {
        /// The block.
        id: String,
        /// All of its new content, in the call's format.
        block: String,
    },
    /// Adds blocks beside another.
    Add {
        /// The block that they go beside.
        reference_id: String,
        /// On which side.
        position: Position,
        /// Their content, in the call's format. Never empty.
        blocks: Vec<String>,
    },
    /// Deletes a block with those nested in it.
    Delete {
        /// The block.
        id: String,
    },
    /// Changes a phrase in a block.
    Replace {
        /// The block.
        id: String,
        /// The phrase, as plain text. Never empty.
        find: String,
        /// What takes its place.
        with: String,
    },
    /// Moves a block with those nested in it.
    Move {
        /// The block.
        id: String,
        /// The block that it goes beside.
        reference_id: String,
        /// On which side.
        position: Position,
    },
}

/// A side of the reference block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Position {
    /// Above it.
    Before,
    /// Below it, and below the blocks nested in it.
    After,
}

/// An unfinished operation whose target is known. Its last string may be unfinished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pending<'a> {
    /// An [`Operation::Update`] so far.
    Update {
        /// The block.
        id: &'a str,
        /// The start of its new content.
        block: &'a str,
    },
    /// An [`Operation::Add`] so far.
    Add {
        /// The block that they go beside.
        reference_id: &'a str,
        /// On which side.
        position: Position,
        /// Those that have begun.
        blocks: &'a [String],
    },
}

/// Why one operation is skipped. Those after it are still read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidOperation {
    /// The array holds something other than an object.
    #[error("an operation must be an object")]
    NotAnObject,
    /// `type` names no operation.
    #[error("\"type\" must be update, add, delete, replace or move")]
    UnknownType,
    /// `position` names no side.
    #[error("\"position\" must be before or after")]
    UnknownPosition,
    /// A field that this type needs is absent or null.
    #[error("the operation lacks \"{0}\"")]
    Missing(&'static str),
    /// A field is there twice, so it is unclear which is meant.
    #[error("the operation has \"{0}\" twice")]
    Repeated(&'static str),
    /// A field that needs content has none.
    #[error("\"{0}\" must not be empty")]
    Empty(&'static str),
    /// A field holds another JSON type.
    #[error("\"{0}\" must be a string")]
    NotAString(&'static str),
    /// `blocks` holds another JSON type.
    #[error("\"blocks\" must be an array of strings")]
    NotBlocks,
}

/// Why the input cannot be read any further. The operations before this point stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    /// The input ended inside the JSON.
    #[error("the input ended before its JSON did")]
    Truncated,
    /// The input is not JSON.
    #[error("the input is not valid JSON: expected {expected} at byte {offset}")]
    InvalidJson {
        /// The first byte that does not fit.
        offset: usize,
        /// What could have stood there.
        expected: &'static str,
    },
    /// The JSON is whole, but has no list of operations.
    #[error("the input must be an object with an \"operations\" array")]
    NoOperations,
    /// The input is longer than [`MAX_BYTES`].
    #[error("the input is larger than {} MiB; send it in several calls", MAX_BYTES >> 20)]
    TooLarge,
    /// There are more than [`MAX_OPERATIONS`] operations, or blocks in one.
    #[error("the input has more than {MAX_OPERATIONS} operations or blocks; send it in several calls")]
    TooMany,
    /// The JSON nests deeper than [`MAX_DEPTH`].
    #[error("the input nests deeper than {MAX_DEPTH} levels")]
    TooDeep,
}

type Finished = Vec<Result<Operation, InvalidOperation>>;

/// A push parser for one tool input. After an error it repeats that error.
#[derive(Debug, Default)]
pub struct Parser {
    lexer: Lexer,
    reader: Reader,
    error: Option<ParseError>,
}

impl Parser {
    /// A parser that has read nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads more input, and appends the operations that it finishes to `out`, even if it then fails.
    pub fn push(&mut self, bytes: &[u8], out: &mut Vec<Result<Operation, InvalidOperation>>) -> Result<(), ParseError> {
        if self.error.is_none() {
            let (allowed, excess) = bytes.split_at(bytes.len().min(MAX_BYTES - self.lexer.offset()));
            let read = self.lexer.push(allowed, &mut |event| self.reader.event(event, out));
            self.error = read.err().or((!excess.is_empty()).then_some(ParseError::TooLarge));
        }
        self.error.map_or(Ok(()), Err)
    }

    /// The operation that is arriving, once there is something to show of it.
    pub fn pending(&self) -> Option<Pending<'_>> {
        match (&self.reader.quoted, &self.reader.operation) {
            _ if self.error.is_some() => None,
            (Some(inner), _) => inner.pending(),
            (None, operation) => operation.as_ref()?.1.pending(),
        }
    }

    /// Says whether the input so far is a whole tool input.
    pub fn finish(&self) -> Result<(), ParseError> {
        match self.error {
            Some(error) => Err(error),
            None if !self.lexer.is_complete() => Err(ParseError::Truncated),
            None if !self.reader.found_operations => Err(ParseError::NoOperations),
            None => Ok(()),
        }
    }
}

/// Finds the operations among the JSON events.
#[derive(Debug, Default)]
struct Reader {
    /// How many objects and arrays are open.
    depth: usize,
    key: String,
    in_key: bool,
    /// The depth inside the open array of operations.
    list: Option<usize>,
    /// The open operation, and the depth inside it.
    operation: Option<(usize, Fields)>,
    /// Reads operations that were sent as a string of JSON.
    quoted: Option<Box<Parser>>,
    quoting: usize,
    found_operations: bool,
    count: usize,
}

impl Reader {
    fn event(&mut self, event: Event<'_>, out: &mut Finished) -> Result<(), ParseError> {
        self.depth -= usize::from(event == Event::Close);
        match event {
            Event::Key => {
                self.key.clear();
                self.in_key = true;
            }
            Event::Text(text) if self.in_key => self.key.push_str(text),
            Event::StringEnd if self.in_key => {
                self.in_key = false;
                if let Some((_, fields)) = self.operation.as_mut().filter(|(inside, _)| *inside == self.depth) {
                    fields.key(&self.key);
                }
            }
            _ if self.quoted.is_some() => self.quoted_event(event, out)?,
            _ if self.operation.is_some() => self.operation_event(event, out)?,
            _ => self.outer_event(event, out)?,
        }
        self.depth += usize::from(matches!(event, Event::Object | Event::Array));
        Ok(())
    }

    fn outer_event(&mut self, event: Event<'_>, out: &mut Finished) -> Result<(), ParseError> {
        let in_list = self.list == Some(self.depth);
        let is_operations = self.list.is_none() && self.depth == 1 && self.key.eq_ignore_ascii_case("operations");
        let holds_operations = is_operations || self.depth == 0;
        match event {
            Event::Text(_) | Event::StringEnd => {}
            Event::Close => self.list = self.list.filter(|inside| *inside <= self.depth),
            Event::Object if in_list || is_operations => {
                self.operation = Some((self.depth + 1, Fields::default()));
                self.found_operations = true;
            }
            _ if in_list => self.emit(Err(InvalidOperation::NotAnObject), out)?,
            Event::Array if holds_operations => (self.list, self.found_operations) = (Some(self.depth + 1), true),
            Event::String if holds_operations && self.quoting < MAX_QUOTING => {
                let reader = Self { quoting: self.quoting + 1, count: self.count, ..Self::default() };
                self.quoted = Some(Box::new(Parser { reader, ..Parser::default() }));
            }
            _ => {}
        }
        Ok(())
    }

    fn operation_event(&mut self, event: Event<'_>, out: &mut Finished) -> Result<(), ParseError> {
        if let Some((_, fields)) = self.operation.take_if(|(inside, _)| self.depth < *inside) {
            return self.emit(fields.finish(), out);
        }
        let Some((inside, fields)) = &mut self.operation else { return Ok(()) };
        fields.value(event, self.depth - *inside);
        if fields.block_count() > MAX_OPERATIONS { Err(ParseError::TooMany) } else { Ok(()) }
    }

    fn quoted_event(&mut self, event: Event<'_>, out: &mut Finished) -> Result<(), ParseError> {
        let Some(inner) = &mut self.quoted else { return Ok(()) };
        if let Event::Text(text) = event {
            return inner.push(text.as_bytes(), out);
        }
        inner.finish()?;
        (self.count, self.found_operations) = (inner.reader.count, true);
        self.quoted = None;
        Ok(())
    }

    fn emit(&mut self, operation: Result<Operation, InvalidOperation>, out: &mut Finished) -> Result<(), ParseError> {
        if self.count == MAX_OPERATIONS {
            return Err(ParseError::TooMany);
        }
        self.count += 1;
        out.push(operation);
        Ok(())
    }
}
