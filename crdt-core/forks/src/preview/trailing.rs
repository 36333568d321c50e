//! What an editor asks of the document as a whole: a paragraph at its end, and perhaps an order of its blocks.
//!
//! An editor would add the *trailing paragraph* itself, in every viewer at once. So an accept adds it, and the preview
//! shows it.

use super::judge::{Preview, Sibling};
use crate::change::BlockAnchor;
use crate::fork::Suggestion;
use crate::layout::layout_of;
use std::iter::successors;
use yfork_content::Schema;

/// Whether a document that ends in a block of the kind `last`, or has none, needs a trailing paragraph.
pub fn needs_trailing_paragraph(schema: &Schema, last: Option<&str>) -> bool {
    last.is_none_or(|last| schema.trailing_paragraph() && last != schema.empty_block().content().name)
}

/// The suggestion that makes the preview need a trailing paragraph, if one does.
pub fn trailing_cause(preview: Preview<'_>) -> Option<&Suggestion> {
    let (mut cause, mut last) = (None, None);
    for sibling in ending(preview).into_iter().rev() {
        cause = cause.or(match sibling {
            Sibling::Placed(suggestion) => Some(suggestion),
            Sibling::Shared(block) => {
                preview.shown_on(block).filter(|suggestion| replaces_element(preview, suggestion))
            }
        });
        last = match sibling {
            Sibling::Placed(suggestion) => suggestion.placed().map(|(node, _)| node.content().name.clone()),
            Sibling::Shared(block) if preview.is_struck(block) => continue,
            Sibling::Shared(block) => {
                let updated = preview.updated(block).map(|node| node.content().name.clone());
                updated.or_else(|| preview.blocks.kind(block).map(|kind| kind.to_string()))
            }
        };
        break;
    }
    cause.filter(|_| needs_trailing_paragraph(preview.schema(), last.as_deref()))
}

/// Whether its pending changes take its block's element away. A new type that is stale does not.
fn replaces_element(preview: Preview, suggestion: &Suggestion) -> bool {
    preview.planned(suggestion).plan.rewrite.as_ref().is_none_or(|rewrite| rewrite.patch.retype().is_some())
}

/// The end of the preview, back to a block that stays, if any suggestion is there. This does not walk the document.
fn ending(preview: Preview<'_>) -> Vec<Sibling<'_>> {
    let blocks = preview.blocks;
    if let Some(last) = preview.placed_at(BlockAnchor::End(None)).next_back() {
        return vec![Sibling::Placed(last)];
    }
    let mut named = preview.fork.suggestions.iter().filter(|it| it.rearranges()).flat_map(|it| it.first().blocks());
    let is_last = |&block: &_| blocks.next(block).is_none() && blocks.contains(block) && blocks.parent(block).is_none();
    let Some(last) = named.find(is_last) else { return Vec::new() };
    let staying = successors(Some(last), |block| blocks.previous(*block)).find(|block| !preview.is_struck(*block));
    staying.map(Sibling::Shared).into_iter().chain(preview.siblings(None, staying)).collect()
}

/// Whether the schema asks more of a document than one or more blocks in any order, as "a title, then anything" does.
pub fn orders_blocks(schema: &Schema) -> bool {
    let plain = schema.empty_block().name;
    let allows = |names: &[&str]| schema.allows_children(schema.top_node(), names);
    let mut blocks = schema.node_names().filter(|name| schema.may_hold(schema.top_node(), name));
    layout_of(schema.editor()).has_blocks_in_top_node()
        && !blocks.all(|name| allows(&[name]) && allows(&[&plain, name, name]))
}
