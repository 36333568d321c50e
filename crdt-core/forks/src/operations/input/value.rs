//! Builds a JSON value from the events of the lexer.

use super::json::JsonEvent;
use serde_json::{Map, Value};

#[derive(Debug, Default)]
pub(super) struct ValueBuilder {
    /// The open objects, arrays and string, each with the key that its next field has.
    open: Vec<(Value, String)>,
    /// Each whole value. There are several if the operation repeats its key.
    pub finished: Vec<Value>,
    /// How many values it has made, nested ones included.
    pub count: usize,
}

impl ValueBuilder {
    pub fn key(&mut self, key: &str) {
        self.open.last_mut().into_iter().for_each(|(_, next)| key.clone_into(next));
    }

    pub fn event(&mut self, event: JsonEvent<'_>) {
        let opened = match event {
            JsonEvent::Object => Map::new().into(),
            JsonEvent::Array => Value::Array(Vec::new()),
            JsonEvent::String => "".into(),
            JsonEvent::Text(text) => {
                if let Some((Value::String(so_far), _)) = self.open.last_mut() {
                    so_far.push_str(text);
                }
                return;
            }
            JsonEvent::Close | JsonEvent::StringEnd => {
                return self.open.pop().into_iter().for_each(|(it, _)| self.add(it));
            }
            JsonEvent::Null => return self.add(Value::Null),
            JsonEvent::Scalar(value) => return self.add(value.clone()),
            JsonEvent::Key => return,
        };
        self.open.push((opened, String::new()));
    }

    fn add(&mut self, value: Value) {
        self.count += 1;
        match self.open.last_mut() {
            Some((Value::Object(fields), key)) => drop(fields.insert(std::mem::take(key), value)),
            Some((Value::Array(entries), _)) => entries.push(value),
            _ => self.finished.push(value),
        }
    }
}
