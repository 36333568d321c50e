//! Carries out edits in a Y.Doc. Each changes the innermost shared type around it, and replaces plain JSON whole.

use crate::change::value::{Deed, Edits, Hop, ListSlot};
use crate::items::units;
use crate::layout::json::{DataList, Datum, insert_entries, root_branch, set_field};
use std::collections::BTreeMap;
use yrs::branch::BranchPtr;
use yrs::{Array, ArrayRef, Map, MapRef, Out, Text, TextRef, TransactionMut};

/// `top` is the data as the document holds it.
pub fn write_edits(txn: &mut TransactionMut, top: &Datum, edits: Edits) {
    for (hop, edits) in edits.below() {
        if let Some((name, root)) = hop.key().zip(hop.follow(top)) {
            let branch = root_branch(txn, name, root);
            write_into(txn, branch, root, edits);
        }
    }
}

fn write_into(txn: &mut TransactionMut, branch: BranchPtr, value: &Datum, edits: Edits) {
    match value {
        Datum::Object(_) => write_map(txn, &branch.into(), value, edits),
        Datum::List(list) => write_array(txn, &branch.into(), list, edits),
        Datum::Text(old, _) => write_text(txn, &branch.into(), old, edits),
        Datum::Scalar(_) | Datum::Foreign(_) => {}
    }
}

fn branch_of(out: &Out) -> Option<BranchPtr> {
    out.try_branch().map(BranchPtr::from)
}

fn write_map(txn: &mut TransactionMut, map: &MapRef, object: &Datum, edits: Edits) {
    for (key, edits) in edits.below().filter_map(|(hop, edits)| Some((hop.key()?, edits))) {
        let old = object.field(key);
        let nested = map.get(txn, key).as_ref().and_then(branch_of).filter(|_| edits.put().is_none());
        match nested.zip(old) {
            Some((branch, old)) => write_into(txn, branch, old, edits),
            None => match edits.apply(old) {
                Some(new) => set_field(txn, map, key, &new),
                None => drop(map.remove(txn, key)),
            },
        }
    }
}

fn write_array(txn: &mut TransactionMut, array: &ArrayRef, list: &DataList, edits: Edits) {
    let branches = Vec::from_iter(array.iter(txn).map(|out| branch_of(&out)));
    let edited = BTreeMap::from_iter(edits.below());
    let mut stays = vec![false; list.entries.len()];
    let mut arriving: BTreeMap<usize, Vec<Datum>> = BTreeMap::new();
    for slot in edits.slots(list) {
        let (gap, origin) = (slot.rank().0, slot.origin());
        let (old, own) =
            (origin.and_then(|it| list.entries.get(it)), origin.and_then(|it| edited.get(&Hop::Index(it))));
        let nested = origin.and_then(|index| *branches.get(index)?).zip(old);
        match (slot, own, nested) {
            (ListSlot::Added { value, .. }, ..) => arriving.entry(gap).or_default().push(value),
            (ListSlot::Kept(index), None, _) => stays[index] = true,
            (ListSlot::Kept(index), Some(own), Some((branch, old))) if own.put().is_none() => {
                write_into(txn, branch, old, *own);
                stays[index] = true;
            }
            _ => arriving.entry(gap).or_default().extend(own.and_then(|own| own.apply(old))),
        }
    }
    // From the end, so that the indexes before stay true. Neighbours that go are removed together.
    let mut going = 0;
    for index in (0..=stays.len()).rev() {
        going += u32::from(stays.get(index) == Some(&false));
        let new = arriving.get(&index);
        if going > 0 && (new.is_some() || index == 0 || stays[index - 1]) {
            array.remove_range(txn, index as u32, std::mem::take(&mut going));
        }
        new.into_iter().for_each(|new| insert_entries(txn, array, index as u32, new));
    }
}

fn write_text(txn: &mut TransactionMut, text: &TextRef, old: &str, edits: Edits) {
    let (mut bytes, mut offset) = (old.len(), units(old));
    for deed in edits.here().rev() {
        let Deed::Splice { range, insert, .. } = deed else { continue };
        let Some((struck, passed)) = old.get(range.clone()).zip(old.get(range.start..bytes)) else { continue };
        (bytes, offset) = (range.start, offset - units(passed));
        if !struck.is_empty() {
            text.remove_range(txn, offset, units(struck));
        }
        text.insert(txn, offset, insert);
    }
}
