//! Text that must stay text in HTML, XML and Markdown.

use std::fmt::Write;

/// Whether a character that starts with this byte may be one that is not written as it is.
pub(crate) fn may_need_escape(byte: u8) -> bool {
    // The last two start a no-break space, and U+FEFF and U+FFFC.
    matches!(byte, ..b' ' | b'"' | b'&' | b'<' | b'>' | 0xc2 | 0xef)
}

/// Cuts text into runs that can be copied whole, each with the place of the next character, and that character.
///
/// A run ends before a byte that `is_special`, a space that follows no word, and the text's last character.
pub(crate) fn plain_runs(text: &str, is_special: impl Fn(u8) -> bool) -> impl Iterator<Item = (&str, usize, char)> {
    let mut start = 0_usize;
    std::iter::from_fn(move || {
        let mut previous = start.checked_sub(1).map_or(b' ', |at| text.as_bytes()[at]);
        let ends_run = |byte| is_special(byte) | ((std::mem::replace(&mut previous, byte) == b' ') & (byte == b' '));
        let rest = &text[start..];
        let length = rest.floor_char_boundary(rest.bytes().position(ends_run).unwrap_or(rest.len().checked_sub(1)?));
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
