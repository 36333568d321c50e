//! lib0's binary encoding of JavaScript values, as maps, arrays and attributes hold them.

use serde_json::Value;
use yrs::encoding::write::Write;

use super::{DecodeError, Reader};

/// The nesting limit for bytes that passed the guard before, perhaps under another limit.
pub const ANY_DEPTH: usize = usize::MAX;

pub(crate) const UNDEFINED: u8 = 127;
const NULL: u8 = 126;
const INTEGER: u8 = 125;
const FLOAT_32: u8 = 124;
const FLOAT_64: u8 = 123;
const BIG_INTEGER: u8 = 122;
const FALSE: u8 = 121;
const TRUE: u8 = 120;
const STRING: u8 = 119;
pub(crate) const OBJECT: u8 = 118;
const ARRAY: u8 = 117;
const BYTES: u8 = 116;

/// Checks one value.
pub(crate) fn check(reader: &mut Reader, max_depth: usize) -> Result<(), DecodeError> {
    check_at(reader, 0, max_depth, &mut 0)
}

/// How many values these checked ones are, with all that are inside them.
pub(crate) fn count(values: &[u8]) -> usize {
    let (mut reader, mut seen) = (Reader::new(values), 0);
    while !reader.is_empty() && check_at(&mut reader, 0, ANY_DEPTH, &mut seen).is_ok() {}
    seen
}

fn check_at(reader: &mut Reader, depth: usize, max_depth: usize, seen: &mut usize) -> Result<(), DecodeError> {
    *seen += 1;
    match reader.byte()? {
        UNDEFINED | NULL | FALSE | TRUE => Ok(()),
        INTEGER => reader.int().map(drop),
        FLOAT_32 => reader.take(4).map(drop),
        FLOAT_64 | BIG_INTEGER => reader.take(8).map(drop),
        STRING => reader.text().map(drop),
        BYTES => reader.bytes().map(drop),
        OBJECT | ARRAY if depth >= max_depth => Err(DecodeError::TooDeep { limit: max_depth }),
        tag @ (OBJECT | ARRAY) => (0..reader.count()?).try_for_each(|_| {
            if tag == OBJECT {
                reader.text()?;
            }
            check_at(reader, depth + 1, max_depth, seen)
        }),
        tag => Err(DecodeError::UnknownTag { what: "value type", tag: tag.into() }),
    }
}

/// The bytes of the first of some checked values.
pub(crate) fn first_len(values: &[u8]) -> Option<usize> {
    Reader::new(values).spanning(|reader| check(reader, ANY_DEPTH)).ok().map(|((), value)| value.len())
}

pub(crate) fn write_json(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.push(NULL),
        Value::Bool(truth) => out.push(if *truth { TRUE } else { FALSE }),
        Value::Number(number) => {
            out.push(FLOAT_64);
            out.write_f64(number.as_f64().unwrap_or(f64::NAN));
        }
        Value::String(text) => {
            out.push(STRING);
            out.write_string(text);
        }
        Value::Array(items) => {
            out.push(ARRAY);
            out.write_var(items.len());
            items.iter().for_each(|item| write_json(item, out));
        }
        Value::Object(fields) => {
            out.push(OBJECT);
            out.write_var(fields.len());
            for (key, field) in fields {
                out.write_string(key);
                write_json(field, out);
            }
        }
    }
}
