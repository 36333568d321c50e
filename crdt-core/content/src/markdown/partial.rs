//! Finds how much of an unfinished Markdown source already reads as it finally will.

use super::events::events;
use pulldown_cmark::{Event, Tag, TagEnd};

/// Cutting at one open delimiter can leave another open, but only as often as they nest.
const MAX_CUTS: usize = 4;

pub(super) fn settled(source: &str) -> &str {
    let mut source = without_last_line(source);
    // The next character decides whether a final delimiter closes anything.
    source = source.strip_suffix("\\\n").unwrap_or(source).trim_end_matches(['*', '_', '~', '`', '\\', '!', '=']);
    for _ in 0..MAX_CUTS {
        let Some(at) = open_delimiter(source) else { break };
        source = without_last_line(&source[..at]);
    }
    source
}

/// Holds back a line that is only a marker so far, and a table's rows until each is whole and the table certain.
fn without_last_line(source: &str) -> &str {
    let (before, last) = source.split_at(source.rfind('\n').map_or(0, |at| at + 1));
    let is_row = |line: &str| line.trim_start_matches([' ', '>']).starts_with('|');
    let marker = last.trim_start_matches(|c: char| c.is_ascii_digit() || " \t#>-+*_=~`.)".contains(c));
    if !is_row(last) && !["[ ] ", "[x] ", "[X] "].iter().any(|task| task.starts_with(marker)) {
        let opens_fence = ["```", "~~~"].iter().any(|fence| last.trim_start_matches([' ', '>']).starts_with(fence));
        return if opens_fence { before } else { source };
    }
    let mut lines = before.split_inclusive('\n').rev();
    match (lines.next(), lines.next()) {
        (Some(header), above) if is_row(header) && !above.is_some_and(is_row) => &before[..before.len() - header.len()],
        _ => before,
    }
}

/// Where the last text block has a delimiter, link, tag or entity that is still open.
fn open_delimiter(source: &str) -> Option<usize> {
    let (mut open, mut in_code, mut text_end) = (None, false, 0);
    let last = |c: char| source.rfind(c).unwrap_or(0);
    let (bracket, parenthesis, angle) = (last(']'), last(')'), last('>'));
    // A link whose text is closed may still be waiting for its target.
    let awaits_target = source[bracket..].starts_with("](") && parenthesis < bracket || source.ends_with(']');
    let link = source[..bracket].rfind('[').filter(|_| awaits_target);
    for (event, range) in events(source) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => (open, in_code) = (None, true),
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Start(Tag::Paragraph | Tag::Heading { .. } | Tag::Item | Tag::TableCell | Tag::HtmlBlock)
            | Event::Rule => open = None,
            Event::Text(text) if !in_code && source[range.clone()] == *text => {
                text_end = range.end;
                open = open.or_else(|| {
                    range.into_iter().find(|&at| {
                        let (before, after) = source.as_bytes().split_at(at);
                        let touches = after.get(1).is_none_or(|next| !next.is_ascii_whitespace());
                        before.last() != Some(&b'\\')
                            && match after[0] {
                                b'`' => true,
                                b'*' | b'~' => touches,
                                b'$' => {
                                    after.get(1).is_none_or(|next| *next == b'$' || (touches && !next.is_ascii_digit()))
                                }
                                b'_' => touches && before.last().is_none_or(|last| !last.is_ascii_alphanumeric()),
                                b'[' => at >= bracket || Some(at) == link,
                                b'<' => touches && at >= angle,
                                b'&' => after[1..].iter().all(|c| c.is_ascii_alphanumeric() || *c == b'#'),
                                _ => false,
                            }
                    })
                });
            }
            _ => {}
        }
    }
    let open = open.filter(|_| !source[text_end..].contains("\n\n"))?;
    Some(source[..open].strip_suffix('!').map_or(open, str::len))
}
