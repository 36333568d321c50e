//! Turns one operation on data into suggestions. They are provisional until the call commits them.

use super::finder::{DataSpot, SpotFinder, spend};
use crate::change::value::{
    Deed, Hop, ListGap, ListSlot, ValueEdit, diff_values, group_by_block, is_within, pointer_of, pointer_to, replaced,
    value_at,
};
use crate::change::{Change, ChangeId};
use crate::error::OperationError;
use crate::fork::{ListsAsRead, MAX_SUGGESTIONS, OpenFork, Suggestion};
use crate::items::Weight;
use crate::layout::json::{Datum, HeldAs, is_fixed_field};
use crate::layout::random_id;
use crate::operations::writer::WriteOptions;
use crate::preview::data::{ChangeKey, DataPlan};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

/// About the weight of one value.
const STEP_WEIGHT: usize = 64;

pub enum Wish {
    Set(Datum),
    Insert(Datum),
    Remove,
    Replace { find: String, with: String, is_all: bool },
}

pub struct DataWriter<'a> {
    fork: &'a mut OpenFork,
    plan: &'a mut DataPlan,
    lists: &'a ListsAsRead,
    steps: &'a Cell<usize>,
    max_weight: usize,
    rng: StdRng,
}

/// New edits, and the changes that they take the place of.
#[derive(Default)]
struct DataProposal {
    at: Vec<Hop>,
    edits: Vec<ValueEdit>,
    replacing: Vec<ChangeKey>,
}

/// A writer's value, unless Yjs could not carry it.
pub fn admit(value: &Value) -> Result<Datum, OperationError> {
    Datum::admit(value).map_err(|cause| OperationError::Unsupported(cause.into()))
}

fn invalid<T>(message: impl Into<String>) -> Result<T, OperationError> {
    Err(OperationError::Invalid(message.into()))
}

/// How often the strings in a value hold a text.
fn occurrences(value: &Datum, find: &str) -> usize {
    let own =
        value.as_str().filter(|_| !matches!(value, Datum::Foreign(_))).map_or(0, |text| text.matches(find).count());
    own + value.children().map(|child| occurrences(child, find)).sum::<usize>()
}

fn reworded(value: &Datum, find: &str, with: &str) -> Datum {
    match value {
        _ if occurrences(value, find) == 0 => value.clone(),
        Datum::Object(object) => {
            let fields = object.all_fields.iter().map(|(key, field)| (key.clone(), reworded(field, find, with)));
            Datum::object(object.home, fields.collect())
        }
        Datum::List(list) => Datum::list(list.home, list.entries.iter().map(|it| reworded(it, find, with)).collect()),
        _ => Datum::string(&value.as_str().map_or_else(String::new, |text| text.replace(find, with))),
    }
}

impl<'a> DataWriter<'a> {
    pub fn new(
        fork: &'a mut OpenFork,
        plan: &'a mut DataPlan,
        lists: &'a ListsAsRead,
        steps: &'a Cell<usize>,
        options: WriteOptions,
    ) -> Self {
        // A fork that is over its budget may still take back what it has.
        let (max_weight, rng) = (options.max_weight.max(fork.weight()), StdRng::seed_from_u64(options.seed));
        Self { fork, plan, lists, steps, max_weight, rng }
    }

    fn finder(&self) -> SpotFinder<'_> {
        SpotFinder { plan: self.plan, lists: self.lists, steps: self.steps }
    }

    pub fn write(mut self, names: &[String], wish: &Wish) -> Result<(), OperationError> {
        let top = self.plan.top.clone();
        let written = self.propose(names, wish).and_then(|proposal| self.suggest(proposal));
        written.inspect_err(|_| self.plan.top = top)
    }

    fn propose(&mut self, names: &[String], wish: &Wish) -> Result<DataProposal, OperationError> {
        self.add_missing_root(names, wish);
        let unknown = |depth: usize| OperationError::UnknownPath(format!("{:.200}", pointer_of(&names[..depth])));
        let (mut parent, mut spot) = (DataSpot::default(), Some(DataSpot::default()));
        for (depth, name) in names.iter().enumerate() {
            parent = spot.filter(|spot| self.finder().value(spot).is_some()).ok_or_else(|| unknown(depth))?;
            spot = self.finder().child(&parent, name)?;
        }
        let last = names.last().map_or("", String::as_str);
        let is_entry = matches!(self.finder().value(&parent), Some(Datum::List(_)));
        let standing = spot.as_ref().filter(|spot| self.finder().value(spot).is_some());
        match (wish, standing, &spot) {
            (Wish::Insert(value), ..) | (Wish::Set(value), _, None) if is_entry => {
                self.insert(&parent, last, value)?.ok_or_else(|| unknown(names.len()))
            }
            (Wish::Insert(value), Some(list), _)
                if self.finder().value(list).is_some_and(|it| it.as_list().is_some()) =>
            {
                self.insert(list, "-", value)?.ok_or_else(|| unknown(names.len()))
            }
            (Wish::Insert(_), Some(_), _) => invalid("the field exists already; use set to change it"),
            (Wish::Set(value) | Wish::Insert(value), _, Some(spot)) => self.put(spot, Some(value.clone())),
            (Wish::Remove, Some(spot), _) => self.put(spot, None),
            (Wish::Replace { find, with, is_all }, Some(spot), _) => {
                let shown = self.finder().shown(spot)?.ok_or_else(|| unknown(names.len()))?;
                spend(self.steps, shown.weight() / STEP_WEIGHT)?;
                // Writers end lines with `\n`.
                let find = if occurrences(&shown, find) > 0 { find.clone() } else { find.replace('\n', "\r\n") };
                match occurrences(&shown, &find) {
                    count if count.saturating_mul(with.len()) > self.max_weight => Err(OperationError::Full),
                    count if count == 1 || (*is_all && count > 0) => {
                        self.put(spot, Some(reworded(&shown, &find, with)))
                    }
                    count => invalid(format!("\"find\" is there {count} times; copy text that occurs exactly once")),
                }
            }
            _ => Err(unknown(names.len())),
        }
    }

    /// Yjs keeps nothing of a root until it is written, so the operation has to show its type.
    fn add_missing_root(&mut self, names: &[String], wish: &Wish) {
        let empty = match (names, wish) {
            // The writer read it as an array, of entries that were only suggested and have gone since.
            ([root, _], _) if self.lists.get(&[Hop::Key(root.as_str().into())][..]).is_some() => {
                Some(Datum::list(HeldAs::Shared(None), Vec::new()))
            }
            ([_], Wish::Insert(_)) => Some(Datum::list(HeldAs::Shared(None), Vec::new())),
            ([_, name], Wish::Set(_) | Wish::Insert(_))
                if name == "-" || (name == "0" && matches!(wish, Wish::Insert(_))) =>
            {
                Some(Datum::list(HeldAs::Shared(None), Vec::new()))
            }
            ([_, _], Wish::Set(_) | Wish::Insert(_)) => Some(Datum::empty_top()),
            _ => None,
        };
        empty.into_iter().for_each(|empty| self.plan.add_root(&names[0].as_str().into(), empty));
    }

    /// Makes the value at a spot read as `new`.
    fn put(&mut self, spot: &DataSpot, new: Option<Datum>) -> Result<DataProposal, OperationError> {
        if self.finder().shown(spot)? == new {
            return Ok(DataProposal::default());
        }
        // Some fields cannot change without the whole map being written anew.
        if let (None, Some((Hop::Key(key), above))) = (&spot.suggested, spot.at.split_last())
            && is_fixed_field(key)
            && above.len() > 1
        {
            let map = DataSpot { at: above.to_vec(), ..DataSpot::default() };
            let whole = self.finder().shown(&map)?.map(|shown| shown.with_field(key, new));
            return self.put(&map, whole);
        }
        let new = match &spot.suggested {
            Some((whole, inner)) => replaced(whole.as_ref(), inner, new),
            None => new,
        };
        let at = spot.at.clone();
        spend(
            self.steps,
            new.iter().chain(self.finder().value(spot)).map(Weight::weight).sum::<usize>() / STEP_WEIGHT,
        )?;
        if let Some((key, edit)) = spot.added.and_then(|token| self.plan.with_token(token)) {
            let place = edit.deed.place().cloned().zip(spot.added);
            let edits =
                Vec::from_iter(new.zip(place).map(|(value, (to, token))| self.insertion(&at, &value, to, token)));
            return Ok(DataProposal { at, edits, replacing: vec![key.clone()] });
        }
        let new = if at.len() < 2 { self.with_all_roots(&at, new)? } else { new };
        // An entry that is set stays where it has been moved.
        let stays = |edit: &ValueEdit| new.is_some() && edit.at == at && matches!(edit.deed, Deed::Move { .. });
        let replacing = self.plan.under(&at).filter(|(_, it)| !it.edit.as_ref().is_some_and(stays));
        let replacing = replacing.map(|(key, _)| key.clone()).collect();
        let (old, kinds) = (value_at(&self.plan.top, &at), self.plan.rules.kinds_at(&self.plan.top, &at));
        Ok(DataProposal { edits: diff_values(&at, old, new.as_ref(), &kinds, &mut self.rng), at, replacing })
    }

    /// A root can be neither removed nor replaced, so it is emptied or filled.
    fn with_all_roots(&mut self, at: &[Hop], new: Option<Datum>) -> Result<Option<Datum>, OperationError> {
        let wanted = replaced(Some(&self.plan.top), at, new).unwrap_or_else(Datum::empty_top);
        let (top, wanted) = self.plan.top.with_roots_like(&wanted).or_else(invalid)?;
        self.plan.top = top;
        Ok(value_at(&wanted, at).cloned())
    }

    /// Adds an entry before the one that `name` names, or at the end. None if it names neither.
    fn insert(&mut self, spot: &DataSpot, name: &str, value: &Datum) -> Result<Option<DataProposal>, OperationError> {
        let (token, finder, at, id) = (self.rng.random(), self.finder(), spot.at.clone(), value.id());
        let Some(list) = finder.value(spot).and_then(Datum::as_list) else { return Ok(None) };
        let index = name.parse::<usize>().ok().filter(|_| !list.has_numeric_ids());
        // The writer may count the entries that it has just added at the end.
        let len = if spot.suggested.is_some() { list.entries.len() } else { finder.len_as_read(&at, list) };
        let grown = index.filter(|index| *index > len).map(|_| finder.shown(spot)).transpose()?.flatten();
        let last = grown.map_or(len, |shown| shown.children().count().max(len));
        let is_end = name == "-" || id.as_deref() == Some(name) || index.is_some_and(|it| (len..=last).contains(&it));
        let is_taken = || invalid("another entry has this id; set that entry, or remove it first to move it");
        if spot.suggested.is_some() {
            let Some(index) = list.named(name).or(is_end.then_some(list.entries.len())) else {
                return Ok(None);
            };
            if id.is_some_and(|id| list.with_id(&id).is_some()) {
                return is_taken();
            }
            let mut entries = list.entries.clone();
            entries.insert(index, value.clone());
            return self.put(spot, Some(Datum::list(HeldAs::Plain, entries))).map(Some);
        }
        let next = match is_end {
            true => None,
            false => match finder.slot(&at, list, name)? {
                None => return Ok(None),
                next => next,
            },
        };
        let to = finder.gap_before(&at, list, next.as_ref());
        let Some(twin) = id.and_then(|id| finder.with_id(&at, list, &id)) else {
            return Ok(Some(DataProposal {
                edits: vec![self.insertion(&at, value, to, token)],
                at,
                replacing: Vec::new(),
            }));
        };
        // Removing an entry and inserting it again is a move.
        let ListSlot::Kept(index) = twin else { return is_taken() };
        let entry = [&at[..], &[Hop::Index(index)]].concat();
        if self.plan.put_at(&entry) != Some(None) {
            return is_taken();
        }
        let mut moved = self.put(&DataSpot { at: entry.clone(), ..DataSpot::default() }, Some(value.clone()))?;
        moved.edits.extend(
            (to.index != index && to.index != index + 1).then(|| ValueEdit { at: entry, deed: Deed::Move { to } }),
        );
        Ok(Some(moved))
    }

    fn insertion(&self, list: &[Hop], value: &Datum, to: ListGap, token: u64) -> ValueEdit {
        let value = self.plan.rules.kinds_at(&self.plan.top, list).child(None, None).dress(value);
        ValueEdit { at: list.to_vec(), deed: Deed::Insert { value, to, token } }
    }

    fn suggest(&mut self, DataProposal { at, edits, replacing }: DataProposal) -> Result<(), OperationError> {
        if edits.is_empty() && replacing.is_empty() {
            return Ok(());
        }
        edits.iter().try_for_each(|edit| self.require_editable(edit))?;
        let before = (!self.plan.rules.is_empty()).then(|| self.plan.shown());
        let mut gone: BTreeMap<String, BTreeSet<ChangeId>> = BTreeMap::new();
        replacing.into_iter().for_each(|(id, change)| _ = gone.entry(id).or_default().insert(change));
        let earlier = Vec::from_iter(gone.keys().filter_map(|id| self.fork.suggestions.get(id).cloned()));
        for suggestion in &earlier {
            spend(self.steps, suggestion.changes().len())?;
            self.plan.remove(suggestion);
            self.fork.suggestions.remove(&suggestion.id, None);
        }
        for (block, changes) in group_by_block(&at, &edits, &self.plan.top) {
            self.add(block, Change::of_values(changes), &earlier)?;
        }
        // What the operation leaves of an earlier suggestion goes on under a new id.
        for (suggestion, gone) in earlier.iter().zip(gone.values()) {
            let left = suggestion.changes().iter().filter(|change| !gone.contains(&change.id));
            self.add(suggestion.block.clone(), left.cloned().collect(), std::slice::from_ref(suggestion))?;
        }
        let Some(before) = before else { return Ok(()) };
        spend(
            self.steps,
            self.fork.suggestions.len() + before.children().map(|root| root.children().count()).sum::<usize>(),
        )?;
        let checked = self.plan.rules.check_quickly(&before, &self.plan.shown());
        checked.map_err(|faults| {
            OperationError::Unsupported(format!("the result breaks the document's JSON Schema: {faults}"))
        })
    }

    fn require_editable(&self, edit: &ValueEdit) -> Result<(), OperationError> {
        let (path, root) = (pointer_to(&self.plan.top, &edit.at), &self.fork.root.fragment);
        let is_selected =
            self.fork.focus.selected().is_none_or(|it| it.blocks.iter().any(|outer| is_within(&path, outer)));
        if !is_selected || (!root.is_empty() && edit.at.first().and_then(Hop::key) != Some(root)) {
            return Err(OperationError::OutOfScope(path));
        }
        edit.require_writable(&self.plan.top)
            .map_err(|cause| OperationError::Unsupported(format!("`{path:.200}` {cause}")))
    }

    fn add(&mut self, block: String, changes: Vec<Change>, earlier: &[Suggestion]) -> Result<(), OperationError> {
        let Some(mut suggestion) = Suggestion::new(random_id(&mut self.rng), block, changes) else { return Ok(()) };
        if self.fork.suggestions.is_full() {
            return Err(OperationError::TooMany(MAX_SUGGESTIONS));
        }
        for earlier in earlier.iter().filter(|earlier| !earlier.amended.is_empty()) {
            suggestion.inherit_amendments(earlier, self.fork.schema.get());
        }
        self.plan.add(&suggestion);
        self.fork.suggestions.insert(suggestion);
        if self.fork.weight() > self.max_weight { Err(OperationError::Full) } else { Ok(()) }
    }
}
