//! Finds places in the HTML that a fork writes, where every element is closed and `<` only ever begins a tag.
//!
//! A parser would give a tree but not the offsets, and a long block is edited by splicing its text.

use std::ops::Range;

const VOID_TAGS: [&str; 5] = ["br", "hr", "img", "input", "col"];
/// Running text is cut at the next space after this many bytes, and anywhere after twice as many.
const MAX_SENTENCE_BYTES: usize = 1000;
const MAX_ENTITY_BYTES: usize = 10;

/// The start tag that `html` begins with.
pub fn start_tag(html: &str) -> Option<&str> {
    html.starts_with('<').then(|| html.find('>').map(|end| &html[..=end]))?
}

pub fn tag_name(html: &str) -> Option<&str> {
    start_tag(html)?[1..].split([' ', '>', '/']).next()
}

/// The length of the element that `html` begins with.
fn element_len(html: &str) -> usize {
    let mut depth = 0_usize;
    for (at, _) in html.match_indices('<') {
        let Some(tag) = start_tag(&html[at..]) else { break };
        if tag.starts_with("</") {
            depth = depth.saturating_sub(1);
        } else if !tag_name(tag).is_some_and(|name| VOID_TAGS.contains(&name)) {
            depth += 1;
        }
        if depth == 0 {
            return at + tag.len();
        }
    }
    html.len()
}

/// Where the content is, if `html` is exactly one element.
pub fn content(html: &str) -> Option<Range<usize>> {
    let (start, end) = (start_tag(html)?.len(), html.rfind("</")?);
    (start <= end && element_len(html) == html.len()).then_some(start..end)
}

/// The length of the entity or the character that `text` begins with.
fn character_len(text: &str) -> usize {
    let entity = text.starts_with('&').then(|| text.bytes().take(MAX_ENTITY_BYTES).position(|byte| byte == b';'));
    entity.flatten().map_or_else(|| text.ceil_char_boundary(1), |end| end + 1)
}

/// The children of the element at `range`. Those of running text are its sentences, and those of code its lines.
pub fn children(html: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let Some(inside) = content(&html[range.clone()]) else { return Vec::new() };
    let (mut start, last) = (range.start + inside.start, range.start + inside.end);
    let (mut children, mut at, mut has_text) = (Vec::new(), start, false);
    let mut push = |child: Range<usize>| {
        let len = html[child.clone()].trim_end().len();
        children.extend((len > 0).then_some(child.start..child.start + len));
    };
    while at < last {
        let rest = &html[at..last];
        let is_element = rest.starts_with('<');
        let end = at + if is_element { element_len(rest) } else { character_len(rest) };
        if end - at > MAX_SENTENCE_BYTES {
            push(start..at);
            (start, has_text) = (at, false);
        }
        has_text |= !is_element;
        let is_long = end - start > MAX_SENTENCE_BYTES;
        let ends_child = match &html[at..end] {
            "\n" | "<br>" | "。" | "！" | "？" => true,
            " " => is_long || html[..at].ends_with(['.', '!', '?']),
            _ if is_element => is_long || (!has_text && html[end..].starts_with('<')),
            _ => end - start > 2 * MAX_SENTENCE_BYTES,
        };
        at = end;
        if ends_child || at == last {
            push(start..at);
            (start, has_text) = (at, false);
        }
    }
    children
}

/// Each character of the text, with the place of its spelling.
pub fn characters(html: &str) -> impl Iterator<Item = (Range<usize>, char)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        while let Some(tag) = start_tag(&html[at..]) {
            at += tag.len();
        }
        let first = html[at..].chars().next()?;
        let place = at..at + character_len(&html[at..]);
        at = place.end;
        let character = match &html[place.clone()] {
            "&lt;" => '<',
            "&gt;" => '>',
            "&quot;" => '"',
            "&nbsp;" => '\u{a0}',
            spelled => numbered(spelled).unwrap_or(first),
        };
        Some((place, character))
    })
}

fn numbered(entity: &str) -> Option<char> {
    char::from_u32(entity.strip_prefix("&#")?.strip_suffix(';')?.parse().ok()?)
}

pub fn text(html: &str) -> String {
    characters(html).map(|(_, character)| character).collect()
}

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn children_of(html: &str) -> Vec<&str> {
        children(html, 0..html.len()).into_iter().map(|child| &html[child]).collect()
    }

    #[test]
    fn the_children_of_a_list_are_its_items() {
        let items = ["<li>One. Two<br></li>", "<li><p>a</p><ul><li><img src=\"x\"></li></ul></li>"];
        assert_eq!(children_of(&format!("<ul>{}</ul>", items.concat())), items);
    }

    #[test]
    fn the_children_of_text_are_sentences_with_their_marks_whole() {
        let html = "<p><em>A</em> b. C <a href=\"x\">d. e</a> &amp; f? 船。海</p>";
        assert_eq!(children_of(html), ["<em>A</em> b.", "C <a href=\"x\">d. e</a> &amp; f?", "船。", "海"]);
    }

    #[test]
    fn text_with_no_breaks_is_still_cut_but_never_inside_an_entity() {
        let html = format!("<p>{}</p>", "é&amp;".repeat(1000));
        let children = children_of(&html);
        assert_eq!(children.len(), 4);
        assert_eq!(children.into_iter().map(text).collect::<String>(), "é&".repeat(1000));
    }

    #[test]
    fn other_text_has_no_children() {
        for other in ["", "a < b", "<", "<p>", "</p>", "<p>a</p><p>b</p>", "<img src=\"x\">"] {
            assert_eq!(children_of(other), [""; 0]);
        }
    }
}
