//! Compares a value with what a writer proposes for it, so that only the fields that differ are changed.

use super::edits::{Deed, ListGap, ValueEdit};
use super::path::Hop;
use super::text::hunks;
use crate::change::diff::align;
use crate::change::placement::Order;
use crate::layout::json::{DataList, Datum, Kinds, is_fixed_field};
use rand::{Rng, RngExt};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// How many entries ahead are tried for one that is an edit of another.
const LOOK_AHEAD: usize = 8;

/// The edits that turn `old`, which is at `at`, into `new`. None is no value.
pub fn diff_values(
    at: &[Hop],
    old: Option<&Datum>,
    new: Option<&Datum>,
    kinds: &Kinds,
    rng: &mut dyn Rng,
) -> Vec<ValueEdit> {
    let mut differ = ValueDiffer { at: at.to_vec(), edits: Vec::new(), rng };
    differ.value(old, new, kinds);
    differ.edits
}

struct ValueDiffer<'a> {
    at: Vec<Hop>,
    edits: Vec<ValueEdit>,
    rng: &'a mut dyn Rng,
}

#[derive(PartialEq, Eq, Hash)]
enum EntryKey {
    Id(Arc<str>),
    Value(u64),
}

impl ValueDiffer<'_> {
    fn push(&mut self, deed: Deed<ListGap>) {
        self.edits.push(ValueEdit { at: self.at.clone(), deed });
    }

    fn value<'k>(&mut self, old: Option<&'k Datum>, new: Option<&Datum>, kinds: &Kinds<'k>) {
        match (old, new) {
            _ if old == new => {}
            (Some(old @ Datum::Object(a)), Some(new @ Datum::Object(b))) if !needs_new_map(old, new) => {
                for key in BTreeSet::from_iter(a.fields().chain(b.fields()).map(|(key, _)| key)) {
                    self.child(Hop::Key(key.clone()), old.field(key), new.field(key), kinds);
                }
            }
            (Some(Datum::List(old)), Some(Datum::List(new))) => self.list(old, new, kinds),
            (Some(Datum::Text(seen, _)), Some(new)) if new.as_str().is_some() => {
                let new = in_line_endings_of(seen, new.as_str().map_or("", |text| text));
                for (range, written) in hunks(seen, &new) {
                    self.push(Deed::Splice { seen: seen.clone(), range, insert: new[written].into() });
                }
            }
            _ => self.push(Deed::Put { from: old.cloned(), to: new.map(|new| kinds.dress(new)) }),
        }
    }

    fn child<'k>(&mut self, hop: Hop, old: Option<&'k Datum>, new: Option<&Datum>, parent: &Kinds<'k>) {
        if old != new {
            let kinds = parent.child(hop.key(), old);
            self.at.push(hop);
            self.value(old, new, &kinds);
            self.at.pop();
        }
    }

    fn list<'k>(&mut self, old: &'k DataList, new: &DataList, kinds: &Kinds<'k>) {
        let staying = pair(old, new);
        let mut is_used = vec![false; old.entries.len()];
        // What is new goes before the next entry that stays.
        let (mut gaps, mut next) = (vec![0; staying.len()], old.entries.len());
        for (gap, stays) in gaps.iter_mut().zip(&staying).rev() {
            next = stays.unwrap_or(next);
            *gap = next;
        }
        // Entries that share an id, as a move and an undo can leave them, are known by their values.
        let (stays, mut twins) = (BTreeSet::from_iter(staying.iter().flatten()), BTreeMap::<_, Vec<_>>::new());
        for (index, entry) in old.entries.iter().enumerate() {
            if entry.id().is_some() && old.id_at(index).is_none() && !stays.contains(&index) {
                twins.entry(entry.hash()).or_default().push(index);
            }
        }
        let new_kinds = kinds.child(None, None);
        for (index, entry) in new.entries.iter().enumerate() {
            let to = || ListGap { index: gaps[index], order: Order(vec![index as i64]) };
            let named = staying[index].or_else(|| old.with_id(&new.id_at(index)?));
            let Some(origin) = named.or_else(|| twins.get_mut(&entry.hash())?.pop()) else {
                let token = self.rng.random();
                self.push(Deed::Insert { value: new_kinds.dress(entry), to: to(), token });
                continue;
            };
            is_used[origin] = true;
            if staying[index].is_none() {
                let at = [&self.at[..], &[Hop::Index(origin)]].concat();
                self.edits.push(ValueEdit { at, deed: Deed::Move { to: to() } });
            }
            self.child(Hop::Index(origin), old.entries.get(origin), Some(entry), kinds);
        }
        for (index, entry) in old.entries.iter().enumerate().filter(|(index, _)| !is_used[*index]) {
            self.child(Hop::Index(index), Some(entry), None, kinds);
        }
    }
}

fn needs_new_map(old: &Datum, new: &Datum) -> bool {
    let mut fields = old.as_object().into_iter().flat_map(|object| object.fields());
    old.item().is_some() && fields.any(|(key, value)| is_fixed_field(key) && new.field(key) != Some(value))
}

/// Writers end lines with `\n`. An editor loses its place in a text that has both kinds.
pub fn in_line_endings_of(old: &str, new: &str) -> String {
    let is_crlf = old.contains("\r\n") && old.matches('\n').count() == old.matches("\r\n").count();
    match (is_crlf, old.contains("\r\n")) {
        (true, _) => new.replace("\r\n", "\n").replace('\n', "\r\n"),
        (false, false) if old.contains('\n') => new.replace("\r\n", "\n"),
        (false, _) => new.to_owned(),
    }
}

/// For each new entry, the old one that stays in its place as it. Those are in ascending order.
fn pair(old: &DataList, new: &DataList) -> Vec<Option<usize>> {
    let keys = |list: &DataList| {
        let key = |(index, entry): (usize, &Datum)| {
            list.id_at(index).map_or_else(|| EntryKey::Value(entry.hash()), EntryKey::Id)
        };
        Vec::from_iter(list.entries.iter().enumerate().map(key))
    };
    let mut staying = vec![None; new.entries.len()];
    for stretch in align(&keys(old), &keys(new)) {
        let olds = Vec::from_iter(stretch.old.filter(|index| stretch.equal || old.id_at(*index).is_none()));
        let news = Vec::from_iter(stretch.new.filter(|index| stretch.equal || new.id_at(*index).is_none()));
        let (is_one_for_one, mut olds) = (olds.len() == news.len(), &olds[..]);
        for index in news {
            let fits = |origin: &usize| is_one_for_one || are_alike(&old.entries[*origin], &new.entries[index]);
            if let Some(skipped) = olds.iter().take(LOOK_AHEAD).position(fits) {
                (staying[index], olds) = (Some(olds[skipped]), &olds[skipped + 1..]);
            }
        }
    }
    staying
}

/// Whether at least half of an object's fields are the same in another.
fn are_alike(old: &Datum, new: &Datum) -> bool {
    let fields = || old.as_object().into_iter().flat_map(|object| object.fields());
    let same = fields().filter(|(key, value)| new.field(key) == Some(value)).count();
    same > 0 && 2 * same >= fields().count()
}
