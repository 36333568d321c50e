//! The values of attributes and marks: between yrs and JSON, and from one set to another.

use serde_json::{Map, Value};
use std::sync::Arc;
use yfork_content::Attrs;
use yrs::{Any, Number};

/// JavaScript has one kind of number, so a whole one always reads as an integer.
pub fn to_json(any: &Any) -> Value {
    match any {
        Any::Null | Any::Undefined => Value::Null,
        Any::Bool(flag) => (*flag).into(),
        Any::Number(Number::Int(number)) => (*number).into(),
        Any::Number(Number::Float(number)) => match Number::try_i64(*number) {
            Number::Int(whole) => whole.into(),
            Number::Float(fraction) => fraction.into(),
        },
        Any::String(text) => (&**text).into(),
        Any::Buffer(bytes) => bytes.to_vec().into(),
        Any::Array(items) => items.iter().map(to_json).collect(),
        Any::Map(entries) => {
            let mut object = Map::from_iter(entries.iter().map(|(key, value)| (key.clone(), to_json(value))));
            object.sort_keys();
            object.into()
        }
    }
}

/// Whether [`to_json`] would give this value. It copies nothing.
pub fn reads_as(any: &Any, value: &Value) -> bool {
    match (any, value) {
        (Any::String(text), value) => value.as_str() == Some(text),
        (Any::Array(items), Value::Array(values)) => {
            items.len() == values.len() && items.iter().zip(values).all(|(item, value)| reads_as(item, value))
        }
        (Any::Map(entries), Value::Object(values)) => {
            entries.len() == values.len()
                && values.iter().all(|(key, value)| entries.get(key).is_some_and(|entry| reads_as(entry, value)))
        }
        (Any::Array(_) | Any::Map(_), _) => false,
        _ => to_json(any) == *value,
    }
}

pub fn to_any(value: &Value) -> Any {
    match value {
        Value::Null => Any::Null,
        Value::Bool(flag) => Any::Bool(*flag),
        Value::Number(number) => Any::Number(Number::try_i64(number.as_f64().unwrap_or_default())),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Any::Array(items.iter().map(to_any).collect()),
        Value::Object(entries) => {
            Any::Map(Arc::new(entries.iter().map(|(key, value)| (key.clone(), to_any(value))).collect()))
        }
    }
}

/// What differs between two sets of marks or attributes: the new value, or null for one that is gone.
pub fn attr_changes(from: &Attrs, to: &Attrs) -> Attrs {
    changed_attrs(from, to).map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// The entries of [`attr_changes`], with those that are gone first.
pub fn changed_attrs<'a>(from: &'a Attrs, to: &'a Attrs) -> impl Iterator<Item = (&'a String, &'a Value)> {
    let gone = from.keys().filter(|key| !to.contains_key(*key)).map(|key| (key, &Value::Null));
    gone.chain(to.iter().filter(|(key, value)| from.get(*key) != Some(value)))
}

/// The inverse of [`attr_changes`]: marks or attributes after changes in which null removes.
pub fn with_changes(values: &Attrs, changes: &Attrs) -> Attrs {
    let mut values = values.clone();
    if !changes.is_empty() {
        values.extend(changes.clone());
    }
    values.retain(|_, value| !value.is_null());
    values
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_value_reads_only_as_its_own_json() {
        let values =
            json!([null, true, 1, 1.5, "", "1", [], [1], [1, 1], {}, {"a": 1}, {"a": "1"}, {"b": 1}, {"a": 1, "b": 1}]);
        for ours in values.as_array().unwrap() {
            for theirs in values.as_array().unwrap() {
                assert_eq!(reads_as(&to_any(ours), theirs), ours == theirs, "{ours} and {theirs}");
            }
        }
    }
}
