//! The map that attributes and marks are kept in.

use litemap::LiteMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// How many maps a pool remembers.
const POOL_SIZE: usize = 16;

static EMPTY: LiteMap<String, Value> = LiteMap::new();

/// JSON values by name, in a sorted vector. Clones share it until one of them is changed, since most cells of a table
/// and most spans of a text have the same ones.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "BTreeMap<String, Value>")]
pub struct Attrs(Option<Arc<LiteMap<String, Value>>>);

impl Attrs {
    /// An empty map, which allocates nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Not generic, so that the binary has one copy of the sort and not one for each kind of iterator.
    fn sorted(entries: Vec<(String, Value)>) -> Self {
        Self((!entries.is_empty()).then(|| Arc::new(LiteMap::from_iter(entries))))
    }

    /// Removes the entries that `keep` refuses. A map that loses none stays shared.
    pub fn retain(&mut self, mut keep: impl FnMut(&String, &Value) -> bool) {
        let Some(first) = self.iter().position(|(name, value)| !keep(name, value)) else { return };
        let kept =
            self.iter().enumerate().filter(|(at, (name, value))| *at < first || (*at > first && keep(name, value)));
        *self = kept.map(|(_, (name, value))| (name.clone(), value.clone())).collect();
    }

    /// Whether a clone of this map is alive.
    pub(crate) fn is_shared(&self) -> bool {
        self.0.as_ref().is_some_and(|map| Arc::strong_count(map) > 1)
    }

    /// Takes an entry out. A map that lacks it stays shared.
    pub fn remove(&mut self, name: &str) -> Option<Value> {
        self.contains_key(name).then(|| self.deref_mut().remove(name))?
    }
}

/// Lets equal maps that were made one by one share their memory.
#[derive(Debug, Default)]
pub struct AttrsPool(Vec<Attrs>);

impl AttrsPool {
    /// A recent map that equals `attrs`, or else `attrs` itself.
    pub fn share(&mut self, attrs: Attrs) -> Attrs {
        if attrs.is_empty() {
            return Attrs::new();
        }
        let at = self.0.iter().position(|known| is_spelled_alike(known, &attrs)).unwrap_or_else(|| {
            self.0.truncate(POOL_SIZE - 1);
            self.0.push(attrs);
            self.0.len() - 1
        });
        self.0[..=at].rotate_right(1);
        self.0[0].clone()
    }
}

/// Compares objects in the order of their keys, since `==` would hash each key. Values differ more often than keys.
fn is_spelled_alike(a: &Attrs, b: &Attrs) -> bool {
    let is_alike = |a: &Value, b: &Value| match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.values().eq(b.values()) && a.keys().eq(b.keys())
        }
        _ => a == b,
    };
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && is_alike(a.1, b.1))
}

impl fmt::Debug for Attrs {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        to.debug_map().entries(self).finish()
    }
}

/// The characters of a span share its marks, and are compared one by one.
impl PartialEq for Attrs {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq::<LiteMap<_, _>>(&**self, &**other) || **self == **other
    }
}

impl Deref for Attrs {
    type Target = LiteMap<String, Value>;

    fn deref(&self) -> &Self::Target {
        self.0.as_deref().unwrap_or(&EMPTY)
    }
}

impl DerefMut for Attrs {
    fn deref_mut(&mut self) -> &mut Self::Target {
        Arc::make_mut(self.0.get_or_insert_with(|| Arc::new(LiteMap::with_capacity(1))))
    }
}

/// Always as an object, where `LiteMap` writes an empty array.
impl Serialize for Attrs {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self)
    }
}

impl From<BTreeMap<String, Value>> for Attrs {
    fn from(map: BTreeMap<String, Value>) -> Self {
        map.into_iter().collect()
    }
}

impl FromIterator<(String, Value)> for Attrs {
    fn from_iter<I: IntoIterator<Item = (String, Value)>>(entries: I) -> Self {
        Self::sorted(Vec::from_iter(entries))
    }
}

impl IntoIterator for Attrs {
    type Item = (String, Value);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.map(Arc::unwrap_or_clone).unwrap_or_default().into_iter()
    }
}

impl<'a> IntoIterator for &'a Attrs {
    type Item = (&'a String, &'a Value);
    type IntoIter = <&'a LiteMap<String, Value> as IntoIterator>::IntoIter;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// Whether an attribute is a layout's own note, such as `$id`. No schema has it, so no writer sees or changes it.
pub fn is_private(attribute: &str) -> bool {
    attribute.starts_with('$')
}
