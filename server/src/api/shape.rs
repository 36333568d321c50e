//! The parameters and the JSON fields that a request may have, as the OpenAPI file describes them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use crate::common::ApiError;

/// ProseMirror's specs, which apps pass on with fields that mean nothing here, such as `defining`.
const FOREIGN_SCHEMAS: [&str; 3] = ["/NodeType", "/MarkType", "/AttrType"];

pub struct RequestShape {
    /// The names of the query's parameters.
    pub query: Vec<String>,
    pub body: Option<BodyShape>,
}

pub struct BodyShape {
    schema: Value,
    /// What each reference points to.
    named: Map<String, Value>,
}

impl BodyShape {
    pub fn new(schema: Value, named: Map<String, Value>) -> Self {
        Self { schema, named }
    }

    /// For a route that takes no body.
    pub fn without_fields() -> &'static Self {
        static EMPTY: LazyLock<BodyShape> =
            LazyLock::new(|| BodyShape::new(json!({"type": "object", "properties": {}}), Map::new()));
        &EMPTY
    }

    /// The references that point to nothing. Any field would pass there.
    #[cfg(test)]
    pub fn loose_references(&self) -> Vec<String> {
        let text = json!([self.schema, self.named]).to_string();
        let references = text.split("\"$ref\":\"").skip(1).filter_map(|rest| rest.split('"').next());
        references.filter(|reference| !self.named.contains_key(*reference)).map(String::from).collect()
    }

    /// Refuses a field, at any depth, that the description lacks. Types and values are the parser's concern.
    pub fn check(&self, body: &Value) -> Result<(), ApiError> {
        self.check_against(body, &[&self.schema])
    }

    /// A field passes if any of the schemas, or any of their parts or alternatives, has it.
    fn check_against(&self, value: &Value, schemas: &[&Value]) -> Result<(), ApiError> {
        let is_foreign = |path: &str| FOREIGN_SCHEMAS.iter().any(|name| path.ends_with(name));
        if !(value.is_array() || value.is_object())
            || schemas.iter().any(|it| it["$ref"].as_str().is_some_and(is_foreign))
        {
            return Ok(());
        }
        let mut parts = Vec::new();
        schemas.iter().for_each(|schema| self.expand(schema, &mut parts));
        if let Some(items) = value.as_array() {
            let inner = Vec::from_iter(parts.iter().filter_map(|part| part.get("items")));
            return items.iter().try_for_each(|item| self.check_against(item, &inner));
        }
        parts.retain(|part| may_be_object(part));
        let listed = || parts.iter().filter_map(|part| part.get("properties")?.as_object());
        let others = || parts.iter().filter_map(|part| part.get("additionalProperties")).filter(|it| **it != false);
        let is_free = |part: &&Value| part.get("properties").or(part.get("additionalProperties")).is_none();
        if parts.is_empty() || parts.iter().any(is_free) {
            return Ok(());
        }
        for (name, field) in value.as_object().into_iter().flatten() {
            let inner = Vec::from_iter(listed().filter_map(|fields| fields.get(name)).chain(others()));
            if inner.is_empty() {
                return Err(unknown("field", name, listed().flat_map(|fields| fields.keys().map(String::as_str))));
            }
            self.check_against(field, &inner)?;
        }
        Ok(())
    }

    /// Follows references and combinations down to plain schemas.
    fn expand<'a>(&'a self, schema: &'a Value, parts: &mut Vec<&'a Value>) {
        let referred = schema["$ref"].as_str().and_then(|path| self.named.get(path));
        let combined = ["allOf", "oneOf", "anyOf"].into_iter().filter_map(|keyword| schema[keyword].as_array());
        let inner = Vec::from_iter(referred.into_iter().chain(combined.flatten()));
        parts.extend((inner.is_empty() || schema.get("properties").is_some()).then_some(schema));
        inner.into_iter().for_each(|inner| self.expand(inner, parts));
    }
}

fn may_be_object(schema: &Value) -> bool {
    match &schema["type"] {
        Value::Array(types) => types.iter().any(|name| name == "object"),
        name => name.is_null() || name == "object",
    }
}

/// The refusal of a field or a parameter, with those that could have been meant.
pub fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> ApiError {
    let known = Vec::from_iter(BTreeSet::from_iter(known)).join(", ");
    let choice =
        if known.is_empty() { "this route takes none".to_owned() } else { format!("expected one of: {known}") };
    ApiError::invalid_request(format!("unknown {what} `{name:.60}`; {choice}"))
}
