//! Puts values into a Y.Doc, each as the kind that it says.

use super::datum::Datum;
use yrs::branch::BranchPtr;
use yrs::{
    Array, ArrayPrelim, ArrayRef, In, Map, MapPrelim, MapRef, Out, Text, TextPrelim, TextRef, TransactionMut, WriteTxn,
};

/// A root, which is made if the document lacks it.
pub fn root_branch(txn: &mut TransactionMut, name: &str, like: &Datum) -> BranchPtr {
    match like {
        Datum::List(_) => BranchPtr::from(AsRef::<yrs::branch::Branch>::as_ref(&txn.get_or_insert_array(name))),
        Datum::Text(..) => BranchPtr::from(AsRef::<yrs::branch::Branch>::as_ref(&txn.get_or_insert_text(name))),
        _ => BranchPtr::from(AsRef::<yrs::branch::Branch>::as_ref(&txn.get_or_insert_map(name))),
    }
}

pub fn set_field(txn: &mut TransactionMut, map: &MapRef, key: &str, value: &Datum) {
    let written = map.insert(txn, key, shell(value));
    fill(txn, written, value);
}

/// yrs walks to the index for each insertion, so the last entry goes in first, and plain neighbours go in together.
pub fn insert_entries(txn: &mut TransactionMut, array: &ArrayRef, index: u32, entries: &[Datum]) {
    for run in entries.chunk_by(|a, b| !a.is_shared() && !b.is_shared()).rev() {
        match run {
            [entry] if entry.is_shared() => {
                let written = array.insert(txn, index, shell(entry));
                fill(txn, written, entry);
            }
            plain => array.insert_range(txn, index, plain.iter().map(Datum::to_any)),
        }
    }
}

/// A plain value, or a shared type with nothing in it yet.
fn shell(value: &Datum) -> In {
    match value {
        Datum::Object(_) if value.is_shared() => In::Map(MapPrelim::default()),
        Datum::List(_) if value.is_shared() => In::Array(ArrayPrelim::default()),
        Datum::Text(..) => In::Text(TextPrelim::new("").into()),
        plain => In::Any(plain.to_any()),
    }
}

fn fill(txn: &mut TransactionMut, written: Out, value: &Datum) {
    match (written, value) {
        (Out::YMap(map), Datum::Object(object)) => {
            object.all_fields.iter().for_each(|(key, field)| set_field(txn, &map, key, field));
        }
        (Out::YArray(array), Datum::List(list)) => insert_entries(txn, &array, 0, &list.entries),
        (Out::YText(text), Datum::Text(content, _)) => TextRef::insert(&text, txn, 0, content),
        _ => {}
    }
}

/// Gives an empty root the content of a value.
pub fn fill_root(txn: &mut TransactionMut, root: BranchPtr, value: &Datum) {
    let empty = match value {
        Datum::Object(_) => Out::YMap(root.into()),
        Datum::List(_) => Out::YArray(root.into()),
        _ => Out::YText(root.into()),
    };
    fill(txn, empty, value);
}
