//! Nodes as JSON. A document states every attribute, and a block only those that a reader could not guess.

use crate::schema::AttrTypes;
use crate::{Child, Node, Schema, Scope, attrs, mark_name};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;
use std::collections::BTreeMap;

pub(crate) fn write(node: &Node, schema: &Schema, scope: Scope) -> String {
    serde_json::to_string(&Written { item: node, schema, scope }).expect("all keys are strings")
}

struct Written<'a, T: ?Sized> {
    item: &'a T,
    schema: &'a Schema,
    scope: Scope,
}

impl<'a, T: ?Sized> Written<'a, T> {
    fn part<U: ?Sized>(&self, item: &'a U) -> Written<'a, U> {
        Written { item, schema: self.schema, scope: self.scope }
    }
}

/// Own attributes over the defaults.
fn complete<'a>(
    types: Option<&'a AttrTypes>,
    own: impl Iterator<Item = (&'a String, &'a Value)>,
) -> BTreeMap<&'a str, &'a Value> {
    let defaults = types.into_iter().flatten().filter_map(|(name, attr)| Some((name, attr.default.as_ref()?)));
    defaults.chain(own).map(|(name, value)| (name.as_str(), value)).collect()
}

impl Serialize for Written<'_, Node> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self { item: node, schema, scope } = *self;
        let attrs = match scope {
            Scope::Block => attrs::of_node(node, schema).into_iter().collect(),
            Scope::Document => {
                let own = node.attrs.iter().filter(|(_, value)| !value.is_null());
                complete(schema.node(&node.name).map(|kind| &kind.attrs), own)
            }
        };
        let mut map = to.serialize_map(None)?;
        map.serialize_entry("type", &node.name)?;
        if !attrs.is_empty() {
            map.serialize_entry("attrs", &attrs)?;
        }
        if !node.children.is_empty() {
            map.serialize_entry("content", &node.children.iter().map(|child| self.part(child)).collect::<Vec<_>>())?;
        }
        map.end()
    }
}

#[derive(Serialize)]
struct WrittenMark<'a> {
    r#type: &'a str,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    attrs: BTreeMap<&'a str, &'a Value>,
}

impl Serialize for Written<'_, Child> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let span = match self.item {
            Child::Element(node) => return self.part(node).serialize(to),
            Child::Text(span) => span,
        };
        let marks = span.marks.iter().map(|(key, value)| WrittenMark {
            r#type: mark_name(key),
            attrs: match self.scope {
                Scope::Block => attrs::of_mark(key, value, self.schema).into_iter().collect(),
                Scope::Document => {
                    complete(self.schema.mark(key).map(|kind| &kind.attrs), value.as_object().into_iter().flatten())
                }
            },
        });
        let mut marks: Vec<WrittenMark<'_>> = marks.collect();
        // The keys of overlapping marks are hashes, so their values give a steadier order.
        marks.sort_by_cached_key(|mark| {
            let rank = self.schema.mark_names().take_while(|name| *name != mark.r#type).count();
            (rank, mark.attrs.values().next().copied().and_then(Value::as_str))
        });
        let mut map = to.serialize_map(None)?;
        map.serialize_entry("type", "text")?;
        if !marks.is_empty() {
            map.serialize_entry("marks", &marks)?;
        }
        map.serialize_entry("text", &span.text)?;
        map.end()
    }
}
