//! The suggestions of a JSON document as their reviewer sees them.

use super::plan::DataPlan;
use crate::api::{ChangeView, DataAction, DataChangeView, Status, SuggestionView};
use crate::change::Stale;
use crate::change::value::{Deed, ValueChange, ValueEdit, apply_edits, value_at};
use crate::fork::{OpenFork, Suggestion, change_name, public_id};
use crate::items::units;
use crate::layout::json::Datum;
use crate::preview::describe::{settled_changes, with_settled};
use std::sync::Arc;

/// Every suggestion that has not been replaced, oldest first.
pub fn describe_data(fork: &OpenFork, plan: &DataPlan) -> Vec<Arc<SuggestionView>> {
    with_settled(&fork.suggestions, fork.suggestions.iter().map(|it| (it.number, describe(it, plan).into())).collect())
}

fn describe(suggestion: &Suggestion, plan: &DataPlan) -> SuggestionView {
    let mut changes = settled_changes(&suggestion.id, suggestion.settled_changes());
    let (mut edits, mut first_stale) = (Vec::new(), None);
    for (id, change) in suggestion.changes().iter().filter_map(|change| Some((change.id, change.value()?))) {
        let Some(planned) = plan.get(&suggestion.id, id) else { continue };
        let ((status, reason), (before, after)) = (judged(planned.stale), change.texts());
        let data = Some(change_view(change, planned.pending(), &plan.top));
        let name = change_name(&suggestion.id, id);
        changes.insert(id, ChangeView { id: name, status, before: Some(before), after: Some(after), reason, data });
        edits.extend(planned.pending());
        first_stale = first_stale.or(planned.stale.map(|_| planned));
    }
    let (status, reason) = judged(first_stale.and_then(|planned| planned.stale));
    let current = first_stale.map(|planned| planned.edit.as_ref().and_then(|edit| value_at(&plan.top, &edit.at)));
    let (before, after) = match (first_stale, &edits[..]) {
        (Some(_), _) | (_, [ValueEdit { deed: Deed::Insert { .. }, .. }]) => {
            suggestion.first().value().map(values_of).unwrap_or_default()
        }
        _ => around(&edits, &plan.top),
    };
    let json = |value: &Datum| value.to_json().to_string();
    SuggestionView {
        id: suggestion.id.clone(),
        kind: suggestion.kind(),
        block: public_id(&suggestion.block),
        before: before.as_ref().map(json),
        after: after.as_ref().map(json),
        status,
        item: None,
        reason,
        current: current.map(|value| value.map(json).unwrap_or_default()),
        changes: changes.into_values().collect(),
    }
}

fn judged(stale: Option<Stale>) -> (Status, Option<String>) {
    (if stale.is_some() { Status::Stale } else { Status::Pending }, stale.map(|why| why.to_string()))
}

/// The innermost value that holds all the edits, before and after them.
fn around(edits: &[&ValueEdit], top: &Datum) -> (Option<Datum>, Option<Datum>) {
    let Some(first) = edits.first().map(|edit| &edit.at) else { return (None, None) };
    let shared = |edit: &&ValueEdit| first.iter().zip(&edit.at).take_while(|(a, b)| a == b).count();
    let depth = edits.iter().map(shared).min().unwrap_or(0);
    let before = value_at(top, &first[..depth]);
    (before.cloned(), apply_edits(edits.iter().copied(), depth, before))
}

/// What it expects, and what it puts there.
fn values_of(change: &ValueChange) -> (Option<Datum>, Option<Datum>) {
    match &change.deed {
        Deed::Put { from, to } => (from.clone(), to.clone()),
        Deed::Insert { value, .. } => (None, Some(value.clone())),
        Deed::Move { .. } => (None, None),
        Deed::Splice { .. } => {
            let (struck, inserted) = change.texts();
            (Some(Datum::string(&struck)), Some(Datum::string(&inserted)))
        }
    }
}

fn change_view(change: &ValueChange, pending: Option<&ValueEdit>, top: &Datum) -> DataChangeView {
    let (from, value) = values_of(change);
    let deed = pending.map(|edit| &edit.deed);
    DataChangeView {
        action: match change.deed {
            Deed::Put { to: None, .. } => DataAction::Remove,
            Deed::Put { .. } => DataAction::Set,
            Deed::Insert { .. } => DataAction::Insert,
            Deed::Move { .. } => DataAction::Move,
            Deed::Splice { .. } => DataAction::Splice,
        },
        path: pending.map_or_else(|| change.pointer(), |edit| edit.pointer(top)),
        from: from.map(|it| it.to_json()),
        value: value.map(|it| it.to_json()),
        place: match deed {
            Some(Deed::Splice { seen, range, .. }) => seen.get(..range.start).map(|start| vec![units(start).into()]),
            _ => deed.and_then(Deed::place).map(|gap| [&[gap.index as i64], &gap.order.0[..]].concat()),
        },
    }
}
