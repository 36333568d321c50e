//! What reading one source has lost, and how much more it may allocate.

use super::{Attrs, ContentError, MAX_NODES, mark_name};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use utoipa::ToSchema;

const MAX_KINDS: usize = 64;
/// Twice the default limit of a document, whose update holds these copies.
const MAX_ALLOWANCE: usize = 128 << 20;

/// A kind of content that was left out or simplified.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Dropped {
    /// What it was and what became of it, such as `video (kept as a link)`.
    pub what: String,
    /// How often it occurred.
    pub count: usize,
}

pub(super) struct Tally {
    dropped: BTreeMap<String, usize>,
    /// Bytes left for copies. Every span repeats the marks around it, so a small source could encode as a huge update.
    allowance: Option<usize>,
    /// How many attributes the marks have so far. Each takes the memory of a node.
    mark_attrs: usize,
}

impl Tally {
    pub fn new(source: &str) -> Self {
        Self {
            dropped: BTreeMap::new(),
            allowance: Some(((4 << 20) + 32 * source.len()).min(MAX_ALLOWANCE)),
            mark_attrs: 0,
        }
    }

    /// A tally that adds to an earlier one, of a source that has been found affordable.
    pub fn continuing(dropped: Vec<Dropped>) -> Self {
        Self {
            dropped: dropped.into_iter().map(|it| (it.what, it.count)).collect(),
            allowance: Some(MAX_ALLOWANCE),
            mark_attrs: 0,
        }
    }

    pub fn lose(&mut self, what: impl Into<String>) {
        let what = what.into();
        let listed = self.dropped.len() < MAX_KINDS || self.dropped.contains_key(&what);
        *self.dropped.entry(if listed { what } else { "other content".to_owned() }).or_default() += 1;
    }

    pub fn lose_mark(&mut self, key: &str) {
        self.lose(format!("{:.60} formatting (kept as text)", mark_name(key)));
    }

    /// Whether there is room for `bytes` more. If not, the read has failed.
    pub fn spend(&mut self, bytes: usize) -> bool {
        self.allowance = self.allowance.and_then(|left| left.checked_sub(bytes));
        self.allowance.is_some()
    }

    /// Whether there is room for a new mark with these attributes. If not, the read has failed.
    pub fn count_mark(&mut self, attrs: &Value) -> bool {
        self.mark_attrs += attrs.as_object().map_or(0, |attrs| attrs.len());
        self.mark_attrs <= MAX_NODES
    }

    /// Copies marks or attributes, unless the read has failed.
    pub fn copy(&mut self, map: &Attrs) -> Attrs {
        let is_counted = map.is_shared() || map.values().all(|value| self.count_mark(value));
        let affordable = is_counted && self.allowance.is_some() && self.spend(entries_size(map));
        if affordable { map.clone() } else { Attrs::new() }
    }

    pub fn close(self) -> Result<Vec<Dropped>, ContentError> {
        if self.mark_attrs > MAX_NODES {
            return Err(ContentError::TooManyNodes(MAX_NODES));
        }
        self.allowance.ok_or(ContentError::TooLarge)?;
        Ok(self.into_dropped())
    }

    pub fn into_dropped(self) -> Vec<Dropped> {
        self.dropped.into_iter().map(|(what, count)| Dropped { what, count }).collect()
    }
}

fn entries_size<'a>(entries: impl IntoIterator<Item = (&'a String, &'a Value)>) -> usize {
    entries.into_iter().map(|(key, value)| key.len() + size(value)).sum()
}

fn size(value: &Value) -> usize {
    8 + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(entries) => entries_size(entries),
        _ => 0,
    }
}
