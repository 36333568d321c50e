//! Reads the data of a Y.Doc, and afterwards only the shared types that writes have touched.

use super::datum::{Datum, HeldAs};
use crate::items::{ItemId, Weight, units};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use yrs::branch::BranchPtr;
use yrs::types::TypeRef;
use yrs::{Any, Array, ArrayRef, BranchID, GetString, Map, MapRef, Out, ReadTxn, TextRef};

/// What is shown in the place of a subdocument.
pub const SUBDOCUMENT: &str = "[a subdocument]";
/// What is shown in the place of XML, or of a text with embedded objects.
pub const RICH_TEXT: &str = "[rich text]";
/// Deleted types stay in the cache, so it is dropped once it has doubled and holds at least this many.
const FEWEST_TO_DROP: usize = 4096;

#[derive(Default)]
pub struct DataReader {
    types: FxHashMap<BranchID, ReadType>,
    top: Option<Datum>,
    /// How many types the first read found.
    first_count: usize,
    /// The weight of all that it has made anew, which no earlier state shares.
    built: usize,
}

#[derive(Default)]
struct ReadType {
    parent: Option<BranchID>,
    /// None once a write has touched it, or anything in it.
    datum: Option<Datum>,
    /// Its plain objects and arrays by their addresses, which stay the same until they are replaced.
    plain: FxHashMap<usize, (Any, Datum)>,
}

impl DataReader {
    /// An object of the roots that hold anything.
    pub fn top(&mut self, txn: &impl ReadTxn) -> Datum {
        if let Some(top) = &self.top {
            return top.clone();
        }
        if self.types.len() > FEWEST_TO_DROP.max(2 * self.first_count) {
            self.types.clear();
        }
        let is_first = self.types.is_empty();
        let roots = txn.root_refs().filter_map(|(name, _)| {
            Some((name.into(), self.root(BranchID::get_root(txn, name)?, txn).filter(|_| !name.is_empty())?))
        });
        let top = Datum::object(HeldAs::Shared(None), roots.collect());
        if is_first {
            self.first_count = self.types.len();
        }
        self.top.insert(top).clone()
    }

    pub fn built(&self) -> usize {
        self.built
    }

    /// Notes that these types are about to change. Says whether any can hold data.
    pub fn touch(&mut self, touched: &[BranchID]) -> bool {
        let is_data = |id: &BranchID| matches!(id, BranchID::Root(_)) || self.types.contains_key(id);
        let holds_data = self.types.is_empty() || touched.iter().any(is_data);
        for first in touched {
            let mut next = Some(first.clone());
            while let Some(read) = next.and_then(|id| self.types.get_mut(&id)) {
                next = read.datum.take().and(read.parent.clone());
            }
        }
        self.top.take_if(|_| holds_data);
        holds_data
    }

    /// An update does not say what type a root is, so its content has to. An empty one counts as missing.
    fn root(&mut self, branch: BranchPtr, txn: &impl ReadTxn) -> Option<Datum> {
        let kind = match ArrayRef::from(branch).iter(txn).next() {
            None if MapRef::from(branch).len(txn) == 0 => return None,
            None => TypeRef::Map,
            Some(Out::YXmlElement(_) | Out::YXmlText(_) | Out::YXmlFragment(_)) => {
                return Some(Datum::Foreign(RICH_TEXT.into()));
            }
            Some(_) if TextRef::from(branch).get_string(txn).is_empty() => TypeRef::Array,
            Some(_) => TypeRef::Text,
        };
        Some(self.shared(branch, &kind, None, txn))
    }

    fn shared(&mut self, branch: BranchPtr, kind: &TypeRef, parent: Option<&BranchID>, txn: &impl ReadTxn) -> Datum {
        let id = branch.id();
        let known = self.types.entry(id.clone()).or_default();
        if let Some(datum) = &known.datum {
            return datum.clone();
        }
        let (mut before, mut plain) = (std::mem::take(&mut known.plain), FxHashMap::default());
        let item = parent.map(|_| ItemId::of(&branch));
        let mut child = |out: Out| {
            self.built += size_of::<(Arc<str>, Datum)>();
            let Out::Any(any) = out else {
                let nested = out.try_branch().map(BranchPtr::from);
                let read = |nested: BranchPtr| self.shared(nested, nested.type_ref(), Some(&id), txn);
                return nested.map_or_else(|| Datum::Foreign(SUBDOCUMENT.into()), read);
            };
            let Some(address) = address_of(&any) else { return Datum::Scalar(any) };
            let read = before.remove(&address).unwrap_or_else(|| {
                let datum = Datum::plain(&any);
                self.built += datum.weight();
                (any, datum)
            });
            plain.entry(address).or_insert(read).1.clone()
        };
        let datum = match kind {
            TypeRef::Map => {
                let map = MapRef::from(branch);
                Datum::object(HeldAs::Shared(item), map.iter(txn).map(|(key, out)| (key.into(), child(out))).collect())
            }
            TypeRef::Array => Datum::list(HeldAs::Shared(item), ArrayRef::from(branch).iter(txn).map(child).collect()),
            TypeRef::Text => match TextRef::from(branch).get_string(txn) {
                text if units(&text) == branch.content_len() => {
                    self.built += text.len();
                    Datum::Text(text.into(), item)
                }
                _ => Datum::Foreign(RICH_TEXT.into()),
            },
            _ => Datum::Foreign(RICH_TEXT.into()),
        };
        self.types.insert(id, ReadType { parent: parent.cloned(), datum: Some(datum.clone()), plain });
        datum
    }
}

fn address_of(any: &Any) -> Option<usize> {
    match any {
        Any::Map(fields) => Some(Arc::as_ptr(fields).addr()),
        Any::Array(entries) => Some(Arc::as_ptr(entries).addr()),
        _ => None,
    }
}
