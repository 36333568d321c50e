//! A text block's spans as nested marks, which is how HTML and Markdown write them.

use super::{Child, Node, Scope, attrs, mark_name};
use serde_json::Value;
use std::borrow::Cow;

/// Marks past this many on one span are not written, so that the nesting stays shallow.
const MAX_NESTING: usize = 32;

pub(super) enum Inline<'a> {
    Text(Text<'a>),
    Node(&'a Node),
    Mark(Mark<'a>, Vec<Inline<'a>>),
}

pub(super) type Mark<'a> = (&'a str, &'a Value);

#[derive(Default)]
pub(super) struct Text<'a> {
    pub text: Cow<'a, str>,
    pub starts_line: bool,
    follows_space: bool,
    pub ends_line: bool,
}

impl Text<'_> {
    /// Whether the character at byte `at` is one that a reader would drop or change, unless it is a reference.
    pub fn needs_reference(&self, at: usize, c: char, scope: Scope) -> bool {
        match c {
            ' ' if at + 1 == self.text.len() && self.ends_line => true,
            ' ' if at == 0 => self.starts_line || self.follows_space,
            ' ' => scope == Scope::Document && self.text.as_bytes()[at - 1] == b' ',
            _ => matches!(c, '\u{1}'..='\u{1f}' | '\u{feff}' | '\u{fffc}'),
        }
    }
}

/// A child and the marks that are still to be opened around it.
struct MarkedChild<'a> {
    item: Inline<'a>,
    marks: Vec<Mark<'a>>,
}

/// Nests the children of `block` in the marks that `shows` accepts, with as few tags as it can.
pub(super) fn nest<'a>(block: &'a Node, shows: impl Fn(&str) -> bool) -> Vec<Inline<'a>> {
    nest_marks(block, &|(key, _)| shows(key))
}

/// [`nest`], where a mark's attributes also decide whether it is shown.
pub(super) fn nest_marks<'a>(block: &'a Node, shows: &dyn Fn(Mark<'a>) -> bool) -> Vec<Inline<'a>> {
    let mut runs: Vec<MarkedChild<'a>> = Vec::with_capacity(block.children.len());
    for child in &block.children {
        match child {
            Child::Element(node) => runs.push(MarkedChild { item: Inline::Node(node), marks: Vec::new() }),
            Child::Text(span) => {
                let marks = span.marks.iter().map(|(key, value)| (key.as_str(), value));
                let mut marks: Vec<Mark<'a>> = marks.filter(|mark| shows(*mark) && is_safe(*mark)).collect();
                marks.sort_by_key(|mark| rank(mark.0));
                marks.truncate(MAX_NESTING);
                match runs.last_mut() {
                    Some(MarkedChild { item: Inline::Text(last), marks: same }) if *same == marks => {
                        last.text.to_mut().push_str(&span.text);
                    }
                    _ => runs.push(MarkedChild {
                        item: Inline::Text(Text { text: Cow::from(&span.text), ..Text::default() }),
                        marks,
                    }),
                }
            }
        }
    }
    find_edges(&mut runs);
    group(&mut runs)
}

fn is_safe((key, value): Mark<'_>) -> bool {
    value.get("href").is_none_or(|href| attrs::is_safe(key, "href", href))
}

/// Among marks that reach equally far, the lowest rank is innermost.
fn rank(key: &str) -> usize {
    let order = ["code", "strike", "underline", "italic", "bold", "backgroundColor", "textColor", "link"];
    order.iter().position(|name| *name == mark_name(key)).unwrap_or(order.len())
}

fn find_edges(runs: &mut [MarkedChild<'_>]) {
    let breaks = |run: Option<&MarkedChild<'_>>| {
        run.is_none_or(|run| matches!(run.item, Inline::Node(node) if node.name == "hardBreak"))
    };
    for at in 0..runs.len() {
        let before = at.checked_sub(1).map(|at| &runs[at]);
        let follows_space =
            matches!(before, Some(MarkedChild { item: Inline::Text(last), .. }) if last.text.ends_with(' '));
        let edges = (breaks(before), follows_space, breaks(runs.get(at + 1)));
        if let Inline::Text(text) = &mut runs[at].item {
            (text.starts_line, text.follows_space, text.ends_line) = edges;
        }
    }
}

fn group<'a>(mut runs: &mut [MarkedChild<'a>]) -> Vec<Inline<'a>> {
    let mut nested = Vec::with_capacity(runs.len().min(8));
    while let Some(first) = runs.first() {
        // Markdown has no marks inside code, so code never spans others.
        let reach = |mark: &Mark<'a>| match mark.0 {
            "code" => 1,
            _ => 1 + runs[1..].iter().take_while(|run| run.marks.contains(mark)).count(),
        };
        let longest = first.marks.iter().map(|mark| (reach(mark), *mark)).max_by_key(|(reach, _)| *reach);
        let inside;
        (inside, runs) = runs.split_at_mut(longest.map_or(1, |(reach, _)| reach));
        nested.push(match longest {
            None => std::mem::replace(&mut inside[0].item, Inline::Text(Text::default())),
            Some((_, mark)) => {
                inside.iter_mut().for_each(|run| run.marks.retain(|other| other.0 != mark.0));
                Inline::Mark(mark, group(inside))
            }
        });
    }
    nested
}
