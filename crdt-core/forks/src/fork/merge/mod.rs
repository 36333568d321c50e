//! Lays a patch, made against an earlier copy of a block, over the block as it is now.
//!
//! Hunks are anchored by item id, so edits that are clear of them merge. The resulting [`Plan`] is the one source of the
//! preview, the fork's marks and the accept, which is why all three agree.

mod anchors;
mod pieces;

use super::diff::{Hunk, Patch};
use super::stale::{Stale, Witness};
use crate::ydoc::tree::{Content, Element, ItemId, Run};
use anchors::Anchors;
use pieces::Fate;
use std::collections::VecDeque;
use yfork_content::{Attrs, Child, Marks, Node, Span};

/// What becomes of one element and of everything in it.
pub struct Plan<'a> {
    pub element: &'a Element,
    pub patch: &'a Patch,
    pub pieces: Vec<Piece<'a>>,
}

/// One child of the element, old or new.
pub enum Piece<'a> {
    Keep(&'a Content),
    Strike(&'a Element),
    Edit(Plan<'a>),
    EditText(ItemId, Vec<Step>),
    /// New children, side by side.
    Insert(Vec<Child>),
}

/// One stretch of a Y.XmlText, old or new.
pub enum Step {
    Keep(Run),
    Strike(Run),
    /// The run stays, and takes these marks in place of its own.
    Restyle(Run, Marks),
    Insert(Span),
}

/// Fails if a change since `base` collides with the patch.
pub fn merge<'a>(base: &Element, patch: &'a Patch, current: &'a Element) -> Result<Plan<'a>, Stale> {
    let anchors = Anchors::new(base, current);
    if anchors.has_changed() {
        Witness::of(base).check(current)?;
    }
    let collides =
        |(key, wanted)| current.attrs.get(key) != base.attrs.get(key) && current.attrs.get(key) != Some(wanted);
    if patch.attrs.iter().any(collides) {
        return Err(Stale::Changed);
    }
    let mut fates: Vec<Fate> = (0..anchors.atoms_now()).map(|_| Fate::Keep).collect();
    let mut inserts = VecDeque::new();
    for hunk in &patch.hunks {
        match hunk {
            Hunk::Splice { range, insert } if range.is_empty() => {
                inserts.push_back((anchors.gap(range.start)?, &insert[..]))
            }
            Hunk::Splice { range, insert } => {
                let now = anchors.untouched(range)?;
                anchors.check_word_ends(range, &now)?;
                inserts.push_back((now.end, &insert[..]));
                fates[now].fill_with(|| Fate::Strike);
            }
            Hunk::Restyle { range, changes } => fates[anchors.untouched(range)?].fill_with(|| Fate::Restyle(changes)),
            Hunk::Descend { index, patch } => {
                let (at, base, current) = anchors.child(*index)?;
                fates[at] = Fate::Edit(Box::new(merge(base, patch, current)?));
            }
        }
    }
    Ok(Plan { element: current, patch, pieces: pieces::cut(current, fates, inserts) })
}

impl Step {
    /// The text and marks that this step leaves in the result.
    pub fn outcome(&self) -> Option<(&str, &Marks)> {
        match self {
            Self::Keep(run) => Some((&run.text, &run.marks)),
            Self::Strike(_) => None,
            Self::Restyle(run, marks) => Some((&run.text, marks)),
            Self::Insert(span) => Some((&span.text, &span.marks)),
        }
    }
}

impl Plan<'_> {
    /// The element as it reads once the plan is carried out.
    pub fn result(&self) -> Node {
        let name = self.patch.retype.as_ref().unwrap_or(&self.element.name).clone();
        let mut node = Node { name, attrs: changed(&self.element.attrs, &self.patch.attrs), children: Vec::new() };
        self.pieces.iter().for_each(|piece| piece.copy_result_to(&mut node));
        node
    }
}

impl Piece<'_> {
    pub fn copy_result_to(&self, node: &mut Node) {
        match self {
            Self::Keep(content) => content.copy_to(node),
            Self::Strike(_) => {}
            Self::Edit(plan) => node.children.push(Child::Element(plan.result())),
            Self::EditText(_, steps) => {
                steps.iter().filter_map(Step::outcome).for_each(|(text, marks)| node.push_text(text, marks));
            }
            Self::Insert(children) => children.iter().for_each(|child| node.push(child.clone())),
        }
    }
}

/// Applies a patch to the very node that it was made from.
pub fn apply(node: &Node, patch: &Patch) -> Node {
    let element = Element::untracked(node, &mut ItemId::default());
    merge(&element, patch, &element).map_or_else(|_| node.clone(), |plan| plan.result())
}

/// Marks or attributes after changes in which null removes.
fn changed(values: &Attrs, changes: &Attrs) -> Attrs {
    let mut values = values.clone();
    values.extend(changes.clone());
    values.retain(|_, value| !value.is_null());
    values
}
