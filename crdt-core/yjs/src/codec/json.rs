//! The check for text that clients will hand to `JSON.parse`.

use serde::de::IgnoredAny;

use super::DecodeError;

/// Passes exactly what JavaScript parses, lone surrogates and huge numbers included, up to `max_depth` levels.
pub fn check(json: &str, max_depth: usize) -> Result<(), DecodeError> {
    serde_json::from_str::<IgnoredAny>(json).map_err(|_| DecodeError::InvalidJson)?;
    // Each level takes two brackets.
    if json.len() / 2 > max_depth && depth(json) > max_depth {
        return Err(DecodeError::TooDeep { limit: max_depth });
    }
    Ok(())
}

fn depth(valid_json: &str) -> usize {
    let (mut level, mut deepest, mut in_string) = (0, 0, false);
    let mut bytes = valid_json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' if !in_string => level += 1,
            b']' | b'}' if !in_string => level -= 1,
            _ => {}
        }
        deepest = deepest.max(level);
    }
    deepest
}

/// Replaces each escaped lone surrogate, which no Rust string can hold, by U+FFFD.
pub fn well_formed(valid_json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut repaired = String::with_capacity(valid_json.len());
    let mut rest = valid_json;
    while let Some(at) = rest.find('\\') {
        let (before, escape) = rest.split_at(at);
        let (len, lone) = match unit(escape) {
            Some(0xd800..0xdc00) if matches!(unit(&escape[6..]), Some(0xdc00..0xe000)) => (12, false),
            Some(0xd800..0xe000) => (6, true),
            _ => (2, false),
        };
        repaired.extend([before, if lone { "\u{fffd}" } else { &escape[..len] }]);
        rest = &escape[len..];
    }
    repaired + rest
}
