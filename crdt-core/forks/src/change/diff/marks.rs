//! Which marks the words of a rewritten text block end up with.
//!
//! A writer cannot be expected to repeat every mark: its format may not show comments, custom marks or colours.
//! Such *hidden* marks stay on unchanged words and pass to the words that replace them.

use super::reading::ProposalReading;
use crate::change::patch::{ChangeId, Hunk};
use crate::items::attr_changes;
use serde_json::Value;
use std::ops::Range;
use yfork_content::{Child, Format, Marks, Node, mark_name};

/// A character or an inline element of a text block.
#[derive(Clone, Copy)]
pub enum InlineAtom<'a> {
    Char(char, &'a Marks),
    Node(&'a Node),
}

impl<'a> InlineAtom<'a> {
    pub fn marks(&self) -> Option<&'a Marks> {
        match self {
            Self::Char(_, marks) => Some(marks),
            Self::Node(_) => None,
        }
    }

    pub fn is_space(&self) -> bool {
        matches!(self, Self::Char(value, _) if value.is_whitespace())
    }
}

pub struct MarkRules<'a> {
    reading: ProposalReading<'a>,
    proposal: &'a Node,
}

impl<'a> MarkRules<'a> {
    pub fn new(reading: ProposalReading<'a>, proposal: &'a Node) -> Self {
        Self { reading, proposal }
    }

    /// The formatting changes between equal text, whose first old atom has the index `offset`.
    pub fn restyles(&self, offset: usize, old: &[InlineAtom], new: &[InlineAtom]) -> Vec<Hunk> {
        let pairs: Vec<_> = old.iter().zip(new).map(|(old, new)| old.marks().zip(new.marks())).collect();
        let mut hunks = Vec::new();
        let mut start = 0;
        for run in pairs.chunk_by(|a, b| a == b) {
            let end = start + run.len();
            // Markdown cannot begin or end emphasis on a space.
            let unsayable = self.reading.format == Format::Markdown && old[start..end].iter().all(InlineAtom::is_space);
            if let Some((old, new)) = run[0].filter(|(old, new)| old != new && !unsayable) {
                let changes = attr_changes(old, &self.with_hidden(new, old));
                hunks.extend((!changes.is_empty()).then(|| Hunk::Restyle {
                    range: offset + start..offset + end,
                    changes,
                    by: ChangeId::default(),
                }));
            }
            start = end;
        }
        hunks
    }

    /// Marks as the writer gave them. One that repeats an old mark takes its key and value, which formats spell loosely.
    fn restated(&self, new: &Marks, old: &Marks) -> Marks {
        let restated = new.iter().map(|(key, value)| {
            let same = |(old_key, old_value): &(&String, &Value)| {
                mark_name(old_key) == mark_name(key) && self.same_mark(old_value, value)
            };
            let (key, value) = old.iter().find(same).unwrap_or((key, value));
            (key.clone(), value.clone())
        });
        restated.collect()
    }

    /// A link is the same link if it goes to the same place; attributes that are null count as absent.
    fn same_mark(&self, old: &Value, new: &Value) -> bool {
        let agree = |key: &str| old[key] == new[key];
        if !self.reading.is_exact() && old["href"].is_string() {
            return agree("href") && agree("title");
        }
        [old, new].into_iter().filter_map(Value::as_object).flat_map(|attrs| attrs.keys()).all(|key| agree(key))
    }

    /// The stated marks, and the hidden ones of `others` that can stand beside them.
    pub fn with_hidden(&self, stated: &Marks, others: &Marks) -> Marks {
        let schema = self.reading.schema;
        let stated = self.restated(stated, others);
        let mut marks = stated.clone();
        for (key, value) in
            others.iter().filter(|(key, value)| self.is_hidden(key, value) && !stated.contains_key(*key))
        {
            let clashes = marks.keys().any(|other| schema.excludes(key, other));
            if !clashes && schema.allows_mark(&self.proposal.name, key) {
                marks.insert(key.clone(), value.clone());
            }
        }
        marks
    }

    fn is_hidden(&self, key: &str, value: &Value) -> bool {
        !self.reading.is_exact() && !self.reading.format.shows_mark_with(key, value)
    }

    /// The marks that pass to text written over `range`: those that cover it, and any comment that begins or ends in it.
    pub fn inherited(&self, old: &[InlineAtom], range: Range<usize>) -> Marks {
        let covering = |atoms: &mut dyn Iterator<Item = &Marks>| {
            let mut common = atoms.next().cloned().unwrap_or_default();
            atoms.for_each(|marks| common.retain(|key, value| marks.get(key) == Some(value)));
            common
        };
        if range.is_empty() {
            let sides = [range.start.checked_sub(1), Some(range.start)];
            let sides = sides.map(|index| index.and_then(|index| old.get(index)?.marks()));
            return if sides.contains(&None) { Marks::new() } else { covering(&mut sides.into_iter().flatten()) };
        }
        let struck = || old[range.clone()].iter().filter(|atom| !atom.is_space()).filter_map(InlineAtom::marks);
        let mut marks = covering(&mut struck());
        for (key, value) in struck().flatten().filter(|(key, _)| is_comment(key)) {
            if !marks.contains_key(key) && !self.is_stated(key) {
                marks.insert(key.clone(), value.clone());
            }
        }
        marks
    }

    fn is_stated(&self, key: &str) -> bool {
        self.proposal.children.iter().any(|child| matches!(child, Child::Text(span) if span.marks.contains_key(key)))
    }

    /// Written atoms as content, with the hidden marks that they inherit.
    pub fn content(&self, atoms: &[InlineAtom], inherited: &Marks) -> Vec<Child> {
        let mut holder = Node::default();
        for run in atoms.chunk_by(|a, b| a.marks().is_some() && a.marks() == b.marks()) {
            match run[0] {
                InlineAtom::Node(node) => holder.children.push(Child::Element(node.clone())),
                InlineAtom::Char(_, marks) => {
                    let chars = run.iter().filter_map(|atom| match atom {
                        InlineAtom::Char(value, _) => Some(value),
                        InlineAtom::Node(_) => None,
                    });
                    holder.push_text(&chars.collect::<String>(), &self.with_hidden(marks, inherited));
                }
            }
        }
        holder.children
    }
}

/// Marks that may overlap themselves, as comments do, have a hash in their key.
fn is_comment(key: &str) -> bool {
    mark_name(key) != key || key.starts_with("comment")
}
