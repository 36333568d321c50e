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

/// Checks one value, and tells whether it is fragile: yrs shuffles keys, and turns a `BigInt` or -0 into an integer.
pub(crate) fn check(reader: &mut Reader, max_depth: usize) -> Result<bool, DecodeError> {
    check_at(reader, 0, max_depth)
}

fn check_at(reader: &mut Reader, depth: usize, max_depth: usize) -> Result<bool, DecodeError> {
    match reader.byte()? {
        UNDEFINED | NULL | FALSE | TRUE => Ok(false),
        INTEGER => reader.int().map(|integer| integer == (true, 0)),
        FLOAT_32 => reader.take(4).map(|_| false),
        FLOAT_64 => reader.take(8).map(|_| false),
        BIG_INTEGER => reader.take(8).map(|_| true),
        STRING => reader.string().map(|_| false),
        BYTES => reader.bytes().map(|_| false),
        OBJECT | ARRAY if depth >= max_depth => Err(DecodeError::TooDeep { limit: max_depth }),
        tag @ (OBJECT | ARRAY) => {
            let count = reader.count()?;
            let mut fragile = tag == OBJECT && count > 1;
            for _ in 0..count {
                if tag == OBJECT {
                    reader.string()?;
                }
                fragile |= check_at(reader, depth + 1, max_depth)?;
            }
            Ok(fragile)
        }
        tag => Err(DecodeError::UnknownTag { what: "value type", tag: tag.into() }),
    }
}

/// Each of the checked values in `values`, and whether it is fragile.
pub(crate) fn each(values: &[u8]) -> impl Iterator<Item = (bool, &[u8])> {
    let mut reader = Reader::new(values);
    std::iter::from_fn(move || reader.spanning(|reader| check(reader, ANY_DEPTH)).ok())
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
