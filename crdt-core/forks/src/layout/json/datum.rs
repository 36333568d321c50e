//! A JSON value that knows which of its parts are shared types.

use crate::items::{ItemId, Weight, to_any, to_json};
use rustc_hash::FxHashMap;
use serde_json::Value;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};
use yrs::Any;

/// About the memory that a value takes apart from its strings.
const VALUE_WEIGHT: usize = 64;
const ROOT_TYPES: &str =
    "a JSON document is an object of roots, and each root holds an object, an array or a string, and keeps that type";
const ID_FIELD: &str = "id";
/// The deepest nesting that is written.
pub const MAX_DATA_DEPTH: usize = 64;
/// Yjs assigns each field of a plain object that it decodes, so this one would become the object's prototype.
pub const RESERVED_KEY: &str = "__proto__";

/// Cloning is cheap, and two states of a document share all that did not change between them.
#[derive(Clone, Debug)]
pub enum Datum {
    /// A plain value that is no object or array.
    Scalar(Any),
    /// A Y.Text.
    Text(Arc<str>, Option<ItemId>),
    /// A shared type that JSON has no form for, such as rich text. It is shown as this string, and never written.
    Foreign(Arc<str>),
    Object(Arc<DataObject>),
    List(Arc<DataList>),
}

/// How Yjs holds an object or an array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeldAs {
    /// As plain JSON, which can only be replaced whole.
    Plain,
    /// As a Y.Map or a Y.Array. A root has no item, and nor has one that is only suggested.
    Shared(Option<ItemId>),
}

#[derive(Debug)]
pub struct DataObject {
    pub home: HeldAs,
    /// With those that are `undefined`, which JSON does not show.
    pub all_fields: BTreeMap<Arc<str>, Datum>,
    weight: usize,
    hash: OnceLock<u64>,
}

#[derive(Debug)]
pub struct DataList {
    pub home: HeldAs,
    pub entries: Vec<Datum>,
    weight: usize,
    hash: OnceLock<u64>,
    by_id: OnceLock<Places<Arc<str>>>,
    has_numeric_ids: OnceLock<bool>,
    by_item: OnceLock<Places<ItemId>>,
    by_hash: OnceLock<Places<u64>>,
}

/// For each key the entry that has it, or none if several do.
type Places<K> = FxHashMap<K, Option<usize>>;

impl Datum {
    pub fn object(home: HeldAs, all_fields: BTreeMap<Arc<str>, Self>) -> Self {
        let weight = VALUE_WEIGHT + all_fields.iter().map(|(key, value)| key.len() + value.weight()).sum::<usize>();
        Self::Object(Arc::new(DataObject { home, all_fields, weight, hash: OnceLock::new() }))
    }

    pub fn list(home: HeldAs, entries: Vec<Self>) -> Self {
        Self::List(Arc::new(DataList {
            home,
            weight: VALUE_WEIGHT + entries.weight(),
            entries,
            hash: OnceLock::new(),
            by_id: OnceLock::new(),
            has_numeric_ids: OnceLock::new(),
            by_item: OnceLock::new(),
            by_hash: OnceLock::new(),
        }))
    }

    /// A document with no roots.
    pub fn empty_top() -> Self {
        Self::object(HeldAs::Shared(None), BTreeMap::new())
    }

    pub fn plain(any: &Any) -> Self {
        match any {
            Any::Map(fields) => Self::object(
                HeldAs::Plain,
                fields.iter().map(|(key, it)| (key.as_str().into(), Self::plain(it))).collect(),
            ),
            Any::Array(entries) => Self::list(HeldAs::Plain, entries.iter().map(Self::plain).collect()),
            scalar => Self::Scalar(scalar.clone()),
        }
    }

    /// Plain JSON from outside, unless Yjs could not carry it.
    pub fn admit(value: &Value) -> Result<Self, &'static str> {
        let datum = Self::plain(&to_any(value));
        match datum.depth() {
            _ if datum.has_reserved_key() => Err("Yjs cannot carry a field that is named __proto__"),
            ..=MAX_DATA_DEPTH => Ok(datum),
            _ => Err("the JSON nests more than 64 levels deep"),
        }
    }

    fn has_reserved_key(&self) -> bool {
        self.field(RESERVED_KEY).is_some() || self.children().any(Self::has_reserved_key)
    }

    /// This object with a field set or removed.
    pub fn with_field(&self, key: &Arc<str>, value: Option<Self>) -> Self {
        let mut fields = self.as_object().map(|object| object.all_fields.clone()).unwrap_or_default();
        fields.remove(key);
        fields.extend(value.map(|value| (key.clone(), value)));
        Self::object(self.home(), fields)
    }

    /// This document with an empty root for each that only the other has.
    pub fn with_roots_of(&self, other: &Self) -> Self {
        let theirs = other.as_object().into_iter().flat_map(DataObject::fields);
        let mut roots = BTreeMap::from_iter(theirs.filter_map(|(name, root)| Some((name.clone(), root.emptied()?))));
        roots.extend(self.as_object().map(|top| top.all_fields.clone()).unwrap_or_default());
        Self::object(HeldAs::Shared(None), roots)
    }

    /// This document and another with the same roots, which can be neither removed nor replaced, only emptied or filled.
    pub fn with_roots_like(&self, wanted: &Self) -> Result<(Self, Self), &'static str> {
        let (own, theirs) = (self.with_roots_of(wanted), wanted.with_roots_of(self));
        let mut roots = theirs.as_object().into_iter().flat_map(DataObject::fields);
        let fits = roots.all(|(name, root)| own.field(name).is_some_and(|old| old.is_same_type(root)));
        drop(roots);
        (fits && wanted.as_object().is_some()).then_some((own, theirs)).ok_or(ROOT_TYPES)
    }

    /// The empty root of its type, if a root can have that. What is not data is never emptied.
    pub fn emptied(&self) -> Option<Self> {
        match self {
            Self::Object(_) => Some(Self::empty_top()),
            Self::List(_) => Some(Self::list(HeldAs::Shared(None), Vec::new())),
            Self::Foreign(_) => Some(self.clone()),
            _ => self.as_str().map(|_| Self::Text("".into(), None)),
        }
    }

    pub fn string(text: &str) -> Self {
        Self::Scalar(text.into())
    }

    pub fn to_json(&self) -> Value {
        match self {
            Self::Scalar(any) => to_json(any),
            Self::Text(text, _) | Self::Foreign(text) => (&**text).into(),
            Self::Object(object) => object.fields().map(|(key, value)| (key.to_string(), value.to_json())).collect(),
            Self::List(list) => list.entries.iter().map(Self::to_json).collect(),
        }
    }

    pub fn to_any(&self) -> Any {
        match self {
            Self::Scalar(any) => any.clone(),
            Self::Text(text, _) | Self::Foreign(text) => Any::String(text.clone()),
            Self::Object(object) => {
                Any::Map(Arc::new(object.all_fields.iter().map(|(key, it)| (key.to_string(), it.to_any())).collect()))
            }
            Self::List(list) => Any::Array(list.entries.iter().map(Self::to_any).collect()),
        }
    }

    pub fn home(&self) -> HeldAs {
        match self {
            Self::Scalar(_) | Self::Foreign(_) => HeldAs::Plain,
            Self::Text(_, item) => HeldAs::Shared(*item),
            Self::Object(object) => object.home,
            Self::List(list) => list.home,
        }
    }

    pub fn is_shared(&self) -> bool {
        self.home() != HeldAs::Plain
    }

    pub fn item(&self) -> Option<ItemId> {
        if let HeldAs::Shared(item) = self.home() { item } else { None }
    }

    pub fn as_str(&self) -> Option<&Arc<str>> {
        match self {
            Self::Scalar(Any::String(text)) | Self::Text(text, _) | Self::Foreign(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&DataList> {
        if let Self::List(list) = self { Some(list) } else { None }
    }

    pub fn as_object(&self) -> Option<&DataObject> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    pub fn field(&self, key: &str) -> Option<&Self> {
        self.as_object()?.all_fields.get(key).filter(|value| value.is_defined())
    }

    /// The values of its fields, or its entries.
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let fields = self.as_object().into_iter().flat_map(DataObject::fields).map(|(_, value)| value);
        fields.chain(self.as_list().into_iter().flat_map(|list| &list.entries))
    }

    fn is_defined(&self) -> bool {
        !matches!(self, Self::Scalar(Any::Undefined))
    }

    /// Whether both are objects, both arrays or both strings.
    pub fn is_same_type(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Object(_), Self::Object(_)) | (Self::List(_), Self::List(_)))
            || (self.as_str().is_some() && other.as_str().is_some())
    }

    pub fn holds_foreign(&self) -> bool {
        matches!(self, Self::Foreign(_)) || (self.is_shared() && self.children().any(Self::holds_foreign))
    }

    /// How many levels of objects and arrays it has.
    pub fn depth(&self) -> usize {
        self.children().map(|child| 1 + child.depth()).max().unwrap_or(0)
    }

    /// Its `id` field, if that can name it in a path.
    pub fn id(&self) -> Option<Arc<str>> {
        match self.field(ID_FIELD)? {
            Self::Scalar(number @ Any::Number(_)) => Some(to_json(number).to_string().into()),
            other => other.as_str().filter(|id| !id.is_empty() && &***id != "-").cloned(),
        }
    }

    /// A hash of its JSON. Records hold it, so it must never change.
    pub fn hash(&self) -> u64 {
        match self {
            Self::Object(object) => *object.hash.get_or_init(|| {
                let field =
                    |sum, (key, value): (&Arc<str>, &Self)| fnv(fnv(sum, key.as_bytes()), &value.hash().to_le_bytes());
                object.fields().fold(fnv(FNV_START, b"{"), field)
            }),
            Self::List(list) => *list.hash.get_or_init(|| {
                list.entries.iter().fold(fnv(FNV_START, b"["), |sum, entry| fnv(sum, &entry.hash().to_le_bytes()))
            }),
            other => match other.as_str() {
                Some(text) => fnv(fnv(FNV_START, b"\""), text.as_bytes()),
                None => fnv(FNV_START, other.to_json().to_string().as_bytes()),
            },
        }
    }
}

const FNV_START: u64 = 0xcbf2_9ce4_8422_2325;

fn fnv(start: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(start, |sum, byte| (sum ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3))
}

/// Values are equal if their JSON is, however Yjs holds them.
impl PartialEq for Datum {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Object(a), Self::Object(b)) => Arc::ptr_eq(a, b) || a.fields().eq(b.fields()),
            (Self::List(a), Self::List(b)) => Arc::ptr_eq(a, b) || a.entries == b.entries,
            (Self::Scalar(Any::Buffer(_)), _) | (_, Self::Scalar(Any::Buffer(_))) => self.to_json() == other.to_json(),
            (Self::Object(_) | Self::List(_), _) | (_, Self::Object(_) | Self::List(_)) => false,
            _ => match (self.as_str(), other.as_str()) {
                (None, None) => self.to_json() == other.to_json(),
                (a, b) => a == b,
            },
        }
    }
}

impl Weight for Datum {
    fn weight(&self) -> usize {
        match self {
            Self::Object(object) => object.weight,
            Self::List(list) => list.weight,
            Self::Scalar(Any::Buffer(bytes)) => VALUE_WEIGHT + bytes.len(),
            other => VALUE_WEIGHT + other.as_str().map_or(0, |text| text.len()),
        }
    }
}

impl DataObject {
    pub fn fields(&self) -> impl Iterator<Item = (&Arc<str>, &Datum)> {
        self.all_fields.iter().filter(|(_, value)| value.is_defined())
    }
}

impl DataList {
    /// The id that names an entry. One that two entries have names neither.
    pub fn id_at(&self, index: usize) -> Option<Arc<str>> {
        self.entries.get(index)?.id().filter(|id| self.with_id(id).is_some())
    }

    pub fn with_id(&self, id: &str) -> Option<usize> {
        *self.ids().get(id)?
    }

    /// The entry that a name in a path stands for.
    pub fn named(&self, name: &str) -> Option<usize> {
        let index = || name.parse().ok().filter(|index| *index < self.entries.len() && !self.has_numeric_ids());
        self.with_id(name).or_else(index)
    }

    /// Whether an entry is named by its id and that id is a number, so that a number in a path is no index.
    pub fn has_numeric_ids(&self) -> bool {
        *self.has_numeric_ids.get_or_init(|| self.ids().keys().any(|id| id.parse::<usize>().is_ok()))
    }

    fn ids(&self) -> &Places<Arc<str>> {
        self.by_id.get_or_init(|| {
            let mut ids = self.places(Datum::id);
            // Beside an entry that goes by its index, a number would be ambiguous.
            if ids.values().flatten().count() < self.entries.len() {
                ids.retain(|id, _| id.parse::<usize>().is_err());
            }
            ids
        })
    }

    pub fn with_item(&self, item: ItemId) -> Option<usize> {
        *self.by_item.get_or_init(|| self.places(Datum::item)).get(&item)?
    }

    /// The entry with this hash, if there is exactly one.
    pub fn with_hash(&self, hash: u64) -> Option<usize> {
        *self.by_hash.get_or_init(|| self.places(|entry| Some(entry.hash()))).get(&hash)?
    }

    fn places<K: Eq + Hash>(&self, key: impl Fn(&Datum) -> Option<K>) -> Places<K> {
        let mut places = Places::default();
        for (index, key) in self.entries.iter().enumerate().filter_map(|(index, entry)| Some((index, key(entry)?))) {
            places.entry(key).and_modify(|place| *place = None).or_insert(Some(index));
        }
        places
    }
}
