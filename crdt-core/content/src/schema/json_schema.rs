//! The JSON Schema of a document of data. It never fetches anything: each `$ref` points into the schema itself.

use boon::{Compiler, ErrorKind, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use serde_json::Value;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

const URL: &str = "yfork:///schema.json";
const MAX_BYTES: usize = 256 << 10;
/// A check may apply this many subschemas to each value on average. Nested alternatives can ask for exponentially many.
const STEPS_PER_VALUE: usize = 500;
const SPARE_STEPS: usize = 50_000;
/// How many subschemas may apply to one value through each other. Only a cycle of references has more.
const MAX_CHAIN: usize = 32;
const MAX_FAULTS_TOLD: usize = 3;
const MAX_FAULT_CHARS: usize = 300;

/// A compiled schema. Cloning is cheap.
#[derive(Clone)]
pub struct JsonSchema(Arc<CompiledSchema>);

struct CompiledSchema {
    source: Value,
    schemas: Schemas,
    root: SchemaIndex,
}

/// The subschemas that describe one place in a document.
#[derive(Clone)]
pub struct SchemaPlace<'a> {
    root: &'a Value,
    applying: Vec<&'a Value>,
}

impl JsonSchema {
    /// Whether JSON that was sent as a schema is a JSON Schema, as opposed to an editor's list of node types.
    pub fn is_meant(json: &Value) -> bool {
        let keywords =
            ["$schema", "$ref", "type", "properties", "patternProperties", "additionalProperties", "required"];
        let combines = ["allOf", "anyOf", "oneOf"];
        json.get("nodes").is_none() && keywords.iter().chain(&combines).any(|key| json.get(key).is_some())
    }

    /// Compiles a schema of any draft from 4 to 2020-12, which is the default.
    pub fn new(source: Value) -> Result<Self, String> {
        if source.to_string().len() > MAX_BYTES {
            return Err(format!("a JSON Schema may have {} KiB", MAX_BYTES >> 10));
        }
        check_references(&source, &source, false)?;
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let invalid = |error| format!("the JSON Schema is not valid: {:.600}", format!("{error:#}"));
        compiler.add_resource(URL, source.clone()).map_err(invalid)?;
        let root = compiler.compile(URL, &mut schemas).map_err(invalid)?;
        Ok(Self(Arc::new(CompiledSchema { source, schemas, root })))
    }

    pub fn source(&self) -> &Value {
        &self.0.source
    }

    /// The place of the whole document.
    pub fn top(&self) -> SchemaPlace<'_> {
        SchemaPlace::new(self.source(), [self.source()])
    }

    /// Refuses `after` if it breaks a rule more often than `before` did, so that a document which people have made
    /// invalid can still be edited. Values that are `unjudged_depth` steps down are not judged.
    pub fn check_change(&self, before: &Value, after: &Value, unjudged_depth: Option<usize>) -> Result<(), String> {
        let mut faults = self.faults(after, unjudged_depth)?;
        if faults.is_empty() {
            return Ok(());
        }
        let mut known: HashMap<String, usize> = HashMap::new();
        self.faults(before, unjudged_depth)?.into_iter().for_each(|(rule, _)| *known.entry(rule).or_default() += 1);
        faults.retain(|(rule, _)| known.get_mut(rule).filter(|left| **left > 0).map(|left| *left -= 1).is_none());
        let told = Vec::from_iter(faults.into_iter().take(MAX_FAULTS_TOLD).map(|(_, message)| message));
        if told.is_empty() { Ok(()) } else { Err(told.join("; ")) }
    }

    /// For each fault: the rule and how it is broken, and a message that also says where.
    fn faults(&self, value: &Value, unjudged_depth: Option<usize>) -> Result<Vec<(String, String)>, String> {
        let mut steps = SPARE_STEPS + STEPS_PER_VALUE * count_values(value);
        spend(self.source(), self.source(), value, 0, &mut steps)
            .ok_or("it takes too many steps to check; nest fewer alternatives, or remove a cycle of $ref")?;
        let mut faults = Vec::new();
        if let Err(error) = self.0.schemas.validate(value, self.0.root) {
            collect_faults(&error, unjudged_depth, &mut faults);
        }
        Ok(faults)
    }
}

fn collect_faults(error: &ValidationError, unjudged_depth: Option<usize>, faults: &mut Vec<(String, String)>) {
    let is_judged = Some(error.instance_location.tokens.len()) != unjudged_depth;
    let is_choice = matches!(error.kind, ErrorKind::AnyOf | ErrorKind::OneOf(_) | ErrorKind::Contains);
    if !error.causes.is_empty() && !is_choice {
        error.causes.iter().for_each(|cause| collect_faults(cause, unjudged_depth, faults));
    } else if is_judged {
        let mut reasons = Vec::new();
        error.causes.iter().take(MAX_FAULTS_TOLD).for_each(|cause| collect_faults(cause, None, &mut reasons));
        let reasons = String::from_iter(reasons.iter().map(|(_, message)| format!(" ({message})")));
        let message = format!("at \"{}\": {}{reasons}", error.instance_location, error.kind);
        faults.push((format!("{} {}", error.schema_url, error.kind), format!("{message:.MAX_FAULT_CHARS$}")));
    }
}

fn count_values(value: &Value) -> usize {
    1 + children(value).map(|(_, child)| count_values(child)).sum::<usize>()
}

fn children(value: &Value) -> impl Iterator<Item = (Option<&str>, &Value)> {
    let fields = value.as_object().into_iter().flatten().map(|(key, field)| (Some(key.as_str()), field));
    fields.chain(value.as_array().into_iter().flatten().map(|entry| (None, entry)))
}

/// Counts at least the subschemas that a check applies. None if that is more than `steps`.
fn spend(root: &Value, schema: &Value, value: &Value, chain: usize, steps: &mut usize) -> Option<()> {
    *steps = steps.checked_sub(1).filter(|_| chain < MAX_CHAIN)?;
    let tests = ["not", "if", "propertyNames"].into_iter().filter_map(|key| schema.get(key));
    beside(root, schema).chain(tests).try_for_each(|other| spend(root, other, value, chain + 1, steps))?;
    let mut below = children(value).flat_map(|(key, child)| beneath(schema, key).map(move |inner| (inner, child)));
    below.try_for_each(|(inner, child)| spend(root, inner, child, 0, steps))
}

/// The subschemas that may describe the same value.
fn beside<'a>(root: &'a Value, schema: &'a Value) -> impl Iterator<Item = &'a Value> {
    let lists =
        ["allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies"].into_iter().filter_map(|key| schema.get(key));
    let single = ["then", "else"].into_iter().filter_map(|key| schema.get(key));
    let referred = schema.get("$ref").and_then(|reference| resolve(root, reference.as_str()?));
    referred.into_iter().chain(lists.flat_map(children).map(|(_, inner)| inner)).chain(single)
}

/// The subschemas that may describe a field, or without a key an entry.
fn beneath<'a>(schema: &'a Value, key: Option<&str>) -> impl Iterator<Item = &'a Value> + use<'a> {
    let named = key.and_then(|key| schema.get("properties")?.get(key));
    let (single, many): (&[&str], &[&str]) = match (key, named) {
        (Some(_), Some(_)) => (&[], &["patternProperties"]),
        (Some(_), None) => (&["additionalProperties", "unevaluatedProperties"], &["patternProperties"]),
        (None, _) => (&["items", "additionalItems", "unevaluatedItems", "contains"], &["prefixItems"]),
    };
    let single = single.iter().filter_map(move |key| schema.get(key));
    // Before 2020-12, `items` may be a list.
    let single = single.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    let many = many.iter().filter_map(move |key| schema.get(key)).flat_map(children).map(|(_, inner)| inner);
    named.into_iter().chain(single).chain(many)
}

fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

/// `is_embedded` says that an `$id` around `schema` has made it another document.
fn check_references(root: &Value, schema: &Value, is_embedded: bool) -> Result<(), String> {
    let has_id = || ["$id", "id"].iter().any(|key| schema[key].as_str().is_some_and(|id| !id.starts_with('#')));
    let is_embedded = is_embedded || (!std::ptr::eq(root, schema) && has_id());
    children(schema).try_for_each(|(key, child)| match (key, child.as_str()) {
        (Some("$ref"), Some(reference)) if !is_embedded && resolve(root, reference).is_some() => Ok(()),
        (Some(key @ ("$ref" | "$dynamicRef" | "$recursiveRef")), Some(reference)) => Err(format!(
            "the {key} \"{reference:.100}\" is not a JSON Pointer into this schema, such as #/$defs/node; nothing else is followed"
        )),
        _ => check_references(root, child, is_embedded),
    })
}

impl<'a> SchemaPlace<'a> {
    fn new(root: &'a Value, schemas: impl IntoIterator<Item = &'a Value>) -> Self {
        let (mut applying, mut next) = (Vec::from_iter(schemas), 0);
        while let Some(schema) = applying.get(next).filter(|_| applying.len() < STEPS_PER_VALUE) {
            let more = beside(root, schema).filter(|other| !applying.iter().any(|known| std::ptr::eq(*known, *other)));
            applying.extend(Vec::from_iter(more));
            next += 1;
        }
        Self { root, applying }
    }

    /// The place of a field, or without a key of an entry.
    pub fn child(&self, key: Option<&str>) -> Self {
        Self::new(self.root, self.applying.iter().flat_map(|schema| beneath(schema, key)).take(STEPS_PER_VALUE))
    }

    /// What the first subschema that has a keyword says.
    pub fn keyword(&self, keyword: &str) -> Option<&'a Value> {
        self.applying.iter().find_map(|schema| schema.get(keyword))
    }
}

impl PartialEq for JsonSchema {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.source() == other.source()
    }
}

impl fmt::Debug for JsonSchema {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        self.source().fmt(to)
    }
}
