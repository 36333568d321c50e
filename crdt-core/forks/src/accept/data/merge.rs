//! An accept: it patches the data as that is today.

use super::shift::DataShift;
use super::write::write_edits;
use crate::accept::choice::Choice;
use crate::accept::settle::Inverse;
use crate::api::{AcceptOptions, OnConflict, Status};
use crate::change::value::{
    Edits, ValueChange, ValueEdit, diff_values, group_by_block, pointer_of, rearranged_lists, segments, value_named,
};
use crate::change::{Action, Change, ChangeId};
use crate::error::ForkError;
use crate::fork::{BlockRead, OpenFork};
use crate::items::Weight;
use crate::layout::json::{Datum, Kinds};
use crate::preview::data::{DataPlan, WHOLE_READ, block_path};
use crate::shared::{ALL_DATA, SharedData};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use std::collections::{BTreeMap, BTreeSet};
use yrs::{BranchID, TransactionMut};

pub struct DataAccept {
    /// The ids, as they were given, of what is accepted and of what is stale.
    pub accepted: Vec<String>,
    pub skipped: Vec<String>,
    /// The shared types that it will change.
    pub touched: Vec<BranchID>,
    /// An upper bound on the bytes that it adds.
    pub growth: usize,
    plan: DataPlan,
    parts: Vec<(String, BTreeSet<ChangeId>)>,
    edits: Vec<ValueEdit>,
    rng: StdRng,
}

impl DataAccept {
    /// Plans and checks it in full, and writes nothing.
    pub fn prepare(
        names: Vec<String>,
        options: &AcceptOptions,
        fork: &OpenFork,
        data: &SharedData,
        rng: &mut impl Rng,
    ) -> Result<Self, ForkError> {
        let plan = DataPlan::new(data.today(), fork);
        let edits_of = |parts: &[(String, BTreeSet<ChangeId>)]| {
            let changes = parts.iter().flat_map(|(id, changes)| changes.iter().map(move |change| (id, *change)));
            changes.map(|(id, change)| plan.get(id, change)?.pending().cloned()).collect::<Option<Vec<_>>>()
        };
        let is_stale =
            |name: &String| edits_of(&Choice::changes(&fork.suggestions, std::slice::from_ref(name))).is_none();
        let (skipped, accepted): (Vec<_>, Vec<_>) = names.into_iter().partition(is_stale);
        if options.on_conflict == OnConflict::Fail && !skipped.is_empty() {
            return Err(ForkError::Stale(skipped));
        }
        let parts = Choice::changes(&fork.suggestions, &accepted);
        let edits = edits_of(&parts).unwrap_or_default();
        let after = plan.after(edits.iter());
        plan.rules.check(&plan.top, &after).map_err(ForkError::BreaksSchema)?;
        if let Some(theirs) = options.schema.and_then(|schema| schema.data()) {
            theirs.check_change(&plan.top.to_json(), &after.to_json(), None).map_err(ForkError::BreaksSchema)?;
        }
        let (touched, growth) = reach(&edits, &plan.top);
        Ok(Self { accepted, skipped, touched, growth, plan, parts, edits, rng: StdRng::from_rng(rng) })
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    pub fn write(&self, txn: &mut TransactionMut) {
        write_edits(txn, &self.plan.top, Edits::new(&mut Vec::from_iter(&self.edits), 0));
    }

    /// After the write: settles what was accepted, anchors the rest anew, and inverts what went.
    pub fn settle(mut self, fork: &mut OpenFork, data: &SharedData) -> Inverse {
        let (before, mut inverse) = (&self.plan.top, Inverse::default());
        let after = data.today().with_roots_of(before);
        for (id, changes) in &self.parts {
            let Some(suggestion) = fork.suggestions.get(id) else { continue };
            inverse.blocks.push(suggestion.block.clone());
            inverse.is_amended |= changes.iter().any(|change| suggestion.amended.contains(&change.number));
            fork.suggestions.settle(id, &|change| changes.contains(&change), Status::Accepted);
        }
        self.anchor_the_rest(fork, &after);
        fork.commit();
        self.adopt(fork, data);
        let back = diff_values(&[], Some(&after), Some(before), &Kinds::as_given(), &mut self.rng);
        inverse.suggestions.extend(group_by_block(&[], &back, &after).into_iter().map(|(_, it)| Change::of_values(it)));
        inverse
    }

    fn anchor_the_rest(&self, fork: &mut OpenFork, after: &Datum) {
        let shift = DataShift::new(&self.edits, &self.plan.top, after);
        let mut pending = Vec::from_iter(self.plan.iter().filter_map(|(key, planned)| Some((key, planned.pending()?))));
        pending.sort_by_key(|(_, edit)| edit.deed.place());
        let mut revised: BTreeMap<&str, BTreeMap<ChangeId, ValueChange>> = BTreeMap::new();
        for (rank, ((id, change), edit)) in pending.into_iter().enumerate() {
            let Some(old) = fork.suggestions.get(id).and_then(|it| it.change(*change)?.value()) else { continue };
            if let Some(new) =
                shift.follow(edit, rank).and_then(|edit| ValueChange::of(&edit, after)).filter(|new| new != old)
            {
                revised.entry(id).or_default().insert(*change, new);
            }
        }
        for (id, mut changes) in revised {
            fork.suggestions.revise(id, |old| match changes.remove(&old.id) {
                Some(new) => Change { id: old.id, action: Action::Value(Box::new(new)) },
                None => old,
            });
        }
    }

    /// A writer who knew a block as the accept found it also knows it as it is now. Other blocks must be read again.
    fn adopt(&self, fork: &mut OpenFork, data: &SharedData) {
        let (before, now) = (&self.plan.top, data.now());
        let last = |fork: &OpenFork, id: &str| fork.reads.states(id).last().and_then(|state| state.at);
        let whole = last(fork, WHOLE_READ).unwrap_or(fork.reads.opened());
        let known = BlockRead { since: 0, at: Some(now), block: ALL_DATA };
        let is_rearranged = rearranged_lists(self.edits.iter(), before).keys().any(|list| list.len() == 1);
        for names in
            BTreeSet::from_iter(self.edits.iter().map(|edit| block_path(&segments(&edit.pointer(before))).to_vec()))
        {
            // An index goes on naming the entry that was read.
            let is_index =
                value_named(before, &names[..names.len().min(1)]).and_then(Datum::as_list).is_some_and(|list| {
                    !list.has_numeric_ids() && names.get(1).is_some_and(|name| name.parse::<usize>().is_ok())
                });
            let id = pointer_of(&names);
            let then = data.at(last(fork, &id).unwrap_or(whole));
            if !(is_index && is_rearranged)
                && then.is_some_and(|it| value_named(&it, &names) == value_named(before, &names))
            {
                fork.reads.note_state(&id, 0, known);
            }
        }
        // Without reads, the writer goes by its own operations alone.
        if !fork.reads.has_read_lists() && data.at(whole).is_some_and(|then| then.with_roots_of(before) == *before) {
            fork.reads.note_state(WHOLE_READ, 0, known);
        }
    }
}

/// The shared types on the way to each edit, and the weight of all that is written anew.
fn reach(edits: &[ValueEdit], top: &Datum) -> (Vec<BranchID>, usize) {
    let (mut roots, mut items, mut rewritten, mut growth) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new(), 0);
    for edit in edits {
        roots.extend(edit.at.first().and_then(|hop| hop.key()));
        growth += edit.deed.weight();
        let mut value = top;
        for (depth, hop) in edit.at.iter().enumerate() {
            let Some(child) = hop.follow(value) else { break };
            value = child;
            items.extend(value.item());
            let is_moved = depth + 1 == edit.at.len() && edit.deed.list_path(&edit.at).len() == depth;
            if !value.is_shared() || is_moved {
                growth += if rewritten.insert(&edit.at[..=depth]) { value.weight() } else { 0 };
                break;
            }
        }
    }
    let roots = roots.into_iter().map(|name| BranchID::Root(name.into()));
    (roots.chain(items.into_iter().map(|item| BranchID::Nested(item.into()))).collect(), growth)
}
