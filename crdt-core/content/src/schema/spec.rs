//! A schema's JSON form: the parts of ProseMirror's node and mark specs that decide what is valid.

use super::expr::Expr;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};
use std::borrow::Cow;
use std::collections::BTreeMap;
use utoipa::openapi::{self, RefOr};
use utoipa::{PartialSchema, ToSchema};

/// The most node types, mark types, and attributes of one type, that a schema holds.
pub(super) const MAX_TYPES: usize = 256;

/// An editor's node and mark types.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(examples(json!({
    "nodes": {"doc": {"content": "paragraph+"}, "paragraph": {"content": "text*"}, "text": {}},
    "marks": {"bold": {}},
})))]
pub(super) struct Spec {
    #[serde(default = "default_top_node")]
    pub top_node: String,
    pub nodes: BTreeMap<String, NodeType>,
    /// In the editor's order, which is the order of marks in its JSON.
    #[serde(default, serialize_with = "write_marks", deserialize_with = "read_marks")]
    #[schema(value_type = BTreeMap<String, MarkType>)]
    pub marks: Vec<(String, MarkType)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trailing_paragraph: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unique_ids: Option<Vec<String>>,
    /// Types were taken out, so a content expression may name some that are missing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub narrowed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct NodeType {
    #[serde(skip_serializing_if = "Expr::is_empty", deserialize_with = "or_default")]
    #[schema(value_type = String)]
    pub content: Expr,
    #[serde(skip_serializing_if = "String::is_empty", deserialize_with = "or_default")]
    pub group: String,
    #[serde(skip_serializing_if = "std::ops::Not::not", deserialize_with = "or_default")]
    pub inline: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not", deserialize_with = "or_default")]
    pub code: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marks: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "or_default")]
    #[schema(value_type = BTreeMap<String, AttrType>)]
    pub attrs: AttrTypes,
    /// The type is known only from examples, so further examples widen it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub learned: bool,
    /// Derived: the content is text and inline nodes.
    #[serde(skip)]
    pub holds_inline: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct MarkType {
    #[serde(skip_serializing_if = "String::is_empty", deserialize_with = "or_default")]
    pub group: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excludes: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "or_default")]
    #[schema(value_type = BTreeMap<String, AttrType>)]
    pub attrs: AttrTypes,
}

pub type AttrTypes = BTreeMap<String, AttrType>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct AttrType {
    /// Absent for JavaScript's `undefined`, which JSON leaves out.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub default: Option<Value>,
    /// The allowed JavaScript types, as in `number|null`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validate: Option<String>,
}

impl PartialSchema for super::Schema {
    fn schema() -> RefOr<openapi::Schema> {
        Spec::schema()
    }
}

impl ToSchema for super::Schema {
    fn name() -> Cow<'static, str> {
        "EditorSchema".into()
    }

    fn schemas(schemas: &mut Vec<(String, RefOr<openapi::Schema>)>) {
        Spec::schemas(schemas);
    }
}

impl AttrType {
    /// Whether `value` has the declared type, or else the type of the default.
    pub fn allows(&self, value: &Value) -> bool {
        match (&self.validate, &self.default) {
            (Some(types), _) => types.split('|').any(|name| name.trim() == type_of(value)),
            (None, None | Some(Value::Null)) => true,
            (None, Some(default)) => value.is_null() || type_of(default) == type_of(value),
        }
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) | Value::Object(_) => "object",
    }
}

/// Whether a type with this name and these groups is what `wanted` refers to.
pub(super) fn answers_to(name: &str, groups: &str, wanted: &str) -> bool {
    name == wanted || groups.split_ascii_whitespace().any(|group| group == wanted)
}

impl Spec {
    pub fn validate(&self) -> Result<(), String> {
        let attrs = self.nodes.values().map(|node| node.attrs.len()).chain(self.marks.iter().map(|m| m.1.attrs.len()));
        if attrs.chain([self.nodes.len(), self.marks.len()]).any(|count| count > MAX_TYPES) {
            return Err(format!(
                "a schema may have {MAX_TYPES} nodes, {MAX_TYPES} marks and {MAX_TYPES} attributes on each"
            ));
        }
        if let Some(name) = [&self.top_node, "text"].into_iter().find(|name| !self.nodes.contains_key(*name)) {
            return Err(format!("the schema lacks the node type \"{name}\""));
        }
        for (name, node) in self.nodes.iter().filter(|_| !self.narrowed) {
            if let Some(missing) = node.content.names().find(|wanted| self.members(wanted).next().is_none()) {
                return Err(format!("the content of \"{name}\" names \"{missing}\", which is no node type or group"));
            }
        }
        Ok(())
    }

    /// Computes the fields that follow from the others.
    pub fn derive(&mut self) {
        let is_inline = |wanted: &str| self.members(wanted).any(|(name, node)| node.inline || name == "text");
        let flags: Vec<bool> =
            self.nodes.values().map(|node| node.content.names().next().is_some_and(is_inline)).collect();
        self.nodes.values_mut().zip(flags).for_each(|(node, flag)| node.holds_inline = flag);
    }

    pub fn members(&self, wanted: &str) -> impl Iterator<Item = (&String, &NodeType)> {
        self.nodes.iter().filter(move |(name, node)| answers_to(name, &node.group, wanted))
    }
}

fn default_top_node() -> String {
    "doc".to_owned()
}

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(from).map(Some)
}

fn read_marks<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<(String, MarkType)>, D::Error> {
    let read = |(name, spec)| Ok((name, MarkType::deserialize(spec).map_err(de::Error::custom)?));
    Map::deserialize(from)?.into_iter().map(read).collect()
}

fn write_marks<S: Serializer>(marks: &[(String, MarkType)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(marks.iter().map(|(name, mark)| (name, mark)))
}
