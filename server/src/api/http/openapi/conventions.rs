//! What extractors and middleware do for many routes, and so no handler's annotation repeats.

use serde_json::{Map, Value, json};

use crate::assistant::prompt::data;
use crate::assistant::prompt::tools::{self, Markup};

pub fn apply(mut spec: Value) -> Value {
    let components = &mut spec["components"];
    components["securitySchemes"]["token"] = json!({"type": "http", "scheme": "bearer", "bearerFormat": "JWT"});
    // Operations are parsed as they stream in, so the tool's schema is their only type.
    components["schemas"]["Operations"] = tools::edit(Markup::Html).schema;
    data::add_operations(&mut components["schemas"]["Operations"]["properties"]["operations"]);
    let mut paths = Map::new();
    for (path, item) in spec["paths"].as_object().into_iter().flatten() {
        // OpenAPI has no wildcard parameters.
        let (path, mut item) = (path.replace("{*", "{"), item.clone());
        for (method, operation) in item.as_object_mut().into_iter().flatten() {
            let is_repeatable = method == "post" && path.starts_with("/v1/");
            add_parameters(operation, &path, is_repeatable);
            add_failures(operation, &path, is_repeatable);
            allow_empty_body(operation, &spec);
        }
        paths.insert(path, item);
    }
    spec["paths"] = paths.into();
    spec
}

fn add_parameters(operation: &mut Value, path: &str, is_repeatable: bool) {
    let segments = path.split('/');
    let in_path = segments.clone().zip(segments.skip(1)).filter_map(|(collection, segment)| {
        let name = segment.strip_prefix('{')?.strip_suffix('}')?;
        let about = match name {
            "doc" => "The document's name, percent-encoded.".into(),
            _ => format!("The {}'s id.", collection.trim_end_matches('s')),
        };
        let schema = json!({"type": "string", "minLength": 1});
        Some(json!({"name": name, "in": "path", "required": true, "description": about, "schema": schema}))
    });
    let key = is_repeatable.then(|| {
        let about = "A request that repeats a key within 24 hours gets the first answer, and is not done again.";
        let schema = json!({"type": "string", "minLength": 1, "maxLength": 255});
        json!({"name": "Idempotency-Key", "in": "header", "description": about, "schema": schema})
    });
    let own = operation["parameters"].as_array().into_iter().flatten().cloned();
    operation["parameters"] = in_path.chain(own).chain(key).collect();
}

/// A status that the handler describes itself is left as it is.
fn add_failures(operation: &mut Value, path: &str, is_repeatable: bool) {
    if operation.get("security").is_some() {
        return;
    }
    let reads_body = is_repeatable || operation.get("requestBody").is_some();
    let has_input = reads_body || path.starts_with("/v1/") || operation["parameters"] != json!([]);
    let is_in_document = path.contains("{doc}") || path.contains("{id}");
    let failures = [
        ("400", has_input, "A parameter or a field is unknown or malformed"),
        ("401", true, "The token is missing, invalid, expired or revoked"),
        ("403", is_in_document, "The token does not allow this"),
        ("404", is_in_document, "Something that the request names is not there"),
        ("408", reads_body, "The body paused for too long"),
        ("413", reads_body, "Over the limit that the message names"),
        ("422", is_repeatable, "`idempotency_mismatch`: the key was used for a different request"),
        ("500", true, "Stored data is damaged, or the server has a fault"),
        ("503", true, "Try again later"),
    ];
    let Some(responses) = operation["responses"].as_object_mut() else { return };
    let content = json!({"application/json": {"schema": {"$ref": "#/components/schemas/Failure"}}});
    for (status, _, about) in failures.into_iter().filter(|(_, applies, _)| *applies) {
        responses.entry(status).or_insert_with(|| json!({"description": about, "content": content}));
    }
    responses.sort_keys();
}

/// An empty body reads as `{}`, so one is needed only if its type has a required field.
fn allow_empty_body(operation: &mut Value, spec: &Value) {
    let reference = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].as_str();
    if let Some(schema) = reference.and_then(|reference| spec.pointer(reference.trim_start_matches('#'))) {
        operation["requestBody"]["required"] = schema.get("required").is_some().into();
    }
}
