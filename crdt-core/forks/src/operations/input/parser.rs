//! Finds the operations among the events of the JSON lexer.

use super::fields::Fields;
use super::json::{JsonEvent, Lexer};
use super::operation::{InvalidOperation, MAX_BYTES, MAX_OPERATIONS, Operation, ParseError, Pending};

/// How many times over the operations may be encoded as a JSON string.
const MAX_QUOTING: usize = 2;

/// Other unknown fields are ignored, since models add their own.
const CALL_OPTIONS: [&str; 3] = ["format", "base", "model"];

pub(super) type Finished = Vec<Result<Operation, InvalidOperation>>;

/// A push parser for one tool input. After an error it repeats that error.
#[derive(Debug, Default)]
pub struct OperationParser {
    lexer: Lexer,
    reader: OperationFinder,
    error: Option<ParseError>,
}

impl OperationParser {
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

    /// Reads no further, for a cause that only the content of an operation shows.
    pub(crate) fn stop(&mut self, error: ParseError) {
        self.error = Some(error);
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

/// Where in the tool input the events have got to.
#[derive(Debug, Default)]
struct OperationFinder {
    /// How many objects and arrays are open.
    depth: usize,
    key: String,
    in_key: bool,
    /// The depth inside the open array of operations.
    list: Option<usize>,
    /// The open operation, and the depth inside it.
    operation: Option<(usize, Fields)>,
    /// Reads operations that were sent as a string of JSON.
    quoted: Option<Box<OperationParser>>,
    quoting: usize,
    found_operations: bool,
    count: usize,
}

impl OperationFinder {
    fn event(&mut self, event: JsonEvent<'_>, out: &mut Finished) -> Result<(), ParseError> {
        self.depth -= usize::from(event == JsonEvent::Close);
        match event {
            JsonEvent::Key => {
                self.key.clear();
                self.in_key = true;
            }
            JsonEvent::Text(text) if self.in_key => self.key.push_str(text),
            JsonEvent::StringEnd if self.in_key => {
                self.in_key = false;
                match &mut self.operation {
                    Some((inside, fields)) if *inside == self.depth => fields.key(&self.key),
                    Some((_, fields)) => fields.nested_key(&self.key),
                    None if self.depth == 1
                        && let Some(name) = CALL_OPTIONS.into_iter().find(|name| *name == self.key) =>
                    {
                        return Err(ParseError::MisplacedOption(name));
                    }
                    None => {}
                }
            }
            _ if self.quoted.is_some() => self.quoted_event(event, out)?,
            _ if self.operation.is_some() => self.operation_event(event, out)?,
            _ => self.outer_event(event, out)?,
        }
        self.depth += usize::from(matches!(event, JsonEvent::Object | JsonEvent::Array));
        Ok(())
    }

    fn outer_event(&mut self, event: JsonEvent<'_>, out: &mut Finished) -> Result<(), ParseError> {
        let in_list = self.list == Some(self.depth);
        let is_operations = self.list.is_none() && self.depth == 1 && self.key.eq_ignore_ascii_case("operations");
        let holds_operations = is_operations || self.depth == 0;
        match event {
            JsonEvent::Text(_) | JsonEvent::StringEnd => {}
            JsonEvent::Close => self.list = self.list.filter(|inside| *inside <= self.depth),
            JsonEvent::Object if in_list || is_operations => {
                self.operation = Some((self.depth + 1, Fields::default()));
                self.found_operations = true;
            }
            _ if in_list => self.emit(Err(InvalidOperation::NotAnObject), out)?,
            JsonEvent::Array if holds_operations => (self.list, self.found_operations) = (Some(self.depth + 1), true),
            JsonEvent::String if holds_operations && self.quoting < MAX_QUOTING => {
                let reader = Self { quoting: self.quoting + 1, count: self.count, ..Self::default() };
                self.quoted = Some(Box::new(OperationParser { reader, ..OperationParser::default() }));
            }
            _ => {}
        }
        Ok(())
    }

    fn operation_event(&mut self, event: JsonEvent<'_>, out: &mut Finished) -> Result<(), ParseError> {
        if let Some((_, fields)) = self.operation.take_if(|(inside, _)| self.depth < *inside) {
            return self.emit(fields.finish(), out);
        }
        let Some((inside, fields)) = &mut self.operation else { return Ok(()) };
        fields.value(event, self.depth - *inside);
        if fields.block_count() > MAX_OPERATIONS { Err(ParseError::TooMany) } else { Ok(()) }
    }

    fn quoted_event(&mut self, event: JsonEvent<'_>, out: &mut Finished) -> Result<(), ParseError> {
        let Some(inner) = &mut self.quoted else { return Ok(()) };
        if let JsonEvent::Text(text) = event {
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
