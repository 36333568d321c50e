//! Which suggestions and changes a request means.

use crate::api::Status;
use crate::change::ChangeId;
use crate::error::ForkError;
use crate::fork::{Suggestions, parse_name};
use std::collections::{BTreeSet, HashMap, HashSet};

/// The ids of a request, as it gave them.
#[derive(Default)]
pub struct Choice {
    /// Those that name something live.
    pub live: Vec<String>,
    /// Those that already have the status that the request would give them.
    pub done: Vec<String>,
}

impl Choice {
    /// All live suggestions, oldest first.
    pub fn all(suggestions: &Suggestions) -> Self {
        Self { live: suggestions.oldest_first().into_iter().map(|it| it.id.clone()).collect(), done: Vec::new() }
    }

    /// Sorts ids into live ones and ones that have the status `wanted`. Any other refuses the request.
    pub fn named(suggestions: &Suggestions, ids: &[String], wanted: Option<Status>) -> Result<Self, ForkError> {
        let displaced: HashSet<&str> = suggestions.displaced().map(|it| it.id.as_str()).collect();
        let (mut choice, mut named) = (Self::default(), HashSet::new());
        for name in ids.iter().filter(|name| named.insert(*name)) {
            let (id, _) = parse_name(name);
            if displaced.contains(id) || suggestions.get(id).is_some_and(|it| it.is_writing()) {
                return Err(ForkError::Busy);
            }
            match status_of(suggestions, name)? {
                Status::Pending => choice.live.push(name.clone()),
                status if Some(status) == wanted => choice.done.push(name.clone()),
                _ => return Err(ForkError::Settled(name.clone())),
            }
        }
        Ok(choice)
    }

    /// The changes that live ids name, by suggestion, in the order in which each suggestion was first named.
    pub fn changes(suggestions: &Suggestions, names: &[String]) -> Vec<(String, BTreeSet<ChangeId>)> {
        let (mut chosen, mut places): (Vec<(String, BTreeSet<_>)>, _) = (Vec::new(), HashMap::new());
        for (id, change) in names.iter().map(|name| parse_name(name)) {
            let at = *places.entry(id).or_insert(chosen.len());
            if at == chosen.len() {
                chosen.push((id.to_owned(), BTreeSet::new()));
            }
            let whole = suggestions.get(id).filter(|_| change.is_none()).into_iter().flat_map(|it| it.changes());
            chosen[at].1.extend(whole.map(|change| change.id).chain(change));
        }
        chosen
    }
}

/// How a suggestion or a change was settled, or `Pending` for any that is live.
fn status_of(suggestions: &Suggestions, name: &str) -> Result<Status, ForkError> {
    let (id, change) = parse_name(name);
    let superseded = || ForkError::Superseded(name.to_owned());
    let unknown = || ForkError::UnknownSuggestion(name.to_owned());
    let Some(live) = suggestions.get(id) else {
        let settled = suggestions.settled().get(id).ok_or_else(unknown)?;
        let status = change.map_or(settled.status, |change| settled.changes.get(&change).copied());
        return status.ok_or_else(|| if settled.status.is_none() { superseded() } else { unknown() });
    };
    let Some(change) = change.filter(|change| live.change(*change).is_none()) else { return Ok(Status::Pending) };
    let mut known = live.changes().iter().map(|it| &it.id).chain(live.settled_changes().keys());
    let was_replaced = known.any(|other| other.number == change.number && other.revision > change.revision);
    live.settled_changes().get(&change).copied().ok_or_else(|| if was_replaced { superseded() } else { unknown() })
}
