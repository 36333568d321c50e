//! The two steps of a batch's accept, for one of its forks.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use yfork_forks::{AcceptOptions, ForkError, OnConflict, Status, SuggestionKind, suggestion_of};

use super::command::Command;
use super::review::Accept;
use crate::document::error::CommandError;
use crate::document::shared::SharedDocument;
use crate::document::transaction::{Durability, Transaction};

/// Plans and checks an accept in full, and writes nothing.
#[derive(Serialize, Deserialize)]
pub struct CheckAccept {
    pub fork: String,
    pub ids: Option<Vec<String>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct CheckedAccept {
    pub sound: Vec<String>,
    pub stale: Vec<String>,
    /// The existing blocks that the sound ones change.
    pub blocks: HashSet<String>,
}

impl Command for CheckAccept {
    type Reply = CheckedAccept;

    fn run(self, shared: &mut SharedDocument, _: &mut Transaction) -> Result<CheckedAccept, CommandError> {
        if self.ids.is_none() && shared.fork(&self.fork)?.0.state().is_running() {
            return Err(ForkError::Busy.into());
        }
        let options =
            AcceptOptions { ids: self.ids.as_deref(), on_conflict: OnConflict::Skip, ..AcceptOptions::default() };
        let (sound, stale) = shared.check_accept(&self.fork, &options)?;
        let chosen = HashSet::<&str>::from_iter(sound.iter().map(|id| suggestion_of(id)));
        let suggestions = shared.fork(&self.fork)?.1.suggestions().into_iter();
        let changing = suggestions.filter(|it| it.kind != SuggestionKind::Add && it.status != Status::Accepted);
        let blocks = changing.filter(|it| chosen.contains(it.id.as_str())).map(|it| it.block.clone()).collect();
        Ok(CheckedAccept { sound, stale, blocks })
    }
}

/// Accepts what was checked, except what has gone stale, been settled or been replaced since. It closes the fork if
/// nothing is left. Sent again, it changes nothing.
#[derive(Serialize, Deserialize)]
pub struct AcceptChecked(pub Accept);

impl Command for AcceptChecked {
    type Reply = ();

    fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Result<(), CommandError> {
        let Self(accept) = self;
        let suggestions = shared.fork(&accept.fork)?.1.suggestions();
        let statuses = suggestions.iter().flat_map(|it| it.statuses());
        let pending: HashSet<_> = statuses.filter(|(_, status)| *status == Status::Pending).map(|(id, _)| id).collect();
        let ids =
            accept.request.suggestions.iter().flatten().filter(|id| pending.contains(id.as_str())).cloned().collect();
        accept.take(Some(ids), true, shared, transaction).map(drop)
    }

    fn durability(&self) -> Durability {
        self.0.durability()
    }
}
