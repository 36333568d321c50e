//! Lets a reviewer reword what one change inserts. Its blocks, cells and marks stay as the writer made them.

use super::rebase::read_today;
use crate::api::Status;
use crate::change::{Change, ChangeId, Differ, ElementPlan, Hunk, Patch, apply};
use crate::error::ForkError;
use crate::fork::{OpenFork, change_name, parse_name};
use crate::items::{Atom, Weight, YElement, with_changes};
use crate::operations::with_plain_text;
use crate::preview::Preview;
use crate::shared::Blocks;
use yfork_content::{Child, Node, Schema, plain_text};

const NO_TEXT: &str = "it inserts no text, and has no place for any";
const OTHER_LINES: &str = "it inserts several blocks or cells; keep one line for each block, and one tab between cells";

/// Gives the change's new id, or none if it is left with nothing to do and so is rejected. The fork may grow by `room`.
pub fn amend(
    name: &str,
    after: &str,
    fork: &mut OpenFork,
    blocks: &Blocks,
    room: usize,
) -> Result<Option<String>, ForkError> {
    let refused = |cause: &str| ForkError::CannotAmend(name.to_owned(), cause.to_owned());
    let (id, named) = parse_name(name);
    let suggestion = fork.suggestions.get(id).ok_or_else(|| ForkError::UnknownSuggestion(name.to_owned()))?;
    let old = match (named.and_then(|named| suggestion.change(named)), suggestion.changes()) {
        (Some(change), _) | (None, [change]) => change.clone(),
        (None, _) => return Err(refused("it has several changes; name one of them")),
    };
    let preview = Preview { blocks, fork };
    if preview.stale_change(suggestion, old.id).is_some() {
        return Err(ForkError::Stale(vec![name.to_owned()]));
    }
    let (planned, schema) = (preview.planned(suggestion), preview.schema().clone());
    let mut new = Change { id: ChangeId { revision: old.id.revision + 1, ..old.id }, ..old.clone() };
    if let Some((node, _)) = new.placed_mut() {
        *node = reworded(node, after, &schema).map_err(refused)?;
        schema.check(node).map_err(|error| refused(&error.to_string()))?;
    } else {
        let rewrite = planned.plan.rewrite.as_ref().ok_or_else(|| refused(NO_TEXT))?;
        let today = read_today(rewrite.block().id, fork, blocks).ok_or_else(|| refused(NO_TEXT))?;
        let mut patch = rewrite.patch.only(&|change| change == old.id);
        reword(&mut patch, &today.block, after, &schema).map_err(refused)?;
        let shared = today.block.to_node();
        let result = apply(&shared, &patch);
        schema.check(&result).map_err(|error| refused(&error.to_string()))?;
        if result == shared {
            fork.suggestions.settle(id, &|change| change == old.id, Status::Rejected);
            return Ok(None);
        }
        // The changes of a suggestion share the block that they saw, unless it has changed.
        new = Change::whole(new.id, &patch, old.seen().filter(|seen| seen.block == today.block).unwrap_or(&today));
    }
    if new.weight() > old.weight() + room {
        return Err(ForkError::Full);
    }
    fork.suggestions.revise(id, |change| if change.id == old.id { new.clone() } else { change });
    fork.suggestions.note_amended(id, new.id);
    Ok(Some(change_name(id, new.id)))
}

fn reworded(content: &Node, after: &str, schema: &Schema) -> Result<Node, &'static str> {
    let has_lines = || plain_text(content, schema).contains(['\n', '\t']);
    with_plain_text(content, after, schema).ok_or_else(|| if has_lines() { OTHER_LINES } else { NO_TEXT })
}

/// Makes the patch of one change insert `after`. It goes by the same text as [`Change::texts`].
fn reword(patch: &mut Patch, element: &YElement, after: &str, schema: &Schema) -> Result<(), &'static str> {
    let atoms = element.atoms();
    if let (None, [Hunk::Descend { index, patch: inner }]) = (&patch.reshape, &mut patch.hunks[..]) {
        reword(inner, atoms[*index].element().ok_or(NO_TEXT)?, after, schema)?;
        if inner.is_empty() {
            patch.hunks.clear();
        }
    } else if reshapes(patch) {
        // The review shows a copy of the whole element.
        let wanted = reworded(&ElementPlan::new(element, patch).result(), after, schema)?;
        *patch = Differ::exact(schema).diff(&element.to_node(), &wanted);
    } else {
        let mut places = Vec::new();
        insertions(patch, element, schema, &mut places);
        let has_text = |(_, holder): &(_, Node)| !plain_text(holder, schema).is_empty();
        if places.iter().any(has_text) {
            places.retain(has_text);
        }
        let all = reworded(&Node::with("", places.iter().map(|(_, holder)| holder.clone())), after, schema)?;
        places.into_iter().zip(all.into_elements()).for_each(|((insert, _), holder)| *insert = holder.children);
        patch
            .hunks
            .retain(|it| !matches!(it, Hunk::Splice { range, insert, .. } if range.is_empty() && insert.is_empty()));
    }
    Ok(())
}

fn reshapes(patch: &Patch) -> bool {
    let inner = |hunk: &Hunk| matches!(hunk, Hunk::Descend { patch, .. } if reshapes(patch));
    patch.reshape.is_some() || patch.hunks.iter().any(inner)
}

/// Makes one splice of each run of hunks that touch, and lists what each inserts, with a copy in an element of its own.
fn insertions<'a>(
    patch: &'a mut Patch,
    element: &YElement,
    schema: &Schema,
    places: &mut Vec<(&'a mut Vec<Child>, Node)>,
) {
    let atoms = element.atoms();
    let mut joined: Vec<Hunk> = Vec::new();
    for hunk in std::mem::take(&mut patch.hunks) {
        let (range, mut holder) = (hunk.range(), Node::default());
        match hunk {
            Hunk::Descend { .. } => {
                joined.push(hunk);
                continue;
            }
            Hunk::Splice { insert, .. } => holder.children = insert,
            Hunk::Restyle { changes, .. } => atoms[range.clone()].iter().for_each(|atom| {
                if let Atom::Char { value, marks, .. } = atom {
                    holder.push_text(value.encode_utf8(&mut [0; 4]), &with_changes(marks, &changes));
                }
            }),
        }
        match joined.last_mut() {
            Some(Hunk::Splice { range: last, insert, .. }) if last.end == range.start => {
                last.end = range.end;
                insert.extend(holder.children);
            }
            _ => joined.push(Hunk::splice(range, holder.children)),
        }
    }
    patch.hunks = joined;
    let name = if schema.is_textblock(&element.name) { element.name.as_str() } else { "" };
    for hunk in &mut patch.hunks {
        match hunk {
            Hunk::Splice { insert, .. } => {
                let mut holder = Node::new(name);
                insert.iter().for_each(|child| holder.push(child.clone()));
                places.push((insert, holder));
            }
            Hunk::Descend { index, patch } => {
                if let Some(child) = atoms[*index].element() {
                    insertions(patch, child, schema, places);
                }
            }
            Hunk::Restyle { .. } => {}
        }
    }
}
