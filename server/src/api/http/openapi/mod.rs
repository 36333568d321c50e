//! The OpenAPI file, made from the handlers' annotations, and its reference page.

mod conventions;
mod reference;
mod strict;

use std::sync::OnceLock;

use axum::Extension;
use axum::http::header;
use axum::response::{Html, IntoResponse};
use serde_json::{Value, json};
use utoipa::OpenApi;

pub use self::strict::refuse_unknown;
use crate::api::extract::Json;
use crate::api::route::{Route, route};
use crate::common::error::Failure;

#[derive(OpenApi)]
#[openapi(
    info(description = "A Yjs sync server with private AI drafts. Requests carry `Authorization: Bearer TOKEN`."),
    security(("token" = [])),
    components(schemas(Failure)),
    tags(
        (name = "Documents", description = "Shared content, in the editors' formats or as Yjs updates."),
        (name = "Versions", description = "Earlier states of a document."),
        (name = "Forks", description = "Private drafts. A fork answers 404 to everyone but its owner."),
        (name = "Review", description = "Settling suggestions, and the history of accepted ones."),
        (name = "Batches", description = "One review of forks in many documents."),
        (name = "Assistant", description = "The server's model, and tools for agents."),
        (name = "Sockets", description = "WebSockets. The token is checked after the upgrade."),
        (name = "Administration", description = "These need an admin token."),
        (name = "Monitoring", description = "The probes need no token."),
        (name = "Pages", description = "These need no token."),
    ),
)]
struct Outline;

/// Gives every route of the server.
pub type AllRoutes = fn() -> &'static [Route];

pub fn routes(all: AllRoutes) -> Vec<Route> {
    [route!(file), route!(page)].map(|route| route.map(|handler| handler.layer(Extension(all)))).into()
}

fn spec(all: AllRoutes) -> &'static Value {
    static SPEC: OnceLock<Value> = OnceLock::new();
    SPEC.get_or_init(|| {
        let (mut spec, mut schemas) = (Outline::openapi(), Vec::new());
        for route in all() {
            let Some(describe) = &route.describe else { continue };
            spec.paths.add_path_operation(&route.path, vec![route.method.clone()], describe());
            (route.add_schemas)(&mut schemas);
        }
        spec.components.get_or_insert_default().schemas.extend(schemas);
        conventions::apply(json!(spec))
    })
}

/// Read the OpenAPI file
#[utoipa::path(
    get, path = "/openapi.json", operation_id = "readOpenApi", tag = "Pages",
    security(()),
    responses((status = 200, description = "OpenAPI 3.1", body = Object)),
)]
async fn file(Extension(all): Extension<AllRoutes>) -> Json<&'static Value> {
    Json(spec(all))
}

/// Read the API reference
#[utoipa::path(
    get, path = "/docs", operation_id = "readReference", tag = "Pages",
    security(()),
    responses((status = 200, description = "The OpenAPI file as a page", body = String, content_type = "text/html")),
)]
async fn page(Extension(all): Extension<AllRoutes>) -> impl IntoResponse {
    static PAGE: OnceLock<String> = OnceLock::new();
    let headers =
        [(header::CONTENT_SECURITY_POLICY, reference::policy()), (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into())];
    (headers, Html(PAGE.get_or_init(|| reference::render(spec(all))).as_str()))
}
