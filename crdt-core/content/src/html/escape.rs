//! Text that must stay text in HTML, XML and Markdown.

use std::fmt::Write;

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
    for c in text.chars() {
        match c {
            '"' => out.push_str("&quot;"),
            '\u{1}'..' ' => escape_reference(c, out),
            _ => escape(c, out),
        }
    }
}
