//! Changes the plain text of content, and keeps the marks and elements around what changes.

use crate::layout::layout_of;
use std::borrow::Cow;
use std::ops::Range;
use yfork_content::{Child, Marks, Node, Schema, plain_text};

/// The inline content of one element as a string.
pub struct FlatText {
    pub text: String,
    /// Where each child ends in it.
    ends: Vec<usize>,
}

impl FlatText {
    /// As a search sees it. An inline element is one character, which is a newline for a line break.
    pub fn searchable(holder: &Node, schema: &Schema) -> Self {
        let line_break = layout_of(schema.editor()).line_break();
        Self::of(holder, |inline| if inline.name == line_break { "\n" } else { "\u{fffc}" }.into())
    }

    fn of(holder: &Node, spell: impl Fn(&Node) -> Cow<'static, str>) -> Self {
        let mut flat = Self { text: String::new(), ends: Vec::with_capacity(holder.children.len()) };
        for child in &holder.children {
            match child {
                Child::Text(span) => flat.text.push_str(&span.text),
                Child::Element(inline) => flat.text.push_str(&spell(inline)),
            }
            flat.ends.push(flat.text.len());
        }
        flat
    }

    /// Replaces ranges of the text, given in order, in the element that it was made from. What a new text repeats at
    /// either end keeps its own marks.
    pub fn splice<'a>(
        &self,
        holder: &mut Node,
        edits: impl IntoIterator<Item = (Range<usize>, &'a str)>,
        schema: &Schema,
    ) {
        let (old, mut next_child, mut from) = (std::mem::take(&mut holder.children), 0, 0);
        for (found, with) in edits {
            let (head, tail) = common_ends(&self.text[found.clone()], with);
            let cut = found.start + head..found.end - tail;
            self.copy(&old, from..cut.start, &mut next_child, holder);
            // New text takes the marks of the first character that it replaces, or of the found one that it follows.
            let styled_like = if cut.is_empty() && head > 0 { cut.start - 1 } else { cut.start };
            let marks = match old.get(self.ends.partition_point(|end| *end <= styled_like)) {
                Some(Child::Text(span)) => &span.marks,
                _ => &Marks::new(),
            };
            push_lines(holder, &with[head..with.len() - tail], marks, schema);
            from = cut.end;
        }
        self.copy(&old, from..self.text.len(), &mut next_child, holder);
    }

    /// What the element that it was made from has in a range of the text.
    pub fn slice(&self, holder: &Node, range: Range<usize>) -> Vec<Child> {
        let mut slice = Node::default();
        self.copy(&holder.children, range, &mut 0, &mut slice);
        slice.children
    }

    /// Appends what `old` has in a range. `next` is the first child that earlier ranges have not used up.
    fn copy(&self, old: &[Child], range: Range<usize>, next: &mut usize, holder: &mut Node) {
        while let Some(child) = old.get(*next) {
            let own = next.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[*next];
            let part = self.text.get(own.start.max(range.start)..own.end.min(range.end)).unwrap_or_default();
            match child {
                Child::Text(span) => holder.push_text(part, &span.marks),
                Child::Element(_) if range.start <= own.start && own.end <= range.end => holder.push(child.clone()),
                // What is left of a mention's name is only text.
                Child::Element(_) => holder.push_text(part, &Marks::new()),
            }
            if own.end > range.end {
                return;
            }
            *next += 1;
        }
    }
}

/// How many bytes two texts share at their start, and then how many of the rest at their end.
pub fn common_ends(old: &str, new: &str) -> (usize, usize) {
    fn common(old: impl Iterator<Item = char>, new: impl Iterator<Item = char>) -> usize {
        old.zip(new).take_while(|(old, new)| old == new).map(|(same, _)| same.len_utf8()).sum()
    }
    let head = common(old.chars(), new.chars());
    (head, common(old[head..].chars().rev(), new[head..].chars().rev()))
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

/// Content whose plain text is `wanted`. None if that would take other blocks or cells than it has.
pub fn with_plain_text(content: &Node, wanted: &str, schema: &Schema) -> Option<Node> {
    let (old, mut content) = (plain_text(content, schema), content.clone());
    let mut holders = Vec::new();
    locate_holders(&mut content, 0, schema, &mut holders);
    let holder_of = |range: &Range<usize>| {
        let at = holders.partition_point(|(own, _)| own.end < range.end);
        holders.get(at).filter(|(own, _)| own.start <= range.start).map(|_| at)
    };
    let (head, tail) = common_ends(&old, wanted);
    let mut edits = vec![(head..old.len() - tail, &wanted[head..wanted.len() - tail])];
    if let Some(at) = holder_of(&edits[0].0) {
        // With all of its holder, so that a letter typed after a bold word is bold.
        let own = holders[at].0.clone();
        edits[0] = (own.clone(), &wanted[own.start..wanted.len() - (old.len() - own.end)]);
    } else {
        edits = line_by_line(&old, wanted)?;
    }
    let places: Vec<usize> = edits.iter().map(|(range, _)| holder_of(range)).collect::<Option<_>>()?;
    let edits = Vec::from_iter(places.into_iter().zip(edits));
    for same in edits.chunk_by(|a, b| a.0 == b.0) {
        let (own, holder) = &mut holders[same[0].0];
        let inside = same.iter().map(|(_, (range, with))| (range.start - own.start..range.end - own.start, *with));
        FlatText::of(holder, |inline| plain_text(inline, schema).into()).splice(holder, inside, schema);
    }
    Some(content)
}

/// The lines and cells that differ between two texts which have as many of them.
fn line_by_line<'a>(old: &str, new: &'a str) -> Option<Vec<(Range<usize>, &'a str)>> {
    let (mut new_lines, mut start, mut edits) = (new.split(['\n', '\t']), 0, Vec::new());
    for line in old.split(['\n', '\t']) {
        let with = new_lines.next()?.trim_end_matches('\r');
        edits.extend((line != with).then(|| (start..start + line.len(), with)));
        start += line.len() + 1;
    }
    new_lines.next().is_none().then_some(edits)
}

/// Lists the elements that hold text, each with its range in the plain text. Gives where `node` ends there.
fn locate_holders<'a>(
    node: &'a mut Node,
    start: usize,
    schema: &Schema,
    holders: &mut Vec<(Range<usize>, &'a mut Node)>,
) -> usize {
    let holds_text = schema.holds_inline(node);
    if holds_text || node.children.is_empty() {
        let end = start + plain_text(node, schema).len();
        holders.extend(holds_text.then_some((start..end, node)));
        return end;
    }
    // One character stands between any two blocks or cells.
    node.elements_mut().fold(start, |start, child| locate_holders(child, start, schema, holders) + 1) - 1
}
