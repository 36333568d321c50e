//! Rebasing, amending, reverting and erasing.

use crate::accept::choice::Choice;
use crate::api::Status;
use crate::change::value::{Deed, ValueChange, ValueEdit, in_line_endings_of, pointer_of, segments};
use crate::change::{Action, Change, ChangeId, Stale};
use crate::error::ForkError;
use crate::fork::{OpenFork, Suggestion, change_name, parse_name};
use crate::items::Weight;
use crate::layout::json::Datum;
use crate::layout::random_id;
use crate::preview::data::{DataPlan, block_path};
use crate::shared::SharedData;
use rand::Rng;

/// The change that does this edit of today's data.
fn anchored(id: ChangeId, edit: &ValueEdit, plan: &DataPlan) -> Option<Change> {
    Some(Change { id, action: Action::Value(Box::new(ValueChange::of(edit, &plan.top)?)) })
}

fn next_revision(id: ChangeId) -> ChangeId {
    ChangeId { revision: id.revision + 1, ..id }
}

/// Gives the ids that take the place of `names`. What is not stale keeps its id, and what has nothing left to do goes.
pub fn rebase_data(names: Vec<String>, fork: &mut OpenFork, data: &SharedData, rng: &mut impl Rng) -> Vec<String> {
    let (plan, mut result) = (DataPlan::new(data.today(), fork), Vec::new());
    for name in names {
        let (id, named) = parse_name(&name);
        let Some(old) = fork.suggestions.get(id).cloned() else { continue };
        let is_stale = |change: ChangeId| plan.get(id, change).is_some_and(|planned| planned.stale.is_some());
        let forced = |change: ChangeId, new: ChangeId| anchored(new, plan.get(id, change)?.edit.as_ref()?, &plan);
        match named {
            _ if !old.changes().iter().any(|it| named.is_none_or(|named| named == it.id) && is_stale(it.id)) => {
                result.push(name)
            }
            Some(change) => match forced(change, next_revision(change)) {
                Some(new) => {
                    fork.suggestions.revise(id, |other| if other.id == change { new.clone() } else { other });
                    result.push(change_name(id, new.id));
                }
                None => fork.suggestions.settle(id, &|other| other == change, Status::Rejected),
            },
            None => {
                fork.suggestions.remove(id, None);
                let changes = old.changes().iter().filter_map(|change| forced(change.id, change.id)).collect();
                if let Some(mut new) = Suggestion::new(random_id(rng), old.block.clone(), changes) {
                    // It is still the work of the same run, which matters to a retry.
                    (new.number, new.amended) = (old.number, old.amended.clone());
                    result.push(new.id.clone());
                    fork.suggestions.insert(new);
                }
            }
        }
    }
    result
}

/// `after` is the new string if the change puts a string, and JSON otherwise. Gives the change's new id, if it is left.
pub fn amend_data(
    name: &str,
    after: &str,
    fork: &mut OpenFork,
    data: &SharedData,
    room: usize,
) -> Result<Option<String>, ForkError> {
    let refused = |cause: &str| ForkError::CannotAmend(name.to_owned(), cause.to_owned());
    let (id, changes) = Choice::changes(&fork.suggestions, &[name.to_owned()]).pop().unwrap_or_default();
    let [change] = Vec::from_iter(changes)[..] else { return Err(refused("it has several changes; name one of them")) };
    let plan = DataPlan::new(data.today(), fork);
    let old =
        plan.get(&id, change).and_then(|it| it.pending()).ok_or_else(|| ForkError::Stale(vec![name.to_owned()]))?;
    let kinds = plan.rules.kinds_at(&plan.top, &old.at);
    let like = |value: &Datum| match value.as_str() {
        Some(_) => Ok(Datum::string(after)),
        None => {
            let json =
                serde_json::from_str(after).map_err(|error| refused(&format!("its value must be JSON: {error}")))?;
            Datum::admit(&json).map_err(refused)
        }
    };
    let mut new = old.clone();
    let is_void = match &mut new.deed {
        Deed::Put { from, to: Some(to) } => {
            *to = kinds.dress(&like(to)?);
            from.as_ref() == Some(to)
        }
        Deed::Insert { value, .. } => {
            *value = kinds.child(None, None).dress(&like(value)?);
            false
        }
        Deed::Splice { seen, range, insert } => {
            *insert = in_line_endings_of(seen, after).into();
            seen.get(range.clone()) == Some(insert)
        }
        Deed::Put { to: None, .. } | Deed::Move { .. } => return Err(refused("it inserts nothing")),
    };
    if is_void {
        fork.suggestions.settle(&id, &|other| other == change, Status::Rejected);
        return Ok(None);
    }
    new.require_writable(&plan.top).map_err(refused)?;
    let others = plan.iter().filter(|(key, _)| key.0 != id || key.1 != change).filter_map(|(_, it)| it.pending());
    let checked = plan.rules.check_quickly(&plan.shown(), &plan.after(others.chain([&new])));
    checked.map_err(|faults| refused(&format!("the result breaks the document's JSON Schema: {faults}")))?;
    if new.deed.weight() > old.deed.weight() + room {
        return Err(ForkError::Full);
    }
    let new = anchored(next_revision(change), &new, &plan).ok_or_else(|| ForkError::Stale(vec![name.to_owned()]))?;
    fork.suggestions.revise(&id, |other| if other.id == change { new.clone() } else { other });
    fork.suggestions.note_amended(&id, new.id);
    Ok(Some(change_name(&id, new.id)))
}

/// Suggests each list of inverted changes, without those that people have carried out already.
pub fn propose_data_inverse(inverse: Vec<Vec<Change>>, fork: &mut OpenFork, data: &SharedData, rng: &mut impl Rng) {
    let mut plan = DataPlan::new(data.today(), fork);
    for changes in inverse {
        let path = changes.first().and_then(Change::value).map(|first| segments(&first.pointer())).unwrap_or_default();
        let Some(all) = Suggestion::new(random_id(rng), pointer_of(block_path(&path)), changes) else { continue };
        plan.add(&all);
        let is_done = |change: &&Change| match plan.get(&all.id, change.id).and_then(|planned| planned.stale) {
            Some(Stale::ValueGone) => change.value().is_some_and(|it| matches!(it.deed, Deed::Put { to: None, .. })),
            stale => stale == Some(Stale::AlreadyThere),
        };
        let left = all.changes().iter().filter(|change| !is_done(change)).cloned().collect();
        Suggestion::new(all.id.clone(), all.block.clone(), left).into_iter().for_each(|it| fork.suggestions.insert(it));
    }
    fork.commit();
}

/// Stale changes hold values that the document no longer shows, and are rejected. Pending ones are anchored anew.
pub fn forget_removed_data(fork: &mut OpenFork, data: &SharedData) {
    let plan = DataPlan::new(data.today(), fork);
    for id in Vec::from_iter(fork.suggestions.iter().map(|suggestion| suggestion.id.clone())) {
        let renewed = |change: ChangeId| anchored(change, plan.get(&id, change)?.pending()?, &plan);
        fork.suggestions.settle(&id, &|change| renewed(change).is_none(), Status::Rejected);
        fork.suggestions.revise(&id, |change| renewed(change.id).unwrap_or(change));
    }
    fork.commit();
    fork.retry.take_all();
    fork.reads.note_lists(None);
}
