//! The changes of one suggestion.

use super::content::{StoredChild, StoredElement, StoredId, StoredNode, StoredRun, each};
use super::data::StoredValueChange;
use super::splice::StoredSplice;
use crate::change::{
    Action, Beyond, BlockAnchor, Change, ChangeId, Edit, Extent, Fingerprint, HeldContent, Order, Placement, Put,
    Reshape, SeenBlock, Taken,
};
use crate::record::json::StoredAttrs;
use crate::shared::Moment;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
pub struct StoredChanges {
    /// The states of the block that edits were made from, each once.
    seen: Vec<(Moment, StoredElement)>,
    /// Each with its number and its revision.
    changes: Vec<(u32, u32, StoredAction)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredAction {
    Edit { seen: usize, edits: Vec<StoredEdit> },
    Add { node: StoredNode, to: StoredPlacement },
    Delete { from: (StoredId, StoredNode) },
    Move { from: (StoredId, StoredNode), node: StoredNode, to: StoredPlacement },
    Value(Box<StoredValueChange>),
    Lines(StoredSplice),
}

impl StoredChanges {
    pub fn of(changes: &[Change]) -> Self {
        let mut states: Vec<&Arc<SeenBlock>> = Vec::new();
        let taken = |from: &Taken| ((&from.block).into(), (&from.node).into());
        let mut last_text = None;
        let changes = Vec::from_iter(changes.iter().map(|Change { id, action }| {
            let action = match action {
                Action::Edit { seen, edits } => {
                    let known = states.iter().position(|known| Arc::ptr_eq(known, seen));
                    states.extend(known.is_none().then_some(seen));
                    StoredAction::Edit { seen: known.unwrap_or(states.len() - 1), edits: each(edits) }
                }
                Action::Add { node, to } => StoredAction::Add { node: node.into(), to: to.into() },
                Action::Value(value) => StoredAction::Value(Box::new(StoredValueChange::of(value, &mut last_text))),
                Action::Lines(splice) => StoredAction::Lines((&**splice).into()),
                Action::Delete { from } => StoredAction::Delete { from: taken(from) },
                Action::Move { from, node, to } => {
                    StoredAction::Move { from: taken(from), node: node.into(), to: to.into() }
                }
            };
            (id.number, id.revision, action)
        }));
        Self { seen: states.into_iter().map(|seen| (seen.at, (&seen.block).into())).collect(), changes }
    }

    /// `moment` takes the place of those that were stored. None if the record makes no sense.
    pub fn into_changes(self, moment: Option<Moment>) -> Option<Vec<Change>> {
        let state = |(at, block): (Moment, StoredElement)| {
            Arc::new(SeenBlock { block: block.into(), at: moment.unwrap_or(at) })
        };
        let states = Vec::from_iter(self.seen.into_iter().map(state));
        let taken = |(block, node): (StoredId, StoredNode)| Taken { block: block.into(), node: node.into() };
        let mut last_text = None;
        let changes = self.changes.into_iter().map(|(number, revision, action)| {
            let action = match action {
                StoredAction::Edit { seen, edits } => {
                    Action::Edit { seen: states.get(seen)?.clone(), edits: each(edits) }
                }
                StoredAction::Add { node, to } => Action::Add { node: node.into(), to: to.into() },
                StoredAction::Value(value) => Action::Value(Box::new(value.into_change(&mut last_text)?)),
                StoredAction::Lines(splice) => Action::Lines(splice.into_splice()?.into()),
                StoredAction::Delete { from } => Action::Delete { from: taken(from) },
                StoredAction::Move { from, node, to } => {
                    Action::Move { from: taken(from), node: node.into(), to: to.into() }
                }
            };
            Some(Change { id: ChangeId { number, revision }, action })
        });
        changes.collect()
    }
}

#[derive(Serialize, Deserialize)]
struct StoredEdit {
    path: Vec<StoredId>,
    left: Option<StoredId>,
    right: Option<StoredId>,
    before_text: bool,
    held: Vec<StoredHeld>,
    put: StoredPut,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    lost: bool,
}

#[derive(Serialize, Deserialize)]
enum StoredHeld {
    #[serde(rename = "t")]
    Run(StoredRun),
    #[serde(rename = "e")]
    Element(StoredElement),
}

/// A type, if it changes, and attributes.
type StoredShape = (Option<String>, StoredAttrs);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredPut {
    Content(Vec<StoredChild>),
    Marks(StoredAttrs),
    Shape { from: StoredShape, to: StoredShape },
}

impl From<&Edit> for StoredEdit {
    fn from(Edit { at, put }: &Edit) -> Self {
        let shape = |shape: &Reshape| (shape.name.clone(), StoredAttrs(shape.attrs.clone()));
        let held = at.held.iter().map(|held| match held {
            HeldContent::Run(run) => StoredHeld::Run(run.into()),
            HeldContent::Element(element) => StoredHeld::Element(element.into()),
        });
        Self {
            path: each(&at.path),
            left: at.left.as_ref().map(Into::into),
            right: at.right.as_ref().map(Into::into),
            before_text: at.is_before_text,
            held: held.collect(),
            lost: at.is_lost,
            put: match put {
                Put::Content(children) => StoredPut::Content(each(children)),
                Put::Marks(changes) => StoredPut::Marks(StoredAttrs(changes.clone())),
                Put::Shape { from, to } => StoredPut::Shape { from: shape(from), to: shape(to) },
            },
        }
    }
}

impl From<StoredEdit> for Edit {
    fn from(StoredEdit { path, left, right, before_text, held, put, lost }: StoredEdit) -> Self {
        let shape = |(name, attrs): StoredShape| Reshape { name, attrs: attrs.0 };
        let held = held.into_iter().map(|held| match held {
            StoredHeld::Run(run) => HeldContent::Run(run.into()),
            StoredHeld::Element(element) => HeldContent::Element(element.into()),
        });
        let (left, right) = (left.map(Into::into), right.map(Into::into));
        Self {
            at: Extent {
                path: each(path),
                left,
                right,
                is_before_text: before_text,
                held: held.collect(),
                is_lost: lost,
            },
            put: match put {
                StoredPut::Content(children) => Put::Content(each(children)),
                StoredPut::Marks(changes) => Put::Marks(changes.0),
                StoredPut::Shape { from, to } => Put::Shape { from: shape(from), to: shape(to) },
            },
        }
    }
}

#[derive(Serialize, Deserialize)]
struct StoredPlacement {
    anchor: StoredAnchor,
    order: Vec<i64>,
    editor_id: Option<String>,
    runs: Vec<(StoredId, u32)>,
    seen_at: Moment,
    /// Null if it is unknown, and empty for the edge of the list.
    beyond: Option<Vec<StoredId>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredAnchor {
    Before(StoredId),
    After(StoredId),
    End(Option<StoredId>),
}

impl From<&Placement> for StoredPlacement {
    fn from(Placement { anchor, order, fingerprint, seen_at, beyond }: &Placement) -> Self {
        Self {
            anchor: match anchor {
                BlockAnchor::Before(block) => StoredAnchor::Before(block.into()),
                BlockAnchor::After(block) => StoredAnchor::After(block.into()),
                BlockAnchor::End(parent) => StoredAnchor::End(parent.as_ref().map(Into::into)),
            },
            order: order.0.clone(),
            editor_id: fingerprint.editor_id.clone(),
            runs: fingerprint.runs.iter().map(|(start, units)| (start.into(), *units)).collect(),
            seen_at: *seen_at,
            beyond: if let Beyond::Known(block) = beyond { Some(each(block)) } else { None },
        }
    }
}

impl From<StoredPlacement> for Placement {
    fn from(StoredPlacement { anchor, order, editor_id, runs, seen_at, beyond }: StoredPlacement) -> Self {
        Self {
            anchor: match anchor {
                StoredAnchor::Before(block) => BlockAnchor::Before(block.into()),
                StoredAnchor::After(block) => BlockAnchor::After(block.into()),
                StoredAnchor::End(parent) => BlockAnchor::End(parent.map(Into::into)),
            },
            order: Order(order),
            fingerprint: Fingerprint {
                editor_id,
                runs: runs.into_iter().map(|(start, units)| (start.into(), units)).collect(),
            },
            seen_at,
            beyond: beyond.map_or(Beyond::Unknown, |block| Beyond::Known(block.first().map(|block| (*block).into()))),
        }
    }
}
