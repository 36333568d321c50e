//! What each change of a fork does to one state of the data, indexed by place.

use super::rules::DataRules;
use crate::change::value::{
    Deed, Hop, ListGap, ListSlot, Misfit, TextComparer, ValueEdit, apply_edits, rearranged_lists, value_at,
};
use crate::change::{ChangeId, Order, Stale};
use crate::fork::{OpenFork, Suggestion};
use crate::layout::json::Datum;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;
use std::sync::Arc;

/// A suggestion's id, and one of its changes.
pub type ChangeKey = (String, ChangeId);

pub struct DataPlan {
    /// The state, with the empty roots that changes write to.
    pub top: Datum,
    pub rules: DataRules,
    changes: BTreeMap<ChangeKey, PlannedValue>,
    by_place: BTreeMap<Vec<Hop>, BTreeSet<ChangeKey>>,
    /// The pending insertions, by their tokens and by their entries' ids.
    by_token: HashMap<u64, ChangeKey>,
    by_new_id: BTreeMap<(Vec<Hop>, Arc<str>), ChangeKey>,
    /// The places in arrays that pending changes put entries at.
    gaps: BTreeSet<(Vec<Hop>, ListGap)>,
}

pub struct PlannedValue {
    /// For a stale change, what it would do regardless.
    pub edit: Option<ValueEdit>,
    pub stale: Option<Stale>,
}

impl PlannedValue {
    pub fn pending(&self) -> Option<&ValueEdit> {
        self.edit.as_ref().filter(|_| self.stale.is_none())
    }
}

impl DataPlan {
    pub fn new(top: Datum, fork: &OpenFork) -> Self {
        let mut plan = Self {
            rules: DataRules::of(Some(fork.schema.get()), &top),
            top,
            changes: BTreeMap::new(),
            by_place: BTreeMap::new(),
            by_token: HashMap::new(),
            by_new_id: BTreeMap::new(),
            gaps: BTreeSet::new(),
        };
        // Of two that collide, the later one stands.
        fork.suggestions.oldest_first().into_iter().rev().for_each(|suggestion| plan.add(suggestion));
        if !plan.rules.is_empty() {
            plan.retire_invalid();
        }
        plan
    }

    /// Gives the state a root that it lacks.
    pub fn add_root(&mut self, name: &Arc<str>, empty: Datum) {
        if self.top.field(name).is_none() {
            self.top = self.top.with_field(name, Some(empty));
        }
    }

    pub fn add(&mut self, suggestion: &Suggestion) {
        let mut texts = TextComparer::default();
        for (id, change) in suggestion.changes().iter().filter_map(|change| Some((change.id, change.value()?))) {
            change.empty_root().into_iter().for_each(|(name, empty)| self.add_root(name, empty));
            let planned = match change.plan(&self.top, &mut texts) {
                Ok(mut edit) => {
                    self.make_room(&mut edit);
                    PlannedValue { stale: self.collides(&edit).then_some(Stale::Overlapped), edit: Some(edit) }
                }
                Err(Misfit { why, forced }) => PlannedValue { edit: forced, stale: Some(why) },
            };
            self.link((suggestion.id.clone(), id), planned);
        }
    }

    /// Removing an entry merges two gaps, whose orders may then be equal. A tie would let a read and an accept differ.
    fn make_room(&self, edit: &mut ValueEdit) {
        let Some(taken) = gap_of(edit).filter(|place| self.gaps.contains(place)) else { return };
        let next = self.gaps.range((Bound::Excluded(&taken), Bound::Unbounded)).next();
        let next = next.filter(|(list, gap)| *list == taken.0 && gap.index == taken.1.index);
        if let Deed::Insert { to, .. } | Deed::Move { to } = &mut edit.deed {
            to.order = Order::between(Some(&taken.1.order), next.map(|(_, gap)| &gap.order));
        }
    }

    pub fn remove(&mut self, suggestion: &Suggestion) {
        suggestion.changes().iter().for_each(|change| drop(self.unlink(&(suggestion.id.clone(), change.id))));
    }

    fn link(&mut self, key: ChangeKey, planned: PlannedValue) {
        if let Some(edit) = &planned.edit {
            self.by_place.entry(edit.at.clone()).or_default().insert(key.clone());
        }
        if let Some(edit) = planned.pending() {
            self.gaps.extend(gap_of(edit));
            self.by_new_id.extend(new_id(edit).map(|id| (id, key.clone())));
            self.by_token.extend(token_of(edit).map(|token| (token, key.clone())));
        }
        self.changes.insert(key, planned);
    }

    fn unlink(&mut self, key: &ChangeKey) -> Option<PlannedValue> {
        let planned = self.changes.remove(key)?;
        if let Some(keys) = planned.edit.as_ref().and_then(|edit| self.by_place.get_mut(&edit.at)) {
            keys.remove(key);
        }
        if let Some(edit) = planned.pending() {
            gap_of(edit).map(|gap| self.gaps.remove(&gap));
            new_id(edit).map(|id| self.by_new_id.remove(&id));
            token_of(edit).map(|token| self.by_token.remove(&token));
        }
        Some(planned)
    }

    fn collides(&self, edit: &ValueEdit) -> bool {
        let (at, is_move) = (&edit.at[..], |edit: &ValueEdit| matches!(edit.deed, Deed::Move { .. }));
        let mut here = self.pending_under(at).take_while(|other| other.at.len() == at.len());
        (0..at.len()).any(|depth| self.put_at(&at[..depth]).is_some())
            || match &edit.deed {
                Deed::Put { to, .. } => {
                    self.pending_under(at).any(|other| !(to.is_some() && is_move(other) && other.at == at))
                }
                Deed::Move { .. } => {
                    here.any(|other| is_move(other) || matches!(other.deed, Deed::Put { to: None, .. }))
                }
                _ if self.put_at(at).is_some() => true,
                Deed::Insert { .. } => new_id(edit).is_some_and(|id| self.by_new_id.contains_key(&id)),
                Deed::Splice { range, .. } => here.any(|other| {
                    let Deed::Splice { range: theirs, .. } = &other.deed else { return false };
                    theirs == range || (theirs.start < range.end && range.start < theirs.end)
                }),
            }
    }

    /// Makes stale the changes of each block that they would leave invalid. It halves, since most are valid.
    fn retire_invalid(&mut self) {
        let mut blocks: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (key, edit) in self.changes.iter().filter_map(|(key, planned)| Some((key, planned.pending()?))) {
            let alone = token_of(edit).filter(|_| edit.at.len() < 2);
            blocks.entry((&edit.at[..edit.at.len().min(2)], alone)).or_default().push((key, edit));
        }
        let (blocks, mut invalid) = (Vec::from_iter(blocks.into_values()), Vec::new());
        let mut suspects = Vec::from_iter((!blocks.is_empty()).then_some(&blocks[..]));
        while let Some(some) = suspects.pop() {
            let after = self.after(some.iter().flatten().map(|(_, edit)| *edit));
            match some {
                _ if self.rules.check_quickly(&self.top, &after).is_ok() => {}
                [block] => invalid.extend(block.iter().map(|(key, _)| (*key).clone())),
                _ => suspects.extend(some.chunks(some.len().div_ceil(2))),
            }
        }
        for key in invalid {
            let edit = self.unlink(&key).and_then(|planned| planned.edit);
            self.link(key, PlannedValue { edit, stale: Some(Stale::Invalid) });
        }
    }

    pub fn get(&self, suggestion: &str, change: ChangeId) -> Option<&PlannedValue> {
        self.changes.get(&(suggestion.to_owned(), change))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ChangeKey, &PlannedValue)> {
        self.changes.iter()
    }

    /// The changes at or under a place, stale ones included. Those at the place come first.
    pub fn under<'a>(&'a self, at: &[Hop]) -> impl Iterator<Item = (&'a ChangeKey, &'a PlannedValue)> {
        let places = self.by_place.range::<[Hop], _>((Bound::Included(at), Bound::Unbounded));
        let keys = places.take_while(move |(place, _)| place.starts_with(at)).flat_map(|(_, keys)| keys);
        keys.filter_map(|key| self.changes.get_key_value(key))
    }

    fn pending_under<'a>(&'a self, at: &[Hop]) -> impl Iterator<Item = &'a ValueEdit> {
        self.under(at).filter_map(|(_, planned)| planned.pending())
    }

    /// What a pending change puts in the place of a whole value. Only a move can be pending beside it.
    pub fn put_at(&self, at: &[Hop]) -> Option<Option<&Datum>> {
        let here = self.by_place.get(at)?.iter().filter_map(|key| self.changes.get(key)?.pending());
        here.take(2).find_map(|edit| if let Deed::Put { to, .. } = &edit.deed { Some(to.as_ref()) } else { None })
    }

    pub fn with_token(&self, token: u64) -> Option<(&ChangeKey, &ValueEdit)> {
        let key = self.by_token.get(&token)?;
        Some((key, self.changes.get(key)?.pending()?))
    }

    /// The token of the pending entry that has this id in an array.
    pub fn token_of_id(&self, list: &[Hop], id: &str) -> Option<u64> {
        token_of(self.changes.get(self.by_new_id.get(&(list.to_vec(), id.into()))?)?.pending()?)
    }

    /// A free place before the entry at `index` of the state: directly before `next`, or else after all that go there.
    pub fn gap(&self, list: &[Hop], index: usize, next: Option<&Order>) -> ListGap {
        let end = ListGap { index: index + usize::from(next.is_none()), order: next.cloned().unwrap_or_default() };
        let last = self.gaps.range(..(list.to_vec(), end)).next_back();
        let last = last.filter(|(at, gap)| at == list && gap.index == index).map(|(_, gap)| &gap.order);
        ListGap { index, order: Order::between(last, next) }
    }

    /// The value at a place with every pending change under it applied.
    pub fn shown_at(&self, at: &[Hop]) -> Option<Datum> {
        apply_edits(self.pending_under(at), at.len(), value_at(&self.top, at))
    }

    /// The whole state with every pending change applied.
    pub fn shown(&self) -> Datum {
        self.after(self.pending_under(&[]))
    }

    /// The whole state with some edits applied.
    pub fn after<'a>(&self, edits: impl Iterator<Item = &'a ValueEdit>) -> Datum {
        apply_edits(edits, 0, Some(&self.top)).unwrap_or_else(Datum::empty_top)
    }

    /// The entries of each array, at or under a place, that pending changes rearrange.
    pub fn lists(&self, at: &[Hop]) -> BTreeMap<Vec<Hop>, Vec<ListSlot>> {
        rearranged_lists(self.pending_under(at), &self.top)
    }
}

fn gap_of(edit: &ValueEdit) -> Option<(Vec<Hop>, ListGap)> {
    edit.deed.place().map(|gap| (edit.deed.list_path(&edit.at).to_vec(), gap.clone()))
}

fn new_id(edit: &ValueEdit) -> Option<(Vec<Hop>, Arc<str>)> {
    if let Deed::Insert { value, .. } = &edit.deed { value.id().map(|id| (edit.at.clone(), id)) } else { None }
}

fn token_of(edit: &ValueEdit) -> Option<u64> {
    if let Deed::Insert { token, .. } = edit.deed { Some(token) } else { None }
}
