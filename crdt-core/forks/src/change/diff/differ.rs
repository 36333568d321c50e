//! The diff of a block, level by level.

use super::reading::ProposalReading;
use super::{children, hidden, words};
use crate::change::patch::{ChangeId, Hunk, Patch, Reshape, atom_count};
use crate::layout::layout_of;
use yfork_content::{Format, Node, ReadOptions, Schema, read_blocks, write_block};

#[derive(Clone, Copy)]
pub struct Differ<'a>(ProposalReading<'a>);

impl<'a> Differ<'a> {
    /// For a proposal that was written in `format`, and with `partial` is still arriving.
    pub fn new(schema: &'a Schema, format: Format, partial: bool) -> Self {
        Self(ProposalReading { schema, layout: layout_of(schema.editor()), format, partial })
    }

    /// For a proposal that is whole and states everything.
    pub fn exact(schema: &'a Schema) -> Self {
        Self::new(schema, Format::Json, false)
    }

    /// Which of some blocks stand for which of their rewrites, by index and in order.
    pub fn pair(self, old: &[Node], new: &[Node]) -> Vec<(usize, usize)> {
        children::pair_blocks(self.0, old, new)
    }

    /// What a writer means by `new`, who has read `old`. What the read could not show stays as it is.
    pub fn diff(self, old: &Node, new: &Node) -> Patch {
        let mut patch = element(self.0, old, new);
        if !self.0.is_exact() && hidden::may_be_lost_by(&patch, old) {
            let ProposalReading { schema, format, .. } = self.0;
            let options = ReadOptions { context: Some(old), partial: false };
            if let Ok([shown]) = read_blocks(&write_block(old, schema, format), format, schema, options).as_deref() {
                hidden::keep(&mut patch, &element(ProposalReading { partial: false, ..self.0 }, old, shown));
            }
        }
        patch
    }
}

fn element(reading: ProposalReading, old: &Node, new: &Node) -> Patch {
    let hunks = match (reading.holds_text(old), reading.holds_text(new)) {
        (true, true) if old.children == new.children => Vec::new(),
        (true, true) => words::diff(reading, old, new),
        (false, false) => children::diff(reading, old, new, element),
        _ => vec![Hunk::splice(0..atom_count(&old.children), hidden::carry_marks(reading, old, new).children)],
    };
    let reshape =
        Reshape { name: (old.name != new.name).then(|| new.name.clone()), attrs: reading.new_attrs(old, new) };
    Patch { reshape: (reshape != Reshape::default()).then(|| (reshape, ChangeId::default())), hunks }
}
