//! The JSON of one event. A model sends one for every few bytes, so it borrows its strings and hashes no key.

use std::borrow::Cow;
use std::fmt;
use std::ops::Index;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};

/// As with a [`Value`], asking for what is not there gives null.
#[derive(Debug, PartialEq)]
pub enum EventJson<'a> {
    Null,
    Bool(bool),
    Number(Number),
    Text(Cow<'a, str>),
    List(Vec<EventJson<'a>>),
    Object(Vec<(EventJson<'a>, EventJson<'a>)>),
}

impl<'a> EventJson<'a> {
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// A string, or nothing where it is missing or null.
    pub fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    /// A token count, or zero where it is missing or null.
    pub fn count(&self) -> u64 {
        if let Self::Number(number) = self { number.as_u64().unwrap_or_default() } else { 0 }
    }

    /// Empty unless it is a list.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        let Self::Object(fields) = self else { return None };
        for (key, value) in fields.iter().rev() {
            if matches!(key, Self::Text(key) if key == name) {
                return Some(value);
            }
        }
        None
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    pub fn equals(&self, other: &Value) -> bool {
        match self {
            Self::Text(text) => other.as_str() == Some(text),
            Self::Number(number) => other.as_number() == Some(number),
            _ => self.to_value() == *other,
        }
    }

    /// A copy to keep.
    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => Value::Bool(*value),
            Self::Number(number) => Value::Number(number.clone()),
            Self::Text(text) => Value::String(text.to_string()),
            Self::List(items) => items.iter().map(Self::to_value).collect(),
            Self::Object(fields) => fields.iter().map(|(key, value)| (key.text(), value.to_value())).collect(),
        }
    }
}

impl Index<&str> for EventJson<'_> {
    type Output = Self;

    fn index(&self, name: &str) -> &Self {
        self.get(name).unwrap_or(&EventJson::Null)
    }
}

impl Index<usize> for EventJson<'_> {
    type Output = Self;

    fn index(&self, at: usize) -> &Self {
        self.items().get(at).unwrap_or(&EventJson::Null)
    }
}

impl<'a> Deserialize<'a> for EventJson<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EventVisitor)
    }
}

struct EventVisitor;

impl<'a> Visitor<'a> for EventVisitor {
    type Value = EventJson<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(EventJson::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        Ok(EventJson::Bool(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self::Value, E> {
        Ok(EventJson::Number(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self::Value, E> {
        Ok(EventJson::Number(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self::Value, E> {
        Ok(Number::from_f64(value).map_or(EventJson::Null, EventJson::Number))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Self::Value, E> {
        Ok(EventJson::Text(Cow::Borrowed(text)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(EventJson::Text(Cow::Owned(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element()? {
            items.push(item);
        }
        Ok(EventJson::List(items))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::with_capacity(8);
        while let Some(key) = object.next_key()? {
            fields.push((key, object.next_value()?));
        }
        Ok(EventJson::Object(fields))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_a_value_reads() {
        let text = r#"{"a": [1, -2, 0.5, true, null], "b\n": "x\"\ud83d\ude00", "c": 1, "c": {"d": "e"}}"#;
        let (event, value): (EventJson, Value) = (serde_json::from_str(text).unwrap(), text.parse().unwrap());
        assert_eq!(event.to_value().to_string(), value.to_string());
        assert_eq!((event["a"][0].count(), event["b\n"].text(), event["c"]["d"].text()), (1, "x\"😀", "e"));
        assert!(event["a"][9]["missing"].is_null());
    }
}
