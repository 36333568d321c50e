//! Follows a path through a state of the document with the pending changes applied.

use crate::change::value::{Deed, Hop, ListGap, ListSlot, value_at};
use crate::error::OperationError;
use crate::fork::ListsAsRead;
use crate::layout::json::{DataList, Datum};
use crate::preview::data::DataPlan;
use std::cell::Cell;

/// The most values and changes that one call may go through. It takes a few seconds.
const MAX_STEPS: usize = 20_000_000;

/// A place in the preview.
#[derive(Clone, Default)]
pub struct DataSpot {
    /// A place in the state.
    pub at: Vec<Hop>,
    /// The token of the pending entry, in the array at `at`, that it is in.
    pub added: Option<u64>,
    /// If it is in a suggested value: that value, and the place in it.
    pub suggested: Option<(Option<Datum>, Vec<Hop>)>,
}

pub struct SpotFinder<'a> {
    pub plan: &'a DataPlan,
    pub lists: &'a ListsAsRead,
    pub steps: &'a Cell<usize>,
}

pub fn spend(steps: &Cell<usize>, more: usize) -> Result<(), OperationError> {
    steps.set(steps.get().saturating_add(more));
    let too_much =
        || OperationError::TooLarge("the call takes too much work; set whole values, or send less at once".into());
    (steps.get() <= MAX_STEPS).then_some(()).ok_or_else(too_much)
}

impl<'a> SpotFinder<'a> {
    /// The value there, without the pending changes beneath it.
    pub fn value<'s>(&self, spot: &'s DataSpot) -> Option<&'s Datum>
    where
        'a: 's,
    {
        match &spot.suggested {
            Some((whole, inner)) => value_at(whole.as_ref()?, inner),
            None => value_at(&self.plan.top, &spot.at),
        }
    }

    /// The value there as a read would show it.
    pub fn shown(&self, spot: &DataSpot) -> Result<Option<Datum>, OperationError> {
        if spot.suggested.is_some() {
            return Ok(self.value(spot).cloned());
        }
        spend(self.steps, self.plan.under(&spot.at).count())?;
        Ok(self.plan.shown_at(&spot.at))
    }

    /// A field, which need not exist, or an entry, which must.
    pub fn child(&self, parent: &DataSpot, name: &str) -> Result<Option<DataSpot>, OperationError> {
        let hop = match self.value(parent) {
            Some(object @ Datum::Object(_)) => {
                // A block's id is its path and a `$`.
                let bare =
                    name.strip_suffix('$').filter(|it| object.field(name).is_none() && object.field(it).is_some());
                Some(Hop::Key(bare.unwrap_or(name).into()))
            }
            Some(Datum::List(list)) if parent.suggested.is_some() => list.named(name).map(Hop::Index),
            Some(Datum::List(list)) => {
                return Ok(self.slot(&parent.at, list, name)?.and_then(|it| self.entry(parent, &it)));
            }
            _ => None,
        };
        Ok(hop.map(|hop| self.down(parent, hop)))
    }

    fn down(&self, parent: &DataSpot, hop: Hop) -> DataSpot {
        let mut spot = parent.clone();
        match &mut spot.suggested {
            Some((_, inner)) => inner.push(hop),
            None => {
                spot.at.push(hop);
                spot.suggested = self.plan.put_at(&spot.at).map(|put| (put.cloned(), Vec::new()));
            }
        }
        spot
    }

    fn entry(&self, list: &DataSpot, slot: &ListSlot) -> Option<DataSpot> {
        let ListSlot::Added { token, .. } = *slot else { return Some(self.down(list, Hop::Index(slot.origin()?))) };
        let Deed::Insert { value, .. } = &self.plan.with_token(token)?.1.deed else { return None };
        Some(DataSpot { at: list.at.clone(), added: Some(token), suggested: Some((Some(value.clone()), Vec::new())) })
    }

    /// The entry with this id, if the state or a pending insertion has one.
    pub fn with_id(&self, at: &[Hop], list: &DataList, id: &str) -> Option<ListSlot> {
        list.with_id(id).map(ListSlot::Kept).or_else(|| {
            let (_, edit) = self.plan.with_token(self.plan.token_of_id(at, id)?)?;
            let Deed::Insert { value, to, token } = &edit.deed else { return None };
            Some(ListSlot::Added { token: *token, value: value.clone(), gap: to.clone() })
        })
    }

    /// How many entries the writer saw in an array.
    pub fn len_as_read(&self, at: &[Hop], list: &DataList) -> usize {
        self.lists.get(at).map_or(list.entries.len(), Vec::len)
    }

    /// An index counts the entries that the writer saw, whatever its earlier operations did to them.
    pub fn slot(&self, at: &[Hop], list: &DataList, name: &str) -> Result<Option<ListSlot>, OperationError> {
        let bare = name.strip_suffix('$').unwrap_or(name);
        let index = bare.parse::<usize>().ok().filter(|_| !list.has_numeric_ids());
        let as_read = |index: usize| match self.lists.get(at) {
            Some(slots) => slots.get(index).cloned(),
            None => (index < list.entries.len()).then_some(ListSlot::Kept(index)),
        };
        let known = index.and_then(as_read).or_else(|| [name, bare].iter().find_map(|id| self.with_id(at, list, id)));
        if known.is_some() || name == "-" {
            return Ok(known);
        }
        // It may be one that the writer has added or renamed since.
        spend(self.steps, list.entries.len() + self.plan.under(at).count())?;
        let found = self.plan.shown_at(at).and_then(|shown| shown.as_list()?.named(bare));
        let slots = self.plan.lists(at).remove(at);
        Ok(found.and_then(|index| slots.map_or(Some(ListSlot::Kept(index)), |slots| slots.get(index).cloned())))
    }

    /// A free place directly before an entry, or at the end.
    pub fn gap_before(&self, at: &[Hop], list: &DataList, next: Option<&ListSlot>) -> ListGap {
        let Some(next) = next else { return self.plan.gap(at, list.entries.len(), None) };
        let entry = next.origin().map(|index| [at, &[Hop::Index(index)]].concat());
        let moved = entry.as_ref().and_then(|entry| {
            let mut here = self.plan.under(entry).filter_map(|(_, it)| it.pending()).take_while(|it| it.at == *entry);
            here.find_map(|edit| if let Deed::Move { to } = &edit.deed { Some(to) } else { None })
        });
        let (index, _, order) = moved.map_or_else(|| next.rank(), |gap| (gap.index, false, Some(&gap.order)));
        self.plan.gap(at, index, order)
    }
}
