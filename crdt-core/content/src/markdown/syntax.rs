//! Recognises the stretches of text in which Markdown's own signs mean nothing: math, wiki links and web addresses.
//!
//! Each search stops at the next place where one of its kind could start, so a scan is linear.

use std::ops::Range;

/// What stands for a byte of a tag or a link's target, of a code span, and of a fenced block.
pub(super) const HIDDEN: char = '\u{1}';
pub(super) const CODE: char = '\u{2}';
pub(super) const FENCED: char = '\u{3}';

/// A stretch of text that is meant as it is written.
pub(super) struct Verbatim {
    pub range: Range<usize>,
    /// For math, the length of each delimiter.
    pub delimiter: Option<usize>,
}

/// Whether a stretch can start with this byte.
#[inline]
pub(super) fn may_start(byte: u8) -> bool {
    matches!(byte, b'$' | b'\\' | b'[' | b'!' | b'h')
}

/// Whether a source may have an address that is such a stretch.
pub(super) fn may_have_address(source: &str) -> bool {
    let mut rest = source;
    while let Some((before, after)) = rest.split_once(':') {
        let is_web = before.ends_with("http") || before.ends_with("https");
        let address;
        (address, rest) = after.split_at(after.bytes().take_while(|c| is_web && c.is_ascii_graphic()).count());
        if address.contains(['_', '~', '$']) {
            return true;
        }
    }
    false
}

/// The stretch that starts at `at`, in a text block that ends at `end`. Only math on lines of its own may run past that.
pub(super) fn verbatim_at(view: &str, at: usize, end: usize) -> Option<Verbatim> {
    let (before, text) = (view.get(..at)?, view.get(at..end)?);
    let (length, delimiter) = match text.as_bytes() {
        [b'$', ..] if before.ends_with('$') && !before.ends_with("\\$") && !text.starts_with("$$") => return None,
        [b'$', b'$', ..] => (display_math(before, text, &view[at..])?, Some(2)),
        [b'$', ..] => (inline_math(before, text)?, Some(1)),
        [b'\\', b'(' | b'[', ..] => (bracket_math(text)?, Some(2)),
        [b'\\', b'b', ..] => (environment(text)?, Some(0)),
        [b'[', b'[', ..] => (wiki_link(text)?, None),
        [b'!', b'[', b'[', ..] => (1 + wiki_link(&text[1..])?, None),
        [b'h', b't', b't', b'p', ..] => (address(before, text)?, None),
        _ => return None,
    };
    Some(Verbatim { range: at..at + length, delimiter })
}

/// Where the next `$` is that no backslash escapes.
fn next_dollar(text: &str) -> Option<usize> {
    let mut escaped = false;
    text.bytes().position(|c| {
        let found = c == b'$' && !escaped;
        escaped = c == b'\\' && !escaped;
        found
    })
}

/// Whether the text has something like `\alpha`.
fn has_command(text: &str) -> bool {
    text.split('\\').skip(1).any(|rest| rest.bytes().take_while(u8::is_ascii_alphabetic).count() > 1)
}

/// `$x$`, but not the prices in `$5 and $10` or `5$/10$`, nor the variables in `**$A** and **$B**`.
fn inline_math(before: &str, text: &str) -> Option<usize> {
    let close = 1 + next_dollar(&text[1..])?;
    let (tex, after) = (&text[1..close], &text[close + 1..]);
    let is_quoted = !tex.is_empty() && tex.chars().all(|c| c == CODE);
    let is_tex = has_command(tex) || tex.contains(['^', '{']);
    let edges = [tex.starts_with(char::is_whitespace), tex.ends_with(char::is_whitespace)];
    let starts_as_price = tex.starts_with(|c: char| c.is_ascii_digit())
        && !tex.contains(['=', '+', '<'])
        && (tex.contains("**") || tex.split(|c: char| !c.is_alphabetic()).any(|word| word.chars().count() > 1));
    let is_other = before.ends_with(|c: char| c.is_ascii_digit())
        || starts_as_price
        || (tex.len() > 1 && tex.starts_with(['*', ')', ',', '.', ';', ':', '"']))
        || tex.ends_with("**")
        || (after.starts_with(|c: char| c.is_ascii_alphabetic())
            && !tex.ends_with(|c: char| c.is_alphanumeric() || c == ')'));
    let is_math = match edges {
        _ if tex.trim().is_empty() || tex.contains(CODE) => is_quoted,
        [false, false] if is_tex => true,
        [false, false] => !is_other && !after.starts_with(|c: char| c.is_ascii_digit()),
        [true, true] => is_tex && !before.ends_with(|c: char| c.is_ascii_digit()),
        _ => false,
    };
    is_math.then_some(close + 1)
}

/// `$$x$$`. Between lines that hold only `$$`, it may have lines that Markdown would take for new blocks.
fn display_math(before: &str, text: &str, rest: &str) -> Option<usize> {
    if before.ends_with('$') || text.starts_with("$$$") {
        return None;
    }
    let close = 2 + rest[2..].find("$$")?;
    let tex = &rest[2..close];
    if tex.is_empty() || tex.contains(FENCED) {
        return None;
    }
    if close < text.len() {
        return (!tex.contains(CODE) || tex.starts_with('\n')).then_some(close + 2);
    }
    let is_blank = |line: &str| line.trim_matches([' ', '\t', '>']).is_empty();
    let (first, others) = tex.split_once('\n')?;
    let last = others.rsplit('\n').next()?;
    let is_fenced = is_blank(first) && is_blank(last);
    let is_unbroken = !others[..others.len() - last.len()].lines().any(is_blank);
    (is_fenced || has_command(if is_unbroken { tex } else { first })).then_some(close + 2)
}

/// `\(x^2\)` and `\[x^2\]`, as models write math. With no sign of TeX inside, these are escaped brackets.
fn bracket_math(text: &str) -> Option<usize> {
    let (open, close) = if text.starts_with("\\(") { (b'(', b')') } else { (b'[', b']') };
    let (bytes, mut at, mut is_tex) = (text.as_bytes(), 2, false);
    loop {
        match (*bytes.get(at)?, bytes.get(at + 1).copied()) {
            (b'\\', Some(next)) if next == close => break,
            (b'\\', Some(next)) if next != open => (at, is_tex) = (at + 2, is_tex || next.is_ascii_alphabetic()),
            (b'\\' | b'$', _) => return None,
            (c, _) if c == CODE as u8 => return None,
            _ => at += 1,
        }
    }
    let tex = &text[2..at];
    let is_spaced = |gap: char| tex.starts_with(gap) && tex.ends_with(gap) && !tex.trim().is_empty();
    (is_tex || is_spaced('\n') || (open == b'(' && (tex.contains(['^', '=']) || is_spaced(' ')))).then_some(at + 2)
}

/// `\begin{align}…\end{align}`, which needs no dollar signs in a notebook.
fn environment(text: &str) -> Option<usize> {
    const NAMES: [&str; 6] = ["align", "equation", "gather", "multline", "eqnarray", "alignat"];
    let rest = text.strip_prefix("\\begin{")?;
    let name = NAMES.into_iter().find(|name| rest.strip_prefix(name).is_some_and(|it| it.starts_with(['}', '*'])))?;
    let next = name.len() + rest[name.len()..].find(&format!("{{{name}"))?;
    let (inside, last) = rest.split_at(next + 1 + name.len());
    let after = last.trim_start_matches('*').strip_prefix('}')?;
    (rest[..next].ends_with("\\end") && !inside.contains(CODE)).then_some(text.len() - after.len())
}

/// `[[Page#Heading|label]]`.
fn wiki_link(text: &str) -> Option<usize> {
    let end = 2 + text[2..].find(['[', ']', '\n', HIDDEN, CODE])?;
    (end > 2 && text[end..].starts_with("]]")).then_some(end + 2)
}

/// An address that has what would be markup elsewhere, as `https://example.com/__init__.py` does.
fn address(before: &str, text: &str) -> Option<usize> {
    let follows_gap = before.chars().next_back().is_none_or(|c| !c.is_ascii_graphic() || "*(".contains(c));
    if !follows_gap || !(text.starts_with("http://") || text.starts_with("https://")) {
        return None;
    }
    let end = text.find(|c: char| !c.is_ascii_graphic() || "*<>\\&[]()`|".contains(c)).unwrap_or(text.len());
    let address = text[..end].split("~~").next()?.trim_end_matches(['?', '!', '.', ',', ':', ';', '_', '~', '=']);
    address.contains(['_', '~', '$']).then_some(address.len())
}
