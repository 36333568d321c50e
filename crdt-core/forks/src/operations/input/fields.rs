//! The fields of one operation, gathered in whatever order they come.

use super::json::JsonEvent;
use super::operation::{InvalidOperation, Operation, Pending, Position};
use super::value::ValueBuilder;

const KEYS: [&str; 12] =
    ["path", "type", "id", "referenceId", "position", "block", "blocks", "find", "with", "all", "text", "replyTo"];

#[derive(Debug, Default)]
struct Field {
    shape: Shape,
    strings: Vec<String>,
    complete: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Shape {
    #[default]
    Missing,
    String,
    Array,
    Boolean(bool),
    Other,
    Repeated,
}

#[derive(Debug, Default)]
pub(super) struct Fields {
    fields: [Field; KEYS.len()],
    /// The field whose value is arriving, unless its key is unknown.
    current: Option<usize>,
    /// `value` holds any JSON, so it is gathered apart from the others.
    value: ValueBuilder,
    is_in_value: bool,
}

impl Fields {
    pub fn key(&mut self, key: &str) {
        self.current = index(if key == "reference_id" { "referenceId" } else { key });
        self.is_in_value = key.eq_ignore_ascii_case("value");
    }

    /// Takes a key inside the current value.
    pub fn nested_key(&mut self, key: &str) {
        self.value.key(key);
    }

    /// Takes an event of the current value. `depth` counts the brackets around the event within that value.
    pub fn value(&mut self, event: JsonEvent<'_>, depth: usize) {
        if self.is_in_value {
            return self.value.event(event);
        }
        let Some(field) = self.current.map(|at| &mut self.fields[at]) else { return };
        match (event, depth, field.shape) {
            // Strict tool schemas make a model send null for each field that it does not use.
            (JsonEvent::Null, 0, _) | (_, _, Shape::Other | Shape::Repeated) => {}
            (JsonEvent::Text(text), ..) => field.strings.last_mut().into_iter().for_each(|last| last.push_str(text)),
            (JsonEvent::StringEnd | JsonEvent::Close, ..) => field.complete = depth == 0,
            (JsonEvent::String, 0, Shape::Missing) => {
                (field.shape, field.strings) = (Shape::String, vec![String::new()])
            }
            (JsonEvent::Array, 0, Shape::Missing) => field.shape = Shape::Array,
            (JsonEvent::Scalar(&serde_json::Value::Bool(value)), 0, Shape::Missing) => {
                field.shape = Shape::Boolean(value)
            }
            (_, 0, Shape::String | Shape::Array | Shape::Boolean(_)) => field.shape = Shape::Repeated,
            (JsonEvent::String, 1, Shape::Array) => field.strings.push(String::new()),
            _ => field.shape = Shape::Other,
        }
    }

    /// How many blocks, or JSON values, the operation brings so far.
    pub fn block_count(&self) -> usize {
        self.current.map_or(0, |at| self.fields[at].strings.len()).max(self.value.count)
    }

    pub fn pending(&self) -> Option<Pending<'_>> {
        let kind = self.string("type").ok()?.trim();
        if kind.eq_ignore_ascii_case("update") {
            let block = self.field("block");
            let block = block.strings.first().filter(|_| block.shape == Shape::String)?;
            return Some(Pending::Update { id: self.string("id").ok()?, block });
        }
        let blocks = self.blocks_field();
        let ready = match blocks.shape {
            // Strings that have been handed out must stay, and an array under "block" would yield to a later "blocks".
            Shape::Array => !self.field("blocks").strings.is_empty(),
            Shape::String => !may_be_array(&blocks.strings[0]),
            _ => false,
        };
        let (reference_id, position) = (self.string("referenceId").ok()?, self.position().ok()?);
        (ready && kind.eq_ignore_ascii_case("add")).then_some(Pending::Add {
            reference_id,
            position,
            blocks: &blocks.strings,
        })
    }

    pub fn finish(mut self) -> Result<Operation, InvalidOperation> {
        let value = match (self.value.finished.pop(), self.value.finished.is_empty()) {
            (value, true) => value.ok_or(InvalidOperation::Missing("value")),
            _ => Err(InvalidOperation::Repeated("value")),
        };
        let string = |key| self.string(key).map(str::to_owned);
        Ok(match self.string("type")?.trim().to_ascii_lowercase().as_str() {
            "update" => Operation::Update { id: string("id")?, block: string("block")? },
            "add" => Operation::Add {
                reference_id: string("referenceId")?,
                position: self.position()?,
                blocks: self.blocks()?,
            },
            "set" => Operation::Set { path: string("path")?, value: value? },
            "insert" => Operation::Insert { path: string("path")?, value: value? },
            "remove" => Operation::Remove { path: string("path")? },
            "delete" => Operation::Delete { id: string("id")? },
            "replace" if self.string("find")?.is_empty() => return Err(InvalidOperation::Empty("find")),
            "replace" => Operation::Replace {
                id: if self.field("id").shape == Shape::Missing { String::new() } else { string("id")? },
                find: string("find")?,
                with: string("with")?,
                all: self.flag("all")?,
            },
            "move" => {
                Operation::Move { id: string("id")?, reference_id: string("referenceId")?, position: self.position()? }
            }
            "comment" => Operation::Comment {
                id: self.optional("replyTo")?.or(self.optional("path")?).map_or_else(|| string("id"), Ok)?,
                find: self.optional("find")?,
                text: string("text")?,
            },
            _ => return Err(InvalidOperation::UnknownType),
        })
    }

    fn field(&self, key: &str) -> &Field {
        &self.fields[index(key).expect("only known keys are asked for")]
    }

    fn string(&self, key: &'static str) -> Result<&str, InvalidOperation> {
        let field = self.field(key);
        match field.shape {
            Shape::String if field.complete => Ok(&field.strings[0]),
            Shape::String | Shape::Missing => Err(InvalidOperation::Missing(key)),
            Shape::Repeated => Err(InvalidOperation::Repeated(key)),
            Shape::Array | Shape::Boolean(_) | Shape::Other => Err(InvalidOperation::NotAString(key)),
        }
    }

    /// False unless it is given. Some models put it in quotes.
    fn flag(&self, key: &'static str) -> Result<bool, InvalidOperation> {
        match self.field(key).shape {
            Shape::Missing => Ok(false),
            Shape::Boolean(value) => Ok(value),
            _ => self.string(key).ok().and_then(|word| word.parse().ok()).ok_or(InvalidOperation::NotAFlag(key)),
        }
    }

    /// Strict tool schemas make a model send an empty string for a field that it does not use.
    fn optional(&self, key: &'static str) -> Result<Option<String>, InvalidOperation> {
        match self.string(key) {
            Ok("") | Err(InvalidOperation::Missing(_)) => Ok(None),
            given => given.map(|text| Some(text.to_owned())),
        }
    }

    fn position(&self) -> Result<Position, InvalidOperation> {
        match self.string("position")?.trim() {
            word if word.eq_ignore_ascii_case("before") => Ok(Position::Before),
            word if word.eq_ignore_ascii_case("after") => Ok(Position::After),
            _ => Err(InvalidOperation::UnknownPosition),
        }
    }

    /// An `add` of one block often borrows the key of `update`.
    fn blocks_field(&self) -> &Field {
        self.field(if self.field("blocks").shape == Shape::Missing { "block" } else { "blocks" })
    }

    fn blocks(&self) -> Result<Vec<String>, InvalidOperation> {
        let field = self.blocks_field();
        let blocks = match field.shape {
            Shape::String if may_be_array(&field.strings[0]) && !field.strings[0].trim().is_empty() => {
                serde_json::from_str(&field.strings[0]).map_err(|_| InvalidOperation::NotBlocks)?
            }
            Shape::String | Shape::Array => field.strings.clone(),
            Shape::Missing => return Err(InvalidOperation::Missing("blocks")),
            Shape::Repeated => return Err(InvalidOperation::Repeated("blocks")),
            Shape::Boolean(_) | Shape::Other => return Err(InvalidOperation::NotBlocks),
        };
        if blocks.is_empty() { Err(InvalidOperation::Empty("blocks")) } else { Ok(blocks) }
    }
}

fn index(key: &str) -> Option<usize> {
    KEYS.iter().position(|known| known.eq_ignore_ascii_case(key))
}

/// Whether a string starts like a JSON array of strings, and not like a Markdown link.
fn may_be_array(text: &str) -> bool {
    let text = text.trim_start();
    text.is_empty()
        || text
            .strip_prefix('[')
            .map(str::trim_start)
            .is_some_and(|rest| matches!(rest, "" | "]") || rest.starts_with('"'))
}
