//! Carries out a script on XML content, in one transaction.

use super::reader::find;
use crate::items::{ItemId, ItemLog, ItemToken, SlotParent, to_any};
use crate::layout::script::{Insertion, Script};
use crate::layout::text_steps::write_steps;
use yrs::types::Delta;
use yrs::types::xml::XmlIn;
use yrs::updates::decoder::Decode;
use yrs::{ReadTxn, Text, TextRef, TransactionMut, Update, WriteTxn, Xml, XmlElementPrelim, XmlOut, XmlTextPrelim};

pub fn write(txn: &mut TransactionMut, mut script: Script) {
    for (id, steps) in &script.texts {
        if let Some(XmlOut::Text(text)) = find(txn, *id) {
            write_steps(txn, &text, steps);
        }
    }
    for (id, changes) in &script.attrs {
        let Some(XmlOut::Element(element)) = find(txn, *id) else { continue };
        for (key, value) in changes {
            if value.is_null() {
                element.remove_attribute(txn, key);
            } else {
                element.insert_attribute(txn, key.as_str(), to_any(value));
            }
        }
    }
    // Deletions come after all, so that every index still holds.
    script.inserts.sort_by(|a, b| (&a.parent, a.index).cmp(&(&b.parent, b.index)));
    let lists = script.inserts.chunk_by(|a, b| a.parent == b.parent);
    let shells: Vec<_> = lists.flat_map(|inserts| insert_shells(txn, inserts)).collect();
    // yrs has placed each new child among its neighbours. Its inside has none, and can be written directly.
    let mut log = ItemLog::new(txn.doc().client_id().get(), txn.store().get_local_state());
    shells.into_iter().for_each(|(id, token)| log.fill(id, token));
    script.deletes.iter().for_each(|&element| log.delete(element, 1));
    let update = Update::decode_v1(&log.encode_all()).expect("the log writes valid updates");
    txn.apply_update(update).expect("every parent was made in this transaction");
}

/// Inserts empty children into one parent, and gives the id of each.
///
/// The parent is written as a text: a delta passes over its children once, where each insertion would start at the first.
fn insert_shells<'a>(txn: &mut TransactionMut, inserts: &'a [Insertion]) -> Vec<(ItemId, &'a ItemToken)> {
    let parent = match &inserts[0].parent {
        SlotParent::Root(name) => Some(XmlOut::Fragment(txn.get_or_insert_xml_fragment(name.clone()))),
        SlotParent::Item(id) => find(txn, *id),
    };
    let Some(parent) = parent else { return Vec::new() };
    let (mut delta, mut passed) = (Vec::new(), 0);
    for Insertion { index, tokens, .. } in inserts {
        delta.push(Delta::Retain(index - std::mem::replace(&mut passed, *index), None));
        delta.extend(tokens.iter().map(|token| Delta::Inserted(shell(token), None)));
    }
    let first = ItemId { client: txn.doc().client_id().get(), clock: txn.store().get_local_state() };
    TextRef::from(parent.as_ptr()).apply_delta(txn, delta);
    (0..).map(|count| first.plus(count)).zip(inserts.iter().flat_map(|insert| &insert.tokens)).collect()
}

fn shell(token: &ItemToken) -> XmlIn {
    match token {
        ItemToken::Element { name, .. } => XmlElementPrelim::empty(name.as_str()).into(),
        _ => XmlTextPrelim::new("").into(),
    }
}
