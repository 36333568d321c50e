//! Which suggestions and changes a request means.

use crate::api::Status;
use crate::change::ChangeId;
use crate::error::ForkError;
use crate::fork::{Suggestions, parse_name};
use std::collections::{BTreeSet, HashSet};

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
        Self { live: suggestions.homes().into_iter().map(|(_, id)| id.to_owned()).collect(), done: Vec::new() }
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
        suggestions.by_host(names)
    }
}

/// How a suggestion or a change was settled, or `Pending` for any that is live.
fn status_of(suggestions: &Suggestions, name: &str) -> Result<Status, ForkError> {
    if !suggestions.members(name).is_empty() {
        return Ok(Status::Pending);
    }
    let (id, change) = parse_name(name);
    let unknown = || ForkError::UnknownSuggestion(name.to_owned());
    let settled = suggestions.settled_of(id).ok_or_else(unknown)?;
    change.map_or(settled.status, |change| settled.changes.get(&change).copied()).ok_or_else(|| {
        let live = Vec::from_iter(suggestions.members(id).into_iter().map(|(host, change)| host.home_of(change).1));
        let is_later =
            |other: &ChangeId| change.is_some_and(|it| other.number == it.number && other.revision > it.revision);
        let was_replaced =
            (live.is_empty() && settled.status.is_none()) || live.iter().chain(settled.changes.keys()).any(is_later);
        if was_replaced { ForkError::Superseded(name.to_owned()) } else { unknown() }
    })
}
