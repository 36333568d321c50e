//! The shared types of a Y.Doc.

use super::view::{SharedTypes, TypeEntry, TypeKind};
use crate::items::{ItemId, TextRun, to_json, units};
use serde_json::Value;
use std::cell::{OnceCell, RefCell, RefMut};
use std::iter::successors;
use std::marker::PhantomData;
use yfork_content::{Attrs, Marks};
use yrs::branch::BranchPtr;
use yrs::types::TypeRef;
use yrs::{
    Any, BranchID, Doc, IdSet, Map, MapRef, Out, ReadTxn, Snapshot, Text, TextRef, Transact, TransactionMut, Xml,
    XmlFragment, XmlFragmentRef, XmlOut,
};

/// An open view of a document. It writes nothing, but yrs shows item ids only to a write transaction.
pub struct LiveTypes<'doc, T = TransactionMut<'doc>> {
    txn: RefCell<T>,
    doc: PhantomData<&'doc Doc>,
    everything: OnceCell<Snapshot>,
}

impl<'doc> LiveTypes<'doc> {
    pub fn new(doc: &'doc Doc) -> Self {
        Self::within(doc.transact_mut())
    }
}

impl<'doc, T: std::borrow::BorrowMut<TransactionMut<'doc>>> LiveTypes<'doc, T> {
    /// A view through a transaction that has begun.
    pub fn within(txn: T) -> Self {
        Self { txn: RefCell::new(txn), doc: PhantomData, everything: OnceCell::new() }
    }

    pub fn txn(&self) -> RefMut<'_, TransactionMut<'doc>> {
        RefMut::map(self.txn.borrow_mut(), T::borrow_mut)
    }
}

impl<'doc, T: std::borrow::BorrowMut<TransactionMut<'doc>>> SharedTypes for LiveTypes<'doc, T> {
    type Type = BranchPtr;

    fn roots(&self) -> Vec<(String, BranchPtr)> {
        let txn = self.txn();
        txn.root_refs().filter_map(|(name, _)| Some((name.to_owned(), BranchID::get_root(&*txn, name)?))).collect()
    }

    fn attrs(&self, of: BranchPtr) -> Attrs {
        let value = |out| if let Out::Any(any) = out { to_json(&any) } else { Value::Null };
        MapRef::from(of).iter(&*self.txn()).map(|(key, out)| (key.to_owned(), value(out))).collect()
    }

    fn keyed_types(&self, of: BranchPtr) -> Vec<(String, Option<BranchPtr>)> {
        let (txn, map) = (self.txn(), MapRef::from(of));
        let shared = map.iter(&*txn).filter(|(_, out)| !matches!(out, Out::Any(_)));
        shared.map(|(key, out)| (key.to_owned(), out.try_branch().map(BranchPtr::from))).collect()
    }

    fn entries(&self, of: BranchPtr) -> Vec<TypeEntry<BranchPtr>> {
        let mut txn = self.txn();
        // Against an empty snapshot every live item is "added", and an added item comes with its id.
        let everything = self.everything.get_or_init(|| Snapshot::new(txn.state_vector(), IdSet::new()));
        let chunks = TextRef::from(of).diff_range(&mut txn, Some(everything), Some(&Snapshot::default()), |it| it.id);
        let (mut entries, mut shown, mut next) = (Vec::with_capacity(chunks.len()), 0, None);
        for chunk in chunks {
            let (Out::Any(Any::String(text)), Some(start)) = (&chunk.insert, chunk.ychange.map(ItemId::from)) else {
                entries.push(chunk.insert.try_branch().map_or(TypeEntry::Embed, |branch| nested(branch.into())));
                shown += 1;
                continue;
            };
            let formats = chunk.attributes.iter().flat_map(|formats| formats.iter());
            let marks: Marks = formats.map(|(key, value)| (key.to_string(), to_json(value))).collect();
            match entries.last_mut() {
                Some(TypeEntry::Run(last)) if next == Some(start) && last.marks == marks => last.text.push_str(text),
                _ => entries.push(TypeEntry::Run(TextRun { start, text: text.to_string(), marks })),
            }
            let length = units(text);
            (shown, next) = (shown + length, Some(start.plus(length)));
        }
        entries.extend((shown < of.len()).then_some(TypeEntry::Values));
        entries
    }

    fn formats(&self, of: BranchPtr, mark: &str) -> Vec<Value> {
        let chunks = TextRef::from(of).diff(&*self.txn(), |_| ());
        chunks.iter().filter_map(|chunk| chunk.attributes.as_ref()?.get(mark).map(to_json)).collect()
    }

    fn sampled_entries(&self, of: BranchPtr, count: usize) -> Vec<TypeEntry<BranchPtr>> {
        let next = |node: &XmlOut| match node {
            XmlOut::Element(element) => element.siblings(&*self.txn()).next(),
            XmlOut::Text(text) => text.siblings(&*self.txn()).next(),
            XmlOut::Fragment(_) => None,
        };
        let nodes = successors(XmlFragmentRef::from(of).first_child(), next).take(count);
        let sample = Vec::from_iter(nodes.map(|node| nested(node.as_ptr())));
        if sample.len() == count.min(of.len() as usize) { sample } else { self.entries(of) }
    }
}

fn nested(branch: BranchPtr) -> TypeEntry<BranchPtr> {
    TypeEntry::Type(ItemId::of(&branch), kind_of(branch), branch)
}

pub fn kind_of(branch: BranchPtr) -> TypeKind {
    match branch.type_ref() {
        TypeRef::Map => TypeKind::Map,
        TypeRef::XmlText => TypeKind::XmlText,
        TypeRef::XmlElement(name) => TypeKind::XmlElement(name.clone()),
        _ => TypeKind::Other,
    }
}
