//! Measures JSON before it is parsed, since a parsed value takes up to fifty times the bytes that spell it.

use crate::ContentError;

/// Refuses a source with more objects than `limit`, or three times as many other values.
/// An object inside attributes is a hash table, and counts as several.
pub(super) fn check(source: &str, limit: usize) -> Result<(), ContentError> {
    let (mut objects, mut values) = (0, 0);
    // How many objects are open since one was a key's value, as only attributes are, and the last sign outside a string.
    let (mut in_attrs, mut previous) = (0_usize, b' ');
    let mut bytes = source.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => {
                while bytes.find(|inner| matches!(inner, b'"' | b'\\')) == Some(b'\\') {
                    bytes.next();
                }
            }
            b'\\' => _ = bytes.next(),
            b'{' => {
                objects += if in_attrs > 0 { 4 } else { 1 };
                in_attrs += usize::from(in_attrs > 0 || previous == b':');
            }
            b'}' => in_attrs = in_attrs.saturating_sub(1),
            b'[' if in_attrs > 0 => values += 5,
            b',' | b'[' => values += 1,
            _ => {}
        }
        if !byte.is_ascii_whitespace() {
            previous = byte;
        }
        if objects > limit || values > 3 * limit {
            return Err(ContentError::TooManyNodes(limit));
        }
    }
    Ok(())
}
