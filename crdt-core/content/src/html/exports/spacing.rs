//! Text whose style keeps its line breaks and spaces, as all of Notion's and Google Docs' does.

use crate::html::dom::{Dom, Element};
use crate::html::style::Property;
use crate::html::tags::is_block;

/// Makes the white space that a browser shows in `parent` exact. Gives `None` if that takes more than `room` new nodes,
/// and else the room that is left.
pub(super) fn keep(parent: &mut Element, mut room: usize) -> Option<usize> {
    let keeps_spaces = match parent.style(Property::WhiteSpace) {
        Some("pre" | "pre-wrap" | "break-spaces") => true,
        Some("pre-line") => false,
        _ => return Some(room),
    };
    let is_inline = !is_block(&parent.tag);
    let mut rest = std::mem::take(&mut parent.children).into_iter().peekable();
    while let Some(child) = rest.next() {
        let text = match child {
            Dom::Text(text) if text.contains(['\n', '\t']) || text.contains("  ") => text,
            other => {
                parent.children.push(other);
                continue;
            }
        };
        // At an edge of the text, a line break is the source's own layout if it is indented or next to a block.
        let is_layout = |run: &str, beside: Option<&Dom>| {
            let in_line = beside.map_or(is_inline, |beside| !beside.is(is_block));
            if run.contains('\n') { !in_line || run.contains([' ', '\t']) } else { !in_line && run.len() == text.len() }
        };
        let (lead, tail) = (&text[..text.len() - text.trim_ascii_start().len()], &text[text.trim_ascii_end().len()..]);
        let start = if is_layout(lead, parent.children.last()) { lead.len() } else { 0 };
        let end = if is_layout(tail, rest.peek()) || !is_inline && rest.peek().is_none() {
            text.len() - tail.len()
        } else {
            text.len()
        }
        .max(start);
        let space = |wanted: bool| wanted.then(|| Dom::Text(" ".to_owned()));
        parent.children.extend(space(start > 0));
        for (at, line) in text[start..end].split('\n').enumerate() {
            room = room.checked_sub(if at > 0 { 2 } else { 0 })?;
            parent.children.extend((at > 0).then(|| Dom::Element(Element::new("br", Vec::new()))));
            let line = Some(line.to_owned()).filter(|line| !line.is_empty());
            parent.children.extend(line.map(if keeps_spaces { Dom::Literal } else { Dom::Text }));
        }
        parent.children.extend(space(end < text.len()));
    }
    Some(room)
}
