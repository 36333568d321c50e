//! Finds a phrase in a block and changes it, for the `replace` operation.

use crate::error::OperationError;
use crate::layout::layout_of;
use std::ops::Range;
use yfork_content::{Child, Marks, Node, Schema};

/// The block with `find` changed in its text. None if the text does not hold it.
pub fn in_text(block: &Node, find: &str, with: &str, schema: &Schema) -> Result<Option<Node>, OperationError> {
    let (mut block, mut holders) = (block.clone(), Vec::new());
    text_holders(&mut block, &mut holders);
    let texts: Vec<String> = holders.iter().map(|holder| flat_text(holder, schema)).collect();
    let Some((holder, at)) = only_match(&texts, find)? else { return Ok(None) };
    splice(holders[holder], at..at + find.len(), with, schema);
    Ok(Some(block))
}

/// The markup with `find` changed. None if it does not hold it.
pub fn in_markup(mut markup: String, find: &str, with: &str) -> Result<Option<String>, OperationError> {
    let Some((_, at)) = only_match(std::slice::from_ref(&markup), find)? else { return Ok(None) };
    markup.replace_range(at..at + find.len(), with);
    Ok(Some(markup))
}

/// Which text holds `find`, and at which byte. Among several matches, a single whole-word one is meant.
fn only_match(texts: &[String], find: &str) -> Result<Option<(usize, usize)>, OperationError> {
    let places =
        texts.iter().enumerate().flat_map(|(index, text)| text.match_indices(find).map(move |(at, _)| (index, at)));
    let matches: Vec<(usize, usize)> = places.collect();
    let mut whole = matches.iter().copied().filter(|&(index, at)| {
        let (before, after) = (&texts[index][..at], &texts[index][at + find.len()..]);
        !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
    });
    match (matches.len(), whole.next(), whole.next()) {
        (0 | 1, ..) => Ok(matches.first().copied()),
        (_, Some(only), None) => Ok(Some(only)),
        (count, ..) => {
            Err(OperationError::Invalid(format!("\"find\" is in the block {count} times; add the words around it")))
        }
    }
}

fn text_holders<'a>(node: &'a mut Node, found: &mut Vec<&'a mut Node>) {
    if node.children.iter().any(|child| matches!(child, Child::Text(_))) {
        found.push(node);
    } else {
        node.elements_mut().for_each(|child| text_holders(child, found));
    }
}

/// What `find` has to say for a child.
fn stand_in<'a>(child: &'a Child, schema: &Schema) -> &'a str {
    match child {
        Child::Text(span) => &span.text,
        Child::Element(node) if node.name == layout_of(schema.editor()).line_break() => "\n",
        Child::Element(_) => "\u{fffc}",
    }
}

fn flat_text(holder: &Node, schema: &Schema) -> String {
    holder.children.iter().map(|child| stand_in(child, schema)).collect()
}

/// Replaces a range of [`flat_text`]. What `with` repeats at either end keeps its own marks.
fn splice(holder: &mut Node, found: Range<usize>, with: &str, schema: &Schema) {
    let old = flat_text(holder, schema)[found.clone()].to_owned();
    let common = |a: &mut dyn Iterator<Item = char>, b: &mut dyn Iterator<Item = char>| -> usize {
        a.zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    };
    let head = common(&mut old.chars(), &mut with.chars());
    let tail = common(&mut old[head..].chars().rev(), &mut with[head..].chars().rev());
    let (cut, inserted) = (found.start + head..found.end - tail, &with[head..with.len() - tail]);
    // New text takes the marks of the first character that it replaces, or of the found one that it follows.
    let styled_like = if cut.is_empty() && head > 0 { cut.start - 1 } else { cut.start };
    let mut start = 0;
    for child in std::mem::take(&mut holder.children) {
        let text = stand_in(&child, schema);
        let range = start..start + text.len();
        let within = |at: usize| at.clamp(range.start, range.end) - range.start;
        let (before, after) = (&text[..within(cut.start)], &text[within(cut.end)..]);
        let keep = |holder: &mut Node, part: &str| match &child {
            Child::Text(span) => holder.push_text(part, &span.marks),
            Child::Element(_) => holder.children.extend((!part.is_empty()).then(|| child.clone())),
        };
        keep(holder, before);
        if range.contains(&styled_like) {
            let marks = if let Child::Text(span) = &child { &span.marks } else { &Marks::new() };
            push_lines(holder, inserted, marks, schema);
        }
        keep(holder, after);
        start = range.end;
    }
}

fn push_lines(holder: &mut Node, text: &str, marks: &Marks, schema: &Schema) {
    if schema.is_code(&holder.name) {
        return holder.push_text(text, marks);
    }
    for (index, line) in text.split('\n').enumerate() {
        holder.children.extend((index > 0).then(|| Child::Element(Node::new(layout_of(schema.editor()).line_break()))));
        holder.push_text(line.trim_end_matches('\r'), marks);
    }
}
