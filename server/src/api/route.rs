//! A handler together with its description, so that the OpenAPI file cannot miss one.

use std::sync::OnceLock;

use axum::routing::{MethodFilter, MethodRouter};
use serde_json::{Map, Value, json};
use utoipa::__dev::{SchemaReferences, Tags};
use utoipa::openapi::path::Operation;
use utoipa::openapi::{HttpMethod, RefOr, Schema};
use utoipa_axum::PathItemExt;

use super::shape::{BodyShape, RequestShape};
use super::state::AppState;

pub type Schemas = Vec<(String, RefOr<Schema>)>;
type Describe = Box<dyn Fn() -> Operation + Send + Sync>;

/// The route of a handler that has a `#[utoipa::path]`.
macro_rules! route {
    ($module:ident::$handler:ident) => {
        utoipa_axum::paste!($crate::api::route::Route::of::<$module::[<__path_ $handler>]>(|method| {
            axum::routing::on(method, $module::$handler)
        }))
    };
    ($handler:ident) => {
        $crate::api::route::route!(self::$handler)
    };
}
pub(crate) use route;

/// Describing all routes takes as long as the rest of a start, so each is described only when that is needed.
pub struct Route {
    pub path: String,
    pub method: HttpMethod,
    pub handler: MethodRouter<AppState>,
    /// None if it is no part of the API.
    pub describe: Option<Describe>,
    /// Adds the named types that the description refers to.
    pub add_schemas: fn(&mut Schemas),
    request: OnceLock<Option<RequestShape>>,
}

impl Route {
    pub fn of<P>(handler: fn(MethodFilter) -> MethodRouter<AppState>) -> Self
    where
        P: utoipa::Path + Tags<'static> + SchemaReferences + 'static,
    {
        let describe = Box::new(|| with_tags(P::operation(), P::tags()));
        Self::new(P::path(), P::methods().remove(0), handler, Some(describe), P::schemas)
    }

    fn new(
        path: String,
        method: HttpMethod,
        handler: fn(MethodFilter) -> MethodRouter<AppState>,
        describe: Option<Describe>,
        add_schemas: fn(&mut Schemas),
    ) -> Self {
        let handler = handler(method.to_method_filter());
        Self { path, method, handler, describe, add_schemas, request: OnceLock::new() }
    }

    /// A GET that the OpenAPI file leaves out.
    pub fn unlisted(path: &str, handler: MethodRouter<AppState>) -> Self {
        let (path, method) = (path.to_owned(), HttpMethod::Get);
        Self { path, method, handler, describe: None, add_schemas: |_| {}, request: OnceLock::new() }
    }

    #[cfg(feature = "page")]
    pub fn described_by(self, describe: Describe) -> Self {
        Self { describe: Some(describe), ..self }
    }

    pub fn map(self, change: impl FnOnce(MethodRouter<AppState>) -> MethodRouter<AppState>) -> Self {
        Self { handler: change(self.handler), ..self }
    }

    /// What its requests may hold. None for a socket, and for a route with no description.
    pub fn request(&self) -> Option<&RequestShape> {
        self.request.get_or_init(|| self.describe_request()).as_ref()
    }

    fn describe_request(&self) -> Option<RequestShape> {
        let operation = json!(self.describe.as_ref()?());
        if operation["responses"].get("101").is_some() {
            return None;
        }
        let parameters = operation["parameters"].as_array().into_iter().flatten();
        let query = parameters.filter(|it| it["in"] == "query").filter_map(|it| it["name"].as_str().map(String::from));
        let body = operation.get("requestBody").map(|body| {
            let (schema, mut all, mut named) = (&body["content"]["application/json"]["schema"], Vec::new(), Map::new());
            (self.add_schemas)(&mut all);
            add_referred(schema, &all, &mut named);
            BodyShape::new(schema.clone(), named)
        });
        Some(RequestShape { query: query.collect(), body })
    }
}

fn with_tags(mut operation: Operation, tags: Vec<&str>) -> Operation {
    tags.into_iter().for_each(|tag| operation.tags.get_or_insert_default().push(tag.to_owned()));
    operation
}

/// Adds the types that `schema` refers to, at any depth, each under the reference to it.
fn add_referred(schema: &Value, all: &Schemas, named: &mut Map<String, Value>) {
    if let Some(reference) = schema["$ref"].as_str().filter(|reference| !named.contains_key(*reference))
        && let Some((_, referred)) = all.iter().find(|(name, _)| reference.rsplit('/').next() == Some(name))
    {
        let referred = json!(referred);
        named.insert(reference.to_owned(), referred.clone());
        add_referred(&referred, all, named);
    }
    match schema {
        Value::Array(parts) => parts.iter().for_each(|part| add_referred(part, all, named)),
        Value::Object(parts) => parts.values().for_each(|part| add_referred(part, all, named)),
        _ => {}
    }
}
