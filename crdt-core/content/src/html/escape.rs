//! Text that must stay text in HTML, XML and Markdown.

use crate::bytes::find_byte;
use std::fmt::Write;

/// Whether a character that starts with this byte may be one that is not written as it is.
#[inline]
pub(crate) fn may_need_escape(byte: u8) -> bool {
    // The last two start a no-break space, and U+FEFF and U+FFFC.
    (byte < b' ') | (byte == b'"') | (byte == b'&') | (byte == b'<') | (byte == b'>') | (byte == 0xc2) | (byte == 0xef)
}

/// Cuts text into runs that can be copied whole, each with the place of the next character, and that character.
///
/// A run ends before a byte that `is_special`, a space that follows no word, and the text's last character.
pub(crate) fn plain_runs(text: &str, is_special: impl Fn(u8) -> bool) -> impl Iterator<Item = (&str, usize, char)> {
    let mut start = 0_usize;
    std::iter::from_fn(move || {
        let (before, rest) = (start.checked_sub(1).map_or(b' ', |at| text.as_bytes()[at]), &text[start..]);
        let ends_run = |before, byte| is_special(byte) | ((before == b' ') & (byte == b' '));
        let end = find_byte(before, rest.as_bytes(), ends_run).unwrap_or(rest.len().checked_sub(1)?);
        let length = rest.floor_char_boundary(end);
        let (at, next) = (start + length, rest[length..].chars().next()?);
        start = at + next.len_utf8();
        Some((&rest[..length], at, next))
    })
}

pub(crate) fn escape(c: char, out: &mut String) {
    match c {
        '&' => out.push_str("&amp;"),
        '<' => out.push_str("&lt;"),
        '>' => out.push_str("&gt;"),
        '\u{a0}' => out.push_str("&nbsp;"),
        _ => out.push(c),
    }
}

pub(crate) fn escape_reference(c: char, out: &mut String) {
    let _ = write!(out, "&#{};", u32::from(c));
}

/// Escapes text for one line between double quotes.
pub(super) fn escape_quoted(text: &str, out: &mut String) {
    for (run, _, c) in plain_runs(text, may_need_escape) {
        out.push_str(run);
        match c {
            '"' => out.push_str("&quot;"),
            '\u{1}'..' ' => escape_reference(c, out),
            _ => escape(c, out),
        }
    }
}
