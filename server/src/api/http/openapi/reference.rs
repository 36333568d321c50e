//! An OpenAPI file as one HTML page, with no script. The templates escape all that comes from the file.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value;
use sha2::{Digest, Sha256};

const STYLE: &str = include_str!("reference.css");

/// The page may use its own style sheet, and nothing else.
pub fn policy() -> String {
    let hash = BASE64_STANDARD.encode(Sha256::digest(STYLE));
    format!(
        "default-src 'none'; style-src 'sha256-{hash}'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
}

pub fn render(spec: &Value) -> String {
    let title = format!("{} API", text(&spec["info"]["title"]));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                nav {
                    @for tag in items(&spec["tags"]) { a href={ "#" (text(&tag["name"])) } { (text(&tag["name"])) } }
                    a href="#Types" { "Types" }
                    a href="openapi.json" { "openapi.json" }
                }
                main {
                    h1 { (title) " " small { (text(&spec["info"]["version"])) } }
                    p { (about(&spec["info"])) }
                    @for tag in items(&spec["tags"]) { (group(spec, tag)) }
                    h2 id="Types" { "Types" }
                    p { "A field that ends in " code { "?" } " may be left out." }
                    @for (name, schema) in entries(&spec["components"]["schemas"]) {
                        h3 id={ "type-" (name) } { (name) }
                        p { (about(schema)) }
                        div { (shape(schema)) }
                    }
                }
            }
        }
    };
    page.into_string()
}

fn group(spec: &Value, tag: &Value) -> Markup {
    html! {
        h2 id=(text(&tag["name"])) { (text(&tag["name"])) }
        p { (about(tag)) }
        @for (path, item) in entries(&spec["paths"]) {
            @for (method, operation) in entries(item).filter(|(_, operation)| operation["tags"][0] == tag["name"]) {
                details {
                    summary {
                        b { (method.to_uppercase()) } " " code { (path) } " " span { (text(&operation["summary"])) }
                    }
                    (details(operation))
                }
            }
        }
    }
}

fn details(operation: &Value) -> Markup {
    html! {
        p { (about(operation)) }
        table {
            @for parameter in items(&operation["parameters"]) {
                @let kind = html! { (text(&parameter["in"])) ": " (shape(&parameter["schema"])) };
                (row(text(&parameter["name"]), parameter, kind))
            }
            @if let Some(body) = operation.get("requestBody") { (row("Body", body, media(body))) }
            @for (status, response) in entries(&operation["responses"]) { (row(status, response, media(response))) }
        }
    }
}

fn row(name: &str, subject: &Value, kind: Markup) -> Markup {
    html! { tr { th scope="row" { (name) } td { (kind) } td { (about(subject)) } } }
}

fn media(body: &Value) -> Markup {
    html! {
        @for (media_type, content) in entries(&body["content"]) {
            div { (media_type) @if content["schema"].get("$ref").is_some() { " " (shape(&content["schema"])) } }
        }
    }
}

fn shape(schema: &Value) -> Markup {
    let choices = schema.get("oneOf").or(schema.get("anyOf"));
    html! {
        @if let Some((_, name)) = text(&schema["$ref"]).rsplit_once('/') {
            a href={ "#type-" (name) } { (name) }
        } @else if let Some(choices) = choices {
            (joined(items(choices).map(shape), " or "))
        } @else if let Some(parts) = schema.get("allOf") {
            (joined(items(parts).map(shape), " and "))
        } @else if let Some(values) = schema.get("enum") {
            (joined(items(values).map(|value| html! { code { (text(value)) } }), ", "))
        } @else if let Some(properties) = schema.get("properties") {
            table {
                @for (name, property) in entries(properties) {
                    @let is_required = items(&schema["required"]).any(|required| required == name);
                    (row(&format!("{name}{}", if is_required { "" } else { "?" }), property, shape(property)))
                }
            }
        } @else if let Some(item) = schema.get("items") {
            "list of " (shape(item))
        } @else if schema["additionalProperties"].is_object() {
            "map of " (shape(&schema["additionalProperties"]))
        } @else if schema["type"].is_array() {
            (joined(items(&schema["type"]).map(|name| html! { (text(name)) }), " or "))
        } @else {
            (schema["type"].as_str().unwrap_or("any"))
        }
    }
}

/// A description, in which backticks mark code.
fn about(subject: &Value) -> Markup {
    html! {
        @for (index, part) in text(&subject["description"]).split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn joined(parts: impl Iterator<Item = Markup>, separator: &str) -> Markup {
    html! { @for (index, part) in parts.enumerate() { @if index > 0 { (separator) } (part) } }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn markup_in_the_file_stays_text() {
        let markup = "\"><img>`<img>`";
        let operation = json!({"tags": [markup], "summary": markup, "responses": {markup: {"description": markup}}});
        let page = super::render(&json!({
            "info": {"title": markup, "description": markup},
            "tags": [{"name": markup}],
            "paths": {markup: {"get": operation}},
            "components": {"schemas": {markup: {"properties": {markup: {"enum": [markup]}}}}},
        }));
        assert!(page.contains("&quot;&gt;&lt;img&gt;<code>&lt;img&gt;</code>"));
        assert!(!page.contains("<img"));
    }
}
