//! Records as JSON.

use crate::error::ForkError;
use serde::de::{DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use std::fmt;
use yfork_content::Attrs;

pub fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("records have string keys")
}

pub fn decode<T: DeserializeOwned>(key: &str, bytes: &[u8]) -> Result<T, ForkError> {
    let mut json = serde_json::Deserializer::from_slice(bytes);
    // A level of a document is three of JSON, and the update guard already bounds a document's depth.
    json.disable_recursion_limit();
    // serde's own message may quote the record, which is private text.
    T::deserialize(&mut json).map_err(|error| ForkError::Damaged { key: key.to_owned(), offset: error.column() })
}

/// The error for a record that is valid JSON and makes no sense, or is missing.
pub fn damaged(key: &str) -> ForkError {
    ForkError::Damaged { key: key.to_owned(), offset: 0 }
}

/// Attributes or marks, as an object.
#[derive(Serialize)]
pub struct StoredAttrs(pub Attrs);

impl<'de> Deserialize<'de> for StoredAttrs {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(AttrsVisitor).map(Self)
    }
}

struct AttrsVisitor;

impl<'de> Visitor<'de> for AttrsVisitor {
    type Value = Attrs;

    fn expecting(&self, to: &mut fmt::Formatter) -> fmt::Result {
        to.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Attrs, A::Error> {
        let mut attrs = Attrs::new();
        while let Some((key, AnyJson(value))) = entries.next_entry()? {
            attrs.insert(key, value);
        }
        Ok(attrs)
    }
}

/// Reads back whatever was written. serde_json's own `Value` gives certain keys a special meaning and fails on them,
/// and any client can put such a key into an attribute.
struct AnyJson(Value);

impl<'de> Deserialize<'de> for AnyJson {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(AnyJsonVisitor).map(Self)
    }
}

struct AnyJsonVisitor;

impl<'de> Visitor<'de> for AnyJsonVisitor {
    type Value = Value;

    fn expecting(&self, to: &mut fmt::Formatter) -> fmt::Result {
        to.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element::<AnyJson>().transpose()).map(|item| Ok(item?.0)).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some((key, AnyJson(value))) = entries.next_entry()? {
            object.insert(key, value);
        }
        Ok(object.into())
    }
}
