//! The nested blocks in the inserted copy of a block.
//!
//! A new type can only be shown on a copy of the whole block. What is suggested under the block keeps its own id in
//! that copy, so that the marks show the right result whichever of the suggestions are accepted.

use super::label::{Flag, Label};
use crate::fork::Suggestion;
use crate::items::ItemId;
use crate::layout::Detail;
use crate::preview::judge::{Preview, Sibling};
use yfork_content::Node;

/// Each changed block shows what is nested in it twice, struck and inserted. Under this many of them, one inside the
/// other, a further one is shown only as it would become.
const MAX_DOUBLINGS: usize = 4;

pub fn nested_copies(preview: Preview, parent: ItemId) -> Vec<Node> {
    copies_under(preview, parent, MAX_DOUBLINGS)
}

fn copies_under(preview: Preview, parent: ItemId, doublings: usize) -> Vec<Node> {
    let copies = preview.siblings(Some(parent), None).flat_map(|sibling| match sibling {
        Sibling::Shared(block) => copies_of(preview, block, doublings),
        Sibling::Placed(suggestion) => {
            Vec::from_iter(preview.content(sibling).map(|node| label(preview, suggestion).flagged(node, Flag::Insert)))
        }
    });
    copies.collect()
}

/// A shared block as it is, struck, or struck and followed by its update.
fn copies_of(preview: Preview, block: ItemId, doublings: usize) -> Vec<Node> {
    let layout = preview.blocks.layout;
    let Ok(own) = preview.blocks.read(block, Detail::Own) else { return Vec::new() };
    let Some(label) = preview.shown_on(block).map(|suggestion| label(preview, suggestion)) else {
        return vec![layout.join(own, copies_under(preview, block, doublings))];
    };
    let nested = copies_under(preview, block, doublings.saturating_sub(1));
    match preview.updated(block) {
        None => vec![label.flagged(layout.join(own, nested), Flag::Delete)],
        Some(updated) if doublings == 0 && !nested.is_empty() => vec![layout.join(updated, nested)],
        Some(updated) => vec![
            label.flagged(layout.join(own, nested.clone()), Flag::Delete),
            label.flagged(layout.join(updated, nested), Flag::Insert),
        ],
    }
}

/// A whole block goes by the first of its pending changes.
fn label(preview: Preview, suggestion: &Suggestion) -> Label {
    let first = preview.planned(suggestion).plan.rewrite.as_ref().and_then(|rewrite| rewrite.patch.first_change());
    Label::of(suggestion, first.unwrap_or(suggestion.first().id))
}
