//! The parts of ProseMirror's node and mark specs that decide what is valid, in their JSON form.

use super::expr::Expr;
use super::tables::TableRole;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use utoipa::ToSchema;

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
    /// Needed only where a table's types have other names than Tiptap's or those of prosemirror-tables.
    #[serde(rename = "tableRole", skip_serializing_if = "Option::is_none", deserialize_with = "known_role")]
    pub table_role: Option<TableRole>,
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

/// One type of element in a Lexical or Slate app. A type that yfork knows by its name needs none of the flags.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ElementType {
    /// It stands among text.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub inline: bool,
    /// It holds nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub void: bool,
    /// It holds blocks, and not text.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub container: bool,
    /// The properties that a model may read and set.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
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

impl AttrType {
    /// Checks the type, and what the editors' own nodes assume beyond what their schemas say.
    pub fn fits(&self, owner: &str, name: &str, value: &Value) -> bool {
        let within = |max: u64| value.as_u64().is_some_and(|number| (1..=max).contains(&number));
        let is_cell = || TableRole::by_name(owner).is_some_and(TableRole::is_cell);
        self.allows(value)
            && match (owner, name) {
                ("heading", "level") => within(6),
                (_, "colspan" | "rowspan") if is_cell() => within(u32::MAX.into()),
                (_, "colwidth") if is_cell() => value.is_array(),
                ("numberedListItem", "start") | (_, "previewWidth") => value.is_number(),
                _ => true,
            }
    }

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

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// Extensions make up roles of their own, such as `caption`.
fn known_role<'de, D: Deserializer<'de>>(from: D) -> Result<Option<TableRole>, D::Error> {
    Value::deserialize(from).map(|role| TableRole::deserialize(role).ok())
}

fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(from).map(Some)
}
