//! Quick looks at the bytes of a text.

/// How many bytes the processor can test at once.
const LANES: usize = 16;

/// The place of the first byte that passes `test`, which is given the byte before it too. `before` precedes them all.
///
/// A test with no branches is compiled to run on many bytes at once.
pub(crate) fn find_byte(before: u8, bytes: &[u8], test: impl Fn(u8, u8) -> bool) -> Option<usize> {
    if test(before, *bytes.first()?) {
        return Some(0);
    }
    let (earlier, later) = (bytes.as_chunks::<LANES>().0, bytes[1..].as_chunks::<LANES>().0);
    let is_clear = |(earlier, later): &(&[u8; LANES], &[u8; LANES])| {
        (0..LANES).fold(0, |found, at| found | u8::from(test(earlier[at], later[at]))) == 0
    };
    let clear = LANES * earlier.iter().zip(later).take_while(is_clear).count();
    bytes[clear..].windows(2).position(|pair| test(pair[0], pair[1])).map(|at| clear + at + 1)
}

/// Whether any byte passes `test`.
pub(crate) fn has_byte(text: &str, test: impl Fn(u8) -> bool) -> bool {
    find_byte(0, text.as_bytes(), |_, byte| test(byte)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_pair_at_every_place_in_every_length() {
        let is_pair = |before, byte| before == b'<' && byte == b'>';
        for length in 0..4 * LANES {
            assert_eq!(find_byte(b'<', &vec![b'.'; length], is_pair), None);
            for at in 0..length {
                let mut bytes = vec![b'<'; length];
                bytes[at] = b'>';
                assert_eq!(find_byte(b'<', &bytes, is_pair), Some(at));
            }
        }
    }
}
