//! Which typing in a large block can matter to a fork. A key in one row of a long table seldom does.

use super::suggestions::Suggestions;
use crate::change::{Action, BlockAnchor, Edit, HeldContent, Put};
use crate::items::{ItemId, YElement};
use rustc_hash::{FxHashMap, FxHashSet};
use yfork_content::{Schema, is_list};

/// A block with fewer texts is cheap to plan again, and a little typing can make it another block.
const LARGE_BLOCK: usize = 64;

/// The elements of a block whose text can change what a fork shows there, or make a change stale. None means all.
pub fn concerns(suggestions: &Suggestions, block: ItemId, schema: &Schema) -> Option<FxHashSet<ItemId>> {
    let anchors = [BlockAnchor::Before(block), BlockAnchor::After(block), BlockAnchor::End(Some(block))];
    let mut beside =
        anchors.into_iter().flat_map(|anchor| suggestions.at(anchor)).filter_map(|it| it.placed()).peekable();
    let (own, is_anchor) = (suggestions.targeting(block), beside.peek().is_some());
    if beside.any(|(_, to)| to.fingerprint.runs.len() < LARGE_BLOCK) {
        return None;
    }
    let Some(own) = own else { return is_anchor.then(FxHashSet::default) };
    let mut names = FxHashMap::default();
    for seen in own.seen_blocks() {
        (seen.block.texts().len() >= LARGE_BLOCK).then(|| list_names(&seen.block, &mut names))?;
    }
    let mut elements = FxHashSet::default();
    for change in own.changes() {
        let Action::Edit { edits, .. } = &change.action else { return None };
        for edit in edits {
            elements.extend(concerns_of(edit, names.get(edit.at.path.last().unwrap_or(&block))?, schema)?);
        }
    }
    Some(elements)
}

/// `holder` is the type of the element that the edit is in.
fn concerns_of(Edit { at, put }: &Edit, holder: &str, schema: &Schema) -> Option<Vec<ItemId>> {
    match put {
        // The review shows a copy, which has to follow all typing.
        Put::Shape { .. } => None,
        // An empty cell is known only by the rest of its row.
        _ if schema.is_textblock(holder) && at.held.is_empty() && at.left.is_none() && at.right.is_none() => {
            at.path.get(at.path.len().saturating_sub(3)).map(|row| vec![*row])
        }
        _ if schema.is_textblock(holder) => at.path.last().map(|text| vec![*text]),
        // A column that goes also takes a cell from any row that is added later.
        _ if schema.is_table_row(holder) => at.held.is_empty().then(Vec::new),
        _ if schema.is_table(holder) || is_list(holder, schema) => {
            let held =
                at.held.iter().filter_map(|it| if let HeldContent::Element(it) = it { Some(it.id) } else { None });
            Some(held.chain(at.left).chain(at.right).collect())
        }
        _ => at.path.first().map(|part| vec![*part]),
    }
}

fn list_names<'a>(element: &'a YElement, names: &mut FxHashMap<ItemId, &'a str>) {
    names.insert(element.id, &element.name);
    element.elements().for_each(|child| list_names(child, names));
}
