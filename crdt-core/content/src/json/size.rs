//! Measures JSON before it is parsed, since a parsed value takes up to fifty times the bytes that spell it.

use crate::ContentError;

/// Refuses a source with more objects than `limit`, or three times as many other values.
pub(super) fn check(source: &str, limit: usize) -> Result<(), ContentError> {
    let (mut objects, mut values, mut quoted) = (0, 0, false);
    let mut bytes = source.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => quoted = !quoted,
            b'\\' => _ = bytes.next(),
            b'{' if !quoted => objects += 1,
            b',' | b'[' if !quoted => values += 1,
            _ => {}
        }
        if objects > limit || values > 3 * limit {
            return Err(ContentError::TooManyNodes(limit));
        }
    }
    Ok(())
}
