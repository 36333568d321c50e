//! Makes links of the addresses in plain text.

use super::bytes::find_byte;
use super::tally::Tally;
use super::{Child, Node, Schema, Span};
use linkify::{LinkFinder, LinkKind};
use serde_json::{Value, json};
use std::collections::HashSet;
use std::ops::Range;

/// An address in a stretch of text, and the target of a link on it.
type Address = (Range<usize>, String);

/// Links what GitHub links: addresses that start with a scheme or `www.`, and mail addresses.
/// Those that `old` has as plain text stay so, since writing a block back must not change it.
pub(crate) fn link_addresses(blocks: &mut [Node], schema: &Schema, old: Option<&Node>, tally: &mut Tally) {
    let mut plain = HashSet::new();
    if let Some(old) = old {
        link_inside(&mut old.clone(), schema, &mut |href| !plain.insert(href.to_owned()));
    }
    for block in blocks {
        link_inside(block, schema, &mut |href| !plain.contains(href) && tally.count_mark(&link(href, schema)));
    }
}

/// The target that [`link_addresses`] gives to `text`, if all of it is one address.
pub(crate) fn target_of(text: &str) -> Option<String> {
    addresses(text).into_iter().find(|(range, _)| range.len() == text.len()).map(|(_, href)| href)
}

/// Links the last word of a text block if an editor would, which also takes a bare domain for an address.
/// False means that it has no address, and stays as it is.
pub(crate) fn link_last_word(block: &mut Node, schema: &Schema) -> bool {
    let has_word = |child: &Child| matches!(child, Child::Text(span) if !span.text.trim().is_empty());
    let Some(last) = block.children.iter().rposition(has_word) else { return false };
    let tail = block.children.split_off(last + 1);
    let start = block.children.iter().rposition(|child| matches!(child, Child::Element(_))).map_or(0, |at| at + 1);
    let stretch = block.children.split_off(start);
    let text = joined(&stretch);
    let word = text.split_whitespace().next_back().unwrap_or_default();
    let inner =
        [('(', ')'), ('[', ']')].iter().find_map(|(open, close)| word.strip_prefix(*open)?.strip_suffix(*close));
    let end = text.trim_end().len() - usize::from(inner.is_some());
    let word = inner.unwrap_or(word);
    let address = editor_target(word).map(|href| (end - word.len()..end, href));
    let has_address = address.is_some();
    append_linked(block, stretch, address.into_iter().collect(), schema, &mut |_| true);
    tail.into_iter().for_each(|child| block.push(child));
    has_address
}

fn editor_target(word: &str) -> Option<String> {
    let is_whole = |text: &str| {
        LinkFinder::new()
            .url_must_have_scheme(false)
            .links(text)
            .next()
            .filter(|link| link.as_str() == text)
            .map(|link| link.kind() == &LinkKind::Email)
    };
    let has_known_domain = |host: &str| host.rsplit_once('.').is_some_and(|(_, last)| tld::exist(&last.to_lowercase()));
    let (scheme, rest) = word.split_once(':').unwrap_or_default();
    match scheme.to_ascii_lowercase().as_str() {
        "mailto" => is_whole(rest).map(|_| word.to_owned()),
        "http" | "https" | "ftp" | "ftps" => is_whole(word).map(|_| word.to_owned()),
        _ if is_whole(word)? => has_known_domain(word).then(|| format!("mailto:{word}")),
        _ => has_known_domain(word.split(['/', '?', '#', ':']).next()?).then(|| format!("http://{word}")),
    }
}

fn link_inside(node: &mut Node, schema: &Schema, wanted: &mut impl FnMut(&str) -> bool) {
    node.elements_mut().for_each(|inner| link_inside(inner, schema, wanted));
    let may_have_one = |child: &Child| matches!(child, Child::Text(span) if may_hold_address(&span.text));
    if !node.children.iter().any(may_have_one) {
        return;
    }
    let mut children = std::mem::take(&mut node.children).into_iter().peekable();
    while children.peek().is_some() {
        let stretch: Vec<Child> = std::iter::from_fn(|| children.next_if(|it| matches!(it, Child::Text(_)))).collect();
        let found = addresses(&joined(&stretch));
        append_linked(node, stretch, found, schema, wanted);
        node.children.extend(children.next());
    }
}

fn may_hold_address(text: &str) -> bool {
    let is_sign =
        |before, byte| (byte == b'@') | ((before == b':') & (byte == b'/')) | ((before == b'w') & (byte == b'.'));
    find_byte(0, text.as_bytes(), is_sign).is_some()
        && (text.contains("://") || text.contains("www.") || text.contains('@'))
}

fn addresses(text: &str) -> Vec<Address> {
    let mut finder = LinkFinder::new();
    finder.url_must_have_scheme(!text.contains("www."));
    let (mut found, mut start) = (Vec::new(), 0);
    // Chinese and Japanese put no space after an address, but do after their punctuation.
    let ends_address =
        |c: char| c.is_whitespace() || matches!(c, '\u{3000}'..='\u{303f}' | '\u{ff00}'..='\u{ff65}' | '“' | '”');
    for part in text.split_inclusive(ends_address) {
        let word = part.trim_end_matches(ends_address);
        for link in may_hold_address(word).then(|| finder.links(word)).into_iter().flatten() {
            let address = link.as_str();
            let is_web = |scheme: &str| ["http", "https"].iter().any(|known| known.eq_ignore_ascii_case(scheme));
            let href = match address.split_once("://") {
                Some((scheme, _)) if is_web(scheme) => address.to_owned(),
                _ if address.starts_with("www.") && *link.kind() == LinkKind::Url => format!("http://{address}"),
                // `git@host.org:path` and `icon@2x.png` are no mail addresses.
                None if !word[link.end()..].starts_with(':') => match editor_target(address) {
                    Some(href) if *link.kind() == LinkKind::Email && address.is_ascii() => href,
                    _ => continue,
                },
                _ => continue,
            };
            found.push((start + link.start()..start + link.end(), href));
        }
        start += part.len();
    }
    found
}

fn link(href: &str, schema: &Schema) -> Value {
    let mut link = json!({"href": href});
    schema.complete_mark("link", &mut link);
    link
}

fn spans(stretch: &[Child]) -> impl Iterator<Item = &Span> {
    stretch.iter().filter_map(|child| if let Child::Text(span) = child { Some(span) } else { None })
}

fn joined(stretch: &[Child]) -> String {
    spans(stretch).map(|span| span.text.as_str()).collect()
}

/// Appends a stretch of spans to `block`, with a link on each address whose text can take one and has none.
fn append_linked(
    block: &mut Node,
    stretch: Vec<Child>,
    mut found: Vec<Address>,
    schema: &Schema,
    wanted: &mut impl FnMut(&str) -> bool,
) {
    let (mut taken, mut start): (Vec<Range<usize>>, _) = (Vec::new(), 0);
    for span in spans(&stretch) {
        if span.marks.keys().any(|key| key == "code" || key == "link" || schema.excludes("link", key)) {
            taken.push(start..start + span.text.len());
        }
        start += span.text.len();
    }
    let is_free = |range: &Range<usize>| {
        taken.get(taken.partition_point(|it| it.end <= range.start)).is_none_or(|next| next.start >= range.end)
    };
    let takes_links = schema.allows_mark(&block.name, "link") && !schema.is_code(&block.name);
    found.retain(|(range, href)| takes_links && is_free(range) && wanted(href));

    let (mut found, mut at) = (found.into_iter().peekable(), 0);
    for span in spans(&stretch) {
        let mut rest = span.text.as_str();
        while !rest.is_empty() {
            found.next_if(|(range, _)| range.end <= at);
            let mut marks = span.marks.clone();
            let length = match found.peek() {
                Some((range, href)) if range.start <= at => {
                    marks.insert("link".to_owned(), link(href, schema));
                    range.end - at
                }
                Some((range, _)) => range.start - at,
                None => rest.len(),
            };
            let part;
            (part, rest) = rest.split_at(length.min(rest.len()));
            block.push_text(part, &marks);
            at += part.len();
        }
    }
}
